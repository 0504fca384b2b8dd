#include "analysis/replay/history.h"

#include "library/base/clock.h"
#include "library/base/error.h"

/* Together these keep a chart's data under 3 MB. A cell is one bin of one domain. */
enum {
    MOST_BINS = 16384,
    STACK_CELLS = 40000,
    LINE_CELLS = 20000,
    MOST_LINES = 200,
    LEVEL_BINS = 1024,
    SHARE_BINS = 2048,
};

/* The domain that is just this track, or `domain_count` for a part that is hidden from the job. */
static size_t domain_of_track(const struct jt_tree *tree, size_t track)
{
    size_t found = tree->domain_count;

    /* Parents come first, and "cpu/0" says more than a "cpu" that has nothing else in it. */
    for (size_t i = 0; i < tree->domain_count; i++) {
        const struct jt_domain *domain = &tree->domains[i];

        if (domain->term_count == 1 && domain->terms[0] == track && !domain->remainder)
            found = i;
    }
    return found;
}

/* The domain `other`, if it and its parts make up the total. Else `domain_count`. */
static size_t remainder_of_total(const struct jt_tree *tree)
{
    for (size_t i = 0; tree->total.term_count == 1 && i < tree->domain_count; i++)
        if (tree->domains[i].remainder && tree->domains[i].terms[0] == tree->total.terms[0])
            return i;
    return tree->domain_count;
}

/*
 * A reading of a counter can catch one update more than its time is due: at equal paces, twice the
 * true power. A slow counter's updates are spread over many steps, which lessens that again.
 */
static struct jt_strand strand_of(const struct jt_description *description, size_t index)
{
    const struct jt_domain *domain = jt_domain_at(&description->tree, index);
    double interval = jt_seconds(description->interval_ns), blur = 0;

    for (size_t i = 0; i < domain->term_count; i++) {
        const struct jtap_channel_info *channel =
            description->tree.tracks[domain->terms[i]].channels[0];
        double period = channel->period_seconds;

        if (channel->kind == JTAP_KIND_ENERGY && period > 0)
            blur = JT_MAX(blur, period <= interval ? period : interval * interval / period);
    }
    return (struct jt_strand){.index = index, .blur_ns = (int64_t)(JT_MIN(blur, 3600) * 1e9)};
}

void jt_choose_stack(const struct jt_tree *tree, bool *stacked)
{
    size_t other = remainder_of_total(tree);
    const struct jt_domain *sum = jt_domain_at(tree, other);

    /* A total that is itself a remainder has no parts to stack. */
    if (tree->total.remainder)
        return;
    for (size_t i = sum->remainder; i < sum->term_count; i++)
        stacked[domain_of_track(tree, sum->terms[i])] = true;
    stacked[other] = true;
}

/* Whether the domain can be read, and is not a second name for another. */
static bool is_distinct(const struct jt_tree *tree, size_t index)
{
    const struct jt_domain *domain = &tree->domains[index];

    if (domain->term_count == 1 && !domain->remainder)
        return domain_of_track(tree, domain->terms[0]) == index;
    return domain->term_count > 0;
}

static bool init_power(struct jt_history *history, struct jt_arena *arena)
{
    const struct jt_tree *tree = &history->description->tree;
    bool *stacked = jt_arena_alloc(arena, tree->domain_count + 1);
    struct jt_strand *stack = jt_arena_alloc(arena, (tree->domain_count + 1) * sizeof *stack);
    struct jt_strand lines[MOST_LINES];
    size_t stack_count = 0, line_count = 0;

    if (!stacked || !stack)
        return false;
    jt_choose_stack(tree, stacked);
    for (size_t i = 0; i < tree->domain_count; i++) {
        if (stacked[i])
            stack[stack_count++] = strand_of(history->description, i);
        else if (line_count < MOST_LINES && is_distinct(tree, i))
            lines[line_count++] = strand_of(history->description, i);
    }
    stack[stack_count++] = strand_of(history->description, tree->domain_count);
    return jt_timeline_init(&history->stack, arena, stack, stack_count,
                            JT_MIN(STACK_CELLS / stack_count, MOST_BINS)) &&
           jt_timeline_init(&history->lines, arena, lines, line_count,
                            JT_MIN(LINE_CELLS / JT_MAX(line_count, 1), MOST_BINS));
}

int jt_history_init(struct jt_history *history, struct jt_arena *arena,
                    const struct jt_description *description)
{
    *history = (struct jt_history){.description = description,
                                   .streams.arena = arena,
                                   .level_count =
                                       JT_MIN(description->series_count, JT_HISTORY_LEVELS_MAX)};

    bool done = init_power(history, arena) && jt_shares_init(&history->shares, arena, SHARE_BINS) &&
                jt_slices_init(&history->slices, arena);

    for (size_t i = 0; done && i < history->level_count; i++)
        done = jt_timeline_init(&history->levels[i], arena, &(struct jt_strand){0}, 1, LEVEL_BINS);
    return done ? 0 : jt_fail_memory();
}

static void add_level(struct jt_history *history, const struct jt_level *level)
{
    double amount = level->value * ((double)level->to_ns - (double)level->from_ns) * 1e-9;

    if (level->series < history->level_count)
        jt_timeline_add(&history->levels[level->series], level->from_ns, level->to_ns, &amount);
}

void jt_history_add(struct jt_history *history, const struct jt_item *item)
{
    switch (item->kind) {
    case JT_STEP:
        jt_timeline_add(&history->stack, item->step.from_ns, item->step.to_ns, item->step.joules);
        jt_timeline_add(&history->lines, item->step.from_ns, item->step.to_ns, item->step.joules);
        break;
    case JT_LEVEL:
        add_level(history, &item->level);
        break;
    case JT_SHARE:
        jt_shares_add(&history->shares, item->share.from_ns, item->share.to_ns, item->share.region,
                      item->share.self_ns);
        break;
    case JT_KERNEL:
        jt_streams_add(&history->streams, &item->kernel.run, item->kernel.name);
        break;
    case JT_TRACE:
        jt_slices_add(&history->slices, &item->trace);
        break;
    }
}

static void note_lags(struct jt_timeline *timeline, const struct jt_walk *walk)
{
    for (size_t i = 0; i < timeline->strand_count; i++)
        timeline->strands[i].lag_ns = jt_walk_lag_ns(walk, timeline->strands[i].index);
}

int jt_history_read(struct jt_history *history, struct jt_arena *arena, struct jt_walk *walk)
{
    struct jt_item item;
    int status = jt_history_init(history, arena, jt_walk_description(walk));

    if (status < 0)
        return status;
    while ((status = jt_walk_next(walk, &item)) > 0) {
        jt_history_add(history, &item);
        jt_walk_set_resolution(walk, jt_axis_bin_ns(&history->stack.axis));
    }
    note_lags(&history->stack, walk);
    note_lags(&history->lines, walk);
    return status == 0 && arena->exhausted ? jt_fail_memory() : status;
}
