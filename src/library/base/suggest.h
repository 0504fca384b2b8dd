/* Finds the name that a mistyped one was most likely meant to be. */
#ifndef JT_BASE_SUGGEST_H
#define JT_BASE_SUGGEST_H

#include <stddef.h>

/* Start with only `typed` set, offer every right name, then read `nearest`. */
struct jt_suggestion {
    const char *typed;
    const char *nearest; /* NULL until something is offered */
    size_t distance;
};

void jt_suggestion_offer(struct jt_suggestion *suggestion, const char *name);

/* Records "no WHAT named 'TYPED'; did you mean 'NEAREST'?" and returns -ENOENT. */
int jt_suggestion_fail(const struct jt_suggestion *suggestion, const char *what);

#endif
