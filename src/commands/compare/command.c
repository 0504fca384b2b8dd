/* jouletap compare: tells whether commands differ in energy. */
#include "commands/common/child.h"
#include "commands/common/cost_options.h"
#include "commands/common/launch/advice.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "commands/compare/baseline.h"
#include "commands/compare/candidates.h"
#include "commands/compare/output/compare.h"
#include "commands/compare/shell.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/text.h"
#include "library/meter/gpu_watch.h"
#include "library/node/member.h"
#include "output/destination.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_REPEATS = 1000000
};

static const struct jt_option
    runs_option = {"--runs", "-r", "N", "Measure each command N times"},
    budget_option = {"--budget", NULL, "TIME", "Otherwise stop after this long (default 60s)"},
    precision_option = {"--precision", NULL, "PERCENT",
                        "Or when differences are this tight (default 2%)"},
    warmup_option = {"--warmup", "-w", "N", "Run each command N times first (default 1)"},
    repeat_option = {"--repeat", NULL, "N", "Runs in a measurement (default: as needed)"},
    scan_option = {"--scan", NULL, "NAME VALUES", "Put each of VALUE,VALUE... in place of {NAME}"},
    name_option = {"--name", NULL, "NAME", "What to call a command; once for each"},
    prepare_option = {"--prepare", NULL, "COMMAND", "Run this before each measurement"},
    cleanup_option = {"--cleanup", NULL, "COMMAND", "Run this after each, whatever happened"},
    ignore_option = {"--ignore-failure", "-i", NULL, "Go on when a command fails"},
    this_node_option = {"--this-node", NULL, NULL, "Judge this node, even if work runs on others"},
    markdown_option = {"--markdown", NULL, "FILE", "Also write Markdown"},
    html_option = {"--html", NULL, "FILE", "Also write a page with plots"},
    save_option = {"--save-baseline", NULL, "FILE", "Keep the measurements, for --baseline"},
    baseline_option = {"--baseline", NULL, "FILE", "Also compare with kept measurements"},
    gate_option = {"--fail-above", NULL, "PERCENT",
                   "Fail if energy rose more than this since then"};

static void write_baseline(const struct jt_page *page, const struct jt_comparison *comparison)
{
    jt_baseline_write(page->stream, comparison);
}

static const struct format {
    const struct jt_option *option;
    const struct jt_file_kind *kind;
    void (*write)(const struct jt_page *page, const struct jt_comparison *comparison);
} formats[] = {
    {&jt_json_option, &jt_json_kind, jt_comparison_json},
    {&markdown_option, &jt_markdown_kind, jt_comparison_markdown},
    {&html_option, &jt_html_kind, jt_comparison_html},
    {&jt_svg_option, &jt_svg_kind, jt_comparison_svg},
    {&save_option, &jt_baseline_kind, write_baseline},
};

struct compare {
    struct jt_call *call;
    struct jt_comparison comparison;
    struct jt_baseline baseline;
    struct jt_destination files[JT_COUNT(formats)];
    struct jt_destination text; /* closed if one of the files goes to standard output */
    struct jtap_meter *meter;
    const char *sysroot;
    const struct jt_rates *rates; /* or NULL */
    struct jt_shell shell;
};

/* ---- Arguments: an option that was not given leaves its value as it was --------------------- */

static int take_count(struct jt_call *call, const struct jt_option *option, size_t least,
                      size_t most, size_t *count)
{
    const char *text = jt_call_option(call, option);
    uint64_t value = *count;
    const char *rest = jt_parse_u64(text, &value);

    if (text && (!rest || *rest || value < least || value > most))
        return jt_fail(-EINVAL, "%s '%.50s' is not a whole number from %zu to %zu", option->name,
                       text, least, most);
    *count = (size_t)value;
    return 0;
}

/* The sign is needed, since 0.05 could mean 5 %. */
static int take_percentage(struct jt_call *call, const struct jt_option *option, double *part)
{
    const char *text = jt_call_option(call, option);
    double value = 0;
    const char *rest = jt_parse_double(text, &value);

    if (!text)
        return 0;
    if (!rest || !jt_equal(rest + strspn(rest, " "), "%") || value <= 0)
        return jt_fail(-EINVAL, "%s '%.50s' is not a percentage above zero, such as '5%%'",
                       option->name, text);
    *part = value / 100;
    return 0;
}

