#include "commands/compare/measurer.h"

#include "analysis/attribution/model.h"
#include "analysis/words.h"
#include "commands/common/hand_in.h"
#include "commands/compare/conditions.h"
#include "commands/compare/recordings.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/limits/in_force.h"
#include "library/meter/observer.h"
#include "library/session/session.h"
#include "library/shm/segment.h"

#define IDLE_STEP_SECONDS 0.05

/* Some runs of a candidate, and what they have come to so far. */
struct batch {
    struct jt_measurer *measurer;
    struct jt_candidate *candidate;
    struct jt_measurement sum, spare_share;
    struct jt_runs seen;
    size_t runs, failures;
};

static bool needs_sampler(const struct jt_plan *plan)
{
    return plan->share || plan->spare_share;
}

int jt_measurer_open(struct jt_measurer *measurer)
{
    const struct jt_plan *plan = &measurer->comparison->plan;
    int status =
        jt_cpus_open(&measurer->cpus, measurer->comparison->arena, measurer->sysroot, false);

    if (status == 0 && needs_sampler(plan) && measurer->meter)
        status =
            jt_sampler_open(&measurer->sampler, measurer->meter, measurer->sysroot, plan->idle);
    return status;
}

void jt_measurer_close(struct jt_measurer *measurer)
{
    if (measurer->sampler.meter)
        jt_sampler_close(&measurer->sampler);
    jt_cpus_close(&measurer->cpus);
}

double jt_measurer_now(const struct jt_measurer *measurer)
{
    return jt_seconds(jt_now(measurer->meter ? jt_meter_clock(measurer->meter) : NULL));
}

static int run_once(struct batch *batch, const char *const *variables)
{
    struct jt_comparison *comparison = batch->measurer->comparison;
    struct jt_candidate *candidate = batch->candidate;
    const struct jt_line line = {candidate->command, candidate->words, variables};
    int status = batch->measurer->host->run(batch->measurer->host->context, &line, &batch->seen);

    batch->runs++;
    if (batch->seen.instead && candidate->origin == JT_FROM_METER &&
        jt_comparison_note_launcher(comparison, candidate, batch->seen.instead))
        return -EREMOTE;
    if (status <= 0)
        return status;
    batch->failures++;
    if (comparison->plan.ignore_failure)
        return 0;
    return jt_fail(-ECANCELED, "%s; --ignore-failure goes on regardless",
                   jt_text(comparison->arena, "%s", jtap_last_error()));
}

int jt_measurer_warm_up(struct jt_measurer *measurer, struct jt_candidate *candidate)
{
    return run_once(&(struct batch){.measurer = measurer, .candidate = candidate}, NULL);
}

/* ---- By a span of the meter ----------------------------------------------------------------- */

static const struct jtap_energy *energy_of(const struct jt_measurer *measurer,
                                           struct jtap_span *span)
{
    const char *name = measurer->comparison->basis.name;

    return name == jtap_meter_basis(measurer->meter)->name ? jtap_span_total(span)
                                                           : jtap_span_domain(span, name);
}

/* Whether the span so far is within `precision`, or has had its share of the budget. */
static bool is_long_enough(const struct jt_measurer *measurer, struct jtap_span *span,
                           double precision)
{
    const struct jt_plan *plan = &measurer->comparison->plan;
    struct jt_measurement sum = {0};

    jtap_span_update(span);
    jt_measurement_add(&sum, measurer->comparison, energy_of(measurer, span), 1);

    bool coarse = sum.flags & JTAP_FLAG_COARSE;
    /* A slow sensor is better served by a few long measurements than by many short ones. */
    size_t shares = JT_MAX(plan->rounds, coarse ? JT_FEWEST_ROUNDS : JT_USUAL_ROUNDS);

    if (sum.flags & (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE))
        return true;
    return (!coarse && sum.bound <= precision * sum.joules) ||
           sum.seconds >= plan->budget_seconds / (double)(shares * measurer->comparison->count);
}

