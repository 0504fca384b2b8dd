/* The collector's side of the tables: what the markers have counted since it last looked. */
#ifndef JT_REGIONS_HARVEST_H
#define JT_REGIONS_HARVEST_H

#include "library/model/weights.h"
#include "library/regions/cpu_time.h"
#include "library/shm/tables.h"

struct jt_harvester;

struct jt_harvest_options {
    const char *segment_path;
    int64_t long_call_ns;
    bool trace;
    const struct jt_region_sink *sink; /* for all but charges */
    jt_cpu_clock *cpu_clock;           /* or NULL */
    int64_t slice_ns;                  /* to which turns are timed */
};

enum jt_harvest_occasion {
    JT_HARVEST_FIRST, /* gives a stretch of no length: what came before is another run's */
    JT_HARVEST_TICK,
    JT_HARVEST_EDGE, /* the stretch ends at the latest marker, not now */
    JT_HARVEST_LAST,
};

/* NULL if the segment cannot be used. */
struct jt_harvester *jt_harvester_open(const struct jt_harvest_options *options);

/* Markers ring it at the edges of long regions. */
struct jt_event *jt_harvester_bell(struct jt_harvester *harvester);

/* Gives a GPU its audience: the ranks that see it, or else all. JT_EVERYBODY if there are too many.
 */
int jt_harvester_audience(struct jt_harvester *harvester, const char *domain);

/* The stretch lasts until the next call. */
struct jt_marked_stretch *jt_harvest(struct jt_harvester *harvester,
                                     enum jt_harvest_occasion occasion, int64_t now_ns);

/* Accepts NULL. */
void jt_harvester_close(struct jt_harvester *harvester);

#endif
