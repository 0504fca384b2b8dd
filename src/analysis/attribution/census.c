#include "analysis/attribution/census.h"

#include "analysis/attribution/cgroup_table.h"
#include "analysis/attribution/model.h"
#include "analysis/attribution/process_table.h"
#include "analysis/attribution/sampler.h"
#include "library/base/error.h"
#include "library/base/grow.h"

#include <math.h>

struct jt_census {
    struct jt_sampler sampler;
    bool wants_processes, wants_users;
    struct jt_process_table processes;
    struct jt_cgroup_table cgroups;
    struct jt_census_result result;
    size_t process_capacity, cgroup_capacity;
    double active_joules; /* the step's total less its idle energy */
};

static int scan(struct jt_census *census)
{
    const struct jt_sampler *sampler = &census->sampler;
    int status = 0;

    if (census->wants_processes)
        status = jt_process_table_scan(&census->processes, &sampler->cpus, &sampler->gpu_users);
    if (status == 0 && census->cgroups.most > 0)
        status = jt_cgroup_table_scan(&census->cgroups, &sampler->cpus);
    if (census->cgroups.count > 0)
        jt_cgroup_table_find_owners(&census->cgroups, sampler->sysroot, census->wants_users);
    return status;
}

struct jt_census *jt_census_open(struct jtap_meter *meter, const struct jt_census_options *options)
{
    struct jt_census *census = calloc(1, sizeof *census);
    struct jt_hierarchy found[JT_MOST_HIERARCHIES];

    if (!census) {
        jt_fail_memory();
        return NULL;
    }

    struct jt_sampler *sampler = &census->sampler;
    int status = jt_sampler_open(sampler, meter, options->sysroot, options->idle);

    census->wants_processes = options->processes;
    census->wants_users = options->users;
    if (status == 0 && jt_hierarchies_find(found, &sampler->arena, sampler->sysroot) > 0)
        census->cgroups = (struct jt_cgroup_table){
            .hierarchy = found[0], .most = options->most_cgroups, .depth = options->cgroup_depth};
    if (status == 0 && (status = scan(census)) == 0)
        return census;
    jt_census_close(census);
    errno = -status;
    return NULL;
}

static struct jt_use use_of_runner(const struct jt_census *census, const struct jt_runner *runner)
{
    const struct jt_gpu_users *users = &census->sampler.gpu_users;
    struct jt_use use = {0};

    jt_use_add_cpu(&use, runner->socket, runner->cpu_seconds);
    for (size_t i = 0; i < users->count; i++)
        if (users->list[i].pid == census->processes.listed[runner->index].pid)
            use.gpus[users->list[i].gpu] += users->list[i].busy * census->sampler.load.seconds;
    return use;
}

/* A division among consumers who together used `claimed`. */
struct bill {
    struct jt_division division;
    double scale;
};

static struct bill start_bill(const struct jt_census *census, const struct jt_use *claimed)
{
    struct bill bill = {jt_division_of(&census->sampler.pools, &census->sampler.load, claimed), 1};
    double gpu_joules, joules = jt_division_joules(&bill.division, claimed, &gpu_joules);

    /* For a step, a node's sensor can lag behind those of its parts. */
    if (!census->result.divided || joules > census->active_joules)
        bill.scale = joules > 0 ? census->active_joules / joules : 0;
    return bill;
}

static struct jt_consumer charge(const struct bill *bill, const struct jt_use *use, double *so_far)
{
    double seconds = bill->division.load->seconds, per_second = seconds > 0 ? 1 / seconds : 0;
    double gpu_joules, joules = bill->scale * jt_division_joules(&bill->division, use, &gpu_joules);

    *so_far += joules;
    return (struct jt_consumer){
        .watts = joules * per_second,
        .gpu_watts = bill->scale * gpu_joules * per_second,
        .busy_cpus = jt_use_cpu(use) * per_second,
        .joules = *so_far,
    };
}

static int by_power(const void *a, const void *b)
{
    const struct jt_consumer *first = a, *second = b;

    if (first->watts != second->watts)
        return first->watts > second->watts ? -1 : 1;
    if (first->busy_cpus != second->busy_cpus)
        return first->busy_cpus > second->busy_cpus ? -1 : 1;
    return strcmp(first->name, second->name);
}

