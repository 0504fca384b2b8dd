/* The msr source on plain files, in which neighbouring registers overlap; and choosing a route. */
#include "sim/machines/rapl.h"
#include "support/check.h"
#include "support/rapl_checks.h"

#include <endian.h>
#include <errno.h>

enum {
    UNITS = 0x606,
    PACKAGE = 0x611,
    DRAM = 0x619,
    CORES = 0x639,
    PSYS = 0x64D,
    END = 0x700,
};

enum {
    SKYLAKE_SERVER = 0x55,
    KABY_LAKE = 0x9E,
};

/* The registers of one CPU. */
struct cpu {
    struct sim_machine *machine;
    unsigned exponent;
    struct sim_sensor *counters[END];
};

static long render_registers(void *context, char *bytes, size_t capacity)
{
    const struct cpu *cpu = context;

    assert_true(capacity >= END);
    memset(bytes, 0, END);
    bytes[UNITS] = 3;
    bytes[UNITS + 1] = (char)cpu->exponent;
    for (size_t address = 0; address < END; address++) {
        uint64_t raw;

        if (cpu->counters[address] && sim_sensor_read(cpu->counters[address], &raw) == 0) {
            raw = htole64(raw | UINT64_C(0xDEAD) << 32); /* the upper half is reserved */
            memcpy(bytes + address, &raw, sizeof raw);
        }
    }
    return END;
}

/* The counter starts half a second before a wrap. */
static void add_counter(struct cpu *cpu, size_t address, double watts, double unit)
{
    const char *name = sim_path(cpu->machine, "%zx-%g", address, watts);
    struct sim_sensor_spec spec = {
        .parts = {sim_part_new(cpu->machine, name, watts)},
        .period_ns = JT_MILLISECOND,
        .unit = unit,
        .modulus = UINT64_C(1) << 32,
        .start = UINT32_MAX - (uint64_t)(watts / unit / 2),
    };

    cpu->counters[address] = sim_sensor_new(cpu->machine, &spec);
}

static struct cpu *new_cpu(struct sim_machine *machine, unsigned exponent, double package_watts)
{
    struct cpu *cpu = sim_alloc(machine, sizeof *cpu);

    cpu->machine = machine;
    cpu->exponent = exponent;
    add_counter(cpu, PACKAGE, package_watts, 1.0 / (1 << exponent));
    return cpu;
}

/* Both CPUs of a die show the same registers. */
static void plug_in(struct cpu *cpu, unsigned die, const char *device)
{
    for (unsigned number = 2 * die; number < 2 * die + 2; number++)
        sim_live_file(cpu->machine, sim_path(cpu->machine, "/dev/cpu/%u/%s", number, device),
                      render_registers, cpu);
}

static void intel(struct sim_machine *machine, unsigned model, unsigned packages)
{
    sim_x86_cpus(machine, &(struct sim_x86){.family = 6, .model = model, .packages = packages});
}

static void put_register(struct sim_machine *machine, unsigned cpu, int64_t address, uint64_t value)
{
    value = htole64(value);
    sim_write_bytes(machine, sim_path(machine, "/dev/cpu/%u/msr", cpu), &value, sizeof value,
                    address);
}

static struct jtap_meter *open_server(struct sim_machine *machine, unsigned model, double dram_unit)
{
    struct cpu *cpu = new_cpu(machine, 14, 100);

    add_counter(cpu, DRAM, 10, dram_unit);
    if (model != SKYLAKE_SERVER)
        add_counter(cpu, PSYS, 2000, 1);
    plug_in(cpu, 0, "msr");
    intel(machine, model, 1);
    return open_meter(machine, NULL);
}

static void skylake_dram_has_a_fixed_unit(void **state)
{
    struct jtap_meter *meter = open_server(*state, SKYLAKE_SERVER, 0x1p-16);

    assert_string_equal(domain_names(meter), "cpu cpu/0 mem mem/0");
    assert_string_equal(channel_of(meter, "mem/0"), "msr:package-0:dram");
    assert_watts(*state, meter, "total=110 cpu/0=100 mem/0=10");
}

static void sapphire_rapids_fixes_psys_and_not_dram(void **state)
{
    assert_watts(*state, open_server(*state, 0x8F, 0x1p-14), "total=110 mem/0=10 platform=2000");
}

static void the_xeons_that_linux_leaves_to_tpmi_have_dram_too(void **state)
{
    static const unsigned models[] = {0xAD, 0xAE, 0xAF, 0xB6, 0xDD};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(models); i++) {
        struct sim_machine *machine = sim_machine_new(i);
        struct cpu *cpu = new_cpu(machine, 14, 100);

        add_counter(cpu, DRAM, 10, 0x1p-14);
        plug_in(cpu, 0, "msr_safe");
        intel(machine, models[i], 1);
        assert_watts(machine, open_meter(machine, NULL), "total=110 mem/0=10");
        sim_machine_free(machine);
    }
}

