/* Steps through the loads, and measures each. */
#include "commands/calibrate/calibration.h"

#include "analysis/words.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/meter/meter.h"
#include "library/meter/observer.h"
#include "library/model/parts.h"
#include "library/sources/common/cpu_times.h"

#include <math.h>
#include <sys/utsname.h>

#define LEAST_DEFAULT_SECONDS 5.0
#define PERIODS_PER_TRIAL 20
/* Before each trial, as a part of it: for fans, clocks and a sensor's averaging to follow. */
#define SETTLING 0.4
#define BUSIEST_IDLE 0.1
#define IDLEST_FULL 0.9
#define MOST_TRIES 3
#define USELESS_BOUND 1.0
/* The bound over a gap allows for any power, and would become the model's. */
#define UNBELIEVED (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE | JTAP_FLAG_GAP)

enum {
    IDLE_TRIAL,
    FULL_TRIAL
};

/*
 * The two ends come first, as they show whether the rest is worth the time. From then on the load
 * jumps about, so that a machine that warms up does not seem to draw more with load.
 */
static const struct {
    struct jt_load_shape load;
    bool held_out;
} plan[JT_TRIALS] = {
    {{0.0, JT_WORK_MIXED, false}, false}, {{1.0, JT_WORK_MIXED, false}, false},
    {{0.3, JT_WORK_MIXED, false}, false}, {{0.55, JT_WORK_MEMORY, true}, true},
    {{0.8, JT_WORK_MIXED, false}, false}, {{0.15, JT_WORK_ARITHMETIC, false}, true},
    {{0.5, JT_WORK_MIXED, false}, false}, {{1.0, JT_WORK_BRANCHES, false}, true},
    {{0.1, JT_WORK_MIXED, false}, false}, {{0.65, JT_WORK_ARITHMETIC, true}, true},
    {{0.9, JT_WORK_MIXED, false}, false}, {{0.25, JT_WORK_MEMORY, false}, true},
    {{0.6, JT_WORK_MIXED, false}, false}, {{1.0, JT_WORK_ARITHMETIC, false}, true},
    {{0.2, JT_WORK_MIXED, false}, false}, {{0.75, JT_WORK_BRANCHES, false}, true},
    {{0.4, JT_WORK_MIXED, false}, false}, {{1.0, JT_WORK_MEMORY, false}, true},
    {{0.7, JT_WORK_MIXED, false}, false}, {{0.35, JT_WORK_BRANCHES, true}, true},
    {{0.0, JT_WORK_MIXED, false}, true},  {{1.0, JT_WORK_VECTORS, false}, true},
};

struct stand {
    struct jt_calibration *calibration;
    struct jtap_meter *meter;
    const struct jt_calibration_host *host;
    struct jtap_file stat;
    struct jt_arena arena;
};

static int check_basis(struct stand *stand)
{
    const struct jtap_domain_info *basis = jtap_meter_basis(stand->meter);

    if (jt_domain_is_estimate(basis))
        return jt_fail(-ENODEV, "the estimate cannot be calibrated against itself: name a meter by "
                                "--source URL and --total, or see 'jouletap doctor' for a sensor");
    if (jt_equal(basis->name, "none"))
        return jt_fail(-ENODEV,
                       "there is nothing to calibrate against, since %s; see 'jouletap doctor'",
                       jt_basis_words(&stand->arena, basis));
    return 0;
}

static int fail_to_read_stat(const struct stand *stand, int status)
{
    return jt_fail(status, "cannot read the CPU times in %.400s: %s", stand->stat.path,
                   jt_status_text(status));
}

/* Where the estimate is used, GPUs that can be read are added to it. */
static bool includes_measured_gpus(struct jtap_meter *meter)
{
    const struct jtap_domain_info *basis = jtap_meter_basis(meter), *domain;
    bool included = jt_equal(basis->name, "node") || jt_after(basis->name, "outlet") ||
                    jt_parts_overlap(basis->covers, "gpu");

    for (size_t i = 0; included && (domain = jtap_meter_domain(meter, i)); i++)
        if (jt_equal(domain->name, "gpu"))
            return domain->method != JTAP_METHOD_NONE;
    return false;
}

/* Without its GPUs, since they are not in the model. */
static const char *basis_of_model(struct stand *stand)
{
    const struct jtap_domain_info *basis = jtap_meter_basis(stand->meter);
    const char *parts = "";

    if (!jt_equal(basis->name, "components"))
        return basis->name;
    for (char *rest = jt_arena_copy(&stand->arena, basis->covers); rest;) {
        const char *part = strsep(&rest, ",");

        if (!jt_after(part, "gpu"))
            parts = jt_text_join(&stand->arena, parts, " + ", part);
    }
    return parts;
}

