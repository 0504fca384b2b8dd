/* The collector on the real clock: its CPU time, its rate, and its company. */
#include "bench.h"

#include "library/session/session.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROUNDS = 5
};

/* ---- Watching a thread tick, while this one moves the counters ------------------------------ */

typedef uint64_t tick_counter(void *context);

struct moment {
    int64_t ns, cpu_ns;
    uint64_t ticks;
};

struct tally {
    double seconds, ticks;
};

/* Just after the next tick, so that a window holds whole periods. */
static struct moment after_tick(struct rig *rig, tick_counter *count, void *context)
{
    int64_t give_up = jt_now(NULL) + 10 * JT_SECOND;

    for (uint64_t before = count(context); count(context) == before; rig_wait(rig, 0))
        if (jt_now(NULL) > give_up)
            die("the collector", "it has stopped");

    int64_t own_ns = jt_clock_read(CLOCK_THREAD_CPUTIME_ID);
    int64_t others_ns = jt_clock_read(CLOCK_PROCESS_CPUTIME_ID) - own_ns;

    return (struct moment){jt_now(NULL), others_ns, count(context)};
}

/* Adds to the tally, and returns the other threads' CPU time per tick in microseconds. */
static double watch(struct rig *rig, double seconds, tick_counter *count, void *context,
                    struct tally *tally)
{
    struct moment start = after_tick(rig, count, context);

    rig_wait(rig, seconds);

    struct moment end = after_tick(rig, count, context);
    double ticks = (double)(end.ticks - start.ticks);

    tally->seconds += jt_seconds(end.ns - start.ns);
    tally->ticks += ticks;
    return (double)(end.cpu_ns - start.cpu_ns) / JT_MICROSECOND / ticks;
}

static uint64_t count_meter_ticks(void *meter)
{
    return jt_meter_tick_count(meter);
}

/* With a span open, as under `jouletap run`. */
static double watch_meter(struct rig *rig, double hertz, const struct jtap_source *extra,
                          double seconds, struct tally *tally)
{
    struct jtap_meter *meter = rig_meter(rig, 1 / hertz, extra);
    struct jtap_span *span = jtap_span_begin(meter);
    double us = watch(rig, seconds, count_meter_ticks, meter, tally);

    require_measured(span);
    jtap_span_free(span);
    jtap_meter_close(meter);
    return us;
}

/* ---- Against a bare timer loop -------------------------------------------------------------- */

struct contest {
    struct rig *rig;
    double hertz;
    struct tally meter, loop;
    double recorded_bytes, recorded_ticks;
    atomic_uint_fast64_t loop_ticks;
    atomic_bool stop;
};

static void *bare_loop(void *context)
{
    struct contest *contest = context;
    int64_t interval_ns = (int64_t)(JT_SECOND / contest->hertz), due = jt_now(NULL);

    while (!contest->stop) {
        struct timespec deadline = jt_timespec(due);

        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, NULL);
        /* Deadlines that have passed are dropped: a second reading at once would tell nothing. */
        due += ((jt_now(NULL) - due) / interval_ns + 1) * interval_ns;
        rig_read_files(contest->rig);
        contest->loop_ticks++;
    }
    return NULL;
}

static uint64_t count_loop_ticks(void *context)
{
    return ((struct contest *)context)->loop_ticks;
}

static double window_seconds(const struct contest *contest)
{
    return contest->hertz < 100 ? 1.5 : 0.75;
}

static double time_loop(void *context)
{
    struct contest *contest = context;
    pthread_t thread;

    contest->stop = false;
    if (pthread_create(&thread, NULL, bare_loop, contest) != 0)
        die("the bare loop", "cannot start a thread");

    double us =
        watch(contest->rig, window_seconds(contest), count_loop_ticks, contest, &contest->loop);

    contest->stop = true;
    pthread_join(thread, NULL);
    return us;
}

static double time_meter(void *context)
{
    struct contest *contest = context;

    return watch_meter(contest->rig, contest->hertz, NULL, window_seconds(contest),
                       &contest->meter);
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
        struct contest contest = {.rig = rig, .hertz = hertz};
        double us[2];

        interleave((sampler *const[]){time_meter, time_loop}, 2, &contest, ROUNDS, us);

        double rate = contest.meter.ticks / contest.meter.seconds;

        ROW(sim_path(rig->machine, "CPU a tick at %d Hz", hertz), "µs", us[0],
            .floor = {us[1], "bare loop"}, .target = AT_MOST(1.15, FLOOR));
        ROW("Its rate", "Hz", rate,
            .floor = {contest.loop.ticks / contest.loop.seconds, "bare loop"},
            .target = AT_LEAST(0.995 * hertz, UNITS));
    }
}

