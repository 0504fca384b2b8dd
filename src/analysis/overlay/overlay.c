#include "analysis/overlay/layer.h"

#include "library/base/error.h"
#include "library/model/energy.h"
#include "library/result/sum.h"

#include <ctype.h>

/* Those in which the run, or any step of the job, was measured. */
static void find_times(struct jt_layer *layer)
{
    const struct jt_merge *job = layer->overlay->job;
    struct jt_extent *times = NULL;
    size_t count = 0;

    layer->window = job ? job->time : jt_walk_window(layer->overlay->walk);
    for (size_t i = 0; job && i < job->step_count; i++) {
        struct jt_extent time = job->steps[i].time;

        if (!job->steps[i].is_counted)
            continue;
        if (count && time.from_ns <= times[count - 1].to_ns)
            times[count - 1].to_ns = JT_MAX(times[count - 1].to_ns, time.to_ns);
        else
            JT_APPEND(layer->arena, times, count, time);
    }
    if (!count)
        JT_APPEND(layer->arena, times, count, layer->window);
    layer->times = times;
    layer->time_count = count;
}

/* The file's name without its folder and ending, with a number if that would not set it apart. */
static const char *label_for(const struct jt_overlay *overlay, size_t index, struct jt_arena *arena)
{
    const char *path = overlay->logs[index].path, *name = basename(path), *dot = strrchr(name, '.');
    char *label = jt_arena_print(arena, "%.*s", dot && dot > name ? (int)(dot - name) : 60, name);
    bool taken = !label || jt_equal(label, "total");

    for (char *c = label; c && *c; c++)
        *c = isspace((unsigned char)*c) || *c == ',' ? '_' : *c;
    for (size_t i = 0; !taken && i < overlay->summary.domain_count; i++)
        taken = jt_equal(basename(overlay->summary.domains[i].info.name), label);
    return taken ? jt_arena_print(arena, "%s-%zu", label ? label : "", index + 1) : label;
}

/* ---- The sum of several --------------------------------------------------------------------- */

static bool is_of_outlets(const struct jt_laid_log *log)
{
    return jt_after(log->basis, "outlet");
}

/* A PDU's log may well hold what a node's or a GPU's does. */
static bool are_alike(const struct jt_overlay *overlay)
{
    const struct jt_laid_log *first = overlay->logs;

    for (const struct jt_laid_log *log = first + 1; log < first + overlay->log_count; log++)
        if (is_of_outlets(first) ? !is_of_outlets(log) : !jt_equal(first->basis, log->basis))
            return false;
    return overlay->log_count > 1;
}

static struct jt_extent common_time(struct jt_extent a, struct jt_extent b)
{
    return (struct jt_extent){JT_MAX(a.from_ns, b.from_ns), JT_MIN(a.to_ns, b.to_ns)};
}

/* Each log is stretched over the whole run, so two of one meter would count it twice. */
static int check_apart(const struct jt_laid_log *a, const struct jt_laid_log *b,
                       struct jt_extent window)
{
    struct jt_extent first = common_time(a->time, window), second = common_time(b->time, window);
    struct jt_extent both = common_time(first, second);

    if (jt_equal(a->signature, b->signature))
        return jt_fail(-EINVAL, "%.200s and %.200s are the same log", a->path, b->path);
    if (2 * (both.to_ns - both.from_ns) <
        JT_MIN(first.to_ns - first.from_ns, second.to_ns - second.from_ns))
        return jt_fail(-EINVAL,
                       "%.200s and %.200s cover different parts of the run, so they cannot be "
                       "added; if they are of one meter, join them before 'jouletap import'",
                       a->path, b->path);
    return 0;
}

static void add_up_region(const struct jt_overlay *overlay, struct jt_region_result *region)
{
    struct jt_region_energy sum = region->domains[overlay->logs->domain];

    for (size_t i = 1; i < overlay->log_count; i++)
        jt_region_energy_add(&sum, &region->domains[overlay->logs[i].domain]);
    sum.energy.seconds = region->seconds;
    sum.energy.watts = sum.energy.joules / region->seconds;
    for (size_t i = 0; i < overlay->log_count; i++)
        if (isnan(region->domains[overlay->logs[i].domain].energy.joules))
            return;
    region->domains[overlay->domain] = sum;
}

