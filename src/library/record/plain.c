#include "library/record/plain.h"

#include <limits.h>

enum {
    MOST_WORDS = 1 << 20
};

void jt_wire_domain_info(struct jt_wire *wire, struct jtap_domain_info *domain)
{
    jt_wire_text(wire, &domain->name);
    jt_wire_optional_text(wire, &domain->channel);
    jt_wire_optional_text(wire, &domain->covers);
    jt_wire_optional_text(wire, &domain->reason);
    JT_WIRE_FIELD(wire, domain->method, JTAP_METHOD_MODEL);
    JT_WIRE_FIELD(wire, domain->point, JTAP_POINT_AC);
}

void jt_wire_channel_info(struct jt_wire *wire, struct jtap_channel_info *channel)
{
    jt_wire_text(wire, &channel->name);
    jt_wire_text(wire, &channel->unit);
    jt_wire_optional_text(wire, &channel->label);
    jt_wire_optional_text(wire, &channel->domain);
    jt_wire_optional_text(wire, &channel->covers);
    jt_wire_optional_text(wire, &channel->identity);
    jt_wire_double(wire, &channel->period_seconds);
    jt_wire_double(wire, &channel->wraps_at);
    JT_WIRE_FIELD(wire, channel->kind, JTAP_KIND_GAUGE);
    JT_WIRE_FIELD(wire, channel->scope, JTAP_SCOPE_OFF_NODE);
    JT_WIRE_FIELD(wire, channel->point, JTAP_POINT_AC);
    JT_WIRE_FIELD(wire, channel->flags, JT_ALL_FLAGS);
}

void jt_wire_source_info(struct jt_wire *wire, struct jtap_source_info *source)
{
    jt_wire_text(wire, &source->name);
    jt_wire_optional_text(wire, &source->summary);
    jt_wire_optional_text(wire, &source->reason);
    jt_wire_optional_text(wire, &source->remedy);
    JT_WIRE_FIELD(wire, source->state, JTAP_SOURCE_ON);
    JT_WIRE_FIELD(wire, source->error, INT_MAX);
}

void jt_wire_command(struct jt_wire *wire, char *const **command)
{
    size_t count = 0;

    while (*command && (*command)[count])
        count++;
    jt_wire_array(wire, (void *)command, &count, sizeof(void *), MOST_WORDS);
    for (size_t i = 0; *command && i < count; i++)
        jt_wire_text(wire, (const char **)&(*command)[i]);
}

void jt_wire_attribution(struct jt_wire *wire, struct jt_attribution *share)
{
    double *numbers[] = {&share->joules,
                         &share->gpu_joules,
                         &share->idle_joules,
                         &share->others_joules,
                         &share->undivided_joules,
                         &share->cpu_seconds,
                         &share->others_cpu_seconds};

    JT_WIRE_FIELD(wire, share->known, true);
    jt_wire_optional_text(wire, &share->subject);
    jt_wire_doubles(wire, numbers, JT_COUNT(numbers));
    JT_WIRE_FIELD(wire, share->idle_origin, JT_IDLE_GIVEN);
    JT_WIRE_FIELD(wire, share->includes_idle, true);
    JT_WIRE_FIELD(wire, share->crowded, true);
}

void jt_wire_activity(struct jt_wire *wire, struct jt_activity *activity)
{
    double *numbers[] = {
        &activity->user_seconds,       &activity->system_seconds,       &activity->cpus,
        &activity->peak_memory_bytes,  &activity->read_bytes,           &activity->written_bytes,
        &activity->storage_read_bytes, &activity->storage_written_bytes};

    jt_wire_doubles(wire, numbers, JT_COUNT(numbers));
}

void jt_wire_energy(struct jt_wire *wire, struct jtap_energy *energy)
{
    double *numbers[] = {&energy->joules,          &energy->plus_minus, &energy->watts,
                         &energy->peak_watts,      &energy->seconds,    &energy->coverage,
                         &energy->estimated_joules};

    jt_wire_doubles(wire, numbers, JT_COUNT(numbers));
    JT_WIRE_FIELD(wire, energy->method, JTAP_METHOD_MODEL);
    JT_WIRE_FIELD(wire, energy->flags, JT_ALL_FLAGS);
}

void jt_wire_channel_figures(struct jt_wire *wire, struct jt_channel_result *channel)
{
    double *numbers[] = {&channel->value, &channel->min, &channel->mean, &channel->max};

    jt_wire_doubles(wire, numbers, JT_COUNT(numbers));
    jt_wire_energy(wire, &channel->energy);
}

void jt_wire_limit(struct jt_wire *wire, struct jt_limit *limit)
{
    int device = limit->device - JT_EACH_DEVICE;

    JT_WIRE_FIELD(wire, limit->kind, JT_LIMIT_KINDS - 1);
    JT_WIRE_FIELD(wire, device, JT_MOST_LIMITED_DEVICES);
    jt_wire_double(wire, &limit->value);
    jt_wire_require(wire, limit->value > 0);
    if (jt_wire_reads(wire))
        limit->device = device + JT_EACH_DEVICE;
}

void jt_wire_limits(struct jt_wire *wire, struct jt_limits *limits)
{
    JT_WIRE_ARRAY(wire, limits->list, limits->count, JT_MOST_LIMITS);
    for (size_t i = 0; i < limits->count; i++) {
        struct jt_limit_in_force *entry = &limits->list[i];

        jt_wire_limit(wire, &entry->limit);
        jt_wire_require(wire, entry->limit.value <= JT_HIGHEST_LIMIT);
        jt_wire_double(wire, &entry->usual);
        JT_WIRE_FIELD(wire, entry->leased, true);
        JT_WIRE_FIELD(wire, entry->partial, true);
        JT_WIRE_FIELD(wire, entry->changed, true);
        jt_wire_double(wire, &entry->clock);
    }
    if (jt_wire_reads(wire))
        limits->known = true;
}
