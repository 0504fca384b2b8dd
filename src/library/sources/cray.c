/* HPE Cray XC and EX nodes: what the files in pm_counters measure. */
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/sources/common/gpus.h"
#include "library/sources/common/pm_counters.h"

#include <errno.h>
#include <stdio.h>

#define FOLDER "/sys/cray/pm_counters"

enum {
    USUAL_SCAN_HZ = 10,
    MOST_SCAN_HZ = 1000,
    MOST_PARTS = 64, /* of one family */
    TEXT_SIZE = 64,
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

struct cray_survey {
    struct jtap_probe *probe;
    struct jt_arena arena;
    char **names;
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

static bool has_file(const struct cray_survey *survey, const char *name)
{
    for (int i = 0; i < survey->name_count; i++)
        if (jt_equal(survey->names[i], name))
            return true;
    return false;
}

static int list_files(struct cray_survey *survey)
{
    struct jtap_probe *probe = survey->probe;
    int count = survey->name_count =
        jt_path_list(&survey->names, &survey->arena, probe->sysroot, FOLDER);

    if (count == -ENOENT)
        return probe->explain(probe, count, NULL, "no %s", FOLDER);
    if (count < 0)
        return probe->explain(probe, count, count == -EACCES ? "sudo chmod -R a+rX " FOLDER : NULL,
                              "%s: %s", FOLDER, jt_status_text(count));
    return 0;
}

/* ---- Channels ------------------------------------------------------------------------------- */

static struct jt_pm_counter *new_counter(struct jtap_probe *probe, const char *name, char unit)
{
    struct jt_pm_counter *counter = probe->alloc(probe, sizeof *counter);

    if (!counter || !(counter->file = probe->file(probe, "%s/%s", FOLDER, name)))
        return NULL;
    counter->unit = unit;
    return counter;
}

/* Adds the part's energy and its power, as far as they exist, under names that end in `suffix`. */
static int add_pair(struct cray_survey *survey, const struct part *part,
                    struct jtap_channel_spec spec, const char *suffix)
{
    struct jtap_probe *probe = survey->probe;
    const struct jt_pm_node *node = probe->state;
    int status = 0;

