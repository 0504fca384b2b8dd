#include "library/sources/common/placement.h"

#include "library/base/sysroot.h"
#include "library/sources/common/drivers.h"
#include "library/sources/common/other_gpus.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/power9.h"
#include "library/sources/common/rail_sums.h"

#include <errno.h>
#include <stdio.h>

/* Some desktop Ryzens give watts for milliwatts, which at their highest limit makes 0.23 W. */
#define LEAST_APU_WATTS 0.3

/* ---- Numbering ------------------------------------------------------------------------------ */

static bool same_driver(const struct jt_chip_sensor *a, const struct jt_chip_sensor *b)
{
    return jt_equal(a->chip->driver, b->chip->driver);
}

/* Whether no earlier sensor has the same rule and number on the same chip. */
static bool is_first_of_its_kind(const struct jt_sensors *set, const struct jt_chip_sensor *sensor)
{
    const struct jt_chip_sensor *other = set->first;

    while (other->rule != sensor->rule || other->number != sensor->number ||
           other->chip != sensor->chip)
        other = other->next;
    return other == sensor;
}

/* How many numbers the sensor's rule has matched in all, and how many of them are lower. */
static unsigned count_numbers(const struct jt_sensors *set, const struct jt_chip_sensor *sensor,
                              unsigned *lower)
{
    unsigned count = 0;

    *lower = 0;
    for (const struct jt_chip_sensor *other = set->first; other; other = other->next)
        if (other->rule == sensor->rule && is_first_of_its_kind(set, other)) {
            count++;
            *lower += other->number < sensor->number;
        }
    return count;
}

static unsigned rank_by_device(const struct jt_sensors *set, const struct jt_chip_sensor *sensor)
{
    unsigned rank = 0;

    for (const struct jt_chip_sensor *other = set->first; other; other = other->next)
        rank +=
            other->rule == sensor->rule && strverscmp(other->chip->name, sensor->chip->name) < 0;
    return rank;
}

static bool is_alone(const struct jt_sensors *set, const struct jt_chip_sensor *sensor)
{
    for (const struct jt_chip_sensor *other = set->first; other; other = other->next)
        if (other->chip != sensor->chip && same_driver(other, sensor))
            return false;
    return true;
}

/* Without a word from the kernel, a NUMA node is taken to be a socket. */
static unsigned socket_of_node(const char *root, unsigned node)
{
    uint64_t cpu, socket;

    if (jt_path_u64(&cpu, root, "/sys/devices/system/node/node%u/cpulist", node) < 0 ||
        jt_path_u64(&socket, root, "/sys/devices/system/cpu/cpu%u/topology/physical_package_id",
                    (unsigned)cpu) < 0)
        return node;
    return (unsigned)socket;
}

/* ---- GPUs ----------------------------------------------------------------------------------- */

static bool is_on_gpu(const struct jt_chip_sensor *sensor)
{
    return sensor->rule->placement == JT_PLACE_GPU || sensor->rule->placement == JT_PLACE_IN_GPU;
}

/* For a /sys that shows no PCI devices, where a chip is all that is known of its GPU. */
static const struct jt_gpu *assume_gpu(struct jtap_probe *probe,
                                       const struct jt_chip_sensor *sensor, unsigned *count)
{
    struct jt_sensors *set = probe->state;
    bool includes_cpu = jt_path_exists(probe->sysroot, "%s/in1_label", sensor->chip->folder);

    if (sensor->rule->placement != JT_PLACE_GPU || includes_cpu)
        return NULL;

    struct jt_gpu *gpu = jt_arena_alloc(&set->arena, sizeof *gpu);

    if (gpu) {
        snprintf(gpu->part, sizeof gpu->part, "gpu/%u", (*count)++);
        memcpy(gpu->domain, gpu->part, sizeof gpu->part);
        memcpy(gpu->covers, gpu->part, sizeof gpu->part);
    }
    return gpu;
}

static const struct jt_gpu *gpu_at(const char *address, const struct jt_gpu *gpus, int count)
{
    for (int i = 0; i < count; i++)
        if (jt_equal(gpus[i].address, address))
            return &gpus[i];
    return NULL;
}

