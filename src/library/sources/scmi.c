/* The power zones of Arm's system control firmware. Only their names say what they measure. */
#include "library/base/clock.h"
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
    const char *folder = JT_WORDS(probe, JT_POWERCAP "/%s", zone);
    struct jt_chip found = {.driver = "arm-scmi",
                            .name = jt_safe_name(jt_arena_of(probe), zone),
                            .device = "",
                            .folder = folder};
    struct jt_chip *chip = JT_KEPT(probe, found);
    struct jt_chip_sensor *sensor =
        chip ? jt_sensors_new(probe, chip, JTAP_KIND_POWER, "power_uw") : NULL;
    uint64_t window_us = 0;

    jt_path_u64(&window_us, probe->sysroot, "%s/constraint_0_time_window_us", folder);

    if (sensor) {
        sensor->stem = "power";
        sensor->label = jt_text_in(probe, folder, "name");
        sensor->average_ns = window_us <= UINT32_MAX ? (int64_t)window_us * JT_MICROSECOND : 0;
    }
}

static int scmi_open(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state = probe->alloc(probe, sizeof *set);
    char **zones;

    if (!set)
        return -ENOMEM;

    int count = jt_path_list(&zones, jt_arena_of(probe), probe->sysroot, JT_POWERCAP);

    for (int i = 0; i < count; i++)
        if (jt_after(zones[i], "arm-scmi:"))
            add_zone(probe, zones[i]);
    jt_sensors_add(probe);
    return set->first ? 0 : explain_absence(probe);
}

/* A read is a message to the firmware. */
JTAP_SOURCE(scmi, .summary = "power zones of Arm's system firmware", .timeout_ns = JT_SECOND,
            .detect = scmi_detect, .open = scmi_open, .read = jt_sensors_read);
