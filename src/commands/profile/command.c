/* jouletap profile: `run`, with the energy of each function. */
#include "analysis/replay/history.h"
#include "commands/common/cost_options.h"
#include "commands/common/limits/lease.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "commands/profile/injection.h"
#include "commands/profile/profiler.h"
#include "commands/profile/queue.h"
#include "commands/profile/sampler.h"
#include "commands/run/run.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/path.h"
#include "library/base/text.h"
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
static const struct jt_option gpu_option = {"--gpu", NULL, NULL,
                                            "Also by CUDA kernel and NVTX range"};
static const struct jt_option html_option = {"--html", NULL, "FILE",
                                             "Also write a page with an energy flame graph"};

struct profile {
    struct jt_call *call;
    uint64_t hertz;
    bool gpu;
    const char *why_not_traced;  /* or NULL */
    const char *why_not_sampled; /* the same */
    int queue;                   /* or JT_LOCAL_QUEUE, or -1 */
    struct jt_stack_sampler *sampler;
    /* Once on each node. */
    char *scratch_folder, *scratch_recording; /* a page is made from a recording */
    struct jt_profiler *profiler;
};

/* ---- Beside each command -------------------------------------------------------------------- */

static int open_sampler(void *context, int pid, int local_ranks, int *attachment)
{
    struct profile *profile = context;
    int queue = attachment ? jt_queue_create() : JT_LOCAL_QUEUE;

    if (attachment && queue < 0)
        return queue;
    profile->queue = queue;
    profile->sampler = jt_stack_sampler_open(pid, (uint32_t)profile->hertz, queue, local_ranks);
    if (profile->sampler && attachment)
        *attachment = queue;
    if (profile->sampler || !profile->gpu)
        return profile->sampler ? 0 : -errno;
    /* Kernels need no stack samples, which many hosts with GPUs forbid. */
    profile->why_not_sampled = jt_arena_copy(&profile->call->arena, jtap_last_error());
    return profile->why_not_sampled ? 0 : jt_fail_memory();
}

static int start_sampler(void *context)
{
    const struct profile *profile = context;

    return profile->sampler ? jt_stack_sampler_start(profile->sampler) : 0;
}

static int finish_sampler(void *context)
{
    const struct profile *profile = context;

    return profile->sampler ? jt_stack_sampler_finish(profile->sampler) : 0;
}

/* ---- Once on each node ---------------------------------------------------------------------- */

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

static int begin(void *context, struct jtap_meter *meter, struct jt_session_config *session)
{
    struct profile *profile = context;

    if (!session->output && jt_call_option(profile->call, &html_option)) {
        if (make_scratch(profile) < 0)
            return -errno;
        session->output = profile->scratch_recording;
    }
    session->traces_kernels = profile->gpu;
    session->why_not_traced = profile->why_not_traced;
    if (profile->why_not_sampled)
        return 0;
    profile->profiler = jt_profiler_start(meter, (uint32_t)profile->hertz);
    return profile->profiler ? 0 : -errno;
}

static void admit(void *context, int queue)
{
    struct profile *profile = context;

    if (profile->profiler)
        jt_profiler_follow(profile->profiler,
                           profile->queue == JT_LOCAL_QUEUE ? JT_LOCAL_QUEUE : queue);
}

static int add(void *context, struct jt_summary *summary)
{
    struct profile *profile = context;
    struct jt_arena *arena = &profile->call->arena;

    if (profile->gpu)
        jt_summary_flag_unsynchronised(summary, arena, (struct jt_synchronised){0});
    if (!profile->profiler) {
        jt_summary_caution(summary, arena, "profile", "no functions: %s", profile->why_not_sampled);
        return 0;
    }

    const struct jt_profile *result = jt_profiler_result(profile->profiler, summary);

    jt_summary_add_profile(summary, result, arena);
    return result ? 0 : -errno;
}

static void end(void *context)
{
    struct profile *profile = context;

    jt_profiler_free(profile->profiler);
    if (profile->scratch_recording) {
        unlink(profile->scratch_recording);
        rmdir(profile->scratch_folder);
    }
    profile->profiler = NULL;
    profile->scratch_recording = NULL;
}

