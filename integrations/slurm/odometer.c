#include "odometer.h"

#include "library/base/util.h"
#include "library/model/energy.h"

#include <math.h>

double jt_mileage_joules(struct jt_mileage measured, double seconds)
{
    if (!(measured.joules >= 0 && measured.seconds > 0 &&
          jt_is_covered(measured.seconds / seconds, JT_WITH_NOTICE)))
        return NAN;
    return measured.joules / measured.seconds * seconds;
}

static bool have_one_basis(struct jtap_meter *one, struct jtap_meter *other)
{
    const struct jtap_domain_info *a = jtap_meter_basis(one), *b = jtap_meter_basis(other);

    return a && b && a->covers && b->covers && jt_equal(a->covers, b->covers) &&
           a->point == b->point;
}

/* A meter follows a restarted service by itself, but not to sensors that it did not start with. */
static void reopen(struct jt_odometer *odometer)
{
    struct jtap_meter *meter = jt_node_open(odometer->node);

    if (!meter)
        return;
    if (!have_one_basis(odometer->meter, meter))
        odometer->earlier = (struct jt_mileage){0};
    jtap_meter_close(odometer->meter);
    odometer->meter = meter;
}

static void begin_lap(struct jt_odometer *odometer)
{
    jtap_span_free(odometer->lap);
    odometer->lap = jtap_span_begin(odometer->meter);
}

void jt_odometer_start(struct jt_odometer *odometer, struct jt_slurm_node node)
{
    *odometer = (struct jt_odometer){.node = node, .meter = jt_node_open(node)};
    odometer->started_ns = jt_now(node.clock);
    begin_lap(odometer);
}

/* Slurm has no flags, so a total that lacks a part would pass for the node's. */
static bool is_whole(const struct jtap_energy *lap)
{
    return lap && !isnan(lap->joules) && !(lap->flags & JTAP_FLAG_PARTIAL);
}

static const char *trouble_with(const struct jtap_energy *lap)
{
    if (lap && !isnan(lap->joules) && !is_whole(lap))
        return "a part of this node has no sensor that works";
    if (!is_whole(lap) || !jt_is_covered(lap->coverage, JT_WITH_NOTICE))
        return "jouletap serve is not running, or has no sensor that works";
    return NULL;
}

struct jt_odometer_reading jt_odometer_read(struct jt_odometer *odometer)
{
    const struct jtap_energy *lap =
        jtap_span_update(odometer->lap) == 0 ? jtap_span_total(odometer->lap) : NULL;
    double seconds = jt_seconds(jt_now(odometer->node.clock) - odometer->started_ns);
    struct jt_odometer_reading reading = {.measured = odometer->earlier,
                                          .trouble = trouble_with(lap)};

    if (is_whole(lap)) {
        reading.measured.joules += lap->joules * lap->coverage;
        reading.measured.seconds += lap->seconds * lap->coverage;
    }
    reading.watts = lap && !reading.trouble ? lap->watts : NAN;
    reading.joules = jt_mileage_joules(reading.measured, seconds);
    reading.needs_notice =
        !isnan(reading.joules) && !jt_is_covered(reading.measured.seconds / seconds, JT_SILENTLY);
    reading.mean_watts =
        reading.measured.seconds > 0 ? reading.measured.joules / reading.measured.seconds : NAN;

    if (reading.trouble || !lap || lap->seconds >= JT_SHORTEST_LAP_SECONDS) {
        odometer->earlier = reading.measured;
        if (reading.trouble)
            reopen(odometer);
        begin_lap(odometer);
    }
    return reading;
}

void jt_odometer_stop(struct jt_odometer *odometer)
{
    jtap_span_free(odometer->lap);
    jtap_meter_close(odometer->meter);
    *odometer = (struct jt_odometer){0};
}
