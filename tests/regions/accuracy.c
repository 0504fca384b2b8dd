/* Regions' joules against the simulator's truth. `test_regions_accuracy N` tries N seeds of each.
 */
#include "library/model/series.h"
#include "library/model/weights.h"
#include "rig.h"

#include <errno.h>
#include <stdlib.h>

static uint64_t seed_count = 300;

static double log_random(struct rig *rig, double low, double high)
{
    return exp(sim_random(rig->machine, log(low), log(high)));
}

static struct rig *alternate(uint64_t seed, double latest_wake_seconds)
{
    struct rig *rig = rig_new(seed);

    rig_add_counter(rig, JT_MILLISECOND);
    rig->latest_wake_seconds = latest_wake_seconds;
    rig_start(rig, 0.1, false);
    rig_pass(rig, sim_random(rig->machine, 0.001, 0.1));
    for (int i = 0; i < 20; i++) {
        rig_call(rig, "low", 0.010, 100);
        rig_call(rig, "high", 0.030, 300);
    }
    sim_part_set_watts(rig->cpu, 50);
    rig_pass(rig, 0.005);
    rig_finish(rig);
    return rig;
}

static void ten_and_thirty_milliseconds_come_within_three_percent(void **state)
{
    const double latencies[] = {0, 0.0002, 0.002};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(latencies); i++) {
        double worst = 0, widest = 0;

        for (uint64_t seed = 1; seed <= seed_count / 3; seed++) {
            struct rig *rig = alternate(seed, latencies[i]);
            const struct jtap_energy *low = &rig_region(rig, "low")->total.energy;
            const struct jtap_energy *high = &rig_region(rig, "high")->total.energy;

            assert_near(low->joules, 20, 0.03 * 20);
            assert_near(high->joules, 180, 0.03 * 180);
            assert_bounds(low, 20);
            assert_bounds(high, 180);
            assert_near(low->seconds, 0.2, 1e-6);
            assert_int_equal(high->flags, 0);
            worst = JT_MAX(worst, fabs(low->joules / 20 - 1));
            widest = JT_MAX(widest, low->plus_minus);
            rig_free(rig);
        }
        print_message("woken within %g ms: 20 J off by %.2f %% at worst, bound at most %.1f J\n",
                      latencies[i] * 1e3, 100 * worst, widest);
    }
}

static void short_regions_get_their_part_by_time_and_say_so(void **state)
{
    struct rig *rig = rig_new(1);

    (void)state;
    rig_add_counter(rig, JT_MILLISECOND);
    rig_start(rig, 0.1, false);
    rig_begin(rig, rig->main, "loop");
    for (int i = 0; i < 2000; i++) {
        rig_call(rig, "burst", 0.0001, 500);
        rig_call(rig, "rest", 0.0009, 20);
    }
    rig_end(rig, rig->main, "loop");
    rig_finish(rig);

    const struct jtap_energy *loop = &rig_region(rig, "loop")->total.energy;
    const struct jtap_energy *burst = &rig_region(rig, "loop/burst")->total.energy;

    assert_near(burst->joules, 13.6, 0.5);
    assert_bounds_within(burst, 100, 90);
    assert_int_equal(burst->flags, JTAP_FLAG_COARSE | JTAP_FLAG_UNSEPARATED);
    /* The parent is sure of what its children cannot be. */
    assert_bounds(loop, 136);
    assert_true(loop->plus_minus < 0.03 * 136);
    assert_int_equal(loop->flags, 0);
    rig_free(rig);
}

