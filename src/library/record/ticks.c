#include "library/record/ticks.h"

#include "library/base/clock.h"

#include <math.h>

/* The low bits of a tick's first number. */
enum {
    NEW_SET = 1,
    HAS_EXTRAS = 2,
    GAP_SHIFT = 2
};

/* What an input's code says of its value. */
enum {
    CODE_ZERO,
    CODE_NEW_GRAIN,
    CODE_FIRST_CHANGE
};

enum extra {
    NO_MORE,
    AMENDMENT,
    SUSPEND,
    HANDOVER,
};

static size_t set_size(const struct jt_ticks *ticks)
{
    return (ticks->description->input_count + 7) / 8;
}

static bool was_read(const struct jt_ticks *ticks, size_t input)
{
    return ticks->read_set[input / 8] >> input % 8 & 1;
}

bool jt_ticks_init(struct jt_ticks *ticks, const struct jt_description *description,
                   struct jt_arena *arena)
{
    const struct jt_tree *tree = &description->tree;
    size_t input = 0;

    *ticks = (struct jt_ticks){.description = description};
    ticks->trails = jt_arena_alloc(arena, description->input_count * sizeof *ticks->trails);
    ticks->read_set = jt_arena_alloc(arena, set_size(ticks));
    ticks->handovers = jt_arena_alloc(arena, tree->track_count * sizeof *ticks->handovers);
    if (arena->exhausted)
        return false;
    for (size_t i = 0; i < tree->track_count; input += tree->tracks[i++].channel_count)
        ticks->trails[input].in_use = tree->tracks[i].needed;
    while (input < description->input_count)
        ticks->trails[input++].in_use = true;
    return true;
}

void jt_ticks_restart(struct jt_ticks *ticks)
{
    for (size_t i = 0; i < ticks->description->input_count; i++)
        ticks->trails[i] = (struct jt_trail){.in_use = ticks->trails[i].in_use};
    memset(ticks->read_set, 0, set_size(ticks));
    memset(ticks->handovers, 0, ticks->description->tree.track_count * sizeof *ticks->handovers);
    ticks->latest = (struct jt_tick){0};
    ticks->gap_ns = 0;
}

/* ---- Ordinary readings: this arithmetic belongs to the format, not to the accumulator ------- */

static inline void move_counter(struct jt_trail *trail, const struct jt_sensor *sensor,
                                uint64_t rise, int64_t at_ns)
{
    struct jt_accumulator *copy = &trail->copy;
    int64_t period_ns = jt_period_ns(sensor, &copy->tally);
    int64_t took_ns = JT_MAX(at_ns - copy->moved_ns, period_ns);

    if (rise == 0) {
        if (took_ns > period_ns && sensor->min_watts > 0)
            copy->tally.blur_ns += took_ns; /* its update is late */
        return;
    }
    copy->tally.counts += rise;
    copy->tally.latest_watts = (float)((double)rise * sensor->unit / jt_seconds(took_ns + 1));
    copy->moved_ns = at_ns;
}

static void move_power(struct jt_trail *trail, const struct jt_sensor *sensor, uint64_t sample,
                       int64_t at_ns)
{
    struct jt_tally *tally = &trail->copy.tally;
    int64_t elapsed_ns = at_ns - tally->until_ns;
    double previous = (double)trail->sample * sensor->unit;
    double watts = (double)sample * sensor->unit;
    double change = fabs(watts - previous) + (double)sensor->step * sensor->unit;
    double nanojoules = (previous + watts) / 2 * (double)elapsed_ns + 0.5;

    if (nanojoules >= 0 && nanojoules < 1e18)
        tally->counts += (uint64_t)nanojoules;
    tally->doubt_joules += change / 2 * jt_seconds(elapsed_ns);
    tally->latest_watts = (float)watts;
    trail->sample = sample;
}

static inline void move(struct jt_trail *trail, const struct jt_sensor *sensor, uint64_t value,
                        struct jt_tick tick)
{
    trail->copy.tally.blur_ns =
        tick.took_ns + sensor->window_ns + jt_period_ns(sensor, &trail->copy.tally);
    if (sensor->power)
        move_power(trail, sensor, value, tick.at_ns);
    else
        move_counter(trail, sensor, value, tick.at_ns);
    trail->copy.tally.until_ns = tick.at_ns;
}

