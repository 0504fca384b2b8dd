/* The regions' part of a summary. */
#ifndef JT_RESULT_REGIONS_H
#define JT_RESULT_REGIONS_H

#include "library/model/amount.h"
#include "library/model/fit.h"

#include <stdint.h>

/* A region's part of one domain, or of the total. */
struct jt_region_energy {
    struct jtap_energy energy; /* with its descendants; it has no peak */
    double self_joules, self_plus_minus, self_skew;
};

static inline struct jt_amount jt_own_amount(const struct jt_region_energy *part)
{
    return (struct jt_amount){part->self_joules, part->self_plus_minus, part->self_skew};
}

struct jt_region_result {
    const char *name; /* its own */
    const char *path; /* "solve/halo" */
    uint32_t number;  /* as in charges, shares and trace events */
    unsigned depth;   /* 0 at the top */
    uint64_t calls;
    double seconds;        /* for which it was open */
    double thread_seconds; /* the same, added up over threads and processes */
    double work;
    const char *unit; /* NULL if it has no work */
    struct jt_region_energy total;
    struct jt_region_energy *domains; /* as the summary's */
    /* By domain and then the total: its own joules over its charges. NULL if nothing was fitted. */
    const double *fit_factors;
};

/* Zeroed if the command marked nothing. */
struct jt_regions {
    struct jt_region_result *list; /* each before its descendants; siblings in order of first use */
    size_t count;
    struct jt_region_result outside; /* set if `count` is not 0 */
    const char **warnings;           /* sentences, which may quote the user's names */
    size_t warning_count;
    enum jt_separation hindrance; /* why those that are flagged as unseparated are so */
};

#endif
