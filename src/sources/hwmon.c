/* The kernel's hardware monitoring chips. common/drivers.c says what their sensors measure. */
#include "base/clock.h"
#include "base/error.h"
#include "base/sysroot.h"
#include "sources/common/hwmon_name.h"
#include "sources/common/pattern.h"
#include "sources/common/sensors.h"

#include <errno.h>
#include <stdio.h>

#define CLASS "/sys/class/hwmon"

enum {
    TEXT_SIZE = 128,
    INA3221_RAILS = 3,
    LONGEST_INTERVAL_MS = 3600 * 1000,
};

struct chip {
    struct jt_chip common;
    const char *entry;        /* "hwmon3" */
    const char *sensors_name; /* lm-sensors' name; NULL until the chip is named */
    char **files;
    int file_count;
};

struct hwmon {
    struct jt_sensors sensors;
    struct chip *chips;
    size_t count;
};

/* A chip with none of these measures no power. The last is for the INA3221. */
static const char *const power_files[] = {"energy#_input", "power#_input", "power#_average",
                                          "curr1_input", NULL};

static const char *const sensor_files[] = {"temp#_*",   "in#_*",       "curr#_*",
                                           "fan#_*",    "freq#_*",     "power#_*",
                                           "energy#_*", "humidity#_*", NULL};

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

static bool has_file(const struct chip *chip, const char *name)
{
    for (int i = 0; i < chip->file_count; i++)
        if (jt_equal(chip->files[i], name))
            return true;
    return false;
}

static bool has_file_like(const struct chip *chip, const char *const *patterns)
{
    for (int i = 0; i < chip->file_count; i++)
        if (jt_match_any(chip->files[i], patterns))
            return true;
    return false;
}

static void list_files(struct jtap_probe *probe, struct chip *chip, const char *place)
{
    struct hwmon *hwmon = probe->state;
    struct jt_arena *arena = &hwmon->sensors.arena;
    const char *folder = jt_arena_print(arena, CLASS "/%s%s", chip->entry, place);

    chip->common.folder = folder;
    chip->file_count = folder ? jt_path_list(&chip->files, arena, probe->sysroot, "%s", folder) : 0;
}

/* Lists its files and reads none. Older drivers keep their sensors, and the name, with the device.
 */
static bool find_chip(struct jtap_probe *probe, struct chip *chip)
{
    list_files(probe, chip, "");

    bool named = has_file(chip, "name");

    if (!named || !has_file_like(chip, sensor_files))
        list_files(probe, chip, "/device");
    return chip->file_count > 0 && (named || has_file(chip, "name"));
}

/* The text of the chip's file STEM + SUFFIX; empty if there is none. */
static const char *text_of(struct jtap_probe *probe, const struct chip *chip, const char *stem,
                           const char *suffix)
{
    struct hwmon *hwmon = probe->state;
    const char *name = jt_arena_print(&hwmon->sensors.arena, "%s%s", stem, suffix);
    char text[TEXT_SIZE];

    if (!name || !has_file(chip, name) ||
        jt_path_text(text, sizeof text, probe->sysroot, "%s/%s", chip->common.folder, name) <= 0)
        return "";
    name = jt_arena_copy(&hwmon->sensors.arena, text);
    return name ? name : "";
}

/* 0 if the file is absent or makes no sense. */
static int64_t interval_of(const char *text)
{
    unsigned ms;

    return jt_match(text, "#", &ms) && ms <= LONGEST_INTERVAL_MS ? ms : 0;
}

static int identify(struct jtap_probe *probe, struct chip *chip)
{
    struct hwmon *hwmon = probe->state;
    struct jt_arena *arena = &hwmon->sensors.arena;
    const char *entry = jt_arena_print(arena, CLASS "/%s", chip->entry);
    char device[TEXT_SIZE], driver[TEXT_SIZE];

    if (!entry)
        return -ENOMEM;
    jt_path_link_name(device, sizeof device, probe->sysroot, "%s/device", entry);
    chip->common.device = jt_safe_name(arena, device);
    if (jt_path_text(driver, sizeof driver, probe->sysroot, "%s/name", entry) < 0)
        jt_path_text(driver, sizeof driver, probe->sysroot, "%s/device/name", entry);
    if (!(chip->common.driver = jt_arena_copy(arena, driver)))
        return -ENOMEM;
    chip->sensors_name = jt_hwmon_name(arena, probe->sysroot, entry, chip->common.driver);
    return arena->exhausted ? -ENOMEM : 0;
}

