/* What the command and the tests need of a meter beyond the public API. */
#ifndef JT_METER_METER_H
#define JT_METER_METER_H

#include "library/base/clock.h"

#include <jouletap/source.h>

#include <stdbool.h>

enum {
    JT_REJECTION_FLAGS = 1 << 16 /* so many that two URLs hardly ever hash to the same one */
};

struct jt_meter_config {
    struct jtap_options options;
    /* The process that process-scope channels describe; 0 for this one. */
    int pid;
    /* Searched for modules after JOULETAP_MODULE_PATH, in place of the installed folder. */
    const char *module_folder;
    /* The run's segment to share accumulators through; default JOULETAP_SEGMENT. */
    const char *segment_path;
    /* This meter writes the live table, so it never reads it. */
    bool serving;
    /* As in struct jtap_probe. */
    unsigned helper_user, helper_group;
    /* NULL, or JT_REJECTION_FLAGS flags that outlive the meter: each URL's `rejected` is one. */
    unsigned char *rejections;
    /* Also counts the GPUs that ranks have offered in the segment: see ranks.h. */
    bool ranks_gpus;
    /* Replaces the built-in sources. Ends with NULL. */
    const struct jtap_source *const *sources;
    /* On a virtual clock no thread is started: the caller calls jt_meter_tick(). */
    struct jt_virtual_clock *clock;
};

/* For `sources`: `live`, but never on the fast table, whoever may read that. */
extern const struct jtap_source jt_public_live_source;

struct jtap_meter *jt_meter_open(const struct jt_meter_config *config);

bool jt_meter_has_urls(const struct jtap_meter *meter);

/* Does the background readings that are due on a virtual clock. Returns when the next is. */
int64_t jt_meter_tick(struct jtap_meter *meter);

/* How many background readings of the quick sources have been done. */
uint64_t jt_meter_tick_count(struct jtap_meter *meter);

/*
 * Like jtap_span_update(), for a loop that reads its own span at each step. If it does so often,
 * only the first call waits for a counter that rests. A glance waits for no other slow source.
 */
int jt_span_lap(struct jtap_span *span);
int jt_span_glance(struct jtap_span *span);

/* Begins an updated span anew, on the very readings that ended it, so no joule falls between. */
void jt_span_move_on(struct jtap_span *span);

/* Like jtap_span_update(), but waits for each slow source, up to its timeout. The end is now. */
int jt_span_finish(struct jtap_span *span);

/*
 * After that: waits for the update that follows the span's end, where that is soon and would
 * narrow the bound. On a virtual clock it does not wait, and takes what has come.
 */
void jt_span_follow(struct jtap_span *span);

/*
 * Reads channels that the meter has given out, with one call of each source: thousands may share
 * one file. Not for energy counters. A value is NaN if it could not be read.
 */
int jt_meter_read_together(struct jtap_meter *meter,
                           const struct jtap_channel_info *const *channels, size_t count,
                           double *values);

/* A watch follows chosen channels of any kind over a stretch of time, as `run -e` shows them. */
struct jt_watch;

struct jt_watched {
    const struct jtap_channel_info *channel;
    /* Energy and power channels. */
    struct jtap_energy energy;
    /* Other counters: how far it rose. Gauges: the last value. NaN if it could not be read. */
    double value;
    /* Gauges, over the background readings. */
    double min, mean, max;
};

/*
 * Starts to follow the channels that the patterns name: each is a channel's name or a glob.
 * One that matches nothing is an error, which suggests the nearest name.
 */
struct jt_watch *jt_watch_begin(struct jtap_meter *meter, const char *const *patterns,
                                size_t count);

/* The same for exact names, of channels that are read only when the watch is asked. */
struct jt_watch *jt_watch_begin_idle(struct jtap_meter *meter, const char *const *names,
                                     size_t count);

/* The channel at `index`, or NULL past the last. */
const struct jtap_channel_info *jt_watch_channel(const struct jt_watch *watch, size_t index);

/* Each channel's `value` so far; NaN for energy, power and a thread's channels. */
void jt_watch_peek(struct jt_watch *watch, double *values);

/* Reads the channels again. The results belong to the watch; returns how many there are. */
size_t jt_watch_finish(struct jt_watch *watch, const struct jt_watched **results);

/* Before the meter is closed. Accepts NULL. */
void jt_watch_free(struct jt_watch *watch);

#endif
