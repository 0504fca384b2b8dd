/*
 * make_job FOLDER RUN... records simulated runs as the nodes of a job would.
 *
 * A RUN is words of the form KEY=VALUE. Its CPU draws `watts` in the even seconds of the job's
 * time, outside regions, and twice that in the odd ones, in "solve". Memory draws 20 W. hosts each
 * gets a copy of the recording at, seconds when it begins, and for how long it runs ahead       how
 * far the hosts' wall clock is ahead job, step, list, nodes, ranks, local    what the launcher says
 *   origin                                  tells the launch; release 1.0 wrote none
 *   takeover                                it follows another of that origin, whose ranks ran on
 *   lost, status                            how it ends
 *   machine     "node" has a sensor for those two and 30 W more; "chassis" one for 1000 W off the
 *               node; "vm" and "none" have no sensor
 *   gpu         the one that it sees of two, which draw 100 W and 200 W
 *   region      another name for "solve"
 *   trace       keeps the calls
 */
#include "analysis/job/merge_stages.h"
#include "library/meter/observer.h"
#include "library/record/reader.h"
#include "support/channels.h"
#include "support/recording.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define JOB_BEGIN_UNIX 1800000000

enum {
    MOST_TRACKS = 8,
    PID = 100,
};

struct run {
    const char *words;
    struct jt_arena arena;
    struct sim_machine *machine;
    struct sim_part *cpu;
};

static const char *text(struct run *run, const char *key, const char *usual)
{
    for (const char *word = run->words; *word; word += strspn(word, " ")) {
        const char *rest = jt_after(word, key);

        if (rest && *rest == '=')
            return jt_arena_print(&run->arena, "%.*s", (int)strcspn(rest + 1, " "), rest + 1);
        word += strcspn(word, " ");
    }
    return usual;
}

static double number(struct run *run, const char *key, const char *usual)
{
    return strtod(text(run, key, usual), NULL);
}

static int64_t nanoseconds(double seconds)
{
    return (int64_t)(seconds * 1e9 + 0.5);
}

/* ---- One run -------------------------------------------------------------------------------- */

static void add_node_sensor(struct run *run, bool off_node)
{
    struct sim_machine *machine = run->machine;
    struct sim_sensor_spec sensor = {.period_ns = JT_MILLISECOND, .unit = 1e-6};

    sensor.parts[0] = sim_part_new(machine, "other", off_node ? 1000 : 30);
    sensor.parts[1] = off_node ? NULL : run->cpu;
    sensor.parts[2] = off_node ? NULL : sim_part(machine, "mem/0");
    sim_channel(machine, sim_sensor_new(machine, &sensor),
                &(struct jtap_channel_spec){.domain = "node",
                                            .scope = off_node ? JTAP_SCOPE_OFF_NODE : 0,
                                            .identity = off_node ? "pdu/1" : NULL,
                                            .max_watts = 5000});
}

static void build(struct run *run)
{
    struct sim_machine *machine = run->machine;
    const char *kind = text(run, "machine", "parts"), *gpu = text(run, "gpu", NULL);

    if (jt_equal(kind, "vm"))
        sim_build(machine, "vm");
    if (jt_equal(kind, "vm") || jt_equal(kind, "none"))
        return;
    add_counter(machine, "cpu/0", 1, 0);
    add_counter(machine, "mem/0", 20, 0);
    run->cpu = sim_part(machine, "cpu/0");
    if (!jt_equal(kind, "parts"))
        add_node_sensor(run, jt_equal(kind, "chassis"));
    if (gpu) {
        add_counter(machine, "gpu/0", 100, 0);
        add_counter(machine, "gpu/1", 200, 0);
        sim_declare_part(machine, *gpu == '0' ? "gpu/1" : "gpu/0", JTAP_PART_HIDDEN, NULL);
    }
}

static float watts_of(const struct jt_track *track, double cpu_watts)
{
    const struct jtap_channel_info *channel = track->channels[0];

    if (jt_equal(channel->domain, "node"))
        return channel->identity ? 1000 : (float)cpu_watts + 50;
    if (jt_after(channel->domain, "gpu/"))
        return jt_equal(channel->domain, "gpu/0") ? 100 : 200;
    return jt_equal(channel->domain, "cpu/0") ? (float)cpu_watts : 20;
}

/* As markers would, in charges of a reading's length. */
static void solve(struct run *run, struct recording *recording, const struct jt_tree *tree,
                  int64_t length_ns, double cpu_watts)
{
    const float none[MOST_TRACKS] = {0};
    int64_t begin_ns = sim_now(run->machine), end_ns = begin_ns + length_ns;

    for (int64_t at_ns = begin_ns; at_ns < end_ns; at_ns = sim_now(run->machine)) {
        int64_t ns = JT_MIN(end_ns - at_ns, 100 * JT_MILLISECOND);
        float joules[MOST_TRACKS];
        struct jt_charge charge = {at_ns, at_ns + ns, 0, 0,      at_ns == begin_ns,
                                   ns,    ns,         0, joules, none};

        recording_run(recording, jt_seconds(ns));
        for (size_t i = 0; i < tree->track_count; i++)
            joules[i] = (float)jt_seconds(ns) * watts_of(&tree->tracks[i], cpu_watts);
        jt_writer_add_charge(recording->writer, &charge);
        charge.region = JT_NO_REGION;
        charge.joules = none;
        charge.self_ns = 0;
        jt_writer_add_charge(recording->writer, &charge);
    }
    for (int begins = 1; text(run, "trace", NULL) && begins >= 0; begins--)
        jt_writer_add_event(recording->writer, &(struct jt_trace_event){begins ? begin_ns : end_ns,
                                                                        0, PID, PID, begins});
}

