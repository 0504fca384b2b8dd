/* A chart's steps put a burst no further from its true time than jt_walk_lag_ns() says. */
#include "analysis/replay/history.h"
#include "machines.h"
#include "support/channels.h"

#include <errno.h>

#define TENTH_NS (100 * JT_MILLISECOND)

enum {
    TENTHS = 290,
    IDLE_WATTS = 50
};

struct sensing {
    struct sim_sensor_spec sensor;
    int64_t declared_period_ns;
    bool rests;
    double most_lag_seconds;
};

static void add_sensors(struct sim_machine *machine, struct sim_part *part, struct sensing sensing)
{
    struct sim_sensor_spec spec = sensing.sensor;

    spec.parts[0] = part;
    spec.unit = 1e-3;
    sim_slow_channel(machine, sim_sensor_new(machine, &spec),
                     &(struct jtap_channel_spec){.domain = "gpu/0",
                                                 .min_watts = 1,
                                                 .period_ns = sensing.declared_period_ns,
                                                 .traits = sensing.rests ? JT_TRAIT_DEAR : 0});
    spec.power = true;
    if (sensing.rests)
        sim_slow_channel(machine, sim_sensor_new(machine, &spec),
                         &(struct jtap_channel_spec){.name = "power", .domain = "gpu/0"});
}

/* `truth` is the joules so far, at each tenth of a second. */
static struct recording record_bursts(struct sim_machine *machine, struct sensing sensing,
                                      double truth[TENTHS + 1])
{
    struct sim_part *part = sim_part_new(machine, "gpu", IDLE_WATTS);

    add_sensors(machine, part, sensing);

    struct recording recording = recording_begin(machine, open_meter(machine, NULL), NULL);
    double before = sim_part_joules(part);

    truth[0] = 0;
    for (int tenth = 1; tenth <= TENTHS; tenth++) {
        sim_part_set_watts(part, tenth > 50 && tenth % 37 < 3 ? 10 * IDLE_WATTS : IDLE_WATTS);
        recording_run(&recording, 0.1);
        truth[tenth] = sim_part_joules(part) - before;
    }
    recording_end(&recording);
    return recording;
}

/* As the chart of the total is told. */
static int64_t charted_lag_ns(const char *path, int64_t from_ns)
{
    struct jt_walk *walk =
        open_walk(path, (struct jt_walk_options){.wanted = JT_STEP, .from_ns = from_ns});
    struct jt_history history;
    JT_SCRATCH(arena);

    assert_int_equal(jt_history_read(&history, &arena, walk), 0);
    jt_walk_close(walk);
    return history.stack.strands[history.stack.strand_count - 1].lag_ns;
}

static void assert_steps_are_within_the_lag(struct sim_machine *machine, struct sensing sensing)
{
    double truth[TENTHS + 1], joules = 0;
    struct recording recording = record_bursts(machine, sensing, truth);
    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){.wanted = JT_STEP});
    size_t total = jt_walk_description(walk)->tree.domain_count;
    int64_t lag_ns = charted_lag_ns(recording.path, 0);

    assert_true(jt_seconds(lag_ns) <= sensing.most_lag_seconds);
    for (struct jt_item item; jt_walk_next(walk, &item) > 0;) {
        int64_t before = (item.step.from_ns - lag_ns) / TENTH_NS;
        int64_t after = (item.step.to_ns + lag_ns) / TENTH_NS + 1;

        joules += item.step.joules[total];
        if (before > 0 && after <= TENTHS)
            assert_in_range(joules, truth[before] - 1, truth[after] + 1);
    }
    assert_near(joules, truth[TENTHS], 0.03 * truth[TENTHS]);
    jt_walk_close(walk);
    recording_free(&recording);
}

static void of_a_quick_counter(void **state)
{
    assert_steps_are_within_the_lag(
        *state, (struct sensing){{.period_ns = JT_MILLISECOND}, .most_lag_seconds = 0.002});
}

static void of_a_counter_that_rests(void **state)
{
    assert_steps_are_within_the_lag(
        *state, (struct sensing){{.period_ns = TENTH_NS}, .rests = true, .most_lag_seconds = 2.4});
}

static void of_a_counter_that_is_slower_than_declared(void **state)
{
    assert_steps_are_within_the_lag(*state, (struct sensing){{.period_ns = JT_SECOND},
                                                             .declared_period_ns = TENTH_NS,
                                                             .most_lag_seconds = 2});
}

static void of_power_that_is_averaged(void **state)
{
    assert_steps_are_within_the_lag(
        *state, (struct sensing){{.period_ns = TENTH_NS, .power = true, .window_ns = 2 * JT_SECOND},
                                 .most_lag_seconds = 2.2});
}

/* The counter makes up for its silence, but cannot say when in that time the joules were drawn. */
static void of_an_outage_only_where_it_is_shown(void **state)
{
    struct sim_sensor *counter = sim_sensor_new(
        *state, &(struct sim_sensor_spec){.parts = {sim_part_new(*state, "gpu", IDLE_WATTS)},
                                          .period_ns = JT_MILLISECOND,
                                          .unit = 1e-3});

    sim_channel(*state, counter, &(struct jtap_channel_spec){.domain = "gpu/0"});

    struct recording recording = recording_begin(*state, open_meter(*state, NULL), NULL);

    recording_run(&recording, 2);
    sim_sensor_fail(counter, -EIO);
    recording_run(&recording, 10);
    sim_sensor_fail(counter, 0);
    recording_run(&recording, 8);
    recording_end(&recording);
    assert_near(jt_seconds(charted_lag_ns(recording.path, 0)), 10, 0.2);
    assert_near(jt_seconds(charted_lag_ns(recording.path, 5 * JT_SECOND)), 10, 0.2);
    assert_near(jt_seconds(charted_lag_ns(recording.path, 15 * JT_SECOND)), 0.001, 0.001);
    recording_free(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(of_a_quick_counter),
        machine_test(of_a_counter_that_rests),
        machine_test(of_a_counter_that_is_slower_than_declared),
        machine_test(of_power_that_is_averaged),
        machine_test(of_an_outage_only_where_it_is_shown),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
