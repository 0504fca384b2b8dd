#include "commands/serve/publisher.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/meter/observer.h"
#include "library/model/splice.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

/* A track's tally through changes of channel and of meter, before it is rounded. */
struct jt_published_track {
    struct jt_tally tally;
    struct jt_splice splice;
    const struct jt_accumulator *followed;
    bool has_history;
    bool rests;
    struct carried_count {
        struct jt_tally power;
        double joules;         /* at the end of `power` */
        int64_t read_until_ns; /* of the counter's latest reading, or 0 before one */
        int64_t apart_ns;      /* how far it was left from that, as time at the power then */
    } carried;
    int64_t moved_at_ns; /* how much time had been measured when the rounded count last rose */
};

/* ---- Tallies -------------------------------------------------------------------------------- */

/* As a counter of microjoules that is as sure as the input. */
static struct jt_tally normalised(const struct jt_input *input, int64_t now_ns)
{
    const struct jt_sensor *sensor = input->sensor;
    struct jt_tally tally = input->accumulator->tally;

    /* From the whole tally each time, so that nothing drifts. */
    tally.counts = (uint64_t)(jt_tally_joules(sensor, &(struct jt_tally){0}, &tally) *
                              JT_LIVE_COUNTS_PER_JOULE);
    tally.counts_high = 0;
    tally.blur_ns += jt_unseen_ns(sensor);
    tally.peak_watts = 0; /* each reader finds its own */
    tally.peak_second = 0;
    if (tally.health == JT_LIVE && now_ns - tally.until_ns > sensor->patience_ns)
        tally.health = JT_SILENT;
    return tally;
}

JT_HOT static void follow(struct jt_published_track *counter, const struct jt_input *input,
                          int64_t now_ns)
{
    struct jt_tally next = normalised(input, now_ns);

    if (JT_UNLIKELY(counter->followed != input->accumulator)) {
        if (next.until_ns < counter->tally.until_ns) {
            counter->tally.health = JT_SILENT;
            return;
        }
        if (counter->has_history)
            counter->splice = jt_splice_at(&counter->tally, &next);
        else
            counter->moved_at_ns = next.until_ns - next.lost_ns;
        counter->followed = input->accumulator;
        counter->has_history = true;
    }
    counter->tally = jt_spliced(&counter->splice, next);
}

/* Readers see one channel, so it must tell them what spoke against the best. */
static void follow_relay(struct jt_published_track *counter, const struct jt_relay *relay,
                         int64_t now_ns)
{
    const struct jt_input *input = jt_relay_input(relay);
    const struct jt_accumulator *best = relay->best.accumulator;

    if (JT_UNLIKELY(input != &relay->best) && best->contradicted) {
        const struct jt_tally *witness = &input->accumulator->tally;

        if (counter->followed == best)
            follow(counter, &relay->best, now_ns);
        counter->splice.contradictions++;
        /* Nothing says which of two that both move is right. */
        if (best->tally.health == JT_CONTRADICTED && witness->until_ns > counter->tally.until_ns)
            counter->splice.doubt_joules +=
                fabsf(best->tally.latest_watts - witness->latest_watts) *
                jt_seconds(witness->until_ns - counter->tally.until_ns);
    }
    follow(counter, input, now_ns);
}

/*
 * A reading is up to `blur_ns` stale, so it corrects only what that cannot explain. Following it
 * exactly would add its jitter to every short span.
 */
static void carry(struct carried_count *carried, const struct jt_tally *read,
                  const struct jt_input *witness)
{
    const struct jt_tally *power = &witness->accumulator->tally;
    bool begun = carried->read_until_ns != 0;
    double watts = power->latest_watts;

    if (begun)
        carried->joules += jt_tally_joules(witness->sensor, &carried->power, power) +
                           watts * jt_seconds(power->lost_ns - carried->power.lost_ns);
    carried->power = *power;
    if (begun && carried->read_until_ns == read->until_ns)
        return;

    double counted = (double)read->counts / JT_LIVE_COUNTS_PER_JOULE +
                     watts * jt_seconds(power->until_ns - read->until_ns);
    double slack = begun ? watts * jt_seconds(read->blur_ns) : 0;
    double apart = JT_MAX(-slack, JT_MIN(carried->joules - counted, slack));

    carried->joules = counted + apart;
    carried->read_until_ns = read->until_ns;
    carried->apart_ns = slack > 0 ? (int64_t)(fabs(apart) / watts * JT_SECOND) : 0;
}

