/* A recording gives back the tallies and the result of the live run exactly, in few bytes. */
#include "machines.h"

#include "library/meter/observer.h"
#include "library/record/reader.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    TRACKS = 3,
    MOST_TICKS = 8192
};

struct history {
    struct {
        int64_t at_ns, asleep_ns;
        struct jt_accumulator in_use[TRACKS];
    } ticks[MOST_TICKS];
    size_t count;
};

static void remember(void *context, const struct jt_batch *batch)
{
    struct history *history = context;

    assert_true(history->count < MOST_TICKS && batch->tree->track_count == TRACKS);
    history->ticks[history->count].at_ns = batch->after_ns;
    history->ticks[history->count].asleep_ns = batch->asleep_ns;
    for (size_t i = 0; i < TRACKS; i++)
        history->ticks[history->count].in_use[i] = *jt_relay_input(&batch->relays[i])->accumulator;
    history->count++;
}

static void assert_replays(const char *path, const struct history *history)
{
    struct jt_reader reader;
    union jt_record record;
    size_t count = 0;

    assert_int_equal(jt_reader_open(&reader, path), 0);
    for (int kind; (kind = jt_reader_next(&reader, &record)) != JT_RECORD_END;) {
        assert_true(kind > 0 && count <= history->count);
        if (kind != JT_RECORD_TICK)
            continue;
        assert_int_equal(reader.ticks.latest.at_ns, history->ticks[count].at_ns);
        assert_int_equal(reader.ticks.latest.asleep_ns, history->ticks[count].asleep_ns);
        for (size_t i = 0; i < TRACKS; i++)
            assert_int_equal(jt_differing_fields(jt_relay_input(&reader.relays[i])->accumulator,
                                                 &history->ticks[count].in_use[i]),
                             0);
        count++;
    }
    assert_int_equal(count, history->count);
    assert_true(reader.closed);
    jt_reader_close(&reader);
}

/* Returns the flags that the run had. */
static unsigned check_run(uint64_t seed, struct history *history, bool *handed_over)
{
    static const char *const watched[] = {"sim:mem/0", "slow:*", NULL};
    static const double intervals[] = {0.001, 0.013, 0.1};
    struct sim_machine *machine = sim_machine_new(seed);
    struct node node = node_new(machine, intervals[seed % JT_COUNT(intervals)]);
    struct recording recording = recording_begin(machine, node.meter, watched);
    struct jt_observer observer = {.observe = remember, .context = history};

    history->count = 0;
    jt_meter_observe(node.meter, &observer);
    run_eventfully(&node, &recording, 4);
    jt_meter_unobserve(node.meter, &observer);

    const struct jt_summary *live = recording_end(&recording);
    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){0});
    char *expected = json_of(live), *found = json_of(summary_of(walk));
    unsigned flags = live->total.energy.flags;

    assert_replays(recording.path, history);
    assert_string_equal(found, expected);
    *handed_over |= strstr(found, "\"channel\": \"sim:spare\"") != NULL;
    free(expected);
    free(found);
    jt_walk_close(walk);
    recording_free(&recording);
    sim_machine_free(machine);
    return flags;
}

static void whatever_happens_a_report_is_the_live_result(void **state)
{
    static struct history history;
    unsigned flags = 0;
    bool handed_over = false;

    (void)state;
    for (uint64_t seed = 1; seed <= 45; seed++)
        flags |= check_run(seed, &history, &handed_over);
    assert_true(handed_over && flags & JTAP_FLAG_GAP && flags & JTAP_FLAG_RESET);
}

/* Fails if the accumulator comes to differ from the format's guess of an ordinary reading. */
static void assert_compact(struct sim_machine *machine, struct sim_sensor_spec spec,
                           struct jtap_channel_spec declared)
{
    static const char *const domains[] = {"cpu/0",       "cpu/0/cores", "cpu/1",
                                          "cpu/1/cores", "mem/0",       "mem/1"};
    struct sim_part *parts[JT_COUNT(domains)];
    size_t milliseconds = 3000, samples = milliseconds * JT_COUNT(domains);
    struct stat file;

