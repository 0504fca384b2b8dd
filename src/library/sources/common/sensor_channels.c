#include "library/base/clock.h"
#include "library/base/file.h"
#include "library/sources/common/drivers.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/placement.h"

#include <inttypes.h>

enum {
    MICRO = 1000000,
    /* Under this, a rating is a placeholder, or in the wrong unit. */
    LEAST_RATED_WATTS = 10,
};

static void describe(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    /* A product has no file of its own to be named after. */
    const char *name = sensor->times ? sensor->stem : sensor->file_name;

    sensor->spec = (struct jtap_channel_spec){
        .handle = sensor,
        .name = JT_WORDS(probe, "%s.%s", sensor->chip->name, name),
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

static const char *remedy_for(struct jtap_probe *probe, const struct jt_chip_sensor *sensor)
{
    const char *folder = sensor->chip->folder;
    const char *files = sensor->kind == JTAP_KIND_ENERGY ? "energy*" : "*power[0-9]*";

    /* It is pasted into a shell, and a captured tree may have any names. */
    if (sensor->status != -EACCES || folder[strspn(folder, JT_SAFE_BYTES "/")])
        return NULL;
    return JT_WORDS(probe, "sudo chmod a+r %s/%s", folder, sensor->times ? "*_input" : files);
}

static const char *cause_of_loss(struct jtap_probe *probe, const struct jt_chip_sensor *sensor)
{
    if (sensor->refused)
        return JT_WORDS(probe, "says %" PRIu64 ".%03u W, less than its part can draw",
                        sensor->refused / MICRO, (unsigned)(sensor->refused % MICRO / 1000));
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
        if (!lost || (jt_is_denial(sensor->status) && !jt_is_denial(lost->status)))
            lost = sensor;
    }
    if (lost)
        probe->explain(probe, lost->status, remedy_for(probe, lost), "%s: %s%s", lost->file->path,
                       cause_of_loss(probe, lost),
                       count > 1 ? JT_WORDS(probe, " (and %u more)", count - 1) : "");
}

void jt_sensors_add(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;
    struct jt_chip_sensor *sensor;

    for (sensor = set->first; sensor; sensor = sensor->next) {
        describe(probe, sensor);
        apply_rule(sensor);
    }
    jt_sensors_find_gpus(probe);
    for (sensor = set->first; sensor; sensor = sensor->next) {
        if (sensor->rule->placement != JT_PLACE_NOWHERE)
            jt_sensors_read(probe, &(struct jtap_reading){.handle = sensor}, 1);
        read_rating(probe, sensor);
    }
    jt_sensors_place(probe);
    explain_loss(probe);
    for (sensor = set->first; sensor; sensor = sensor->next)
        jt_add_channel(probe, sensor->spec);
}

void jt_sensors_add_gauge(struct jtap_probe *probe, struct jt_chip_sensor *sensor, const char *unit,
                          uint64_t per_unit)
{
    describe(probe, sensor);
    sensor->spec.unit = unit;
    sensor->spec.scale_den = per_unit;
    jt_add_channel(probe, sensor->spec);
}
