/* Compares each step's recordings with what its launcher promised. */
#include "analysis/job/merge_stages.h"

#include <stdlib.h>

enum {
    MOST_STEPS_TOLD = 5
};

/* A launcher may leave out the domain that the node has in its name, or add it. */
static int compare_hosts(const void *left, const void *right)
{
    const char *a = *(const char *const *)left, *b = *(const char *const *)right;
    size_t a_length = strcspn(a, "."), b_length = strcspn(b, ".");
    int order = memcmp(a, b, JT_MIN(a_length, b_length));

    return order ? order : JT_ORDER(a_length, b_length);
}

/* Adds none unless the launcher's names are those that the nodes know themselves by. */
static void name_missing(struct jt_merge *job, const struct jt_job_step *step, const char *list,
                         struct jt_hosts *missing)
{
    JT_SCRATCH(scratch);
    struct jt_hosts due = {0}, present = {0}, absent = {0};

    for (size_t i = 0; i < step->piece_count; i++)
        jt_hosts_add(&present, &scratch, step->pieces[i].host);
    if (jt_hosts_expand(&due, &scratch, list) && present.count > 0) {
        jt_hosts_sort(&due);
        qsort(present.names, present.count, sizeof *present.names, compare_hosts);
        for (size_t i = 0; i < due.count; i++)
            if (!bsearch(&due.names[i], present.names, present.count, sizeof *present.names,
                         compare_hosts))
                jt_hosts_add(&absent, &scratch, due.names[i]);
    }
    for (size_t i = 0; absent.count + step->node_count == due.count && i < absent.count; i++)
        jt_hosts_add(missing, &job->arena, jt_arena_copy(&job->arena, absent.names[i]));
    job->arena.exhausted |= scratch.exhausted;
}

/* Returns how many ranks the launcher started on the nodes that are there. */
static size_t count_present(struct jt_job_step *step)
{
    size_t started = 0;

    for (size_t i = 0, here = 0; i < step->piece_count; i++) {
        const struct jt_piece *piece = &step->pieces[i];

        here += piece->ranks;
        step->truncated |= !piece->closed;
        if (i + 1 < step->piece_count && piece[1].node == piece->node)
            continue;
        step->node_count++;
        step->ranks += here;
        piece->node->ranks = JT_MAX(piece->node->ranks, here);
        started += JT_MAX(here, piece->local_ranks);
        here = 0;
    }
    return started;
}

/* Returns a sentence on what the step lacks, or NULL. */
static const char *check_step(struct jt_merge *job, struct jt_job_step *step,
                              struct jt_hosts *all_missing)
{
    struct jt_arena *arena = &job->arena;
    struct jt_hosts missing = {0};
    size_t nodes_due = 0, ranks_due = 0, started = count_present(step);
    const char *list = "";

    for (const struct jt_piece *piece = step->pieces; piece < step->pieces + step->piece_count;
         piece++) {
        nodes_due = JT_MAX(nodes_due, piece->step_nodes);
        ranks_due = JT_MAX(ranks_due, piece->step_ranks);
        list = *list ? list : piece->step_hosts;
    }
    if (*list && (!nodes_due || nodes_due > step->node_count))
        name_missing(job, step, list, &missing);
    for (size_t i = 0; i < missing.count; i++)
        jt_hosts_add(all_missing, arena, missing.names[i]);
    nodes_due = JT_MAX(nodes_due, step->node_count + missing.count);
    step->missing_count = nodes_due - step->node_count;
    step->partial = step->missing_count > 0;
    if (step->partial)
        return jt_arena_print(arena, "no recording of %zu of %zu nodes%s%s", step->missing_count,
                              nodes_due, missing.count ? ": " : "",
                              jt_hosts_words(&missing, arena));
    /* Some launchers say only how many ranks there are. */
    step->partial = !step->pieces->step_nodes && !*list && ranks_due > started;
    if (step->partial)
        return jt_arena_print(arena, "no recording of the nodes of %zu of %zu ranks",
                              ranks_due - started, ranks_due);
    return NULL;
}

void jt_merge_check_attendance(struct jt_merge *job)
{
    struct jt_arena *arena = &job->arena;
    struct jt_hosts missing = {0};
    size_t lacking = 0;

    for (size_t i = 0; i < job->step_count; i++) {
        struct jt_job_step *step = &job->steps[i];
        const char *lack =
            jt_merge_window_touches(job, step->time) ? check_step(job, step, &missing) : NULL;

        if (!lack || ++lacking > MOST_STEPS_TOLD)
            continue;
        if (job->step_count == 1)
            jt_summary_caution(&job->summary, arena, "missing", "%s", lack);
        else
            jt_summary_caution(&job->summary, arena, "missing", "step %s has %s", step->label,
                               lack);
    }
    if (lacking > MOST_STEPS_TOLD)
        jt_summary_caution(&job->summary, arena, "missing", "%zu more steps lack nodes",
                           lacking - MOST_STEPS_TOLD);
    jt_hosts_sort(&missing);
    job->missing = missing.names;
    job->missing_count = missing.count;
}
