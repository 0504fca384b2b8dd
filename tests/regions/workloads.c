/*
 * The fit on programs that are more than one steady loop, against the simulator's truth.
 * `test_regions_workloads N` tries N seeds of each.
 */
#include "rig.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_PATHS = 40
};

static uint64_t seed_count = 3;

struct run {
    struct rig *rig;
    double progress; /* from 0 to 1 */
    char path[64];   /* of the open region */
    struct truth {
        char path[64];
        double own, whole;
    } truths[MOST_PATHS];
};

static struct truth *truth_of(struct run *run, const char *path)
{
    struct truth *truth = run->truths;

    while (*truth->path && strcmp(truth->path, path) != 0)
        truth++;
    snprintf(truth->path, sizeof truth->path, "%s", path);
    return truth;
}

static void enter(struct run *run, const char *name)
{
    size_t length = strlen(run->path);

    snprintf(run->path + length, sizeof run->path - length, "%s%s", length ? "/" : "", name);
    rig_begin(run->rig, run->rig->main, name);
}

static void leave(struct run *run)
{
    char *slash = strrchr(run->path, '/');

    rig_end(run->rig, run->rig->main, slash ? slash + 1 : run->path);
    *(slash ? slash : run->path) = '\0';
}

/* Its length scatters by 20 %, and its power by 5 %. */
static void work(struct run *run, double milliseconds, double watts)
{
    struct rig *rig = run->rig;
    double joules = -sim_part_joules(rig->cpu);

    sim_part_set_watts(rig->cpu, watts * (1 + 0.05 * sim_normal(rig->machine)));
    rig_pass(rig, 1e-3 * milliseconds * fmax(1 + 0.2 * sim_normal(rig->machine), 0.1));
    joules += sim_part_joules(rig->cpu);
    if (*run->path)
        truth_of(run, run->path)->own += joules;
    for (struct truth *truth = run->truths; *truth->path; truth++)
        if (strncmp(truth->path, run->path, strlen(truth->path)) == 0)
            truth->whole += joules;
}

static void call(struct run *run, const char *name, double milliseconds, double watts)
{
    enter(run, name);
    work(run, milliseconds, watts);
    leave(run);
}

static bool chance(struct run *run, double probability)
{
    return sim_random(run->rig->machine, 0, 1) < probability;
}

/* ---- One turn of each program's loop -------------------------------------------------------- */

static void nested(struct run *run)
{
    enter(run, "step");
    work(run, 0.4, 150);
    enter(run, "forward");
    work(run, 0.3, 80);
    call(run, "multiply", 1.2, 320);
    leave(run);
    call(run, "update", 0.8, 120);
    leave(run);
    work(run, 0.5, 60);
}

static void rare(struct run *run)
{
    call(run, "a", 1, 100);
    call(run, "b", 2, 200);
    if (chance(run, 0.06))
        call(run, "seldom", 0.7, 380);
    if (chance(run, 0.01))
        call(run, "hardly", 3, 30);
}

static void swapping(struct run *run)
{
    call(run, "a", 1, run->progress < 0.3 ? 300 : 100);
    call(run, "b", 2, run->progress < 0.3 ? 100 : 300);
}

static void phases(struct run *run)
{
    call(run, "a", run->progress < 0.5 ? 0.5 : 2, run->progress < 0.5 ? 60 : 200);
    call(run, run->progress < 0.7 ? "b" : "c", 1, run->progress < 0.5 ? 140 : 330);
}

static void quick_phase(struct run *run)
{
    bool quick = run->progress > 0.45 && run->progress < 0.8;

    call(run, "a", quick ? 0.03 : 1, quick ? 300 : 100);
    call(run, "b", quick ? 0.03 : 1, quick ? 100 : 300);
}

static void quick_bursts(struct run *run)
{
    call(run, "a", 1, 100);
    call(run, "b", 1, 300);
    for (int i = chance(run, 0.03) ? 400 : 0; i > 0; i--) {
        call(run, "a", 0.03, 300);
        call(run, "b", 0.03, 100);
    }
}

static void equal(struct run *run)
{
    call(run, "a", 1, 200);
    call(run, "b", 2, 200);
}

static void hidden_pair(struct run *run)
{
    call(run, "a", 1, 200);
    for (int i = 0; i < 20; i++) {
        call(run, "b", 0.04, 50);
        call(run, "c", 0.04, 350);
    }
}

static void tiny(struct run *run)
{
    call(run, "a", 1, 100);
    call(run, "b", 0.05, 380);
    call(run, "c", 2, 250);
}

static void cool_tail(struct run *run)
{
    enter(run, "a");
    work(run, 1.5, 280);
    work(run, 0.5, 100);
    leave(run);
    call(run, "b", 1, 200);
}

