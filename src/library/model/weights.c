#include "library/model/weights.h"

#include "library/base/util.h"

#include <math.h>
#include <stdlib.h>

/* The stretch as one audience sees it. Amounts are nanoseconds, added up over threads. */
struct scales {
    const struct jt_marked_stretch *stretch;
    struct jt_weigher_row *rows;
    double length, running, queued, waiting;
    uint32_t processes, scripts;
};

/* Within a process, the main thread comes last. */
static int by_process(const void *left, const void *right)
{
    const struct jt_thread_use *a = left, *b = right;

    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (int)b->role - (int)a->role;
}

/* A region is not open just because another thread's, which nests under it, still is. */
static void count_thread(const struct jt_marked_stretch *stretch,
                         const struct jt_thread_use *thread, struct jt_weigher_row *rows)
{
    for (uint32_t region = JT_MAX(thread->region_limit, 1); region-- > 0;) {
        struct jt_weigher_row *row = &rows[region];
        const struct jt_region_use use =
            region ? thread->uses[region] : (struct jt_region_use){.entered = true};
        int64_t open_ns = row->thread_ns + use.self_ns;

        rows[stretch->parents[region]].thread_ns += open_ns;
        row->thread_ns = 0;
        if (use.entered)
            row->active.open_ns = JT_MAX(row->active.open_ns, open_ns);
        row->active.use.self_ns += use.self_ns;
        row->active.use.calls += use.calls;
        row->active.use.work += use.work;
    }
}

/* ---- Threads -------------------------------------------------------------------------------- */

static double time_in_regions(const struct jt_thread_use *thread)
{
    int64_t sum_ns = 0;

    for (uint32_t region = 1; region < thread->region_limit; region++)
        sum_ns += thread->uses[region].self_ns;
    return (double)sum_ns;
}

/*
 * The thread was there for a `span`, of which it was `inside` regions for so long, and `ran` there.
 * They get that by their time, with what its offspring ran meanwhile, and the waits.
 */
static void pass_on(struct scales *scales, const struct jt_thread_use *thread, double span,
                    double inside, double ran)
{
    double queueing = thread->queued + thread->offspring.queued, queued = queueing * inside;

    ran += thread->offspring.running * inside;

    double waited = JT_MAX(inside - ran - queued, 0);

    scales->running += thread->offspring.running * span;
    scales->queued += queueing * span;
    scales->waiting += waited;
    for (uint32_t region = 1; inside > 0 && region < thread->region_limit; region++) {
        double part = (double)thread->uses[region].self_ns / inside;

        scales->rows[region].running_ns += part * ran;
        scales->rows[region].queued_ns += part * queued;
        scales->rows[region].waiting_ns += part * waited;
    }
}

/*
 * A worker is taken to run in its regions rather than between them. All other CPU time of the
 * process follows the main thread. One that came or went is only known to have been there while it
 * was in regions. Where CPU time is unknown, threads run in regions, and a process on one CPU at
 * least.
 */
static void add_process(struct scales *scales, const struct jt_thread_use *threads, size_t count)
{
    double in_workers = 0, between = 0;
    bool present = false;

    for (const struct jt_thread_use *thread = threads; thread < threads + count; thread++) {
        bool is_main = thread->role == JT_MAIN_THREAD, known = thread->cpus >= 0;
        double inside = time_in_regions(thread);
        double span = thread->throughout && (known || is_main) ? scales->length : inside;
        double cpu = known ? thread->cpus * span : span, ran = JT_MIN(cpu, inside);

        if (span <= 0)
            continue;
        if (is_main) {
            between = JT_MAX(cpu - in_workers, known ? 0 : inside);
            ran = known ? between * JT_MIN(inside / span, 1) : inside;
        } else {
            in_workers += ran;
            between += cpu - ran;
        }
        pass_on(scales, thread, JT_MAX(span, inside), inside, ran);
        scales->rows[thread->home].has_program = present = true;
    }
    scales->running += in_workers + between;
    scales->processes += present;
}

/* ---- Scripts -------------------------------------------------------------------------------- */

