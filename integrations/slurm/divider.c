#include "divider.h"

#include "analysis/attribution/family.h"
#include "analysis/attribution/target.h"
#include "library/base/grow.h"
#include "library/base/thread.h"
#include "library/meter/observer.h"
#include "library/model/energy.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHARED_PACE_NS JT_SECOND
/* Only idle power is to be learnt then, and a job that has the node should not be disturbed. */
#define UNSHARED_PACE_NS (10 * JT_SECOND)
/* A step joins before Slurm makes the job's cgroup, if it ever does. */
#define CGROUP_SEARCHES 5
/* The seconds between questions to a controller that fails. They double up to this. */
#define LONGEST_RETRY_SECONDS 256

/* A job on this node. */
struct jt_tenant {
    uint32_t job;
    bool followed; /* since the node was first shared with it */
    struct jt_grant grant;
    struct jt_use use;             /* of late, like the divider's load */
    int64_t question_ns, retry_ns; /* when the controller is next asked, and the wait till then */

    /* Its CPU time is its cgroup's, or else that of its slurmstepds' descendants. */
    struct jt_arena arena;
    struct jt_cgroup cgroup;
    struct jt_family family;
    unsigned searches;
    int64_t searched_ns;

    /* Of the latest stretch. */
    unsigned steps, task_steps; /* that were there throughout */
    double joules;
};

static struct jt_tenant *tenant_of(const struct jt_divider *divider, uint32_t job)
{
    for (size_t i = 0; i < divider->tenant_count; i++)
        if (divider->tenants[i].job == job)
            return &divider->tenants[i];
    return NULL;
}

static void free_tenant(struct jt_tenant *tenant)
{
    jt_family_free(&tenant->family);
    jt_arena_free(&tenant->arena);
}

/* ---- Observing ------------------------------------------------------------------------------ */

static void read_use(struct jt_tenant *tenant, const struct jt_sampler *sampler)
{
    if (tenant->cgroup.path && !jt_cgroup_read(&tenant->cgroup, &sampler->cpus, &tenant->use))
        tenant->cgroup.path = NULL;
    jt_family_read(&tenant->family, &sampler->cpus, &tenant->use);
    for (size_t i = 0; i < sampler->gpu_users.count; i++) {
        const struct jt_gpu_user *user = &sampler->gpu_users.list[i];

        if (jt_cgroup_has(&tenant->cgroup, user->pid) || jt_family_has(&tenant->family, user->pid))
            tenant->use.gpus[user->gpu] += user->busy * sampler->load.seconds;
    }
    jt_family_forget_gone(&tenant->family);
}

static void read_uses(struct jt_divider *divider)
{
    for (size_t i = 0; i < divider->tenant_count; i++)
        if (divider->tenants[i].followed)
            read_use(&divider->tenants[i], &divider->sampler);
}

static void fade_uses(struct jt_divider *divider, double kept)
{
    for (size_t i = 0; i < divider->tenant_count; i++)
        jt_use_scale(&divider->tenants[i].use, kept);
}

/*
 * A slow sensor shows a burst's energy after the burst, when it would go to nobody. So use is not
 * forgotten at a stretch's end, but fades as slowly as the slowest sensor updates.
 */
static void update_uses(struct jt_divider *divider)
{
    const struct jt_pools *pools = &divider->sampler.pools;
    struct jt_load load = divider->sampler.load;
    double lag_seconds = 0;

    for (size_t i = 0; i < pools->count; i++)
        lag_seconds = JT_MAX(lag_seconds, pools->list[i].lag_seconds);

    double kept = lag_seconds > 0 ? exp(-load.seconds / lag_seconds) : 0;

    for (size_t i = 0; i < JT_MOST_SOCKETS; i++)
        load.busy[i] += kept * divider->load.busy[i];
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        load.gpu_busy[i] += isnan(divider->load.gpu_busy[i]) ? 0 : kept * divider->load.gpu_busy[i];
    divider->load = load;
    fade_uses(divider, kept);
    read_uses(divider);
}

static void stop_measuring(struct jt_divider *divider)
{
    if (divider->meter)
        jt_sampler_close(&divider->sampler);
    jtap_meter_close(divider->meter);
    divider->meter = NULL;
    divider->sampler = (struct jt_sampler){0};
}

