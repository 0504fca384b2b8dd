#include "output/energy_table.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "output/digits.h"
#include "output/table.h"
#include "output/tree.h"

#define LAYOUT "  <   . < . <   . <  < >   <"

static void add_figures(struct jt_table *table, enum jt_style style, const struct jt_digits *digits,
                        struct jt_units units)
{
    jt_joule_cells(table, style, digits, units);
    if (!digits->watts) {
        jt_table_skip(table, 4);
        return;
    }
    jt_table_cell(table, style, "%s", digits->watts);
    jt_table_cell(table, style, "%sW", units.power.symbol);
    if (!digits->peak) {
        jt_table_skip(table, 2);
        return;
    }
    jt_table_cell(table, JT_FAINT, "peak");
    jt_table_cell(table, JT_FAINT, "%s %sW", digits->peak, units.power.symbol);
}

/* Returns the flags that it showed. */
static unsigned add_cells(struct jt_table *table, const struct jt_energy_row *row,
                          struct jt_units units)
{
    struct jt_arena *arena = table->page->arena;
    struct jt_digits digits = jt_digits_of(arena, row->energy, units);
    const char *flags = jt_flag_names(arena, digits.flags);
    enum jt_style style = digits.flags & JTAP_FLAG_ESTIMATED ? JT_CAUTION
                          : row->headline                    ? JT_GOOD
                                                             : JT_PLAIN;

    if (digits.joules && row->whole) {
        digits = (struct jt_digits){
            .joules = jt_part_digits(arena, row->energy->joules, row->whole, units)};
        add_figures(table, row->headline ? JT_BOLD : JT_PLAIN, &digits, units);
    } else if (digits.joules) {
        add_figures(table, style, &digits, units);
    } else {
        jt_table_cell(table, JT_CAUTION, "unknown");
        jt_table_skip(table, 7);
    }
    jt_table_cell(table, *flags ? JT_CAUTION : JT_FAINT, "%s",
                  jt_text_join(arena, flags, "; ", row->remark));
    return digits.flags;
}

unsigned jt_energy_table(const struct jt_page *page, const char *title, struct jt_energy_rows rows)
{
    const char **names = jt_arena_alloc(page->arena, rows.count * sizeof *names);
    struct jt_table table = {.page = page, .layout = LAYOUT};
    struct jt_units units = jt_units_for(&rows);
    unsigned flags = 0;

    if (!names)
        return 0;
    if (title)
        jt_print_heading(page, jt_text(page->arena, "  %s", title));
    for (size_t i = 0; i < rows.count; i++)
        names[i] = rows.rows[i].name;
    for (size_t i = 0; i < rows.count; i++) {
        const struct jt_energy_row *row = &rows.rows[i];
        const char *branch = title ? "" : jt_tree_branch(page, names, rows.count, i);

        jt_table_row(&table);
        if (!row->energy) {
            jt_table_cell(&table, JT_FAINT, "%s%s", branch, row->remark);
            continue;
        }
        jt_table_cell(&table, row->headline ? JT_BOLD : JT_PLAIN, "%s%s", branch, row->name);
        flags |= add_cells(&table, row, units);
    }
    jt_table_print(&table);
    return flags;
}
