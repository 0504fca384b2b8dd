/* Energy as kWh, money and carbon. What was not given, or is not known, is NaN. */
#ifndef JT_COST_COST_H
#define JT_COST_COST_H

#include "analysis/timeline.h"
#include "model/amount.h"

#include <jouletap/jouletap.h>

enum {
    JT_MOST_GRAMS_PER_KWH = 10000
};

/* Times are nanoseconds since 1970. */
struct jt_grid_period {
    int64_t from_ns, to_ns;
    double grams_per_kwh;
};

struct jt_grid_series {
    const char *path;               /* NULL if there is none */
    const char *column;             /* its heading, or NULL */
    struct jt_grid_period *periods; /* in order, and disjoint */
    size_t count;
};

/* What the user gave. */
struct jt_rates {
    double price;         /* of a kWh */
    const char *currency; /* or NULL */
    double pue;
    double grams_per_kwh; /* unless there is a series */
    struct jt_grid_series series;
};

/* When energy was used: in `time`, which counts from `zero_unix_ns`. */
struct jt_usage {
    int64_t zero_unix_ns;
    struct jt_extent time;
    const struct jt_timeline *power; /* on the same clock, with the total last; or NULL */
};

struct jt_bill {
    const struct jt_rates *rates;
    struct jt_amount kwh; /* with the PUE, if there is one */
    struct jt_amount money, grams;
    double grams_per_kwh; /* as applied: the mean over what a series covers */
    double coverage;      /* the part of the time that has an intensity */
    int64_t from_unix_ns, to_unix_ns;
    unsigned flags; /* the energy's */
};

/* NULL if `rates` is, or if memory runs out. Takes the joules, their bound and their flags. */
const struct jt_bill *jt_bill_for(struct jt_arena *arena, const struct jt_rates *rates,
                                  const struct jtap_energy *energy, struct jt_usage usage);

/* The `seconds` that have just ended. */
struct jt_usage jt_usage_until_now(double seconds);

/* ---- grid.c ---- */

/* One of the unit that `text` names, in gCO2e/kWh: 1 if it names none, NaN if only half of one. */
double jt_grid_unit(const char *text);

/* From a table of times and intensities. `column` is a part of the latter's heading, or NULL. */
int jt_grid_series_read(struct jt_grid_series *series, struct jt_arena *arena, const char *path,
                        const char *column);

#endif
