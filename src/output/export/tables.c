/* The list of tables, and those that run over time. */
#include "output/export/tables.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/suggest.h"
#include "library/base/text.h"
#include "output/export/calls.h"

#include <math.h>

const char *jt_rows_flags(struct jt_rows *rows, unsigned flags)
{
    flags = (flags | rows->export->flags) % JT_COUNT(rows->flag_names);

    const char **names = &rows->flag_names[flags];

    if (!*names) {
        *names = "";
        for (unsigned flag = 1; flag <= flags; flag <<= 1)
            if (flags & flag)
                *names = jt_text_join(rows->export->arena, *names, " ", jtap_flag_name(flag));
    }
    return *names;
}

typedef int item_rows(struct jt_rows *rows, const struct jt_item *item);

static int fill_from(struct jt_rows *rows, enum jt_item_kind kind, item_rows *add)
{
    struct jt_pass pass;
    struct jt_item item;
    int status = jt_pass_open(&pass, rows->export, rows->task, kind);

    while (status == 0 && (status = jt_pass_next(&pass, &item)) > 0)
        status = add(rows, &item);
    jt_pass_close(&pass);
    return status;
}

static int add_step(struct jt_rows *rows, const struct jt_item *item)
{
    const struct jt_step *step = &item->step;
    double seconds = jt_seconds(step->to_ns - step->from_ns);
    int status = 0;

    for (size_t i = 0; status == 0 && i < rows->export->domain_count; i++) {
        const struct jt_export_domain *domain = &rows->export->domains[i];
        double joules = jt_export_joules(domain, step->joules);
        bool gap = step->incomplete && (isnan(step->joules[domain->index]) || domain->is_sum);

        status = JT_ROW(rows, JT_TIME(step->from_ns), JT_TIME(step->to_ns), JT_TEXT(domain->name),
                        JT_TEXT(jt_role_name(domain->role)), JT_NUMBER(joules),
                        JT_NUMBER(joules / seconds),
                        JT_FLAGS(rows, domain->flags | (gap ? JTAP_FLAG_GAP : 0)));
    }
    return status;
}

static int fill_power(struct jt_rows *rows)
{
    return fill_from(rows, JT_STEP, add_step);
}

static const struct jt_export_table power_table = {
    "power",
    "Each domain in each step of time. Add up the role 'total' or the role 'part', nothing else.",
    JT_COLUMNS({"start_s", JT_COLUMN_TIME}, {"end_s", JT_COLUMN_TIME}, {"domain", JT_COLUMN_TEXT},
               {"role", JT_COLUMN_TEXT}, {"energy_j", JT_COLUMN_REAL}, {"power_w", JT_COLUMN_REAL},
               {"flags", JT_COLUMN_TEXT}),
    fill_power,
    .of_whole = false,
};

static int add_share(struct jt_rows *rows, const struct jt_item *item)
{
    const struct jt_share *share = &item->share;
    double seconds = jt_seconds(share->to_ns - share->from_ns);
    int status = 0;

    for (size_t i = 0; status == 0 && i < rows->export->domain_count; i++) {
        const struct jt_export_domain *domain = &rows->export->domains[i];
        double joules = jt_export_share(rows->export, domain, share);

        status = JT_ROW(rows, JT_TIME(share->from_ns), JT_TIME(share->to_ns),
                        JT_NUMBER(rows->export->regions[share->region].id),
                        JT_TEXT(rows->export->regions[share->region].path), JT_TEXT(domain->name),
                        JT_TEXT(jt_role_name(domain->role)), JT_NUMBER(joules),
                        JT_NUMBER(joules / seconds), JT_FLAGS(rows, domain->flags));
    }
    return status;
}

static int fill_region_power(struct jt_rows *rows)
{
    return rows->export->summary->regions.count ? fill_from(rows, JT_SHARE, add_share) : 0;
}

static const struct jt_export_table region_power_table = {
    "region_power",
    "Each region's own share of each domain over time, without its descendants'. Regions add up.",
    JT_COLUMNS({"start_s", JT_COLUMN_TIME}, {"end_s", JT_COLUMN_TIME},
               {"region_id", JT_COLUMN_INTEGER}, {"region", JT_COLUMN_TEXT},
               {"domain", JT_COLUMN_TEXT}, {"role", JT_COLUMN_TEXT},
               {"self_energy_j", JT_COLUMN_REAL}, {"self_power_w", JT_COLUMN_REAL},
               {"flags", JT_COLUMN_TEXT}),
    fill_region_power,
    .of_whole = false,
};

static int add_level(struct jt_rows *rows, const struct jt_item *item)
{
    const struct jt_level *level = &item->level;
    const struct jt_export_series *series = &rows->export->series[level->series];

    return JT_ROW(rows, JT_TIME(level->from_ns), JT_TIME(level->to_ns), JT_TEXT(series->name),
                  JT_NUMBER(level->value), JT_TEXT(series->unit), JT_FLAGS(rows, series->flags));
}

static int fill_channel_values(struct jt_rows *rows)
{
    return rows->export->description->series_count ? fill_from(rows, JT_LEVEL, add_level) : 0;
}

