/*
 * Whole sessions on the virtual clock, with kernels put into the segment as the CUPTI module does.
 * `test_kernels N` tries N seeds of each load, and prints the figures for docs/kernels.md.
 */
#include "library/shm/kernels.h"
#include "analysis/replay/walk.h"
#include "library/base/parse.h"
#include "library/regions/marker.h"
#include "library/result/gpu_sum.h"
#include "library/session/session.h"
#include "library/shm/segment.h"
#include "support/check.h"

#include <unistd.h>

#define UUID "GPU-simulated"
#define IDLE_WATTS 100.0

enum {
    KINDS = 3
};

static uint64_t seed_count = 5;

struct kind {
    const char *name; /* of its kernel, its range and its region */
    double watts, seconds;
};

struct run {
    struct sim_machine *machine;
    struct sim_part *gpu;
    struct jt_session *session;
    const char *recording;
    int segment;
    struct jt_marking_process *process;
    struct jt_marker *marker;
    struct jt_mapping mapping;
    struct jt_kernel_tables *tables;
    struct jt_tracer *tracer;
    double truths[KINDS];
};

/* The regions are marked now, and so are long over when their kernels run. */
static struct run begin_run(uint64_t seed, const struct kind *kinds)
{
    static char *const command[] = {NULL};
    char path[JT_SEGMENT_PATH_MAX];
    struct run run = {sim_machine_new(seed), .segment = jt_segment_create(path)};
    struct sim_sensor_spec counter = {.period_ns = 100 * JT_MILLISECOND, .unit = 1e-3};

    counter.parts[0] = run.gpu = sim_part_new(run.machine, "gpu", IDLE_WATTS);
    sim_slow_channel(run.machine, sim_sensor_new(run.machine, &counter),
                     &(struct jtap_channel_spec){
                         .domain = "gpu/0", .identity = UUID, .min_watts = 1, .rated_watts = 700});
    run.recording = sim_path(run.machine, "%s/run.jtap", sim_sysroot(run.machine));
    run.session = jt_session_begin(
        sim_meter(run.machine, &(struct jtap_options){.flags = JTAP_OPEN_MEASURED_ONLY}),
        &(struct jt_session_config){command, run.recording, .segment_path = path,
                                    .traces_kernels = true});
    assert_non_null(run.session);
    assert_true(jt_mapping_open(&run.mapping, path));
    run.tables = jt_kernel_tables_map(&run.mapping);
    run.tracer = jt_tracer_claim(run.tables, &run.mapping);
    run.process = jt_marking_process_open(path, NULL);
    run.marker = jt_marker_new(run.process, true);
    for (size_t i = 0; i < KINDS && kinds[i].name; i++) {
        jt_marker_begin(run.marker, kinds[i].name, sim_now(run.machine));
        sim_run(run.machine, 1e-5);
        jt_marker_end(run.marker, kinds[i].name, sim_now(run.machine));
    }
    sim_run(run.machine, 0.5);
    return run;
}

static struct jt_kernel kernel_of(struct run *run, const struct kind *kinds, size_t index)
{
    struct jt_gpu_names *names = run->tables->names;
    uint16_t step = jt_gpu_name_number(&names[JT_BY_RANGE], JT_GPU_ROOT, "step");

    return (struct jt_kernel){
        .from_ns = sim_now(run->machine),
        .track = jt_gpu_name_number(&run->tables->gpus, JT_GPU_ROOT, UUID),
        .region = (uint16_t)(index + 1),
        .names = {jt_gpu_name_number(&names[JT_BY_KERNEL], JT_GPU_ROOT, kinds[index].name),
                  jt_gpu_name_number(&names[JT_BY_RANGE], step, kinds[index].name)}};
}

