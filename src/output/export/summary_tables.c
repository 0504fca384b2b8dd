/* The tables that hold what `report` shows. */
#include "output/date.h"
#include "output/export/tables.h"

#include "analysis/words.h"
#include "library/base/clock.h"
#include "library/base/text.h"

#include <math.h>

#define FOREIGN_TEXT(rows, text) JT_TEXT(jt_export_text((rows)->export, text))
#define ENDS(amount) JT_NUMBER(jt_amount_low(amount)), JT_NUMBER(jt_amount_high(amount))
#define END_COLUMNS(low, high) \
    {low, JT_COLUMN_REAL},     \
    {                          \
        high, JT_COLUMN_REAL   \
    }

static int fill_job(struct jt_rows *rows)
{
    const struct jt_export *export = rows->export;
    const struct jt_summary *summary = export->summary;
    const struct jt_merge *job = export->job;
    double unknown = NAN;

    return JT_ROW(
        rows, JT_TEXT(export->command), JT_TEXT(jt_date_iso(export->arena, export->begin_unix_ns)),
        JT_TIME(export->from_ns), JT_TIME(export->to_ns), JT_NUMBER(summary->seconds),
        FOREIGN_TEXT(rows, summary->total.info.name), JT_NUMBER(summary->total.energy.joules),
        JT_NUMBER(summary->total.energy.plus_minus),
        JT_NUMBER(job ? jt_imbalance(&job->largest->balance) : unknown),
        JT_FLAGS(rows, summary->total.energy.flags), ENDS(jt_amount_of(&summary->total.energy)));
}

const struct jt_export_table jt_job_table = {
    "job",
    "The total of all nodes and steps, in one row. time_s leaves out the pauses between steps.",
    JT_COLUMNS({"command", JT_COLUMN_TEXT}, {"began_utc", JT_COLUMN_TEXT},
               {"start_s", JT_COLUMN_TIME}, {"end_s", JT_COLUMN_TIME}, {"time_s", JT_COLUMN_REAL},
               {"basis", JT_COLUMN_TEXT}, {"energy_j", JT_COLUMN_REAL},
               {"plus_minus_j", JT_COLUMN_REAL}, {"imbalance", JT_COLUMN_REAL},
               {"flags", JT_COLUMN_TEXT}, END_COLUMNS("low_j", "high_j")),
    fill_job,
    .of_whole = true,
};

static int fill_run(struct jt_rows *rows)
{
    const struct jt_export *export = rows->export;
    const struct jt_summary *summary = export->summary;
    const struct jt_activity *activity = &summary->activity;
    double unknown = NAN;

    return JT_ROW(
        rows, JT_TEXT(export->command), JT_TEXT(export->host),
        JT_TEXT(jt_date_iso(export->arena, export->begin_unix_ns)), JT_TIME(export->from_ns),
        JT_TIME(export->to_ns), FOREIGN_TEXT(rows, summary->total.info.name),
        JT_NUMBER(summary->total.energy.joules), JT_NUMBER(summary->total.energy.plus_minus),
        JT_NUMBER(summary->excerpt.truncated ? unknown : summary->exit_status),
        JT_NUMBER(summary->signal ? summary->signal : unknown), JT_NUMBER(activity->user_seconds),
        JT_NUMBER(activity->system_seconds), JT_NUMBER(activity->cpus),
        JT_NUMBER(activity->peak_memory_bytes), JT_NUMBER(activity->read_bytes),
        JT_NUMBER(activity->written_bytes), JT_NUMBER(activity->storage_read_bytes),
        JT_NUMBER(activity->storage_written_bytes), JT_NUMBER(summary->excerpt.lost_stretches),
        FOREIGN_TEXT(rows, export->description->writer),
        JT_FLAGS(rows, summary->total.energy.flags), ENDS(jt_amount_of(&summary->total.energy)));
}

const struct jt_export_table jt_run_table = {
    "run",
    "A row for each recording. All times in all tables count from began_utc.",
    JT_COLUMNS({"command", JT_COLUMN_TEXT}, {"host", JT_COLUMN_TEXT}, {"began_utc", JT_COLUMN_TEXT},
               {"start_s", JT_COLUMN_TIME}, {"end_s", JT_COLUMN_TIME}, {"basis", JT_COLUMN_TEXT},
               {"energy_j", JT_COLUMN_REAL}, {"plus_minus_j", JT_COLUMN_REAL},
               {"exit_status", JT_COLUMN_INTEGER}, {"signal", JT_COLUMN_INTEGER},
               {"user_time_s", JT_COLUMN_REAL}, {"system_time_s", JT_COLUMN_REAL},
               {"cpus", JT_COLUMN_INTEGER}, {"peak_memory_bytes", JT_COLUMN_INTEGER},
               {"read_bytes", JT_COLUMN_INTEGER}, {"written_bytes", JT_COLUMN_INTEGER},
               {"storage_read_bytes", JT_COLUMN_INTEGER},
               {"storage_written_bytes", JT_COLUMN_INTEGER}, {"lost_stretches", JT_COLUMN_INTEGER},
               {"writer", JT_COLUMN_TEXT}, {"flags", JT_COLUMN_TEXT},
               END_COLUMNS("low_j", "high_j")),
    fill_run,
    .of_whole = false,
};

