/* The idle and load cycle, on the virtual clock. */
#include "commands/doctor/check.h"
#include "commands/doctor/check_report.h"
#include "library/base/error.h"
#include "support/check.h"

#include <errno.h>
#include <stdlib.h>

#define IDLE_WATTS 40.0
#define LOADED_WATTS 130.0

struct bench {
    struct sim_machine *machine;
    struct sim_part *cpu;   /* follows the load */
    struct sim_part *other; /* does not */
    struct sim_sensor *fails_under_load;
    int load_status;
    bool loaded;
    double most_delay; /* seconds, by which one wait in ten is late */
    double done;
    struct jt_arena arena;
    struct jt_check check;
};

static void build(struct bench *bench, uint64_t seed)
{
    *bench = (struct bench){.machine = sim_machine_new(seed)};
    bench->cpu = sim_part_new(bench->machine, "cpu", IDLE_WATTS);
    bench->other = sim_part_new(bench->machine, "other", 70);
    sim_run(bench->machine, 5);
}

static void dismantle(struct bench *bench)
{
    sim_machine_free(bench->machine);
    jt_arena_free(&bench->arena);
}

static int set_up(void **state)
{
    static struct bench bench;

    build(*state = &bench, 1);
    return 0;
}

static int tear_down(void **state)
{
    dismantle(*state);
    return 0;
}

static int64_t now_ns(void *context)
{
    return sim_now(((struct bench *)context)->machine);
}

static void wait_until(void *context, int64_t deadline_ns)
{
    struct bench *bench = context;
    double delay = sim_random(bench->machine, 0, 10) < 1
                       ? sim_random(bench->machine, 0, bench->most_delay)
                       : 0;

    sim_run(bench->machine, jt_seconds(JT_MAX(deadline_ns - now_ns(bench), 0)) + delay);
}

static int set_load(void *context, bool on)
{
    struct bench *bench = context;

    if (bench->load_status)
        return jt_fail(bench->load_status, "no load");
    bench->loaded = on;
    sim_part_set_watts(bench->cpu, on ? LOADED_WATTS : IDLE_WATTS);
    if (bench->fails_under_load)
        sim_sensor_fail(bench->fails_under_load, -ENODEV);
    return 0;
}

static void progress(void *context, const char *phase, double done)
{
    struct bench *bench = context;

    assert_true(done >= bench->done && done <= 1);
    assert_int_equal(jt_equal(phase, "load"), bench->loaded);
    bench->done = done;
}

static int try_check(struct bench *bench)
{
    const struct jt_check_host host = {bench, now_ns, wait_until, set_load, progress};

    return jt_check_run(&bench->check, open_meter(bench->machine, NULL), &host, &bench->arena);
}

/* Returns the first domain. */
static const struct jt_domain_check *run_check(struct bench *bench)
{
    assert_int_equal(try_check(bench), 0);
    assert_false(bench->loaded);
    return bench->check.domains;
}

static const struct jt_domain_check *domain_of(const struct bench *bench, const char *name)
{
    for (size_t i = 0; i < bench->check.domain_count; i++)
        if (jt_equal(bench->check.domains[i].domain, name))
            return &bench->check.domains[i];
    fail_msg("%s was not checked", name);
    return NULL;
}

static const char *text_of(struct bench *bench)
{
    char *text = NULL;
    size_t size;
    const struct jt_page page = {.stream = open_memstream(&text, &size), .arena = &bench->arena};

    jt_check_text(&page, &bench->check);
    fclose(page.stream);

    const char *copy = jt_arena_copy(&bench->arena, text);

    free(text);
    return copy;
}

static struct sim_sensor *add_sensor(struct bench *bench, struct sim_sensor_spec sensor,
                                     struct jtap_channel_spec channel)
{
    struct sim_sensor *added = sim_sensor_new(bench->machine, &sensor);

    sim_channel(bench->machine, added, &channel);
    return added;
}

static struct sim_sensor_spec counter(struct sim_part *part, int64_t period_ms)
{
    return (struct sim_sensor_spec){{part}, period_ms * JT_MILLISECOND, .unit = 1e-6};
}

static struct sim_sensor_spec power(struct sim_part *part, int64_t period_ms, int64_t window_ms)
{
    return (struct sim_sensor_spec){{part},
                                    period_ms * JT_MILLISECOND,
                                    .unit = 1e-3,
                                    .power = true,
                                    .window_ns = window_ms * JT_MILLISECOND};
}

#define AT(...) ((struct jtap_channel_spec){.domain = __VA_ARGS__})

