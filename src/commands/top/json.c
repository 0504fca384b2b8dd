#include "output/json.h"
#include "commands/top/top.h"
#include "library/base/clock.h"

static void write_power(struct jt_json *json, const struct jtap_energy *energy)
{
    jt_json_number(json, "watts", energy->watts);
    jt_json_amount(json, "joules", jt_amount_of(energy));
    jt_json_flags(json, energy->flags);
}

static void write_name(struct jt_json *json, const char *key, const char *name)
{
    if (*name)
        jt_json_string(json, key, name);
}

static void write_owner(struct jt_json *json, const struct jt_owner *owner)
{
    write_name(json, "namespace", owner->pod_namespace);
    write_name(json, "pod", owner->pod);
    write_name(json, "container", owner->container);
    write_name(json, "slurm_job", owner->slurm_job);
}

static void write_consumers(struct jt_json *json, const char *key,
                            const struct jt_consumers *consumers, bool divided)
{
    jt_json_array(json, key, JT_JSON_LINE);
    for (size_t i = 0; i < consumers->count && divided; i++) {
        const struct jt_consumer *consumer = &consumers->list[i];

        if (consumer->watts == 0 && consumer->busy_cpus == 0)
            continue;
        jt_json_object(json, NULL, JT_JSON_LINE);
        if (consumer->pid)
            jt_json_number(json, "pid", consumer->pid);
        jt_json_string(json, "name", consumer->name);
        if (consumer->owner)
            write_owner(json, consumer->owner);
        jt_json_number(json, "watts", consumer->watts);
        jt_json_number(json, "gpu_watts", consumer->gpu_watts);
        jt_json_number(json, "busy_cpus", consumer->busy_cpus);
        jt_json_number(json, "joules_so_far", consumer->joules);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
}

void jt_top_json(FILE *stream, const struct jt_top *top)
{
    const struct jt_census_result *result = top->result;
    const struct jt_tree *tree = top->tree;
    struct jt_json json = jt_json_line(stream);

    jt_json_number(&json, "unix_seconds", jt_seconds(jt_clock_read(CLOCK_REALTIME)));
    jt_json_number(&json, "seconds", result->seconds);
    jt_json_object(&json, "total", JT_JSON_LINE);
    write_power(&json, &result->domains[tree->domain_count]);
    jt_json_string(&json, "basis", tree->total.info.name);
    jt_json_list(&json, "covers", tree->total.info.covers);
    jt_json_end_object(&json);

    jt_json_array(&json, "domains", JT_JSON_LINE);
    for (size_t i = 0; i < tree->domain_count; i++) {
        jt_json_object(&json, NULL, JT_JSON_LINE);
        jt_json_string(&json, "name", tree->domains[i].info.name);
        write_power(&json, &result->domains[i]);
        jt_json_end_object(&json);
    }
    jt_json_end_array(&json);

    jt_json_number(&json, "idle_watts", result->idle_watts);
    jt_json_string(&json, "idle_from", result->idle_from);
    jt_json_bool(&json, "includes_idle", result->includes_idle);
    jt_json_number(&json, "undivided_watts", result->undivided_watts);
    write_consumers(&json, "processes", &result->processes, result->divided);
    jt_json_number(&json, "other_processes_watts", result->processes.others_watts);
    write_consumers(&json, "cgroups", &result->cgroups, result->divided);
    jt_json_number(&json, "other_cgroups_watts", result->cgroups.others_watts);
    jt_json_end_object(&json);
}