static void cool_start(struct run *run)
{
    enter(run, "a");
    work(run, 0.3, 80);
    work(run, 2, 300);
    leave(run);
    call(run, "b", 1, 200);
}

/* Nearly what a sensor that lags by 0.3 ms would show of flat calls. */
static void carried_over(struct run *run)
{
    enter(run, "a");
    work(run, 0.3, 100);
    work(run, 2, 300);
    leave(run);
    enter(run, "b");
    work(run, 0.3, 300);
    work(run, 1, 100);
    leave(run);
}

static void cool_middle(struct run *run)
{
    enter(run, "a");
    work(run, 1, 280);
    work(run, 2, 80);
    work(run, 1, 280);
    leave(run);
    call(run, "b", 2, 150);
}

static void heavy_tail(struct run *run)
{
    bool waits = chance(run, 0.02);

    call(run, "a", waits ? 40 : 0.5, waits ? 50 : 280);
    call(run, "b", 1, 150);
}

/* A larger batch draws more in both, and shifts the time between them. */
static void batches(struct run *run)
{
    double level = sim_random(run->rig->machine, 0.5, 1.3);

    call(run, "a", 0.4 * level, 120 * level);
    call(run, "b", 0.5 / level, 280 * level);
}

/* More than have a power of their own in the fit. */
static void many(struct run *run)
{
    for (int i = 0; i < 30; i++) {
        char name[8];

        snprintf(name, sizeof name, "r%02d", i);
        call(run, name, 0.5 + 0.4 * (i % 5), 80 + i * 97 % 250);
    }
}

static void many_with_a_cool_start(struct run *run)
{
    many(run);
    enter(run, "start");
    work(run, 0.5, 60);
    work(run, 1.5, 350);
    leave(run);
}

/* ---- Runs ----------------------------------------------------------------------------------- */

struct workload {
    const char *name;
    void (*turn)(struct run *run);
    const char *sharp; /* a region that must be fitted to within 10 % */
};

static void play(const struct workload *workload, uint64_t seed)
{
    struct rig *rig = rig_new(seed);
    struct run run = {.rig = rig};

    rig_add_counter(rig, JT_MILLISECOND);
    sim_sensor_distort(rig->sensor, &(struct sim_distortion){.noise = 0.02});
    rig_start(rig, 0.1, false);
    rig_pass(rig, 0.01);
    for (int64_t from_ns = sim_now(rig->machine); run.progress < 1;) {
        workload->turn(&run);
        run.progress = jt_seconds(sim_now(rig->machine) - from_ns) / 4;
    }
    rig_pass(rig, 0.01);
    rig_finish(rig);
    for (const struct truth *truth = run.truths; *truth->path; truth++) {
        const struct jt_region_result *region = rig_region(rig, truth->path);
        const struct jtap_energy *whole = &region->total.energy;

        assert_near(whole->joules, truth->whole, whole->plus_minus);
        assert_near(region->total.self_joules, truth->own, region->total.self_plus_minus);
        if (workload->sharp && strcmp(truth->path, workload->sharp) == 0) {
            assert_true(whole->flags & JTAP_FLAG_FITTED);
            assert_near(whole->joules, truth->whole, 0.1 * truth->whole);
            assert_near(whole->plus_minus, 0, truth->whole / 3);
        }
    }
    rig_free(rig);
}

static void the_truth_is_within_every_bound(void **state)
{
    static const struct workload workloads[] = {
        {"nested", nested, "step/forward/multiply"},
        {"rare", rare, "seldom"},
        {"swapping", swapping, "a"},
        {"phases", phases, "c"},
        {"equal", equal, "a"},
        {"tiny", tiny, "a"},
        {"heavy tail", heavy_tail, "a"},
        {"many", many, "r02"},
        {"quick phase", quick_phase, NULL},
        {"quick bursts", quick_bursts, NULL},
        {"hidden pair", hidden_pair, NULL},
        {"batches", batches, NULL},
        {"cool start", cool_start, NULL},
        {"carried over", carried_over, NULL},
        {"many with a cool start", many_with_a_cool_start, NULL},
        {"cool tail", cool_tail, NULL},
        {"cool middle", cool_middle, "b"},
    };

    (void)state;
    for (size_t i = 0; i < JT_COUNT(workloads); i++) {
        print_message("%s\n", workloads[i].name);
        for (uint64_t seed = 1; seed <= seed_count; seed++)
            play(&workloads[i], seed);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_truth_is_within_every_bound)};

    if (argc > 1)
        seed_count = strtoull(argv[1], NULL, 10);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
