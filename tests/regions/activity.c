/* Energy goes to who was active: the rules of docs/regions.md, at a steady 220 W. */
#include "rig.h"

static int set_up(void **state)
{
    struct rig *rig = *state = rig_new(1);

    rig->knows_cpu_time = true;
    sim_part_set_watts(rig->cpu, 220);
    rig_add_counter(rig, JT_MILLISECOND);
    rig_start(rig, 0.1, false);
    return 0;
}

static int tear_down(void **state)
{
    rig_free(*state);
    return 0;
}

#define assert_joules(rig, path, expected) \
    assert_near(rig_region(rig, path)->total.energy.joules, expected, 0.5)

static void sleeping_children_take_nothing(struct rig *rig, double parents_cpus)
{
    for (int i = 0; i < 4; i++) {
        struct jt_marker *child = rig_process(rig);

        rig_begin(rig, child, "load");
        rig_end(rig, child, "load");
    }
    rig_busy(rig, rig->main, parents_cpus);
    rig_pass(rig, 0.2);
    rig_call(rig, "step", 1, 220);
    rig_finish(rig);
    assert_joules(rig, "step", 220);
}

static void a_parent_that_computes_has_it_all(void **state)
{
    sleeping_children_take_nothing(*state, 1);
}

static void a_parent_that_waits_is_charged_for_the_wait(void **state)
{
    sleeping_children_take_nothing(*state, 0.05);
}

static void a_sleeping_thread_does_not_prolong_the_region_that_began_it(void **state)
{
    struct rig *rig = *state;

    rig_busy(rig, rig->main, 1);
    rig_begin(rig, rig->main, "setup");
    rig_begin(rig, rig_thread(rig, rig->main), "watch");
    rig_pass(rig, 0.1);
    rig_end(rig, rig->main, "setup");
    rig_call(rig, "solve", 0.9, 220);
    rig_finish(rig);
    assert_near(rig_region(rig, "setup")->seconds, 0.1, 1e-3);
    assert_near(rig_region(rig, "setup/watch")->seconds, 1, 1e-3);
    assert_joules(rig, "setup", 22);
    assert_joules(rig, "solve", 198);
}

static void processes_get_parts_by_their_cpu_time(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *wide = rig_process(rig), *unmarked = rig_process(rig);

    rig_busy(rig, rig->main, 1);
    rig_busy(rig, wide, 2); /* with a thread that does not mark */
    rig_busy(rig, unmarked, 1);
    rig_pass(rig, 0.2);
    rig_begin(rig, wide, "two");
    rig_call(rig, "one", 2, 220);
    rig_finish(rig);
    assert_joules(rig, "one", 110);
    assert_joules(rig, "two", 220);
    assert_near(rig->regions.outside.total.energy.watts, 220, 1);
}

static void what_running_leaves_goes_to_those_that_wait(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *other = rig_process(rig);

    rig_busy(rig, other, 0.4);
    rig_pass(rig, 0.2);
    rig_begin(rig, other, "poll");
    rig_call(rig, "read", 1, 220);
    rig_finish(rig);
    assert_joules(rig, "poll", 220 * (0.4 + 0.6 * 0.6 / 1.6));
    assert_joules(rig, "read", 220 * 0.6 / 1.6);
}

static void workers_between_their_regions_count_for_the_main_threads(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *worker = rig_thread(rig, rig->main);

    rig_busy(rig, worker, 1);
    rig_pass(rig, 0.2);
    rig_begin(rig, rig->main, "solve");
    rig_begin(rig, worker, "sweep");
    rig_pass(rig, 1);
    rig_end(rig, worker, "sweep");
    rig_pass(rig, 2);
    rig_end(rig, rig->main, "solve");
    rig_finish(rig);
    assert_joules(rig, "solve/sweep", 220);
    assert_joules(rig, "solve", 660);
}

static void threads_that_end_between_ticks_count_once(void **state)
{
    struct rig *rig = *state;

    rig_pass(rig, 0.2);
    rig_begin(rig, rig->main, "serve");
    for (int i = 0; i < 1000; i++) {
        struct jt_marker *worker = rig_thread(rig, rig->main);

        rig_busy(rig, worker, 1);
        rig_begin(rig, worker, "task");
        rig_pass(rig, 0.0009);
        rig_end(rig, worker, "task");
        rig_busy(rig, worker, 0);
        rig_exit_thread(rig, worker);
        rig_pass(rig, 0.0001);
    }
    rig_end(rig, rig->main, "serve");
    rig_finish(rig);
    /* The remaining tenth is split between those that waited, which is the main thread alone. */
    assert_joules(rig, "serve/task", 198);
    assert_joules(rig, "serve", 220);
}

static void a_sleeper_takes_nothing_from_those_that_wait_for_a_cpu(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *sleeper = rig_process(rig), *rival = rig_process(rig);

    rig_starved(rig, rig->main, 0.2);
    rig_starved(rig, rival, 0.2);
    rig_pass(rig, 0.2);
    rig_begin(rig, sleeper, "sleep");
    rig_begin(rig, rival, "rival");
    rig_call(rig, "step", 1, 220);
    rig_finish(rig);
    assert_joules(rig, "sleep", 0);
    assert_joules(rig, "step", 110);
    assert_joules(rig, "rival", 110);
}

static struct jt_cpu_spent spent;

static struct jt_cpu_spent tell_spent(int pid, int tid)
{
    (void)pid;
    (void)tid;
    return spent;
}

/* The milliseconds of waiting that count, of a further gap in which the kernel tells of these. */
static double counted_wait(struct jt_cpu_gauge *gauge, int gap, int ran, int queued, int turns)
{
    spent.ran_ns += ran * JT_MILLISECOND;
    spent.queued_ns += queued * JT_MILLISECOND;
    spent.turns += turns;
    jt_cpu_gauge_update(gauge, tell_spent, 1, gauge->at_ns + gap * JT_MILLISECOND);
    return gauge->queued * gap;
}

static void the_waits_of_one_that_only_wakes_do_not_count(void **state)
{
    struct jt_cpu_gauge gauge = {.pid = 1, .tid = 1, .cpus = -1};

    (void)state;
    counted_wait(&gauge, 100, 0, 0, 0);
    assert_near(counted_wait(&gauge, 100, 2, 60, 40), 0, 1e-9);
    assert_near(counted_wait(&gauge, 10, 0, 9, 1), 0, 1e-9);

    /* It computes. The kernel tells of a wait of 20 ms when that is over, and of the turn later. */
    assert_near(counted_wait(&gauge, 10, 4, 6, 1), 6, 1e-9);
    assert_near(counted_wait(&gauge, 10, 0, 0, 0), 0, 1e-9);
    assert_near(counted_wait(&gauge, 10, 0, 20, 1), 10, 1e-9);
    assert_near(counted_wait(&gauge, 20, 4, 0, 0), 10, 1e-9);

    /* It has gone to sleep again. */
    assert_near(counted_wait(&gauge, 20, 0, 7, 1), 0, 1e-9);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_parent_that_computes_has_it_all),
        TEST(a_parent_that_waits_is_charged_for_the_wait),
        TEST(a_sleeping_thread_does_not_prolong_the_region_that_began_it),
        TEST(processes_get_parts_by_their_cpu_time),
        TEST(what_running_leaves_goes_to_those_that_wait),
        TEST(workers_between_their_regions_count_for_the_main_threads),
        TEST(a_sleeper_takes_nothing_from_those_that_wait_for_a_cpu),
        cmocka_unit_test(the_waits_of_one_that_only_wakes_do_not_count),
        TEST(threads_that_end_between_ticks_count_once),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
