#include "analysis/job/merge_stages.h"

#include "analysis/job/heat.h"
#include "analysis/profile.h"
#include "analysis/profile_builder.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/order.h"
#include "library/result/gpu_sum.h"
#include "library/result/sum.h"

#include <stdlib.h>
#include <sys/stat.h>

bool jt_is_folder(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISDIR(file.st_mode);
}

int jt_merge_open(struct jt_merge *job)
{
    int status = jt_merge_skim(job);

    if (status == 0)
        status = jt_merge_schedule(job);
    if (status < 0)
        return status;
    jt_merge_check_attendance(job);
    jt_merge_find_fractions(job);
    return job->arena.exhausted ? jt_fail_memory() : 0;
}

bool jt_merge_is_one_run(const struct jt_merge *job)
{
    return job->piece_count == 1 && job->summary.caveat_count == 0;
}

bool jt_merge_walk_options(const struct jt_merge *job, const struct jt_piece *piece,
                           struct jt_walk_options *options)
{
    options->from_ns = job->window.from_ns;
    options->to_ns = job->window.to_ns;
    options->begin_ns = piece->time.from_ns;
    options->missed_ns = piece->missed_ns;
    options->fractions = piece->fractions;
    options->fraction_count = piece->track_count;
    return jt_merge_window_touches(job, piece->time);
}

void jt_merge_close(struct jt_merge *job)
{
    jt_sum_free(job->sum);
    jt_arena_free(&job->arena);
}

/* ---- Adding up ------------------------------------------------------------------------------ */

struct adding {
    struct jt_merge *job;
    struct jt_heat *heat;
    size_t done;
    struct jt_hosts cut_short, unmeasured, damaged, bereft, unprofiled;
    struct jt_profile_builder profiles;
    struct jt_gpu_sum gpu_work;
};

/* A node that stopped early used more than it says. */
static unsigned flags_after(unsigned flags)
{
    return flags & JTAP_FLAG_TRUNCATED ? JTAP_FLAG_PARTIAL : 0;
}

void jt_balance_add(struct jt_balance *balance, const char *host, const struct jtap_energy *energy)
{
    if (isnan(energy->joules) || energy->flags & JTAP_FLAG_TRUNCATED)
        return;
    if (balance->count == 0 || energy->joules < balance->least_joules) {
        balance->least_joules = energy->joules;
        balance->least_host = host;
    }
    if (balance->count == 0 || energy->joules > balance->most_joules) {
        balance->most_joules = energy->joules;
        balance->most_host = host;
    }
    balance->mean_joules += (energy->joules - balance->mean_joules) / (double)++balance->count;
}

/* A recording has only its part of a sensor that others read too, and so has its profile. */
static void add_profile(struct adding *adding, const struct jt_summary *summary)
{
    const struct jt_profile *profile = summary->profile;
    double counted = jt_profiled_energy(summary, profile->domain)->joules;

    jt_profile_builder_add(&adding->profiles, profile, jt_part_that_fits(profile->joules, counted),
                           NULL, 0);
}

static void add_summary(struct adding *adding, struct jt_piece *piece,
                        const struct jt_summary *summary)
{
    struct jt_merge *job = adding->job;
    struct jt_job_step *step = piece->step;
    struct jt_node *node = piece->node;

    jt_sum_add(job->sum, summary);
    jt_total_add(&step->total, &summary->total, &job->arena);
    jt_total_add(&node->total, &summary->total, &job->arena);
    if (step->piece_count == step->node_count)
        jt_balance_add(&step->balance, node->host, &summary->total.energy);
    step->exit_status = step->exit_status ? step->exit_status : summary->exit_status;
    node->cpus = summary->activity.cpus;
    if (summary->total.energy.flags & JTAP_FLAG_TRUNCATED)
        jt_hosts_add(&adding->cut_short, &job->arena, node->host);
    if (isnan(summary->total.energy.joules))
        jt_hosts_add(&adding->unmeasured, &job->arena, node->host);
    if (piece->lost_ranks)
        jt_hosts_add(&adding->bereft, &job->arena, node->host);
    if (summary->excerpt.lost_stretches)
        jt_hosts_add(&adding->damaged, &job->arena, node->host);
    if (summary->gpu_work)
        jt_gpu_sum_add(&adding->gpu_work, summary->gpu_work);
    if (summary->profile)
        add_profile(adding, summary);
    else
        jt_hosts_add(&adding->unprofiled, &job->arena, node->host);
}

