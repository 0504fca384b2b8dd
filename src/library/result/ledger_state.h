/* What ledger.c, which takes the entries, and ledger_results.c share. */
#ifndef JT_RESULT_LEDGER_STATE_H
#define JT_RESULT_LEDGER_STATE_H

#include "library/result/ledger.h"

#include <math.h>

enum {
    /* A region has these only if they happened while it was open. */
    PASSING_FLAGS = JTAP_FLAG_GAP | JTAP_FLAG_RESET,
};

/* A region's part of one track. */
struct balance {
    double joules, plus_minus;
    double whole_joules, children_plus_minus; /* worked out on closing */
    struct jt_fit_figure own, whole;          /* these replace them, if `is_fitted` */
    bool is_fitted;
};

struct account {
    struct jt_region_result result;
    struct jt_region_result *listed; /* with its energy, once closed; NULL for the root */
    struct account *parent, *first_child, *next_sibling;
    unsigned flags;
    bool charged;
    bool at_limit; /* it was open at an end of the window */
    struct balance tracks[];
};

struct jt_ledger {
    const struct jt_tree *tree;
    struct jt_arena arena;
    int64_t from_ns, to_ns;
    bool lacks_charges, summed, has_fitted;
    size_t charged_count;
    enum jt_separation hindrance; /* of the largest part that was not separated */
    double hindered_joules;
    struct account *root; /* all regions together */
    struct account **accounts;
    size_t account_count;
    struct jtap_energy *scratch; /* by track */
    struct {
        uint64_t count;
        char example[JT_NAME_MAX + 1];
    } troubles[JT_TROUBLE_KINDS];
};

static inline struct account *account_of(const struct jt_ledger *ledger, uint32_t region)
{
    if (region == JT_NO_REGION)
        return ledger->root;
    return region < ledger->account_count ? ledger->accounts[region] : NULL;
}

static inline double sound(double amount)
{
    return amount > 0 && isfinite(amount) ? amount : 0;
}

#endif
