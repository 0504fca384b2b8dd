/* Each round that the search asks for is one round of a comparison. */
#include "commands/tune/tuning.h"

#include "analysis/words.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/meter/observer.h"
#include "library/model/parts.h"
#include "output/number.h"

#include <errno.h>

/* Runs are batched until the sensor's bound is a quarter of this, but only for so long. */
#define PRECISION 0.04
#define LONGEST_BATCH_SECONDS 30.0
#define SHORT_SECONDS 1.0 /* a cap may take this long to act */

enum {
    USUAL_MEASUREMENTS = 30,
    FEWEST_MEASUREMENTS = 3 + 2 * JT_FEWEST_CONFIRMATIONS,
};

void jt_tuning_init(struct jt_tuning *tuning, struct jt_arena *arena, char *const *words)
{
    *tuning = (struct jt_tuning){
        .arena = arena,
        .budget_seconds = INFINITY,
        .limits_now = "",
        .dials = {.arena = arena},
        .search = {.arena = arena, .goal = JT_ENERGY, .max_slowdown = 0.05},
        .comparison =
            {.arena = arena,
             .plan = {.warmups = 1, .precision = PRECISION, .skip_idle = true, .fail_above = NAN},
             .candidates = &tuning->usual,
             .count = 1},
        .usual = {.label = "default",
                  .command = jt_text_command(arena, words, SIZE_MAX),
                  .words = words}};
}

/* Only a write shows that the firmware has locked a cap. */
static int try_dials(struct jt_dials *dials, const struct jt_compare_host *host)
{
    for (size_t i = dials->count; i-- > 0;) {
        struct jt_rungs rungs = {0};
        size_t count;

        rungs.of[i] = 1;

        const struct jt_limit *limits = jt_dials_limits(dials, rungs, &count);

        if (host->limit(host->context, limits, count) < 0)
            jt_dials_drop(dials, i, jtap_last_error());
    }
    return dials->count > 0 ? host->limit(host->context, NULL, 0) : 0;
}

int jt_tuning_set_up(struct jt_tuning *tuning, struct jtap_meter *meter,
                     const struct jt_compare_host *host, const struct jt_control *controls,
                     size_t count, unsigned named)
{
    struct jt_dials *dials = &tuning->dials;
    int status = jt_comparison_set_up(&tuning->comparison, meter, jt_meter_sysroot(meter), true);

    tuning->meter = meter;
    tuning->host = host;
    if (status < 0)
        return status;
    jt_dials_choose(dials, controls, count, named, &tuning->comparison.basis);
    status = tuning->arena->exhausted ? jt_fail_memory() : try_dials(dials, host);
    if (status < 0 || dials->count > 0)
        return status;
    if (*dials->left_out)
        return jt_fail(-ENODEV, "there is nothing to tune (%s); see 'jouletap limits'",
                       dials->left_out);
    return jt_fail(-ENODEV, "there is nothing to tune, since this machine has no limit that a "
                            "search may set; see 'jouletap limits'");
}

/* ---- Measuring ------------------------------------------------------------------------------ */

static const char *words_for(struct jt_arena *arena, const struct jt_limit *limits, size_t count)
{
    const char *words = "";

    for (size_t i = 0; i < count; i++)
        words = jt_text_join(arena, words, " ", jt_limit_text(arena, limits[i]));
    return words;
}

static int set_limits(void *context, const struct jt_limit *limits, size_t count)
{
    struct jt_tuning *tuning = context;

    tuning->limits_now = words_for(tuning->arena, limits, count);
    return tuning->host->limit(tuning->host->context, limits, count);
}

/* A run that fails may end early, which would look like a saving. */
static int run_or_stop(void *context, const struct jt_line *line, struct jt_runs *runs)
{
    struct jt_tuning *tuning = context;
    int status = tuning->host->run(tuning->host->context, line, runs);

    if (status <= 0)
        return status;
    return jt_fail(-ECANCELED, "%s",
                   jt_text_join(tuning->arena, jtap_last_error(), " under ", tuning->limits_now));
}

static struct jt_candidate *candidate_for(struct jt_tuning *tuning,
                                          const struct jt_search_trial *trial)
{
    struct jt_candidate *candidate = &tuning->tried[trial - tuning->search.trials];

    if (candidate->label)
        return candidate;
    *candidate =
        (struct jt_candidate){.command = tuning->usual.command, .words = tuning->usual.words};
    candidate->limits = jt_dials_limits(&tuning->dials, trial->rungs, &candidate->limit_count);
    candidate->label = words_for(tuning->arena, candidate->limits, candidate->limit_count);
    return candidate;
}