/* Each call's power varies by up to 5 %, and its length by up to `spread`. */
static void run_kernel(struct run *run, const struct kind *kinds, size_t index, double spread)
{
    struct jt_kernel kernel = kernel_of(run, kinds, index);

    run->truths[index] -= sim_part_joules(run->gpu);
    sim_part_set_watts(run->gpu, kinds[index].watts * sim_random(run->machine, 0.95, 1.05));
    sim_run(run->machine, kinds[index].seconds * sim_random(run->machine, 1 - spread, 1 + spread));
    sim_part_set_watts(run->gpu, IDLE_WATTS);
    run->truths[index] += sim_part_joules(run->gpu);
    run->tracer->complete_ns = kernel.to_ns = sim_now(run->machine);
    jt_tracer_put(run->tables, run->tracer, &kernel);
}

static const struct jt_summary *end_run(struct run *run)
{
    run->tracer->complete_ns = INT64_MAX;
    sim_run(run->machine, 0.5);
    assert_int_equal(jt_session_stop(run->session), 0);

    const struct jt_summary *summary = jt_session_conclude(run->session, &(struct jt_ending){0});

    assert_int_equal(jt_session_await_recording(run->session, &(struct jt_recorded){0}), 0);
    return summary;
}

static void free_run(struct run *run)
{
    jt_marker_retire(run->marker, sim_now(run->machine));
    jt_marking_process_close(run->process);
    jt_kernel_tables_unmap(run->tables);
    jt_mapping_close(&run->mapping);
    jt_session_free(run->session);
    sim_machine_free(run->machine);
    close(run->segment);
}

static const struct jt_gpu_part *part_named(const struct jt_gpu_work *work, enum jt_gpu_view view,
                                            const char *name)
{
    const struct jt_gpu_parts *parts = &work->views[view];

    for (size_t i = JT_GPU_FIRST_NAME; i < parts->count; i++)
        if (jt_equal(parts->list[i].name, name))
            return &parts->list[i];
    fail_msg("no %s", name);
    return NULL;
}

static void assert_adds_up(const struct jt_summary *summary)
{
    for (size_t view = 0; view < JT_GPU_VIEWS; view++) {
        const struct jt_gpu_parts *parts = &summary->gpu_work->views[view];
        double joules = 0;

        for (size_t i = 0; i < parts->count; i++)
            joules += parts->list[i].own.joules;
        assert_near(joules, summary->total.energy.joules, 1e-6 * joules);
    }
}

/* Returns its error as a fraction of the truth. */
static double judge(double joules, double plus_minus, double truth)
{
    assert_near(joules, truth, plus_minus);
    assert_near(plus_minus, 0, truth / 3);
    return fabs(joules / truth - 1);
}

static void kernels_of_5_to_50_ms_are_told_apart(void **state)
{
    static const struct kind kinds[] = {{"hot", 600, 0.0275}, {"cool", 200, 0.0275}, {0}};
    double worst[3] = {0};

    (void)state;
    for (uint64_t seed = 1; seed <= seed_count; seed++) {
        struct run run = begin_run(seed, kinds);

        for (size_t i = 0; i < 2200; i++)
            run_kernel(&run, kinds, i % 2, 0.0225 / 0.0275);

        const struct jt_summary *summary = end_run(&run);

        assert_adds_up(summary);
        for (size_t i = 0; i < 2; i++) {
            const struct jtap_energy *region = &summary->regions.list[i].total.energy;

            for (enum jt_gpu_view view = 0; view < JT_GPU_VIEWS; view++) {
                const struct jt_gpu_part *part = part_named(summary->gpu_work, view, kinds[i].name);

                assert_int_equal(part->launches, 1100);
                assert_int_equal(part->whole.separation, JT_FITTED);
                worst[view] = fmax(
                    worst[view], judge(part->whole.joules, part->whole.plus_minus, run.truths[i]));
            }
            worst[2] = fmax(worst[2], judge(region->joules, region->plus_minus, run.truths[i]));
        }
        free_run(&run);
    }
    print_message(
        "the worst error: %.1f %% for a kernel, %.1f %% for a range, %.1f %% for a region\n",
        100 * worst[0], 100 * worst[1], 100 * worst[2]);
    for (size_t i = 0; i < JT_COUNT(worst); i++)
        assert_near(worst[i], 0, 0.05);
}

