/* jouletap report: the results of a recording, or of a folder of them. */
#include "analysis/job/heat.h"
#include "analysis/overlay/overlay.h"
#include "commands/common/cost_options.h"
#include "commands/common/earlier_jobs.h"
#include "commands/common/meter_options.h"
#include "commands/common/region_options.h"
#include "commands/common/targets.h"
#include "commands/common/window.h"
#include "library/base/error.h"
#include "library/files/kinds.h"
#include "output/destination.h"
#include "output/formats.h"
#include "output/html/html.h"
#include "output/profile.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

static const struct jt_option html_option = {"--html", NULL, "FILE",
                                             "Also write a page with charts; - is standard output"};
static const struct jt_option with_option = {"--with", NULL, "FILE.jtap",
                                             "Lay a meter's log over the run; see 'import'"};
static const struct jt_option offset_option = {"--offset", NULL, "TIME",
                                               "Add this to the log's times; 'auto' finds it"};

#define LONGEST_OFFSET_SECONDS 1e9

struct report {
    struct jt_call *call;
    struct jt_walk_options window;
    struct jt_destination json, html, folded, text;
    struct jt_merge job;
    struct jt_heat heat;
    struct jt_walk *walk; /* instead, for one recording */
    struct jt_overlay overlay;
    const struct jt_summary *summary;
    struct jt_history history;    /* for the page, or a series of rates */
    const struct jt_rates *rates; /* or NULL */
};

static bool takes_standard_output(const struct jt_destination *destination)
{
    return destination->stream && destination->fd == STDOUT_FILENO;
}

static int parse_overlay(const struct jt_call *call, struct jt_overlay *overlay)
{
    const char *offset = jt_call_option(call, &offset_option);
    double seconds = 0;

    overlay->log = jt_call_option(call, &with_option);
    if (offset && !overlay->log)
        return jt_fail(-EINVAL, "--offset is for a log that --with names");
    if (overlay->log && access(overlay->log, R_OK) == 0 && !jt_is_recording(overlay->log))
        return jt_fail(
            -EINVAL, "--with takes a recording; make one with 'jouletap import %.300s -o log.jtap'",
            overlay->log);
    if (!offset)
        return 0;
    overlay->origin = jt_equal(offset, "auto") ? JT_OFFSET_FOUND : JT_OFFSET_GIVEN;
    if (overlay->origin == JT_OFFSET_GIVEN &&
        jt_parse_time_option(&offset_option, offset, true, &seconds) < 0)
        return -EINVAL;
    if (fabs(seconds) > LONGEST_OFFSET_SECONDS)
        return jt_fail(-ERANGE, "--offset '%.50s' is decades long", offset);
    overlay->offset_ns = llround(seconds * 1e9);
    return 0;
}

static bool needs_history(const struct report *report)
{
    return report->html.stream || jt_rates_vary(report->rates);
}

static int prepare(struct report *report)
{
    struct jt_call *call = report->call;
    const struct jt_option *const files[] = {&jt_json_option, &html_option, &jt_folded_option,
                                             NULL};
    int status = jt_call_window(call, &report->window);

    if (status == 0 && (status = parse_overlay(call, &report->overlay)) < 0)
        return jt_call_misused(call, status);
    if (status == 0)
        status = jt_call_rates(call, &report->rates);
    if (status == 0)
        status = jt_call_check_distinct(call, files);
    if (status == 0)
        status = jt_call_open_target(call, &jt_json_option, &jt_json_kind, &report->json);
    if (status == 0)
        status = jt_call_open_target(call, &html_option, &jt_html_kind, &report->html);
    if (status == 0)
        status = jt_call_open_target(call, &jt_folded_option, &jt_folded_kind, &report->folded);
    if (status == 0 && !takes_standard_output(&report->json) &&
        !takes_standard_output(&report->folded) && !takes_standard_output(&report->html))
        status = jt_destination_standard(&report->text, STDOUT_FILENO);
    return status;
}

static int check_domains(struct jt_call *call, const struct jt_summary *summary)
{
    struct jt_tree tree = {
        .domains = jt_arena_alloc(&call->arena, summary->domain_count * sizeof *tree.domains),
        .domain_count = summary->domain_count};

    if (!tree.domains)
        return jt_fail_memory();
    for (size_t i = 0; i < tree.domain_count; i++)
        tree.domains[i].info = summary->domains[i].info;
    return jt_call_check_domains(call, &tree);
}

static int lay_log(struct report *report, const char *path)
{
    struct jt_overlay *overlay = &report->overlay;

    overlay->run = path;
    overlay->with_curve = report->html.stream;
    report->summary = &overlay->summary;
    return jt_overlay_lay(overlay, report->walk, &report->call->arena);
}

static int read_recording(struct report *report, const char *path)
{
    struct jt_call *call = report->call;
    bool with_history = needs_history(report);

    report->window.wanted = with_history ? JT_HISTORY_ITEMS : 0;
    report->walk = jt_walk_open(path, &report->window);
    if (!report->walk)
        return -errno;

    int status = report->overlay.log
                     ? 0
                     : jt_call_check_domains(call, &jt_walk_description(report->walk)->tree);

    if (status == 0 && with_history)
        status = jt_history_read(&report->history, &call->arena, report->walk);
    if (status < 0)
        return status;
    report->summary = jt_walk_summary(report->walk);
    if (!report->summary || !report->overlay.log)
        return report->summary ? 0 : -errno;
    status = lay_log(report, path);
    return status < 0 ? status : check_domains(call, report->summary);
}