/*
 * Readers cannot wake a counter that rests, and one old rise says little of the time since. So the
 * device's power reading carries the tally on, and the counter's readings keep it right.
 */
static struct jt_tally carried_on(struct jt_published_track *counter, const struct jt_relay *relay,
                                  const struct jt_tally *shown)
{
    const struct jt_input *witness = &relay->fallback;
    struct carried_count *carried = &counter->carried;
    struct jt_tally tally = counter->tally;

    if (!counter->rests || !witness->accumulator)
        return tally;

    const struct jt_tally *power = &witness->accumulator->tally;

    if (counter->followed == relay->best.accumulator && tally.health == JT_LIVE &&
        power->health == JT_LIVE) {
        int64_t ahead_ns = JT_MAX(power->until_ns - tally.until_ns, 0);

        carry(carried, &tally, witness);
        tally.until_ns += ahead_ns;
        tally.latest_watts = power->latest_watts;

        double joules =
            carried->joules + tally.latest_watts * jt_seconds(tally.until_ns - power->until_ns);

        tally.counts = (uint64_t)(JT_MAX(joules, 0) * JT_LIVE_COUNTS_PER_JOULE);
        /* Twice, since a span's edges may be apart in opposite directions. */
        tally.blur_ns += ahead_ns + 2 * carried->apart_ns;
    } else {
        carried->read_until_ns = 0;
    }
    tally.counts = JT_MAX(tally.counts, shown->counts);
    tally.until_ns = JT_MAX(tally.until_ns, shown->until_ns);
    return tally;
}

/* Whatever depends on the load is worked out from rounded figures, or it would give them away. */
static void round_off(struct jt_tally *shown, struct jt_published_track *counter,
                      struct jt_tally tally, uint64_t grain)
{
    double grain_joules = (double)grain / JT_LIVE_COUNTS_PER_JOULE;
    int64_t measured_ns = tally.until_ns - tally.lost_ns;
    double seconds = jt_seconds(measured_ns - counter->moved_at_ns);

    tally.counts -= tally.counts % grain;
    tally.doubt_joules = round(JT_MAX(tally.doubt_joules, 0) / grain_joules) * grain_joules;
    tally.recent_watts = -1;
    /* Until its second sample, a slow meter has no count to tell its power by. */
    if (grain > 1 && counter->tally.counts > 0)
        tally.latest_watts = shown->latest_watts;
    if (grain > 1 && seconds > 0 && tally.counts > shown->counts) {
        tally.latest_watts =
            (float)((double)(tally.counts - shown->counts) / JT_LIVE_COUNTS_PER_JOULE / seconds);
        counter->moved_at_ns = measured_ns;
    } else if (grain > 1 && seconds > 2 * jt_seconds(tally.blur_ns)) {
        tally.latest_watts = JT_MIN(tally.latest_watts, (float)(grain_joules / seconds));
    }
    *shown = tally;
}

JT_HOT static void take_snapshot(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct jt_publisher *publisher = context;
    struct jt_live_snapshot *snapshot = publisher->snapshot;

    jt_prefetch(publisher->counters, publisher->counter_count * sizeof *publisher->counters);
    jt_prefetch(snapshot, jt_live_snapshot_size(publisher->counter_count));
    snapshot->heartbeat_ns = now_ns;
    for (size_t i = 0; i < publisher->counter_count; i++) {
        struct jt_published_track *counter = &publisher->counters[i];
        struct jt_tally *shown = &snapshot->tallies[i];

        follow_relay(counter, &relays[i], now_ns);
        round_off(shown, counter, carried_on(counter, &relays[i], shown), publisher->grain);
        /* The meter's timestamps come from two clocks, and may be a microsecond out of order. */
        snapshot->heartbeat_ns = JT_MAX(snapshot->heartbeat_ns, shown->until_ns);
    }
}

