/* The service, or its sensors, fail in the middle of a reader's span. */
#include "node.h"

#include "sim/machines/rapl.h"
#include "support/channels.h"

#include <errno.h>

/* A service on one counter at 100 W, and a reader two seconds into a span. */
static struct trial under_way(struct node *node, struct sim_sensor **sensor)
{
    *sensor = add_counter(node->machine, "cpu/0", 100, 1e5);
    start_service(node);

    struct trial trial = begin_trial(node, open_reader(node), "cpu/0");

    sim_run(node->machine, 2);
    return trial;
}

static void a_dead_service_is_a_gap_and_never_a_frozen_value(void **state)
{
    struct node *node = *state;
    struct sim_sensor *sensor;
    struct trial trial = under_way(node, &sensor);
    struct jtap_meter *reader = open_reader(node);
    double joules;

    kill_service(node);
    sim_run(node->machine, 2);

    struct jtap_energy energy = end_trial(&trial, "cpu/0");

    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
    assert_near(energy.coverage, 0.5, 0.03);
    assert_null(jtap_meter_read(reader, "live:cpu/0", &joules));

    struct jtap_span *later = measure_for(node->machine, reader, 2);

    assert_true(isnan(jtap_span_total(later)->joules));
    assert_contains(source_named(open_reader(node), "live")->reason, "stale");
    jtap_span_free(later);
}

static void a_restart_is_a_gap_of_just_its_length(void **state)
{
    struct node *node = *state;
    struct sim_sensor *sensor;
    struct trial trial = under_way(node, &sensor);

    kill_service(node);
    sim_run(node->machine, 2);
    start_service(node);
    assert_true(published(node, "cpu/0").counts <= MICROJOULES(100));
    sim_run(node->machine, 5);

    struct jtap_energy energy = end_trial(&trial, "cpu/0");

    assert_int_equal(energy.flags, JTAP_FLAG_GAP);
    assert_near(energy.coverage, 0.8, 0.02);
    assert_near(energy.joules, 1000, 1);
}

static void even_the_briefest_restart_is_flagged(void **state)
{
    struct node *node = *state;
    struct sim_sensor *sensor;
    struct trial trial = under_way(node, &sensor);

    start_service(node);
    assert_int_equal(end_trial(&trial, "cpu/0").flags, JTAP_FLAG_GAP);
}

static void a_sensor_that_returns_makes_up_the_gap_and_no_bridge_is_published(void **state)
{
    struct node *node = *state;
    struct sim_sensor *sensor;
    struct trial trial = under_way(node, &sensor);
    uint64_t counts = published(node, "cpu/0").counts;

    sim_sensor_fail(sensor, -EIO);
    sim_part_set_watts(trial.part, 30);
    sim_run(node->machine, 3);
    assert_int_equal(published(node, "cpu/0").counts, counts);
    jtap_span_update(trial.span);
    assert_int_equal(jtap_span_total(trial.span)->flags, JTAP_FLAG_GAP);
    sim_sensor_fail(sensor, 0);
    sim_run(node->machine, 1);

    struct jtap_energy energy = end_trial(&trial, "cpu/0");

    assert_int_equal(energy.flags, 0);
    assert_near(energy.joules, 320, 0.5);
}

static void a_reset_reaches_the_reader(void **state)
{
    struct node *node = *state;
    struct sim_sensor *sensor;
    struct trial trial = under_way(node, &sensor);

    sim_sensor_set(sensor, 0);
    sim_run(node->machine, 2);

    struct jtap_energy energy = end_trial(&trial, "cpu/0");

    assert_int_equal(energy.flags, JTAP_FLAG_RESET);
    assert_near(energy.coverage, 0.975, 0.001);
}

static void so_does_a_leap_that_is_not_believed(void **state)
{
    struct node *node = *state;
    struct sim_sensor *sensor;
    struct trial trial = under_way(node, &sensor);

    sim_sensor_set(sensor, MICROJOULES(9e4));
    sim_run(node->machine, 2);
    jtap_span_update(trial.span);
    assert_true(energy_of(trial.span, "cpu/0")->flags & JTAP_FLAG_IMPLAUSIBLE);
    assert_true(published(node, "cpu/0").counts < MICROJOULES(501));
    jtap_span_free(trial.span);
}

