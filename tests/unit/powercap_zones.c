/* Where powercap's zones go in the tree, and what is said of those that cannot be read. */
#include "sim/machines/rapl.h"
#include "support/check.h"
#include "support/rapl_checks.h"

#include <errno.h>
#include <sched.h>

#define POWERCAP "/sys/class/powercap/"

static struct sim_sensor *zone(struct sim_machine *machine, const char *folder, const char *name,
                               double watts)
{
    struct sim_zone spec = {
        .folder = folder,
        .name = name,
        .part = sim_part_new(machine, sim_path(machine, "%s-%g", name, watts), watts)};

    return sim_powercap_zone(machine, &spec);
}

static void mirror(struct sim_machine *machine, const char *folder, const char *name,
                   struct sim_sensor *sensor)
{
    sim_powercap_zone(machine,
                      &(struct sim_zone){.folder = folder, .name = name, .mirrors = sensor});
}

static void psys_and_subzones_are_shown_and_not_added(void **state)
{
    sim_build(*state, "psys_laptop");
    assert_watts(*state, open_meter(*state, NULL),
                 "total=3.78 cpu/0=3.78 cpu/0/cores=0.84 cpu/0/uncore=0.21 platform=9.61");
}

static void a_containers_mask_is_named_with_the_mount_that_helps(void **state)
{
    sim_symlink(*state, POWERCAP "intel-rapl:0",
                "../../devices/virtual/powercap/intel-rapl/intel-rapl:0");

    const struct jtap_source_info *source = source_named(open_meter(*state, NULL), "powercap");

    assert_int_equal(source->error, EACCES);
    assert_contains(source->reason, "/sys/devices/virtual/powercap is masked");
    assert_contains(source->remedy, "/sys/devices/virtual/powercap/intel-rapl:/sys/class/powercap");
}

static void that_mount_gives_the_zones_in_their_parents(void **state)
{
    sim_build(*state, "container");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_watts(*state, meter, "total=110 cpu/0=100 mem/0=10");
    assert_near(value_of(meter, "powercap:intel-rapl:0:0:long_term_limit"), 30, 0);
}

static void arms_zones_are_shown_under_their_names(void **state)
{
    sim_build(*state, "scmi");

    struct jtap_span *span = measure_for(*state, open_meter(*state, NULL), 10);

    assert_near(energy_of(span, "sensor/arm-scmi:0.SOC")->watts, 12, 1e-6);
    assert_near(energy_of(span, "sensor/arm-scmi:0:0.BIG")->watts, 7, 1e-6);
    jtap_span_free(span);
}

static void two_sockets_add_up(void **state)
{
    sim_build(*state, "two_sockets");
    assert_watts(*state, open_meter(*state, NULL),
                 "total=220 cpu=200 mem=20 cpu/1=100 mem/1=10 cpu/1/cores=60");
}

static void mmio_is_the_same_package(void **state)
{
    mirror(*state, "intel-rapl-mmio:0", "package-0", zone(*state, "intel-rapl:0", "package-0", 30));

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter), "cpu cpu/0");
    assert_string_equal(channel_of(meter, "cpu/0"), "powercap:intel-rapl:0");
    assert_watts(*state, meter, "total=30");
}

static void sockets_follow_package_ids_not_folders(void **state)
{
    zone(*state, "intel-rapl:0", "psys", 900);
    zone(*state, "intel-rapl:1", "package-10", 30);
    zone(*state, "intel-rapl:1:0", "dram", 3);
    zone(*state, "intel-rapl:10", "package-2", 20);
    zone(*state, "intel-rapl:10:0", "dram", 2);
    zone(*state, "intel-rapl:a", "package-1", 10);
    zone(*state, "intel-rapl:b", "psys-2", 800);
    assert_watts(*state, open_meter(*state, NULL),
                 "total=65 cpu/0=10 cpu/1=20 cpu/2=30 mem/1=2 mem/2=3 platform=900 "
                 "sensor/intel-rapl:b=800");
}

static void mirrored_dies_count_once(void **state)
{
    mirror(*state, "intel-rapl:1", "package-0-die-1",
           zone(*state, "intel-rapl:0", "package-0-die-0", 68));

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter), "cpu cpu/0");
    assert_watts(*state, meter, "total=68 cpu/0=68");
}

static void independent_dies_add(void **state)
{
    zone(*state, "intel-rapl:0", "package-0-die-0", 68);
    zone(*state, "intel-rapl:1", "package-0-die-1", 68);
    zone(*state, "intel-rapl:1:0", "core", 40);
    zone(*state, "intel-rapl:1:1", "dram", 7);
    assert_watts(*state, open_meter(*state, NULL),
                 "total=143 cpu/0=136 cpu/0/die1=68 cpu/0/die1/cores=40 mem/0/die1=7 mem/0=7");
}

