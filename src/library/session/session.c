#include "library/session/session.h"

#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/limits/in_force.h"
#include "library/meter/gpu_watch.h"
#include "library/meter/observer.h"
#include "library/record/writer.h"
#include "library/result/ledger.h"
#include "library/result/separation.h"
#include "library/session/marking.h"
#include "library/session/recorder.h"
#include "library/session/results.h"
#include "library/session/tracing.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/utsname.h>

struct jt_session {
    struct jt_arena arena;
    struct jtap_meter *meter;
    struct jt_watch *watch;
    struct jt_gpu_watch *gpu_watch;
    struct jtap_span *span;
    struct jt_recorder *recorder;
    struct jt_ledger *ledger, *ledger_so_far;
    struct jt_stretch lap; /* the last; zeroed before the first */
    double *lapped_joules; /* by track */
    struct jt_marking *marking;
    struct jt_tracing *tracing;
    struct jt_summary summary;
    struct jt_job job;
    char machine[JT_BOOT_ID_SIZE];
    struct jt_lifetime lifetime;
    const char *instead;
    bool described, paused;
    bool wraps; /* a command, whose result can wait a moment for a narrower bound */
};

/* It lists every source's channels, so it waits until the command has ended if it can. */
static int describe(struct jt_session *session)
{
    struct jt_summary *summary = &session->summary;
    struct utsname machine = {0};

    if (session->described)
        return 0;
    session->described = true;
    uname(&machine);
    if (!summary->host)
        summary->host = jt_arena_copy(&session->arena, machine.nodename);
    summary->model = jt_describe_model(session->meter);
    if (!summary->host)
        return jt_fail_memory();
    return jt_collect_sources(&summary->sources, &summary->source_count, session->meter,
                              &session->arena);
}

/* What the markers come to goes to the ledger, and the same to the recording. */
static void take_name(void *context, uint32_t region, const struct jt_region_name *name)
{
    struct jt_session *session = context;

    jt_ledger_name(session->ledger, region, name);
    if (session->recorder)
        jt_writer_name_region(jt_session_writer(session), region, name);
}

static void take_charge(void *context, const struct jt_charge *charge)
{
    struct jt_session *session = context;

    jt_ledger_charge(session->ledger, charge);
    if (session->recorder)
        jt_writer_add_charge(jt_session_writer(session), charge);
}

static void take_fitted(void *context, const struct jt_fitted *fitted)
{
    struct jt_session *session = context;

    if (session->recorder)
        jt_writer_add_fitted(jt_session_writer(session), fitted);
}

static void take_event(void *context, const struct jt_trace_event *event)
{
    struct jt_session *session = context;

    if (session->recorder)
        jt_writer_add_event(jt_session_writer(session), event);
}

static void take_trouble(void *context, unsigned kind, uint64_t count, const char *example)
{
    struct jt_session *session = context;

    jt_ledger_trouble(session->ledger, kind, count, example);
    if (session->recorder)
        jt_writer_set_trouble(jt_session_writer(session), kind, count, example);
}

static int follow_markers(struct jt_session *session, const struct jt_session_config *config)
{
    const struct jt_marking_config marking = {
        .segment_path = config->segment_path,
        .trace = config->trace,
        .sink = {session, take_name, take_charge, take_event, take_trouble},
        .writer = jt_session_writer(session),
        .launches = jt_tracing_launches(session->tracing),
        .cpu_clock = jt_meter_clock(session->meter) ? NULL : jt_cpu_time};

    session->ledger = jt_ledger_new(jt_meter_tree(session->meter));
    if (!session->ledger)
        return jt_fail_memory();
    session->marking = jt_marking_start(session->meter, &marking);
    if (!session->marking && config->segment_path)
        take_trouble(session, JT_TROUBLE_UNFOLLOWED, 1, "");
    return 0;
}

