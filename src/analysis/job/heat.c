#include "analysis/job/heat.h"

#include "library/base/error.h"

/* Together these keep a chart's data under 3 MB. */
enum {
    MOST_ROWS = 200,
    MOST_CELLS = 100000,
    MOST_BINS = 2048,
    TOTAL = JT_HEAT_LAYERS_MAX,
    NO_LAYER,
};

static struct jt_axis axis_over(struct jt_extent time, size_t most_bins)
{
    struct jt_axis axis = {.capacity = most_bins, .from_ns = time.from_ns};

    jt_axis_outgrown(&axis, (struct jt_extent){0, JT_MAX(time.to_ns - time.from_ns, 1)});
    return axis;
}

int jt_heat_init(struct jt_heat *heat, struct jt_arena *arena, const struct jt_merge *job)
{
    int64_t to_ns =
        job->window.to_ns ? JT_MIN(job->window.to_ns, job->time.to_ns) : job->time.to_ns;
    struct jt_extent time = {job->window.from_ns, to_ns};
    size_t nodes_per_row = (job->node_count + MOST_ROWS - 1) / MOST_ROWS;
    size_t rows = (job->node_count + nodes_per_row - 1) / nodes_per_row;

    *heat = (struct jt_heat){.job = job,
                             .arena = arena,
                             .axis = axis_over(time, JT_MIN(MOST_CELLS / rows, MOST_BINS)),
                             .row_count = rows,
                             .nodes_per_row = nodes_per_row,
                             .fine = axis_over(time, MOST_BINS)};
    heat->cells = jt_arena_alloc(arena, rows * jt_axis_bins(&heat->axis) * sizeof *heat->cells);
    heat->layer_joules = jt_arena_alloc(arena, (size_t)MOST_BINS * (TOTAL + 1) * sizeof(double));
    heat->fine_measured = jt_arena_alloc(arena, MOST_BINS * sizeof(bool));
    heat->until_ns = jt_arena_alloc(arena, job->node_count * sizeof *heat->until_ns);
    return arena->exhausted ? jt_fail_memory() : 0;
}

/* Sockets and GPUs are stacked by kind, as the domain at the top of their tree. */
static size_t layer_of(struct jt_heat *heat, const struct jt_tree *tree, size_t domain)
{
    const char *name = tree->domains[domain].info.name, *own = name;
    size_t layer = 0;

    for (size_t i = 0; i < domain && name == own; i++) {
        const char *rest = jt_after(own, tree->domains[i].info.name);

        if (rest && *rest == '/' && tree->domains[i].info.method != JTAP_METHOD_NONE)
            name = tree->domains[i].info.name;
    }
    while (layer < heat->layer_count && !jt_equal(heat->layer_names[layer], name))
        layer++;
    if (layer == JT_HEAT_LAYERS_MAX)
        return NO_LAYER;
    if (layer == heat->layer_count) {
        heat->layer_names[layer] = jt_arena_copy(heat->arena, name);
        heat->layer_count += heat->layer_names[layer] != NULL;
    }
    return layer;
}

/* The part of the step that lies on the axis. False if none does. */
static bool place(const struct jt_axis *axis, const struct jt_step *step, struct jt_extent *extent)
{
    *extent = (struct jt_extent){JT_MAX(step->from_ns - axis->from_ns, 0),
                                 JT_MIN(step->to_ns - axis->from_ns, axis->length_ns)};
    return extent->from_ns < extent->to_ns;
}

/* Where steps overlap each brings its part of the joules, but the time passes only once. */
static void add_to_cells(struct jt_heat *heat, size_t node, const struct jt_step *step,
                         double joules)
{
    const struct jt_axis *axis = &heat->axis;
    struct jt_heat_cell *row = heat->cells + node / heat->nodes_per_row * jt_axis_bins(axis);
    double per_ns = joules / (double)(step->to_ns - step->from_ns);
    struct jt_extent all;

    if (!place(axis, step, &all))
        return;

    struct jt_extent new = {JT_MAX(all.from_ns, heat->until_ns[node]), all.to_ns};

    for (size_t bin = jt_axis_bin(axis, all.from_ns); bin <= jt_axis_bin(axis, all.to_ns - 1);
         bin++) {
        row[bin].joules += per_ns * (double)jt_axis_overlap(axis, bin, all);
        row[bin].measured_ns += (double)JT_MAX(jt_axis_overlap(axis, bin, new), 0);
    }
    heat->until_ns[node] = JT_MAX(heat->until_ns[node], all.to_ns);
}