static void dram_alone_is_in_the_total(void **state)
{
    sim_rapl_socket(*state, 0, 100, 10);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter), "cpu cpu/0 mem mem/0");
    assert_watts(*state, meter, "total=110");
}

static void amds_core_zone_is_one_core(void **state)
{
    sim_x86_cpus(*state,
                 &(struct sim_x86){.vendor = "AuthenticAMD", .family = 0x17, .packages = 1});
    mirror(*state, "intel-rapl:1", "package-0-die-1",
           zone(*state, "intel-rapl:0", "package-0-die-0", 68));
    zone(*state, "intel-rapl:0:0", "core", 2);
    zone(*state, "intel-rapl:1:0", "core", 3);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_null(strstr(domain_names(meter), "cores"));
    assert_watts(*state, meter, "total=68 sensor/cpu0-one-core=2 sensor/cpu0-die1-one-core=3");
}

static void unknown_zones_are_never_summed(void **state)
{
    sim_rapl_socket(*state, 0, 100, 0);
    zone(*state, "intel-rapl:0:0", "hbm", 5);
    zone(*state, "intel-rapl:1", "package-x", 6);
    zone(*state, "intel-rapl:1:0", "dram", 7);
    zone(*state, "intel-rapl:2", "package-99999999999", 8);
    zone(*state, "intel-rapl:3", "", 9);

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_contains(source_named(meter, "powercap")->reason, "intel-rapl:3/name");
    assert_watts(*state, meter,
                 "total=100 sensor/intel-rapl:0:0=5 sensor/intel-rapl:1=6 sensor/intel-rapl:1:0=7 "
                 "sensor/intel-rapl:2=8 sensor/intel-rapl:3=9");
}

static void zones_may_be_links_as_in_sysfs(void **state)
{
    const char *folder = "../../devices/virtual/powercap/intel-rapl/intel-rapl:0";

    zone(*state, folder, "package-0", 50);
    sim_symlink(*state, POWERCAP "intel-rapl:0", folder);
    assert_watts(*state, open_meter(*state, NULL), "total=50");
}

static void pinning_changes_nothing(void **state)
{
    cpu_set_t allowed, last;

    assert_int_equal(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (CPU_ISSET(cpu, &allowed)) {
            CPU_ZERO(&last);
            CPU_SET(cpu, &last);
        }
    }
    sim_build(*state, "two_sockets");
    assert_int_equal(sched_setaffinity(0, sizeof last, &last), 0);
    assert_watts(*state, open_meter(*state, NULL), "total=220 cpu/0=100 cpu/1=100");
    assert_int_equal(sched_setaffinity(0, sizeof allowed, &allowed), 0);
}

static void root_only_counters_name_the_file_and_a_remedy(void **state)
{
    sim_rapl_socket(*state, 0, 100, 10);
    forbid(*state, POWERCAP "intel-rapl:0/energy_uj");
    forbid(*state, POWERCAP "intel-rapl:0:0/energy_uj");

    struct jtap_meter *meter = open_unprivileged(*state, NULL);
    const struct jtap_source_info *source = source_named(meter, "powercap");

    assert_int_equal(source->state, JTAP_SOURCE_OFF);
    assert_int_equal(source->error, EACCES);
    assert_contains(source->reason, POWERCAP "intel-rapl:0/energy_uj: Permission denied");
    assert_null(strchr(source->reason, '\n'));
    assert_contains(source->remedy, "chmod g+r " POWERCAP);
    assert_null(strstr(domain_names(meter), "cpu"));
}

static void one_unreadable_zone_makes_the_total_partial(void **state)
{
    sim_rapl_socket(*state, 0, 100, 0);
    sim_rapl_socket(*state, 1, 70, 0);
    forbid(*state, POWERCAP "intel-rapl:0/energy_uj");

    struct jtap_meter *meter = open_unprivileged(*state, NULL);

    assert_int_equal(source_named(meter, "powercap")->state, JTAP_SOURCE_ON);
    assert_contains(source_named(meter, "powercap")->reason, "intel-rapl:0/energy_uj");
    assert_watts(*state, meter, "partial total=70 cpu/0=nan cpu/1=70");
}

static void garbage_costs_its_zone_only(void **state)
{
    static const char *const texts[] = {"", "n/a\n", "-5\n", "1e9\n", "9000000000000000000\n"};

    sim_rapl_socket(*state, 0, 100, 0);
    sim_write(*state, POWERCAP "intel-rapl:0:0/name", "dram\n");
    sim_write(*state, POWERCAP "intel-rapl:0:0/max_energy_range_uj", "65712999613\n");
    for (size_t i = 0; i < JT_COUNT(texts); i++) {
        sim_write(*state, POWERCAP "intel-rapl:0:0/energy_uj", "%s", texts[i]);
        assert_watts(*state, open_meter(*state, NULL), "partial total=100 mem/0=nan");
    }
}

