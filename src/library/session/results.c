#include "library/session/results.h"

#include "library/base/error.h"

#include <math.h>
#include <unistd.h>

/* What is on comes first, then what is on standby, what is denied, and what is absent. */
static bool goes_before(const struct jtap_source_info *a, const struct jtap_source_info *b)
{
    if (a->state != b->state)
        return a->state > b->state;
    return jt_source_is_denied(a) && !jt_source_is_denied(b);
}

int jt_collect_sources(struct jtap_source_info **sources, size_t *count, struct jtap_meter *meter,
                       struct jt_arena *arena)
{
    for (const struct jtap_source_info *source; (source = jtap_meter_source(meter, *count));) {
        *sources = jt_arena_grow(arena, *sources, *count, sizeof **sources);
        if (!*sources)
            return jt_fail_memory();

        size_t place = (*count)++;

        for (; place > 0 && goes_before(source, &(*sources)[place - 1]); place--)
            (*sources)[place] = (*sources)[place - 1];
        (*sources)[place] = *source;
    }
    return 0;
}

const char *jt_describe_model(struct jtap_meter *meter)
{
    const struct jtap_domain_info *domain;
    double joules;

    for (size_t i = 0; (domain = jtap_meter_domain(meter, i)); i++) {
        if (domain->method != JTAP_METHOD_MODEL || !domain->channel)
            continue;

        const struct jtap_channel_info *channel = jtap_meter_read(meter, domain->channel, &joules);

        return channel ? channel->label : NULL;
    }
    return NULL;
}

double jt_value_of(struct jtap_meter *meter, const char *channel)
{
    double value;

    return jtap_meter_read(meter, channel, &value) ? value : (double)NAN;
}

int jt_collect_watch(struct jt_summary *summary, struct jt_watch *watch, struct jt_arena *arena)
{
    const struct jt_watched *results;
    size_t count = jt_watch_finish(watch, &results);

    summary->channels = jt_arena_alloc(arena, count * sizeof *summary->channels);
    if (!summary->channels)
        return jt_fail_memory();
    summary->channel_count = count;
    for (size_t i = 0; i < count; i++)
        summary->channels[i] = (struct jt_channel_result){.info = *results[i].channel,
                                                          .energy = results[i].energy,
                                                          .value = results[i].value,
                                                          .min = results[i].min,
                                                          .mean = results[i].mean,
                                                          .max = results[i].max};
    return 0;
}

void jt_collect_io(struct jt_activity *activity, struct jtap_meter *meter)
{
    activity->read_bytes = jt_value_of(meter, "process:io.rchar");
    activity->written_bytes = jt_value_of(meter, "process:io.wchar");
    activity->storage_read_bytes = jt_value_of(meter, "process:io.read_bytes");
    activity->storage_written_bytes = jt_value_of(meter, "process:io.write_bytes");
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

void jt_collect_usage(struct jt_activity *activity, const struct rusage *usage)
{
    activity->user_seconds = seconds_of(usage->ru_utime);
    activity->system_seconds = seconds_of(usage->ru_stime);
    activity->cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
    activity->peak_memory_bytes = (double)usage->ru_maxrss * 1024;
}
