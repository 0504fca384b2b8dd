/* jouletap import: a meter's log as a recording. */
#include "import/import.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/meter_options.h"
#include "cli/progress.h"
#include "cli/targets.h"
#include "output/destination.h"
#include "output/number.h"
#include "output/table.h"

#include <errno.h>
#include <unistd.h>

#define LONGEST_INTERVAL_SECONDS 1e7

static const struct jt_option output_option = {"--output", "-o", "FILE.jtap",
                                               "Write the recording here"};
static const struct jt_option column_option = {"--column", NULL, "COLUMN",
                                               "Read this one, by name or number; may be repeated"};
static const struct jt_option unit_option = {"--unit", NULL, "UNIT",
                                             "W, mW, kW, J, Wh, kWh, V, A...; or one per column"};
static const struct jt_option increments_option = {"--increments", NULL, NULL,
                                                   "Each row has the energy since the one before"};
static const struct jt_option device_option = {"--device", NULL, "COLUMN",
                                               "The column that tells which device a row is of"};
static const struct jt_option time_option = {"--time", NULL, "COLUMN", "The column with the time"};
static const struct jt_option time_unit_option = {"--time-unit", NULL, "UNIT",
                                                  "Of its numbers: ns, us, ms, s, min, h or d"};
static const struct jt_option interval_option = {"--interval", NULL, "TIME",
                                                 "Rows are this far apart, whatever their times"};
static const struct jt_option start_option = {"--start", NULL, "DATE",
                                              "When the log began, as '2024-03-01 14:30:00'"};
static const struct jt_option order_option = {"--date-order", NULL, "ORDER",
                                              "dmy or mdy, for dates such as 01/02/2024"};
static const struct jt_option decimal_option = {"--decimal", NULL, "MARK",
                                                "point or comma, for numbers such as 1,234"};
static const struct jt_option separator_option = {"--separator", NULL, "CHARACTER",
                                                  "Between cells; also 'tab' or 'space'"};

/* ---- Arguments ------------------------------------------------------------------------------ */

/* Returns 0 if the option was not given, or 1 or 2 for its value. */
static int either(const struct jt_call *call, const struct jt_option *option, const char *first,
                  const char *second)
{
    const char *text = jt_call_option(call, option);

    if (!text || jt_is_among(text, strlen(text), first))
        return text != NULL;
    if (jt_is_among(text, strlen(text), second))
        return 2;
    return jt_fail(-EINVAL, "%s is '%.*s' or '%.*s', not '%.50s'", option->name,
                   (int)strcspn(first, " "), first, (int)strcspn(second, " "), second, text);
}

static int parse_notation(const struct jt_call *call, struct jt_log_hints *hints)
{
    const char *separator = jt_call_option(call, &separator_option);
    int order = either(call, &order_option, "dmy", "mdy");
    int decimal = either(call, &decimal_option, "point .", "comma ,");

    if (order < 0 || decimal < 0)
        return -EINVAL;
    hints->order = (enum jt_date_order)order;
    hints->decimal = "\0.,"[decimal];
    if (!separator)
        return 0;
    separator = jt_equal(separator, "tab") ? "\t" : jt_equal(separator, "space") ? " " : separator;
    hints->separator = *separator;
    if (strlen(separator) == 1 && !strchr("\"\r\n", *separator))
        return 0;
    return jt_fail(-EINVAL, "--separator is one character, 'tab' or 'space', not '%.50s'",
                   separator);
}

static int parse_times(const struct jt_call *call, struct jt_log_hints *hints)
{
    const char *unit = jt_call_option(call, &time_unit_option);
    const char *interval = jt_call_option(call, &interval_option);
    double seconds = 0;
    int status = interval ? jt_parse_time_option(&interval_option, interval, false, &seconds) : 0;

    if (status < 0)
        return status;
    if (interval && (seconds < 1e-9 || seconds > LONGEST_INTERVAL_SECONDS))
        return jt_fail(-ERANGE, "--interval '%.50s' is no time between readings", interval);
    hints->interval_ns = (int64_t)(seconds * 1e9 + 0.5);
    hints->time_unit_ns = unit ? jt_time_unit_ns(unit, strlen(unit)) : 0;
    if (unit && !hints->time_unit_ns)
        return jt_fail(-EINVAL, "--time-unit is ns, us, ms, s, min, h or d, not '%.50s'", unit);
    hints->time = jt_call_option(call, &time_option);
    hints->start = jt_call_option(call, &start_option);
    return hints->start ? JT_MIN(jt_text_moment("--start", hints->start, &(int64_t){0}), 0) : 0;
}

