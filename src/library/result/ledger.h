/* Adds up charges into the regions' results, live and from a recording alike. */
#ifndef JT_RESULT_LEDGER_H
#define JT_RESULT_LEDGER_H

#include "library/model/charge.h"
#include "library/model/figures.h"
#include "library/model/fits.h"
#include "library/result/regions.h"

struct jt_ledger;

/* NULL if memory runs out. The tree must outlive it. */
struct jt_ledger *jt_ledger_new(const struct jt_tree *tree);

/* To be charged further and closed, while the original goes on. It borrows the original's text. */
struct jt_ledger *jt_ledger_copy(const struct jt_ledger *ledger);

/* From now on counts only what lies between these times, on the charges' clock. */
void jt_ledger_limit(struct jt_ledger *ledger, int64_t from_ns, int64_t to_ns);

/* These take any input, and ignore what makes no sense, such as a region with no name. */
void jt_ledger_name(struct jt_ledger *ledger, uint32_t region, const struct jt_region_name *name);
void jt_ledger_charge(struct jt_ledger *ledger, const struct jt_charge *charge);
void jt_ledger_trouble(struct jt_ledger *ledger, unsigned kind, uint64_t count,
                       const char *example);

/* Some charges may be missing, so what seems to lie outside regions may be any region's. */
void jt_ledger_note_loss(struct jt_ledger *ledger);

typedef void jt_fitted_sink(void *context, const struct jt_fitted *fitted);

/*
 * After the last charge, has the fits better what shares they can. `stretch` is as for closing.
 * `tell`, if not NULL, is given what another ledger with the same charges needs to do without them.
 */
void jt_ledger_fit(struct jt_ledger *ledger, const struct jt_fits *fits,
                   const struct jt_stretch *stretch, jt_fitted_sink *tell, void *context);
void jt_ledger_take_fitted(struct jt_ledger *ledger, const struct jt_fitted *fitted);

/*
 * Gives the results, which belong to the ledger. `stretch` has been evaluated over the same time:
 * the regions' own joules and those outside add up to its figures.
 */
int jt_ledger_close(struct jt_ledger *ledger, const struct jt_stretch *stretch,
                    struct jt_regions *regions);

/* Accepts NULL. */
void jt_ledger_free(struct jt_ledger *ledger);

#endif
