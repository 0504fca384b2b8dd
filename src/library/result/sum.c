#include "library/result/sum_state.h"

#include "library/base/error.h"
#include "library/model/energy.h"
#include "library/model/parts.h"

#include <stdlib.h>

/* ---- Totals --------------------------------------------------------------------------------- */

static const char *united(struct jt_arena *arena, const char *set, const char *more)
{
    char part[JT_PART_MAX];

    if (!set || !*set)
        return copy(arena, more);
    while (set && more && (more = jt_parts_next(more, part)))
        if (!jt_parts_contain(set, part))
            set = jt_arena_print(arena, "%s,%s", set, part);
    return set;
}

void jt_total_add(struct jt_domain_result *total, const struct jt_domain_result *term,
                  struct jt_arena *arena)
{
    struct jtap_domain_info *info = &total->info;
    const struct jtap_domain_info *added = &term->info;
    bool readable = added->method != JTAP_METHOD_NONE;

    if (!info->name)
        total->energy = jt_energy_unknown(0, JTAP_METHOD_NONE);
    if (!info->name || (readable && info->method == JTAP_METHOD_NONE)) {
        *info = (struct jtap_domain_info){copy(arena, added->name),
                                          copy(arena, added->channel),
                                          copy(arena, added->covers),
                                          copy(arena, added->reason),
                                          added->method,
                                          added->point};
    } else if (readable) {
        info->name = jt_equal(info->name, added->name) ? info->name : JT_MIXED_BASIS;
        info->channel = same(info->channel, added->channel) ? info->channel : NULL;
        info->covers = united(arena, info->covers, added->covers);
        info->method = info->method == added->method ? info->method : JTAP_METHOD_SUM;
        info->point = info->point == added->point ? info->point : JTAP_POINT_UNKNOWN;
    }
    jt_energy_add(&total->energy, &term->energy);
}

void jt_total_close(struct jt_domain_result *total, double seconds, unsigned flags)
{
    if (!total->info.name)
        *total = (struct jt_domain_result){{.name = "none", .covers = ""},
                                           jt_energy_unknown(0, JTAP_METHOD_NONE)};
    close_energy(&total->energy, seconds, flags);
    total->energy.method = total->info.method;
    total->energy.channel = total->info.channel;
}

/* ---- Domains and bases ---------------------------------------------------------------------- */

/* NULL if there is no room. Terms are mostly alike, so the search begins after `previous`. */
static struct domain_sum *column_named(struct jt_sum *sum, const char *name, size_t previous)
{
    for (size_t i = 0, domains = sum->column_count - 1; i < domains; i++) {
        struct domain_sum *column = &sum->columns[1 + (previous + i) % domains];

        if (jt_equal(column->result.info.name, name))
            return column;
    }
    if (sum->column_count == JT_COUNT(sum->columns)) {
        sum->crowded = true;
        return NULL;
    }
    sum->columns[sum->column_count].number = sum->column_count;
    return &sum->columns[sum->column_count++];
}

static void add_to_column(struct jt_sum *sum, struct domain_sum *column,
                          const struct jt_domain_result *term)
{
    jt_total_add(&column->result, term, &sum->arena);
    column->terms++;
}

static void count_basis(struct jt_sum *sum, const struct jtap_domain_info *info,
                        struct jt_arena *scratch)
{
    bool has_parts = info->covers && !jt_equal(info->name, info->covers);
    const char *point = info->point == JTAP_POINT_AC ? " (AC)" : "";
    const char *words = has_parts
                            ? jt_arena_print(scratch, "%s (%s)%s", info->name, info->covers, point)
                            : jt_arena_print(scratch, "%s%s", info->name, point);
    size_t i = 0;

    if (!words || info->method == JTAP_METHOD_NONE)
        return;
    while (i < sum->basis_count && !jt_equal(sum->bases[i].words, words))
        i++;
    if (i == sum->basis_count && i < MOST_BASES)
        sum->bases[sum->basis_count++].words =
            i + 1 < MOST_BASES ? copy(&sum->arena, words) : "others";
    sum->bases[JT_MIN(i, MOST_BASES - 1)].terms++;
}