static void start_measuring(struct jt_divider *divider)
{
    const struct jt_roster_file *file = divider->roster.file;
    const char *sysroot = divider->node.sysroot ? divider->node.sysroot : "";
    struct jt_pools *pools = &divider->sampler.pools;
    struct jtap_meter *meter = jt_node_open(divider->node);

    if (!meter || jt_meter_tree(meter)->total.flags & JTAP_FLAG_PARTIAL) {
        jtap_meter_close(meter);
        return;
    }
    divider->meter = meter;
    if (jt_sampler_open(&divider->sampler, meter, sysroot, NULL) < 0) {
        if (!divider->complained)
            divider->complain(jtap_last_error());
        divider->complained = true;
        stop_measuring(divider);
        return;
    }
    for (size_t i = 0; i < pools->count && pools->count == file->pool_count; i++)
        pools->list[i].lowest_watts = file->idle_watts[i];
    /* What they used before is not of this stretch. */
    read_uses(divider);
    fade_uses(divider, 0);
    divider->load = (struct jt_load){0};
}

/* Returns the stretch's total, or NULL if it is not known for the whole node. */
static const struct jtap_energy *observe(struct jt_divider *divider)
{
    struct jt_sampler *sampler = &divider->sampler;

    if (!divider->meter || jt_sampler_step(sampler) < 0)
        return NULL;
    update_uses(divider);
    jt_pools_assume_idle(&sampler->pools);

    const struct jtap_energy *total =
        &sampler->stretch.domains[jt_meter_tree(divider->meter)->domain_count];

    return isnan(total->joules) || total->flags & JTAP_FLAG_PARTIAL ? NULL : total;
}

/* ---- Giving out, with the roster locked ----------------------------------------------------- */

static void keep_idle(struct jt_roster_file *file, const struct jt_pools *pools)
{
    if (pools->count == 0 || pools->count > JT_ROSTER_POOLS || isinf(pools->list[0].lowest_watts))
        return;
    file->pool_count = (uint32_t)pools->count;
    for (size_t i = 0; i < pools->count; i++)
        file->idle_watts[i] = pools->list[i].idle_watts;
}

/* NULL for a step that has joined within the stretch. It counts from the next. */
static struct jt_tenant *tenant_throughout(const struct jt_divider *divider,
                                           const struct jt_roster_step *step)
{
    return step->job && step->joined_ns <= divider->roster.file->divided_ns
               ? tenant_of(divider, step->job)
               : NULL;
}

/* Sets each tenant's joules. Time that was not measured counts at idle power, the least it took. */
static void charge(struct jt_divider *divider, const struct jtap_energy *total, double gap_seconds)
{
    const struct jt_roster_file *file = divider->roster.file;
    struct jt_tenant *end = divider->tenants ? divider->tenants + divider->tenant_count : NULL;
    struct jt_grant granted = {0};
    struct jt_use claimed = {0};
    double gap_joules = 0, sum = 0;
    unsigned present = 0;

    for (size_t i = 0; i < file->pool_count; i++)
        gap_joules += file->idle_watts[i] * gap_seconds;
    for (const struct jt_tenant *tenant = divider->tenants; tenant < end; tenant++) {
        if (tenant->steps) {
            present++;
            granted.cpus += tenant->grant.cpus;
            granted.gpus += tenant->grant.gpus;
            jt_use_add(&claimed, &tenant->use);
        }
    }

    const struct jt_division division =
        jt_division_of(&divider->sampler.pools, &divider->load, &claimed);

    for (struct jt_tenant *tenant = divider->tenants; tenant < end; tenant++) {
        if (!total || !tenant->steps)
            tenant->joules = 0;
        else if (present == 1)
            tenant->joules = total->joules;
        else
            tenant->joules = jt_division_bill(&division, &tenant->use, tenant->grant, granted);
        sum += tenant->joules;
    }

    /* For a stretch, a node's sensor can lag behind those of its parts. */
    double scale = total && sum > 0 ? total->coverage * jt_clamp(total->joules / sum, 0, 1) : 0;

    for (struct jt_tenant *tenant = divider->tenants; tenant < end; tenant++)
        if (tenant->steps)
            tenant->joules =
                scale * tenant->joules + gap_joules * tenant->grant.cpus / granted.cpus;
}

static double part_of_job(const struct jt_roster_step *step, const struct jt_tenant *tenant)
{
    if (step->kind == JT_STEP_CONTAINED)
        return 1;
    if (tenant->task_steps == 0)
        return 1.0 / tenant->steps;
    return step->kind == JT_STEP_TASKS ? 1.0 / tenant->task_steps : 0;
}

