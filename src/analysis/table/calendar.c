/* One date or time, as written. stamp.c finds out what it means in its column. */
#include "analysis/table/notation.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void add_day(struct jt_stamp *stamp, struct tm date, unsigned orders)
{
    struct tm midnight = {.tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday};
    time_t seconds = timegm(&midnight);

    if (!orders || midnight.tm_mday != date.tm_mday || date.tm_year < 70 || date.tm_year >= 200)
        return;
    stamp->unclear |= stamp->orders && stamp->day != seconds;
    stamp->day = seconds;
    stamp->orders |= orders;
}

/* Returns false if there is something, and it is no date. */
static bool take_date(const char *text, unsigned orders, struct jt_stamp *stamp)
{
    static const struct {
        const char *pattern;
        unsigned orders;
    } dates[] = {
        {"%Y-%m-%d", JT_ANY_ORDER},   {"%Y%m%d", JT_ANY_ORDER},     {"%d-%b-%Y", JT_ANY_ORDER},
        {"%b-%d-%Y", JT_ANY_ORDER},   {"%Y-%b-%d", JT_ANY_ORDER},   {"%d-%b-%y", JT_ANY_ORDER},
        {"%b-%d-%y", JT_ANY_ORDER},   {"%d-%m-%Y", JT_DAY_FIRST},   {"%d-%m-%y", JT_DAY_FIRST},
        {"%m-%d-%Y", JT_MONTH_FIRST}, {"%m-%d-%y", JT_MONTH_FIRST}, {"%y-%m-%d", JT_YEAR_FIRST},
    };
    char parts[2 * JT_STAMP_MAX] = "", *out = parts;
    bool dotted = strcspn(text, ".") <= 2; /* as only those write who put the day first */

    /* Its numbers and names, with a dash between each two. */
    for (size_t length; *text; text += JT_MAX(length, 1)) {
        length = strspn(text, jt_is_digit(*text) ? JT_DIGITS : JT_LETTERS);
        if (!length && !strchr(" -/.,_'[]", *text))
            return false;
        if (length && !jt_is_among(text, length, "at st nd rd th") &&
            strptime(text, "%a", &(struct tm){0}) != text + length)
            out = mempcpy(out == parts ? out : stpcpy(out, "-"), text,
                          length - jt_is_among(text, length, "sept"));
    }
    for (size_t i = 0; i < JT_COUNT(dates) && out - parts >= 6; i++) {
        struct tm date = {0};

        if (strptime(parts, dates[i].pattern, &date) == out && (i != 1 || out - parts == 8))
            add_day(stamp, date, dates[i].orders & orders & ~stamp->orders);
        if (dotted && stamp->orders)
            break;
    }
    return stamp->orders || out == parts;
}

/* "9:30", "09:30:15.25" or "093015". Returns NULL if it is none. */
static const char *take_clock(const char *at, struct jt_stamp *stamp, bool compact)
{
    struct tm clock = {0};
    char *colon = NULL;
    /* A stopwatch's hours go beyond a day. */
    long hours = compact ? 0 : strtol(at, &colon, 10);

    at = strptime(compact ? at : colon, compact ? "%H%M" : ":%M", &clock);
    if (!at || hours > 9999)
        return NULL;
    if (!compact && (*at == '.' || *at == ',') && jt_is_digit(at[1]) && jt_is_digit(colon[1])) {
        stamp->minute_ns = hours * JT_MINUTE; /* a spreadsheet's "12:46.5" */
        return jt_take_seconds(colon + 1, &stamp->second_ns);
    }
    stamp->minute_ns = (hours + clock.tm_hour) * JT_HOUR + clock.tm_min * JT_MINUTE;
    if (compact ? jt_is_digit(*at) : *at == ':' && jt_is_digit(at[1])) {
        stamp->seconds = at + !compact;
        at = stamp->after_seconds = jt_take_seconds(stamp->seconds, &stamp->second_ns);
    }
    stamp->two_part_clock = !stamp->seconds;
    return stamp->second_ns < JT_MINUTE + JT_SECOND && !jt_is_digit(*at) ? at : NULL;
}

static const char *take_offset(const char *sign, int *seconds)
{
    struct tm offset = {0};
    const char *end = strptime(sign + 1, "%H", &offset);

    if (end && jt_is_digit(end[*end == ':']))
        end = strptime(end + (*end == ':'), "%M", &offset);
    *seconds = (*sign == '+' ? 60 : -60) * (offset.tm_hour * 60 + offset.tm_min);
    return offset.tm_hour <= 14 ? end : NULL;
}

