#include "commands/compare/rounds.h"

#include "commands/common/launch/advice.h"
#include "commands/compare/measurer.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/node/member.h"

#include <errno.h>
#include <stdlib.h>

#define MOST_TRIES 4 /* of a measurement that is stopped */

struct rounds {
    struct jt_comparison *comparison;
    const struct jt_compare_host *host;
    struct jt_measurer measurer;
    double began;
    unsigned short random[3];
};

typedef int measurer_work(struct jt_measurer *measurer, struct jt_candidate *candidate);

static double elapsed(const struct rounds *rounds)
{
    return jt_measurer_now(&rounds->measurer) - rounds->began;
}

/* ---- One node's joules say nothing of a job's ----------------------------------------------- */

int jt_comparison_note_launcher(struct jt_comparison *comparison, struct jt_candidate *candidate,
                                const char *instead)
{
    candidate->instead = instead;
    candidate->flags |= JTAP_FLAG_PARTIAL;
    if (comparison->plan.this_node)
        return 0;
    return jt_fail(-EREMOTE,
                   "'%.80s' may run on other nodes, and only this one is measured; add --this-node "
                   "to judge it alone",
                   candidate->command);
}

int jt_comparison_check_launchers(struct jt_comparison *comparison)
{
    struct jt_launch launch;
    int status = 0;

    jt_launch_detect(&launch, comparison->arena);
    if (jt_launch_is_parallel(&launch) && !comparison->plan.this_node)
        return jt_fail(-EREMOTE,
                       "this was started as rank %d of a parallel job, and would measure the other "
                       "ranks' work too. Put the launcher inside the command, or add --this-node "
                       "if no other rank runs here",
                       launch.rank);
    for (size_t i = 0; i < comparison->count && status == 0; i++) {
        struct jt_candidate *candidate = &comparison->candidates[i];
        const char *instead = jt_line_for_all_nodes(comparison->arena, candidate->command);

        if (instead && candidate->origin == JT_FROM_METER)
            status = jt_comparison_note_launcher(comparison, candidate, instead);
    }
    return status;
}

/* ---- Around a measurement ------------------------------------------------------------------- */

static int run_hook(const struct rounds *rounds, const char *text)
{
    const struct jt_line line = {.text = text};
    int status = text ? rounds->host->run(rounds->host->context, &line, &(struct jt_runs){0}) : 0;

    return status > 0 ? -ECANCELED : status;
}

/* Cleans up whatever happens, since a hook may have changed the machine. */
static int between_hooks(struct rounds *rounds, struct jt_candidate *candidate, measurer_work *work)
{
    int status = run_hook(rounds, candidate->prepare);

    if (status == 0)
        status = work(&rounds->measurer, candidate);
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

static int under_limits(struct rounds *rounds, struct jt_candidate *candidate, measurer_work *work)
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
        status = jt_measurer_measure_idle(&rounds->measurer);
    }
    for (size_t i = 0; i < comparison->count && status == 0; i++) {
        struct jt_candidate *candidate = &comparison->candidates[order[i]];

        show(rounds, candidate->label, round + 1, i);
        rounds->measurer.tries_left = MOST_TRIES;
        do
            status = under_limits(rounds, candidate, jt_measurer_measure);
        while (status == -ERESTART);
    }
    comparison->rounds += status == 0;
    return status;
}

static bool is_over(struct rounds *rounds, double round_seconds)
{
    struct jt_comparison *comparison = rounds->comparison;
    const struct jt_plan *plan = &comparison->plan;
    bool counted = plan->rounds || comparison->rounds == JT_MOST_ROUNDS;
    bool last = counted ? comparison->rounds >= plan->rounds
                        : comparison->rounds >= JT_FEWEST_ROUNDS &&
                              elapsed(rounds) + round_seconds > plan->budget_seconds;

    /* The total gets one look first, since it also sees what a share does not. */
    if (last || (!counted && jt_risk_at_look(comparison->rounds) > 0))
        jt_comparison_turn_to_share(comparison);
    if (counted) {
        comparison->stop = JT_STOP_RUNS;
        return last;
    }
    if (jt_comparison_gates_commands(comparison)) {
        if (jt_comparison_gate(comparison, false) != JT_INCONCLUSIVE) {
            comparison->stop = JT_STOP_DECIDED;
            return true;
        }
    } else if (comparison->rounds >= JT_USUAL_ROUNDS && jt_comparison_is_tight(comparison)) {
        comparison->stop = JT_STOP_PRECISION;
        return true;
    }
    comparison->stop = JT_STOP_BUDGET;
    return last;
}

static int play(struct rounds *rounds)
{
    struct jt_comparison *comparison = rounds->comparison;
    int status = 0;

    for (size_t i = 0; i < comparison->plan.warmups * comparison->count && status == 0; i++) {
        struct jt_candidate *candidate = &comparison->candidates[i % comparison->count];

        show(rounds, candidate->label, 0, 0);
        status = under_limits(rounds, candidate, jt_measurer_warm_up);
    }
    rounds->began = jt_measurer_now(&rounds->measurer);
    while (status == 0 && (status = play_round(rounds)) == 0)
        if (is_over(rounds, elapsed(rounds) / (double)comparison->rounds))
            break;
    return status;
}

int jt_comparison_measure(struct jt_comparison *comparison, struct jtap_meter *meter,
                          const char *sysroot, const struct jt_compare_host *host)
{
    struct rounds rounds = {.comparison = comparison,
                            .host = host,
                            .measurer = {.comparison = comparison, meter, sysroot, host}};
    uint64_t mixed = (comparison->plan.seed + 1) * UINT64_C(0x9e3779b97f4a7c15);
    int status = jt_measurer_open(&rounds.measurer);

    memcpy(rounds.random, &mixed, sizeof rounds.random);
    for (size_t i = 0; i < comparison->count; i++)
        comparison->candidates[i].repeat = comparison->plan.repeat;
    if (status == 0)
        status = play(&rounds);
    jt_measurer_close(&rounds.measurer);
    if (status < 0)
        comparison->stop = status == -EINTR ? JT_STOP_INTERRUPTED : JT_STOP_FAILED;
    return status == -EINTR ? 0 : status;
}
