/* jouletap compare: tells whether commands differ in energy. */
#include "commands/common/child.h"
#include "commands/common/cost_options.h"
#include "commands/common/launch/advice.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "commands/compare/arguments.h"
#include "commands/compare/baseline.h"
#include "commands/compare/output/compare.h"
#include "commands/compare/recordings.h"
#include "commands/compare/shell.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/meter/gpu_watch.h"
#include "output/destination.h"

#include <errno.h>
#include <stdlib.h>

enum {
    EXIT_INCONCLUSIVE = 3
};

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
    {&jt_markdown_option, &jt_markdown_kind, jt_comparison_markdown},
    {&jt_page_option, &jt_html_kind, jt_comparison_html},
    {&jt_csv_option, &jt_comparison_csv_kind, jt_comparison_csv},
    {&jt_svg_option, &jt_svg_kind, jt_comparison_svg},
    {&jt_save_baseline_option, &jt_baseline_kind, write_baseline},
    {NULL, NULL, jt_comparison_text},
};

_Static_assert(JT_COUNT(formats) <= JT_MOST_OUTPUTS, "");

struct compare {
    struct jt_call *call;
    struct jt_comparison comparison;
    struct jt_baseline baseline;
    struct jt_outputs outputs;
    struct jtap_meter *meter;
    const char *sysroot;
    const struct jt_rates *rates; /* or NULL */
    struct jt_lease *lease;
    struct jt_shell shell;
};

static bool is_of_files(const struct jt_comparison *comparison)
{
    return comparison->count > 0 && comparison->candidates->origin == JT_FROM_FILES;
}

/* Adds to the refusal of a launcher how its job can be judged. */
static int advise(const struct jt_comparison *comparison, int status)
{
    for (size_t i = 0; status == -EREMOTE && i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];
        bool in_script = !jt_line_for_all_nodes(comparison->arena, candidate->command);

        if (candidate->instead)
            return jt_fail(status, "%s. For the whole job, %s '%.160s'",
                           jt_text(comparison->arena, "%s", jtap_last_error()),
                           in_script ? "add --all-nodes, and have the script use" : "compare",
                           candidate->instead);
    }
    return status;
}

static int check_gate(const struct jt_comparison *comparison)
{
    return comparison->baseline && !isnan(comparison->plan.fail_above)
               ? jt_baseline_check_gate(comparison)
               : 0;
}

/* All that can be found wrong is, before any command runs. */
static int prepare(struct compare *compare)
{
    struct jt_call *call = compare->call;
    struct jt_comparison *comparison = &compare->comparison;
    const char *baseline = jt_call_option(call, &jt_baseline_option);
    struct jt_meter_config config;
    int status = jt_call_meter_config(call, &config);

    if (status == 0)
        status = jt_call_comparison(call, comparison);
    if (status == 0 && !is_of_files(comparison))
        status = advise(comparison, jt_comparison_check_launchers(comparison));
    if (status == 0)
        status = jt_call_rates(call, &compare->rates);
    if (status == 0 && baseline) {
        status = jt_baseline_read(&compare->baseline, &call->arena, baseline);
        comparison->baseline = &compare->baseline;
    }
    for (size_t i = 0; i < JT_COUNT(formats) && status == 0; i++)
        status = jt_outputs_add(&compare->outputs, call, formats[i].option, formats[i].kind);
    if (status < 0)
        return status;
    if (config.options.sysroot)
        setenv("JOULETAP_SYSROOT", config.options.sysroot, true);
    compare->sysroot = jt_or_empty(secure_getenv("JOULETAP_SYSROOT"));
    if (!jt_comparison_needs_meter(comparison))
        return check_gate(comparison);
    status = jt_call_open_meter(call, &config, &compare->meter);
    if (status == 0)
        status = jt_comparison_set_up(comparison, compare->meter, compare->sysroot,
                                      config.options.total);
    if (status == 0)
        status = jt_lease_open(&compare->lease, compare->meter);
    for (size_t i = 0; i < comparison->count && status == 0; i++)
        status = jt_lease_check(compare->lease, comparison->candidates[i].limits,
                                comparison->candidates[i].limit_count);
    return status < 0 ? status : check_gate(comparison);
}

/* ---- Results -------------------------------------------------------------------------------- */

static int exit_status_of(const struct jt_comparison *comparison)
{
    if (comparison->outcome == JT_REGRESSION || comparison->stop == JT_STOP_FAILED ||
        comparison->stop == JT_STOP_INTERRUPTED)
        return JT_EXIT_FAILED;
    return comparison->outcome == JT_INCONCLUSIVE && !comparison->baseline ? EXIT_INCONCLUSIVE : 0;
}

static bool deliver(struct compare *compare)
{
    const struct jt_comparison *comparison = &compare->comparison;
    struct jt_page page;

    for (size_t i = 0; i < JT_COUNT(formats); i++) {
        if (!jt_outputs_page(&compare->outputs, i, comparison->arena, &page))
            continue;
        if (formats[i].option == &jt_save_baseline_option && exit_status_of(comparison) != 0) {
            jt_destination_discard(&compare->outputs.of[i]);
            jt_fail(-ECANCELED, "the baseline is not saved, since the comparison did not pass");
            jt_report_failure();
        } else {
            formats[i].write(&page, comparison);
        }
    }
    return jt_outputs_commit(&compare->outputs);
}

