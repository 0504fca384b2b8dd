/* The power zones of Arm's system control firmware. Only their names say what they measure. */
#include "library/base/clock.h"
#include "library/base/sysroot.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/rapl_rating.h"
#include "library/sources/common/sensors.h"

#include <errno.h>

static int explain_absence(struct jtap_probe *probe)
{
    return probe->explain(probe, -ENOENT, NULL, "%s" JT_POWERCAP " has no arm-scmi zone",
                          probe->sysroot);
}

static int scmi_detect(struct jtap_probe *probe)
{
    return jt_path_exists(probe->sysroot, JT_POWERCAP "/arm-scmi:0") ? 0 : explain_absence(probe);
}

static void add_zone(struct jtap_probe *probe, const char *zone)
{
    struct jt_sensors *set = probe->state;
    struct jt_chip *chip = jt_arena_alloc(&set->arena, sizeof *chip);
    const char *folder = jt_arena_print(&set->arena, JT_POWERCAP "/%s", zone);
    const char *name = jt_safe_name(&set->arena, zone);
    char text[64];
    uint64_t window_us = 0;

    jt_path_u64(&window_us, probe->sysroot, JT_POWERCAP "/%s/constraint_0_time_window_us", zone);
    jt_path_text(text, sizeof text, probe->sysroot, JT_POWERCAP "/%s/name", zone);

    const char *label = jt_arena_copy(&set->arena, text);

    if (!chip || !folder || !name || !label)
        return;
    *chip = (struct jt_chip){.driver = "arm-scmi", .name = name, .device = "", .folder = folder};

    struct jt_chip_sensor *sensor = jt_sensors_new(probe, chip, JTAP_KIND_POWER, "power_uw");

    if (sensor) {
        sensor->stem = "power";
        sensor->label = label;
        sensor->average_ns = window_us <= UINT32_MAX ? (int64_t)window_us * JT_MICROSECOND : 0;
    }
}

static int scmi_open(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state = probe->alloc(probe, sizeof *set);
    char **zones;

    if (!set)
        return -ENOMEM;

    int count = jt_path_list(&zones, &set->arena, probe->sysroot, JT_POWERCAP);

    for (int i = 0; i < count; i++)
        if (jt_after(zones[i], "arm-scmi:"))
            add_zone(probe, zones[i]);
    return set->first || set->arena.exhausted ? jt_sensors_add(probe) : explain_absence(probe);
}

/* A read is a message to the firmware. */
JTAP_SOURCE(scmi, .summary = "power zones of Arm's system firmware", .timeout_ns = JT_SECOND,
            .detect = scmi_detect, .open = scmi_open, .read = jt_sensors_read,
            .close = jt_sensors_close);
