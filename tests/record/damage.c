/* Files that are cut short, damaged or made up. */
#include "fuzz.h"
#include "machines.h"

#include "library/base/file.h"
#include "library/record/chunk.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    TENTHS = 30,
    TENTHS_A_CHUNK = 5
};

struct sample {
    unsigned char *bytes;
    size_t size;
    double joules;
    const char *path;
};

static void save(const char *path, const unsigned char *bytes, size_t size)
{
    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

    assert_int_equal(jt_write_all(fd, bytes, size), 0);
    close(fd);
}

static struct sample finish(struct recording *recording)
{
    struct sample sample = {.joules = recording_end(recording)->total.energy.joules,
                            .path = recording->path};

    sample.bytes = load_file(recording->path, &sample.size);
    recording_free(recording);
    return sample;
}

/* At a steady 310 W. */
static struct sample steady_sample(struct sim_machine *machine)
{
    struct recording recording = recording_begin(machine, node_new(machine, 0.05).meter, NULL);

    run_with_regions(&recording, TENTHS);
    return finish(&recording);
}

static size_t next_chunk(const struct sample *sample, size_t at)
{
    return at + JT_CHUNK_HEAD_BYTES + sample->bytes[at + 12] + 256 * (size_t)sample->bytes[at + 13];
}

static void a_file_cut_anywhere_is_read_up_to_there(void **state)
{
    struct sample sample = steady_sample(*state);
    double reached = 0;

    for (size_t size = 0; size < sample.size; size += 3) {
        save(sample.path, sample.bytes, size);

        struct jt_walk *walk = jt_walk_open(sample.path, &(struct jt_walk_options){0});
        const struct jt_summary *summary = walk ? jt_walk_summary(walk) : NULL;

        if (summary) {
            assert_true(summary->excerpt.truncated && summary->seconds >= reached);
            assert_true(summary->total.energy.flags & JTAP_FLAG_TRUNCATED);
            assert_int_equal(summary->excerpt.lost_stretches, 0);
            assert_bounds(&summary->total.energy, 310 * summary->seconds);
            reached = summary->seconds;
        } else {
            assert_true(reached == 0);
            assert_contains(jtap_last_error(),
                            size < JT_PREAMBLE_BYTES ? "not a jouletap" : "cut short");
        }
        jt_walk_close(walk);
    }
    assert_near(reached, TENTHS / 10.0, 1e-9);
    free(sample.bytes);
}

static void check_damaged(const struct sample *sample, const unsigned char *type)
{
    struct jt_walk *walk = open_walk(sample->path, (struct jt_walk_options){.wanted = JT_SHARE});
    bool closing = memcmp(type, "DONE", 4) == 0, marks = memcmp(type, "MARK", 4) == 0;
    size_t shares = 0;

    for (struct jt_item item; jt_walk_next(walk, &item) > 0; shares += item.share.region)
        assert_string_equal(jt_walk_region(walk, 0)->name, "outer");
    assert_in_range(shares, TENTHS - (marks ? TENTHS_A_CHUNK : 0), TENTHS);

    const struct jt_summary *summary = summary_of(walk);

    assert_int_equal(summary->excerpt.truncated, closing);
    assert_int_equal(summary->excerpt.lost_stretches, !closing && memcmp(type, "DESC", 4) != 0);
    assert_near(summary->total.energy.joules, sample->joules, closing ? 1 : 0);
    jt_walk_close(walk);
}

static void a_wrong_bit_anywhere_costs_its_chunk_alone(void **state)
{
    struct sample sample = steady_sample(*state);

    for (size_t chunk = JT_PREAMBLE_BYTES; chunk < sample.size;
         chunk = next_chunk(&sample, chunk)) {
        for (size_t at = chunk; at < next_chunk(&sample, chunk);
             at += at < chunk + JT_CHUNK_HEAD_BYTES ? 1 : 11) {
            sample.bytes[at] ^= (unsigned char)(1U << at % 8);
            save(sample.path, sample.bytes, sample.size);
            sample.bytes[at] ^= (unsigned char)(1U << at % 8);
            check_damaged(&sample, sample.bytes + chunk + 4);
        }
    }
    free(sample.bytes);
}

static void nonsense_with_good_checksums_does_no_harm(void **state)
{
    static const char *const watched[] = {"sim:mem/0", "sim:spare", NULL};
    struct node node = node_new(*state, 0.05);
    struct recording recording = recording_begin(*state, node.meter, watched);
    size_t readable = 0, rounds = 1000;

    sim_sensor_fail(node.cpu_counter, -EIO);
    jt_writer_set_trouble(recording.writer, JT_TROUBLE_NOT_OPEN, 3, "halo");
    jt_writer_add_level(recording.writer, 1, sim_now(*state) + 1, 0.5);
    run_with_regions(&recording, 6);
    run_eventfully(&node, &recording, 0.6);

    struct sample sample = finish(&recording);
    unsigned char *changed = malloc(sample.size);

    assert_true(changed && read_as_recording(sample.bytes, sample.size));
    for (size_t round = 0; round < rounds; round++) {
        memcpy(changed, sample.bytes, sample.size);
        for (size_t i = 0; i <= round % 3; i++)
            changed[(size_t)sim_random(*state, 0, (double)sample.size)] =
                (unsigned char)sim_random(*state, 0, 256);
        readable += read_as_recording(changed, sample.size);
    }
    /* Both the refusals and what lies behind them were reached. */
    assert_in_range(readable, rounds / 10, rounds - rounds / 10);
    free(changed);
    free(sample.bytes);
}

static void a_command_whose_end_is_misdated_leaves_a_readable_file(void **state)
{
    struct recording recording = recording_begin(*state, node_new(*state, 0.05).meter, NULL);
    int64_t began_ns = sim_now(*state), ended_ns = began_ns + JT_SECOND;
    const struct jt_lifetime backwards = {{began_ns, began_ns},
                                          {ended_ns + 20 * JT_MILLISECOND, ended_ns}};

    recording_run(&recording, 1.05);
    jt_session_note_command(recording.session, &backwards, NULL);
    recording_end(&recording);

    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){0});

    assert_bounds(&summary_of(walk)->total.energy, 310 * 1.05);
    jt_walk_close(walk);
    recording_free(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_file_cut_anywhere_is_read_up_to_there),
        machine_test(a_wrong_bit_anywhere_costs_its_chunk_alone),
        machine_test(nonsense_with_good_checksums_does_no_harm),
        machine_test(a_command_whose_end_is_misdated_leaves_a_readable_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
