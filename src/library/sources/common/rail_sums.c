#include "library/sources/common/rail_sums.h"

#include "library/base/util.h"
#include "library/sources/common/drivers.h"
#include "library/sources/common/pattern.h"

static bool is_rail(const struct jt_chip_sensor *sensor, const struct jt_rail_sum *sum, size_t term)
{
    return sensor->file && jt_match(sensor->chip->driver, sum->driver, NULL) &&
           jt_match(sensor->label, sum->labels[term], NULL);
}

static struct jt_chip_sensor *rail_of(const struct jt_sensors *set, const struct jt_rail_sum *sum,
                                      size_t term, unsigned socket)
{
    struct jt_chip_sensor *sensor = set->first;

    while (sensor && !(is_rail(sensor, sum, term) && sensor->number == socket))
        sensor = sensor->next;
    return sensor;
}

static bool is_measured(const struct jt_sensors *set, const char *domain)
{
    for (const struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
        if (sensor->status == 0 && sensor->spec.domain && jt_equal(sensor->spec.domain, domain))
            return true;
    return false;
}

static void add_sum(struct jtap_probe *probe, const struct jt_rail_sum *sum,
                    struct jt_chip_sensor *first)
{
    struct jt_sensors *set = probe->state;
    struct jt_chip_sensor *terms[JT_MOST_TERMS] = {first}, *whole;
    const char *domain = jt_fill(&set->arena, sum->domain, first->number);

    for (size_t i = 1; sum->labels[i]; i++)
        if (!(terms[i] = rail_of(set, sum, i, first->number)))
            return;
    if (!domain || is_measured(set, domain) ||
        !(whole = jt_sensors_new_sum(probe, first, sum->name)))
        return;

    memcpy(whole->terms, terms, sizeof terms);
    whole->spec.label = "sum of its rails";
    whole->spec.domain = domain;
    whole->spec.min_watts = sum->min_watts;
    whole->spec.rated_watts = 0;
    for (size_t i = 1; i < JT_MOST_TERMS && terms[i]; i++) {
        whole->spec.period_ns = JT_MAX(whole->spec.period_ns, terms[i]->spec.period_ns);
        whole->spec.window_ns = JT_MAX(whole->spec.window_ns, terms[i]->spec.window_ns);
    }
}

void jt_sensors_add_rail_sums(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;

    for (const struct jt_rail_sum *sum = jt_rail_sums; sum->driver; sum++)
        for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
            if (is_rail(sensor, sum, 0))
                add_sum(probe, sum, sensor);
}
