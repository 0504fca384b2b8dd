/* What is behind the Power API's handles. */
#ifndef JT_INTEGRATIONS_POWERAPI_INTERNAL_H
#define JT_INTEGRATIONS_POWERAPI_INTERNAL_H

#include "common/readout.h"
#include "library/base/util.h"

#include <pthread.h>
#include <pwr.h>

struct pwr_object {
    struct pwr_context *context;
    const struct jt_domain *domain;
    const char *name;
    struct pwr_object *parent;
    double joules; /* the latest that was given out */
};

/* The start of whatever is destroyed with its context. */
struct pwr_owned {
    struct pwr_context *context;
    struct pwr_owned *next;
    void (*release)(struct pwr_owned *owned); /* optional */
    void (*tick)(struct pwr_owned *owned, const struct jt_relay *relays, int64_t now_ns); /* same */
};

struct pwr_context {
    struct jtap_meter *meter;
    const struct jt_tree *tree;
    pthread_mutex_t span_lock; /* for the span, and the objects' joules */
    struct jtap_span *span;
    /* For the list, and what ticks change. Taken under the meter's lock, so never around a call. */
    pthread_mutex_t owned_lock;
    struct pwr_owned *owned;
    size_t object_count;
    struct pwr_object objects[]; /* the total, then the domains */
};

struct pwr_group {
    struct pwr_owned owned;
    size_t count;
    struct pwr_object *members[]; /* with room for all */
};

/* Zeroed memory that starts with a struct pwr_owned, or NULL. */
void *jt_pwr_new(struct pwr_context *context, size_t size);
/* Fails for NULL. */
int jt_pwr_free(void *owned);

/* The timestamp for a moment on the meter's clock. */
PWR_Time jt_pwr_time(int64_t monotonic_ns);

#endif
