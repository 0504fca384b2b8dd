/* A comparison of commands: what was asked, what was measured and what follows, as plain data. */
#ifndef JT_COMPARE_COMPARISON_H
#define JT_COMPARE_COMPARISON_H

#include "commands/compare/statistics.h"
#include "library/base/arena.h"

#include <jouletap/jouletap.h>

enum {
    JT_MOST_CANDIDATES = 100,
    JT_MOST_ROUNDS = 1000,
    JT_FEWEST_ROUNDS = 3, /* whatever the budget */
    JT_USUAL_ROUNDS = 10, /* before tight intervals are believed */
};

struct jt_plan {
    size_t warmups;
    size_t rounds; /* 0: until the intervals are tight, or the budget ends */
    size_t repeat; /* runs in one measurement; 0: as many as the sensor needs */
    double budget_seconds;
    double precision; /* the half-width wanted of a difference, as a part; 0 for the default */
    bool absolute;    /* each mean must be tight too, as for a baseline */
    bool ignore_failure;
    bool skip_idle;
    bool this_node;    /* is all that is to be judged, even if a command reaches others */
    double fail_above; /* a part of the baseline; NaN for no gate */
    uint64_t seed;
};

struct jt_parameter {
    const char *name, *value;
    size_t count; /* of the values that are scanned */
};

/* A command, with one choice of the parameters. Figures are for one run. */
struct jt_candidate {
    const char *label;   /* for people: "A", "threads=4" */
    const char *key;     /* by which a baseline knows it */
    const char *command; /* like the hooks, for the shell */
    const char *prepare, *cleanup;
    char *const *words; /* if not NULL, these are run instead of `command`, without a shell */
    const struct jt_limit *limits; /* that hold while it runs, hooks included */
    size_t limit_count;
    struct jt_parameter *parameters;
    size_t parameter_count;
    size_t family; /* which of the commands as they were given */

    size_t repeat, failures;
    struct jt_samples joules_seen, seconds_seen; /* one a round, without a model's error */
    double model_joules;                         /* the modelled ones, summed over the rounds */
    unsigned flags;
    bool may_leave;         /* this node */
    const char *conditions; /* at its first measurement */

    struct jt_interval joules, seconds, watts, energy_delay, above_idle;
    struct jt_interval best_change;     /* from this candidate to the best, which is never up */
    struct jt_interval baseline_change; /* from the baseline to this candidate */
    bool regressed;
    const struct jt_bill *cost; /* or NULL */
};

/* What figures depend on besides the command. Nothing is NULL. */
struct jt_setting {
    const char *version, *host, *cpu, *basis, *covers, *point;
};

struct jt_baseline_entry {
    const char *key, *conditions;
    struct jt_samples joules;
};

struct jt_baseline {
    const char *path;
    struct jt_setting setting;
    struct jt_baseline_entry *entries;
    size_t count;
};

struct jt_warning {
    const char *kind; /* a JSON value, which never changes */
    const char *text;
};

enum jt_stop {
    JT_STOP_RUNS,
    JT_STOP_PRECISION,
    JT_STOP_BUDGET,
    JT_STOP_INTERRUPTED,
    JT_STOP_FAILED,
};

struct jt_comparison {
    struct jt_arena *arena;
    struct jt_plan plan;
    struct jt_candidate *candidates;
    size_t count;
    const struct jt_baseline *baseline; /* or NULL */

    struct jtap_domain_info basis; /* what is judged */
    bool left_out_estimate;        /* in favour of that */
    const char *missed_gpus;       /* a warning, if some command turned to GPUs that it lacks */
    double model_error;            /* as a part of the modelled joules; 0 if all is measured */
    double model_below;            /* the same downwards, or 0 if that is as far */
    struct jt_setting setting;

    size_t rounds; /* that are complete */
    enum jt_stop stop;
    struct jt_samples idle_seen; /* watts */
    double measured_seconds;
    double others_cpu_seconds;     /* meanwhile; NaN if unknown */
    const char *changed_condition; /* the first, in words; or NULL */

    struct jt_interval idle_watts;
    const struct jt_candidate *best; /* NULL if none was measured */
    struct jt_warning *warnings;
    size_t warning_count;
};

/* ---- judge.c ---- */

/* Whether more rounds would narrow the intervals by little. */
bool jt_comparison_is_tight(const struct jt_comparison *comparison);

/* Works out all figures and warnings from the samples. */
int jt_comparison_judge(struct jt_comparison *comparison);

/* ---- warnings.c ---- */

void jt_comparison_warn(struct jt_comparison *comparison);

#endif
