/* NVML's counter is dear to read, so it rests. What does that save, and does any figure suffer? */
#include "gpu/support.h"
#include "library/meter/observer.h"
#include "library/session/session.h"
#include "sim/machines/nvidia.h"

#define IDLE_WATTS 70.0

static uint64_t run_count = 100;

static struct jtap_meter *open_with(struct sim_machine *machine, double interval_seconds)
{
    return open_meter(
        machine, &(struct jtap_options){.sources = "nvml", .interval_seconds = interval_seconds});
}

struct read_count {
    int64_t latest_ns;
    unsigned count;
};

static void count_read(void *context, const struct jt_batch *batch)
{
    struct read_count *reads = context;

    reads->count += batch->relays->best.accumulator->read_ns > reads->latest_ns;
    reads->latest_ns = JT_MAX(reads->latest_ns, batch->relays->best.accumulator->read_ns);
}

/* In 20 s, with an edge so often. */
static unsigned reads_in(struct sim_machine *machine, struct jtap_meter *meter,
                         struct jtap_span *span, double edge_seconds)
{
    struct read_count reads = {sim_now(machine), 0};
    struct jt_observer observer = {.observe = count_read, .context = &reads};

    jt_meter_observe(meter, &observer);
    for (int i = 0; i < 20 / edge_seconds; i++) {
        sim_run(machine, edge_seconds);
        jtap_span_update(span);
    }
    jt_meter_unobserve(meter, &observer);
    return reads.count;
}

static void it_is_read_as_often_as_somebody_looks(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);

    struct jtap_meter *meter = open_with(*state, 0);
    struct jtap_span *span = jtap_span_begin(meter);

    assert_in_range(reads_in(*state, meter, span, 20), 8, 14);
    assert_in_range(reads_in(*state, meter, span, 1), 20, 22);
    assert_in_range(reads_in(*state, meter, span, 0.25), 190, 205);
    assert_in_range(reads_in(*state, meter, span, 20), 24, 32);
    jt_meter_hurry(meter);
    assert_in_range(reads_in(*state, meter, span, 20), 195, 205);
    assert_domain(span, "gpu/0", 100 * 300, 0);
    jtap_span_free(span);
}

/* How many of 20 calls had to read the GPU themselves. Each follows an edge of another span. */
static unsigned waits_of(struct sim_machine *machine, struct jtap_meter *meter,
                         int (*call)(struct jtap_span *), double step_seconds)
{
    struct jtap_span *span = jtap_span_begin(meter), *other = jtap_span_begin(meter);
    struct read_count reads = {0};
    struct jt_observer observer = {.observe = count_read, .context = &reads};

    for (int i = 0; i < 20; i++) {
        sim_run(machine, step_seconds - 0.33);
        jtap_span_update(other);
        sim_run(machine, 0.33);
        reads.latest_ns = sim_now(machine) - 1;
        jt_meter_observe(meter, &observer);
        assert_int_equal(call(span), 0);
        jt_meter_unobserve(meter, &observer);
    }
    assert_domain(span, "gpu/0", 20 * step_seconds * 300, 0);
    jtap_span_free(other);
    jtap_span_free(span);
    return reads.count;
}

static void a_loop_waits_for_it_once_and_rare_readings_leave_it_at_rest(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);

    struct jtap_meter *meter = open_with(*state, 0);
    struct jtap_span *span = jtap_span_begin(meter);

    sim_run(*state, 5);
    assert_int_equal(waits_of(*state, meter, jt_span_lap, 40.0137), 20);
    assert_int_equal(waits_of(*state, meter, jt_span_lap, 5.0137), 1);
    sim_run(*state, 60);
    assert_int_equal(waits_of(*state, meter, jt_span_glance, 5.0137), 1);
    sim_run(*state, 60);
    assert_in_range(reads_in(*state, meter, span, 20), 8, 14);
    jtap_span_free(span);
}

static void an_interval_that_is_asked_for_is_kept(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);

    struct jtap_meter *meter = open_with(*state, 0.1);
    struct jtap_span *span = jtap_span_begin(meter);

    assert_in_range(reads_in(*state, meter, span, 20), 195, 205);
    jtap_span_free(span);
}

/* Tenfold bursts of 50 to 300 ms. */
struct load {
    struct sim_machine *machine;
    double longest_lull, left;
    bool high;
};

static void work(struct load *load, double seconds)
{
    while (seconds > 0) {
        if (load->left <= 0) {
            load->high = !load->high;
            load->left = load->high ? sim_random(load->machine, 0.05, 0.3)
                                    : sim_random(load->machine, 0.5, load->longest_lull);
            sim_part_set_watts(sim_part(load->machine, "gpu0"), IDLE_WATTS * (load->high ? 10 : 1));
        }

        double step = JT_MIN(seconds, load->left);

        sim_run(load->machine, step);
        seconds -= step;
        load->left -= step;
    }
}

struct score {
    double error, bound;
    uint64_t misses;
};

