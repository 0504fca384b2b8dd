/* The tree, the parts of threads and processes, the trace and bad input, at a steady 100 W. */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int start(void **state, bool trace)
{
    struct rig *rig = *state = rig_new(1);

    rig_add_counter(rig, JT_MILLISECOND);
    rig_start(rig, 0.1, trace);
    return 0;
}

static int set_up(void **state)
{
    return start(state, false);
}

static int set_up_tracing(void **state)
{
    return start(state, true);
}

static int tear_down(void **state)
{
    rig_free(*state);
    return 0;
}

#define assert_joules(rig, path, expected) \
    assert_near(rig_region(rig, path)->total.energy.joules, expected, 0.3)

static void regions_nest_by_path(void **state)
{
    struct rig *rig = *state;

    rig_call(rig, "io", 1, 100);
    rig_begin(rig, rig->main, "solve");
    rig_call(rig, "halo", 1, 100);
    rig_pass(rig, 0.5);
    rig_call(rig, "io", 2, 100);
    rig_call(rig, "halo", 1, 100);
    rig_end(rig, rig->main, "solve");
    rig_pass(rig, 3);
    rig_finish(rig);
    assert_string_equal(rig_paths(rig), "io solve solve/halo solve/io");
    assert_joules(rig, "solve", 450);
    assert_joules(rig, "solve/halo", 200);
    assert_int_equal(rig_region(rig, "solve/halo")->calls, 2);
    assert_near(rig_region(rig, "solve")->total.self_joules, 50, 0.3);
    assert_near(rig_region(rig, "solve")->seconds, 4.5, 1e-6);
    assert_near(rig->regions.outside.total.energy.joules, 300, 0.3);
    assert_near(rig->regions.outside.seconds, 3, 1e-6);
    assert_string_equal(rig_warnings(rig), "");
}

static void a_name_counts_by_its_content(void **state)
{
    struct rig *rig = *state;
    static char name[16] = "unnamed"; /* in the executable, as literals are, but not constant */

    for (int i = 0; i < 9; i++) {
        snprintf(name, sizeof name, "layer %d", i % 3);
        rig_call(rig, name, 0.1, 100);
    }
    rig_call(rig, "layer 1", 0.1, 100);
    rig_finish(rig);
    assert_string_equal(rig_paths(rig), "layer 0 layer 1 layer 2");
    assert_int_equal(rig_region(rig, "layer 1")->calls, 4);
}

static void recursion_counts_once(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 1000; i++) {
        rig_begin(rig, rig->main, "descend");
        rig_pass(rig, 0.001);
    }
    rig_begin(rig, rig->main, "visit");
    rig_call(rig, "descend", 1, 100);
    rig_pass(rig, 1);
    rig_end(rig, rig->main, "visit");
    for (int i = 0; i < 1000; i++)
        rig_end(rig, rig->main, "descend");
    rig_pass(rig, 1);
    rig_finish(rig);
    assert_string_equal(rig_paths(rig), "descend descend/visit");
    assert_int_equal(rig_region(rig, "descend")->calls, 1001);
    assert_joules(rig, "descend", 300);
    assert_string_equal(rig_warnings(rig), "");
}

static void workers_nest_under_the_main_thread_and_split_its_part(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *workers[3];

    rig_begin(rig, rig->main, "solve");
    for (size_t i = 0; i < JT_COUNT(workers); i++)
        rig_begin(rig, workers[i] = rig_thread(rig, rig->main), "sweep");
    rig_pass(rig, 2);
    for (size_t i = 0; i < JT_COUNT(workers); i++)
        rig_end(rig, workers[i], "sweep");
    rig_end(rig, rig->main, "solve");
    rig_begin(rig, workers[0], "sweep");
    rig_pass(rig, 1);
    rig_end(rig, workers[0], "sweep");
    rig_finish(rig);
    assert_string_equal(rig_paths(rig), "solve solve/sweep sweep");
    assert_joules(rig, "solve", 200);
    assert_joules(rig, "solve/sweep", 150);
    assert_joules(rig, "sweep", 100);
    assert_near(rig_region(rig, "solve/sweep")->seconds, 2, 1e-6);
    assert_near(rig_region(rig, "solve/sweep")->thread_seconds, 6, 1e-6);
}

