/* How the `jouletap run` on each node of a job gets its recording to a `compare` around the job. */
#ifndef JT_COMMON_HAND_IN_H
#define JT_COMMON_HAND_IN_H

#include "library/base/arena.h"

/* Both name the folder. Open MPI takes a variable to other nodes only if it starts so. */
#define JT_HAND_IN_VARIABLE "JOULETAP_COMPARE"
#define JT_HAND_IN_BY_OPEN_MPI "OMPI_" JT_HAND_IN_VARIABLE

/* Where to record: the user's `output`, else that folder, else NULL. */
const char *jt_hand_in_output(const char *output);

/* For a recording, or NULL, that went to `output`. Leaves a link if that is not the folder. */
int jt_hand_in(struct jt_arena *arena, const char *output, const char *recording);

#endif
