/*
 * How often the bound holds, for each way that a slow sensor's readings come and each load that is
 * hard on it. `test_routes N` tries N runs of each, and prints the figures for docs/model.md.
 */
#include "node.h"

#include "library/base/parse.h"
#include "library/model/witness.h"

#include <stdlib.h>

#define IDLE_WATTS 30.0

static uint64_t run_count = 400;
static struct sim_machine *dice;

struct route {
    const char *name;
    struct sim_sensor_spec sensor;
    bool slow, served;
    bool rests;          /* as NVIDIA's counter does, beside its power reading */
    double load_period;  /* seconds; of a load that is in step with the polling */
    double steady_bound; /* the most, on average, in seconds' worth of a long steady load */
};

enum load {
    STEADY,
    BURSTS,
    RARE_BURSTS,
    IN_STEP,
    LOAD_COUNT
};

struct run {
    const struct route *route;
    enum load load;
    struct node *node;
    struct sim_part *part;
    bool high;
    double phase_left; /* seconds */
};

static void change_phase(struct run *run)
{
    run->high = !run->high && run->load != STEADY;
    if (run->load == IN_STEP)
        run->phase_left = run->route->load_period / 2;
    else if (run->high)
        run->phase_left = sim_random(dice, 0.05, 0.3);
    else
        run->phase_left = sim_random(dice, 0.5, run->load == BURSTS ? 3 : 30);
    sim_part_set_watts(run->part, IDLE_WATTS * (!run->high ? 1 : run->load == IN_STEP ? 3 : 10));
}

static void work(struct run *run, double seconds)
{
    while (seconds > 0) {
        double step = JT_MIN(seconds, run->phase_left);

        sim_run(run->node->machine, step);
        seconds -= step;
        if ((run->phase_left -= step) <= 0)
            change_phase(run);
    }
}

static struct jtap_meter *open_route(struct run *run)
{
    static const struct jtap_source *const public_table[] = {&jt_public_live_source, NULL};
    struct sim_machine *machine = run->node->machine;
    struct sim_sensor_spec spec = run->route->sensor;

    spec.parts[0] = run->part = sim_part_new(machine, "part", IDLE_WATTS);
    spec.unit = 1e-3;
    (run->route->slow ? sim_slow_channel : sim_channel)(
        machine, sim_sensor_new(machine, &spec),
        &(struct jtap_channel_spec){
            .domain = "cpu/0", .min_watts = 1, .traits = run->route->rests ? JT_TRAIT_DEAR : 0});
    if (run->route->rests) {
        spec.power = true;
        spec.window_ns = spec.period_ns / 4;
        sim_slow_channel(machine, sim_sensor_new(machine, &spec),
                         &(struct jtap_channel_spec){.name = "power", .domain = "cpu/0"});
        run->node->plan.interval_ns = 0;
    }
    run->high = true;
    change_phase(run);
    if (run->route->served)
        reopen_sensors(run->node);
    work(run, sim_random(dice, 1, 31));
    return sim_meter_with(
        machine, &(struct jt_meter_config){.options.sources = run->route->served ? "" : NULL,
                                           .sources = run->route->served ? public_table : NULL});
}

/* The library's figure comes at once; the command's after the next update. */
struct score {
    uint64_t blind; /* runs whose bursts all fell between samples: to any reader, a steady load */
    uint64_t misses[2];
    double bound_seconds[2];
    double worst_seconds, error_seconds; /* errors, as time at the mean power */
};