static void counters_show_their_period_and_power_at_any_phase(void **state)
{
    static const int64_t periods_ms[] = {1, 8, 15, 40, 100, 1000};

    (void)state;
    for (uint64_t seed = 0; seed < 10 * JT_COUNT(periods_ms); seed++) {
        int64_t period_ms = periods_ms[seed % JT_COUNT(periods_ms)];
        struct bench bench;

        build(&bench, seed);
        add_sensor(&bench, counter(bench.cpu, period_ms), AT("cpu/0", .min_watts = 1));

        const struct jt_domain_check *cpu = run_check(&bench);

        assert_int_equal(cpu->response, JT_FOLLOWS);
        assert_near(cpu->period.seconds * 1e3, (double)period_ms, 0.03 * (double)period_ms);
        assert_false(cpu->period.at_most);
        assert_near(cpu->idle.watts, IDLE_WATTS,
                    JT_MIN(cpu->idle.plus_minus, 0.03 * IDLE_WATTS) + 1e-3);
        assert_near(cpu->loaded.watts, LOADED_WATTS, cpu->loaded.plus_minus + 1e-3);
        assert_true(cpu->loaded.plus_minus < 0.03 * LOADED_WATTS);
        dismantle(&bench);
    }
}

static void late_readings_give_no_wrong_period(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 50; seed++) {
        struct bench bench;

        build(&bench, seed);
        bench.most_delay = 0.01;
        add_sensor(&bench, counter(bench.cpu, 1), AT("cpu/0", .min_watts = 1));

        const struct jt_domain_check *cpu = run_check(&bench);

        if (cpu->period.at_most)
            assert_true(cpu->period.seconds >= 0.001);
        else
            assert_near(cpu->period.seconds, 0.001, 0.0003);
        assert_near(cpu->loaded.watts, LOADED_WATTS, 0.002 * LOADED_WATTS);
        dismantle(&bench);
    }
}

static void a_sensor_quicker_than_the_readings_gets_an_upper_bound(void **state)
{
    struct bench *bench = *state;

    add_sensor(bench, (struct sim_sensor_spec){{bench->cpu}, 20 * JT_MICROSECOND, .unit = 1e-6},
               AT("cpu/0"));
    assert_true(run_check(bench)->period.at_most);
    assert_contains(text_of(bench), "<= 0.20 ms");
}

static void averaged_power_follows(void **state)
{
    struct bench *bench = *state;

    add_sensor(bench, power(bench->cpu, 1000, 1000), AT("node"));
    add_sensor(bench, power(bench->cpu, 1000, 10000), AT("battery/0"));
    run_check(bench);
    assert_int_equal(domain_of(bench, "node")->response, JT_FOLLOWS);
    assert_int_equal(domain_of(bench, "battery/0")->response, JT_FOLLOWS);
    assert_near(domain_of(bench, "node")->idle.watts, IDLE_WATTS, 0.01);
}

static void one_step_is_not_a_period(void **state)
{
    struct bench *bench = *state;

    add_sensor(bench, power(bench->cpu, 10, 0), AT("cpu/0"));
    assert_true(isnan(run_check(bench)->period.seconds));
    assert_near(bench->check.domains->loaded.watts, LOADED_WATTS, 0.01);
}

static void only_what_measures_cores_is_blamed_for_not_following(void **state)
{
    static const char *const blamed[] = {"node", "platform", "cpu/0", "cpu/0/cores", "cpu/1/die1"};
    static const char *const excused[] = {"gpu/0", "mem/0", "cpu/0/uncore", "sensor/fan"};
    struct bench *bench = *state;

    for (size_t i = 0; i < JT_COUNT(blamed); i++)
        add_sensor(bench, counter(bench->other, 40), AT(blamed[i]));
    for (size_t i = 0; i < JT_COUNT(excused); i++)
        add_sensor(bench, counter(bench->other, 40), AT(excused[i]));
    add_sensor(bench, counter(bench->other, 40), AT("module/0", .covers = "cpu/2,gpu/1"));
    add_sensor(bench, counter(bench->other, 40), AT("module/1", .covers = "gpu/2,gpu/3"));
    run_check(bench);
    for (size_t i = 0; i < JT_COUNT(blamed); i++)
        assert_int_equal(domain_of(bench, blamed[i])->response, JT_FLAT);
    for (size_t i = 0; i < JT_COUNT(excused); i++)
        assert_int_equal(domain_of(bench, excused[i])->response, JT_NOT_LOADED);
    assert_int_equal(domain_of(bench, "module/0")->response, JT_FLAT);
    assert_int_equal(domain_of(bench, "module/1")->response, JT_NOT_LOADED);
    assert_contains(text_of(bench), "no rise, but only CPUs were loaded");

    bench->check.loaded_cpus = 4;
    bench->check.online_cpus = 128;
    assert_contains(text_of(bench), "Only 4 of 128 CPUs");
}

static void a_still_counter_is_stuck_unless_its_part_may_be_off(void **state)
{
    struct bench *bench = *state;

    sim_sensor_freeze(add_sensor(bench, counter(bench->cpu, 1), AT("cpu/0", .min_watts = 1)), true);
    sim_sensor_freeze(add_sensor(bench, counter(bench->cpu, 1000), AT("cpu/1")), true);
    sim_sensor_freeze(add_sensor(bench, counter(bench->other, 1), AT("gpu/0")), true);
    run_check(bench);
    assert_int_equal(domain_of(bench, "cpu/0")->response, JT_STANDS_STILL);
    assert_int_equal(domain_of(bench, "cpu/1")->response, JT_STANDS_STILL);
    assert_int_equal(domain_of(bench, "gpu/0")->response, JT_NOT_LOADED);
    assert_true(isnan(domain_of(bench, "cpu/0")->idle.watts));
}

