/* HPE Cray's pm_counters: the trees of four kinds of node, scans, stamps and restarts. */
#include "sim/machines/cray.h"
#include "library/sources/common/pm_counters.h"
#include "sim/machines/gpus.h"
#include "support/check.h"

#include <errno.h>
#include <stdio.h>

struct expected {
    const char *domain;
    double watts;
    const char *channel; /* NULL for a sum */
    unsigned flags;
};

static void check_tree(struct sim_machine *machine, struct jtap_meter *meter,
                       const struct expected *tree)
{
    struct jtap_span *span = measure_for(machine, meter, 20);

    assert_string_equal(jtap_meter_basis(meter)->name, "node");
    assert_bounds(jtap_span_total(span), 20 * tree->watts);
    assert_true(jtap_span_total(span)->plus_minus < 0.02 * 20 * tree->watts);
    for (; tree->domain; tree++) {
        const struct jtap_energy *energy = energy_of(span, tree->domain);

        assert_bounds(energy, 20 * tree->watts);
        assert_string_equal(energy->channel ? energy->channel : "",
                            tree->channel ? tree->channel : "");
        assert_int_equal(energy->flags, tree->flags);
    }
    jtap_span_free(span);
}

static struct sim_cray *plain_node(struct sim_machine *machine, bool dated)
{
    struct sim_sensor_spec node = {.parts = {sim_part_new(machine, "all", 1000)}};

    return sim_cray_node(machine, dated, &node);
}

static struct sim_sensor *add_part(struct sim_cray *cray, const char *stem, double watts)
{
    struct sim_sensor_spec part = {.parts = {sim_part_new(cray->machine, stem, watts)}};

    return sim_cray_part(cray, stem, &part);
}

static void a_controller_that_has_stopped_scanning_is_stuck(void **state)
{
    static const char *const files[][2] = {{"energy", "900000 J"},        {"power", "400 W"},
                                           {"memory_energy", "180000 J"}, {"memory_power", "80 W"},
                                           {"accel0_energy", "4500 J"},   {"accel0_power", "200 W"},
                                           {"freshness", "12895022"}};
    static const char *const domains[] = {"node", "mem", "gpu/0"};

    for (size_t i = 0; i < JT_COUNT(files); i++)
        sim_write(*state, sim_path(*state, SIM_PM_COUNTERS "%s", files[i][0]), "%s\n", files[i][1]);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 1);

    for (size_t i = 0; i < JT_COUNT(domains); i++) {
        assert_true(isnan(energy_of(span, domains[i])->joules));
        assert_int_equal(energy_of(span, domains[i])->flags, JTAP_FLAG_STUCK);
    }
    jtap_span_free(span);
}

static void ex_counts_each_card_and_the_cpu_once(void **state)
{
    static const struct expected tree[] = {
        {"node", 2000, "cray:energy", 0},
        {"cpu", 140, "cray:cpu_energy", 0},
        {"cpu/0", 140, "powercap:intel-rapl:0", 0},
        {"mem", 75, "cray:memory_energy", 0},
        {"gpu", 1720, NULL, 0},
        {"gpu/0", 370, "cray:accel0_energy", 0},
        {"gpu/1", 370, "cray:accel0_energy.die1", JTAP_FLAG_SHARED},
        {"gpu/6", 490, "cray:accel3_energy", 0},
        {"gpu/7", 490, "cray:accel3_energy.die1", JTAP_FLAG_SHARED},
        {"other", 65, NULL, 0},
        {0},
    };

    sim_build(*state, "cray_ex");
    check_tree(*state, open_meter(*state, NULL), tree);
}

static void xc_takes_its_parts_from_rapl_and_has_no_gpu(void **state)
{
    static const struct expected tree[] = {
        {"node", 330, "cray:energy", 0},
        {"cpu", 230, NULL, 0},
        {"mem", 38, NULL, 0},
        {"other", 62, NULL, 0},
        {0},
    };

    sim_build(*state, "cray_xc");

    struct jtap_meter *meter = open_meter(*state, NULL);

    check_tree(*state, meter, tree);
    assert_null(strstr(domain_names(meter), "gpu"));
    assert_near(value_of(meter, "cray:accel_energy"), 0, 0);
}

static void gh200_has_a_counter_for_each_cpu_and_gpu(void **state)
{
    static const struct expected tree[] = {
        {"node", 2300, "cray:energy", 0},
        {"cpu", 300, "cray:cpu_energy", 0},
        {"cpu/2", 80, "cray:cpu2_energy", 0},
        {"gpu", 1720, NULL, 0},
        {"gpu/3", 460, "cray:accel3_energy", 0},
        {"other", 280, NULL, 0},
        {0},
    };

    sim_build(*state, "cray_gh200");
    check_tree(*state, open_meter(*state, NULL), tree);
}

