#include "analysis/replay/steps.h"

#include "library/base/clock.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_STEPS = 1 << 14,
    MOST_VALUES = 1 << 20,
};

/* How far a track's energy has been shared out. */
struct jt_step_cursor {
    const struct jt_input *input;
    struct jt_tally tally;
    int64_t at_ns;
    uint64_t step; /* the first that is not complete */
    bool dated;    /* `at_ns` is when the tally was new, not just some time at which it was seen */
};

bool jt_steps_init(struct jt_steps *steps, const struct jt_tree *tree,
                   const struct jt_relay *relays, struct jt_arena *arena)
{
    size_t capacity = MOST_STEPS;

    while (capacity * tree->track_count > MOST_VALUES)
        capacity /= 2;
    *steps = (struct jt_steps){
        .tree = tree,
        .relays = relays,
        .cursors = jt_arena_alloc(arena, tree->track_count * sizeof *steps->cursors),
        .capacity = capacity,
        .ends = jt_arena_alloc(arena, capacity * sizeof *steps->ends),
        .joules = jt_arena_alloc(arena, capacity * tree->track_count * sizeof *steps->joules),
        .bridged = jt_arena_alloc(arena, capacity * sizeof *steps->bridged),
    };
    return !arena->exhausted;
}

static size_t slot_of(const struct jt_steps *steps, uint64_t step)
{
    return (size_t)step & (steps->capacity - 1);
}

static double *joules_of(const struct jt_steps *steps, uint64_t step)
{
    return steps->joules + slot_of(steps, step) * steps->tree->track_count;
}

/* The input that measured the track at an edge, and its tally there. */
static const struct jt_input *input_at(const struct jt_relay *relay, const struct jt_edge *edge,
                                       size_t track, const struct jt_tally **tally)
{
    const struct jt_tallies *tallies = &edge->tracks[track];
    bool relieved =
        tallies->best.health != JT_LIVE && relay->handover_ns && relay->handover_ns <= edge->at_ns;

    *tally = relieved ? &tallies->fallback : &tallies->best;
    return relieved ? &relay->fallback : &relay->best;
}

void jt_steps_begin(struct jt_steps *steps, const struct jt_edge *begin)
{
    steps->from_ns = steps->to_ns = begin->at_ns;
    for (size_t i = 0; i < steps->tree->track_count; i++) {
        const struct jt_tally *tally;
        const struct jt_input *input = input_at(&steps->relays[i], begin, i, &tally);

        steps->cursors[i] = (struct jt_step_cursor){input, *tally, tally->until_ns, 0, false};
    }
}

/* Gives the waiting steps this power from the cursor's time to `to_ns`. */
static void spread(struct jt_steps *steps, size_t track, int64_t to_ns, double watts, bool bridged)
{
    struct jt_step_cursor *cursor = &steps->cursors[track];

    for (; cursor->step < steps->next; cursor->step++) {
        size_t slot = slot_of(steps, cursor->step);
        int64_t start_ns = cursor->step == steps->first
                               ? steps->from_ns
                               : steps->ends[slot_of(steps, cursor->step - 1)];
        int64_t length_ns = JT_MIN(to_ns, steps->ends[slot]) - JT_MAX(cursor->at_ns, start_ns);

        if (length_ns > 0) {
            joules_of(steps, cursor->step)[track] += watts * jt_seconds(length_ns);
            steps->bridged[slot] |= bridged;
        }
        if (to_ns < steps->ends[slot])
            break;
    }
}

/* Takes in a tally that was new at `at_ns`. Its energy took `least_ns` at least. */
static inline void advance(struct jt_steps *steps, size_t track, const struct jt_input *input,
                           const struct jt_tally *tally, int64_t at_ns, int64_t least_ns)
{
    struct jt_step_cursor *cursor = &steps->cursors[track];
    int64_t length_ns = at_ns - cursor->at_ns, lost_ns = tally->lost_ns - cursor->tally.lost_ns;
    bool known = input == cursor->input && tally->implausibles == cursor->tally.implausibles &&
                 lost_ns >= 0 && lost_ns <= length_ns / 2;
    double joules = known ? jt_tally_joules(input->sensor, &cursor->tally, tally) : NAN;

    /* Most readings tell of just the latest step, whole. */
    if (lost_ns == 0 && least_ns == 0 && cursor->step + 1 == steps->next &&
        cursor->at_ns == steps->latest_from_ns && at_ns == steps->to_ns)
        joules_of(steps, cursor->step++)[track] += joules;
    else
        spread(steps, track, at_ns, joules / jt_seconds(JT_MAX(length_ns - lost_ns, least_ns)),
               lost_ns != 0);
    cursor->input = input;
    cursor->tally = *tally;
    cursor->at_ns = at_ns;
    cursor->dated = true;
}

