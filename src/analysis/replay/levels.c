#include "analysis/replay/levels.h"

#include "library/base/clock.h"
#include "library/model/energy.h"

#include <math.h>

bool jt_levels_add_value(struct jt_level_state *state, int64_t at_ns, double value,
                         int64_t window_from_ns, int64_t window_to_ns, struct jt_level *level)
{
    bool counter = state->series->info.kind == JTAP_KIND_COUNTER;
    int64_t previous_ns = state->at_ns;

    if (state->input || at_ns <= previous_ns)
        return false;
    *level = (struct jt_level){
        .from_ns = JT_MAX(previous_ns, window_from_ns),
        .to_ns = JT_MIN(at_ns, window_to_ns),
        .value = counter ? (value - state->value) / jt_seconds(at_ns - previous_ns) : value,
    };
    /* A counter that could not be read makes up for it with its next value. */
    if (counter && isnan(value))
        return false;
    state->at_ns = at_ns;
    state->value = value;
    if (level->to_ns <= level->from_ns)
        return false;
    if (isnan(value))
        return true;
    state->min = state->count ? JT_MIN(state->min, value) : value;
    state->max = state->count ? JT_MAX(state->max, value) : value;
    state->sum += counter ? level->value * jt_seconds(level->to_ns - level->from_ns) : value;
    state->last = value;
    state->count++;
    return true;
}

bool jt_levels_want_power(struct jt_level_state *state, int64_t least_ns, struct jt_arena *arena)
{
    static struct jt_track track = {.needed = true};
    static const struct jt_tree alone = {.tracks = &track, .track_count = 1};
    const struct jt_sensor *sensor = state->input->sensor;

    state->step_ns = JT_MAX(JT_MAX(least_ns, 1), (sensor->power ? 1 : 10) * sensor->period_ns);
    return jt_power_init(&state->power, &alone, 0, arena);
}

void jt_levels_add_tally(struct jt_level_state *state, int64_t at_ns, int64_t asleep_ns)
{
    state->last_tally = state->input->accumulator->tally;
    state->last_ns = at_ns;
    state->last_asleep_ns = asleep_ns;
    if (!state->first_ns) {
        state->first_tally = state->last_tally;
        state->first_ns = state->power.from_ns = state->power.to_ns = at_ns;
        state->first_asleep_ns = asleep_ns;
    }
    if (!state->step_ns)
        return;
    jt_power_read(&state->power, &(struct jt_relay){.best = *state->input});
    if (at_ns - state->power.to_ns >= state->step_ns)
        jt_power_add_step(&state->power, at_ns);
}

bool jt_levels_take_power(struct jt_level_state *state, bool all, struct jt_level *level)
{
    struct jt_step step;

    if (state->step_ns && all)
        jt_power_finish(&state->power);
    if (!jt_power_take(&state->power, &step))
        return false;
    *level = (struct jt_level){step.from_ns, step.to_ns,
                               .value = *step.joules / jt_seconds(step.to_ns - step.from_ns)};
    return true;
}

struct jt_channel_result jt_levels_result(const struct jt_level_state *state)
{
    const struct jtap_channel_info *info = &state->series->info;
    struct jt_channel_result result = {*info, jt_energy_unknown(0, JTAP_METHOD_NONE), NAN, NAN, NAN,
                                       NAN};

    if (state->input && state->last_ns > state->first_ns) {
        result.energy = jt_energy_between(state->input->sensor,
                                          (struct jt_mark){&state->first_tally, state->first_ns},
                                          (struct jt_mark){&state->last_tally, state->last_ns});
        result.energy.flags |= info->flags;
        jt_energy_note_suspend(&result.energy, state->last_asleep_ns - state->first_asleep_ns);
    } else if (state->count && info->kind == JTAP_KIND_COUNTER) {
        result.value = state->sum;
    } else if (state->count) {
        result.value = state->last;
        result.min = state->min;
        result.mean = state->sum / (double)state->count;
        result.max = state->max;
    }
    return result;
}
