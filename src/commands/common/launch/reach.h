/* Whether a launcher, as it is called, may start work on another node. */
#ifndef JT_COMMON_LAUNCH_REACH_H
#define JT_COMMON_LAUNCH_REACH_H

#include "commands/common/launch/words.h"
#include "library/session/launchers.h"

struct jt_launch_line {
    bool may_leave;
    char *const
        *program; /* the first word that is not the launcher's own, or the NULL after them */
};

/* The invocation's words are those after the launcher's name. */
struct jt_launch_line jt_read_launch_line(const struct jt_launcher *launcher,
                                          const struct jt_invocation *invocation,
                                          struct jt_arena *arena);

#endif
