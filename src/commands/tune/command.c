/* jouletap tune: finds the limits under which a command uses least. */
#include "commands/common/child.h"
#include "commands/common/limits/lease.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "commands/compare/shell.h"
#include "commands/tune/tuning.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/meter/gpu_watch.h"

#include <errno.h>
#include <stdlib.h>

enum {
    MOST_REPEATS = 1000000
};

static const struct jt_option
    slowdown_option = {"--max-slowdown", NULL, "N%", "How much longer a run may take (default 5%)"},
    goal_option = {"--goal", NULL, "GOAL", "Lower 'energy' (default), or 'edp': energy x time"},
    budget_option = {"--budget", NULL, "TIME", "Give a verdict within about this time"},
    control_option = {"--control", NULL, "NAME", "Search only this kind of limit, such as gpu"},
    warmup_option = {"--warmup", "-w", "N", "Run the command N times first (default 1)"},
    repeat_option = {"--repeat", NULL, "N", "Runs in a measurement (default: as needed)"},
    this_node_option = {"--this-node", NULL, NULL, "Judge this node, even if work runs on others"};

static const struct {
    const struct jt_option *option;
    const struct jt_file_kind *kind;
    void (*write)(const struct jt_page *page, const struct jt_tuning *tuning);
} formats[] = {
    {&jt_json_option, &jt_json_kind, jt_tuning_json},
    {&jt_svg_option, &jt_svg_kind, jt_tuning_svg},
    {NULL, NULL, jt_tuning_text},
};

struct tune {
    struct jt_call *call;
    struct jt_tuning tuning;
    unsigned named; /* a bit for each kind of limit */
    struct jt_outputs outputs;
    struct jtap_meter *meter;
    struct jt_shell shell;
};

static int take_controls(struct tune *tune)
{
    size_t count;
    const char **names = jt_call_options(tune->call, &control_option, &count);

    for (size_t i = 0; names && i < count; i++) {
        enum jt_limit_kind kind = jt_limit_kind_named(names[i]);

        if (kind == JT_LIMIT_KINDS)
            return jt_fail(-EINVAL,
                           "--control '%.50s' is not cpu, gpu, node, cpu-clock, uncore-clock or "
                           "gpu-clock",
                           names[i]);
        tune->named |= 1U << kind;
    }
    return names ? 0 : jt_fail_memory();
}

static int take_arguments(struct tune *tune)
{
    struct jt_call *call = tune->call;
    struct jt_tuning *tuning = &tune->tuning;
    struct jt_plan *plan = &tuning->comparison.plan;
    const char *goal = jt_call_option(call, &goal_option);
    const char *budget = jt_call_option(call, &budget_option);

    if (call->operand_count == 0)
        return jt_fail(-EINVAL, "tune needs a command, as in: jouletap tune -- ./solver");
    jt_tuning_init(tuning, &call->arena, call->operands);
    plan->this_node = jt_call_option(call, &this_node_option);
    plan->seed = (uint64_t)jt_now(NULL);
    if (jt_call_percentage(call, &slowdown_option, &tuning->search.max_slowdown) ||
        jt_call_count(call, &warmup_option, 0, MOST_REPEATS, &plan->warmups) ||
        jt_call_count(call, &repeat_option, 1, MOST_REPEATS, &plan->repeat) ||
        (budget && jt_parse_time_option(&budget_option, budget, false, &tuning->budget_seconds)))
        return -EINVAL;
    if (tuning->budget_seconds <= 0)
        return jt_fail(-EINVAL, "--budget '%.50s' leaves no time", budget);
    if (goal && jt_equal(goal, "edp"))
        tuning->search.goal = JT_ENERGY_DELAY;
    else if (goal && !jt_equal(goal, "energy"))
        return jt_fail(-EINVAL, "--goal '%.50s' is neither 'energy' nor 'edp'", goal);
    return take_controls(tune);
}

static int prepare(struct tune *tune)
{
    struct jt_meter_config config;
    int status = jt_call_meter_config(tune->call, &config);

    if (status == 0)
        status = take_arguments(tune);
    if (status == 0)
        status = jt_comparison_check_launchers(&tune->tuning.comparison);
    for (size_t i = 0; i < JT_COUNT(formats) && status == 0; i++)
        status = jt_outputs_add(&tune->outputs, tune->call, formats[i].option, formats[i].kind);
    if (status < 0)
        return status;
    if (config.options.sysroot)
        setenv("JOULETAP_SYSROOT", config.options.sysroot, true);
    return jt_call_open_meter(tune->call, &config, &tune->meter);
}

