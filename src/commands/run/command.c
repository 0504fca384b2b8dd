/* jouletap run: measures a command. */
#include "commands/run/run.h"

#include "analysis/live_power.h"
#include "commands/common/child.h"
#include "commands/common/cost_options.h"
#include "commands/common/earlier_jobs.h"
#include "commands/common/hand_in.h"
#include "commands/common/launch/advice.h"
#include "commands/common/launch/watch.h"
#include "commands/common/limits/lease.h"
#include "commands/common/meter_options.h"
#include "commands/common/region_options.h"
#include "commands/common/share.h"
#include "commands/common/targets.h"
#include "commands/run/rank.h"
#include "library/base/error.h"
#include "library/meter/observer.h"
#include "library/session/session.h"
#include "library/shm/segment.h"
#include "output/destination.h"
#include "output/formats.h"
#include "output/sparkline.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const struct jt_option channel_option = {"--channel", "-e", "CHANNEL",
                                                "Also show this channel or glob; may be repeated"};
const struct jt_option jt_output_option = {"--output", "-o", "FILE",
                                           "Record to FILE.jtap, or into a folder"};
static const struct jt_option trace_option = {"--trace", NULL, NULL,
                                              "Also record each begin and end of a region"};

struct run {
    struct jt_call *call;
    const struct jt_run_extension *extension; /* or NULL */
    const struct jt_rates *rates;             /* or NULL */
    struct jt_launch launch;
    struct jt_destination json, files[JT_RUN_FILES]; /* the extension's */
    struct jt_child child; /* zeroed if a target is followed without a command */
    struct jt_launch_watch watch;
    struct jt_target target;
    struct jtap_meter *meter;
    struct jt_lease *lease;
    struct jt_session *session;
    struct jt_live_power power;
    struct jt_tracker *tracker;
    int signal; /* that ended the command */
};

static bool shows_sparkline(const struct run *run)
{
    return isatty(STDERR_FILENO) && jt_page_for(STDERR_FILENO, NULL, &run->call->arena).unicode;
}

/*
 * Lets meters inside the command share our readings. They work without, so its lack is not fatal.
 * The segment stays open for as long as this process lives.
 */
static int prepare_segment(void)
{
    const char *outer_run = getenv(JT_SEGMENT_VARIABLE);
    char path[JT_SEGMENT_PATH_MAX];

    if (outer_run && *outer_run)
        return 0;

    /* An empty path has the session warn that it cannot follow markers. */
    const char *value = jt_segment_create(path) >= 0 ? path : "";

    return setenv(JT_SEGMENT_VARIABLE, value, true) ? jt_fail_memory() : 0;
}

static struct jt_session_config session_config(struct run *run)
{
    struct jt_call *call = run->call;
    struct jt_session_config session = {
        .command = call->operands,
        .output = jt_hand_in_output(jt_call_option(call, &jt_output_option)),
        .if_refused = jt_call_if_refused(call),
        .segment_path = getenv(JT_SEGMENT_VARIABLE),
        .trace = jt_call_option(call, &trace_option),
        .launch = run->launch};

    session.patterns = jt_call_options(call, &channel_option, &session.pattern_count);
    return session;
}

/* This process is the node's only rank. */
static int begin_extension(struct run *run, struct jt_session_config *session)
{
    const struct jt_run_extension *extension = run->extension;
    void *context = extension->node.context;
    int status = extension->open(context, run->child.pid, 1, NULL);

    if (status == 0)
        status = extension->node.begin(context, run->meter, session);
    if (status < 0)
        return status;
    extension->node.admit(context, -1);
    return extension->start(context);
}