static void a_main_thread_that_works_too_is_no_parent(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *worker = rig_thread(rig, rig->main);

    rig_begin(rig, rig->main, "solve");
    for (int i = 0; i < 3; i++) {
        rig_begin(rig, rig->main, "sweep");
        rig_begin(rig, worker, "sweep");
        rig_end(rig, worker, "sweep");
        rig_begin(rig, worker, "halo");
        rig_end(rig, worker, "halo");
        rig_end(rig, rig->main, "sweep");
        rig_call(rig, "halo", 0.1, 100);
    }
    rig_end(rig, rig->main, "solve");
    rig_finish(rig);
    assert_string_equal(rig_paths(rig), "solve solve/sweep solve/halo");
    assert_int_equal(rig_region(rig, "solve/halo")->calls, 6);
}

static void ranks_that_each_spend_a_tenth_give_a_tenth(void **state)
{
    struct rig *rig = *state;

    while (rig->marker_count < 64)
        rig_process(rig);
    rig_pass(rig, 0.1);
    for (int round = 0; round < 10; round++) {
        for (size_t rank = 0; rank < 64; rank++)
            rig_begin(rig, rig->markers[rank], "mpi");
        rig_pass(rig, 0.02);
        for (size_t rank = 0; rank < 64; rank++)
            rig_end(rig, rig->markers[rank], "mpi");
        rig_pass(rig, 0.17);
    }
    rig_finish(rig);
    assert_joules(rig, "mpi", 20);
    assert_near(rig_region(rig, "mpi")->seconds, 0.2, 1e-6);
}

static void without_cpu_times_each_thread_in_a_region_counts(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *other = rig_process(rig);

    for (int i = 0; i < 4; i++)
        rig_begin(rig, rig_thread(rig, other), "many");
    rig_call(rig, "one", 2, 100);
    rig_finish(rig);
    assert_joules(rig, "one", 40);
    assert_joules(rig, "many", 160);
}

/* Each process maps the tables at an address of its own. */
static ptrdiff_t slot_number(const struct jt_marker *marker)
{
    return marker->slot - marker->process->mapping.tables->slots;
}

static void a_dead_process_has_its_regions_closed(void **state)
{
    struct rig *rig = *state;
    struct jt_marker *doomed = rig_process(rig);
    ptrdiff_t slot = slot_number(doomed);

    rig_begin(rig, doomed, "crash");
    rig_pass(rig, 1.03);
    rig_kill(rig, doomed);
    rig_pass(rig, 1);
    rig_call(rig, "after", 1, 100);
    assert_int_equal(slot_number(rig_process(rig)), slot);
    rig_pass(rig, 1);
    rig_finish(rig);
    assert_near(rig_region(rig, "crash")->seconds, 1.03, 0.05);
    assert_joules(rig, "after", 100);
    assert_contains(rig_warnings(rig), "had no end");
    assert_contains(rig_warnings(rig), ": 'crash'");
}

static void threads_come_and_go_without_limit(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 2 * JT_THREADS_MAX; i++) {
        struct jt_marker *worker = rig_thread(rig, rig->main);

        rig_begin(rig, worker, "task");
        rig_pass(rig, 0.001);
        rig_end(rig, worker, "task");
        rig_exit_thread(rig, worker);
    }
    rig_finish(rig);
    assert_int_equal(rig_region(rig, "task")->calls, 2 * JT_THREADS_MAX);
    assert_joules(rig, "task", 0.2 * JT_THREADS_MAX);
    assert_string_equal(rig_warnings(rig), "");
}

static void phase(struct rig *rig, const char *name)
{
    struct jt_marker *script = jt_script_borrow(
        rig->path, (struct jt_script_shell){.pid = getpid()}, sim_now(rig->machine));

    jt_marker_phase(script, name, sim_now(rig->machine));
    jt_script_put_back(script);
}

static void a_script_takes_what_its_programs_leave(void **state)
{
    struct rig *rig = *state;

    rig_exit_thread(rig, rig->main);
    phase(rig, "build");
    rig->main = rig_process(rig);
    rig_pass(rig, 1);
    rig_call(rig, "link", 2, 100);
    phase(rig, "test");
    rig_pass(rig, 4);
    rig_finish(rig);
    assert_string_equal(rig_paths(rig), "build build/link test");
    assert_joules(rig, "build", 300);
    assert_joules(rig, "build/link", 200);
    assert_joules(rig, "test", 400);
    assert_string_equal(rig_warnings(rig), "");
}