static int fill_domains(struct jt_rows *rows)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < rows->export->domain_count; i++) {
        const struct jt_export_domain *domain = &rows->export->domains[i];
        const struct jtap_domain_info *info = &domain->result->info;
        const struct jtap_energy *energy = &domain->result->energy;

        status = JT_ROW(rows, JT_TEXT(domain->name), JT_TEXT(jt_role_name(domain->role)),
                        JT_NUMBER(energy->joules), JT_NUMBER(energy->plus_minus),
                        JT_NUMBER(energy->watts), JT_NUMBER(energy->peak_watts),
                        JT_NUMBER(energy->coverage), JT_NUMBER(energy->estimated_joules),
                        JT_TEXT(jt_method_name(energy->method)),
                        FOREIGN_TEXT(rows, energy->channel), FOREIGN_TEXT(rows, info->covers),
                        JT_TEXT(jt_point_name(info->point)), FOREIGN_TEXT(rows, info->reason),
                        JT_FLAGS(rows, energy->flags), ENDS(jt_amount_of(energy)));
    }
    return status;
}

const struct jt_export_table jt_domains_table = {
    "domains",
    "Each domain's result. Those with the role 'part' add up to the total; 'detail' overlaps.",
    JT_COLUMNS({"domain", JT_COLUMN_TEXT}, {"role", JT_COLUMN_TEXT}, {"energy_j", JT_COLUMN_REAL},
               {"plus_minus_j", JT_COLUMN_REAL}, {"power_w", JT_COLUMN_REAL},
               {"peak_power_w", JT_COLUMN_REAL}, {"coverage", JT_COLUMN_REAL},
               {"estimated_energy_j", JT_COLUMN_REAL}, {"method", JT_COLUMN_TEXT},
               {"channel", JT_COLUMN_TEXT}, {"covers", JT_COLUMN_TEXT}, {"point", JT_COLUMN_TEXT},
               {"reason", JT_COLUMN_TEXT}, {"flags", JT_COLUMN_TEXT},
               END_COLUMNS("low_j", "high_j")),
    fill_domains,
    .of_whole = false,
};

static int add_region(struct jt_rows *rows, const struct jt_region_result *region)
{
    const struct jt_export *export = rows->export;
    bool outside = region == &export->summary->regions.outside;
    uint32_t parent = outside ? JT_NO_REGION : export->regions[region->number].parent;
    const char *path = outside ? "outside regions" : export->regions[region->number].path;
    const char *unit = jt_export_text(export, region->unit);
    double unknown = NAN, work = unit ? region->work : unknown;
    int status = 0;

    for (size_t i = 0; status == 0 && i < export->domain_count; i++) {
        const struct jt_export_domain *domain = &export->domains[i];
        const struct jt_region_energy *share =
            domain->role == JT_ROLE_TOTAL ? &region->total : &region->domains[domain->index];

        status = JT_ROW(
            rows, JT_NUMBER(outside ? unknown : export->regions[region->number].id),
            JT_NUMBER(parent == JT_NO_REGION ? unknown : export->regions[parent].id), JT_TEXT(path),
            JT_TEXT(domain->name), JT_TEXT(jt_role_name(domain->role)),
            JT_NUMBER(outside ? unknown : (double)region->calls), JT_NUMBER(region->seconds),
            JT_NUMBER(region->thread_seconds), JT_NUMBER(share->energy.joules),
            JT_NUMBER(share->energy.plus_minus), JT_NUMBER(share->self_joules),
            JT_NUMBER(share->self_plus_minus), JT_NUMBER(share->energy.watts), JT_NUMBER(work),
            JT_TEXT(unit), JT_NUMBER(share->energy.joules / work),
            JT_FLAGS(rows, share->energy.flags | domain->flags), ENDS(jt_amount_of(&share->energy)),
            ENDS(jt_own_amount(share)), JT_NUMBER(share->energy.plus_minus / work));
    }
    return status;
}

static int fill_regions(struct jt_rows *rows)
{
    const struct jt_regions *regions = &rows->export->summary->regions;
    int status = 0;

    for (size_t i = 0; status == 0 && i < regions->count; i++)
        status = add_region(rows, &regions->list[i]);
    return status == 0 && regions->count ? add_region(rows, &regions->outside) : status;
}

