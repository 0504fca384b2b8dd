/* jouletap profile: `run`, with the energy of each function. */
#include "analysis/replay/history.h"
#include "commands/common/cost_options.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "commands/profile/profiler.h"
#include "commands/run/run.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/path.h"
#include "output/destination.h"
#include "output/html/html.h"
#include "output/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_HERTZ = 99, /* not round, so as not to keep step with a program's timers */
    MOST_HERTZ = 5000,
};

static const struct jt_option rate_option = {"--rate", NULL, "HZ",
                                             "Samples a second of each thread; default 99"};
static const struct jt_option html_option = {"--html", NULL, "FILE",
                                             "Also write a page with an energy flame graph"};
static const struct jt_option folded_option = {"--folded", NULL, "FILE",
                                               "Also write folded stacks, in microjoules"};

struct profile {
    struct jt_call *call;
    uint64_t hertz;
    struct jt_destination html, folded;
    char *scratch_folder, *scratch_recording; /* a page is made from a recording */
    struct jt_profiler *profiler;
};

static int start(void *context, struct jtap_meter *meter, int pid)
{
    struct profile *profile = context;

    profile->profiler = jt_profiler_start(meter, pid, (uint32_t)profile->hertz);
    return profile->profiler ? 0 : -errno;
}

static void stop(void *context)
{
    jt_profiler_stop(((struct profile *)context)->profiler);
}

static int add(void *context, struct jt_summary *summary)
{
    struct profile *profile = context;
    const struct jt_profile *result = jt_profiler_result(profile->profiler);

    jt_summary_add_profile(summary, result, &profile->call->arena);
    return result ? 0 : -errno;
}

static int write_page(struct profile *profile, const char *recording, const struct jt_bill *cost)
{
    struct jt_walk *walk =
        jt_walk_open(recording, &(struct jt_walk_options){.wanted = JT_HISTORY_ITEMS});
    struct jt_history history;
    int status = walk ? jt_history_read(&history, &profile->call->arena, walk) : -errno;

    if (walk && status == 0) {
        const struct jt_summary *summary = jt_walk_summary(walk);
        struct jt_summary shown = summary ? *summary : (struct jt_summary){0};

        shown.cost = cost;
        status = summary ? jt_summary_html(profile->html.stream, &shown, &history) : -errno;
    }
    jt_walk_close(walk);
    return status < 0 ? status : jt_destination_commit(&profile->html);
}

static int finish(void *context, const struct jt_summary *summary, const char *recording)
{
    struct profile *profile = context;

    if (profile->folded.stream && !jt_profile_folded(profile->folded.stream, summary->profile))
        return jt_fail_memory();

    int status = jt_destination_commit(&profile->folded);

    return status == 0 && profile->html.stream ? write_page(profile, recording, summary->cost)
                                               : status;
}

static void release(void *context)
{
    struct profile *profile = context;

    jt_profiler_free(profile->profiler);
    jt_destination_discard(&profile->html);
    jt_destination_discard(&profile->folded);
    if (profile->scratch_recording) {
        unlink(profile->scratch_recording);
        rmdir(profile->scratch_folder);
    }
}

static int make_scratch(struct profile *profile)
{
    struct jt_arena *arena = &profile->call->arena;
    const char *parent = jt_temporary_folder();

    profile->scratch_folder = jt_arena_print(arena, "%s/jouletap-XXXXXX", parent);
    if (!profile->scratch_folder)
        return jt_fail_memory();
    if (!mkdtemp(profile->scratch_folder))
        return jt_fail(-errno,
                       "--html needs a recording, and none can be made in %.400s (%s): "
                       "add -o FILE.jtap",
                       parent, jt_status_text(-errno));
    profile->scratch_recording = jt_arena_print(arena, "%s/profile.jtap", profile->scratch_folder);
    if (profile->scratch_recording)
        return 0;
    rmdir(profile->scratch_folder);
    return jt_fail_memory();
}

static int prepare(struct profile *profile)
{
    struct jt_call *call = profile->call;
    const char *rate = jt_call_option(call, &rate_option);
    const char *rest = rate ? jt_parse_u64(rate, &profile->hertz) : "";
    const struct jt_option *const files[] = {&jt_json_option, &html_option, &folded_option,
                                             &jt_output_option, NULL};

    if (call->operand_count == 0)
        return jt_fail(-EINVAL, "profile needs a command: jouletap profile -- COMMAND...");
    if (!rest || (*rest && strcasecmp(rest, "Hz") != 0) || profile->hertz < 1 ||
        profile->hertz > MOST_HERTZ)
        return jt_fail(-EINVAL, "--rate needs a whole number from 1 to %d, not '%.100s'",
                       MOST_HERTZ, rate);

    int status = jt_call_check_distinct(call, files);

    if (status == 0)
        status = jt_call_open_target(call, &folded_option, &jt_folded_kind, &profile->folded);
    if (status == 0)
        status = jt_call_open_target(call, &html_option, &jt_html_kind, &profile->html);
    if (status == 0 && profile->html.stream && !jt_call_option(call, &jt_output_option))
        status = make_scratch(profile);
    return status;
}

static int profile_main(struct jt_call *call)
{
    struct profile profile = {.call = call, .hertz = DEFAULT_HERTZ};
    int status = prepare(&profile);

    if (status == 0)
        return jt_run_extended(call, &(struct jt_run_extension){&profile, profile.scratch_recording,
                                                                start, stop, add, finish, release});
    release(&profile);
    return status;
}

static const struct jt_option *const options[] = {
    &jt_json_option, &html_option,   &folded_option,  &jt_output_option, &jt_force_option,
    &rate_option,    &jt_all_option, JT_COST_OPTIONS, JT_METER_OPTIONS,  NULL};

static const struct jt_example examples[] = {
    {"jouletap profile -- ./solver", "Which functions and lines use the energy?"},
    {"jouletap profile --html solver.html -- ./solver", "With a flame graph, coloured by watts"},
    {"jouletap profile --rate 2000 -- ./short-job", "More samples, for a short run"},
    {0},
};

const struct jt_command jt_profile_command = {
    .name = "profile",
    .summary = "Run a command and show the energy of each function and line",
    .operands = "[--] COMMAND...",
    .options = options,
    .examples = examples,
    .wraps = true,
    .main = profile_main,
};
