/* The kernel's hardware monitoring chips. common/drivers.c says what their sensors measure. */
#include "library/base/clock.h"
#include "library/base/path.h"
#include "library/sources/common/hwmon_name.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/sensors.h"

#include <errno.h>
#include <stdio.h>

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

/* ---- Chips ---------------------------------------------------------------------------------- */

struct hwmon_chip {
    struct jt_chip common;
    const char *entry;        /* "hwmon3", or the device's name if it has no entry */
    const char *sensors_name; /* lm-sensors' name; NULL until the chip is named */
    char **files;
    int file_count;
};

struct hwmon {
    struct jt_sensors sensors;
    struct hwmon_chip *chips;
    size_t count;
    const char *driverless_meter; /* an ACPI meter's folder, or NULL */
};

#define CLASS "/sys/class/hwmon"
#define ACPI_METER "/sys/bus/acpi/devices/ACPI000D:%02x"

static const char *const sensor_files[] = {"temp#_*",   "in#_*",       "curr#_*",
                                           "fan#_*",    "freq#_*",     "power#_*",
                                           "energy#_*", "humidity#_*", NULL};

static bool chip_has(const struct hwmon_chip *chip, const char *name)
{
    for (int i = 0; i < chip->file_count; i++)
        if (jt_equal(chip->files[i], name))
            return true;
    return false;
}

static bool chip_has_like(const struct hwmon_chip *chip, const char *const *patterns)
{
    for (int i = 0; i < chip->file_count; i++)
        if (jt_match_any(chip->files[i], patterns))
            return true;
    return false;
}

static void list_files(struct jtap_probe *probe, struct hwmon_chip *chip, const char *folder)
{
    chip->common.folder = folder;
    chip->file_count = jt_path_list(&chip->files, jt_arena_of(probe), probe->sysroot, "%s", folder);
}

/* Lists its files and reads none. Older drivers keep their sensors, and the name, with the device.
 */
static bool find_chip(struct jtap_probe *probe, struct hwmon_chip *chip)
{
    list_files(probe, chip, JT_WORDS(probe, CLASS "/%s", chip->entry));

    bool named = chip_has(chip, "name");

    if (!named || !chip_has_like(chip, sensor_files))
        list_files(probe, chip, JT_WORDS(probe, CLASS "/%s/device", chip->entry));
    return chip->file_count > 0 && (named || chip_has(chip, "name"));
}

/* The text of the chip's file STEM + SUFFIX; empty if there is none. */
static const char *chip_text(struct jtap_probe *probe, const struct hwmon_chip *chip,
                             const char *stem, const char *suffix)
{
    const char *name = JT_WORDS(probe, "%s%s", stem, suffix);

    return chip_has(chip, name) ? jt_text_in(probe, chip->common.folder, name) : "";
}

static void identify(struct jtap_probe *probe, struct hwmon_chip *chip)
{
    const char *entry = JT_WORDS(probe, CLASS "/%s", chip->entry);
    char device[TEXT_SIZE], driver[TEXT_SIZE];

    jt_path_link_name(device, sizeof device, probe->sysroot, "%s/device", entry);
    if (jt_path_text(driver, sizeof driver, probe->sysroot, "%s/name", entry) < 0)
        jt_path_text(driver, sizeof driver, probe->sysroot, "%s/device/name", entry);
    chip->common.device = jt_safe_name(jt_arena_of(probe), device);
    chip->common.driver = JT_WORDS(probe, "%s", driver);
    chip->sensors_name = jt_hwmon_name(jt_arena_of(probe), probe->sysroot, entry, driver);
}

/* Namesakes are told apart by their devices, or failing that by numbers that last one boot. */
static const char *unique_name(struct jtap_probe *probe, const struct hwmon_chip *chip)
{
    const struct hwmon *hwmon = probe->state;
    const char *suffix = NULL;

    for (const struct hwmon_chip *other = hwmon->chips; other < hwmon->chips + hwmon->count;
         other++) {
        if (other == chip || !other->sensors_name ||
            !jt_equal(other->sensors_name, chip->sensors_name))
            continue;
        if (!*chip->common.device || jt_equal(other->common.device, chip->common.device))
            suffix = jt_safe_name(jt_arena_of(probe), chip->entry);
        else if (!suffix)
            suffix = chip->common.device;
    }
    return suffix ? JT_WORDS(probe, "%s@%s", chip->sensors_name, suffix) : chip->sensors_name;
}