/* Returns the file's size, and the CPU time a tick, with that of the thread that writes. */
static double record(struct contest *contest, double seconds, double *us)
{
    static char *const command[] = {NULL};
    struct rig *rig = contest->rig;
    const char *path = sim_path(rig->machine, "%s/bench.jtap", sim_sysroot(rig->machine));
    struct jtap_meter *meter = rig_meter(rig, 1 / contest->hertz, NULL);
    struct jt_session *session =
        jt_session_begin(meter, &(struct jt_session_config){.command = command, .output = path});
    struct stat file;

    if (!session)
        die("the recording", jtap_last_error());
    *us = watch(rig, seconds, count_meter_ticks, meter, &contest->meter);
    if (jt_session_stop(session) < 0 ||
        !(jt_session_conclude(session, &(struct jt_ending){0})->total.energy.joules > 0) ||
        jt_session_await_recording(session, &(struct jt_recorded){0}) < 0 || stat(path, &file) < 0)
        die("the recording", "it measured nothing, or is not whole");
    jt_session_free(session);
    jtap_meter_close(meter);
    unlink(path);
    return (double)file.st_size;
}

/* What any recording takes, however short, is left out of the bytes. */
static double time_recording(void *context)
{
    struct contest *contest = context;
    double us, ticks = contest->meter.ticks;

    contest->recorded_bytes -= record(contest, 0.01, &us);
    contest->recorded_ticks -= contest->meter.ticks - ticks;
    ticks = contest->meter.ticks;
    contest->recorded_bytes += record(contest, 2 * window_seconds(contest), &us);
    contest->recorded_ticks += contest->meter.ticks - ticks;
    return us;
}

void bench_record(void)
{
    struct contest contest = {.rig = rig_with_files(), .hertz = 1000};
    double us[3];

    /* For the activity that every recording has. */
    sim_write(contest.rig->machine, "/proc/stat", "cpu  10 0 10 80 0 0 0 0 0 0\n");
    sim_write(contest.rig->machine, "/proc/meminfo", "MemTotal: 8 kB\nMemAvailable: 4 kB\n");
    interleave((sampler *const[]){time_recording, time_loop, time_meter}, 3, &contest, ROUNDS, us);
    ROW("CPU a tick at 1000 Hz", "µs", us[0], .floor = {us[1], "bare loop"},
        .peer = {us[2], "not recording"}, .target = AT_MOST(1.25, FLOOR));
    ROW("A sample's size", "B",
        contest.recorded_bytes / contest.recorded_ticks / (double)contest.rig->file_count,
        .target = AT_MOST(4, UNITS));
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
    struct moment first = after_tick(rig, count_meter_ticks, meter), last = first;
    double gaps_ms[300];

    for (size_t i = 0; i < JT_COUNT(gaps_ms); i++) {
        struct moment next = after_tick(rig, count_meter_ticks, meter);

        gaps_ms[i] = (double)(next.ns - last.ns) / JT_MILLISECOND;
        last = next;
    }
    jtap_meter_close(meter);
    if (extra.reads < 2)
        die("the extra source", "it was never read in the background");
    return (struct rhythm){(double)(last.ticks - first.ticks) / jt_seconds(last.ns - first.ns),
                           quantile(gaps_ms, JT_COUNT(gaps_ms), 0.95)};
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
    struct tally tally = {0};

    watch_meter(rig, 1000, extra_source(timeout_ns, 100 * JT_MILLISECOND, 0), 2, &tally);
    ROW(what, "Hz", extra.reads / tally.seconds, .floor = {10, "its updates"},
        .target = AT_MOST(2.5, FLOOR));
}

void bench_pace(void)
{
    struct rig *rig = rig_new(SIX_ZONES);

    count_reads(rig, "Reads of a quick source, asked for 1000 Hz", 0);
    count_reads(rig, "The same of a slow source", JT_SECOND);
}
