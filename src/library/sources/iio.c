/* Power monitors under the kernel's Industrial I/O, which reports milliwatts. */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/path.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/sensors.h"

#include <errno.h>
#include <stdlib.h>

#define DEVICES "/sys/bus/iio/devices"
/* Jetsons up to L4T 32. Their oldest kernels call every IIO device "iio_device". */
#define JETSON_DRIVER "/sys/bus/i2c/drivers/ina3221x"

/* Drivers may cache a value for longer than the chip takes to make it: pac1934 for this long. */
#define SHORTEST_PERIOD_NS (50 * JT_MILLISECOND)

enum {
    TEXT_SIZE = 128
};

static bool read_decimal(struct jtap_probe *probe, const struct jt_chip *chip, const char *stem,
                         const char *attribute, double *value)
{
    return jt_parse_double(
        jt_text_in(probe, chip->folder, JT_WORDS(probe, "%s%s", stem, attribute)), value);
}

/* An attribute is the channel's own, or shared by all power channels. */
static bool read_attribute(struct jtap_probe *probe, const struct jt_chip_sensor *sensor,
                           const char *attribute, double *value)
{
    return read_decimal(probe, sensor->chip, sensor->stem, attribute, value) ||
           read_decimal(probe, sensor->chip, "in_power", attribute, value);
}

static const char *label_of(struct jtap_probe *probe, const struct jt_chip *chip, unsigned number)
{
    const char *root = probe->sysroot;
    char text[TEXT_SIZE];

    if (jt_path_text(text, sizeof text, root, "%s/in_power%u_label", chip->folder, number) < 0)
        jt_path_text(text, sizeof text, root, "%s/rail_name_%u", chip->folder, number);
    return JT_WORDS(probe, "%s", text);
}

static void add_sensor(struct jtap_probe *probe, struct jt_chip *chip, const char *file,
                       unsigned number, bool raw)
{
    struct jt_chip_sensor found = {.chip = chip, .stem = JT_WORDS(probe, "in_power%u", number)};
    double scale = 1, offset = 0;

    if (raw) {
        read_attribute(probe, &found, "_offset", &offset);
        if (!read_attribute(probe, &found, "_scale", &scale) || scale <= 0 || scale > 1e9) {
            probe->explain(probe, -EBADMSG, NULL, "%s%s/%s_scale: no usable scale", probe->sysroot,
                           chip->folder, found.stem);
            return;
        }
    }

    struct jt_chip_sensor *sensor = jt_sensors_new(probe, chip, JTAP_KIND_POWER, file);

    if (sensor) {
        sensor->stem = found.stem;
        sensor->label = label_of(probe, chip, number);
        sensor->scale = scale * 1000;
        sensor->offset = offset;
    }
}

static int64_t update_interval_of(struct jtap_probe *probe, const struct jt_chip *chip)
{
    double hertz;

    if ((read_decimal(probe, chip, "in_", "sampling_frequency", &hertz) ||
         read_decimal(probe, chip, "", "sampling_frequency", &hertz)) &&
        hertz >= 1e-3)
        return JT_MAX((int64_t)(1e9 / hertz), SHORTEST_PERIOD_NS);
    return 0;
}

/* IIO's numbers change from boot to boot, so a chip is named after its parent: "ina226-0-0040". */
static const char *device_of(struct jtap_probe *probe, const char *folder)
{
    char *parent = realpath(JT_WORDS(probe, "%s%s/..", probe->sysroot, folder), NULL);
    bool linked = parent && !jt_equal(jt_file_name(parent), "devices");
    const char *name = jt_safe_name(jt_arena_of(probe), jt_file_name(linked ? parent : folder));

    free(parent);
    return name;
}

static bool is_taken(const struct jt_sensors *set, const char *name)
{
    for (const struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
        if (jt_equal(sensor->chip->name, name))
            return true;
    return false;
}

/* NULL if memory runs out, or if the same chip has been found by another path. */
static struct jt_chip *new_chip(struct jtap_probe *probe, const char *folder, const char *driver)
{
    struct jt_chip chip = {
        .folder = folder,
        .driver =
            jt_safe_name(jt_arena_of(probe), driver ? driver : jt_text_in(probe, folder, "name")),
        .device = device_of(probe, folder),
    };

    chip.name = JT_WORDS(probe, "%s-%s", chip.driver, chip.device);
    chip.update_ns = update_interval_of(probe, &chip);
    return is_taken(probe->state, chip.name) ? NULL : JT_KEPT(probe, chip);
}

static void search_device(struct jtap_probe *probe, const char *folder, const char *driver)
{
    struct jt_chip *chip = NULL;
    char **files;
    int count = jt_path_list(&files, jt_arena_of(probe), probe->sysroot, "%s", folder);

    for (int i = 0; i < count; i++) {
        unsigned number;
        bool raw = jt_match(files[i], "in_power#_raw", &number);

        if (!raw && !jt_match(files[i], "in_power#_input", &number))
            continue;
        if (!chip && !(chip = new_chip(probe, folder, driver)))
            return;
        add_sensor(probe, chip, files[i], number, raw);
    }
}

static void search_folder(struct jtap_probe *probe, const char *folder, const char *driver)
{
    char **names;
    int count = jt_path_list(&names, jt_arena_of(probe), probe->sysroot, "%s", folder);

    for (int i = 0; i < count; i++)
        if (jt_after(names[i], "iio"))
            search_device(probe, JT_WORDS(probe, "%s/%s", folder, names[i]), driver);
}

static int explain_absence(struct jtap_probe *probe)
{
    return probe->explain(probe, -ENODEV, NULL, "%s" DEVICES ": no power monitor", probe->sysroot);
}

/* Laptops have light and motion sensors here, which are not worth a thread. */
static int iio_detect(struct jtap_probe *probe)
{
    static const char *const power_files[] = {"in_power#_raw", "in_power#_input", NULL};
    JT_SCRATCH(arena);
    char **names;
    int count = jt_path_list(&names, &arena, probe->sysroot, DEVICES);
    bool found = jt_path_exists(probe->sysroot, JETSON_DRIVER);

    for (int i = 0; i < count && !found; i++)
        found = jt_folder_has(probe->sysroot, DEVICES, names[i], power_files);
    return found ? 0 : explain_absence(probe);
}

static int iio_open(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state = probe->alloc(probe, sizeof *set);
    char **names;

    if (!set)
        return -ENOMEM;

    int count = jt_path_list(&names, jt_arena_of(probe), probe->sysroot, JETSON_DRIVER);

    for (int i = 0; i < count; i++)
        if (jt_match(names[i], "#-%", NULL))
            search_folder(probe, JT_WORDS(probe, JETSON_DRIVER "/%s", names[i]), "ina3221x");
    search_folder(probe, DEVICES, NULL);
    jt_sensors_add(probe);
    return set->first ? 0 : explain_absence(probe);
}

JTAP_SOURCE(iio, .summary = "power monitors under Industrial I/O", .timeout_ns = JT_SECOND,
            .detect = iio_detect, .open = iio_open, .read = jt_sensors_read);
