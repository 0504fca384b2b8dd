#include "library/meter/dating.h"

#include "library/base/dither.h"
#include "library/meter/lane.h"
#include "library/shm/live.h"

/* A slower sensor is read often enough anyway, or else is dear to read. */
#define LONGEST_PERIOD_NS (250 * JT_MILLISECOND)
#define QUICK_PERIOD_NS (20 * JT_MILLISECOND)

/* Waking costs less soon after the last time, so a quick sensor's bursts are long. */
static int64_t next_gap_ns(struct jt_energy_state *energy, int64_t now_ns)
{
    int64_t period_ns = JT_MAX(energy->sensor.period_ns, JT_MILLISECOND);
    bool quick = period_ns < QUICK_PERIOD_NS;

    energy->dating.burst = (energy->dating.burst + 1) % (quick ? 5 : 2);
    if (energy->dating.burst == 0)
        return jt_dither_ns(period_ns * (quick ? 16 : 3), now_ns);
    return jt_dither_ns(quick ? period_ns * 3 / 4 : period_ns / 2, now_ns);
}

void jt_meter_date_updates(struct jtap_meter *meter, size_t track, int64_t until_ns)
{
    struct jt_channel *channel = meter->feeds[track].best;

    if (!channel || channel->traits & JT_TRAIT_RELAYED || channel->period_ns > LONGEST_PERIOD_NS)
        return;

    struct jt_lane *lane = jt_lane_of(channel->source);

    channel->energy->dating.until_ns = until_ns;
    if (!lane->dating_ns)
        lane->dating_ns = 1;
}

bool jt_dating_request(struct jtap_meter *meter, struct jt_lane *lane, int64_t now_ns)
{
    bool any = false;

    lane->dating_ns = 0;
    for (size_t i = 0; i < meter->tree.track_count; i++) {
        struct jt_channel *channel = meter->feeds[i].best;

        if (!channel || jt_lane_of(channel->source) != lane)
            continue;

        struct jt_dating *dating = &channel->energy->dating;

        if (now_ns > dating->until_ns) {
            *dating = (struct jt_dating){0};
            continue;
        }
        /* Channels of one period draw the same gaps, and so stay in one batch. */
        if (now_ns >= dating->next_ns) {
            dating->next_ns = now_ns + next_gap_ns(channel->energy, now_ns);
            any = channel->requested = true;
        }
        lane->dating_ns =
            lane->dating_ns ? JT_MIN(lane->dating_ns, dating->next_ns) : dating->next_ns;
    }
    return any;
}