static void a_servers_psys_is_soon_seen_to_be_stuck(void **state)
{
    struct cpu *cpu = new_cpu(*state, 14, 100);

    add_counter(cpu, PSYS, 0, 1);
    plug_in(cpu, 0, "msr");
    intel(*state, 0x8F, 1);

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 1);

    assert_int_equal(energy_of(span, "platform")->flags, JTAP_FLAG_STUCK);
    jtap_span_free(span);
}

static void an_unknown_model_gets_no_guess(void **state)
{
    struct jtap_meter *meter = open_server(*state, 0xFE, 0x1p-14);

    assert_contains(source_named(meter, "msr")->reason, "model 0xFE");
    assert_null(strstr(domain_names(meter), "platform"));
    assert_watts(*state, meter, "partial total=100 mem/0=nan");
}

static void nor_does_broadwell_d(void **state)
{
    assert_watts(*state, open_server(*state, 0x56, 0x1p-16), "partial total=100 mem/0=nan");
}

static void a_client_has_the_zones_that_count(void **state)
{
    struct cpu *cpu = new_cpu(*state, 14, 15);

    add_counter(cpu, CORES, 9, 0x1p-14);
    add_counter(cpu, PSYS, 25, 0x1p-14);
    plug_in(cpu, 0, "msr_safe");
    intel(*state, KABY_LAKE, 1);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter), "cpu cpu/0 cpu/0/cores platform");
    assert_watts(*state, meter, "total=15 cpu/0/cores=9 platform=25");
}

static void silvermont_multiplies(void **state)
{
    struct cpu cpu = {.machine = *state, .exponent = 5};

    add_counter(&cpu, PACKAGE, 4, 32e-6);
    plug_in(&cpu, 0, "msr");
    intel(*state, 0x37, 1);
    assert_watts(*state, open_meter(*state, NULL), "total=4");
}

static void assert_packages_use_their_own_units(struct sim_machine *machine, bool no_sysfs)
{
    plug_in(new_cpu(machine, 14, 100), 0, "msr");
    plug_in(new_cpu(machine, 16, 70), 1, "msr");
    sim_x86_cpus(
        machine,
        &(struct sim_x86){.family = 6, .model = KABY_LAKE, .packages = 2, .no_sysfs = no_sysfs});
    assert_watts(machine, open_meter(machine, NULL), "total=170 cpu/0=100 cpu/1=70");
}

static void each_package_has_its_own_unit(void **state)
{
    assert_packages_use_their_own_units(*state, false);
}

static void cpuinfo_stands_in_for_sysfs(void **state)
{
    assert_packages_use_their_own_units(*state, true);
}

static void intels_dies_add(void **state)
{
    plug_in(new_cpu(*state, 14, 200), 0, "msr");
    plug_in(new_cpu(*state, 14, 70), 1, "msr");
    sim_x86_cpus(*state,
                 &(struct sim_x86){.family = 6, .model = KABY_LAKE, .packages = 1, .dies = 2});

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(channel_of(meter, "cpu/0/die1"), "msr:package-0-die-1");
    assert_watts(*state, meter, "total=270 cpu/0/die1=70");
}

static void amd_has_one_counter_a_package(void **state)
{
    sim_x86_cpus(*state, &(struct sim_x86){
                             .vendor = "AuthenticAMD", .family = 0x19, .packages = 2, .dies = 2});
    for (unsigned cpu = 0; cpu < 8; cpu++) {
        put_register(*state, cpu, 0xC0010299, 0x1003);
        put_register(*state, cpu, 0xC001029B, 1000);
    }

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct jtap_span *span = jtap_span_begin(meter);

    sim_stall(*state, 1);
    for (unsigned cpu = 0; cpu < 8; cpu++)
        put_register(*state, cpu, 0xC001029B, 1000 + (cpu < 4 ? 68U << 16 : 50U << 16));
    assert_int_equal(jtap_span_update(span), 0);
    assert_string_equal(domain_names(meter), "cpu cpu/0 cpu/1");
    assert_near(jtap_span_total(span)->joules, 118, 1e-9);
    jtap_span_free(span);
}

static void limits_use_the_power_unit(void **state)
{
    const uint64_t watt = 8, enabled = 0x8000;

    intel(*state, SKYLAKE_SERVER, 1);
    put_register(*state, 0, UNITS, 0xA0E03);
    put_register(*state, 0, 0x610, enabled | 150 * watt | 180 * watt << 32);
    put_register(*state, 0, 0x61C, 36 * watt);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "msr:package-0:long_term_limit"), 150, 0);
    assert_near(value_of(meter, "msr:package-0:short_term_limit"), 180, 0);
    assert_near(value_of(meter, "msr:package-0:dram:tdp"), 36, 0);
    put_register(*state, 0, 0x614, 165 * watt);
    assert_near(value_of(meter, "msr:package-0:tdp"), 165, 0);
}

