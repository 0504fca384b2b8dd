/* What the plug-ins export-sqlite.so and export-otf2.so define. */
#ifndef JT_EXPORT_PLUGIN_H
#define JT_EXPORT_PLUGIN_H

#include "output/export/tables.h"
#include "output/export/tracks.h"
#include "output/plugin.h"

/* Calls return 0, or a negative errno value after saying why in the buffer given to `open`. */
enum {
    JT_PLUGIN_WHY_MAX = 200
};

struct jt_table_plugin {
    const char *version;
    /* If it sets `file`, that needs closing even after a failure. */
    int (*open)(void **file, const char *path, char *why);
    /* The rows that follow are this table's. */
    int (*table)(void *file, const struct jt_export_table *table);
    int (*row)(void *file, const union jt_cell *cells);
    int (*close)(void *file);
    /* Whether the database has nothing but some of these tables, as `table` made them. */
    bool (*has_only)(const char *path, const struct jt_export_table *const *tables);
};

/* Once for a process. After any failure the file is abandoned, not closed. */
struct jt_trace_plugin {
    const char *version;
    int (*open)(void **file, const char *folder, const char *name, const struct jt_export *export,
                const char *result, char *why);
    /* For each recording: `begin`, values, edges, `end`. */
    int (*begin)(void *file, const struct jt_tracks *tracks);
    int (*value)(void *file, const struct jt_value *value);
    /* After all values, one thread at a time. Only `thread`, `at_ns`, `region` and `begins`. */
    int (*edge)(void *file, const struct jt_call_edge *edge);
    int (*end)(void *file);
    int (*close)(void *file);
};

#endif