static void add_to_layers(struct jt_heat *heat, const struct jt_step *step, const size_t *layers,
                          size_t domain_count)
{
    const struct jt_axis *axis = &heat->fine;
    struct jt_extent extent;

    if (!place(axis, step, &extent))
        return;
    for (size_t bin = jt_axis_bin(axis, extent.from_ns); bin <= jt_axis_bin(axis, extent.to_ns - 1);
         bin++) {
        double *joules = heat->layer_joules + bin * (TOTAL + 1);
        double part =
            (double)jt_axis_overlap(axis, bin, extent) / (double)(step->to_ns - step->from_ns);

        heat->fine_measured[bin] = true;
        for (size_t i = 0; i <= domain_count; i++)
            if (layers[i] != NO_LAYER && isfinite(step->joules[i]))
                joules[layers[i]] += part * step->joules[i];
    }
}

int jt_heat_add(struct jt_heat *heat, size_t node, struct jt_walk *walk)
{
    const struct jt_tree *tree = &jt_walk_description(walk)->tree;
    size_t count = tree->domain_count;
    JT_SCRATCH(scratch);
    bool *stacked = jt_arena_alloc(&scratch, count + 1);
    size_t *layers = jt_arena_alloc(&scratch, (count + 1) * sizeof *layers);
    struct jt_item item;
    int status;

    if (!stacked || !layers)
        return jt_fail_memory();
    heat->blur_ns =
        JT_MAX(heat->blur_ns, jt_power_blur_ns(tree, jt_walk_description(walk)->interval_ns));
    jt_choose_stack(tree, stacked);
    for (size_t i = 0; i < count; i++)
        layers[i] = stacked[i] ? layer_of(heat, tree, i) : NO_LAYER;
    layers[count] = TOTAL;
    while ((status = jt_walk_next(walk, &item)) > 0) {
        if (!isfinite(item.step.joules[count]))
            continue;
        heat->longest_step_ns = JT_MAX(heat->longest_step_ns, item.step.to_ns - item.step.from_ns);
        add_to_cells(heat, node, &item.step, item.step.joules[count]);
        add_to_layers(heat, &item.step, layers, count);
    }
    heat->lag_ns = JT_MAX(heat->lag_ns, jt_walk_lag_ns(walk, count));
    return status;
}

/* The layers in the order of the summary's domains, then the total. Returns how many. */
static size_t choose_strands(const struct jt_heat *heat, struct jt_strand *strands, size_t *layers)
{
    const struct jt_summary *summary = &heat->job->summary;
    size_t count = 0;

    for (size_t i = 0; i < summary->domain_count; i++) {
        for (size_t layer = 0; layer < heat->layer_count; layer++) {
            if (jt_equal(heat->layer_names[layer], summary->domains[i].info.name)) {
                strands[count].index = i;
                layers[count++] = layer;
            }
        }
    }
    strands[count].index = summary->domain_count;
    strands[count].lag_ns = heat->longest_step_ns + heat->lag_ns;
    layers[count] = TOTAL;
    return count + 1;
}

int jt_heat_history(const struct jt_heat *heat, struct jt_history *history)
{
    const struct jt_axis *axis = &heat->fine;
    size_t layers[TOTAL + 1];
    struct jt_strand strands[TOTAL + 1] = {0};
    double *amounts =
        jt_arena_alloc(heat->arena, (heat->job->summary.domain_count + 1) * sizeof *amounts);
    size_t count = choose_strands(heat, strands, layers);

    *history = (struct jt_history){.heat = heat};
    if (!amounts || !jt_timeline_init(&history->stack, heat->arena, strands, count, MOST_BINS))
        return jt_fail_memory();
    for (size_t bin = 0; bin < jt_axis_bins(axis); bin++) {
        int64_t from_ns = (int64_t)bin * jt_axis_bin_ns(axis);
        int64_t to_ns = JT_MIN(from_ns + jt_axis_bin_ns(axis), axis->length_ns);

        for (size_t i = 0; i < count; i++)
            amounts[strands[i].index] =
                heat->fine_measured[bin] ? heat->layer_joules[bin * (TOTAL + 1) + layers[i]] : NAN;
        jt_timeline_add(&history->stack, axis->from_ns + from_ns, axis->from_ns + to_ns, amounts);
    }
    return heat->arena->exhausted ? jt_fail_memory() : 0;
}