static void only_the_region_with_the_gap_is_flagged(void **state)
{
    struct rig *rig = rig_new(1);

    (void)state;
    rig_add_counter(rig, JT_MILLISECOND);
    rig_start(rig, 0.1, false);
    rig_call(rig, "before", 1, 100);
    rig_begin(rig, rig->main, "during");
    rig_pass(rig, 0.55);
    sim_sensor_set(rig->sensor, 0);
    rig_pass(rig, 0.45);
    rig_end(rig, rig->main, "during");
    rig_call(rig, "after", 1, 100);
    rig_finish(rig);
    assert_int_equal(rig_region(rig, "before")->total.energy.flags, 0);
    assert_true(rig_region(rig, "during")->total.energy.flags & JTAP_FLAG_RESET);
    assert_bounds(&rig_region(rig, "during")->total.energy, 100);
    assert_int_equal(rig_region(rig, "after")->total.energy.flags, 0);
    assert_near(rig_region(rig, "after")->total.energy.joules, 100, 0.5);
    rig_free(rig);
}

static void a_stuck_sensor_leaves_times_and_no_joules(void **state)
{
    struct rig *rig = rig_new(1);

    (void)state;
    rig_add_counter(rig, JT_MILLISECOND);
    sim_sensor_freeze(rig->sensor, true);
    rig_start(rig, 0.1, false);
    rig_call(rig, "work", 2, 100);
    rig_finish(rig);
    assert_near(rig_region(rig, "work")->seconds, 2, 1e-6);
    assert_true(isnan(rig_region(rig, "work")->total.energy.joules));
    assert_true(rig_region(rig, "work")->total.energy.flags & JTAP_FLAG_STUCK);
    assert_true(isnan(rig->regions.outside.total.energy.joules));
    rig_free(rig);
}

static void each_domain_is_apportioned_at_its_own_pace(void **state)
{
    struct rig *rig = rig_new(1);
    struct sim_part *gpu = sim_part_new(rig->machine, "gpu", 50);
    const struct sim_sensor_spec spec = {
        .parts = {gpu}, .period_ns = 100 * JT_MILLISECOND, .unit = 1e-3};

    (void)state;
    rig_add_counter(rig, JT_MILLISECOND);
    sim_slow_channel(rig->machine, sim_sensor_new(rig->machine, &spec),
                     &(struct jtap_channel_spec){.domain = "gpu/0"});
    rig_start(rig, 0.1, false);
    rig_call(rig, "load", 3, 200);
    sim_part_set_watts(gpu, 400);
    rig_call(rig, "train", 3, 60);
    rig_finish(rig);
    assert_string_equal(domain_names(rig->meter), "cpu cpu/0 gpu gpu/0");
    assert_near(rig_region(rig, "load")->domains[1].energy.joules, 600, 1);
    assert_near(rig_region(rig, "train")->domains[1].energy.joules, 180, 1);
    assert_near(rig_region(rig, "load")->domains[3].energy.joules, 150, 20);
    assert_near(rig_region(rig, "train")->domains[3].energy.joules, 1200, 40);
    assert_bounds(&rig_region(rig, "train")->total.energy, 1380);
    rig_free(rig);
}

static void a_slow_meter_of_steady_power_gives_each_region_its_time(void **state)
{
    static const char *const names[] = {"a", "b", "c"};
    struct rig *rig = rig_new(1);
    const struct sim_sensor_spec spec = {.parts = {rig->cpu},
                                         .period_ns = JT_SECOND,
                                         .unit = 1e-6,
                                         .power = true,
                                         .window_ns = JT_SECOND};

    (void)state;
    sim_channel(rig->machine, sim_sensor_new(rig->machine, &spec),
                &(struct jtap_channel_spec){.domain = "cpu/0"});
    sim_run(rig->machine, 2);
    rig_start(rig, 0.1, false);
    for (size_t i = 0; i < JT_COUNT(names); i++)
        rig_call(rig, names[i], 0.4, 100);
    rig_finish(rig);
    for (size_t i = 0; i < JT_COUNT(names); i++)
        assert_near(rig_region(rig, names[i])->total.energy.joules, 40, 0.4);
    rig_free(rig);
}

