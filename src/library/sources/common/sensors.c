#include "library/sources/common/sensors.h"

#include "library/base/file.h"
#include "library/base/parse.h"

#include <errno.h>
#include <math.h>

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

    int status = jt_file_read_number(sensor->file, value);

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
    bool too_low = sensor->kind == JTAP_KIND_POWER && (double)value < sensor->spec.min_watts * 1e6;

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

/* Flattened, since each return after a system call is mispredicted. */
__attribute__((flatten)) void jt_sensors_read(struct jtap_probe *probe,
                                              struct jtap_reading *readings, size_t count)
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

struct jt_chip_sensor *jt_sensors_new(struct jtap_probe *probe, struct jt_chip *chip,
                                      enum jtap_kind kind, const char *file_name)
{
    struct jt_sensors *set = probe->state;
    struct jtap_file *file =
        file_name ? probe->file(probe, "%s/%s", chip->folder, file_name) : NULL;
    struct jt_chip_sensor *sensor = probe->alloc(probe, sizeof *sensor);

    if (!sensor || (file_name && !file))
        return NULL;
    *sensor = (struct jt_chip_sensor){
        .chip = chip, .kind = kind, .file_name = file_name, .file = file, .label = ""};
    *(set->last ? &set->last->next : &set->first) = sensor;
    set->last = sensor;
    return sensor;
}
