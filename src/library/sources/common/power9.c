#include "library/sources/common/power9.h"

#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/gpus.h"

#include <limits.h>

/* New values appear at 24.95 Hz (Tröpgen et al., ICPE 2023). */
#define PERIOD_NS (40080 * JT_MICROSECOND)

enum {
    GPU_SLOTS = 3, /* an OCC watches at most this many */
};

static const struct {
    const char *name;   /* in the binary export */
    const char *label;  /* in hwmon, after "Chip ID" */
    const char *family; /* the domain is FAMILY/SOCKET and the suffix */
    const char *suffix;
    double min_watts;
} rails[] = {
    [JT_POWER9_SYSTEM] = {"PWRSYS", NULL, NULL, NULL, 10},
    [JT_POWER9_CHIP] = {"PWRPROC", "", "cpu", "", 1},
    [JT_POWER9_VDD] = {"PWRVDD", "Vdd", "cpu", "/cores", 0},
    [JT_POWER9_VDN] = {"PWRVDN", "Vdn", "cpu", "/uncore", 0},
    [JT_POWER9_MEMORY] = {"PWRMEM", "Memory", "mem", "", 0},
    [JT_POWER9_GPUS] = {"PWRGPU", "GPU", "module", "", 0},
};

enum jt_power9_rail jt_power9_parse_label(const char *label, int *chip)
{
    uint64_t id;
    const char *rest = jt_parse_u64(jt_after(label, "Chip "), &id);

    *chip = -1;
    if (!rest || id > INT_MAX)
        return jt_equal(label, "System") ? JT_POWER9_SYSTEM : JT_POWER9_OTHER;

    *chip = (int)id;
    rest += strspn(rest, " ");
    for (enum jt_power9_rail rail = JT_POWER9_CHIP; rail < JT_COUNT(rails); rail++)
        if (jt_equal(rest, rails[rail].label))
            return rail;
    return JT_POWER9_OTHER;
}

enum jt_power9_rail jt_power9_parse_name(const char *name)
{
    for (enum jt_power9_rail rail = JT_POWER9_SYSTEM; rail < JT_COUNT(rails); rail++)
        if (jt_equal(name, rails[rail].name))
            return rail;
    return JT_POWER9_OTHER;
}

/* The position of `node` in a list such as "0,8" or "0-1", or -1. */
static int position_in(const char *list, uint64_t node)
{
    uint64_t first, last, before = 0;

    while ((list = jt_parse_u64(list, &first))) {
        last = first;
        if (*list == '-' && !(list = jt_parse_u64(list + 1, &last)))
            break;
        if (node >= first && node <= last)
            return (int)JT_MIN(before + node - first, (uint64_t)INT_MAX);
        before += last - first + 1;
        list += *list == ',';
    }
    return -1;
}

/* A run of GPU numbers. PCI addresses rise with the chip id, so a socket's GPUs are adjacent. */
struct gpu_range {
    unsigned first, count;
};

/* Each chip is one NUMA node with CPUs; GPU memory makes further nodes, without. */
static bool range_by_numa_node(const char *root, const struct jt_gpu *gpus, unsigned count,
                               unsigned socket, struct gpu_range *range)
{
    char nodes[128];

    if (jt_path_text(nodes, sizeof nodes, root, "/sys/devices/system/node/has_cpu") < 0)
        return false;

    *range = (struct gpu_range){0};
    for (unsigned i = 0; i < count; i++) {
        uint64_t node;

        if (jt_path_u64(&node, root, "/sys/bus/pci/devices/%s/numa_node", gpus[i].address) < 0)
            return false;

        int position = position_in(nodes, node);

        if (position < 0)
            return false;
        range->first += (unsigned)position < socket;
        range->count += (unsigned)position == socket;
    }
    return true;
}

static struct gpu_range gpus_of(struct jtap_probe *probe, const struct jt_power9_sensor *sensor)
{
    struct jt_gpu *gpus;
    struct gpu_range range;
    int count = jt_gpus_list(probe, &gpus);

    /*
     * The watts are real even if sysfs shows no GPU. Claiming every slot keeps them in the sums,
     * and keeps out whatever GPUs a vendor's library may find and number by itself.
     */
    if (count <= 0)
        return (struct gpu_range){sensor->socket * GPU_SLOTS, GPU_SLOTS};
    if (range_by_numa_node(probe->sysroot, gpus, (unsigned)count, sensor->socket, &range))
        return range;

    unsigned each = (unsigned)count / JT_MAX(sensor->sockets, 1U);

    if (each * sensor->sockets != (unsigned)count)
        return (struct gpu_range){0};
    return (struct gpu_range){sensor->socket * each, each};
}

/* The highest cap that the firmware accepts for the whole machine. */
static double node_rating(const char *root)
{
    uint64_t watts = 0;

    jt_path_u64(&watts, root, "/sys/firmware/opal/powercap/system-powercap/powercap-max");
    return watts < UINT16_MAX ? (double)watts : 0;
}

void jt_power9_place(struct jtap_probe *probe, const struct jt_power9_sensor *sensor,
                     struct jtap_channel_spec *spec)
{
    spec->period_ns = PERIOD_NS;
    spec->point = JTAP_POINT_DC;
    spec->min_watts = rails[sensor->rail].min_watts;
    spec->scope = JTAP_SCOPE_NODE;
    spec->domain = sensor->rail == JT_POWER9_SYSTEM ? "node" : NULL;
    spec->covers = NULL;
    if (sensor->rail == JT_POWER9_SYSTEM)
        spec->rated_watts = node_rating(probe->sysroot);
    if (!rails[sensor->rail].family)
        return;
    spec->domain = JT_WORDS(probe, "%s/%u%s", rails[sensor->rail].family, sensor->socket,
                            rails[sensor->rail].suffix);
    spec->scope = JTAP_SCOPE_SOCKET;
    if (sensor->rail != JT_POWER9_GPUS)
        return;

    struct gpu_range range = gpus_of(probe, sensor);

    /* Whose watts these are is unknown, so they are shown and never summed. */
    if (range.count == 0)
        spec->domain = JT_WORDS(probe, "sensor/socket%u-gpus", sensor->socket);
    for (unsigned i = 0; i < range.count; i++)
        spec->covers =
            JT_WORDS(probe, "%s%sgpu/%u", jt_or_empty(spec->covers), i ? "," : "", range.first + i);
}