static int add_piece(struct adding *adding, struct jt_piece *piece)
{
    struct jt_merge *job = adding->job;
    struct jt_walk_options options = {.wanted = adding->heat ? JT_STEP : 0};
    int status = jt_merge_tell_progress(job, "adding up", adding->done++, job->piece_count);

    if (status < 0 || !jt_merge_walk_options(job, piece, &options))
        return status;

    struct jt_walk *walk = jt_walk_open(piece->path, &options);

    if (!walk)
        return jt_merge_pass_over(job, -errno);
    if (adding->heat)
        status = jt_heat_add(adding->heat, (size_t)(piece->node - job->nodes), walk);

    const struct jt_summary *summary = status == 0 ? jt_walk_summary(walk) : NULL;

    if (summary) {
        piece->counted = jt_walk_window(walk);
        piece->counted.to_ns -= jt_excess_taken_off(summary->excess);
        piece->is_counted = true;
        add_summary(adding, piece, summary);
    } else if (status == 0) {
        status = -errno;
    }
    jt_walk_close(walk);
    /* The window may begin after its last reading. */
    return status == -ERANGE ? 0 : jt_merge_pass_over(job, status);
}

/* ---- Closing -------------------------------------------------------------------------------- */

/* Stretches come in order of their beginnings. */
static void cover(struct jt_cover *covered, struct jt_extent time)
{
    covered->length_ns += JT_MAX(time.to_ns - JT_MAX(time.from_ns, covered->until_ns), 0);
    covered->until_ns = JT_MAX(covered->until_ns, time.to_ns);
}

static int by_beginning(const void *a, const void *b)
{
    return JT_ORDER((*(struct jt_piece *const *)a)->counted.from_ns,
                    (*(struct jt_piece *const *)b)->counted.from_ns);
}

/* Returns the seconds in which any node was measured, or NaN if none was. */
static double find_times(struct jt_merge *job)
{
    struct jt_piece **order = jt_arena_alloc(&job->arena, job->piece_count * sizeof(void *));
    struct jt_cover all = {0};
    size_t count = 0;

    for (size_t i = 0; order && i < job->piece_count; i++)
        if (job->pieces[i].is_counted)
            order[count++] = &job->pieces[i];
    if (count == 0)
        return NAN;
    qsort(order, count, sizeof(void *), by_beginning);
    for (size_t i = 0; i < count; i++) {
        struct jt_job_step *step = order[i]->step;

        if (step->cover.until_ns == 0)
            step->time.from_ns = order[i]->counted.from_ns;
        cover(&all, order[i]->counted);
        cover(&order[i]->node->cover, order[i]->counted);
        cover(&step->cover, order[i]->counted);
        step->time.to_ns = step->cover.until_ns;
    }
    job->time = (struct jt_extent){order[0]->counted.from_ns, all.until_ns};
    return jt_seconds(all.length_ns);
}

/* Returns the flags that the job gets from them. */
static unsigned close_steps(struct jt_merge *job)
{
    unsigned all = job->unreadable_count ? JTAP_FLAG_PARTIAL : 0;

    for (struct jt_job_step *step = job->steps; step < job->steps + job->step_count; step++) {
        unsigned flags =
            flags_after(step->total.energy.flags) | (step->partial ? JTAP_FLAG_PARTIAL : 0);

        step->is_counted = step->total.info.name;
        jt_total_close(&step->total, jt_seconds(step->cover.length_ns), flags);
        all |= flags;
        if (!job->largest || isnan(job->largest->total.energy.joules) ||
            step->total.energy.joules > job->largest->total.energy.joules)
            job->largest = step;
    }
    return all;
}

/* Returns how many CPUs they have. */
static double close_nodes(struct jt_merge *job)
{
    double cpus = 0;

    for (struct jt_node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        bool missed = job->missing_count && bsearch(&node->host, job->missing, job->missing_count,
                                                    sizeof *job->missing, jt_order_names);

        node->is_counted = node->total.info.name;
        jt_total_close(&node->total, jt_seconds(node->cover.length_ns),
                       missed ? JTAP_FLAG_PARTIAL : 0);
        cpus += node->cpus;
    }
    return cpus;
}

