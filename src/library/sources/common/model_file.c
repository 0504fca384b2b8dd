#include "library/sources/common/model_file.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define LEAST_WATTS 0.001
#define MOST_WATTS 40000
#define LEAST_BOUND 0.001
#define MOST_BOUND 10
/* Firmware and the kernel keep a varying part of the memory for themselves. */
#define MEMORY_TOLERANCE 0.1

enum {
    LONGEST_FILE = 1 << 16,
    MOST_THREADS = 1 << 16,
};

void jt_model_name_cpu(char name[JT_MODEL_TEXT], const struct jt_cpuinfo *cpu)
{
    if (*cpu->vendor)
        snprintf(name, JT_MODEL_TEXT, "%s family %u model %u", cpu->vendor, cpu->family,
                 cpu->model);
    else if (cpu->implementer)
        snprintf(name, JT_MODEL_TEXT, "implementer %#x part %#x", cpu->implementer, cpu->part);
    else /* "POWER9 (architected), altivec supported" */
        snprintf(name, JT_MODEL_TEXT, "%.*s", (int)strcspn(cpu->name, " ,"), cpu->name);
}

void jt_model_look_at_setup(struct jt_model_setup *setup, const char *sysroot)
{
    char text[64];
    uint64_t kib = 0;

    jt_path_text(text, sizeof text, sysroot, "/proc/meminfo");
    jt_parse_u64(jt_after(text, "MemTotal:"), &kib);
    setup->memory_gib = (double)kib / (1 << 20);
    jt_path_text(setup->governor, sizeof setup->governor, sysroot,
                 "/sys/devices/system/cpu/cpu0/cpufreq/scaling_governor");
    setup->governor[strcspn(setup->governor, BLANKS "\r\n")] = '\0';
}

/* ---- Reading -------------------------------------------------------------------------------- */

static bool take_watts(double *watts, const char *text)
{
    for (size_t i = 0; i < JT_CURVE_POINTS; i++) {
        text = jt_parse_double(text, &watts[i]);
        if (!text || !strchr(BLANKS, *text) || watts[i] < (i ? watts[i - 1] : LEAST_WATTS) ||
            watts[i] > MOST_WATTS)
            return false;
    }
    return !*text;
}

static bool take_bound(double *bound, const char *text)
{
    text = jt_parse_double(text, bound);
    return text && !*text && *bound >= LEAST_BOUND && *bound <= MOST_BOUND;
}

static bool take_memory(double *gib, const char *text)
{
    text = jt_parse_double(text, gib);
    return text && !*text && *gib > 0;
}

static bool take_threads(unsigned *threads, const char *text)
{
    uint64_t count = 0;

    text = jt_parse_u64(text, &count);
    *threads = (unsigned)count;
    return text && !*text && count >= 1 && count <= MOST_THREADS;
}

static bool take_point(enum jtap_point *point, const char *text)
{
    *point = jt_equal(text, "AC")   ? JTAP_POINT_AC
             : jt_equal(text, "DC") ? JTAP_POINT_DC
                                    : JTAP_POINT_UNKNOWN;
    return *point != JTAP_POINT_UNKNOWN || jt_equal(text, "unknown");
}

/* Returns what the value should be, if it is not. Keys of later releases are passed over. */
static const char *take_line(struct jt_model *model, const char *key, const char *value)
{
    const struct {
        const char *key;
        char *text;
    } texts[] = {{"cpu", model->cpu},
                 {"basis", model->basis},
                 {"host", model->host},
                 {"version", model->version},
                 {"governor", model->setup.governor}};

    for (size_t i = 0; i < JT_COUNT(texts); i++)
        if (jt_equal(key, texts[i].key))
            snprintf(texts[i].text, JT_MODEL_TEXT, "%s", value);
    if (jt_equal(key, "watts") && !take_watts(model->curve.watts, value))
        return "11 numbers like 95.5 that never fall";
    if (jt_equal(key, "bound") && !take_bound(&model->curve.bound, value))
        return "a fraction like 0.08";
    if (jt_equal(key, "threads") && !take_threads(&model->threads, value))
        return "a count";
    if (jt_equal(key, "memory") && !take_memory(&model->setup.memory_gib, value))
        return "a number of GiB";
    if (jt_equal(key, "point") && !take_point(&model->curve.point, value))
        return "AC, DC or unknown";
    return NULL;
}

/* With single spaces between its words, and none around them. NULL after the last. */
static char *next_line(char **rest)
{
    char *line = *rest, *out = line;

    if (!*line)
        return NULL;

    char *end = line + strcspn(line, "\r\n");

    *rest = end + (jt_after(end, "\r\n") ? 2 : *end != '\0');
    for (const char *in = line; in < end; in++) {
        if (!strchr(BLANKS, *in))
            *out++ = *in;
        else if (out > line && out[-1] != ' ')
            *out++ = ' ';
    }
    out[out > line && out[-1] == ' ' ? -1 : 0] = '\0';
    return line;
}

JT_PRINTF(2, 3) static bool refuse(char *trouble, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(trouble, JT_MODEL_TEXT, format, arguments);
    va_end(arguments);
    return false;
}

static bool check_format(const char *line, char *trouble)
{
    uint64_t format = 0;
    const char *rest = jt_parse_u64(jt_after(line, JT_MODEL_MAGIC " "), &format);

    if (!rest || *rest || format == 0)
        return refuse(trouble, "does not begin with '" JT_MODEL_MAGIC " 1' in plain text");
    return format <= JT_MODEL_FORMAT ||
           refuse(trouble, "is from a later version of jouletap (format %llu, not %d)",
                  (unsigned long long)format, JT_MODEL_FORMAT);
}

