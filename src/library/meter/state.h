/*
 * A meter's data, shared by the files of this folder. None of them calls one that calls it.
 *
 * One lock guards all that changes. Quick sources are read under it, which orders their samples.
 * A slow source is only ever called on its own thread, without it.
 */
#ifndef JT_METER_STATE_H
#define JT_METER_STATE_H

#include "library/base/arena.h"
#include "library/base/event.h"
#include "library/base/file.h"
#include "library/meter/listener.h"
#include "library/meter/settings.h"
#include "library/model/witness.h"

#include <pthread.h>

/* What an energy or power channel has beyond the others. */
struct jt_energy_state {
    struct jt_accumulator accumulator;
    struct jt_sensor sensor;
    struct jt_feed *feed; /* the one that it serves, if any */
    int slot;             /* in the run's segment; negative if it is not shared */
    bool collects;        /* this process holds the slot's role */
    struct jt_dating {
        int64_t until_ns, next_ns;
        unsigned burst; /* readings so far in this one */
    } dating;
};

struct jt_channel {
    struct jtap_channel_info info; /* first, so that the one converts to the other */
    struct jt_source *source;
    void *handle;
    struct jt_energy_state *energy;
    double unit;
    uint64_t modulus;
    int64_t period_ns;
    unsigned traits;
    bool usable;    /* it may stand for its domain */
    bool polled;    /* read in the background */
    bool requested; /* somebody waits for one reading */
    bool rested;    /* a tick has passed over it since its latest reading: see rest.h */
    int64_t rest_ns;

    /* The latest reading. */
    int status;
    bool paused_in_vain; /* for this error to pass */
    uint64_t raw;
    int64_t read_ns;

    /* For a watched gauge. */
    struct jt_levels {
        double min, max, sum;
        uint64_t count;
    } levels;
};

/* A thread that reads on absolute deadlines. */
struct jt_lane {
    pthread_t thread;
    void *(*run)(void *argument); /* its body */
    struct jt_event wake;
    int64_t interval_ns; /* 0 while it has nothing to read */
    int64_t due_ns;
    int64_t dating_ns; /* its next reading for dating.h, or 0 */
    bool running;
    bool dithers; /* it takes samples of power, with which no load must stay in step */
};

/* One source, as opened by one meter. */
struct jt_source {
    /* As in struct jt_built_in, so that the one converts to the other. */
    struct jtap_probe probe;
    struct jt_arena arena;
    int refusal;

    struct jtap_source definition;
    struct jtap_meter *meter;
    struct jtap_file *files;

    /* Written by whoever opens it, and not looked at by others before it is `ready`. */
    struct jt_channel **channels;
    size_t channel_count;
    struct jt_part *parts;
    size_t part_count;
    struct jtap_source_info explained;
    int shortage; /* of descriptors or memory, while it was opened */
    bool needs_close;
    bool failed;

    struct jtap_source_info info;
    bool deferred; /* to be opened when its channels are asked for */
    bool ready;
    bool described;     /* `info` and the list of channels are complete */
    size_t known_count; /* how many channels users may see, once it is described */
    struct jt_channel **polled;
    size_t polled_count;

    /* One batch of readings, with room for every channel. */
    struct jt_channel **batch;
    struct jtap_reading *readings;
    size_t batch_size;

    /* For a slow source. */
    struct jt_lane lane;
    uint64_t asked, answered; /* requests for a reading ahead of the next deadline */
    int64_t busy_since_ns;    /* 0 unless its thread is in a call */
    int64_t read_took_ns;
    int64_t edge_ns, hurried_until_ns; /* for rest.c */
    bool asked_to_list, listed;
    bool asked_for_fresh;
    bool abandoned;
    bool finished;
};

/* A track of the tree, being read. */
struct jt_feed {
    const struct jt_track *track;
    struct jt_channel *best;
    struct jt_channel *fallback; /* at first the witness, or else NULL until the best one fails */
    struct jt_channel *witness;  /* a counter's own power reading, or NULL */
    struct jt_cross_check check;
    size_t fallbacks_tried;
    struct jt_relay *relay;
};

struct jt_listening {
    const struct jt_listener *listener;
    bool waiting; /* the collector is, on the bell and not on its own event */
    uint32_t heard;
    int64_t answered_ns;
    int64_t chase_ns; /* when to read again the counters that have not moved since; or 0 */
};

struct jtap_span {
    struct jtap_meter *meter;
    struct jtap_span *older, *newer;
    struct jt_stretch stretch;
    bool ended, evaluated;
    double peaks[]; /* by domain, kept up by the collector; then the stretch's memory */
};

struct jtap_meter {
    pthread_mutex_t lock;
    unsigned generation; /* of the process that opened it, counted in forks */
    unsigned references; /* its owner, its spans and its threads */
    bool closing;
    bool hurried; /* no counter rests any more */
    struct jt_virtual_clock *clock;
    struct jt_arena arena;
    struct jt_settings settings;

    struct jt_source **sources;
    size_t source_count;
    struct jt_source **quick; /* those with polled channels, by who reads them */
    size_t quick_count;
    struct jt_source **slow;
    size_t slow_count;

    struct jt_tree tree;
    struct jt_feed *feeds;   /* by track; `best` is NULL where none is needed */
    struct jt_relay *relays; /* the same, as the model sees them */
    struct jt_segment *segment;
    const char **gpu_choices; /* see gpu_watch.h; NULL if the total leaves no GPU out */

    struct jt_lane collector;
    int64_t look_ns; /* when to read the counters whose true period is not yet known */
    struct jt_listening listening;
    struct jt_event progress; /* a slow source has opened or answered */
    uint64_t tick_count;
    int64_t clock_offset_ns; /* CLOCK_BOOTTIME less CLOCK_MONOTONIC */
    int64_t asleep_ns;

    struct jt_observer *observers;
    jt_looker *on_tick;
    void *tick_context;
    struct jtap_span *newest_span;
    bool recent_power_changed;
};

static inline struct jt_channel *jt_channel_of(const struct jtap_channel_info *info)
{
    return (struct jt_channel *)info;
}

static inline bool jt_source_is_slow(const struct jt_source *source)
{
    return source->definition.timeout_ns > 0;
}

#endif
