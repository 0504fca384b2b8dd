/* jouletap report: the results of a recording, or of a folder of them. */
#include "analysis/green500/green500.h"
#include "analysis/job/heat.h"
#include "analysis/table/notation.h"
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
                                             "Lay an imported log over it; may be repeated"};
static const struct jt_option offset_option = {"--offset", NULL, "TIME",
                                               "Add this to the log's times; 'auto' finds it"};
static const struct jt_option hpl_option = {"--hpl", NULL, "FILE",
                                            "Give GFLOPS per watt from this output of HPL"};
static const struct jt_option fraction_option = {"--fraction", NULL, "PART",
                                                 "For --hpl: what the meters cover, as 1/8 or 1"};

#define LONGEST_OFFSET_SECONDS 1e9

struct report {
    struct jt_call *call;
    struct jt_walk_options window;
    struct jt_destination json, html, folded, text;
    struct jt_merge job;
    struct jt_heat heat;
    struct jt_walk *walk; /* instead, for one recording */
    struct jt_overlay overlay;
    struct jt_green500 green;
    const struct jt_summary *summary;
    struct jt_history history;    /* for the page, or a series of rates */
    const struct jt_rates *rates; /* or NULL */
};

static bool takes_standard_output(const struct jt_destination *destination)
{
    return destination->stream && destination->fd == STDOUT_FILENO;
}

static int parse_log(struct jt_laid_log *log, const char *path, const char *offset)
{
    double seconds = 0;

    log->path = path;
    if (access(path, R_OK) == 0 && !jt_is_recording(path))
        return jt_fail(
            -EINVAL, "--with takes a recording; make one with 'jouletap import %.300s -o log.jtap'",
            path);
    if (!offset)
        return 0;
    log->origin = jt_equal(offset, "auto") ? JT_OFFSET_FOUND : JT_OFFSET_GIVEN;
    if (log->origin == JT_OFFSET_GIVEN &&
        jt_parse_time_option(&offset_option, offset, true, &seconds) < 0)
        return -EINVAL;
    if (fabs(seconds) > LONGEST_OFFSET_SECONDS)
        return jt_fail(-ERANGE, "--offset '%.50s' is decades long", offset);
    log->offset_ns = llround(seconds * 1e9);
    return 0;
}

static int parse_overlay(struct jt_call *call, struct jt_overlay *overlay)
{
    size_t count;
    const char **paths = jt_call_options(call, &with_option, &overlay->log_count);
    const char **offsets = jt_call_options(call, &offset_option, &count);
    int status = 0;

    overlay->logs = jt_arena_alloc(&call->arena, (overlay->log_count + 1) * sizeof *overlay->logs);
    if (call->arena.exhausted)
        return jt_fail_memory();
    if (count && !overlay->log_count)
        return jt_fail(-EINVAL, "--offset is for a log that --with names");
    if (count > 1 && overlay->log_count > 1 && count != overlay->log_count)
        return jt_fail(-EINVAL, "give one --offset for all %zu logs, or one for each",
                       overlay->log_count);
    for (size_t i = 0; status == 0 && i < overlay->log_count; i++)
        status = parse_log(&overlay->logs[i], paths[i],
                           !count ? NULL : offsets[count == overlay->log_count ? i : count - 1]);
    return status;
}