static bool check_whole(const struct jt_model *model, char *trouble)
{
    const char *lacking = model->curve.watts[0] == 0 ? "watts"
                          : model->curve.bound == 0  ? "bound"
                          : model->threads == 0      ? "threads"
                          : !*model->basis           ? "basis"
                                                     : NULL;

    return !lacking || refuse(trouble, "has no line '%s'", lacking);
}

bool jt_model_parse(struct jt_model *model, char *text, char trouble[JT_MODEL_TEXT])
{
    bool begun = false;
    char *line;

    *model = (struct jt_model){0};
    if (jt_after(text, BYTE_ORDER_MARK))
        text += strlen(BYTE_ORDER_MARK);
    for (unsigned number = 1; (line = next_line(&text)); number++) {
        if (!*line || *line == '#')
            continue;
        if (!begun) {
            if (!(begun = check_format(line, trouble)))
                return false;
            continue;
        }
        if (jt_equal(line, "end"))
            return check_whole(model, trouble);

        const char *key = strsep(&line, " "), *wanted = take_line(model, key, line ? line : "");

        if (wanted)
            return refuse(trouble, "is damaged at line %u: '%s' takes %s", number, key, wanted);
    }
    return refuse(trouble, begun ? "is cut short" : "is empty");
}

/* ---- Using ---------------------------------------------------------------------------------- */

JT_PRINTF(2, 3) static void add_to_label(struct jt_load_curve *curve, const char *format, ...)
{
    size_t length = strlen(curve->label);
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(curve->label + length, sizeof curve->label - length, format, arguments);
    va_end(arguments);
}

/* What is known to differ, or NULL. */
static const char *difference(const struct jt_model_setup *then, const struct jt_model_setup *now)
{
    if (then->memory_gib > 0 && now->memory_gib > 0 &&
        fabs(now->memory_gib / then->memory_gib - 1) > MEMORY_TOLERANCE)
        return "amount of memory";
    if (*then->governor && *now->governor && !jt_equal(then->governor, now->governor))
        return "governor";
    return NULL;
}

static void adopt(struct jt_load_curve *curve, const struct jt_model *model, unsigned threads,
                  const struct jt_model_setup *setup, bool guest)
{
    /* Only a guest is sure to be a part of such a host, and not a machine of another size. */
    bool fits = threads == model->threads || (guest && threads < model->threads);
    /* Neither a guest nor a machine of another size is expected to match. */
    const char *changed = fits && !guest ? difference(&model->setup, setup) : NULL;
    double built_in_bound = curve->bound, built_in_below = curve->below;
    struct utsname system = {0};

    *curve = model->curve;
    for (size_t i = 0; i < JT_CURVE_POINTS; i++)
        curve->watts[i] *= (double)threads / model->threads;
    if (!fits || changed) {
        curve->below = JT_MAX(curve->bound, built_in_below);
        curve->bound = JT_MAX(curve->bound, built_in_bound);
    }

    uname(&system);
    if (jt_equal(model->host, system.nodename))
        add_to_label(curve, "curve calibrated on this machine");
    else
        add_to_label(curve, "curve calibrated on another machine (%s)",
                     *model->host ? model->host : "unnamed");
    if (!jt_equal(model->basis, "node"))
        add_to_label(curve, ", on another basis than the node (%s)", model->basis);
    if (!jt_equal(model->version, JT_VERSION))
        add_to_label(curve, ", by another version of jouletap (%s)",
                     *model->version ? model->version : "unknown");
    if (changed)
        add_to_label(curve, ", with another %s", changed);
    if (threads != model->threads)
        add_to_label(curve, ", scaled from %u threads to %u", model->threads, threads);
}

void jt_model_apply_configured(struct jt_load_curve *curve, const struct jt_cpuinfo *cpu,
                               unsigned threads, const struct jt_model_setup *setup,
                               const char *sysroot)
{
    const char *named = secure_getenv(JT_MODEL_VARIABLE);
    bool from_site = !named || !*named;
    const char *root = from_site ? sysroot : "", *path = from_site ? JT_SITE_MODEL : named;

    if (from_site && !jt_path_exists(root, "%s", path))
        return;

    JT_SCRATCH(arena);
    char *text = jt_arena_alloc(&arena, LONGEST_FILE), trouble[JT_MODEL_TEXT], here[JT_MODEL_TEXT];
    int status = text ? jt_path_text(text, LONGEST_FILE, root, "%s", path) : -ENOMEM;
    struct jt_model model;
    bool sound = status >= 0 && jt_model_parse(&model, text, trouble);

    jt_model_name_cpu(here, cpu);
    if (sound && (!*model.cpu || jt_equal(model.cpu, here))) {
        adopt(curve, &model, threads, setup, cpu->hypervisor);
        return;
    }
    add_to_label(curve, "; NOT the model %.100s%.200s, which ", root, path);
    if (status < 0)
        add_to_label(curve, "cannot be read: %s", jt_status_text(status));
    else if (!sound)
        add_to_label(curve, "%s", trouble);
    else
        add_to_label(curve, "is from another kind of machine (%s, not %s)", model.cpu,
                     *here ? here : "this unnamed CPU");
}
