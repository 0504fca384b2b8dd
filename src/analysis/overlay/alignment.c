#include "analysis/overlay/alignment.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/util.h"

#include <math.h>

enum {
    /* Their product is the work. */
    MOST_RUN_BINS = 1024,
    MOST_LOG_BINS = 1 << 18,
    FEWEST_READINGS = 10, /* of the slower meter, where the curves overlap */
};

/* Fits are squares of correlations: the part of one curve's variance that the other explains. */
#define LEAST_FIT 0.64
#define RIVAL_MARGIN 0.03
#define NO_OFFSET "no offset can be found with confidence: "
#define REMEDY "; give it as --offset TIME"

struct curve {
    int64_t length_ns, period_ns;
    double *watts; /* NaN where it was not measured */
    size_t count;
};

static int measure(struct curve *curve, const char *path)
{
    struct jt_walk *walk = jt_walk_open(path, &(struct jt_walk_options){0});
    int status = walk && jt_walk_summary(walk) ? 0 : -errno;

    if (status == 0) {
        curve->length_ns = jt_walk_window(walk).to_ns;
        curve->period_ns = jt_walk_description(walk)->interval_ns;
    }
    jt_walk_close(walk);
    return status;
}

static int add_recording(struct curve *curve, const char *path, struct jt_walk_options options,
                         int64_t bin_ns)
{
    options.wanted = JT_STEP;
    options.from_ns = options.to_ns = 0;

    struct jt_walk *walk = jt_walk_open(path, &options);
    struct jt_item item;
    int status = walk ? 0 : -errno;

    while (status >= 0 && (status = jt_walk_next(walk, &item)) > 0) {
        const struct jt_step *step = &item.step;
        double joules = step->joules[jt_walk_description(walk)->tree.domain_count];
        double watts = joules / jt_seconds(step->to_ns - step->from_ns);

        for (int64_t bin = JT_MAX(step->from_ns, 0) / bin_ns;
             bin < (int64_t)curve->count && bin * bin_ns < step->to_ns; bin++) {
            int64_t within_ns =
                JT_MIN(step->to_ns, (bin + 1) * bin_ns) - JT_MAX(step->from_ns, bin * bin_ns);

            curve->watts[bin] += watts * (double)within_ns / (double)bin_ns;
        }
    }
    jt_walk_close(walk);
    return status;
}

/* With a job's nodes, or else one recording. */
static int fill(struct curve *curve, const struct jt_merge *job, const char *path, int64_t bin_ns,
                struct jt_arena *arena)
{
    struct jt_walk_options options = {0};
    int status = 0;

    curve->count = (size_t)(curve->length_ns / bin_ns);
    curve->watts = jt_arena_alloc(arena, (curve->count + 1) * sizeof *curve->watts);
    if (!curve->watts)
        return jt_fail_memory();
    if (!job)
        return add_recording(curve, path, options, bin_ns);
    for (size_t i = 0; status == 0 && i < job->piece_count; i++) {
        jt_merge_walk_options(job, &job->pieces[i], &options);
        status = add_recording(curve, job->pieces[i].path, options, bin_ns);
    }
    /* Between steps nothing was measured. */
    for (size_t i = 0; i < curve->count; i++)
        curve->watts[i] = curve->watts[i] > 0 ? curve->watts[i] : NAN;
    return status;
}

/* Gives the quicker curve the other's blur, by a mean over `reach` bins to either side. */
static void blur(struct curve *curve, size_t reach, struct jt_arena *arena)
{
    double *blurred = jt_arena_alloc(arena, (curve->count + 1) * sizeof *blurred);

    for (size_t i = 0; blurred && i < curve->count; i++) {
        size_t first = i > reach ? i - reach : 0, end = JT_MIN(i + reach + 1, curve->count);

        for (size_t j = first; j < end; j++)
            blurred[i] += curve->watts[j] / (double)(end - first);
    }
    curve->watts = blurred;
}

