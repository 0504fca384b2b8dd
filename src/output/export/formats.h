/* The formats. Each is a file that defines a struct jt_export_format, and a line in formats.c. */
#ifndef JT_EXPORT_FORMATS_H
#define JT_EXPORT_FORMATS_H

#include "output/export/export.h"
#include "output/export/stage.h"

struct jt_export_format {
    const char *name;
    const char *extensions[4]; /* ends with NULL */
    bool draws_calls;
    /* Starts the stage and claims its files, before the recording is read. */
    int (*prepare)(const struct jt_export *export, struct jt_stage *stage);
    int (*write)(struct jt_export *export, struct jt_stage *stage);
};

extern const struct jt_export_format jt_csv_format, jt_sqlite_format, jt_perfetto_format,
    jt_otf2_format, jt_paraver_format;

/* By its name or, if that is NULL, by the extension of `out`. NULL on failure. */
const struct jt_export_format *jt_format_find(const char *name, const char *out);

/* A cell of printable text, which no spreadsheet will take for a formula. */
void jt_csv_put_text(FILE *stream, const char *text);

enum {
    JT_DECIMAL_MAX = 32
};

/* Writes value / 10^decimals, without needless zeros or a NUL, and returns the end. */
char *jt_put_decimal(char *text, int64_t value, int decimals);

#endif
