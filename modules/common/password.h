/* A meter's passwords, from the private file that `password-file=` names or from variables. */
#ifndef JT_COMMON_PASSWORD_H
#define JT_COMMON_PASSWORD_H

#include "common/remote.h"
#include "library/base/secret.h"

/*
 * For configure(). The first line or variable must be there. The second is optional: "" comes back
 * without it, and `second` may be NULL.
 */
int jt_remote_passwords(struct jt_remote *remote, const char *first_variable, const char **first,
                        const char *second_variable, const char **second);

/* All of the file that `password-file=` names, or NULL without that option. */
int jt_remote_password_file(struct jt_remote *remote, char **text);

#endif