static void name_hosts(struct jt_merge *job, struct jt_hosts *hosts, const char *subject,
                       const char *text)
{
    if (hosts->count > 0)
        jt_summary_caution(&job->summary, &job->arena, subject, "%s: %s",
                           jt_hosts_words(hosts, &job->arena), text);
}

static const struct jt_profile *close_profile(struct adding *adding, unsigned flags)
{
    struct jt_merge *job = adding->job;
    struct jt_profile *profile =
        jt_arena_keep(&job->arena, &adding->profiles.profile, sizeof *profile);

    if (!profile || !adding->profiles.profile.domain)
        return NULL;
    profile->flags |= flags | (adding->unprofiled.count ? JTAP_FLAG_PARTIAL : 0);
    name_hosts(job, &adding->unprofiled, "profile",
               "a recording has none for this time, so the functions leave out its energy");
    jt_summary_add_profile(&job->summary, profile, &job->arena);
    return profile;
}

static int refuse_window(const struct jt_merge *job)
{
    long long ms = job->time.to_ns / JT_MILLISECOND;

    if (!job->window.from_ns && job->unreadable_count)
        return -EBADMSG; /* the last file has said why */
    return jt_fail(-ERANGE,
                   "the job in %.400s has no readings in that time: it lies between steps, or "
                   "after the end at %lld.%03lld s",
                   job->folder, ms / 1000, ms % 1000);
}

static int close_sum(struct adding *adding, struct jt_gpu_work *gpu_work)
{
    struct jt_merge *job = adding->job;
    struct jt_summary sum;
    int64_t end_ns = job->time.to_ns;
    double seconds = find_times(job);

    if (isnan(seconds))
        return job->arena.exhausted ? jt_fail_memory() : refuse_window(job);

    unsigned flags = close_steps(job);
    int status = jt_sum_close(job->sum, seconds, flags, &sum);

    name_hosts(job, &adding->cut_short, "cut short", "the recording ends before the run did");
    name_hosts(job, &adding->unmeasured, "no total", "no sensor gave one, so the job's lacks it");
    name_hosts(job, &adding->damaged, "damaged",
               "joules carry across what is lost, but regions there are missing");
    name_hosts(job, &adding->bereft, "killed", "a rank vanished without an exit status");
    sum.profile = close_profile(adding, flags);
    sum.gpu_work = gpu_work;
    if (gpu_work)
        gpu_work->flags |= flags;
    /* Those two are about one node only. */
    for (size_t i = 0; i < sum.caveat_count; i++)
        if (!jt_equal(sum.caveats[i].subject, "ranks") &&
            !jt_equal(sum.caveats[i].subject, "profile"))
            jt_summary_caution(&job->summary, &job->arena, sum.caveats[i].subject, "%s",
                               sum.caveats[i].text);
    sum.caveats = job->summary.caveats;
    sum.caveat_count = job->summary.caveat_count;
    sum.merge = job;
    sum.host = job->nodes->host;
    sum.command = job->steps->command;
    sum.activity.cpus = close_nodes(job);
    sum.excerpt.windowed = job->window.from_ns > 0 || job->time.to_ns < end_ns;
    sum.began_unix_ns = job->begin_unix_ns ? job->begin_unix_ns + job->time.from_ns : 0;
    sum.excerpt.from_seconds = jt_seconds(job->time.from_ns);
    if (sum.excerpt.windowed)
        sum.activity = jt_activity_unknown(sum.activity.cpus);
    job->summary = sum;
    return status == 0 && job->arena.exhausted ? jt_fail_memory() : status;
}

int jt_merge_sum(struct jt_merge *job, struct jt_heat *heat)
{
    struct adding adding = {
        .job = job, .heat = heat, .profiles.arena = &job->arena, .gpu_work.arena = &job->arena};
    int status = 0;

    job->sum = jt_sum_new();
    if (!job->sum)
        return jt_fail_memory();
    for (size_t i = 0; i < job->step_count; i++) {
        for (size_t j = 0; status == 0 && j < job->steps[i].piece_count; j++)
            status = add_piece(&adding, &job->steps[i].pieces[j]);
        jt_sum_next_step(job->sum);
    }
    jt_profile_builder_close(&adding.profiles);

    struct jt_gpu_work *gpu_work = jt_gpu_sum_close(&adding.gpu_work);

    return status < 0 ? status : close_sum(&adding, gpu_work);
}
