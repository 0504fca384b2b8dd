/* Tries the sensors on a short cycle of idling and of load on the CPUs. */
#ifndef JT_DOCTOR_CHECK_H
#define JT_DOCTOR_CHECK_H

#include "commands/doctor/cadence.h"
#include "library/base/arena.h"
#include "library/base/clock.h"

#include <jouletap/jouletap.h>

#define JT_CHECK_PHASE_NS (2500 * JT_MILLISECOND)

enum jt_response {
    JT_FOLLOWS,
    JT_FLAT,       /* it measures a CPU, and did not rise with the load */
    JT_NOT_LOADED, /* it did not rise, and a load on the CPUs need not reach it */
    JT_TOO_SLOW,   /* for so short a cycle */
    JT_STANDS_STILL,
    JT_NOT_PLAUSIBLE,
    JT_UNREADABLE,
    JT_NOT_MEASURED, /* an estimate follows the load by construction, which proves nothing */
};

enum jt_agreement {
    JT_AGREES,
    JT_DIFFERS,
    JT_TOO_COARSE,  /* the bounds are so wide that agreeing would mean little */
    JT_OTHER_POINT, /* one is AC and the other DC */
    JT_NO_FIGURE,   /* one of the two gave none that can be believed */
};

/* Another channel for the same parts, over the whole cycle. */
struct jt_second_opinion {
    const struct jtap_channel_info *channel;
    struct jtap_energy energy;
    enum jt_agreement agreement;
};

struct jt_domain_check {
    const char *domain;
    const struct jtap_channel_info *channel;
    enum jt_response response;
    struct jt_period period;
    struct jt_mean_power idle, loaded;
    struct jtap_energy energy; /* over the whole cycle */
    struct jt_second_opinion *others;
    size_t other_count;
};

struct jt_check {
    struct jt_domain_check *domains; /* those with a channel of their own */
    size_t domain_count;
    bool cycled; /* false if there was no sensor to try */
    /* For the caller to fill in. */
    unsigned loaded_cpus, online_cpus;
};

/* What the check needs of the world, real or simulated. */
struct jt_check_host {
    void *context;
    int64_t (*now_ns)(void *context); /* the meter's clock */
    void (*wait_until)(void *context, int64_t deadline_ns);
    int (*set_load)(void *context, bool on);
    /* Optional. `done` goes from 0 to 1. */
    void (*progress)(void *context, const char *phase, double done);
};

/* The result lives as long as both the arena and the meter. */
int jt_check_run(struct jt_check *check, struct jtap_meter *meter, const struct jt_check_host *host,
                 struct jt_arena *arena);

#endif