/* ---- All else ------------------------------------------------------------------------------- */

static void add_warning(struct jt_sum *sum, const char *warning)
{
    size_t *count = &sum->summary.regions.warning_count, i = 0;

    while (i < *count && !jt_equal(sum->warnings[i], warning))
        i++;
    if (i == *count && i < MOST_WARNINGS)
        sum->warnings[(*count)++] = copy(&sum->arena, warning);
}

static void add_activity(struct jt_activity *sum, const struct jt_activity *term)
{
    sum->user_seconds += term->user_seconds;
    sum->system_seconds += term->system_seconds;
    sum->cpus += term->cpus;
    if (isnan(term->peak_memory_bytes) || term->peak_memory_bytes > sum->peak_memory_bytes)
        sum->peak_memory_bytes = term->peak_memory_bytes;
    sum->read_bytes += term->read_bytes;
    sum->written_bytes += term->written_bytes;
    sum->storage_read_bytes += term->storage_read_bytes;
    sum->storage_written_bytes += term->storage_written_bytes;
}

/* One node's sources are enough to say what would allow a better figure. */
static void keep_sources(struct jt_sum *sum, const struct jt_summary *term)
{
    struct jt_arena *arena = &sum->arena;
    struct jtap_source_info *sources = jt_arena_alloc(arena, term->source_count * sizeof *sources);

    for (size_t i = 0; sources && i < term->source_count; i++) {
        const struct jtap_source_info *source = &term->sources[i];

        sources[sum->summary.source_count++] =
            (struct jtap_source_info){copy(arena, source->name),
                                      copy(arena, source->summary),
                                      copy(arena, source->reason),
                                      copy(arena, source->remedy),
                                      source->state,
                                      source->error};
    }
    sum->summary.sources = sources;
}

/* The first of each subject stands for all. */
static void add_caveat(struct jt_sum *sum, const struct jt_caveat *caveat)
{
    struct jt_summary *summary = &sum->summary;

    for (size_t i = 0; i < summary->caveat_count; i++)
        if (jt_equal(summary->caveats[i].subject, caveat->subject))
            return;
    jt_summary_caution(summary, &sum->arena, copy(&sum->arena, caveat->subject), "%s",
                       caveat->text);
}

static void add_limit(struct jt_sum *sum, const struct jt_limit_in_force *term)
{
    struct jt_limits *limits = &sum->summary.limits;
    size_t i = 0;

    while (i < limits->count && jt_limit_compare(&limits->list[i], term) != 0)
        i++;
    if (i == limits->count &&
        (i == MOST_LIMITS || !JT_APPEND(&sum->arena, limits->list, limits->count, *term)))
        return;
    limits->list[i].leased |= term->leased;
    limits->list[i].partial |= term->partial;
    limits->list[i].changed |= term->changed;
    sum->limit_terms[i]++;
}

static void close_limits(struct jt_sum *sum)
{
    struct jt_limits *limits = &sum->summary.limits;

    for (size_t i = 0; i < limits->count; i++)
        limits->list[i].partial |= sum->limit_terms[i] < sum->columns[TOTAL].terms;
    if (limits->count > 1)
        qsort(limits->list, limits->count, sizeof *limits->list, jt_limit_compare);
}

static bool has_trouble(const struct jt_summary *term)
{
    const struct jtap_energy *total = &term->total.energy;

    for (size_t i = 0; i < term->source_count; i++)
        if (jt_source_is_a_failed_meter(&term->sources[i]))
            return true;
    return isnan(total->joules) || total->flags & (JTAP_FLAG_ESTIMATED | JTAP_FLAG_PARTIAL);
}

