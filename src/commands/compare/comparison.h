/* A comparison of commands: what was asked, what was measured and what follows, as plain data. */
#ifndef JT_COMPARE_COMPARISON_H
#define JT_COMPARE_COMPARISON_H

#include "analysis/axis.h"
#include "commands/compare/statistics.h"
#include "library/base/arena.h"
#include "library/model/limit.h"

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
    double fail_above; /* a part of the baseline, or of the old command; NaN for no gate */
    uint64_t seed;

    /* What is judged, if not the total per run. */
    const char *region; /* or NULL */
    bool per_unit;      /* of a region's work */
    bool share;
    bool spare_share; /* is measured too, for a gate to turn to if other work hides the answer */
    const char *idle; /* for a share: the text of --idle, or NULL */

    /* For recordings, which no meter of ours has chosen from. */
    const char *total; /* a domain, or NULL */
    bool measured_only;
};

static inline bool jt_plan_has_region(const struct jt_plan *plan)
{
    return plan->region || plan->per_unit;
}

enum jt_origin {
    JT_FROM_METER, /* of this process */
    JT_FROM_JOB,   /* whose nodes record each run */
    JT_FROM_FILES, /* which `command` names */
};

/* The worst comes last. */
enum jt_outcome {
    JT_NO_GATE,
    JT_PASS,
    JT_INCONCLUSIVE,
    JT_REGRESSION,
};

struct jt_parameter {
    const char *name, *value;
    size_t count; /* of the values that are scanned */
};

/* A command, with one choice of the parameters. Figures are for one run, or one unit of work. */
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
    enum jt_origin origin;

    unsigned flags;
    size_t repeat, failures;
    struct jt_samples joules_seen, seconds_seen; /* one a round, without a model's error */
    double model_joules;                         /* the modelled ones, summed over the rounds */
    double cpu_seconds;                          /* a run's, summed over the rounds */
    struct jt_candidate *as_share;               /* its samples for a spare share, or NULL */
    const char *instead; /* if it may leave this node: a command that measures all its nodes */
    struct jt_extent recorded; /* for files, since 1970 */
    const char *conditions;    /* at its first measurement */
    struct jt_limits in_force; /* then too, whoever set them */

    struct jt_interval joules, seconds, watts, energy_delay, above_idle;
    struct jt_interval best_change;     /* from this candidate to the best, which is never up */
    struct jt_interval baseline_change; /* from the baseline to this candidate */
    const struct jt_candidate *old;     /* what a gate holds it to, unless that is the baseline */
    struct jt_interval gate_change;
    enum jt_outcome outcome;
    bool limits_failed; /* its own were not kept, and a warning says so */
    bool waits_longer;  /* than `old`, by more than the limit, though its share may not show it */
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
    JT_STOP_DECIDED,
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
    const char *region, *unit;     /* as first found, if they are judged */
    bool may_share;                /* the user could have asked for a share */
    bool turned_to_share;          /* from the total, because of other work */
    bool left_out_estimate;        /* in favour of a part that is measured */
    const char *missed_gpus;       /* a warning, if some command turned to GPUs that it lacks */
    double model_error;            /* as a part of the modelled joules; 0 if all is measured */
    double model_below;            /* the same downwards, or 0 if that is as far */
    double model_watts;            /* what full load adds to its idle power */
    struct jt_setting setting;

    size_t rounds; /* that are complete */
    enum jt_stop stop;
    struct jt_samples idle_seen; /* watts */
    double measured_seconds;
    double others_cpu_seconds;     /* meanwhile; NaN if unknown */
    const char *changed_condition; /* the first, in words; or NULL */

    struct jt_interval idle_watts;
    const struct jt_candidate *best; /* NULL if none was measured */
    enum jt_outcome outcome;
    struct jt_warning *warnings;
    size_t warning_count;
};

/* ---- judge.c ---- */

/* Whether more rounds would narrow the intervals by little. */
bool jt_comparison_is_tight(const struct jt_comparison *comparison);

/* From `old` to `new`, in the way that suits their samples. `limit` is as in jt_change(). */
struct jt_interval jt_candidate_change(const struct jt_candidate *new,
                                       const struct jt_candidate *old, double limit, double risk);

/* Works out all figures and warnings from the samples. */
int jt_comparison_judge(struct jt_comparison *comparison);

/* ---- gate.c ---- */

/* Sets each candidate's outcome, and returns the worst. Until the `last` look it asks for more. */
enum jt_outcome jt_comparison_gate(struct jt_comparison *comparison, bool last);

/* Whether other work has kept enough CPUs busy to show in the machine's energy. */
bool jt_comparison_is_crowded(const struct jt_comparison *comparison);

/* Whether it used so little CPU time that its share says little. */
bool jt_candidate_mostly_waits(const struct jt_candidate *candidate);

/* Judges the spare share from now on, if other work is why the total leaves the gate open. */
void jt_comparison_turn_to_share(struct jt_comparison *comparison);

/* A JSON value, or NULL. */
const char *jt_outcome_name(enum jt_outcome outcome);

/* Whether new commands are held to an old one, in the same rounds. */
static inline bool jt_comparison_gates_commands(const struct jt_comparison *comparison)
{
    return !isnan(comparison->plan.fail_above) && !comparison->baseline;
}

/* ---- setting.c ---- */

/* A JSON value: "machine", "job", "recording", "share" or "region". */
const char *jt_comparison_subject(const struct jt_comparison *comparison);

/* ---- warnings.c ---- */

/* Passes on something about one candidate's runs. A few of each kind are enough. */
void jt_comparison_note(struct jt_comparison *comparison, const char *kind,
                        const struct jt_candidate *candidate, const char *text);

void jt_comparison_warn(struct jt_comparison *comparison);

#endif