static void the_services_fallback_carries_the_tally_on(void **state)
{
    struct node *node = *state;
    struct sim_sensor *best = add_counter(node->machine, "cpu/0", 100, 0);

    sim_channel(
        node->machine, new_counter(node->machine, sim_part(node->machine, "cpu/0"), 0),
        &(struct jtap_channel_spec){.name = "b", .domain = "cpu/0", .point = JTAP_POINT_DC});
    start_service(node);

    struct trial trial = begin_trial(node, open_reader(node), "cpu/0");

    for (int turn = 0; turn < 4; turn++) {
        sim_sensor_fail(best, turn % 2 ? 0 : -ENODEV);
        sim_run(node->machine, 5);
    }

    struct jtap_energy energy = end_trial(&trial, "cpu/0");

    assert_near(energy.joules, 2000, 2);
    assert_true(energy.coverage > 0.96);
}

static void a_sensor_that_vanishes_is_tried_ever_less_and_keeps_its_count(void **state)
{
    struct node *node = *state;
    struct sim_sensor *gpu = add_counter(node->machine, "gpu/0", 300, 0), *cpu;
    struct trial steady = under_way(node, &cpu);
    struct trial lost = begin_trial(node, open_reader(node), "gpu/0");
    uint64_t counts = published(node, "gpu/0").counts;
    int reopenings = 0;

    sim_sensor_fail(gpu, -ENODEV);
    for (int tick = 0; tick < 1000; tick++) {
        sim_run(node->machine, 0.1);
        if (node->served.ended) {
            reopen_sensors(node);
            reopenings++;
        }
    }
    assert_int_equal(reopenings, 6); /* after 1, 2, 4, 8, 16 and 32 s */
    assert_int_equal(published(node, "gpu/0").counts, counts);
    assert_int_equal(jtap_meter_domain(open_reader(node), 2)->method, JTAP_METHOD_NONE);

    sim_sensor_fail(gpu, 0);
    sim_sensor_set(gpu, 0);
    reopen_sensors(node);
    sim_run(node->machine, 100);
    assert_false(node->served.ended);
    assert_near((double)(published(node, "gpu/0").counts - counts) / 1e6, 30000, 1);
    assert_near(end_trial(&lost, "gpu/0").coverage, 0.5, 0.01);
    assert_true(end_trial(&steady, "cpu/0").coverage > 0.99);
}

static void a_socket_that_appears_is_served(void **state)
{
    struct node *node = *state;

    sim_rapl_socket(node->machine, 0, 100, 0);
    sim_write(node->machine, "/sys/kernel/uevent_seqnum", "1\n");
    start_service(node);

    struct trial trial = begin_trial(node, open_reader(node), "cpu0");

    sim_write(node->machine, "/sys/kernel/uevent_seqnum", "2\n"); /* some other device */
    sim_run(node->machine, 20);
    assert_false(node->served.ended);
    sim_rapl_socket(node->machine, 1, 50, 0);
    sim_write(node->machine, "/sys/kernel/uevent_seqnum", "3\n");
    sim_run(node->machine, 5);
    assert_true(node->served.ended);

    uint64_t counts = published(node, "cpu/0").counts;

    reopen_sensors(node);
    assert_int_equal(published(node, "cpu/0").counts, counts);
    sim_run(node->machine, 1);
    assert_string_equal(domain_names(open_reader(node)), "cpu cpu/0 cpu/1");
    assert_near(end_trial(&trial, "cpu/0").joules, 2600, 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        node_test(a_dead_service_is_a_gap_and_never_a_frozen_value),
        node_test(a_restart_is_a_gap_of_just_its_length),
        node_test(even_the_briefest_restart_is_flagged),
        node_test(a_sensor_that_returns_makes_up_the_gap_and_no_bridge_is_published),
        node_test(a_reset_reaches_the_reader),
        node_test(so_does_a_leap_that_is_not_believed),
        node_test(the_services_fallback_carries_the_tally_on),
        node_test(a_sensor_that_vanishes_is_tried_ever_less_and_keeps_its_count),
        node_test(a_socket_that_appears_is_served),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
