#include "library/base/error.h"

#include "library/base/parse.h"

#include <jouletap/jouletap.h>

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char last_error[512];

int jt_fail(int status, const char *format, ...)
{
    char message[sizeof last_error]; /* the arguments may point into last_error */
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    memcpy(last_error, message, strlen(message) + 1);
    errno = -status;
    return status;
}

int jt_fail_memory(void)
{
    return jt_fail(-ENOMEM, "out of memory");
}

int jt_fail_reading(int status, const char *name)
{
    return jt_fail(status, "cannot read %.400s: %s", name, jt_status_text(status));
}

const char *jt_status_text(int status)
{
    return strerror_l(-status, jt_c_locale());
}

const char *jtap_last_error(void)
{
    return last_error;
}