/* Namesakes are told apart by their devices, or failing that by numbers that last one boot. */
static const char *unique_name(struct hwmon *hwmon, const struct chip *chip)
{
    const char *suffix = NULL;

    for (const struct chip *other = hwmon->chips; other < hwmon->chips + hwmon->count; other++) {
        if (other == chip || !other->sensors_name ||
            !jt_equal(other->sensors_name, chip->sensors_name))
            continue;
        if (!*chip->common.device || jt_equal(other->common.device, chip->common.device))
            suffix = jt_safe_name(&hwmon->sensors.arena, chip->entry);
        else if (!suffix)
            suffix = chip->common.device;
    }
    return suffix ? jt_arena_print(&hwmon->sensors.arena, "%s@%s", chip->sensors_name, suffix)
                  : chip->sensors_name;
}

/* Names the chips that are `wanted` and have no name yet. */
static int name_chips(struct jtap_probe *probe, bool (*wanted)(const struct chip *chip))
{
    struct hwmon *hwmon = probe->state;
    struct chip *end = hwmon->chips + hwmon->count;

    for (struct chip *chip = hwmon->chips; chip < end; chip++)
        if (!chip->sensors_name && wanted(chip) && identify(probe, chip) < 0)
            return -ENOMEM;
    for (struct chip *chip = hwmon->chips; chip < end; chip++)
        if (chip->sensors_name && !chip->common.name)
            chip->common.name = unique_name(hwmon, chip);
    return hwmon->sensors.arena.exhausted ? -ENOMEM : 0;
}

/* ---- Sensors -------------------------------------------------------------------------------- */

static struct jt_chip_sensor *new_sensor(struct jtap_probe *probe, struct chip *chip,
                                         enum jtap_kind kind, const char *file)
{
    struct hwmon *hwmon = probe->state;
    const char *stem = jt_arena_print(&hwmon->sensors.arena, "%.*s", (int)strcspn(file, "_"), file);
    struct jt_chip_sensor *sensor = stem ? jt_sensors_new(probe, &chip->common, kind, file) : NULL;

    if (sensor) {
        sensor->stem = stem;
        sensor->label = text_of(probe, chip, stem, "_label");
        if (!*sensor->label)
            sensor->label = text_of(probe, chip, stem, "_oem_info");
    }
    return sensor;
}

/* Not powerK_cap or powerK_max, which are whatever limit somebody has set. */
static const char *rating_file_of(const struct chip *chip, unsigned number)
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

static void find_meters(struct jtap_probe *probe, struct chip *chip)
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
                interval_of(text_of(probe, chip, file, "_interval")) * JT_MILLISECOND;
    }
}

/* The INA3221 has no power files, but millivolts times milliamperes are microwatts. */
static int find_products(struct jtap_probe *probe, struct chip *chip)
{
    struct hwmon *hwmon = probe->state;
    struct jt_arena *arena = &hwmon->sensors.arena;
    unsigned samples;

    /* Its update_interval is that of one sample, of the many that it may average. */
    if (jt_match(text_of(probe, chip, "samples", ""), "#", &samples) && samples <= 1024)
        chip->common.update_ns *= JT_MAX(samples, 1U);

    for (unsigned rail = 1; rail <= INA3221_RAILS; rail++) {
        const char *volts = jt_fill(arena, "in#_input", rail);
        const char *amperes = jt_fill(arena, "curr#_input", rail);
        const char *enable = jt_fill(arena, "in#_enable", rail);

        if (!volts || !amperes || !enable)
            return -ENOMEM;
        if (!has_file(chip, volts) || !has_file(chip, amperes) ||
            jt_equal(text_of(probe, chip, enable, ""), "0"))
            continue;

        struct jt_chip_sensor *sensor = new_sensor(probe, chip, JTAP_KIND_POWER, volts);

        if (!sensor || !(sensor->times = probe->file(probe, "%s/%s", chip->common.folder, amperes)))
            return -ENOMEM;
        sensor->stem = jt_fill(arena, "power#", rail);
    }
    return 0;
}

