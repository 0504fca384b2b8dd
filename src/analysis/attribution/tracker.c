#include "analysis/attribution/tracker.h"

#include "analysis/attribution/family.h"
#include "analysis/attribution/model.h"
#include "analysis/attribution/sampler.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/event.h"
#include "library/base/thread.h"
#include "library/meter/observer.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define STEP_NS JT_SECOND
/*
 * Somebody else's process or cgroup takes its last CPU time with it, so it is read more often. So
 * is a command where NVML names a GPU's users, which may have ended by the step's end.
 */
#define POLL_NS (100 * JT_MILLISECOND)
/* For the last step, which may meet a driver that hangs. */
#define PATIENCE_NS (10 * JT_SECOND)

struct jt_tracker {
    struct jt_sampler sampler;
    struct jt_account account;
    bool is_ours; /* our command or this process, whose end we need not look for */
    const char *subject;
    struct jt_use use; /* in this step so far */

    pthread_mutex_t family_lock;
    struct jt_family family;
    struct jt_attribution of_one_joule; /* as of the last step; under the same lock */
    struct jt_cgroup cgroup;            /* in use if it has a path */
    bool was_populated;

    pthread_t thread, starter;
    bool running, abandoned;
    struct jt_event bell;
    atomic_bool stopping, target_ended;
    struct jt_moment end; /* the thread's, until the target has ended */
};

/* Returns whether the target is still there. */
static bool poll_target(struct jt_tracker *tracker)
{
    const struct jt_cpus *cpus = &tracker->sampler.cpus;

    if (!tracker->cgroup.path) {
        pthread_mutex_lock(&tracker->family_lock);
        jt_family_read(&tracker->family, cpus, &tracker->use);
        pthread_mutex_unlock(&tracker->family_lock);
        return !tracker->family.root_ended;
    }
    if (!jt_cgroup_read(&tracker->cgroup, cpus, &tracker->use))
        return false;
    if (jt_cgroup_is_empty(&tracker->cgroup))
        return !tracker->was_populated;
    return tracker->was_populated = true;
}

static bool owns(struct jt_tracker *tracker, int pid)
{
    if (tracker->cgroup.path)
        return jt_cgroup_has(&tracker->cgroup, pid);
    pthread_mutex_lock(&tracker->family_lock);

    bool member = jt_family_has(&tracker->family, pid);

    pthread_mutex_unlock(&tracker->family_lock);
    return member;
}

static void step(struct jt_tracker *tracker)
{
    struct jt_sampler *sampler = &tracker->sampler;

    if (jt_sampler_step(sampler) < 0)
        return;
    for (size_t i = 0; i < sampler->gpu_users.count; i++) {
        const struct jt_gpu_user *user = &sampler->gpu_users.list[i];

        if (owns(tracker, user->pid))
            tracker->use.gpus[user->gpu] += user->busy * sampler->load.seconds;
    }
    jt_account_add(&tracker->account, &sampler->pools, &sampler->load, &tracker->use);
    tracker->use = (struct jt_use){0};
    pthread_mutex_lock(&tracker->family_lock);
    jt_family_forget_gone(&tracker->family);
    tracker->of_one_joule = jt_account_settle(&tracker->account, &sampler->pools, 1);
    pthread_mutex_unlock(&tracker->family_lock);
}

static bool needs_polling(const struct jt_tracker *tracker)
{
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        if (tracker->sampler.pools.gpu_uuids[i])
            return true;
    return !tracker->is_ours;
}

static void note_target(struct jt_tracker *tracker, bool is_there, int64_t polled_ns)
{
    if (tracker->is_ours || tracker->target_ended)
        return;
    if (is_there) {
        tracker->end.earliest_ns = polled_ns;
        return;
    }
    tracker->end.latest_ns = jt_now(NULL);
    tracker->target_ended = true;
    pthread_kill(tracker->starter, SIGCHLD);
}

/* Each step reads every counter, which is dear for one that rests. */
static int64_t step_length_ns(const struct jt_tree *tree)
{
    for (size_t i = 0; i < tree->track_count; i++)
        if (jt_channel_rest_ns(tree->tracks[i].channels[0]))
            return 2 * STEP_NS;
    return STEP_NS;
}

static void *follow(void *context)
{
    struct jt_tracker *tracker = context;
    int64_t step_ns = step_length_ns(jt_meter_tree(tracker->sampler.meter));
    int64_t gap_ns = needs_polling(tracker) ? POLL_NS : step_ns;
    uint32_t unrung = 0;

    for (int64_t stepped_ns = jt_now(NULL);;) {
        int64_t due_ns = jt_now(NULL) + gap_ns;

        while (!tracker->stopping && jt_now(NULL) < due_ns)
            jt_event_wait(&tracker->bell, unrung, due_ns);

        bool last = tracker->stopping;
        int64_t polled_ns = jt_now(NULL);

        note_target(tracker, poll_target(tracker), polled_ns);
        if (last || due_ns - stepped_ns >= step_ns) {
            step(tracker);
            stepped_ns = due_ns;
        }
        if (last)
            return NULL;
    }
}

