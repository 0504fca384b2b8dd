/* What a reader gets from a healthy service. */
#include "node.h"

#include "sim/machines/rapl.h"
#include "support/channels.h"
#include "support/rapl_checks.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/stat.h>

static void assert_same_domain(const struct jtap_domain_info *own,
                               const struct jtap_domain_info *relayed)
{
    assert_non_null(relayed);
    assert_string_equal(relayed->name, own->name);
    assert_string_equal(relayed->covers, own->covers);
    assert_int_equal(relayed->point, own->point);
    assert_int_equal(relayed->method,
                     own->method == JTAP_METHOD_INTEGRATED ? JTAP_METHOD_COUNTER : own->method);
}

static void compare_on(struct node *node, const char *machine)
{
    sim_build(node->machine, machine);
    start_service(node);

    struct jtap_meter *own = node->served.meter, *reader = open_reader(node);
    struct jtap_span *direct = jtap_span_begin(own);
    struct jtap_span *relayed = measure_for(node->machine, reader, 60.03);
    const struct jtap_domain_info *domain;
    size_t count = 0;

    jtap_span_update(direct);
    for (; (domain = jtap_meter_domain(own, count)); count++) {
        const struct jtap_energy *ours = energy_of(relayed, domain->name);
        const struct jtap_energy *theirs = energy_of(direct, domain->name);

        assert_same_domain(domain, jtap_meter_domain(reader, count));
        assert_int_equal(ours->flags, theirs->flags);
        if (isnan(theirs->joules))
            assert_true(isnan(ours->joules));
        else
            assert_near(ours->joules, theirs->joules,
                        JT_MIN(theirs->plus_minus, 0.02 * theirs->joules) + 0.001 * theirs->joules +
                            0.2);
    }
    assert_true(count > 0);
    assert_null(jtap_meter_domain(reader, count));
    assert_same_domain(jtap_meter_basis(own), jtap_meter_basis(reader));
    assert_int_equal(jtap_span_total(relayed)->flags, jtap_span_total(direct)->flags);
    jtap_span_free(direct);
    jtap_span_free(relayed);
}

static void every_kind_of_machine_looks_the_same(void **state)
{
    static const char *const machines[] = {"quick_wrap", "psys_laptop", "power9_occ", "cray_ex",
                                           "mi250x",     "mi300a",      "jetson",     "vm"};

    for (size_t i = 0; i < JT_COUNT(machines); i++) {
        compare_on(*state, machines[i]);
        node_tear_down(state);
        assert_int_equal(node_set_up(state), 0);
    }
}

static void bounds_hold_under_a_changing_load(void **state)
{
    struct node *node = *state;
    struct sim_machine *machine = node->machine;
    struct sim_part *gpu = sim_part_new(machine, "gpu/0", 200);
    const struct sim_sensor_spec sampled = {
        .parts = {gpu}, .period_ns = 20 * JT_MILLISECOND, .unit = 1e-3, .power = true};

    add_counter(machine, "cpu/0", 100, 500);
    add_counter(machine, "mem/0", 0.2, 500);
    sim_channel(machine, sim_sensor_new(machine, &sampled),
                &(struct jtap_channel_spec){.domain = "gpu/0"});
    start_service(node);

    struct jtap_meter *reader = open_reader(node);

    for (int round = 0; round < 600; round++) {
        const char *part = (const char *[]){"cpu/0", "mem/0", "gpu/0"}[round % 3];
        struct trial trial = begin_trial(node, reader, part);
        double seconds = pow(10, sim_random(machine, -3, 1));

        for (int step = 0; step < 4; step++) {
            sim_run(machine, seconds / 4);
            sim_part_set_watts(sim_part(machine, "cpu/0"), sim_random(machine, 70, 130));
            sim_part_set_watts(gpu, sim_random(machine, 150, 250));
        }
        assert_int_equal(end_trial(&trial, part).flags, seconds < 1 ? JTAP_FLAG_COARSE : 0);
    }
}

