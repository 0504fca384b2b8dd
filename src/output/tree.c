#include "output/tree.h"

#include "library/base/text.h"

bool jt_tree_is_under(const char *name, const char *ancestor)
{
    const char *rest = jt_after(name, ancestor);

    return rest && *rest == '/';
}

static bool is_last_under(const char *const *names, size_t count, size_t child, size_t parent)
{
    size_t next = child + 1;

    while (next < count && jt_tree_is_under(names[next], names[child]))
        next++;
    return next == count || !jt_tree_is_under(names[next], names[parent]);
}

const char *jt_tree_branch(const struct jt_page *page, const char *const *names, size_t count,
                           size_t index)
{
    /* By character set, then for the name itself or an ancestor, then whether that is the last. */
    static const char *const pieces[2][2][2] = {{{"|- ", "`- "}, {"|  ", "   "}},
                                                {{"├─ ", "└─ "}, {"│  ", "   "}}};
    const char *branch = "";

    for (size_t child = index, parent = index; parent-- > 0;) {
        if (!jt_tree_is_under(names[child], names[parent]))
            continue;

        bool last = is_last_under(names, count, child, parent);

        branch = jt_text(page->arena, "%s%s", pieces[page->unicode][child != index][last], branch);
        child = parent;
    }
    return branch;
}