static int finish_span(const struct jt_measurer *measurer, struct jtap_span *span,
                       struct jtap_energy *energy)
{
    jt_span_finish(span);
    jt_span_follow(span);
    *energy = *energy_of(measurer, span);
    if (!isnan(energy->joules))
        return 0;
    return jt_fail(-EIO, "%s gave no figure (%s); try 'jouletap doctor --check'",
                   jt_basis_words(measurer->comparison->arena, &measurer->comparison->basis),
                   jt_flag_names(measurer->comparison->arena, energy->flags));
}

int jt_measurer_measure_idle(struct jt_measurer *measurer)
{
    struct jt_comparison *comparison = measurer->comparison;
    const struct jt_compare_host *host = measurer->host;
    int status = host->sleep(host->context, IDLE_STEP_SECONDS); /* for the last run to fade */
    struct jtap_span *span = jtap_span_begin(measurer->meter);
    struct jtap_energy energy;
    struct jt_measurement sum = {0};

    if (!span)
        return -errno;
    for (bool enough = false; status == 0 && !enough;) {
        status = host->sleep(host->context, IDLE_STEP_SECONDS);
        enough = is_long_enough(measurer, span, comparison->plan.precision);
    }
    if (status == 0)
        status = finish_span(measurer, span, &energy);
    jtap_span_free(span);
    if (status != 0)
        return status;
    jt_measurement_add(&sum, comparison, &energy, 1);
    return jt_samples_append(&comparison->idle_seen, comparison->arena, energy.watts,
                             sum.bound / sum.seconds);
}

/* The batch's part of the sampler's latest step. GPUs count as wholly its own. */
static int take_share(const struct batch *batch, struct jtap_energy *energy)
{
    struct jt_sampler *sampler = &batch->measurer->sampler;
    struct jt_use use = {.anywhere = batch->seen.cpu_seconds};
    double cpus = 0;

    for (size_t i = 0; i < sampler->load.socket_count; i++)
        cpus += sampler->load.cpus[i];
    if (cpus == 0)
        return jt_fail(-ENODATA, "a share needs the CPU times that %.400s does not give",
                       sampler->cpus.stat.path);
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        use.gpus[i] = isnan(sampler->load.gpu_busy[i]) ? 0 : sampler->load.gpu_busy[i];
    /* An idle power that is learnt by chance would set some measurements apart from the rest. */
    for (size_t i = 0; i < sampler->pools.count; i++)
        if (sampler->pools.list[i].idle_origin == JT_IDLE_OBSERVED)
            sampler->pools.list[i].idle_watts = 0;

    const struct jt_division division = jt_division_of(&sampler->pools, &sampler->load, &use);
    struct jt_attribution share = jt_division_rest(&division);

    share.cpu_seconds = use.anywhere;
    share.joules = jt_division_joules(&division, &use, &share.gpu_joules);
    jt_energy_take_share(energy, batch->measurer->comparison, &share, cpus);
    return 0;
}

static double precision_for_batch(const struct jt_measurer *measurer)
{
    const struct jt_comparison *comparison = measurer->comparison;

    /* A share of the estimate alone is CPU time, which is exact. */
    if (comparison->plan.share && comparison->model_error > 0 &&
        jt_meter_tree(measurer->meter)->total.term_count == 1)
        return 1;
    /* A difference has two bounds, and leaves half of the precision to scatter. */
    return comparison->plan.precision / 4;
}

