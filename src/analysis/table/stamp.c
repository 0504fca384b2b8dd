/* The times in a column, whose rows settle what one alone leaves open. */
#include "analysis/table/notation.h"

#include <math.h>
#include <stdlib.h>

#define DAY_SECONDS 86400
/* Numbers are times since 1970 if that puts them between 2001 and 2100. */
#define EARLIEST_SECONDS 1e9
#define LATEST_SECONDS 4.1e9
#define SPREADSHEET_1970 25569 /* spreadsheets count days from 30 December 1899 */

int64_t jt_time_unit_ns(const char *text, size_t length)
{
    static const struct {
        const char *names;
        int64_t ns;
    } units[] = {
        {"ns nsec nanoseconds", 1},
        {"us usec µs μs micros microseconds", JT_MICROSECOND},
        {"ms msec millis millisecond milliseconds", JT_MILLISECOND},
        {"s sec secs second seconds", JT_SECOND},
        {"min mins minute minutes", JT_MINUTE},
        {"h hr hrs hour hours", JT_HOUR},
        {"d day days", JT_DAY},
    };

    for (size_t i = 0; i < JT_COUNT(units); i++)
        if (jt_is_among(text, length, units[i].names))
            return units[i].ns;
    return 0;
}

enum jt_stamp_kind jt_text_time_kind(const char *text, const char *pattern)
{
    struct jt_numeral numeral;
    enum jt_stamp_kind kind = jt_stamp_split(text, pattern, 0, &(struct jt_stamp){0});

    if (pattern || kind == JT_STAMP_MOMENT || !jt_text_number(text, &numeral) ||
        (*numeral.rest && !jt_time_unit_ns(numeral.rest, strlen(numeral.rest))))
        return kind;
    return JT_STAMP_NUMBER;
}

static inline const char *text_of(const struct jt_csv *csv, const struct jt_time_column *column,
                                  char joined[JT_STAMP_MAX])
{
    const char *text = jt_csv_cell(csv, column->number.column);

    if (!column->has_clock)
        return text;

    const char *clock = jt_csv_cell(csv, column->clock_column);

    if (!*text || !*clock || strlen(text) + strlen(clock) + 2 > JT_STAMP_MAX)
        return "";
    stpcpy(stpcpy(stpcpy(joined, text), " "), clock);
    return joined;
}

/* ---- The order of day, month and year ------------------------------------------------------- */

/* Leaves the column those orders that all of its dates can be read in. */
static int narrow_orders(const struct jt_csv *csv, struct jt_time_column *column)
{
    struct jt_csv all;
    struct jt_stamp stamp;
    char joined[JT_STAMP_MAX];
    int status = jt_csv_branch(&all, csv);

    while (column->orders & (column->orders - 1) && status >= 0 && (status = jt_csv_next(&all)) > 0)
        if (jt_stamp_split(text_of(&all, column, joined), NULL, column->orders, &stamp) >=
            JT_STAMP_DATE)
            column->orders = stamp.orders;
    jt_csv_close(&all);
    return status;
}

static int settle_day(const struct jt_csv *csv, struct jt_time_column *column, const char *text,
                      struct jt_stamp *stamp)
{
    static const char *const remedies[JT_ANY_ORDER + 1] = {
        [JT_DAY_FIRST | JT_MONTH_FIRST] = "give --date-order dmy or --date-order mdy",
        [JT_DAY_FIRST | JT_YEAR_FIRST] = "give --date-order dmy or --date-order ymd",
        [JT_MONTH_FIRST | JT_YEAR_FIRST] = "give --date-order mdy or --date-order ymd",
        [JT_ANY_ORDER] = "give --date-order dmy or --date-order mdy or --date-order ymd"};

    column->orders = stamp->orders & column->usual_order ? column->usual_order : stamp->orders;

    int status = csv->size ? narrow_orders(csv, column) : 0;

    /* Only with dashes is 24-03-01 as likely to have its year first as last. */
    if (text[2] != '-' && column->orders != JT_YEAR_FIRST)
        column->orders &= ~(unsigned)JT_YEAR_FIRST;
    jt_stamp_split(text, NULL, column->orders, stamp);
    if (status < 0 || !stamp->unclear)
        return status;
    return jt_csv_fail(csv, "in '%.40s' it is not clear which is the day; %s", text,
                       csv->has_options ? remedies[column->orders] : "write dates as 2024-01-31");
}

/* ---- From what is written to a time --------------------------------------------------------- */

