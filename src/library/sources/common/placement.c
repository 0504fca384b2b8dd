#include "library/sources/common/placement.h"

#include "library/sources/common/drivers.h"
#include "library/sources/common/other_gpus.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/power9.h"
#include "library/sources/common/sensors.h"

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
    bool includes_cpu = jt_path_exists(probe->sysroot, "%s/in1_label", sensor->chip->folder);

    if (sensor->rule->placement != JT_PLACE_GPU || includes_cpu)
        return NULL;

    struct jt_gpu gpu = {0};

    jt_gpu_number(&gpu, (*count)++);
    return JT_KEPT(probe, gpu);
}

static const struct jt_gpu *gpu_at(const char *address, const struct jt_gpu *gpus, int count)
{
    for (int i = 0; i < count; i++)
        if (jt_equal(gpus[i].address, address))
            return &gpus[i];
    return NULL;
}

void jt_sensors_find_gpus(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;
    struct jt_gpu *gpus = NULL, *others = NULL;
    int count = -1, other_count = -1;
    unsigned assumed = 0;

    for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next) {
        struct jt_chip *chip = sensor->chip;

        if (!is_on_gpu(sensor))
            continue;
        if (count < 0)
            count = jt_gpus_list(probe, &gpus);
        if (!chip->gpu && !(chip->gpu = gpu_at(chip->device, gpus, count))) {
            if (other_count < 0)
                other_count = jt_other_gpus_list(probe, &others);
            chip->gpu = count + other_count > 0 ? gpu_at(chip->device, others, other_count)
                                                : assume_gpu(probe, sensor, &assumed);
        }
        if (chip->gpu && (chip->gpu->form == JT_GPU_APU || chip->gpu->form == JT_GPU_MODULE))
            sensor->spec.min_watts = LEAST_APU_WATTS;
    }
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

static void place_on_gpu(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    const struct jt_gpu *gpu = sensor->chip->gpu;
    const char *inner = jt_fill(jt_arena_of(probe), sensor->rule->domain, sensor->number);

    if (!gpu)
        return;
    if (gpu->form == JT_GPU_SECOND_DIE) /* it has the files, but no sensor behind them */
        sensor->spec.domain = NULL;
    else if (inner && (sensor->rule->placement == JT_PLACE_IN_GPU ||
                       has_working_sensor_before(probe->state, sensor)))
        sensor->spec.domain = JT_WORDS(probe, "%s/%s", gpu->part, inner);
    else
        place_as_gpu(sensor, gpu);
}

/* Modules are alike, and PCI addresses rise with the socket. One GPU each, if /sys shows none. */
static void cover_module_gpus(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    struct jt_gpu *gpus;
    unsigned rank, modules = count_numbers(probe->state, sensor, &rank);
    unsigned each = (unsigned)jt_gpus_list(probe, &gpus) / JT_MAX(modules, 1U);

    each = JT_MAX(each, 1U);
    for (unsigned i = 0; i < each; i++)
        sensor->spec.covers = JT_WORDS(probe, "%s,gpu/%u", sensor->spec.covers, rank * each + i);
}

/* ---- One sensor ----------------------------------------------------------------------------- */

static void place_by_template(struct jtap_probe *probe, struct jt_chip_sensor *sensor,
                              unsigned number)
{
    sensor->spec.domain = jt_fill(jt_arena_of(probe), sensor->rule->domain, number);
    sensor->spec.covers = jt_fill(jt_arena_of(probe), sensor->rule->covers, number);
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
        place_by_template(probe, sensor, socket);
}

/* An MI300A's socket is its GPU and memory too. */
static void place_on_socket(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    unsigned socket = rank_by_device(probe->state, sensor), modules = 0;
    struct jt_gpu *gpus;
    int count = jt_gpus_list(probe, &gpus);

    place_by_template(probe, sensor, socket);
    for (int i = 0; i < count; i++)
        if (gpus[i].form == JT_GPU_MODULE && modules++ == socket)
            place_as_gpu(sensor, &gpus[i]);
}

static void place_on_power9(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    int chip;
    struct jt_power9_sensor known = {.rail = jt_power9_parse_label(sensor->label, &chip)};

    known.sockets = count_numbers(probe->state, sensor, &known.socket);
    if (known.rail != JT_POWER9_OTHER)
        jt_power9_place(probe, &known, &sensor->spec);
}