static int take_plan(struct jt_call *call, struct jt_plan *plan)
{
    const char *budget = jt_call_option(call, &budget_option);
    bool hooked = jt_call_option(call, &prepare_option) || jt_call_option(call, &cleanup_option);
    bool baseline = jt_call_option(call, &baseline_option);

    /* A hook may set up what one run uses up, so runs are then batched only on request. */
    *plan = (struct jt_plan){.warmups = 1,
                             .repeat = hooked,
                             .budget_seconds = 60,
                             .absolute = baseline || jt_call_option(call, &save_option),
                             .ignore_failure = jt_call_option(call, &ignore_option),
                             .this_node = jt_call_option(call, &this_node_option),
                             .fail_above = NAN,
                             .seed = (uint64_t)jt_now(NULL)};
    if (take_count(call, &runs_option, 1, JT_MOST_ROUNDS, &plan->rounds) ||
        take_count(call, &warmup_option, 0, MOST_REPEATS, &plan->warmups) ||
        take_count(call, &repeat_option, 1, MOST_REPEATS, &plan->repeat) ||
        take_percentage(call, &precision_option, &plan->precision) ||
        take_percentage(call, &gate_option, &plan->fail_above) ||
        (budget && jt_parse_time_option(&budget_option, budget, false, &plan->budget_seconds)))
        return -EINVAL;
    if (plan->budget_seconds <= 0)
        return jt_fail(-EINVAL, "--budget '%.50s' leaves no time", budget);
    if (!isnan(plan->fail_above) && !baseline)
        return jt_fail(-EINVAL, "--fail-above needs something to judge by: add --baseline FILE");
    if (plan->absolute && plan->rounds == 1)
        return jt_fail(-EINVAL,
                       "one run tells nothing of scatter: a baseline needs --runs 2 or more");
    return 0;
}

static struct jt_words words_of(struct jt_call *call, const struct jt_option *option)
{
    struct jt_words words;

    words.items = jt_call_options(call, option, &words.count);
    return words;
}

static int check_keys(const struct jt_comparison *comparison)
{
    for (size_t i = 0; comparison->plan.absolute && i < comparison->count; i++)
        for (size_t j = 0; j < i; j++)
            if (jt_equal(comparison->candidates[i].key, comparison->candidates[j].key))
                return jt_fail(-EINVAL, "a baseline cannot tell two of '%.200s' apart; use --name",
                               comparison->candidates[i].key);
    return 0;
}

static int take_arguments(struct jt_call *call, struct jt_comparison *comparison)
{
    const struct jt_lineup lineup = {
        .commands = {(const char *const *)call->operands, call->operand_count},
        .names = words_of(call, &name_option),
        .prepares = words_of(call, &prepare_option),
        .cleanups = words_of(call, &cleanup_option),
        .scans = words_of(call, &scan_option)};
    int status = take_plan(call, &comparison->plan);

    if (status == 0)
        status = jt_comparison_line_up(comparison, &lineup);
    if (status == 0)
        status = check_keys(comparison);
    return status == -EINVAL ? jt_call_misused(call, status) : status;
}

/* One node's joules say nothing of a job's. */
static int check_launchers(struct jt_comparison *comparison)
{
    struct jt_launch launch;
    int status = 0;

    jt_launch_detect(&launch, comparison->arena);
    if (jt_launch_is_parallel(&launch) && !comparison->plan.this_node)
        return jt_fail(-EREMOTE,
                       "compare was started as rank %d of a parallel job, and would measure the "
                       "other ranks' work too. Put the launcher inside: jouletap compare 'mpirun "
                       "-n 4 ./a' 'mpirun -n 4 ./b'; or add --this-node if no other rank runs here",
                       launch.rank);
    for (size_t i = 0; i < comparison->count && status == 0; i++) {
        struct jt_candidate *candidate = &comparison->candidates[i];
        const char *instead = jt_line_for_all_nodes(comparison->arena, candidate->command);

        if (instead)
            status = jt_comparison_note_launcher(comparison, candidate, instead);
    }
    return status;
}

