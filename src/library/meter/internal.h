/*
 * The inside of a meter, shared by the files of this folder.
 *
 * One lock guards all that changes. Quick sources are read under it, which orders their samples.
 * A slow source is only ever called on its own thread, without it.
 */
#ifndef JT_METER_INTERNAL_H
#define JT_METER_INTERNAL_H

#include "library/base/arena.h"
#include "library/base/event.h"
#include "library/base/file.h"
#include "library/meter/listener.h"
#include "library/meter/meter.h"
#include "library/model/witness.h"

#include <pthread.h>

/* Options, variables and the site's file, resolved. */
struct jt_settings {
    const char *sysroot;
    const char *total;
    const char *module_folder;
    const char *segment_path;
    const char **names; /* discovery is limited to these, if there are any */
    size_t name_count;
    const char **urls;
    size_t url_count;
    bool has_own_urls; /* not only the site's */
    int64_t interval_ns;
    unsigned long flags;
    int pid;
    bool serving;
    unsigned helper_user, helper_group;
    unsigned char *rejections;
    bool ranks_gpus;
};

/* What an energy or power channel has beyond the others. */
struct jt_energy_state {
    struct jt_accumulator accumulator;
    struct jt_sensor sensor;
    struct jt_feed *feed; /* the one that it serves, if any */
    int slot;             /* in the run's segment; negative if it is not shared */
    bool collects;        /* this process holds the slot's role */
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
    struct jt_event wake;
    int64_t interval_ns; /* 0 while it has nothing to read */
    int64_t due_ns;
    bool running;
    bool dithers; /* it takes samples of power, with which no load must stay in step */
};

