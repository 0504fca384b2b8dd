/*
 * Dates a sensor's updates. Readings less than a period apart confine an update to a bracket. If a
 * steady beat passes through nearly all brackets of some stretch, it dates every update there far
 * better than they do. If none does, the brackets stand.
 */
#include "library/model/fit_state.h"

#include <complex.h>
#include <math.h>
#include <stdlib.h>

enum {
    FEWEST_BRACKETS = 24,
    MOST_BRACKETS = 384,
    LONGEST_SILENCE = 200, /* periods between brackets that one beat may span */
};

/* These are in periods. */
#define PERIOD_TOLERANCE 0.08
#define WIDEST_BRACKET 0.9
#define SHARP_BRACKET 0.03
#define MARGIN 0.02
/* The fraction of brackets that a beat may miss. */
#define STRAYS 0.04

struct beat {
    double at, period;
    double error;
};

static double ticks_to(const struct beat *beat, double at)
{
    return (at - beat->at) / beat->period;
}

/* How far the beat's nearest tick is after the middle of the bracket. */
static double offset_in(const struct beat *beat, const struct jt_fit_row *row)
{
    double ticks = ticks_to(beat, row->at);

    return (nearbyint(ticks) - ticks) * beat->period;
}

static int by_size(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}

static double quantile(double *values, size_t count, double fraction)
{
    qsort(values, count, sizeof *values, by_size);
    return values[(size_t)(fraction * (double)count)];
}

/* The frequency at which the brackets line up best, and their phase at it. */
static struct beat line_up(struct jt_fit_row *const *brackets, size_t count, double period)
{
    double middle = brackets[count / 2]->at;
    double step = 0.25 / JT_MAX(brackets[count - 1]->at - brackets[0]->at, 8 * period);
    double lowest = (1 - PERIOD_TOLERANCE) / period, strongest = -1;
    double complex phases[MOST_BRACKETS], turns[MOST_BRACKETS];
    struct beat beat = {middle, period, 0};

    for (size_t i = 0; i < count; i++) {
        double angle = 2 * M_PI * (brackets[i]->at - middle);

        phases[i] = (1 - brackets[i]->spread / period) * cexp(I * angle * lowest);
        turns[i] = cexp(I * angle * step);
    }
    for (int n = 0; n * step * period <= 2 * PERIOD_TOLERANCE; n++) {
        double complex sum = 0;

        for (size_t i = 0; i < count; i++) {
            sum += phases[i];
            phases[i] *= turns[i];
        }
        if (cabs(sum) > strongest) {
            strongest = cabs(sum);
            beat.period = 1 / (lowest + n * step);
            beat.at = middle + carg(sum) / (2 * M_PI) * beat.period;
        }
    }
    return beat;
}

/* Grows as ticks come near the ends of their brackets, and pass them; but a stray counts little. */
static double strain(const struct beat *beat, struct jt_fit_row *const *brackets, size_t count,
                     double margin)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        double out = (fabs(offset_in(beat, brackets[i])) - brackets[i]->spread / 2) / beat->period;
        double excess = JT_MAX(out + margin, 0);

        sum += excess * excess / (excess + 2 * margin);
    }
    return sum;
}

static void settle(struct beat *beat, struct jt_fit_row *const *brackets, size_t count)
{
    double ticks = JT_MAX((brackets[count - 1]->at - brackets[0]->at) / beat->period, 8);
    double margin = JT_MIN(3.0 / (double)count, 2 * MARGIN); /* holds a few brackets' ends */
    double least = strain(beat, brackets, count, margin);

    for (int halvings = 4; halvings < 12; halvings++) {
        double step = ldexp(beat->period, -halvings);

        for (int turn = 0, tries = 0; tries < 4 && turn < 64; turn++, tries++) {
            struct beat next = *beat;
            double by = turn & 1 ? step : -step;

            *(turn & 2 ? &next.period : &next.at) += turn & 2 ? 3 * by / ticks : by;

            double next_strain = strain(&next, brackets, count, margin);

            if (next_strain < least) {
                least = next_strain;
                *beat = next;
                tries = -1;
            }
        }
    }
}

/* Centres the beat in the room that the brackets leave it. False if there is none. */
static bool confirm(struct beat *beat, struct jt_fit_row *const *brackets, size_t count)
{
    double later[MOST_BRACKETS], earlier[MOST_BRACKETS], by_chance = 0;

    for (size_t i = 0; i < count; i++) {
        later[i] = brackets[i]->spread / 2 - offset_in(beat, brackets[i]);
        earlier[i] = brackets[i]->spread - later[i];
        by_chance += log(JT_MIN(brackets[i]->spread / beat->period + 2 * MARGIN, 1));
    }

    double ahead = quantile(later, count, STRAYS / 2), back = quantile(earlier, count, STRAYS / 2);

    /* Where brackets hem it in from both sides, that is better known than these quantiles. */
    if (ahead + back > 8 * MARGIN * beat->period)
        beat->at += (ahead - back) / 2;
    /* If they overlap, the ticks themselves waver, and few of them are caught doing so. */
    beat->error = ahead + back > 0 ? (ahead + back) / 2 : -1.5 * (ahead + back);
    return ahead + back > -6 * MARGIN * beat->period && by_chance < -FEWEST_BRACKETS / 2.0;
}