static int begin(struct jt_session *session, const struct jt_session_config *config)
{
    struct jtap_meter *meter = session->meter;

    session->summary.command = config->command;
    session->summary.host = config->launch.node;
    session->instead = config->instead;
    session->summary.limits = jt_limits_read(meter, &session->arena);
    /* This opens the file in /proc, which only root may do once the process has ended. */
    jt_collect_io(&session->summary.activity, meter);
    if (config->output && describe(session) < 0)
        return -errno;
    if (config->output && !(session->recorder = jt_recorder_new(meter, config)))
        return -errno;
    if (config->pattern_count > 0 &&
        !(session->watch = jt_watch_begin(meter, config->patterns, config->pattern_count)))
        return -errno;
    if (session->recorder &&
        jt_recorder_prepare(session->recorder, &session->summary, config, session->watch) < 0)
        return -errno;
    if (jt_gpu_watch_start(&session->gpu_watch, meter) < 0)
        return -errno;
    session->span = jtap_span_begin(meter);
    if (!session->span)
        return -errno;

    const struct jt_edge *edge = &jt_span_stretch(session->span)->begin;

    session->summary.began_unix_ns = jt_unix_time_at(jt_meter_clock(meter), edge->at_ns);
    if (session->recorder &&
        jt_recorder_start(session->recorder, edge, session->summary.began_unix_ns) < 0)
        return -errno;
    if (session->recorder)
        jt_recorder_await_start(session->recorder);
    if (jt_tracing_is_wanted(config) &&
        !(session->tracing =
              jt_tracing_start(meter, config, jt_span_stretch(session->span)->begin.at_ns,
                               jt_session_writer(session))))
        return -errno;
    return follow_markers(session, config);
}

struct jt_session *jt_session_begin(struct jtap_meter *meter,
                                    const struct jt_session_config *config)
{
    struct jt_session *session = calloc(1, sizeof *session);

    if (!session) {
        jt_fail_memory();
        return NULL;
    }
    session->meter = meter;

    struct jt_session_config identified = *config;

    jt_boot_id(session->machine, jt_meter_sysroot(meter));
    identified.launch.job.machine = session->machine;
    session->job = identified.launch.job = jt_job_to_record(&identified.launch, &session->arena);

    int status = session->arena.exhausted ? jt_fail_memory() : begin(session, &identified);

    if (status == 0)
        return session;
    jt_session_free(session);
    errno = -status;
    return NULL;
}

void jt_session_flush(struct jt_session *session)
{
    if (session->recorder)
        jt_recorder_flush(session->recorder);
}

static int set_figures_so_far(struct jt_session *session, const struct jt_stretch *stretch,
                              struct jt_summary *summary, struct jt_arena *arena)
{
    int status = jt_summary_set_figures(summary, jt_meter_tree(session->meter), stretch, arena);

    summary->began_unix_ns = jt_unix_time_at(jt_meter_clock(session->meter), stretch->begin.at_ns);
    summary->missed_gpus = jt_gpu_watch_warning(session->gpu_watch, arena);
    jt_summary_add_job(summary, arena, 0, 0, NULL);
    return status;
}

int jt_session_so_far(struct jt_session *session, struct jt_summary *summary,
                      struct jt_arena *arena)
{
    if (jt_span_glance(session->span) < 0 || !jtap_span_total(session->span))
        return -errno;
    return set_figures_so_far(session, jt_span_stretch(session->span), summary, arena);
}

int jt_session_regions_so_far(struct jt_session *session, struct jt_regions *regions)
{
    const struct jt_stretch *stretch = jt_span_stretch(session->span);

    jt_ledger_free(session->ledger_so_far);
    session->ledger_so_far =
        jt_marking_so_far(session->marking, session->ledger, stretch->end.at_ns);
    return session->ledger_so_far ? jt_ledger_close(session->ledger_so_far, stretch, regions)
                                  : jt_fail_memory();
}

static void evaluate_lap(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct jt_session *session = context;

    (void)now_ns;
    jt_stretch_evaluate(&session->lap, jt_meter_tree(session->meter), relays);
}

int jt_session_lap(struct jt_session *session, struct jt_summary *summary, struct jt_arena *arena)
{
    const struct jt_tree *tree = jt_meter_tree(session->meter);
    const struct jt_stretch *whole = jt_span_stretch(session->span);
    struct jt_stretch *lap = &session->lap;

    if (!lap->domains) {
        void *memory = jt_arena_alloc(&session->arena, jt_stretch_size(tree));

        session->lapped_joules =
            jt_arena_alloc(&session->arena, (tree->track_count + 1) * sizeof(double));
        if (!memory || !session->lapped_joules)
            return jt_fail_memory();
        jt_stretch_init(lap, tree, memory);
        jt_stretch_move_on(lap, tree, &whole->begin);
    }
    if (jt_span_lap(session->span) < 0 || !jtap_span_total(session->span))
        return -errno;
    jt_stretch_move_on(lap, tree, &whole->end);
    jt_meter_look(session->meter, evaluate_lap, session);
    jt_stretch_repay(lap, tree, whole, session->lapped_joules);
    if (jt_gpu_choices_have_grown(session->meter))
        lap->domains[tree->domain_count].flags |= JTAP_FLAG_PARTIAL;
    return set_figures_so_far(session, lap, summary, arena);
}