static void work_adds_up_in_one_unit(void **state)
{
    struct rig *rig = *state;

    jt_marker_work(rig->main, 1, "stray");
    rig_begin(rig, rig->main, "decode");
    rig_pass(rig, 1);
    jt_marker_work(rig->main, 30, "token");
    jt_marker_work(rig->main, 20, "token");
    jt_marker_work(rig->main, 5, "flop");
    jt_marker_work(rig->main, NAN, "token");
    jt_marker_work(rig->main, -1, "token");
    jt_marker_work(rig->main, 1e308, "token");
    jt_marker_work(rig->main, 1, NULL);
    rig_end(rig, rig->main, "decode");
    rig_finish(rig);
    assert_near(rig_region(rig, "decode")->work, 50, 0);
    assert_string_equal(rig_region(rig, "decode")->unit, "token");
    assert_contains(rig_warnings(rig), "usable amount (5 times, first 'stray')");
    assert_contains(rig_warnings(rig), "not the region's first: 'flop'");
}

static void unbalanced_markers_are_warnings(void **state)
{
    struct rig *rig = *state;

    rig_end(rig, rig->main, "never");
    rig_begin(rig, rig->main, NULL);
    rig_end(rig, rig->main, NULL);
    rig_begin(rig, rig->main, "");
    rig_begin(rig, rig->main, "outer");
    rig_begin(rig, rig->main, "inner");
    rig_pass(rig, 1);
    rig_end(rig, rig->main, "outer");
    rig_pass(rig, 1);
    rig_finish(rig);
    assert_joules(rig, "outer/inner", 100);
    assert_contains(rig_warnings(rig), "empty name was ignored (3 times)");
    assert_contains(rig_warnings(rig), "was not open: 'never'");
    assert_contains(rig_warnings(rig), "thread or process: 'inner'");
}

static void limits_are_warnings(void **state)
{
    struct rig *rig = *state;
    char name[JT_NAME_MAX + 2] = {0};

    rig_call(rig, memset(name, 'x', sizeof name - 1), 0.1, 100);
    for (int i = 0; i < 200; i++) {
        snprintf(name, sizeof name, "%d", i < 100 ? i : 199 - i);
        (i < 100 ? rig_begin : rig_end)(rig, rig->main, name);
    }
    rig_begin(rig, rig->main, "many");
    for (int i = 0; i < JT_REGIONS_MAX; i++) {
        snprintf(name, sizeof name, "%d", i);
        rig_call(rig, name, 0.001, 100);
    }
    rig_end(rig, rig->main, "many");
    while (rig_thread(rig, rig->main))
        continue;
    rig_finish(rig);
    assert_int_equal(rig->marker_count, JT_THREADS_MAX + 1);
    assert_int_equal(rig->regions.count, JT_REGIONS_MAX);
    assert_int_equal(strlen(rig->regions.list[0].name), JT_NAME_MAX);
    assert_int_equal(rig->regions.list[JT_DEPTH_MAX].depth, JT_DEPTH_MAX - 1);
    assert_joules(rig, "many", 200);
    assert_int_equal(rig->regions.warning_count, 4);
    assert_contains(rig_warnings(rig), "too long");
    assert_contains(rig_warnings(rig), "limit of 2000");
    assert_contains(rig_warnings(rig), "limit of 64 was counted as its parent: '64'");
    assert_contains(rig_warnings(rig), "limit of 1024");
}

static void long_names_differ_by_their_ends_and_are_cut_between_letters(void **state)
{
    struct rig *rig = *state;
    char names[4][2 * JT_NAME_MAX];

    snprintf(names[0], sizeof *names, "%0*d\u6f22::setup()", JT_LABEL_MAX - 1, 0);
    snprintf(names[1], sizeof *names, "%0*d\u6f22::apply()", JT_LABEL_MAX - 1, 0);
    snprintf(names[2], sizeof *names, "%0*d", JT_LABEL_MAX, 0);
    snprintf(names[3], sizeof *names, "%0*d\u6f22", JT_NAME_MAX - 2, 0);
    for (int i = 0; i < 8; i++)
        rig_call(rig, names[i % 4], 1, 100 * (1 + i % 4));
    rig_finish(rig);
    names[3][JT_NAME_MAX - 2] = '\0';
    assert_int_equal(rig->regions.count, 4);
    for (int i = 0; i < 4; i++)
        assert_joules(rig, names[i], 200 * (1 + i));
    assert_int_equal(rig->regions.warning_count, 1);
}

static void wake_ups_are_limited(void **state)
{
    struct rig *rig = *state;

    for (int i = 0; i < 2000; i++)
        rig_call(rig, "step", 0.005, 100);
    assert_in_range(jt_event_peek(&rig->main->tables->bell), 1000, 1101);
    rig_finish(rig);
}

