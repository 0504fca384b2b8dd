#include "commands/compare/arguments.h"

#include "commands/common/cost_options.h"
#include "commands/common/launch/advice.h"
#include "commands/common/meter_options.h"
#include "commands/common/share.h"
#include "commands/common/targets.h"
#include "commands/compare/candidates.h"
#include "commands/compare/recordings.h"
#include "library/base/clock.h"
#include "library/base/error.h"

#define FOR_THE_NODES "does not reach a job's nodes; give it to their 'jouletap run'"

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
    limit_option = {"--limit", NULL, "NAME=VALUE",
                    "Such as gpu=250W or gpu={cap}; may be repeated"},
    name_option = {"--name", NULL, "NAME", "What to call a command; once for each"},
    prepare_option = {"--prepare", NULL, "COMMAND", "Run this before each measurement"},
    cleanup_option = {"--cleanup", NULL, "COMMAND", "Run this after each, whatever happened"},
    ignore_option = {"--ignore-failure", "-i", NULL, "Go on when a command fails"},
    this_node_option = {"--this-node", NULL, NULL, "Judge this node, even if work runs on others"},
    all_nodes_option = {"--all-nodes", NULL, NULL,
                        "Judge the jobs in which a script has 'jouletap run'"},
    region_option = {"--region", NULL, "NAME", "Judge this region, and not the whole run"},
    per_unit_option = {"--per-unit", NULL, NULL, "Judge a region's joules per unit of work"},
    share_option = {"--share", NULL, NULL, "Judge the command's own share, beside other work"},
    gate_option = {"--fail-above", NULL, "PERCENT",
                   "Fail on such a rise from the first, or a baseline"};

const struct jt_option jt_markdown_option = {"--markdown", NULL, "FILE", "Also write Markdown"},
                       jt_page_option = {"--html", NULL, "FILE", "Also write a page with plots"},
                       jt_csv_option = {"--csv", NULL, "FILE", "Also write a table"},
                       jt_save_baseline_option = {"--save-baseline", NULL, "FILE",
                                                  "Keep the measurements, for --baseline"},
                       jt_baseline_option = {"--baseline", NULL, "FILE",
                                             "Also compare with kept measurements"};

const struct jt_option *const jt_compare_options[] = {&runs_option,
                                                      &budget_option,
                                                      &precision_option,
                                                      &warmup_option,
                                                      &repeat_option,
                                                      &scan_option,
                                                      &limit_option,
                                                      &name_option,
                                                      &prepare_option,
                                                      &cleanup_option,
                                                      &ignore_option,
                                                      &region_option,
                                                      &per_unit_option,
                                                      &share_option,
                                                      &jt_idle_option,
                                                      &all_nodes_option,
                                                      &this_node_option,
                                                      &gate_option,
                                                      &jt_save_baseline_option,
                                                      &jt_baseline_option,
                                                      &jt_json_option,
                                                      &jt_csv_option,
                                                      &jt_markdown_option,
                                                      &jt_page_option,
                                                      &jt_svg_option,
                                                      &jt_force_option,
                                                      &jt_interval_option,
                                                      JT_COST_OPTIONS,
                                                      JT_METER_OPTIONS,
                                                      NULL};

/* `options` end with NULL. */
static int refuse_any(const struct jt_call *call, const struct jt_option *const *options,
                      const char *reason)
{
    for (; *options; options++)
        if (jt_call_option(call, *options))
            return jt_fail(-EINVAL, "%s %s", (*options)->name, reason);
    return 0;
}

#define REFUSE_ANY(call, reason, ...) \
    refuse_any(call, (const struct jt_option *const[]){__VA_ARGS__, NULL}, reason)