static int parse_columns(struct jt_call *call, struct jt_log_hints *hints)
{
    hints->columns = jt_call_options(call, &column_option, &hints->column_count);
    hints->units = jt_call_options(call, &unit_option, &hints->unit_count);
    hints->device = jt_call_option(call, &device_option);
    hints->increments = jt_call_option(call, &increments_option);
    if (!hints->columns || !hints->units)
        return jt_fail_memory();
    for (size_t i = 0; i < hints->unit_count; i++)
        if (!jt_is_log_unit(hints->units[i]))
            return jt_fail(-EINVAL,
                           "--unit is W, mW, uW, kW, J, mJ, uJ, kJ, Wh, mWh, kWh, V, mV, A, mA or "
                           "uA, not '%.50s'",
                           hints->units[i]);
    if (hints->unit_count > 1 && hints->unit_count != hints->column_count)
        return jt_fail(-EINVAL, "give one --unit, or one for each --column");
    return 0;
}

static int parse(struct jt_call *call, struct jt_import *import)
{
    import->log = call->operands[0];
    import->target = jt_call_option(call, &output_option);
    import->if_refused = jt_call_if_refused(call);
    if (call->operand_count != 1)
        return jt_fail(-EINVAL, "import takes one log, as in 'jouletap import LOG -o FILE.jtap'");
    if (!import->target)
        return jt_fail(-EINVAL, "import needs a place for the recording: -o FILE.jtap");
    if (jt_is_recording(import->log))
        return jt_fail(-EINVAL, "%.400s is a recording already", import->log);

    int status = parse_columns(call, &import->hints);

    if (status == 0)
        status = parse_times(call, &import->hints);
    return status < 0 ? status : parse_notation(call, &import->hints);
}

/* ---- What was understood -------------------------------------------------------------------- */

static const char *start_words(struct jt_arena *arena, int64_t unix_ns)
{
    time_t seconds = (time_t)(unix_ns / JT_SECOND);
    struct tm local;
    char text[64];

    if (!unix_ns || !localtime_r(&seconds, &local) ||
        !strftime(text, sizeof text, " from %Y-%m-%d %H:%M:%S %Z", &local))
        return "";
    return jt_text(arena, "%s", text);
}

static int tell(const struct jt_import *import)
{
    const struct jt_description *description = import->description;
    struct jt_destination out;
    int status = jt_destination_standard(&out, STDOUT_FILENO);

    if (status < 0)
        return status;

    struct jt_page page = jt_destination_page(&out, import->arena);
    struct jt_table table = {.page = &page, .layout = "  <   <   <"};

    jt_print(&page, JT_BOLD, "%s", import->recording);
    jt_print(&page, JT_PLAIN, " has %lld readings over %s%s\n", (long long)import->readings,
             jt_number_seconds(import->arena, import->seconds, 4),
             start_words(import->arena, description->begin_unix_ns));
    for (size_t i = 0; i < description->input_count; i++) {
        const struct jtap_channel_info *channel = description->inputs[i].channel;

        jt_table_row(&table);
        jt_table_cell(&table, JT_PLAIN, "%s", channel->domain);
        jt_table_cell(&table, JT_PLAIN, "%s", channel->label);
        jt_table_cell(&table, JT_FAINT, "%s, every %s",
                      channel->kind == JTAP_KIND_POWER ? "power" : "energy",
                      jt_number_seconds(import->arena, channel->period_seconds, 3));
    }
    jt_table_print(&table);
    for (size_t i = 0; i < import->note_count; i++)
        jt_print(&page, JT_CAUTION, "note: %s\n", import->notes[i]);
    return jt_destination_commit(&out);
}

static int import_main(struct jt_call *call)
{
    struct jt_progress progress;
    struct jt_import import = {
        .arena = &call->arena, .progress = jt_progress_show, .context = &progress};
    int status = parse(call, &import);

    if (status < 0)
        return jt_call_misused(call, status);
    progress = jt_progress_begin("");
    status = jt_import_log(&import);
    jt_progress_end(&progress);
    return status < 0 ? jt_call_note_refusal(call, status) : tell(&import);
}

static const struct jt_option *const options[] = {&output_option,     &jt_force_option,
                                                  &column_option,     &unit_option,
                                                  &increments_option, &device_option,
                                                  &time_option,       &time_unit_option,
                                                  &interval_option,   &start_option,
                                                  &order_option,      &decimal_option,
                                                  &separator_option,  NULL};

static const struct jt_example examples[] = {
    {"jouletap import wall.csv -o wall.jtap", "Columns and units come from the header"},
    {"jouletap import wall.txt -o wall.jtap --column 2 --unit W --interval 1s",
     "A log without a header or times"},
    {"jouletap report run.jtap --with wall.jtap", "The meter's joules for a run and its regions"},
    {0},
};

const struct jt_command jt_import_command = {
    .name = "import",
    .summary = "Turn a meter's log into a recording",
    .operands = "FILE",
    .options = options,
    .examples = examples,
    .main = import_main,
};