/* Names the chips that have been identified and have no name yet. */
static void name_chips(struct jtap_probe *probe)
{
    struct hwmon *hwmon = probe->state;

    for (struct hwmon_chip *chip = hwmon->chips; chip < hwmon->chips + hwmon->count; chip++)
        if (chip->sensors_name && !chip->common.name)
            chip->common.name = unique_name(probe, chip);
}

/* How many power meters the firmware declares, with or without a driver. */
static unsigned acpi_meter_count(const char *root)
{
    unsigned count = 0;

    while (jt_path_exists(root, ACPI_METER, count))
        count++;
    return count;
}

/* On some machines it has its files, and no entry in the class. */
static void add_acpi_meter(struct jtap_probe *probe, unsigned number)
{
    struct hwmon *hwmon = probe->state;
    struct hwmon_chip *chip = &hwmon->chips[hwmon->count];
    const char *folder = JT_WORDS(probe, ACPI_METER, number), *device = jt_file_name(folder);

    for (size_t i = 0; i < hwmon->count; i++)
        if (hwmon->chips[i].sensors_name &&
            jt_equal(hwmon->chips[i].common.driver, "power_meter") &&
            (!*hwmon->chips[i].common.device || jt_equal(hwmon->chips[i].common.device, device)))
            return;
    *chip = (struct hwmon_chip){
        .common = {.driver = "power_meter", .device = device},
        .entry = device,
        .sensors_name = "power_meter-acpi-0",
    };
    list_files(probe, chip, folder);
    if (chip_has(chip, "power1_average"))
        hwmon->count++;
    else if (!chip_has(chip, "driver"))
        hwmon->driverless_meter = folder;
}

/* `count` is the result of listing the class. Returns a negative errno value. */
static int explain_absence(struct jtap_probe *probe, int count)
{
    return probe->explain(probe, count < 0 ? count : -ENODEV, NULL, "%s" CLASS ": %s",
                          probe->sysroot, count < 0 ? jt_status_text(count) : "no chips");
}

/* Lists every chip's files, and names those that may measure power. Explains if there is none. */
static int find_chips(struct jtap_probe *probe)
{
    struct hwmon *hwmon = probe->state;
    char **entries;
    int count = jt_path_list(&entries, jt_arena_of(probe), probe->sysroot, CLASS);
    unsigned meters = acpi_meter_count(probe->sysroot);
    size_t most = (size_t)JT_MAX(count, 0) + meters;

    if (most == 0)
        return explain_absence(probe, count);
    if (!(hwmon->chips = probe->alloc(probe, most * sizeof *hwmon->chips)))
        return -ENOMEM;
    for (int i = 0; i < count; i++) {
        struct hwmon_chip *chip = &hwmon->chips[hwmon->count];

        chip->entry = entries[i];
        if (!find_chip(probe, chip))
            continue;
        hwmon->count++;
        if (chip_has_like(chip, power_files))
            identify(probe, chip);
    }
    for (unsigned i = 0; i < meters; i++)
        add_acpi_meter(probe, i);
    name_chips(probe);
    return 0;
}

/* ---- Sensors -------------------------------------------------------------------------------- */

/* 0 if the file is absent or makes no sense. */
static int64_t interval_of(const char *text)
{
    unsigned ms;

    return jt_match(text, "#", &ms) && ms <= LONGEST_INTERVAL_MS ? ms : 0;
}

static struct jt_chip_sensor *new_sensor(struct jtap_probe *probe, struct hwmon_chip *chip,
                                         enum jtap_kind kind, const char *file)
{
    const char *stem = JT_WORDS(probe, "%.*s", (int)strcspn(file, "_"), file);
    struct jt_chip_sensor *sensor = jt_sensors_new(probe, &chip->common, kind, file);

    if (sensor) {
        sensor->stem = stem;
        sensor->label = chip_text(probe, chip, stem, "_label");
        if (!*sensor->label)
            sensor->label = chip_text(probe, chip, stem, "_oem_info");
    }
    return sensor;
}

/* Not powerK_cap or powerK_max, which are whatever limit somebody has set. */
static const char *rating_file_of(const struct hwmon_chip *chip, unsigned number)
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

static void find_meters(struct jtap_probe *probe, struct hwmon_chip *chip)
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
                interval_of(chip_text(probe, chip, file, "_interval")) * JT_MILLISECOND;
    }
}