/* A candidate's first measurement finds how many runs the sensor needs, and the rest keep that. */
static int measure_together(struct batch *batch)
{
    struct jt_measurer *measurer = batch->measurer;
    struct jt_plan *plan = &measurer->comparison->plan;
    /* A gate that has just turned to the share may need fewer runs. */
    size_t repeat =
        plan->share && batch->candidate->as_share ? plan->repeat : batch->candidate->repeat;
    struct jtap_energy energy;
    int status = needs_sampler(plan) ? jt_sampler_step(&measurer->sampler) : 0;
    struct jtap_span *span = status == 0 ? jtap_span_begin(measurer->meter) : NULL;

    if (!span)
        return status < 0 ? status : -errno;
    do
        status = run_once(batch, NULL);
    while (status == 0 &&
           (repeat ? batch->runs < repeat
                   : !is_long_enough(measurer, span, precision_for_batch(measurer))));
    if (status == 0 && needs_sampler(plan))
        status = jt_sampler_step(&measurer->sampler);
    if (status == 0)
        status = finish_span(measurer, span, &energy);
    jtap_span_free(span);
    if (status == 0 && plan->share)
        status = take_share(batch, &energy);
    if (status != 0)
        return status;
    jt_measurement_add(&batch->sum, measurer->comparison, &energy, (double)batch->runs);
    /* Nobody asked for it, so a machine that has none is no failure. */
    plan->spare_share = plan->spare_share && take_share(batch, &energy) == 0;
    if (plan->spare_share)
        jt_measurement_add(&batch->spare_share, measurer->comparison, &energy, (double)batch->runs);
    return 0;
}

/* ---- Run by run ----------------------------------------------------------------------------- */

/* A script's last phase lasts as long as the session, so each run has its own. */
static int measure_region(struct batch *batch, struct jt_arena *scratch)
{
    char path[JT_SEGMENT_PATH_MAX];
    int segment = jt_segment_create(path);

    if (segment < 0)
        return jt_fail(segment, "cannot follow markers: %s", jt_status_text(segment));

    const char *variables[] = {jt_text(scratch, JT_SEGMENT_VARIABLE "=%s", path), NULL};
    const struct jt_session_config config = {.command = (char *const[]){NULL},
                                             .segment_path = path};
    struct jt_session *session = jt_session_begin(batch->measurer->meter, &config);
    int status = session ? run_once(batch, variables) : -errno;

    if (status == 0) {
        jt_session_note_command(session, &(struct jt_lifetime){{0}, {0}}, NULL);
        status = jt_session_stop(session);
    }
    if (status == 0)
        status = jt_measurement_add_run(&batch->sum, batch->measurer->comparison, batch->candidate,
                                        jt_session_summary(session));
    jt_session_free(session);
    jt_segment_close(segment);
    return status;
}

static int measure_job(struct batch *batch, struct jt_arena *scratch)
{
    const char *folder;
    int status = jt_job_folder_make(&folder, scratch);

    if (status < 0)
        return status;

    const char *variables[] = {jt_text(scratch, JT_HAND_IN_VARIABLE "=%s", folder),
                               jt_text(scratch, JT_HAND_IN_BY_OPEN_MPI "=%s", folder), NULL};

    status = run_once(batch, variables);
    if (status == 0)
        status =
            jt_job_folder_read(folder, &batch->sum, batch->measurer->comparison, batch->candidate);
    jt_job_folder_remove(folder, scratch);
    return status;
}

static int measure_singly(struct batch *batch, int (*measure)(struct batch *, struct jt_arena *))
{
    int status;

    do {
        struct jt_arena scratch = {0};

        status = measure(batch, &scratch);
        jt_arena_free(&scratch);
    } while (status == 0 && batch->runs < batch->candidate->repeat);
    return status;
}

/* ---- What surrounds a measurement ----------------------------------------------------------- */

/* One that may set a cap on purpose is held only to its own first sight. */
static void check_conditions(struct jt_measurer *measurer, struct jt_candidate *candidate)
{
    struct jt_comparison *comparison = measurer->comparison;
    struct jt_arena scratch = {0};
    const char *now = jt_conditions_read(&scratch, measurer->meter, measurer->sysroot);
    bool own = candidate->prepare || candidate->limit_count > 0;

    if (!candidate->conditions)
        candidate->conditions = jt_text(comparison->arena, "%s", now);
    if (!own && !measurer->first_conditions)
        measurer->first_conditions = candidate->conditions;

    const char *first = own ? candidate->conditions : measurer->first_conditions;

    if (!comparison->changed_condition && !jt_equal(first, now))
        comparison->changed_condition = jt_conditions_change(comparison->arena, first, now);
    jt_arena_free(&scratch);
}

