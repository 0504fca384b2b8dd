/* jouletap top: the machine's power, and who uses it. */
#include "commands/top/top.h"

#include "commands/common/meter_options.h"
#include "commands/common/share.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/meter/observer.h"

enum {
    MOST_CGROUPS = 1000,
    CGROUP_DEPTH = 6, /* enough for a Kubernetes container and a Slurm step */
};

static const struct jt_option batch_option = {"--batch", "-b", NULL,
                                              "Print a line of JSON for each step"};
static const struct jt_option step_option = {"--interval", NULL, "TIME",
                                             "Length of a step, 100ms to 1h (default 1s)"};
static const struct jt_option count_option = {"--count", "-n", "STEPS", "End after so many steps"};

static int read_options(struct jt_top *top, struct jt_call *call)
{
    const char *interval = jt_call_option(call, &step_option);
    const char *count = jt_call_option(call, &count_option);
    const char *rest = jt_parse_u64(count, &top->most_steps);
    double seconds = 1;
    int status = interval ? jt_parse_time_option(&step_option, interval, false, &seconds) : 0;

    if (status == 0 && (seconds < 0.1 || seconds > 3600))
        status = jt_fail(-ERANGE, "--interval '%.50s' is not between '100ms' and '1h'", interval);
    top->interval_ns = status == 0 ? (int64_t)(seconds * 1e9) : 0;
    if (status == 0 && count && (!rest || *rest || top->most_steps == 0))
        status = jt_fail(-EINVAL, "--count '%.50s' is not a number of steps", count);
    if (status == 0 && !jt_call_option(call, &batch_option) &&
        !(isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)))
        status = jt_fail(-ENOTTY, "top needs a terminal; --batch prints JSON lines instead");
    return status < 0 ? jt_call_misused(call, status) : 0;
}

static int top_main(struct jt_call *call)
{
    struct jt_top top = {0};
    struct jt_meter_config config;
    int status = read_options(&top, call);

    if (status == 0)
        status = jt_call_meter_config(call, &config);
    if (status == 0)
        status = jt_call_open_meter(call, &config, &top.meter);
    if (status < 0)
        return status;

    const struct jt_census_options options = {
        .sysroot = config.options.sysroot,
        .idle = jt_call_option(call, &jt_idle_option),
        .processes = true,
        .most_cgroups = MOST_CGROUPS,
        .cgroup_depth = CGROUP_DEPTH,
    };

    top.tree = jt_meter_tree(top.meter);
    top.census = jt_census_open(top.meter, &options);
    if (top.census) {
        status = jt_call_option(call, &batch_option) ? jt_top_run_batch(&top)
                                                     : jt_top_run_screen(&top, &call->arena);
        jt_census_close(top.census);
    } else {
        status = errno == EINVAL ? jt_call_misused(call, -EINVAL) : -errno;
    }
    jtap_meter_close(top.meter);
    return status;
}

static const struct jt_option *const options[] = {&batch_option,   &step_option,     &count_option,
                                                  &jt_idle_option, JT_METER_OPTIONS, NULL};

static const struct jt_example examples[] = {
    {"jouletap top", "What draws the power just now?"},
    {"jouletap top --batch --interval 10s >power.jsonl", "A log for scripts"},
    {0},
};

const struct jt_command jt_top_command = {
    .name = "top",
    .summary = "Watch the power, and the processes and cgroups that use it",
    .options = options,
    .examples = examples,
    .main = top_main,
};
