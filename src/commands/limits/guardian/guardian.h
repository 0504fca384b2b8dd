/* The one process that sets limits, for one caller. commands/common/limits/protocol.h has its
 * words. */
#ifndef JT_GUARDIAN_GUARDIAN_H
#define JT_GUARDIAN_GUARDIAN_H

#include "commands/common/limits/protocol.h"
#include "commands/limits/guardian/holding.h"
#include "commands/limits/guardian/policy.h"

#include <sys/socket.h>

/* Set the first three, and zero the rest. */
struct jt_guardian {
    const char *root;
    struct ucred caller;
    const struct jt_policy *policy; /* NULL if the caller needs none */

    struct jt_arena arena;
    struct jt_holding *holdings;
    size_t holding_count;
    struct jt_device_lock {
        const char *path;
        int fd;
    } * locks;
    size_t lock_count;
};

/* `request` is any bytes. The answer is in `arena`. */
struct jt_guardian_answer jt_guardian_serve(struct jt_guardian *guardian, const void *request,
                                            size_t size, struct jt_arena *arena);

/* Restores, and gives up the leases. */
int jt_guardian_end(struct jt_guardian *guardian);

#endif
