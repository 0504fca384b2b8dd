/* One counter, its meter and a span. */
#ifndef TESTS_SUPPORT_SCENE_H
#define TESTS_SUPPORT_SCENE_H

#include "support/channels.h"
#include "support/check.h"

#define RAPL_RANGE 262143.0

/* Most cases watch one package at 100 W. */
struct scene {
    struct sim_machine *machine;
    struct sim_sensor *sensor;
    struct jtap_meter *meter;
    struct jtap_span *span;
};

static inline struct scene begin_scene(void **state, double range_joules)
{
    struct scene scene = {.machine = *state};

    scene.sensor = add_counter(scene.machine, "cpu/0", 100, range_joules);
    scene.meter = open_meter(scene.machine, NULL);
    scene.span = jtap_span_begin(scene.meter);
    return scene;
}

static inline struct jtap_energy end_scene(struct scene *scene)
{
    assert_int_equal(jtap_span_update(scene->span), 0);

    struct jtap_energy energy = *energy_of(scene->span, "cpu/0");

    jtap_span_free(scene->span);
    return energy;
}

static inline void begin_again(struct scene *scene)
{
    jtap_span_free(scene->span);
    scene->span = jtap_span_begin(scene->meter);
}

#endif