/* Returns the recording's path. */
static const char *record(struct run *run)
{
    int64_t at_ns = nanoseconds(number(run, "at", "0"));
    int64_t end_ns = at_ns + nanoseconds(number(run, "seconds", "4"));
    struct jt_recorded recorded;

    build(run);
    sim_stall(run->machine, jt_seconds(at_ns));

    struct jtap_meter *meter = open_meter(run->machine, NULL);
    struct recording recording = recording_begin(run->machine, meter, NULL);

    jt_writer_name_region(recording.writer, 0,
                          &(struct jt_region_name){text(run, "region", "solve"), JT_NO_REGION, 0});
    for (int64_t length_ns; at_ns < end_ns; at_ns += length_ns) {
        bool odd = at_ns / JT_SECOND % 2;
        double watts = number(run, "watts", "100") * (odd ? 2 : 1);

        length_ns = JT_MIN(end_ns - at_ns, JT_SECOND - at_ns % JT_SECOND);
        if (run->cpu)
            sim_part_set_watts(run->cpu, watts);
        if (run->cpu && odd)
            solve(run, &recording, jt_meter_tree(meter), length_ns, watts);
        else
            recording_run(&recording, jt_seconds(length_ns));
    }
    assert_int_equal(jt_session_stop(recording.session), 0);
    jt_session_conclude(recording.session,
                        &(struct jt_ending){.exit_status = (int)number(run, "status", "0"),
                                            .ranks = (int)number(run, "local", "1"),
                                            .lost_ranks = (int)number(run, "lost", "0")});
    assert_int_equal(jt_session_await_recording(recording.session, &recorded), 0);
    recording_free(&recording);
    return recording.path;
}

/* ---- Its copies ----------------------------------------------------------------------------- */

/* Writes the beginning of a recording, up to the end of its description. Returns its size. */
static size_t put_head(const struct jt_reader *reader, FILE *out)
{
    struct jt_writer *writer =
        jt_writer_new(&reader->description, &reader->whole.begin, reader->relays);
    const void *bytes;
    size_t size;

    assert_int_equal(jt_writer_take(writer, &bytes, &size), 0);
    if (out)
        fwrite(bytes, 1, size, out);
    jt_writer_free(writer);
    return size;
}

static void distribute(struct run *run, const char *path, const char *folder, int index)
{
    struct jt_reader reader;
    struct jt_hosts hosts = {0};
    struct jt_description *description = &reader.description;
    unsigned char preamble[JT_PREAMBLE_BYTES];

    assert_int_equal(jt_reader_open(&reader, path), 0);
    assert_true(jt_hosts_expand(&hosts, &run->arena, text(run, "hosts", "n1")));
    jt_preamble_fill(preamble);

    size_t head = sizeof preamble + put_head(&reader, NULL), size = (size_t)reader.file_size - head;
    void *body = jt_arena_alloc(&run->arena, size);

    assert_int_equal(pread(reader.scanner.fd, body, size, (off_t)head), size);
    description->begin_unix_ns = (JOB_BEGIN_UNIX + (int64_t)number(run, "ahead", "0")) * JT_SECOND +
                                 nanoseconds(number(run, "at", "0"));
    description->job = (struct jt_job){"slurm",
                                       text(run, "job", ""),
                                       text(run, "step", ""),
                                       text(run, "list", ""),
                                       (int)number(run, "ranks", "0"),
                                       (int)number(run, "nodes", "0"),
                                       (int)number(run, "local", "1"),
                                       text(run, "origin", NULL),
                                       text(run, "takeover", NULL) != NULL,
                                       NULL};
    description->boot_id = "one boot";
    for (size_t i = 0; i < hosts.count; i++) {
        FILE *out = fopen(jt_arena_print(&run->arena, "%s/%d-%zu.jtap", folder, index, i), "w");

        assert_non_null(out);
        description->host = hosts.names[i];
        fwrite(preamble, 1, sizeof preamble, out);
        put_head(&reader, out);
        fwrite(body, 1, size, out);
        assert_int_equal(fclose(out), 0);
    }
    jt_reader_close(&reader);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    mkdir(argv[1], 0777);
    for (int i = 2; i < argc; i++) {
        struct run run = {.words = argv[i], .machine = sim_machine_new((uint64_t)i)};

        distribute(&run, record(&run), argv[1], i - 2);
        sim_machine_free(run.machine);
        jt_arena_free(&run.arena);
    }
    return 0;
}
