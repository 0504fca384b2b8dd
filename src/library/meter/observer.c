#include "library/base/scope.h"
#include "library/meter/lane.h"

void jt_meter_observe(struct jtap_meter *meter, struct jt_observer *observer)
{
    struct jt_observer **last = &meter->observers;

    JT_HOLD(&meter->lock);
    while (*last)
        last = &(*last)->next;
    observer->next = NULL;
    *last = observer;
}

void jt_meter_unobserve(struct jtap_meter *meter, struct jt_observer *observer)
{
    struct jt_observer **link = &meter->observers;

    JT_HOLD(&meter->lock);
    while (*link && *link != observer)
        link = &(*link)->next;
    if (*link)
        *link = observer->next;
}

void jt_observers_tell(struct jtap_meter *meter, int64_t before_ns, int64_t after_ns)
{
    const struct jt_batch batch = {before_ns, after_ns, meter->asleep_ns, &meter->tree,
                                   meter->relays};

    for (struct jt_observer *observer = meter->observers; observer; observer = observer->next)
        observer->observe(observer->context, &batch);
}

JT_HOT void jt_spans_note_peaks(struct jtap_meter *meter)
{
    meter->recent_power_changed = false;
    for (size_t i = 0; meter->newest_span && i <= meter->tree.domain_count; i++) {
        int64_t from_ns = 0;
        double watts =
            jt_domain_recent_watts(jt_domain_at(&meter->tree, i), meter->relays, &from_ns);

        /* An older span's peak is never lower, so most ticks stop at the newest. */
        for (struct jtap_span *span = meter->newest_span; span && watts > span->peaks[i];
             span = span->older)
            if (span->stretch.begin.at_ns <= from_ns)
                span->peaks[i] = watts;
    }
}

void jt_meter_look(struct jtap_meter *meter, jt_looker *look, void *context)
{
    JT_HOLD(&meter->lock);
    look(context, meter->relays, jt_now(meter->clock));
}

int jt_meter_on_tick(struct jtap_meter *meter, jt_looker *look, void *context)
{
    JT_HOLD(&meter->lock);
    meter->on_tick = look;
    meter->tick_context = context;

    return look ? jt_lane_schedule(meter, &meter->collector, meter->settings.interval_ns) : 0;
}

void jt_meter_hurry(struct jtap_meter *meter)
{
    meter->hurried = true;
}

int64_t jt_channel_rest_ns(const struct jtap_channel_info *channel)
{
    return jt_channel_of(channel)->rest_ns;
}

const struct jt_tree *jt_meter_tree(const struct jtap_meter *meter)
{
    return &meter->tree;
}

const struct jt_virtual_clock *jt_meter_clock(const struct jtap_meter *meter)
{
    return meter->clock;
}

int64_t jt_meter_interval_ns(const struct jtap_meter *meter)
{
    return meter->settings.interval_ns;
}

const char *jt_meter_sysroot(const struct jtap_meter *meter)
{
    return meter->settings.sysroot;
}

int jt_meter_pid(const struct jtap_meter *meter)
{
    return meter->settings.pid;
}

struct jt_input jt_channel_input(const struct jtap_channel_info *channel)
{
    const struct jt_energy_state *energy = jt_channel_of(channel)->energy;

    return (struct jt_input){channel, &energy->sensor, &energy->accumulator};
}

void jt_meter_copy_relays(struct jtap_meter *meter, struct jt_relay *relays)
{
    JT_HOLD(&meter->lock);
    memcpy(relays, meter->relays, meter->tree.track_count * sizeof *relays);
}