/* Of three ranks, the first sees one GPU. The second and one that does not mark see another. */
static void a_gpu_is_divided_among_its_audience(void **state)
{
    static const double expected[][2] = {{1.0 / 3, 1.0 / 6}, {1, 0}, {0, 0.25}};
    const struct jt_region_use first[3] = {[1].self_ns = 100}, second[3] = {[2].self_ns = 50};
    struct jt_thread_use threads[] = {{.process = 1,
                                       .throughout = true,
                                       .cpus = 1,
                                       .absent = 2,
                                       .uses = first,
                                       .region_limit = 3},
                                      {.process = 2,
                                       .throughout = true,
                                       .cpus = 1,
                                       .absent = 1,
                                       .uses = second,
                                       .region_limit = 3}};
    const struct jt_marked_stretch stretch = {.to_ns = 100,
                                              .parents = (const uint32_t[3]){0},
                                              .region_count = 3,
                                              .threads = threads,
                                              .thread_count = 2,
                                              .ranks = 3,
                                              .audience_ranks = (uint32_t[]){1, 2}};
    static struct jt_weigher weigher = {.further_views = 2, .view_audiences = {0, 1}};
    struct jt_weights *weights = jt_weigh(&weigher, &stretch);

    (void)state;
    assert_int_equal(weights->region_count, 3);
    for (size_t view = 0; view < 3; view++) {
        assert_near(weights->weights[3 * view + 1].own, expected[view][0], 1e-7);
        assert_near(weights->weights[3 * view + 2].own, expected[view][1], 1e-7);
    }
    free(weights);
}

static void a_window_takes_its_part(void **state)
{
    struct rig *rig = rig_new(1);

    (void)state;
    rig_add_counter(rig, JT_MILLISECOND);
    rig_start(rig, 0.1, false);

    int64_t from_ns = sim_now(rig->machine) + 1550 * JT_MILLISECOND;

    jt_ledger_limit(rig->ledger, from_ns, INT64_MAX);
    rig_call(rig, "before", 1, 100);
    rig_begin(rig, rig->main, "across");
    rig_pass(rig, 0.55);
    jtap_span_free(rig->span);
    rig->span = jtap_span_begin(rig->meter);
    sim_part_set_watts(rig->cpu, 300);
    rig_pass(rig, 0.45);
    rig_end(rig, rig->main, "across");
    rig_call(rig, "within", 1, 200);
    rig_finish(rig);
    assert_string_equal(rig_paths(rig), "across within");
    assert_near(rig_region(rig, "across")->seconds, 0.45, 1e-6);
    assert_bounds(&rig_region(rig, "across")->total.energy, 135);
    assert_near(rig_region(rig, "within")->total.energy.joules, 200, 0.5);
    rig_free(rig);
}

/* ---- Random programs on random sensors ------------------------------------------------------ */

static const char *const names[] = {"a", "b", "c", "d"};
static const char *const paths[] = {"a", "a/b", "a/c", "d"};

struct program {
    struct rig *rig;
    bool faulty;
    double seconds[4], watts[4], truth[4];
};

static void spend(struct program *program, size_t region)
{
    struct rig *rig = program->rig;
    double fault = program->faulty ? sim_random(rig->machine, 0, 20) : 20;

    sim_part_set_watts(rig->cpu, program->watts[region] * sim_random(rig->machine, 0.8, 1.2));
    sim_sensor_fail(rig->sensor, fault < 2 ? -EIO : 0);
    rig_pass(rig, program->seconds[region] * sim_random(rig->machine, 0.5, 1.5));
}

static void call(struct program *program, size_t region)
{
    struct rig *rig = program->rig;

    program->truth[region] -= sim_part_joules(rig->cpu);
    rig_begin(rig, rig->main, names[region]);
    spend(program, region);
    for (size_t child = 1; region == 0 && child <= 2; child++)
        call(program, child);
    rig_end(rig, rig->main, names[region]);
    program->truth[region] += sim_part_joules(rig->cpu);
}

