/* Whether the PAPI that programs would load can show jouletap's events. */
#ifndef JT_DOCTOR_PAPI_H
#define JT_DOCTOR_PAPI_H

#include "library/base/arena.h"

struct jt_papi_check {
    const char *library; /* its path; NULL if there is none, and then so is the rest */
    const char *version; /* "7.0", or NULL if its file name does not say */
    const char *reason;  /* why it cannot, or NULL */
};

struct jt_papi_check jt_papi_check(struct jt_arena *arena);

#endif