int jt_session_pause(struct jt_session *session)
{
    if (session->paused)
        return 0;
    session->paused = true;
    /* First, so that no tick lies beyond the end. */
    if (session->recorder)
        jt_recorder_stop_ticks(session->recorder);
    return jt_span_finish(session->span);
}

void jt_session_resume(struct jt_session *session)
{
    if (session->paused && session->recorder)
        jt_recorder_resume_ticks(session->recorder);
    session->paused = false;
}

void jt_session_note_command(struct jt_session *session, const struct jt_lifetime *lifetime,
                             const char *instead)
{
    session->lifetime = *lifetime;
    session->wraps = true;
    if (!session->instead)
        session->instead = instead;
}

/* The span keeps its figures once it has worked them out, so they can be changed in place. */
static void allow_for_excess(struct jt_session *session)
{
    struct jt_stretch stretch = *jt_span_stretch(session->span);

    session->summary.excess = jt_excess_of(&session->lifetime, &stretch);
    jt_stretch_allow_for(&stretch, jt_meter_tree(session->meter), session->summary.excess, 0);
}

int jt_session_stop(struct jt_session *session)
{
    struct jt_summary *summary = &session->summary;
    const struct jt_stretch *stretch = jt_span_stretch(session->span);

    if (jt_session_pause(session) < 0 || !jtap_span_total(session->span))
        return -errno;
    jt_tracing_stop(session->tracing);
    jt_marking_finish(session->marking, stretch->end.at_ns);
    if (session->recorder)
        jt_recorder_stop_levels(session->recorder, stretch->end.at_ns);

    int status = session->watch ? jt_collect_watch(summary, session->watch, &session->arena) : 0;

    jt_collect_io(&summary->activity, session->meter);
    if (session->wraps)
        jt_span_follow(session->span);
    if (jt_limits_conclude(&summary->limits, session->meter, &session->arena) && session->recorder)
        jt_writer_add_limits(jt_session_writer(session), &summary->limits);
    if (status == 0)
        status = describe(session);
    allow_for_excess(session);
    if (status == 0)
        status = jt_summary_set_figures(summary, jt_meter_tree(session->meter), stretch,
                                        &session->arena);
    if (status == 0)
        status = jt_tracing_finish(session->tracing, stretch, summary, &session->arena);
    if (status < 0)
        return status;
    jt_ledger_fit(session->ledger, jt_marking_fits(session->marking), stretch, take_fitted,
                  session);
    status = jt_ledger_close(session->ledger, stretch, &summary->regions);
    jt_explain_separation(&summary->regions, summary, &session->arena);
    return status;
}

const struct jt_job *jt_session_job(const struct jt_session *session)
{
    return &session->job;
}

struct jt_summary *jt_session_summary(struct jt_session *session)
{
    return &session->summary;
}

const struct jt_summary *jt_session_conclude(struct jt_session *session,
                                             const struct jt_ending *ending)
{
    struct jt_summary *summary = &session->summary;

    summary->exit_status = ending->exit_status;
    summary->signal = ending->signal;
    summary->missed_gpus = jt_gpu_watch_finish(&session->gpu_watch, &session->arena);
    jt_summary_add_job(summary, &session->arena, ending->ranks, ending->lost_ranks,
                       session->instead);
    if (ending->ranks > 1) /* the meter knows the I/O of one of them */
        summary->activity = jt_activity_unknown(NAN);
    jt_collect_usage(&summary->activity, &ending->usage);
    if (ending->no_command)
        summary->activity = jt_activity_unknown(summary->activity.cpus);
    if (session->recorder)
        jt_recorder_conclude(session->recorder, summary, ending, jt_span_stretch(session->span));
    return summary;
}

int jt_session_await_recording(struct jt_session *session, struct jt_recorded *recorded)
{
    *recorded = (struct jt_recorded){0};
    return session->recorder ? jt_recorder_await(session->recorder, recorded) : 0;
}

struct jt_writer *jt_session_writer(struct jt_session *session)
{
    return session->recorder ? jt_recorder_writer(session->recorder) : NULL;
}

void jt_session_free(struct jt_session *session)
{
    if (!session)
        return;
    jt_gpu_watch_finish(&session->gpu_watch, &session->arena);
    jt_marking_free(session->marking);
    jt_tracing_free(session->tracing);
    jt_ledger_free(session->ledger_so_far);
    jt_ledger_free(session->ledger);
    jt_recorder_free(session->recorder);
    jtap_span_free(session->span);
    jt_watch_free(session->watch);
    jt_arena_free(&session->arena);
    free(session);
}