static int open_destinations(struct compare *compare)
{
    struct jt_call *call = compare->call;
    const struct jt_option *files[] = {&jt_json_option, &markdown_option, &html_option,
                                       &jt_svg_option,  &save_option,     NULL};
    int status = jt_call_check_distinct(call, files);
    bool quiet = false;

    for (size_t i = 0; i < JT_COUNT(formats) && status == 0; i++) {
        status = jt_call_open_target(call, formats[i].option, formats[i].kind, &compare->files[i]);
        quiet |= compare->files[i].stream && compare->files[i].fd == STDOUT_FILENO;
    }
    return status < 0 || quiet
               ? status
               : jt_destination_claim(&compare->text, jt_claim_for("-", NULL, JT_FAIL));
}

/* All that can be found wrong is, before any command runs. */
static int prepare(struct compare *compare)
{
    struct jt_call *call = compare->call;
    struct jt_comparison *comparison = &compare->comparison;
    const char *baseline = jt_call_option(call, &baseline_option);
    struct jt_meter_config config;
    int status = jt_call_meter_config(call, &config);

    if (status == 0)
        status = take_arguments(call, comparison);
    if (status == 0)
        status = check_launchers(comparison);
    if (status == 0)
        status = jt_call_rates(call, &compare->rates);
    if (status == 0 && baseline) {
        status = jt_baseline_read(&compare->baseline, &call->arena, baseline);
        comparison->baseline = &compare->baseline;
    }
    if (status == 0)
        status = open_destinations(compare);
    if (status < 0)
        return status;
    if (config.options.sysroot)
        setenv("JOULETAP_SYSROOT", config.options.sysroot, true);
    compare->sysroot = jt_or_empty(secure_getenv("JOULETAP_SYSROOT"));
    status = jt_call_open_meter(call, &config, &compare->meter);
    if (status == 0)
        status = jt_comparison_set_up(comparison, compare->meter, compare->sysroot,
                                      config.options.total);
    if (status == 0 && !isnan(comparison->plan.fail_above))
        status = jt_baseline_check_gate(comparison);
    return status;
}

/* ---- Results -------------------------------------------------------------------------------- */

static void show_output(struct jt_arena *arena, const struct jt_tail *tail)
{
    struct jt_page page = jt_page_for(STDERR_FILENO, stderr, arena);
    char text[sizeof tail->bytes + 1] = "";

    for (size_t i = 0; i < tail->length; i++)
        text[i] = tail->bytes[i] == '\0' || tail->bytes[i] == '\t' ? ' ' : tail->bytes[i];
    if (*text)
        jt_print(&page, JT_FAINT, "%s:\n", tail->cut ? "The end of its output" : "Its output");
    for (char *rest = text; rest && *rest;)
        jt_print(&page, JT_PLAIN, "  %s\n", strsep(&rest, "\n"));
}

static bool has_passed(const struct jt_comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (comparison->candidates[i].regressed)
            return false;
    return comparison->stop != JT_STOP_FAILED && comparison->stop != JT_STOP_INTERRUPTED;
}

/* One that cannot be written does not cost the others. Returns whether all were. */
static bool deliver(struct compare *compare)
{
    const struct jt_comparison *comparison = &compare->comparison;
    bool delivered = true;

    for (size_t i = 0; i <= JT_COUNT(formats); i++) {
        bool file = i < JT_COUNT(formats);
        struct jt_destination *out = file ? &compare->files[i] : &compare->text;

        if (!out->stream)
            continue;

        struct jt_page page = jt_destination_page(out, comparison->arena);

        if (file && formats[i].option == &save_option && !has_passed(comparison)) {
            jt_fail(-ECANCELED, "the baseline is not saved, since the comparison did not pass");
            jt_report_failure();
            continue;
        }
        page.unicode |= file;
        (file ? formats[i].write : jt_comparison_text)(&page, comparison);
        if (jt_destination_commit(out) < 0) {
            jt_report_failure();
            delivered = false;
        }
    }
    return delivered;
}

