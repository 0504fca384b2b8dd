/*
 * Modelled host energy: a load curve, integrated over the CPU utilisation in /proc/stat.
 *
 * That file counts in ticks, so over a millisecond a CPU looks either idle or flat out, and a
 * curve that is not straight would be biased. Energy is therefore settled once per window of many
 * ticks. In between, the counter follows a provisional figure for the open window.
 */
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/util.h"
#include "library/sources/common/cpu_times.h"
#include "library/sources/common/model_file.h"

#include <jouletap/source.h>

#include <errno.h>
#include <unistd.h>

/* A window lasts at least this long, and holds at least two ticks per segment of the curve. */
#define WINDOW_NS (50 * JT_MILLISECOND)
#define WINDOW_TICKS 20
#define COUNTS_PER_JOULE 1000000

struct sample {
    int64_t at_ns;
    struct jt_cpu_times ticks;
};

struct estimate {
    struct jt_load_curve curve;
    struct jtap_file *stat;
    unsigned threads;
    int64_t tick_ns;

    struct sample window_start, latest;
    double settled_joules;      /* up to the window's start */
    double settled_utilisation; /* of the window before */

    double shown_joules;
    int64_t shown_ns;
};

/* Of the open window so far, as if `prior_ticks` more had gone like the window before. */
static double utilisation(const struct estimate *estimate, double prior_ticks)
{
    double busy = estimate->latest.ticks.busy - estimate->window_start.ticks.busy;
    double total = estimate->latest.ticks.total - estimate->window_start.ticks.total;

    if (total <= 0)
        return estimate->settled_utilisation;
    return jt_clamp((busy + prior_ticks * estimate->settled_utilisation) / (total + prior_ticks), 0,
                    1);
}

static double joules_until(const struct estimate *estimate, int64_t now, double load)
{
    return estimate->settled_joules + jt_load_curve_watts(&estimate->curve, load) *
                                          jt_seconds(now - estimate->window_start.at_ns);
}

static int sample(struct estimate *estimate, int64_t now)
{
    int status = jt_cpu_times_read(&estimate->latest.ticks, estimate->stat);

    if (status < 0)
        return status;
    estimate->latest.at_ns = now;

    int64_t elapsed_ns = now - estimate->window_start.at_ns;

    if (elapsed_ns >= WINDOW_NS &&
        elapsed_ns >= WINDOW_TICKS * estimate->tick_ns / estimate->threads) {
        estimate->settled_utilisation = utilisation(estimate, 0);
        estimate->settled_joules = joules_until(estimate, now, estimate->settled_utilisation);
        estimate->window_start = estimate->latest;
    }
    return 0;
}

static int advance(struct estimate *estimate, int64_t now)
{
    /* The kernel writes out every CPU and interrupt for each read, so ask only for news. */
    int status = now - estimate->latest.at_ns >= estimate->tick_ns ? sample(estimate, now) : 0;

    if (status < 0)
        return status;

    /* The counter corrects itself at a power on the curve, so it never falls and never leaps. */
    double seconds = jt_seconds(now - estimate->shown_ns);
    double wanted = joules_until(estimate, now, utilisation(estimate, estimate->threads));

    estimate->shown_joules += jt_clamp(wanted - estimate->shown_joules,
                                       seconds * jt_load_curve_watts(&estimate->curve, 0),
                                       seconds * jt_load_curve_watts(&estimate->curve, 1));
    estimate->shown_ns = now;
    return 0;
}

static void estimate_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    struct estimate *estimate = probe->state;
    int status = advance(estimate, probe->now_ns(probe));

    for (size_t i = 0; i < count; i++) {
        readings[i].status = status;
        readings[i].value = (uint64_t)(estimate->shown_joules * COUNTS_PER_JOULE);
    }
}

static int estimate_open(struct jtap_probe *probe)
{
    struct estimate *estimate = probe->state = probe->alloc(probe, sizeof *estimate);
    struct jt_model_setup setup;
    struct jt_cpuinfo cpu;

    if (!estimate || !(estimate->stat = probe->file(probe, "/proc/stat")))
        return -ENOMEM;

    int status = jt_cpu_times_first_read(&estimate->latest.ticks, estimate->stat);

    if (status == -EBADMSG || status == -ENODATA)
        return probe->explain(probe, status, NULL, "%s gives no CPU times", estimate->stat->path);
    if (status < 0)
        return probe->explain(probe, status, NULL, "%s: %s", estimate->stat->path,
                              jt_status_text(status));

    estimate->threads = (unsigned)status;
    /* Without the file the CPU is unknown, and gets the fallback. */
    jt_cpuinfo_read(&cpu, probe->sysroot);
    jt_model_look_at_setup(&setup, probe->sysroot);
    jt_load_curve_choose(&estimate->curve, &cpu, estimate->threads, setup.memory_gib);
    jt_model_apply_configured(&estimate->curve, &cpu, estimate->threads, &setup, probe->sysroot);
    estimate->tick_ns = JT_SECOND / sysconf(_SC_CLK_TCK);
    estimate->shown_ns = estimate->latest.at_ns = probe->now_ns(probe);
    estimate->window_start = estimate->latest;
    /* Until the first tick, all that is known is that the caller is running. */
    estimate->settled_utilisation = 1.0 / estimate->threads;

    const struct jtap_channel_spec spec = {
        .size = sizeof spec,
        .name = "host",
        .label = estimate->curve.label,
        .domain = "estimate",
        .kind = JTAP_KIND_ENERGY,
        .point = estimate->curve.point,
        .scale_den = COUNTS_PER_JOULE,
        .period_ns = 2 * estimate->tick_ns,
        .min_watts = jt_load_curve_watts(&estimate->curve, 0),
        .max_watts = JT_CURVE_HEADROOM * jt_load_curve_watts(&estimate->curve, 1),
        .model_error = estimate->curve.bound,
        .model_below = estimate->curve.below,
        .traits = JTAP_TRAIT_OWN_ZERO,
    };

    return probe->add_channel(probe, &spec);
}

JTAP_SOURCE(estimate, .summary = "a model of host power from CPU utilisation, not a measurement",
            .open = estimate_open, .read = estimate_read);