/* With the run's first bin at the log's bin `lag`. 0 for too few pairs, or opposite curves. */
static double fit_at(const struct curve *run, const struct curve *log, int64_t lag, double fewest)
{
    int64_t end = JT_MIN((int64_t)run->count, (int64_t)log->count - lag);
    double n = 0, x = 0, y = 0, xx = 0, yy = 0, xy = 0;

    for (int64_t i = JT_MAX(-lag, 0); i < end; i++) {
        double a = run->watts[i], b = log->watts[i + lag];

        if (isnan(a + b))
            continue;
        n++;
        x += a;
        y += b;
        xx += a * a;
        yy += b * b;
        xy += a * b;
    }

    double together = n * xy - x * y, run_spread = n * xx - x * x, log_spread = n * yy - y * y;

    /* What is left of a flat curve's spread is rounding. */
    if (n < fewest || !(together > 0 && run_spread > 1e-8 * x * x && log_spread > 1e-8 * y * y))
        return 0;
    return JT_MIN(together * together / (run_spread * log_spread), 1);
}

static int choose(struct jt_alignment *alignment, const double *fits, size_t count, size_t run_bins,
                  int64_t bin_ns)
{
    size_t best = 0;

    for (size_t i = 0; i < count; i++)
        best = fits[i] > fits[best] ? i : best;
    alignment->correlation = sqrt(fits[best]);
    if (!(fits[best] >= LEAST_FIT))
        return jt_fail(-ENODATA,
                       NO_OFFSET "the two curves of power are flat or unlike, with a correlation "
                                 "of %d %% at best" REMEDY,
                       (int)(100 * alignment->correlation));

    /* A rival leaves at most twice as much unexplained. */
    double rival = 1 - 2 * (1 - fits[best]) - RIVAL_MARGIN;
    size_t first = best, last = best;

    while (first > 0 && fits[first - 1] >= rival)
        first--;
    while (last + 1 < count && fits[last + 1] >= rival)
        last++;
    for (size_t i = 0; i < count; i++)
        if (fits[i] >= rival && (i < first || i > last || last - first > run_bins / 2))
            return jt_fail(-ENODATA,
                           NO_OFFSET "the run fits the log about as well in several places" REMEDY);
    alignment->begin_ns = ((int64_t)run_bins - (int64_t)best) * bin_ns;
    alignment->blur_ns = (int64_t)(JT_MAX(best - first, last - best) + 1) * bin_ns;
    return 0;
}

int jt_align(struct jt_alignment *alignment, const struct jt_merge *job, const char *run_path,
             const char *log_path, struct jt_arena *arena)
{
    struct curve run = {0}, log = {0};
    int status = measure(&run, job ? job->pieces->path : run_path);

    for (size_t i = 0; job && i < job->piece_count; i++)
        run.length_ns = JT_MAX(run.length_ns, job->pieces[i].time.to_ns);
    if (status == 0)
        status = measure(&log, log_path);
    if (status < 0)
        return status;

    int64_t period_ns = JT_MAX(run.period_ns, log.period_ns);
    int64_t bin_ns = JT_MAX(JT_MAX(run.length_ns / MOST_RUN_BINS, log.length_ns / MOST_LOG_BINS),
                            period_ns / 8) +
                     1;
    int64_t shorter_ns = JT_MIN(run.length_ns, log.length_ns),
            reading_ns = JT_MAX(period_ns, bin_ns);

    if (shorter_ns / FEWEST_READINGS < reading_ns)
        return jt_fail(-ENODATA, NO_OFFSET "the run and the log share under %d readings" REMEDY,
                       FEWEST_READINGS);
    status = fill(&run, job, run_path, bin_ns, arena);
    if (status == 0)
        status = fill(&log, NULL, log_path, bin_ns, arena);
    if (status < 0)
        return status;
    blur(run.period_ns < log.period_ns ? &run : &log, (size_t)(period_ns / bin_ns / 2), arena);

    size_t count = run.count + log.count;
    double *fits = jt_arena_alloc(arena, count * sizeof *fits);
    /* A small overlap fits anything. */
    double fewest =
        (double)JT_MAX(shorter_ns / 4 * 3, (FEWEST_READINGS - 1) * reading_ns) / (double)bin_ns;

    if (arena->exhausted)
        return jt_fail_memory();
    for (size_t i = 0; i < count; i++)
        fits[i] = fit_at(&run, &log, (int64_t)i - (int64_t)run.count, fewest);
    return choose(alignment, fits, count, run.count, bin_ns);
}
