/* The calling thread's latest error, as jtap_last_error() shows it. */
#ifndef JT_BASE_ERROR_H
#define JT_BASE_ERROR_H

#include "library/base/util.h"

#include <errno.h>

/* Records the message, sets errno and returns `status`, a negative errno value. */
int jt_fail(int status, const char *format, ...) JT_PRINTF(2, 3);

int jt_fail_memory(void);
int jt_fail_reading(int status, const char *name);

/* The text for a negative errno value, whatever the locale. */
const char *jt_status_text(int status);

static inline bool jt_is_denial(int status)
{
    return status == -EACCES || status == -EPERM;
}

#endif