/* Each command ran all through the comparison, so all get its mean intensity. */
static void add_costs(struct compare *compare, struct jt_consumption usage)
{
    for (size_t i = 0; i < compare->comparison.count; i++) {
        struct jt_candidate *candidate = &compare->comparison.candidates[i];
        const struct jtap_energy energy = {.joules = candidate->joules.value,
                                           .plus_minus = jt_plus_minus(candidate->joules),
                                           .skew = candidate->joules.skew,
                                           .flags = candidate->flags};

        candidate->cost = jt_bill_for(&compare->call->arena, compare->rates, &energy, usage);
    }
}

/* Returns the exit status, or a failure that is yet to be reported. */
static int measure(struct compare *compare)
{
    struct jt_comparison *comparison = &compare->comparison;
    struct jt_shell *shell = &compare->shell;
    struct jt_gpu_watch *gpu_watch = NULL;
    int64_t began_ns = jt_now(NULL);
    int status = jt_shell_open(shell, comparison->arena);

    if (status == 0)
        status = jt_gpu_watch_start(&gpu_watch, compare->meter);
    if (status == 0)
        status = jt_comparison_measure(comparison, compare->meter, compare->sysroot, &shell->host);
    comparison->missed_gpus = jt_gpu_watch_finish(&gpu_watch, comparison->arena);
    for (size_t i = 0; comparison->missed_gpus && i < comparison->count; i++)
        comparison->candidates[i].flags |= JTAP_FLAG_PARTIAL;
    jt_shell_close(shell);
    if (status == -EREMOTE)
        return status;
    if (status < 0)
        jt_report_failure();
    if (status == -ECANCELED)
        show_output(comparison->arena, &shell->failed);
    if (jt_comparison_judge(comparison) < 0)
        return -ENOMEM;
    add_costs(compare, jt_usage_until_now(jt_seconds(jt_now(NULL) - began_ns)));
    if (comparison->best)
        return deliver(compare) && has_passed(comparison) ? 0 : JT_EXIT_FAILED;
    return status < 0 ? JT_EXIT_FAILED
                      : jt_fail(-EINTR, "interrupted before anything was measured");
}

static int compare_main(struct jt_call *call)
{
    struct compare compare = {.call = call, .comparison = {.arena = &call->arena}};
    int status = prepare(&compare);

    if (status == 0)
        status = measure(&compare);
    jtap_meter_close(compare.meter);
    jt_destination_discard(&compare.text);
    for (size_t i = 0; i < JT_COUNT(formats); i++)
        jt_destination_discard(&compare.files[i]);
    /* Only so does a shell learn that its script should stop too. */
    if (compare.shell.signal) {
        if (status < 0)
            jt_report_failure();
        jt_die_by(compare.shell.signal);
        return JT_EXIT_FAILED;
    }
    return status;
}

static const struct jt_option *const options[] = {&runs_option,
                                                  &budget_option,
                                                  &precision_option,
                                                  &warmup_option,
                                                  &repeat_option,
                                                  &scan_option,
                                                  &name_option,
                                                  &prepare_option,
                                                  &cleanup_option,
                                                  &ignore_option,
                                                  &jt_json_option,
                                                  &markdown_option,
                                                  &html_option,
                                                  &jt_svg_option,
                                                  &save_option,
                                                  &baseline_option,
                                                  &gate_option,
                                                  &this_node_option,
                                                  &jt_force_option,
                                                  &jt_interval_option,
                                                  JT_COST_OPTIONS,
                                                  JT_METER_OPTIONS,
                                                  NULL};

static const struct jt_example examples[] = {
    {"jouletap compare 'gzip -9 <data' 'zstd -9 <data'", "Which uses less, and is that for real?"},
    {"jouletap compare --scan threads 1,2,4,8 --svg p.svg './solver -j {threads}'",
     "Energy against the number of threads"},
    {"jouletap compare --baseline main.baseline --fail-above 5% ./benchmark",
     "In CI, after --save-baseline on the main branch"},
    {0},
};

const struct jt_command jt_compare_command = {
    .name = "compare",
    .summary = "Tell whether commands differ in energy, and by how much",
    .operands = "'COMMAND'...",
    .options = options,
    .examples = examples,
    .main = compare_main,
};
