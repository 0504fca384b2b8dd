#include "commands/compare/recordings.h"

#include "analysis/job/merge.h"
#include "analysis/words.h"
#include "commands/common/hand_in.h"
#include "commands/common/launch/words.h"
#include "commands/compare/rounds.h"
#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/files/kinds.h"
#include "library/record/chunk.h"
#include "output/limits.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MOST_JOBS = 100 /* of one folder, which is skimmed again for each */
};

static bool holds_recordings(const char *folder, struct jt_arena *arena)
{
    char **names;
    int count = jt_path_list(&names, arena, "", "%s", folder);

    while (count > 0 && !jt_has_recording_suffix(names[count - 1]))
        count--;
    return count > 0;
}

bool jt_names_recordings(const char *operand)
{
    const struct jt_invocation here = {.environment = environ, .folder = "."};
    struct jt_arena arena = {0};
    bool missing = jt_has_recording_suffix(operand) && !strpbrk(operand, " \t\n<>=;&|");
    bool named = missing || jt_is_recording(operand) ||
                 (jt_is_folder(operand) &&
                  (strchr(operand, '/') || (holds_recordings(operand, &arena) &&
                                            !jt_invocation_can_run(&here, &arena, operand))));

    jt_arena_free(&arena);
    return named;
}

/* ---- One run -------------------------------------------------------------------------------- */

/* A recording, or a job of several. Set the job's folder, or leave it zeroed. */
struct recorded_run {
    struct jt_merge job;
    struct jt_walk *walk; /* of the first */
    const struct jt_summary *summary;
};

static int open_run(struct recorded_run *run, const char *path)
{
    struct jt_merge *job = &run->job;
    int status = job->folder ? jt_merge_open(job) : 0;
    bool summed = status == 0 && job->folder && !jt_merge_is_one_run(job);

    if (summed)
        status = jt_merge_sum(job, NULL);
    if (status != 0)
        return status;
    run->walk = jt_walk_open(job->folder ? job->pieces->path : path, &(struct jt_walk_options){0});
    if (run->walk)
        run->summary = summed ? &job->summary : jt_walk_summary(run->walk);
    if (run->summary)
        return 0;
    return errno == ENOMEM ? -ENOMEM : -EBADMSG;
}

static void close_run(struct recorded_run *run)
{
    jt_walk_close(run->walk);
    jt_merge_close(&run->job);
}

static bool lacks_nodes(const struct jt_merge *job)
{
    bool lacks = job->unreadable_count > 0;

    for (size_t i = 0; i < job->step_count; i++)
        lacks |= job->steps[i].partial;
    return lacks;
}

static int add_run(struct jt_measurement *sum, struct jt_comparison *comparison,
                   struct jt_candidate *candidate, const struct recorded_run *run)
{
    const struct jt_summary *summary = run->summary;
    const struct jt_description *first = jt_walk_description(run->walk);
    const char *name = comparison->plan.total ? comparison->plan.total : summary->total.info.name;
    const struct jt_domain_result *domain = jt_summary_domain(summary, name);

    if (!domain)
        return jt_fail(-ENOENT, "'%.200s' has no domain '%.60s'; see 'jouletap report'",
                       candidate->command, name);
    if (comparison->plan.measured_only && domain->energy.flags & JTAP_FLAG_ESTIMATED)
        return jt_fail(-ENODEV, "'%.200s' was estimated, and --measured-only refuses that",
                       candidate->command);

    int status = jt_comparison_adopt(comparison, candidate, domain, first);

    if (status == 0)
        status = jt_measurement_add_run(sum, comparison, candidate, summary);
    for (size_t i = 0; i < summary->caveat_count; i++)
        jt_comparison_note(comparison, "recording", candidate, summary->caveats[i].text);

    for (size_t i = 0; !candidate->in_force.known && i < summary->limits.count; i++)
        JT_APPEND(comparison->arena, candidate->in_force.list, candidate->in_force.count,
                  summary->limits.list[i]);
    candidate->in_force.known |= summary->limits.known;

    int64_t began_ns = summary->merge ? run->job.begin_unix_ns : first->begin_unix_ns;

    /* The latest comes first. */
    if (candidate->joules_seen.count == 0)
        candidate->recorded.to_ns =
            JT_MIN(began_ns, INT64_MAX / 2) + (int64_t)(summary->seconds * 1e9);
    candidate->recorded.from_ns = began_ns;
    return status;
}

/* ---- Finished recordings -------------------------------------------------------------------- */

static bool has_failed(const struct recorded_run *run)
{
    return run->summary->exit_status > 0 || lacks_nodes(&run->job) ||
           run->summary->total.energy.flags & JTAP_FLAG_TRUNCATED;
}

/* What runs must share to be measurements of one thing. */
static const char *signature(struct jt_arena *arena, const struct recorded_run *run)
{
    const struct jt_merge *job = &run->job;

    return jt_text(arena, "%zu %zu %zu %s %s", job->node_count, job->step_count,
                   job->steps ? job->steps->ranks : 0,
                   jt_limits_words(arena, &run->summary->limits),
                   jt_text_command(arena, run->summary->command, PATH_MAX));
}

