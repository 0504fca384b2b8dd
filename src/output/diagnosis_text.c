#include "library/base/text.h"
#include "output/formats.h"
#include "output/unreadable.h"

static void add_source(struct jt_table *table, const struct jtap_source_info *source)
{
    const char *summary = jt_or_empty(source->summary);

    jt_source_row(table, source);
    if (source->state == JTAP_SOURCE_ON) {
        jt_table_cell(table, JT_PLAIN, "%s", summary);
        if (!source->reason)
            return;
        jt_table_row(table);
        jt_table_skip(table, 2);
        jt_table_cell(table, JT_CAUTION, "but %s", source->reason);
    } else {
        jt_table_cell(table, JT_PLAIN, "%s", source->reason ? source->reason : summary);
    }
    if (source->remedy) {
        /* On a line of its own, to be pasted. */
        jt_table_row(table);
        jt_table_skip(table, 2);
        jt_table_cell(table, JT_LITERAL, "%s", source->remedy);
    }
}

static void print_unreadable(const struct jt_page *page, const struct jt_inventory *inventory)
{
    struct jt_table table = {.page = page, .layout = "  <  <"};
    struct jt_unreadable unreadable = {.table = &table};

    for (size_t i = 0; i < inventory->domain_count; i++)
        jt_unreadable_note(&unreadable, &inventory->domains[i]);
    jt_unreadable_end(&unreadable);
    jt_table_print(&table);
}

void jt_diagnosis_text(const struct jt_page *page, const struct jt_inventory *inventory)
{
    struct jt_table table = {.page = page, .layout = "  <  <  <"};

    for (size_t i = 0; i < inventory->source_count; i++)
        add_source(&table, &inventory->sources[i]);
    jt_print(page, JT_BOLD, "Sources\n");
    jt_table_print(&table);

    jt_basis_text(page, inventory);
    print_unreadable(page, inventory);
}
