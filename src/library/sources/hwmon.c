/* The kernel's hardware monitoring chips. common/drivers.c says what their sensors measure. */
#include "library/base/clock.h"
#include "library/base/sysroot.h"
#include "library/sources/common/hwmon_chips.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/sensors.h"

#include <errno.h>
#include <stdio.h>

#define CLASS JT_HWMON_CLASS

enum {
    TEXT_SIZE = 128,
    INA3221_RAILS = 3,
    LONGEST_INTERVAL_MS = 3600 * 1000,
};

/* A chip with none of these measures no power. The last is for the INA3221. */
static const char *const power_files[] = {"energy#_input", "power#_input", "power#_average",
                                          "curr1_input", NULL};

static const struct {
    const char *file;
    const char *unit;
    uint64_t per_unit;
} gauges[] = {
    {"temp#_input", "degC", 1000}, {"in#_input", "V", 1000},
    {"curr#_input", "A", 1000},    {"fan#_input", "rpm", 1},
    {"freq#_input", "Hz", 1},      {"humidity#_input", "%", 1000},
    {"power#_cap", "W", 1000000},  {"power#_max", "W", 1000000},
    {"power#_crit", "W", 1000000}, {"power#_rated_max", "W", 1000000},
};

/* ---- Sensors -------------------------------------------------------------------------------- */

/* 0 if the file is absent or makes no sense. */
static int64_t interval_of(const char *text)
{
    unsigned ms;

    return jt_match(text, "#", &ms) && ms <= LONGEST_INTERVAL_MS ? ms : 0;
}

static struct jt_chip_sensor *new_sensor(struct jtap_probe *probe, struct jt_hwmon_chip *chip,
                                         enum jtap_kind kind, const char *file)
{
    struct jt_hwmon *hwmon = probe->state;
    const char *stem = jt_arena_print(&hwmon->sensors.arena, "%.*s", (int)strcspn(file, "_"), file);
    struct jt_chip_sensor *sensor = stem ? jt_sensors_new(probe, &chip->common, kind, file) : NULL;

    if (sensor) {
        sensor->stem = stem;
        sensor->label = jt_chip_text(probe, chip, stem, "_label");
        if (!*sensor->label)
            sensor->label = jt_chip_text(probe, chip, stem, "_oem_info");
    }
    return sensor;
}

/* Not powerK_cap or powerK_max, which are whatever limit somebody has set. */
static const char *rating_file_of(const struct jt_hwmon_chip *chip, unsigned number)
{
    for (int i = 0; i < chip->file_count; i++) {
        unsigned its;

        if ((jt_match(chip->files[i], "power#_cap_max", &its) ||
             jt_match(chip->files[i], "power#_rated_max", &its)) &&
            its == number)
            return chip->files[i];
    }
    return NULL;
}

static void find_meters(struct jtap_probe *probe, struct jt_hwmon_chip *chip)
{
    for (int i = 0; i < chip->file_count; i++) {
        const char *file = chip->files[i];
        unsigned number;
        bool energy = jt_match(file, "energy#_input", &number);
        bool average = !energy && jt_match(file, "power#_average", &number);

        if (!energy && !average && !jt_match(file, "power#_input", &number))
            continue;

        struct jt_chip_sensor *sensor =
            new_sensor(probe, chip, energy ? JTAP_KIND_ENERGY : JTAP_KIND_POWER, file);

        if (!sensor)
            return;
        sensor->rating_file = rating_file_of(chip, number);
        if (average)
            sensor->average_ns =
                interval_of(jt_chip_text(probe, chip, file, "_interval")) * JT_MILLISECOND;
    }
}

/* The INA3221 has no power files, but millivolts times milliamperes are microwatts. */
static int find_products(struct jtap_probe *probe, struct jt_hwmon_chip *chip)
{
    struct jt_hwmon *hwmon = probe->state;
    struct jt_arena *arena = &hwmon->sensors.arena;
    unsigned samples;

    /* Its update_interval is that of one sample, of the many that it may average. */
    if (jt_match(jt_chip_text(probe, chip, "samples", ""), "#", &samples) && samples <= 1024)
        chip->common.update_ns *= JT_MAX(samples, 1U);

    for (unsigned rail = 1; rail <= INA3221_RAILS; rail++) {
        const char *volts = jt_fill(arena, "in#_input", rail);
        const char *amperes = jt_fill(arena, "curr#_input", rail);
        const char *enable = jt_fill(arena, "in#_enable", rail);

        if (!volts || !amperes || !enable)
            return -ENOMEM;
        if (!jt_chip_has(chip, volts) || !jt_chip_has(chip, amperes) ||
            jt_equal(jt_chip_text(probe, chip, enable, ""), "0"))
            continue;

        struct jt_chip_sensor *sensor = new_sensor(probe, chip, JTAP_KIND_POWER, volts);

        if (!sensor || !(sensor->times = probe->file(probe, "%s/%s", chip->common.folder, amperes)))
            return -ENOMEM;
        sensor->stem = jt_fill(arena, "power#", rail);
    }
    return 0;
}

