/* One consumer's share, against the truth of a host whose power follows its load. */
#include "attribution/host.h"
#include "sim/machines/gpus.h"
#include "sim/machines/hwmon.h"

#include <errno.h>
#include <stdio.h>

/* Ten seconds in which the subject has one CPU of socket 0, and others have `others` of socket 1.
 */
static void work(struct host *host, struct subject *subject, double others)
{
    for (int i = 0; i < 10; i++) {
        host_run(host, 1, 1, others);
        subject_step(subject, (struct jt_use){.sockets = {1}});
    }
}

static void rest(struct host *host, struct subject *subject)
{
    host_run(host, 1, 0, 0);
    subject_step(subject, (struct jt_use){0});
}

static void each_socket_is_divided_by_its_own_cpu_time(void **state)
{
    struct host host = host_new(*state, true);
    struct subject subject;

    subject_open(&subject, &host, "70W");
    work(&host, &subject, 2);

    struct jt_attribution share = subject_close(&subject);

    assert_near(share.joules, 10 * PARTS_WATTS_A_CPU(0), 11);
    assert_near(share.idle_joules, 10 * PARTS_IDLE_WATTS, 1);
    assert_near(share.others_cpu_seconds, 20, 0.1);
    assert_int_equal(share.idle_origin, JT_IDLE_GIVEN);
    assert_true(share.crowded);

    /* Given by part, it is exact. */
    subject_open(&subject, &host, "cpu=60,mem/0=5W,5");
    work(&host, &subject, 2);
    share = subject_close(&subject);
    assert_near(share.joules, 10 * PARTS_WATTS_A_CPU(0), 1);
    assert_near(share.others_joules, 20 * PARTS_WATTS_A_CPU(1), 1);
}

static void idle_power_seen_last_holds_for_the_whole_run(void **state)
{
    struct host host = host_new(*state, true);
    struct subject subject;

    subject_open(&subject, &host, NULL);
    work(&host, &subject, 0);
    rest(&host, &subject);

    struct jt_attribution share = subject_close(&subject);

    assert_near(share.joules, 10 * PARTS_WATTS_A_CPU(0), 2);
    assert_near(share.idle_joules, 11 * PARTS_IDLE_WATTS, 2);
    assert_int_equal(share.idle_origin, JT_IDLE_OBSERVED);
    assert_false(share.includes_idle || share.crowded);
}

static void a_machine_that_is_never_idle_says_so(void **state)
{
    struct host host = host_new(*state, true);
    struct subject subject;

    subject_open(&subject, &host, NULL);
    work(&host, &subject, 0);

    struct jt_attribution share = subject_close(&subject);

    assert_near(share.joules, 10 * (PARTS_WATTS_A_CPU(0) + PARTS_IDLE_WATTS / 2), 1);
    assert_int_equal(share.idle_origin, JT_IDLE_UNKNOWN);
    assert_true(share.includes_idle && share.idle_joules == 0);
}

static void time_that_cannot_have_been_on_a_socket_goes_to_the_other(void **state)
{
    struct host host = host_new(*state, true);
    struct subject subject;

    subject_open(&subject, &host, NULL);
    rest(&host, &subject);
    host_run(&host, 1, 0.25, 0.75);
    subject_step(&subject, (struct jt_use){.sockets = {1}});
    host_run(&host, 1, 1, 2);
    subject_step(&subject, (struct jt_use){.anywhere = 3});
    assert_near(subject_close(&subject).joules,
                1.25 * PARTS_WATTS_A_CPU(0) + 2.75 * PARTS_WATTS_A_CPU(1), 1);
}

static void add_sensor(struct sim_machine *machine, const char *domain, const char *const *parts)
{
    struct sim_sensor_spec spec = {.period_ns = JT_MILLISECOND, .unit = 1e-4};

    for (size_t i = 0; parts[i]; i++)
        spec.parts[i] = sim_part(machine, parts[i]);
    sim_channel(machine, sim_sensor_new(machine, &spec),
                &(struct jtap_channel_spec){.domain = domain});
}

static void a_node_is_divided_by_its_parts_and_their_remainder(void **state)
{
    struct host host = host_new(*state, false);
    struct subject subject;

    add_sensor(*state, "node", (const char *[]){"cpu0", "cpu1", "mem0", "mem1", "board", NULL});
    add_sensor(*state, "cpu/0", (const char *[]){"cpu0", NULL});
    add_sensor(*state, "cpu/1", (const char *[]){"cpu1", NULL});
    subject_open(&subject, &host, NULL);
    assert_string_equal(jtap_meter_basis(subject.sampler.meter)->name, "node");
    rest(&host, &subject);
    work(&host, &subject, 2);

    struct jt_attribution share = subject_close(&subject);

    assert_near(share.joules, 10 * (PARTS_WATTS_A_CPU(0) + BOARD_WATTS_A_CPU), 2);
    assert_near(share.idle_joules, 11 * (PARTS_IDLE_WATTS + BOARD_IDLE_WATTS), 3);
}