static struct jt_measured latest_outcome(const struct jt_candidate *candidate)
{
    size_t last = candidate->joules_seen.count - 1;

    return (struct jt_measured){candidate->joules_seen.values[last],
                                candidate->joules_seen.bounds[last],
                                candidate->seconds_seen.values[last]};
}

static int play_round(struct jt_tuning *tuning, const struct jt_round *round)
{
    struct jt_comparison *comparison = &tuning->comparison;
    struct jt_candidate players[JT_MOST_LADDERS + 1] = {tuning->usual};
    struct jt_measured outcomes[JT_COUNT(players)];
    const struct jt_compare_host host = {tuning, .run = run_or_stop, .limit = set_limits};

    for (size_t i = 0; i < round->count; i++)
        players[i + 1] = *candidate_for(tuning, round->trials[i]);
    comparison->candidates = players;
    comparison->count = round->count + 1;
    comparison->plan.rounds = comparison->rounds + 1;
    comparison->plan.seed++;

    int status =
        jt_comparison_measure(comparison, tuning->meter, jt_meter_sysroot(tuning->meter), &host);

    comparison->candidates = &tuning->usual;
    comparison->count = 1;
    tuning->usual = players[0];
    for (size_t i = 0; i < round->count; i++) {
        *candidate_for(tuning, round->trials[i]) = players[i + 1];
        tuning->usual.flags |= players[i + 1].flags;
    }
    if (status < 0 || comparison->stop == JT_STOP_INTERRUPTED) {
        tuning->stop = comparison->stop;
        return status < 0 ? status : -EINTR;
    }
    for (size_t i = 0; i <= round->count; i++)
        outcomes[i] = latest_outcome(&players[i]);
    if (!(outcomes[0].joules > 0) ||
        tuning->usual.flags & (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE))
        return jt_fail(-EIO, "%s gave no usable figure; try 'jouletap doctor --check'",
                       jt_basis_words(tuning->arena, &comparison->basis));
    return jt_search_note(&tuning->search, round, outcomes);
}

/* It tells how many runs a measurement needs, and which caps can bite. */
static int measure_default(struct jt_tuning *tuning)
{
    struct jt_plan *plan = &tuning->comparison.plan;
    struct jt_search *search = &tuning->search;
    struct jtap_span *span = jtap_span_begin(tuning->meter);

    if (!span)
        return -errno;
    plan->budget_seconds =
        JT_USUAL_ROUNDS * fmin(LONGEST_BATCH_SECONDS, tuning->budget_seconds / USUAL_MEASUREMENTS);

    int status = play_round(tuning, &(struct jt_round){0});

    jtap_span_update(span);
    jt_dials_narrow(&tuning->dials, span);
    jtap_span_free(span);
    if (status < 0)
        return status;
    plan->warmups = 0;
    plan->repeat = tuning->usual.repeat;
    search->model_error = tuning->comparison.model_error * tuning->usual.model_joules /
                          tuning->usual.joules_seen.values[0];
    for (size_t i = 0; i < tuning->dials.count; i++)
        search->ladders[search->ladder_count++] = tuning->dials.of[i].ladder;
    return 0;
}

/* How long the search will be is not known, so without a budget the bar only slows down. */
static void show(struct jt_tuning *tuning, const struct jt_round *round)
{
    const struct jt_compare_host *host = tuning->host;
    double measurements = (double)tuning->search.measurements;
    double done = fmax(measurements / (measurements + USUAL_MEASUREMENTS),
                       tuning->seconds / tuning->budget_seconds);
    const char *settings = "";

    for (size_t i = 0; i < round->count; i++)
        settings = jt_text_join(tuning->arena, settings, ", ",
                                candidate_for(tuning, round->trials[i])->label);
    if (host->progress)
        host->progress(host->context,
                       jt_text(tuning->arena, "%s %s",
                               tuning->search.nominee ? "confirming" : "trying", settings),
                       tuning->comparison.rounds + 1, fmin(done, 1));
}

