/* How GPUs are found and numbered, and which libraries count as supplied. */
#include "sim/machines/gpus.h"
#include "config.h"
#include "gpu/support.h"
#include "library/sources/common/vendor_library.h"
#include "sim/machines/rapl.h"

static void gpus_that_nothing_reads_are_named_in_bus_order(void **state)
{
    sim_rapl_socket(*state, 0, 100, 0);
    sim_gpu_device(*state, SIM_GPU_I915, "0000:00:02.0"); /* integrated */
    sim_gpu_device(*state, SIM_GPU_NVIDIA, "10000:01:00.0");
    sim_gpu_device(*state, SIM_GPU_XE, "2000:01:00.0");
    sim_gpu_device(*state, SIM_GPU_RADEON, "0000:0a:00.0");
    sim_write(*state, "/sys/bus/pci/drivers/nvidia/bind", "\n");

    struct measurement run = begin(*state, NULL, 0);
    struct jtap_span *span = end_after(*state, run, 10);

    assert_string_equal(domain_names(run.meter), "cpu cpu/0 gpu/0 gpu/1 gpu/2");
    assert_contains(reason_for(run.meter, "gpu/0"), "0000:0a:00.0/gpu_metrics");
    assert_contains(reason_for(run.meter, "gpu/1"), "Intel");
    assert_contains(reason_for(run.meter, "gpu/2"), "NVIDIA");
    assert_figure(jtap_span_total(span), 1000, JTAP_FLAG_PARTIAL);
}

struct pci_device {
    const char *address;
    unsigned pci_class, vendor, device;
    const char *driver, *physical_function;
};

static struct measurement begin_with(struct sim_machine *machine, const struct pci_device *devices,
                                     size_t count)
{
    sim_rapl_socket(machine, 0, 100, 0);
    for (const struct pci_device *it = devices; it < devices + count; it++) {
        const char *folder =
            sim_pci_device(machine, it->address, it->pci_class, it->vendor, it->device, it->driver);

        if (it->physical_function)
            sim_symlink(machine, sim_path(machine, "%s/physfn", folder),
                        sim_path(machine, "../%s", it->physical_function));
    }
    return begin(machine, NULL, 0);
}

static void a_gpu_of_any_driver_makes_the_total_partial(void **state)
{
    static const struct pci_device devices[] = {
        {"0000:00:1e.0", 0x088000, 0x1d0f, 0x7164, "neuron-driver", NULL},
        {"0000:01:00.0", 0x030000, 0x10de, 0x1b80, "nouveau", NULL},
        {"0000:01:00.1", 0x040300, 0x10de, 0x10f0, "snd_hda_intel", NULL},
        {"0000:02:00.0", 0x030200, 0x10de, 0x2330, "vfio-pci", NULL},
        {"0000:02:00.4", 0x030200, 0x10de, 0x2330, "nvidia", "0000:02:00.0"},
        {"0000:03:00.0", 0x030000, 0x1002, 0x5b60, "radeon", NULL},
        {"0000:03:00.1", 0x038000, 0x1002, 0x5b70, NULL, NULL}, /* its second head */
        {"0000:04:00.0", 0x030000, 0x8086, 0x56a0, NULL, NULL},
        {"0000:05:00.0", 0x120000, 0x19e5, 0xd802, "devdrv_device_driver", NULL},
        {"0000:06:00.0", 0x030000, 0x1002, 0x73bf, "amdgpu", NULL},
        {"0000:06:02.0", 0x030000, 0x1002, 0x73ae, "amdgpu", "0000:06:00.0"},
    };
    static const char *const named[] = {"0000:06:00.0", "neuron",        "nouveau",     "vfio-pci",
                                        "radeon",       "has no driver", "0000:05:00.0"};
    struct measurement run = begin_with(*state, devices, JT_COUNT(devices));

    assert_string_equal(domain_names(run.meter),
                        "cpu cpu/0 gpu/0 gpu/1 gpu/2 gpu/3 gpu/4 gpu/5 gpu/6");
    for (size_t i = 0; i < JT_COUNT(named); i++)
        assert_contains(reason_for(run.meter, sim_path(*state, "gpu/%zu", i)), named[i]);

    struct jtap_span *span = end_after(*state, run, 10);

    assert_figure(jtap_span_total(span), 1000, JTAP_FLAG_PARTIAL);
}

