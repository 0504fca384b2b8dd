#include "commands/common/collect.h"

#include "library/base/error.h"
#include "library/meter/observer.h"
#include "library/session/results.h"

#include <errno.h>
#include <math.h>

int jt_collect_inventory(struct jt_inventory *inventory, struct jtap_meter *meter,
                         struct jt_arena *arena)
{
    inventory->basis = *jtap_meter_basis(meter);
    inventory->model = jt_describe_model(meter);
    inventory->domain_count = jt_meter_tree(meter)->domain_count;
    inventory->domains =
        jt_arena_alloc(arena, inventory->domain_count * sizeof *inventory->domains);
    if (!inventory->domains)
        return jt_fail_memory();
    for (size_t i = 0; i < inventory->domain_count; i++)
        inventory->domains[i] = *jtap_meter_domain(meter, i);
    return jt_collect_sources(&inventory->sources, &inventory->source_count, meter, arena);
}

int jt_collect_channels(struct jt_inventory *inventory, struct jtap_meter *meter,
                        const char *const *patterns, size_t count, struct jt_arena *arena)
{
    const struct jtap_channel_info *channel;
    if (count == 0) {
        for (size_t i = 0; (channel = jtap_meter_channel(meter, i)); i++)
            JT_APPEND(arena, inventory->channels, inventory->channel_count,
                      {*channel, NAN, channel});
        return arena->exhausted ? jt_fail_memory() : 0;
    }

    /* Through a watch, so that patterns mean here just what they mean to `run`. */
    struct jt_watch *watch = jt_watch_begin(meter, patterns, count);
    const struct jt_watched *matches;

    if (!watch)
        return -errno;
    count = jt_watch_finish(watch, &matches);
    for (size_t i = 0; i < count; i++)
        JT_APPEND(arena, inventory->channels, inventory->channel_count,
                  {*matches[i].channel, NAN, matches[i].channel});
    jt_watch_free(watch);
    return arena->exhausted ? jt_fail_memory() : 0;
}

static bool is_read_singly(const struct jtap_channel_info *channel)
{
    return channel->domain || channel->kind == JTAP_KIND_ENERGY;
}

int jt_collect_values(struct jt_inventory *inventory, struct jtap_meter *meter, bool all,
                      struct jt_arena *arena)
{
    struct jt_channel_reading *channels = inventory->channels;
    size_t most = inventory->channel_count, count = 0;
    const struct jtap_channel_info **others = jt_arena_alloc(arena, most * sizeof(void *));
    double *values = jt_arena_alloc(arena, most * sizeof *values);

    if (!others || !values)
        return jt_fail_memory();
    for (size_t i = 0; i < most; i++) {
        if (!all && !channels[i].info.domain)
            continue;
        if (is_read_singly(&channels[i].info))
            channels[i].value = jt_value_of(meter, channels[i].info.name);
        else
            others[count++] = channels[i].origin;
    }

    int status = jt_meter_read_together(meter, others, count, values);

    for (size_t i = 0, next = 0; status == 0 && next < count; i++)
        if (channels[i].origin == others[next])
            channels[i].value = values[next++];
    return status;
}
