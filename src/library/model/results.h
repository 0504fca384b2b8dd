/* What a run yields beside its domains' energy, as plain data. Unknown is NaN, never 0. */
#ifndef JT_MODEL_RESULTS_H
#define JT_MODEL_RESULTS_H

#include "library/base/util.h"

#include <jouletap/jouletap.h>

#include <math.h>

#define JT_ALL_FLAGS (2 * JTAP_FLAG_UNSEPARATED - 1)

/* The one source of a recording that was made of a meter's log. */
#define JT_IMPORT_SOURCE "import"

static inline bool jt_sources_are_log(const struct jtap_source_info *sources, size_t count)
{
    return count == 1 && jt_equal(sources->name, JT_IMPORT_SOURCE);
}

struct jt_channel_result {
    struct jtap_channel_info info;
    struct jtap_energy energy; /* energy and power channels */
    double value;              /* how far another counter rose; a gauge's last value */
    double min, mean, max;     /* gauges */
};

/* The own names of the regions that waited for queued GPU work at both edges, in every call. */
struct jt_synchronised {
    const char **names;
    size_t count;
};

/* What the command did, with the descendants that it waited for. */
struct jt_activity {
    double user_seconds, system_seconds;
    double cpus;                      /* how many the machine has online */
    double peak_memory_bytes;         /* resident, in the largest process */
    double read_bytes, written_bytes; /* through read() and write(), whatever the file */
    double storage_read_bytes, storage_written_bytes;
};

static inline struct jt_activity jt_activity_unknown(double cpus)
{
    return (struct jt_activity){NAN, NAN, cpus, NAN, NAN, NAN, NAN, NAN};
}

#endif
