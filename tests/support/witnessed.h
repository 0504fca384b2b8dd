/* Sensors that can be checked against each other. */
#ifndef TESTS_SUPPORT_WITNESSED_H
#define TESTS_SUPPORT_WITNESSED_H

#include "support/channels.h"
#include "support/check.h"

#include "library/meter/observer.h"
#include "library/result/summary.h"

#include <stdio.h>

static inline struct sim_sensor *add_sensor(struct sim_machine *machine,
                                            struct sim_sensor_spec sensor,
                                            struct jtap_channel_spec channel)
{
    sensor.unit = 1e-6;

    struct sim_sensor *added = sim_sensor_new(machine, &sensor);

    sim_channel(machine, added, &channel);
    return added;
}

/* Sensors that update every 100 ms, as NVML's do. Returns the counter. */
static inline struct sim_sensor *add_gpu(struct sim_machine *machine, struct sim_part *counted,
                                         struct sim_part *sampled, int64_t window_ns)
{
    const struct jtap_channel_spec channel = {.domain = "gpu/0", .rated_watts = 700};
    struct jtap_channel_spec power = channel;

    power.name = "power";
    add_sensor(machine,
               (struct sim_sensor_spec){
                   {sampled}, 100 * JT_MILLISECOND, .power = true, .window_ns = window_ns},
               power);
    return add_sensor(
        machine, (struct sim_sensor_spec){.parts = {counted}, .period_ns = 100 * JT_MILLISECOND},
        channel);
}

/* A sensor that shows only what the test sets. */
static inline struct sim_sensor *add_bmc(struct sim_machine *machine, double watts)
{
    struct sim_sensor *bmc =
        add_sensor(machine,
                   (struct sim_sensor_spec){{sim_part_new(machine, "bmc", watts)},
                                            JT_SECOND,
                                            .power = true,
                                            .window_ns = JT_SECOND},
                   (struct jtap_channel_spec){.domain = "node"});

    sim_sensor_freeze(bmc, true);
    return bmc;
}

/* The result's one warning, or "". Valid until the next call. */
static inline const char *warning_of(struct jtap_meter *meter, struct jtap_span *span)
{
    static char text[400];
    struct jt_summary summary = {0};
    struct jt_arena arena = {0};

    assert_non_null(jtap_span_total(span));
    assert_int_equal(
        jt_summary_set_figures(&summary, jt_meter_tree(meter), jt_span_stretch(span), &arena), 0);
    assert_in_range(summary.caveat_count, 0, 1);
    snprintf(text, sizeof text, "%s", summary.caveat_count ? summary.caveats->text : "");
    jt_arena_free(&arena);
    return text;
}

#endif