static int write_folded(FILE *stream, const struct jt_summary *summary, const char *recording)
{
    (void)recording;
    return !summary->profile || jt_profile_folded(stream, summary->profile) ? 0 : jt_fail_memory();
}

static int write_html(FILE *stream, const struct jt_summary *live, const char *recording, bool all)
{
    struct jt_walk *walk =
        jt_walk_open(recording, &(struct jt_walk_options){.wanted = JT_HISTORY_ITEMS});
    struct jt_arena arena = {0};
    struct jt_history history;
    int status = walk ? jt_history_read(&history, &arena, walk) : -errno;

    if (walk && status == 0) {
        const struct jt_summary *summary = jt_walk_summary(walk);
        struct jt_summary shown = summary ? *summary : (struct jt_summary){0};

        shown.cost = live->cost;
        status = summary ? jt_summary_html(stream, &shown, &history, all) : -errno;
    }
    jt_walk_close(walk);
    jt_arena_free(&arena);
    return status;
}

static int write_page(FILE *stream, const struct jt_summary *live, const char *recording)
{
    return write_html(stream, live, recording, false);
}

static int write_whole_page(FILE *stream, const struct jt_summary *live, const char *recording)
{
    return write_html(stream, live, recording, true);
}

/* ---- The command ---------------------------------------------------------------------------- */

static int read_options(struct profile *profile)
{
    struct jt_call *call = profile->call;
    const char *rate = jt_call_option(call, &rate_option);
    const char *rest = rate ? jt_parse_u64(rate, &profile->hertz) : "";
    const struct jt_option *const files[] = {&jt_json_option, &html_option, &jt_folded_option,
                                             &jt_output_option, NULL};

    if (call->operand_count == 0)
        return jt_fail(-EINVAL, "profile needs a command: jouletap profile -- COMMAND...");
    if (!rest || (*rest && strcasecmp(rest, "Hz") != 0) || profile->hertz < 1 ||
        profile->hertz > MOST_HERTZ)
        return jt_fail(-EINVAL, "--rate needs a whole number from 1 to %d, not '%.100s'",
                       MOST_HERTZ, rate);
    return jt_call_check_distinct(call, files);
}

static int profile_main(struct jt_call *call)
{
    struct profile profile = {.call = call, .hertz = DEFAULT_HERTZ, .queue = -1};
    int status = read_options(&profile);

    if (status < 0)
        return status;
    profile.gpu = jt_call_option(call, &gpu_option);
    if (profile.gpu)
        profile.why_not_traced = jt_injection_prepare(&call->arena);

    const struct jt_run_extension extension = {
        .node = {&profile, begin, admit, add, end},
        .files = {{&jt_folded_option, &jt_folded_kind, write_folded},
                  {&html_option, &jt_html_kind,
                   jt_call_option(call, &jt_all_option) ? write_whole_page : write_page}},
        .purpose = jt_text(&call->arena, "profile at %d Hz%s", (int)profile.hertz,
                           profile.gpu ? " with kernels" : ""),
        .open = open_sampler,
        .start = start_sampler,
        .finish = finish_sampler};

    status = jt_run_extended(call, &extension);
    jt_stack_sampler_free(profile.sampler);
    if (profile.queue >= 0)
        close(profile.queue);
    return status;
}

static const struct jt_option *const options[] = {
    &jt_json_option,  &html_option,    &jt_folded_option, &jt_output_option,
    &jt_force_option, &rate_option,    &gpu_option,       &jt_all_option,
    &jt_limit_option, JT_COST_OPTIONS, JT_METER_OPTIONS,  NULL};

static const struct jt_example examples[] = {
    {"jouletap profile -- ./solver", "Which functions and lines use the energy?"},
    {"jouletap profile --html solver.html -- ./solver", "With a flame graph, coloured by watts"},
    {"jouletap profile --gpu -- python train.py", "Which GPU kernels use it?"},
    {"jouletap profile --rate 2000 -- ./short-job", "More samples, for a short run"},
    {"srun jouletap profile -o job -- ./solver", "A parallel job, for 'jouletap report job'"},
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
