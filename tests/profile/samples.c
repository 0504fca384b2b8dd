/* Sharing energy among samples on the virtual clock, and a profile's way through a recording. */
#include "analysis/profile.h"
#include "support/check.h"

#include "commands/profile/samples.h"
#include "library/record/profile.h"

#include <stdlib.h>

#define PERIOD_NS (JT_SECOND / 199)
#define TICK_NS (10 * JT_MILLISECOND)

enum {
    COOL,
    HOT,
    ASLEEP
};

struct trial {
    int64_t phase_ns, update_ns;
    int phases, threads;
    struct jt_cost costs[ASLEEP];
    double joules, truth[ASLEEP + 1];
    double bounds[ASLEEP + 1], main_bound;
    size_t most_waiting, kept;
};

static void charge(void *trial, uint32_t place, const struct jt_cost *cost)
{
    jt_cost_add(&((struct trial *)trial)->costs[place / 2], cost);
}

/* Both functions are called by main(), and each is sampled at two addresses. */
static void find_bounds(struct trial *trial, const struct jt_stack_samples *samples)
{
    struct jt_function functions[] = {
        {"main", .module = ""}, {"cool", .module = ""}, {"hot", .module = ""}};
    struct jt_stack_cost stacks[] = {
        {.caller = JT_NO_CALLER}, {0, 1, trial->costs[COOL]}, {0, 2, trial->costs[HOT]}};
    const struct jt_profile_place places[] = {
        {1, JT_NO_NUMBER}, {1, JT_NO_NUMBER}, {2, JT_NO_NUMBER}, {2, JT_NO_NUMBER}};
    struct jt_profile profile = {
        .functions = functions, .function_count = 3, .stacks = stacks, .stack_count = 3};

    assert_true(jt_samples_bound(samples, places, &(struct jtap_energy){.joules = trial->joules},
                                 &profile));
    trial->main_bound = functions[0].inclusive_plus_minus;
    trial->bounds[COOL] = functions[1].self_plus_minus;
    trial->bounds[HOT] = functions[2].self_plus_minus;
    trial->bounds[ASLEEP] = profile.unsampled_plus_minus;
    trial->kept = samples->kept_count;
}

static int64_t next_cut_ns(const struct jt_stack_samples *samples,
                           const struct jt_energy_series *series)
{
    return samples->cuts ? jt_series_next_update(series, samples->begin.at_ns + TICK_NS / 2) : 0;
}

/* The phases take turns at 50 W, 150 W and, if there is a third, asleep at 20 W. */
static void play(struct trial *trial, int seconds)
{
    const double watts[] = {50, 150, 20};
    const int64_t step_ns = 100 * JT_MICROSECOND, end_ns = seconds * JT_SECOND;
    struct jt_sensor sensor = {.unit = 1e-6,
                               .step = 1,
                               .period_ns = JT_MIN(trial->update_ns, JT_SECOND),
                               .min_watts = 1,
                               .max_watts = 500};
    struct jt_stack_samples samples = {PERIOD_NS, charge, .context = trial};
    struct jt_energy_series series = {0};
    struct jt_accumulator accumulator;
    int64_t sample_ns = PERIOD_NS / 3, cut_ns = 0;
    double shown = 0;

    jt_sensor_set_pace(&sensor, TICK_NS);
    jt_accumulator_start(&accumulator, 0);
    for (int64_t now_ns = 0; now_ns <= end_ns; now_ns += step_ns) {
        uint32_t phase = (uint32_t)(now_ns / trial->phase_ns % trial->phases);

        if (now_ns % trial->update_ns == 0)
            shown = trial->joules;
        for (; sample_ns < now_ns + step_ns; sample_ns += PERIOD_NS)
            for (int thread = 0; thread < trial->threads && phase != ASLEEP; thread++)
                assert_true(
                    jt_samples_add(&samples, 2 * phase + (uint32_t)(sample_ns % 7 % 2), sample_ns));
        if (now_ns % TICK_NS == 0) {
            jt_accumulator_add(
                &accumulator, &sensor,
                &(struct jt_sample){(uint64_t)(shown * 1e6), now_ns, now_ns, 0, false});
            jt_series_add(&series, &sensor, &accumulator.tally);
        }
        while (cut_ns = next_cut_ns(&samples, &series),
               cut_ns + PERIOD_NS <= now_ns && jt_series_is_ready(&series, cut_ns, now_ns))
            jt_samples_divide(&samples, jt_series_cut(&series, cut_ns, false));
        trial->joules += watts[phase] * jt_seconds(step_ns);
        trial->truth[phase] += watts[phase] * jt_seconds(step_ns);
        trial->most_waiting = JT_MAX(trial->most_waiting, samples.count);
    }
    while ((cut_ns = next_cut_ns(&samples, &series)) <= end_ns)
        jt_samples_divide(&samples, jt_series_cut(&series, cut_ns, false));
    find_bounds(trial, &samples);
    jt_samples_free(&samples);
    jt_series_free(&series);
}

