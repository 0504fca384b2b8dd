/* HPE Cray XC and EX nodes: what the files in pm_counters measure. */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/gpus.h"
#include "library/sources/common/pm_counters.h"

#include <errno.h>
#include <stdio.h>

#define FOLDER "/sys/cray/pm_counters"

enum {
    USUAL_SCAN_HZ = 10,
    MOST_SCAN_HZ = 1000,
    MOST_PARTS = 64, /* of one family */
};

enum family {
    NODE,
    CPU,
    MEMORY,
    ACCELERATOR,
    FAMILY_COUNT,
};

static const struct {
    const char *prefix; /* of its files */
    const char *domain;
} families[FAMILY_COUNT] = {{"", "node"}, {"cpu", "cpu"}, {"memory", "mem"}, {"accel", "gpu"}};

/* What "accel2_energy" and "accel2_power" measure. */
struct part {
    char stem[16]; /* "accel2_" */
    enum family family;
    int number; /* negative if its files have none */
};

/* The probe's state. */
struct cray {
    struct jt_pm_node node;
    struct jtap_probe *probe;
    char **names; /* of its files */
    int name_count;
    unsigned channels;
};

/* ---- Names ---------------------------------------------------------------------------------- */

static bool is_part_file(const char *name, struct part *part)
{
    for (enum family family = NODE; family < FAMILY_COUNT; family++) {
        const char *rest = jt_after(name, families[family].prefix);
        uint64_t number = 0;
        const char *after_number = family == NODE ? NULL : jt_parse_u64(rest, &number);

        if (rest && family != NODE)
            rest = jt_after(after_number ? after_number : rest, "_");
        if (!rest || !(jt_equal(rest, "energy") || jt_equal(rest, "power")) ||
            number >= MOST_PARTS || (size_t)(rest - name) >= sizeof part->stem)
            continue;

        *part = (struct part){.family = family, .number = after_number ? (int)number : -1};
        memcpy(part->stem, name, (size_t)(rest - name));
        return true;
    }
    return false;
}

static bool has_file(const struct cray *cray, const char *name)
{
    for (int i = 0; i < cray->name_count; i++)
        if (jt_equal(cray->names[i], name))
            return true;
    return false;
}

/* ---- Channels ------------------------------------------------------------------------------- */

static struct jt_pm_counter *new_counter(struct jtap_probe *probe, const char *name, char unit)
{
    struct jt_pm_counter counter = {.file = probe->file(probe, FOLDER "/%s", name), .unit = unit};

    return JT_KEPT(probe, counter);
}

/* Adds the part's energy and its power, as far as they exist, under names that end in `suffix`. */
static void add_pair(struct cray *cray, const struct part *part, struct jtap_channel_spec spec,
                     const char *suffix)
{
    struct jtap_probe *probe = cray->probe;

    spec.period_ns = cray->node.period_ns;
    spec.point = JTAP_POINT_DC;
    spec.min_watts = spec.domain ? 1 : 0; /* no part that is fitted powers off */
    for (int energy = 1; energy >= 0; energy--) {
        const char *file = JT_WORDS(probe, "%s%s", part->stem, energy ? "energy" : "power");

        if (!has_file(cray, file))
            continue;
        spec.name = JT_WORDS(probe, "%s%s", file, suffix);
        spec.kind = energy ? JTAP_KIND_ENERGY : JTAP_KIND_POWER;
        spec.handle = new_counter(probe, file, energy ? 'J' : 'W');
        jt_add_channel(probe, spec);
        cray->channels++;
    }
}

/* Nodes offer files, stuck at zero, for accelerators that they lack. */
static bool is_fitted(const struct cray *cray, const struct part *part)
{
    const char *root = cray->probe->sysroot;
    uint64_t joules = 1, watts = 1;

    if (part->family == NODE)
        return true;
    jt_path_u64(&joules, root, "%s/%senergy", FOLDER, part->stem);
    if (joules == 0)
        jt_path_u64(&watts, root, "%s/%spower", FOLDER, part->stem);
    return joules || watts;
}

static void add_plain(struct cray *cray, const struct part *part)
{
    struct jtap_channel_spec spec = {.domain = families[part->family].domain};

    if (part->number >= 0) {
        spec.domain = JT_WORDS(cray->probe, "%s/%d", spec.domain, part->number);
        spec.scope = JTAP_SCOPE_SOCKET;
    }
    add_pair(cray, part, spec, "");
}

/* ---- Accelerators --------------------------------------------------------------------------- */

/* One counter for `count` GPUs: the first stands for the card, and the others share it. */
static void add_card(struct cray *cray, const struct part *part, const struct jt_gpu *gpus,
                     unsigned count)
{
    const char *covers = count == 1 ? gpus[0].covers : gpus[0].part;

    for (unsigned i = 1; i < count; i++)
        covers = JT_WORDS(cray->probe, "%s,%s", covers, gpus[i].part);
    for (unsigned i = 0; i < count; i++) {
        struct jtap_channel_spec spec = {
            .domain = count == 1 ? gpus[i].domain : gpus[i].part,
            .covers = covers,
            .traits = i > 0 ? JTAP_TRAIT_SHARED : 0,
        };

        add_pair(cray, part, spec, i > 0 ? JT_WORDS(cray->probe, ".die%u", i) : "");
    }
}

/* Where sysfs shows no GPU, each counter is one. */
static void add_unseen_card(struct cray *cray, const struct part *part, unsigned index)
{
    struct jtap_channel_spec spec = {.domain = JT_WORDS(cray->probe, "gpu/%u", index)};

    /* MI300A blades alone have the first file, and no counter for the CPUs inside their GPUs. */
    if (has_file(cray, "overshoot_energy") && !has_file(cray, "cpu_energy")) {
        spec.domain = JT_WORDS(cray->probe, "module/%u", index);
        spec.covers = JT_WORDS(cray->probe, "cpu/%u,mem/%u,gpu/%u", index, index, index);
    }
    add_pair(cray, part, spec, "");
}

