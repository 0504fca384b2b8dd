#include "library/sources/common/procfs.h"

#include "library/base/clock.h"
#include "library/base/parse.h"

#include <stdio.h>

struct procfs_column {
    const char *name; /* NULL leaves it out */
    enum jt_field_type type;
};

/* A row of numbers. Those that a newer kernel appends are called fieldN, counted from 1. */
struct row_layout {
    const struct procfs_column *columns;
    size_t count;
    enum jt_field_type appended_type;
};

/* Cuts the next word off `*text`; NULL at the end. */
static char *next_word(char **text)
{
    *text += strspn(*text, " \t\n");
    if (!**text)
        return NULL;

    char *word = *text;

    *text += strcspn(word, " \t\n");
    if (**text)
        *(*text)++ = '\0';
    return word;
}

static bool is_number(const char *word, uint64_t *value)
{
    const char *end = jt_parse_u64(word, value);

    if (!end)
        end = jt_parse_i64(word, (int64_t *)value);
    return end && !*end;
}

/* `text` starts at the column with index `first`. */
static void add_row(struct jt_fields *fields, const char *row, const struct row_layout *layout,
                    size_t first, char *text)
{
    const char *word;

    for (size_t i = first; (word = next_word(&text)); i++) {
        char name[32];
        struct procfs_column column = {name, layout->appended_type};
        uint64_t value;

        if (i < layout->count)
            column = layout->columns[i];
        else
            snprintf(name, sizeof name, "field%zu", i + 1);
        if (column.name && is_number(word, &value))
            jt_fields_add(fields, row, column.name, column.type, value);
    }
}

/* Cuts the next "KEY: VALUES" line off `*text` and returns its key; NULL at the end. */
static const char *next_keyed_line(char **text, char **values)
{
    for (char *line; (line = strsep(text, "\n"));) {
        char *colon = strrchr(line, ':');

        if (colon) {
            *colon = '\0';
            *values = colon + 1;
            return line + strspn(line, " ");
        }
    }
    return NULL;
}

void jt_scan_stat(struct jt_fields *fields, char *text)
{
    /* The kernel decides late whether a sleep was idle or iowait, and moves time between them. */
    static const struct procfs_column columns[] = {
        {"user", JT_FIELD_TICKS},
        {"nice", JT_FIELD_TICKS},
        {"system", JT_FIELD_TICKS},
        {"idle", JT_FIELD_WAVERING_TICKS},
        {"iowait", JT_FIELD_WAVERING_TICKS},
        {"irq", JT_FIELD_TICKS},
        {"softirq", JT_FIELD_TICKS},
        {"steal", JT_FIELD_TICKS},
        {"guest", JT_FIELD_TICKS},
        {"guest_nice", JT_FIELD_TICKS},
    };
    static const struct row_layout cpu = {columns, JT_COUNT(columns), JT_FIELD_TICKS};
    static const char *const counters[] = {"intr", "ctxt", "processes", "softirq"};

    for (char *line; (line = strsep(&text, "\n"));) {
        const char *row = next_word(&line);
        enum jt_field_type type = JT_FIELD_LEVEL;
        uint64_t value;

        if (!row)
            continue;
        if (jt_after(row, "cpu")) {
            add_row(fields, row, &cpu, 0, line);
            continue;
        }
        for (size_t i = 0; i < JT_COUNT(counters); i++)
            if (jt_equal(row, counters[i]))
                type = JT_FIELD_COUNT;
        /* Of intr and softirq this is the sum; thousands of nameless terms may follow. */
        if (is_number(next_word(&line), &value))
            jt_fields_add(fields, row, NULL, type, value);
    }
}

void jt_scan_meminfo(struct jt_fields *fields, char *text)
{
    char *values;
    uint64_t value;

    for (const char *key; (key = next_keyed_line(&text, &values));)
        if (is_number(next_word(&values), &value))
            jt_fields_add(fields, key, NULL,
                          jt_equal(values, "kB") ? JT_FIELD_LEVEL_KIB : JT_FIELD_LEVEL, value);
}

void jt_scan_net_dev(struct jt_fields *fields, char *text)
{
    enum {
        MOST_COLUMNS = 64
    };
    static const char *const directions[] = {"rx", "tx"};
    char names[MOST_COLUMNS][32];
    struct procfs_column columns[MOST_COLUMNS];
    struct row_layout layout = {columns, 0, JT_FIELD_COUNT};

    /* The second line names the columns: " face |bytes packets ...|bytes packets ...". */
    strsep(&text, "\n");

    char *header = strsep(&text, "\n");

    strsep(&header, "|");
    for (size_t i = 0; header && i < JT_COUNT(directions); i++) {
        char *words = strsep(&header, "|");

        for (const char *word; layout.count < MOST_COLUMNS && (word = next_word(&words));) {
            char *name = names[layout.count];

            snprintf(name, sizeof *names, "%s_%s", directions[i], word);
            columns[layout.count++] = (struct procfs_column){
                name, jt_equal(word, "bytes") ? JT_FIELD_BYTES : JT_FIELD_COUNT};
        }
    }

    char *values;

    for (const char *interface; (interface = next_keyed_line(&text, &values));)
        add_row(fields, interface, &layout, 0, values);
}

/* proc(5) counts from 1. */
#define FIELD(number) ((number)-1)