    spec.size = sizeof spec;
    spec.period_ns = node->period_ns;
    spec.point = JTAP_POINT_DC;
    spec.min_watts = spec.domain ? 1 : 0; /* no part that is fitted powers off */
    for (int energy = 1; status == 0 && energy >= 0; energy--) {
        char file[TEXT_SIZE], name[2 * TEXT_SIZE];

        snprintf(file, sizeof file, "%s%s", part->stem, energy ? "energy" : "power");
        if (!has_file(survey, file))
            continue;
        snprintf(name, sizeof name, "%s%s", file, suffix);
        spec.name = name;
        spec.kind = energy ? JTAP_KIND_ENERGY : JTAP_KIND_POWER;
        spec.handle = new_counter(probe, file, energy ? 'J' : 'W');
        status = spec.handle ? probe->add_channel(probe, &spec) : -ENOMEM;
        survey->channels++;
    }
    return status;
}

/* Nodes offer files, stuck at zero, for accelerators that they lack. */
static bool is_fitted(const struct cray_survey *survey, const struct part *part)
{
    const char *root = survey->probe->sysroot;
    uint64_t joules = 1, watts = 1;

    if (part->family == NODE)
        return true;
    jt_path_u64(&joules, root, "%s/%senergy", FOLDER, part->stem);
    if (joules == 0)
        jt_path_u64(&watts, root, "%s/%spower", FOLDER, part->stem);
    return joules || watts;
}

static int add_plain(struct cray_survey *survey, const struct part *part)
{
    char domain[TEXT_SIZE];
    struct jtap_channel_spec spec = {
        .domain = families[part->family].domain,
    };

    if (part->number >= 0) {
        snprintf(domain, sizeof domain, "%s/%d", spec.domain, part->number);
        spec.domain = domain;
        spec.scope = JTAP_SCOPE_SOCKET;
    }
    return add_pair(survey, part, spec, "");
}

/* ---- Accelerators --------------------------------------------------------------------------- */

/* One counter for `count` GPUs: the first stands for the card, and the others share it. */
static int add_card(struct cray_survey *survey, const struct part *part, const struct jt_gpu *gpus,
                    unsigned count)
{
    const char *covers = count == 1 ? gpus[0].covers : gpus[0].part;
    int status = 0;

    for (unsigned i = 1; covers && i < count; i++)
        covers = jt_arena_print(&survey->arena, "%s,%s", covers, gpus[i].part);
    if (!covers)
        return -ENOMEM;

    for (unsigned i = 0; status == 0 && i < count; i++) {
        char suffix[TEXT_SIZE] = "";
        struct jtap_channel_spec spec = {
            .domain = count == 1 ? gpus[i].domain : gpus[i].part,
            .covers = covers,
            .traits = i > 0 ? JTAP_TRAIT_SHARED : 0,
        };

        if (i > 0)
            snprintf(suffix, sizeof suffix, ".die%u", i);
        status = add_pair(survey, part, spec, suffix);
    }
    return status;
}

/* Where sysfs shows no GPU, each counter is one. */
static int add_unseen_card(struct cray_survey *survey, const struct part *part, unsigned index)
{
    struct jt_gpu gpu = {0};
    /* MI300A blades alone have the first file, and no counter for the CPUs inside their GPUs. */
    bool module = has_file(survey, "overshoot_energy") && !has_file(survey, "cpu_energy");

    snprintf(gpu.domain, sizeof gpu.domain, "%s/%u", module ? "module" : "gpu", index);
    if (module)
        snprintf(gpu.covers, sizeof gpu.covers, "cpu/%u,mem/%u,gpu/%u", index, index, index);
    else
        snprintf(gpu.covers, sizeof gpu.covers, "gpu/%u", index);
    return add_card(survey, part, &gpu, 1);
}

static int add_unmatched_card(struct cray_survey *survey, const struct part *part, unsigned index)
{
    char domain[TEXT_SIZE];

    snprintf(domain, sizeof domain, "sensor/accel%u",
             part->number < 0 ? index : (unsigned)part->number);
    return add_pair(survey, part, (struct jtap_channel_spec){.domain = domain}, "");
}

/* Nothing says which GPU a counter measures: both are taken in order. */
static int add_accelerators(struct cray_survey *survey, const struct part *parts, unsigned count)
{
    struct jtap_probe *probe = survey->probe;
    struct jt_gpu *gpus = NULL;
    int gpu_count = count > 0 ? jt_gpus_list(probe, &gpus) : 0;

    if (gpu_count < 0 || count == 0)
        return gpu_count;

    unsigned each = (unsigned)gpu_count / count;
    bool matched = each * count == (unsigned)gpu_count;
    int status = 0;

    if (!matched)
        probe->explain(probe, -ENXIO, NULL,
                       "%s: %u accelerator counters do not fit %d GPUs, so they are not summed",
                       FOLDER, count, gpu_count);
    for (unsigned i = 0; status == 0 && i < count; i++) {
        if (!matched)
            status = add_unmatched_card(survey, &parts[i], i);
        else if (each == 0)
            status = add_unseen_card(survey, &parts[i], i);
        else
            status = add_card(survey, &parts[i], gpus + (size_t)i * each, each);
    }
    return status;
}

/* ---- The source ----------------------------------------------------------------------------- */

static int add_parts(struct cray_survey *survey)
{
    struct part part, accelerators[MOST_PARTS];
    unsigned count = 0;
    int status = 0;

    for (int i = 0; status == 0 && i < survey->name_count; i++) {
        char energy[TEXT_SIZE];

        if (!is_part_file(survey->names[i], &part))
            continue;
        snprintf(energy, sizeof energy, "%senergy", part.stem);
        if (!jt_equal(survey->names[i], energy) && has_file(survey, energy))
            continue; /* its twin brings it along */

        bool repeats = jt_equal(part.stem, "accel_") && has_file(survey, "accel0_energy");

        if (repeats || !is_fitted(survey, &part))
            status = add_pair(survey, &part, (struct jtap_channel_spec){0}, "");
        else if (part.family != ACCELERATOR)
            status = add_plain(survey, &part);
        else if (count < MOST_PARTS)
            accelerators[count++] = part;
    }
    return status < 0 ? status : add_accelerators(survey, accelerators, count);
}

static int describe_node(struct cray_survey *survey)
{
    struct jtap_probe *probe = survey->probe;
    struct jt_pm_node *node = probe->state = probe->alloc(probe, sizeof *node);
    uint64_t hertz = 0;

    if (!node)
        return -ENOMEM;
    jt_path_u64(&hertz, probe->sysroot, "%s/raw_scan_hz", FOLDER);
    node->period_ns =
        JT_SECOND / (hertz > 0 && hertz <= MOST_SCAN_HZ ? (int64_t)hertz : USUAL_SCAN_HZ);
    if (has_file(survey, "freshness"))
        node->freshness = probe->file(probe, "%s/freshness", FOLDER);
    if (has_file(survey, "startup"))
        node->startup = probe->file(probe, "%s/startup", FOLDER);
    return 0;
}

static int cray_open(struct jtap_probe *probe)
{
    struct cray_survey survey = {.probe = probe};
    int status = list_files(&survey);

    if (status == 0)
        status = describe_node(&survey);
    if (status == 0)
        status = add_parts(&survey);
    if (status == 0 && survey.channels == 0)
        status = probe->explain(probe, -ENODEV, NULL, "%s has no energy or power file", FOLDER);
    jt_arena_free(&survey.arena);
    return status;
}

/* Whatever else the folder holds, files of later controllers included. */
static int add_other(struct jtap_probe *probe, const char *name)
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
        .size = sizeof spec,
        .name = name,
        .unit = forms[form].unit,
        .kind = forms[form].kind,
        .period_ns = node->period_ns,
        .handle = new_counter(probe, name, forms[form].letter),
    };

    return spec.handle ? probe->add_channel(probe, &spec) : -ENOMEM;
}

static int cray_list(struct jtap_probe *probe)
{
    struct cray_survey survey = {.probe = probe};
    struct part part;
    int status = list_files(&survey);

    for (int i = 0; status == 0 && i < survey.name_count; i++)
        if (!is_part_file(survey.names[i], &part))
            status = add_other(probe, survey.names[i]);
    jt_arena_free(&survey.arena);
    return status;
}

static void cray_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    jt_pm_read(probe, probe->state, readings, count);
}

/* Below the GPU vendors' sources, which know which GPU they measure. */
JTAP_SOURCE(cray, .summary = "HPE Cray XC and EX blade counters", .priority = -10,
            .open = cray_open, .list = cray_list, .read = cray_read);