int jt_sensors_find_gpus(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;
    struct jt_gpu *gpus = NULL, *others = NULL;
    int count = -1, other_count = -1;
    unsigned assumed = 0;

    for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next) {
        struct jt_chip *chip = sensor->chip;

        if (!is_on_gpu(sensor))
            continue;
        if (count < 0 && (count = jt_gpus_list(probe, &gpus)) < 0)
            return count;
        if (!chip->gpu && !(chip->gpu = gpu_at(chip->device, gpus, count))) {
            if (other_count < 0 &&
                (other_count = jt_other_gpus_list(probe, &set->arena, &others)) < 0)
                return other_count;
            chip->gpu = count + other_count > 0 ? gpu_at(chip->device, others, other_count)
                                                : assume_gpu(probe, sensor, &assumed);
        }
        if (chip->gpu && (chip->gpu->form == JT_GPU_APU || chip->gpu->form == JT_GPU_MODULE))
            sensor->spec.min_watts = LEAST_APU_WATTS;
    }
    return 0;
}

static void place_as_gpu(struct jt_chip_sensor *sensor, const struct jt_gpu *gpu)
{
    sensor->spec.domain = gpu->domain;
    sensor->spec.covers = gpu->covers;
    sensor->spec.traits |= gpu->traits;
    sensor->spec.identity = *gpu->address ? gpu->address : NULL;
}

static bool has_working_sensor_before(const struct jt_sensors *set,
                                      const struct jt_chip_sensor *sensor)
{
    for (const struct jt_chip_sensor *other = set->first; other != sensor; other = other->next)
        if (other->chip == sensor->chip && is_on_gpu(other) && other->status == 0)
            return true;
    return false;
}

static void place_on_gpu(struct jt_sensors *set, struct jt_chip_sensor *sensor)
{
    const struct jt_gpu *gpu = sensor->chip->gpu;
    const char *inner = jt_fill(&set->arena, sensor->rule->domain, sensor->number);

    if (!gpu)
        return;
    if (gpu->form == JT_GPU_SECOND_DIE) /* it has the files, but no sensor behind them */
        sensor->spec.domain = NULL;
    else if (inner &&
             (sensor->rule->placement == JT_PLACE_IN_GPU || has_working_sensor_before(set, sensor)))
        sensor->spec.domain = jt_arena_print(&set->arena, "%s/%s", gpu->part, inner);
    else
        place_as_gpu(sensor, gpu);
}

/* Modules are alike, and PCI addresses rise with the socket. One GPU each, if /sys shows none. */
static int cover_module_gpus(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    struct jt_sensors *set = probe->state;
    struct jt_gpu *gpus;
    unsigned rank, modules = count_numbers(set, sensor, &rank);
    int count = jt_gpus_list(probe, &gpus);

    if (count < 0)
        return count;

    unsigned each = JT_MAX((unsigned)count / JT_MAX(modules, 1U), 1U);

    for (unsigned i = 0; i < each && sensor->spec.covers; i++)
        sensor->spec.covers =
            jt_arena_print(&set->arena, "%s,gpu/%u", sensor->spec.covers, rank * each + i);
    return 0;
}

/* ---- One sensor ----------------------------------------------------------------------------- */

static void place_by_template(struct jt_sensors *set, struct jt_chip_sensor *sensor,
                              unsigned number)
{
    sensor->spec.domain = jt_fill(&set->arena, sensor->rule->domain, number);
    sensor->spec.covers = jt_fill(&set->arena, sensor->rule->covers, number);
    if (strchr(sensor->rule->domain, '#') && !jt_after(sensor->rule->domain, "sensor/"))
        sensor->spec.scope = JTAP_SCOPE_SOCKET;
}

/* The driver takes each NUMA node for a socket, so a divided socket shows its counter repeatedly.
 */
static void place_by_node(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    unsigned socket = socket_of_node(probe->sysroot, sensor->number);

    if (sensor->number > 0 && socket_of_node(probe->sysroot, sensor->number - 1) == socket)
        sensor->spec.domain = NULL;
    else
        place_by_template(probe->state, sensor, socket);
}

/* An MI300A's socket is its GPU and memory too. */
static int place_on_socket(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    unsigned socket = rank_by_device(probe->state, sensor), modules = 0;
    struct jt_gpu *gpus;
    int count = jt_gpus_list(probe, &gpus);

    place_by_template(probe->state, sensor, socket);
    for (int i = 0; i < count; i++)
        if (gpus[i].form == JT_GPU_MODULE && modules++ == socket)
            place_as_gpu(sensor, &gpus[i]);
    return JT_MIN(count, 0);
}

static int place_on_power9(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    int chip;
    struct jt_power9_sensor known = {.rail = jt_power9_parse_label(sensor->label, &chip)};

    known.sockets = count_numbers(probe->state, sensor, &known.socket);
    return known.rail == JT_POWER9_OTHER ? 0 : jt_power9_place(probe, &known, &sensor->spec);
}

