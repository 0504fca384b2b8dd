#include "commands/common/window.h"

#include "analysis/table/notation.h"
#include "commands/common/meter_options.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "output/date.h"

#include <errno.h>

#define LATEST_SECONDS 1e9

const struct jt_option jt_from_option = {"--from", NULL, "TIME",
                                         "Leave out what came before, as 30s or 14:30:05"};
const struct jt_option jt_to_option = {"--to", NULL, "TIME", "Leave out what came after it"};
const struct jt_option jt_job_option = {
    "--job", NULL, "ID", "Only this job of a folder, or '" JT_ALL_JOBS "' (default: latest)"};

/* When the operand ran, by the wall clock. */
static int find_run(struct jt_call *call, struct jt_extent *run)
{
    struct jt_merge job = {0};
    int status = jt_call_open_job(call, &(struct jt_walk_options){0}, &job);
    struct jt_walk *walk = status == 0 && !job.pieces
                               ? jt_walk_open(call->operands[0], &(struct jt_walk_options){0})
                               : NULL;

    if (status == 0 && !job.pieces && !(walk && jt_walk_summary(walk)))
        status = -errno;
    run->from_ns = walk ? jt_walk_description(walk)->begin_unix_ns : job.begin_unix_ns;
    run->to_ns = run->from_ns + (walk ? jt_walk_window(walk) : job.time).to_ns;
    jt_walk_close(walk);
    jt_merge_close(&job);
    if (status == 0 && !run->from_ns)
        return jt_fail(-EINVAL, "%.400s has no date, so give times since its start, such as 30s",
                       call->operands[0]);
    return status;
}

/*
 * A time of day is the first such in `time`. One just before its start means the start: within a
 * minute, or within an hour if the next day's would be too late.
 */
static int parse_clock(struct jt_call *call, const struct jt_option *option, const char *text,
                       struct jt_extent time, int64_t *unix_ns)
{
    if (jt_text_time_kind(text, NULL) != JT_STAMP_CLOCK)
        return JT_MIN(jt_text_moment(option->name, text, unix_ns), 0);
    for (time_t day = (time_t)((time.from_ns - JT_DAY) / JT_SECOND);;
         day += JT_DAY / 2 / JT_SECOND) {
        char date[16];
        struct tm local;

        strftime(date, sizeof date, "%F", localtime_r(&day, &local));

        int status =
            jt_text_moment(option->name, jt_text(&call->arena, "%s %s", date, text), unix_ns);
        int64_t grace_ns = *unix_ns + JT_DAY < time.to_ns ? 60 * JT_SECOND : JT_HOUR;

        if (status < 0 || *unix_ns >= time.from_ns - grace_ns)
            return JT_MIN(status, 0);
    }
}

/* `run` is 0 until a clock time needs it. One before the start gives a negative time. */
static int parse_moment(struct jt_call *call, const struct jt_option *option, int64_t after_ns,
                        struct jt_extent *run, int64_t *ns)
{
    const char *text = jt_call_option(call, option);
    double seconds = 0;
    int status = 0;

    if (text && jt_text_time_kind(text, NULL) >= JT_STAMP_CLOCK) {
        if (!run->from_ns && (status = find_run(call, run)) < 0)
            return status;
        status = parse_clock(call, option, text,
                             (struct jt_extent){run->from_ns + after_ns, run->to_ns}, ns);
        *ns -= run->from_ns;
        return status < 0 ? jt_call_misused(call, status) : 0;
    }
    /* Times in a report are seconds, so a bare number is too. */
    if (text)
        status = jt_parse_time_option(option, text, true, &seconds);
    if (status == 0 && seconds < 0)
        status = jt_fail(-ERANGE, "%s '%.50s' is negative; times count from the run's start",
                         option->name, text);
    *ns = (int64_t)(JT_MIN(seconds, LATEST_SECONDS) * 1e9 + 0.5);
    return status < 0 ? jt_call_misused(call, status) : 0;
}

static int check_operand(const struct jt_call *call)
{
    const char *name = call->command->name;

    if (call->operand_count == 0)
        return jt_fail(-EINVAL, "%s needs a recording, as made by 'jouletap run -o FILE.jtap'",
                       name);
    if (call->operand_count > 1)
        return jt_fail(-EINVAL, "%s takes one recording, and '%.400s' is a second", name,
                       call->operands[1]);
    return 0;
}

int jt_call_window(struct jt_call *call, struct jt_walk_options *options)
{
    const char *to = jt_call_option(call, &jt_to_option);
    struct jt_extent run = {0};
    int status = check_operand(call);

    if (status < 0)
        return jt_call_misused(call, status);
    if ((status = parse_moment(call, &jt_from_option, 0, &run, &options->from_ns)) < 0)
        return status;
    options->from_ns = JT_MAX(options->from_ns, 0);
    if ((status = parse_moment(call, &jt_to_option, options->from_ns, &run, &options->to_ns)) < 0)
        return status;
    if (!to || options->to_ns > options->from_ns)
        return 0;
    return jt_call_misused(
        call, jt_fail(-ERANGE, "--to '%.50s' must be later than %s%s%s", to,
                      options->from_ns ? "--from" : "the start", run.from_ns ? ", which is " : "",
                      run.from_ns
                          ? jt_or_empty(jt_date_words(&call->arena, run.from_ns + options->from_ns))
                          : ""));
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
