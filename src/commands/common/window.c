#include "commands/common/window.h"

#include "commands/common/meter_options.h"
#include "library/base/error.h"

#include <errno.h>

#define LATEST_SECONDS 1e9

const struct jt_option jt_from_option = {"--from", NULL, "TIME",
                                         "Leave out what came before this time of the run"};
const struct jt_option jt_to_option = {"--to", NULL, "TIME", "Leave out what came after it"};
const struct jt_option jt_job_option = {
    "--job", NULL, "ID", "Only this job of a folder, or '" JT_ALL_JOBS "' (default: latest)"};

static int parse_moment(const struct jt_call *call, const struct jt_option *option, int64_t *ns)
{
    const char *text = jt_call_option(call, option);
    double seconds = 0;
    /* Times in a report are seconds, so a bare number is too. */
    int status = text ? jt_parse_time_option(option, text, true, &seconds) : 0;

    if (status == 0 && seconds < 0)
        return jt_fail(-ERANGE, "%s '%.50s' is negative; times count from the run's start",
                       option->name, text);
    *ns = (int64_t)(JT_MIN(seconds, LATEST_SECONDS) * 1e9 + 0.5);
    return status;
}

int jt_call_window(struct jt_call *call, struct jt_walk_options *options)
{
    const char *name = call->command->name, *to = jt_call_option(call, &jt_to_option);
    int status = parse_moment(call, &jt_from_option, &options->from_ns);

    if (status == 0)
        status = parse_moment(call, &jt_to_option, &options->to_ns);
    if (status == 0 && to && options->to_ns <= options->from_ns)
        status = jt_fail(-ERANGE, "--to '%.50s' must be later than %s", to,
                         options->from_ns ? "--from" : "the start");
    if (status == 0 && call->operand_count == 0)
        status =
            jt_fail(-EINVAL, "%s needs a recording, as made by 'jouletap run -o FILE.jtap'", name);
    if (status == 0 && call->operand_count > 1)
        status = jt_fail(-EINVAL, "%s takes one recording, and '%.400s' is a second", name,
                         call->operands[1]);
    return status < 0 ? jt_call_misused(call, status) : 0;
}

int jt_call_open_job(struct jt_call *call, const struct jt_walk_options *window,
                     struct jt_merge *job)
{
    job->folder = call->operands[0];
    job->wanted = jt_call_option(call, &jt_job_option);
    job->window = *window;
    if (jt_is_folder(job->folder))
        return jt_merge_open(job);
    if (!job->wanted)
        return 0;
    return jt_call_misused(
        call, jt_fail(-ENOTDIR, "--job is for a folder, and %.400s is none", job->folder));
}
