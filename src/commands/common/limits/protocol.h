/*
 * What a guardian is told and answers, a packet each. It speaks first, to say whether it serves
 * this caller. A request is one of these texts:
 *
 *     gpu           describe the controls of that kind
 *     gpu/1=250W    take the lease on that device, and set it
 *     release       put back what was found, and keep the leases
 *     recover       put back what dead guardians have left
 *
 * When the connection closes, it releases and ends.
 */
#ifndef JT_COMMON_LIMITS_PROTOCOL_H
#define JT_COMMON_LIMITS_PROTOCOL_H

#include "library/limits/control.h"
#include "library/record/wire.h"

#define JT_GUARDIAN_PROGRAM "jouletap-guardian"
#define JT_GUARDIAN_SOCKET "/run/jouletap-limits.socket"
#define JT_REQUEST_RELEASE "release"
#define JT_REQUEST_RECOVER "recover"

/* How long a lease may take to come free: its holder may just have ended. */
#define JT_LEASE_PATIENCE_NS JT_SECOND

enum {
    JT_LONGEST_REQUEST = 63,
    JT_LONGEST_ANSWER = 1 << 17,
};

struct jt_guardian_answer {
    int status;
    const char *text;            /* why it failed; or what it recovered, perhaps nothing */
    struct jt_control *controls; /* without their knobs */
    size_t count;
};

void jt_wire_guardian_answer(struct jt_wire *wire, struct jt_guardian_answer *answer);

/* Whether this user has the journals' folder, or could make it. Only such a user sets limits. */
bool jt_owns_journals(const char *root);

#endif
