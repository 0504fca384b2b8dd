#include "commands/compare/rounds.h"

#include "analysis/attribution/cpus.h"
#include "analysis/words.h"
#include "commands/compare/conditions.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/meter/meter.h"
#include "library/meter/observer.h"

#include <errno.h>
#include <stdlib.h>

#define IDLE_STEP_SECONDS 0.05
#define MOST_TRIES 4 /* of a measurement that is stopped */

struct rounds {
    struct jt_comparison *comparison;
    struct jtap_meter *meter;
    const char *sysroot;
    const struct jt_compare_host *host;
    struct jt_cpus cpus;
    int64_t began_ns;
    unsigned short random[3];
    int tries_left;
    const char *first_conditions; /* of candidates without hooks, which must all be alike */
};

static double elapsed(const struct rounds *rounds)
{
    return jt_seconds(jt_now(jt_meter_clock(rounds->meter)) - rounds->began_ns);
}

/* ---- One measurement ------------------------------------------------------------------------ */

/* What the judged domain used. A model's own error is common to all commands, and left out. */
static struct jtap_energy energy_of(const struct rounds *rounds, struct jtap_span *span)
{
    const struct jt_comparison *comparison = rounds->comparison;
    bool total = comparison->basis.name == jtap_meter_basis(rounds->meter)->name;
    struct jtap_energy energy =
        *(total ? jtap_span_total(span) : jtap_span_domain(span, comparison->basis.name));

    energy.plus_minus -= comparison->model_error * energy.estimated_joules;
    return energy;
}

/* Whether the span so far is within `precision`, or has had its share of the budget. */
static bool is_long_enough(const struct rounds *rounds, struct jtap_span *span, double precision)
{
    const struct jt_plan *plan = &rounds->comparison->plan;

    jtap_span_update(span);

    struct jtap_energy energy = energy_of(rounds, span);
    bool coarse = energy.flags & JTAP_FLAG_COARSE;
    /* A slow sensor is better served by a few long measurements than by many short ones. */
    size_t shares = JT_MAX(plan->rounds, coarse ? JT_FEWEST_ROUNDS : JT_USUAL_ROUNDS);

    if (energy.flags & (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE))
        return true;
    return (!coarse && energy.plus_minus <= precision * energy.joules) ||
           energy.seconds >= plan->budget_seconds / (double)(shares * rounds->comparison->count);
}

static int finish_span(const struct rounds *rounds, struct jtap_span *span,
                       struct jtap_energy *energy)
{
    jt_span_finish(span);
    jt_span_follow(span);
    *energy = energy_of(rounds, span);
    if (!isnan(energy->joules))
        return 0;
    return jt_fail(-EIO, "%s gave no figure (%s); try 'jouletap doctor --check'",
                   jt_basis_words(rounds->comparison->arena, &rounds->comparison->basis),
                   jt_flag_names(rounds->comparison->arena, energy->flags));
}

static int measure_idle(struct rounds *rounds)
{
    struct jt_comparison *comparison = rounds->comparison;
    const struct jt_compare_host *host = rounds->host;
    int status = host->sleep(host->context, IDLE_STEP_SECONDS); /* for the last run to fade */
    struct jtap_span *span = jtap_span_begin(rounds->meter);
    struct jtap_energy energy;

    if (!span)
        return -errno;
    for (bool enough = false; status == 0 && !enough;) {
        status = host->sleep(host->context, IDLE_STEP_SECONDS);
        enough = is_long_enough(rounds, span, comparison->plan.precision);
    }
    if (status == 0)
        status = finish_span(rounds, span, &energy);
    if (status == 0)
        status = jt_samples_append(&comparison->idle_seen, comparison->arena, energy.watts,
                                   energy.plus_minus / energy.seconds);
    jtap_span_free(span);
    return status;
}

static int run_hook(const struct rounds *rounds, const char *text)
{
    const struct jt_line line = {.text = text};
    int status = text ? rounds->host->run(rounds->host->context, &line, &(struct jt_runs){0}) : 0;

    return status > 0 ? -ECANCELED : status;
}

int jt_comparison_note_launcher(struct jt_comparison *comparison, struct jt_candidate *candidate,
                                const char *instead)
{
    candidate->may_leave = true;
    candidate->flags |= JTAP_FLAG_PARTIAL;
    if (comparison->plan.this_node)
        return 0;
    return jt_fail(
        -EREMOTE,
        "'%.80s' may run on other nodes, and compare measures only this one. Record each "
        "job, as by '%.160s', and use 'jouletap report job'; or add --this-node to judge "
        "this node alone",
        candidate->command, instead);
}

