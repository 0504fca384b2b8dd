/* Every table in one database, through plugins/sqlite.c. */
#include "output/export/formats.h"
#include "output/export/plugin.h"

#include <errno.h>

static const struct jt_table_plugin *load(struct jt_arena *arena)
{
    return jt_plugin_load(arena, "export-sqlite", "the sqlite format",
                          "SQLite 3 (Debian: libsqlite3-dev)");
}

/* An export is one transaction, so the header's count of changes tells whether a user has added to
 * it. */
static int is_untouched_export(const struct jt_file_head *head)
{
    enum {
        CHANGE_COUNTER_AT = 24
    };

    if (head->size < 100 || memcmp(head->bytes + CHANGE_COUNTER_AT, "\0\0\0\1", 4) != 0)
        return false;

    JT_SCRATCH(arena);
    const struct jt_table_plugin *plugin = load(&arena);
    return plugin ? plugin->has_only(head->path, jt_export_tables) : -errno;
}

static const struct jt_file_kind kind = {"a database as jouletap exported it", ".sqlite",
                                         "SQLite format 3", .matches = is_untouched_export};

static int prepare_sqlite(const struct jt_export *export, struct jt_stage *stage)
{
    return load(export->arena) ? jt_stage_file(stage, &kind, false) : -errno;
}

static int write_sqlite(struct jt_export *export, struct jt_stage *stage)
{
    const struct jt_table_plugin *plugin = load(export->arena);
    char why[JT_PLUGIN_WHY_MAX] = "";
    void *file = NULL;
    int status = plugin ? plugin->open(&file, jt_stage_path(stage, ""), why) : -errno;

    for (size_t i = 0; file && status == 0 && jt_export_tables[i]; i++) {
        const struct jt_export_table *table = jt_export_tables[i];

        if (export->table && !jt_equal(export->table, table->name))
            continue;

        const struct jt_export_table *wide = jt_export_table_in(export, table);

        status = wide ? plugin->table(file, wide) : -errno;
        if (status == 0)
            status = jt_export_table_write(export, table, (struct jt_row_sink){file, plugin->row});
    }

    int closed = file ? plugin->close(file) : 0;

    status = status < 0 ? status : closed;
    return *why ? jt_stage_fail(stage, status, why) : status;
}

const struct jt_export_format jt_sqlite_format = {
    .name = "sqlite",
    .extensions = {".sqlite", ".sqlite3", ".db"},
    .prepare = prepare_sqlite,
    .write = write_sqlite,
};
