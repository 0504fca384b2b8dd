/* Parts, which hold the truth, and the sensors that watch them. */
#include "sim/internal.h"

#include <math.h>

static const struct sim_step *step_at(const struct sim_part *part, int64_t time_ns)
{
    size_t low = 0, high = part->step_count;

    while (high - low > 1) {
        size_t middle = (low + high) / 2;

        *(part->steps[middle].from_ns <= time_ns ? &low : &high) = middle;
    }
    return &part->steps[low];
}

/* The first load reaches back in time, so that a new sensor's last update has a value. */
static long double joules_at(const struct sim_part *part, int64_t time_ns)
{
    const struct sim_step *step = step_at(part, time_ns);

    return step->joules_before + step->watts * (long double)(time_ns - step->from_ns) / 1e9L;
}

struct sim_part *sim_part_new(struct sim_machine *machine, const char *name, double watts)
{
    struct sim_part *part = sim_alloc(machine, sizeof *part);

    *part = (struct sim_part){
        .machine = machine, .name = sim_path(machine, "%s", name), .next = machine->parts};
    machine->parts = part;
    sim_part_set_watts(part, watts);
    return part;
}

struct sim_part *sim_part(struct sim_machine *machine, const char *name)
{
    for (struct sim_part *part = machine->parts; part; part = part->next)
        if (jt_equal(part->name, name))
            return part;
    sim_die("no part is named '%s'", name);
}

void sim_part_disturb(struct sim_part *part, const struct sim_disturbance *disturbance)
{
    int64_t now_ns = sim_now(part->machine);

    part->disturbed = (struct sim_disturbed){*disturbance, now_ns, now_ns, false};
}

static double disturbed_watts(struct sim_part *part, double watts, int64_t now_ns)
{
    struct sim_disturbed *state = &part->disturbed;

    while (state->by.neighbour_watts > 0 && state->neighbour_until_ns <= now_ns) {
        state->has_neighbour = !state->has_neighbour;
        state->neighbour_until_ns +=
            llround(-1e9 * state->by.neighbour_seconds * log(1 - sim_random(part->machine, 0, 1)));
    }
    watts += state->by.drift_watts * jt_seconds(now_ns - state->from_ns) +
             (state->has_neighbour ? state->by.neighbour_watts : 0);
    return state->by.cap_watts > 0 ? JT_MIN(watts, state->by.cap_watts) : watts;
}

void sim_part_set_watts_at(struct sim_part *part, double watts, int64_t at_ns)
{
    if (part->step_count)
        at_ns = JT_MAX(at_ns, part->steps[part->step_count - 1].from_ns);

    struct sim_step step = {at_ns, disturbed_watts(part, watts, at_ns),
                            part->step_count ? joules_at(part, at_ns) : 0};

    part->steps = sim_grow(part->machine, part->steps, part->step_count, sizeof step);
    part->steps[part->step_count++] = step;
}

void sim_part_set_watts(struct sim_part *part, double watts)
{
    sim_part_set_watts_at(part, watts, sim_now(part->machine));
}

double sim_part_joules(const struct sim_part *part)
{
    return (double)joules_at(part, sim_now(part->machine));
}

static long double seen_joules(const struct sim_sensor *sensor, int64_t time_ns)
{
    long double joules = 0;

    for (size_t i = 0; i < SIM_MOST_PARTS && sensor->spec.parts[i]; i++)
        joules += joules_at(sensor->spec.parts[i], time_ns);
    return joules;
}

int64_t sim_sensor_updated_ns(const struct sim_sensor *sensor)
{
    int64_t now_ns = sim_now(sensor->machine), period_ns = sensor->spec.period_ns;

    return period_ns ? now_ns - (now_ns + sensor->phase_ns) % period_ns : now_ns;
}

