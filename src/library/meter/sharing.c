#include "library/meter/sharing.h"

#include "library/base/hash.h"
#include "library/shm/segment.h"

_Static_assert(sizeof(struct jt_accumulator) <= JT_SLOT_BYTES, "an accumulator must fit a slot");

/* Equal only for channels whose raw values mean the same. */
static uint64_t key_of(const struct jt_channel *channel)
{
    const struct jtap_probe *probe = &channel->source->probe;
    const char *texts[] = {probe->sysroot, probe->url, channel->info.name, channel->info.identity};
    uint64_t key = jt_hash_texts(JT_HASH_START, texts, JT_COUNT(texts));

    key = jt_hash(key, &channel->unit, sizeof channel->unit);
    return jt_hash(key, &channel->modulus, sizeof channel->modulus);
}

static bool fetch(const struct jt_channel *channel, struct jt_accumulator *shared)
{
    const struct jtap_meter *meter = channel->source->meter;

    /* Timestamps that are derived from CLOCK_BOOTTIME can be a little ahead. */
    return jt_segment_fetch(meter->segment, channel->energy->slot, shared, sizeof *shared) &&
           jt_accumulator_is_sound(shared, &channel->energy->sensor,
                                   jt_now(meter->clock) + JT_MILLISECOND);
}

static void join_channel(struct jtap_meter *meter, struct jt_channel *channel)
{
    struct jt_energy_state *energy = channel->energy;
    struct jt_accumulator shared;

    energy->slot = jt_segment_slot(meter->segment, key_of(channel));
    if (energy->slot < 0)
        return;
    /* No span has begun yet, so this is the one time that another history can be taken on. */
    if (fetch(channel, &shared) &&
        jt_now(meter->clock) - shared.read_ns <= energy->sensor.patience_ns)
        energy->accumulator = shared;
    energy->collects = jt_segment_take_role(meter->segment, energy->slot);
    if (energy->collects)
        jt_sharing_publish(channel);
}

void jt_sharing_join(struct jtap_meter *meter)
{
    for (size_t i = 0; meter->settings.segment_path && i < meter->tree.track_count; i++) {
        struct jt_channel *channel = meter->feeds[i].best;

        if (!channel || channel->traits & JTAP_TRAIT_OWN_ZERO)
            continue;
        if (!meter->segment && !(meter->segment = jt_segment_attach(meter->settings.segment_path)))
            return;
        join_channel(meter, channel);
    }
}

bool jt_sharing_follow(struct jt_channel *channel, int64_t interval_ns, int64_t now_ns)
{
    struct jtap_meter *meter = channel->source->meter;
    struct jt_energy_state *energy = channel->energy;
    struct jt_accumulator shared;

    if (energy->collects)
        return false;
    if (fetch(channel, &shared) && shared.started_ns == energy->accumulator.started_ns) {
        if (shared.read_ns > energy->accumulator.read_ns) {
            meter->recent_power_changed = true;
            energy->accumulator = shared;
        }
        if (shared.tally.health == JT_LIVE && now_ns - shared.read_ns < interval_ns * 3 / 2)
            return true;
    }
    /* The collector has left, is stopped, or is slower than we need. */
    energy->collects = jt_segment_take_role(meter->segment, energy->slot);
    return false;
}

void jt_sharing_publish(struct jt_channel *channel)
{
    jt_segment_publish(channel->source->meter->segment, channel->energy->slot,
                       &channel->energy->accumulator, sizeof channel->energy->accumulator);
}

void jt_sharing_leave(struct jtap_meter *meter)
{
    if (!meter->segment)
        return;
    /* An abandoned thread may yet come back with a reading. */
    for (size_t i = 0; i < meter->tree.track_count; i++) {
        if (meter->feeds[i].best) {
            meter->feeds[i].best->energy->slot = -1;
            meter->feeds[i].best->energy->collects = false;
        }
    }
    jt_segment_detach(meter->segment);
    meter->segment = NULL;
}
