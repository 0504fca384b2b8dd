#include "output/kernels.h"

#include "analysis/words.h"
#include "library/base/order.h"
#include "library/base/text.h"
#include "library/model/energy.h"
#include "library/result/separation.h"
#include "output/profile.h"
#include "output/tree.h"

#include <inttypes.h>

enum {
    MOST_ROWS = 15
};

/* ---- Rows ----------------------------------------------------------------------------------- */

static struct jtap_energy energy_of(const struct jt_gpu_work *work,
                                    const struct jt_fit_figure *figure, double seconds)
{
    struct jtap_energy energy = jt_energy_unknown(seconds, JTAP_METHOD_SUM);

    energy.joules = figure->joules;
    energy.plus_minus = figure->plus_minus;
    energy.watts = seconds > 0 ? figure->joules / seconds : NAN;
    energy.flags = work->flags;
    if (figure->separation == JT_FITTED)
        energy.flags |= JTAP_FLAG_FITTED;
    if (jt_gpu_is_unseparated(figure))
        energy.flags |= JTAP_FLAG_UNSEPARATED;
    return energy;
}

/* A row, before the tree is put in order. Parents have lower indexes. */
struct gpu_node {
    struct jt_gpu_row row;
    struct gpu_node *parent, *first_child, *next_sibling;
};

static int dearest_first(const void *left, const void *right)
{
    const struct gpu_node *a = *(struct gpu_node *const *)left,
                          *b = *(struct gpu_node *const *)right;
    int order = JT_ORDER(b->row.energy.joules, a->row.energy.joules);

    if (order == 0)
        order = JT_ORDER(b->row.energy.seconds, a->row.energy.seconds);
    return order ? order : JT_ORDER(a, b);
}

static void add_to_group(struct jt_gpu_row *group, const struct jt_gpu_row *member)
{
    group->kind = JT_ROW_OF_GROUP;
    group->launches += member->launches;
    group->energy.joules += member->energy.joules;
    group->energy.plus_minus += member->part->group_share;
    group->energy.seconds += member->energy.seconds;
    group->energy.watts = group->energy.joules / group->energy.seconds;
    group->energy.flags = member->energy.flags & ~(unsigned)JTAP_FLAG_UNSEPARATED;
    group->name = "only known together";
}

/* The first half is for groups, and the second for parts. */
static void make_nodes(struct gpu_node *nodes, const struct jt_gpu_work *work,
                       enum jt_gpu_view view)
{
    const struct jt_gpu_parts *parts = &work->views[view];

    for (size_t i = JT_GPU_NAMELESS; i < parts->count; i++) {
        const struct jt_gpu_part *part = &parts->list[i];
        struct gpu_node *node = &nodes[parts->count + i];

        if (!part->launches)
            continue;
        node->row =
            (struct jt_gpu_row){JT_ROW_OF_PART, part->name, part, .launches = part->launches,
                                .energy = energy_of(work, &part->whole, part->seconds)};
        if (!part->name)
            node->row.name = view == JT_BY_RANGE ? "outside ranges" : "[other kernels]";
        if (!part->name && view == JT_BY_RANGE)
            node->row.kind = JT_ROW_OF_REST;
        node->parent = part->parent ? &nodes[parts->count + part->parent] : nodes;
        if (view == JT_BY_KERNEL && part->group) {
            node->parent = &nodes[part->group];
            node->parent->parent = nodes;
            add_to_group(&node->parent->row, &node->row);
        }
    }
}

/* Each node comes before its descendants. */
static struct gpu_node *following(struct gpu_node *node, unsigned *depth)
{
    if (node->first_child) {
        ++*depth;
        return node->first_child;
    }
    for (; node && !node->next_sibling; node = node->parent)
        --*depth;
    return node ? node->next_sibling : NULL;
}

struct jt_gpu_rows jt_gpu_rows(struct jt_arena *arena, const struct jt_gpu_work *work,
                               enum jt_gpu_view view, size_t most)
{
    const struct jt_gpu_parts *parts = &work->views[view];
    const struct jt_gpu_part *root = parts->list;
    struct gpu_node *nodes = jt_arena_alloc(arena, 2 * parts->count * sizeof *nodes);
    struct gpu_node **order = jt_arena_alloc(arena, 2 * parts->count * sizeof(void *));
    struct jt_gpu_rows rows = {jt_arena_alloc(arena, 2 * parts->count * sizeof *rows.list),
                               .joules = root->whole.joules};
    size_t count = 0;
    unsigned depth = 0;

