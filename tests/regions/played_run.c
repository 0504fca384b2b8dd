/*
 * Records run.jtap of the calls on its input, and prints the live result. A line is a region's name
 * or "-", its seconds and its watts. What the machine drew goes to log.csv, each millisecond.
 */
#include "output/formats.h"
#include "rig.h"
#include "support/recording.h"

#include <stdio.h>
#include <stdlib.h>

static void pass(struct rig *rig, FILE *log, double seconds)
{
    static int64_t row_ns;
    static size_t rows;
    int64_t end_ns = sim_now(rig->machine) + llround(seconds * 1e9);

    for (row_ns = rows ? row_ns : sim_now(rig->machine); row_ns <= end_ns;
         row_ns += JT_MILLISECOND) {
        sim_run(rig->machine, jt_seconds(row_ns - sim_now(rig->machine)));
        fprintf(log, "%zu,%.6f\n", rows++, sim_part_joules(rig->cpu));
    }
    sim_run(rig->machine, jt_seconds(end_ns - sim_now(rig->machine)));
}

int main(void)
{
    struct rig *rig = rig_new(1);
    FILE *log = fopen("log.csv", "we");
    char line[128];

    assert_non_null(log);
    fputs("time (ms),wall (J)\n", log);
    rig_add_counter(rig, JT_MILLISECOND);
    rig->segment = jt_segment_create(rig->path);
    rig->meter = open_meter(rig->machine, NULL);

    const struct jt_session_config config = {
        .command = (char *[]){NULL}, .output = "run.jtap", .segment_path = rig->path};
    struct recording recording = {.session = jt_session_begin(rig->meter, &config)};

    assert_non_null(recording.session);
    rig->main = rig_process(rig);
    for (size_t count = 1; fgets(line, sizeof line, stdin); count++) {
        char *rest = strchr(line, ' ');

        assert_non_null(rest);
        *rest++ = '\0';

        double seconds = strtod(rest, &rest);

        sim_part_set_watts(rig->cpu, strtod(rest, NULL));
        if (*line != '-')
            rig_begin(rig, rig->main, line);
        pass(rig, log, seconds);
        if (*line != '-')
            rig_end(rig, rig->main, line);
        if (count % 1000 == 0)
            jt_session_flush(recording.session);
    }
    jt_summary_json(stdout, recording_end(&recording));
    recording_free(&recording);
    rig_free(rig);
    return fclose(log) != 0;
}