static int read_job(struct report *report)
{
    struct jt_heat *heat = needs_history(report) ? &report->heat : NULL;
    int status = heat ? jt_heat_init(heat, &report->call->arena, &report->job) : 0;

    if (status == 0)
        status = jt_merge_sum(&report->job, heat);
    if (status == 0 && heat)
        status = jt_heat_history(heat, &report->history);
    if (status == 0)
        jt_list_earlier_jobs(&report->job, jt_call_option(report->call, &jt_all_option));
    report->summary = &report->job.summary;
    return status < 0 ? status : check_domains(report->call, report->summary);
}

static int read_operand(struct report *report)
{
    struct jt_merge *job = &report->job;
    int status = jt_call_open_job(report->call, &report->window, job);

    if (status < 0)
        return status;
    if (!job->pieces)
        return read_recording(report, report->call->operands[0]);
    if (report->overlay.log && !jt_merge_is_one_run(job))
        return jt_call_misused(report->call,
                               jt_fail(-EINVAL,
                                       "--with is for one recording; name one of those in %.400s",
                                       job->folder));
    return jt_merge_is_one_run(job) ? read_recording(report, job->pieces->path) : read_job(report);
}

static const struct jt_bill *cost_of(struct report *report)
{
    /* With a log, the total need not be the one whose power was recorded. */
    bool has_power = needs_history(report) && !report->overlay.log;
    struct jt_consumption usage = {report->job.begin_unix_ns, report->job.time,
                                   has_power ? &report->history.stack : NULL, report->heat.blur_ns,
                                   .pauses = !report->walk};

    if (report->walk) {
        const struct jt_description *run = jt_walk_description(report->walk);

        usage.zero_unix_ns = run->begin_unix_ns;
        usage.blur_ns = jt_power_blur_ns(&run->tree, run->interval_ns);
        usage.time = jt_walk_window(report->walk);
    }
    return jt_bill_for(&report->call->arena, report->rates, &report->summary->total.energy, usage);
}

static int show(struct report *report)
{
    struct jt_summary costed = *report->summary;
    const struct jt_summary *summary = &costed;

    if (report->folded.stream && !summary->profile)
        return jt_fail(-ENOENT,
                       "--folded needs a whole run of 'jouletap profile', and %.400s has none%s",
                       report->call->operands[0], summary->excerpt.windowed ? " in that time" : "");
    if (report->folded.stream && !jt_profile_folded(report->folded.stream, summary->profile))
        return jt_fail_memory();
    costed.cost = cost_of(report);
    if (report->json.stream)
        jt_summary_json(report->json.stream, summary);
    if (report->text.stream) {
        struct jt_page page = jt_destination_page(&report->text, &report->call->arena);

        jt_summary_text(&page, summary, jt_call_option(report->call, &jt_all_option));
        jt_call_show_domains(report->call, &page, summary);
    }

    int status =
        report->html.stream ? jt_summary_html(report->html.stream, summary, &report->history) : 0;

    if (status == 0)
        status = jt_destination_commit(&report->html);
    if (status == 0)
        status = jt_destination_commit(&report->folded);
    if (status == 0)
        status = jt_destination_commit(&report->json);
    return status < 0 ? status : jt_destination_commit(&report->text);
}

static int report_main(struct jt_call *call)
{
    struct report report = {.call = call};
    int status = prepare(&report);

    if (status == 0)
        status = read_operand(&report);
    if (status == 0)
        status = show(&report);
    jt_merge_close(&report.job);
    jt_walk_close(report.walk);
    jt_destination_discard(&report.json);
    jt_destination_discard(&report.html);
    jt_destination_discard(&report.folded);
    jt_destination_discard(&report.text);
    return status;
}

static const struct jt_option *const options[] = {&jt_json_option,
                                                  &html_option,
                                                  &jt_folded_option,
                                                  &jt_force_option,
                                                  &jt_from_option,
                                                  &jt_to_option,
                                                  &jt_job_option,
                                                  &with_option,
                                                  &offset_option,
                                                  &jt_domain_option,
                                                  &jt_all_option,
                                                  JT_COST_OPTIONS,
                                                  NULL};

static const struct jt_example examples[] = {
    {"jouletap report run.jtap", "The same table that 'jouletap run -o run.jtap' printed"},
    {"jouletap report run.jtap --from 30s --to 2min --json -", "Without the warm-up, for a script"},
    {"jouletap report run.jtap --html run.html", "Power over time, for a browser"},
    {"jouletap report run.jtap --with wall.jtap --offset auto", "With a wall meter's joules"},
    {"jouletap report job --html job.html", "All nodes and steps in the folder of 'run -o job'"},
    {0},
};

const struct jt_command jt_report_command = {
    .name = "report",
    .summary = "Show the results of a recording, or of a parallel job",
    .operands = "RECORDING|FOLDER",
    .options = options,
    .examples = examples,
    .main = report_main,
};
