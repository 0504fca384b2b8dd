/* What the Slurm plug-ins make of the live table, on the virtual clock, and how nodes are added. */
#include "../serve/node.h"

#include "common/readout.h"
#include "inbox.h"
#include "odometer.h"
#include "sim/internal.h"
#include "support/channels.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define LOOPBACK "127.0.0.1"

static struct jt_slurm_node place_of(struct node *node)
{
    return (struct jt_slurm_node){.sysroot = node->plan.sysroot, .clock = &node->machine->clock};
}

/* The machine runs its own meters, and knows nothing of this one. */
static void run(struct node *node, struct jtap_meter *meter, double seconds)
{
    for (int tenths = (int)(seconds * 10 + 0.5); tenths > 0; tenths--) {
        sim_run(node->machine, 0.1);
        if (meter)
            jt_meter_tick(meter);
    }
}

static struct jt_odometer_reading after(struct node *node, struct jt_odometer *odometer,
                                        double seconds)
{
    run(node, odometer->meter, seconds);
    return jt_odometer_read(odometer);
}

/* One part at 100 W, whose counter wraps every 20 s. */
static struct sim_part *start_at_100_watts(struct node *node, struct jt_odometer *odometer)
{
    add_counter(node->machine, "cpu/0", 100, 2000);
    start_service(node);
    jt_odometer_start(odometer, place_of(node));
    return sim_part(node->machine, "cpu/0");
}

static void assert_no_value(struct jt_odometer_reading reading, const char *why)
{
    assert_true(isnan(reading.joules) && isnan(reading.watts));
    assert_contains(reading.trouble, why);
}

static void the_mean_is_over_time_and_keeps_moving(void **state)
{
    struct jt_odometer odometer;
    struct sim_part *part = start_at_100_watts(*state, &odometer);

    /* Many early readings must neither outweigh a long late one, nor freeze the mean. */
    for (int i = 0; i < 1000; i++)
        after(*state, &odometer, 0.1);
    sim_part_set_watts(part, 130);

    struct jt_odometer_reading reading = after(*state, &odometer, 200);

    assert_near(reading.joules, 36000, 5);
    assert_near(reading.mean_watts, 120, 0.02);
    assert_near(reading.watts, 130, 0.2);
    assert_near(jt_odometer_read(&odometer).joules, reading.joules, 1e-6);
    jt_odometer_stop(&odometer);
}

static void restarts_between_two_readings_are_bridged(void **state)
{
    struct jt_odometer odometer;
    struct sim_part *part = start_at_100_watts(*state, &odometer);
    double before = sim_part_joules(part);

    for (int i = 0; i < 3; i++) {
        run(*state, odometer.meter, 60);
        kill_service(*state);
        run(*state, odometer.meter, 1);
        start_service(*state);
        sim_part_set_watts(part, 150 + 50 * i);
    }

    double joules = after(*state, &odometer, 60).joules, truth = sim_part_joules(part) - before;

    assert_near(joules, truth, truth / 200);
    jt_odometer_stop(&odometer);
}

static void a_dead_service_gives_no_value_until_enough_is_measured(void **state)
{
    struct jt_odometer odometer;

    start_at_100_watts(*state, &odometer);
    after(*state, &odometer, 30);
    kill_service(*state);
    assert_true(isnan(after(*state, &odometer, 1).watts));
    assert_no_value(after(*state, &odometer, 8), "not running");

    start_service(*state);
    after(*state, &odometer, 1);

    struct jt_odometer_reading reading = after(*state, &odometer, 30);

    assert_true(isnan(reading.joules));
    assert_near(reading.watts, 100, 0.1);
    assert_near(after(*state, &odometer, 59).joules, 13000, 5);
    jt_odometer_stop(&odometer);
}

static void bare_numbers_bridge_over_a_hundredth_only_with_notice(void **state)
{
    struct jt_odometer odometer;
    struct sim_part *part = start_at_100_watts(*state, &odometer);
    double before = sim_part_joules(part);
    struct jtap_span *span = jtap_span_begin(odometer.meter);
    const struct jt_tree *tree = jt_meter_tree(odometer.meter);

    assert_false(after(*state, &odometer, 60).needs_notice);
    kill_service(*state);
    run(*state, odometer.meter, 3);
    start_service(*state);

    struct jt_odometer_reading reading = after(*state, &odometer, 54);

    assert_near(reading.joules, sim_part_joules(part) - before, 20);
    assert_true(reading.needs_notice);
    /* PAPI, Score-P and the Power API can give no notice. */
    assert_int_equal(jtap_span_update(span), 0);
    assert_null(jt_readout_energy(tree, &tree->total, span));

    assert_false(after(*state, &odometer, 880).needs_notice);
    assert_int_equal(jtap_span_update(span), 0);
    assert_near(jt_readout_energy(tree, &tree->total, span)->joules, sim_part_joules(part) - before,
                20);
    jtap_span_free(span);
    jt_odometer_stop(&odometer);
}

