#include "library/model/accumulator.h"

#include "library/model/witness.h"

#include <math.h>

enum {
    EVER_READ = 1 << 0,
    EVER_MOVED = 1 << 1,
    COMPARABLE = 1 << 2, /* `raw` can be compared with the next sample */
    FROZEN = 1 << 3,
};

/* Updates can come late and then in a lump, so no rise is judged over a shorter time than this. */
#define SHORTEST_JUDGED_NS (100 * JT_MILLISECOND)
#define LONGEST_LUMP_NS JT_SECOND
#define SHORTEST_WINDOW_NS (50 * JT_MILLISECOND)

enum {
    PEAK_HELD_SECONDS = 60
};

static void count(struct jt_tally *tally, uint64_t counts)
{
    tally->counts += counts;
    tally->counts_high += tally->counts < counts;
}

/* Until a counter's period is known, one change says nothing of its power. */
static double usual_watts(const struct jt_accumulator *accumulator)
{
    const struct jt_tally *tally = &accumulator->tally;

    if (tally->recent_watts >= 0)
        return tally->recent_watts;
    return accumulator->evidence >= JT_ENOUGH_EVIDENCE ? tally->latest_watts : 0;
}

/* Gives up on the time from the end of the tally to `now_ns`. */
static void lose(struct jt_accumulator *accumulator, int64_t now_ns, uint32_t *occasions)
{
    accumulator->tally.lost_ns += now_ns - accumulator->tally.until_ns;
    ++*occasions;
    accumulator->window_from_ns = now_ns;
    accumulator->window_counts = accumulator->tally.counts;
}

/*
 * A rise that is not dated is that of a whole number of updates, which may be rounded either way.
 * Of the powers that this allows, the nearest to the last invents no swing and no peak.
 */
static double steadiest_watts(double joules, int64_t length_ns, int64_t period_ns,
                              double last_watts)
{
    int64_t shortest_ns = length_ns - length_ns % period_ns;
    int64_t longest_ns = shortest_ns + (shortest_ns < length_ns ? period_ns : 0);

    return JT_MIN(JT_MAX(last_watts, joules / jt_seconds(longest_ns)),
                  joules / jt_seconds(shortest_ns));
}

static JT_ALWAYS_INLINE void close_window_if_full(struct jt_accumulator *accumulator,
                                                  const struct jt_sensor *sensor, int64_t took_ns,
                                                  bool dated)
{
    struct jt_tally *tally = &accumulator->tally;
    int64_t length_ns = tally->until_ns - accumulator->window_from_ns;
    int64_t period_ns = jt_period_ns(sensor, tally);
    int64_t full_ns = JT_MAX(SHORTEST_WINDOW_NS, 10 * period_ns);

    /* A read that was held up dates its value poorly, and would make a dip and a false peak. */
    if (length_ns < full_ns || (took_ns > full_ns / 10 && length_ns < 50 * took_ns))
        return;

    double joules =
        (double)(tally->counts - accumulator->window_counts) * jt_joules_per_count(sensor);

    tally->recent_watts = (float)steadiest_watts(
        joules, length_ns, dated ? 1 : JT_MAX(period_ns, 1), tally->recent_watts);
    accumulator->recent_from_ns = accumulator->window_from_ns;
    accumulator->window_from_ns = tally->until_ns;
    accumulator->window_counts = tally->counts;
}

static inline void note_peak(struct jt_tally *tally, const struct jt_sensor *sensor, double watts)
{
    if (!sensor->power && jt_period_ns(sensor, tally) < JT_SLOW_SENSOR_NS)
        return;

    uint32_t second = (uint32_t)(tally->until_ns / JT_SECOND);

    if (watts > tally->peak_watts || second - tally->peak_second > PEAK_HELD_SECONDS)
        tally->peak_watts = (float)watts;
    if (2 * watts >= tally->peak_watts)
        tally->peak_second = second;
}

/* Ends the tally at a believed sample. */
static JT_ALWAYS_INLINE void reach(struct jt_accumulator *accumulator,
                                   const struct jt_sensor *sensor, const struct jt_sample *sample,
                                   int64_t now_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    int64_t period_ns = jt_period_ns(sensor, tally);

    if (JT_UNLIKELY(!(accumulator->state & EVER_READ)))
        accumulator->first_raw = sample->raw;
    accumulator->state = (accumulator->state & EVER_MOVED) | EVER_READ | COMPARABLE;
    accumulator->raw = sample->raw;
    tally->until_ns = now_ns;
    tally->blur_ns = sample->after_ns - sample->before_ns + sensor->window_ns +
                     (sample->age_ns && !tally->period_us ? 0 : period_ns);
    tally->health = JT_LIVE;
    if (JT_UNLIKELY(accumulator->contradicted))
        tally->health = accumulator->state & EVER_MOVED ? JT_CONTRADICTED : JT_STUCK;
    note_peak(tally, sensor, tally->latest_watts);
    /* A freeze that has just begun must not pass for the usual power. */
    if (now_ns - accumulator->window_from_ns >= SHORTEST_WINDOW_NS &&
        (sensor->min_watts == 0 || accumulator->still_ns <= 2 * period_ns))
        close_window_if_full(accumulator, sensor, sample->after_ns - sample->before_ns,
                             sensor->power || sample->age_ns);
}

