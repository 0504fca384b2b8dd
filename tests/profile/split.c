/* Sharing energy among samples on the virtual clock, and a profile's way through a recording. */
#include "analysis/profile.h"
#include "support/check.h"

#include "commands/profile/split.h"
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
    double joules;
    size_t most_waiting;
};

static void charge(void *trial, uint32_t stack, const struct jt_cost *cost)
{
    jt_cost_add(&((struct trial *)trial)->costs[stack], cost);
}

/* The phases take turns at 50 W, 150 W and, if there is a third, asleep at 20 W. */
static void play(struct trial *trial, int seconds)
{
    const double watts[] = {50, 150, 20};
    const int64_t step_ns = 100 * JT_MICROSECOND;
    struct jt_split split = {.period_ns = PERIOD_NS, .charge = charge, .context = trial};
    double shown = 0, read = 0;
    int64_t sample_ns = PERIOD_NS / 3;

    for (int64_t now_ns = step_ns; now_ns <= seconds * JT_SECOND; now_ns += step_ns) {
        uint32_t phase = (uint32_t)((now_ns - 1) / trial->phase_ns % trial->phases);

        trial->joules += watts[phase] * jt_seconds(step_ns);
        if (now_ns % trial->update_ns == 0)
            shown = trial->joules;
        for (; sample_ns <= now_ns; sample_ns += PERIOD_NS)
            for (int thread = 0; thread < trial->threads && phase != ASLEEP; thread++)
                assert_true(jt_split_add_sample(&split, phase, sample_ns));
        if (now_ns % TICK_NS == 0) {
            jt_split_add_reading(&split, now_ns - TICK_NS, read);
            read = shown;
        }
        trial->most_waiting = JT_MAX(trial->most_waiting, split.count);
    }
    jt_split_add_reading(&split, seconds * JT_SECOND, read);
    jt_split_free(&split);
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
        assert_in_range(trial.most_waiting, 1, 30 * (size_t)trial.threads);
    }
}

static void time_asleep_is_charged_to_no_function(void **state)
{
    struct trial trial = {333 * JT_MILLISECOND, JT_MILLISECOND, .phases = 3, .threads = 1};

    (void)state;
    play(&trial, 30);
    assert_near(trial.costs[COOL].joules, 500, 10);
    assert_near(trial.costs[HOT].joules, 1500, 30);
}

static void samples_do_not_pile_up_behind_a_sensor_that_stands_still(void **state)
{
    struct trial trial = {JT_SECOND, 1000 * JT_SECOND, .phases = 1, .threads = 1};

    (void)state;
    play(&trial, 200);
    assert_in_range(trial.costs[COOL].samples, 199 * 200 - 1, 199 * 200 + 1);
    assert_true(trial.costs[COOL].joules == 0);
    assert_in_range(trial.most_waiting, 1, 199 * 31);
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
    struct jt_function functions[] = {{"program", NULL}, {"even", "a.out"}, {"odd", "a.out"}};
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
        cmocka_unit_test(time_asleep_is_charged_to_no_function),
        cmocka_unit_test(samples_do_not_pile_up_behind_a_sensor_that_stands_still),
        cmocka_unit_test(a_large_profile_is_read_back_whole_or_not_at_all),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
