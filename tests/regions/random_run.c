/*
 * random_run SEED records run.jtap of a random program, prints its live result, and leaves what the
 * machine drew in log.csv, from 100 ms before the run.
 */
#include "output/formats.h"
#include "rig.h"
#include "support/recording.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_THREADS = 6
};

static size_t below(struct sim_machine *machine, size_t limit)
{
    return (size_t)sim_random(machine, 0, (double)limit) % limit;
}

static void pass(struct rig *rig, FILE *log, size_t milliseconds)
{
    static size_t rows;

    for (size_t i = 0; i < milliseconds; i++) {
        fprintf(log, "%zu,%.6f\n", rows++, sim_part_joules(rig->cpu));
        sim_run(rig->machine, 0.001);
    }
}

static void begin_or_end(struct rig *rig, struct jt_marker *marker)
{
    static const char *const names[] = {"a", "b", "c"};
    const struct jt_stack *stack = &marker->stack;

    if (stack->depth > below(rig->machine, 3))
        rig_end(rig, marker, marker->tables->regions[stack->frames[stack->depth].region].name.text);
    else
        rig_begin(rig, marker, names[below(rig->machine, JT_COUNT(names))]);
}

int main(int argc, char **argv)
{
    struct rig *rig = rig_new(argc > 1 ? strtoull(argv[1], NULL, 10) : 1);
    FILE *log = fopen("log.csv", "we");

    assert_non_null(log);
    fputs("time (ms),wall (J)\n", log);
    rig_add_counter(rig, JT_MILLISECOND);
    rig->segment = jt_segment_create(rig->path);
    rig->meter = open_meter(rig->machine, &(struct jtap_options){.interval_seconds = 0.02});
    pass(rig, log, 100);

    const struct jt_session_config config = {
        .command = (char *[]){NULL}, .output = "run.jtap", .segment_path = rig->path};
    struct recording recording = {.session = jt_session_begin(rig->meter, &config)};

    assert_non_null(recording.session);
    rig->main = rig_process(rig);
    for (size_t more = below(rig->machine, MOST_THREADS); more > 0; more--)
        (void)(below(rig->machine, 2) ? rig_process(rig) : rig_thread(rig, rig->main));
    for (int i = 0; i < 60; i++) {
        begin_or_end(rig, rig->markers[below(rig->machine, rig->marker_count)]);
        sim_part_set_watts(rig->cpu, sim_random(rig->machine, 50, 400));
        pass(rig, log, 20 + below(rig->machine, 80));
    }
    jt_summary_json(stdout, recording_end(&recording));
    pass(rig, log, 100);
    recording_free(&recording);
    rig_free(rig);
    return fclose(log) != 0;
}