const struct jt_export_table jt_regions_table = {
    "regions",
    "Each region in each domain. self_energy_j adds up to the domain's; energy_j has descendants.",
    JT_COLUMNS({"region_id", JT_COLUMN_INTEGER}, {"parent_id", JT_COLUMN_INTEGER},
               {"region", JT_COLUMN_TEXT}, {"domain", JT_COLUMN_TEXT}, {"role", JT_COLUMN_TEXT},
               {"calls", JT_COLUMN_INTEGER}, {"time_s", JT_COLUMN_REAL},
               {"thread_time_s", JT_COLUMN_REAL}, {"energy_j", JT_COLUMN_REAL},
               {"plus_minus_j", JT_COLUMN_REAL}, {"self_energy_j", JT_COLUMN_REAL},
               {"self_plus_minus_j", JT_COLUMN_REAL}, {"power_w", JT_COLUMN_REAL},
               {"work", JT_COLUMN_REAL}, {"work_unit", JT_COLUMN_TEXT},
               {"energy_per_unit_j", JT_COLUMN_REAL}, {"flags", JT_COLUMN_TEXT},
               END_COLUMNS("low_j", "high_j"), END_COLUMNS("self_low_j", "self_high_j"),
               {"per_unit_plus_minus_j", JT_COLUMN_REAL}),
    fill_regions,
    .of_whole = false,
};

static int fill_channels(struct jt_rows *rows)
{
    const struct jt_summary *summary = rows->export->summary;
    double unknown = NAN;
    int status = 0;

    for (size_t i = 0; status == 0 && i < summary->channel_count; i++) {
        const struct jt_channel_result *channel = &summary->channels[i];
        const struct jtap_channel_info *info = &channel->info;
        bool energy = jt_kind_gives_energy(info->kind), gauge = info->kind == JTAP_KIND_GAUGE;
        struct jt_amount joules =
            energy ? jt_amount_of(&channel->energy) : (struct jt_amount){NAN, NAN, 0};

        status = JT_ROW(
            rows, FOREIGN_TEXT(rows, info->name), FOREIGN_TEXT(rows, info->label),
            JT_TEXT(jt_kind_name(info->kind)),
            JT_NUMBER(energy ? channel->energy.joules : channel->value),
            JT_NUMBER(joules.plus_minus), JT_NUMBER(gauge ? channel->min : unknown),
            JT_NUMBER(gauge ? channel->mean : unknown), JT_NUMBER(gauge ? channel->max : unknown),
            FOREIGN_TEXT(rows, energy ? "J" : info->unit),
            JT_FLAGS(rows, info->flags | (energy ? channel->energy.flags : 0)), ENDS(joules));
    }
    return status;
}

const struct jt_export_table jt_channels_table = {
    "channels",
    "Each watched channel: its energy, a counter's rise, or a gauge's last value and range.",
    JT_COLUMNS({"channel", JT_COLUMN_TEXT}, {"label", JT_COLUMN_TEXT}, {"kind", JT_COLUMN_TEXT},
               {"value", JT_COLUMN_REAL}, {"plus_minus", JT_COLUMN_REAL}, {"min", JT_COLUMN_REAL},
               {"mean", JT_COLUMN_REAL}, {"max", JT_COLUMN_REAL}, {"unit", JT_COLUMN_TEXT},
               {"flags", JT_COLUMN_TEXT}, END_COLUMNS("low", "high")),
    fill_channels,
    .of_whole = false,
};

static int fill_limits(struct jt_rows *rows)
{
    const struct jt_limits *limits = &rows->export->summary->limits;
    struct jt_arena *arena = rows->export->arena;
    int status = 0;

    for (size_t i = 0; status == 0 && i < limits->count; i++) {
        const struct jt_limit_in_force *entry = &limits->list[i];

        status = JT_ROW(
            rows, JT_TEXT(jt_limit_name(arena, entry->limit)),
            JT_TEXT(jt_limit_domain(arena, entry->limit)), JT_NUMBER(entry->limit.value),
            JT_NUMBER(entry->usual), JT_TEXT(jt_limit_is_clock(entry->limit.kind) ? "Hz" : "W"),
            JT_NUMBER(entry->leased), JT_NUMBER(entry->partial), JT_NUMBER(entry->changed));
    }
    return status;
}

const struct jt_export_table jt_limits_table = {
    "limits",
    "Each limit on power or clocks that jouletap had set, or that was not the device's default.",
    JT_COLUMNS({"name", JT_COLUMN_TEXT}, {"domain", JT_COLUMN_TEXT}, {"value", JT_COLUMN_REAL},
               {"default_value", JT_COLUMN_REAL}, {"unit", JT_COLUMN_TEXT},
               {"leased", JT_COLUMN_INTEGER}, {"partial", JT_COLUMN_INTEGER},
               {"changed", JT_COLUMN_INTEGER}),
    fill_limits,
    .of_whole = false,
};

static int fill_notes(struct jt_rows *rows)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < rows->export->note_count; i++)
        status = JT_ROW(rows, JT_TEXT(rows->export->notes[i]));
    return status;
}

const struct jt_export_table jt_notes_table = {
    "notes",
    "What the flags mean, and all else that lessens the result.",
    JT_COLUMNS({"note", JT_COLUMN_TEXT}),
    fill_notes,
    .of_whole = true,
};
