#include "library/sources/common/sensors.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/sources/common/drivers.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/placement.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum {
    MICRO = 1000000,
    /* Under this, a rating is a placeholder, or in the wrong unit. */
    LEAST_RATED_WATTS = 10,
};

/* ---- Reading -------------------------------------------------------------------------------- */

bool jt_is_error_value(uint64_t value, uint64_t previous)
{
    switch (value) {
    case UINT16_MAX:
    case UINT16_MAX *UINT64_C(1000):
    case UINT16_MAX *UINT64_C(1000000):
    case INT32_MAX:
    case UINT32_MAX:
    case UINT32_MAX *UINT64_C(1000):
        return previous < value - value / 4 || previous > value + value / 4;
    default:
        return value >= INT64_MAX;
    }
}

static int read_scaled(struct jtap_probe *probe, const struct jt_chip_sensor *sensor,
                       uint64_t *value)
{
    char text[64];
    double number;
    long length = probe->read_bytes(sensor->file, text, sizeof text - 1, 0);

    if (length <= 0)
        return length < 0 ? (int)length : -ENODATA;
    text[length] = '\0';

    const char *end = jt_parse_double(text, &number);

    if (!end || (*end && *end != '\n'))
        return -EBADMSG;

    double scaled = (number + sensor->offset) * sensor->scale;
    double previous = sensor->seen ? (double)sensor->value / sensor->scale - sensor->offset : 0;

    if (scaled < 0 || scaled > 1e18)
        return -ERANGE;
    if (number > 0 && number < 1e18 &&
        jt_is_error_value((uint64_t)number, (uint64_t)JT_MAX(previous, 0)))
        return -ERANGE;
    *value = (uint64_t)round(scaled);
    return 0;
}

static int read_product(struct jtap_probe *probe, const struct jt_chip_sensor *sensor,
                        uint64_t *value)
{
    uint64_t a, b;
    int status = probe->read_number(sensor->file, &a);

    if (status < 0 || (status = probe->read_number(sensor->times, &b)) < 0)
        return status;
    if (a > INT32_MAX || b > INT32_MAX || jt_is_error_value(a, 0) || jt_is_error_value(b, 0))
        return -ERANGE;
    *value = a * b;
    return 0;
}

static int read_file(struct jtap_probe *probe, const struct jt_chip_sensor *sensor, uint64_t *value)
{
    if (sensor->times)
        return read_product(probe, sensor, value);
    if (sensor->scale > 0)
        return read_scaled(probe, sensor, value);

    int status = probe->read_number(sensor->file, value);

    if (status == 0 && sensor->kind != JTAP_KIND_GAUGE && jt_is_error_value(*value, sensor->value))
        return -ERANGE;
    return status;
}

/* A suspended GPU is off: its power is zero, its count stands, and the rest is unknown. */
static int read_asleep(struct jt_chip_sensor *sensor)
{
    if (sensor->kind == JTAP_KIND_GAUGE || sensor->spec.min_watts > 0)
        return -ENODATA;
    if (sensor->kind == JTAP_KIND_POWER)
        sensor->value = 0;
    else if (!sensor->seen)
        sensor->spec.traits |= JTAP_TRAIT_OWN_ZERO;
    return 0;
}

/* Firmware without a meter behind it says 0 W, and some mistakes its unit. */
static bool refuse_if_too_low(struct jt_chip_sensor *sensor, uint64_t value)
{
    bool too_low =
        sensor->kind == JTAP_KIND_POWER && (double)value < sensor->spec.min_watts * MICRO;

    sensor->refused = too_low ? value : 0;
    return too_low;
}

static int read_sensor(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    if (sensor->chip->gpu && jt_gpu_asleep(probe, sensor->chip->gpu))
        return read_asleep(sensor);

    uint64_t value = 0;
    int status = read_file(probe, sensor, &value);

    if (status < 0)
        return status;
    if (refuse_if_too_low(sensor, value))
        return -ERANGE;
    /* xe says 0 when it fails to read its counter, which would pass for a wrap. */
    if (value == 0 && sensor->spec.modulus && sensor->value > 0)
        return -ERANGE;
    if (!sensor->seen && (sensor->spec.traits & JTAP_TRAIT_OWN_ZERO))
        sensor->zero = value;
    if (value < sensor->zero) /* the driver began again */
        sensor->zero = 0;
    sensor->value = value - sensor->zero;
    sensor->seen = true;
    return 0;
}

