/* Batteries. One measures the machine only while it discharges; at other times it has no value. */
#include "library/base/clock.h"
#include "library/base/file.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/sensors.h"

#include <errno.h>

#define CLASS "/sys/class/power_supply"

/* ACPI's driver caches for a second. Controllers smooth further, and do not say by how much. */
#define RATE_PERIOD_NS JT_SECOND
#define RATE_WINDOW_NS (10 * JT_SECOND)
#define LEVEL_PERIOD_NS (60 * JT_SECOND)

enum {
    MICRO = 1000000,
    MOST_WATTS =
        400, /* a laptop's battery holds at most 100 Wh, and this empties it in 15 minutes */
    SECONDS_PER_HOUR = 3600,
    TEXT_SIZE = 32,
};

/* The best first: the level changes in steps of tens of joules. */
static const struct route {
    const char *file;
    enum jtap_kind kind;
    bool times_voltage;
} routes[] = {
    {"power_now", JTAP_KIND_POWER, false},
    {"current_now", JTAP_KIND_POWER, true},
    {"energy_now", JTAP_KIND_ENERGY, false},
    {"charge_now", JTAP_KIND_ENERGY, true},
};

static const struct {
    const char *file;
    const char *unit;
    uint64_t scale_num, scale_den;
} gauges[] = {
    {"capacity", "%", 1, 1},
    {"voltage_now", "V", 1, MICRO},
    {"energy_now", "J", SECONDS_PER_HOUR, MICRO},
    {"energy_full", "J", SECONDS_PER_HOUR, MICRO},
    {"charge_now", "C", SECONDS_PER_HOUR, MICRO},
    {"charge_full", "C", SECONDS_PER_HOUR, MICRO},
};

struct battery_channel {
    enum jtap_kind kind;
    struct jtap_file *file;
    struct jtap_file *status;  /* NULL for a gauge */
    struct jtap_file *voltage; /* NULL unless `file` counts charge */
    uint64_t previous;         /* the file's latest good value */
    uint64_t drained;          /* microwatt-hours, in this discharge */
    bool discharging;
};

struct batteries {
    char **names;
    int count;
};

/* ---- Reading -------------------------------------------------------------------------------- */

/* Drivers disagree about the sign of a discharge. */
static int read_magnitude(struct jtap_probe *probe, struct jtap_file *file, uint64_t previous,
                          uint64_t *value)
{
    int status = probe->read_number(file, value);

    if (status < 0)
        return status;
    if (*value > INT64_MAX)
        *value = -*value;
    /* The kernel keeps these in an int. */
    return *value > INT32_MAX || jt_is_error_value(*value, previous) ? -ERANGE : 0;
}

static int check_discharging(struct jtap_probe *probe, const struct battery_channel *channel)
{
    char text[TEXT_SIZE] = "";
    long length = probe->read_bytes(channel->status, text, sizeof text - 1, 0);

    if (length < 0)
        return (int)length;
    return jt_after(text, "Discharging") ? 0 : -ENODATA;
}

static int read_discharge(struct jtap_probe *probe, struct battery_channel *channel,
                          struct jtap_reading *reading)
{
    uint64_t value, microvolts = MICRO;
    int status = check_discharging(probe, channel);

    if (status < 0) {
        channel->discharging = false;
        return status;
    }
    status = read_magnitude(probe, channel->file, channel->previous, &value);
    if (status == 0 && channel->voltage)
        status = read_magnitude(probe, channel->voltage, 0, &microvolts);
    if (status < 0)
        return status;
    /* A running machine draws something: the controller has not caught up, or cannot tell. */
    if (value == 0 || microvolts == 0)
        return -ENODATA;

    if (channel->kind == JTAP_KIND_POWER) {
        reading->value = value * microvolts / MICRO;
    } else if (channel->discharging) {
        /* A level that rises is the controller correcting itself, not energy coming back. */
        if (value < channel->previous)
            channel->drained += (channel->previous - value) * microvolts / MICRO;
        reading->value = channel->drained;
    } else {
        reading->restarted = channel->previous != 0;
        channel->drained = 0;
    }
    channel->previous = value;
    channel->discharging = true;
    return 0;
}

static void battery_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    for (struct jtap_reading *reading = readings; reading < readings + count; reading++) {
        struct battery_channel *channel = reading->handle;

        reading->status = channel->kind == JTAP_KIND_GAUGE
                              ? probe->read_number(channel->file, &reading->value)
                              : read_discharge(probe, channel, reading);
    }
}

/* ---- Finding -------------------------------------------------------------------------------- */

static bool says(struct jtap_probe *probe, const char *supply, const char *file, const char *word)
{
    return jt_equal(jt_text_in(probe, JT_WORDS(probe, CLASS "/%s", supply), file), word);
}

static bool has(struct jtap_probe *probe, const char *supply, const char *file)
{
    return jt_path_exists(probe->sysroot, CLASS "/%s/%s", supply, file);
}

