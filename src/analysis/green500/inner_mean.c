/* The methodology drops a reading that straddles an edge, where a series would interpolate. */
#include "analysis/green500/green500.h"

#include "library/base/error.h"
#include "library/record/reader.h"

/* One sensor's readings within the time. */
struct readings {
    const struct jt_sensor *sensor;
    struct jt_tally previous; /* the latest, within the time or not */
    struct jt_tally first, last;
    size_t intervals;
    int64_t longest_ns;
    double
        joules;   /* of a sensor of power, whose every reading stands for the time since the last */
    bool changed; /* a fallback took over */
};

static void take_reading(struct readings *it, const struct jt_input *input, struct jt_extent time,
                         bool is_log)
{
    const struct jt_tally *tally = &input->accumulator->tally, previous = it->previous;
    bool same_sensor = it->sensor == input->sensor;

    /* A log's row is a reading. A counter that is polled gives one when it moves. */
    if (!jt_tally_works(tally) || tally->until_ns <= previous.until_ns ||
        (!is_log && !input->sensor->power && same_sensor && tally->counts == previous.counts))
        return;
    it->previous = *tally;
    if (it->intervals && !same_sensor) {
        it->changed |= tally->until_ns <= time.to_ns;
        return;
    }
    it->sensor = input->sensor;
    if (!same_sensor || tally->until_ns > time.to_ns ||
        previous.until_ns - (is_log ? 0 : previous.blur_ns) < time.from_ns)
        return;
    if (it->intervals++ == 0)
        it->first = previous;
    it->last = *tally;
    it->longest_ns = JT_MAX(it->longest_ns, tally->until_ns - previous.until_ns);
    it->joules += tally->latest_watts * jt_seconds(tally->until_ns - previous.until_ns -
                                                   (tally->lost_ns - previous.lost_ns));
}

static struct jt_amount watts_of(const struct readings *it, bool is_log)
{
    const struct jt_sensor *sensor = it->sensor;
    double lost = jt_seconds(it->last.lost_ns - it->first.lost_ns);
    double seconds = jt_seconds(it->last.until_ns - it->first.until_ns) - lost;

    if (!it->intervals || seconds <= 0)
        return (struct jt_amount){NAN, NAN, 0};

    double watts =
        (sensor->power ? it->joules : jt_tally_joules(sensor, &it->first, &it->last)) / seconds;
    double doubt = it->last.doubt_joules - it->first.doubt_joules + lost * watts;

    if (!sensor->power)
        doubt += (double)sensor->step * sensor->unit +
                 (is_log ? 0 : watts * jt_seconds(JT_MAX(it->first.blur_ns, it->last.blur_ns)));
    return (struct jt_amount){watts, doubt / seconds, 0};
}

static void add_meter(struct jt_inner_mean *mean, const struct readings *it, struct jt_extent time,
                      bool is_log, double part)
{
    struct jt_amount watts = jt_amount_times(watts_of(it, is_log), part);
    double seconds = jt_seconds(it->last.until_ns - it->first.until_ns);
    double usual = seconds / (double)JT_MAX(it->intervals, 1), longest = jt_seconds(it->longest_ns);
    bool first = mean->meters++ == 0, power = it->sensor && it->sensor->power;
    size_t count = it->intervals + (it->intervals && !power);

    mean->watts.value += watts.value;
    mean->watts.plus_minus += watts.plus_minus;
    mean->seconds = first ? seconds : JT_MIN(mean->seconds, seconds);
    mean->readings = first ? count : JT_MIN(mean->readings, count);
    mean->uncovered_seconds = JT_MAX(
        mean->uncovered_seconds,
        jt_seconds(JT_MAX(it->first.until_ns - time.from_ns, time.to_ns - it->last.until_ns)));
    mean->longest_seconds = JT_MAX(mean->longest_seconds, longest);
    mean->usual_seconds = JT_MAX(mean->usual_seconds, power ? usual : 0);
    mean->counters += !power;
    /* A log's times are often whole seconds. */
    mean->broken |=
        it->changed || it->last.lost_ns > it->first.lost_ns || (power && longest > 1.5 * usual + 1);
}

static int add_total(struct jt_inner_mean *mean, struct jt_reader *reader,
                     const struct jt_walk_options *options, int64_t moment_ns,
                     struct readings *terms)
{
    const struct jt_description *description = &reader->description;
    const struct jt_domain *total = &description->tree.total;
    int64_t shift_ns = description->begin_ns - options->begin_ns;
    const struct jt_extent time = {options->from_ns + shift_ns, options->to_ns + shift_ns};
    bool is_log = jt_sources_are_log(description->sources, description->source_count);
    union jt_record record;
    int kind;

    for (size_t i = 0; i < total->term_count; i++) {
        const struct jt_tally *tally;
        const struct jt_input *input =
            jt_edge_input(&reader->whole.begin, reader->relays, total->terms[i], &tally);

        if (jt_tally_works(tally))
            terms[i] = (struct readings){.sensor = input->sensor, .previous = *tally};
    }
    while ((kind = jt_reader_next(reader, &record)) > 0)
        for (size_t i = 0; kind == JT_RECORD_TICK && i < total->term_count; i++)
            take_reading(&terms[i], jt_relay_input(&reader->relays[total->terms[i]]), time, is_log);
    for (size_t i = 0; i < total->term_count; i++) {
        const struct jt_fraction *fraction =
            total->terms[i] < options->fraction_count && options->fractions
                ? options->fractions[total->terms[i]]
                : NULL;

        add_meter(mean, &terms[i], time, is_log,
                  fraction ? jt_fraction_mean(fraction, moment_ns, moment_ns + 1, NULL) : 1);
    }
    return kind;
}

int jt_inner_mean_add(struct jt_inner_mean *mean, const char *path,
                      const struct jt_walk_options *options, int64_t moment_ns)
{
    JT_SCRATCH(arena);
    struct jt_reader reader;
    int status = jt_reader_open(&reader, path);

    if (status == 0) {
        size_t count = reader.description.tree.total.term_count;
        struct readings *terms = jt_arena_alloc(&arena, (count + 1) * sizeof *terms);

        status = terms ? add_total(mean, &reader, options, moment_ns, terms) : jt_fail_memory();
    }
    jt_reader_close(&reader);
    return status;
}
