/* Windows, steps, levels and shares, against the simulator's truth. */
#include "machines.h"
#include "support/channels.h"

#include <errno.h>

static double true_joules(const struct node *node)
{
    return sim_part_joules(node->cpu) + sim_part_joules(node->memory) + sim_part_joules(node->gpu);
}

static double watts_of(const struct jt_step *step, size_t domain)
{
    return step->joules[domain] / jt_seconds(step->to_ns - step->from_ns);
}

static void a_window_has_the_figures_of_its_own_time(void **state)
{
    static const char *const watched[] = {"sim:mem/0", NULL};
    struct node node = node_new(*state, 0.01);
    struct recording recording = recording_begin(*state, node.meter, watched);

    sim_part_set_watts(node.cpu, 400);
    recording_run(&recording, 2);
    sim_part_set_watts(node.cpu, 50);

    double truth = -true_joules(&node);

    recording_run(&recording, 2);
    sim_part_set_watts(node.cpu, 150);
    recording_run(&recording, 1);
    truth += true_joules(&node);
    sim_part_set_watts(node.cpu, 300);
    recording_run(&recording, 2);
    recording_end(&recording);

    struct jt_walk *walk = open_walk(
        recording.path, (struct jt_walk_options){.from_ns = 2 * JT_SECOND, .to_ns = 5 * JT_SECOND});
    const struct jt_summary *summary = summary_of(walk);
    const struct jtap_energy *cpu = &summary->domains[domain_index(walk, "cpu/0")].energy;

    assert_near(summary->seconds, 3, 1e-9);
    assert_near(summary->excerpt.from_seconds, 2, 1e-9);
    assert_true(summary->excerpt.windowed && !summary->excerpt.truncated);
    assert_bounds(&summary->total.energy, truth);
    assert_bounds(cpu, 250);
    assert_near(cpu->plus_minus, 0, 1);
    assert_near(cpu->peak_watts, 150, 3);
    assert_near(summary->channels[0].energy.joules, 30, 0.01);
    assert_true(isnan(summary->activity.user_seconds));
    jt_walk_close(walk);

    walk = open_walk(recording.path, (struct jt_walk_options){.to_ns = 60 * JT_SECOND});
    assert_false(summary_of(walk)->excerpt.windowed);
    jt_walk_close(walk);
    walk = open_walk(recording.path, (struct jt_walk_options){.from_ns = 8 * JT_SECOND});
    assert_null(jt_walk_summary(walk));
    assert_contains(jtap_last_error(), "no readings from 8.000 s on");
    jt_walk_close(walk);
    recording_free(&recording);
}

/* Readings are 100 ms apart, and the power rises to 300 W at 0.7 s. */
static void a_window_between_readings_is_the_time_given(void **state)
{
    static const double windows[][3] = {
        {0.51, 0.59, 8}, {0.25, 0.93, 45 + 69}, {0, 0.05, 5}, {1.41, 1.44, 9}, {0.65, 1.45, 230}};
    struct node node = node_new(*state, 0.1);
    struct recording recording = recording_begin(*state, node.meter, NULL);

    recording_run(&recording, 0.7);
    sim_part_set_watts(node.cpu, 300);
    recording_run(&recording, 0.75);
    recording_end(&recording);
    for (size_t i = 0; i < JT_COUNT(windows); i++) {
        struct jt_walk_options options = {JT_STEP, llround(windows[i][0] * 1e9),
                                          .to_ns = llround(windows[i][1] * 1e9)};
        struct jt_walk *walk = open_walk(recording.path, options);
        size_t cpu = domain_index(walk, "cpu/0");
        int64_t reached_ns = options.from_ns;
        double joules = 0;

        for (struct jt_item item; jt_walk_next(walk, &item) > 0; reached_ns = item.step.to_ns) {
            assert_int_equal(item.step.from_ns, reached_ns);
            joules += item.step.joules[cpu];
        }
        assert_int_equal(reached_ns, options.to_ns);

        const struct jt_summary *summary = summary_of(walk);
        const struct jtap_energy *energy = &summary->domains[cpu].energy;

        assert_near(summary->excerpt.from_seconds, windows[i][0], 1e-9);
        assert_near(summary->seconds, windows[i][1] - windows[i][0], 1e-9);
        assert_bounds_within(energy, windows[i][2], 0.4);
        assert_near(energy->joules, joules, 1e-9);
        /* All of the energy between two readings could lie on either side of an edge. */
        assert_in_range(energy->plus_minus, 4, 60);
        jt_walk_close(walk);
    }
    recording_free(&recording);
}