static void a_step_may_start_just_before_the_service(void **state)
{
    struct node *node = *state;
    struct jt_odometer odometer;

    add_counter(node->machine, "cpu/0", 100, 2000);
    jt_odometer_start(&odometer, place_of(node));
    assert_no_value(after(node, &odometer, 1), "not running");
    start_service(node);
    after(node, &odometer, 1);
    assert_near(after(node, &odometer, 97).joules, 10000, 5);
    jt_odometer_stop(&odometer);
}

static void a_total_without_the_processors_is_not_the_nodes(void **state)
{
    struct node *node = *state;
    struct jt_odometer odometer;

    add_counter(node->machine, "gpu/0", 100, 2000);
    start_service(node);
    jt_odometer_start(&odometer, place_of(node));
    assert_no_value(after(node, &odometer, 10), "a part of this node");
    jt_odometer_stop(&odometer);
}

static void the_services_total_is_the_nodes(void **state)
{
    struct node *node = *state;
    struct jt_odometer odometer;

    add_counter(node->machine, "sensor/input", 260, 20000);
    node->plan.total = "sensor/input";
    start_at_100_watts(node, &odometer);
    assert_near(after(node, &odometer, 10).joules, 2600, 5);
    jt_odometer_stop(&odometer);
}

static void an_estimate_is_never_given(void **state)
{
    struct node *node = *state;
    struct jt_odometer odometer;
    struct jt_usage_meter gauge;

    sim_build(node->machine, "vm");
    start_service(node);
    assert_true(published(node, "estimate").counts > 0);
    jt_odometer_start(&odometer, place_of(node));
    jt_gauge_start(&gauge, place_of(node), NULL, 0);
    assert_no_value(after(node, &odometer, 10), "no sensor");
    assert_contains(jt_gauge_finish(&gauge, "n1", &(struct jt_usage){0}), "no sensor");
    jt_odometer_stop(&odometer);
}

static void the_environment_names_no_source_or_path(void **state)
{
    static const char *const variables[] = {"JOULETAP_SOURCES", "JOULETAP_SYSROOT",
                                            "JOULETAP_SEGMENT"};
    struct node *node = *state;
    struct jt_odometer odometer;

    for (size_t i = 0; i < JT_COUNT(variables); i++)
        setenv(variables[i], node_path(node, "absent"), 1);
    start_at_100_watts(node, &odometer);
    assert_near(after(node, &odometer, 10).joules, 1000, 1);
    jt_odometer_stop(&odometer);
    for (size_t i = 0; i < JT_COUNT(variables); i++)
        unsetenv(variables[i]);
}

/* As one of a step's three nodes sends it. */
static struct jt_usage usage_of(const char *node, double joules, double peak_watts)
{
    const struct jt_domain_result total = {
        {.name = "components", .covers = "cpu,mem", .method = JTAP_METHOD_SUM},
        {.joules = joules, .plus_minus = 40, .seconds = 100, .peak_watts = peak_watts}};

    return (struct jt_usage){.job = 7,
                             .nodes_expected = 3,
                             .result = {.host = node,
                                        .seconds = 100,
                                        .total = total,
                                        .attribution = {.known = true, .joules = joules / 4}}};
}

