/* The search on measured curves, and on made-up ones that those lack. */
#include "replay.h"

#include "library/base/parse.h"

#include <stdio.h>
#include <stdlib.h>

static const struct replay usual = {.noise = 0.01,
                                    .max_slowdown = 0.05,
                                    .goal = JT_ENERGY,
                                    .budget = JT_MOST_MEASUREMENTS,
                                    .seeds = 5};

static struct sweep sweeps[256];
static size_t sweep_count;

static struct sweep_point *point_of(const char *name, double limit)
{
    struct sweep *sweep = sweeps;

    while (sweep < sweeps + sweep_count && !jt_equal(sweep->name, name))
        sweep++;
    if (sweep == sweeps + sweep_count) {
        assert_true(++sweep_count <= JT_COUNT(sweeps));
        *sweep = (struct sweep){0};
        snprintf(sweep->name, sizeof sweep->name, "%s", name);
    }

    struct sweep_point *point = sweep->points, *end = point + sweep->count;

    while (point < end && point->limit > limit)
        point++;
    if (point == end || point->limit != limit) {
        assert_true(++sweep->count <= JT_COUNT(sweep->points));
        memmove(point + 1, point, (size_t)(end - point) * sizeof *point);
        *point = (struct sweep_point){.limit = limit};
    }
    return point;
}

static void add_run(const char *name, double limit, double seconds, double watts)
{
    struct sweep_point *point = point_of(name, limit);
    double earlier = point->seconds * (double)point->runs++;

    point->watts = (point->watts * earlier + watts * seconds) / (earlier + seconds);
    point->seconds = (earlier + seconds) / (double)point->runs;
}

/* Cuts the line after `name_fields`, and reads the numbers that follow. False for a heading. */
static bool split(char *line, int name_fields, double *numbers, size_t count)
{
    char *comma = line;

    for (int i = 0; i < name_fields; i++)
        assert_non_null(comma = strchr(comma + 1, ','));
    *comma = '\0';

    const char *rest = comma;

    for (size_t i = 0; i < count && rest; i++)
        rest = jt_parse_double(rest + 1, &numbers[i]);
    return rest;
}

static void add_gpu(const char *gpu)
{
    char line[256], name[sizeof sweeps->name];
    double numbers[3]; /* limit, seconds, watts */

    snprintf(name, sizeof name, "sweeps/zeus-%s.csv", gpu);

    FILE *file = fopen(shared_data(name), "re");

    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        if (!split(line, 4, numbers, JT_COUNT(numbers)))
            continue;
        snprintf(name, sizeof name, "%.10s,%.80s", gpu, line);
        add_run(name, numbers[0], numbers[1], numbers[2]);
    }
    fclose(file);
    /* Two points make no curve. */
    for (size_t i = sweep_count; i-- > 0;)
        if (sweeps[i].count < 3)
            sweeps[i] = sweeps[--sweep_count];
}

static void add_cpu(void)
{
    enum {
        CAP,
        PACKAGE,
        CORE,
        GPU,
        DRAM,
        MILLISECONDS,
        NUMBERS
    };
    char line[512];
    double numbers[NUMBERS];

    setenv("SWEEP", shared_data("sweeps/rapl-caps.csv.gz"), true);

    FILE *file = popen("gzip -dc \"$SWEEP\"", "re"); /* NOLINT(cert-env33-c) */

    assert_non_null(file);
    while (fgets(line, sizeof line, file)) {
        /* Where a counter wrapped, the joules are negative. */
        if (!split(line, 2, numbers, NUMBERS) || numbers[PACKAGE] < 0 || numbers[DRAM] < 0)
            continue;

        double seconds = numbers[MILLISECONDS] / 1000;

        add_run(line, numbers[CAP] < 0 ? INFINITY : numbers[CAP], seconds,
                (numbers[PACKAGE] + numbers[DRAM]) / seconds);
    }
    assert_int_equal(pclose(file), 0);
}

/* Power falls in even steps, and time rises ever faster, to `1 + slowdown`. */
static void add_smooth(size_t rungs, double slowdown, double power_saved)
{
    char name[16];

    snprintf(name, sizeof name, "%zu", sweep_count);
    for (size_t rung = 0; rung <= rungs; rung++) {
        double part = (double)rung / (double)rungs;

        add_run(name, -part, 1 + slowdown * part * part, 1 - power_saved * part);
    }
}