struct folder_reading {
    struct jt_comparison *comparison;
    struct jt_candidate *candidate;
    const char **ids; /* of its jobs, the latest first */
    size_t id_count;
    const char *signature; /* of the first that was taken */
};

static int list_jobs(struct folder_reading *reading)
{
    struct jt_arena *arena = reading->comparison->arena;
    struct jt_merge job = {.folder = reading->candidate->command};
    int status = jt_merge_open(&job);

    for (size_t i = 0; status == 0 && i < job.step_count + job.earlier_count; i++) {
        const char *id = i < job.step_count ? job.steps[job.step_count - 1 - i].job
                                            : job.earlier[i - job.step_count].id;
        size_t known = 0;

        id = jt_text(arena, "%s", *id ? id : JT_NO_JOB_ID);
        while (known < reading->id_count && !jt_equal(reading->ids[known], id))
            known++;
        if (known == reading->id_count && !JT_APPEND(arena, reading->ids, reading->id_count, id))
            status = jt_fail_memory();
    }
    jt_merge_close(&job);
    return status;
}

/* `id` is of a job in the candidate's folder, or NULL for a file. */
static int read_one(struct folder_reading *reading, const char *id)
{
    struct jt_comparison *comparison = reading->comparison;
    struct jt_candidate *candidate = reading->candidate;
    struct recorded_run run = {.job = {.folder = id ? candidate->command : NULL, .wanted = id}};
    struct jt_measurement sum = {0};
    int status = open_run(&run, candidate->command);

    if (status == 0 && (comparison->plan.ignore_failure || !has_failed(&run))) {
        const char *own = signature(comparison->arena, &run);

        reading->signature = reading->signature ? reading->signature : own;
        if (jt_equal(reading->signature, own)) {
            candidate->failures += has_failed(&run);
            status = add_run(&sum, comparison, candidate, &run);
        }
    }
    close_run(&run);
    return status == 0 && sum.count > 0 ? jt_measurement_keep(&sum, comparison, candidate) : status;
}

static int read_candidate(struct jt_comparison *comparison, struct jt_candidate *candidate)
{
    struct folder_reading reading = {.comparison = comparison, .candidate = candidate};
    int status = jt_is_folder(candidate->command) ? list_jobs(&reading) : read_one(&reading, NULL);
    size_t count = reading.id_count;

    candidate->repeat = 1;
    for (size_t i = 0; status == 0 && i < JT_MIN(count, MOST_JOBS); i++)
        status = read_one(&reading, reading.ids[i]);
    if (status == 0 && candidate->joules_seen.count == 0)
        return jt_fail(
            -ECANCELED,
            "the run in %.400s failed, was cut short or lacks nodes; --ignore-failure judges it "
            "regardless",
            candidate->command);
    if (candidate->joules_seen.count < count)
        jt_comparison_note(comparison, "omitted", candidate,
                           jt_text(comparison->arena,
                                   "%zu of its %zu jobs failed, ran otherwise than the latest "
                                   "did, or are not among the latest %d",
                                   count - candidate->joules_seen.count, count, MOST_JOBS));
    return status;
}

int jt_comparison_read(struct jt_comparison *comparison)
{
    int status = 0;

    for (size_t i = 0; i < comparison->count && status == 0; i++)
        status = read_candidate(comparison, &comparison->candidates[i]);
    return status;
}

/* ---- A job that has just run ---------------------------------------------------------------- */

int jt_job_folder_make(const char **folder, struct jt_arena *arena)
{
    char here[PATH_MAX];
    char *name = getcwd(here, sizeof here)
                     ? jt_arena_print(arena, "%s/.jouletap-compare-XXXXXX", here)
                     : NULL;

    *folder = name ? mkdtemp(name) : NULL;
    return *folder ? 0
                   : jt_fail(-errno, "cannot make a folder here for the job's recordings: %s",
                             jt_status_text(-errno));
}

int jt_job_folder_read(const char *folder, struct jt_measurement *sum,
                       struct jt_comparison *comparison, struct jt_candidate *candidate)
{
    struct recorded_run run = {.job = {.folder = folder, .wanted = JT_ALL_JOBS}};
    int status = open_run(&run, NULL);

    if (status == -ENOENT || (status == 0 && lacks_nodes(&run.job)))
        status = jt_fail(-ENODATA,
                         "'%.100s' left %s. Each node must run 'jouletap run', share this folder, "
                         "and be given the variable " JT_HAND_IN_VARIABLE,
                         candidate->command,
                         status ? "no recording" : "no recording of some nodes or ranks");
    if (status == 0 && run.summary->instead)
        status = jt_fail(-ENODATA, "'%.100s' measures one node only. For all: %.200s",
                         candidate->command, run.summary->instead);
    if (status == 0)
        status = add_run(sum, comparison, candidate, &run);
    close_run(&run);
    return status;
}

void jt_job_folder_remove(const char *folder, struct jt_arena *arena)
{
    char **names;

    for (int i = jt_path_list(&names, arena, "", "%s", folder); i > 0; i--)
        unlink(jt_text(arena, "%s/%s", folder, names[i - 1]));
    rmdir(folder);
}