static void slow_failing_and_absurd_sensors_are_told_apart(void **state)
{
    struct bench *bench = *state;

    add_sensor(bench, counter(bench->cpu, 60000), AT("node", .min_watts = 1));
    bench->fails_under_load = add_sensor(bench, counter(bench->cpu, 1), AT("cpu/0"));
    add_sensor(bench, power(bench->cpu, 10, 0), AT("cpu/1", .max_watts = 100));
    run_check(bench);
    assert_int_equal(domain_of(bench, "node")->response, JT_TOO_SLOW);
    assert_int_equal(domain_of(bench, "cpu/0")->response, JT_UNREADABLE);
    assert_int_equal(domain_of(bench, "cpu/1")->response, JT_NOT_PLAUSIBLE);
}

static void second_opinions_are_judged_by_their_bounds(void **state)
{
    static const struct {
        const char *name;
        enum jt_agreement agreement;
    } expected[] = {{"sim:twin", JT_AGREES},      {"sim:sampled", JT_AGREES},
                    {"sim:high", JT_DIFFERS},     {"sim:slow", JT_TOO_COARSE},
                    {"sim:wall", JT_OTHER_POINT}, {"sim:dead", JT_NO_FIGURE}};
    struct bench *bench = *state;
    struct sim_sensor_spec high = counter(bench->cpu, 2), wall = counter(bench->cpu, 2);

    high.parts[1] = sim_part_new(bench->machine, "offset", 2);
    wall.parts[1] = bench->other;
    add_sensor(bench, counter(bench->cpu, 1), AT("cpu/0", .point = JTAP_POINT_DC));
    add_sensor(bench, counter(bench->cpu, 40), AT("cpu/0", .name = "twin"));
    add_sensor(bench, power(bench->cpu, 40, 0), AT("cpu/0", .name = "sampled"));
    add_sensor(bench, high, AT("cpu/0", .name = "high"));
    add_sensor(bench, counter(bench->cpu, 1000), AT("cpu/0", .name = "slow"));
    add_sensor(bench, wall, AT("cpu/0", .name = "wall", .point = JTAP_POINT_AC));
    sim_sensor_freeze(
        add_sensor(bench, counter(bench->cpu, 2), AT("cpu/0", .name = "dead", .min_watts = 1)),
        true);
    add_sensor(bench, counter(bench->other, 1), AT("mem/0"));
    run_check(bench);

    const struct jt_domain_check *cpu = domain_of(bench, "cpu/0");

    assert_bounds(&cpu->energy, (IDLE_WATTS + LOADED_WATTS) * jt_seconds(JT_CHECK_PHASE_NS));
    assert_int_equal(cpu->other_count, JT_COUNT(expected));
    for (size_t i = 0; i < JT_COUNT(expected); i++) {
        assert_string_equal(cpu->others[i].channel->name, expected[i].name);
        assert_int_equal(cpu->others[i].agreement, expected[i].agreement);
    }
    assert_int_equal(domain_of(bench, "mem/0")->other_count, 0);
    assert_contains(text_of(bench), "differs by 2.3 %");
}

static void an_estimate_is_not_checked_and_causes_no_load(void **state)
{
    struct bench *bench = *state;

    sim_build(bench->machine, "vm");
    bench->load_status = -EAGAIN;
    assert_int_equal(run_check(bench)->response, JT_NOT_MEASURED);
    assert_false(bench->check.cycled);
    assert_true(isnan(bench->check.domains->loaded.watts));
    assert_contains(text_of(bench), "the estimate is not a measurement");
}

static void a_load_that_cannot_start_fails_the_check(void **state)
{
    struct bench *bench = *state;

    add_sensor(bench, counter(bench->cpu, 1), AT("cpu/0"));
    bench->load_status = -EAGAIN;
    assert_int_equal(try_check(bench), -EAGAIN);
}

#define bench_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(counters_show_their_period_and_power_at_any_phase),
        cmocka_unit_test(late_readings_give_no_wrong_period),
        bench_test(a_sensor_quicker_than_the_readings_gets_an_upper_bound),
        bench_test(averaged_power_follows),
        bench_test(one_step_is_not_a_period),
        bench_test(only_what_measures_cores_is_blamed_for_not_following),
        bench_test(a_still_counter_is_stuck_unless_its_part_may_be_off),
        bench_test(slow_failing_and_absurd_sensors_are_told_apart),
        bench_test(second_opinions_are_judged_by_their_bounds),
        bench_test(an_estimate_is_not_checked_and_causes_no_load),
        bench_test(a_load_that_cannot_start_fails_the_check),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
