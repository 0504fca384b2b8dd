#include "analysis/replay/replay.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/model/energy.h"
#include "library/record/layout.h"

#include <errno.h>

/* Moves on to the next reading that was believed. */
static void advance(struct jt_replay *replay)
{
    const struct jt_accumulator *accumulator = replay->input->accumulator;
    union jt_record record;
    int kind;

    while ((kind = jt_reader_next(&replay->reader, &record)) > 0) {
        const struct jt_tally *tally = &accumulator->tally;

        if (kind != JT_RECORD_TICK || !jt_tally_works(tally) ||
            tally->until_ns <= replay->after.until_ns)
            continue;
        replay->has_before = jt_tally_works(&replay->after);
        replay->before = replay->after;
        replay->after = *tally;
        return;
    }
    replay->status = kind;
}

int jt_replay_open(struct jt_replay *replay, const char *path, size_t track,
                   const struct jtap_energy *whole, int64_t begin_ns, int64_t blur_ns)
{
    *replay = (struct jt_replay){
        .flags = whole->flags & JTAP_FLAG_CONTRADICTED, .blur_ns = blur_ns, .status = 1};

    const struct jt_reader *reader = &replay->reader;
    int status = jt_reader_open(&replay->reader, path);

    if (status < 0)
        return status;
    if (track >= reader->description.tree.track_count ||
        !reader->description.tree.tracks[track].needed)
        return jt_fail(-EIO, "%.400s changed while it was read", path);

    const struct jt_tree *tree = &reader->description.tree;
    bool witness = tree->tracks[track].channel_count > 1 && whole->channel &&
                   jt_equal(tree->tracks[track].channels[1]->name, whole->channel);
    const struct jt_input *input =
        &reader->description.inputs[jt_first_input(tree, track) + witness];
    const struct jt_tallies *first = &reader->whole.begin.tracks[track];

    replay->input = input;
    replay->shift_ns = reader->description.begin_ns - begin_ns;
    replay->sensor = *input->sensor;
    /* A counter is exact at its rows, but says nothing of the time between them. */
    replay->sensor.period_ns =
        JT_MAX(input->sensor->period_ns,
               JT_MIN(reader->description.interval_ns, JT_TIME_LIMIT / 16) * !input->sensor->power);
    replay->after = witness ? first->fallback : first->best;
    if (!replay->after.until_ns)
        replay->after =
            (struct jt_tally){.until_ns = reader->description.begin_ns, .health = JT_SILENT};
    if (replay->after.health != JT_LIVE)
        advance(replay);
    return JT_MIN(replay->status, 0);
}

static struct jt_tally between(const struct jt_tally *before, const struct jt_tally *after,
                               int64_t at_ns)
{
    int64_t since_ns = at_ns - before->until_ns, length_ns = after->until_ns - before->until_ns;
    double part = (double)since_ns / (double)length_ns;
    uint64_t counts = (uint64_t)(part * (double)((after->counts - before->counts) & INT64_MAX));
    struct jt_tally tally = *before;

    tally.counts += counts;
    tally.counts_high += tally.counts < counts;
    tally.lost_ns += JT_MAX(JT_MIN(after->lost_ns - before->lost_ns, since_ns), 0);
    tally.doubt_joules += part * (after->doubt_joules - before->doubt_joules);
    tally.latest_watts = JT_MAX(before->latest_watts, after->latest_watts);
    /* Both edges of a stretch can be this far from a reading. */
    if (after->lost_ns == before->lost_ns)
        tally.blur_ns += 2 * JT_MIN(since_ns, length_ns - since_ns);
    return tally;
}

struct jt_tally jt_replay_at(struct jt_replay *replay, int64_t at_ns)
{
    at_ns += replay->shift_ns;
    while (replay->status > 0 && replay->after.until_ns < at_ns)
        advance(replay);

    struct jt_tally tally = replay->after;

    if (replay->has_before && at_ns < tally.until_ns)
        tally = between(&replay->before, &replay->after, JT_MAX(at_ns, replay->before.until_ns));
    else
        tally.lost_ns += at_ns - tally.until_ns;
    tally.until_ns = at_ns;
    tally.blur_ns += replay->blur_ns;
    tally.health = JT_LIVE;
    tally.gaps = tally.resets = tally.implausibles = tally.contradictions = 0;
    return tally;
}

struct jtap_energy jt_replay_energy(const struct jt_replay *replay, const struct jt_tally *from,
                                    const struct jt_tally *to)
{
    struct jtap_energy energy =
        jt_energy_between(&replay->sensor, (struct jt_mark){from, from->until_ns},
                          (struct jt_mark){to, to->until_ns});

    energy.channel = replay->input->channel->name;
    energy.flags |= replay->flags;
    if (to->lost_ns != from->lost_ns)
        energy.flags |= JTAP_FLAG_GAP;
    return energy;
}
