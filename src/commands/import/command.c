/* jouletap import: a meter's log as a recording. */
#include "commands/common/meter_options.h"
#include "commands/common/progress.h"
#include "commands/common/targets.h"
#include "commands/import/formats.h"
#include "commands/import/import.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/text.h"
#include "output/destination.h"
#include "output/number.h"
#include "output/table.h"

#include <errno.h>
#include <unistd.h>

#define LONGEST_INTERVAL_SECONDS 1e7

static const struct jt_option output_option = {"--output", "-o", "FILE.jtap",
                                               "Write the recording here"};
static const struct jt_option format_option = {"--format", NULL, "NAME",
                                               "The tool that wrote it, or 'table' for any other"};
static const struct jt_option column_option = {"--column", NULL, "COLUMN",
                                               "Read this one, by name or number; may be repeated"};
static const struct jt_option unit_option = {"--unit", NULL, "UNIT",
                                             "W, mW, kW, J, Wh, kWh, V, A...; or one per column"};
static const struct jt_option increments_option = {"--increments", NULL, NULL,
                                                   "Each row has the energy since the one before"};
static const struct jt_option device_option = {"--device", NULL, "COLUMN",
                                               "The column that tells which device a row is of"};
static const struct jt_option only_option = {"--only", NULL, "DEVICE",
                                             "Read this device's rows; may be repeated"};
static const struct jt_option device_count_option = {"--device-count", NULL, "N",
                                                     "Rows are of this many devices, in turn"};
static const struct jt_option between_option = {"--between-rows", NULL, "WHAT",
                                                "hold, for rows written only on change; or gap"};
static const struct jt_option time_option = {"--time", NULL, "COLUMN", "The column with the time"};
static const struct jt_option time_format_option = {"--time-format", NULL, "PATTERN",
                                                    "Of its times, for strptime(3): '%y%m%d %T'"};
static const struct jt_option time_unit_option = {"--time-unit", NULL, "UNIT",
                                                  "Of its numbers: ns, us, ms, s, min, h or d"};
static const struct jt_option interval_option = {"--interval", NULL, "TIME",
                                                 "Rows are this far apart, whatever their times"};
static const struct jt_option start_option = {"--start", NULL, "DATE",
                                              "When the log began, as '2024-03-01 14:30:00'"};
static const struct jt_option order_option = {"--date-order", NULL, "ORDER",
                                              "dmy, mdy or ymd, for dates such as 01/02/2024"};
static const struct jt_option decimal_option = {"--decimal", NULL, "MARK",
                                                "point or comma, for numbers such as 1,234"};
static const struct jt_option separator_option = {"--separator", NULL, "CHARACTER",
                                                  "Between cells; also 'tab' or 'space'"};
static const struct jt_option encoding_option = {"--encoding", NULL, "NAME",
                                                 "If not UTF-8 or UTF-16, as 'iconv -l' names it"};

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

static int parse_notation(const struct jt_call *call, struct jt_sheet_hints *hints)
{
    const char *separator = jt_call_option(call, &separator_option);
    const char *order = jt_call_option(call, &order_option);
    int decimal = either(call, &decimal_option, "point .", "comma ,");

    if (decimal < 0)
        return decimal;
    hints->date_order = !order                           ? 0
                        : jt_title_matches(order, "dmy") ? JT_DAY_FIRST
                        : jt_title_matches(order, "mdy") ? JT_MONTH_FIRST
                                                         : JT_YEAR_FIRST;
    if (order && !jt_title_matches(order, "dmy|mdy|ymd"))
        return jt_fail(-EINVAL, "--date-order is 'dmy', 'mdy' or 'ymd', not '%.50s'", order);
    hints->encoding = jt_call_option(call, &encoding_option);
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
    hints->interval_ns = llround(seconds * 1e9);
    hints->sheet.time_unit_ns = unit ? jt_time_unit_ns(unit, strlen(unit)) : 0;
    if (unit && !hints->sheet.time_unit_ns)
        return jt_fail(-EINVAL, "--time-unit is ns, us, ms, s, min, h or d, not '%.50s'", unit);
    hints->sheet.time = jt_call_option(call, &time_option);
    hints->sheet.time_format = jt_call_option(call, &time_format_option);
    if (hints->sheet.time_format && strstr(hints->sheet.time_format, "%Z"))
        return jt_fail(-EINVAL, "--time-format cannot read a zone's name; write that in place of "
                                "%%Z, and set TZ before the command");
    hints->start = jt_call_option(call, &start_option);
    return hints->start ? JT_MIN(jt_text_moment("--start", hints->start, &(int64_t){0}), 0) : 0;
}

