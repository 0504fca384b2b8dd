/* The inside of a remote meter, shared by the files of this folder. */
#ifndef JT_COMMON_INTERNAL_H
#define JT_COMMON_INTERNAL_H

#include "common/link.h"
#include "common/remote.h"
#include "library/base/event.h"

#include <pthread.h>

enum {
    JT_MOST_INPUTS = 512
};

struct jt_device_input {
    struct jt_device *device;
    struct jt_input_spec spec;
    double carry; /* of frames: what is not yet in `raw` */
    bool lost;    /* the next report does not follow on from the last */

    /* Under the lock. */
    uint64_t raw;
    int64_t reported_ns; /* 0 while there is no value */
    bool interrupted;    /* since the meter last read it */
};

/* It outlives the source if its thread hangs in a library, so it holds nothing of the probe's. */
struct jt_device {
    struct jt_remote remote; /* first, so that the one converts to the other */
    const struct jt_driver *driver;
    struct jt_link link;
    pthread_t thread;
    bool started;
    bool serving;
    int busy_count;
    bool surveyed;
    unsigned char *rejected; /* as in the probe */

    const char *name;
    const char *identity;
    const char *outlets; /* the list of those to read; NULL for all */
    const char *feeds;   /* the list of those that add up to this node, "all", or NULL */
    bool is_node;

    pthread_mutex_t lock;
    struct jt_event changed;
    struct jt_arena arena; /* for the inputs */
    struct jt_device_input *inputs[JT_MOST_INPUTS];
    size_t input_count;
    bool overflowed; /* it has more */
    bool settled;    /* the first attempt is over, or was waited for in vain */
    bool closing, finished, abandoned;
    bool woken;        /* to close, or to take a sample ahead of its time */
    bool sampled;      /* since then */
    int64_t period_ns; /* as the driver had it before the first reading */
    int64_t answered_ns;
    int status; /* of the first attempt */
    char fault[400];
};

static inline struct jt_device *jt_device_of(struct jt_remote *remote)
{
    return (struct jt_device *)remote;
}

/* remote.c: a meter that is configured, and has not been touched. */
struct jt_device *jt_device_new(const struct jtap_probe *probe, const struct jt_driver *driver);
void jt_device_free(struct jt_device *device);

/* Locked. Has a sample taken now, and waits a little for it. */
void jt_device_refresh(struct jt_device *device);

/* options.c: takes in the URL. */
int jt_device_configure(struct jt_device *device, const char *text);

/* inputs.c: makes a channel of each input, once they are settled. */
int jt_device_add_channels(struct jt_device *device, struct jtap_probe *probe);
/* Locked. For a meter that has not told its inputs: watts from those that the URL names. */
void jt_device_presume_inputs(struct jt_device *device);
/* No input has a value any more. */
void jt_device_forget(struct jt_device *device);

#endif