static void absence_is_explained(void **state)
{
    sim_write(*state, "/dev/cpu/0/cpuid", "\n");

    const struct jtap_source_info *source = source_named(open_meter(*state, NULL), "msr");

    assert_int_equal(source->error, ENOENT);
    assert_string_equal(source->remedy, "sudo modprobe msr");

    put_register(*state, 0, END, 0); /* all registers read 0, as under a hypervisor */
    source = source_named(open_meter(*state, NULL), "msr");
    assert_int_equal(source->error, ENODEV);
    assert_contains(source->reason, "register 0x606");
}

static void a_denied_device_is_named_or_passed_over(void **state)
{
    struct cpu *cpu = new_cpu(*state, 14, 100);

    intel(*state, KABY_LAKE, 1);
    plug_in(cpu, 0, "msr_safe");
    forbid(*state, "/dev/cpu/0/msr_safe");

    const struct jtap_source_info *source = source_named(open_unprivileged(*state, NULL), "msr");

    assert_int_equal(source->error, EACCES);
    assert_contains(source->reason, "/dev/cpu/0/msr_safe: Permission denied");

    plug_in(cpu, 0, "msr");
    assert_watts(*state, open_unprivileged(*state, NULL), "total=100");
}

static void a_denied_package_makes_the_total_partial(void **state)
{
    intel(*state, KABY_LAKE, 2);
    plug_in(new_cpu(*state, 14, 100), 0, "msr");
    plug_in(new_cpu(*state, 14, 70), 1, "msr");
    forbid(*state, "/dev/cpu/0/msr");
    assert_watts(*state, open_unprivileged(*state, NULL), "partial total=70 cpu/0=nan cpu/1=70");
}

/* Returns powercap's view of the package, which can fail by itself. */
static struct sim_sensor *two_routes(struct sim_machine *machine)
{
    struct sim_zone zone = {
        .folder = "intel-rapl:0", .name = "package-0", .part = sim_part_new(machine, "cpu0", 100)};

    intel(machine, KABY_LAKE, 1);
    plug_in(new_cpu(machine, 14, 100), 0, "msr");
    return sim_powercap_zone(machine, &zone);
}

static void the_best_route_is_used_once(void **state)
{
    two_routes(*state);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(channel_of(meter, "cpu/0"), "powercap:intel-rapl:0");
    assert_int_equal(source_named(meter, "msr")->state, JTAP_SOURCE_STANDBY);
    assert_watts(*state, meter, "total=100");
}

static void a_denied_route_gives_way(void **state)
{
    two_routes(*state);
    forbid(*state, "/sys/class/powercap/intel-rapl:0/energy_uj");

    struct jtap_meter *meter = open_unprivileged(*state, NULL);

    assert_string_equal(channel_of(meter, "cpu/0"), "msr:package-0");
    assert_watts(*state, meter, "total=100");
}

static void a_route_that_fails_is_replaced(void **state)
{
    struct sim_sensor *powercap = two_routes(*state);
    struct jtap_span *span = jtap_span_begin(open_meter(*state, NULL));

    sim_run(*state, 5);
    sim_sensor_fail(powercap, -EIO);
    sim_run(*state, 55);
    assert_int_equal(jtap_span_update(span), 0);
    assert_string_equal(energy_of(span, "cpu/0")->channel, "msr:package-0");
    assert_bounds(jtap_span_total(span), 6000);
    assert_true(jtap_span_total(span)->coverage > 0.9);
    jtap_span_free(span);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(skylake_dram_has_a_fixed_unit),
        machine_test(sapphire_rapids_fixes_psys_and_not_dram),
        cmocka_unit_test(the_xeons_that_linux_leaves_to_tpmi_have_dram_too),
        machine_test(a_servers_psys_is_soon_seen_to_be_stuck),
        machine_test(an_unknown_model_gets_no_guess),
        machine_test(nor_does_broadwell_d),
        machine_test(a_client_has_the_zones_that_count),
        machine_test(silvermont_multiplies),
        machine_test(each_package_has_its_own_unit),
        machine_test(cpuinfo_stands_in_for_sysfs),
        machine_test(intels_dies_add),
        machine_test(amd_has_one_counter_a_package),
        machine_test(limits_use_the_power_unit),
        machine_test(absence_is_explained),
        machine_test(a_denied_device_is_named_or_passed_over),
        machine_test(a_denied_package_makes_the_total_partial),
        machine_test(the_best_route_is_used_once),
        machine_test(a_denied_route_gives_way),
        machine_test(a_route_that_fails_is_replaced),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
