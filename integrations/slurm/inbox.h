/*
 * Takes each node's result to srun, which adds them up. SPANK has no way back, so this is one short
 * TCP connection a node, like those that carry the step's output.
 */
#ifndef JT_SLURM_INBOX_H
#define JT_SLURM_INBOX_H

#include "usage.h"

#include <pthread.h>
#include <sys/types.h>

enum {
    JT_MOST_STEPS = 128 /* of one srun: a heterogeneous job has no more components */
};

struct jt_inbox {
    int listener;
    pthread_t thread;
    uint64_t key;
    char ticket[48]; /* the port, and the key that a sender must know */
    struct jt_usage steps[JT_MOST_STEPS];
    size_t step_count;
};

/* Listens at `address`, or everywhere for NULL, on a port of the range; 0 to 0 is any. */
bool jt_inbox_open(struct jt_inbox *inbox, const char *address, unsigned first_port,
                   unsigned last_port);

/* From then on its `steps` are the caller's, to close and to free. */
void jt_inbox_close(struct jt_inbox *inbox);

/*
 * Returns whether the inbox took it, after a few seconds at most. `address` is numeric. The
 * connection is `user`'s, so that a firewall allows it no more than it allows the job.
 */
bool jt_inbox_send(const char *address, const char *ticket, uid_t user,
                   const struct jt_usage *usage);

#endif
