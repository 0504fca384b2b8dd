/* What a parallel launcher has told this process, through its environment. */
#ifndef JT_SESSION_LAUNCHER_H
#define JT_SESSION_LAUNCHER_H

#include "library/base/arena.h"
#include "library/record/job.h"

struct jt_launch {
    struct jt_job job;
    const char *node;   /* the launcher's name for it, or else the host's */
    const char *daemon; /* tells apart launches on this node whose steps have the same name */
    int rank;
};

/* Whether this process is a rank. If not, or if memory runs out, `launch` is zeroed. */
bool jt_launch_detect(struct jt_launch *launch, struct jt_arena *arena);

/* The job as a recording names it, also for a process that is no rank. */
struct jt_job jt_job_to_record(const struct jt_launch *launch, struct jt_arena *arena);

/* Tells this process from every other, past or future. */
uint64_t jt_process_mark(void);

#endif