/* Returns how many moments the local clock shows this time at: 0, 1 or, in the autumn, 2. */
static int find_local(time_t shown, const char *zone, time_t moments[2])
{
    int count = 0;

    for (int side = -1; side <= 1; side += 2) {
        struct tm near, local;
        time_t moment = shown + (time_t)side * DAY_SECONDS;

        localtime_r(&moment, &near);
        moment = shown - near.tm_gmtoff;
        localtime_r(&moment, &local);
        if (local.tm_gmtoff == near.tm_gmtoff && (count == 0 || moments[0] != moment) &&
            (!*zone || jt_equal(local.tm_zone, zone)))
            moments[count++] = moment;
    }
    return count;
}

static int place_minute(const struct jt_csv *csv, struct jt_time_column *column, const char *text,
                        struct jt_stamp *stamp)
{
    int status = stamp->unclear ? settle_day(csv, column, text, stamp) : 0;

    if (status < 0)
        return status;
    column->orders = stamp->orders;

    time_t shown = (time_t)(stamp->day + stamp->minute_ns / JT_SECOND);
    time_t moments[2] = {shown - (stamp->has_zone ? stamp->zone_seconds : column->zone_seconds)};
    int count = stamp->has_zone || (column->has_zone && !*stamp->zone_name)
                    ? 1
                    : find_local(shown, stamp->zone_name, moments);

    if (count == 0 || (count == 2 && !column->kind))
        return jt_csv_fail(
            csv, "'%.60s' %s in this machine's zone; name the log's before the command, as in %s",
            text, count ? "came twice" : "is no time",
            count ? "TZ=Etc/GMT-2" : "TZ=UTC or TZ=Europe/Berlin");

    /* Of two, the first that keeps the rows in their order. */
    int64_t step_ns = moments[column->falling] * JT_SECOND + stamp->second_ns - column->latest_ns;
    bool later = count == 2 && (column->falling ? step_ns <= 0 : step_ns < 0);

    column->minute_ns = moments[later] * JT_SECOND;
    return 0;
}

static int read_stamp(const struct jt_csv *csv, struct jt_time_column *column, const char *text,
                      int64_t *ns)
{
    struct jt_stamp stamp;
    enum jt_stamp_kind kind = jt_stamp_split(text, column->pattern, column->orders, &stamp);

    if (kind == JT_STAMP_NONE)
        return JT_STAMP_NONE;
    column->before_length = 0;
    if (kind == JT_STAMP_CLOCK) {
        if (stamp.two_part_clock && column->unit_ns == JT_SECOND)
            stamp.minute_ns /= 60;
        column->took_hours |= stamp.two_part_clock && !column->unit_ns;

        /* The day that brings it nearest to the time before; one back only if the rows go back. */
        int64_t behind_ns = column->kind == kind ? column->latest_ns - stamp.minute_ns : 0;

        behind_ns = column->falling ? behind_ns - JT_DAY / 2 : JT_MAX(behind_ns + JT_DAY / 2, 0);
        column->minute_ns = stamp.minute_ns + behind_ns / JT_DAY * JT_DAY;
        if (llabs(column->minute_ns) > 36500 * JT_DAY)
            return JT_STAMP_NONE;
    } else {
        int status = place_minute(csv, column, text, &stamp);

        if (status < 0)
            return status;
    }
    *ns = column->minute_ns + stamp.second_ns;
    if (stamp.seconds && (size_t)(stamp.seconds - text) < sizeof column->before &&
        strlen(stamp.after_seconds) < sizeof column->after) {
        column->before_length = (size_t)(stamp.seconds - text);
        memcpy(column->before, text, column->before_length);
        stpcpy(column->after, stamp.after_seconds);
    }
    /* Spreadsheets leave out a time of 0:00. */
    return (int)(kind == JT_STAMP_DATE ? JT_STAMP_MOMENT : kind);
}

static bool is_same_minute(const struct jt_time_column *column, const char *text, int64_t *ns)
{
    size_t length = column->before_length;

    if (!length || strncmp(text, column->before, length) != 0 || !jt_is_digit(text[length]))
        return false;
    text = jt_take_seconds(text + length, ns);
    if (*ns >= JT_MINUTE || *text != *column->after || (*text && !jt_equal(text, column->after)))
        return false;
    *ns += column->minute_ns;
    return true;
}

/* ---- Numbers as times ----------------------------------------------------------------------- */

static bool is_spreadsheet_day(double value)
{
    double seconds = (value - SPREADSHEET_1970) * DAY_SECONDS;

    return seconds >= EARLIEST_SECONDS && seconds < LATEST_SECONDS;
}

