/* Sorts a folder's recordings into nodes and steps, and puts them on one clock. */
#include "analysis/job/merge_stages.h"

#include "library/base/clock.h"
#include "library/base/error.h"

#include <inttypes.h>
#include <stdlib.h>

/* A launch may well spread over less than this. */
#define LEAST_SKEW_NS (2 * JT_SECOND)
/* Between the ranks of one launch. */
#define LONGEST_PAUSE_NS (60 * JT_SECOND)

static void move(struct jt_piece *piece, int64_t by_ns)
{
    piece->time.from_ns += by_ns;
    piece->time.to_ns += by_ns;
}

/* ---- Nodes ---------------------------------------------------------------------------------- */

static int by_host(const void *left, const void *right)
{
    const struct jt_piece *a = left, *b = right;
    int order = strverscmp(a->host, b->host);

    order = order ? order : strcmp(a->boot_id, b->boot_id);
    order = order ? order : JT_ORDER(a->monotonic_ns, b->monotonic_ns);
    return order ? order : strcmp(a->path, b->path);
}

static void list_nodes(struct jt_merge *job)
{
    qsort(job->pieces, job->piece_count, sizeof *job->pieces, by_host);
    job->node_count = 0;
    for (size_t i = 0; i < job->piece_count; i++) {
        struct jt_piece *piece = &job->pieces[i];

        if (i == 0 || !jt_equal(piece[-1].host, piece->host))
            job->nodes[job->node_count++] = (struct jt_node){.host = piece->host};
        piece->node = &job->nodes[job->node_count - 1];
    }
}

/* Within one boot the monotonic clock says what overlaps, even if the wall clock was set back. */
static void steady_clocks(struct jt_merge *job)
{
    for (struct jt_piece *piece = job->pieces + 1; piece < job->pieces + job->piece_count;
         piece++) {
        const struct jt_piece *previous = piece - 1;
        int64_t due_ns = previous->time.from_ns + (piece->monotonic_ns - previous->monotonic_ns);
        bool later = due_ns >= previous->time.to_ns && piece->time.from_ns > due_ns + LEAST_SKEW_NS;

        /* `later` is what a suspend looks like. */
        if (previous->node == piece->node && *piece->boot_id &&
            jt_equal(previous->boot_id, piece->boot_id) && !later)
            move(piece, due_ns - piece->time.from_ns);
    }
}

/* A recording that takes over from another has to open the sensors first. */
static void find_missed_times(struct jt_merge *job)
{
    for (struct jt_piece *piece = job->pieces; piece < job->pieces + job->piece_count; piece++) {
        const struct jt_piece *earlier = piece->takes_over ? piece : job->pieces;

        while (earlier > job->pieces && (--earlier)->node == piece->node) {
            if (jt_equal(earlier->origin, piece->origin)) {
                piece->missed_ns = JT_MAX(piece->time.from_ns - earlier->time.to_ns, 0);
                break;
            }
        }
    }
}

/* ---- Steps ---------------------------------------------------------------------------------- */

static int by_label(const void *left, const void *right)
{
    const struct jt_piece *a = left, *b = right;
    int order = strverscmp(a->job, b->job);

    order = order ? order : strverscmp(a->step_name, b->step_name);
    order = order ? order : JT_ORDER(a->time.from_ns, b->time.from_ns);
    return order ? order : strcmp(a->path, b->path);
}

static size_t count_alike(const struct jt_piece *first, const struct jt_piece *end)
{
    const struct jt_piece *piece = first;

    while (piece < end && jt_equal(piece->job, first->job) &&
           jt_equal(piece->step_name, first->step_name))
        piece++;
    return (size_t)(piece - first);
}

/* A job that is requeued uses its ids again. */
static bool is_one_launch(const struct jt_piece *pieces, size_t count)
{
    size_t ranks = 0;
    bool repeated = false;

    for (size_t i = 0; i < count; i++) {
        repeated |= pieces[i].node->seen;
        pieces[i].node->seen = true;
        ranks += pieces[i].ranks;
    }
    for (size_t i = 0; i < count; i++)
        pieces[i].node->seen = false;
    return !repeated && (pieces->step_ranks ? ranks <= pieces->step_ranks : *pieces->step_name);
}

/* Short ranks can miss one another, and then leave a recording each. */
static bool begins_anew(const struct jt_piece *piece, struct jt_extent so_far, size_t ranks)
{
    int64_t pause_ns = piece->time.from_ns - so_far.to_ns;

    return pause_ns >= (ranks < piece->step_ranks ? LONGEST_PAUSE_NS : 0);
}

static int by_time(const void *left, const void *right)
{
    const struct jt_job_step *a = left, *b = right;
    int order = JT_ORDER(a->time.from_ns, b->time.from_ns);

    return order ? order : JT_ORDER(a->pieces, b->pieces);
}

/* Where ids do not say what was launched together, it is what overlaps in time. */
static void list_steps(struct jt_merge *job)
{
    struct jt_piece *piece = job->pieces, *end = piece + job->piece_count;

    qsort(job->pieces, job->piece_count, sizeof *job->pieces, by_label);
    job->step_count = 0;
    while (piece < end) {
        size_t count = count_alike(piece, end), ranks = 0;
        bool together = is_one_launch(piece, count);

        for (struct jt_job_step *step = NULL; count > 0; count--, piece++) {
            if (!step || (!together && begins_anew(piece, step->time, ranks))) {
                ranks = 0;
                step = &job->steps[job->step_count++];
                *step = (struct jt_job_step){.job = piece->job,
                                             .name = piece->step_name,
                                             .command = piece->command,
                                             .pieces = piece,
                                             .time = piece->time};
            }
            step->piece_count++;
            ranks += piece->ranks;
            step->time.to_ns = JT_MAX(step->time.to_ns, piece->time.to_ns);
        }
    }
    qsort(job->steps, job->step_count, sizeof *job->steps, by_time);
}