    if (!nodes || !order || !rows.list ||
        (view == JT_BY_RANGE && parts->count == JT_GPU_FIRST_NAME))
        return rows;
    rows.units = (struct jt_units){jt_prefix_for(rows.joules), jt_prefix_for(1), false};
    make_nodes(nodes, work, view);
    for (struct gpu_node *node = nodes; node < nodes + 2 * parts->count; node++)
        if (node->parent)
            order[count++] = node;
    qsort((void *)order, count, sizeof(void *), dearest_first);
    for (size_t i = JT_MIN(count, most); i-- > 0;) {
        order[i]->row.rank = i;
        order[i]->next_sibling = order[i]->parent->first_child;
        order[i]->parent->first_child = order[i];
    }
    for (struct gpu_node *node = nodes; (node = following(node, &depth));) {
        node->row.depth = depth - 1;
        rows.list[rows.count++] = node->row;
    }
    rows.left_out = count - rows.count;
    rows.list[rows.count++] =
        (struct jt_gpu_row){JT_ROW_OF_REST, "while no kernel ran",
                            .energy = energy_of(work, &root->own, work->idle_seconds)};
    return rows;
}

/* ---- Text ----------------------------------------------------------------------------------- */

const char *jt_gpu_work_words(struct jt_arena *arena, const struct jt_gpu_work *work)
{
    uint64_t launches = work->views[JT_BY_KERNEL].list->launches;

    return jt_text(arena, "The energy of %zu GPU%s, divided among %" PRIu64 " kernel launch%s",
                   work->gpu_count, work->gpu_count == 1 ? "" : "s", launches,
                   launches == 1 ? "" : "es");
}

static unsigned add_figures(struct jt_table *table, const struct jt_gpu_rows *rows,
                            const struct jt_gpu_row *row)
{
    struct jt_arena *arena = table->page->arena;
    struct jt_digits digits = jt_digits_of(arena, &row->energy, rows->units);

    jt_table_cell(table, JT_PLAIN, "%s",
                  row->launches ? jt_text(arena, "%" PRIu64, row->launches) : "");
    jt_table_cell(table, JT_PLAIN, "%s", jt_number_seconds(arena, row->energy.seconds, 3));
    if (!digits.joules) {
        jt_table_cell(table, JT_CAUTION, "unknown");
        return digits.flags;
    }
    jt_joule_cells(table, JT_PLAIN, &digits, rows->units);
    jt_table_cell(table, JT_PLAIN, "%s%s", jt_or_empty(digits.watts), digits.watts ? " W" : "");
    jt_table_cell(table, JT_PLAIN, "%s", jt_percent_words(arena, &row->energy, rows->joules));
    jt_table_cell(table, JT_CAUTION, "%s", jt_flag_names(arena, digits.flags));
    return digits.flags;
}

static unsigned print_view(const struct jt_page *page, const struct jt_gpu_work *work,
                           enum jt_gpu_view view, bool all)
{
    static const char *const titles[] = {"launches", "GPU time", "energy", "",
                                         "",         "",         "power",  "of it"};
    struct jt_table table = {.page = page, .layout = "  <   >   >   > < > <   >   >   <"};
    struct jt_gpu_rows rows = jt_gpu_rows(page->arena, work, view, all ? SIZE_MAX : MOST_ROWS);
    /* Paths of numbers, since a name may hold a slash. */
    const char **paths = jt_arena_alloc(page->arena, rows.count * sizeof *paths);
    const char **above = jt_arena_alloc(page->arena, rows.count * sizeof *above);
    unsigned flags = 0;

    if (!rows.count || !paths || !above)
        return 0;
    for (size_t i = 0; i < rows.count; i++) {
        unsigned depth = rows.list[i].depth;

        above[depth] = paths[i] = jt_text(page->arena, "%s/%zu", depth ? above[depth - 1] : "", i);
    }
    jt_table_row(&table);
    jt_table_cell(&table, JT_BOLD, "%s", view == JT_BY_RANGE ? "NVTX ranges" : "kernels");
    for (size_t i = 0; i < JT_COUNT(titles); i++)
        jt_table_cell(&table, JT_FAINT, "%s", titles[i]);
    for (size_t i = 0; i < rows.count; i++) {
        const struct jt_gpu_row *row = &rows.list[i];

        if (i == rows.count - 1 && rows.left_out) {
            jt_table_row(&table);
            jt_table_cell(&table, JT_FAINT, "and %zu smaller; --all shows them", rows.left_out);
        }
        jt_table_row(&table);
        jt_table_cell(&table, row->kind == JT_ROW_OF_PART ? JT_PLAIN : JT_FAINT, "%s%s",
                      jt_tree_branch(page, paths, rows.count, i),
                      jt_code_name(page->arena, row->name, all));
        flags |= add_figures(&table, &rows, row);
    }
    jt_table_print_paragraph(&table);
    return flags;
}

