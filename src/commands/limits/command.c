/* jouletap limits: shows the limits that can be set, and undoes those that a killed run has left.
 */
#include "commands/common/limits/connection.h"
#include "commands/common/meter_options.h"
#include "commands/common/targets.h"
#include "library/base/error.h"
#include "library/base/scope.h"
#include "library/base/text.h"
#include "library/limits/journal.h"
#include "library/meter/settings.h"
#include "output/destination.h"
#include "output/limits.h"
#include "output/table.h"

#include <math.h>
#include <pwd.h>
#include <unistd.h>

static const struct jt_option restore_option = {
    "--restore", NULL, NULL, "First put back what a run that was killed has left"};

struct limits_overview {
    struct jt_arena *arena;
    const char *root;
    const char *recovered; /* NULL unless that was asked for */
    struct jt_control *controls;
    size_t count;
    struct jt_journal *journals;
    size_t journal_count;
};

static int gather(struct limits_overview *overview, bool restores)
{
    struct jt_guardian_line line;
    struct jt_guardian_answer answer;
    int status = jt_guardian_connect(&line, overview->arena, overview->root);

    if (status == 0 && restores) {
        status = jt_guardian_ask(&line, JT_REQUEST_RECOVER, &answer);
        overview->recovered = answer.text;
    }
    for (enum jt_limit_kind kind = JT_LIMIT_CPU; status == 0 && kind < JT_LIMIT_KINDS; kind++) {
        status = jt_guardian_ask(&line, jt_limit_kind_name(kind), &answer);
        for (size_t i = 0; status == 0 && i < answer.count; i++)
            JT_APPEND(overview->arena, overview->controls, overview->count, answer.controls[i]);
    }
    jt_guardian_hang_up(&line);
    overview->journal_count =
        jt_journals_read(&overview->journals, overview->arena, overview->root);
    return status == 0 && overview->arena->exhausted ? jt_fail_memory() : status;
}

/* NaN if it is not known, and INFINITY if there is none. */
static double present_value(const struct limits_overview *overview,
                            const struct jt_control *control)
{
    for (size_t i = 0; control->blind && i < overview->journal_count; i++)
        if (jt_limit_is_of(overview->journals[i].limit, control->found))
            return overview->journals[i].limit.value;
    return control->blind ? (double)NAN : control->found.value;
}

static const char *amount_words(struct jt_arena *arena, const struct jt_control *control,
                                double value)
{
    return isnan(value) ? "unknown" : jt_limit_amount(arena, control->found.kind, value);
}

static void add_control(struct jt_table *table, const struct limits_overview *overview,
                        const struct jt_control *control)
{
    struct jt_arena *arena = overview->arena;
    const char *now = amount_words(arena, control, present_value(overview, control));

    if (control->narrowed < control->found.value)
        now =
            jt_text(arena, "%s, in part %s", now, amount_words(arena, control, control->narrowed));
    jt_table_row(table);
    jt_table_cell(table, JT_PLAIN, "%s", jt_limit_name(arena, control->found));
    jt_table_cell(table, isfinite(control->narrowed) ? JT_BOLD : JT_PLAIN, "%s", now);
    jt_table_cell(table, JT_PLAIN, "%s", amount_words(arena, control, control->usual));
    if (control->lowest > 0 && control->lowest <= control->highest)
        jt_table_cell(table, JT_PLAIN, "%s to %s", amount_words(arena, control, control->lowest),
                      amount_words(arena, control, control->highest));
    else if (control->lowest < control->highest)
        jt_table_cell(table, JT_PLAIN, "up to %s", amount_words(arena, control, control->highest));
    else
        jt_table_skip(table, 1);
    jt_table_cell(table, JT_FAINT, "%s", control->driver);
}

/* Whether its device has a lease that a journal tells of. */
static bool is_leased(const struct limits_overview *overview, const struct jt_control *control)
{
    const char *domain = jt_limit_domain(overview->arena, control->found);

    for (size_t i = 0; control->busy && i < overview->journal_count; i++)
        if (jt_equal(domain, jt_limit_domain(overview->arena, overview->journals[i].limit)))
            return true;
    return false;
}

/* Each reason once, with the controls that have it. */
static void add_refusals(struct jt_table *table, const struct limits_overview *overview)
{
    for (size_t i = 0; i < overview->count; i++) {
        const char *why = overview->controls[i].refusal, *names = "";
        size_t first = i, alike = 0;

        for (size_t j = 0; why && j < overview->count; j++) {
            if (!jt_equal(why, jt_or_empty(overview->controls[j].refusal)))
                continue;
            first = JT_MIN(first, j);
            alike++;
            names = jt_text_join(overview->arena, names, ", ",
                                 jt_limit_name(overview->arena, overview->controls[j].found));
        }
        if (why && first == i && !is_leased(overview, &overview->controls[i]))
            jt_table_pair(
                table, JT_CAUTION, "refused",
                jt_text(overview->arena, "%s: %s", alike == overview->count ? "each" : names, why));
    }
}