static void assert_truth_in_bounds(const struct trial *trial, double widest)
{
    double rest = trial->joules - trial->costs[COOL].joules - trial->costs[HOT].joules;

    assert_near(trial->costs[COOL].joules, trial->truth[COOL], trial->bounds[COOL]);
    assert_near(trial->costs[HOT].joules, trial->truth[HOT], trial->bounds[HOT]);
    assert_near(rest, trial->truth[ASLEEP], trial->bounds[ASLEEP]);
    assert_near(trial->bounds[HOT], 0, widest * trial->truth[HOT]);
}

static void functions_that_take_quick_turns_have_a_wide_bound(void **state)
{
    struct trial trial = {2 * JT_MILLISECOND, JT_MILLISECOND, .phases = 2, .threads = 1};

    (void)state;
    play(&trial, 10);
    assert_near(trial.costs[HOT].joules, 500, 50); /* its share of the time; the truth is 750 */
    assert_truth_in_bounds(&trial, 0.75);
    /* Their caller is sure of what they cannot be. */
    assert_near(trial.main_bound, 0, 0.01 * trial.joules);
}

static void a_long_run_has_its_bounds_from_some_of_its_stretches(void **state)
{
    struct trial whole = {203 * JT_MILLISECOND, JT_MILLISECOND, .phases = 2, .threads = 64};
    struct trial longer = whole;

    (void)state;
    play(&whole, 20);
    play(&longer, 200);
    assert_in_range(longer.kept, 1000, 3000);
    assert_truth_in_bounds(&longer, 0.2);
    assert_near(longer.bounds[HOT], 10 * whole.bounds[HOT], whole.bounds[HOT]);
}

static void equal_times_at_50_and_150_watts_come_out_one_to_three(void **state)
{
    const struct trial trials[] = {
        {203 * JT_MILLISECOND, JT_MILLISECOND, .phases = 2, .threads = 1},
        {203 * JT_MILLISECOND, JT_MILLISECOND, .phases = 2, .threads = 16},
        {2030 * JT_MILLISECOND, 100 * JT_MILLISECOND, .phases = 2, .threads = 1},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(trials); i++) {
        struct trial trial = trials[i];
        const struct jt_cost *cool = &trial.costs[COOL], *hot = &trial.costs[HOT];

        play(&trial, 61);
        assert_near(hot->joules / cool->joules, 3, 0.15);
        assert_near(hot->joules + cool->joules, trial.joules, trial.joules / 1000);
        assert_near(jt_cost_watts(cool), 50, 2.5);
        assert_near(jt_cost_watts(hot), 150, 7.5);
        assert_truth_in_bounds(&trial, 0.3);
        assert_in_range(trial.most_waiting, 1, 45 * (size_t)trial.threads);
    }
}

static void time_asleep_is_charged_to_no_function(void **state)
{
    struct trial trial = {333 * JT_MILLISECOND, JT_MILLISECOND, .phases = 3, .threads = 1};

    (void)state;
    play(&trial, 30);
    assert_near(trial.costs[COOL].joules, 500, 10);
    assert_near(trial.costs[HOT].joules, 1500, 30);
    assert_truth_in_bounds(&trial, 0.15);
}

