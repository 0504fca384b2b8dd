#include "library/sources/common/hwmon_chips.h"

#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/sources/common/hwmon_name.h"
#include "library/sources/common/pattern.h"

#include <errno.h>

#define CLASS JT_HWMON_CLASS
#define ACPI_METER "/sys/bus/acpi/devices/ACPI000D:%02x"

enum {
    TEXT_SIZE = 128
};

static const char *const sensor_files[] = {"temp#_*",   "in#_*",       "curr#_*",
                                           "fan#_*",    "freq#_*",     "power#_*",
                                           "energy#_*", "humidity#_*", NULL};

bool jt_chip_has(const struct jt_hwmon_chip *chip, const char *name)
{
    for (int i = 0; i < chip->file_count; i++)
        if (jt_equal(chip->files[i], name))
            return true;
    return false;
}

bool jt_chip_has_like(const struct jt_hwmon_chip *chip, const char *const *patterns)
{
    for (int i = 0; i < chip->file_count; i++)
        if (jt_match_any(chip->files[i], patterns))
            return true;
    return false;
}

static void list_files(struct jtap_probe *probe, struct jt_hwmon_chip *chip, const char *place)
{
    struct jt_hwmon *hwmon = probe->state;
    struct jt_arena *arena = &hwmon->sensors.arena;
    const char *folder = jt_arena_print(arena, CLASS "/%s%s", chip->entry, place);

    chip->common.folder = folder;
    chip->file_count = folder ? jt_path_list(&chip->files, arena, probe->sysroot, "%s", folder) : 0;
}

/* Lists its files and reads none. Older drivers keep their sensors, and the name, with the device.
 */
static bool find_chip(struct jtap_probe *probe, struct jt_hwmon_chip *chip)
{
    list_files(probe, chip, "");

    bool named = jt_chip_has(chip, "name");

    if (!named || !jt_chip_has_like(chip, sensor_files))
        list_files(probe, chip, "/device");
    return chip->file_count > 0 && (named || jt_chip_has(chip, "name"));
}

const char *jt_chip_text(struct jtap_probe *probe, const struct jt_hwmon_chip *chip,
                         const char *stem, const char *suffix)
{
    struct jt_hwmon *hwmon = probe->state;
    const char *name = jt_arena_print(&hwmon->sensors.arena, "%s%s", stem, suffix);
    char text[TEXT_SIZE];

    if (!name || !jt_chip_has(chip, name) ||
        jt_path_text(text, sizeof text, probe->sysroot, "%s/%s", chip->common.folder, name) <= 0)
        return "";
    name = jt_arena_copy(&hwmon->sensors.arena, text);
    return name ? name : "";
}

static int identify(struct jtap_probe *probe, struct jt_hwmon_chip *chip)
{
    struct jt_hwmon *hwmon = probe->state;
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
static const char *unique_name(struct jt_hwmon *hwmon, const struct jt_hwmon_chip *chip)
{
    const char *suffix = NULL;

    for (const struct jt_hwmon_chip *other = hwmon->chips; other < hwmon->chips + hwmon->count;
         other++) {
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

static int identify_chips(struct jtap_probe *probe,
                          bool (*wanted)(const struct jt_hwmon_chip *chip))
{
    struct jt_hwmon *hwmon = probe->state;

    for (struct jt_hwmon_chip *chip = hwmon->chips; chip < hwmon->chips + hwmon->count; chip++)
        if (!chip->sensors_name && wanted(chip) && identify(probe, chip) < 0)
            return -ENOMEM;
    return 0;
}

/* Names the chips that have been identified and have no name yet. */
static int name_chips(struct jt_hwmon *hwmon)
{
    for (struct jt_hwmon_chip *chip = hwmon->chips; chip < hwmon->chips + hwmon->count; chip++)
        if (chip->sensors_name && !chip->common.name)
            chip->common.name = unique_name(hwmon, chip);
    return hwmon->sensors.arena.exhausted ? -ENOMEM : 0;
}

unsigned jt_acpi_meter_count(const char *root)
{
    unsigned count = 0;

    while (jt_path_exists(root, ACPI_METER, count))
        count++;
    return count;
}

/* On some machines it has its files, and no entry in the class. */
static int add_acpi_meter(struct jtap_probe *probe, unsigned number)
{
    struct jt_hwmon *hwmon = probe->state;
    struct jt_arena *arena = &hwmon->sensors.arena;
    struct jt_hwmon_chip *chip = &hwmon->chips[hwmon->count];
    const char *folder = jt_arena_print(arena, ACPI_METER, number);

    if (!folder)
        return -ENOMEM;

    const char *device = strrchr(folder, '/') + 1;

    for (size_t i = 0; i < hwmon->count; i++)
        if (hwmon->chips[i].sensors_name &&
            jt_equal(hwmon->chips[i].common.driver, "power_meter") &&
            (!*hwmon->chips[i].common.device || jt_equal(hwmon->chips[i].common.device, device)))
            return 0;
    *chip = (struct jt_hwmon_chip){
        .common = {.driver = "power_meter", .device = device, .folder = folder},
        .entry = device,
        .sensors_name = "power_meter-acpi-0",
    };
    chip->file_count = jt_path_list(&chip->files, arena, probe->sysroot, "%s", folder);
    if (jt_chip_has(chip, "power1_average"))
        hwmon->count++;
    else if (!jt_chip_has(chip, "driver"))
        hwmon->driverless_meter = folder;
    return 0;
}

int jt_hwmon_explain_absence(struct jtap_probe *probe, int count)
{
    return probe->explain(probe, count < 0 ? count : -ENODEV, NULL, "%s" CLASS ": %s",
                          probe->sysroot, count < 0 ? jt_status_text(count) : "no chips");
}

int jt_hwmon_find_chips(struct jtap_probe *probe, bool (*wanted)(const struct jt_hwmon_chip *chip))
{
    struct jt_hwmon *hwmon = probe->state;
    char **entries;
    int count = jt_path_list(&entries, &hwmon->sensors.arena, probe->sysroot, CLASS);
    unsigned meters = jt_acpi_meter_count(probe->sysroot);
    size_t most = (size_t)JT_MAX(count, 0) + meters;

    if (most == 0 || count == -ENOMEM)
        return jt_hwmon_explain_absence(probe, count);
    if (!(hwmon->chips = probe->alloc(probe, most * sizeof *hwmon->chips)))
        return -ENOMEM;
    for (int i = 0; i < count; i++) {
        hwmon->chips[hwmon->count].entry = entries[i];
        hwmon->count += find_chip(probe, &hwmon->chips[hwmon->count]);
    }

    int status = identify_chips(probe, wanted);

    for (unsigned i = 0; i < meters && status == 0; i++)
        status = add_acpi_meter(probe, i);
    return status < 0 ? status : name_chips(hwmon);
}

static bool any_chip(const struct jt_hwmon_chip *chip)
{
    return chip->file_count > 0;
}

int jt_hwmon_name_other_chips(struct jtap_probe *probe)
{
    int status = identify_chips(probe, any_chip);

    return status < 0 ? status : name_chips(probe->state);
}