JT_HOT void jt_publisher_tick(struct jt_publisher *publisher, const struct jt_relay *relays,
                              int64_t now_ns)
{
    int64_t interval_ns = publisher->table.description.interval_ns;

    if (now_ns < publisher->due_ns)
        return;
    /* Between two ticks, so that their jitter skips none; on average never sooner than is due. */
    publisher->due_ns = JT_MAX(publisher->due_ns + interval_ns, now_ns + interval_ns / 2);
    take_snapshot(publisher, relays, now_ns);
    jt_live_publish(&publisher->table, publisher->snapshot);
}

/* ---- The description ------------------------------------------------------------------------ */

static int describe_track(struct jt_live_entry *entry, const struct jtap_channel_info *channel,
                          const struct jt_publication *publication)
{
    const struct jt_sensor *sensor = jt_channel_input(channel).sensor;
    double step_joules = sensor->power ? 0 : (double)sensor->step * sensor->unit;

    if (strlen(channel->covers) >= sizeof entry->covers)
        return jt_fail(-E2BIG, "%s covers too many parts for the live table", channel->name);
    *entry = (struct jt_live_entry){
        .period_ns = jt_channel_rest_ns(channel) +
                     JT_MAX(publication->interval_ns, JT_MAX(sensor->period_ns, sensor->window_ns)),
        /* Both the count and its doubt are rounded. */
        .step = (uint64_t)(step_joules * JT_LIVE_COUNTS_PER_JOULE) + 1 + 2 * publication->grain,
        .min_watts = sensor->min_watts < sensor->max_watts ? sensor->min_watts : 0,
        .max_watts = sensor->max_watts,
        .rated_watts = sensor->rated_watts,
        .model_error = sensor->model_error,
        .model_below = sensor->model_below,
        .scope = channel->scope,
        .point = channel->point,
        .flags = (channel->flags & JTAP_FLAG_SHARED ? JT_LIVE_SHARED : 0U) |
                 (sensor->power ? JT_LIVE_INTEGRATED : 0U),
    };
    SET_TEXT(entry->domain, channel->domain);
    SET_TEXT(entry->covers, channel->covers);
    SET_TEXT(entry->channel, channel->name);
    SET_TEXT(entry->identity, channel->identity);
    SET_TEXT(entry->label, channel->label);
    return 0;
}

static int describe(struct jt_live_description *description, struct jt_arena *arena,
                    const struct jt_publication *publication, struct jtap_meter *meter,
                    size_t most_entries)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    int status = 0;

    while (jtap_meter_source(meter, description->source_count))
        description->source_count++;
    description->entries = jt_arena_alloc(arena, most_entries * sizeof *description->entries);
    description->parts = jt_arena_alloc(arena, tree->domain_count * sizeof *description->parts);
    description->sources =
        jt_arena_alloc(arena, description->source_count * sizeof *description->sources);
    if (arena->exhausted)
        return jt_fail_memory();

    for (size_t i = 0; i < tree->track_count && status == 0; i++)
        status = describe_track(&description->entries[description->entry_count++],
                                tree->tracks[i].channels[0], publication);
    for (size_t i = 0; i < tree->domain_count; i++) {
        const struct jtap_domain_info *domain = &tree->domains[i].info;
        struct jt_live_part *part = &description->parts[description->part_count];

        if (domain->method != JTAP_METHOD_NONE)
            continue;
        SET_TEXT(part->name, domain->name);
        SET_TEXT(part->reason, domain->reason);
        description->part_count++;
    }
    for (size_t i = 0; i < description->source_count; i++) {
        const struct jtap_source_info *source = jtap_meter_source(meter, i);

        SET_TEXT(description->sources[i].name, source->name);
        description->sources[i].state = source->state;
        description->sources[i].error = source->error;
    }
    return status;
}

