/*
 * make_recording FILE ROUNDS [TRAIT]... records a simulated run, and prints its parts' true joules.
 *
 * In each round the CPU draws 100 W for 10 ms in "solve/halo", 300 W for 30 ms in "solve", and 50 W
 * for 10 ms outside. Memory draws 20 W, the rest of the node 30 W. The traits:
 *   trace     keeps the calls of process 100
 *   threads   so do 300 workers in 3 other processes, whose events come late
 *   lossy     loses a begin in round 2, an end in round 4, and the last end
 *   names     adds regions with awkward names
 *   faults    the memory's sensor fails for good half-way, and a GPU's never moves
 *   estimate  a machine with no sensor instead
 */
#include "library/meter/observer.h"
#include "support/channels.h"
#include "support/recording.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SOLVE,
    HALO,
    UNUSED,
    FIRST_AWKWARD,
    PID = 100,
    WORKERS = 300,
    MOST_TRACKS = 8,
};

static const char *const awkward[] = {
    "=1+1",   "-2",   "@x",    " +3",    "a;=4",       "\uff1d5",     "q\"u,o'te",
    "VALUES", "%s%n", "1:2:3", "\xff\t", "two\nlines", "caf\xc3\xa9",
};

struct run {
    struct sim_machine *machine;
    struct recording recording;
    const struct jt_tree *tree;
    struct sim_sensor *memory;
    char **traits;
};

static bool has(const struct run *run, const char *trait)
{
    char **word = run->traits;

    while (*word && !jt_equal(*word, trait))
        word++;
    return *word;
}

static void build_node(struct run *run)
{
    struct sim_machine *machine = run->machine;

    add_counter(machine, "cpu/0", 50, 0);
    add_counter(machine, "cpu/0/cores", 40, 0);
    run->memory = add_counter(machine, "mem/0", 20, 0);
    if (has(run, "faults")) {
        sim_sensor_freeze(add_counter(machine, "gpu/0", 70, 0), true);
        return;
    }

    struct sim_sensor_spec node = {.parts = {sim_part(machine, "cpu/0"), sim_part(machine, "mem/0"),
                                             sim_part_new(machine, "other", 30)},
                                   .period_ns = JT_MILLISECOND,
                                   .unit = 1e-6};

    sim_channel(machine, sim_sensor_new(machine, &node),
                &(struct jtap_channel_spec){.domain = "node", .max_watts = 1000});
}

static void mark(const struct run *run, uint32_t region, bool begins)
{
    if (has(run, "trace"))
        jt_writer_add_event(
            run->recording.writer,
            &(struct jt_trace_event){sim_now(run->machine), region, PID, PID, begins});
}

static double watts_of(const char *domain, double cpu_watts)
{
    if (jt_equal(domain, "node"))
        return cpu_watts + 50;
    return jt_equal(domain, "cpu/0") ? cpu_watts : jt_equal(domain, "mem/0") ? 20 : 1;
}

/* Charges the time to `region`, as markers would. */
static void spend(struct run *run, uint32_t region, double seconds, double cpu_watts)
{
    const float none[MOST_TRACKS] = {0};
    float joules[MOST_TRACKS];
    struct jt_charge charge = {.from_ns = sim_now(run->machine),
                               .region = region,
                               .calls = 1,
                               .work = region == HALO ? 4 : 0,
                               .joules = joules,
                               .plus_minus = none};

    if (run->memory)
        sim_part_set_watts(sim_part(run->machine, "cpu/0"), cpu_watts);
    recording_run(&run->recording, seconds);
    charge.to_ns = sim_now(run->machine);
    charge.self_ns = charge.open_ns = charge.to_ns - charge.from_ns;
    for (size_t i = 0; i < run->tree->track_count; i++)
        joules[i] =
            (float)(seconds * watts_of(run->tree->tracks[i].channels[0]->domain, cpu_watts));
    while (charge.region != JT_NO_REGION) {
        jt_writer_add_charge(run->recording.writer, &charge);
        charge = (struct jt_charge){.from_ns = charge.from_ns,
                                    .to_ns = charge.to_ns,
                                    .region = charge.region == HALO ? SOLVE : JT_NO_REGION,
                                    .open_ns = charge.open_ns,
                                    .joules = none,
                                    .plus_minus = none};
        if (charge.region == JT_NO_REGION)
            jt_writer_add_charge(run->recording.writer, &charge);
    }
}

