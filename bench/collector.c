/* The collector on the real clock: its CPU time, its rate, and its company. */
#include "bench.h"

#include "library/session/session.h"

#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- Watching the collector, while this thread moves the counters --------------------------- */

struct moment {
    int64_t ns;
    uint64_t ticks;
};

/* Just after the next tick, so that the time between two holds whole periods. */
static struct moment after_tick(struct rig *rig, struct jtap_meter *meter)
{
    int64_t give_up = jt_now(NULL) + 10 * JT_SECOND;

    for (uint64_t before = jt_meter_tick_count(meter); jt_meter_tick_count(meter) == before;
         rig_wait(rig, 0))
        if (jt_now(NULL) > give_up)
            die("the collector", "it has stopped");
    return (struct moment){jt_now(NULL), jt_meter_tick_count(meter)};
}

static double rate_between(struct moment first, struct moment last)
{
    return (double)(last.ticks - first.ticks) / jt_seconds(last.ns - first.ns);
}

/* Of all threads but this one. */
static struct effort meter_effort(void *meter)
{
    int64_t own_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID);

    return (struct effort){cpu_microseconds(getpid()) - (double)own_ns / JT_MICROSECOND,
                           (double)jt_meter_tick_count(meter)};
}

static double wait_for_ticks(void *rig)
{
    rig_wait(rig, 0.1);
    return 0;
}

struct rig *rig_with_files(void)
{
    struct rig *rig = rig_new(SIX_ZONES);
    struct jtap_meter *meter = rig_meter(rig, 0.01, NULL);

    rig_find_files(rig, wait_for_ticks, rig);
    jtap_meter_close(meter);
    return rig;
}

void bench_collector(void)
{
    struct rig *rig = rig_with_files();

    for (int hertz = 10; hertz <= 1000; hertz *= 10) {
        keep_to_cpu(READERS_CPU);

        struct jtap_meter *meter = rig_meter(rig, off_beat_seconds(hertz), NULL);
        struct jtap_span *span = jtap_span_begin(meter); /* as under `jouletap run` */
        struct moment first = after_tick(rig, meter);

        compare_with_bare_loop(rig, hertz, hertz < 1000 ? 3 : 1, meter_effort, meter,
                               AT_MOST(1.15, FLOOR));
        ROW("Its rate", "Hz", rate_between(first, after_tick(rig, meter)),
            .floor = {1 / off_beat_seconds(hertz), "as asked"}, .target = AT_LEAST(0.995, FLOOR));
        require_measured(span);
        jtap_span_free(span);
        jtap_meter_close(meter);
    }
}

void bench_record(void)
{
    static char *const command[] = {NULL};
    struct rig *rig = rig_with_files();
    const char *path = sim_path(rig->machine, "%s/bench.jtap", sim_sysroot(rig->machine));
    struct stat file;

    /* For the activity that every recording has. */
    sim_write(rig->machine, "/proc/stat", "cpu  10 0 10 80 0 0 0 0 0 0\n");
    sim_write(rig->machine, "/proc/meminfo", "MemTotal: 8 kB\nMemAvailable: 4 kB\n");
    keep_to_cpu(READERS_CPU);

    struct jtap_meter *meter = rig_meter(rig, off_beat_seconds(1000), NULL);
    struct jt_session *session =
        jt_session_begin(meter, &(struct jt_session_config){.command = command, .output = path});

    if (!session)
        die("the recording", jtap_last_error());
    compare_with_bare_loop(rig, 1000, 1, meter_effort, meter, AT_MOST(1.25, FLOOR));

    double samples = (double)(jt_meter_tick_count(meter) * rig->file_count);

    if (jt_session_stop(session) < 0 ||
        !(jt_session_conclude(session, &(struct jt_ending){0})->total.energy.joules > 0) ||
        jt_session_await_recording(session, &(struct jt_recorded){0}) < 0 || stat(path, &file) < 0)
        die("the recording", "it measured nothing, or is not whole");
    jt_session_free(session);
    jtap_meter_close(meter);
    ROW("A sample's size", "B", (double)file.st_size / samples, .target = AT_MOST(4, UNITS));
}

