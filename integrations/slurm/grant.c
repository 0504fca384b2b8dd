#include "grant.h"

#include "library/base/parse.h"

#include <slurm/slurm.h>

/* Only slurmd calls these, and every program of Slurm's must be able to load the plug-in. */
#pragma weak slurm_allocation_lookup
#pragma weak slurm_free_job_info_msg
#pragma weak slurm_free_resource_allocation_response_msg
#pragma weak slurm_hostlist_create
#pragma weak slurm_hostlist_destroy
#pragma weak slurm_hostlist_find
#pragma weak slurm_load_job

static int index_in(const char *list, const char *node)
{
    void *hosts = slurm_hostlist_create(list);
    int index = hosts ? slurm_hostlist_find(hosts, node) : -1;

    if (hosts)
        slurm_hostlist_destroy(hosts);
    return index;
}

/* From a list such as "gpu:a100:2(IDX:0,3),nic:1(IDX:0)". */
static double gpus_in(const char *list)
{
    double gpus = 0;

    for (const char *end; list && (end = strchr(list, '('));) {
        const char *colon = memrchr(list, ':', (size_t)(end - list));
        uint64_t count;

        if (jt_after(list, "gpu:") && jt_parse_u64(colon + 1, &count))
            gpus += (double)count;
        list = strstr(end, "),");
        list = list ? list + strlen("),") : NULL;
    }
    return gpus;
}

bool jt_grant_ask(const struct jt_roster_step *step, struct jt_grant *grant)
{
    resource_allocation_response_msg_t *allocation = NULL;
    job_info_msg_t *jobs = NULL;
#if SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER) >= 26
    slurm_step_id_t id = SLURM_STEP_ID_INITIALIZER;

    id.job_id = step->job;
#else
    uint32_t id = step->job;
#endif

    if (slurm_allocation_lookup(id, &allocation) != SLURM_SUCCESS || !allocation)
        return false;

    int index = index_in(allocation->node_list, step->node);
    uint32_t group = 0;

    for (int64_t left = index;
         group < allocation->num_cpu_groups && (left -= allocation->cpu_count_reps[group]) >= 0;)
        group++;

    bool found = index >= 0 && group < allocation->num_cpu_groups;

    if (found)
        grant->cpus = JT_MAX(allocation->cpus_per_node[group], 1);
    slurm_free_resource_allocation_response_msg(allocation);
    if (!found || slurm_load_job(&jobs, id, SHOW_ALL | SHOW_DETAIL) != SLURM_SUCCESS)
        return false;
    /* The other jobs of its array may follow it. */
    if (jobs->record_count > 0 && (uint32_t)index < jobs->job_array->gres_detail_cnt)
        grant->gpus = gpus_in(jobs->job_array->gres_detail_str[index]);
    slurm_free_job_info_msg(jobs);
    return true;
}
