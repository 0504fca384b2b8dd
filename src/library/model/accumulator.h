/*
 * The accumulator: the only place that turns readings into energy.
 *
 * It keeps a running tally of what was measured and of the time that was not. Nothing in a tally
 * is a guess, so a counter that comes back after an outage simply completes it. Bridges and
 * bounds are worked out from two tallies, in energy.h.
 */
#ifndef JT_MODEL_ACCUMULATOR_H
#define JT_MODEL_ACCUMULATOR_H

#include "library/base/clock.h"
#include "library/base/util.h"

#include <stdbool.h>
#include <stdint.h>

/* What is known of a sensor beforehand. */
struct jt_sensor {
    bool power;       /* gives samples of watts, not a count of joules */
    double unit;      /* joules or watts per raw count */
    uint64_t modulus; /* 0 if it never wraps */
    uint64_t step;    /* the smallest change of the raw value */
    int64_t period_ns;
    int64_t window_ns;
    int64_t sampling_ns; /* how often it is read in the background */
    int64_t patience_ns; /* with no reading for longer than this, time counts as unmeasured */
    double min_watts;
    double max_watts;
    double rated_watts; /* 0 if it is not known */
    double model_error; /* these two as in struct jtap_channel_spec */
    double model_below;
    bool may_repeat; /* as a BMC does, it may give one sample for many of its periods */
};

struct jt_sample {
    uint64_t raw;
    int64_t before_ns; /* the read was made between these two times */
    int64_t after_ns;
    int64_t age_ns; /* 0 if the device does not date its values */
    bool restarted;
};

enum jt_health {
    JT_LIVE,
    JT_SILENT,       /* unreadable or frozen: the time since until_ns is not measured, so far */
    JT_STUCK,        /* has never moved */
    JT_IMPLAUSIBLE,  /* its latest change was impossible */
    JT_CONTRADICTED, /* it counts, but its device's power reading says otherwise */
};

struct jt_tally {
    uint64_t counts; /* native units, so nothing drifts; nanojoules for power samples */
    uint64_t counts_high;
    int64_t until_ns;    /* the time that the tally reaches */
    int64_t blur_ns;     /* the value may really be this much older than until_ns */
    int64_t lost_ns;     /* time before until_ns that was never measured */
    double doubt_joules; /* error from sampling and from ambiguous wraps */
    float latest_watts;  /* over the latest change: prompt but noisy */
    float recent_watts;  /* over the latest window of ten update periods; negative before one */
    uint32_t gaps;
    uint32_t resets;
    uint32_t implausibles;
    uint32_t health; /* enum jt_health */
    /* For a slow sensor: the highest `latest_watts` of late, and when it was last approached. */
    float peak_watts;
    uint32_t peak_second;
    uint32_t period_us;      /* as observed, if it is longer than declared; else 0 */
    uint32_t absurd_samples; /* left out, since the part cannot draw them */
    uint32_t contradictions;
    uint32_t followed; /* 1 at a span's end if the peak takes in the update after that */
};

/* Plain data, so that processes can share it. */
struct jt_accumulator {
    struct jt_tally tally;
    int64_t started_ns;
    int64_t read_ns;        /* of the latest sample */
    int64_t moved_ns;       /* when the present raw value was first seen */
    int64_t still_ns;       /* for how long a counter has been seen to keep it */
    int64_t recent_from_ns; /* where the window of recent_watts began */
    int64_t window_from_ns;
    uint64_t window_counts;
    uint64_t raw;
    uint64_t first_raw;
    uint64_t raw_before_reset; /* for one sample after a reset, else 0 */
    uint32_t state;            /* private bits */

    /* Kept by witness.c. */
    uint32_t contradicted;
    uint32_t evidence;          /* of a counter's true period, so far */
    uint32_t settled_period_us; /* what that evidence showed */
    uint32_t quicker_rises;     /* in a row, since the period grew beyond that */
    int64_t quickest_ns;        /* the shortest time for which a power sample has stood */
    double leap_joules;         /* the doubt in the latest rise */
};

/* From idle to full load, no part with a slow sensor is expected to rise more than this. */
#define JT_WIDEST_RISE 16.0
/* With a quicker sensor, so little time goes unseen that caution is cheap. */
#define JT_SLOW_SENSOR_NS (10 * JT_MILLISECOND)

static inline int64_t jt_period_ns(const struct jt_sensor *sensor, const struct jt_tally *tally)
{
    return JT_MAX(sensor->period_ns, tally->period_us * JT_MICROSECOND);
}

/* The time in which a power sensor's load can come and go between two samples. */
static inline int64_t jt_unseen_ns(const struct jt_sensor *sensor)
{
    return sensor->power ? JT_MAX(sensor->sampling_ns - sensor->window_ns, 0) : 0;
}

/* Whether its readings come, and are counted. */
static inline bool jt_tally_works(const struct jt_tally *tally)
{
    return tally->health == JT_LIVE || tally->health == JT_CONTRADICTED;
}

static inline double jt_joules_per_count(const struct jt_sensor *sensor)
{
    return sensor->power ? 1e-9 : sensor->unit;
}

/* The energy measured between two tallies. */
static inline double jt_tally_joules(const struct jt_sensor *sensor, const struct jt_tally *from,
                                     const struct jt_tally *to)
{
    /* Subtracting first keeps a small difference of large tallies exact. */
    uint64_t low = to->counts - from->counts;
    int64_t high = (int64_t)(to->counts_high - from->counts_high - (to->counts < from->counts));
    double counts = high == 0    ? (double)low
                    : high == -1 ? -(double)(0 - low)
                                 : (double)high * 0x1p64 + (double)low;

    return counts * jt_joules_per_count(sensor);
}

void jt_accumulator_start(struct jt_accumulator *accumulator, int64_t now_ns);

void jt_accumulator_add(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                        const struct jt_sample *sample);

/* In place of a sample: takes on what another process's accumulator has made of the sensor. */
void jt_accumulator_relay(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                          const struct jt_tally *tally, int64_t read_ns);

/* A reading failed. */
void jt_accumulator_miss(struct jt_accumulator *accumulator);

/* The machine slept: the next sample cannot be compared with the last. */
void jt_accumulator_interrupt(struct jt_accumulator *accumulator);

/* Whether a copy from an untrusted place is safe to carry on from. */
bool jt_accumulator_is_sound(const struct jt_accumulator *accumulator,
                             const struct jt_sensor *sensor, int64_t now_ns);

/* A counter's first value plus all that was measured since. */
double jt_accumulator_joules(const struct jt_accumulator *accumulator,
                             const struct jt_sensor *sensor);

/* Sets how often the sensor is read: at the interval that was asked for, if that is safe. */
void jt_sensor_set_pace(struct jt_sensor *sensor, int64_t interval_ns);

#endif
