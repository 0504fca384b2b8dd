#include "library/model/shares.h"

#include "library/base/util.h"
#include "library/model/charge.h"

#include <stdlib.h>

static int by_process(const void *left, const void *right)
{
    const struct jt_thread_step *a = left, *b = right;

    return (a->process > b->process) - (a->process < b->process);
}

/* Adds up all but the shares. Returns the thread's time in regions. */
static int64_t count_thread(const struct jt_marked_step *step, const struct jt_thread_step *thread,
                            struct jt_portion *portions)
{
    int64_t open_ns[JT_REGIONS_MAX + 1];

    memset(open_ns, 0, JT_MAX(thread->region_limit, 1) * sizeof *open_ns);
    for (uint32_t region = thread->region_limit; region-- > 1;) {
        const struct jt_region_use *use = &thread->uses[region];
        struct jt_portion *portion = &portions[region];

        open_ns[region] += use->self_ns;
        open_ns[step->parents[region]] += open_ns[region];
        portion->open_ns = JT_MAX(portion->open_ns, open_ns[region]);
        portion->use.self_ns += use->self_ns;
        portion->use.calls += use->calls;
        portion->use.work += use->work;
    }
    return open_ns[0];
}

static void give(const struct jt_thread_step *thread, double weight, struct jt_portion *portions)
{
    for (uint32_t region = 1; region < thread->region_limit; region++)
        portions[region].own += weight * (double)thread->uses[region].self_ns;
}

/*
 * Gives a process's regions, in nanoseconds, their part of the time that it was there, and returns
 * that time. One that came or went is only known to have been there while it was in regions.
 */
static int64_t share_process(const struct jt_marked_step *step,
                             const struct jt_thread_step *threads, size_t count,
                             struct jt_portion *portions)
{
    int64_t length_ns = step->to_ns - step->from_ns, busy_ns = 0;
    bool throughout = false;

    for (size_t i = 0; i < count; i++) {
        busy_ns += count_thread(step, &threads[i], portions);
        throughout |= threads[i].throughout;
    }
    for (size_t i = 0; i < count; i++)
        give(&threads[i], busy_ns > length_ns ? (double)length_ns / (double)busy_ns : 1, portions);
    return throughout ? length_ns : JT_MIN(length_ns, busy_ns);
}

void jt_share_out(const struct jt_marked_step *step, int audience, struct jt_portion *portions)
{
    const struct jt_thread_step *threads = step->threads, *backdrop = NULL;
    int64_t length_ns = step->to_ns - step->from_ns, present_ns = 0;
    uint64_t bit = audience == JT_EVERYBODY ? 0 : UINT64_C(1) << audience;
    uint32_t ranks = bit ? step->audience_ranks[audience] : step->ranks;
    double left = 1;

    for (uint32_t region = 0; region < step->region_count; region++)
        portions[region] = (struct jt_portion){.region = region};
    if (step->thread_count > 1)
        qsort(step->threads, step->thread_count, sizeof *threads, by_process);
    for (size_t first = 0, next = 0; first < step->thread_count; first = next) {
        while (next < step->thread_count && threads[next].process == threads[first].process)
            next++;
        if (threads[first].backdrop)
            backdrop = &threads[first];
        else if (!(threads[first].absent & bit))
            present_ns += share_process(step, &threads[first], next - first, portions);
    }
    length_ns = JT_MAX(length_ns, 1);
    present_ns = JT_MAX(present_ns, length_ns * ranks);
    for (uint32_t region = 1; region < step->region_count; region++) {
        portions[region].own /= (double)JT_MAX(length_ns, present_ns);
        left -= portions[region].own;
    }
    if (backdrop) {
        int64_t busy_ns = count_thread(step, backdrop, portions);

        give(backdrop, JT_MAX(left, 0) / (double)JT_MAX(length_ns, busy_ns), portions);
    }
    for (uint32_t region = step->region_count; region-- > 0;) {
        struct jt_portion *portion = &portions[region];

        portion->whole = JT_MIN(portion->whole + portion->own, 1);
        /* Threads that take turns are in it for longer than any one of them. */
        portion->open_ns = JT_MAX(portion->open_ns, (int64_t)(portion->whole * (double)length_ns));
        portion->open_ns = JT_MIN(portion->open_ns, length_ns);
        if (region)
            portions[step->parents[region]].whole += portion->whole;
    }
}