/* Cut to the 127 bytes that a domain's name may have. */
static void place_apart(struct jtap_probe *probe, struct jt_chip_sensor *sensor, const char *name)
{
    sensor->spec.domain = JT_WORDS(probe, "sensor/%.78s.%.40s", sensor->chip->name, name);
    sensor->spec.covers = NULL;
}

static void place(struct jtap_probe *probe, struct jt_chip_sensor *sensor)
{
    struct jt_sensors *set = probe->state;
    const char *label = jt_safe_name(jt_arena_of(probe), sensor->label);

    place_apart(probe, sensor, *label ? label : sensor->stem);

    switch (sensor->rule->placement) {
    case JT_PLACE_UNKNOWN:
        break;
    case JT_PLACE_NOWHERE:
        sensor->spec.domain = NULL;
        break;
    case JT_PLACE_BY_LABEL:
        /* A dot would let it pass for another chip's sensor. */
        if (*label && !strchr(label, '.'))
            sensor->spec.domain = JT_WORDS(probe, "sensor/%s", label);
        break;
    case JT_PLACE_FIXED:
        place_by_template(probe, sensor, sensor->number);
        break;
    case JT_PLACE_IF_ALONE:
        if (is_alone(set, sensor))
            place_by_template(probe, sensor, 0);
        break;
    case JT_PLACE_BY_ORDER:
        place_by_template(probe, sensor, sensor->number = rank_by_device(set, sensor));
        break;
    case JT_PLACE_SOCKET:
        place_on_socket(probe, sensor);
        break;
    case JT_PLACE_BY_NODE:
        place_by_node(probe, sensor);
        break;
    case JT_PLACE_MODULE:
        place_by_template(probe, sensor, sensor->number);
        cover_module_gpus(probe, sensor);
        break;
    case JT_PLACE_GPU:
    case JT_PLACE_IN_GPU:
        place_on_gpu(probe, sensor);
        break;
    case JT_PLACE_POWER9:
        place_on_power9(probe, sensor);
        break;
    }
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
static void separate_rivals(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;
    for (bool again = true; again;) {
        again = false;
        for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
            if (!sensor->contested && sensor->spec.domain && has_rival(set, sensor))
                again = sensor->contested = true;
        for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
            if (sensor->contested)
                place_apart(probe, sensor, sensor->stem);
    }
}

/* One with the timing of `like`, named CHIP.SUFFIX, that is yet to be given its `terms`. */
static struct jt_chip_sensor *new_sum(struct jtap_probe *probe, const struct jt_chip_sensor *like,
                                      const char *suffix)
{
    struct jt_chip_sensor *sum = jt_sensors_new(probe, like->chip, like->kind, NULL);

    if (sum) {
        sum->rule = like->rule;
        sum->spec = like->spec;
        sum->spec.name = JT_WORDS(probe, "%s.%s", like->chip->name, suffix);
        sum->spec.handle = sum;
    }
    return sum;
}

static void add_second_die(struct jtap_probe *probe, struct jt_chip_sensor *first)
{
    struct jt_chip_sensor *second =
        new_sum(probe, first, JT_WORDS(probe, "%s.die1", first->file_name));

    if (second) {
        second->terms[0] = first;
        place_as_gpu(second, first->chip->gpu + 1);
    }
}

/* ---- Sockets and boards that have a sensor on each rail, and none on the whole -------------- */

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
    const char *domain = jt_fill(jt_arena_of(probe), sum->domain, first->number);

    for (size_t i = 1; sum->labels[i]; i++)
        if (!(terms[i] = rail_of(set, sum, i, first->number)))
            return;
    if (is_measured(set, domain) || !(whole = new_sum(probe, first, sum->name)))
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

/* Adds a sensor for each sum in drivers.c whose rails are all there. They have been placed. */
static void add_rail_sums(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;

    for (const struct jt_rail_sum *sum = jt_rail_sums; sum->driver; sum++)
        for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
            if (is_rail(sensor, sum, 0))
                add_sum(probe, sum, sensor);
}

void jt_sensors_place(struct jtap_probe *probe)
{
    struct jt_sensors *set = probe->state;

    for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next)
        place(probe, sensor);
    separate_rivals(probe);

    for (struct jt_chip_sensor *sensor = set->first; sensor; sensor = sensor->next) {
        const struct jt_gpu *gpu = sensor->chip->gpu;

        if (gpu && sensor->file && sensor->spec.domain == gpu->domain &&
            gpu->form == JT_GPU_FIRST_DIE && !jt_equal(gpu->covers, gpu->part))
            add_second_die(probe, sensor);
    }
    add_rail_sums(probe);
}