static void add_random_sensor(struct rig *rig, uint64_t seed)
{
    struct sim_sensor_spec spec = {.parts = {rig->cpu}, .unit = 1e-6, .power = seed % 5 == 0};
    const struct jtap_channel_spec channel = {.domain = "cpu/0", .min_watts = 1};

    spec.period_ns =
        seed % 5 < 3 && !spec.power ? JT_MILLISECOND : (int64_t)(1e9 * log_random(rig, 0.002, 0.5));
    spec.window_ns = spec.power ? spec.period_ns : 0;
    rig->sensor = sim_sensor_new(rig->machine, &spec);
    (seed % 5 == 4 ? sim_slow_channel : sim_channel)(rig->machine, rig->sensor, &channel);
}

static void check_bound(uint64_t seed, const char *path, double joules, double bound, double truth)
{
    if (!isnan(joules) && fabs(joules - truth) > bound + 1e-6)
        fail_msg("seed %llu: %s is %g +- %g, not %g", (unsigned long long)seed, path, joules, bound,
                 truth);
}

static void check_bounds(const struct program *program, uint64_t seed, double all)
{
    const struct rig *rig = program->rig;
    const struct jt_region_energy *part;

    for (size_t i = 0; i < JT_COUNT(paths); i++) {
        part = &rig_region(rig, paths[i])->total;
        check_bound(seed, paths[i], part->energy.joules, part->energy.plus_minus,
                    program->truth[i]);
    }
    part = &rig_region(rig, "a")->total;
    check_bound(seed, "a's own", part->self_joules, part->self_plus_minus,
                program->truth[0] - program->truth[1] - program->truth[2]);

    /* It is what the total leaves, so it misses whatever the total does: see unit/bounds.c. */
    double missed = JT_MAX(fabs(rig->total.joules - all) - rig->total.plus_minus, 0);

    part = &rig->regions.outside.total;
    check_bound(seed, "outside", part->energy.joules, part->energy.plus_minus + missed,
                all - program->truth[0] - program->truth[3]);
}

static void truth_lies_inside_the_bounds(void **state)
{
    double errors = 0, truths = 0;

    (void)state;
    for (uint64_t seed = 1; seed <= seed_count; seed++) {
        struct rig *rig = rig_new(seed);
        struct program program = {.rig = rig, .faulty = seed % 7 == 0};

        add_random_sensor(rig, seed);
        for (size_t i = 0; i < 4; i++) {
            program.seconds[i] = log_random(rig, 20e-6, 1);
            program.watts[i] = log_random(rig, 10, 600);
        }
        rig->latest_wake_seconds = log_random(rig, 20e-6, 0.02);
        rig_start(rig, log_random(rig, 0.005, 0.5), false);

        double all = -sim_part_joules(rig->cpu);

        for (int rounds = (int)log_random(rig, 1, 40); rounds > 0; rounds--) {
            call(&program, 0);
            spend(&program, 1);
            call(&program, 3);
        }
        all += sim_part_joules(rig->cpu);
        rig_finish(rig);
        check_bounds(&program, seed, all);
        for (size_t i = 0; i < JT_COUNT(paths) && !program.faulty; i++) {
            double error = fabs(rig_region(rig, paths[i])->total.energy.joules - program.truth[i]);

            errors += isnan(error) ? program.truth[i] : error;
            truths += program.truth[i];
        }
        rig_free(rig);
    }
    /* A region that is shorter than an update may be far off, but most joules are in long ones. */
    print_message("%.1f %% of the joules were given to the wrong region\n", 100 * errors / truths);
    assert_true(errors < 0.1 * truths);
}

/* Each region has most of its parent's joules, so a bound as large as its figure would reach past.
 */