static void add_workers(const struct run *run, int64_t from_ns)
{
    for (int32_t i = WORKERS; i-- > 0;) {
        struct jt_trace_event event = {from_ns + i, HALO, 200 + i % 3, 1000 + i, true};

        jt_writer_add_event(run->recording.writer, &event);
        event.at_ns += 5 * JT_MILLISECOND;
        event.begins = false;
        jt_writer_add_event(run->recording.writer, &event);
    }
}

static void play_round(struct run *run, long round, bool last)
{
    bool lossy = has(run, "lossy");
    int64_t from_ns = sim_now(run->machine);

    mark(run, SOLVE, true);
    if (!lossy || round != 2)
        mark(run, HALO, true);
    spend(run, HALO, 0.01, 100);
    if (!lossy || round != 4)
        mark(run, HALO, false);
    spend(run, SOLVE, 0.03, 300);
    if (!lossy || !last)
        mark(run, SOLVE, false);
    spend(run, JT_NO_REGION, 0.01, 50);
    if (has(run, "threads"))
        add_workers(run, from_ns);
}

static void name_region(const struct run *run, uint32_t region, struct jt_region_name name)
{
    jt_writer_name_region(run->recording.writer, region, &name);
}

static void play(struct run *run, long rounds)
{
    name_region(run, SOLVE, (struct jt_region_name){"solve", JT_NO_REGION, NULL});
    name_region(run, HALO, (struct jt_region_name){"halo", SOLVE, "cell"});
    name_region(run, UNUSED, (struct jt_region_name){"never used", JT_NO_REGION, NULL});
    for (long round = 0; round < rounds; round++) {
        if (has(run, "faults") && round == rounds / 2)
            sim_sensor_fail(run->memory, -EIO);
        play_round(run, round, round == rounds - 1);
    }
    for (uint32_t i = 0; has(run, "names") && i < JT_COUNT(awkward); i++) {
        name_region(run, FIRST_AWKWARD + i,
                    (struct jt_region_name){awkward[i], JT_NO_REGION, NULL});
        mark(run, FIRST_AWKWARD + i, true);
        spend(run, FIRST_AWKWARD + i, 0.01, 50);
        mark(run, FIRST_AWKWARD + i, false);
    }
}

static void copy_file(const char *from, const char *to)
{
    FILE *in = fopen(from, "r"), *out = fopen(to, "w");
    char bytes[65536];

    if (!in || !out)
        abort();
    for (size_t size; (size = fread(bytes, 1, sizeof bytes, in)) > 0;)
        fwrite(bytes, 1, size, out);
    if (fclose(in) != 0 || fclose(out) != 0)
        abort();
}

int main(int argc, char **argv)
{
    static const char *const parts[] = {"cpu/0", "cpu/0/cores", "mem/0"};
    static const char *const sensors[] = {"sim:mem/0", NULL};
    static const char *const gauges[] = {"meminfo:MemTotal", NULL};

    if (argc < 3)
        return 2;

    struct run run = {.machine = sim_machine_new(1), .traits = argv + 3};

    if (has(&run, "estimate"))
        sim_build(run.machine, "vm");
    else
        build_node(&run);

    struct jtap_meter *meter = open_meter(
        run.machine, &(struct jtap_options){.interval_seconds = run.memory ? 0.001 : 0.1});

    run.tree = jt_meter_tree(meter);
    run.recording = recording_begin(run.machine, meter, run.memory ? sensors : gauges);
    play(&run, strtol(argv[2], NULL, 10));
    recording_end(&run.recording);
    copy_file(run.recording.path, argv[1]);
    for (size_t i = 0; run.memory && i < JT_COUNT(parts); i++)
        printf("%s %.9f\n", parts[i], sim_part_joules(sim_part(run.machine, parts[i])));
    recording_free(&run.recording);
    sim_machine_free(run.machine);
    return 0;
}
