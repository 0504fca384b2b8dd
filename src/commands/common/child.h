/* The wrapped command. It should not be able to tell that it was wrapped. */
#ifndef JT_COMMON_CHILD_H
#define JT_COMMON_CHILD_H

#include "library/session/session.h"

#include <sys/types.h>

struct jt_child {
    const char *name;
    pid_t pid;
    int line; /* a socket: the word to start goes out, and why exec() failed comes back */
    struct jt_lifetime lifetime; /* once it has run */
};

/* What the wrapper does beside the command. None may wait. */
struct jt_child_hooks {
    void (*flush)(void *context); /* after passing a signal on, since SIGKILL may follow */
    void (*reap)(void *context);  /* on SIGCHLD; may be NULL */
    void *context;
    int64_t (*look)(void *context); /* returns when it is to be called again; may be NULL */
};

/* Forks a process that waits to become `command`. Call it before any thread is started. */
int jt_child_hold(struct jt_child *child, char *const *command);

/* Ends a process that is still held. */
void jt_child_cancel(struct jt_child *child);

/*
 * Starts the command, and returns when it has ended but can still be seen in /proc. Meanwhile it
 * passes signals on, and stops when job control stops the command. They stay blocked afterwards, so
 * that a second Ctrl-C does not cost the result. Returns 0, or 126 or 127 having said why.
 */
int jt_child_run(struct jt_child *child, const struct jt_child_hooks *hooks);

struct jt_ending jt_child_reap(struct jt_child *child);

/* Ends this process by the signal, without a core dump. Returns if it is immune, as init is. */
void jt_die_by(int signal_number);

#endif