static void add_unmatched_card(struct cray *cray, const struct part *part, unsigned index)
{
    const char *domain =
        JT_WORDS(cray->probe, "sensor/accel%u", part->number < 0 ? index : (unsigned)part->number);

    add_pair(cray, part, (struct jtap_channel_spec){.domain = domain}, "");
}

/* Nothing says which GPU a counter measures: both are taken in order. */
static void add_accelerators(struct cray *cray, const struct part *parts, unsigned count)
{
    struct jtap_probe *probe = cray->probe;
    struct jt_gpu *gpus;

    if (count == 0)
        return;

    int gpu_count = jt_gpus_list(probe, &gpus);
    unsigned each = (unsigned)gpu_count / count;
    bool matched = each * count == (unsigned)gpu_count;

    if (!matched)
        probe->explain(probe, -ENXIO, NULL,
                       "%s: %u accelerator counters do not fit %d GPUs, so they are not summed",
                       FOLDER, count, gpu_count);
    for (unsigned i = 0; i < count; i++) {
        if (!matched)
            add_unmatched_card(cray, &parts[i], i);
        else if (each == 0)
            add_unseen_card(cray, &parts[i], i);
        else
            add_card(cray, &parts[i], gpus + (size_t)i * each, each);
    }
}

/* ---- The source ----------------------------------------------------------------------------- */

static void add_parts(struct cray *cray)
{
    struct part part, accelerators[MOST_PARTS];
    unsigned count = 0;

    for (int i = 0; i < cray->name_count; i++) {

        if (!is_part_file(cray->names[i], &part))
            continue;
        const char *energy = JT_WORDS(cray->probe, "%senergy", part.stem);
        if (!jt_equal(cray->names[i], energy) && has_file(cray, energy))
            continue; /* its twin brings it along */

        bool repeats = jt_equal(part.stem, "accel_") && has_file(cray, "accel0_energy");

        if (repeats || !is_fitted(cray, &part))
            add_pair(cray, &part, (struct jtap_channel_spec){0}, "");
        else if (part.family != ACCELERATOR)
            add_plain(cray, &part);
        else if (count < MOST_PARTS)
            accelerators[count++] = part;
    }
    add_accelerators(cray, accelerators, count);
}

static int cray_open(struct jtap_probe *probe)
{
    struct cray *cray = probe->state = probe->alloc(probe, sizeof *cray);
    uint64_t hertz = 0;

    if (!cray)
        return -ENOMEM;

    int count = cray->name_count =
        jt_path_list(&cray->names, jt_arena_of(probe), probe->sysroot, FOLDER);

    if (count == -ENOENT)
        return probe->explain(probe, count, NULL, "no %s", FOLDER);
    if (count < 0)
        return probe->explain(probe, count, count == -EACCES ? "sudo chmod -R a+rX " FOLDER : NULL,
                              "%s: %s", FOLDER, jt_status_text(count));
    cray->probe = probe;
    jt_path_u64(&hertz, probe->sysroot, "%s/raw_scan_hz", FOLDER);
    cray->node.period_ns =
        JT_SECOND / (hertz > 0 && hertz <= MOST_SCAN_HZ ? (int64_t)hertz : USUAL_SCAN_HZ);
    if (has_file(cray, "freshness"))
        cray->node.freshness = probe->file(probe, "%s/freshness", FOLDER);
    if (has_file(cray, "startup"))
        cray->node.startup = probe->file(probe, "%s/startup", FOLDER);
    add_parts(cray);
    return cray->channels
               ? 0
               : probe->explain(probe, -ENODEV, NULL, "%s has no energy or power file", FOLDER);
}

/* Whatever else the folder holds, files of later controllers included. */
static void add_other(struct jtap_probe *probe, const char *name)
{
    static const struct {
        const char *end, *unit;
        char letter;
        enum jtap_kind kind;
    } forms[] = {
        {"power_cap", "W", 'W', JTAP_KIND_GAUGE}, {"_temp", "degC", 'C', JTAP_KIND_GAUGE},
        {"_energy", "J", 'J', JTAP_KIND_COUNTER}, {"_power", "W", 'W', JTAP_KIND_GAUGE},
        {"freshness", "", 0, JTAP_KIND_COUNTER},  {"", "", 0, JTAP_KIND_GAUGE},
    };
    const struct jt_pm_node *node = probe->state;
    size_t form = 0;

    while (!jt_text_ends_with(name, forms[form].end))
        form++;

    struct jtap_channel_spec spec = {
        .name = name,
        .unit = forms[form].unit,
        .kind = forms[form].kind,
        .period_ns = node->period_ns,
        .handle = new_counter(probe, name, forms[form].letter),
    };

    jt_add_channel(probe, spec);
}

static int cray_list(struct jtap_probe *probe)
{
    const struct cray *cray = probe->state;
    struct part part;

    for (int i = 0; i < cray->name_count; i++)
        if (!is_part_file(cray->names[i], &part))
            add_other(probe, cray->names[i]);
    return 0;
}

static void cray_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    jt_pm_read(probe, probe->state, readings, count);
}

/* Below the GPU vendors' sources, which know which GPU they measure. */
JTAP_SOURCE(cray, .summary = "HPE Cray XC and EX blade counters", .priority = -10,
            .open = cray_open, .list = cray_list, .read = cray_read);