static void a_steady_power9_is_a_flat_line(void **state)
{
    static const char *const watched[] = {"hwmon:*.energy1_input", NULL};

    sim_build(*state, "power9");

    struct recording recording = recording_begin(*state, open_meter(*state, NULL), watched);
    int steps = 0, levels = 0;

    recording_run(&recording, 30);
    recording_end(&recording);

    struct jt_walk *walk =
        open_walk(recording.path, (struct jt_walk_options){.wanted = JT_STEP | JT_LEVEL});
    double first_level = 0;

    for (struct jt_item item; jt_walk_next(walk, &item) > 0;) {
        if (item.kind == JT_STEP) {
            assert_near(watts_of(&item.step, jt_walk_description(walk)->tree.domain_count), 2025,
                        5);
            steps++;
        } else if (item.level.series == 0) {
            first_level = levels++ ? first_level : item.level.value;
            assert_near(item.level.value, first_level, 0.005 * first_level);
        }
    }
    assert_int_equal(steps, 300);
    assert_in_range(levels, 55, 60);
    assert_true(first_level > 10);
    jt_walk_close(walk);
    recording_free(&recording);
}

/* The GPU's counter moves at one tick in a hundred, by a hundred ticks' energy. */
static void steps_show_the_true_power_of_fast_and_slow_sensors(void **state)
{
    struct node node = node_new(*state, 0.001);

    sim_run(*state, 0.33);

    struct recording recording = recording_begin(*state, node.meter, NULL);

    recording_run(&recording, 1);
    sim_part_set_watts(node.cpu, 300);
    recording_run(&recording, 1.0105);

    const struct jtap_energy *live = &recording_end(&recording)->total.energy;
    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){.wanted = JT_STEP});
    size_t cpu = domain_index(walk, "cpu/0"), gpu = domain_index(walk, "gpu/0"), count = 0;
    int64_t reached_ns = 0;
    double joules = 0;

    for (struct jt_item item; jt_walk_next(walk, &item) > 0; count++) {
        const struct jt_step *step = &item.step;

        assert_int_equal(step->from_ns, reached_ns);
        assert_false(step->incomplete);
        if (step->from_ns != JT_SECOND && step->to_ns <= 2 * JT_SECOND)
            assert_near(watts_of(step, cpu), step->to_ns <= JT_SECOND ? 100 : 300, 0.01);
        assert_near(watts_of(step, gpu), 200, 10);
        reached_ns = step->to_ns;
        joules += step->joules[jt_walk_description(walk)->tree.domain_count];
    }
    assert_int_equal(count, 2011);
    assert_near(jt_seconds(reached_ns), live->seconds, 1e-9);
    assert_bounds(live, joules);
    assert_near(joules, 100 + 303.15 + 2.0105 * 210, 2);
    jt_walk_close(walk);
    recording_free(&recording);
}

/* Longer than steps can wait. */
static void an_outage_is_unknown_and_a_fallback_takes_over(void **state)
{
    struct node node = node_new(*state, 0.001);
    struct recording recording = recording_begin(*state, node.meter, NULL);

    recording_run(&recording, 1);
    sim_sensor_fail(node.memory_samples, -EIO);
    sim_sensor_fail(node.cpu_counter, -EIO);
    recording_run(&recording, 20);
    sim_sensor_fail(node.memory_samples, 0);
    recording_run(&recording, 1);
    recording_end(&recording);

    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){.wanted = JT_STEP});
    size_t cpu = domain_index(walk, "cpu/0"), memory = domain_index(walk, "mem/0");
    double cpu_joules = 0, unknown_seconds = 0;

    for (struct jt_item item; jt_walk_next(walk, &item) > 0;) {
        const struct jt_step *step = &item.step;

        cpu_joules += isnan(step->joules[cpu]) ? 0 : step->joules[cpu];
        assert_true(step->joules[jt_walk_description(walk)->tree.domain_count] > 0);
        if (isnan(step->joules[memory])) {
            assert_true(step->incomplete);
            unknown_seconds += jt_seconds(step->to_ns - step->from_ns);
        } else {
            assert_near(watts_of(step, memory), 10, 0.01);
        }
    }
    assert_near(unknown_seconds, 20, 0.02);
    assert_near(cpu_joules, 2200, 2);
    jt_walk_close(walk);
    recording_free(&recording);
}