static void add_power(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                      const struct jt_sample *sample, int64_t now_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    double watts = (double)(int64_t)sample->raw * sensor->unit;
    int64_t elapsed_ns = now_ns - tally->until_ns;

    /* Unlike a counter's leap, one absurd sample says nothing against the others. */
    if (watts < 0 || watts > sensor->max_watts) {
        jt_accumulator_interrupt(accumulator);
        tally->health = JT_IMPLAUSIBLE;
        tally->absurd_samples++;
        return;
    }
    if (watts == 0 && sensor->min_watts > 0) {
        tally->health = accumulator->state & EVER_READ ? JT_SILENT : JT_STUCK;
        return;
    }
    /* The same dated sample, read again: only the jitter of the read would be added. */
    if (sample->age_ns && accumulator->state & COMPARABLE && tally->health == JT_LIVE &&
        sample->raw == accumulator->raw && sample->before_ns - sample->age_ns <= tally->until_ns)
        return;
    if (!(accumulator->state & COMPARABLE) || elapsed_ns > sensor->patience_ns) {
        lose(accumulator, now_ns, &tally->gaps);
    } else {
        double previous = (double)accumulator->raw * sensor->unit;
        double change = fabs(watts - previous) + (double)sensor->step * sensor->unit;

        count(tally, (uint64_t)((previous + watts) / 2 * (double)elapsed_ns + 0.5));
        /* The change could have come at either end of the interval. */
        tally->doubt_joules += change / 2 * jt_seconds(elapsed_ns);
        if (sensor->may_repeat && sample->raw != accumulator->raw)
            jt_witness_sample(accumulator, sensor, watts, now_ns);
    }
    tally->latest_watts = (float)watts;
    reach(accumulator, sensor, sample, now_ns);
}

/* Whether a working counter would have moved in this time. */
static bool overdue(const struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                    int64_t still_ns)
{
    return still_ns >= 10 * jt_period_ns(sensor, &accumulator->tally) &&
           sensor->min_watts * jt_seconds(still_ns) >= 10 * (double)sensor->step * sensor->unit &&
           (!(accumulator->state & EVER_MOVED) || still_ns >= SHORTEST_JUDGED_NS);
}

static void add_unchanged(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                          const struct jt_sample *sample, int64_t now_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    int64_t still_ns = now_ns - accumulator->moved_ns;

    /* A read that was held up may have had its value at the start. */
    accumulator->still_ns = JT_MAX(still_ns - (sample->after_ns - sample->before_ns), 0);
    if (tally->health == JT_IMPLAUSIBLE)
        return;
    if (overdue(accumulator, sensor, accumulator->still_ns)) {
        accumulator->state |= FROZEN;
        tally->until_ns = accumulator->moved_ns;
        tally->blur_ns = sensor->period_ns;
        tally->health = accumulator->state & EVER_MOVED ? JT_SILENT : JT_STUCK;
        return;
    }
    reach(accumulator, sensor, sample, now_ns);
    if (still_ns <= jt_period_ns(sensor, tally))
        return;
    if (sensor->min_watts > 0)
        tally->blur_ns += still_ns; /* its update is late, or the freeze has begun */
    else if (still_ns > 2 * sensor->period_ns)
        tally->latest_watts = (float)((double)sensor->step * sensor->unit / jt_seconds(still_ns));
}

enum verdict {
    MEASURED,
    GAP,
    RESET,
    IMPOSSIBLE
};

/* Decides what a counter's change means. For MEASURED, `rise` is how far it counted. */
static enum verdict judge(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                          uint64_t raw, int64_t now_ns, uint64_t *rise)
{
    struct jt_tally *tally = &accumulator->tally;
    int64_t elapsed_ns = now_ns - tally->until_ns;
    int64_t longest_ns = elapsed_ns + tally->blur_ns;
    double step_joules = (double)sensor->step * sensor->unit;
    double most_joules = sensor->max_watts * jt_seconds(longest_ns) + step_joules;
    bool fell = raw < accumulator->raw;

    /* With no modulus this wraps at 2^64, as such a counter does. */
    *rise = raw - accumulator->raw + (fell ? sensor->modulus : 0);

    double joules = (double)*rise * sensor->unit;