static void no_part_of_an_estimate_reaches_beyond_its_whole(void **state)
{
    static const double model_errors[] = {0.1, 3};

    (void)state;
    for (uint64_t seed = 1; seed <= 40; seed++) {
        struct rig *rig = rig_new(seed);
        const struct sim_sensor_spec spec = {
            .parts = {rig->cpu}, .period_ns = 20 * JT_MILLISECOND, .unit = 1e-6};

        sim_channel(rig->machine, sim_sensor_new(rig->machine, &spec),
                    &(struct jtap_channel_spec){.domain = "estimate",
                                                .model_error = model_errors[seed % 2],
                                                .model_below = seed % 2 ? 0.7 : 0});
        rig_start(rig, 0.1, false);
        rig_pass(rig, log_random(rig, 0.001, 0.1));
        rig_begin(rig, rig->main, "outer");
        for (int calls = (int)log_random(rig, 1, 200); calls > 0; calls--) {
            rig_call(rig, "inner", 0.005, 100);
            rig_pass(rig, 0.001);
        }
        rig_end(rig, rig->main, "outer");
        rig_finish(rig);

        const struct jt_region_energy *outer = &rig_region(rig, "outer")->total;
        struct jt_amount all = jt_amount_of(&rig->total), whole = jt_amount_of(&outer->energy);
        const struct jt_amount pairs[][2] = {
            {whole, all},
            {jt_amount_of(&rig->regions.outside.total.energy), all},
            {jt_own_amount(outer), whole},
            {jt_amount_of(&rig_region(rig, "outer/inner")->total.energy), whole},
        };

        for (size_t i = 0; i < JT_COUNT(pairs); i++)
            assert_true(jt_amount_high(pairs[i][0]) <= jt_amount_high(pairs[i][1]) + 1e-9);

        double truth = 100 * rig_region(rig, "outer/inner")->seconds;

        assert_true(jt_amount_low(pairs[3][0]) <= truth && truth <= jt_amount_high(pairs[3][0]));
        rig_free(rig);
    }
}

/* At a steady 100 W, the collector reads at 304 ms and is then kept off the CPU until 309 ms. */
static void a_reading_that_was_held_up_does_not_move_an_edge(void **state)
{
    const struct jt_sensor sensor = {
        .unit = 0.1, .period_ns = JT_MILLISECOND, .patience_ns = JT_SECOND, .max_watts = 1000};
    const struct jt_tally readings[] = {
        {.counts = 212, .until_ns = 212500000, .blur_ns = 1200000, .health = JT_LIVE},
        {.counts = 303, .until_ns = 309200000, .blur_ns = 11000000, .health = JT_LIVE},
        {.counts = 309, .until_ns = 309400000, .blur_ns = 1100000, .health = JT_LIVE},
    };
    struct jt_energy_series series = {0};

    (void)state;
    for (size_t i = 0; i < JT_COUNT(readings); i++)
        jt_series_add(&series, &sensor, &readings[i]);
    assert_true(fabs(jt_series_cut(&series, 299 * JT_MILLISECOND, true).joules - (29.9 - 21.2)) <
                0.2);
    jt_series_free(&series);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ten_and_thirty_milliseconds_come_within_three_percent),
        cmocka_unit_test(short_regions_get_their_part_by_time_and_say_so),
        cmocka_unit_test(only_the_region_with_the_gap_is_flagged),
        cmocka_unit_test(a_stuck_sensor_leaves_times_and_no_joules),
        cmocka_unit_test(each_domain_is_apportioned_at_its_own_pace),
        cmocka_unit_test(a_slow_meter_of_steady_power_gives_each_region_its_time),
        cmocka_unit_test(a_gpu_is_divided_among_its_audience),
        cmocka_unit_test(a_window_takes_its_part),
        cmocka_unit_test(truth_lies_inside_the_bounds),
        cmocka_unit_test(no_part_of_an_estimate_reaches_beyond_its_whole),
        cmocka_unit_test(a_reading_that_was_held_up_does_not_move_an_edge),
    };

    if (argc > 1)
        seed_count = strtoull(argv[1], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
