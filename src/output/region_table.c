#include "output/region_table.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "output/digits.h"
#include "output/region_rows.h"
#include "output/table.h"
#include "output/tree.h"

#include <inttypes.h>

enum {
    MOST_ROWS = 30
};

struct drawing {
    struct jt_table table;
    const struct jt_summary *summary;
    const struct jt_domain_result *whole;
    struct jt_units units;
    unsigned flags;
    bool terse; /* of an estimate: without the columns that only repeat the model */
};

static void add_heading(struct drawing *drawing)
{
    const char *const titles[] = {
        "calls", "time", "energy", "", "", "", drawing->terse ? "" : "power"};
    bool total = drawing->whole == &drawing->summary->total;

    jt_table_row(&drawing->table);
    jt_table_cell(&drawing->table, JT_BOLD, "regions%s%s", total ? "" : " in ",
                  total ? "" : drawing->whole->info.name);
    for (size_t i = 0; i < JT_COUNT(titles); i++)
        jt_table_cell(&drawing->table, JT_FAINT, "%s", titles[i]);
    jt_table_cell(&drawing->table, JT_FAINT, total ? "of total" : "of it");
}

static void add_energy(struct drawing *drawing, const struct jtap_energy *energy,
                       const struct jt_digits *digits)
{
    struct jt_table *table = &drawing->table;
    enum jt_style style = digits->flags & JTAP_FLAG_ESTIMATED ? JT_CAUTION : JT_PLAIN;

    if (!digits->joules) {
        jt_table_cell(table, JT_CAUTION, "unknown");
        jt_table_skip(table, 5);
        return;
    }
    jt_joule_cells(table, style, digits, drawing->units);
    if (digits->watts && !drawing->terse)
        jt_table_cell(table, style, "%s %sW", digits->watts, drawing->units.power.symbol);
    else
        jt_table_skip(table, 1);
    jt_table_cell(table, JT_PLAIN, "%s",
                  jt_percent_words(table->page->arena, energy, drawing->whole->energy.joules));
}

static void add_row(struct drawing *drawing, const char *branch,
                    const struct jt_region_result *region)
{
    const struct jt_summary *summary = drawing->summary;
    struct jt_table *table = &drawing->table;
    struct jt_arena *arena = table->page->arena;
    const struct jtap_energy *energy =
        drawing->whole == &summary->total
            ? &region->total.energy
            : &region->domains[drawing->whole - summary->domains].energy;
    struct jt_digits digits = jt_digits_of(arena, energy, drawing->units);
    bool outside = region == &summary->regions.outside;
    /* The total says that it is estimated, and a model has no sensor to be too slow. */
    unsigned flags = digits.flags & ~(drawing->terse ? JTAP_FLAG_ESTIMATED | JTAP_FLAG_COARSE : 0U);

    jt_table_row(table);
    jt_table_cell(table, outside ? JT_FAINT : JT_PLAIN, "%s%s", branch, region->name);
    if (outside)
        jt_table_skip(table, 1);
    else
        jt_table_cell(table, JT_PLAIN, "%" PRIu64, region->calls);
    jt_table_cell(table, JT_PLAIN, "%s", jt_number_seconds(arena, region->seconds, 3));
    add_energy(drawing, energy, &digits);
    jt_table_cell(table, JT_PLAIN, "%s",
                  (drawing->terse ? jt_per_unit_figure : jt_per_unit_words)(arena, region, energy,
                                                                            table->page->unicode));
    jt_table_cell(table, JT_CAUTION, "%s", jt_flag_names(arena, flags));
    drawing->flags |= flags;
}

/* Returns how many got a row. */
static size_t add_tree(struct drawing *drawing, size_t most)
{
    const struct jt_regions *regions = &drawing->summary->regions;
    const struct jt_page *page = drawing->table.page;
    size_t *kept = jt_arena_alloc(page->arena, regions->count * sizeof *kept), count = 0;
    /* Paths of numbers, since a name may hold a slash. */
    const char **paths = jt_arena_alloc(page->arena, regions->count * sizeof *paths);

    for (size_t i = 0; kept && paths && i < regions->count; i++) {
        if (!jt_region_is_kept(regions, i, most))
            continue;

        size_t after_parent = count;

        while (after_parent &&
               regions->list[kept[after_parent - 1]].depth >= regions->list[i].depth)
            after_parent--;
        paths[count] =
            jt_text(page->arena, "%s/%zu", after_parent ? paths[after_parent - 1] : "", i);
        kept[count++] = i;
    }
    for (size_t i = 0; i < count; i++)
        add_row(drawing, jt_tree_branch(page, paths, count, i), &regions->list[kept[i]]);
    return count;
}

unsigned jt_region_table(const struct jt_page *page, const struct jt_summary *summary,
                         const struct jt_domain_result *whole, bool all)
{
    struct drawing drawing = {
        .table = {.page = page, .layout = "  <  >  >  > < > <  >  >  <  <"},
        .summary = summary,
        .whole = whole,
        .units = {jt_prefix_for(whole->energy.joules), jt_prefix_for(whole->energy.watts),
                  jt_has_range(&whole->energy)},
        .terse = !all && jt_equal(jt_basis_words(page->arena, &whole->info), "estimate")};

    if (summary->regions.count == 0)
        return 0;
    add_heading(&drawing);

    size_t left_out = summary->regions.count - add_tree(&drawing, all ? SIZE_MAX : MOST_ROWS);

    if (left_out) {
        jt_table_row(&drawing.table);
        jt_table_cell(&drawing.table, JT_FAINT, "and %zu smaller; --all shows them", left_out);
    }
    add_row(&drawing, "", &summary->regions.outside);
    jt_print(page, JT_PLAIN, "\n");
    jt_table_print(&drawing.table);
    return drawing.flags;
}