static void add_script(struct scales *scales, const struct jt_thread_use *script)
{
    if (time_in_regions(script) <= 0)
        return;
    scales->scripts++;
    scales->rows[script->home].has_script = true;
    for (uint32_t region = 1; region < script->region_limit; region++)
        scales->rows[region].script_ns += script->uses[region].self_ns;
}

/* Of scripts side by side, one whose commands do not mark stands for a running thread. */
static void run_scripts(struct scales *scales)
{
    for (uint32_t region = 1; region < scales->stretch->region_count; region++) {
        struct jt_weigher_row *row = &scales->rows[region];

        if (row->has_program || row->has_script)
            continue;
        row->running_ns += (double)row->script_ns;
        scales->running += (double)row->script_ns;
        row->script_ns = 0;
    }
}

/* Gives the scripts' regions, outer or inner, their part of `left`. Returns what remains. */
static double give_to_scripts(const struct scales *scales, bool outer, double left)
{
    struct jt_weigher_row *first = scales->rows + 1;
    const struct jt_weigher_row *end = scales->rows + scales->stretch->region_count;
    double open = 0;

    for (const struct jt_weigher_row *row = first; row < end; row++)
        open += row->has_script == outer ? (double)row->script_ns : 0;
    for (struct jt_weigher_row *row = first; row < end; row++)
        if (row->has_script == outer)
            row->own += left * (double)row->script_ns / JT_MAX(open, scales->length);
    return left * JT_MAX(1 - open / scales->length, 0);
}

/* ---- Weights -------------------------------------------------------------------------------- */

static void add_threads(struct scales *scales, uint64_t audience_bit)
{
    const struct jt_thread_use *threads = scales->stretch->threads;
    size_t count = scales->stretch->thread_count;

    for (size_t first = 0, next = 1; first < count; first = next++) {
        if (threads[first].role == JT_SCRIPT_THREAD) {
            add_script(scales, &threads[first]);
            continue;
        }
        while (next < count && threads[next].process == threads[first].process &&
               threads[next].role != JT_SCRIPT_THREAD)
            next++;
        if (!(threads[first].absent & audience_bit))
            add_process(scales, &threads[first], next - first);
    }
}

static void weigh_among(const struct jt_marked_stretch *stretch, int audience,
                        struct jt_weigher_row *rows)
{
    double length = (double)JT_MAX(stretch->to_ns - stretch->from_ns, 1), left = 1;
    struct scales scales = {.stretch = stretch, .rows = rows, .length = length};
    uint64_t bit = audience == JT_EVERYBODY ? 0 : UINT64_C(1) << audience;
    uint32_t ranks = bit ? stretch->audience_ranks[audience] : stretch->ranks;

    for (uint32_t region = 0; region < stretch->region_count; region++)
        rows[region] = (struct jt_weigher_row){.active = rows[region].active};
    add_threads(&scales, bit);
    if (scales.scripts > 1 && !bit) {
        run_scripts(&scales);
    } else if (ranks <= 1 && !bit) {
        scales.running += stretch->unmarked.running * length;
        scales.queued += stretch->unmarked.queued * length;
    }

    /* Nothing is known of the ranks that do not mark, so each keeps an equal part. */
    uint32_t marking = JT_MAX(JT_MIN(ranks, scales.processes), 1);
    double known = (double)marking / JT_MAX(ranks, 1);

    /* What running leaves goes first to those that would have run, had a CPU been free. */
    double idle = JT_MAX(1 - scales.running / length, 0);
    double per_queued = idle > 0 ? idle / JT_MAX(scales.queued, idle * length) : 0;
    double wanted = scales.running + scales.queued;

    /* A rank that waits outside regions keeps its part, where a helper process has none. */
    double waiting = JT_MAX(scales.waiting, marking * length - wanted);
    double per_wait = wanted < length ? (1 - wanted / length) / waiting : 0;