/* Makes the tenants those of the roster, and counts their steps. */
static void list_tenants(struct jt_divider *divider)
{
    const struct jt_roster_file *file = divider->roster.file;
    size_t kept = 0;

    divider->step_count = 0;
    if (jt_grow(&divider->steps, &divider->step_capacity, file->step_count, sizeof *file->steps))
        for (size_t i = 0; i < file->step_count; i++)
            if (file->steps[i].job)
                divider->steps[divider->step_count++] = file->steps[i];
    for (size_t i = 0; i < divider->tenant_count; i++) {
        struct jt_tenant *tenant = &divider->tenants[i];
        size_t step = 0;

        while (step < divider->step_count && divider->steps[step].job != tenant->job)
            step++;
        tenant->steps = tenant->task_steps = 0;
        if (step < divider->step_count)
            divider->tenants[kept++] = *tenant;
        else
            free_tenant(tenant);
    }
    divider->tenant_count = kept;
    for (size_t i = 0; i < divider->step_count; i++) {
        const struct jt_roster_step *step = &divider->steps[i];

        if (!tenant_of(divider, step->job) &&
            jt_grow(&divider->tenants, &divider->tenant_capacity, divider->tenant_count + 1,
                    sizeof *divider->tenants))
            divider->tenants[divider->tenant_count++] =
                (struct jt_tenant){.job = step->job, .grant.cpus = 1};

        struct jt_tenant *tenant = tenant_throughout(divider, step);

        if (tenant) {
            tenant->steps++;
            tenant->task_steps += step->kind == JT_STEP_TASKS;
        }
    }
}

static void give_out(struct jt_divider *divider, const struct jtap_energy *total, int64_t until_ns)
{
    struct jt_roster_file *file = divider->roster.file;
    double seconds = jt_seconds(until_ns - file->divided_ns);
    double measured_seconds = total ? total->seconds * total->coverage : 0;

    if (total)
        keep_idle(file, &divider->sampler.pools);
    list_tenants(divider);
    charge(divider, total, JT_MAX(seconds - measured_seconds, 0));
    for (struct jt_roster_step *step = file->steps; step < file->steps + file->step_count; step++) {
        const struct jt_tenant *tenant = tenant_throughout(divider, step);

        if (tenant && tenant->steps) {
            step->joules += part_of_job(step, tenant) * tenant->joules;
            step->seconds += seconds;
            step->measured_seconds += measured_seconds;
        }
    }
    file->divided_ns = until_ns;
}

/* ---- Following jobs ------------------------------------------------------------------------- */

/* Users can make cgroups of any name under their own. */
static bool is_slurms(const struct jt_cgroup *cgroup)
{
    char folder[PATH_MAX];
    struct stat status;

    snprintf(folder, sizeof folder, "%s%s", cgroup->hierarchy->mount, cgroup->path);
    return stat(folder, &status) == 0 && status.st_uid == geteuid();
}

static void find_cgroup(struct jt_tenant *tenant, const struct jt_sampler *sampler, int64_t now_ns)
{
    char name[16];
    const struct jt_target target = {.kind = JT_TARGET_SLURM_JOB, .name = name};

    if (tenant->searches == CGROUP_SEARCHES || now_ns - tenant->searched_ns < SHARED_PACE_NS / 2)
        return;
    tenant->searches++;
    tenant->searched_ns = now_ns;
    snprintf(name, sizeof name, "%u", tenant->job);
    if (jt_target_find_cgroup(&tenant->cgroup, &target, &tenant->arena, sampler->sysroot) < 0 ||
        !is_slurms(&tenant->cgroup) ||
        !jt_cgroup_read(&tenant->cgroup, &sampler->cpus, &(struct jt_use){0})) {
        tenant->cgroup.path = NULL;
        return;
    }
    jt_family_free(&tenant->family);
    tenant->family = (struct jt_family){0};
}

static void follow_tenants(struct jt_divider *divider, int64_t now_ns)
{
    const struct jt_roster_step *end = divider->steps + divider->step_count;
    struct jt_tenant *tenant;

    for (const struct jt_roster_step *step = divider->steps; step < end; step++) {
        if (!(tenant = tenant_of(divider, step->job)))
            continue;
        tenant->followed = true;
        if (!divider->meter)
            continue;
        if (!tenant->cgroup.path)
            find_cgroup(tenant, &divider->sampler, now_ns);
        if (!tenant->cgroup.path && !jt_family_has(&tenant->family, step->pid))
            jt_family_watch(&tenant->family, step->pid, &divider->sampler.cpus);
    }
}

