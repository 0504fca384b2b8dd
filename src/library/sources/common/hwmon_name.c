#include "library/sources/common/hwmon_name.h"

#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/sources/common/pattern.h"

#include <stdio.h>

enum {
    NAME_SIZE = 256,
    SUFFIX_SIZE = 48,
};

/* "coretemp.1" and "PNP0C0A:01" are 1; anything else is 0. */
static unsigned platform_number(const char *device)
{
    const char *rest = device + strcspn(device, ".:-");
    unsigned number;

    return (*rest == '.' || *rest == ':') && jt_match(rest + 1, "#*", &number) ? number : 0;
}

/* False if lm-sensors does not know the bus. An empty `bus` is guessed from the device's name. */
static bool suffix_on_bus(char suffix[SUFFIX_SIZE], const char *bus, const char *device)
{
    const char *colon = strchr(device, ':');
    bool any = !*bus;
    unsigned n[4];

    if ((any || jt_equal(bus, "i2c")) && jt_match(device, "#-%*", n))
        snprintf(suffix, SUFFIX_SIZE, "i2c-%u-%02x", n[0], n[1]);
    else if ((any || jt_equal(bus, "spi")) && jt_match(device, "spi#.#*", n))
        snprintf(suffix, SUFFIX_SIZE, "spi-%u-%x", n[0], n[1]);
    else if ((any || jt_equal(bus, "pci")) && jt_match(device, "%:%:%.%*", n))
        snprintf(suffix, SUFFIX_SIZE, "pci-%04x", (n[0] << 16) + (n[1] << 8) + (n[2] << 3) + n[3]);
    else if (any || jt_equal(bus, "platform") || jt_equal(bus, "of_platform"))
        snprintf(suffix, SUFFIX_SIZE, "isa-%04x", platform_number(device));
    else if (jt_equal(bus, "acpi"))
        snprintf(suffix, SUFFIX_SIZE, "acpi-0");
    else if (jt_equal(bus, "hid") && jt_match(device, "%:%:%.%*", n))
        snprintf(suffix, SUFFIX_SIZE, "hid-%u-%x", n[0], n[3]);
    else if (jt_equal(bus, "mdio_bus"))
        snprintf(suffix, SUFFIX_SIZE, "mdio-%x", colon && jt_match(colon, ":#*", n) ? n[0] : 0);
    else if (jt_equal(bus, "scsi") && jt_match(device, "#:#:#:%*", n))
        snprintf(suffix, SUFFIX_SIZE, "scsi-%u-%x", n[0], (n[1] << 8) + (n[2] << 4) + n[3]);
    else
        return false;
    return true;
}

const char *jt_hwmon_name(struct jt_arena *arena, const char *root, const char *entry,
                          const char *driver)
{
    static const char links[] = "/device/device/device/device";
    const int step = sizeof "/device" - 1;
    char suffix[SUFFIX_SIZE] = "virtual-0", device[NAME_SIZE], bus[NAME_SIZE];

    /* A device such as nvme0 is on no bus itself, but its parent is. */
    for (int length = step; length < (int)sizeof links; length += step) {
        if (jt_path_link_name(device, sizeof device, root, "%s%.*s", entry, length, links) < 0)
            break;
        jt_path_link_name(bus, sizeof bus, root, "%s%.*s/subsystem", entry, length, links);
        if (suffix_on_bus(suffix, bus, device))
            break;
    }
    return jt_text(arena, "%s-%s", jt_safe_name(arena, driver), suffix);
}
