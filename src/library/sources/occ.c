/* The sensors of POWER9's and POWER10's on-chip controllers, from the firmware's binary export. */
#include "library/sources/common/built_in.h"
#include "library/sources/common/occ_export.h"
#include "library/sources/common/power9.h"

#include <errno.h>
#include <stdio.h>

#define EXPORT "/sys/firmware/opal/exports/occ_inband_sensors"

enum {
    LARGEST_EXPONENT = 11, /* times a 24-bit mantissa, it fits in 64 bits */
    UNREAD = 1,            /* a status that no finished reading has */
};

struct occ {
    struct jt_occ_chip chips[JT_OCC_MOST_CHIPS]; /* in the order of their ids */
    const char *faults[JT_OCC_MOST_CHIPS];       /* NULL for a chip that works */
    unsigned chip_count;
    bool has_memory_sensor;
};

struct occ_channel {
    const struct jt_occ_chip *chip;
    uint32_t offset;
    unsigned id;
    bool accumulated;
};

struct occ_search {
    struct jtap_probe *probe;
    unsigned socket;
    unsigned type;
    /* The records read last, which usually hold the next sensor's too. */
    uint8_t window[JT_OCC_WINDOW_SIZE];
    uint32_t window_start, window_size;
};

/* Sets the spec's scale to a / b, unless that is zero or absurd. */
static bool set_scale(struct jtap_channel_spec *spec, struct jt_occ_number a,
                      struct jt_occ_number b)
{
    int exponent = a.exponent - b.exponent;

    if (!a.mantissa || !b.mantissa || exponent < -LARGEST_EXPONENT || exponent > LARGEST_EXPONENT)
        return false;
    spec->scale_num = a.mantissa;
    spec->scale_den = b.mantissa;
    for (; exponent > 0; exponent--)
        spec->scale_num *= 10;
    for (; exponent < 0; exponent++)
        spec->scale_den *= 10;
    return true;
}

/* A fault in one sensor's entry costs that sensor alone. */
static int skip(const struct occ_search *search, const struct jt_occ_sensor *sensor,
                const char *why)
{
    search->probe->explain(search->probe, -EBADMSG, NULL, "%s: chip %u, sensor %u: %s", EXPORT,
                           search->socket, sensor->id, why);
    return 0;
}

static void add(const struct occ_search *search, const struct jt_occ_sensor *sensor,
                struct jtap_channel_spec spec, const char *quantity)
{
    struct jtap_probe *probe = search->probe;
    struct occ *occ = probe->state;
    struct occ_channel channel = {&occ->chips[search->socket], sensor->offset, sensor->id,
                                  spec.kind == JTAP_KIND_ENERGY};

    spec.name = JT_WORDS(probe, "%u.%s.%s", search->socket, sensor->name, quantity);
    spec.handle = JT_KEPT(probe, channel);
    /* The accumulator is the sum of the samples, so their rate turns it into joules. */
    if (set_scale(&spec, sensor->scale,
                  channel.accumulated ? sensor->hertz : (struct jt_occ_number){1, 0}))
        jt_add_channel(probe, spec);
    else
        skip(search, sensor, "its scale or rate is not usable");
}

static void add_channels(const struct occ_search *search, const struct jt_occ_sensor *sensor)
{
    struct occ *occ = search->probe->state;
    struct jt_power9_sensor place = {jt_power9_parse_name(sensor->name), search->socket,
                                     occ->chip_count};
    struct jtap_channel_spec spec = {0};

    jt_power9_place(search->probe, &place, &spec);
    if (sensor->type == JT_OCC_TYPE_TEMPERATURE) {
        spec.kind = JTAP_KIND_GAUGE;
        spec.unit = "degC";
        add(search, sensor, spec, "temperature");
        return;
    }
    occ->has_memory_sensor |= place.rail == JT_POWER9_MEMORY;
    spec.traits |= JTAP_TRAIT_SUMS_SAMPLES;
    spec.kind = JTAP_KIND_ENERGY;
    add(search, sensor, spec, "energy");
    spec.kind = JTAP_KIND_POWER;
    add(search, sensor, spec, "power");
}

static int peek(struct occ_search *search, uint32_t offset, struct jt_occ_record *record)
{
    const struct occ *occ = search->probe->state;
    const struct jt_occ_chip *chip = &occ->chips[search->socket];

    if (offset < search->window_start ||
        (uint64_t)offset + JT_OCC_RECORD_SIZE > search->window_start + search->window_size) {
        uint32_t size = sizeof search->window;
        int status = jt_occ_read_records(chip, offset, search->window, size);

        if (status < 0) /* a whole window may reach past the end */
            status = jt_occ_read_records(chip, offset, search->window, size = JT_OCC_RECORD_SIZE);
        search->window_start = status < 0 ? 0 : offset;
        search->window_size = status < 0 ? 0 : size;
        if (status < 0)
            return status;
    }
    *record = jt_occ_decode_record(search->window + (offset - search->window_start));
    return 0;
}