/* A file is read once in a batch, however many sums it is in. */
static int refresh(struct jtap_probe *probe, struct jt_chip_sensor *sensor, uint64_t batch)
{
    if (sensor->batch == batch)
        return sensor->status;
    sensor->batch = batch;
    if (sensor->file)
        return sensor->status = read_sensor(probe, sensor);

    sensor->value = 0;
    for (size_t i = 0; i < JT_MOST_TERMS && sensor->terms[i]; i++) {
        if ((sensor->status = refresh(probe, sensor->terms[i], batch)) < 0)
            return sensor->status;
        sensor->value += sensor->terms[i]->value;
    }
    return sensor->status = refuse_if_too_low(sensor, sensor->value) ? -ERANGE : 0;
}

void jt_sensors_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    struct jt_sensors *set = probe->state;

    set->batch++;
    for (size_t i = 0; i < count; i++) {
        struct jt_chip_sensor *sensor = readings[i].handle;

        readings[i].status = refresh(probe, sensor, set->batch);
        readings[i].value = sensor->value;
        if (sensor->spec.modulus)
            readings[i].value %= sensor->spec.modulus;
    }
}

/* ---- Setting up ----------------------------------------------------------------------------- */

struct jt_chip_sensor *jt_sensors_new(struct jtap_probe *probe, struct jt_chip *chip,
                                      enum jtap_kind kind, const char *file_name)
{
    struct jt_sensors *set = probe->state;
    struct jt_chip_sensor *sensor = jt_arena_alloc(&set->arena, sizeof *sensor);

    if (!sensor)
        return NULL;
    *sensor =
        (struct jt_chip_sensor){.chip = chip, .kind = kind, .file_name = file_name, .label = ""};
    if (file_name && !(sensor->file = probe->file(probe, "%s/%s", chip->folder, file_name))) {
        set->arena.exhausted = true;
        return NULL;
    }
    *(set->last ? &set->last->next : &set->first) = sensor;
    set->last = sensor;
    return sensor;
}

struct jt_chip_sensor *jt_sensors_new_sum(struct jtap_probe *probe,
                                          const struct jt_chip_sensor *like, const char *suffix)
{
    struct jt_sensors *set = probe->state;
    struct jt_chip_sensor *sum = jt_sensors_new(probe, like->chip, like->kind, NULL);

    if (sum) {
        sum->rule = like->rule;
        sum->spec = like->spec;
        sum->spec.name = jt_arena_print(&set->arena, "%s.%s", like->chip->name, suffix);
    }
    return sum;
}

static void describe(struct jt_sensors *set, struct jt_chip_sensor *sensor)
{
    /* A product has no file of its own to be named after. */
    const char *name = sensor->times ? sensor->stem : sensor->file_name;

    sensor->spec = (struct jtap_channel_spec){
        .size = sizeof sensor->spec,
        .name = jt_arena_print(&set->arena, "%s.%s", sensor->chip->name, name),
        .label = *sensor->label ? sensor->label : NULL,
        .kind = sensor->kind,
        .scale_den = MICRO,
        .period_ns = sensor->chip->update_ns,
    };
}

static void apply_rule(struct jt_chip_sensor *sensor)
{
    const struct jt_driver_rule *rule = sensor->rule = jt_driver_rule(sensor, &sensor->number);
    struct jtap_channel_spec *spec = &sensor->spec;

    spec->point = rule->point;
    spec->traits |= rule->traits;
    spec->min_watts = rule->min_watts;
    spec->max_watts = rule->max_watts;
    if (!spec->period_ns)
        spec->period_ns = rule->period_ms * JT_MILLISECOND;
    if (sensor->kind == JTAP_KIND_ENERGY) {
        spec->modulus = rule->modulus;
        return;
    }
    /* An average need not slide: it may change only when its interval ends. */
    spec->period_ns = JT_MAX(spec->period_ns, sensor->average_ns);
    spec->step = sensor->scale > 1 ? (uint64_t)sensor->scale : rule->power_step;
    if (sensor->average_ns)
        spec->window_ns = sensor->average_ns;
    else if (rule->window_ms == JT_WHOLE_PERIOD)
        spec->window_ns = spec->period_ns;
    else
        spec->window_ns = rule->window_ms * JT_MILLISECOND;
}