/* "PM", "Z", "+02:00" and "CET". Of a range, the end is dropped. */
static const char *take_suffixes(const char *at, struct jt_stamp *stamp)
{
    for (size_t length; at; at += length) {
        at += strspn(at, " \u00a0\u202f");
        length = strspn(at, JT_LETTERS);
        if (jt_after(at, "- ") && strchr(at, ':'))
            return "";
        if ((*at == '+' || *at == '-') && jt_is_digit(at[1])) {
            stamp->has_zone = true;
            return take_offset(at, &stamp->zone_seconds);
        }
        if (jt_is_among(at, length, "am pm"))
            stamp->minute_ns =
                stamp->minute_ns % (12 * JT_HOUR) + ((*at | 0x20) == 'p') * (12 * JT_HOUR);
        else if (jt_is_among(at, length, "z utc gmt"))
            stamp->has_zone = true;
        else if (length > 2 && length < sizeof stamp->zone_name && at[length - 1] == 'T')
            memcpy(stamp->zone_name, at, length);
        else
            break;
    }
    return at;
}

static enum jt_stamp_kind split_by_pattern(const char *text, const char *pattern,
                                           struct jt_stamp *stamp)
{
    const char *seconds = strstr(pattern, "%S") ? strstr(pattern, "%S") : strstr(pattern, "%T");
    char whole[JT_STAMP_MAX], plain[JT_STAMP_MAX];
    struct tm time = {.tm_gmtoff = INT32_MIN};

    /* Cuts the fraction from both. */
    if (seconds && seconds - pattern < JT_STAMP_MAX / 2) {
        int length = snprintf(whole, sizeof whole, "%.*s", (int)(seconds - pattern) + 2, pattern);
        const char *end = strptime(text, whole, &(struct tm){0});

        if (!end)
            return JT_STAMP_NONE;
        stamp->seconds = end - 1 - (end - text > 1 && jt_is_digit(end[-2]));
        stamp->after_seconds = jt_take_seconds(stamp->seconds, &stamp->second_ns);
        snprintf(whole + length, sizeof whole - (size_t)length, "%s",
                 seconds + (seconds[2] && jt_after(seconds + 3, "%f") ? 5 : 2));
        snprintf(plain, sizeof plain, "%.*s%s", (int)(end - text), text, stamp->after_seconds);
        text = plain;
        pattern = whole;
    }
    if (!*text || !(text = strptime(text, pattern, &time)) || *text)
        return JT_STAMP_NONE;
    stamp->minute_ns = time.tm_hour * JT_HOUR + time.tm_min * JT_MINUTE;
    stamp->second_ns = time.tm_sec * JT_SECOND + stamp->second_ns % JT_SECOND;
    stamp->has_zone = time.tm_gmtoff != INT32_MIN || strchr(pattern, 'Z');
    stamp->zone_seconds = time.tm_gmtoff != INT32_MIN ? (int)time.tm_gmtoff : 0;
    add_day(stamp, time, JT_ANY_ORDER);
    return !time.tm_mday ? JT_STAMP_CLOCK : stamp->orders ? JT_STAMP_MOMENT : JT_STAMP_NONE;
}

enum jt_stamp_kind jt_stamp_split(const char *text, const char *pattern, unsigned orders,
                                  struct jt_stamp *stamp)
{
    size_t digits = strspn(text, JT_DIGITS), length = strlen(text);
    bool compact =
        jt_after(text, "20") &&
        (digits == 14 || (digits == 8 && length > 12 && strspn(text + 9, JT_DIGITS) > 3));
    const char *clock = compact ? text + 8 + (digits == 8) : strchrnul(text, ':'), *rest = "";
    char date[JT_STAMP_MAX];

    *stamp = (struct jt_stamp){0};
    if (length + 2 > sizeof date)
        return JT_STAMP_NONE;
    if (pattern)
        return split_by_pattern(text, pattern, stamp);
    while (!compact && *clock && clock > text && jt_is_digit(clock[-1]))
        clock--;
    if (*clock &&
        (*clock == ':' || !(rest = take_suffixes(take_clock(clock, stamp, compact), stamp))))
        return JT_STAMP_NONE;
    length = (size_t)(clock - text);
    length -= *clock && length > 1 && (clock[-1] | 0x20) == 't' && jt_is_digit(clock[-2]);
    stpcpy(stpcpy(mempcpy(date, text, length), " "), rest);
    if (!take_date(date, orders ? orders : JT_ANY_ORDER, stamp) ||
        (stamp->orders && stamp->minute_ns > JT_DAY))
        return JT_STAMP_NONE;
    if (!stamp->orders)
        return *clock ? JT_STAMP_CLOCK : JT_STAMP_NONE;
    return *clock ? JT_STAMP_MOMENT : JT_STAMP_DATE;
}

void jt_time_column_take_zone(struct jt_time_column *column, const char *title)
{
    const char *name =
        strcasestr(title, "UTC") ? strcasestr(title, "UTC") : strcasestr(title, "GMT");

    if (!name)
        return;

    const char *sign = name + 3 + (name[3] == ' ');

    if (jt_after(sign, "−"))
        sign += 2; /* the last byte of a long minus */
    column->has_zone = !*sign || !strchr("+-\x92", *sign) || !jt_is_digit(sign[1]) ||
                       take_offset(sign, &column->zone_seconds);
}
