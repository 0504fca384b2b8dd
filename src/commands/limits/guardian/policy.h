/* What an administrator allows users other than root. */
#ifndef JT_GUARDIAN_POLICY_H
#define JT_GUARDIAN_POLICY_H

#include "library/limits/control.h"

#include <sys/types.h>

#define JT_POLICY_FILE "/etc/jouletap/limits"

/* Zeroed, it allows nothing. */
struct jt_policy {
    char group[64];
    struct jt_allowance {
        double lowest, highest; /* 0 unless the kind is allowed */
    } kinds[JT_LIMIT_KINDS];
};

/* Overwrites `text`. */
int jt_policy_parse(struct jt_policy *policy, char *text);

/* Fails unless the file is the guardian's user's alone, and the caller is in its group. */
int jt_policy_for_caller(struct jt_policy *policy, const char *root, int socket);

/* Narrows the control's range, or gives it a refusal. */
void jt_policy_apply(const struct jt_policy *policy, struct jt_control *control);

#endif