/* Each command ran all through the comparison, so all get its mean intensity. Files get their own.
 */
static void add_costs(struct compare *compare, struct jt_consumption usage)
{
    for (size_t i = 0; i < compare->comparison.count; i++) {
        struct jt_candidate *candidate = &compare->comparison.candidates[i];
        const struct jtap_energy energy = {.joules = candidate->joules.value,
                                           .plus_minus = jt_plus_minus(candidate->joules),
                                           .skew = candidate->joules.skew,
                                           .flags = candidate->flags};

        if (candidate->origin == JT_FROM_FILES)
            usage = (struct jt_consumption){
                .zero_unix_ns = candidate->recorded.from_ns,
                .time = {0, candidate->recorded.to_ns - candidate->recorded.from_ns}};
        candidate->cost = jt_bill_for(&compare->call->arena, compare->rates, &energy, usage);
    }
}

static int measure(struct compare *compare)
{
    struct jt_comparison *comparison = &compare->comparison;
    struct jt_shell *shell = &compare->shell;
    struct jt_gpu_watch *gpu_watch = NULL;
    int status = jt_shell_open(shell, comparison->arena);

    shell->lease = compare->lease;
    if (status == 0 && compare->meter)
        status = jt_gpu_watch_start(&gpu_watch, compare->meter);
    if (status == 0)
        status = jt_comparison_measure(comparison, compare->meter, compare->sysroot, &shell->host);
    comparison->missed_gpus = jt_gpu_watch_finish(&gpu_watch, comparison->arena);
    for (size_t i = 0; comparison->missed_gpus && i < comparison->count; i++)
        comparison->candidates[i].flags |= JTAP_FLAG_PARTIAL;
    jt_shell_close(shell);
    return advise(comparison, status);
}

/* Returns the exit status, or a failure that is yet to be reported. */
static int conclude(struct compare *compare)
{
    struct jt_comparison *comparison = &compare->comparison;
    int64_t began_ns = jt_now(NULL);
    int status = is_of_files(comparison) ? jt_comparison_read(comparison) : measure(compare);

    if (status == -EREMOTE || (status < 0 && is_of_files(comparison)))
        return status;
    if (status < 0)
        jt_report_failure();
    if (status == -ECANCELED)
        jt_shell_show_failed(&compare->shell);
    /* Without a meter, the setting is known only now. */
    if (!compare->meter && check_gate(comparison) < 0)
        return -EINVAL;
    if (comparison->basis.name && jt_comparison_judge(comparison) < 0)
        return -ENOMEM;
    add_costs(compare, jt_usage_until_now(jt_seconds(jt_now(NULL) - began_ns)));
    if (comparison->best)
        return deliver(compare) ? exit_status_of(comparison) : JT_EXIT_FAILED;
    return status < 0 ? JT_EXIT_FAILED
                      : jt_fail(-EINTR, "interrupted before anything was measured");
}

static int compare_main(struct jt_call *call)
{
    struct compare compare = {.call = call, .comparison = {.arena = &call->arena}};
    int status = prepare(&compare);

    if (status == 0)
        status = conclude(&compare);
    /* Each measurement has put its limits back, or else has failed. */
    jt_lease_abandon(compare.lease);
    jtap_meter_close(compare.meter);
    jt_outputs_discard(&compare.outputs);
    /* Only so does a shell learn that its script should stop too. */
    if (compare.shell.signal) {
        if (status < 0)
            jt_report_failure();
        jt_die_by(compare.shell.signal);
        return JT_EXIT_FAILED;
    }
    return status;
}

static const struct jt_example examples[] = {
    {"jouletap compare 'gzip -9 <data' 'zstd -9 <data'", "Which uses less, and is that for real?"},
    {"jouletap compare --scan threads 1,2,4,8 --svg p.svg './solver -j {threads}'",
     "Energy against the number of threads"},
    {"jouletap compare --scan N 1,2,4 'srun -N{N} jouletap run ./solver'",
     "Whole jobs, by number of nodes"},
    {"jouletap compare --scan cap default,300W,200W --limit gpu={cap} ./train",
     "Under each power cap, which is undone afterwards"},
    {"jouletap compare --region solve --per-unit old.jtap new.jtap",
     "Finished runs, by a region's joules per unit of work"},
    {"jouletap compare --fail-above 5% ./old ./new",
     "In CI: 1 for a regression, and 3 if that cannot be told"},
    {0},
};

const struct jt_command jt_compare_command = {
    .name = "compare",
    .summary = "Tell whether commands differ in energy, and by how much",
    .operands = "'COMMAND'... | RECORDING|FOLDER...",
    .options = jt_compare_options,
    .examples = examples,
    .main = compare_main,
};