/* Cut to the 127 bytes that a domain's name may have. */
static void place_apart(struct jt_sensors *set, struct jt_chip_sensor *sensor, const char *name)
{
    sensor->spec.domain =
        jt_arena_print(&set->arena, "sensor/%.78s.%.40s", sensor->chip->name, name);
    sensor->spec.covers = NULL;
}

static int place(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    struct jt_sensors *set = probe->state;
    const char *label = jt_safe_name(&set->arena, sensor->label);

    if (!label)
        return -ENOMEM;
    place_apart(set, sensor, *label ? label : sensor->stem);

    switch (sensor->rule->placement) {
    case JT_PLACE_UNKNOWN:
        break;
    case JT_PLACE_NOWHERE:
        sensor->spec.domain = NULL;
        break;
    case JT_PLACE_BY_LABEL:
        /* A dot would let it pass for another chip's sensor. */
        if (*label && !strchr(label, '.'))
            sensor->spec.domain = jt_arena_print(&set->arena, "sensor/%s", label);
        break;
    case JT_PLACE_FIXED:
        place_by_template(set, sensor, sensor->number);
        break;
    case JT_PLACE_IF_ALONE:
        if (is_alone(set, sensor))
            place_by_template(set, sensor, 0);
        break;
    case JT_PLACE_BY_ORDER:
        place_by_template(set, sensor, sensor->number = rank_by_device(set, sensor));
        break;
    case JT_PLACE_SOCKET:
        return place_on_socket(probe, sensor);
    case JT_PLACE_BY_NODE:
        place_by_node(probe, sensor);
        break;
    case JT_PLACE_MODULE:
        place_by_template(set, sensor, sensor->number);
        return cover_module_gpus(probe, sensor);
    case JT_PLACE_GPU:
    case JT_PLACE_IN_GPU:
        place_on_gpu(set, sensor);
        break;
    case JT_PLACE_POWER9:
        return place_on_power9(probe, sensor);
    }
    return 0;
}

/* ---- All together --------------------------------------------------------------------------- */

/* Two views of one quantity, of which the meter takes the better. */
static bool are_twins(const struct jt_chip_sensor *a, const struct jt_chip_sensor *b)
{
    return a->chip == b->chip && (a->kind != b->kind || jt_equal(a->stem, b->stem) || is_on_gpu(a));
}

/* Two drivers that their rules give one place are two routes to it. */
static bool has_rival(const struct jt_sensors *set, const struct jt_chip_sensor *sensor)
{
    for (const struct jt_chip_sensor *other = set->first; other; other = other->next)
        if (other->spec.domain && jt_equal(other->spec.domain, sensor->spec.domain) &&
            (same_driver(other, sensor) || jt_after(sensor->spec.domain, "sensor/")) &&
            !are_twins(other, sensor))
            return true;
    return false;
}

/*
 * Different quantities with one name cannot stand in for each other, and which of them deserves it
 * is unknown: all go by their file's name. That may be another's label, hence the repetition.
 */
static void separate_rivals(struct jt_sensors *set)
{
    for (bool again = true; again;) {
        again = false;
        for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
            if (!sensor->contested && sensor->spec.domain && has_rival(set, sensor))
                again = sensor->contested = true;
        for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
            if (sensor->contested)
                place_apart(set, sensor, sensor->stem);
    }
}

static void add_second_die(struct jtap_probe *probe, struct jt_chip_sensor *first)
{
    struct jt_sensors *set = probe->state;
    const char *suffix = jt_arena_print(&set->arena, "%s.die1", first->file_name);
    struct jt_chip_sensor *second = suffix ? jt_sensors_new_sum(probe, first, suffix) : NULL;

    if (second) {
        second->terms[0] = first;
        place_as_gpu(second, first->chip->gpu + 1);
    }
}

int jt_sensors_place(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;

    for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next) {
        int status = place(probe, sensor);

        if (status < 0)
            return status;
    }
    separate_rivals(set);

    for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next) {
        const struct jt_gpu *gpu = sensor->chip->gpu;

        if (gpu && sensor->file && sensor->spec.domain == gpu->domain &&
            gpu->form == JT_GPU_FIRST_DIE && !jt_equal(gpu->covers, gpu->part))
            add_second_die(probe, sensor);
    }
    jt_sensors_add_rail_sums(probe);
    return set->arena.exhausted ? -ENOMEM : 0;
}
