/* RAPL through perf_event_open(): the kernel extends each counter and starts it at 0 for us. */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/sources/common/perf_event.h"
#include "library/sources/common/rapl.h"
#include "library/sources/common/rapl_models.h"
#include "library/sources/common/rapl_rating.h"
#include "library/sources/common/topology.h"

#include <errno.h>
#include <unistd.h>

#define DEVICES "/sys/bus/event_source/devices"

/* The kernel's count wraps at 2^64, which a modulus cannot say, so we wrap it sooner. */
#define MODULUS (UINT64_C(1) << 63)

static const struct {
    const char *name;
    enum jt_rapl_zone zone;
} known_events[] = {
    {"energy-pkg", JT_RAPL_PACKAGE}, {"energy-cores", JT_RAPL_CORES},
    {"energy-gpu", JT_RAPL_UNCORE},  {"energy-ram", JT_RAPL_DRAM},
    {"energy-psys", JT_RAPL_PSYS},
};

struct pmu {
    const char *name;
    uint64_t type;
    struct jt_cpu_set cpus;
};

struct power_event {
    uint64_t type, config;
    double joules_per_count;
};

/* One event on one CPU. The probe's state is the list of them. */
struct counter {
    struct power_event event;
    unsigned cpu;
    int fd; /* negative until first read */
    struct counter *next;
};

static int read_counter(struct counter *counter, uint64_t *value)
{
    if (counter->fd < 0)
        counter->fd =
            jt_perf_open((uint32_t)counter->event.type, counter->event.config, counter->cpu, false);

    int status = counter->fd < 0 ? counter->fd : jt_perf_read(counter->fd, value);

    if (status == 0)
        *value %= MODULUS;
    return status;
}

static void perf_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    (void)probe;
    for (size_t i = 0; i < count; i++)
        readings[i].status = read_counter(readings[i].handle, &readings[i].value);
}

static void perf_close(struct jtap_probe *probe)
{
    for (struct counter *counter = probe->state; counter; counter = counter->next)
        if (counter->fd >= 0)
            close(counter->fd);
    probe->state = NULL;
}

/* ---- What sysfs says ------------------------------------------------------------------------ */

static int explain_file(struct jtap_probe *probe, const struct pmu *pmu, const char *file)
{
    return probe->explain(probe, -EBADMSG, NULL, "cannot make sense of %s" DEVICES "/%s/%s",
                          probe->sysroot, pmu->name, file);
}

/* -ENOENT, unexplained, if the machine has no such PMU. */
static int read_pmu(struct jtap_probe *probe, struct pmu *pmu)
{
    char list[4096];
    int status = jt_path_u64(&pmu->type, probe->sysroot, DEVICES "/%s/type", pmu->name);

    if (status == -ENOENT)
        return status;
    if (status < 0 || pmu->type > UINT32_MAX)
        return explain_file(probe, pmu, "type");
    jt_path_text(list, sizeof list, probe->sysroot, DEVICES "/%s/cpumask", pmu->name);
    return jt_cpu_set_mark(&pmu->cpus, list, true) ? 0 : explain_file(probe, pmu, "cpumask");
}

/* The same for an event. */
static int read_event(struct jtap_probe *probe, const struct pmu *pmu, const char *name,
                      struct power_event *event)
{
    char text[64];

    if (jt_path_text(text, sizeof text, probe->sysroot, DEVICES "/%s/events/%s", pmu->name, name) ==
        -ENOENT)
        return -ENOENT;

    const char *end = jt_parse_hex(jt_after(text, "event=0x"), &event->config);

    if (!end || *end)
        return explain_file(probe, pmu, JT_WORDS(probe, "events/%s", name));
    jt_path_text(text, sizeof text, probe->sysroot, DEVICES "/%s/events/%s.scale", pmu->name, name);
    end = jt_parse_double(text, &event->joules_per_count);
    if (!end || *end || event->joules_per_count < 1e-13 || event->joules_per_count > 1)
        return explain_file(probe, pmu, JT_WORDS(probe, "events/%s.scale", name));
    event->type = pmu->type;
    return 0;
}

/* `step_joules` is the hardware's unit, which the kernel's finer one hides. */
static int describe(struct jtap_probe *probe, const struct power_event *event, unsigned cpu,
                    double step_joules, struct jtap_channel_spec *spec)
{
    struct counter *counter = probe->alloc(probe, sizeof *counter);
    double numerator = event->joules_per_count;

    if (!counter)
        return -ENOMEM;
    *counter = (struct counter){.event = *event, .cpu = cpu, .fd = -1, .next = probe->state};
    probe->state = spec->handle = counter;

    /* Doubling is exact, so 2^-32 becomes 1 / 2^32. */
    for (spec->scale_den = 1; spec->scale_den < MODULUS && numerator != (double)(uint64_t)numerator;
         spec->scale_den *= 2)
        numerator *= 2;
    spec->scale_num = (uint64_t)numerator;
    spec->step = (uint64_t)(step_joules / event->joules_per_count);
    spec->modulus = MODULUS;
    spec->traits = JTAP_TRAIT_OWN_ZERO;
    return 0;
}

/* ---- Discovery ------------------------------------------------------------------------------ */

static const double coarsest_usual_step = 0x1p-14;

