/* Reads the output of HPL, of its vendors' builds, and of hpcc. */
#include "analysis/green500/green500.h"

#include "analysis/table/notation.h"
#include "library/base/error.h"
#include "library/base/parse.h"

#include <stdio.h>

struct hpl_log {
    struct jt_csv csv;
    struct jt_hpl *hpl;
    size_t tests;
    bool in_table, failed;
    struct jt_extent around; /* hpcc's last time before the test, and its first after it */
};

/* "WR11C2R4  N  NB  P  Q  Time  Gflops". */
static void take_test(struct hpl_log *log, const char *line)
{
    const char *row = strstr(line, "WR") ? strstr(line, "WR") : strstr(line, "WC");
    int skipped = 0;
    char *end, *middle;

    if (!row || sscanf(row, "%*s %*u %*u %*u %*u%n", &skipped) < 0 || !skipped)
        return;

    double seconds = strtod(row + skipped, &middle), gflops = strtod(middle, &end);

    if (end > middle) {
        log->hpl->seconds = seconds;
        log->hpl->gflops = gflops;
        log->tests++;
    }
}

/* "Fri Sep 27 11:18:11 2024", which is local. */
static int take_edge(const struct hpl_log *log, const char *text, int64_t *ns)
{
    return jt_text_moment(log->csv.name, text + strspn(text, " "), ns) == JT_STAMP_MOMENT
               ? 0
               : jt_csv_fail(&log->csv, "the time of the core phase cannot be read");
}

static void take_clock(struct hpl_log *log, const char *digits)
{
    uint64_t seconds;

    if (jt_parse_u64(digits, &seconds) && seconds < UINT32_MAX && !log->around.to_ns)
        *(log->tests ? &log->around.to_ns : &log->around.from_ns) = (int64_t)seconds * JT_SECOND;
}

/* Anywhere in the line, since a launcher may put a rank or a time before it. */
static const char *after(const char *line, const char *words)
{
    const char *found = strstr(line, words);

    return found ? found + strlen(words) : NULL;
}

static int take_line(struct hpl_log *log, const char *line)
{
    const char *rest;

    if ((rest = after(line, "HPL_pdgesv() start time")))
        return take_edge(log, rest, &log->hpl->core.from_ns);
    if ((rest = after(line, "HPL_pdgesv() end time")))
        return take_edge(log, rest, &log->hpl->core.to_ns);
    if ((rest = after(line, "Current time (")))
        take_clock(log, rest);
    else if (strstr(line, "Gflops") || strstr(line, "tests with the following results"))
        log->in_table = strstr(line, "T/V");
    else if (log->in_table)
        take_test(log, line);
    log->failed |= log->in_table && strstr(line, "FAILED");
    return 0;
}

/*
 * HPL 2.0, as in hpcc, prints no times of its own. It makes the matrix once before solving and once
 * after, so the core phase lies near the middle of its section. hpcc's times are rounded down.
 */
static void place_in_section(struct jt_hpl *hpl, struct jt_extent around)
{
    int64_t length_ns = llround(hpl->seconds * 1e9);
    int64_t slack_ns = JT_MAX((around.to_ns + JT_SECOND - around.from_ns - length_ns) / 2, 1);

    hpl->core =
        (struct jt_extent){around.from_ns + slack_ns, around.from_ns + slack_ns + length_ns};
    hpl->slack_seconds = jt_seconds(slack_ns);
}

static int conclude(const struct hpl_log *log, const char *path)
{
    struct jt_hpl *hpl = log->hpl;

    if (log->tests == 0)
        return jt_fail(-ENODATA, "%.400s has no result of HPL: no row under 'T/V ... Gflops'",
                       path);
    if (log->tests > 1)
        return jt_fail(-EINVAL,
                       "%.400s has %zu runs of HPL; keep the lines of one, from 'T/V' to 'PASSED'",
                       path, log->tests);
    if (log->failed)
        return jt_fail(-EINVAL, "the run in %.400s failed its residual check", path);
    if (!(hpl->gflops > 0 && hpl->gflops < 1e15 && hpl->seconds >= 0 && hpl->seconds < 1e8))
        return jt_fail(-ERANGE, "%.400s has an impossible time or performance", path);
    if (!hpl->core.from_ns && log->around.from_ns && log->around.to_ns)
        place_in_section(hpl, log->around);
    if (!hpl->core.from_ns || !hpl->core.to_ns)
        return jt_fail(-ENODATA,
                       "%.400s lacks 'HPL_pdgesv() start time' or 'end time', which HPL prints "
                       "from version 2.1 on",
                       path);

    double apart = jt_seconds(hpl->core.to_ns - hpl->core.from_ns);

    if (fabs(apart - hpl->seconds) > 3 + hpl->seconds / 20)
        return jt_fail(-EINVAL,
                       "in %.400s the core phase took %.0f s, but its start and end are %.0f s "
                       "apart; if the clocks went back or forward, set TZ to the machine's zone",
                       path, hpl->seconds, apart);
    return 0;
}

int jt_hpl_read(struct jt_hpl *hpl, const char *path)
{
    struct hpl_log log = {.hpl = hpl};
    int status = jt_csv_open(&log.csv, path, NULL);

    *hpl = (struct jt_hpl){0};
    log.csv.separator = '\f'; /* so each line is one cell */
    log.csv.ignores_quotes = true;
    while (status >= 0 && (status = jt_csv_next(&log.csv)) > 0)
        status = take_line(&log, jt_csv_cell(&log.csv, 0));
    jt_csv_close(&log.csv);
    return status < 0 ? status : conclude(&log, path);
}