static int parse_format(struct jt_call *call, struct jt_log_hints *hints)
{
    const char *names = jt_any_table.name, *name = jt_call_option(call, &format_option);

    hints->format = name;
    if (!name || jt_equal(jt_format_for((char[]){""}, name)->name, name))
        return 0;
    for (const struct jt_log_format *format = jt_formats; format->name; format++)
        if (!strstr(names, format->name))
            names = jt_text_join(&call->arena, names, ", ", format->name);
    return jt_fail(-EINVAL, "--format '%.50s' is none of these: %s", name, names);
}

static int parse_rows(struct jt_call *call, struct jt_log_hints *hints)
{
    const char *count = jt_call_option(call, &device_count_option);
    int between = either(call, &between_option, "hold", "gap");
    uint64_t devices = 0;
    const char *end = count ? jt_parse_u64(count, &devices) : "";

    if (!end || *end || (count && devices < 1) || devices > JT_DEVICES_MAX)
        return jt_fail(-EINVAL, "--device-count is from 1 to %d, not '%.50s'", JT_DEVICES_MAX,
                       count);
    hints->device_count = (size_t)devices;
    hints->between = (enum jt_between_rows)JT_MAX(between, 0);
    hints->only = jt_call_options(call, &only_option, &hints->only_count);
    return hints->only ? JT_MIN(between, 0) : jt_fail_memory();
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
        if (!(jt_unit_given(hints->units[i]).scale > 0))
            return jt_fail(
                -EINVAL,
                "--unit is W, mW, uW, kW, megawatts, J, mJ, uJ, kJ, megajoules, Wh, mWh, "
                "kWh, megawatthours, V, mV, A, mA or uA, or a multiple such as 0.1W, "
                "not '%.50s'",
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
    if (status == 0)
        status = parse_format(call, &import->hints);
    if (status == 0)
        status = parse_rows(call, &import->hints);
    return status < 0 ? status : parse_notation(call, &import->hints.sheet);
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
    jt_print(&page, JT_PLAIN, " has %lld readings %sover %s%s\n", (long long)import->readings,
             import->format ? jt_text(import->arena, "of %s ", import->format) : "",
             jt_number_seconds(import->arena, import->seconds, 4),
             start_words(import->arena, description->begin_unix_ns));
    for (size_t i = 0; i < description->input_count; i++) {
        const struct jtap_channel_info *channel = description->inputs[i].channel;

        jt_table_row(&table);
        jt_table_cell(&table, JT_PLAIN, "%s", channel->domain);
        jt_table_cell(&table, JT_PLAIN, "%s", channel->label);
        jt_table_cell(&table, JT_FAINT, "%s, every %s",
                      channel->kind != JTAP_KIND_POWER             ? "energy"
                      : jt_text_ends_with(channel->name, ":power") ? "power, as a check"
                                                                   : "power",
                      jt_number_seconds(import->arena, channel->period_seconds, 3));
    }
    jt_table_print(&table);
    for (size_t i = 0; i < import->note_count; i++)
        jt_print(&page, JT_CAUTION, "note: %s\n", import->notes[i]);
    if (!description->begin_unix_ns)
        jt_print(&page, JT_FAINT,
                 "It has no date: 'report --with' needs --start here, or --offset there\n");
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
    jt_progress_end();
    return status < 0 ? jt_call_note_refusal(call, status) : tell(&import);
}

static const struct jt_option *const options[] = {
    &output_option,       &jt_force_option,   &format_option,   &column_option,
    &unit_option,         &increments_option, &device_option,   &only_option,
    &device_count_option, &between_option,    &time_option,     &time_format_option,
    &time_unit_option,    &interval_option,   &start_option,    &order_option,
    &decimal_option,      &separator_option,  &encoding_option, NULL};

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
