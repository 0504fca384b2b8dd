/* What sum.c and sum_regions.c share. */
#ifndef JT_RESULT_SUM_STATE_H
#define JT_RESULT_SUM_STATE_H

#include "library/result/sum.h"

enum {
    MOST_DOMAINS = 512, /* each node may have an outlet with a name of its own */
    MOST_BASES = 6,
    MOST_LIMITS = 256,
    MOST_WARNINGS = 20,
    TOTAL = 0, /* the first column */
};

struct domain_sum {
    struct jt_domain_result result;
    size_t number; /* in order of first sight */
    size_t terms;
};

struct region_sum {
    struct jt_region_result result;
    struct region_sum *parent, *first_child, *last_child, *next_sibling;
    struct jt_region_energy *parts; /* by column */
    size_t part_count;
    size_t step;
    double step_seconds; /* in its slowest term of that step */
};

struct basis {
    const char *words;
    size_t terms;
};

struct jt_sum {
    struct jt_arena arena;
    struct jt_summary summary;
    size_t step;
    struct domain_sum columns[1 + MOST_DOMAINS];
    size_t column_count;
    bool crowded;
    struct basis bases[MOST_BASES];
    size_t basis_count;
    struct region_sum outside; /* and the parent of the outermost regions */
    void *row_index;
    const char *warnings[MOST_WARNINGS];
    size_t limit_terms[MOST_LIMITS]; /* how many had each of the summary's limits */
};

static inline const char *copy(struct jt_arena *arena, const char *text)
{
    const char *kept = jt_arena_copy(arena, text);

    return kept || !text ? kept : "";
}

static inline bool same(const char *a, const char *b)
{
    return a && b ? jt_equal(a, b) : a == b;
}

static inline void close_energy(struct jtap_energy *energy, double seconds, unsigned flags)
{
    energy->seconds = seconds;
    energy->watts = seconds > 0 ? energy->joules / seconds : NAN;
    energy->flags |= flags;
}

/* `flags`, and what the column gets from the terms that lack it. */
unsigned jt_sum_flags_of(const struct jt_sum *sum, const struct domain_sum *column, unsigned flags);

/* `columns` is by domain of the term, and TOTAL where there is none. */
void jt_sum_add_regions(struct jt_sum *sum, const struct jt_summary *term, const size_t *columns);
void jt_sum_close_regions(struct jt_sum *sum, unsigned flags);
void jt_sum_free_regions(struct jt_sum *sum);

#endif