    if (JT_UNLIKELY(joules > most_joules)) {
        /* If it stood still until now, this may be a late update that happens to wrap. */
        int64_t lump_ns = JT_MIN(now_ns - accumulator->moved_ns, LONGEST_LUMP_NS);

        if (fell && joules > sensor->max_watts * jt_seconds(lump_ns) + step_joules)
            return RESET;
        /* Back where it was before the last sample: that one was a glitch, and so is this leap. */
        if (!fell && accumulator->raw_before_reset && raw >= accumulator->raw_before_reset &&
            (double)(raw - accumulator->raw_before_reset) * sensor->unit <=
                most_joules + sensor->max_watts * jt_seconds(sensor->patience_ns))
            return GAP;
        if (joules >
            sensor->max_watts * jt_seconds(JT_MAX(SHORTEST_JUDGED_NS, lump_ns)) + step_joules)
            return IMPOSSIBLE;
    }
    if (sensor->modulus && joules + (double)sensor->modulus * sensor->unit <= most_joules)
        return GAP; /* one more wrap could hide in this time */
    /* A counter that stood still may have only stopped showing its count, or stopped counting. */
    if (JT_UNLIKELY(accumulator->state & FROZEN)) {
        double least_watts = JT_MAX(0.75 * usual_watts(accumulator), sensor->min_watts);

        if (joules < least_watts * jt_seconds(elapsed_ns))
            return GAP;
    } else if (JT_UNLIKELY(tally->until_ns - accumulator->moved_ns >
                           2 * jt_period_ns(sensor, tally)) &&
               sensor->min_watts > 0) {
        double expected = usual_watts(accumulator) * jt_seconds(now_ns - accumulator->moved_ns);

        tally->doubt_joules += JT_MAX(0, expected - joules - 2 * step_joules);
    }
    if (JT_UNLIKELY(fell) && tally->recent_watts >= 0) {
        /* A reset just below the top looks like a wrap at high power. */
        double excess = joules - usual_watts(accumulator) * jt_seconds(longest_ns) - step_joules;
        double below_top = (double)(*rise - raw) * sensor->unit;

        tally->doubt_joules += JT_MAX(0, JT_MIN(excess, below_top));
    }
    return MEASURED;
}

static void add_count(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                      const struct jt_sample *sample, int64_t now_ns)
{
    struct jt_tally *tally = &accumulator->tally;
    uint64_t rise = 0;
    enum verdict verdict;

    if (JT_UNLIKELY(sensor->modulus && sample->raw >= sensor->modulus)) {
        tally->health = JT_IMPLAUSIBLE;
        return;
    }
    if (JT_UNLIKELY(!(accumulator->state & COMPARABLE))) {
        verdict = GAP;
    } else if (JT_UNLIKELY(sample->restarted)) {
        verdict = RESET;
    } else if (sample->raw == accumulator->raw) {
        add_unchanged(accumulator, sensor, sample, now_ns);
        return;
    } else {
        verdict = judge(accumulator, sensor, sample->raw, now_ns, &rise);
        accumulator->state |= EVER_MOVED;
    }

    if (verdict == MEASURED) {
        double joules = (double)rise * sensor->unit;
        int64_t took_ns = now_ns - accumulator->moved_ns;

        if (JT_UNLIKELY(jt_period_is_in_question(accumulator, sensor)))
            jt_witness_period(accumulator, sensor, joules, took_ns);
        took_ns = JT_MAX(took_ns, jt_period_ns(sensor, tally));

        double watts = joules / jt_seconds(took_ns + 1);

        if (JT_UNLIKELY(2 * watts >= sensor->max_watts || accumulator->leap_joules > 0))
            jt_witness_leap(accumulator, sensor, joules, took_ns);
        count(tally, rise);
        tally->latest_watts = (float)watts;
    } else {
        lose(accumulator, now_ns,
             verdict == GAP     ? &tally->gaps
             : verdict == RESET ? &tally->resets
                                : &tally->implausibles);
    }
    accumulator->raw_before_reset = verdict == RESET ? accumulator->raw : 0;
    accumulator->moved_ns = now_ns;
    accumulator->still_ns = 0;
    reach(accumulator, sensor, sample, now_ns);
    if (JT_UNLIKELY(verdict == IMPOSSIBLE))
        tally->health = JT_IMPLAUSIBLE;
}

void jt_accumulator_start(struct jt_accumulator *accumulator, int64_t now_ns)
{
    *accumulator = (struct jt_accumulator){
        .tally = {.until_ns = now_ns, .recent_watts = -1, .health = JT_SILENT},
        .started_ns = now_ns,
    };
}

