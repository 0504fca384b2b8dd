/* Finding and naming hwmon's chips. The probe's state is a struct jt_hwmon. */
#ifndef JT_SOURCES_COMMON_HWMON_CHIPS_H
#define JT_SOURCES_COMMON_HWMON_CHIPS_H

#include "library/sources/common/sensors.h"

#define JT_HWMON_CLASS "/sys/class/hwmon"

struct jt_hwmon_chip {
    struct jt_chip common;
    const char *entry;        /* "hwmon3", or the device's name if it has no entry */
    const char *sensors_name; /* lm-sensors' name; NULL until the chip is named */
    char **files;
    int file_count;
};

struct jt_hwmon {
    struct jt_sensors sensors;
    struct jt_hwmon_chip *chips;
    size_t count;
    const char *driverless_meter; /* an ACPI meter's folder, or NULL */
};

/* Lists every chip's files, and names those that are `wanted`. Explains if there is no chip. */
int jt_hwmon_find_chips(struct jtap_probe *probe, bool (*wanted)(const struct jt_hwmon_chip *chip));

int jt_hwmon_name_other_chips(struct jtap_probe *probe);

/* `count` is the result of listing the class. Returns a negative errno value. */
int jt_hwmon_explain_absence(struct jtap_probe *probe, int count);

/* How many power meters the firmware declares, with or without a driver. */
unsigned jt_acpi_meter_count(const char *root);

bool jt_chip_has(const struct jt_hwmon_chip *chip, const char *name);
bool jt_chip_has_like(const struct jt_hwmon_chip *chip, const char *const *patterns);

/* The text of the chip's file STEM + SUFFIX; empty if there is none. */
const char *jt_chip_text(struct jtap_probe *probe, const struct jt_hwmon_chip *chip,
                         const char *stem, const char *suffix);

#endif
