#include "commands/capture/manifest.h"

#define GPUS "/sys/bus/pci/drivers/nvidia|amdgpu|i915|xe/*:*"
#define CARDS "/sys/class/drm/card[0-9]|card[0-9][0-9]|card[0-9][0-9][0-9]/device"
#define GPU_FILES "vendor|device|numa_node|gpu_metrics"
#define PCI_DEVICES "/sys/bus/pci/devices/*"

#define CHIPS "/sys/class/hwmon/*"
#define CHIP_FILES "name|label|" SENSOR_FILES
#define SENSOR_FILES                                                                     \
    "update_interval|samples|*[0-9]_input|*[0-9]_label|in[0-9]*_enable|"                 \
    "power[0-9]*_average|power[0-9]*_average_interval|power[0-9]*_cap*|power[0-9]*_max|" \
    "power[0-9]*_crit|power[0-9]*_rated_max|power[0-9]*_accuracy|power[0-9]*_oem_info"

#define IIO_FILES                                                              \
    "name|*sampling_frequency|rail_name_[0-9]*|in_power*_raw|in_power*_input|" \
    "in_power*_scale|in_power*_offset|in_power*_label"

#define ZONE_FILES                                                                           \
    "name|enabled|power_uw|energy_uj|max_energy_range_uj|constraint_*_name|constraint_*_uw|" \
    "constraint_*_us"

#define PMUS "/sys/bus/event_source/devices/power|power_core"

/* x86, Arm and POWER. Not among them: a Raspberry Pi's "Serial". */
#define CPUINFO_KEYS                                                                           \
    "processor|vendor_id|cpu family|model|model name|stepping|cpu MHz|cache size|physical id|" \
    "siblings|core id|cpu cores|flags|Features|CPU implementer|CPU architecture|CPU variant|"  \
    "CPU part|CPU revision|cpu|clock|revision|timebase|platform"

#define FILES(in, folders_, files_) .group = (in), .folders = (folders_), .files = (files_)
#define FOLDERS(in, folders_) .group = (in), .folders = (folders_)

const struct jt_capture_rule jt_capture_rules[] = {
    /* GPUs come first, so that they are known as such when their hwmon files are reached. */
    {FILES("gpu", GPUS, GPU_FILES), .gpu = true},
    {FILES("gpu", GPUS "/power", "control|runtime_status")},
    {FOLDERS("gpu", GPUS "/driver|tile[0-9]*")},
    {FOLDERS("gpu", GPUS "/drm/card*/gt/gt[0-9]*")},
    {FILES("gpu", CARDS, GPU_FILES), .gpu = true},
    {FILES("gpu", CARDS "/power", "control|runtime_status")},
    {FOLDERS("gpu", CARDS "/driver")},
    {FILES("pci", PCI_DEVICES, "class|vendor|device")},
    {FOLDERS("pci", PCI_DEVICES "/driver|physfn")},
    {FILES("gpu", "/sys/class/kfd/kfd/topology/nodes/*", "properties"),
     .keys = "simd_count|location_id|domain"},

    {FILES("powercap", "/sys/class/powercap/*", ZONE_FILES)},
    /* In a container, with the driver's folder mounted in place of the class. */
    {FILES("powercap", "/sys/class/powercap", "enabled")},
    {FILES("powercap", "/sys/class/powercap/intel-rapl:*/intel-rapl:*", ZONE_FILES)},
    {FILES("perf", PMUS, "type|cpumask")},
    {FILES("perf", PMUS "/events|format", "energy-*|event")},

    {FILES("hwmon", CHIPS, CHIP_FILES)},
    /* Where the chip has a name of its own, the device's may be anything, such as an address. */
    {FILES("hwmon", CHIPS "/!name/device", "name")},
    {FILES("hwmon", CHIPS "/device", SENSOR_FILES)},
    {FILES("hwmon", "/sys/bus/acpi/devices/ACPI000D:*", SENSOR_FILES)},
    {FILES("hwmon", GPUS "/hwmon/*", CHIP_FILES)},
    {FILES("hwmon", CARDS "/hwmon/*", CHIP_FILES)},
    /* A chip is named after the first of its ancestors that is on a known bus. */
    {FOLDERS("hwmon", CHIPS "/device/subsystem")},
    {FOLDERS("hwmon", CHIPS "/device/device/subsystem")},
    {FOLDERS("hwmon", CHIPS "/device/device/device/subsystem")},
    {FOLDERS("hwmon", CHIPS "/device/device/device/device/subsystem")},

    {FILES("battery", "/sys/class/power_supply/*",
           "type|scope|present|online|status|capacity|power_now|current_now|voltage_now|"
           "energy_now|energy_full|charge_now|charge_full")},
    {FILES("iio", "/sys/bus/iio/devices/iio*", IIO_FILES)},
    {FILES("iio", "/sys/bus/i2c/drivers/ina3221x/*-*/iio*", IIO_FILES)},

    {FILES("a64fx", "/sys/devices/system/cpu/cpu0/regs/identification", "midr_el1")},
    {FILES("occ", "/sys/firmware/opal/exports", "occ_inband_sensors")},
    {FILES("occ", "/sys/firmware/opal/powercap/system-powercap", "powercap-*")},
    {FILES("cray", "/sys/cray/pm_counters",
           "*energy|*power|*_cap|*_temp|freshness|generation|startup|raw_scan_hz|version")},
    {FILES("micras", "/sys/class/micras", "power")},

    {FILES("limits", "/sys/devices/system/cpu", "online")},
    {FILES("limits", "/sys/devices/system/cpu/cpufreq/policy*",
           "affected_cpus|*_min_freq|*_max_freq|scaling_available_frequencies")},
    {FILES("limits", "/sys/devices/system/cpu/intel_uncore_frequency/*", "package_id|*_freq_khz")},

    {FILES("topology", "/sys/devices/system/cpu/cpu[0-9]*/topology",
           "physical_package_id|die_id|core_id|die_cpus_list|core_siblings_list")},
    {FILES("topology", "/sys/devices/system/node/node[0-9]*", "cpulist")},
    {FILES("proc", "/proc", "cpuinfo"), .keys = CPUINFO_KEYS},
    {FILES("proc", "/proc", "meminfo|stat")},
    {0},
};

const char jt_files_that_wake_nothing[] =
    "class|vendor|device|numa_node|control|runtime_status|name|*label";

const char jt_files_with_names[] = "name|*label|*_oem_info|rail_name_*";