static bool may_measure_power(const struct chip *chip)
{
    return has_file_like(chip, power_files);
}

/* Its power belongs to the source "battery", which knows when it means something. */
static bool is_battery(struct jtap_probe *probe, const struct chip *chip)
{
    const char *supply = *chip->common.device ? chip->common.device : chip->common.driver;
    char type[16];

    jt_path_text(type, sizeof type, probe->sysroot, "/sys/class/power_supply/%s/type", supply);
    return jt_equal(type, "Battery");
}

static int find_sensors(struct jtap_probe *probe, struct chip *chip)
{
    if (is_battery(probe, chip))
        return 0;
    chip->common.update_ns =
        interval_of(text_of(probe, chip, "update_interval", "")) * JT_MILLISECOND;
    if (jt_equal(chip->common.driver, "ina3221"))
        return find_products(probe, chip);
    find_meters(probe, chip);
    return 0;
}

/* ---- The source ----------------------------------------------------------------------------- */

static int list_entries(struct jtap_probe *probe, struct jt_arena *arena, char ***entries)
{
    int count = jt_path_list(entries, arena, probe->sysroot, CLASS);

    if (count > 0)
        return count;
    probe->explain(probe, count < 0 ? count : -ENODEV, NULL, "%s" CLASS ": %s", probe->sysroot,
                   count < 0 ? jt_status_text(count) : "no chips");
    return count < 0 ? count : -ENODEV;
}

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
    int count = list_entries(probe, &arena, &entries), next = 0;

    while (next < count && !has_power_files(probe->sysroot, entries[next]))
        next++;
    jt_arena_free(&arena);
    if (count < 0)
        return count;
    return next < count ? 0 : JTAP_DETECT_LATER;
}

static int hwmon_open(struct jtap_probe *probe)
{
    struct hwmon *hwmon = probe->state = probe->alloc(probe, sizeof *hwmon);
    char **entries;

    if (!hwmon)
        return -ENOMEM;

    int count = list_entries(probe, &hwmon->sensors.arena, &entries);

    if (count < 0)
        return count;
    if (!(hwmon->chips = probe->alloc(probe, (size_t)count * sizeof *hwmon->chips)))
        return -ENOMEM;
    for (int i = 0; i < count; i++) {
        hwmon->chips[hwmon->count].entry = entries[i];
        hwmon->count += find_chip(probe, &hwmon->chips[hwmon->count]);
    }

    int status = name_chips(probe, may_measure_power);

    for (size_t i = 0; i < hwmon->count && status == 0; i++)
        if (hwmon->chips[i].common.name)
            status = find_sensors(probe, &hwmon->chips[i]);
    if (status == 0 && !hwmon->sensors.first)
        probe->explain(probe, -ENODEV, NULL, "%s" CLASS ": no chip measures power or energy",
                       probe->sysroot);
    return status < 0 ? status : jt_sensors_add(probe);
}

static bool any_chip(const struct chip *chip)
{
    return chip->file_count > 0;
}

static int add_gauge(struct jtap_probe *probe, struct chip *chip, const char *file)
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
    struct hwmon *hwmon = probe->state;
    int status = name_chips(probe, any_chip);

    for (size_t c = 0; c < hwmon->count; c++)
        for (int f = 0; f < hwmon->chips[c].file_count && status >= 0; f++)
            status = add_gauge(probe, &hwmon->chips[c], hwmon->chips[c].files[f]);
    return JT_MIN(status, 0);
}

JTAP_SOURCE(hwmon, .summary = "the kernel's sensor chips", .timeout_ns = 2 * JT_SECOND,
            .detect = hwmon_detect, .open = hwmon_open, .list = hwmon_list, .read = jt_sensors_read,
            .close = jt_sensors_close);