static void try_once(const struct route *route, enum load load, double seconds, struct score *score)
{
    void *node;

    assert_int_equal(node_set_up(&node), 0);

    struct run run = {route, load, node, NULL, false, 0};
    struct jtap_span *span = jtap_span_begin(open_route(&run));
    double truth = -sim_part_joules(run.part);

    work(&run, seconds);
    truth += sim_part_joules(run.part);
    jt_span_finish(span);

    bool blind = route->sensor.power && jtap_span_total(span)->watts < 1.001 * IDLE_WATTS &&
                 route->sensor.window_ns == 0 && truth > 1.001 * IDLE_WATTS * seconds;

    score->blind += blind;
    for (int followed = 0; followed < 2; followed++) {
        const struct jtap_energy *energy = jtap_span_total(span);

        assert_int_equal(energy->flags & ~(unsigned)JTAP_FLAG_COARSE, 0);
        score->misses[followed] += !blind && !(fabs(energy->joules - truth) <= energy->plus_minus);
        score->bound_seconds[followed] += energy->plus_minus / truth * seconds / (double)run_count;
        if (!followed) {
            double error = fabs(energy->joules / truth - 1) * seconds;

            score->worst_seconds = JT_MAX(score->worst_seconds, error);
            score->error_seconds += error / (double)run_count;
            work(&run, 0.2);
            jt_span_follow(span);
        }
    }
    jtap_span_free(span);
    node_tear_down(&node);
}

static void the_bound_holds(void **state)
{
    static const char *const loads[] = {"steady", "bursts", "rare bursts", "in step"};
    static const double lengths[] = {1.1, 2.5, 10, 40};
    const struct route *route = *state;

    for (enum load load = STEADY; load < LOAD_COUNT; load++) {
        for (size_t i = 0; i + 1 < JT_COUNT(lengths); i++) {
            struct score score = {0};

            for (uint64_t run = 0; run < run_count; run++)
                try_once(route, load, sim_random(dice, lengths[i], lengths[i + 1]), &score);
            print_message("%-12s %4.1f to %4.1f s: %6.2f %% and %6.2f %% inside, %4.1f %% blind; "
                          "bounds of %.2f and %.2f s; errors of %.2f s, at most %.2f\n",
                          loads[load], lengths[i], lengths[i + 1],
                          100 - 100.0 * (double)score.misses[0] / (double)run_count,
                          100 - 100.0 * (double)score.misses[1] / (double)run_count,
                          100.0 * (double)score.blind / (double)run_count, score.bound_seconds[0],
                          score.bound_seconds[1], score.error_seconds, score.worst_seconds);
            if (route->rests && load == STEADY)
                assert_true(score.worst_seconds < 0.02);
            assert_true(JT_MAX(score.misses[0], score.misses[1]) <= run_count / 200);
            assert_true(score.bound_seconds[0] <=
                        (load == STEADY && lengths[i] >= 10 ? 1 : 50) * route->steady_bound);
        }
    }
}

int main(int argc, char **argv)
{
    const int64_t ms = JT_MILLISECOND;
    struct route routes[] = {
        {"a 100 ms counter", {.period_ns = 100 * ms}, false, false, false, 0.1, 0.201},
        {"the same on its own thread", {.period_ns = 100 * ms}, true, false, false, 0.1, 0.201},
        {"the service", {.period_ns = ms}, false, true, false, 0.1, 0.22},
        {"the service, of a 100 ms counter",
         {.period_ns = 100 * ms},
         false,
         true,
         false,
         0.1,
         0.42},
        {"the service, of one that rests", {.period_ns = 100 * ms}, true, true, true, 0.1, 2.6},
        {"the same, out of step with the service",
         {.period_ns = 93 * ms},
         true,
         true,
         true,
         0.1,
         2.6},
        {"samples of a quick sensor",
         {.period_ns = ms, .power = true},
         false,
         false,
         false,
         0.1,
         0.205},
        {"a meter's means over 1 s",
         {.period_ns = 1000 * ms, .window_ns = 1000 * ms, .power = true},
         true,
         false,
         false,
         1,
         4.4},
        /* It samples by its own clock, with which no load of ours is in step. */
        {"a meter's moments every second",
         {.period_ns = 1000 * ms, .power = true},
         true,
         false,
         false,
         0.618,
         2.3},
    };
    struct CMUnitTest tests[JT_COUNT(routes)];

    if (argc > 1 && !jt_parse_u64(argv[1], &run_count))
        return 2;
    for (size_t i = 0; i < JT_COUNT(routes); i++)
        tests[i] = (struct CMUnitTest){routes[i].name, the_bound_holds, NULL, NULL, &routes[i]};
    dice = sim_machine_new(1);

    int failed = cmocka_run_group_tests(tests, NULL, NULL);

    sim_machine_free(dice);
    return failed;
}