/* ---- Writing -------------------------------------------------------------------------------- */

static inline bool is_copy_of(const struct jt_accumulator *copy, const struct jt_accumulator *real)
{
    /* Bit for bit, which is the point, and a tally has no padding. */
    return memcmp((const char *)&copy->tally, (const char *)&real->tally, sizeof real->tally) ==
               0 &&
           copy->moved_ns == real->moved_ns && copy->recent_from_ns == real->recent_from_ns;
}

static uint64_t common_factor(uint64_t a, uint64_t b)
{
    return b ? common_factor(b, a % b) : a;
}

static uint64_t code_for(struct jt_trail *trail, uint64_t value)
{
    uint64_t previous = trail->grains;

    if (value == 0)
        return CODE_ZERO;
    if (trail->grain == 0 || value % trail->grain != 0 || (value | previous) > INT64_MAX / 2) {
        trail->grain = common_factor(value, trail->grain);
        trail->grains = value / trail->grain;
        return CODE_NEW_GRAIN;
    }
    trail->grains = value / trail->grain;
    return CODE_FIRST_CHANGE + jt_zigzag(trail->grains - previous);
}

static void write_value(struct jt_wire *wire, const struct jt_trail *trail)
{
    jt_wire_put(wire, trail->code);
    if (JT_UNLIKELY(trail->code == CODE_NEW_GRAIN)) {
        jt_wire_put(wire, trail->grain);
        jt_wire_put(wire, trail->grains);
    }
}

/* Moves the copy if the input was read, and returns whether it was. */
static bool follow(struct jt_trail *trail, const struct jt_input *input, struct jt_tick tick)
{
    const struct jt_accumulator *real = input->accumulator;
    const struct jt_tally *known = &trail->copy.tally;
    bool read = real->tally.until_ns > known->until_ns;

    if (read) {
        /* A chunk's first count is no rise, and after a wrap it need not share their factor. */
        uint64_t rise = known->until_ns ? real->tally.counts - known->counts : 0;
        uint64_t value = input->sensor->power ? real->raw : rise;

        trail->code = code_for(trail, value);
        move(trail, input->sensor, value, tick);
    }
    trail->wrong_fields =
        is_copy_of(&trail->copy, real) ? 0 : jt_differing_fields(&trail->copy, real);
    return read;
}

/* Returns whether this chunk has yet to tell of a handover. */
static bool take_on_fallbacks(struct jt_ticks *ticks, const struct jt_relay *relays)
{
    const struct jt_description *description = ticks->description;
    bool any = false;

    for (size_t track = 0; track < description->tree.track_count; track++) {
        if (!JT_UNLIKELY(relays[track].handover_ns > ticks->handovers[track]))
            continue;
        any = true;
        for (size_t i = 0; i < description->input_count; i++)
            if (description->inputs[i].channel == relays[track].fallback.channel)
                ticks->trails[i].in_use = true;
    }
    return any;
}

static void write_extras(struct jt_ticks *ticks, struct jt_wire *wire, struct jt_tick tick,
                         const struct jt_relay *relays)
{
    const struct jt_description *description = ticks->description;

    for (size_t i = 0; i < description->input_count; i++) {
        struct jt_trail *trail = &ticks->trails[i];

        if (!trail->wrong_fields)
            continue;
        trail->copy = *description->inputs[i].accumulator;
        jt_wire_put(wire, AMENDMENT);
        jt_wire_put(wire, i);
        jt_wire_fields(wire, &trail->copy, trail->wrong_fields, tick.at_ns);
    }
    if (tick.asleep_ns != ticks->latest.asleep_ns) {
        jt_wire_put(wire, SUSPEND);
        jt_wire_time(wire, &tick.asleep_ns);
    }
    for (size_t i = 0; i < description->tree.track_count; i++) {
        if (relays[i].handover_ns <= ticks->handovers[i])
            continue;
        ticks->handovers[i] = relays[i].handover_ns;
        jt_wire_put(wire, HANDOVER);
        jt_wire_put(wire, i);
        jt_wire_handover(wire, description, i, (struct jt_relay *)&relays[i]);
    }
    jt_wire_put(wire, NO_MORE);
}