int jt_tuning_measure(struct jt_tuning *tuning)
{
    const struct jt_compare_host *host = tuning->host;
    const struct jt_virtual_clock *clock = jt_meter_clock(tuning->meter);
    struct jt_search *search = &tuning->search;
    int64_t began_ns = jt_now(clock);

    if (host->progress)
        host->progress(host->context, tuning->usual.label, tuning->comparison.plan.warmups == 0, 0);

    int status = measure_default(tuning);
    double first_seconds = jt_seconds(jt_now(clock) - began_ns);

    for (tuning->seconds = first_seconds; status == 0;) {
        /* Later measurements show the time for setting limits too. */
        double each = search->measurements > 1
                          ? (tuning->seconds - first_seconds) / (double)(search->measurements - 1)
                          : tuning->comparison.measured_seconds;
        double left = jt_clamp((tuning->budget_seconds - tuning->seconds) / each, 0,
                               JT_MOST_MEASUREMENTS - (double)search->measurements);
        const struct jt_round round = jt_search_next(search, (size_t)left);

        if (round.count == 0) {
            tuning->stop = search->hurried ? JT_STOP_BUDGET : JT_STOP_DECIDED;
            break;
        }
        show(tuning, &round);
        status = play_round(tuning, &round);
        tuning->seconds = jt_seconds(jt_now(clock) - began_ns);
    }
    if (status < 0)
        jt_search_abandon(search);
    if (status < 0 && status != -EINTR)
        tuning->stop = JT_STOP_FAILED;
    return status == -EINTR ? 0 : status;
}

/* ---- Warnings ------------------------------------------------------------------------------- */

static void warn(struct jt_tuning *tuning, const char *kind, const char *text)
{
    struct jt_comparison *comparison = &tuning->comparison;

    for (size_t i = 0; i < comparison->warning_count; i++)
        if (jt_equal(comparison->warnings[i].kind, kind)) {
            comparison->warnings[i].text = text;
            return;
        }
    JT_APPEND(tuning->arena, comparison->warnings, comparison->warning_count, {kind, text});
}

static void of_the_budget(struct jt_tuning *tuning)
{
    struct jt_arena *arena = tuning->arena;
    double each = tuning->usual.seconds.value * (double)tuning->usual.repeat;

    if (tuning->budget_seconds > JT_MOST_MEASUREMENTS * each)
        warn(tuning, "noise",
             "the measurements are too rough to settle every setting, so a better one may exist; "
             "try a quieter machine or a higher --repeat");
    else
        warn(tuning, "budget",
             jt_text(arena,
                     "time was too short to settle every setting. A measurement takes %s; a "
                     "search needs at least %d, and often over 50. Raise --budget",
                     jt_number_seconds(arena, each, 2), FEWEST_MEASUREMENTS));
}

static void of_the_winner(struct jt_tuning *tuning, const struct jt_search_trial *winner)
{
    const struct jtap_domain_info *basis = &tuning->comparison.basis;
    const struct jt_candidate *best = candidate_for(tuning, winner);
    struct jt_interval time = winner->changes[JT_TIME];
    bool caps_power = false;

    for (size_t i = 0; i < best->limit_count; i++)
        caps_power |= !jt_limit_is_clock(best->limits[i].kind);
    if (time.value + jt_plus_minus(time) > tuning->search.max_slowdown)
        warn(tuning, "slowdown",
             jt_text(tuning->arena, "it is close to what is allowed, and may be as much as %.1f %%",
                     ceil(1000 * (time.value + jt_plus_minus(time))) / 10));
    if (caps_power && tuning->usual.seconds.value < SHORT_SECONDS)
        warn(tuning, "short",
             "a power cap may take a second to act, and one run is shorter. The verdict is for "
             "runs that follow one another under one limit");
    if (!jt_domain_is_estimate(basis) && jt_parts_contain("gpu", basis->covers))
        warn(tuning, "host",
             "the total leaves out the host, which runs for longer too: the real saving is less");
}

int jt_tuning_judge(struct jt_tuning *tuning)
{
    struct jt_comparison *comparison = &tuning->comparison;
    const struct jt_search_trial *winner = jt_search_winner(&tuning->search);

    comparison->stop = tuning->stop == JT_STOP_BUDGET ? JT_STOP_RUNS : tuning->stop;
    if (jt_comparison_judge(comparison) < 0)
        return -ENOMEM;
    if (comparison->model_error > 0)
        warn(tuning, "estimated",
             "the GPUs are measured, but the host's energy is a model's, NOT MEASURED. The "
             "intervals allow for its error");
    if (*tuning->dials.left_out)
        warn(tuning, "unsearched", tuning->dials.left_out);
    if (tuning->stop == JT_STOP_BUDGET)
        of_the_budget(tuning);
    if (winner)
        of_the_winner(tuning, winner);
    return tuning->arena->exhausted ? jt_fail_memory() : 0;
}