static void samples_do_not_pile_up_behind_a_sensor_that_stands_still(void **state)
{
    struct trial trial = {JT_SECOND, 1000 * JT_SECOND, .phases = 1, .threads = 1};

    (void)state;
    play(&trial, 200);
    assert_in_range(trial.costs[COOL].samples, 199 * 200 - 1, 199 * 200 + 1);
    assert_true(trial.costs[COOL].joules == 0);
    assert_in_range(trial.most_waiting, 1, 199 * 4);
}

/* Returns what a reader makes of all the pieces but one. */
static const struct jt_profile *through_pieces(struct jt_profile *profile, size_t lost,
                                               struct jt_arena *arena, bool *refused)
{
    struct jt_wire whole = {0}, piece = {0}, gathered = {0};
    const struct jt_profile *read = NULL;

    jt_wire_profile(&whole, profile);
    assert_in_range(whole.at, 2 * JT_PROFILE_PIECE_BYTES, 4 * JT_PROFILE_PIECE_BYTES);
    for (size_t i = 0; i * JT_PROFILE_PIECE_BYTES < whole.at; i++) {
        jt_profile_put_piece(&piece, &whole, i * JT_PROFILE_PIECE_BYTES);

        struct jt_wire chunk = {.bytes = piece.bytes, .size = piece.at, .arena = arena};

        if (i != lost)
            read = jt_profile_take_piece(&gathered, &chunk, arena);
        *refused = chunk.failed;
    }
    free(whole.bytes);
    free(piece.bytes);
    free(gathered.bytes);
    return read;
}

static void a_large_profile_is_read_back_whole_or_not_at_all(void **state)
{
    struct jt_arena arena = {0};
    struct jt_function functions[] = {
        {.name = "program"}, {"even", "a.out", 1, 2, 0}, {"odd", "a.out", 3, 4, JTAP_FLAG_FITTED}};
    struct jt_profile profile = {"cpu",
                                 1e5,
                                 .hertz = 199,
                                 .functions = functions,
                                 .function_count = 3,
                                 .stack_count = 100000};
    struct jt_ranking ranking;
    bool refused = false;

    (void)state;
    profile.stacks = jt_arena_alloc(&arena, profile.stack_count * sizeof *profile.stacks);
    profile.stacks[0].caller = JT_NO_CALLER;
    for (uint32_t i = 1; i < profile.stack_count; i++)
        profile.stacks[i] = (struct jt_stack_cost){i / 2, 1 + i % 2, {1, 0.01, 1, 100, 1}};

    const struct jt_profile *read = through_pieces(&profile, SIZE_MAX, &arena, &refused);

    assert_true(read && jt_profile_rank(&ranking, read, &arena));
    assert_int_equal(ranking.function_count, 2);
    assert_string_equal(ranking.functions[0].function->name, "odd");
    assert_near(ranking.functions[0].function->inclusive_plus_minus, 4, 0);
    assert_near(ranking.functions[0].self.joules, 50000, 0);
    assert_near(ranking.functions[0].inclusive.joules, 99999, 0); /* once, for all its recursion */

    assert_null(through_pieces(&profile, 1, &arena, &refused));
    assert_false(refused);
    profile.stacks[7].function = 3;
    assert_null(through_pieces(&profile, SIZE_MAX, &arena, &refused));
    assert_true(refused);
    jt_arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(equal_times_at_50_and_150_watts_come_out_one_to_three),
        cmocka_unit_test(functions_that_take_quick_turns_have_a_wide_bound),
        cmocka_unit_test(a_long_run_has_its_bounds_from_some_of_its_stretches),
        cmocka_unit_test(time_asleep_is_charged_to_no_function),
        cmocka_unit_test(samples_do_not_pile_up_behind_a_sensor_that_stands_still),
        cmocka_unit_test(a_large_profile_is_read_back_whole_or_not_at_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
