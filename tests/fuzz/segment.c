/*
 * The run's segment, which the measured program may overwrite. The input damages a sound one,
 * before a session begins and between its markers. The run must still end, and its recording be
 * read back.
 */
#include "library/shm/segment.h"
#include "analysis/replay/walk.h"
#include "fuzz.h"
#include "library/model/accumulator.h"
#include "library/regions/marker.h"
#include "library/session/session.h"
#include "output/formats.h"
#include "sim/machine.h"

#include <unistd.h>

enum {
    EDIT_HEADER = 5,
    STEPS = 4,
    MOST_DESCRIPTORS = 32
};

#define IN_TABLES(member) (JT_TABLES_OFFSET + offsetof(struct jt_tables, member))

/* The parts that a short run uses. The first stands for a published accumulator. */
static const struct {
    size_t offset, size;
} areas[] = {
    {0, sizeof(struct jt_accumulator)},
    {0, 1024},
    {JT_TABLES_OFFSET, offsetof(struct jt_tables, examples)},
    {IN_TABLES(examples), JT_TROUBLE_KINDS * sizeof(struct jt_label)},
    {IN_TABLES(script), 128},
    {IN_TABLES(gpus), 2 * sizeof(struct jt_offered_gpu)},
    {IN_TABLES(viewer_count), 64},
    {IN_TABLES(slots), 3 * sizeof(struct jt_slot)},
    {IN_TABLES(keys), 64},
    {IN_TABLES(regions), 5 * sizeof(struct jt_marked_region)},
    {IN_TABLES(counts[0]), 5 * sizeof(struct jt_count)},
    {IN_TABLES(counts[1]), 5 * sizeof(struct jt_count)},
    {JT_TRACES_OFFSET + offsetof(struct jt_traces, events[1]), 256},
};

/* An edit has a byte for the area, one for the step, two for the offset, one for a size, and data.
 */
static void damage(const struct fuzz_input *input, unsigned step, int segment,
                   struct jt_accumulator *published)
{
    const uint8_t *end = input->bytes + input->size;

    for (const uint8_t *at = input->bytes; end - at >= EDIT_HEADER;) {
        const uint8_t *bytes = at + EDIT_HEADER;
        size_t area = at[0] % JT_COUNT(areas);
        size_t offset = (size_t)(at[2] | at[3] << 8) % areas[area].size;
        size_t size = JT_MIN(JT_MIN(at[4] % 32U, (size_t)(end - bytes)), areas[area].size - offset);

        if (area == 0 && published)
            memcpy((char *)published + offset, bytes, size);
        else if (area > 0 && !published && at[1] % STEPS == step)
            fuzz_require(pwrite(segment, bytes, size, (off_t)(areas[area].offset + offset)) >= 0);
        at = bytes + size;
    }
}

/* Under a true checksum, as another meter of the run would. */
static void publish_damaged(const struct fuzz_input *input, const char *path)
{
    struct jt_segment *segment = jt_segment_attach(path);
    struct jt_accumulator accumulator;

    fuzz_require(segment && jt_segment_fetch(segment, 0, &accumulator, sizeof accumulator));
    damage(input, 0, -1, &accumulator);
    jt_segment_publish(segment, 0, &accumulator, sizeof accumulator);
    jt_segment_detach(segment);
}

static void offer_gpu(struct jt_offered_gpu *gpu)
{
    gpu->key = 1;
    gpu->period_ns = 100 * JT_MILLISECOND;
    jt_label_write(&gpu->covers, "gpu/0");
    jt_label_write(&gpu->identity, "GPU-1");
    jt_label_write(&gpu->domain, "gpu/0");
}

static void mark(struct sim_machine *machine, struct jt_marker *marker, const char *name)
{
    jt_marker_begin(marker, name, sim_now(machine));
    sim_run(machine, 0.06);
    jt_marker_work(marker, 1, "item");
    jt_marker_end(marker, name, sim_now(machine));
}

static void measure(const struct fuzz_input *input, struct sim_machine *machine,
                    struct jt_session *session, struct jt_marker *marker, int segment)
{
    for (unsigned step = 1; step < STEPS; step++) {
        marker->tables->gpus->microjoules += 1000000;
        mark(machine, marker, step % 2 ? "odd" : "even");
        jt_marker_begin(marker, "open", sim_now(machine));
        damage(input, step, segment, NULL);
        sim_run(machine, 0.06);
    }
    fuzz_require(jt_session_stop(session) == 0);
    jt_summary_json(stdout, jt_session_conclude(session, &(struct jt_ending){0}));
    fuzz_require(jt_session_await_recording(session, &(struct jt_recorded){0}) == 0);

    struct jt_walk *walk = jt_walk_open("run.jtap", &(struct jt_walk_options){0});
    const struct jt_summary *summary = walk ? jt_walk_summary(walk) : NULL;

    fuzz_require(summary && !summary->excerpt.truncated);
    jt_walk_close(walk);
}

static struct sim_machine *new_machine(void)
{
    struct sim_machine *machine = sim_machine_new(1);
    const struct sim_sensor_spec counter = {
        .parts = {sim_part_new(machine, "cpu", 100)}, .period_ns = JT_MILLISECOND, .unit = 1e-6};

    sim_channel(machine, sim_sensor_new(machine, &counter),
                &(struct jtap_channel_spec){.domain = "cpu/0", .min_watts = 1});
    return machine;
}

FUZZ_TARGET(segment)
{
    char path[JT_SEGMENT_PATH_MAX];
    int segment = jt_segment_create(path);
    struct sim_machine *earlier = new_machine(), *machine = new_machine();
    /* Meters share a slot only if they have the same sysroot. */
    const struct jt_meter_config config = {
        .options.sysroot = sim_sysroot(machine), .segment_path = path, .ranks_gpus = true};
    struct jt_marking_process *process = jt_marking_process_open(path, NULL);
    struct jt_marker *marker = process ? jt_marker_new(process, true) : NULL;

    fuzz_require(marker && sim_meter_with(earlier, &config));
    sim_machine_free(earlier);
    publish_damaged(input, path);
    offer_gpu(marker->tables->gpus);
    damage(input, 0, segment, NULL);

    struct jtap_meter *meter = sim_meter_with(machine, &config);
    const struct jt_session_config run = {
        .command = (char *[]){NULL}, .output = "run.jtap", .segment_path = path, .trace = true};
    struct jt_session *session = meter ? jt_session_begin(meter, &run) : NULL;

    fuzz_require(session);
    measure(input, machine, session, marker, segment);
    jt_session_free(session);
    free(marker);
    jt_marking_process_close(process);
    sim_machine_free(machine);
    /* A process that collects keeps its other descriptors of the segment open until it ends. */
    for (int fd = segment; fd < segment + MOST_DESCRIPTORS; fd++)
        if (jt_segment_is_at(fd))
            close(fd);
    unlink("run.jtap");
}