/* A row that could be either of two ticks gets a negative spread. */
static void apply(const struct beat *beat, struct jt_fit_row *row, const struct jt_fit_row *end)
{
    double margin = JT_MIN(beat->error, 2 * MARGIN * beat->period) + MARGIN * beat->period;

    for (; row < end; row++) {
        double offset = offset_in(beat, row), room = row->spread / 2 + margin;

        if (row->spread < SHARP_BRACKET * beat->period)
            continue;
        row->at += offset;
        row->spread = fabs(offset) <= room && beat->period - fabs(offset) > room
                          ? JT_MIN(2 * beat->error, row->spread)
                          : -1;
    }
}

/* A beat that does not hold for all the brackets may for half of them. Dates `first` to `end`. */
static void lock(struct jt_fit_row *const *brackets, size_t count, double period,
                 struct jt_fit_row *first, struct jt_fit_row *end)
{
    if (count < FEWEST_BRACKETS)
        return;
    if (count <= MOST_BRACKETS) {
        struct beat beat = line_up(brackets, count, period);

        settle(&beat, brackets, count);
        if (confirm(&beat, brackets, count)) {
            apply(&beat, first, end);
            return;
        }
    }
    lock(brackets, count / 2, period, first, brackets[count / 2]);
    lock(brackets + count / 2, count - count / 2, period, brackets[count / 2], end);
}

static void lock_all(struct jt_equations *equations, struct jt_fit_row **brackets)
{
    struct jt_fit_row *end = equations->rows + equations->row_count;
    double period = equations->period;
    size_t count = 0;

    for (struct jt_fit_row *row = equations->rows; row <= end; row++) {
        if (count && (row == end || row->at - brackets[count - 1]->at > LONGEST_SILENCE * period)) {
            lock(brackets, count, period, brackets[0], brackets[count - 1] + 1);
            count = 0;
        }
        if (row < end && row->spread >= SHARP_BRACKET * period &&
            row->spread <= WIDEST_BRACKET * period)
            brackets[count++] = row;
    }
}

/* A log does not say how often its sensor updates. Now and then a new value equals the last. */
static double usual_spacing(const struct jt_equations *equations, double *scratch)
{
    size_t count = equations->row_count - 1, near = 0;
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        scratch[i] = equations->rows[i + 1].at - equations->rows[i].at;

    double median = quantile(scratch, count, 0.5);

    for (size_t i = 0; i < count; i++) {
        if (fabs(scratch[i] - median) <= median / 2) {
            sum += scratch[i];
            near++;
        }
    }
    return sum / (double)near;
}

static void drop_undated(struct jt_equations *equations)
{
    size_t kept = 0;
    bool follows = true;

    for (size_t i = 0; i < equations->row_count; i++) {
        struct jt_fit_row row = equations->rows[i];

        row.follows = follows = follows && row.follows;
        if (row.spread < 0 || (kept && row.at <= equations->rows[kept - 1].at))
            continue;
        equations->rows[kept++] = row;
        follows = true;
    }
    equations->row_count = kept;
}

void jt_fit_date(const struct jt_fit *fit, struct jt_equations *equations, struct jt_arena *arena)
{
    size_t count = fit->update_count;
    struct jt_fit_row **brackets = jt_arena_alloc(arena, count * sizeof(void *));
    double *scratch = jt_arena_alloc(arena, count * sizeof *scratch);
    bool is_log = !fit->tally.blur_ns;

    equations->rows = jt_arena_alloc(arena, count * sizeof *equations->rows);
    if (arena->exhausted || count < 2)
        return;
    for (size_t i = 0; i < count; i++) {
        const struct jt_update *update = &fit->updates[i];
        double spread = jt_seconds(JT_MAX(update->latest_ns - update->earliest_ns, 0));

        equations->rows[i] = (struct jt_fit_row){
            .at = jt_seconds(update->latest_ns - fit->options.from_ns) - spread / 2,
            .spread = spread,
            .value = update->value,
            .block = jt_fit_block(fit, update->latest_ns),
            .follows = update->follows};
    }
    equations->row_count = count;
    equations->period = is_log ? usual_spacing(equations, scratch)
                               : jt_seconds(jt_period_ns(&fit->sensor, &fit->tally));
    lock_all(equations, brackets);
    drop_undated(equations);
    for (size_t i = 0; i < equations->row_count; i++)
        scratch[i] = equations->rows[i].spread;
    /* No sensor is early, but its dates can be. A slow read has its value at one end. */
    equations->earliest_lag = -quantile(scratch, equations->row_count, 0.5) / 2 -
                              jt_seconds(fit->options.offset_ns + fit->usual_read_ns / 2);
}