static int choose_unit(const struct jt_csv *csv, struct jt_time_column *column, double value)
{
    for (int64_t unit_ns = JT_SECOND; unit_ns && !column->unit_ns; unit_ns /= 1000)
        if (value * jt_seconds(unit_ns) >= EARLIEST_SECONDS &&
            value * jt_seconds(unit_ns) < LATEST_SECONDS)
            column->unit_ns = unit_ns;
    if (column->unit_ns)
        return 0;
    if (is_spreadsheet_day(value))
        return jt_csv_fail(csv, "'%.40s' may be seconds, or a spreadsheet's date in days%s",
                           jt_csv_cell(csv, column->number.column),
                           csv->has_options ? "; give --time-unit s or --time-unit d" : "");
    column->unit_ns = JT_SECOND;
    column->took_seconds = true;
    return 0;
}

/* Days in a spreadsheet are local, and only good to the millisecond. */
static int read_days(const struct jt_csv *csv, struct jt_time_column *column, double days,
                     int64_t *ns)
{
    int64_t ms = llround((days - SPREADSHEET_1970) * DAY_SECONDS * 1000);
    struct jt_stamp stamp = {.day = ms / 60000 * 60, .second_ns = ms % 60000 * JT_MILLISECOND};
    int status = place_minute(csv, column, jt_csv_cell(csv, column->number.column), &stamp);

    *ns = column->minute_ns + stamp.second_ns;
    return status < 0 ? status : JT_STAMP_MOMENT;
}

static int read_number(const struct jt_csv *csv, struct jt_time_column *column, int64_t *ns)
{
    struct jt_numeral numeral;
    int status = jt_cell_number(csv, &column->number, &numeral);

    if (status <= 0)
        return status;

    int64_t unit_ns =
        *numeral.rest ? jt_time_unit_ns(numeral.rest, strlen(numeral.rest)) : column->unit_ns;

    if (!unit_ns && !*numeral.rest) {
        status = choose_unit(csv, column, jt_numeral_value(&numeral));
        unit_ns = column->unit_ns;
    }
    if (status < 0 || !unit_ns)
        return JT_MIN(status, 0);

    double place_ns = jt_power_of_ten(numeral.exponent) * (double)unit_ns;
    double rough_ns = (double)numeral.digits * place_ns;

    if (unit_ns == JT_DAY && is_spreadsheet_day(jt_numeral_value(&numeral)))
        return read_days(csv, column, jt_numeral_value(&numeral), ns);
    if (JT_MAX(fabs(rough_ns), place_ns) >= LATEST_SECONDS * 1e9)
        return JT_STAMP_NONE;
    /* In whole numbers where they fit: a double has no room for nanoseconds since 1970. */
    *ns = numeral.exponent >= -9 && place_ns > 0.99 ? numeral.digits * llrint(place_ns)
                                                    : (int64_t)rough_ns;
    return (double)*ns >= EARLIEST_SECONDS * 1e9 ? JT_STAMP_MOMENT : JT_STAMP_NUMBER;
}

int jt_cell_time(const struct jt_csv *csv, struct jt_time_column *column, int64_t *ns)
{
    char joined[JT_STAMP_MAX];
    const char *text = text_of(csv, column, joined);
    int kind = (int)column->kind;

    if (!is_same_minute(column, text, ns)) {
        kind = column->numeric ? read_number(csv, column, ns) : JT_STAMP_NONE;
        if (kind == JT_STAMP_NONE) {
            column->numeric = jt_text_time_kind(text, column->pattern) == JT_STAMP_NUMBER;
            column->before_length = 0;
            kind =
                column->numeric ? read_number(csv, column, ns) : read_stamp(csv, column, text, ns);
        }
    }
    if (kind > 0) {
        if (column->kind && *ns != column->latest_ns)
            column->falling = *ns < column->latest_ns;
        column->kind = (enum jt_stamp_kind)kind;
        column->latest_ns = *ns;
    }
    return kind;
}

int jt_text_moment(const char *name, const char *text, int64_t *ns)
{
    struct jt_csv nowhere = {.name = name};
    enum jt_stamp_kind kind = jt_text_time_kind(text, NULL);
    int status =
        kind < JT_STAMP_DATE
            ? jt_csv_fail(&nowhere, "'%.60s' is not a time such as '2024-03-01 14:30:00'", text)
            : read_stamp(&nowhere, &(struct jt_time_column){0}, text, ns);

    return status < 0 ? status : (int)kind;
}