static void steps_follow_the_summary_where_parts_stand_in_for_a_whole(void **state)
{
    add_counter(*state, "cpu/0", 5, 0);
    add_counter(*state, "cpu/0/cores", 48, 0);

    struct recording recording = recording_begin(*state, open_meter(*state, NULL), NULL);
    double joules = 0;

    recording_run(&recording, 2);
    recording_end(&recording);

    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){.wanted = JT_STEP});

    for (struct jt_item item; jt_walk_next(walk, &item) > 0;)
        joules += item.step.joules[jt_walk_description(walk)->tree.domain_count];
    assert_near(joules, 96, 0.1);
    assert_near(summary_of(walk)->total.energy.joules, 96, 0.1);
    jt_walk_close(walk);
    recording_free(&recording);
}

/* A region may have been charged from the counter, before the disagreement showed. */
static void a_regions_bound_covers_a_contradicted_counter(void **state)
{
    const struct sim_sensor_spec power = {.parts = {sim_part_new(*state, "sampled", 200)},
                                          .period_ns = 100 * JT_MILLISECOND,
                                          .unit = 1e-3,
                                          .power = true};

    add_counter(*state, "gpu/0", 30, 0);
    sim_channel(
        *state, sim_sensor_new(*state, &power),
        &(struct jtap_channel_spec){.name = "power", .domain = "gpu/0", .point = JTAP_POINT_DC});

    struct recording recording = recording_begin(*state, open_meter(*state, NULL), NULL);

    run_with_regions(&recording, 30);
    recording_end(&recording);

    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){0});
    const struct jtap_energy *outer =
        &summary_of(walk)->regions.list[0].domains[domain_index(walk, "gpu/0")].energy;

    assert_near(outer->joules, 90, 0.01);
    assert_in_range(outer->plus_minus, 600 - 90, 1000);
    assert_true(outer->flags & JTAP_FLAG_CONTRADICTED);
    jt_walk_close(walk);
    recording_free(&recording);
}

static void steps_are_joined_on_request(void **state)
{
    struct node node = node_new(*state, 0.01);
    struct recording recording = recording_begin(*state, node.meter, NULL);
    int count = 0;

    recording_run(&recording, 10);
    recording_end(&recording);

    struct jt_walk *walk =
        open_walk(recording.path, (struct jt_walk_options){.wanted = JT_STEP,
                                                           .from_ns = 2 * JT_SECOND,
                                                           .to_ns = 8 * JT_SECOND,
                                                           .step_ns = JT_SECOND / 2});

    for (struct jt_item item; jt_walk_next(walk, &item) > 0; count++) {
        assert_int_equal(item.step.from_ns, (4 + count) * JT_SECOND / 2);
        assert_near(item.step.joules[domain_index(walk, "cpu/0")], 50, 0.01);
    }
    assert_int_equal(count, 12);
    assert_true(jt_walk_progress(walk) == 1);
    jt_walk_close(walk);
    recording_free(&recording);
}

static void write_activity(struct sim_machine *machine, int busy, int idle, int switches,
                           int free_kb)
{
    sim_write(machine, "/proc/stat", "cpu  %d 0 0 %d 0 0 0 0 0 0\nctxt %d\n", busy, idle, switches);
    sim_write(machine, "/proc/meminfo", "MemTotal: 1000 kB\nMemAvailable: %d kB\n", free_kb);
}

static void levels_give_activity_rates_and_gauges(void **state)
{
    static const char *const watched[] = {"procstat:ctxt", "meminfo:MemAvailable", NULL};
    static const double expected[] = {2000, 600 * 1024, 75, 400 * 1024};
    size_t counts[JT_COUNT(expected)] = {0};

    write_activity(*state, 5000, 5000, 0, 600);

    struct jtap_meter *meter = open_meter(*state, NULL);
    struct recording recording = recording_begin(*state, meter, watched);

    for (int round = 1; round <= 8; round++) {
        write_activity(*state, 5000 + 75 * round, 5000 + 25 * round, 1000 * round, 600);
        sim_run(*state, 0.5);
        jt_session_flush(recording.session);
    }
    recording_end(&recording);

    struct jt_walk *walk = open_walk(
        recording.path,
        (struct jt_walk_options){.wanted = JT_LEVEL, .from_ns = JT_SECOND, .to_ns = 3 * JT_SECOND});

    assert_string_equal(jt_walk_description(walk)->series[2].info.name, JT_SERIES_CPU_BUSY);
    assert_string_equal(jt_walk_description(walk)->series[3].info.name, JT_SERIES_MEMORY_USED);
    for (struct jt_item item; jt_walk_next(walk, &item) > 0; counts[item.level.series]++)
        assert_near(item.level.value, expected[item.level.series], 1e-6);
    for (size_t i = 0; i < JT_COUNT(counts); i++)
        assert_int_equal(counts[i], 4);
    assert_int_equal(summary_of(walk)->channel_count, 2);
    assert_near(summary_of(walk)->channels[0].value, 4000, 1e-6);
    assert_near(summary_of(walk)->channels[1].mean, 600 * 1024, 1e-6);
    jt_walk_close(walk);
    recording_free(&recording);
}