/* The machine's own: a mouse's battery has the scope "Device". Asks no controller. */
static int battery_detect(struct jtap_probe *probe)
{
    struct batteries *batteries = probe->state = probe->alloc(probe, sizeof *batteries);

    if (!batteries)
        return -ENOMEM;

    int count = jt_path_list(&batteries->names, jt_arena_of(probe), probe->sysroot, CLASS);

    for (int i = 0; i < count; i++) {
        char *name = batteries->names[i];

        if (says(probe, name, "type", "Battery") && !says(probe, name, "scope", "Device"))
            batteries->names[batteries->count++] = name;
    }
    if (batteries->count > 0)
        return 0;
    return probe->explain(probe, count < 0 ? count : -ENODEV, NULL, "%s" CLASS ": %s",
                          probe->sysroot, count < 0 ? jt_status_text(count) : "no battery");
}

/* ACPI offers a rate even if the firmware has none, and then fails to read it. */
static const struct route *best_route(struct jtap_probe *probe, const char *supply)
{
    const struct route *offered = NULL;
    bool discharging = says(probe, supply, "status", "Discharging");

    for (const struct route *route = routes; route < routes + JT_COUNT(routes); route++) {
        char text[TEXT_SIZE];

        if (!has(probe, supply, route->file) ||
            (route->times_voltage && !has(probe, supply, "voltage_now")))
            continue;
        if (!discharging || jt_path_text(text, sizeof text, probe->sysroot, CLASS "/%s/%s", supply,
                                         route->file) > 0)
            return route;
        offered = offered ? offered : route;
    }
    return offered;
}

/* Completes the spec with a name, and a copy of `channel` as its handle. */
static void add_channel(struct jtap_probe *probe, const char *supply, const char *name,
                        struct battery_channel channel, struct jtap_channel_spec spec)
{
    spec.name = JT_WORDS(probe, "%s.%s", jt_safe_name(jt_arena_of(probe), supply), name);
    spec.kind = channel.kind;
    spec.handle = JT_KEPT(probe, channel);
    jt_add_channel(probe, spec);
}

static void explain_silence(struct jtap_probe *probe, const struct battery_channel *channel)
{
    struct battery_channel trial = *channel;
    struct jtap_reading reading = {0};
    int status = check_discharging(probe, channel);

    if (status == -ENODATA)
        probe->explain(probe, status, NULL,
                       "%s: not discharging, so it does not measure the machine",
                       channel->status->path);
    else if (status < 0)
        probe->explain(probe, status, NULL, "%s: %s", channel->status->path,
                       jt_status_text(status));
    else if ((status = read_discharge(probe, &trial, &reading)) < 0)
        probe->explain(probe, status, NULL, "%s: %s", channel->file->path,
                       status == -ERANGE ? "gives an error value in place of a reading"
                                         : jt_status_text(status));
}

static void add_battery(struct jtap_probe *probe, const char *supply, const char *domain)
{
    const struct route *route = best_route(probe, supply);

    if (!route) {
        probe->explain(probe, -ENODATA, NULL, "%s" CLASS "/%s: reports neither rate nor level",
                       probe->sysroot, supply);
        return;
    }

    bool power = route->kind == JTAP_KIND_POWER;
    struct jtap_channel_spec spec = {
        .domain = domain,
        .scale_num = power ? 1 : SECONDS_PER_HOUR,
        .scale_den = MICRO,
        .step = power ? 1000 : 10000,
        .period_ns = power ? RATE_PERIOD_NS : LEVEL_PERIOD_NS,
        .window_ns = power ? RATE_WINDOW_NS : 0,
        .max_watts = MOST_WATTS,
        .point = JTAP_POINT_DC,
        .traits = JTAP_TRAIT_INTERMITTENT | (power ? 0U : JTAP_TRAIT_OWN_ZERO),
    };
    struct battery_channel channel = {
        .kind = route->kind,
        .file = probe->file(probe, CLASS "/%s/%s", supply, route->file),
        .status = probe->file(probe, CLASS "/%s/status", supply),
        .voltage =
            route->times_voltage ? probe->file(probe, CLASS "/%s/voltage_now", supply) : NULL,
    };

    if (channel.file && channel.status)
        explain_silence(probe, &channel);
    add_channel(probe, supply, power ? "power" : "energy", channel, spec);
}

static int battery_open(struct jtap_probe *probe)
{
    const struct batteries *batteries = probe->state;

    for (int i = 0; i < batteries->count; i++)
        if (!says(probe, batteries->names[i], "present", "0"))
            add_battery(probe, batteries->names[i], JT_WORDS(probe, "battery/%d", i));
    return 0;
}

static void add_gauges(struct jtap_probe *probe, const char *supply)
{
    for (size_t i = 0; i < JT_COUNT(gauges); i++) {
        if (!has(probe, supply, gauges[i].file))
            continue;

        struct battery_channel channel = {
            .kind = JTAP_KIND_GAUGE,
            .file = probe->file(probe, CLASS "/%s/%s", supply, gauges[i].file)};

        add_channel(probe, supply, gauges[i].file, channel,
                    (struct jtap_channel_spec){.unit = gauges[i].unit,
                                               .scale_num = gauges[i].scale_num,
                                               .scale_den = gauges[i].scale_den,
                                               .period_ns = RATE_PERIOD_NS});
    }
}

static int battery_list(struct jtap_probe *probe)
{
    const struct batteries *batteries = probe->state;

    for (int i = 0; i < batteries->count; i++)
        add_gauges(probe, batteries->names[i]);
    return 0;
}

JTAP_SOURCE(battery, .summary = "batteries, while they discharge", .timeout_ns = JT_SECOND,
            .detect = battery_detect, .open = battery_open, .list = battery_list,
            .read = battery_read);