static int find_target(struct jt_tracker *tracker, const struct jt_target *target)
{
    struct jt_sampler *sampler = &tracker->sampler;
    struct jt_load load = {0};

    if (target->kind == JT_TARGET_COMMAND)
        return jt_family_adopt(&tracker->family, target->pid);
    /* A command is worth measuring without its share; another target is not. */
    jt_cpus_read(&sampler->cpus, &load);
    if (load.socket_count == 0)
        return jt_fail(-ENODATA, "a share needs the CPU times that %.400s does not give",
                       sampler->cpus.stat.path);
    if (!tracker->is_ours)
        tracker->subject =
            jt_arena_print(&sampler->arena, "%s %s", jt_target_noun(target->kind), target->name);
    if (target->kind == JT_TARGET_PROCESS)
        return jt_family_watch(&tracker->family, target->pid, &sampler->cpus);

    int status = jt_target_find_cgroup(&tracker->cgroup, target, &sampler->arena, sampler->sysroot);

    if (status == 0 && !poll_target(tracker))
        return jt_fail(-ENODATA, "cannot read the CPU time of the cgroup %.400s",
                       tracker->cgroup.path);
    tracker->use = (struct jt_use){0};
    return status;
}

static int start_thread(struct jt_tracker *tracker)
{
    tracker->starter = pthread_self();

    int status = jt_thread_start(&tracker->thread, follow, tracker);

    tracker->running = status == 0;
    return status;
}

struct jt_tracker *jt_tracker_start(struct jtap_meter *meter, const struct jt_target *target,
                                    const char *sysroot, const char *idle)
{
    struct jt_tracker *tracker = calloc(1, sizeof *tracker);

    if (!tracker) {
        jt_fail_memory();
        return NULL;
    }
    tracker->is_ours = target->kind == JT_TARGET_COMMAND ||
                       (target->kind == JT_TARGET_PROCESS && target->pid == getpid());
    tracker->end.earliest_ns = jt_now(NULL);
    pthread_mutex_init(&tracker->family_lock, NULL);

    struct jt_sampler *sampler = &tracker->sampler;
    int status = jt_sampler_open(sampler, meter, sysroot, idle);

    if (status == 0)
        status = jt_account_open(&tracker->account, &sampler->arena, &sampler->pools);
    if (status == 0)
        status = find_target(tracker, target);
    if (status == 0 && (status = start_thread(tracker)) == 0)
        return tracker;
    jt_tracker_free(tracker);
    errno = -status;
    return NULL;
}

void jt_tracker_reap(struct jt_tracker *tracker)
{
    pthread_mutex_lock(&tracker->family_lock);
    jt_family_reap(&tracker->family);
    pthread_mutex_unlock(&tracker->family_lock);
}

bool jt_tracker_target_ended(struct jt_tracker *tracker)
{
    return tracker->target_ended;
}

struct jt_moment jt_tracker_target_end(struct jt_tracker *tracker)
{
    return tracker->target_ended ? tracker->end : (struct jt_moment){0};
}

struct jt_attribution jt_tracker_so_far(struct jt_tracker *tracker, double total_joules)
{
    pthread_mutex_lock(&tracker->family_lock);

    struct jt_attribution share = tracker->of_one_joule;

    pthread_mutex_unlock(&tracker->family_lock);
    share.known &= !isnan(total_joules);
    share.subject = tracker->subject;
    share.joules *= total_joules;
    share.gpu_joules *= total_joules;
    share.idle_joules *= total_joules;
    share.others_joules *= total_joules;
    share.undivided_joules *= total_joules;
    return share;
}

void jt_tracker_stop(struct jt_tracker *tracker)
{
    if (!atomic_exchange(&tracker->stopping, true))
        jt_event_signal(&tracker->bell);
}

/* Returns whether the thread is gone. */
static bool join(struct jt_tracker *tracker)
{
    if (tracker->running && !tracker->abandoned) {
        struct timespec deadline = jt_timespec(jt_clock_read(CLOCK_REALTIME) + PATIENCE_NS);

        jt_tracker_stop(tracker);
        tracker->running = tracker->abandoned =
            pthread_timedjoin_np(tracker->thread, NULL, &deadline) != 0;
    }
    return !tracker->running;
}

struct jt_attribution jt_tracker_settle(struct jt_tracker *tracker, double total_joules)
{
    struct jt_attribution result = {0};

    if (join(tracker))
        result = jt_account_settle(&tracker->account, &tracker->sampler.pools, total_joules);
    result.subject = tracker->subject;
    return result;
}

void jt_tracker_free(struct jt_tracker *tracker)
{
    if (!tracker || !join(tracker))
        return;
    jt_family_free(&tracker->family);
    jt_sampler_close(&tracker->sampler);
    pthread_mutex_destroy(&tracker->family_lock);
    free(tracker);
}