/* ---- Carrying on from the last table -------------------------------------------------------- */

static void inherit(struct jt_publisher *publisher, struct jt_live_description *description,
                    const struct jt_live_entry *entry, const struct jt_tally *tally)
{
    size_t index = 0;

    while (index < description->entry_count &&
           !jt_equal(description->entries[index].domain, entry->domain))
        index++;
    publisher->snapshot->tallies[index] = *tally;
    if (index < publisher->counter_count) {
        publisher->counters[index] = (struct jt_published_track){
            .tally = *tally, .has_history = true, .moved_at_ns = tally->until_ns - tally->lost_ns};
        return;
    }
    publisher->snapshot->tallies[index].health = JT_SILENT;
    description->entries[index] = *entry;
    description->entries[index].flags |= JT_LIVE_ABSENT;
    description->entry_count = JT_MAX(description->entry_count, index + 1);
}

static int carry_on(struct jt_publisher *publisher, struct jt_live_description *description,
                    const struct jt_live *last)
{
    size_t count = last->description.entry_count;
    struct jt_live_snapshot *snapshot =
        jt_arena_alloc(&publisher->arena, jt_live_snapshot_size(count));

    if (!snapshot)
        return jt_fail_memory();
    if (!last->shared || last->description.epoch < description->epoch)
        return 0;
    /* Its writer died in mid-publication, so the counts begin again. */
    if (!jt_live_fetch(last, snapshot)) {
        description->epoch = last->description.epoch + 1;
        return 0;
    }
    description->epoch = last->description.epoch;
    description->generation = last->description.generation + 1;
    for (size_t i = 0; i < count; i++)
        inherit(publisher, description, &last->description.entries[i], &snapshot->tallies[i]);
    return 0;
}

static int create(struct jt_publisher *publisher, const struct jt_publication *publication,
                  struct jtap_meter *meter, const struct jt_live *last)
{
    struct jt_live_description description = {.epoch = publication->epoch,
                                              .interval_ns = publication->interval_ns};
    size_t most_entries = publisher->counter_count + last->description.entry_count;
    struct jt_arena *arena = &publisher->arena;

    publisher->snapshot = jt_arena_alloc(arena, jt_live_snapshot_size(most_entries));
    publisher->counters =
        jt_arena_alloc(arena, publisher->counter_count * sizeof *publisher->counters);

    SET_TEXT(description.total, publication->total);

    int status = describe(&description, arena, publication, meter, most_entries);

    if (status || (status = carry_on(publisher, &description, last)))
        return status;
    for (size_t i = 0; i < publisher->counter_count; i++)
        publisher->counters[i].rests =
            jt_channel_rest_ns(jt_meter_tree(meter)->tracks[i].channels[0]);
    jt_meter_look(meter, take_snapshot, publisher);
    publisher->due_ns = publisher->snapshot->heartbeat_ns + publication->interval_ns / 2;
    status =
        jt_live_create(&publisher->table, &publication->place, &description, publisher->snapshot);
    if (status)
        return jt_fail(status, "cannot write %s" JT_LIVE_FOLDER "/%s: %s", publication->sysroot,
                       publication->place.name, jt_status_text(status));
    return 0;
}

int jt_publisher_open(struct jt_publisher *publisher, const struct jt_publication *publication,
                      struct jtap_meter *meter)
{
    struct jt_live last;

    *publisher = (struct jt_publisher){.counter_count = jt_meter_tree(meter)->track_count,
                                       .grain = publication->grain};
    jt_live_open(&last, publication->sysroot, publication->place.folder, publication->place.name);

    int status = create(publisher, publication, meter, &last);

    jt_live_close(&last);
    if (status)
        jt_publisher_close(publisher);
    return status;
}

void jt_publisher_close(struct jt_publisher *publisher)
{
    if (publisher->table.shared)
        jt_live_retire(&publisher->table);
    jt_live_close(&publisher->table);
    jt_arena_free(&publisher->arena);
    *publisher = (struct jt_publisher){0};
}
