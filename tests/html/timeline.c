/* The reductions behind the chart and the sparkline, on made-up streams. */
#include "analysis/timeline.h"
#include "analysis/power.h"
#include "analysis/replay/shares.h"
#include "analysis/replay/slices.h"
#include "output/sparkline.h"
#include "support/check.h"

#define MS JT_MILLISECOND

static struct jt_arena arena;
static const struct jt_strand exact = {0};

static int free_arena(void **state)
{
    (void)state;
    jt_arena_free(&arena);
    return 0;
}

static struct jt_timeline new_timeline(const struct jt_strand *strand, size_t bins)
{
    struct jt_timeline timeline;

    assert_true(jt_timeline_init(&timeline, &arena, strand, 1, bins));
    return timeline;
}

static void add_watts(struct jt_timeline *timeline, int64_t from_ns, int64_t to_ns, double watts)
{
    jt_timeline_add(timeline, from_ns, to_ns, &(double){watts * jt_seconds(to_ns - from_ns)});
}

static struct jt_rate rate_at(const struct jt_timeline *timeline, int64_t time_ns)
{
    size_t bin = jt_axis_bin(&timeline->axis, time_ns - timeline->axis.from_ns);

    return jt_timeline_rate(timeline, 0, bin, bin + 1);
}

static struct jt_rate rate_of_all(const struct jt_timeline *timeline)
{
    return jt_timeline_rate(timeline, 0, 0, jt_axis_bins(&timeline->axis));
}

static void steps_of_any_length_keep_their_energy_and_their_peak(void **state)
{
    uint64_t seed = 1;

    (void)state;
    for (size_t bins = 2; bins < 3000; bins = 3 * bins + 1) {
        struct jt_timeline timeline = new_timeline(&exact, bins);
        int64_t begin_ns = 7 * JT_SECOND, now_ns = begin_ns;
        double joules = 0, peak = 0;

        for (int i = 0; i < 2000; i++) {
            seed = seed * 6364136223846793005U + 1442695040888963407U;

            int64_t step_ns = 1 + (int64_t)(seed >> (30 + i % 30));
            double watts = (double)(seed >> 20 & 0xffff) / 100;

            add_watts(&timeline, now_ns, now_ns + step_ns, watts);
            now_ns += step_ns;
            joules += watts * jt_seconds(step_ns);
            peak = JT_MAX(peak, watts);
        }
        assert_near(rate_of_all(&timeline).mean * jt_seconds(now_ns - begin_ns), joules,
                    1e-9 * joules);
        assert_near(rate_of_all(&timeline).peak, peak, 1e-9);
        assert_near(rate_of_all(&timeline).coverage, 1, 0);
        assert_in_range(jt_axis_bins(&timeline.axis), bins / 2, bins);
    }
}

static void one_step_in_a_million_shows_as_a_peak_and_as_a_gap(void **state)
{
    const int64_t spike = 123457, gap = 765431;
    struct jt_timeline timeline = new_timeline(&exact, 100);

    (void)state;
    for (int64_t i = 0; i < 1000000; i++)
        add_watts(&timeline, i * MS, (i + 1) * MS, i == spike ? 900 : i == gap ? NAN : 100);
    assert_near(rate_at(&timeline, spike * MS).peak, 900, 1e-6);
    assert_near(rate_at(&timeline, spike * MS).mean, 100, 0.1);
    assert_near(rate_at(&timeline, spike * MS).coverage, 1, 0);
    assert_near(rate_at(&timeline, gap * MS).peak, 100, 1e-6);
    assert_near(rate_at(&timeline, gap * MS).mean, 100, 1e-6);
    assert_true(rate_at(&timeline, gap * MS).coverage < 1);
}

static void a_counter_read_at_its_own_pace_makes_no_false_peak(void **state)
{
    static const struct jt_strand blurred = {.blur_ns = MS};
    struct jt_timeline timeline = new_timeline(&blurred, 4);

    (void)state;
    /* A steady 100 W, of which some readings catch two updates and some none. */
    for (int64_t i = 0; i < 10000; i++)
        add_watts(&timeline, i * MS, (i + 1) * MS, i % 10 == 0 ? 200 : i % 10 == 5 ? 0 : 100);
    assert_near(rate_of_all(&timeline).peak, 100, 1e-6);
}

/* A counter that is read for 60 s. */
struct counter {
    double period_ms, interval_ms;
    double (*joules_by)(double seconds);
    int held_up_every; /* so many readers lose the CPU for 8 ms between the value and the clock */
    double lowest, highest, joules;
};

