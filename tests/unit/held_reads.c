/* A read that is held up dates its value late, so the next rise seems to take no time. */
#include "support/check.h"

#include "library/model/energy.h"

#define WATTS 200

static void read_at(struct jt_accumulator *counter, const struct jt_sensor *sensor, int64_t at_ns,
                    int64_t held_ns)
{
    jt_accumulator_add(counter, sensor,
                       &(struct jt_sample){.raw = (uint64_t)(WATTS * at_ns),
                                           .before_ns = at_ns,
                                           .after_ns = at_ns + held_ns});
}

static void the_power_that_this_makes_is_not_carried_to_an_edge(void **state)
{
    struct jt_sensor sensor = {.unit = 1e-9, .step = 1, .max_watts = 2000};
    struct jt_accumulator counter;
    const int64_t begin_ns = 2 * JT_MILLISECOND, end_ns = 80 * JT_MILLISECOND;

    (void)state;
    jt_sensor_set_pace(&sensor, 2 * JT_MILLISECOND);
    jt_accumulator_start(&counter, 0);
    read_at(&counter, &sensor, 0, 0);
    read_at(&counter, &sensor, begin_ns, 0);

    const struct jt_tally begin = counter.tally;

    read_at(&counter, &sensor, end_ns - JT_MILLISECOND, 3 * JT_MILLISECOND);
    read_at(&counter, &sensor, end_ns + 2010 * JT_MICROSECOND, 0);

    struct jtap_energy energy =
        jt_energy_between(&sensor, (struct jt_mark){.tally = &begin, .at_ns = begin_ns},
                          (struct jt_mark){.tally = &counter.tally, .at_ns = end_ns});

    assert_near(energy.joules, WATTS * jt_seconds(end_ns - begin_ns), energy.plus_minus);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_power_that_this_makes_is_not_carried_to_an_edge),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
