#include "analysis/job/merge.h"
#include "library/base/clock.h"
#include "output/formats.h"

static void write_node(struct jt_json *json, const struct jt_node *node)
{
    jt_json_object(json, NULL, JT_JSON_LINE);
    jt_json_string(json, "host", node->host);
    jt_json_number(json, "ranks", (double)node->ranks);
    jt_json_number(json, "seconds", node->total.energy.seconds);
    jt_total_json(json, &node->total);
    jt_json_end_object(json);
}

static void write_step(struct jt_json *json, const struct jt_job_step *step)
{
    jt_json_object(json, NULL, JT_JSON_LINE);
    jt_json_string(json, "job", *step->job ? step->job : NULL);
    jt_json_string(json, "step", *step->name ? step->name : NULL);
    jt_command_json(json, step->command);
    jt_json_number(json, "exit_status",
                   step->truncated || step->exit_status < 0 ? (double)NAN : step->exit_status);
    jt_json_number(json, "from_seconds", jt_seconds(step->time.from_ns));
    jt_json_number(json, "seconds", step->total.energy.seconds);
    jt_json_number(json, "ranks", (double)step->ranks);
    jt_json_number(json, "node_count", (double)step->node_count);
    jt_json_number(json, "missing_node_count",
                   step->partial && !step->missing_count ? (double)NAN
                                                         : (double)step->missing_count);
    jt_json_number(json, "imbalance", jt_imbalance(&step->balance));
    jt_total_json(json, &step->total);
    jt_json_end_object(json);
}

void jt_job_json(struct jt_json *json, const struct jt_merge *job)
{
    jt_json_array(json, "nodes", JT_JSON_BLOCK);
    for (size_t i = 0; i < job->node_count; i++)
        if (job->nodes[i].is_counted)
            write_node(json, &job->nodes[i]);
    jt_json_end_array(json);

    jt_json_array(json, "missing_nodes", JT_JSON_LINE);
    for (size_t i = 0; i < job->missing_count; i++)
        jt_json_string(json, NULL, job->missing[i]);
    jt_json_end_array(json);
    jt_json_number(json, "imbalance", jt_imbalance(&job->largest->balance));

    jt_json_array(json, "steps", JT_JSON_BLOCK);
    for (size_t i = 0; i < job->step_count; i++)
        if (job->steps[i].is_counted)
            write_step(json, &job->steps[i]);
    jt_json_end_array(json);
}