static void follow(struct counter *counter)
{
    struct jt_sensor sensor = {.unit = 1e-6,
                               .step = 1,
                               .period_ns = (int64_t)(counter->period_ms + 0.5) * MS,
                               .min_watts = 1,
                               .max_watts = 1e5};
    struct jt_tree tree = {.tracks = &(struct jt_track){.needed = true}, .track_count = 1};
    struct jt_accumulator accumulator;
    struct jt_relay relay = {.best = {.sensor = &sensor, .accumulator = &accumulator}};
    int64_t interval_ns = (int64_t)(counter->interval_ms * 1e6);
    struct jt_power power;

    counter->lowest = INFINITY;
    jt_sensor_set_pace(&sensor, interval_ns);
    jt_accumulator_start(&accumulator, JT_SECOND);
    assert_true(jt_power_init(&power, &tree, JT_SECOND, &arena));
    for (int64_t i = 0, at_ns = JT_SECOND; at_ns <= 61 * JT_SECOND; i++, at_ns += interval_ns) {
        double updated = floor((double)at_ns / 1e6 / counter->period_ms) * counter->period_ms / 1e3;
        bool held = counter->held_up_every && i % counter->held_up_every == 3;
        struct jt_sample sample = {(uint64_t)(1e6 * counter->joules_by(updated) + 0.5), at_ns,
                                   at_ns + (held ? 8 * MS : 0), 0, false};

        jt_accumulator_add(&accumulator, &sensor, &sample);
        jt_power_read(&power, &relay);
        if (i > 0)
            jt_power_add_step(&power, sample.after_ns);
        if (at_ns + interval_ns > 61 * JT_SECOND)
            jt_power_finish(&power);
        for (struct jt_step step; jt_power_take(&power, &step);) {
            double watts = *step.joules / jt_seconds(step.to_ns - step.from_ns);

            counter->lowest = JT_MIN(counter->lowest, watts);
            counter->highest = JT_MAX(counter->highest, watts);
            counter->joules += *step.joules;
        }
    }
    jt_power_free(&power);
}

static double steady(double seconds)
{
    return 2030 * seconds;
}

static double with_spike(double seconds)
{
    return steady(seconds) + 2030 * JT_MAX(JT_MIN(seconds - 20.05, 0.25), 0);
}

/* 10 % more in odd seconds. */
static double with_ripple(double seconds)
{
    return steady(seconds) + 203 * (floor(seconds / 2) + JT_MAX(fmod(seconds, 2) - 1, 0));
}

static void a_reading_that_was_held_up_makes_no_false_peak(void **state)
{
    struct counter counter = {1, 10, steady, .held_up_every = 7};

    (void)state;
    follow(&counter);
    assert_near(counter.lowest, 2030, 0.01);
    assert_near(counter.highest, 2030, 0.01);
}

/* The first is POWER9's pace. */
static const double paces[][2] = {{40.08, 100},  {40.08, 50},  {40.08, 10},  {0.9766, 1},
                                  {0.9766, 2.5}, {0.9766, 10}, {100.4, 100}, {99.6, 100},
                                  {100, 1},      {100, 70},    {15, 20}};

static void steady_power_is_a_flat_line_at_any_pace(void **state)
{
    (void)state;
    for (size_t i = 0; i < JT_COUNT(paces); i++) {
        struct counter counter = {paces[i][0], paces[i][1], .joules_by = steady};

        follow(&counter);
        assert_near(counter.lowest, 2030, 0.02 * 2030);
        assert_near(counter.highest, 2030, 0.02 * 2030);
        assert_near(counter.joules, 60 * 2030, 0.1 * 2030);
    }
}

static void real_changes_of_power_stay(void **state)
{
    (void)state;
    for (size_t i = 0; i < JT_COUNT(paces); i++) {
        struct counter spike = {paces[i][0], paces[i][1], .joules_by = with_spike};
        struct counter ripple = {paces[i][0], paces[i][1], .joules_by = with_ripple};

        follow(&spike);
        follow(&ripple);
        /* POWER9's readings prove only 3,490 W of the spike's 4,060. */
        assert_in_range(spike.highest, 3450, 4100);
        assert_near(spike.lowest, 2030, 0.02 * 2030);
        assert_near(ripple.highest, 2233, 0.02 * 2233);
        assert_near(ripple.lowest, 2030, 0.02 * 2030);
    }
}

static void steps_that_make_no_sense_are_ignored(void **state)
{
    struct jt_timeline timeline = new_timeline(&exact, 16);

    (void)state;
    add_watts(&timeline, 10 * MS, 20 * MS, 5);
    jt_timeline_add(&timeline, 15 * MS, 30 * MS, &(double){1});
    jt_timeline_add(&timeline, INT64_MIN, INT64_MAX, &(double){1});
    jt_timeline_add(&timeline, 40 * MS, 40 * MS, &(double){1});
    jt_timeline_add(&timeline, 20 * MS, INT64_MAX, &(double){INFINITY});
    assert_near(rate_of_all(&timeline).mean, 5, 1e-9);
}

