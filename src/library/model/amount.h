/* A figure with its interval: joules, or anything that is in proportion to them. */
#ifndef JT_MODEL_AMOUNT_H
#define JT_MODEL_AMOUNT_H

#include <jouletap/jouletap.h>

#include <math.h>
#include <stdbool.h>

struct jt_amount {
    double value;
    double plus_minus; /* the longer side */
    double skew;       /* how much shorter the lower side is; if negative, the upper side */
};

static inline struct jt_amount jt_amount_of(const struct jtap_energy *energy)
{
    return (struct jt_amount){energy->joules, energy->plus_minus, energy->skew};
}

static inline struct jt_amount jt_amount_times(struct jt_amount amount, double factor)
{
    return (struct jt_amount){amount.value * factor, amount.plus_minus * fabs(factor),
                              amount.skew * factor};
}

/* Never negative, unless the value is. */
static inline double jt_amount_low(struct jt_amount amount)
{
    double low = amount.value - amount.plus_minus + (amount.skew > 0 ? amount.skew : 0);

    return low < 0 && amount.value >= 0 ? 0 : low;
}

static inline double jt_amount_high(struct jt_amount amount)
{
    return amount.value + amount.plus_minus + (amount.skew < 0 ? amount.skew : 0);
}

static inline bool jt_amount_is_skewed(struct jt_amount amount)
{
    return amount.skew != 0 && isfinite(amount.skew + amount.plus_minus);
}

#endif