static int begin_measuring(struct run *run, struct jt_meter_config *config)
{
    struct jt_call *call = run->call;
    struct jt_session_config session = session_config(run);

    if (run->child.pid)
        session.instead = jt_command_for_all_nodes(&call->arena, call->operands);
    if (!run->child.pid)
        session.command = jt_target_words(&call->arena, &run->target);
    if (!session.patterns || !session.command)
        return jt_fail_memory();
    if (run->target.kind == JT_TARGET_COMMAND)
        run->target.pid = run->child.pid;
    config->pid = run->child.pid ? run->child.pid : run->target.pid;

    int status = jt_call_open_meter(call, config, &run->meter);

    if (status == 0)
        status = jt_call_check_domains(call, jt_meter_tree(run->meter));
    if (status == 0)
        status = jt_call_lease(call, run->meter, &run->lease);
    if (status == 0 && run->extension)
        status = begin_extension(run, &session);
    if (status < 0)
        return status;
    run->tracker = jt_tracker_start(run->meter, &run->target, config->options.sysroot,
                                    jt_call_option(call, &jt_idle_option));
    if (!run->tracker)
        return -errno;
    if (shows_sparkline(run) || jt_rates_vary(run->rates))
        jt_live_power_start(&run->power, run->meter, &call->arena);
    run->session = jt_session_begin(run->meter, &session);
    return run->session ? 0 : -errno;
}

static int read_options(struct run *run, struct jt_meter_config *config)
{
    struct jt_call *call = run->call;
    struct jt_limit *limits;
    size_t limit_count;
    int status = jt_call_meter_config(call, config);

    if (status == 0)
        status = jt_call_limits(call, &limits, &limit_count);
    if (status == 0)
        status = jt_call_target(call, &run->target);
    if (status == 0)
        status = jt_call_rates(call, &run->rates);
    if (status == 0 && call->operand_count == 0 && run->target.kind == JT_TARGET_COMMAND)
        status = jt_fail(-EINVAL, "run needs a command to measure: jouletap run -- COMMAND...");
    if (status == 0 && jt_call_option(call, &trace_option) &&
        !jt_call_option(call, &jt_output_option))
        status = jt_fail(-EINVAL, "--trace needs a recording to go to: add -o FILE.jtap");
    /* Meters inside the command are to see what ours sees. */
    if (status == 0 && config->options.sysroot &&
        setenv("JOULETAP_SYSROOT", config->options.sysroot, true))
        status = jt_fail_memory();
    jt_launch_detect(&run->launch, &call->arena);
    return status;
}

/* Leaves the command held, and the session begun. */
static int prepare(struct run *run, struct jt_meter_config *config)
{
    struct jt_call *call = run->call;
    const struct jt_option *const files[] = {&jt_output_option, &jt_json_option, NULL};
    int status = jt_call_check_distinct(call, files);

    if (status == 0)
        status = jt_call_open_target(call, &jt_json_option, &jt_json_kind, &run->json);
    for (size_t i = 0; status == 0 && run->extension && i < JT_RUN_FILES; i++)
        status = jt_call_open_target(call, run->extension->files[i].option,
                                     run->extension->files[i].kind, &run->files[i]);
    if (status < 0)
        return status;
    if (call->operand_count == 0)
        return begin_measuring(run, config);
    status = prepare_segment();
    if (status == 0)
        status = jt_child_hold(&run->child, call->operands);
    if (status < 0)
        return status;
    status = begin_measuring(run, config);
    if (status < 0)
        jt_child_cancel(&run->child);
    return status;
}

/* Not in the recording, since `report` joins the ranks and counts each node once. */
static void tell_of_other_ranks(struct run *run, struct jt_summary *summary)
{
    const struct jt_job *job = &run->launch.job;

    summary->total.energy.flags |= (job->nodes == 1 ? 0U : JTAP_FLAG_PARTIAL) |
                                   (job->local_ranks == 1 ? 0U : JTAP_FLAG_SHARED);
    jt_summary_caution(summary, &run->call->arena, "launcher",
                       "this is rank %d alone, against all the energy of %s: the ranks' figures do "
                       "not add up to the job's. For that, record with -o FOLDER, then use "
                       "'jouletap report FOLDER'",
                       run->launch.rank, summary->host);
}