static void add_lease(struct jt_table *table, const struct limits_overview *overview,
                      const struct jt_journal *journal)
{
    struct jt_arena *arena = overview->arena;
    const struct passwd *user = getpwuid(journal->user);
    bool orphaned = jt_journal_is_orphaned(arena, overview->root, journal);

    jt_table_pair(
        table, orphaned ? JT_BAD : JT_PLAIN, "lease",
        jt_text(arena, "%s, by process %d of %s%s", jt_limit_text(arena, journal->limit),
                journal->process, user ? user->pw_name : jt_text(arena, "user %u", journal->user),
                orphaned ? ", whose guardian has died: 'jouletap limits --restore' undoes it"
                         : ""));
}

static void print_text(const struct jt_page *page, const struct limits_overview *overview)
{
    static const char *const titles[] = {"limit", "now", "default", "can be set", "driver"};
    struct jt_table table = {.page = page, .layout = "  <   <   <   <   <"};
    struct jt_table notes = {.page = page, .layout = "  <  <"};

    jt_table_row(&table);
    for (size_t i = 0; i < JT_COUNT(titles); i++)
        jt_table_cell(&table, JT_FAINT, "%s", titles[i]);
    for (size_t i = 0; i < overview->count; i++)
        add_control(&table, overview, &overview->controls[i]);
    if (overview->count > 0)
        jt_table_print(&table);
    else
        jt_print(page, JT_PLAIN, "This machine offers no limits on power or clocks.\n");
    if (overview->recovered)
        jt_table_pair(&notes, JT_GOOD, "restore",
                      *overview->recovered ? overview->recovered : "no run has left anything");
    for (size_t i = 0; i < overview->journal_count; i++)
        add_lease(&notes, overview, &overview->journals[i]);
    add_refusals(&notes, overview);
    jt_table_print_paragraph(&notes);
}

static void write_json(FILE *stream, const struct limits_overview *overview)
{
    struct jt_json json = jt_json_document(stream);

    jt_json_array(&json, "controls", JT_JSON_BLOCK);
    for (size_t i = 0; i < overview->count; i++) {
        const struct jt_control *control = &overview->controls[i];
        struct jt_limit now = control->found;

        now.value = present_value(overview, control);
        jt_json_object(&json, NULL, JT_JSON_LINE);
        jt_limit_json(&json, now);
        jt_json_number(&json, "default", control->usual);
        jt_json_number(&json, "lowest", control->lowest > 0 ? control->lowest : (double)NAN);
        jt_json_number(&json, "highest", control->highest > 0 ? control->highest : (double)NAN);
        jt_json_number(&json, "step", control->step);
        jt_json_string(&json, "driver", control->driver);
        jt_json_bool(&json, "readable", !control->blind);
        jt_json_string(&json, "refusal", control->refusal);
        jt_json_end_object(&json);
    }
    jt_json_end_array(&json);
    jt_json_array(&json, "leases", JT_JSON_BLOCK);
    for (size_t i = 0; i < overview->journal_count; i++) {
        const struct jt_journal *journal = &overview->journals[i];

        jt_json_object(&json, NULL, JT_JSON_LINE);
        jt_limit_json(&json, journal->limit);
        jt_json_number(&json, "user", journal->user);
        jt_json_number(&json, "pid", journal->process);
        jt_json_number(&json, "guardian_pid", journal->guardian);
        jt_json_bool(&json, "orphaned",
                     jt_journal_is_orphaned(overview->arena, overview->root, journal));
        jt_json_end_object(&json);
    }
    jt_json_end_array(&json);
    jt_json_end_object(&json);
}

/* No meter is opened: a restore must not wait for sensors. */
static int limits_main(struct jt_call *call)
{
    JT_FINALLY(jt_destination_discard) struct jt_destination json = {0}, text = {0};
    struct jt_meter_config config;
    struct jt_settings settings;
    int status;

    if ((status = jt_call_meter_config(call, &config)) ||
        (status = jt_settings_resolve(&settings, &call->arena, &config)) ||
        (status = jt_call_open_target(call, &jt_json_option, &jt_json_kind, &json)) ||
        (status = jt_destination_standard(&text, STDOUT_FILENO)))
        return status;

    struct limits_overview overview = {.arena = &call->arena, .root = settings.sysroot};
    struct jt_page page = jt_destination_page(&text, &call->arena);
    bool json_replaces_text = json.fd == STDOUT_FILENO;

    if ((status = gather(&overview, jt_call_option(call, &restore_option))))
        return status;
    print_text(&page, &overview);
    if (json.stream)
        write_json(json.stream, &overview);
    status = jt_destination_commit(&json);
    return status || json_replaces_text ? status : jt_destination_commit(&text);
}

static const struct jt_option *const options[] = {&restore_option, &jt_json_option,
                                                  &jt_force_option, &jt_sysroot_option, NULL};

static const struct jt_example examples[] = {
    {"jouletap limits", "What can 'jouletap run --limit' set here, and what is set now?"},
    {"sudo jouletap limits --restore", "After a run and its guardian were both killed"},
    {0},
};

const struct jt_command jt_limits_command = {
    .name = "limits",
    .summary = "Show the limits on power and clocks, their ranges and their leases",
    .options = options,
    .examples = examples,
    .main = limits_main,
};