static void shares_and_events_are_cut_to_the_window(void **state)
{
    struct node node = node_new(*state, 0.01);
    struct recording recording = recording_begin(*state, node.meter, NULL);
    double joules[2] = {0};
    uint64_t calls = 0;
    int events = 0;

    run_with_regions(&recording, 30);
    recording_end(&recording);

    struct jt_walk *walk =
        open_walk(recording.path, (struct jt_walk_options){.wanted = JT_SHARE | JT_TRACE,
                                                           .from_ns = 1050 * JT_MILLISECOND,
                                                           .to_ns = 2050 * JT_MILLISECOND});

    for (struct jt_item item; jt_walk_next(walk, &item) > 0;) {
        if (item.kind == JT_SHARE) {
            joules[item.share.region] +=
                item.share.joules[jt_walk_description(walk)->tree.domain_count];
            calls += item.share.calls;
            continue;
        }
        assert_int_equal(item.trace.at_ns, (1100 + events++ / 2 * 100) * JT_MILLISECOND);
        assert_int_equal(item.trace.pid, 70);
        assert_int_equal(item.trace.tid, 70 + item.trace.region);
        assert_int_equal(item.trace.begins, item.trace.region == 0);
    }
    assert_near(joules[0], 30, 1e-9);
    assert_near(joules[1], 60, 1e-9);
    assert_int_equal(calls, 80);
    assert_int_equal(events, 20);
    assert_string_equal(jt_walk_region(walk, 1)->unit, "item");
    assert_string_equal(jt_walk_region(walk, jt_walk_region(walk, 1)->parent)->name, "outer");
    assert_null(jt_walk_region(walk, 2));
    jt_walk_close(walk);
    recording_free(&recording);
}

/* Measuring begins 1 s early and ends 2 s late, which only a keeper can know. */
static void time_outside_the_command_is_allowed_for(void **state)
{
    static const double watts[][2] = {{100, 100}, {400, 20}, {20, 400}}; /* inside, outside */
    struct node node = node_new(*state, 0.01);

    for (size_t i = 0; i < 2 * JT_COUNT(watts); i++) {
        struct recording recording = recording_begin(*state, node.meter, NULL);
        bool end_is_known = i % 2;

        sim_part_set_watts(node.cpu, watts[i / 2][1]);
        recording_run(&recording, 1);
        sim_part_set_watts(node.cpu, watts[i / 2][0]);

        int64_t began_ns = sim_now(*state), ended_ns = began_ns + 100 * JT_SECOND;
        struct jt_lifetime lifetime = {{began_ns, began_ns}, {ended_ns, ended_ns}};
        double truth = -true_joules(&node);

        recording_run(&recording, 100);
        truth += true_joules(&node);
        sim_part_set_watts(node.cpu, watts[i / 2][1]);
        recording_run(&recording, 2);
        if (!end_is_known)
            lifetime.ended = (struct jt_moment){ended_ns - JT_SECOND, sim_now(*state)};
        jt_session_note_command(recording.session, &lifetime, NULL);

        const struct jtap_energy *live = &recording_end(&recording)->total.energy;
        struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){0});
        const struct jtap_energy *recorded = &summary_of(walk)->total.energy;

        assert_near(live->seconds, end_is_known ? 100 : 100.5, 1e-6);
        assert_near(live->joules, truth, JT_MIN(live->plus_minus, truth / 10));
        assert_near(live->plus_minus, 0, 4 * 7500); /* the parts have no ratings */
        assert_true(recorded->joules == live->joules && recorded->plus_minus == live->plus_minus);
        jt_walk_close(walk);
        recording_free(&recording);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_window_has_the_figures_of_its_own_time),
        machine_test(a_window_between_readings_is_the_time_given),
        machine_test(a_steady_power9_is_a_flat_line),
        machine_test(steps_show_the_true_power_of_fast_and_slow_sensors),
        machine_test(an_outage_is_unknown_and_a_fallback_takes_over),
        machine_test(time_outside_the_command_is_allowed_for),
        machine_test(steps_follow_the_summary_where_parts_stand_in_for_a_whole),
        machine_test(a_regions_bound_covers_a_contradicted_counter),
        machine_test(steps_are_joined_on_request),
        machine_test(levels_give_activity_rates_and_gauges),
        machine_test(shares_and_events_are_cut_to_the_window),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
