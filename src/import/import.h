/*
 * Turns a meter's log into a recording, in constant memory: docs/import.md.
 * Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_IMPORT_IMPORT_H
#define JT_IMPORT_IMPORT_H

#include "base/arena.h"
#include "files/claim.h"
#include "import/notation.h"
#include "record/recording.h"

/* What the user has said of the log. All may be zero. Columns are names, or numbers from 1. */
struct jt_log_hints {
    const char *const *columns, *const *units; /* one unit for all, or one for each */
    size_t column_count, unit_count;
    const char *time, *device, *start;
    int64_t time_unit_ns, interval_ns;
    enum jt_date_order order;
    char separator, decimal;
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
    const struct jt_description *description;
    double seconds;
    int64_t readings;
    const char **notes; /* what was assumed or left out */
    size_t note_count;
};

/* After a failure, the target is as it was. */
int jt_import_log(struct jt_import *import);

/* Whether --unit can be this. */
bool jt_is_log_unit(const char *text);

#endif