    for (uint32_t region = 1; region < stretch->region_count; region++) {
        struct jt_weigher_row *row = &rows[region];

        row->own = known * (row->running_ns / JT_MAX(scales.running, length) +
                            row->queued_ns * per_queued + row->waiting_ns * per_wait);
        left -= row->own;
    }
    if (scales.scripts)
        give_to_scripts(&scales, true, give_to_scripts(&scales, false, JT_MAX(left, 0)));
    for (uint32_t region = stretch->region_count; region-- > 0;) {
        rows[region].whole = JT_MIN(rows[region].whole + rows[region].own, 1);
        if (region)
            rows[stretch->parents[region]].whole += rows[region].whole;
    }
}

static bool is_active(const struct jt_active_region *active)
{
    return active->open_ns || active->use.calls || active->use.work > 0;
}

/* Returns how many regions were active. The ancestors of one are, too. */
static size_t count_regions(const struct jt_marked_stretch *stretch, struct jt_weigher_row *rows)
{
    int64_t length_ns = stretch->to_ns - stretch->from_ns;
    size_t count = 0;

    for (size_t i = 0; i < stretch->thread_count; i++)
        count_thread(stretch, &stretch->threads[i], rows);
    for (uint32_t region = stretch->region_count; region-- > 0;) {
        struct jt_active_region *active = &rows[region].active;
        int64_t part_ns = llround(rows[region].whole * (double)length_ns);

        /* None has less time than its part, or its watts would be too many. Nor has "outside". */
        active->open_ns = region ? JT_MIN(JT_MAX(active->open_ns, part_ns), length_ns) : part_ns;
        active->use.entered |= is_active(active);
        rows[stretch->parents[region]].active.use.entered |= active->use.entered;
        count += active->use.entered;
    }
    return count;
}

struct jt_weights *jt_weights_new(const struct jt_weights *like, size_t regions, size_t turns)
{
    size_t weights = regions * (1 + like->further_views);
    struct jt_weights *made =
        malloc(sizeof *made + regions * sizeof *made->regions + weights * sizeof *made->weights +
               turns * sizeof *made->turns.list);

    if (!made)
        return NULL;
    *made = *like;
    made->region_count = 0;
    made->regions = (struct jt_active_region *)(made + 1);
    made->weights = (struct jt_region_weight *)(made->regions + regions);
    made->turns.list = (struct jt_region_turn *)(made->weights + weights);
    if (like->turns.count)
        memcpy(made->turns.list, like->turns.list, like->turns.count * sizeof *like->turns.list);
    return made;
}

struct jt_weights *jt_weigh(struct jt_weigher *weigher, const struct jt_marked_stretch *stretch)
{
    struct jt_weigher_row *rows = weigher->rows;

    if (stretch->thread_count > 1)
        qsort(stretch->threads, stretch->thread_count, sizeof *stretch->threads, by_process);
    for (uint32_t region = 0; region < stretch->region_count; region++)
        rows[region].active = (struct jt_active_region){.region = region};
    weigh_among(stretch, JT_EVERYBODY, rows);

    size_t count = count_regions(stretch, rows), views = 1 + weigher->further_views;
    const struct jt_weights like = {.from_ns = stretch->from_ns,
                                    .to_ns = stretch->to_ns,
                                    .at_edge = stretch->at_edge,
                                    .view_tracks = weigher->view_tracks,
                                    .further_views = weigher->further_views,
                                    .turns = stretch->turns};
    struct jt_weights *made = jt_weights_new(&like, count, like.turns.count);

    if (!made)
        return NULL;
    for (uint32_t region = 0; region < stretch->region_count; region++)
        if (rows[region].active.use.entered)
            made->regions[made->region_count++] = rows[region].active;
    for (size_t view = 0; count && view < views; view++) {
        if (view > 0)
            weigh_among(stretch, weigher->view_audiences[view - 1], rows);
        for (size_t i = 0; i < made->region_count; i++) {
            const struct jt_weigher_row *row = &rows[made->regions[i].region];

            made->weights[view * count + i] =
                (struct jt_region_weight){(float)JT_MIN(row->own, 1), (float)row->whole};
        }
    }
    return made;
}