/* A suspended GPU stays without, since asking would wake it. */
static void read_rating(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    const struct jt_chip *chip = sensor->chip;
    uint64_t microwatts;

    if (sensor->rating_file && sensor->seen &&
        jt_path_u64(&microwatts, probe->sysroot, "%s/%s", chip->folder, sensor->rating_file) == 0 &&
        microwatts >= (uint64_t)LEAST_RATED_WATTS * MICRO && !jt_is_error_value(microwatts, 0))
        sensor->spec.rated_watts = (double)microwatts / MICRO;
}

static bool is_denied(int status)
{
    return status == -EACCES || status == -EPERM;
}

static const char *remedy_for(struct jt_sensors *set, const struct jt_chip_sensor *sensor)
{
    const char *folder = sensor->chip->folder;
    const char *files = sensor->kind == JTAP_KIND_ENERGY ? "energy*" : "*power[0-9]*";

    /* It is pasted into a shell, and a captured tree may have any names. */
    if (sensor->status != -EACCES || folder[strspn(folder, JT_SAFE_BYTES "/")])
        return NULL;
    return jt_arena_print(&set->arena, "sudo chmod a+r %s/%s", folder,
                          sensor->times ? "*_input" : files);
}

static const char *cause_of_loss(struct jt_sensors *set, const struct jt_chip_sensor *sensor)
{
    const char *too_low =
        sensor->refused
            ? jt_arena_print(&set->arena, "says %" PRIu64 ".%03u W, less than its part can draw",
                             sensor->refused / MICRO, (unsigned)(sensor->refused % MICRO / 1000))
            : NULL;

    if (too_low)
        return too_low;
    return sensor->status == -ERANGE ? "gives an error value in place of a reading"
                                     : jt_status_text(sensor->status);
}

/* Of the sensors that were lost, the one whose cause a user can best do something about. */
static void explain_loss(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;
    const struct jt_chip_sensor *lost = NULL;
    unsigned count = 0;

    for (const struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next) {
        if (sensor->status == 0 || !sensor->spec.domain)
            continue;
        count++;
        if (!lost || (is_denied(sensor->status) && !is_denied(lost->status)))
            lost = sensor;
    }
    if (!lost)
        return;

    const char *cause = cause_of_loss(set, lost);
    const char *more = count > 1 ? jt_arena_print(&set->arena, " (and %u more)", count - 1) : NULL;

    probe->explain(probe, lost->status, remedy_for(set, lost), "%s: %s%s", lost->file->path, cause,
                   more ? more : "");
}

static int add_channel(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    sensor->spec.handle = sensor;
    return sensor->spec.name ? probe->add_channel(probe, &sensor->spec) : -ENOMEM;
}

int jt_sensors_add(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;
    struct jt_chip_sensor *sensor;

    if (set->arena.exhausted)
        return -ENOMEM;
    for (sensor = set->first; sensor; sensor = sensor->next) {
        describe(set, sensor);
        apply_rule(sensor);
    }

    int status = jt_sensors_find_gpus(probe);

    if (status < 0)
        return status;
    set->batch++;
    for (sensor = set->first; sensor; sensor = sensor->next) {
        if (sensor->rule->placement != JT_PLACE_NOWHERE)
            refresh(probe, sensor, set->batch);
        read_rating(probe, sensor);
    }

    status = jt_sensors_place(probe);
    explain_loss(probe);
    for (sensor = set->first; sensor && status >= 0; sensor = sensor->next)
        status = add_channel(probe, sensor);
    return JT_MIN(status, 0);
}

int jt_sensors_add_gauge(struct jtap_probe *probe, struct jt_chip_sensor *sensor, const char *unit,
                         uint64_t per_unit)
{
    describe(probe->state, sensor);
    sensor->spec.unit = unit;
    sensor->spec.scale_den = per_unit;
    return add_channel(probe, sensor);
}

void jt_sensors_close(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;

    if (set)
        jt_arena_free(&set->arena);
}