static void assert_trace_pairs_up(const struct rig *rig)
{
    uint32_t open[JT_DEPTH_MAX] = {0};
    size_t depth = 0;

    for (size_t i = 0; i < rig->event_count; i++) {
        const struct jt_trace_event *event = &rig->events[i];

        assert_true(i == 0 || event->at_ns >= event[-1].at_ns);
        assert_true(event->begins ? depth < JT_DEPTH_MAX : depth > 0);
        if (event->begins)
            open[depth++] = event->region;
        else
            assert_int_equal(open[--depth], event->region);
    }
    assert_int_equal(depth, 0);
}

static void the_trace_keeps_each_begin_and_end(void **state)
{
    struct rig *rig = *state;
    int64_t start_ns = sim_now(rig->machine);

    rig_begin(rig, rig->main, "left open");
    for (int i = 0; i < 3 * JT_TRACE_LENGTH; i++)
        rig_call(rig, "step", 20e-6, 100);
    rig_finish(rig);
    assert_int_equal(rig->event_count, 6 * JT_TRACE_LENGTH + 2);
    assert_trace_pairs_up(rig);
    assert_int_equal(rig->events[2].at_ns, start_ns + 20 * JT_MICROSECOND);
    assert_int_equal(rig->events[2].region, rig_region(rig, "left open/step")->number);
    assert_int_equal(rig->events[2].pid, rig->main->slot->pid);
    assert_int_equal(rig->regions.warning_count, 1);
}

static void a_full_trace_drops_whole_calls_and_counts_them(void **state)
{
    struct rig *rig = *state;
    char count[32];

    rig_begin(rig, rig->main, "all");
    for (int i = 0; i < 50000; i++) {
        rig_begin(rig, rig->main, "step");
        rig_end(rig, rig->main, "step");
    }
    rig_end(rig, rig->main, "all");
    rig_pass(rig, 0.1);
    rig_finish(rig);
    assert_trace_pairs_up(rig);
    assert_in_range(rig->event_count, JT_TRACE_LENGTH / 2, JT_TRACE_LENGTH);
    snprintf(count, sizeof count, "(%zu times)", 100002 - rig->event_count);
    assert_contains(rig_warnings(rig), count);
    assert_int_equal(rig_region(rig, "all/step")->calls, 50000);
}

static void scribble(struct rig *rig, void *memory, size_t size)
{
    unsigned char *bytes = memory;

    for (int i = 0; i < 8; i++)
        bytes[(size_t)sim_random(rig->machine, 0, (double)size)] =
            (unsigned char)sim_random(rig->machine, 0, 256);
}

static void scribbling_harms_only_the_regions(void **state)
{
    (void)state;
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct rig *rig = rig_new(seed);

        rig_add_counter(rig, JT_MILLISECOND);
        rig_start(rig, 0.1, true);

        struct jt_tables *tables = rig->main->tables;

        for (int i = 0; i < 10; i++) {
            phase(rig, i % 2 ? "odd" : "even");
            rig_call(rig, "step", 0.05, 100);
            scribble(rig, tables, offsetof(struct jt_tables, troubles));
            scribble(rig, tables, offsetof(struct jt_tables, slots));
            scribble(rig, tables->slots, 3 * sizeof *tables->slots);
            scribble(rig, (void *)tables->keys, 4 * sizeof *tables->keys);
            scribble(rig, tables->regions, 4 * sizeof *tables->regions);
            scribble(rig, rig->main->counts, 4 * sizeof *rig->main->counts);
            scribble(rig, (void *)rig->main->events, 20 * sizeof *rig->main->events);
        }
        rig_finish(rig);
        assert_near(rig->total.joules, 50, 0.3);
        rig_free(rig);
    }
}

#define rig_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
#define trace_test(test) cmocka_unit_test_setup_teardown(test, set_up_tracing, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        rig_test(regions_nest_by_path),
        rig_test(a_name_counts_by_its_content),
        rig_test(recursion_counts_once),
        rig_test(workers_nest_under_the_main_thread_and_split_its_part),
        rig_test(a_main_thread_that_works_too_is_no_parent),
        rig_test(ranks_that_each_spend_a_tenth_give_a_tenth),
        rig_test(without_cpu_times_each_thread_in_a_region_counts),
        rig_test(a_dead_process_has_its_regions_closed),
        rig_test(threads_come_and_go_without_limit),
        rig_test(a_script_takes_what_its_programs_leave),
        rig_test(work_adds_up_in_one_unit),
        rig_test(unbalanced_markers_are_warnings),
        rig_test(limits_are_warnings),
        rig_test(long_names_differ_by_their_ends_and_are_cut_between_letters),
        rig_test(wake_ups_are_limited),
        trace_test(the_trace_keeps_each_begin_and_end),
        trace_test(a_full_trace_drops_whole_calls_and_counts_them),
        cmocka_unit_test(scribbling_harms_only_the_regions),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