static const struct jt_export_table channel_values_table = {
    "channel_values",
    "Activity and watched channels over time: a gauge's level at end_s, or a mean rate.",
    JT_COLUMNS({"start_s", JT_COLUMN_TIME}, {"end_s", JT_COLUMN_TIME}, {"channel", JT_COLUMN_TEXT},
               {"value", JT_COLUMN_REAL}, {"unit", JT_COLUMN_TEXT}, {"flags", JT_COLUMN_TEXT}),
    fill_channel_values,
    .of_whole = false,
};

static int add_call(void *context, const struct jt_call_edge *edge)
{
    struct jt_rows *rows = context;
    const struct jt_export_thread *thread = &rows->export->threads[edge->thread];

    if (edge->begins)
        return 0;
    return JT_ROW(rows, JT_TIME(edge->begin_ns), JT_TIME(edge->at_ns),
                  JT_NUMBER(rows->export->regions[edge->region].id),
                  JT_TEXT(rows->export->regions[edge->region].path), JT_NUMBER(thread->pid),
                  JT_NUMBER(thread->tid), JT_NUMBER(edge->depth), JT_NUMBER(edge->cut),
                  JT_FLAGS(rows, 0));
}

static int fill_calls(struct jt_rows *rows)
{
    return jt_calls_write(rows->export, (struct jt_call_sink){rows, add_call});
}

static const struct jt_export_table calls_table = {
    "calls",
    "Each call of a region, if the run had --trace. 'cut' is 1 where only a part is known.",
    JT_COLUMNS({"start_s", JT_COLUMN_TIME}, {"end_s", JT_COLUMN_TIME},
               {"region_id", JT_COLUMN_INTEGER}, {"region", JT_COLUMN_TEXT},
               {"pid", JT_COLUMN_INTEGER}, {"tid", JT_COLUMN_INTEGER}, {"depth", JT_COLUMN_INTEGER},
               {"cut", JT_COLUMN_INTEGER}, {"flags", JT_COLUMN_TEXT}),
    fill_calls,
    .of_whole = false,
};

const struct jt_export_table *const jt_export_tables[] = {
    &power_table,        &jt_job_table,
    &jt_run_table,       &jt_domains_table,
    &jt_regions_table,   &jt_channels_table,
    &jt_limits_table,    &jt_notes_table,
    &region_power_table, &channel_values_table,
    &calls_table,        &jt_functions_table,
    &jt_lines_table,     NULL,
};

const struct jt_export_table *jt_export_table_named(const char *name)
{
    struct jt_suggestion suggestion = {.typed = name};

    for (const struct jt_export_table *const *table = jt_export_tables; *table; table++) {
        if (jt_equal((*table)->name, name))
            return *table;
        jt_suggestion_offer(&suggestion, (*table)->name);
    }
    jt_suggestion_fail(&suggestion, "table");
    return NULL;
}

/* ---- Writing -------------------------------------------------------------------------------- */

static size_t count_columns(const struct jt_export_table *table)
{
    size_t count = 0;

    while (table->columns[count].name)
        count++;
    return count;
}

const struct jt_export_table *jt_export_table_in(const struct jt_export *export,
                                                 const struct jt_export_table *table)
{
    if (!export->job || table->of_whole)
        return table;

    size_t count = count_columns(table);
    struct jt_export_table *wider = jt_arena_alloc(export->arena, sizeof *wider);
    struct jt_column *columns = jt_arena_alloc(export->arena, JT_MOST_COLUMNS * sizeof *columns);

    if (!wider || !columns) {
        jt_fail_memory();
        return NULL;
    }
    memcpy(columns, table->columns, count * sizeof *columns);
    columns[count] = (struct jt_column){"step", JT_COLUMN_TEXT};
    if (table != &jt_run_table)
        columns[count + 1] = (struct jt_column){"host", JT_COLUMN_TEXT};
    *wider = *table;
    wider->columns = columns;
    return wider;
}

struct filling {
    const struct jt_export_table *table;
    struct jt_row_sink sink;
    size_t count; /* of the table's own columns */
    union jt_cell cells[JT_MOST_COLUMNS];
};

static int widen_row(void *context, const union jt_cell *cells)
{
    struct filling *filling = context;

    memcpy(filling->cells, cells, filling->count * sizeof *cells);
    return filling->sink.row(filling->sink.context, filling->cells);
}

static int fill(void *context, const struct jt_export *export)
{
    struct filling *filling = context;
    struct jt_rows rows = {.export = export,
                           .task = jt_text(export->arena, "writing %s", filling->table->name),
                           .sink = export->step ? (struct jt_row_sink){filling, widen_row}
                                                : filling->sink};

    filling->cells[filling->count].text = export->step;
    filling->cells[filling->count + 1].text = export->host;

    int status = filling->table->fill(&rows);

    return export->arena->exhausted ? jt_fail_memory() : status;
}

int jt_export_table_write(struct jt_export *export, const struct jt_export_table *table,
                          struct jt_row_sink sink)
{
    struct filling filling = {.table = table, .sink = sink, .count = count_columns(table)};

    return table->of_whole ? fill(&filling, export) : jt_export_each(export, fill, &filling);
}