static int run_command(const struct rounds *rounds, struct jt_candidate *candidate,
                       size_t *failures, struct jt_runs *runs)
{
    const struct jt_line line = {candidate->command, candidate->words};
    int status = rounds->host->run(rounds->host->context, &line, runs);

    if (runs->instead && jt_comparison_note_launcher(rounds->comparison, candidate, runs->instead))
        return -EREMOTE;
    if (status <= 0)
        return status;
    ++*failures;
    if (rounds->comparison->plan.ignore_failure)
        return 0;
    return jt_fail(-ECANCELED, "%s; --ignore-failure goes on regardless",
                   jt_text(rounds->comparison->arena, "%s", jtap_last_error()));
}

/* One that may set a cap on purpose is held only to its own first sight. */
static void check_conditions(struct rounds *rounds, struct jt_candidate *candidate)
{
    struct jt_comparison *comparison = rounds->comparison;
    struct jt_arena scratch = {0};
    const char *now = jt_conditions_read(&scratch, rounds->meter, rounds->sysroot);
    bool own = candidate->prepare || candidate->limit_count > 0;

    if (!candidate->conditions)
        candidate->conditions = jt_text(comparison->arena, "%s", now);
    if (!own && !rounds->first_conditions)
        rounds->first_conditions = candidate->conditions;

    const char *first = own ? candidate->conditions : rounds->first_conditions;

    if (!comparison->changed_condition && !jt_equal(first, now))
        comparison->changed_condition = jt_conditions_change(comparison->arena, first, now);
    jt_arena_free(&scratch);
}

static int keep(struct rounds *rounds, struct jt_candidate *candidate,
                const struct jtap_energy *energy, double cpu_seconds)
{
    struct jt_comparison *comparison = rounds->comparison;
    struct jt_load load = {.seconds = energy->seconds};
    double runs = (double)candidate->repeat;

    jt_cpus_read(&rounds->cpus, &load);
    comparison->others_cpu_seconds += load.socket_count ? load.busy[0] - cpu_seconds : NAN;
    comparison->measured_seconds += energy->seconds;
    candidate->flags |= energy->flags;
    candidate->model_joules += energy->estimated_joules / runs;

    int status =
        jt_samples_append(&candidate->seconds_seen, comparison->arena, energy->seconds / runs, 0);

    return status < 0 ? status
                      : jt_samples_append(&candidate->joules_seen, comparison->arena,
                                          energy->joules / runs, energy->plus_minus / runs);
}

/* A candidate's first measurement finds how many runs the sensor needs, and the rest keep that. */
static int measure_runs(struct rounds *rounds, struct jt_candidate *candidate)
{
    /* A difference has two bounds, and leaves half of the precision to scatter. */
    double precision = rounds->comparison->plan.precision / 4;
    struct jt_runs seen = {0};
    size_t runs = 0, failures = 0;
    struct jtap_energy energy;
    int status;

    check_conditions(rounds, candidate);
    jt_cpus_read(&rounds->cpus, &(struct jt_load){0});

    struct jtap_span *span = jtap_span_begin(rounds->meter);

    if (!span)
        return -errno;
    do {
        status = run_command(rounds, candidate, &failures, &seen);
        runs++;
    } while (status == 0 && (candidate->repeat ? runs < candidate->repeat
                                               : !is_long_enough(rounds, span, precision)));
    if (status == 0)
        status = finish_span(rounds, span, &energy);
    jtap_span_free(span);
    if (status != 0)
        return status;
    if (seen.stopped && --rounds->tries_left > 0)
        return -ERESTART;
    candidate->repeat = runs;
    candidate->failures += failures;
    status = keep(rounds, candidate, &energy, seen.cpu_seconds);
    check_conditions(rounds, candidate);
    return status;
}

static int warm_up(struct rounds *rounds, struct jt_candidate *candidate)
{
    size_t failures = 0;

    return run_command(rounds, candidate, &failures, &(struct jt_runs){0});
}

/* Cleans up whatever happens, since a hook may have changed the machine. */
static int between_hooks(struct rounds *rounds, struct jt_candidate *candidate,
                         int (*work)(struct rounds *, struct jt_candidate *))
{
    int status = run_hook(rounds, candidate->prepare);

    if (status == 0)
        status = work(rounds, candidate);
    if (status == 0) {
        status = run_hook(rounds, candidate->cleanup);
        if (status != -EINTR) /* which may have cut it short */
            return status;
    }

    struct jt_arena *arena = rounds->comparison->arena;
    const char *cause = status == -EINTR ? "interrupted" : jt_text(arena, "%s", jtap_last_error());

    if (run_hook(rounds, candidate->cleanup) == -ECANCELED)
        return jt_fail(-ECANCELED, "%s; then %s", cause, jt_text(arena, "%s", jtap_last_error()));
    return jt_fail(status, "%s", cause);
}