unsigned jt_gpu_work_text(const struct jt_page *page, const struct jt_gpu_work *work, bool all)
{
    if (!work)
        return 0;
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_FAINT, "%s:\n", jt_gpu_work_words(page->arena, work));

    unsigned flags = print_view(page, work, JT_BY_KERNEL, all);

    return flags | print_view(page, work, JT_BY_RANGE, all);
}

/* ---- JSON ----------------------------------------------------------------------------------- */

static void write_figures(struct jt_json *json, const struct jt_gpu_row *row)
{
    jt_json_number(json, "launches", (double)row->launches);
    jt_json_number(json, "gpu_seconds", row->energy.seconds);
    jt_json_amount(json, "joules", jt_amount_of(&row->energy));
    jt_json_number(json, "watts", row->energy.watts);
    jt_json_string(json, "divided_by", jt_division_method(row->energy.flags));
    jt_json_flags(json, row->energy.flags);
    jt_json_end_object(json);
}

static void write_kernels(struct jt_json *json, const struct jt_gpu_rows *rows)
{
    double groups = 0;

    jt_json_array(json, "kernels", JT_JSON_BLOCK);
    for (const struct jt_gpu_row *row = rows->list; row < rows->list + rows->count; row++) {
        groups += row->kind == JT_ROW_OF_GROUP;
        if (row->kind != JT_ROW_OF_PART)
            continue;
        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_string(json, "name", row->name);
        jt_json_number(json, "group", row->depth ? groups - 1 : (double)NAN);
        write_figures(json, row);
    }
    jt_json_end_array(json);
    jt_json_array(json, "kernel_groups", JT_JSON_BLOCK);
    for (const struct jt_gpu_row *row = rows->list; row < rows->list + rows->count; row++) {
        if (row->kind != JT_ROW_OF_GROUP)
            continue;
        jt_json_object(json, NULL, JT_JSON_LINE);
        write_figures(json, row);
    }
    jt_json_end_array(json);
}

static void write_ranges(struct jt_json *json, const struct jt_gpu_rows *rows,
                         struct jt_arena *arena)
{
    const char **above = jt_arena_alloc(arena, rows->count * sizeof *above);

    jt_json_array(json, "ranges", JT_JSON_BLOCK);
    for (const struct jt_gpu_row *row = rows->list; above && row < rows->list + rows->count;
         row++) {
        if (row->kind != JT_ROW_OF_PART)
            continue;
        above[row->depth] =
            row->depth ? jt_text(arena, "%s/%s", above[row->depth - 1], row->name) : row->name;
        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_string(json, "name", above[row->depth]);
        jt_json_number(json, "depth", row->depth);
        jt_json_number(json, "self_joules", row->part->own.joules);
        jt_json_number(json, "self_plus_minus", row->part->own.plus_minus);
        write_figures(json, row);
    }
    jt_json_end_array(json);
}

void jt_gpu_work_json(struct jt_json *json, const struct jt_gpu_work *work)
{
    JT_SCRATCH(arena);

    if (!work)
        return;

    const struct jt_gpu_part *root = work->views[JT_BY_KERNEL].list;
    struct jt_gpu_rows kernels = jt_gpu_rows(&arena, work, JT_BY_KERNEL, SIZE_MAX);
    struct jt_gpu_rows ranges = jt_gpu_rows(&arena, work, JT_BY_RANGE, SIZE_MAX);

    if (arena.exhausted) {
        jt_json_string(json, "gpu_work", NULL);
        return;
    }
    jt_json_object(json, "gpu_work", JT_JSON_LINE);
    jt_json_number(json, "gpus", (double)work->gpu_count);
    jt_json_number(json, "joules", root->whole.joules);
    jt_json_number(json, "plus_minus", root->whole.plus_minus);
    jt_json_number(json, "idle_seconds", work->idle_seconds);
    jt_json_number(json, "idle_joules", root->own.joules);
    jt_json_number(json, "idle_plus_minus", root->own.plus_minus);
    jt_json_flags(json, work->flags);
    jt_json_end_object(json);
    write_kernels(json, &kernels);
    write_ranges(json, &ranges, &arena);
}