/* The INA3221 has no power files, but millivolts times milliamperes are microwatts. */
static void find_products(struct jtap_probe *probe, struct hwmon_chip *chip)
{
    unsigned samples;

    /* Its update_interval is that of one sample, of the many that it may average. */
    if (jt_match(chip_text(probe, chip, "samples", ""), "#", &samples) && samples <= 1024)
        chip->common.update_ns *= JT_MAX(samples, 1U);

    for (unsigned rail = 1; rail <= INA3221_RAILS; rail++) {
        const char *volts = JT_WORDS(probe, "in%u_input", rail);
        const char *amperes = JT_WORDS(probe, "curr%u_input", rail);
        const char *enable = JT_WORDS(probe, "in%u_enable", rail);

        if (!chip_has(chip, volts) || !chip_has(chip, amperes) ||
            jt_equal(chip_text(probe, chip, enable, ""), "0"))
            continue;

        struct jt_chip_sensor *sensor = new_sensor(probe, chip, JTAP_KIND_POWER, volts);

        if (!sensor || !(sensor->times = probe->file(probe, "%s/%s", chip->common.folder, amperes)))
            return;
        sensor->stem = JT_WORDS(probe, "power%u", rail);
    }
}

/* Its power belongs to the source "battery", which knows when it means something. */
static bool is_battery(struct jtap_probe *probe, const struct hwmon_chip *chip)
{
    const char *supply = *chip->common.device ? chip->common.device : chip->common.driver;
    char type[16];

    jt_path_text(type, sizeof type, probe->sysroot, "/sys/class/power_supply/%s/type", supply);
    return jt_equal(type, "Battery");
}

static void find_sensors(struct jtap_probe *probe, struct hwmon_chip *chip)
{
    if (is_battery(probe, chip))
        return;
    chip->common.label = chip_text(probe, chip, "label", "");
    chip->common.update_ns =
        interval_of(chip_text(probe, chip, "update_interval", "")) * JT_MILLISECOND;
    if (jt_equal(chip->common.driver, "ina3221"))
        find_products(probe, chip);
    else
        find_meters(probe, chip);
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
    JT_SCRATCH(arena);
    char **entries;
    int count = jt_path_list(&entries, &arena, probe->sysroot, CLASS), next = 0;

    while (next < count && !has_power_files(probe->sysroot, entries[next]))
        next++;
    if (next < count || acpi_meter_count(probe->sysroot) > 0)
        return 0;
    return count > 0 ? JTAP_DETECT_LATER : explain_absence(probe, count);
}

static int hwmon_open(struct jtap_probe *probe)
{
    struct hwmon *hwmon = probe->state = probe->alloc(probe, sizeof *hwmon);

    int status = hwmon ? find_chips(probe) : -ENOMEM;

    if (status < 0)
        return status;
    for (size_t i = 0; i < hwmon->count; i++)
        if (hwmon->chips[i].common.name)
            find_sensors(probe, &hwmon->chips[i]);
    jt_sensors_add(probe);
    if (hwmon->driverless_meter)
        probe->explain(probe, -ENODEV, "sudo modprobe acpi_power_meter",
                       "%s%s: this power meter has no driver", probe->sysroot,
                       hwmon->driverless_meter);
    if (!hwmon->sensors.first)
        probe->explain(probe, -ENODEV, NULL, "%s" CLASS ": no chip measures power or energy",
                       probe->sysroot);
    return 0;
}

static void add_gauge(struct jtap_probe *probe, struct hwmon_chip *chip, const char *file)
{
    for (size_t i = 0; i < JT_COUNT(gauges); i++) {
        unsigned number;

        if (!jt_match(file, gauges[i].file, &number))
            continue;

        struct jt_chip_sensor *sensor = new_sensor(probe, chip, JTAP_KIND_GAUGE, file);
        /* Against the kernel's own rule, these are in microvolts. */
        bool shunt = jt_equal(chip->common.driver, "ina3221") && jt_after(file, "in") &&
                     number > INA3221_RAILS;

        if (sensor)
            jt_sensors_add_gauge(probe, sensor, gauges[i].unit,
                                 shunt ? 1000000 : gauges[i].per_unit);
    }
}

static int hwmon_list(struct jtap_probe *probe)
{
    struct hwmon *hwmon = probe->state;
    for (size_t c = 0; c < hwmon->count; c++)
        if (!hwmon->chips[c].sensors_name)
            identify(probe, &hwmon->chips[c]);
    name_chips(probe);
    for (size_t c = 0; c < hwmon->count; c++)
        for (int f = 0; f < hwmon->chips[c].file_count; f++)
            add_gauge(probe, &hwmon->chips[c], hwmon->chips[c].files[f]);
    return 0;
}

JTAP_SOURCE(hwmon, .summary = "the kernel's sensor chips", .timeout_ns = 2 * JT_SECOND,
            .detect = hwmon_detect, .open = hwmon_open, .list = hwmon_list,
            .read = jt_sensors_read);
