/* Long recordings: how quickly, and in how much memory, they are summed up. */
#include "bench.h"

#include "library/base/clock.h"
#include "library/files/recording.h"
#include "library/meter/observer.h"
#include "library/record/writer.h"
#include "library/session/description.h"

#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ZONES = 6,
    TICKS_A_FLUSH = 500,
    ROUNDS = 3,
    SPIKE_TICK = 1234567,
    SPIKE_WATTS = 800, /* in each zone, of which four make the total */
};

struct generator {
    struct jt_arena arena;
    struct jt_description description;
    struct jt_accumulator accumulators[ZONES];
    struct jt_relay relays[ZONES];
    struct jt_stretch stretch;
    uint64_t raws[ZONES];
    uint64_t noise;
};

/* From 0 to 65,535. Knuth's multiplier for MMIX. */
static int64_t noise(struct generator *generator)
{
    generator->noise = generator->noise * UINT64_C(6364136223846793005) + 1;
    return (int64_t)(generator->noise >> 48);
}

/* Each zone draws from 67 to 133 W at random, but for one spike. Ticks are up to 65 us late. */
static struct jt_tick read_zones(struct generator *generator, int64_t number)
{
    int64_t took_ns = 5000 + noise(generator) / 32;
    int64_t at_ns = JT_SECOND + number * JT_MILLISECOND + noise(generator);

    for (size_t i = 0; i < ZONES; i++) {
        const struct jt_sensor *sensor = generator->relays[i].best.sensor;
        int64_t microjoules = number == SPIKE_TICK ? 1000 * SPIKE_WATTS : 67000 + noise(generator);

        generator->raws[i] += (uint64_t)microjoules * (uint64_t)(1e-6 / sensor->unit + 0.5);
        if (generator->raws[i] >= sensor->modulus)
            generator->raws[i] -= sensor->modulus;
        jt_accumulator_add(
            &generator->accumulators[i], sensor,
            &(struct jt_sample){generator->raws[i], at_ns - took_ns, at_ns, 0, false});
    }
    return (struct jt_tick){at_ns, took_ns, 0};
}

static void mark_edge(struct generator *generator, struct jt_edge *edge, int64_t number)
{
    edge->at_ns = read_zones(generator, number).at_ns;
    for (size_t i = 0; i < ZONES; i++)
        jt_relay_copy(&generator->relays[i], &edge->tracks[i]);
}

/* As the meter is, but with accumulators that need no files. */
static void describe(struct generator *generator, struct jtap_meter *meter)
{
    static char program[] = "./solver";
    static char *const command[] = {program, NULL};
    struct jt_description *description = &generator->description;

    if (jt_describe_run(description, meter,
                        &(struct jt_summary){.command = command, .host = "bench"}, NULL,
                        &(struct jt_activity_watch){0}, &generator->arena) < 0 ||
        description->input_count != ZONES)
        die("the recording", "cannot describe six zones");
    for (size_t i = 0; i < ZONES; i++) {
        ((struct jt_input *)description->inputs)[i].accumulator = &generator->accumulators[i];
        generator->relays[i].best = description->inputs[i];
        jt_accumulator_start(&generator->accumulators[i], JT_SECOND);
    }
    jt_stretch_init(&generator->stretch, &description->tree,
                    jt_arena_alloc(&generator->arena, jt_stretch_size(&description->tree)));
    mark_edge(generator, &generator->stretch.begin, 0);
    description->begin_ns = generator->stretch.begin.at_ns;
}

static void flush(struct jt_writer *writer, struct jt_output *output)
{
    const void *bytes;
    size_t size;

    if (jt_writer_take(writer, &bytes, &size) < 0)
        die("the recording", "out of memory");
    jt_output_write(output, bytes, size);
}