static int describe(struct stand *stand, const char *sysroot)
{
    struct jt_model *model = &stand->calibration->model;
    struct jt_cpu_times times;
    int threads = jt_cpu_times_first_read(&times, &stand->stat);
    struct utsname system = {0};
    struct jt_cpuinfo cpu;

    if (threads < 0)
        return fail_to_read_stat(stand, threads);
    model->threads = (unsigned)threads;
    model->curve.point = jtap_meter_basis(stand->meter)->point;
    jt_cpuinfo_read(&cpu, sysroot);
    jt_model_name_cpu(model->cpu, &cpu);
    jt_model_look_at_setup(&model->setup, sysroot);
    uname(&system);
    snprintf(model->host, JT_MODEL_TEXT, "%s",
             jt_text_printable(&stand->arena, system.nodename, true));
    snprintf(model->basis, JT_MODEL_TEXT, "%s",
             jt_text_printable(&stand->arena, basis_of_model(stand), true));
    snprintf(model->version, JT_MODEL_TEXT, "%s", jtap_version());
    stand->calibration->without_gpus = includes_measured_gpus(stand->meter);
    return stand->arena.exhausted ? jt_fail_memory() : 0;
}

static double seconds_for_sensors(struct jtap_meter *meter)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    double seconds = LEAST_DEFAULT_SECONDS;

    for (size_t i = 0; i < tree->total.term_count; i++) {
        const struct jt_track *track = &tree->tracks[tree->total.terms[i]];

        if (track->channel_count > 0)
            seconds = JT_MAX(seconds, PERIODS_PER_TRIAL * track->channels[0]->period_seconds);
    }
    return seconds;
}

/*
 * The bound of power samples is for a load that changes while they are late, which would swamp a
 * slow meter's figure. This load was steady before the span began, so their scatter is what counts.
 */
static double steady_bound(const struct jtap_energy *total, double halfway_watts)
{
    double bound = total->plus_minus / total->seconds;
    bool sampled = total->method == JTAP_METHOD_INTEGRATED && !(total->flags & JTAP_FLAG_COARSE);

    return sampled ? JT_MIN(fabs(total->watts - halfway_watts), bound) : bound;
}

static int take_watts(const struct stand *stand, struct jtap_span *span, double halfway_watts,
                      struct jt_trial *trial)
{
    const struct jtap_energy *total = jtap_span_total(span), none = {0};
    const struct jtap_energy *gpus =
        stand->calibration->without_gpus ? jtap_span_domain(span, "gpu") : &none;

    if (!total || !gpus)
        return -errno;
    trial->watts = total->watts - gpus->watts;
    trial->plus_minus = steady_bound(total, halfway_watts) + gpus->plus_minus / total->seconds;
    if (isnan(trial->watts + trial->plus_minus) || (total->flags | gpus->flags) & UNBELIEVED)
        return jt_fail(-ENODATA,
                       "%s gave no figure that can be believed at %.0f %% load; try a longer "
                       "--duration, or see 'jouletap doctor --check'",
                       isnan(gpus->watts) ? "gpu" : stand->calibration->model.basis,
                       100 * trial->load.part);
    return 0;
}

static int measure(struct stand *stand, struct jt_trial *trial)
{
    const struct jt_calibration_host *host = stand->host;
    double seconds = stand->calibration->trial_seconds;
    struct jt_cpu_times before = {0}, after = {0};

    host->wait(host->context, SETTLING * seconds);

    int unread = jt_cpu_times_read(&before, &stand->stat);
    struct jtap_span *span = jtap_span_begin(stand->meter);

    host->wait(host->context, seconds / 2);

    double halfway_watts = jtap_span_update(span) == 0 ? jtap_span_total(span)->watts : NAN;

    host->wait(host->context, seconds / 2);

    int status = jt_span_finish(span);

    if (unread == 0)
        unread = jt_cpu_times_read(&after, &stand->stat);
    if (status == 0)
        status = take_watts(stand, span, halfway_watts, trial);
    jtap_span_free(span);
    if (status < 0)
        return status;
    if (unread < 0 || after.total <= before.total)
        return fail_to_read_stat(stand, unread < 0 ? unread : -ENODATA);
    trial->utilisation = jt_clamp((after.busy - before.busy) / (after.total - before.total), 0, 1);
    return 0;
}