static int take_plan(struct jt_call *call, struct jt_plan *plan)
{
    const char *budget = jt_call_option(call, &budget_option);
    bool hooked = jt_call_option(call, &prepare_option) || jt_call_option(call, &cleanup_option);
    bool baseline = jt_call_option(call, &jt_baseline_option);

    /* A hook may set up what one run uses up, so runs are then batched only on request. */
    *plan = (struct jt_plan){.warmups = 1,
                             .repeat = hooked,
                             .budget_seconds = 60,
                             .absolute = baseline || jt_call_option(call, &jt_save_baseline_option),
                             .ignore_failure = jt_call_option(call, &ignore_option),
                             .this_node = jt_call_option(call, &this_node_option),
                             .fail_above = NAN,
                             .seed = (uint64_t)jt_now(NULL),
                             .region = jt_call_option(call, &region_option),
                             .per_unit = jt_call_option(call, &per_unit_option),
                             .share = jt_call_option(call, &share_option),
                             .idle = jt_call_option(call, &jt_idle_option),
                             .total = jt_call_option(call, &jt_total_option),
                             .measured_only = jt_call_option(call, &jt_measured_only_option)};
    if (jt_call_count(call, &runs_option, 1, JT_MOST_ROUNDS, &plan->rounds) ||
        jt_call_count(call, &warmup_option, 0, MOST_REPEATS, &plan->warmups) ||
        jt_call_count(call, &repeat_option, 1, MOST_REPEATS, &plan->repeat) ||
        jt_call_percentage(call, &precision_option, &plan->precision) ||
        jt_call_percentage(call, &gate_option, &plan->fail_above) ||
        (budget && jt_parse_time_option(&budget_option, budget, false, &plan->budget_seconds)))
        return -EINVAL;
    if (plan->budget_seconds <= 0)
        return jt_fail(-EINVAL, "--budget '%.50s' leaves no time", budget);
    if (plan->share ? REFUSE_ANY(call, "cannot go with --share: a region has no share",
                                 &region_option, &per_unit_option)
                    : REFUSE_ANY(call, "is for --share", &jt_idle_option))
        return -EINVAL;
    if (plan->this_node && REFUSE_ANY(call, "cannot go with --this-node", &all_nodes_option))
        return -EINVAL;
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

/* ---- Where the measurements come from ------------------------------------------------------- */

static bool has_wrapper(const char *line)
{
    while ((line = strstr(line, "jouletap"))) {
        line += strlen("jouletap");
        line += strspn(line, "'\" \t\n\\");
        if (jt_after(line, "run ") || jt_after(line, "profile "))
            return true;
    }
    return false;
}

/* Wrappers are taken at their word if any launcher may leave this node, or if they hide the
 * markers. */
static void find_jobs(const struct jt_call *call, struct jt_comparison *comparison)
{
    bool all = jt_call_option(call, &all_nodes_option);
    bool wanted = jt_plan_has_region(&comparison->plan);

    for (size_t i = 0; i < comparison->count && !wanted && !comparison->plan.this_node; i++)
        wanted = jt_line_for_all_nodes(comparison->arena, comparison->candidates[i].command);
    for (size_t i = 0; i < comparison->count; i++)
        if (all || (wanted && has_wrapper(comparison->candidates[i].command)))
            comparison->candidates[i].origin = JT_FROM_JOB;
}

bool jt_comparison_needs_meter(const struct jt_comparison *comparison)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (comparison->candidates[i].origin == JT_FROM_METER)
            return true;
    return false;
}

static int find_origins(const struct jt_call *call, struct jt_comparison *comparison)
{
    struct jt_candidate *candidates = comparison->candidates;
    bool files = jt_names_recordings(candidates->command);

    for (size_t i = 0; i < comparison->count; i++) {
        if (jt_names_recordings(candidates[i].command) != files)
            return jt_fail(-EINVAL,
                           "'%.200s' holds recordings, and '%.200s' does not: compare takes either "
                           "commands or recordings",
                           candidates[files ? 0 : i].command, candidates[files ? i : 0].command);
        candidates[i].origin = files ? JT_FROM_FILES : JT_FROM_METER;
    }
    if (files)
        return REFUSE_ANY(call, "is for commands, and these are recordings", &runs_option,
                          &limit_option, &budget_option, &warmup_option, &repeat_option,
                          &prepare_option, &cleanup_option, &all_nodes_option, &this_node_option,
                          &jt_idle_option, &jt_interval_option, &jt_source_option,
                          &jt_all_gpus_option);
    find_jobs(call, comparison);
    for (size_t i = 0; i < comparison->count; i++)
        if (candidates[i].origin == JT_FROM_JOB && REFUSE_ANY(call, FOR_THE_NODES, &limit_option))
            return -EINVAL;
    if (jt_comparison_needs_meter(comparison))
        return 0;
    return REFUSE_ANY(call, FOR_THE_NODES, &jt_idle_option, &jt_interval_option, &jt_source_option,
                      &jt_all_gpus_option);
}

int jt_call_comparison(struct jt_call *call, struct jt_comparison *comparison)
{
    const struct jt_lineup lineup = {
        .commands = {(const char *const *)call->operands, call->operand_count},
        .names = words_of(call, &name_option),
        .prepares = words_of(call, &prepare_option),
        .cleanups = words_of(call, &cleanup_option),
        .limits = words_of(call, &limit_option),
        .scans = words_of(call, &scan_option)};
    int status = take_plan(call, &comparison->plan);

    if (status == 0)
        status = jt_comparison_line_up(comparison, &lineup);
    if (status == 0)
        status = check_keys(comparison);
    if (status == 0)
        status = find_origins(call, comparison);
    if (status == 0 && comparison->count == 1 && jt_call_option(call, &gate_option) &&
        !jt_call_option(call, &jt_baseline_option))
        status = jt_fail(-EINVAL, "--fail-above needs something to judge by: put the old command "
                                  "before the new one, or add --baseline FILE");
    if (status == 0) {
        comparison->may_share = jt_equal(jt_comparison_subject(comparison), "machine");
        comparison->plan.skip_idle = !comparison->may_share;
        comparison->plan.spare_share = comparison->may_share &&
                                       jt_comparison_gates_commands(comparison) &&
                                       !comparison->plan.absolute && !comparison->plan.total;
    }
    return status == -EINVAL ? jt_call_misused(call, status) : status;
}