static struct score replay_honestly(const char *title, const struct replay *replay)
{
    struct score score = replay_all(title, replay, sweeps, sweep_count);

    assert_true(score.false_saving + score.too_slow < 0.05);
    assert_true(score.missed_interval < 0.05);
    return score;
}

static int forget_sweeps(void **state)
{
    (void)state;
    sweep_count = 0;
    return 0;
}

static void add_development_gpus(void)
{
    add_gpu("v100");
    add_gpu("a40");
}

/* The search's rules and constants were fixed without a look at these. Keep it so. */
static void add_held_out_gpus(void)
{
    add_gpu("p100");
    add_gpu("rtx6000");
}

static void gpus_come_near_their_best_in_few_settings(void **state)
{
    add_development_gpus();
    replay_honestly("V100 and A40", &usual);
    forget_sweeps(state);
    add_held_out_gpus();
    replay_honestly("P100 and RTX 6000", &usual);
    add_development_gpus();
    assert_int_equal(sweep_count, 217);

    struct score score = replay_honestly("all four GPUs", &usual);

    assert_true(score.near_best >= 0.95);
    assert_in_range(score.median_settings, 2, 5);
}

static void cpus_come_near_their_best_in_few_settings(void **state)
{
    (void)state;
    add_cpu();
    assert_int_equal(sweep_count, 209);
    assert_true(replay_honestly("RAPL", &usual).near_best >= 0.95);
}

static void hard_conditions_cost_savings_but_not_honesty(void **state)
{
    const struct {
        const char *title;
        struct replay replay;
        double near_best;
    } rows[] = {
        {"30 runs", {0.01, 0, 0.05, JT_ENERGY, 30, 2}, 0.6},
        {"100 runs", {0.01, 0, 0.05, JT_ENERGY, 100, 2}, 0.92},
        {"3 % noise", {0.03, 0, 0.05, JT_ENERGY, JT_MOST_MEASUREMENTS, 1}, 0.7},
        {"0.2 % drift a run", {0.01, 0.002, 0.05, JT_ENERGY, JT_MOST_MEASUREMENTS, 2}, 0.93},
        {"any slowdown", {0.01, 0, 10, JT_ENERGY, JT_MOST_MEASUREMENTS, 2}, 0.95},
        {"EDP, any slowdown", {0.01, 0, 10, JT_ENERGY_DELAY, JT_MOST_MEASUREMENTS, 2}, 0.93},
    };

    (void)state;
    add_development_gpus();
    add_held_out_gpus();
    for (size_t i = 0; i < JT_COUNT(rows); i++)
        assert_true(replay_honestly(rows[i].title, &rows[i].replay).near_best >= rows[i].near_best);
}

/* Here some rung is always close to the greatest slowdown that is allowed. */
static void a_fine_ladder_seldom_breaks_the_slowdown(void **state)
{
    (void)state;
    for (int i = 0; i < 100; i++)
        add_smooth(JT_MOST_RUNGS, 0.1 + 0.01 * i, 0.6);
    assert_true(replay_honestly("smooth curves", &usual).near_best >= 0.85);
}

static void a_limit_that_does_nothing_seldom_seems_to_save(void **state)
{
    struct replay replay = usual;

    (void)state;
    add_smooth(JT_MOST_RUNGS, 0, 0);
    replay.seeds = 300;
    replay_honestly("no effect", &replay);
    replay.drift = -0.002;
    replay_honestly("no effect, and a machine that gets quicker", &replay);
    replay.noise = 0.1;
    replay.budget = 30;
    replay_honestly("no effect, 10 % noise and 30 runs", &replay);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(gpus_come_near_their_best_in_few_settings, forget_sweeps),
        cmocka_unit_test_setup(cpus_come_near_their_best_in_few_settings, forget_sweeps),
        cmocka_unit_test_setup(hard_conditions_cost_savings_but_not_honesty, forget_sweeps),
        cmocka_unit_test_setup(a_fine_ladder_seldom_breaks_the_slowdown, forget_sweeps),
        cmocka_unit_test_setup(a_limit_that_does_nothing_seldom_seems_to_save, forget_sweeps),
    };

    return cmocka_run_group_tests_name("sweeps", tests, NULL, NULL);
}
