/* Peak power, when readings beat against a counter's updates. */
#include "support/channels.h"
#include "support/check.h"

/* Of 2,030 W, and for three seconds `burst_watts`. */
static double peak_watts(uint64_t seed, int64_t period_ns, double burst_watts)
{
    struct sim_machine *machine = sim_machine_new(seed);
    struct sim_part *node = sim_part_new(machine, "node", 2030);
    const struct sim_sensor_spec counter = {.parts = {node}, .period_ns = period_ns, .unit = 1e-3};

    sim_channel(machine, sim_sensor_new(machine, &counter),
                &(struct jtap_channel_spec){.domain = "node"});

    struct jtap_meter *meter = open_meter(
        machine, &(struct jtap_options){.interval_seconds = sim_random(machine, 0.01, 0.15)});
    struct jtap_span *span = jtap_span_begin(meter);

    sim_run(machine, 20);
    sim_part_set_watts(node, burst_watts);
    sim_run(machine, 3);
    sim_part_set_watts(node, 2030);
    sim_run(machine, 20);
    assert_int_equal(jtap_span_update(span), 0);

    double peak = jtap_span_total(span)->peak_watts;

    jtap_span_free(span);
    sim_machine_free(machine);
    return peak;
}

static void a_steady_load_has_no_peak(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++)
        assert_near(peak_watts(seed, (seed % 2 ? 40 : 100) * JT_MILLISECOND, 2030), 2030, 10);
}

static void a_burst_is_at_most_a_tenth_low(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++)
        assert_near(peak_watts(seed, (seed % 2 ? 40 : 100) * JT_MILLISECOND, 4000), 3810, 200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_load_has_no_peak),
        cmocka_unit_test(a_burst_is_at_most_a_tenth_low),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