/* One source, as opened by one meter. */
struct jt_source {
    struct jtap_probe probe; /* first, so that the one converts to the other */
    struct jtap_source definition;
    struct jtap_meter *meter;
    struct jt_arena arena;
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

struct jtap_meter {
    pthread_mutex_t lock;
    unsigned generation; /* of the process that opened it, counted in forks */
    unsigned references; /* its owner, its spans and its threads */
    bool closing;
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

/* ---- settings.c, modules.c ------------------------------------------------------------------ */

int jt_settings_resolve(struct jt_settings *settings, struct jt_arena *arena,
                        const struct jt_meter_config *config);

/* Returns -ENOENT, with no message, if there is no module of that name. */
int jt_module_load(const struct jtap_source **definition, const char *name,
                   const struct jt_settings *settings);

/* ---- probe.c: a source's life. Each calls into the source. ---------------------------------- */

struct jt_source *jt_source_new(struct jtap_meter *meter, const struct jtap_source *definition,
                                const char *url);
/* Negative if its interface is absent, or JTAP_DETECT_LATER. */
int jt_source_detect(struct jt_source *source);
/* Finds the channels and tries each that could stand for a domain. */
void jt_source_open(struct jt_source *source);
/* Finds the remaining channels, once. */
void jt_source_list(struct jt_source *source);
void jt_source_close(struct jt_source *source);

/* ---- discovery.c ---------------------------------------------------------------------------- */

/* Opens the sources, builds the tree and starts polling what it needs. Locked. */
int jt_discover(struct jtap_meter *meter, const struct jtap_source *const *built_in);
/* Makes a source's remaining channels and its state known. Locked. */
void jt_discover_rest(struct jt_source *source);

/* ---- outlets.c: locked ---------------------------------------------------------------------- */

/* One outlet that feeds the machine becomes `node`. Several give the `state` of this source. */
int jt_outlets_gather(struct jtap_meter *meter, void **state);
extern const struct jtap_source jt_outlets_source;

/* ---- poll.c: locked, unless said otherwise -------------------------------------------------- */

enum jt_occasion {
    JT_TICK,     /* the polled channels that are due */
    JT_EDGE,     /* all polled channels */
    JT_REQUESTS, /* the requested channels alone */
};

/* The times around a batch of reads. */
struct jt_batch_times {
    int64_t before_ns, after_ns;
};

/* Reads every quick source. Returns the time when that was done. */
int64_t jt_poll_quick(struct jtap_meter *meter, enum jt_occasion occasion);
/* Reads one source. The lock is released while a slow one is called. */
void jt_poll_source(struct jt_source *source, enum jt_occasion occasion);
/* Gives the channels with a domain their first reading. Part of opening: needs no lock. */
void jt_poll_first(struct jt_source *source);
/* Has a channel read in the background from now on. */
int jt_poll_channel(struct jt_channel *channel);
/* Reads the quick counters whose true period is not yet known. Sets `look_ns`. */
void jt_poll_looks(struct jtap_meter *meter, int64_t now_ns);
/* The latest reading in the channel's unit, or NaN. */
double jt_channel_value(const struct jt_channel *channel);

/* ---- feeds.c: locked ------------------------------------------------------------------------ */

/* Starts to poll each needed track's best channel. */
int jt_feeds_start(struct jtap_meter *meter);
/* Then, for the counters that this process collects, their witnesses. */
int jt_feeds_call_witnesses(struct jtap_meter *meter);
/* After a reading of one of its channels, for a feed that has a fallback or needs one. */
void jt_feed_tend(struct jt_feed *feed, struct jt_channel *channel, int64_t now_ns);

/* ---- collector.c: locked -------------------------------------------------------------------- */

/* Opens a slow source on its own thread, which then goes on to read it. */
int jt_collector_open_slow(struct jt_source *source);
/* Waits for that, and abandons the source at its timeout. */
void jt_collector_await_open(struct jt_source *source);
/* Has the source find its remaining channels. False if it does not answer in time. */
bool jt_collector_list(struct jt_source *source);
/* Makes sure that the lane reads at least this often. */
int jt_collector_schedule(struct jtap_meter *meter, struct jt_lane *lane, int64_t interval_ns);
/* Has the source's requested channels read now: by its own thread if it has one. */
void jt_collector_ask(struct jt_source *source);
/* Waits for the answer. Returns whether it came. */
bool jt_collector_await(struct jt_source *source, int64_t deadline_ns);
/* Lets go of the lock until then. On a virtual clock it returns at once. */
void jt_collector_rest(struct jtap_meter *meter, int64_t deadline_ns);
void jt_collector_stop(struct jtap_meter *meter);

/* ---- listener.c: locked --------------------------------------------------------------------- */

/* For the collector of a meter that has a listener: how it sleeps, and what it does on waking. */
void jt_listener_wait(struct jtap_meter *meter, int64_t deadline_ns);
void jt_listener_serve(struct jtap_meter *meter, int64_t now_ns, bool tick_is_due);

/* ---- sharing.c: locked ---------------------------------------------------------------------- */

/* Joins the run's segment, if there is one, with the channels that the tree uses. */
void jt_sharing_join(struct jtap_meter *meter);
/* Catches up with the process that collects this channel. False if we must read it ourselves. */
bool jt_sharing_follow(struct jt_channel *channel, int64_t interval_ns, int64_t now_ns);
void jt_sharing_publish(struct jt_channel *channel);
void jt_sharing_leave(struct jtap_meter *meter);

/* ---- observer.c, span.c, channels.c, meter.c ------------------------------------------------ */

/* Locked. */
void jt_observers_tell(struct jtap_meter *meter, struct jt_batch_times moment);

/* Offers each domain's recent power to the open spans as a peak. Locked. */
void jt_spans_note_peaks(struct jtap_meter *meter);

typedef void jt_channel_visitor(struct jt_channel *channel, void *context);

/* Calls `visit` for each channel that the name or glob matches; fails if there is none. Locked. */
int jt_channels_match(struct jtap_meter *meter, const char *pattern, bool glob,
                      jt_channel_visitor *visit, void *context);
/* Reads these channels now, and gives the status of each. Locked. */
void jt_channels_read(struct jtap_meter *meter, struct jt_channel *const *channels, size_t count,
                      int *statuses);

/* Takes the lock, or fails if the meter is NULL, closed or inherited through fork(). */
int jt_meter_enter(struct jtap_meter *meter);
/* Ends each successful jt_meter_enter(). In between, the thread cannot be cancelled. */
void jt_meter_leave(struct jtap_meter *meter);
bool jt_meter_is_inherited(const struct jtap_meter *meter);
/* Drops a reference and the lock. The last one frees the meter. */
void jt_meter_release(struct jtap_meter *meter);

#endif