static void without_a_pci_tree_each_counter_is_a_gpu(void **state)
{
    static const struct expected tree[] = {
        {"node", 1000, "cray:energy", 0},
        {"gpu", 500, NULL, 0},
        {"gpu/1", 300, "cray:accel1_energy", 0},
        {"other", 400, NULL, 0},
        {0},
    };
    struct sim_cray *cray = plain_node(*state, true);

    add_part(cray, "cpu_", 100);
    add_part(cray, "accel0_", 200);
    add_part(cray, "accel1_", 300);
    sim_cray_empty_slot(cray, "accel2_");
    check_tree(*state, open_meter(*state, NULL), tree);
}

static void mi300a_counters_are_modules(void **state)
{
    static const struct expected tree[] = {
        {"node", 1000, "cray:energy", 0},
        {"module/1", 450, "cray:accel1_energy", 0},
        {"other", 150, NULL, 0},
        {0},
    };
    struct sim_cray *cray = plain_node(*state, true);

    add_part(cray, "accel0_", 400);
    add_part(cray, "accel1_", 450);
    sim_write(*state, SIM_PM_COUNTERS "overshoot_energy", "3951201 J 7810213855886 us\n");
    check_tree(*state, open_meter(*state, NULL), tree);

    sim_gpu_device(*state, SIM_GPU_MI300A, "0000:02:00.0");
    sim_gpu_device(*state, SIM_GPU_MI300A, "0001:02:00.0");
    check_tree(*state, open_meter(*state, NULL), tree);
}

static void counters_that_do_not_fit_the_gpus_are_not_summed(void **state)
{
    struct sim_cray *cray = plain_node(*state, true);

    add_part(cray, "accel0_", 200);
    add_part(cray, "accel1_", 300);
    sim_gpu_device(*state, SIM_GPU_NVIDIA, "0000:41:00.0");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_contains(domain_names(meter), "sensor/accel0 sensor/accel1");
    assert_contains(source_named(meter, "cray")->reason, "2 accelerator counters do not fit 1");
}

static void caps_and_bookkeeping_are_channels(void **state)
{
    double value;

    sim_build(*state, "cray_ex");
    sim_write(*state, SIM_PM_COUNTERS "new_in_version_9", "7\n");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "cray:power_cap"), 0, 0);
    sim_write(*state, SIM_PM_COUNTERS "power_cap", "2500 W\n");
    sim_write(*state, SIM_PM_COUNTERS "generation", "2\n");
    sim_run(*state, 0.2);
    assert_near(value_of(meter, "cray:power_cap"), 2500, 0);
    assert_near(value_of(meter, "cray:generation"), 2, 0);
    assert_near(value_of(meter, "cray:cpu0_temp"), 48, 0);
    assert_near(value_of(meter, "cray:new_in_version_9"), 7, 0);
    assert_near(value_of(meter, "cray:power"), 2000, 1);

    const struct jtap_channel_info *cap = jtap_meter_read(meter, "cray:accel2_power_cap", &value);

    assert_near(value, 560, 0);
    assert_string_equal(cap->unit, "W");
    assert_int_equal(cap->kind, JTAP_KIND_GAUGE);
}

static void a_garbled_counter_gives_way_to_its_power(void **state)
{
    static const char *const lines[] = {
        "", "N/A\n", "-1 J\n", "12.5 J\n", "12 kJ\n", "12 W\n", "99999999999999999999 J\n"};

    plain_node(*state, true);
    sim_write(*state, SIM_PM_COUNTERS "cpu_power", "100 W\n");
    for (size_t i = 0; i < JT_COUNT(lines); i++) {
        sim_write(*state, SIM_PM_COUNTERS "cpu_energy", "%s", lines[i]);

        struct jtap_meter *meter = open_meter(*state, NULL);
        struct jtap_span *span = measure_for(*state, meter, 2);

        assert_string_equal(energy_of(span, "cpu")->channel, "cray:cpu_power");
        assert_bounds(energy_of(span, "cpu"), 200);
        assert_bounds(energy_of(span, "node"), 2000);
        assert_contains(source_named(meter, "cray")->reason, "cpu_energy");
        jtap_span_free(span);
    }
}

/* The total of 4 s at 1,000 W, halfway through which `startup` changes. */
static struct jtap_energy across_startup(struct sim_machine *machine, const uint64_t *new_count)
{
    struct sim_cray *cray = plain_node(machine, true);
    struct jtap_span *span = jtap_span_begin(open_meter(machine, NULL));

    sim_run(machine, 2);
    cray->startup++;
    if (new_count)
        sim_sensor_set(cray->energy, *new_count);
    sim_run(machine, 2);
    jtap_span_update(span);

    struct jtap_energy total = *jtap_span_total(span);

    jtap_span_free(span);
    assert_bounds(&total, 4000);
    assert_near(total.joules, 4000, 200);
    return total;
}

static void a_startup_that_zeroes_the_count_is_a_reset(void **state)
{
    assert_true(across_startup(*state, &(uint64_t){0}).flags & JTAP_FLAG_RESET);
}

static void a_startup_that_moves_the_count_up_is_a_reset(void **state)
{
    assert_true(across_startup(*state, &(uint64_t){5000000000}).flags & JTAP_FLAG_RESET);
}

static void a_startup_that_leaves_the_count_is_none(void **state)
{
    assert_int_equal(across_startup(*state, NULL).flags, 0);
}

