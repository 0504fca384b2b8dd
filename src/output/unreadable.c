#include "output/unreadable.h"

#include "library/base/text.h"

void jt_unreadable_note(struct jt_unreadable *unreadable, const struct jtap_domain_info *domain)
{
    if (domain->method != JTAP_METHOD_NONE || !domain->reason)
        return;
    if (unreadable->reason && !jt_equal(unreadable->reason, domain->reason))
        jt_unreadable_end(unreadable);
    unreadable->names = jt_text_join(unreadable->table->page->arena, jt_or_empty(unreadable->names),
                                     ", ", domain->name);
    unreadable->reason = domain->reason;
}

void jt_unreadable_end(struct jt_unreadable *unreadable)
{
    if (!unreadable->reason)
        return;
    jt_table_row(unreadable->table);
    jt_table_cell(unreadable->table, JT_CAUTION, "unreadable");
    jt_table_cell(unreadable->table, JT_PLAIN, "%s: %s", unreadable->names, unreadable->reason);
    unreadable->names = unreadable->reason = NULL;
}