/* Every update has the same mix of the first two, with more or less of the third. */
static void kernels_in_lockstep_are_known_together(void **state)
{
    static const struct kind kinds[] = {{"a", 650, 3e-4}, {"b", 350, 2e-4}, {"other", 200, 0.04}};
    struct run run = begin_run(1, kinds);

    (void)state;
    for (int step = 0; step < 400; step++) {
        for (size_t i = 2 * (size_t)sim_random(run.machine, 20, 140); i > 0; i--)
            run_kernel(&run, kinds, i % 2, 0);
        run_kernel(&run, kinds, 2, 0.8);
    }

    const struct jt_summary *summary = end_run(&run);
    const struct jt_gpu_part *a = part_named(summary->gpu_work, JT_BY_KERNEL, "a");
    const struct jt_gpu_part *b = part_named(summary->gpu_work, JT_BY_KERNEL, "b");
    const struct jt_gpu_part *other = part_named(summary->gpu_work, JT_BY_KERNEL, "other");

    assert_adds_up(summary);
    assert_true(a->group && a->group == b->group && !other->group);
    assert_true(a->own.separation > JT_FITTED);
    assert_near(a->own.joules, run.truths[0], a->own.plus_minus);
    assert_near(b->own.joules, run.truths[1], b->own.plus_minus);
    assert_near(judge(a->own.joules + b->own.joules, a->group_share + b->group_share,
                      run.truths[0] + run.truths[1]),
                0, 0.03);
    assert_near(judge(other->own.joules, other->own.plus_minus, run.truths[2]), 0, 0.06);
    free_run(&run);
}

static const struct kind long_kinds[] = {{"hot", 600, 5}, {"cool", 200, 5}, {0}};

static void a_window_of_the_recording_has_its_own_kernels(void **state)
{
    struct run run = begin_run(1, long_kinds);

    (void)state;
    run_kernel(&run, long_kinds, 0, 0);
    run_kernel(&run, long_kinds, 1, 0);
    end_run(&run);

    struct jt_walk *walk = jt_walk_open(
        run.recording, &(struct jt_walk_options){.from_ns = 6 * JT_SECOND, .to_ns = 9 * JT_SECOND});
    const struct jt_summary *summary = jt_walk_summary(walk);
    const struct jt_gpu_part *cool = part_named(summary->gpu_work, JT_BY_KERNEL, "cool");

    assert_int_equal(summary->gpu_work->views[JT_BY_KERNEL].list->launches, 1);
    assert_near(cool->seconds, 3, 1e-9);
    assert_near(cool->own.joules, run.truths[1] * 3 / 5, 6);
    assert_adds_up(summary);
    jt_walk_close(walk);
    free_run(&run);
}

/* A second stream's kernel lasts as long as both of the first's, and is reported after them. */
static void kernels_that_run_together_split_that_time(void **state)
{
    static const struct kind kinds[] = {{"hot", 600, 5}, {"cool", 200, 5}, {"beside", 0, 0}};
    struct run run = begin_run(1, kinds);
    struct jt_kernel beside = kernel_of(&run, kinds, 2);

    (void)state;
    for (size_t i = 0; i < 2; i++) {
        run_kernel(&run, kinds, i, 0);
        run.tracer->complete_ns = beside.from_ns;
    }
    beside.to_ns = sim_now(run.machine);
    jt_tracer_put(run.tables, run.tracer, &beside);

    const struct jt_summary *summary = end_run(&run);
    double half = (run.truths[0] + run.truths[1]) / 2;

    assert_int_equal(summary->gpu_work->flags & JTAP_FLAG_PARTIAL, 0);
    assert_near(part_named(summary->gpu_work, JT_BY_KERNEL, "beside")->own.joules, half, half / 50);
    assert_near(summary->regions.list[2].total.energy.joules, half, half / 50);
    assert_near(part_named(summary->gpu_work, JT_BY_RANGE, "step")->seconds, 20, 1e-6);
    assert_adds_up(summary);
    free_run(&run);
}

