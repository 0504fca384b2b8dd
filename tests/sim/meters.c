/* Meters on the machine's virtual clock, and the sources "sim" and "slow". */
#include "sim/internal.h"

#include <math.h>

/* A source's open() has no argument of its own to find the machine by. */
static struct sim_machine *opening;

static int add_offers(struct jtap_probe *probe, bool slow)
{
    for (size_t i = 0; i < opening->offer_count; i++) {
        int status = opening->offers[i].slow == slow
                         ? probe->add_channel(probe, &opening->offers[i].spec)
                         : 0;

        if (status)
            return status;
    }
    return 0;
}

static int open_quick(struct jtap_probe *probe)
{
    for (size_t i = 0; i < opening->declared_count; i++) {
        const struct sim_declared *declared = &opening->declared[i];

        probe->add_part(probe, declared->part, declared->flags, declared->why_unreadable);
    }
    return add_offers(probe, false);
}

/* It is named by a URL, like the off-node meters that it stands for. */
static int open_slow(struct jtap_probe *probe)
{
    return probe->url ? add_offers(probe, true) : 0;
}

static void read_sensors(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    (void)probe;
    for (size_t i = 0; i < count; i++)
        readings[i].status = sim_sensor_read(readings[i].handle, &readings[i].value);
}

static const struct jtap_source quick_source = {sizeof quick_source, JTAP_SOURCE_ABI, .name = "sim",
                                                .open = open_quick, .read = read_sensors};
static const struct jtap_source slow_source = {sizeof slow_source,      JTAP_SOURCE_ABI,
                                               .name = "slow",          .open = open_slow,
                                               .timeout_ns = JT_SECOND, .read = read_sensors};
static const struct jtap_source *const own_sources[] = {&quick_source, &slow_source, NULL};

static void offer(struct sim_machine *machine, struct sim_sensor *sensor,
                  const struct jtap_channel_spec *spec, bool slow)
{
    struct sim_offer added = {*spec, slow};

    added.spec.size = sizeof added.spec;
    added.spec.handle = sensor;
    added.spec.kind = sensor->spec.power ? JTAP_KIND_POWER : JTAP_KIND_ENERGY;
    added.spec.scale_den = UINT64_C(1000000000000000);
    added.spec.scale_num = (uint64_t)llround(sensor->spec.unit * 1e15);
    added.spec.modulus = sensor->spec.modulus;
    added.spec.period_ns = spec->period_ns ? spec->period_ns : sensor->spec.period_ns;
    added.spec.window_ns = sensor->spec.window_ns;
    if (!added.spec.name)
        added.spec.name = spec->domain;
    machine->offers = sim_grow(machine, machine->offers, machine->offer_count, sizeof added);
    machine->offers[machine->offer_count++] = added;
}

void sim_channel(struct sim_machine *machine, struct sim_sensor *sensor,
                 const struct jtap_channel_spec *spec)
{
    offer(machine, sensor, spec, false);
}

void sim_slow_channel(struct sim_machine *machine, struct sim_sensor *sensor,
                      const struct jtap_channel_spec *spec)
{
    offer(machine, sensor, spec, true);
}

void sim_declare_part(struct sim_machine *machine, const char *part, unsigned flags,
                      const char *why_unreadable)
{
    machine->declared =
        sim_grow(machine, machine->declared, machine->declared_count, sizeof *machine->declared);
    machine->declared[machine->declared_count++] =
        (struct sim_declared){part, flags, why_unreadable};
}

struct jtap_meter *sim_meter_with(struct sim_machine *machine, const struct jt_meter_config *given)
{
    struct jt_meter_config config = *given;

    if (machine->meter_count == SIM_MOST_METERS)
        sim_die("too many meters");
    config.clock = &machine->clock;
    /* Empty strings keep the settings of whoever runs the tests out of them. */
    if (!config.segment_path)
        config.segment_path = "";
    if (!config.options.sources)
        config.options.sources = machine->offer_count ? "slow://sim" : "";
    if (!config.options.sysroot)
        config.options.sysroot = sim_sysroot(machine);
    if (machine->offer_count && !config.sources)
        config.sources = own_sources;
    opening = machine;
    sim_refresh_files(machine);

    struct jtap_meter *meter = jt_meter_open(&config);

    if (meter)
        machine->meters[machine->meter_count++] = meter;
    return meter;
}

struct jtap_meter *sim_meter(struct sim_machine *machine, const struct jtap_options *options)
{
    return sim_meter_with(machine, &(struct jt_meter_config){
                                       .options = options ? *options : (struct jtap_options){0}});
}

static void move_to(struct sim_machine *machine, int64_t time_ns)
{
    machine->clock.awake_ns = time_ns;
    sim_refresh_files(machine);
}

void sim_run(struct sim_machine *machine, double seconds)
{
    int64_t end_ns = machine->clock.awake_ns + llround(seconds * 1e9);

    sim_refresh_files(machine);
    for (;;) {
        int64_t next_ns = end_ns;

        for (size_t i = 0; i < machine->meter_count; i++) {
            int64_t due_ns = jt_meter_tick(machine->meters[i]);

            next_ns = JT_MIN(next_ns, due_ns);
        }
        if (machine->clock.awake_ns == end_ns)
            return;
        move_to(machine, JT_MAX(next_ns, machine->clock.awake_ns));
    }
}

void sim_stall(struct sim_machine *machine, double seconds)
{
    move_to(machine, machine->clock.awake_ns + llround(seconds * 1e9));
}

void sim_suspend(struct sim_machine *machine, double seconds)
{
    machine->clock.asleep_ns += llround(seconds * 1e9);
}
