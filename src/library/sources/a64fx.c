/*
 * Fujitsu's A64FX, whose performance counters count energy. The events and their units are from
 * Fujitsu's "A64FX PMU Events", version 1.3.
 */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/perf_event.h"
#include "library/sources/common/topology.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <unistd.h>

#define MIDR "/sys/devices/system/cpu/cpu0/regs/identification/midr_el1"
#define NODES "/sys/devices/system/node"

enum {
    IMPLEMENTER_AND_PART = 0x46000010,

    EA_CORE = 0x1e0,
    EA_L2 = 0x3e0,     /* the whole group's, on whichever of its cores */
    EA_MEMORY = 0x3e8, /* the same */
    CORE_COUNTS_PER_L2_COUNT = 4,
    MEMORY_NANOJOULES = 256,

    GROUPS = 4,     /* of cores with their L2 cache and memory; each is a NUMA node */
    MOST_NODES = 8, /* the assistant cores, which run the system, may have nodes of their own */
    MOST_ASSISTANTS_IN_A_NODE = 2,
    MOST_CORES = 13,
};

struct weighted_events {
    int fds[MOST_CORES + 1];
    unsigned weights[MOST_CORES + 1];
    size_t count;
};

struct a64fx {
    struct group {
        unsigned cpus[MOST_CORES];
        size_t cpu_count;
        struct weighted_events processor, memory;
    } groups[GROUPS];
};

static void a64fx_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    (void)probe;
    for (struct jtap_reading *reading = readings; reading < readings + count; reading++) {
        const struct weighted_events *channel = reading->handle;

        for (size_t i = 0; i < channel->count && reading->status == 0; i++) {
            uint64_t counts = 0;

            reading->status = jt_perf_read(channel->fds[i], &counts);
            reading->value += counts * channel->weights[i];
        }
    }
}

static int a64fx_detect(struct jtap_probe *probe)
{
    char text[32];
    uint64_t id = 0;

    jt_path_text(text, sizeof text, probe->sysroot, MIDR);
    jt_parse_hex(jt_after(text, "0x"), &id);
    if ((id & 0xFF00FFF0) != IMPLEMENTER_AND_PART)
        return probe->explain(probe, -ENOENT, NULL, "the CPU is no A64FX");
    return jt_perf_refuse_capture(probe);
}

/* False if it has more CPUs than any group. */
static bool read_node(const char *root, unsigned node, struct group *group)
{
    struct jt_cpu_set set = {0};
    char list[256];

    *group = (struct group){0};
    jt_path_text(list, sizeof list, root, NODES "/node%u/cpulist", node);
    jt_cpu_set_mark(&set, list, true);
    for (unsigned cpu = 0; cpu < JT_MOST_CPUS; cpu++) {
        if (set.has[cpu] && group->cpu_count == MOST_CORES)
            return false;
        if (set.has[cpu])
            group->cpus[group->cpu_count++] = cpu;
    }
    return true;
}

/* Returns the nanojoules of a core's count, which the model decides; 0 for an unknown layout. */
static unsigned find_groups(const char *root, struct a64fx *a64fx)
{
    size_t count = 0, large = 0, small = 0;

    for (unsigned node = 0; node < MOST_NODES; node++) {
        struct group group;

        if (!read_node(root, node, &group))
            return 0;
        if (group.cpu_count <= MOST_ASSISTANTS_IN_A_NODE)
            continue;
        if (count == GROUPS)
            return 0;
        a64fx->groups[count++] = group;
        large += group.cpu_count >= 12;
        small += group.cpu_count == 6;
    }
    if (large == GROUPS)
        return 8;
    return small == GROUPS ? 9 : 0;
}

static int open_event(struct jtap_probe *probe, struct weighted_events *channel, unsigned event,
                      unsigned cpu, unsigned weight)
{
    /* Taking turns with the program's own events would leave energy uncounted. */
    int fd = jt_perf_open(PERF_TYPE_RAW, event, cpu, true);

    if (fd < 0) {
        jt_perf_explain_refusal(probe, fd, "an energy event", cpu);
        return fd;
    }
    channel->fds[channel->count] = fd;
    channel->weights[channel->count++] = weight;
    return 0;
}

/* The group's own events go on different cores, to leave each as many counters as can be. */
static int open_group(struct jtap_probe *probe, struct group *group)
{
    int status = open_event(probe, &group->memory, EA_MEMORY, group->cpus[1], 1);

    if (status == 0)
        status =
            open_event(probe, &group->processor, EA_L2, group->cpus[0], CORE_COUNTS_PER_L2_COUNT);
    for (size_t i = 0; i < group->cpu_count && status == 0; i++)
        status = open_event(probe, &group->processor, EA_CORE, group->cpus[i], 1);
    return status;
}

static void add_channel(struct jtap_probe *probe, struct weighted_events *channel,
                        const char *family, unsigned group, unsigned nanojoules)
{
    jt_add_channel(probe, (struct jtap_channel_spec){
                              .name = JT_WORDS(probe, "cmg%u.%s", group, family),
                              .domain = JT_WORDS(probe, "%s/0/die%u", family, group),
                              .handle = channel,
                              .scale_num = nanojoules,
                              .scale_den = 1000000000,
                              .period_ns = JT_MILLISECOND,
                              .min_watts = 0.1,
                              .max_watts = 200,
                              .kind = JTAP_KIND_ENERGY,
                              .scope = JTAP_SCOPE_SOCKET,
                              .point = JTAP_POINT_DC,
                              .traits = JTAP_TRAIT_OWN_ZERO,
                          });
}

static int a64fx_open(struct jtap_probe *probe)
{
    struct a64fx *a64fx = probe->state = probe->alloc(probe, sizeof *a64fx);
    int status = 0;

    if (!a64fx)
        return -ENOMEM;

    unsigned core_nanojoules = find_groups(probe->sysroot, a64fx);

    if (core_nanojoules == 0)
        return probe->explain(probe, -ENOTSUP, NULL,
                              "%s" NODES " does not show four groups of 12 or of 6 cores, so the "
                              "counters' unit is not known",
                              probe->sysroot);
    for (unsigned i = 0; i < GROUPS && status == 0; i++) {
        struct group *group = &a64fx->groups[i];

        status = open_group(probe, group);
        add_channel(probe, &group->processor, "cpu", i, core_nanojoules);
        add_channel(probe, &group->memory, "mem", i, MEMORY_NANOJOULES);
    }
    return status;
}

static void close_events(struct weighted_events *channel)
{
    while (channel->count > 0)
        close(channel->fds[--channel->count]);
}

static void a64fx_close(struct jtap_probe *probe)
{
    struct a64fx *a64fx = probe->state;

    for (size_t i = 0; a64fx && i < GROUPS; i++) {
        close_events(&a64fx->groups[i].processor);
        close_events(&a64fx->groups[i].memory);
    }
}

JTAP_SOURCE(a64fx, .summary = "Fujitsu A64FX, through its performance counters",
            .detect = a64fx_detect, .open = a64fx_open, .read = a64fx_read, .close = a64fx_close);