static void a_sparkline_starts_at_zero_and_leaves_gaps_empty(void **state)
{
    static const double watts[] = {0, 100, 200, 300, NAN, 600, 700, 800};
    struct jt_timeline timeline = new_timeline(&exact, 512);
    double highest;

    (void)state;
    assert_string_equal(jt_sparkline(&arena, &timeline, 8, &highest), "");
    for (int64_t i = 0; i < 8; i++)
        add_watts(&timeline, i << 20, (i + 1) << 20, watts[i]);
    assert_string_equal(jt_sparkline(&arena, &timeline, 8, &highest), "▁▁▂▃ ▆▇█");
    assert_near(highest, 800, 1e-6);
}

static double part_of(const struct jt_region_bins *shares, size_t bin, uint32_t region)
{
    struct jt_time_share found[JT_SHARES_PER_BIN + 1];

    for (size_t i = jt_shares_of_bin(shares, bin, 0.002, found); i-- > 0;)
        if (found[i].region == region)
            return found[i].part;
    return 0;
}

static void a_large_region_stands_out_among_thousands(void **state)
{
    struct jt_region_bins shares;

    (void)state;
    assert_true(jt_shares_init(&shares, &arena, 4));
    for (int64_t tick = 0; tick < 128; tick++)
        for (uint32_t region = 0; region < 2000; region++)
            jt_shares_add(&shares, tick << 20, (tick + 1) << 20, region,
                          region == 1234 && tick >= 64 ? 1 << 18 : (1 << 19) / 2000);
    assert_near(part_of(&shares, 0, 1234), 0, 0);
    assert_near(part_of(&shares, 0, JT_NO_REGION), 0.5, 0.01);
    assert_near(part_of(&shares, 3, 1234), 0.25, 0.01);
    assert_near(part_of(&shares, 3, JT_NO_REGION), 0.5, 0.01);
}

static void threads_share_a_bin_between_them(void **state)
{
    struct jt_region_bins shares;

    (void)state;
    assert_true(jt_shares_init(&shares, &arena, 4));
    jt_shares_add(&shares, 0, MS, 0, 3 * MS);
    jt_shares_add(&shares, 0, MS, 1, MS);
    assert_near(part_of(&shares, 1, 0), 0.75, 1e-9);
    assert_near(part_of(&shares, 1, 1), 0.25, 1e-9);
}

static void events_pair_up_by_thread_also_where_one_is_missing(void **state)
{
    static const struct jt_trace_event events[] = {
        {.at_ns = 1, .region = 9},
        {.at_ns = 2, .region = 0, .begins = true},
        {.at_ns = 3, .region = 0, .tid = 1, .begins = true},
        {.at_ns = 4, .region = 1, .begins = true},
        {.at_ns = 5, .region = 7},
        {.at_ns = 6, .region = 0},
    };
    static const int64_t expected[][2] = {
        {JT_SLICE_BEFORE, 1}, {2, 6}, {3, JT_SLICE_AFTER}, {4, 6}};
    struct jt_slices slices;

    (void)state;
    assert_true(jt_slices_init(&slices, &arena));
    for (size_t i = 0; i < JT_COUNT(events); i++)
        jt_slices_add(&slices, &events[i]);
    assert_int_equal(slices.count, JT_COUNT(expected));
    for (size_t i = 0; i < JT_COUNT(expected); i++) {
        assert_int_equal(slices.list[i].from_ns, expected[i][0]);
        assert_int_equal(slices.list[i].to_ns, expected[i][1]);
    }
    assert_false(slices.overflowed);
    for (int i = 0; i < JT_DRAWN_SLICES_MAX; i++)
        jt_slices_add(&slices, &events[1]);
    assert_true(slices.overflowed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(steps_of_any_length_keep_their_energy_and_their_peak),
        cmocka_unit_test(one_step_in_a_million_shows_as_a_peak_and_as_a_gap),
        cmocka_unit_test(a_counter_read_at_its_own_pace_makes_no_false_peak),
        cmocka_unit_test(a_reading_that_was_held_up_makes_no_false_peak),
        cmocka_unit_test(steady_power_is_a_flat_line_at_any_pace),
        cmocka_unit_test(real_changes_of_power_stay),
        cmocka_unit_test(steps_that_make_no_sense_are_ignored),
        cmocka_unit_test(a_sparkline_starts_at_zero_and_leaves_gaps_empty),
        cmocka_unit_test(a_large_region_stands_out_among_thousands),
        cmocka_unit_test(threads_share_a_bin_between_them),
        cmocka_unit_test(events_pair_up_by_thread_also_where_one_is_missing),
    };

    return cmocka_run_group_tests(tests, NULL, free_arena);
}
