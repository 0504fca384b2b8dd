/* A recording as tidy tables, for CSV and SQLite. The names of tables and columns never change. */
#ifndef JT_EXPORT_TABLES_H
#define JT_EXPORT_TABLES_H

#include "output/export/export.h"

enum {
    JT_MOST_COLUMNS = 32
};

enum jt_column_type {
    JT_COLUMN_TEXT,
    JT_COLUMN_REAL,
    JT_COLUMN_INTEGER,
    JT_COLUMN_TIME, /* nanoseconds, shown as seconds */
};

struct jt_column {
    const char *name;
    enum jt_column_type type;
};

/* NULL and NaN are unknown. */
union jt_cell {
    const char *text; /* printable UTF-8 */
    double number;    /* real or integer */
    int64_t ns;
};

struct jt_row_sink {
    void *context;
    int (*row)(void *context, const union jt_cell *cells);
};

struct jt_rows;

struct jt_export_table {
    const char *name;
    const char *about;
    const struct jt_column *columns; /* ends with an empty one */
    int (*fill)(struct jt_rows *rows);
    bool of_whole; /* it is filled once for a job, not for each of its recordings */
};

/* Ends with NULL. The first is the one that most people want. */
extern const struct jt_export_table *const jt_export_tables[];

/* Fails with a suggestion if there is none of that name. */
const struct jt_export_table *jt_export_table_named(const char *name);

/* With the columns that it has in this export: a job's say whose each row is. NULL on failure. */
const struct jt_export_table *jt_export_table_in(const struct jt_export *export,
                                                 const struct jt_export_table *table);

/* Takes a table as it is listed, and gives rows as jt_export_table_in() describes them. */
int jt_export_table_write(struct jt_export *export, const struct jt_export_table *table,
                          struct jt_row_sink sink);

/* ---- For the tables themselves -------------------------------------------------------------- */

#define JT_COLUMNS(...) ((const struct jt_column[]){__VA_ARGS__, {0}})

struct jt_rows {
    const struct jt_export *export;
    const char *task;
    struct jt_row_sink sink;
    const char *flag_names[JT_ALL_FLAGS + 1];
};

/* Each cell is made by one of these. */
#define JT_TEXT(value)  \
    {                   \
        .text = (value) \
    }
#define JT_NUMBER(value)          \
    {                             \
        .number = (double)(value) \
    }
#define JT_TIME(value) \
    {                  \
        .ns = (value)  \
    }
#define JT_FLAGS(rows, flags) JT_TEXT(jt_rows_flags(rows, flags))
#define JT_ROW(rows, ...) (rows)->sink.row((rows)->sink.context, (union jt_cell[]){__VA_ARGS__})

/* Their names, and those of the whole recording's flags, with spaces between. */
const char *jt_rows_flags(struct jt_rows *rows, unsigned flags);

extern const struct jt_export_table jt_job_table, jt_run_table, jt_domains_table, jt_regions_table,
    jt_channels_table, jt_limits_table, jt_notes_table, jt_functions_table, jt_lines_table;

#endif
