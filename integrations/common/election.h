/*
 * Elects one of a job's threads on this node. The lock is a name among the abstract Unix sockets:
 * the kernel gives it to one taker at a time and frees it however that one ends, so nothing is
 * left behind. The socket never listens.
 */
#ifndef JT_INTEGRATIONS_ELECTION_H
#define JT_INTEGRATIONS_ELECTION_H

#include <stdbool.h>

/* Zeroed, it is not held. It must not move while it is. A forked child holds none. */
struct jt_name_lock {
    bool held;
    int socket;
    struct jt_name_lock *next;
};

/* Takes the lock for `office` if it is free. Fails only if that cannot be found out. */
int jt_name_lock_take(struct jt_name_lock *name_lock, const char *office);

void jt_name_lock_release(struct jt_name_lock *name_lock);

#endif