static void the_public_table_is_slow_and_rounded_however_fast_the_other(void **state)
{
    struct node *node = *state;
    struct jt_tally last = {0};
    int changes = 0;
    struct stat file;

    add_counter(node->machine, "cpu/0", 12.3456, 0);
    node->plan.fast = true;
    node->plan.interval_ns = JT_MILLISECOND;
    start_service(node);
    for (int ms = 0; ms < 2000; ms++) {
        sim_run(node->machine, 0.001);

        struct jt_tally tally = published(node, "cpu/0");

        changes += ms > 0 && tally.until_ns != last.until_ns;
        assert_int_equal(tally.counts % MICROJOULES(0.1), 0);
        /* Nor do the watts tell more than the counts do. */
        assert_near(tally.latest_watts, roundf(tally.latest_watts), 1e-4);
        last = tally;
    }
    assert_in_range(changes, 19, 20);
    assert_int_equal(stat(node_path(node, "run/jouletap/live-fast"), &file), 0);
    assert_int_equal(file.st_mode & 0777, 0440);

    struct trial trial = begin_trial(node, open_reader(node), "cpu/0");

    sim_run(node->machine, 0.1);
    assert_true(end_trial(&trial, "cpu/0").plus_minus < 0.1);
}

static void the_table_fills_in_for_denied_sensors_only(void **state)
{
    struct node *node = *state;

    sim_rapl_socket(node->machine, 0, 100, 10);
    sim_rapl_socket(node->machine, 1, 100, 10);
    start_service(node);
    assert_int_equal(source_named(open_meter(node->machine, NULL), "live")->state,
                     JTAP_SOURCE_STANDBY);
    forbid(node->machine, "/sys/class/powercap/intel-rapl:1/energy_uj");

    struct jtap_meter *meter = open_unprivileged(node->machine, NULL);

    assert_string_equal(channel_of(meter, "cpu/0"), "powercap:intel-rapl:0");
    assert_string_equal(channel_of(meter, "cpu/1"), "live:cpu/1");
    assert_watts(node->machine, meter, "total=220 cpu/1=100");
}

static void an_own_power_sample_goes_before_the_table(void **state)
{
    struct node *node = *state;

    sim_build(node->machine, "jetson");
    start_service(node);

    struct jtap_meter *meter = open_meter(node->machine, NULL);

    assert_int_equal(jtap_meter_basis(meter)->method, JTAP_METHOD_INTEGRATED);
    assert_int_equal(source_named(meter, "live")->state, JTAP_SOURCE_STANDBY);
}

static void an_estimate_stays_one(void **state)
{
    struct node *node = *state;
    const struct jtap_options measured = {.flags = JTAP_OPEN_MEASURED_ONLY};

    sim_build(node->machine, "vm");
    start_service(node);

    struct jtap_span *span = measure_for(node->machine, open_reader(node), 5);

    assert_int_equal(jtap_span_total(span)->flags, JTAP_FLAG_ESTIMATED);
    assert_true(jtap_span_total(span)->plus_minus > 0.1 * jtap_span_total(span)->joules);
    assert_string_equal(channel_of(open_meter(node->machine, NULL), "estimate"), "estimate:host");
    assert_null(sim_meter(node->machine, &measured));
    jtap_span_free(span);
}

static void the_jobs_gpus_are_its_own_business(void **state)
{
    struct node *node = *state;

    sim_build(node->machine, "mi250x");
    setenv("ROCR_VISIBLE_DEVICES", "2,3", true);
    start_service(node);

    struct jtap_meter *job = open_meter(node->machine, &(struct jtap_options){.sources = "live"});
    struct jtap_meter *all = open_meter(
        node->machine, &(struct jtap_options){.sources = "live", .flags = JTAP_OPEN_ALL_GPUS});

    assert_string_equal(channel_of(job, "gpu/2"), "live:gpu/2");
    assert_watts(node->machine, job, "total=600 gpu=450");
    assert_watts(node->machine, all, "total=1010");
    unsetenv("ROCR_VISIBLE_DEVICES");
}

static void a_part_that_the_service_cannot_read_makes_sums_partial(void **state)
{
    struct node *node = *state;

    add_counter(node->machine, "cpu/0", 100, 0);
    sim_declare_part(node->machine, "gpu/0", 0, "it fell off the bus");
    start_service(node);

    struct jtap_meter *reader = open_reader(node);

    assert_watts(node->machine, reader, "partial total=100 gpu/0=nan");
    assert_string_equal(jtap_meter_domain(reader, 2)->reason, "it fell off the bus");
}

static void the_service_never_reads_its_own_table(void **state)
{
    struct node *node = *state;

    sim_build(node->machine, "quick_wrap");
    sim_write(node->machine, "/etc/jouletap/sources", "live\n");
    start_service(node);
    reopen_sensors(node);
    assert_int_equal(source_named(node->served.meter, "live")->state, JTAP_SOURCE_OFF);
    assert_string_equal(channel_of(node->served.meter, "cpu/0"), "powercap:intel-rapl:0");
}