static int consider(void *context, const struct jt_occ_sensor *sensor)
{
    struct occ_search *search = context;
    size_t length = strspn(sensor->name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");
    struct jt_occ_record record;

    if (sensor->type != search->type)
        return 0;
    if (length == 0 || sensor->name[length])
        return skip(search, sensor, "its name is garbled");
    if (!sensor->accumulates)
        return skip(search, sensor, "its record has an unknown layout");

    int status = peek(search, sensor->offset, &record);

    if (status == -ERANGE)
        return skip(search, sensor, "its record lies outside the buffer");
    if (status < 0)
        return status;

    /* Every machine's table names every sensor; those that it lacks stay at zero. */
    if (record.sample || record.accumulator)
        add_channels(search, sensor);
    return 0;
}

static void add_sensors(struct jtap_probe *probe, unsigned type)
{
    struct occ *occ = probe->state;

    for (unsigned i = 0; i < occ->chip_count; i++) {
        if (occ->faults[i])
            continue;

        struct occ_search search = {.probe = probe, .socket = i, .type = type};
        int status = jt_occ_each_sensor(&occ->chips[i], consider, &search);

        if (status == -ENODATA)
            occ->faults[i] = "the file ends early";
        else if (status == -EAGAIN)
            occ->faults[i] = "neither buffer of readings is marked valid";
        else if (status < 0)
            occ->faults[i] = jt_status_text(status);
    }
}

static int find_chips(struct jtap_probe *probe, struct occ *occ, struct jtap_file *file)
{
    for (unsigned i = 0; i < JT_OCC_MOST_CHIPS; i++) {
        int status = jt_occ_chip_open(&occ->chips[i], probe, file, i, &occ->faults[i]);

        if (status == -ENOENT)
            return probe->explain(probe, status, NULL, "no %s", EXPORT);
        if (jt_is_denial(status))
            return probe->explain(probe, status, "sudo chmod a+r " EXPORT,
                                  "%s is readable by root only", EXPORT);
        if (status == 0 || status == -EBADMSG)
            occ->chip_count = i + 1;
        else if (status != -ENODATA)
            return probe->explain(probe, status, NULL, "%s: %s", EXPORT, jt_status_text(status));
    }
    return occ->chip_count ? 0 : probe->explain(probe, -ENODATA, NULL, "%s is empty", EXPORT);
}

/* Keeps the sum of the other chips from passing for the whole machine's. */
static void declare_parts(struct jtap_probe *probe, const struct occ *occ, unsigned socket)
{
    const char *fault = occ->faults[socket];
    const char *why = JT_WORDS(probe, "%s: chip %u: %s", EXPORT, socket,
                               fault ? fault : "it has no usable PWRPROC");

    if (fault)
        probe->explain(probe, -EBADMSG, NULL, "%s", why);
    probe->add_part(probe, JT_WORDS(probe, "cpu/%u", socket), 0, why);
    if (fault && occ->has_memory_sensor)
        probe->add_part(probe, JT_WORDS(probe, "mem/%u", socket), 0, why);
}

static int occ_open(struct jtap_probe *probe)
{
    struct occ *occ = probe->state = probe->alloc(probe, sizeof *occ);
    struct jtap_file *file = probe->file(probe, EXPORT);

    if (!occ || !file)
        return -ENOMEM;

    int status = find_chips(probe, occ, file);
    unsigned lost = 0;

    if (status < 0)
        return status;
    add_sensors(probe, JT_OCC_TYPE_POWER);
    for (unsigned i = 0; i < occ->chip_count; i++) {
        declare_parts(probe, occ, i);
        lost += occ->faults[i] != NULL;
    }
    return lost == occ->chip_count ? -EBADMSG : 0;
}

static int occ_list(struct jtap_probe *probe)
{
    add_sensors(probe, JT_OCC_TYPE_TEMPERATURE);
    return 0;
}

static int take_value(const struct occ_channel *channel, const uint8_t *bytes, uint64_t *value)
{
    struct jt_occ_record record = jt_occ_decode_record(bytes);

    /* A sensor group that is switched off leaves zeros. */
    if (!record.timestamp && !record.sample && !record.accumulator)
        return -ENODATA;
    /* A controller that restarts in another role has another table. */
    if (record.id && record.id != channel->id)
        return -ESTALE;
    *value = channel->accumulated ? record.accumulator : record.sample;
    return 0;
}

/* Serves the first reading, and with the same read every other one whose record is near. */
static void read_window(struct jtap_reading *readings, size_t count)
{
    const struct occ_channel *first = readings[0].handle;
    uint32_t start = first->offset, end = start + JT_OCC_RECORD_SIZE;
    uint8_t bytes[JT_OCC_WINDOW_SIZE];

    for (size_t i = 1; i < count; i++) {
        const struct occ_channel *channel = readings[i].handle;
        uint32_t low = JT_MIN(start, channel->offset);
        uint32_t high = JT_MAX(end, channel->offset + JT_OCC_RECORD_SIZE);

        if (readings[i].status == UNREAD && channel->chip == first->chip &&
            high - low <= sizeof bytes) {
            start = low;
            end = high;
        }
    }

    int status = jt_occ_read_records(first->chip, start, bytes, end - start);

    for (size_t i = 0; i < count; i++) {
        const struct occ_channel *channel = readings[i].handle;

        if (channel->chip == first->chip && channel->offset >= start &&
            channel->offset + JT_OCC_RECORD_SIZE <= end)
            readings[i].status = status < 0 ? status
                                            : take_value(channel, bytes + (channel->offset - start),
                                                         &readings[i].value);
    }
}

static void occ_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    (void)probe;
    for (size_t i = 0; i < count; i++)
        readings[i].status = UNREAD;
    for (size_t i = 0; i < count; i++)
        if (readings[i].status == UNREAD)
            read_window(readings + i, count - i);
}

JTAP_SOURCE(occ, .summary = "POWER9 and POWER10 on-chip controllers, from the firmware's export",
            .priority = 10, .open = occ_open, .list = occ_list, .read = occ_read);
