#include "analysis/job/merge.h"
#include "analysis/overlay/overlay.h"
#include "analysis/words.h"
#include "library/base/clock.h"
#include "output/cost.h"
#include "output/date.h"
#include "output/formats.h"
#include "output/green500.h"
#include "output/kernels.h"
#include "output/limits.h"
#include "output/profile.h"
#include "output/share.h"

#include <math.h>

static void write_energy(struct jt_json *json, const struct jtap_energy *energy)
{
    jt_json_amount(json, "joules", jt_amount_of(energy));
    jt_json_number(json, "watts", energy->watts);
    jt_json_number(json, "peak_watts", energy->peak_watts);
    jt_json_number(json, "coverage", energy->coverage);
    jt_json_number(json, "estimated_joules", energy->estimated_joules);
    jt_json_string(json, "method", jt_method_name(energy->method));
}

void jt_total_json(struct jt_json *json, const struct jt_domain_result *total)
{
    jt_json_object(json, "total", JT_JSON_BLOCK);
    write_energy(json, &total->energy);
    jt_json_string(json, "basis", total->info.name);
    jt_json_list(json, "covers", total->info.covers);
    jt_json_string(json, "point", jt_point_name(total->info.point));
    jt_json_flags(json, total->energy.flags);
    jt_json_end_object(json);
}

void jt_command_json(struct jt_json *json, char *const *command)
{
    jt_json_array(json, "command", JT_JSON_LINE);
    for (; *command; command++)
        jt_json_string(json, NULL, *command);
    jt_json_end_array(json);
}

static void write_domain(struct jt_json *json, const struct jt_domain_result *domain)
{
    jt_json_object(json, NULL, JT_JSON_LINE);
    jt_json_string(json, "name", domain->info.name);
    write_energy(json, &domain->energy);
    jt_json_string(json, "channel", domain->energy.channel);
    jt_json_list(json, "covers", domain->info.covers);
    jt_json_string(json, "point", jt_point_name(domain->info.point));
    jt_json_string(json, "reason", domain->info.reason);
    jt_json_flags(json, domain->energy.flags);
    jt_json_end_object(json);
}

static void write_channel(struct jt_json *json, const struct jt_channel_result *channel)
{
    unsigned flags = channel->info.flags;

    jt_json_object(json, NULL, JT_JSON_LINE);
    jt_json_string(json, "name", channel->info.name);
    jt_json_string(json, "label", channel->info.label);
    jt_json_string(json, "kind", jt_kind_name(channel->info.kind));
    jt_json_string(json, "unit", channel->info.unit);
    if (jt_kind_gives_energy(channel->info.kind)) {
        jt_json_number(json, "seconds", channel->energy.seconds);
        write_energy(json, &channel->energy);
        flags |= channel->energy.flags;
    } else {
        jt_json_number(json, "value", channel->value);
    }
    if (channel->info.kind == JTAP_KIND_GAUGE) {
        jt_json_number(json, "min", channel->min);
        jt_json_number(json, "mean", channel->mean);
        jt_json_number(json, "max", channel->max);
    }
    jt_json_flags(json, flags);
    jt_json_end_object(json);
}

static void write_activity(struct jt_json *json, const struct jt_activity *activity, double seconds)
{
    double cpu_seconds = activity->user_seconds + activity->system_seconds;

    jt_json_object(json, "activity", JT_JSON_BLOCK);
    jt_json_number(json, "cpu_seconds", cpu_seconds);
    jt_json_number(json, "user_seconds", activity->user_seconds);
    jt_json_number(json, "system_seconds", activity->system_seconds);
    jt_json_number(json, "busy_cpus", cpu_seconds / seconds);
    jt_json_number(json, "cpus", activity->cpus);
    jt_json_number(json, "peak_memory_bytes", activity->peak_memory_bytes);
    jt_json_number(json, "read_bytes", activity->read_bytes);
    jt_json_number(json, "written_bytes", activity->written_bytes);
    jt_json_number(json, "storage_read_bytes", activity->storage_read_bytes);
    jt_json_number(json, "storage_written_bytes", activity->storage_written_bytes);
    jt_json_end_object(json);
}

