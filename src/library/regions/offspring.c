#include "library/regions/offspring.h"

#include "library/base/ancestry.h"
#include "library/base/clock.h"
#include "library/base/grow.h"
#include "library/base/util.h"

#include <unistd.h>

#define SHORTEST_GAP_NS (20 * JT_MILLISECOND)
#define GAP_OVER_COST 1000
#define NOBODY SIZE_MAX

/* One look through /proc. */
struct search {
    const struct jt_marked_stretch *stretch;
    struct jt_offspring found;
    int parent;
    size_t forebear; /* the parent's, if that does not mark */
};

static int by_id(const void *left, const void *right)
{
    const struct jt_unmarked *a = left, *b = right;

    return (a->cpu.pid > b->cpu.pid) - (a->cpu.pid < b->cpu.pid);
}

/* That thread if it marks, else its process's main thread, else its first that marks. */
static size_t marking_thread(const struct jt_marked_stretch *stretch, int pid, int tid)
{
    size_t best = NOBODY;

    for (size_t i = 0; i < stretch->thread_count; i++) {
        const struct jt_thread_use *thread = &stretch->threads[i];

        if (thread->pid == pid && thread->tid == tid)
            return i;
        if (thread->pid == pid && (best == NOBODY || thread->tid == pid))
            best = i;
    }
    return best;
}

static void add_child(void *context, int pid, int parents_thread)
{
    struct search *search = context;
    struct jt_offspring *found = &search->found;
    size_t forebear = search->forebear;

    if (forebear == NOBODY)
        forebear = marking_thread(search->stretch, search->parent, parents_thread);
    if (marking_thread(search->stretch, pid, pid) == NOBODY &&
        jt_grow(&found->children, &found->capacity, found->count + 1, sizeof *found->children))
        found->children[found->count++] = (struct jt_unmarked){
            {.pid = pid, .cpus = -1},
            forebear,
            forebear == NOBODY ? 0 : search->stretch->threads[forebear].process};
}

static void add_children(struct search *search, int parent, size_t forebear)
{
    search->parent = parent;
    search->forebear = forebear;
    jt_visit_children(parent, true, &search->found.text, add_child, search);
}

static void find_children(struct jt_offspring *offspring, const struct jt_marked_stretch *stretch,
                          int64_t now_ns)
{
    int64_t began_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID);
    struct search search = {stretch, .found.text = offspring->text};
    struct jt_offspring *found = &search.found;

    if (marking_thread(stretch, getpid(), 0) == NOBODY)
        add_children(&search, getpid(), NOBODY);
    for (size_t i = 0; i < stretch->thread_count; i++)
        if (stretch->threads[i].pid && marking_thread(stretch, stretch->threads[i].pid, 0) == i)
            add_children(&search, stretch->threads[i].pid, NOBODY);
    for (size_t i = 0; i < found->count; i++) {
        struct jt_unmarked *child = &found->children[i];
        const struct jt_unmarked *known =
            offspring->count
                ? bsearch(child, offspring->children, offspring->count, sizeof *child, by_id)
                : NULL;

        if (known)
            child->cpu = known->cpu;
        add_children(&search, child->cpu.pid, child->forebear);
    }
    if (found->count)
        qsort(found->children, found->count, sizeof *found->children, by_id);

    int64_t cost_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID) - began_ns;

    found->due_ns = now_ns + JT_MAX(GAP_OVER_COST * cost_ns, SHORTEST_GAP_NS);
    free(offspring->children);
    *offspring = *found;
}

void jt_offspring_count(struct jt_offspring *offspring, struct jt_marked_stretch *stretch,
                        jt_cpu_clock *clock, int64_t now_ns)
{
    if (now_ns >= offspring->due_ns)
        find_children(offspring, stretch, now_ns);
    for (size_t i = 0; i < offspring->count; i++) {
        struct jt_unmarked *child = &offspring->children[i];
        struct jt_demand *demand = &stretch->unmarked;

        jt_cpu_gauge_update(&child->cpu, clock, (uint32_t)offspring->count, now_ns);
        /* It has not run, has gone, or has begun to mark. */
        if (child->cpu.cpus < 0 || child->cpu.cpus + child->cpu.queued <= 0 ||
            child->cpu.last.ran_ns < 0 || marking_thread(stretch, child->cpu.pid, 0) != NOBODY)
            continue;
        if (child->process && stretch->threads[child->forebear].process == child->process)
            demand = &stretch->threads[child->forebear].offspring;
        demand->running += child->cpu.cpus;
        demand->queued += child->cpu.queued;
    }
}

void jt_offspring_free(struct jt_offspring *offspring)
{
    free(offspring->children);
    free(offspring->text.text);
}