static int under_limits(struct rounds *rounds, struct jt_candidate *candidate,
                        int (*work)(struct rounds *, struct jt_candidate *))
{
    const struct jt_compare_host *host = rounds->host;

    if (candidate->limit_count == 0)
        return between_hooks(rounds, candidate, work);

    int status = host->limit(host->context, candidate->limits, candidate->limit_count);

    if (status < 0)
        return status;
    status = between_hooks(rounds, candidate, work);

    int restored = host->limit(host->context, NULL, 0);

    return restored < 0 ? restored : status;
}

/* ---- Rounds --------------------------------------------------------------------------------- */

/* How near the end is: by rounds if their number is known, else the usual ones or the budget. */
static void show(const struct rounds *rounds, const char *activity, size_t round, size_t place)
{
    const struct jt_comparison *comparison = rounds->comparison;
    const struct jt_plan *plan = &comparison->plan;
    double passed = (double)comparison->rounds + (double)place / (double)comparison->count;
    double done = passed / (double)plan->rounds;

    if (!plan->rounds)
        done = JT_MAX(passed / JT_MAX(JT_USUAL_ROUNDS + 1, passed + 2),
                      JT_MIN(elapsed(rounds) / plan->budget_seconds, passed / JT_FEWEST_ROUNDS));
    if (rounds->host->progress)
        rounds->host->progress(rounds->host->context, activity, round, JT_MIN(done, 1));
}

static int play_round(struct rounds *rounds)
{
    struct jt_comparison *comparison = rounds->comparison;
    size_t order[JT_MOST_CANDIDATES] = {0}, round = comparison->rounds;
    int status = 0;

    for (size_t i = 0; i < comparison->count; i++) {
        size_t place = (size_t)nrand48(rounds->random) % (i + 1);

        order[i] = order[place];
        order[place] = i;
    }
    /* In rounds 0, 1, 2, 4, 8...: spread over the whole time, at little cost. */
    if ((round & (round - 1)) == 0 && !comparison->plan.skip_idle) {
        show(rounds, "idle", round + 1, 0);
        status = measure_idle(rounds);
    }
    for (size_t i = 0; i < comparison->count && status == 0; i++) {
        struct jt_candidate *candidate = &comparison->candidates[order[i]];

        show(rounds, candidate->label, round + 1, i);
        rounds->tries_left = MOST_TRIES;
        do
            status = under_limits(rounds, candidate, measure_runs);
        while (status == -ERESTART);
    }
    comparison->rounds += status == 0;
    return status;
}

static bool is_over(struct rounds *rounds, double round_seconds)
{
    struct jt_comparison *comparison = rounds->comparison;
    const struct jt_plan *plan = &comparison->plan;

    if (plan->rounds || comparison->rounds == JT_MOST_ROUNDS) {
        comparison->stop = JT_STOP_RUNS;
        return comparison->rounds >= plan->rounds;
    }
    if (comparison->rounds >= JT_USUAL_ROUNDS && jt_comparison_is_tight(comparison)) {
        comparison->stop = JT_STOP_PRECISION;
        return true;
    }
    comparison->stop = JT_STOP_BUDGET;
    return comparison->rounds >= JT_FEWEST_ROUNDS &&
           elapsed(rounds) + round_seconds > plan->budget_seconds;
}

static int play(struct rounds *rounds)
{
    struct jt_comparison *comparison = rounds->comparison;
    int status = 0;

    for (size_t i = 0; i < comparison->plan.warmups * comparison->count && status == 0; i++) {
        struct jt_candidate *candidate = &comparison->candidates[i % comparison->count];

        show(rounds, candidate->label, 0, 0);
        status = under_limits(rounds, candidate, warm_up);
    }
    rounds->began_ns = jt_now(jt_meter_clock(rounds->meter));
    while (status == 0 && (status = play_round(rounds)) == 0)
        if (is_over(rounds, elapsed(rounds) / (double)comparison->rounds))
            break;
    return status;
}

int jt_comparison_measure(struct jt_comparison *comparison, struct jtap_meter *meter,
                          const char *sysroot, const struct jt_compare_host *host)
{
    struct rounds rounds = {
        .comparison = comparison, .meter = meter, .sysroot = sysroot, .host = host};
    uint64_t mixed = (comparison->plan.seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    int status = jt_cpus_open(&rounds.cpus, comparison->arena, sysroot, false);

    memcpy(rounds.random, &mixed, sizeof rounds.random);
    for (size_t i = 0; i < comparison->count; i++)
        comparison->candidates[i].repeat = comparison->plan.repeat;
    if (status == 0)
        status = play(&rounds);
    jt_cpus_close(&rounds.cpus);
    if (status < 0)
        comparison->stop = status == -EINTR ? JT_STOP_INTERRUPTED : JT_STOP_FAILED;
    return status == -EINTR ? 0 : status;
}
