/* POWER9's binary export: the tree, damaged files, and reads that race the controller. */
#include "sim/machines/occ.h"
#include "library/sources/common/occ_export.h"
#include "sim/machines/gpus.h"
#include "support/check.h"
#include "support/rapl_checks.h"

#include <errno.h>

#define SECOND_CHIP SIM_OCC_BLOCK_SIZE
#define ENTRY(index) (SIM_OCC_TABLE + (index)*SIM_OCC_ENTRY_SIZE)

static const struct {
    const char *domain;
    double watts;
} power9_tree[] = {
    {"node", 2025},       {"cpu", 256},  {"cpu/0", 157},      {"cpu/0/cores", 113},
    {"cpu/0/uncore", 12}, {"cpu/1", 99}, {"cpu/1/cores", 62}, {"cpu/1/uncore", 12},
    {"mem", 79},          {"mem/0", 41}, {"mem/1", 38},       {"module/0", 705},
    {"module/1", 795},    {"gpu", 1500}, {"other", 190},
};

static void check_power9_tree(struct sim_machine *machine, struct jtap_meter *meter)
{
    struct jtap_span *span = measure_for(machine, meter, 10);

    for (size_t i = 0; i < JT_COUNT(power9_tree); i++) {
        const struct jtap_energy *energy = energy_of(span, power9_tree[i].domain);

        assert_bounds(energy, 10 * power9_tree[i].watts);
        assert_int_equal(energy->flags, 0);
    }
    assert_string_equal(jtap_meter_basis(meter)->name, "node");
    assert_bounds(jtap_span_total(span), 20250);
    assert_true(jtap_span_total(span)->plus_minus < 0.02 * 20250);
    jtap_span_free(span);
}

static const char *covers_of(struct jtap_meter *meter, const char *channel)
{
    double value;
    const struct jtap_channel_info *info = jtap_meter_read(meter, channel, &value);

    assert_non_null(info);
    return info->covers;
}

static void the_export_alone_gives_the_true_tree(void **state)
{
    sim_build(*state, "power9_occ");
    check_power9_tree(*state, open_meter(*state, NULL));
}

static void beside_hwmon_each_rail_counts_once(void **state)
{
    sim_build(*state, "power9_both");

    struct jtap_meter *meter = open_meter(*state, NULL);

    check_power9_tree(*state, meter);
    assert_string_equal(channel_of(meter, "cpu/1"), "occ:1.PWRPROC.energy");
    check_power9_tree(*state, open_meter(*state, &(struct jtap_options){.sources = "hwmon"}));
}

static void samples_and_temperatures_are_channels(void **state)
{
    double value;

    sim_build(*state, "power9_occ");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "occ:1.PWRVDD.power"), 62, 1);
    assert_near(value_of(meter, "occ:0.PWRAPSSCH15.power"), 2025, 1);
    assert_near(value_of(meter, "occ:1.TEMPC2.temperature"), 36, 0);
    /* Rails that are not wired, and cores that are not there. */
    assert_null(jtap_meter_read(meter, "occ:0.PWRAPSSCH0.power", &value));
    assert_null(jtap_meter_read(meter, "occ:0.TEMPC1.temperature", &value));
}

static void add_gpus(struct sim_machine *machine, const int *nodes, size_t count)
{
    sim_write(machine, "/sys/devices/system/node/has_cpu", "0,8\n");
    for (size_t i = 0; i < count; i++) {
        const char *device =
            sim_gpu_device(machine, SIM_GPU_NVIDIA, sim_path(machine, "0004:0%zu:00.0", i));

        sim_write(machine, sim_path(machine, "%s/numa_node", device), "%d\n", nodes[i]);
    }
}

static void gpus_belong_to_the_socket_of_their_numa_node(void **state)
{
    sim_power9_occ(*state);
    add_gpus(*state, (int[]){0, 8, 8, 8}, 4);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(covers_of(meter, "occ:0.PWRGPU.energy"), "gpu/0");
    assert_string_equal(covers_of(meter, "occ:1.PWRGPU.energy"), "gpu/1,gpu/2,gpu/3");
}

static void without_numa_nodes_gpus_are_split_evenly(void **state)
{
    sim_power9_occ(*state);
    add_gpus(*state, (int[]){-1, -1, -1, -1}, 4);
    assert_string_equal(covers_of(open_meter(*state, NULL), "occ:1.PWRGPU.energy"), "gpu/2,gpu/3");
}

static void gpus_that_fit_no_socket_are_shown_and_not_summed(void **state)
{
    sim_power9_occ(*state);
    add_gpus(*state, (int[]){-1, -1, -1}, 3);

    const char *domains = domain_names(open_meter(*state, NULL));

    assert_contains(domains, "sensor/socket1-gpus");
    assert_null(strstr(domains, "module"));
}

