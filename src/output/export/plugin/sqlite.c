/* The plug-in that writes SQLite. The file is thrown away on failure, so it needs no journal. */
#include "output/export/plugin.h"

#include "config.h"

#include <errno.h>
#include <math.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

struct database {
    sqlite3 *connection;
    sqlite3_stmt *insert;
    const struct jt_column *columns;
    char *why;
};

static int check(const struct database *database, int result)
{
    if (result == SQLITE_OK || result == SQLITE_DONE)
        return 0;

    /* "disk I/O error" says less than the system's own words do. */
    int error = result == SQLITE_FULL ? ENOSPC : result == SQLITE_IOERR ? errno : 0;

    if (!*database->why)
        snprintf(database->why, JT_PLUGIN_WHY_MAX, "%s",
                 error ? strerror(error) : sqlite3_errstr(result));
    return -EIO;
}

static int execute(const struct database *database, const char *sql)
{
    return check(database,
                 sql ? sqlite3_exec(database->connection, sql, NULL, NULL, NULL) : SQLITE_NOMEM);
}

static int connect_to(const char *path, int flags, sqlite3 **connection)
{
    /* Its count of bytes in use takes a lock at each of the allocations that every row makes. */
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    /* No other connection changes the file, and Lustre and NFS may have no locks. */
    return sqlite3_open_v2(path, connection, flags | SQLITE_OPEN_NOMUTEX, "unix-none");
}

static int open_database(void **file, const char *path, char *why)
{
    struct database *database = *file = calloc(1, sizeof *database);

    if (!database) {
        snprintf(why, JT_PLUGIN_WHY_MAX, "out of memory");
        return -ENOMEM;
    }
    database->why = why;

    int status = check(database, connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE,
                                            &database->connection));

    if (status < 0)
        return status;
    return execute(database, "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

static int begin_table(void *file, const struct jt_export_table *table)
{
    static const char *const types[] = {[JT_COLUMN_TEXT] = "TEXT",
                                        [JT_COLUMN_REAL] = "REAL",
                                        [JT_COLUMN_INTEGER] = "INTEGER",
                                        [JT_COLUMN_TIME] = "REAL"};
    struct database *database = file;
    /* The comment is kept, and shows in the schema. */
    char *create = sqlite3_mprintf("CREATE TABLE %s (\n  -- %s", table->name, table->about);
    char *insert = sqlite3_mprintf("INSERT INTO %s VALUES (", table->name);

    for (const struct jt_column *column = table->columns; column->name; column++) {
        create = sqlite3_mprintf("%z\n  %s %s%s", create, column->name, types[column->type],
                                 column[1].name ? "," : "\n)");
        insert = sqlite3_mprintf("%z?%s", insert, column[1].name ? "," : ")");
    }
    sqlite3_finalize(database->insert);
    database->insert = NULL;
    database->columns = table->columns;

    int status = execute(database, insert ? create : NULL);

    if (status == 0)
        status = check(database, sqlite3_prepare_v2(database->connection, insert, -1,
                                                    &database->insert, NULL));
    sqlite3_free(create);
    sqlite3_free(insert);
    return status;
}

/* An INTEGER column stores whole doubles as integers. */
static int bind(sqlite3_stmt *insert, int index, enum jt_column_type type, union jt_cell cell)
{
    if (type == JT_COLUMN_TEXT)
        return sqlite3_bind_text(insert, index, cell.text, -1, SQLITE_STATIC);
    if (type == JT_COLUMN_TIME)
        return sqlite3_bind_double(insert, index, (double)cell.ns / 1e9);
    return isfinite(cell.number) ? sqlite3_bind_double(insert, index, cell.number)
                                 : sqlite3_bind_null(insert, index);
}

static int add_row(void *file, const union jt_cell *cells)
{
    struct database *database = file;
    int result = sqlite3_reset(database->insert);

    for (int i = 0; result == SQLITE_OK && database->columns[i].name; i++)
        result = bind(database->insert, i + 1, database->columns[i].type, cells[i]);
    return check(database, result == SQLITE_OK ? sqlite3_step(database->insert) : result);
}

static int close_database(void *file)
{
    struct database *database = file;

    sqlite3_finalize(database->insert);

    int status = *database->why ? -EIO : execute(database, "COMMIT");
    int closed = check(database, sqlite3_close(database->connection));

    free(database);
    return status < 0 ? status : closed;
}

static bool creates_one_of(const char *sql, const struct jt_export_table *const *table)
{
    const char *rest = sql ? jt_after(sql, "CREATE TABLE ") : NULL;

    for (; rest && *table; table++) {
        const char *after_name = jt_after(rest, (*table)->name);

        if (after_name && jt_after(after_name, " (\n  -- "))
            return true;
    }
    return false;
}

static bool has_only(const char *path, const struct jt_export_table *const *tables)
{
    sqlite3 *connection = NULL;
    sqlite3_stmt *schema = NULL;
    int result = connect_to(path, SQLITE_OPEN_READONLY, &connection), count = 0;

    if (result == SQLITE_OK)
        sqlite3_prepare_v2(connection, "SELECT sql FROM sqlite_master", -1, &schema, NULL);
    while (schema && (result = sqlite3_step(schema)) == SQLITE_ROW &&
           creates_one_of((const char *)sqlite3_column_text(schema, 0), tables))
        count++;
    sqlite3_finalize(schema);
    sqlite3_close(connection);
    return result == SQLITE_DONE && count > 0;
}

JTAP_API extern const struct jt_table_plugin jt_plugin;

const struct jt_table_plugin jt_plugin = {
    JT_VERSION, open_database, begin_table, add_row, close_database, has_only,
};