/* Whether the limits have held, and were obeyed, since the span began. */
static void check_limits(struct jt_measurer *measurer, struct jt_candidate *candidate,
                         struct jtap_span *span)
{
    struct jt_summary summary = {.host = measurer->comparison->setting.host,
                                 .limits = candidate->in_force};
    struct jt_arena scratch = {0};

    jt_limits_note_changes(&summary.limits, measurer->meter);
    if (jtap_span_update(span) == 0 && jtap_span_total(span) &&
        jt_summary_set_figures(&summary, jt_meter_tree(measurer->meter), jt_span_stretch(span),
                               &scratch) == 0) {
        summary.caveat_count = 0;
        jt_summary_judge_limits(&summary, &scratch);
    }
    for (size_t i = 0; i < summary.caveat_count; i++)
        jt_comparison_note(measurer->comparison,
                           jt_text(measurer->comparison->arena, "%s", summary.caveats[i].subject),
                           candidate, summary.caveats[i].text);
    candidate->limits_failed = summary.caveat_count > 0;
    jt_arena_free(&scratch);
}

static int measure_here(struct batch *batch)
{
    struct jt_measurer *measurer = batch->measurer;
    struct jt_comparison *comparison = measurer->comparison;
    struct jt_candidate *candidate = batch->candidate;

    check_conditions(measurer, candidate);
    if (!candidate->in_force.known)
        candidate->in_force = jt_limits_read(measurer->meter, comparison->arena);
    jt_cpus_read(&measurer->cpus, &(struct jt_load){0});

    bool limited = candidate->in_force.count > 0 && !candidate->limits_failed;
    struct jtap_span *span = limited ? jtap_span_begin(measurer->meter) : NULL;
    double began = jt_measurer_now(measurer);
    int status = jt_plan_has_region(&comparison->plan) ? measure_singly(batch, measure_region)
                                                       : measure_together(batch);
    struct jt_load load = {.seconds = jt_measurer_now(measurer) - began};

    if (status == 0 && span)
        check_limits(measurer, candidate, span);
    jtap_span_free(span);
    if (status != 0)
        return status;
    if (batch->seen.stopped && --measurer->tries_left > 0)
        return -ERESTART;
    jt_cpus_read(&measurer->cpus, &load);
    comparison->others_cpu_seconds +=
        load.socket_count ? load.busy[0] - batch->seen.cpu_seconds : NAN;
    comparison->measured_seconds += load.seconds;
    candidate->cpu_seconds += batch->seen.cpu_seconds / (double)batch->runs;
    check_conditions(measurer, candidate);
    return 0;
}

static int keep_spare_share(const struct batch *batch)
{
    struct jt_comparison *comparison = batch->measurer->comparison;
    struct jt_candidate *candidate = batch->candidate;

    if (!candidate->as_share)
        candidate->as_share = jt_arena_alloc(comparison->arena, sizeof *candidate->as_share);
    return candidate->as_share
               ? jt_measurement_keep(&batch->spare_share, comparison, candidate->as_share)
               : jt_fail_memory();
}

int jt_measurer_measure(struct jt_measurer *measurer, struct jt_candidate *candidate)
{
    struct batch batch = {.measurer = measurer, .candidate = candidate};
    int status = candidate->origin == JT_FROM_JOB ? measure_singly(&batch, measure_job)
                                                  : measure_here(&batch);

    if (status == 0 && measurer->comparison->plan.spare_share)
        status = keep_spare_share(&batch);
    if (status != 0)
        return status;
    if (measurer->comparison->plan.share)
        candidate->as_share = NULL;
    candidate->repeat = batch.runs;
    candidate->failures += batch.failures;
    return jt_measurement_keep(&batch.sum, measurer->comparison, candidate);
}
