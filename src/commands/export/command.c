/* jouletap export: a recording in another tool's format. */
#include "commands/common/meter_options.h"
#include "commands/common/progress.h"
#include "commands/common/targets.h"
#include "commands/common/window.h"
#include "library/base/error.h"
#include "output/export/formats.h"
#include "output/export/tables.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#define LONGEST_STEP_SECONDS 1e9

static const struct jt_option output_option = {"--output", "-o", "OUT",
                                               "Write here; - is standard output"};
static const struct jt_option format_option = {
    "--format", NULL, "FORMAT", "csv, sqlite, perfetto, otf2 or paraver (default: by OUT)"};
static const struct jt_option table_option = {
    "--table", NULL, "NAME", "Only this table, such as regions (CSV's default: power)"};
static const struct jt_option step_option = {"--interval", NULL, "TIME",
                                             "Join readings into steps of this length"};

static int parse_step(const char *text, int64_t *step_ns)
{
    double seconds = 0;
    int status = text ? jt_parse_time_option(&step_option, text, true, &seconds) : 0;

    if (status == 0 && seconds < 0)
        return jt_fail(-ERANGE, "--interval '%.50s' is negative", text);
    *step_ns = llround(JT_MIN(seconds, LONGEST_STEP_SECONDS) * 1e9);
    return status;
}

/* NULL on failure. */
static const struct jt_export_format *parse(const struct jt_call *call, struct jt_export *export)
{
    const char *out = jt_call_option(call, &output_option);

    if (!out) {
        jt_fail(-EINVAL, "export needs a place to write to: -o OUT");
        return NULL;
    }

    const struct jt_export_format *format =
        jt_format_find(jt_call_option(call, &format_option), out);

    export->table = jt_call_option(call, &table_option);
    if (!format || parse_step(jt_call_option(call, &step_option), &export->window.step_ns) < 0)
        return NULL;
    if (export->table && format->draws_calls) {
        jt_fail(-EINVAL, "--table is for csv and sqlite, not for %s", format->name);
        return NULL;
    }
    return !export->table || jt_export_table_named(export->table) ? format : NULL;
}

/* What the user might otherwise take for a fault of the export, or overlook. */
static void remark(const struct jt_export *export, const struct jt_export_format *format)
{
    const struct jt_summary *summary = export->summary;
    bool shows_calls = format->draws_calls || (export->table && jt_equal(export->table, "calls"));

    if (export->flags & JTAP_FLAG_TRUNCATED)
        fputs("jouletap: the recording ends early, so the export is flagged truncated\n", stderr);
    for (size_t i = 0; i < summary->caveat_count; i++)
        fprintf(stderr, "jouletap: %s: %s\n", summary->caveats[i].subject,
                jt_export_text(export, summary->caveats[i].text));
    if (summary->excerpt.lost_stretches && !export->job)
        fputs("jouletap: the recording is damaged, and the export lacks what was lost\n", stderr);
    if (shows_calls && summary->regions.count && !export->has_calls)
        fputs("jouletap: the export has no single calls of regions; to get them as slices, record "
              "with 'jouletap run --trace'\n",
              stderr);
}

static int export_main(struct jt_call *call)
{
    struct jt_progress progress;
    struct jt_export export = {
        .arena = &call->arena, .progress = jt_progress_show, .context = &progress};
    struct jt_merge job = {.progress = jt_progress_show, .context = &progress};
    struct jt_stage stage = {.arena = &call->arena,
                             .out = jt_call_option(call, &output_option),
                             .if_refused = jt_call_if_refused(call)};
    int status = jt_call_window(call, &export.window);

    if (status < 0)
        return status;

    const struct jt_export_format *format = parse(call, &export);

    if (!format)
        return jt_call_misused(call, -EINVAL);

    progress = jt_progress_begin("Exporting: ");
    status = jt_call_note_refusal(call, format->prepare(&export, &stage));
    progress.wanted &= !(stage.direct && isatty(fileno(stage.stream)));
    if (status == 0)
        status = jt_call_open_job(call, &export.window, &job);
    export.recording = call->operands[0];
    export.job = job.pieces ? &job : NULL;
    if (status == 0)
        status = jt_export_open(&export);
    if (status == 0)
        status = format->write(&export, &stage);
    status = jt_stage_end(&stage, status);
    jt_progress_end();
    if (status == 0)
        remark(&export, format);
    jt_export_close(&export);
    jt_merge_close(&job);
    return status;
}

static const struct jt_option *const options[] = {&output_option,  &format_option,   &table_option,
                                                  &jt_from_option, &jt_to_option,    &jt_job_option,
                                                  &step_option,    &jt_force_option, NULL};

static const struct jt_example examples[] = {
    {"jouletap export -o power.csv run.jtap", "Each domain's power over time"},
    {"jouletap export --table regions -o regions.csv run.jtap", "Each region's energy"},
    {"jouletap export -o run.sqlite run.jtap", "All tables"},
    {"jouletap export -o run.pftrace run.jtap", "For Perfetto's timeline"},
    {0},
};

const struct jt_command jt_export_command = {
    .name = "export",
    .summary = "Convert a recording to CSV, SQLite, Perfetto, OTF2 or Paraver",
    .operands = "RECORDING|FOLDER",
    .options = options,
    .examples = examples,
    .main = export_main,
};