/* Spans with a change of load inside, on a controller whose clock is this far ahead. */
static double mean_error_with_clock(int64_t offset_ns, bool dated)
{
    struct sim_machine *machine = sim_machine_new(7);
    struct sim_part *part;
    double sum = 0;

    plain_node(machine, dated)->clock_offset_ns = offset_ns;
    part = sim_part(machine, "all");

    struct jtap_meter *meter = open_meter(machine, NULL);

    for (int i = 0; i < 20; i++) {
        sim_run(machine, sim_random(machine, 0.5, 1));

        double before = sim_part_joules(part);
        struct jtap_span *span = jtap_span_begin(meter);

        sim_run(machine, 1);
        sim_part_set_watts(part, sim_random(machine, 500, 3000));
        sim_run(machine, sim_random(machine, 0.5, 1));
        jtap_span_update(span);
        assert_bounds_within(jtap_span_total(span), sim_part_joules(part) - before, 0.1 * 3000);
        sum += fabs(jtap_span_total(span)->joules - (sim_part_joules(part) - before));
        jtap_span_free(span);
    }
    sim_machine_free(machine);
    return sum / 20;
}

static void stamps_sharpen_a_span_unless_their_clock_is_off(void **state)
{
    double undated = mean_error_with_clock(0, false);

    (void)state;
    assert_true(mean_error_with_clock(0, true) < undated / 4);
    assert_near(mean_error_with_clock(3600 * JT_SECOND, true), undated, 0);
    assert_near(mean_error_with_clock(-3600 * JT_SECOND, true), undated, 0);
}

/* As under `jouletap run`: the first value was scanned before the meter opened. */
static void a_span_may_begin_with_the_first_dated_reading(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 50; seed++) {
        struct sim_machine *machine = sim_machine_new(seed);

        plain_node(machine, true);
        sim_stall(machine, 1);

        struct jtap_span *span = measure_for(machine, open_meter(machine, NULL), 1.25);

        assert_bounds(jtap_span_total(span), 1250);
        assert_near(jtap_span_total(span)->joules, 1250, 5);
        jtap_span_free(span);
        sim_machine_free(machine);
    }
}

/* ---- Scans that overtake the reader --------------------------------------------------------- */

/* Every file holds the number of the scan, and a scan ends after every so many reads. */
struct scanner {
    unsigned reads, reads_per_scan;
};

static int scanned_number(struct jtap_file *file, uint64_t *value)
{
    struct scanner *scanner = (void *)file;

    *value = 1 + scanner->reads++ / scanner->reads_per_scan;
    return 0;
}

static long scanned_line(struct jtap_file *file, void *bytes, size_t size, int64_t offset)
{
    uint64_t scan;

    (void)offset;
    scanned_number(file, &scan);
    return snprintf(bytes, size, "%u J\n", (unsigned)scan);
}

static int64_t no_time(struct jtap_probe *probe)
{
    (void)probe;
    return 0;
}

/* Reads three counters, and tells whether they come from one scan. */
static bool read_three(struct scanner *scanner)
{
    struct jtap_probe probe = {
        .read_bytes = scanned_line, .read_number = scanned_number, .now_ns = no_time};
    struct jt_pm_node node = {.freshness = (void *)scanner};
    struct jt_pm_counter counter = {.file = (void *)scanner};
    struct jtap_reading readings[3] = {
        {.handle = &counter}, {.handle = &counter}, {.handle = &counter}};

    jt_pm_read(&probe, &node, readings, JT_COUNT(readings));
    assert_int_equal(readings[2].status, 0);
    return readings[0].value == readings[2].value;
}

static void values_come_from_one_scan(void **state)
{
    (void)state;
    for (unsigned phase = 0; phase < 20; phase++)
        assert_true(read_three(&(struct scanner){phase, 20}));
}

static void scans_that_never_pause_end_the_retries(void **state)
{
    struct scanner scanner = {0, 1};

    (void)state;
    assert_false(read_three(&scanner));
    assert_int_equal(scanner.reads, 1 + 3 * 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_controller_that_has_stopped_scanning_is_stuck),
        machine_test(ex_counts_each_card_and_the_cpu_once),
        machine_test(xc_takes_its_parts_from_rapl_and_has_no_gpu),
        machine_test(gh200_has_a_counter_for_each_cpu_and_gpu),
        machine_test(without_a_pci_tree_each_counter_is_a_gpu),
        machine_test(mi300a_counters_are_modules),
        machine_test(counters_that_do_not_fit_the_gpus_are_not_summed),
        machine_test(caps_and_bookkeeping_are_channels),
        machine_test(a_garbled_counter_gives_way_to_its_power),
        machine_test(a_startup_that_zeroes_the_count_is_a_reset),
        machine_test(a_startup_that_moves_the_count_up_is_a_reset),
        machine_test(a_startup_that_leaves_the_count_is_none),
        cmocka_unit_test(stamps_sharpen_a_span_unless_their_clock_is_off),
        cmocka_unit_test(a_span_may_begin_with_the_first_dated_reading),
        cmocka_unit_test(values_come_from_one_scan),
        cmocka_unit_test(scans_that_never_pause_end_the_retries),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
