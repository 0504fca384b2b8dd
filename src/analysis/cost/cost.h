/* Energy as kWh, money and carbon. What was not given, or is not known, is NaN. */
#ifndef JT_COST_COST_H
#define JT_COST_COST_H

#include "analysis/timeline.h"
#include "library/model/amount.h"

#include <jouletap/jouletap.h>

enum {
    JT_MOST_GRAMS_PER_KWH = 10000
};

/* Times are nanoseconds since 1970. */
struct jt_tariff_period {
    int64_t from_ns, to_ns;
    double per_kwh;
};

/* Money or gCO2e for a kWh: one number, or a series. */
struct jt_tariff {
    double per_kwh;                   /* unless there is a series */
    const char *currency;             /* or NULL */
    const char *path;                 /* of the series; NULL if there is none */
    const char *column;               /* its heading, or NULL */
    const char *unit;                 /* of the series, if the user gave it; or NULL */
    struct jt_tariff_period *periods; /* in order, and disjoint */
    size_t count;
};

static inline bool jt_tariff_is_given(const struct jt_tariff *rate)
{
    return rate->path || !isnan(rate->per_kwh);
}

/* What the user gave. */
struct jt_rates {
    struct jt_tariff price, intensity;
    double pue;
};

/* When energy was used: in `time`, which counts from `zero_unix_ns`. */
struct jt_consumption {
    int64_t zero_unix_ns;
    struct jt_extent time;
    const struct jt_timeline *power; /* on the same clock, with the total last; or NULL */
    int64_t blur_ns;                 /* how far its times may be off */
    bool pauses;                     /* where it is not known, nothing ran */
};

/* The kWh at one rate. */
struct jt_bill_item {
    struct jt_amount amount;
    double per_kwh;  /* as applied: the mean over what a series covers */
    double coverage; /* the part of the time that has a rate */
};

struct jt_bill {
    const struct jt_rates *rates;
    struct jt_amount kwh; /* with the PUE, if there is one */
    struct jt_bill_item money, grams;
    int64_t from_unix_ns, to_unix_ns;
    unsigned flags; /* the energy's */
};

/* NULL if `rates` is, or if memory runs out. Takes the joules, their bound and their flags. */
const struct jt_bill *jt_bill_for(struct jt_arena *arena, const struct jt_rates *rates,
                                  const struct jtap_energy *energy, struct jt_consumption usage);

/* Whether the cost depends on when the energy was used. Accepts NULL. */
static inline bool jt_rates_vary(const struct jt_rates *rates)
{
    return rates && (rates->price.path || rates->intensity.path);
}

/* The `seconds` that have just ended. */
struct jt_consumption jt_usage_until_now(double seconds);

/* ---- rates.c ---- */

/* As the command's options of these names, which the messages quote. NULL if not given. */
struct jt_rate_words {
    const char *price, *price_column, *price_unit, *grid, *grid_column, *pue;
};

/* Sets `rates`, which point into the words, or NULL if none was given. */
int jt_rates_parse(struct jt_rates **rates, const struct jt_rate_words *words,
                   struct jt_arena *arena);

/* Then reads the files that they name. Accepts NULL. */
int jt_rates_read_series(struct jt_rates *rates, struct jt_arena *arena);

/* ---- tariff.c ---- */

/* One of the unit that `text` names, in gCO2e/kWh: 1 if it names none, NaN if only half of one. */
double jt_grid_unit(const char *text);

enum jt_tariff_kind {
    JT_INTENSITY,
    JT_PRICE
};

/*
 * Reads the table at the rate's `path`. Its `column` is a part of the values' heading, or NULL.
 * `unit` stands for the heading's, if it is not NULL.
 */
int jt_tariff_read(struct jt_tariff *rate, enum jt_tariff_kind kind, const char *unit,
                   struct jt_arena *arena);

#endif
