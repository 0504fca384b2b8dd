/* The power sensors of a Xeon Phi (Knights Corner) card, as seen from the card's own Linux. */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/sources/common/built_in.h"

#include <jouletap/source.h>

#include <errno.h>

#define POWER_FILE "/sys/class/micras/power"
#define PERIOD_NS (50 * JT_MILLISECOND)

enum {
    CORE_POWER = 7,
    UNCORE_POWER = 10,
    FIELDS_IN_FILE = 16,
};

/* In the file's order. Every number is in millionths of its unit. */
static const struct micras_field {
    const char *name, *label;
    const char *gauge_unit; /* NULL for a power sample */
    const char *domain;
} fields[] = {
    {"tot0", "card, averaged over window 0", NULL, "node"},
    {"tot1", "card, averaged over window 1", NULL, NULL},
    {"pcie", "PCIe slot", NULL, NULL},
    {"inst", "card, instantaneous", NULL, NULL},
    {"imax", "card, highest instantaneous", "W", NULL},
    {"c2x3", "2x3 connector", NULL, NULL},
    {"c2x4", "2x4 connector", NULL, NULL},
    {"vccp.pwr", "core rail", NULL, "cpu/0/cores"},
    {"vccp.cur", "core rail", "A", NULL},
    {"vccp.volt", "core rail", "V", NULL},
    {"vddg.pwr", "uncore rail", NULL, "cpu/0/uncore"},
    {"vddg.cur", "uncore rail", "A", NULL},
    {"vddg.volt", "uncore rail", "V", NULL},
    {"vddq.pwr", "memory rail", NULL, "mem/0"},
    {"vddq.cur", "memory rail", "A", NULL},
    {"vddq.volt", "memory rail", "V", NULL},
    /* Not in the file. Without it the processor would end up in "other". */
    [FIELDS_IN_FILE] = {"cpu", "core and uncore rails", NULL, "cpu/0"},
};

struct micras {
    struct jtap_file *file;
    uint64_t values[JT_COUNT(fields)]; /* a channel's handle points at its own */
};

/* Fields are known by position alone, so a file with more or fewer is not believed at all. */
static int read_fields(struct jtap_probe *probe, struct micras *micras)
{
    char text[512];
    long length = probe->read_bytes(micras->file, text, sizeof text - 1, 0);
    const char *rest = text;

    if (length <= 0)
        return length < 0 ? (int)length : -ENODATA;
    text[length] = '\0';
    for (size_t i = 0; rest && i < FIELDS_IN_FILE; i++)
        rest = jt_parse_u64(rest + strspn(rest, "\n"), &micras->values[i]);
    micras->values[FIELDS_IN_FILE] = micras->values[CORE_POWER] + micras->values[UNCORE_POWER];
    return rest && !rest[strspn(rest, " \t\n")] ? 0 : -EBADMSG;
}

static void add_field(struct jtap_probe *probe, const struct micras_field *field, uint64_t *value)
{
    struct jtap_channel_spec spec = {
        .name = field->name,
        .label = field->label,
        .unit = field->gauge_unit,
        .kind = field->gauge_unit ? JTAP_KIND_GAUGE : JTAP_KIND_POWER,
        .domain = *value ? field->domain : NULL, /* a live card has no rail at 0 W */
        .scale_den = 1000000,
        .period_ns = PERIOD_NS,
        .point = JTAP_POINT_DC,
    };

    spec.handle = value;
    jt_add_channel(probe, spec);
}

static int micras_open(struct jtap_probe *probe)
{
    struct micras *micras = probe->state = probe->alloc(probe, sizeof *micras);

    if (!micras || !(micras->file = probe->file(probe, POWER_FILE)))
        return -ENOMEM;

    int status = read_fields(probe, micras);

    if (status == -ENOENT)
        return probe->explain(probe, status, NULL, "no %s", POWER_FILE);
    if (status == -EBADMSG)
        return probe->explain(probe, status, NULL, "%s does not hold %d numbers", POWER_FILE,
                              FIELDS_IN_FILE);
    if (status < 0)
        return probe->explain(probe, status,
                              status == -EACCES ? "sudo chmod a+r " POWER_FILE : NULL, "%s: %s",
                              POWER_FILE, jt_status_text(status));

    for (size_t i = 0; i < JT_COUNT(fields); i++)
        add_field(probe, &fields[i], &micras->values[i]);
    return 0;
}

static void micras_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    int status = read_fields(probe, probe->state);

    for (size_t i = 0; i < count; i++) {
        readings[i].value = *(const uint64_t *)readings[i].handle;
        readings[i].status = status;
    }
}

JTAP_SOURCE(micras, .summary = "Xeon Phi (Knights Corner) card, from the card itself",
            .open = micras_open, .read = micras_read);
