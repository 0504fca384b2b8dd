#include "commands/serve/metrics/wholes.h"

#include "library/base/error.h"

/* Long enough to tell a wrong BMC from one that lags. A whole is cleared only after so long. */
#define JUDGED_NS (120 * JT_SECOND)

static size_t entry_of(const struct jt_wholes *wholes, size_t track)
{
    return (size_t)(wholes->tree->tracks[track].channels[0] - wholes->channels);
}

int jt_wholes_init(struct jt_wholes *wholes, struct jt_tree *tree,
                   const struct jtap_channel_info *channels, const struct jt_live_entry *entries,
                   struct jt_arena *arena)
{
    struct jt_sensor *sensors = jt_arena_alloc(arena, tree->track_count * sizeof *sensors);
    void *stretch_memory = jt_arena_alloc(arena, jt_stretch_size(tree));

    *wholes = (struct jt_wholes){
        .tree = tree,
        .channels = channels,
        .relays = jt_arena_alloc(arena, tree->track_count * sizeof *wholes->relays),
        .contradicted = jt_arena_alloc(arena, tree->track_count * sizeof(bool)),
    };
    jt_witness_find_parts(tree, arena);
    if (arena->exhausted)
        return jt_fail_memory();
    jt_stretch_init(&wholes->stretch, tree, stretch_memory);
    for (size_t i = 0; i < tree->track_count; i++) {
        const struct jt_live_entry *entry = &entries[entry_of(wholes, i)];

        sensors[i] = (struct jt_sensor){.unit = 1.0 / JT_LIVE_COUNTS_PER_JOULE,
                                        .step = entry->step,
                                        .period_ns = entry->period_ns,
                                        .max_watts = entry->max_watts,
                                        .rated_watts = entry->rated_watts};
        jt_sensor_set_pace(&sensors[i], entry->period_ns);
        wholes->relays[i].best =
            (struct jt_input){.channel = tree->tracks[i].channels[0], .sensor = &sensors[i]};
    }
    return 0;
}

static void mark_edge(const struct jt_wholes *wholes, struct jt_edge *edge,
                      const struct jt_live_snapshot *snapshot)
{
    edge->at_ns = snapshot->heartbeat_ns;
    for (size_t i = 0; i < wholes->tree->track_count; i++)
        edge->tracks[i].best = snapshot->tallies[entry_of(wholes, i)];
}

void jt_wholes_judge(struct jt_wholes *wholes, const struct jt_live_snapshot *snapshot)
{
    struct jt_stretch *stretch = &wholes->stretch;
    bool complete = snapshot->heartbeat_ns - stretch->begin.at_ns >= JUDGED_NS;

    if (stretch->begin.at_ns) {
        mark_edge(wholes, &stretch->end, snapshot);
        jt_stretch_evaluate(stretch, wholes->tree, wholes->relays);
    }
    for (size_t i = 0; i < wholes->tree->track_count; i++)
        wholes->contradicted[i] =
            stretch->verdicts[i].by == JT_BY_PARTS || (wholes->contradicted[i] && !complete);
    if (complete || !stretch->begin.at_ns)
        mark_edge(wholes, &stretch->begin, snapshot);
}
