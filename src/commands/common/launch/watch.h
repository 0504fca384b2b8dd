/* Looks among a running command's processes for a launcher, such as one that a script starts. */
#ifndef JT_COMMON_LAUNCH_WATCH_H
#define JT_COMMON_LAUNCH_WATCH_H

#include "library/base/arena.h"

struct jt_launch_watch {
    struct jt_arena *arena; /* for `instead` */
    int pid;
    int64_t began_ns, due_ns;
    const char *instead; /* as in advice.h, once a launcher that may leave this node is found */
};

/* For a command that starts now. */
struct jt_launch_watch jt_launch_watch_begin(struct jt_arena *arena, int pid);

/* Looks, if that is due. Returns when it next is, which is INT64_MAX once one is found. */
int64_t jt_launch_watch_look(struct jt_launch_watch *watch);

#endif