static void distort_update(struct sim_sensor *sensor)
{
    struct sim_distorted *state = &sensor->distorted;
    const struct sim_distortion *by = &state->by;
    int64_t period_ns = sensor->spec.period_ns, steps = by->window_ns || by->fading_ns ? 20 : 1;
    int64_t step_ns = period_ns / steps, window_ns = JT_MAX(by->window_ns, step_ns);
    double kept = by->fading_ns ? exp(-(double)step_ns / (double)by->fading_ns) : 0;
    long double joules = 0;

    for (int64_t step = 1; step <= steps; step++) {
        int64_t to_ns = state->at_ns - by->lag_ns + period_ns * step / steps;
        long double watts = (seen_joules(sensor, to_ns) - seen_joules(sensor, to_ns - window_ns)) /
                            jt_seconds(window_ns);

        state->watts = kept * state->watts + (1 - kept) * watts;
        joules += state->watts * jt_seconds(period_ns) / (double)steps;
    }
    state->joules += joules * (1 + by->noise * sim_normal(sensor->machine));
    state->at_ns += period_ns;
}

/* As of its latest update. */
static long double counted_joules(struct sim_sensor *sensor)
{
    int64_t time_ns = sim_sensor_updated_ns(sensor);

    if (!sensor->distorted.at_ns)
        return seen_joules(sensor, time_ns);
    while (sensor->distorted.at_ns < time_ns)
        distort_update(sensor);
    return sensor->distorted.joules;
}

void sim_sensor_distort(struct sim_sensor *sensor, const struct sim_distortion *distortion)
{
    int64_t at_ns = sim_sensor_updated_ns(sensor), period_ns = sensor->spec.period_ns;
    long double joules = seen_joules(sensor, at_ns) - seen_joules(sensor, at_ns - period_ns);

    sensor->distorted = (struct sim_distorted){*distortion, at_ns, counted_joules(sensor),
                                               joules / jt_seconds(period_ns)};
}

static uint64_t raw_value(struct sim_sensor *sensor)
{
    const struct sim_sensor_spec *spec = &sensor->spec;
    int64_t time_ns = sim_sensor_updated_ns(sensor);

    if (sensor->frozen)
        return sensor->frozen_raw;
    if (spec->power) {
        int64_t window_ns = JT_MAX(spec->window_ns, JT_MICROSECOND);
        long double joules =
            seen_joules(sensor, time_ns) - seen_joules(sensor, time_ns - window_ns);

        return (uint64_t)llroundl(joules * 1e9L / (long double)window_ns / spec->unit);
    }

    /* The nudge keeps a whole number of counts from being rounded down to the one below. */
    long double counts =
        floorl((counted_joules(sensor) - sensor->base_joules) / spec->unit + 1e-4L);
    long double modulus = spec->modulus ? (long double)spec->modulus : 0x1p64L;
    uint64_t raw = sensor->base_raw + (uint64_t)fmodl(counts, modulus);

    return spec->modulus ? raw % spec->modulus : raw;
}

static void rebase(struct sim_sensor *sensor, uint64_t raw)
{
    sensor->base_raw = sensor->frozen_raw = raw;
    sensor->base_joules = counted_joules(sensor);
}

struct sim_sensor *sim_sensor_new(struct sim_machine *machine, const struct sim_sensor_spec *spec)
{
    struct sim_sensor *sensor = sim_alloc(machine, sizeof *sensor);

    if (!(spec->unit > 0))
        sim_die("a sensor needs a unit");
    sensor->machine = machine;
    sensor->spec = *spec;
    sensor->phase_ns = (int64_t)sim_random(machine, 0, (double)spec->period_ns);
    rebase(sensor, spec->start);
    return sensor;
}

int sim_sensor_read(struct sim_sensor *sensor, uint64_t *raw)
{
    if (sensor->status == 0)
        *raw = raw_value(sensor);
    return sensor->status;
}

void sim_sensor_fail(struct sim_sensor *sensor, int status)
{
    sensor->status = status;
    sim_refresh_files(sensor->machine);
}

void sim_sensor_set(struct sim_sensor *sensor, uint64_t raw)
{
    rebase(sensor, raw);
    sim_refresh_files(sensor->machine);
}

void sim_sensor_freeze(struct sim_sensor *sensor, bool frozen)
{
    if (frozen == sensor->frozen)
        return;
    rebase(sensor, raw_value(sensor));
    sensor->frozen = frozen;
}
