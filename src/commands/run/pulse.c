#include "commands/run/pulse.h"

#include "library/base/clock.h"
#include "output/page.h"
#include "output/sparkline.h"

#include <math.h>
#include <unistd.h>

enum {
    FEWEST_READINGS = 6
};

/* Batches closer than this count as one, or the few around a run's edges would make a line. */
#define DISTINCT_NS (20 * JT_MILLISECOND)

/*
 * From each sensor's latest change and not from the joules since the last batch, which come in
 * lumps from a sensor that is slower than the meter.
 */
static double total_watts(const struct jt_batch *batch)
{
    const struct jt_domain *total = &batch->tree->total;
    double watts = 0;

    for (size_t i = 0; i < total->term_count; i++) {
        const struct jt_tally *tally =
            &jt_relay_input(&batch->relays[total->terms[i]])->accumulator->tally;

        if (tally->health == JT_STUCK)
            continue; /* the total leaves it out too */
        if (tally->health != JT_LIVE)
            return NAN;
        watts += total->remainder && i > 0 ? -tally->latest_watts : tally->latest_watts;
    }
    return watts;
}

static void observe(void *context, const struct jt_batch *batch)
{
    struct jt_pulse *pulse = context;

    if (batch->after_ns <= pulse->latest_ns)
        return;
    if (pulse->latest_ns) {
        double joules = total_watts(batch) * jt_seconds(batch->after_ns - pulse->latest_ns);

        jt_timeline_add(&pulse->timeline, pulse->latest_ns, batch->after_ns, &joules);
    }
    if (batch->after_ns - pulse->counted_ns >= DISTINCT_NS) {
        pulse->counted_ns = batch->after_ns;
        pulse->readings++;
    }
    pulse->latest_ns = batch->after_ns;
}

void jt_pulse_start(struct jt_pulse *pulse, struct jtap_meter *meter, int fd,
                    struct jt_arena *arena)
{
    static const struct jt_strand only = {0};

    if (!jt_page_for(fd, NULL, arena).unicode || !isatty(fd) ||
        !jt_timeline_init(&pulse->timeline, arena, &only, 1, JT_SPARKLINE_BINS))
        return;
    pulse->meter = meter;
    pulse->observer = (struct jt_observer){.observe = observe, .context = pulse};
    jt_meter_observe(meter, &pulse->observer);
}

const struct jt_timeline *jt_pulse_stop(struct jt_pulse *pulse)
{
    if (pulse->meter)
        jt_meter_unobserve(pulse->meter, &pulse->observer);
    pulse->meter = NULL;
    return pulse->readings >= FEWEST_READINGS ? &pulse->timeline : NULL;
}