static void consoles_and_parts_of_the_cpu_are_no_gpus(void **state)
{
    static const struct pci_device devices[] = {
        {"0000:00:02.0", 0x030000, 0x8086, 0x46a6, "i915", NULL},
        {"0000:00:02.1", 0x030000, 0x8086, 0x46a6, "i915", "0000:00:02.0"},
        {"0000:00:02.2", 0x030000, 0x8086, 0x46a6, "vfio-pci", "0000:00:02.0"},
        {"0000:00:0b.0", 0x120000, 0x8086, 0x7d1d, "intel_vpu", NULL},
        {"0000:00:03.0", 0x030000, 0x1d0f, 0x1111, NULL, NULL},
        {"0000:00:04.0", 0x030000, 0x1234, 0x1111, "bochs-drm", NULL},
        {"0000:00:05.0", 0x088000, 0x8086, 0x0b25, "idxd", NULL},
        {"0000:02:00.0", 0x030000, 0x1a03, 0x2000, "ast", NULL},
        {"0000:03:00.1", 0x030000, 0x102b, 0x0538, "mgag200", NULL},
        {"0000:04:03.0", 0x030000, 0x1002, 0x515e, "radeon", NULL},
        {"0000:05:00.0", 0x030000, 0x19e5, 0x1711, "hibmc-drm", NULL},
        {"0000:0e:00.0", 0x030000, 0x1002, 0x164e, NULL, NULL}, /* a Ryzen's, under nomodeset */
        {"0000:0e:00.2", 0x108000, 0x1022, 0x1649, "ccp", NULL},
        {"c5c5:00:00.0", 0x030200, 0x1414, 0x008e, "dxgkrnl", NULL},
    };
    struct measurement run = begin_with(*state, devices, JT_COUNT(devices));
    struct jtap_span *span = end_after(*state, run, 10);

    assert_string_equal(domain_names(run.meter), "cpu cpu/0");
    assert_figure(jtap_span_total(span), 1000, 0);
}

static void a_tree_with_only_cards_will_do(void **state)
{
    sim_write(*state, "/sys/class/drm/card0/device/vendor", "0x1a03\n"); /* the BMC's display */
    sim_write(*state, "/sys/class/drm/card1/device/vendor", "0x10de\n");
    sim_write(*state, "/sys/class/drm/card1-DP-1/device/vendor", "0x10de\n");
    sim_write(*state, "/sys/class/drm/card2/device/vendor", "0x10de\n");
    sim_symlink(*state, "/sys/class/drm/card2/device/driver", "../nouveau");
    sim_write(*state, "/sys/class/drm/card10/device/gpu_metrics", "\n");

    struct jtap_meter *meter = open_meter(*state, NULL);

    assert_string_equal(domain_names(meter), "gpu/0 gpu/1");
    assert_contains(reason_for(meter, "gpu/1"), "card10/device/gpu_metrics");
}

static void a_machine_without_gpus_is_quiet(void **state)
{
    const char *const sources[] = {"nvml", "amdgpu", "levelzero", "pci"};
    struct jtap_meter *meter = open_meter(*state, NULL);

    for (size_t i = 0; i < JT_COUNT(sources); i++)
        assert_int_equal(source_named(meter, sources[i])->error, ENOENT);
}

static void the_vendors_own_installation_is_not_a_supplied_library(void **state)
{
    const struct jt_vendor_function function = {"acme_init", 0, true};
    const struct jt_vendor_library library = {"libacme.so.1", "libacme-driver.so.1", &function, 1};

    setenv("LD_LIBRARY_PATH", sim_path(*state, "/nowhere:%s/lib", sim_sysroot(*state)), 1);
    assert_false(jt_vendor_library_supplied(&library));
    sim_write(*state, "/lib/libacme.so.1", "\n");
    assert_int_equal(jt_vendor_library_supplied(&library), JOULETAP_DLOPEN);
    sim_write(*state, "/lib/libacme-driver.so.1", "\n");
    assert_false(jt_vendor_library_supplied(&library));
}

static void a_missing_library_or_function_is_named(void **state)
{
    const struct jt_vendor_function function = {"acme_init", 0, true};
    const char *const files[] = {"libacme.so.1", "libm.so.6"};
    const char *const named[] = {"libacme.so.1", JOULETAP_DLOPEN ? "has no acme_init" : "libm"};
    void *table;
    char why[256];

    (void)state;
    for (size_t i = 0; i < JT_COUNT(files); i++) {
        const struct jt_vendor_library library = {files[i], "", &function, 1};

        assert_true(jt_vendor_library_load(&library, (void *)&table, why, sizeof why) < 0);
        assert_contains(why, named[i]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        gpu_test(gpus_that_nothing_reads_are_named_in_bus_order),
        gpu_test(a_gpu_of_any_driver_makes_the_total_partial),
        gpu_test(consoles_and_parts_of_the_cpu_are_no_gpus),
        gpu_test(a_tree_with_only_cards_will_do),
        gpu_test(a_machine_without_gpus_is_quiet),
        gpu_test(the_vendors_own_installation_is_not_a_supplied_library),
        cmocka_unit_test(a_missing_library_or_function_is_named),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