static bool may_measure_power(const struct jt_hwmon_chip *chip)
{
    return jt_chip_has_like(chip, power_files);
}

/* Its power belongs to the source "battery", which knows when it means something. */
static bool is_battery(struct jtap_probe *probe, const struct jt_hwmon_chip *chip)
{
    const char *supply = *chip->common.device ? chip->common.device : chip->common.driver;
    char type[16];

    jt_path_text(type, sizeof type, probe->sysroot, "/sys/class/power_supply/%s/type", supply);
    return jt_equal(type, "Battery");
}

static int find_sensors(struct jtap_probe *probe, struct jt_hwmon_chip *chip)
{
    if (is_battery(probe, chip))
        return 0;
    chip->common.label = jt_chip_text(probe, chip, "label", "");
    chip->common.update_ns =
        interval_of(jt_chip_text(probe, chip, "update_interval", "")) * JT_MILLISECOND;
    if (jt_equal(chip->common.driver, "ina3221"))
        return find_products(probe, chip);
    find_meters(probe, chip);
    return 0;
}

/* ---- The source ----------------------------------------------------------------------------- */

static bool has_power_files(const char *root, const char *entry)
{
    /* The commonest thermometers. coretemp has five files for every core. */
    static const char *const thermometers[] = {"coretemp", "nvme", "drivetemp", "acpitz", NULL};
    char driver[TEXT_SIZE], device[TEXT_SIZE];

    if (jt_path_text(driver, sizeof driver, root, CLASS "/%s/name", entry) >= 0) {
        if (jt_match_any(driver, thermometers))
            return false;
        if (jt_folder_has(root, CLASS, entry, power_files))
            return true;
    }
    snprintf(device, sizeof device, "%s/device", entry);
    return jt_folder_has(root, CLASS, device, power_files);
}

/* Most machines have thermometers alone, which are not worth a thread until somebody asks. */
static int hwmon_detect(struct jtap_probe *probe)
{
    struct jt_arena arena = {0};
    char **entries;
    int count = jt_path_list(&entries, &arena, probe->sysroot, CLASS), next = 0;

    while (next < count && !has_power_files(probe->sysroot, entries[next]))
        next++;
    jt_arena_free(&arena);
    if (next < count || jt_acpi_meter_count(probe->sysroot) > 0)
        return 0;
    return count > 0 ? JTAP_DETECT_LATER : jt_hwmon_explain_absence(probe, count);
}

static int hwmon_open(struct jtap_probe *probe)
{
    struct jt_hwmon *hwmon = probe->state = probe->alloc(probe, sizeof *hwmon);

    if (!hwmon)
        return -ENOMEM;

    int status = jt_hwmon_find_chips(probe, may_measure_power);

    for (size_t i = 0; i < hwmon->count && status == 0; i++)
        if (hwmon->chips[i].common.name)
            status = find_sensors(probe, &hwmon->chips[i]);
    if (status == 0)
        status = jt_sensors_add(probe);
    if (status == 0 && hwmon->driverless_meter)
        probe->explain(probe, -ENODEV, "sudo modprobe acpi_power_meter",
                       "%s%s: this power meter has no driver", probe->sysroot,
                       hwmon->driverless_meter);
    if (status == 0 && !hwmon->sensors.first)
        probe->explain(probe, -ENODEV, NULL, "%s" CLASS ": no chip measures power or energy",
                       probe->sysroot);
    return status;
}

static int add_gauge(struct jtap_probe *probe, struct jt_hwmon_chip *chip, const char *file)
{
    for (size_t i = 0; i < JT_COUNT(gauges); i++) {
        unsigned number;

        if (!jt_match(file, gauges[i].file, &number))
            continue;

        struct jt_chip_sensor *sensor = new_sensor(probe, chip, JTAP_KIND_GAUGE, file);
        /* Against the kernel's own rule, these are in microvolts. */
        bool shunt = jt_equal(chip->common.driver, "ina3221") && jt_after(file, "in") &&
                     number > INA3221_RAILS;

        if (!sensor)
            return -ENOMEM;
        return jt_sensors_add_gauge(probe, sensor, gauges[i].unit,
                                    shunt ? 1000000 : gauges[i].per_unit);
    }
    return 0;
}

static int hwmon_list(struct jtap_probe *probe)
{
    struct jt_hwmon *hwmon = probe->state;
    int status = jt_hwmon_name_other_chips(probe);

    for (size_t c = 0; c < hwmon->count; c++)
        for (int f = 0; f < hwmon->chips[c].file_count && status >= 0; f++)
            status = add_gauge(probe, &hwmon->chips[c], hwmon->chips[c].files[f]);
    return JT_MIN(status, 0);
}

JTAP_SOURCE(hwmon, .summary = "the kernel's sensor chips", .timeout_ns = 2 * JT_SECOND,
            .detect = hwmon_detect, .open = hwmon_open, .list = hwmon_list, .read = jt_sensors_read,
            .close = jt_sensors_close);