static void srun_adds_up_each_step_and_names_what_is_missing(void **state)
{
    static struct jt_inbox inbox;
    struct jt_usage first = usage_of("n1", 20000, 250), second = usage_of("n\033", 30000, 420);
    struct jt_usage other_step = first;
    struct jt_arena arena = {0};

    (void)state;
    second.result.attribution.crowded = true;
    other_step.step = 1;
    assert_true(jt_inbox_open(&inbox, LOOPBACK, 0, 0));
    assert_true(jt_inbox_send(LOOPBACK, inbox.ticket, getuid(), &first));
    assert_true(jt_inbox_send(LOOPBACK, inbox.ticket, getuid(), &other_step));
    assert_true(jt_inbox_send(LOOPBACK, inbox.ticket, getuid(), &second));
    jt_inbox_close(&inbox);

    assert_int_equal(inbox.step_count, 2);
    assert_true(jt_usage_close(&inbox.steps[0]) && jt_usage_close(&inbox.steps[1]));
    assert_int_equal(inbox.steps[0].result.caveat_count, 0);
    assert_string_equal(jt_usage_place(&arena, &inbox.steps[0]), "2 of 3 nodes");
    assert_string_equal(
        jt_usage_figures(&arena, &inbox.steps[0]),
        "50.00 +/- 0.08 kJ in 100 s, mean 500 W, peak 420 W on n\\x1b (cpu + mem; partial)");
    assert_contains(jt_usage_share(&arena, &inbox.steps[0]), "~12.5 kJ (25 %)");
    assert_null(jt_usage_share(&arena, &inbox.steps[1]));
    jt_usage_free(&inbox.steps[0]);
    jt_usage_free(&inbox.steps[1]);
    jt_arena_free(&arena);
}

static void unlike_nodes_are_added_with_a_warning(void **state)
{
    struct jt_usage plain = usage_of("n1", 20000, 250), with_gpu = usage_of("n2", 30000, 420);
    struct jt_usage step = {.nodes_expected = 2};

    (void)state;
    with_gpu.result.total.info.covers = "cpu,mem,gpu";
    assert_true(jt_usage_add(&step, &plain.result) && jt_usage_add(&step, &with_gpu.result));
    assert_true(jt_usage_close(&step));
    assert_near(step.result.total.energy.joules, 50000, 0);
    assert_int_equal(step.result.caveat_count, 1);
    assert_contains(step.result.caveats->text, "1 of components (cpu,mem); 1 of");
    jt_usage_free(&step);
}

static void a_report_without_the_key_is_not_taken(void **state)
{
    static struct jt_inbox inbox;
    struct jt_usage usage = usage_of("n1", 20000, 250);
    char ticket[sizeof inbox.ticket];

    (void)state;
    assert_true(jt_inbox_open(&inbox, LOOPBACK, 0, 0));
    memcpy(ticket, inbox.ticket, sizeof ticket);

    char *last = ticket + strlen(ticket) - 1;

    *last = *last == '0' ? '1' : '0';
    assert_false(jt_inbox_send(LOOPBACK, ticket, getuid(), &usage));
    assert_false(jt_inbox_send(LOOPBACK, "", getuid(), &usage));
    jt_inbox_close(&inbox);
    assert_int_equal(inbox.step_count, 0);
}

static void callers_that_say_nothing_hold_up_no_node(void **state)
{
    static struct jt_inbox inbox;
    struct jt_usage usage = usage_of("n1", 20000, 250);
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    int idlers[100];

    (void)state;
    assert_true(jt_inbox_open(&inbox, LOOPBACK, 0, 0));
    assert_int_equal(getsockname(inbox.listener, (struct sockaddr *)&address, &size), 0);
    for (size_t i = 0; i < JT_COUNT(idlers); i++) {
        idlers[i] = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
        assert_int_equal(connect(idlers[i], (struct sockaddr *)&address, size), 0);
    }
    assert_true(jt_inbox_send(LOOPBACK, inbox.ticket, getuid(), &usage));
    jt_inbox_close(&inbox);
    assert_int_equal(inbox.step_count, 1);
    jt_usage_free(inbox.steps);
    for (size_t i = 0; i < JT_COUNT(idlers); i++)
        close(idlers[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        node_test(the_mean_is_over_time_and_keeps_moving),
        node_test(restarts_between_two_readings_are_bridged),
        node_test(a_dead_service_gives_no_value_until_enough_is_measured),
        node_test(bare_numbers_bridge_over_a_hundredth_only_with_notice),
        node_test(a_step_may_start_just_before_the_service),
        node_test(a_total_without_the_processors_is_not_the_nodes),
        node_test(the_services_total_is_the_nodes),
        node_test(an_estimate_is_never_given),
        node_test(the_environment_names_no_source_or_path),
        cmocka_unit_test(srun_adds_up_each_step_and_names_what_is_missing),
        cmocka_unit_test(unlike_nodes_are_added_with_a_warning),
        cmocka_unit_test(a_report_without_the_key_is_not_taken),
        cmocka_unit_test(callers_that_say_nothing_hold_up_no_node),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
