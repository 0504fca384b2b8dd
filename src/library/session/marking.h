/* Follows the markers of a run, and charges a meter's readings to their regions. */
#ifndef JT_SESSION_MARKING_H
#define JT_SESSION_MARKING_H

#include "library/meter/meter.h"
#include "library/model/fits.h"
#include "library/record/writer.h"
#include "library/regions/cpu_time.h"
#include "library/regions/launches.h"
#include "library/result/ledger.h"

struct jt_marking;

struct jt_marking_config {
    const char *segment_path;
    bool trace;
    struct jt_region_sink sink;
    struct jt_writer *writer;     /* for the weights, or NULL */
    struct jt_launches *launches; /* or NULL */
    jt_cpu_clock *cpu_clock;      /* or NULL */
};

/*
 * Call it once the span has begun, and before the command runs. The sink is called as observers
 * are: on any thread, with the meter locked. NULL if the segment cannot be used, which is no
 * reason to stop.
 */
struct jt_marking *jt_marking_start(struct jtap_meter *meter,
                                    const struct jt_marking_config *config);

/*
 * The ledger as it would be if the run ended at `end_ns`, for the caller to close and free.
 * Readings that are still to come are extrapolated in this copy alone. NULL if memory runs out.
 */
struct jt_ledger *jt_marking_so_far(struct jt_marking *marking, const struct jt_ledger *ledger,
                                    int64_t end_ns);

/* Once the span has been finished at `end_ns`: gives the sink the rest. Accepts NULL. */
void jt_marking_finish(struct jt_marking *marking, int64_t end_ns);

/* Complete once it is finished. Accepts NULL. */
const struct jt_fits *jt_marking_fits(const struct jt_marking *marking);

/* Before the meter is closed. Accepts NULL. */
void jt_marking_free(struct jt_marking *marking);

#endif