static void write_node(struct jt_json *json, const struct jt_summary *summary)
{
    jt_json_array(json, "nodes", JT_JSON_BLOCK);
    jt_json_object(json, NULL, JT_JSON_LINE);
    jt_json_string(json, "host", summary->host);
    jt_json_number(json, "ranks", JT_MAX(summary->ranks, 1));
    jt_total_json(json, &summary->total);
    jt_json_end_object(json);
    jt_json_end_array(json);
}

static void write_log(struct jt_json *json, const char *key, const struct jt_domain_result *domain,
                      const struct jt_laid_log *log)
{
    jt_json_object(json, key, JT_JSON_LINE);
    jt_json_string(json, "domain", domain->info.name);
    jt_json_number(json, "offset_seconds", jt_seconds(log->offset_ns));
    jt_json_number(json, "offset_plus_minus", log->offset_plus_minus);
    jt_json_number(json, "correlation", log->correlation);
    jt_json_end_object(json);
}

static void write_logs(struct jt_json *json, const struct jt_overlay *overlay)
{
    const struct jt_domain_result *domains = overlay->summary.domains;

    write_log(json, "log", &domains[overlay->domain], overlay->logs);
    jt_json_array(json, "logs", JT_JSON_BLOCK);
    for (size_t i = 0; i < overlay->log_count; i++)
        write_log(json, NULL, &domains[overlay->logs[i].domain], &overlay->logs[i]);
    jt_json_end_array(json);
}

/* Only where there is something to say, so that a whole recording gives the run's very JSON. */
static void write_excerpt(struct jt_json *json, const struct jt_summary *summary)
{
    const struct jt_excerpt *excerpt = &summary->excerpt;

    if (!excerpt->truncated && !excerpt->windowed && !excerpt->lost_stretches)
        return;
    jt_json_object(json, "excerpt", JT_JSON_LINE);
    jt_json_number(json, "from_seconds", excerpt->from_seconds);
    jt_json_number(json, "to_seconds",
                   summary->merge ? jt_seconds(summary->merge->time.to_ns)
                                  : excerpt->from_seconds + summary->seconds);
    jt_json_number(json, "lost_stretches", (double)excerpt->lost_stretches);
    jt_json_flags(json, excerpt->truncated ? JTAP_FLAG_TRUNCATED : 0);
    jt_json_end_object(json);
}

void jt_summary_document(struct jt_json json, const struct jt_summary *summary)
{
    JT_SCRATCH(arena);

    jt_json_begin(&json, JT_JSON_BLOCK);
    jt_command_json(&json, summary->command);
    jt_json_number(&json, "exit_status",
                   summary->excerpt.truncated || summary->exit_status < 0 ? (double)NAN
                                                                          : summary->exit_status);
    jt_json_number(&json, "signal", summary->signal ? (double)summary->signal : (double)NAN);
    jt_json_string(&json, "began", jt_date_iso(&arena, summary->began_unix_ns));
    jt_json_number(&json, "seconds", summary->seconds);
    jt_total_json(&json, &summary->total);
    jt_bill_json(&json, summary->cost);
    jt_share_json(&json, summary);
    jt_json_string(&json, "model", summary->model);
    jt_limits_json(&json, &summary->limits);

    jt_json_array(&json, "domains", JT_JSON_BLOCK);
    for (size_t i = 0; i < summary->domain_count; i++)
        write_domain(&json, &summary->domains[i]);
    jt_json_end_array(&json);

    jt_regions_json(&json, summary);
    jt_profile_json(&json, summary->profile);
    jt_gpu_work_json(&json, summary->gpu_work);

    if (summary->merge)
        jt_job_json(&json, summary->merge);
    else
        write_node(&json, summary);

    write_activity(&json, &summary->activity, summary->seconds);

    jt_json_array(&json, "channels", JT_JSON_BLOCK);
    for (size_t i = 0; i < summary->channel_count; i++)
        write_channel(&json, &summary->channels[i]);
    jt_json_end_array(&json);
    write_excerpt(&json, summary);
    if (summary->overlay)
        write_logs(&json, summary->overlay);
    jt_green500_json(&json, summary->green500);
    jt_json_end_object(&json);
}

void jt_summary_json(FILE *stream, const struct jt_summary *summary)
{
    jt_summary_document((struct jt_json){.stream = stream}, summary);
}