static void close_list(const struct jt_census *census, struct jt_consumers *consumers, size_t count)
{
    double seconds = census->result.seconds, joules = census->active_joules;

    consumers->count = count;
    for (size_t i = 0; i < count; i++)
        joules -= consumers->list[i].watts * seconds;
    consumers->others_joules += JT_MAX(joules, 0);
    consumers->others_watts = census->result.divided ? JT_MAX(joules, 0) / seconds : (double)NAN;
    if (count > 0)
        qsort(consumers->list, count, sizeof *consumers->list, by_power);
}

static bool list_processes(struct jt_census *census)
{
    struct jt_process_table *table = &census->processes;
    struct jt_consumers *consumers = &census->result.processes;
    struct jt_use claimed = {0}, use;

    if (!jt_grow(&consumers->list, &census->process_capacity, table->runner_count,
                 sizeof *consumers->list))
        return false;
    for (size_t i = 0; i < table->runner_count; i++) {
        use = use_of_runner(census, &table->runners[i]);
        jt_use_add(&claimed, &use);
    }

    const struct bill bill = start_bill(census, &claimed);

    for (size_t i = 0; i < table->runner_count; i++) {
        struct jt_listed_process *process = &table->listed[table->runners[i].index];

        use = use_of_runner(census, &table->runners[i]);
        consumers->list[i] = charge(&bill, &use, &process->joules);
        consumers->list[i].name = table->runners[i].name;
        consumers->list[i].pid = process->pid;
    }
    close_list(census, consumers, table->runner_count);
    return true;
}

static bool list_cgroups(struct jt_census *census)
{
    struct jt_cgroup_table *table = &census->cgroups;
    struct jt_consumers *consumers = &census->result.cgroups;
    struct jt_use claimed = {0};

    if (!jt_grow(&consumers->list, &census->cgroup_capacity, table->count, sizeof *consumers->list))
        return false;
    if (table->count > 0)
        jt_cgroup_table_add_gpus(table, &census->sampler.gpu_users, census->result.seconds);
    for (size_t i = 0; i < table->count; i++)
        jt_use_add(&claimed, &table->list[i].use);

    const struct bill bill = start_bill(census, &claimed);

    for (size_t i = 0; i < table->count; i++) {
        consumers->list[i] = charge(&bill, &table->list[i].use, &table->list[i].joules);
        consumers->list[i].name = table->list[i].cgroup.path;
        consumers->list[i].owner = &table->list[i].owner;
    }
    close_list(census, consumers, table->count);
    return true;
}

static void take_out_idle(struct jt_census *census)
{
    const struct jt_sampler *sampler = &census->sampler;
    struct jt_census_result *result = &census->result;
    const struct jt_division division =
        jt_division_of(&sampler->pools, &sampler->load, &(struct jt_use){0});
    const struct jt_attribution rest = jt_division_rest(&division);
    double total = result->divided ? sampler->total_joules : 0;
    double idle = JT_MIN(rest.idle_joules, total);

    census->active_joules = total - idle;
    result->idle_joules += idle;
    result->idle_from = jt_idle_origin_name(rest.idle_origin);
    result->idle_watts =
        result->divided && result->idle_from ? idle / result->seconds : (double)NAN;
    result->includes_idle = rest.includes_idle;
    result->undivided_watts = result->divided ? rest.undivided_joules / result->seconds : 0;
}

const struct jt_census_result *jt_census_step(struct jt_census *census)
{
    struct jt_sampler *sampler = &census->sampler;
    struct jt_census_result *result = &census->result;

    if (jt_sampler_step(sampler) < 0 || scan(census) < 0)
        return NULL;
    result->seconds = sampler->load.seconds;
    result->domains = sampler->stretch.domains;
    result->divided =
        sampler->total_joules >= 0 && sampler->load.socket_count > 0 && result->seconds > 0;
    take_out_idle(census);
    if (list_processes(census) && list_cgroups(census))
        return result;
    jt_fail_memory();
    return NULL;
}

void jt_census_close(struct jt_census *census)
{
    if (!census)
        return;
    free(census->result.processes.list);
    free(census->result.cgroups.list);
    jt_cgroup_table_free(&census->cgroups);
    jt_process_table_free(&census->processes);
    jt_sampler_close(&census->sampler);
    free(census);
}