static int add_up(struct jt_overlay *overlay, struct jt_extent window, struct jt_arena *arena)
{
    struct jt_summary *summary = &overlay->summary;
    struct jt_domain_result sum = {0};
    int status = 0;

    for (size_t i = 0; i < overlay->log_count; i++) {
        for (size_t j = 0; j < i; j++)
            if ((status = check_apart(&overlay->logs[j], &overlay->logs[i], window)) < 0)
                return status;
        jt_total_add(&sum, &summary->domains[overlay->logs[i].domain], arena);
    }
    sum.info.name = is_of_outlets(overlay->logs) ? "outlet/total" : "sensor/log/total";
    sum.info.method = JTAP_METHOD_SUM;
    sum.info.channel = NULL;
    jt_total_close(&sum, summary->seconds, 0);
    overlay->domain = summary->domain_count;
    status = jt_overlay_add_domains(summary, arena, &sum, 1);
    for (size_t i = 0; status == 0 && i < summary->regions.count; i++)
        add_up_region(overlay, &summary->regions.list[i]);
    if (status == 0 && summary->regions.count)
        add_up_region(overlay, &summary->regions.outside);
    jt_summary_caution(summary, arena, "log",
                       "%s takes the %zu logs for different meters, and their clocks as right",
                       sum.info.name, overlay->log_count);
    return status;
}

/* ---- Laying them ---------------------------------------------------------------------------- */

/* `watts` is by log, and then by bin. */
static int draw_curve(struct jt_overlay *overlay, struct jt_extent window, const double *watts,
                      struct jt_arena *arena)
{
    struct jt_strand strand = {0};
    size_t count = overlay->added ? overlay->log_count : 1;
    double bin_ns = (double)(window.to_ns - window.from_ns) / JT_CURVE_BINS;

    for (size_t i = 0; i < count; i++)
        strand.lag_ns = JT_MAX(strand.lag_ns, overlay->logs[i].curve_lag_ns);
    if (!jt_timeline_init(&overlay->curve, arena, &strand, 1, JT_CURVE_BINS))
        return jt_fail_memory();
    for (size_t bin = 0; bin < JT_CURVE_BINS; bin++) {
        int64_t from_ns = window.from_ns + llround(bin_ns * (double)bin);
        int64_t to_ns = window.from_ns + llround(bin_ns * (double)(bin + 1));
        double joules = 0;

        for (size_t i = 0; i < count; i++)
            joules += watts[i * JT_CURVE_BINS + bin] * jt_seconds(to_ns - from_ns);
        if (to_ns > from_ns)
            jt_timeline_add(&overlay->curve, from_ns, to_ns, &joules);
    }
    return 0;
}

static void copy_summary(struct jt_overlay *overlay, struct jt_arena *arena)
{
    const struct jt_summary *own =
        overlay->job ? &overlay->job->summary : jt_walk_summary(overlay->walk);

    overlay->summary = *own;
    overlay->summary.overlay = overlay;
    overlay->own_domain_count = own->domain_count;
    /* The list is another arena's. */
    overlay->summary.caveats = NULL;
    overlay->summary.caveat_count = 0;
    for (size_t i = 0; i < own->caveat_count; i++)
        jt_summary_caution(&overlay->summary, arena, own->caveats[i].subject, "%s",
                           own->caveats[i].text);
}

int jt_overlay_lay(struct jt_overlay *overlay, struct jt_arena *arena)
{
    struct jt_layer blank = {.overlay = overlay, .arena = arena};
    double *watts = overlay->with_curve
                        ? jt_arena_alloc(arena, overlay->log_count * JT_CURVE_BINS * sizeof *watts)
                        : NULL;

    copy_summary(overlay, arena);
    find_times(&blank);

    int status = arena->exhausted ? jt_fail_memory() : 0;

    for (size_t i = 0; status == 0 && i < overlay->log_count; i++) {
        struct jt_layer layer = blank;

        layer.laid = &overlay->logs[i];
        layer.label = overlay->log_count > 1 ? label_for(overlay, i, arena) : NULL;
        layer.watts = watts ? watts + i * JT_CURVE_BINS : NULL;
        status = jt_layer_lay(&layer);
    }
    if (status < 0)
        return status;
    overlay->domain = overlay->logs->domain;
    overlay->added = are_alike(overlay);
    if (overlay->added)
        status = add_up(overlay, blank.window, arena);
    else if (overlay->log_count > 1)
        jt_summary_caution(&overlay->summary, arena, "log",
                           "the logs are of different kinds, so one may hold another, and they "
                           "are not added");
    return status == 0 && watts ? draw_curve(overlay, blank.window, watts, arena) : status;
}