/* A counter's rise is spread from one update to the next, not from one reading to the next. */
static void follow(struct jt_steps *steps, size_t track)
{
    const struct jt_step_cursor *cursor = &steps->cursors[track];
    const struct jt_input *input = jt_relay_input(&steps->relays[track]);
    const struct jt_sensor *sensor = input->sensor;
    const struct jt_tally *tally = &input->accumulator->tally;
    int64_t period_ns = sensor->power ? 0 : sensor->period_ns;
    int64_t new_ns = sensor->power ? tally->until_ns : input->accumulator->moved_ns;

    /* Only a part that can power off uses nothing while its counter stands still. */
    if (sensor->min_watts == 0)
        new_ns = JT_MAX(new_ns, tally->until_ns - 2 * period_ns);
    new_ns = JT_MIN(new_ns, steps->to_ns);
    if (tally->health != JT_LIVE || new_ns <= cursor->at_ns)
        return;
    /* An update that follows the last so soon shows that the last was seen late. */
    if (cursor->dated && new_ns - cursor->at_ns < period_ns * 3 / 4)
        return;
    /* A reading that was held up is dated late, which would make a dip and then a spike. */
    if (!sensor->power && cursor->dated && input == cursor->input &&
        imaxabs(tally->blur_ns - cursor->tally.blur_ns) > (new_ns - cursor->at_ns) / 8)
        return;
    advance(steps, track, input, tally, new_ns, cursor->dated ? 0 : period_ns);
}

/* For time that the track has not told of, and cannot be waited for. */
static void presume(struct jt_steps *steps, size_t track, int64_t to_ns,
                    const struct jt_input *input, const struct jt_tally *tally)
{
    bool working =
        tally->health == JT_LIVE && to_ns - tally->until_ns <= input->sensor->patience_ns;

    spread(steps, track, to_ns, working ? tally->latest_watts : NAN, false);
}

static void open_step(struct jt_steps *steps, int64_t at_ns)
{
    size_t slot = slot_of(steps, steps->next);

    memset(joules_of(steps, steps->next++), 0, steps->tree->track_count * sizeof(double));
    steps->bridged[slot] = false;
    steps->latest_from_ns = steps->to_ns;
    steps->ends[slot] = steps->to_ns = at_ns;
}

void jt_steps_add(struct jt_steps *steps, int64_t at_ns)
{
    open_step(steps, at_ns);

    bool full = steps->next - steps->first == steps->capacity;

    for (size_t i = 0; i < steps->tree->track_count; i++) {
        if (!steps->tree->tracks[i].needed)
            continue;
        follow(steps, i);
        if (full && steps->cursors[i].step == steps->first) {
            const struct jt_input *input = jt_relay_input(&steps->relays[i]);

            presume(steps, i, steps->ends[slot_of(steps, steps->first)], input,
                    &input->accumulator->tally);
        }
    }
}

void jt_steps_end(struct jt_steps *steps, const struct jt_edge *end)
{
    if (end->at_ns > steps->to_ns)
        open_step(steps, end->at_ns);
    for (size_t i = 0; i < steps->tree->track_count; i++) {
        const struct jt_step_cursor *cursor = &steps->cursors[i];
        const struct jt_tally *tally;
        const struct jt_input *input = input_at(&steps->relays[i], end, i, &tally);

        if (!steps->tree->tracks[i].needed)
            continue;

        bool moved = input != cursor->input || tally->counts != cursor->tally.counts;

        if (tally->health == JT_LIVE && moved && tally->until_ns > cursor->at_ns)
            advance(steps, i, input, tally, tally->until_ns,
                    input->sensor->power ? 0 : input->sensor->period_ns);
        presume(steps, i, steps->to_ns, input, tally);
    }
}

const double *jt_steps_take(struct jt_steps *steps, int64_t *from_ns, int64_t *to_ns,
                            bool *incomplete)
{
    const struct jt_tree *tree = steps->tree;
    const double *joules = joules_of(steps, steps->first);
    size_t slot = slot_of(steps, steps->first);

    if (steps->first == steps->next)
        return NULL;
    *incomplete = steps->bridged[slot];
    for (size_t i = 0; i < tree->track_count; i++) {
        if (tree->tracks[i].needed && steps->cursors[i].step == steps->first)
            return NULL;
        *incomplete |= isnan(joules[i]);
    }
    *from_ns = steps->from_ns;
    *to_ns = steps->from_ns = steps->ends[slot];
    steps->first++;
    return joules;
}