/* ---- Clocks --------------------------------------------------------------------------------- */

/* The median, by the nodes that earlier steps have aligned if there are any. */
static int64_t usual_edge(const struct jt_job_step *step, bool end, int64_t *scratch)
{
    size_t count = 0;

    for (int pass = 0; count == 0; pass++) {
        for (size_t i = 0; i < step->piece_count; i++) {
            const struct jt_piece *piece = &step->pieces[i];
            bool telling = piece->closed || !end;

            if (pass > 1 || (telling && (pass > 0 || piece->node->aligned)))
                scratch[count++] =
                    (end ? piece->time.to_ns : piece->time.from_ns) - piece->node->ahead_ns;
        }
    }
    jt_sort_times(scratch, count);
    return scratch[(count - 1) / 2];
}

/* A node that started late still ends with the others. One whose clock is wrong does not. */
static int64_t skew_of(const struct jt_piece *piece, struct jt_extent usual)
{
    int64_t begin_ns = piece->time.from_ns - usual.from_ns;
    int64_t end_ns = piece->closed ? piece->time.to_ns - usual.to_ns : begin_ns;

    if (JT_MIN(begin_ns, end_ns) > LEAST_SKEW_NS)
        return JT_MIN(begin_ns, end_ns);
    return JT_MAX(begin_ns, end_ns) < -LEAST_SKEW_NS ? JT_MAX(begin_ns, end_ns) : 0;
}

static void align_clocks(struct jt_merge *job)
{
    int64_t *scratch = jt_arena_alloc(&job->arena, job->piece_count * sizeof *scratch);

    for (size_t i = 0; scratch && i < job->step_count; i++) {
        const struct jt_job_step *step = &job->steps[i];

        if (step->piece_count < 2 || !is_one_launch(step->pieces, step->piece_count))
            continue;

        struct jt_extent usual = {usual_edge(step, false, scratch),
                                  usual_edge(step, true, scratch)};

        for (size_t j = 0; j < step->piece_count; j++) {
            struct jt_node *node = step->pieces[j].node;

            if (!node->aligned)
                node->ahead_ns = skew_of(&step->pieces[j], usual);
            node->aligned = true;
        }
    }
    for (size_t i = 0; i < job->piece_count; i++) {
        job->pieces[i].moved_ns = -job->pieces[i].node->ahead_ns;
        move(&job->pieces[i], job->pieces[i].moved_ns);
    }
}

static void tell_of_clocks(struct jt_merge *job)
{
    struct jt_hosts hosts = {0};
    int64_t most_ns = 0;

    for (size_t i = 0; i < job->piece_count; i++) {
        if (job->pieces[i].moved_ns)
            jt_hosts_add(&hosts, &job->arena, job->pieces[i].host);
        most_ns = JT_MAX(most_ns, imaxabs(job->pieces[i].moved_ns));
    }
    if (hosts.count > 0)
        jt_summary_caution(&job->summary, &job->arena, "clocks",
                           "%s: up to %" PRId64 " s off the other nodes' time, and moved to match",
                           jt_hosts_words(&hosts, &job->arena),
                           (most_ns + JT_SECOND / 2) / JT_SECOND);
}

/* ---- All of that ---------------------------------------------------------------------------- */

static void label_steps(struct jt_merge *job)
{
    for (size_t i = 0; i < job->step_count; i++) {
        struct jt_job_step *step = &job->steps[i];
        const char *name = *step->name ? step->name : jt_arena_print(&job->arena, "#%zu", i + 1);

        step->label =
            *step->job && name ? jt_arena_print(&job->arena, "%s.%s", step->job, name) : name;
    }
}

static void count_from_start(struct jt_merge *job)
{
    job->begin_unix_ns = job->steps[0].time.from_ns;
    for (struct jt_job_step *step = job->steps; step < job->steps + job->step_count; step++) {
        qsort(step->pieces, step->piece_count, sizeof *step->pieces, by_host);
        for (size_t i = 0; i < step->piece_count; i++) {
            step->pieces[i].step = step;
            move(&step->pieces[i], -job->begin_unix_ns);
        }
        step->time.from_ns -= job->begin_unix_ns;
        step->time.to_ns -= job->begin_unix_ns;
        job->time.to_ns = JT_MAX(job->time.to_ns, step->time.to_ns);
    }
}

int jt_merge_schedule(struct jt_merge *job)
{
    job->nodes = jt_arena_alloc(&job->arena, job->piece_count * sizeof *job->nodes);
    job->steps = jt_arena_alloc(&job->arena, job->piece_count * sizeof *job->steps);
    if (!job->nodes || !job->steps)
        return jt_fail_memory();
    list_nodes(job);
    steady_clocks(job);
    find_missed_times(job);
    list_steps(job);
    align_clocks(job);

    int status = jt_merge_choose_jobs(job);

    if (status < 0)
        return status;
    /* Again, for what is left and as it now lies. */
    list_nodes(job);
    list_steps(job);
    count_from_start(job);
    label_steps(job);
    tell_of_clocks(job);
    jt_merge_tell_of_unknown_jobs(job);
    return job->arena.exhausted ? jt_fail_memory() : 0;
}