int64_t jt_divider_turn(struct jt_divider *divider)
{
    /* A slurmd that is reconfigured starts its successor before it ends. */
    if (!jt_roster_claim(&divider->roster))
        return SHARED_PACE_NS;
    pthread_mutex_lock(&divider->lock);

    int64_t now_ns = jt_now(divider->node.clock);
    const struct jtap_energy *total = observe(divider);

    jt_roster_lock(&divider->roster);
    give_out(divider, total, total ? divider->sampler.stretch.end.at_ns : now_ns);
    jt_roster_unlock(&divider->roster);
    jt_event_signal_shared(&divider->roster.file->divided);

    /* A meter follows a restarted service, but not to sensors that it did not start with. */
    if (!total || !jt_is_covered(total->coverage, JT_WITH_NOTICE)) {
        stop_measuring(divider);
        start_measuring(divider);
    }
    if (divider->tenant_count > 1)
        follow_tenants(divider, now_ns);

    bool busy = divider->tenant_count > 1 || (divider->tenant_count > 0 && !divider->meter);

    pthread_mutex_unlock(&divider->lock);
    return busy ? SHARED_PACE_NS : UNSHARED_PACE_NS;
}

bool jt_divider_inquire(struct jt_divider *divider)
{
    struct jt_roster_step step = {0};
    struct jt_grant grant = {0};
    struct jt_tenant *tenant;

    pthread_mutex_lock(&divider->lock);
    for (size_t i = 0; i < divider->step_count && !step.job; i++) {
        tenant = tenant_of(divider, divider->steps[i].job);
        if (tenant && tenant->followed && tenant->question_ns <= jt_now(divider->node.clock)) {
            step = divider->steps[i];
            grant = tenant->grant;
        }
    }
    pthread_mutex_unlock(&divider->lock);
    if (!step.job)
        return false;

    bool answered = divider->ask(&step, &grant);

    pthread_mutex_lock(&divider->lock);
    if ((tenant = tenant_of(divider, step.job))) {
        tenant->grant = grant;
        tenant->retry_ns =
            JT_MIN(JT_MAX(2 * tenant->retry_ns, JT_SECOND), LONGEST_RETRY_SECONDS * JT_SECOND);
        tenant->question_ns = answered ? INT64_MAX : jt_now(divider->node.clock) + tenant->retry_ns;
    }
    pthread_mutex_unlock(&divider->lock);
    return true;
}

/* ---- Its life ------------------------------------------------------------------------------- */

bool jt_divider_open(struct jt_divider *divider)
{
    pthread_mutex_init(&divider->lock, NULL);
    return jt_roster_open(&divider->roster, divider->node);
}

static void *take_turns(void *context)
{
    struct jt_divider *divider = context;
    struct jt_event *asked = &divider->roster.file->asked;

    for (uint32_t seen; seen = jt_event_peek(asked), !divider->stopping;) {
        int64_t rest_ns = jt_divider_turn(divider);

        jt_event_wait_shared(asked, seen, jt_now(NULL) + rest_ns);
    }
    return NULL;
}

static void *put_questions(void *context)
{
    struct jt_divider *divider = context;
    struct jt_event *divided = &divider->roster.file->divided;

    for (uint32_t seen; seen = jt_event_peek(divided), !divider->stopping;)
        if (!jt_divider_inquire(divider))
            jt_event_wait_shared(divided, seen, INT64_MAX);
    return NULL;
}

bool jt_divider_start(struct jt_divider *divider)
{
    void *(*const work[JT_COUNT(divider->threads)])(void *) = {take_turns, put_questions};

    for (size_t i = 0; i < JT_COUNT(work); i++, divider->thread_count++)
        if (jt_thread_start(&divider->threads[i], work[i], divider) != 0)
            return false;
    return true;
}

void jt_divider_close(struct jt_divider *divider)
{
    divider->stopping = true;
    for (size_t i = 0; i < divider->thread_count; i++) {
        jt_event_signal_shared(&divider->roster.file->asked);
        jt_event_signal_shared(&divider->roster.file->divided);
        pthread_join(divider->threads[i], NULL);
    }
    for (size_t i = 0; i < divider->tenant_count; i++)
        free_tenant(&divider->tenants[i]);
    free(divider->tenants);
    free(divider->steps);
    stop_measuring(divider);
    jt_roster_close(&divider->roster);
    *divider = (struct jt_divider){0};
}