static void add_to_score(struct score *score, struct jtap_span *span, double truth)
{
    const struct jtap_energy *energy = energy_of(span, "gpu/0");

    assert_int_equal(energy->flags & ~(unsigned)JTAP_FLAG_COARSE, 0);
    score->error += fabs(energy->joules - truth);
    score->bound += energy->plus_minus;
    score->misses += fabs(energy->joules - truth) > energy->plus_minus;
}

/* Scores are by pace, resting first, and then for the library's figure and the command's. */
static void try_once(uint64_t seed, double longest_lull, double longest, struct score scores[2][2])
{
    struct load load = {sim_machine_new(seed), longest_lull, .high = true};
    struct jtap_span *spans[2];

    setenv("JOULETAP_SYSROOT", sim_sysroot(load.machine), true);
    sim_nvidia_card(load.machine, 0, SIM_H100, IDLE_WATTS);

    struct jtap_meter *meters[] = {open_with(load.machine, 0), open_with(load.machine, 0.1)};

    work(&load, sim_random(load.machine, 0, 3));
    for (size_t i = 0; i < 2; i++)
        spans[i] = jtap_span_begin(meters[i]);

    double truth = -sim_part_joules(sim_part(load.machine, "gpu0"));

    work(&load, sim_random(load.machine, longest / 8, longest));
    truth += sim_part_joules(sim_part(load.machine, "gpu0"));
    for (size_t i = 0; i < 2; i++) {
        jtap_span_update(spans[i]);
        add_to_score(&scores[i][0], spans[i], truth);
        jt_span_finish(spans[i]);
    }
    work(&load, 0.101);
    for (size_t i = 0; i < 2; i++) {
        jt_span_follow(spans[i]);
        add_to_score(&scores[i][1], spans[i], truth);
        jtap_span_free(spans[i]);
    }
    sim_machine_free(load.machine);
}

static void spans_are_as_good_as_at_the_full_pace(void **state)
{
    uint64_t misses = 0, full_misses = 0, seed = 1;

    (void)state;
    for (int kind = 0; kind < 4; kind++) {
        struct score scores[2][2] = {0};

        for (uint64_t run = 0; run < run_count; run++)
            try_once(seed++, kind % 2 ? 30 : 3, kind / 2 ? 12 : 1.5, scores);
        for (size_t i = 0; i < 2; i++) {
            const struct score *rested = &scores[0][i], *full = &scores[1][i];

            print_message("kind %d: resting, %.2f times the error and %.2f times the bound; "
                          "%d misses against %d\n",
                          kind, rested->error / full->error, rested->bound / full->bound,
                          (int)rested->misses, (int)full->misses);
            assert_true(rested->error <= 1.3 * full->error);
            assert_true(rested->bound <= 1.2 * full->bound);
            misses += rested->misses;
            full_misses += full->misses;
        }
    }
    assert_true(misses <= full_misses + run_count / 50);
}

static void a_counter_that_goes_wrong_while_it_rests_is_caught(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, 300);

    struct measurement run = begin(*state, "nvml", 0);

    sim_run(*state, 5);
    sim_nvml_misreport(*state, 0, SIM_NVML_COUNTER, -300);

    const struct jtap_energy *energy = energy_of(end_after(*state, run, 15), "gpu/0");

    assert_near(energy->joules, 6000, 60);
    assert_true(fabs(energy->joules - 6000) <= energy->plus_minus);
}

static void laps_that_are_shorter_than_an_update_hold_the_truth_and_add_up(void **state)
{
    sim_nvidia_card(*state, 0, SIM_H100, IDLE_WATTS);

    struct jtap_meter *meter = open_with(*state, 0);
    struct load load = {*state, .longest_lull = 0.6};
    struct sim_part *gpu = sim_part(*state, "gpu0");

    sim_run(*state, 1);

    struct jt_session *session = jt_session_begin(meter, &(struct jt_session_config){0});
    double first = sim_part_joules(gpu), sum = 0;
    unsigned misses = 0;

    for (int i = 0; i < 3000; i++) {
        JT_SCRATCH(arena);
        struct jt_summary lap = {0};
        double truth = -sim_part_joules(gpu);

        work(&load, 0.0203);
        truth += sim_part_joules(gpu);
        assert_int_equal(jt_session_lap(session, &lap, &arena), 0);
        assert_true(lap.total.energy.joules >= 0);
        misses += fabs(lap.total.energy.joules - truth) > lap.total.energy.plus_minus;
        sum += lap.total.energy.joules;
    }
    assert_in_range(misses, 0, 30);
    assert_near(sum / (sim_part_joules(gpu) - first), 1, 0.01);
    jt_session_free(session);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        gpu_test(it_is_read_as_often_as_somebody_looks),
        gpu_test(a_loop_waits_for_it_once_and_rare_readings_leave_it_at_rest),
        gpu_test(an_interval_that_is_asked_for_is_kept),
        gpu_test(spans_are_as_good_as_at_the_full_pace),
        gpu_test(laps_that_are_shorter_than_an_update_hold_the_truth_and_add_up),
        gpu_test(a_counter_that_goes_wrong_while_it_rests_is_caught),
    };

    if (argc > 1)
        run_count = strtoull(argv[1], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