static int parse_hpl(const struct jt_call *call, struct jt_green500 *green)
{
    const char *text = jt_call_option(call, &fraction_option);
    struct jt_numeral above, below;

    green->hpl_path = jt_call_option(call, &hpl_option);
    green->fraction = NAN;
    if (!text)
        return 0;
    if (!green->hpl_path)
        return jt_fail(-EINVAL, "--fraction is for --hpl");
    if (!jt_text_number(text, &above))
        above.rest = "?";
    else if (!*above.rest || jt_equal(above.rest, "%"))
        green->fraction = jt_numeral_value(&above) / (*above.rest ? 100 : 1);
    if (*above.rest == '/' && jt_text_number(above.rest + 1, &below) && !*below.rest)
        green->fraction = jt_numeral_value(&above) / jt_numeral_value(&below);
    if (!(green->fraction > 1e-9 && green->fraction <= 1))
        return jt_fail(-EINVAL, "--fraction '%.50s' is no part such as 1/8, 12.5%% or 1", text);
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

    if (status == 0 && ((status = parse_overlay(call, &report->overlay)) < 0 ||
                        (status = parse_hpl(call, &report->green)) < 0))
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

static int read_recording(struct report *report, const char *path)
{
    bool with_history = needs_history(report);

    report->window.wanted = with_history ? JT_HISTORY_ITEMS : 0;
    report->overlay.run = report->green.recording = path;
    report->overlay.walk = report->walk = jt_walk_open(path, &report->window);
    if (!report->walk)
        return -errno;

    int status =
        with_history ? jt_history_read(&report->history, &report->call->arena, report->walk) : 0;

    if (status < 0)
        return status;
    report->summary = jt_walk_summary(report->walk);
    return report->summary ? 0 : -errno;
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
    report->overlay.job = &report->job;
    report->summary = &report->job.summary;
    return status;
}

static int read_operand(struct report *report)
{
    struct jt_call *call = report->call;
    struct jt_merge *job = &report->job;
    int status = jt_call_open_job(call, &report->window, job);

    if (status == 0 && job->pieces && !jt_merge_is_one_run(job))
        status = read_job(report);
    else if (status == 0)
        status = read_recording(report, job->pieces ? job->pieces->path : call->operands[0]);
    if (status == 0 && report->overlay.log_count) {
        report->overlay.with_curve = report->html.stream;
        report->summary = &report->overlay.summary;
        status = jt_overlay_lay(&report->overlay, &call->arena);
    }
    if (status == 0 && report->green.hpl_path)
        status = jt_green500_find(&report->green, report->summary, &call->arena);
    return status < 0 ? status : check_domains(call, report->summary);
}

static const struct jt_bill *cost_of(struct report *report)
{
    /* With a log, the total need not be the one whose power was recorded. */
    bool has_power = needs_history(report) && !report->overlay.log_count;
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
    bool all = jt_call_option(report->call, &jt_all_option);

    if (report->folded.stream && !summary->profile)
        return jt_fail(-ENOENT,
                       "--folded needs a whole run of 'jouletap profile', and %.400s has none%s",
                       report->call->operands[0], summary->excerpt.windowed ? " in that time" : "");
    if (report->folded.stream && !jt_profile_folded(report->folded.stream, summary->profile))
        return jt_fail_memory();
    costed.cost = cost_of(report);
    costed.green500 = report->green.hpl_path ? &report->green : NULL;
    if (report->json.stream)
        jt_summary_json(report->json.stream, summary);
    if (report->text.stream) {
        struct jt_page page = jt_destination_page(&report->text, &report->call->arena);

        jt_summary_text(&page, summary, all ? JT_DETAIL_ALL : JT_DETAIL_DATED);
        jt_call_show_domains(report->call, &page, summary);
    }

    int status = report->html.stream
                     ? jt_summary_html(report->html.stream, summary, &report->history, all)
                     : 0;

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

static const struct jt_option *const options[] = {
    &jt_json_option,  &html_option,      &jt_folded_option, &jt_force_option, &jt_from_option,
    &jt_to_option,    &jt_job_option,    &with_option,      &offset_option,   &hpl_option,
    &fraction_option, &jt_domain_option, &jt_all_option,    JT_COST_OPTIONS,  NULL};

static const struct jt_example examples[] = {
    {"jouletap report run.jtap", "The same table that 'jouletap run -o run.jtap' printed"},
    {"jouletap report run.jtap --from 30s --to 2min --json -", "Without the warm-up, for a script"},
    {"jouletap report run.jtap --html run.html", "Power over time, for a browser"},
    {"jouletap report run.jtap --with wall.jtap --offset auto", "With a wall meter's joules"},
    {"jouletap report job --html job.html", "All nodes and steps in the folder of 'run -o job'"},
    {"jouletap report job --with pdus.jtap --hpl HPL.out",
     "GFLOPS per watt, by the Green500's rules"},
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