static size_t heap_bytes(void)
{
#if __GLIBC_PREREQ(2, 33)
    return mallinfo2().uordblks;
#else
    return (size_t)mallinfo().uordblks;
#endif
}

static void readers_learn_of_a_counter_that_its_power_reading_contradicts(void **state)
{
    struct node *node = *state;
    struct sim_part *counted = sim_part_new(node->machine, "counted", 200);
    const struct sim_sensor_spec power = {.parts = {sim_part_new(node->machine, "gpu/0", 200)},
                                          .period_ns = 100 * JT_MILLISECOND,
                                          .unit = 1e-3,
                                          .power = true};

    sim_channel(node->machine, new_counter(node->machine, counted, 0),
                &(struct jtap_channel_spec){.domain = "gpu/0"});
    sim_channel(node->machine, sim_sensor_new(node->machine, &power),
                &(struct jtap_channel_spec){.name = "power", .domain = "gpu/0"});
    start_service(node);

    struct jtap_meter *reader = open_reader(node);

    sim_part_set_watts(counted, 50);
    for (int minute = 0; minute < 2; minute++) {
        struct jtap_span *span = measure_for(node->machine, reader, 60);
        const struct jtap_energy *gpu = energy_of(span, "gpu/0");

        assert_near(gpu->joules, 12000, minute ? 1 : 400);
        assert_in_range(gpu->plus_minus, gpu->joules - 3000, 10000); /* as far as the counter */
        assert_true(gpu->flags & JTAP_FLAG_CONTRADICTED);
        jtap_span_free(span);
    }
}

static void a_month_neither_drifts_nor_grows(void **state)
{
    struct node *node = *state;
    static const struct jtap_options slowly = {.interval_seconds = 60, .sources = "live"};
    const struct jtap_source *const sources[] = {&jt_source_live, NULL};

    /* Each reading falls between two steps of the rounding, and it wraps a thousand times. */
    add_counter(node->machine, "cpu/0", 123.456789, 262143.32885);
    node->plan.interval_ns = 60 * JT_SECOND;
    start_service(node);
    sim_run(node->machine, 120);

    struct jtap_meter *reader = sim_meter_with(
        node->machine, &(struct jt_meter_config){.options = slowly, .sources = sources});
    struct trial trial = begin_trial(node, reader, "cpu/0");

    sim_run(node->machine, 86400);

    size_t bytes = heap_bytes();

    sim_run(node->machine, 30 * 86400);
    assert_int_equal(heap_bytes(), bytes);
    assert_false(node->served.ended);

    struct jtap_energy energy = end_trial(&trial, "cpu/0");

    assert_int_equal(energy.flags, 0);
    assert_near(energy.joules, 123.456789 * 31 * 86400, 0.3);
}

static struct jtap_energy next_second(struct node *node, struct jtap_meter *reader)
{
    struct jtap_span *span = measure_for(node->machine, reader, 1);
    struct jtap_energy total = *jtap_span_total(span);

    jtap_span_free(span);
    return total;
}

/* In its first interval, a new collector has read each counter once and knows no power. */
static void a_slow_service_that_has_just_started_never_gives_zero(void **state)
{
    struct node *node = *state;

    add_counter(node->machine, "cpu/0", 100, 1e6);
    node->plan.interval_ns = 5 * JT_SECOND;
    node->plan.fast = true;
    start_service(node);

    struct jtap_meter *reader = open_reader(node);

    assert_true(isnan(next_second(node, reader).joules));
    sim_run(node->machine, 10);
    assert_near(next_second(node, reader).joules, 100, 1);
    for (int restarted = 0; restarted < 2; restarted++) {
        (restarted ? start_service : reopen_sensors)(node);
        sim_run(node->machine, 1);
        assert_near(next_second(node, reader).joules, 100, 1);
        sim_run(node->machine, 10);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        node_test(every_kind_of_machine_looks_the_same),
        node_test(bounds_hold_under_a_changing_load),
        node_test(the_public_table_is_slow_and_rounded_however_fast_the_other),
        node_test(the_table_fills_in_for_denied_sensors_only),
        node_test(an_own_power_sample_goes_before_the_table),
        node_test(an_estimate_stays_one),
        node_test(a_slow_service_that_has_just_started_never_gives_zero),
        node_test(the_jobs_gpus_are_its_own_business),
        node_test(a_part_that_the_service_cannot_read_makes_sums_partial),
        node_test(the_service_never_reads_its_own_table),
        node_test(readers_learn_of_a_counter_that_its_power_reading_contradicts),
        node_test(a_month_neither_drifts_nor_grows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