static void add_circumstances(struct jt_sum *sum, const struct jt_summary *term)
{
    struct jt_summary *summary = &sum->summary;

    if (summary->exit_status == 0) {
        summary->exit_status = term->exit_status;
        summary->signal = term->signal;
    }
    if (!summary->model)
        summary->model = copy(&sum->arena, term->model);
    if (!summary->sources && has_trouble(term))
        keep_sources(sum, term);
    summary->excerpt.truncated |= term->excerpt.truncated;
    summary->excerpt.lost_stretches += term->excerpt.lost_stretches;
    add_activity(&summary->activity, &term->activity);
    for (size_t i = 0; i < term->regions.warning_count; i++)
        add_warning(sum, term->regions.warnings[i]);
    for (size_t i = 0; i < term->caveat_count; i++)
        add_caveat(sum, &term->caveats[i]);
    summary->limits.known |= term->limits.known;
    for (size_t i = 0; i < term->limits.count; i++)
        add_limit(sum, &term->limits.list[i]);
}

struct jt_sum *jt_sum_new(void)
{
    struct jt_sum *sum = calloc(1, sizeof *sum);

    if (sum) {
        sum->column_count = 1;
        sum->outside.result.name = sum->outside.result.path = "outside regions";
    }
    return sum;
}

void jt_sum_add(struct jt_sum *sum, const struct jt_summary *term)
{
    JT_SCRATCH(scratch);
    size_t *columns = jt_arena_alloc(&scratch, term->domain_count * sizeof *columns);

    if (term->began_unix_ns &&
        (!sum->summary.began_unix_ns || term->began_unix_ns < sum->summary.began_unix_ns))
        sum->summary.began_unix_ns = term->began_unix_ns;
    add_to_column(sum, &sum->columns[TOTAL], &term->total);
    count_basis(sum, &term->total.info, &scratch);
    for (size_t i = 0; columns && i < term->domain_count; i++) {
        struct domain_sum *column =
            column_named(sum, term->domains[i].info.name, i ? columns[i - 1] : 0);

        if (column) {
            columns[i] = column->number;
            add_to_column(sum, column, &term->domains[i]);
        }
    }
    if (columns)
        jt_sum_add_regions(sum, term, columns);
    add_circumstances(sum, term);
    sum->arena.exhausted |= scratch.exhausted;
}

void jt_sum_next_step(struct jt_sum *sum)
{
    sum->step++;
}

/* ---- Closing -------------------------------------------------------------------------------- */

static int compare_columns(const void *a, const void *b)
{
    return jt_part_compare(((const struct domain_sum *)a)->result.info.name,
                           ((const struct domain_sum *)b)->result.info.name);
}

static void add_caveats(struct jt_sum *sum)
{
    struct jt_arena *arena = &sum->arena;
    const char *text = "the total adds up unlike things:";

    for (size_t i = 0; text && i < sum->basis_count; i++)
        text = jt_arena_print(arena, "%s%s %zu of %s", text, i ? ";" : "", sum->bases[i].terms,
                              sum->bases[i].words);
    if (sum->basis_count > 1)
        jt_summary_caution(&sum->summary, arena, "bases", "%s", text ? text : "");
    if (sum->crowded)
        jt_summary_caution(&sum->summary, arena, "domains",
                           "only the first %d domains are listed; the total is not affected",
                           MOST_DOMAINS);
}

int jt_sum_close(struct jt_sum *sum, double seconds, unsigned flags, struct jt_summary *result)
{
    struct jt_summary *summary = &sum->summary;

    summary->seconds = seconds;
    summary->domain_count = sum->column_count - 1;
    summary->domains = jt_arena_alloc(&sum->arena, summary->domain_count * sizeof summary->total);
    qsort(sum->columns + 1, summary->domain_count, sizeof *sum->columns, compare_columns);
    for (size_t i = 0; summary->domains && i < sum->column_count; i++) {
        struct jt_domain_result *domain = i == TOTAL ? &summary->total : &summary->domains[i - 1];

        *domain = sum->columns[i].result;
        jt_total_close(domain, seconds, jt_sum_flags_of(sum, &sum->columns[i], flags));
    }
    jt_sum_close_regions(sum, flags);
    close_limits(sum);
    add_caveats(sum);
    *result = *summary;
    return sum->arena.exhausted ? jt_fail_memory() : 0;
}

void jt_sum_free(struct jt_sum *sum)
{
    if (!sum)
        return;
    jt_sum_free_regions(sum);
    jt_arena_free(&sum->arena);
    free(sum);
}
