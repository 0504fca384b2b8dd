/* The regions of a sum. */
#include "library/result/sum_state.h"

#include "library/model/charge.h"
#include "library/model/energy.h"

#include <search.h>

static int compare_rows(const void *left, const void *right)
{
    const struct region_sum *a = left, *b = right;

    if (a->parent != b->parent)
        return (uintptr_t)a->parent < (uintptr_t)b->parent ? -1 : 1;
    return strcmp(a->result.name, b->result.name);
}

static struct region_sum *row_of(struct jt_sum *sum, struct region_sum *parent,
                                 const struct jt_region_result *region)
{
    struct region_sum key = {.result.name = region->name, .parent = parent};
    struct region_sum **found = tfind(&key, &sum->row_index, compare_rows);
    struct region_sum *row = found ? *found : jt_arena_alloc(&sum->arena, sizeof *row);

    if (found || !row)
        return row;
    row->parent = parent;
    row->result =
        (struct jt_region_result){.name = copy(&sum->arena, region->name),
                                  .path = copy(&sum->arena, region->path),
                                  .depth = parent == &sum->outside ? 0 : parent->result.depth + 1};
    sum->arena.exhausted |= !tsearch(row, &sum->row_index, compare_rows);
    *(parent->last_child ? &parent->last_child->next_sibling : &parent->first_child) = row;
    parent->last_child = row;
    sum->summary.regions.count++;
    return row;
}

static bool widen(struct jt_sum *sum, struct region_sum *row)
{
    if (row->part_count >= sum->column_count)
        return true;

    size_t count = JT_MAX(sum->column_count, 2 * row->part_count);
    struct jt_region_energy *parts = jt_arena_alloc(&sum->arena, count * sizeof *parts);
    struct jt_region_energy nothing = {jt_energy_unknown(0, JTAP_METHOD_SUM), NAN, NAN, 0};

    for (size_t i = 0; parts && i < count; i++)
        parts[i] = i < row->part_count ? row->parts[i] : nothing;
    if (parts) {
        row->parts = parts;
        row->part_count = count;
    }
    return parts;
}

static double plus(double sum, double term)
{
    return isnan(sum) ? term : isnan(term) ? sum : sum + term;
}

void jt_region_energy_add(struct jt_region_energy *part, const struct jt_region_energy *term)
{
    jt_energy_add(&part->energy, &term->energy);
    part->self_joules = plus(part->self_joules, term->self_joules);
    part->self_plus_minus = plus(part->self_plus_minus, term->self_plus_minus);
    part->self_skew += term->self_skew;
}

static struct jt_region_energy all_of(const struct jt_domain_result *domain)
{
    return (struct jt_region_energy){domain->energy, domain->energy.joules,
                                     domain->energy.plus_minus, domain->energy.skew};
}

static void add_to_row(struct jt_sum *sum, struct region_sum *row,
                       const struct jt_region_result *region, const struct jt_summary *term,
                       const size_t *columns)
{
    struct jt_region_result *result = &row->result;

    if (!widen(sum, row))
        return;
    if (row->step != sum->step) {
        result->seconds += row->step_seconds;
        row->step_seconds = 0;
        row->step = sum->step;
    }
    row->step_seconds = JT_MAX(row->step_seconds, region->seconds);
    result->calls += region->calls;
    result->thread_seconds += region->thread_seconds;
    if (!result->unit)
        result->unit = copy(&sum->arena, region->unit);
    if (same(result->unit, region->unit))
        result->work += region->work;
    jt_region_energy_add(&row->parts[TOTAL], &region->total);
    for (size_t i = 0; i < term->domain_count; i++) {
        struct jt_region_energy part =
            region->domains ? region->domains[i] : all_of(&term->domains[i]);

        if (columns[i] != TOTAL)
            jt_region_energy_add(&row->parts[columns[i]], &part);
    }
}

void jt_sum_add_regions(struct jt_sum *sum, const struct jt_summary *term, const size_t *columns)
{
    const struct jt_regions *regions = &term->regions;
    struct jt_region_result unmarked = {
        .seconds = term->seconds, .thread_seconds = term->seconds, .total = all_of(&term->total)};
    struct region_sum *row = &sum->outside;

    add_to_row(sum, row, regions->count ? &regions->outside : &unmarked, term, columns);
    for (size_t i = 0; i < regions->count; i++) {
        while (row != &sum->outside && row->result.depth >= regions->list[i].depth)
            row = row->parent;
        row = row_of(sum, row, &regions->list[i]);
        if (!row)
            return;
        add_to_row(sum, row, &regions->list[i], term, columns);
    }
}

static struct jt_region_result close_row(struct jt_sum *sum, struct region_sum *row,
                                         uint32_t number, unsigned flags)
{
    struct jt_region_result result = row->result;

    result.number = number;
    result.seconds = JT_MIN(result.seconds + row->step_seconds, sum->summary.seconds);
    result.domains = jt_arena_alloc(&sum->arena, (sum->column_count - 1) * sizeof *result.domains);
    for (size_t i = 0; result.domains && widen(sum, row) && i < sum->column_count; i++) {
        struct jt_region_energy *part = i == TOTAL ? &result.total : &result.domains[i - 1];

        *part = row->parts[sum->columns[i].number];
        close_energy(&part->energy, result.seconds, jt_sum_flags_of(sum, &sum->columns[i], flags));
    }
    return result;
}

/* Each row comes before its descendants. */
static struct region_sum *following(struct region_sum *row)
{
    if (row->first_child)
        return row->first_child;
    while (row && !row->next_sibling)
        row = row->parent;
    return row ? row->next_sibling : NULL;
}

void jt_sum_close_regions(struct jt_sum *sum, unsigned flags)
{
    struct jt_regions *regions = &sum->summary.regions;
    uint32_t number = 0;

    regions->warnings = sum->warnings;
    regions->list = jt_arena_alloc(&sum->arena, regions->count * sizeof *regions->list);
    for (struct region_sum *row = &sum->outside; regions->list && (row = following(row)); number++)
        regions->list[number] = close_row(sum, row, number, flags);
    regions->outside = close_row(sum, &sum->outside, JT_NO_REGION, flags);
}

static void keep(void *row)
{
    (void)row;
}

void jt_sum_free_regions(struct jt_sum *sum)
{
    tdestroy(sum->row_index, keep);
}

/* A node may well have no GPU or second socket. It has these, even where it cannot read them. */
unsigned jt_sum_flags_of(const struct jt_sum *sum, const struct domain_sum *column, unsigned flags)
{
    static const char *const everywhere[] = {"node", "cpu", "mem", "other"};

    for (size_t i = 0; column->terms < sum->columns[TOTAL].terms && i < JT_COUNT(everywhere); i++)
        if (jt_equal(column->result.info.name, everywhere[i]))
            return flags | JTAP_FLAG_PARTIAL;
    return flags;
}