JT_HOT void jt_accumulator_add(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                               const struct jt_sample *sample)
{
    /* The first value may date from before the start. Taken as fresh, its age would be counted. */
    if (JT_UNLIKELY(!(accumulator->state & EVER_READ)))
        accumulator->tally.until_ns =
            JT_MAX(0, JT_MIN(accumulator->tally.until_ns, sample->after_ns - sample->age_ns));

    /* A device's own dates may jitter, but a tally only moves forward. */
    int64_t now_ns = JT_MAX(sample->after_ns - sample->age_ns, accumulator->tally.until_ns);

    accumulator->read_ns = sample->after_ns;
    if (sensor->power)
        add_power(accumulator, sensor, sample, now_ns);
    else
        add_count(accumulator, sensor, sample, now_ns);
}

void jt_accumulator_relay(struct jt_accumulator *accumulator, const struct jt_sensor *sensor,
                          const struct jt_tally *tally, int64_t read_ns)
{
    const struct jt_tally last = accumulator->tally;

    if (JT_UNLIKELY(!(accumulator->state & EVER_READ) ||
                    tally->lost_ns != accumulator->tally.lost_ns)) {
        accumulator->window_from_ns = tally->until_ns;
        accumulator->window_counts = tally->counts;
    }
    if (tally->counts != accumulator->tally.counts)
        accumulator->moved_ns = tally->until_ns;
    accumulator->read_ns = read_ns;
    accumulator->tally = *tally;
    accumulator->tally.recent_watts = last.recent_watts;
    accumulator->tally.peak_watts = last.peak_watts;
    accumulator->tally.peak_second = last.peak_second;
    if (tally->until_ns > last.until_ns && accumulator->state & EVER_READ) {
        /* A tally that came and went between two readings shows only in the count. */
        double joules = jt_tally_joules(sensor, &last, tally) - (double)sensor->step * sensor->unit;

        note_peak(
            &accumulator->tally, sensor,
            JT_MAX(tally->latest_watts, joules / jt_seconds(JT_MAX(tally->until_ns - last.until_ns,
                                                                   sensor->period_ns))));
    } else if (!(accumulator->state & EVER_READ)) {
        note_peak(&accumulator->tally, sensor, tally->latest_watts);
    }
    accumulator->state = EVER_READ;
    close_window_if_full(accumulator, sensor, 0, true);
}

void jt_accumulator_miss(struct jt_accumulator *accumulator)
{
    if (jt_tally_works(&accumulator->tally))
        accumulator->tally.health = JT_SILENT;
}

void jt_accumulator_interrupt(struct jt_accumulator *accumulator)
{
    accumulator->state &= ~(uint32_t)COMPARABLE;
}

bool jt_accumulator_is_sound(const struct jt_accumulator *accumulator,
                             const struct jt_sensor *sensor, int64_t now_ns)
{
    const struct jt_tally *tally = &accumulator->tally;
    const int64_t times[] = {tally->until_ns,
                             tally->blur_ns,
                             tally->lost_ns,
                             accumulator->started_ns,
                             accumulator->read_ns,
                             accumulator->moved_ns,
                             accumulator->still_ns,
                             accumulator->quickest_ns,
                             accumulator->recent_from_ns,
                             accumulator->window_from_ns};

    for (size_t i = 0; i < JT_COUNT(times); i++)
        if (times[i] < 0 || times[i] > now_ns)
            return false;
    if (sensor->power ? (double)accumulator->raw * sensor->unit > sensor->max_watts
                      : sensor->modulus && accumulator->raw >= sensor->modulus)
        return false;
    return tally->health <= JT_CONTRADICTED && !tally->followed &&
           isfinite(tally->doubt_joules + accumulator->leap_joules + tally->latest_watts +
                    tally->recent_watts + tally->peak_watts);
}

double jt_accumulator_joules(const struct jt_accumulator *accumulator,
                             const struct jt_sensor *sensor)
{
    return (double)accumulator->first_raw * sensor->unit +
           jt_tally_joules(sensor, &(struct jt_tally){0}, &accumulator->tally);
}

void jt_sensor_set_pace(struct jt_sensor *sensor, int64_t interval_ns)
{
    double wrap_ns = (double)sensor->modulus * sensor->unit / sensor->max_watts * 1e9;

    /* A sample that is skipped is lost. Four readings a wrap leave room for late ones. */
    if (sensor->power)
        interval_ns = JT_MIN(interval_ns, JT_MAX(sensor->period_ns, 100 * JT_MILLISECOND));
    else if (sensor->modulus && wrap_ns / 4 < (double)interval_ns)
        interval_ns = JT_MAX((int64_t)(wrap_ns / 4), JT_MILLISECOND);
    sensor->sampling_ns = interval_ns;
    /* Two readings may be missed, and a busy machine may be late with the third. */
    sensor->patience_ns = 3 * JT_MAX(interval_ns, sensor->period_ns) + 200 * JT_MILLISECOND;
}
