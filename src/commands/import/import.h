/*
 * Turns a meter's log into a recording, in constant memory: docs/import.md.
 * Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_IMPORT_IMPORT_H
#define JT_IMPORT_IMPORT_H

#include "analysis/table/sheet.h"
#include "library/base/arena.h"
#include "library/files/claim.h"
#include "library/record/recording.h"

enum {
    JT_DEVICES_MAX = 256
};

enum jt_between_rows {
    JT_BETWEEN_UNKNOWN,
    JT_BETWEEN_HOLD,
    JT_BETWEEN_GAP,
};

/* What the user has said of the log. All may be zero. Columns are names, or numbers from 1. */
struct jt_log_hints {
    struct jt_sheet_hints sheet;
    const char *const *columns, *const *units; /* one unit for all, or one for each */
    const char *const *only;                   /* devices */
    size_t column_count, unit_count, only_count, device_count;
    const char *format, *device, *start;
    int64_t interval_ns;
    enum jt_between_rows between;
    bool increments;
};

struct jt_import {
    /* Set by the caller. */
    const char *log, *target;
    enum jt_if_refused if_refused;
    struct jt_log_hints hints;
    struct jt_arena *arena;
    /* Called now and then, if it is set. A failure ends the work. */
    int (*progress)(void *context, const char *task, double done);
    void *context;

    /* Results. */
    const char *recording; /* its path */
    const char *format;
    const struct jt_description *description;
    double seconds;
    int64_t readings;
    const char **notes; /* what was assumed or left out; the recording has them too */
    size_t note_count;
};

/* After a failure, the target is as it was. */
int jt_import_log(struct jt_import *import);

#endif
