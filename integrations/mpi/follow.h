/* The performance variables that the user asked to see at the end. */
#ifndef JT_MPI_FOLLOW_H
#define JT_MPI_FOLLOW_H

#include "library/result/summary.h"

#define JT_CHANNELS_VARIABLE "JOULETAP_MPI_CHANNELS"

/* Opens those that the variable names. */
void jt_follow_begin(struct jt_arena *arena);

/* Sets the summary's channels, with a counter's rise or a gauge's present value. */
void jt_follow_end(struct jt_summary *summary);

/* Adds a caveat for each name in the variable that matches none of the job's channels. */
void jt_follow_check(struct jt_summary *job, struct jt_arena *arena);

#endif