static int search(struct tune *tune)
{
    struct jt_tuning *tuning = &tune->tuning;
    struct jt_shell *shell = &tune->shell;
    struct jt_gpu_watch *gpu_watch = NULL;
    const struct jt_control *controls;
    size_t count;
    int status = jt_shell_open(shell, tuning->arena);

    if (status == 0)
        status = jt_lease_open(&shell->lease, tune->meter);
    if (status == 0)
        status = jt_lease_controls(shell->lease, &controls, &count);
    if (status == 0)
        status = jt_tuning_set_up(tuning, tune->meter, &shell->host, controls, count, tune->named);
    if (status == 0)
        status = jt_gpu_watch_start(&gpu_watch, tune->meter);
    if (status == 0)
        status = jt_tuning_measure(tuning);
    tuning->comparison.missed_gpus = jt_gpu_watch_finish(&gpu_watch, tuning->arena);
    jt_shell_close(shell);
    return status;
}

static bool deliver(struct tune *tune)
{
    struct jt_page page;

    for (size_t i = 0; i < JT_COUNT(formats); i++)
        if (jt_outputs_page(&tune->outputs, i, tune->tuning.arena, &page))
            formats[i].write(&page, &tune->tuning);
    return jt_outputs_commit(&tune->outputs);
}

/* Returns the exit status, having reported any failure. */
static int conclude(struct tune *tune, int status)
{
    bool measured = tune->tuning.search.measurements > 0 && status != -EREMOTE;

    if (status == 0 && !measured)
        status = jt_fail(-EINTR, "interrupted before anything was measured");
    if (status < 0)
        jt_report_failure();
    if (status == -ECANCELED)
        jt_shell_show_failed(&tune->shell);
    if (measured && jt_tuning_judge(&tune->tuning) < 0) {
        jt_report_failure();
        return JT_EXIT_WRAPPER_FAILED;
    }
    if (measured && !deliver(tune))
        return JT_EXIT_WRAPPER_FAILED;
    return status == 0 ? 0 : status == -ECANCELED ? JT_EXIT_FAILED : JT_EXIT_WRAPPER_FAILED;
}

static int tune_main(struct jt_call *call)
{
    struct tune tune = {.call = call};
    int status = prepare(&tune);

    status = conclude(&tune, status < 0 ? status : search(&tune));
    if (jt_lease_release(tune.shell.lease) < 0) {
        jt_report_failure();
        status = JT_EXIT_WRAPPER_FAILED;
    }
    jtap_meter_close(tune.meter);
    jt_outputs_discard(&tune.outputs);
    /* Only so does a shell learn that its script should stop too. */
    if (tune.shell.signal) {
        jt_die_by(tune.shell.signal);
        return JT_EXIT_FAILED;
    }
    return status;
}

static const struct jt_option *const options[] = {&slowdown_option,
                                                  &goal_option,
                                                  &budget_option,
                                                  &control_option,
                                                  &warmup_option,
                                                  &repeat_option,
                                                  &jt_json_option,
                                                  &jt_svg_option,
                                                  &this_node_option,
                                                  &jt_force_option,
                                                  &jt_interval_option,
                                                  JT_METER_OPTIONS,
                                                  NULL};

static const struct jt_example examples[] = {
    {"jouletap tune -- ./solver input.dat", "The thriftiest limits that cost at most 5 % in time"},
    {"jouletap tune --max-slowdown 20% --budget 1h --svg curve.svg -- ./train",
     "Allow more, answer within an hour, and plot energy against time"},
    {"jouletap tune --control gpu-clock -- ./solver",
     "Search the GPU's clock, which is left alone unless it is named"},
    {0},
};

const struct jt_command jt_tune_command = {
    .name = "tune",
    .summary = "Find the power and clock limits under which a command uses least",
    .operands = "[--] COMMAND...",
    .options = options,
    .examples = examples,
    .wraps = true,
    .main = tune_main,
};
