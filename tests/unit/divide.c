/* The series and the divide, on a made-up counter. */
#include "library/model/divide.h"
#include "support/check.h"

#define MS JT_MILLISECOND

static const struct jt_sensor sensor = {
    .unit = 1e-6, .step = 1, .period_ns = MS, .patience_ns = JT_SECOND, .max_watts = 1000};

static void add(struct jt_energy_series *series, int64_t at_ns, double joules)
{
    jt_series_add(
        series, &sensor,
        &(struct jt_tally){.counts = (uint64_t)(joules * 1e6), .until_ns = at_ns, .blur_ns = MS});
}

/* Three parts of different power take turns at random; the last stands for the rest. */
static void parts_add_up_to_the_whole_and_hold_their_truth(void **state)
{
    for (int trial = 0; trial < 200; trial++) {
        struct jt_energy_series series = {0};
        struct jt_divided parts[3] = {0};
        double watts[3], truth[3] = {0}, times[50][3] = {0}, before[3] = {0}, joules = 0;
        double turn_chance = exp(sim_random(*state, -6, 0));
        size_t active = 0;

        for (size_t i = 0; i < 3; i++)
            watts[i] = sim_random(*state, 10, 900);
        add(&series, 0, 0);
        for (int64_t ms = 0; ms < 1000; ms++) {
            if (sim_random(*state, 0, 1) < turn_chance)
                active = (size_t)sim_random(*state, 0, 2.999);
            times[ms / 20][active] += 1.0 / 20;
            truth[active] += watts[active] / 1000;
            joules += watts[active] / 1000;
            if (ms % 7 == 5)
                add(&series, (ms + 1) * MS, joules);
        }

        struct jt_cut first = jt_series_cut(&series, 0, false), begin = first;

        for (int64_t stretch = 0; stretch < 50; stretch++) {
            struct jt_cut end = jt_series_cut(&series, (stretch + 1) * 20 * MS, false);

            for (size_t i = 0; i < 3; i++) {
                double weight = JT_MIN(times[stretch][i], 1);

                jt_divide(&parts[i], &begin, &end, (struct jt_weight){weight, weight, before[i]});
                before[i] = weight;
            }
            begin = end;
        }
        for (size_t i = 0; i < 3; i++) {
            jt_divide(&parts[i], &begin, &begin, (struct jt_weight){.before = before[i]});
            assert_near(parts[i].joules, truth[i], parts[i].plus_minus + 1e-5);
            if (turn_chance < 0.005)
                assert_near(parts[i].joules, truth[i], 20);
        }
        assert_near(parts[0].joules + parts[1].joules + parts[2].joules,
                    jt_divide_alone(&first, &begin).joules, 1e-9);
        assert_near(begin.joules - first.joules, joules, 1);
        jt_series_free(&series);
    }
}

static void a_part_that_shares_a_stretch_may_have_had_all_or_none(void **state)
{
    const struct jt_cut begin = {.max_watts = 1000}, end = {JT_SECOND, 100, .max_watts = 1000};
    struct jt_divided half = {0};

    (void)state;
    jt_divide(&half, &begin, &end, (struct jt_weight){0.5, 0.5, 0});
    assert_near(half.joules, 50, 0);
    assert_near(half.plus_minus, 50, 0);
}

static void a_series_that_is_never_cut_stays_small_and_keeps_its_energy(void **state)
{
    struct jt_energy_series series = {0};

    (void)state;
    for (int64_t i = 0; i <= 1000000; i++)
        add(&series, i * 10 * MS, (double)i);
    assert_in_range(series.capacity, 1, 100000);
    for (int64_t second = 1000; second < 10000; second += 1000)
        assert_near(jt_series_cut(&series, second * JT_SECOND, false).joules,
                    100.0 * (double)second, 0.1);
    jt_series_free(&series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(parts_add_up_to_the_whole_and_hold_their_truth),
        cmocka_unit_test(a_part_that_shares_a_stretch_may_have_had_all_or_none),
        cmocka_unit_test(a_series_that_is_never_cut_stays_small_and_keeps_its_energy),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