static void a_kernel_that_comes_too_late_is_inside_the_bounds(void **state)
{
    struct run run = begin_run(1, long_kinds);
    struct jt_kernel late = kernel_of(&run, long_kinds, 0);

    (void)state;
    sim_part_set_watts(run.gpu, 600);
    sim_run(run.machine, 70);
    late.to_ns = sim_now(run.machine);
    jt_tracer_put(run.tables, run.tracer, &late);
    run_kernel(&run, long_kinds, 0, 0);

    const struct jt_summary *summary = end_run(&run);
    const struct jt_gpu_part *hot = part_named(summary->gpu_work, JT_BY_KERNEL, "hot");

    assert_true(summary->gpu_work->flags & JTAP_FLAG_PARTIAL);
    assert_non_null(strstr(summary->caveats->text, "too late"));
    assert_near(hot->own.joules, run.truths[0] + 70 * 600, hot->own.plus_minus);
    free_run(&run);
}

static void a_ring_that_the_program_overwrites_gives_a_warning(void **state)
{
    struct run run = begin_run(1, long_kinds);

    (void)state;
    run_kernel(&run, long_kinds, 0, 0);
    sim_run(run.machine, 0.2);
    for (size_t i = 0; i < 1000; i++) {
        struct jt_kernel kernel = kernel_of(&run, long_kinds, 0);

        kernel.to_ns = kernel.from_ns + JT_MILLISECOND;
        ((unsigned char *)&kernel)[i % sizeof kernel] =
            (unsigned char)sim_random(run.machine, 0, 256);
        jt_tracer_put(run.tables, run.tracer, &kernel);
    }
    sim_run(run.machine, 0.2);
    run.tracer->written = 3;

    const struct jt_summary *summary = end_run(&run);
    struct jt_walk *walk = jt_walk_open(run.recording, &(struct jt_walk_options){0});

    assert_true(summary->gpu_work->flags & JTAP_FLAG_PARTIAL);
    assert_adds_up(summary);
    assert_non_null(jt_walk_summary(walk));
    jt_walk_close(walk);
    free_run(&run);
}

/* One GPU knows a with b, and another b with c. */
static void groups_that_overlap_are_joined_in_a_sum(void **state)
{
    struct jt_arena arena = {0};
    struct jt_gpu_sum sum = {.arena = &arena};
    const char *const names[][3] = {{"a", "b", "c"}, {"c", "b", "d"}};

    (void)state;
    for (size_t gpu = 0; gpu < 2; gpu++) {
        struct jt_gpu_part list[5] = {0};

        for (uint32_t i = 2; i < 5; i++)
            list[i] = (struct jt_gpu_part){names[gpu][i - 2], .launches = 1, .group = i < 4 ? 2 : 0,
                                           .group_share = 1};
        jt_gpu_sum_add(&sum, &(struct jt_gpu_work){1, .views = {{list, 5}, {list, 2}}});
    }

    const struct jt_gpu_work *work = jt_gpu_sum_close(&sum);
    const struct jt_gpu_part *a = part_named(work, JT_BY_KERNEL, "a");

    assert_true(a->group);
    assert_int_equal(part_named(work, JT_BY_KERNEL, "b")->group, a->group);
    assert_int_equal(part_named(work, JT_BY_KERNEL, "c")->group, a->group);
    assert_int_equal(part_named(work, JT_BY_KERNEL, "d")->group, 0);
    assert_near(part_named(work, JT_BY_KERNEL, "c")->group_share, 2, 0);
    jt_arena_free(&arena);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kernels_of_5_to_50_ms_are_told_apart),
        cmocka_unit_test(kernels_in_lockstep_are_known_together),
        cmocka_unit_test(a_window_of_the_recording_has_its_own_kernels),
        cmocka_unit_test(kernels_that_run_together_split_that_time),
        cmocka_unit_test(a_kernel_that_comes_too_late_is_inside_the_bounds),
        cmocka_unit_test(a_ring_that_the_program_overwrites_gives_a_warning),
        cmocka_unit_test(groups_that_overlap_are_joined_in_a_sum),
    };

    if (argc > 1 && !jt_parse_u64(argv[1], &seed_count))
        return 2;
    return cmocka_run_group_tests(tests, NULL, NULL);
}