static int report(struct run *run, const struct jt_summary *summary)
{
    struct jt_summary shown = *summary;

    if (jt_launch_is_parallel(&run->launch))
        tell_of_other_ranks(run, &shown);

    if (run->json.stream)
        jt_summary_json(run->json.stream, &shown);
    /* A contradicted total's power is from a sensor that is not believed. */
    if (shows_sparkline(run) && run->power.readings >= JT_SPARKLINE_READINGS &&
        !(shown.total.energy.flags & JTAP_FLAG_CONTRADICTED))
        shown.power = &run->power.timeline;

    /* The file first: a terminal can stall, and a batch system's SIGKILL does not wait. */
    int saved = jt_destination_commit(&run->json);
    int printed = jt_call_show_summary(run->call, &shown);

    return saved < 0 ? saved : printed;
}

/* Says where the recording is, unless that is just where it was asked for. */
static int await_recording(struct run *run, const struct jt_summary *summary)
{
    const char *asked = jt_call_option(run->call, &jt_output_option);
    struct jt_recorded recorded;
    struct jt_destination out;
    int status = jt_session_await_recording(run->session, &recorded);
    bool elsewhere = status == 0 && asked && !jt_equal(recorded.name, asked);

    if (status == 0)
        status = jt_hand_in(&run->call->arena, jt_hand_in_output(asked), recorded.name);
    for (size_t i = 0; status == 0 && i < JT_RUN_FILES; i++) {
        if (run->files[i].stream)
            status = run->extension->files[i].write(run->files[i].stream, summary, recorded.name);
        if (status == 0)
            status = jt_destination_commit(&run->files[i]);
    }
    if (status < 0)
        jt_report_failure();
    if (!recorded.name || jt_destination_standard(&out, STDERR_FILENO) < 0)
        return status;

    struct jt_page page = jt_destination_page(&out, &run->call->arena);

    if (elsewhere || recorded.earlier)
        jt_print(&page, JT_PLAIN, "\n");
    if (elsewhere)
        jt_print(&page, JT_FAINT, "Recorded as %s\n", recorded.name);
    if (elsewhere)
        jt_tell_of_earlier_jobs(&page, asked, jt_session_job(run->session), summary->host);
    if (recorded.earlier)
        jt_print(&page, JT_CAUTION, "The earlier recording is kept as %s\n", recorded.earlier);
    jt_destination_commit(&out);
    return status;
}

static int stop_measuring(struct run *run)
{
    jt_tracker_stop(run->tracker);
    if (!run->child.pid)
        run->child.lifetime.ended = jt_tracker_target_end(run->tracker);
    jt_session_note_command(run->session, &run->child.lifetime, run->watch.instead);

    int status = jt_session_stop(run->session);
    struct jt_summary *summary = jt_session_summary(run->session);

    if (status == 0)
        summary->attribution = jt_tracker_settle(run->tracker, summary->total.energy.joules);
    jt_live_power_stop(&run->power);
    if (status == 0)
        summary->cost = jt_live_bill(&run->power, run->rates, summary, &run->call->arena);
    if (status == 0 && run->extension)
        status = run->extension->finish(run->extension->node.context);
    if (status == 0 && run->extension)
        status = run->extension->node.add(run->extension->node.context, summary);
    return status;
}

static void flush(void *run)
{
    jt_session_flush(((struct run *)run)->session);
}

static void reap(void *run)
{
    jt_tracker_reap(((struct run *)run)->tracker);
}

static int64_t look(void *run)
{
    return jt_launch_watch_look(&((struct run *)run)->watch);
}