static void an_estimate_brings_its_own_idle_power(void **state)
{
    struct host host = host_new(*state, false);
    struct subject subject;

    subject_open(&subject, &host, NULL);

    struct jtap_span *idle = jtap_span_begin(subject.sampler.meter);

    for (int i = 0; i < 10; i++)
        rest(&host, &subject);
    jtap_span_update(idle);
    work(&host, &subject, 2);

    struct jt_attribution share = subject_close(&subject);

    assert_int_equal(share.idle_origin, JT_IDLE_MODEL);
    assert_near(share.idle_joules / jtap_span_total(idle)->joules, 2, 0.05);
    assert_near(share.others_joules / share.joules, 2, 0.1);
    jtap_span_free(idle);
}

static void any_use_adds_up(void **state)
{
    struct host host = host_new(*state, true);

    for (int run = 0; run < 20; run++) {
        struct subject subject;
        char idle[32];

        snprintf(idle, sizeof idle, "%d", run * 17);
        subject_open(&subject, &host, run % 2 ? idle : NULL);
        for (int step = 0; step < 3; step++) {
            host_run(&host, sim_random(*state, 0.001, 1), sim_random(*state, 0, 2), run % 3);
            subject_step(&subject, (struct jt_use){.anywhere = sim_random(*state, 0, 1),
                                                   .sockets = {0, sim_random(*state, 0, 2)}});
        }
        assert_true(subject_close(&subject).known);
    }
}

static void without_cpu_times_there_is_no_share(void **state)
{
    struct host host = host_new(*state, true);
    struct subject subject;

    sim_write(*state, "/proc/stat", "cpu  0 0 0 0\ncpu0 0 0 0 0\n");
    subject_open(&subject, &host, NULL);
    sim_run(*state, 1);
    subject_step(&subject, (struct jt_use){.anywhere = 1});
    assert_false(subject_close(&subject).known);
}

static void a_bad_idle_power_is_named(void **state)
{
    static const char *const cases[][2] = {
        {"-1", "'-1' is not like"}, {"5kW", "'5kW'"}, {"cpu=", "'cpu='"}, {"gpu/3=5", "'gpu/3'"}};

    host_new(*state, true);
    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        struct jt_sampler sampler = {0};

        assert_int_equal(jt_sampler_open(&sampler, open_meter(*state, NULL), "", cases[i][0]),
                         -EINVAL);
        assert_contains(jtap_last_error(), cases[i][1]);
        jt_sampler_close(&sampler);
    }
}

/* Nothing says who uses an APU's graphics, and they are a small part of its package. */
static void an_apu_is_divided_by_cpu_time(void **state)
{
    (void)state;
    for (int with_rapl = 0; with_rapl < 2; with_rapl++) {
        struct sim_machine *machine = sim_machine_new(1);
        struct host host = host_new(machine, with_rapl);
        const char *chip = sim_hwmon_chip(
            machine, sim_gpu_device(machine, SIM_GPU_RADEON, "0000:0f:00.0"), "amdgpu");
        struct subject subject;

        sim_hwmon_value(machine, chip, "in1_input", "vddnb", 1010);
        sim_hwmon_value(machine, chip, "power1_input", "PPT", 50000000);
        subject_open(&subject, &host, with_rapl ? "cpu=60,mem=10" : "30W");
        work(&host, &subject, 0);

        struct jt_attribution share = subject_close(&subject);

        assert_near(share.joules, 10 * (with_rapl ? PARTS_WATTS_A_CPU(0) : 50 - 30), 1);
        assert_near(share.undivided_joules, 0, 0);
        sim_machine_free(machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(each_socket_is_divided_by_its_own_cpu_time),
        cmocka_unit_test(an_apu_is_divided_by_cpu_time),
        machine_test(idle_power_seen_last_holds_for_the_whole_run),
        machine_test(a_machine_that_is_never_idle_says_so),
        machine_test(time_that_cannot_have_been_on_a_socket_goes_to_the_other),
        machine_test(a_node_is_divided_by_its_parts_and_their_remainder),
        machine_test(an_estimate_brings_its_own_idle_power),
        machine_test(any_use_adds_up),
        machine_test(without_cpu_times_there_is_no_share),
        machine_test(a_bad_idle_power_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