void jt_ticks_write(struct jt_ticks *ticks, struct jt_wire *wire, struct jt_tick tick,
                    const struct jt_relay *relays)
{
    const struct jt_description *description = ticks->description;
    int64_t gap_ns = tick.at_ns - ticks->latest.at_ns;
    uint64_t head = jt_zigzag((uint64_t)(gap_ns - ticks->gap_ns)) << GAP_SHIFT;

    tick.took_ns = JT_MAX(tick.took_ns, 0);
    if (take_on_fallbacks(ticks, relays) || tick.asleep_ns != ticks->latest.asleep_ns)
        head |= HAS_EXTRAS;
    for (size_t i = 0; i < description->input_count; i++) {
        struct jt_trail *trail = &ticks->trails[i];

        if (trail->in_use && follow(trail, &description->inputs[i], tick) != was_read(ticks, i)) {
            ticks->read_set[i / 8] ^= (unsigned char)(1U << i % 8);
            head |= NEW_SET;
        }
        if (trail->wrong_fields)
            head |= HAS_EXTRAS;
    }

    jt_wire_put(wire, head);
    jt_wire_put(wire, (uint64_t)tick.took_ns);
    if (head & NEW_SET)
        jt_wire_bytes(wire, ticks->read_set, set_size(ticks));
    for (size_t i = 0; i < description->input_count; i++)
        if (was_read(ticks, i))
            write_value(wire, &ticks->trails[i]);
    if (head & HAS_EXTRAS)
        write_extras(ticks, wire, tick, relays);
    ticks->latest = tick;
    ticks->gap_ns = gap_ns;
}

/* ---- Reading -------------------------------------------------------------------------------- */

static inline uint64_t read_value(struct jt_wire *wire, struct jt_trail *trail)
{
    uint64_t code = jt_wire_get(wire);

    if (code == CODE_ZERO)
        return 0;
    if (JT_UNLIKELY(code == CODE_NEW_GRAIN)) {
        trail->grain = jt_wire_get(wire);
        trail->grains = jt_wire_get(wire);
    } else {
        trail->grains += jt_unzigzag(code - CODE_FIRST_CHANGE);
    }
    return trail->grain * trail->grains;
}

static void read_extras(struct jt_ticks *ticks, struct jt_wire *wire, struct jt_relay *relays)
{
    const struct jt_description *description = ticks->description;

    for (uint64_t extra; (extra = jt_wire_number(wire, 0, HANDOVER)) != NO_MORE;) {
        if (extra == SUSPEND) {
            jt_wire_time(wire, &ticks->latest.asleep_ns);
            continue;
        }

        size_t count = extra == HANDOVER ? description->tree.track_count : description->input_count;
        uint64_t index = jt_wire_get(wire);

        if (!jt_wire_require(wire, index < count))
            return;
        if (extra == HANDOVER)
            jt_wire_handover(wire, description, (size_t)index, &relays[index]);
        else
            jt_wire_fields(wire, &ticks->trails[index].copy, 0, ticks->latest.at_ns);
    }
}

void jt_ticks_read(struct jt_ticks *ticks, struct jt_wire *wire, struct jt_relay *relays)
{
    const struct jt_input *inputs = ticks->description->inputs;
    size_t input_count = ticks->description->input_count;
    uint64_t head = jt_wire_get(wire), took_ns = jt_wire_get(wire);
    uint64_t gap_ns = (uint64_t)ticks->gap_ns + jt_unzigzag(head >> GAP_SHIFT);
    uint64_t at_ns = (uint64_t)ticks->latest.at_ns + gap_ns;

    if (!jt_wire_require(wire, (at_ns | took_ns) < JT_TIME_LIMIT))
        return;

    const struct jt_tick tick = {(int64_t)at_ns, (int64_t)took_ns, ticks->latest.asleep_ns};

    ticks->gap_ns = (int64_t)gap_ns;
    ticks->latest = tick;
    if (head & NEW_SET)
        jt_wire_bytes(wire, ticks->read_set, set_size(ticks));
    for (size_t i = 0; i < input_count; i++)
        if (was_read(ticks, i))
            move(&ticks->trails[i], inputs[i].sensor, read_value(wire, &ticks->trails[i]), tick);
    ticks->amended = head & HAS_EXTRAS;
    if (ticks->amended)
        read_extras(ticks, wire, relays);
}