    for (size_t i = 0; i < JT_COUNT(domains); i++) {
        spec.parts[0] = parts[i] = sim_part_new(machine, domains[i], 100);
        declared.domain = domains[i];
        sim_channel(machine, sim_sensor_new(machine, &spec), &declared);
    }

    struct jtap_meter *meter =
        open_meter(machine, &(struct jtap_options){.interval_seconds = 0.001});
    struct recording recording = recording_begin(machine, meter, NULL);

    for (size_t i = 0; i < samples; i++) {
        sim_part_set_watts(parts[i % JT_COUNT(parts)], sim_random(machine, 60, 140));
        if (i % JT_COUNT(parts) == 0)
            recording_run(&recording, 0.001);
    }
    recording_end(&recording);
    assert_int_equal(stat(recording.path, &file), 0);
    assert_in_range(file.st_size, samples, 4 * samples);
    recording_free(&recording);
}

static void noisy_counters_take_under_four_bytes_a_sample(void **state)
{
    assert_compact(*state, (struct sim_sensor_spec){.period_ns = JT_MILLISECOND, .unit = 1e-6},
                   (struct jtap_channel_spec){0});
}

static void so_do_counters_that_are_slower_than_declared(void **state)
{
    assert_compact(*state, (struct sim_sensor_spec){.period_ns = 5 * JT_MILLISECOND, .unit = 1e-6},
                   (struct jtap_channel_spec){.period_ns = JT_MILLISECOND, .min_watts = 1});
}

/* Its microjoules are counted in a finer unit. */
static void so_does_powercap(void **state)
{
    static const char *const parts[] = {"cpu0", "cpu1", "mem0", "mem1"};
    const size_t milliseconds = 3000, samples = 6 * milliseconds;
    struct stat file;

    sim_build(*state, "two_sockets");

    struct jtap_meter *meter =
        open_meter(*state, &(struct jtap_options){.interval_seconds = 0.001});
    struct recording recording = recording_begin(*state, meter, NULL);

    for (size_t millisecond = 0; millisecond < milliseconds; millisecond++) {
        for (size_t i = 0; i < JT_COUNT(parts); i++)
            sim_part_set_watts(sim_part(*state, parts[i]), sim_random(*state, 20, 60));
        recording_run(&recording, 0.001);
    }
    recording_end(&recording);
    assert_int_equal(stat(recording.path, &file), 0);
    assert_in_range(file.st_size, 2 * samples, 4 * samples);
    recording_free(&recording);
}

static void so_do_noisy_power_samples(void **state)
{
    assert_compact(
        *state, (struct sim_sensor_spec){.period_ns = JT_MILLISECOND, .unit = 1e-3, .power = true},
        (struct jtap_channel_spec){0});
}

static void a_full_buffer_drops_chunks_and_the_reader_is_told(void **state)
{
    struct node node = node_new(*state, 0.1);
    struct recording recording = recording_begin(*state, node.meter, NULL);
    static char name[1 << 16];
    struct jt_recorded recorded;

    memset(name, 'x', sizeof name - 1);
    for (uint32_t i = 0; jt_writer_dropped(recording.writer) == 0; i++) {
        assert_true(i < 300);
        jt_writer_name_region(recording.writer, i,
                              &(struct jt_region_name){name, JT_NO_REGION, NULL});
    }
    recording_run(&recording, 2);
    assert_int_equal(jt_session_stop(recording.session), 0);

    double joules =
        jt_session_conclude(recording.session, &(struct jt_ending){0})->total.energy.joules;

    assert_true(jt_session_await_recording(recording.session, &recorded) < 0);
    assert_contains(jtap_last_error(), "could not keep up");

    struct jt_walk *walk = open_walk(recording.path, (struct jt_walk_options){0});

    assert_true(summary_of(walk)->excerpt.lost_stretches > 0);
    assert_true(summary_of(walk)->total.energy.joules == joules);
    jt_walk_close(walk);
    recording_free(&recording);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_happens_a_report_is_the_live_result),
        machine_test(noisy_counters_take_under_four_bytes_a_sample),
        machine_test(so_do_counters_that_are_slower_than_declared),
        machine_test(so_does_powercap),
        machine_test(so_do_noisy_power_samples),
        machine_test(a_full_buffer_drops_chunks_and_the_reader_is_told),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