/* Returns the exit status, having reported any failure. */
static int measure(struct run *run)
{
    int not_run = 0;

    run->watch = jt_launch_watch_begin(&run->call->arena, run->child.pid);
    if (run->child.pid)
        not_run = jt_child_run(&run->child, &(struct jt_child_hooks){flush, reap, run, look});
    else
        jt_await_target(run->tracker);

    int status = not_run ? 0 : stop_measuring(run);
    struct jt_ending end =
        run->child.pid ? jt_child_reap(&run->child) : (struct jt_ending){.no_command = true};

    if (not_run)
        return not_run;
    end.ranks = run->launch.job.launcher != NULL;
    run->signal = end.signal;

    const struct jt_summary *summary = status == 0 ? jt_session_conclude(run->session, &end) : NULL;

    if (status < 0)
        jt_report_failure();

    /* Before any output, which may stall. */
    int restored = jt_lease_release(run->lease);

    run->lease = NULL;
    if (restored < 0)
        jt_report_failure();
    if (summary && (status = report(run, summary)) < 0)
        jt_report_failure();
    if (summary && await_recording(run, summary) < 0)
        status = -EIO;
    return (status < 0 || restored < 0) && end.exit_status == 0 ? JT_EXIT_WRAPPER_FAILED
                                                                : end.exit_status;
}

int jt_run_extended(struct jt_call *call, const struct jt_run_extension *extension)
{
    struct run run = {.call = call, .extension = extension};
    struct jt_meter_config config;
    int status = read_options(&run, &config);

    if (status == 0 && run.target.kind == JT_TARGET_COMMAND && jt_launch_is_parallel(&run.launch))
        return jt_run_rank(call, run.rates, extension,
                           &(struct jt_node_config){config, .session = session_config(&run)});
    if (status == 0)
        status = prepare(&run, &config);
    if (status == 0)
        status = measure(&run);
    jt_lease_abandon(run.lease);
    jt_live_power_stop(&run.power);
    jt_session_free(run.session);
    jt_tracker_free(run.tracker);
    if (extension)
        extension->node.end(extension->node.context);
    jtap_meter_close(run.meter);
    jt_destination_discard(&run.json);
    for (size_t i = 0; i < JT_RUN_FILES; i++)
        jt_destination_discard(&run.files[i]);
    if (run.signal)
        jt_die_by(run.signal);
    return status;
}

static int run_main(struct jt_call *call)
{
    return jt_run_extended(call, NULL);
}

static const struct jt_option *const options[] = {&jt_json_option,
                                                  &jt_output_option,
                                                  &jt_force_option,
                                                  &trace_option,
                                                  &channel_option,
                                                  &jt_domain_option,
                                                  &jt_all_option,
                                                  &jt_interval_option,
                                                  &jt_limit_option,
                                                  JT_SHARE_OPTIONS,
                                                  JT_COST_OPTIONS,
                                                  JT_METER_OPTIONS,
                                                  NULL};

static const struct jt_example examples[] = {
    {"jouletap run -- make -j8", "How much energy does a build take?"},
    {"jouletap run --measured-only --json result.json -- ./solver input.dat",
     "For a script, and never an estimate"},
    {"jouletap run -o solver.jtap --interval 10ms -- ./solver",
     "For 'jouletap report' and a timeline"},
    {"jouletap run -e 'hwmon:*temp*' -e 'net:*bytes' -- ./server",
     "With temperatures and network traffic"},
    {"jouletap run --limit gpu=250W --limit cpu=120W -- ./train",
     "Under power caps, which are undone afterwards"},
    {"mpirun -n 64 jouletap run -o job -- ./app", "A parallel job, for 'jouletap report job'"},
    {"jouletap run --unit postgresql -- sleep 60", "A service's share, over a minute"},
    {0},
};

const struct jt_command jt_run_command = {
    .name = "run",
    .summary = "Run a command and show the energy that the machine used meanwhile",
    .operands = "[--] COMMAND...",
    .options = options,
    .examples = examples,
    .wraps = true,
    .main = run_main,
};
