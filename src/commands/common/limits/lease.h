/*
 * Sets limits for a while. A guardian process does all the writing, and puts back what it found
 * when the lease is released or this process ends, however it ends.
 */
#ifndef JT_COMMON_LIMITS_LEASE_H
#define JT_COMMON_LIMITS_LEASE_H

#include "commands/common/command.h"
#include "library/limits/control.h"

#include <jouletap/jouletap.h>

struct jt_lease;

extern const struct jt_option jt_limit_option; /* --limit NAME=VALUE */

/* The values of that option, in the call's arena. */
int jt_call_limits(struct jt_call *call, struct jt_limit **limits, size_t *count);

/*
 * Sets nothing yet, but puts back what a dead guardian has left. The meter gives the sysroot, and
 * tells which devices are the job's. It must outlive the lease.
 */
int jt_lease_open(struct jt_lease **opened, struct jtap_meter *meter);

/* As they were before the lease, by kind and then by device. They last as long as it does. */
int jt_lease_controls(struct jt_lease *lease, const struct jt_control **controls, size_t *count);

/* Fails as jt_lease_set() would for a wrong device, range or right, but sets nothing. */
int jt_lease_check(struct jt_lease *lease, const struct jt_limit *limits, size_t count);

/*
 * Returns once exactly these are in force, and all else is as it was found: none gives the
 * default. Of two for one device, one that names it wins. After a failure, none is in force.
 */
int jt_lease_set(struct jt_lease *lease, const struct jt_limit *limits, size_t count);

/* Waits for the restore, and frees the lease, which may be NULL. Fails if a limit stays. */
int jt_lease_release(struct jt_lease *lease);

/* The same on the way out of a failure, whose line it keeps. It reports its own. */
void jt_lease_abandon(struct jt_lease *lease);

/* Opens a lease, and sets what --limit asks for. Release it even if this fails. */
int jt_call_lease(struct jt_call *call, struct jtap_meter *meter, struct jt_lease **lease);

#endif
