/* Tells a folder's jobs apart, and keeps the recordings of those that are wanted. */
#include "analysis/job/merge_stages.h"

#include "library/base/error.h"

#include <stdlib.h>

/* ---- Outside a batch system, each launch is a job ------------------------------------------- */

struct sign {
    const char *origin;
    size_t step;
};

static bool needs_id(const struct jt_piece *piece)
{
    return !*piece->job && *piece->origin;
}

static int by_origin(const void *left, const void *right)
{
    const struct sign *a = left, *b = right;
    int order = strcmp(a->origin, b->origin);

    return order ? order : JT_ORDER(a->step, b->step);
}

/* For each step, an earlier one of the same launch or else itself: a rank may run many commands. */
static size_t *link_steps(struct jt_merge *job)
{
    struct sign *signs = jt_arena_alloc(&job->arena, job->piece_count * sizeof *signs);
    size_t *links = jt_arena_alloc(&job->arena, job->step_count * sizeof *links), count = 0;

    if (!signs || !links)
        return NULL;
    for (size_t i = 0; i < job->step_count; i++) {
        links[i] = i;
        for (size_t j = 0; j < job->steps[i].piece_count; j++)
            if (needs_id(&job->steps[i].pieces[j]))
                signs[count++] = (struct sign){job->steps[i].pieces[j].origin, i};
    }
    qsort(signs, count, sizeof *signs, by_origin);
    for (size_t i = 1; i < count; i++)
        if (jt_equal(signs[i - 1].origin, signs[i].origin))
            links[signs[i].step] = JT_MIN(links[signs[i].step], signs[i - 1].step);
    return links;
}

/* "run1", "run2" and so on, unless the folder has only the one job. */
static void name_launches(struct jt_merge *job)
{
    size_t *links = link_steps(job), count = 0, unnamed = 0;
    size_t *numbers = jt_arena_alloc(&job->arena, job->step_count * sizeof *numbers);

    if (!links || !numbers)
        return;
    for (size_t i = 0; i < job->step_count; i++) {
        size_t before = unnamed;

        for (size_t j = 0; j < job->steps[i].piece_count; j++)
            unnamed += needs_id(&job->steps[i].pieces[j]);
        if (unnamed > before)
            numbers[i] = links[i] == i ? ++count : numbers[links[i]];
    }
    for (size_t i = 0; i < job->step_count && (count > 1 || unnamed < job->piece_count); i++) {
        const char *id = numbers[i] ? jt_arena_print(&job->arena, "run%zu", numbers[i]) : NULL;

        for (size_t j = 0; id && j < job->steps[i].piece_count; j++)
            if (needs_id(&job->steps[i].pieces[j]))
                job->steps[i].pieces[j].job = id;
    }
}

/* ---- Choosing ------------------------------------------------------------------------------- */

static int by_job(const void *a, const void *b)
{
    return strcmp(((const struct jt_piece *)a)->job, ((const struct jt_piece *)b)->job);
}

static int by_end(const void *a, const void *b)
{
    return JT_ORDER(((const struct jt_submission *)b)->time.to_ns,
                    ((const struct jt_submission *)a)->time.to_ns);
}

/* The latest to end comes first. Returns how many there are. */
static size_t list_submissions(struct jt_merge *job, struct jt_submission *list)
{
    size_t count = 0;

    qsort(job->pieces, job->piece_count, sizeof *job->pieces, by_job);
    for (size_t i = 0; i < job->piece_count; i++) {
        const struct jt_piece *piece = &job->pieces[i];

        if (i == 0 || !jt_equal(piece[-1].job, piece->job))
            list[count++] = (struct jt_submission){piece->job, piece->time};

        struct jt_extent *time = &list[count - 1].time;

        time->from_ns = JT_MIN(time->from_ns, piece->time.from_ns);
        time->to_ns = JT_MAX(time->to_ns, piece->time.to_ns);
    }
    qsort(list, count, sizeof *list, by_end);
    return count;
}

static const char *ids_of(struct jt_merge *job, const struct jt_submission *list, size_t count)
{
    struct jt_hosts ids = {0};

    for (size_t i = 0; i < count; i++)
        jt_hosts_add(&ids, &job->arena, *list[i].id ? list[i].id : JT_NO_JOB_ID);
    return jt_hosts_words(&ids, &job->arena);
}

/* Returns how many recordings are left out. */
static size_t keep_pieces(struct jt_merge *job, const char *id, int64_t from_ns)
{
    size_t found = job->piece_count;

    job->piece_count = 0;
    for (size_t i = 0; i < found; i++)
        if (id ? jt_equal(job->pieces[i].job, id) : job->pieces[i].time.from_ns >= from_ns)
            job->pieces[job->piece_count++] = job->pieces[i];
    return found - job->piece_count;
}

/* With those that ran beside it. */
static void keep_latest(struct jt_merge *job, const struct jt_submission *list, size_t count)
{
    int64_t begin_ns = list[0].time.from_ns;
    size_t kept = 1;

    for (; kept < count && list[kept].time.to_ns > begin_ns; kept++)
        begin_ns = JT_MIN(begin_ns, list[kept].time.from_ns);

    size_t left = keep_pieces(job, NULL, begin_ns);

    job->earlier = list + kept;
    job->earlier_count = count - kept;
    if (kept > 1)
        jt_summary_caution(&job->summary, &job->arena, "jobs",
                           "this is the sum of %s, which ran side by side; --job ID takes one",
                           ids_of(job, list, kept));
    if (left > 0)
        jt_summary_caution(&job->summary, &job->arena, "omitted",
                           "%zu recording%s of the earlier job%s %s; --job ID takes one job, and "
                           "--job " JT_ALL_JOBS " adds them up",
                           left, left == 1 ? "" : "s", job->earlier_count == 1 ? "" : "s",
                           ids_of(job, job->earlier, job->earlier_count));
}

int jt_merge_choose_jobs(struct jt_merge *job)
{
    struct jt_submission *list = jt_arena_alloc(&job->arena, job->piece_count * sizeof *list);

    name_launches(job);
    if (job->arena.exhausted)
        return jt_fail_memory();

    size_t count = list_submissions(job, list);

    if (!job->wanted)
        keep_latest(job, list, count);
    else if (!jt_equal(job->wanted, JT_ALL_JOBS))
        keep_pieces(job, jt_equal(job->wanted, JT_NO_JOB_ID) ? "" : job->wanted, 0);
    if (job->piece_count > 0)
        return 0;
    return jt_fail(-ENOENT, "the folder %.200s holds no job '%.60s', but: %.200s", job->folder,
                   job->wanted, ids_of(job, list, count));
}

void jt_merge_tell_of_unknown_jobs(struct jt_merge *job)
{
    size_t count = 0;

    for (size_t i = 0; i < job->step_count; i++)
        count += !*job->steps[i].job && !*job->steps[i].pieces->origin;
    if (count > 1 && !job->wanted)
        jt_summary_caution(&job->summary, &job->arena, "jobs",
                           "%zu steps are added whose recordings do not say whether they are of "
                           "one job, or of several",
                           count);
}
