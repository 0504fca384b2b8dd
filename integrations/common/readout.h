/*
 * A domain's figure as one bare number. With no room for a bound or flags, a figure that would
 * need them is refused: these give NULL or NaN while a sensor is silent or not believed.
 */
#ifndef JT_INTEGRATIONS_READOUT_H
#define JT_INTEGRATIONS_READOUT_H

#include "library/meter/observer.h"

/* Whether it is a sum that lacks a part, which no source can read. */
static inline bool jt_readout_is_partial(const struct jt_domain *domain)
{
    return domain->flags & JTAP_FLAG_PARTIAL;
}

/* Whether any of it is modelled. */
bool jt_readout_is_estimated(const struct jt_tree *tree, const struct jt_domain *domain);

/* The time between updates of its slowest sensor. */
int64_t jt_readout_period_ns(const struct jt_tree *tree, const struct jt_domain *domain);

/* The least time over which its power is taken. */
int64_t jt_readout_window_ns(const struct jt_tree *tree, const struct jt_domain *domain);

/* Whether adding the two could count a joule twice. */
bool jt_readout_overlap(const struct jt_tree *tree, const struct jt_domain *a,
                        const struct jt_domain *b);

/* Whether each of its sensors gave a good reading at the end of the stretch. */
bool jt_readout_is_current(const struct jt_tree *tree, const struct jt_domain *domain,
                           const struct jt_stretch *stretch);

/*
 * Over a span that has been updated. Also refused if too much of it had to be bridged, or if a
 * sum that was whole has come to lack a part.
 */
const struct jtap_energy *jt_readout_energy(const struct jt_tree *tree,
                                            const struct jt_domain *domain, struct jtap_span *span);

/* At the span's end. Also NaN until each sensor has moved once. */
double jt_readout_watts(const struct jt_tree *tree, const struct jt_domain *domain,
                        const struct jtap_span *span);

#endif