void jt_scan_task_stat(struct jt_fields *fields, char *text)
{
    /* The rest of the 52 are ids, addresses and signal masks. */
    static const struct procfs_column columns[52] = {
        [FIELD(10)] = {"minflt", JT_FIELD_COUNT},
        [FIELD(11)] = {"cminflt", JT_FIELD_COUNT},
        [FIELD(12)] = {"majflt", JT_FIELD_COUNT},
        [FIELD(13)] = {"cmajflt", JT_FIELD_COUNT},
        [FIELD(14)] = {"utime", JT_FIELD_TICKS},
        [FIELD(15)] = {"stime", JT_FIELD_TICKS},
        [FIELD(16)] = {"cutime", JT_FIELD_TICKS},
        [FIELD(17)] = {"cstime", JT_FIELD_TICKS},
        [FIELD(18)] = {"priority", JT_FIELD_LEVEL},
        [FIELD(19)] = {"nice", JT_FIELD_LEVEL},
        [FIELD(20)] = {"num_threads", JT_FIELD_LEVEL},
        [FIELD(22)] = {"starttime", JT_FIELD_LEVEL_TICKS},
        [FIELD(23)] = {"vsize", JT_FIELD_LEVEL_BYTES},
        [FIELD(24)] = {"rss", JT_FIELD_LEVEL_PAGES},
        [FIELD(39)] = {"processor", JT_FIELD_LEVEL},
        [FIELD(42)] = {"delayacct_blkio_ticks", JT_FIELD_TICKS},
        [FIELD(43)] = {"guest_time", JT_FIELD_TICKS},
        [FIELD(44)] = {"cguest_time", JT_FIELD_TICKS},
    };
    static const struct row_layout layout = {columns, JT_COUNT(columns), JT_FIELD_LEVEL};
    /* The name comes unescaped, and may hold parentheses, blanks and newlines. */
    char *name_end = strrchr(text, ')');

    if (!name_end)
        return;

    bool zombie = jt_after(name_end, ") Z") != NULL;

    add_row(fields, "stat", &layout, FIELD(3), name_end + 1);
    /* The kernel gives a zombie's memory as 0, even while its other threads run on. */
    for (size_t i = 0; zombie && i < fields->count; i++)
        fields->items[i].unknown = fields->items[i].type == JT_FIELD_LEVEL_BYTES ||
                                   fields->items[i].type == JT_FIELD_LEVEL_PAGES;
}

void jt_scan_task_io(struct jt_fields *fields, char *text)
{
    char *values;
    uint64_t value;

    for (const char *key; (key = next_keyed_line(&text, &values));) {
        bool bytes = strstr(key, "char") || strstr(key, "bytes");

        if (is_number(next_word(&values), &value))
            jt_fields_add(fields, "io", key, bytes ? JT_FIELD_BYTES : JT_FIELD_COUNT, value);
    }
}

void jt_scan_process_status(struct jt_fields *fields, char *text)
{
    char *values;
    uint64_t value;

    /* Sizes only: the other numbers are ids, masks, or counts of the main thread alone. */
    for (const char *key; (key = next_keyed_line(&text, &values));)
        if (!jt_after(key, "Name") && is_number(next_word(&values), &value) &&
            jt_equal(values, "kB"))
            jt_fields_add(fields, "status", key, JT_FIELD_LEVEL_KIB, value);
}

/*
 * The file's own run time lags by up to a scheduler tick, and covers one thread. A CPU clock is
 * the same count, current, and for a process summed over all threads that it ever had.
 */
static void scan_schedstat(struct jt_fields *fields, char *text, const struct row_layout *layout,
                           const clockid_t *clock)
{
    bool accounting_off = jt_after(text, "0 0 0") != NULL;
    struct timespec run;

    add_row(fields, "schedstat", layout, 0, text);
    for (size_t i = 0; i < fields->count; i++)
        fields->items[i].unknown = accounting_off;
    if (clock && clock_gettime(*clock, &run) == 0)
        jt_fields_add(fields, "schedstat", "run", JT_FIELD_NANOSECONDS,
                      (uint64_t)(run.tv_sec * JT_SECOND + run.tv_nsec));
}

void jt_scan_process_schedstat(struct jt_fields *fields, char *text)
{
    static const struct procfs_column columns[] = {
        {"main_run", JT_FIELD_NANOSECONDS},
        {"main_wait", JT_FIELD_NANOSECONDS},
        {"main_timeslices", JT_FIELD_COUNT},
    };
    static const struct row_layout layout = {columns, JT_COUNT(columns), JT_FIELD_COUNT};
    clockid_t clock;

    scan_schedstat(fields, text, &layout,
                   clock_getcpuclockid(fields->pid, &clock) == 0 ? &clock : NULL);
}

void jt_scan_thread_schedstat(struct jt_fields *fields, char *text)
{
    static const struct procfs_column columns[] = {
        {NULL, JT_FIELD_NANOSECONDS},
        {"wait", JT_FIELD_NANOSECONDS},
        {"timeslices", JT_FIELD_COUNT},
    };
    static const struct row_layout layout = {columns, JT_COUNT(columns), JT_FIELD_COUNT};

    scan_schedstat(fields, text, &layout, &(clockid_t){CLOCK_THREAD_CPUTIME_ID});
}