static void a_missing_range_is_reported(void **state)
{
    sim_rapl_socket(*state, 0, 100, 0);
    sim_write(*state, POWERCAP "intel-rapl:0/max_energy_range_uj", "\n");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_contains(source_named(meter, "powercap")->reason, "max_energy_range_uj");
    assert_watts(*state, meter, "total=100");
}

static void absence_is_explained(void **state)
{
    const struct jtap_source_info *source = source_named(open_meter(*state, NULL), "powercap");

    assert_int_equal(source->error, ENOENT);
    assert_contains(source->reason, "/sys/class/powercap does not exist");

    sim_write(*state, POWERCAP "intel-rapl/enabled", "1\n");
    source = source_named(open_meter(*state, NULL), "powercap");
    assert_int_equal(source->error, ENODEV);
    assert_contains(source->remedy, "modprobe");
}

/* The joules are those of node_exporter's own expected output. */
static void node_exporters_tree(void **state)
{
    unpack_ttar(*state, "sysfs/node_exporter-power.ttar", "");

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.sources = "powercap"});

    assert_string_equal(domain_names(meter), "cpu cpu/0 cpu/0/cores");
    assert_near(value_of(meter, "powercap:intel-rapl:0"), 240422.366267, 1e-7);
    assert_near(value_of(meter, "powercap:intel-rapl:0:0"), 118821.284256, 1e-7);
    assert_near(value_of(meter, "powercap:intel-rapl:0:tdp"), 95, 1e-9);
}

static void procfs_tree(void **state)
{
    unpack_ttar(*state, "sysfs/procfs-power.ttar", "fixtures/");

    struct jtap_meter *meter = open_meter(*state, &(struct jtap_options){.sources = "powercap"});

    assert_string_equal(domain_names(meter), "cpu cpu/0 cpu/0/cores cpu/1");
    assert_string_equal(channel_of(meter, "cpu/1"), "powercap:intel-rapl:a");
}

static void limits_are_named_by_constraint_and_follow_changes(void **state)
{
    double value;

    sim_rapl_socket(*state, 0, 100, 0);
    sim_write(*state, POWERCAP "intel-rapl:0/constraint_0_name", "short_term\n");
    sim_write(*state, POWERCAP "intel-rapl:0/constraint_0_power_limit_uw", "180000000\n");
    sim_write(*state, POWERCAP "intel-rapl:0/constraint_0_time_window_us", "2440\n");
    sim_write(*state, POWERCAP "intel-rapl:0/constraint_0_max_power_uw", "0\n");
    sim_write(*state, POWERCAP "intel-rapl:0/constraint_1_name", "long_term\n");
    sim_write(*state, POWERCAP "intel-rapl:0/constraint_1_max_power_uw", "150000000\n");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_near(value_of(meter, "powercap:intel-rapl:0:short_term_limit"), 180, 1e-9);
    assert_near(value_of(meter, "powercap:intel-rapl:0:short_term_window"), 0.00244, 1e-12);
    assert_near(value_of(meter, "powercap:intel-rapl:0:tdp"), 150, 1e-9);
    assert_null(jtap_meter_read(meter, "powercap:intel-rapl:0:short_term_max", &value));
    sim_write(*state, POWERCAP "intel-rapl:0/constraint_0_power_limit_uw", "120000000\n");
    assert_near(value_of(meter, "powercap:intel-rapl:0:short_term_limit"), 120, 1e-9);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(psys_and_subzones_are_shown_and_not_added),
        machine_test(a_containers_mask_is_named_with_the_mount_that_helps),
        machine_test(that_mount_gives_the_zones_in_their_parents),
        machine_test(arms_zones_are_shown_under_their_names),
        machine_test(two_sockets_add_up),
        machine_test(mmio_is_the_same_package),
        machine_test(sockets_follow_package_ids_not_folders),
        machine_test(mirrored_dies_count_once),
        machine_test(independent_dies_add),
        machine_test(dram_alone_is_in_the_total),
        machine_test(amds_core_zone_is_one_core),
        machine_test(unknown_zones_are_never_summed),
        machine_test(zones_may_be_links_as_in_sysfs),
        machine_test(pinning_changes_nothing),
        machine_test(root_only_counters_name_the_file_and_a_remedy),
        machine_test(one_unreadable_zone_makes_the_total_partial),
        machine_test(garbage_costs_its_zone_only),
        machine_test(a_missing_range_is_reported),
        machine_test(absence_is_explained),
        machine_test(node_exporters_tree),
        machine_test(procfs_tree),
        machine_test(limits_are_named_by_constraint_and_follow_changes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
