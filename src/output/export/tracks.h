/* A recording as counters over time, for the trace viewers. */
#ifndef JT_EXPORT_TRACKS_H
#define JT_EXPORT_TRACKS_H

#include "output/export/calls.h"

/* The first three are the roles of domains. */
enum jt_counter_group {
    JT_GROUP_TOTAL = JT_ROLE_TOTAL,
    JT_GROUP_PARTS = JT_ROLE_PART,
    JT_GROUP_DETAILS = JT_ROLE_DETAIL,
    JT_GROUP_REGIONS,
    JT_GROUP_CHANNELS,
    JT_GROUPS
};

struct jt_counter_track {
    const char *name; /* with "(estimated)" and the like */
    const char *unit;
    const char *about; /* its joules in words, or a channel's label */
    enum jt_counter_group group;
    bool is_gauge; /* its values belong to moments, not to stretches */
};

struct jt_tracks {
    const struct jt_export *export;
    const char *group_names[JT_GROUPS];
    struct jt_counter_track *counters; /* in order of group */
    size_t count;
    size_t *region_counters; /* by region number */
};

/*
 * A counter's value, which may be NaN, holds from `from_ns` until its next one. Channels come in
 * order of `to_ns`; domains among themselves, and regions among themselves, in order of `from_ns`.
 * Every counter that has a value gets a closing one, of no length, at the window's end.
 */
struct jt_value {
    size_t counter;
    int64_t from_ns, to_ns;
    double value;
};

struct jt_track_sink {
    void *context;
    int (*value)(void *context, const struct jt_value *value);
    /* Calls come roughly in step with the values. NULL to leave them out. */
    int (*edge)(void *context, const struct jt_call_edge *edge);
};

/* The total, with its bound, basis and flags. */
const char *jt_result_words(const struct jt_export *export);

int jt_tracks_init(struct jt_tracks *tracks, const struct jt_export *export);

int jt_tracks_write(const struct jt_tracks *tracks, const struct jt_track_sink *sink);

#endif
