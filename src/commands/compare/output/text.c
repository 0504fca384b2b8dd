/* For the terminal. */
#include "library/base/text.h"
#include "commands/compare/output/compare.h"

enum {
    WARNING_WIDTH = 66
};

/* Folded at spaces, beside its kind. */
static void add_warning(struct jt_table *table, const struct jt_warning *warning)
{
    const char *kind = warning->kind;

    for (const char *text = warning->text; *text; kind = "") {
        size_t length = strlen(text);
        const char *space = length > WARNING_WIDTH ? memrchr(text, ' ', WARNING_WIDTH + 1) : NULL;

        length = space ? (size_t)(space - text) : length;
        jt_table_row(table);
        jt_table_cell(table, JT_CAUTION, "%s", kind);
        jt_table_cell(table, JT_PLAIN, "%.*s", (int)length, text);
        text += length + (space != NULL);
    }
}

struct jt_table jt_comparison_warnings(const struct jt_page *page,
                                       const struct jt_comparison *comparison)
{
    struct jt_table table = {.page = page, .layout = "  <  <"};

    for (size_t i = 0; i < comparison->warning_count; i++)
        add_warning(&table, &comparison->warnings[i]);
    return table;
}

void jt_comparison_text(const struct jt_page *page, const struct jt_comparison *comparison)
{
    struct jt_table commands = {.page = page, .layout = "  <  <"};
    struct jt_table warnings = jt_comparison_warnings(page, comparison);
    struct jt_table figures = jt_comparison_table(page, comparison);
    struct jt_table costs = jt_comparison_costs(page, comparison);
    struct jt_table verdicts = jt_comparison_verdicts(page, comparison);

    for (size_t i = 0; i < comparison->count; i++) {
        jt_table_row(&commands);
        jt_table_cell(&commands, JT_BOLD, "%s", comparison->candidates[i].label);
        jt_table_cell(&commands, JT_LITERAL, "%s",
                      jt_candidate_line(page->arena, &comparison->candidates[i]));
    }
    jt_table_print(&commands);
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_PLAIN, "%s:\n", jt_comparison_scope(page, comparison));
    jt_table_print_paragraph(&figures);
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_FAINT, "  %s\n", jt_comparison_extent(page, comparison));
    jt_table_print_paragraph(&costs);
    jt_table_print_paragraph(&warnings);
    jt_table_print_paragraph(&verdicts);
}