struct discovery {
    struct pmu pmu;
    enum jt_rapl_model model;
    struct jt_cpu_place *places;
    size_t place_count;
    struct jt_rapl_counter *counters;
    size_t count, opened;
    int failure; /* the first */
};

static int open_event(struct jtap_probe *probe, struct discovery *found, const char *name,
                      enum jt_rapl_zone zone)
{
    struct power_event event;
    int event_status = read_event(probe, &found->pmu, name, &event);
    bool several_dies = jt_several_dies(found->places, found->place_count);
    bool psys = zone == JT_RAPL_PSYS;
    double step = psys && found->model == JT_RAPL_FIXED_PSYS_UNIT ? 1 : coarsest_usual_step;

    for (size_t i = 0; event_status != -ENOENT && i < (psys ? 1 : found->place_count); i++) {
        const struct jt_cpu_place *place = &found->places[i];
        struct jt_rapl_counter *entry = &found->counters[found->count++];
        const char *package = jt_rapl_package_name(probe, place->package, place->die, several_dies);
        int status = event_status;
        uint64_t value;

        *entry =
            (struct jt_rapl_counter){.zone = zone, .package = place->package, .die = place->die};
        if (status < 0)
            entry->unreadable = JT_WORDS(probe, "the event power/%s is malformed", name);
        else if (describe(probe, &event, place->cpu, step, &entry->spec) < 0)
            return -ENOMEM;
        else if ((status = read_counter(entry->spec.handle, &value)) < 0)
            entry->unreadable = jt_perf_explain_refusal(
                probe, status, JT_WORDS(probe, "power/%s", name), place->cpu);
        else
            entry->spec.name = JT_WORDS(probe, "%s:%s", package, name);
        if (status == 0 && zone == JT_RAPL_PACKAGE)
            entry->spec.rated_watts = jt_rapl_package_rating(probe->sysroot, package);
        found->opened += status == 0;
        if (found->failure == 0)
            found->failure = status;
        if (found->opened == 0 && jt_is_denial(status))
            return status; /* the others would be refused too */
    }
    return 0;
}

static int open_events(struct jtap_probe *probe, struct discovery *found)
{
    struct jt_arena *arena = jt_arena_of(probe);
    found->model = jt_rapl_model_under(probe->sysroot);

    /* Some kernels list a CPU for each of AMD's dies, which all show their package's counter. */
    unsigned flags = JT_PICK_ALL_IF_UNKNOWN | (found->model == JT_RAPL_AMD ? JT_PICK_PACKAGES : 0U);
    int status = jt_pick_cpus(&found->places, arena, probe->sysroot, &found->pmu.cpus, flags);

    if (status <= 0)
        return status < 0 ? status : explain_file(probe, &found->pmu, "cpumask");
    found->place_count = (size_t)status;
    found->counters = jt_arena_alloc(arena, JT_COUNT(known_events) * found->place_count *
                                                sizeof *found->counters);
    if (!found->counters)
        return -ENOMEM;
    for (size_t i = 0; i < JT_COUNT(known_events); i++)
        if ((status = open_event(probe, found, known_events[i].name, known_events[i].zone)) < 0)
            return status;
    if (found->count == 0)
        return probe->explain(probe, -ENODEV, NULL,
                              "%s" DEVICES "/power/events offers no energy event", probe->sysroot);
    if (!found->opened)
        return found->failure;
    /* Counts that start when they are opened cannot show whether dies mirror each other. */
    jt_rapl_add(probe, found->counters, found->count, NULL);
    return 0;
}

static int perf_open(struct jtap_probe *probe)
{
    struct discovery found = {.pmu.name = "power"};
    int status = read_pmu(probe, &found.pmu);

    if (status == -ENOENT)
        return probe->explain(probe, status, NULL,
                              "%s" DEVICES "/power does not exist: the rapl module is not loaded, "
                              "or the CPU or hypervisor offers no RAPL",
                              probe->sysroot);
    if (status == 0)
        status = jt_perf_refuse_capture(probe);
    return status < 0 ? status : open_events(probe, &found);
}

/* AMD's counter for each core. There may be hundreds, so none is opened until it is read. */
static int perf_list(struct jtap_probe *probe)
{
    struct pmu pmu = {.name = "power_core"};
    struct power_event event;
    if (read_pmu(probe, &pmu) < 0 || read_event(probe, &pmu, "energy-core", &event) < 0)
        return 0;
    for (unsigned cpu = 0; cpu < JT_MOST_CPUS; cpu++) {
        if (!pmu.cpus.has[cpu])
            continue;

        struct jtap_channel_spec spec = {
            .name = JT_WORDS(probe, "cpu%u:energy-core", cpu),
            .period_ns = JT_MILLISECOND,
            .kind = JTAP_KIND_ENERGY,
            .scope = JTAP_SCOPE_SOCKET,
            .point = JTAP_POINT_DC,
        };

        if (describe(probe, &event, cpu, coarsest_usual_step, &spec) == 0)
            jt_add_channel(probe, spec);
    }
    return 0;
}

JTAP_SOURCE(perf, .summary = "Intel and AMD RAPL through perf's power events", .priority = 20,
            .open = perf_open, .list = perf_list, .read = perf_read, .close = perf_close);