/* ---- Beside one more source ----------------------------------------------------------------- */

/* How it behaves. Static, since a hung read outlives its meter. */
static struct {
    int64_t period_ns;
    _Atomic int64_t delay_ns;
    atomic_uint reads;
} extra;

static int extra_open(struct jtap_probe *probe)
{
    struct jtap_channel_spec spec = {.size = sizeof spec,
                                     .name = "power",
                                     .kind = JTAP_KIND_POWER,
                                     .domain = "sensor/extra",
                                     .period_ns = extra.period_ns};

    return probe->add_channel(probe, &spec);
}

static void extra_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    struct timespec delay = jt_timespec(extra.delay_ns);

    (void)probe;
    /* The first read is quick, or the meter would never take the channel on. */
    if (extra.reads++ > 0 && extra.delay_ns > 0)
        nanosleep(&delay, NULL);
    for (size_t i = 0; i < count; i++)
        readings[i].value = 100 + extra.reads % 2;
}

static const struct jtap_source *extra_source(int64_t timeout_ns, int64_t period_ns,
                                              int64_t delay_ns)
{
    static struct jtap_source source = {.size = sizeof source,
                                        .abi = JTAP_SOURCE_ABI,
                                        .name = "extra",
                                        .summary = "a benchmark's",
                                        .open = extra_open,
                                        .read = extra_read};

    source.timeout_ns = timeout_ns;
    extra.period_ns = period_ns;
    extra.delay_ns = delay_ns;
    extra.reads = 0;
    return &source;
}

struct rhythm {
    double hertz;
    double long_gap_ms; /* the 95th percentile of the time between ticks */
};

static struct rhythm rhythm_beside(struct rig *rig, int64_t delay_ns)
{
    struct jtap_meter *meter =
        rig_meter(rig, 0.01, extra_source(JT_SECOND, 10 * JT_MILLISECOND, delay_ns));
    struct moment first = after_tick(rig, meter), last = first;
    double gaps_ms[300];

    for (size_t i = 0; i < JT_COUNT(gaps_ms); i++) {
        struct moment next = after_tick(rig, meter);

        gaps_ms[i] = (double)(next.ns - last.ns) / JT_MILLISECOND;
        last = next;
    }
    jtap_meter_close(meter);
    if (extra.reads < 2)
        die("the extra source", "it was never read in the background");
    return (struct rhythm){rate_between(first, last), quantile(gaps_ms, JT_COUNT(gaps_ms), 0.95)};
}

static void compare_rhythms(const char *what, struct rhythm ours, struct rhythm calm)
{
    ROW(what, "Hz", ours.hertz, .floor = {calm.hertz, "beside a good one"},
        .target = AT_LEAST(0.995, FLOOR));
    ROW("Long gaps between those ticks", "ms", ours.long_gap_ms,
        .floor = {calm.long_gap_ms, "beside a good one"}, .target = AT_MOST(1.1, FLOOR));
}

void bench_slow(void)
{
    struct rig *rig = rig_new(SIX_ZONES);
    struct rhythm calm = rhythm_beside(rig, 0);

    compare_rhythms("Ticks beside a source that takes 50 ms",
                    rhythm_beside(rig, 50 * JT_MILLISECOND), calm);
    compare_rhythms("Ticks beside a source that hangs", rhythm_beside(rig, 3600 * JT_SECOND), calm);
}

static void count_reads(struct rig *rig, const char *what, int64_t timeout_ns)
{
    struct jtap_meter *meter =
        rig_meter(rig, 0.001, extra_source(timeout_ns, 100 * JT_MILLISECOND, 0));
    int64_t start_ns = jt_now(NULL);

    rig_wait(rig, 2);
    jtap_meter_close(meter);
    ROW(what, "Hz", extra.reads / jt_seconds(jt_now(NULL) - start_ns), .floor = {10, "its updates"},
        .target = AT_MOST(2.5, FLOOR));
}

void bench_pace(void)
{
    struct rig *rig = rig_new(SIX_ZONES);

    count_reads(rig, "Reads of a quick source, asked for 1000 Hz", 0);
    count_reads(rig, "The same of a slow source", JT_SECOND);
}