/* Of six zones at 1000 Hz. The path lasts as long as this process. */
static const char *generate_recording(struct rig *rig, double samples)
{
    /* It has no name, so that hundreds of megabytes are never left behind. */
    FILE *file = tmpfile();
    struct jtap_meter *meter =
        sim_meter(rig->machine, &(struct jtap_options){.interval_seconds = 0.001});
    struct generator generator = {0};
    struct jt_output output = {0};
    int64_t ticks = (int64_t)(samples / ZONES) + 1;

    if (!file || !meter)
        die("the recording", "cannot open a file and a meter");
    describe(&generator, meter);

    const char *path = sim_path(rig->machine, "/proc/%d/fd/%d", (int)getpid(), fileno(file));
    struct jt_writer *writer =
        jt_writer_new(&generator.description, &generator.stretch.begin, generator.relays);

    if (!writer || jt_output_open(&output, jt_claim_for(path, &jt_run_kind, JT_FAIL)) < 0)
        die("the recording", jtap_last_error());
    for (int64_t number = 1; number <= ticks; number++) {
        jt_writer_add_tick(writer, read_zones(&generator, number), generator.relays);
        if (number % TICKS_A_FLUSH == 0)
            flush(writer, &output);
    }
    mark_edge(&generator, &generator.stretch.end, ticks + 1);
    jt_writer_add_closing(writer, &(struct jt_closing){.activity.cpus = 1}, &generator.stretch,
                          generator.relays);
    flush(writer, &output);
    jt_output_close(&output, true);
    if (output.status < 0)
        die("the recording", strerror(-output.status));
    jt_output_free(&output);
    jt_writer_free(writer);
    jt_arena_free(&generator.arena);
    return path;
}

struct files {
    const char *small, *large, *page;
    double megabytes;
};

static double time_report(struct files *files, const char *path, const char *option)
{
    struct cost cost;

    if (!cost_of(COMMAND(JOULETAP_COMMAND, "report", path, option, files->page), &cost))
        die("jouletap report", "it failed");
    files->megabytes = JT_MAX(files->megabytes, cost.megabytes);
    return cost.seconds;
}

static double time_small(void *files)
{
    return time_report(files, ((struct files *)files)->small, NULL);
}

static double time_large(void *files)
{
    return time_report(files, ((struct files *)files)->large, NULL);
}

static double time_page(void *files)
{
    return time_report(files, ((struct files *)files)->large, "--html");
}

/* The highest peak among the total's runs, which src/output/html/page/data.js describes. */
static double highest_on_page(const char *path, double *megabytes)
{
    FILE *file = fopen(path, "r");
    char *page = NULL, *at;
    size_t room = 0;
    ssize_t size = file ? getdelim(&page, &room, '\0', file) : -1;
    double highest = 0;

    if (size < 0 || !(at = strstr(page, "{\"role\":\"total\"")) || !(at = strchr(at, '[')))
        die("the page", "it has no total");
    for (int field = 0; *at == '[' || *at == ','; field++) {
        double value = strtod(at + 1, &at);

        highest = field % 4 == 2 ? JT_MAX(highest, value) : highest;
    }
    *megabytes = (double)size / 1e6;
    free(page);
    fclose(file);
    return highest;
}

void bench_report(void)
{
    struct rig *rig = rig_new(SIX_ZONES);
    struct files files = {generate_recording(rig, 10e6), generate_recording(rig, 100e6),
                          sim_path(rig->machine, "%s/page.html", sim_sysroot(rig->machine)), 0};
    struct stat file = {0};
    double seconds[3], page_megabytes;

    stat(files.large, &file);
    interleave((sampler *const[]){time_large, time_small, time_page}, 3, &files, ROUNDS, seconds);
    ROW("Samples a second, of 100 million", "M", 100 / seconds[0], .target = AT_LEAST(20, UNITS));
    ROW("CPU for them", "s", seconds[0], .floor = {10 * seconds[1], "ten tenths"},
        .target = AT_MOST(1.2, FLOOR));
    ROW("Most resident", "MB", files.megabytes, .target = AT_MOST(64, UNITS));
    ROW("A sample's size", "B", (double)file.st_size / 100e6, .target = AT_MOST(4, UNITS));

    double highest = highest_on_page(files.page, &page_megabytes);

    ROW("Samples a second, with `--html`", "M", 100 / seconds[2], .target = AT_LEAST(20, UNITS));
    ROW("The page's size", "MB", page_megabytes, .target = AT_MOST(3, UNITS));
    ROW("A spike's height on it", "W", highest, .floor = {4 * SPIKE_WATTS, "its one reading"},
        .target = AT_LEAST(0.45, FLOOR));
}