/* Ends a calibration that could only guess at a part of the curve. */
static int check_end(const struct jt_calibration *calibration, size_t index)
{
    const struct jt_trial *idle = &calibration->trials[IDLE_TRIAL],
                          *full = &calibration->trials[FULL_TRIAL];

    if (index == IDLE_TRIAL && idle->utilisation > BUSIEST_IDLE)
        return jt_fail(-EBUSY, "other work keeps the CPUs %.0f %% busy; calibrate a quiet machine",
                       100 * idle->utilisation);
    if (index != FULL_TRIAL)
        return 0;
    if (full->utilisation < IDLEST_FULL)
        return jt_fail(-EPERM,
                       "the full load kept the CPUs only %.0f %% busy; calibrate needs all %u, "
                       "with no affinity or quota in the way",
                       100 * full->utilisation, calibration->model.threads);
    if (full->watts - idle->watts <= full->plus_minus + idle->plus_minus)
        return jt_fail(
            -ERANGE,
            "%s did not rise with the load beyond doubt (%.4g W idle, %.4g W at full load, each "
            "within %.4g W); choose another --total, or a longer --duration",
            calibration->model.basis, idle->watts, full->watts,
            JT_MAX(idle->plus_minus, full->plus_minus));
    return 0;
}

static int run_trials(struct stand *stand)
{
    const struct jt_calibration_host *host = stand->host;
    int status = 0;

    for (size_t i = 0; i < JT_TRIALS && status == 0; i++) {
        struct jt_trial *trial = &stand->calibration->trials[i];

        *trial = (struct jt_trial){.load = plan[i].load, .held_out = plan[i].held_out};
        if (host->progress)
            host->progress(host->context, stand->calibration, i);
        status = host->set_load(host->context, trial->load);
        if (status == 0)
            status = measure(stand, trial);
        for (int tries = 1; status == -ENODATA && tries < MOST_TRIES; tries++)
            status = measure(stand, trial);
        if (status == 0)
            status = check_end(stand->calibration, i);
    }
    host->set_load(host->context, plan[IDLE_TRIAL].load);
    return status;
}

double jt_calibration_seconds(const struct jt_calibration *calibration)
{
    return JT_TRIALS * (1 + SETTLING) * calibration->trial_seconds;
}

int jt_calibrate(struct jt_calibration *calibration, struct jtap_meter *meter, const char *sysroot,
                 double trial_seconds, const struct jt_calibration_host *host)
{
    struct stand stand = {.calibration = calibration, .meter = meter, .host = host};

    *calibration = (struct jt_calibration){
        .trial_seconds = trial_seconds > 0 ? trial_seconds : seconds_for_sensors(meter)};
    stand.stat =
        (struct jtap_file){.path = jt_text(&stand.arena, "%s/proc/stat", sysroot), .fd = -1};

    int status = check_basis(&stand);

    if (status == 0)
        status = describe(&stand, sysroot);
    if (status == 0)
        status = run_trials(&stand);
    jt_file_close(&stand.stat);
    jt_arena_free(&stand.arena);
    if (status < 0)
        return status;
    jt_calibration_fit(calibration);
    if (calibration->model.curve.bound > USELESS_BOUND)
        return jt_fail(
            -ERANGE, "%s is too vague, or follows CPU load too little: the bound would be %.0f %%",
            calibration->model.basis, 100 * calibration->model.curve.bound);
    return 0;
}

void jt_model_write(FILE *stream, const struct jt_model *model)
{
    const char *point = jt_point_name(model->curve.point);

    fprintf(stream, JT_MODEL_MAGIC " %d\n", JT_MODEL_FORMAT);
    fprintf(stream, "version %s\nhost %s\ncpu %s\nthreads %u\nbasis %s\npoint %s\nwatts",
            model->version, model->host, model->cpu, model->threads, model->basis,
            point ? point : "unknown");
    for (size_t i = 0; i < JT_CURVE_POINTS; i++)
        fprintf(stream, " %.6g", model->curve.watts[i]);
    fprintf(stream, "\nbound %.4g\n", model->curve.bound);
    if (model->setup.memory_gib > 0)
        fprintf(stream, "memory %.6g\n", model->setup.memory_gib);
    if (*model->setup.governor)
        fprintf(stream, "governor %s\n", model->setup.governor);
    fputs("end\n", stream);
}
