/* The real host of a comparison: /bin/sh, the real clock, and a progress bar on a terminal. */
#ifndef JT_COMPARE_SHELL_H
#define JT_COMPARE_SHELL_H

#include "commands/common/limits/lease.h"
#include "commands/compare/rounds.h"

#include <signal.h>

enum {
    JT_SHELL_TAIL = 4096
};

/* The end of what a command wrote. */
struct jt_tail {
    char bytes[JT_SHELL_TAIL];
    size_t length;
    bool cut;
};

struct jt_shell {
    struct jt_compare_host host;
    struct jt_lease *lease; /* the caller's, if a candidate has limits; set it after opening */
    int signal;             /* that interrupted the comparison, or 0 */
    struct jt_tail failed;  /* of the latest line that failed */

    struct jt_arena *arena;
    struct jt_tail tail;
    bool continued; /* after a stop, since the latest line ended */
    char **environment;
    int signals, output[2];
    sigset_t inherited_mask;
};

/* From now on Ctrl-C, SIGTERM and SIGHUP only interrupt. Close it even if this fails. */
int jt_shell_open(struct jt_shell *shell, struct jt_arena *arena);

/* Prints what the latest line that failed wrote. */
void jt_shell_show_failed(const struct jt_shell *shell);

/* Takes the bar away. The signals stay blocked, so that a second one does not cost the result. */
void jt_shell_close(struct jt_shell *shell);

#endif
