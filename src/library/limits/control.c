#include "library/limits/driver.h"

#include "library/base/error.h"
#include "library/sources/common/topology.h"

#include <errno.h>
#include <stdlib.h>

#define KIND(name) (1U << JT_LIMIT_##name)

/* Of two that offer one control, the first has it. */
static const struct {
    jt_control_finder *find;
    unsigned kinds;
} drivers[] = {
    {jt_find_powercap_controls, KIND(CPU)},
    {jt_find_hsmp_controls, KIND(CPU)},
    {jt_find_cpufreq_controls, KIND(CPU_CLOCK)},
    {jt_find_uncore_controls, KIND(UNCORE_CLOCK)},
    {jt_find_hwmon_gpu_controls, KIND(GPU)},
    {jt_find_nvml_controls, KIND(GPU) | KIND(GPU_CLOCK)},
    {jt_find_opal_controls, KIND(NODE)},
    {jt_find_cray_controls, KIND(NODE)},
};

void jt_controls_find(struct jt_control_search *search)
{
    for (size_t i = 0; i < JT_COUNT(drivers); i++)
        if (search->kinds & drivers[i].kinds)
            drivers[i].find(search);
    if (search->count > 1)
        qsort(search->controls, search->count, sizeof *search->controls, jt_limit_compare);
}

struct jt_control *jt_control_for(struct jt_control *controls, size_t count, struct jt_limit limit)
{
    for (size_t i = 0; i < count; i++)
        if (jt_limit_is_of(controls[i].found, limit))
            return &controls[i];
    return NULL;
}

double jt_clock_under(struct jt_control_search *search, struct jt_limit limit)
{
    static jt_clock_reader *const readers[JT_LIMIT_KINDS] = {
        [JT_LIMIT_CPU_CLOCK] = jt_read_cpufreq_clock,
        [JT_LIMIT_UNCORE_CLOCK] = jt_read_uncore_clock,
        [JT_LIMIT_GPU_CLOCK] = jt_read_nvml_clock,
    };

    return readers[limit.kind] ? fmax(readers[limit.kind](search, limit.device), 0) : 0;
}

static const char *why_not(struct jt_arena *arena, const struct jt_control *control, double value)
{
    enum jt_limit_kind kind = control->found.kind;
    double lowest = fmax(control->lowest, control->step);

    if (control->refusal)
        return control->refusal;
    if (value > control->found.value && !control->blind)
        return jt_text(arena, "%s is in force, and a limit only lowers what it finds",
                       jt_limit_amount(arena, kind, control->found.value));
    if (value < lowest || value > control->highest)
        return jt_text(arena, "its range is %s to %s", jt_limit_amount(arena, kind, lowest),
                       jt_limit_amount(arena, kind, control->highest));
    return NULL;
}

int jt_control_admit(const struct jt_control *control, struct jt_limit *limit)
{
    struct jt_arena arena = {0};
    const char *why = why_not(&arena, control, limit->value);
    int status = why ? jt_fail(control->refusal ? -EACCES : -ERANGE, "cannot set %s: %s",
                               jt_limit_text(&arena, *limit), why)
                     : 0;

    limit->value = fmax(floor(limit->value / control->step) * control->step, control->lowest);
    jt_arena_free(&arena);
    return status;
}

/* ---- For drivers ---------------------------------------------------------------------------- */

double jt_search_read(const struct jt_control_search *search, const char *folder, const char *file,
                      double unit)
{
    uint64_t count;

    if (jt_path_u64(&count, search->root, "%s/%s", folder, file) < 0)
        return NAN;

    /* To the milliwatt, as a limit's text has it. */
    double value = round((double)count * unit * 1e3) / 1e3;

    return value <= JT_HIGHEST_LIMIT ? value : (double)NAN;
}

struct jt_control *jt_search_add(struct jt_control_search *search, struct jt_control part)
{
    struct jt_control *whole = jt_control_for(search->controls, search->count, part.found);

    if (!(part.found.value > 0) || part.found.device >= JT_MOST_LIMITED_DEVICES)
        return NULL;
    if (!(part.usual > 0))
        part.usual = NAN;
    part.narrowed = part.found.value != part.usual ? part.found.value : (double)NAN;
    part.lowest = fmax(part.lowest, 0);
    if (isfinite(part.found.value))
        part.highest = part.found.value;
    if (!whole)
        return JT_APPEND(search->arena, search->controls, search->count, part)
                   ? &search->controls[search->count - 1]
                   : NULL;
    if (!jt_equal(whole->driver, part.driver))
        return NULL;
    whole->found.value = fmax(whole->found.value, part.found.value);
    whole->narrowed = fmax(whole->narrowed, part.narrowed);
    whole->usual = fmax(whole->usual, part.usual);
    whole->lowest = fmax(whole->lowest, part.lowest);
    whole->highest = fmax(whole->highest, part.highest);
    return whole;
}

void jt_search_add_knob(struct jt_control_search *search, struct jt_control *control,
                        const char *folder, struct jt_knob knob)
{
    knob.place = jt_text_join(search->arena, folder, "/", knob.place);
    if (control)
        JT_APPEND(search->arena, control->knobs, control->knob_count, knob);
}

int jt_socket_number(struct jt_control_search *search, uint64_t package)
{
    struct jt_cpu_set cpus = {0};
    char online[4096];
    int lower = 0;

    if (!search->has_sockets &&
        jt_path_text(online, sizeof online, search->root, "/sys/devices/system/cpu/online") > 0 &&
        jt_cpu_set_mark(&cpus, online, true))
        search->socket_count =
            jt_pick_cpus(&search->sockets, search->arena, search->root, &cpus, JT_PICK_PACKAGES);
    search->has_sockets = true;
    for (int i = 0; i < search->socket_count; i++)
        lower += search->sockets[i].package < package;
    for (int i = 0; i < search->socket_count; i++)
        if (search->sockets[i].package == package)
            return lower;
    return (int)JT_MIN(package, JT_MOST_LIMITED_DEVICES);
}

const struct jt_gpu *jt_search_gpu(struct jt_control_search *search, int number)
{
    if (!search->has_gpus)
        search->gpu_count = jt_gpus_find(&search->gpus, search->arena, search->root);
    search->has_gpus = true;
    return number < search->gpu_count ? &search->gpus[number] : NULL;
}

bool jt_search_reaches(const struct jt_control_search *search, const struct jt_gpu *gpu,
                       const char *driver)
{
    char state[16] = "";

    if (!jt_equal(gpu->driver, driver))
        return false;
    if (search->gentle)
        jt_path_text(state, sizeof state, search->root, "%s/power/runtime_status", gpu->folder);
    return !jt_after(state, "suspend");
}