static void a_restart_of_the_controllers_is_a_reset(void **state)
{
    struct sim_occ *occ = sim_power9_occ(*state);
    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 2);
    sim_occ_restart(occ);
    sim_run(*state, 2);
    jtap_span_update(span);
    assert_bounds(jtap_span_total(span), 4 * 2025);
    assert_near(jtap_span_total(span)->joules, 4 * 2025, 250);
    assert_true(jtap_span_total(span)->flags & JTAP_FLAG_RESET);
    jtap_span_free(span);
}

static void a_group_switched_off_for_a_while_loses_nothing(void **state)
{
    struct sim_occ *occ = sim_power9_occ(*state);
    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 1);
    sim_occ_damage(occ, SIM_OCC_PING + 1, SIM_OCC_BLOCK_SIZE - SIM_OCC_PING - 1, 0);
    sim_run(*state, 1);
    sim_occ_damage(occ, 0, 0, 0);
    sim_run(*state, 1);
    jtap_span_update(span);
    assert_near(jtap_span_total(span)->joules, 3 * 2025, 0.041 * 2025);
    assert_int_equal(jtap_span_total(span)->flags, 0);
    jtap_span_free(span);
}

static void check_second_cpu_is_lost(struct sim_machine *machine, const char *reason)
{
    sim_run(machine, 0.1);

    struct jtap_meter *meter = open_meter(machine, NULL);
    struct jtap_span *span = measure_for(machine, meter, 1);

    assert_contains(source_named(meter, "occ")->reason, "occ_inband_sensors: chip 1");
    assert_contains(source_named(meter, "occ")->reason, reason);
    assert_bounds(energy_of(span, "node"), 2025);
    assert_bounds(energy_of(span, "cpu/0"), 157);
    assert_true(isnan(energy_of(span, "cpu/1")->joules));
    assert_true(energy_of(span, "cpu")->flags & JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
}

static void without_a_rate_the_samples_are_integrated(void **state)
{
    sim_occ_damage(sim_power9_occ(*state), ENTRY(SIM_OCC_PWRPROC) + 22, 4, 0);
    sim_run(*state, 0.1);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(channel_of(meter, "cpu/0"), "occ:0.PWRPROC.power");
    assert_contains(source_named(meter, "occ")->reason, "scale or rate");
}

static void damage_costs_one_chip_at_most(void **state)
{
    static const struct {
        size_t offset, size;
        uint8_t byte;
        const char *reason;
    } cases[] = {
        {0, 1, 0, "not marked valid"},
        {1, 1, 2, "unknown version"},
        {4, 1, 2, "unknown version"},
        {13, 1, 64, "unknown version"},
        {2, 2, 0xff, "table of sensors lies outside"},
        {20, 4, 0xff, "readings lie outside"},
        {SIM_OCC_PING, SIM_OCC_PONG - SIM_OCC_PING + 1, 0, "neither buffer"},
        {ENTRY(SIM_OCC_PWRPROC), 16, 0xff, "name is garbled"},
        {ENTRY(SIM_OCC_PWRPROC) + 26, 4, 0, "scale or rate"},
        {ENTRY(SIM_OCC_PWRPROC) + 29, 1, 0x7f, "scale or rate"},
        {ENTRY(SIM_OCC_PWRPROC) + 34, 1, 9, "unknown layout"},
        {ENTRY(SIM_OCC_PWRPROC) + 35, 4, 0xff, "outside the buffer"},
    };
    struct sim_occ *occ = sim_power9_occ(*state);

    for (size_t i = 0; i < JT_COUNT(cases); i++) {
        sim_occ_damage(occ, SECOND_CHIP + cases[i].offset, cases[i].size, cases[i].byte);
        check_second_cpu_is_lost(*state, cases[i].reason);
    }
}

static void a_short_file_costs_the_chip_that_it_cuts(void **state)
{
    static const size_t lengths[] = {10, ENTRY(50), SIM_OCC_PING + 100, SIM_OCC_PONG + 100};
    struct sim_occ *occ = sim_power9_occ(*state);

    for (size_t i = 0; i < JT_COUNT(lengths); i++) {
        sim_occ_truncate(occ, SECOND_CHIP + lengths[i]);
        check_second_cpu_is_lost(*state, "ends early");
    }
}

static void no_bytes_in_one_block_harm_the_other(void **state)
{
    for (unsigned trial = 0; trial < 100; trial++) {
        struct sim_machine *machine = sim_machine_new(trial);
        double offset =
            trial % 2 ? sim_random(*state, 0, 24)
                      : sim_random(*state, ENTRY(SIM_OCC_PWRPROC - 1), ENTRY(SIM_OCC_PWRVDD + 1));

        sim_occ_damage(sim_power9_occ(machine), SECOND_CHIP + (size_t)offset,
                       (size_t)sim_random(*state, 1, 6), (uint8_t)sim_random(*state, 0, 256));
        sim_stall(machine, 0.05);
        assert_near(value_of(open_meter(machine, NULL), "occ:0.PWRPROC.power"), 157, 1);
        sim_machine_free(machine);
    }
}

static void a_lost_first_chip_does_not_renumber_the_second(void **state)
{
    sim_occ_damage(sim_power9_occ(*state), 0, SIM_OCC_BLOCK_SIZE, 0);
    sim_run(*state, 0.1);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = measure_for(*state, meter, 1);

    assert_contains(source_named(meter, "occ")->reason, "chip 0: its block is blank");
    assert_bounds(energy_of(span, "cpu/1"), 99);
    assert_true(jtap_span_total(span)->flags & JTAP_FLAG_PARTIAL);
    jtap_span_free(span);
}

static void an_export_for_root_alone_has_a_remedy(void **state)
{
    sim_write(*state, SIM_OCC_EXPORT, "secret");
    forbid(*state, SIM_OCC_EXPORT);

    const struct jtap_source_info *source = source_named(open_unprivileged(*state, NULL), "occ");

    assert_int_equal(source->state, JTAP_SOURCE_OFF);
    assert_int_equal(source->error, EACCES);
    assert_contains(source->reason, SIM_OCC_EXPORT);
    assert_contains(source->remedy, "chmod");
}

/* ---- A controller that writes a few bytes at a time, between and during reads ---------------- */

enum {
    RACE_SIZE = 2 * JT_OCC_RECORD_SIZE,
    RACE_BUFFER = 1 + RACE_SIZE,
    RACE_CYCLE = RACE_SIZE + 2, /* clear the flag, write each byte, set the flag */
};

struct race {
    struct jtap_probe probe;
    struct sim_machine *machine;
    uint8_t memory[2 * RACE_BUFFER];
    unsigned steps;
};

/* Every byte of a whole buffer holds the number of its cycle. */
static void controller_run(struct race *race, unsigned steps)
{
    for (; steps > 0; steps--, race->steps++) {
        unsigned cycle = race->steps / RACE_CYCLE, place = race->steps % RACE_CYCLE;
        uint8_t *buffer = race->memory + (size_t)(cycle % 2) * RACE_BUFFER;

        if (place == 0 || place == RACE_CYCLE - 1)
            buffer[0] = place != 0;
        else
            buffer[place] = (uint8_t)cycle;
    }
}

static long read_while_racing(struct jtap_file *file, void *bytes, size_t size, int64_t offset)
{
    struct race *race = (void *)file;
    bool held_up = sim_random(race->machine, 0, 1) < 0.1;

    controller_run(race, (unsigned)sim_random(race->machine, 0, held_up ? 3 * RACE_CYCLE : 5));
    memcpy(bytes, race->memory + offset, size);
    return (long)size;
}

static void records_are_never_torn(void **state)
{
    unsigned successes = 0;

    for (int trial = 0; trial < 5000; trial++) {
        struct race race = {.probe.read_bytes = read_while_racing, .machine = *state};
        struct jt_occ_chip chip = {&race.probe, (void *)&race, .buffers = {0, RACE_BUFFER}};
        uint8_t bytes[RACE_SIZE];

        controller_run(&race, (unsigned)sim_random(*state, 4 * RACE_CYCLE, 6 * RACE_CYCLE));

        unsigned newest_before = race.steps / RACE_CYCLE - 1;
        int status = jt_occ_read_records(&chip, 1, bytes, sizeof bytes);

        if (status == -EAGAIN)
            continue;
        assert_int_equal(status, 0);
        assert_memory_equal(bytes, bytes + 1, sizeof bytes - 1);
        assert_true(bytes[0] >= newest_before);
        successes++;
    }
    assert_true(successes > 4500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(the_export_alone_gives_the_true_tree),
        machine_test(beside_hwmon_each_rail_counts_once),
        machine_test(samples_and_temperatures_are_channels),
        machine_test(gpus_belong_to_the_socket_of_their_numa_node),
        machine_test(without_numa_nodes_gpus_are_split_evenly),
        machine_test(gpus_that_fit_no_socket_are_shown_and_not_summed),
        machine_test(a_restart_of_the_controllers_is_a_reset),
        machine_test(a_group_switched_off_for_a_while_loses_nothing),
        machine_test(without_a_rate_the_samples_are_integrated),
        machine_test(damage_costs_one_chip_at_most),
        machine_test(a_short_file_costs_the_chip_that_it_cuts),
        machine_test(no_bytes_in_one_block_harm_the_other),
        machine_test(a_lost_first_chip_does_not_renumber_the_second),
        machine_test(an_export_for_root_alone_has_a_remedy),
        machine_test(records_are_never_torn),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
