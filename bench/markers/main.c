/* bench_markers MODE prints rows of the table; bench/regions.c says under what it runs. */
#include "bench.h"
#include "references.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define NAME "halo_exchange"

enum {
    PAIRS = 2000,
    ROUNDS = 301,
    PEER_PAIRS = 20,
    CROWD = 256
};

/* Nanoseconds for each time that `body` is done. */
#define SAMPLER(name, count, body)                           \
    static double name(void *unused)                         \
    {                                                        \
        int64_t start_ns = jt_now(NULL);                     \
        (void)unused;                                        \
        for (int i = 0; i < (count); i++) {                  \
            body;                                            \
        }                                                    \
        return microseconds_since(start_ns) * 1e3 / (count); \
    }

static char built_names[8][16], built[16];

static inline void pair(const char *name)
{
    jtap_region_begin(name);
    jtap_region_end(name);
}

SAMPLER(time_markers, PAIRS, pair(NAME))
SAMPLER(time_built, PAIRS, pair(memcpy(built, built_names[i % 8], sizeof built)))
SAMPLER(time_clocks, PAIRS, jt_clock_read(CLOCK_MONOTONIC); jt_clock_read(CLOCK_MONOTONIC))
SAMPLER(time_empty, PAIRS, empty_call(NAME); empty_call(NAME))
SAMPLER(time_peer, PEER_PAIRS, peer_pair(NAME))

static void compare(const char *what, sampler *ours, const char *name, sampler *reference,
                    struct target target)
{
    double ns[2];

    interleave((sampler *const[]){ours, reference}, 2, NULL, ROUNDS, ns);
    if (reference == time_peer)
        ROW(what, "ns", ns[0], .peer = {ns[1], name}, .target = target);
    else
        ROW(what, "ns", ns[0], .floor = {ns[1], name}, .target = target);
}

/* ---- Beside another thread ------------------------------------------------------------------ */

static _Atomic(sampler *) neighbours_job, neighbours_latest;

static void *be_neighbour(void *unused)
{
    for (sampler *job; (job = neighbours_job);) {
        neighbours_latest = job;
        job(unused);
    }
    return NULL;
}

static double time_beside(sampler *job)
{
    neighbours_job = job;
    while (neighbours_latest != job)
        continue;
    return time_markers(NULL);
}

static double time_beside_markers(void *unused)
{
    (void)unused;
    return time_beside(time_markers);
}

static double time_beside_clocks(void *unused)
{
    (void)unused;
    return time_beside(time_clocks);
}

static void compare_beside_neighbour(void)
{
    pthread_t neighbour;

    neighbours_job = time_clocks;
    if (pthread_create(&neighbour, NULL, be_neighbour, NULL))
        die("pthread_create", "it failed");
    compare("Beside a thread that marks", time_beside_markers, "beside a busy one",
            time_beside_clocks, AT_MOST(1.1, FLOOR));
    neighbours_job = NULL;
    pthread_join(neighbour, NULL);
}

/* ---- Modes ---------------------------------------------------------------------------------- */

static void measured(void)
{
    for (size_t i = 0; i < JT_COUNT(built_names); i++)
        snprintf(built_names[i], sizeof built_names[i], "layer_%zu", i);
    jtap_region_begin("solve");
    compare("A region's begin and end", time_markers, "2 clocks", time_clocks, AT_MOST(1.5, FLOOR));
    compare("With 8 names built in one buffer", time_built, "2 clocks", time_clocks, NO_TARGET);
    compare_beside_neighbour();
    peer_start(true);
    compare("Against PAPI's pair on six zones", time_markers, "PAPI", time_peer, NO_TARGET);
    jtap_region_end("solve");
}

static double resident_megabytes(pid_t process)
{
    char text[128] = "";

    snprintf(text, sizeof text, "/proc/%d/statm", process);

    int file = open(text, O_RDONLY | O_CLOEXEC);
    const char *second = pread(file, text, sizeof text - 1, 0) > 0 ? strchr(text, ' ') : NULL;

    close(file);
    if (!second)
        die("statm", "cannot be read");
    return strtod(second, NULL) * getpagesize() / 1e6;
}

/* The program's and the wrapper's. */
static double megabytes_after(long calls)
{
    for (long i = 0; i < calls / 2; i++)
        pair(NAME);
    resident_megabytes(getpid()); /* reading takes pages too */
    return resident_megabytes(getpid()) + resident_megabytes(getppid());
}

static void memory(int exponent)
{
    double early = megabytes_after(10000000);
    long calls = 1;
    char what[64];

    for (int i = 0; i < exponent; i++)
        calls *= 10;
    snprintf(what, sizeof what, "Resident after 10^%d calls", exponent);
    ROW(what, "MB", megabytes_after(calls), .floor = {early, "after 10^7"},
        .target = AT_MOST(1.005, FLOOR));
}

static void *mark_now_and_then(void *pause_us)
{
    for (;;) {
        jtap_region_begin(NAME);
        usleep(*(const useconds_t *)pause_us);
        jtap_region_end(NAME);
    }
    return NULL;
}

/* The wrapper's CPU time over 15 s, once the threads have settled in. */
static void watch_collector(const char *what, int threads, void *(*mark)(void *), void *argument)
{
    clockid_t wrapper;

    jtap_region_begin("solve");
    for (int i = 0; i < threads; i++)
        if (pthread_create(&(pthread_t){0}, NULL, mark, argument))
            die("pthread_create", "it failed");
    if (clock_getcpuclockid(getppid(), &wrapper))
        die("the wrapper's clock", "cannot be read");
    sleep(2);

    int64_t from_ns = jt_now(NULL), cpu_ns = jt_clock_read(wrapper);

    sleep(15);
    ROW(what, "% core",
        100 * (double)(jt_clock_read(wrapper) - cpu_ns) / (double)(jt_now(NULL) - from_ns),
        .target = AT_MOST(2, UNITS));
}

/* Calls this long wake the collector as often as it allows, which is its costliest case. */
static void crowd(void)
{
    static useconds_t pause_us = 20000;

    watch_collector("The collector, with 256 marking threads", CROWD, mark_now_and_then, &pause_us);
}

static void *take_turns(void *unused)
{
    for (int hot = 0;; hot = !hot) {
        int64_t end_ns = jt_now(NULL) + (hot ? 600 : 200) * JT_MICROSECOND;

        jtap_region_begin(hot ? "hot" : "cool");
        while (jt_now(NULL) < end_ns)
            continue;
        jtap_region_end(hot ? "hot" : "cool");
    }
    return unused;
}

static int open_simulated(const char *file, int flags)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/%s", getenv("JOULETAP_SYSROOT"), file);
    return open(path, flags | O_CLOEXEC);
}

static double read_truth(int file)
{
    char text[64] = "";

    if (pread(file, text, sizeof text - 1, 0) <= 0)
        die("truth", "cannot be read");
    return strtod(text, NULL);
}

/*
 * Prints the two regions' true joules. The truth is read just before each end, and the load stays
 * as it is until after the next begin, so the clock gives the truth at that too.
 */
static void alternate(void)
{
    const char *const names[] = {"low", "high"}, *const watts[] = {"100", "300"};
    int truth = open_simulated("truth/cpu0", O_RDONLY),
        load = open_simulated("watts/cpu0", O_WRONLY);
    double joules[2] = {0}, at_end = read_truth(truth), last_watts = 100;
    int64_t end_ns = jt_now(NULL);

    for (int i = 0; i < 40; i++) {
        double at_begin = at_end + last_watts * jt_seconds(jt_now(NULL) - end_ns);

        jtap_region_begin(names[i % 2]);
        if (pwrite(load, watts[i % 2], 3, 0) != 3)
            die("watts", "cannot be written");
        last_watts = strtod(watts[i % 2], NULL);
        usleep(i % 2 ? 29700 : 9700);
        at_end = read_truth(truth);
        end_ns = jt_now(NULL);
        jtap_region_end(names[i % 2]);
        joules[i % 2] += at_end - at_begin;
    }
    printf("%f %f\n", joules[0], joules[1]);
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    if (jt_equal(mode, "measured")) {
        measured();
    } else if (jt_equal(mode, "unmeasured")) {
        compare("With nothing measuring", time_markers, "2 empty calls", time_empty,
                AT_MOST(1.5, FLOOR));
    } else if (jt_equal(mode, "task-clock")) {
        peer_start(false);
        compare("Against PAPI's on one perf event", time_markers, "PAPI", time_peer, NO_TARGET);
    } else if (jt_equal(mode, "memory") && argc > 2) {
        memory((int)strtol(argv[2], NULL, 10));
    } else if (jt_equal(mode, "crowd")) {
        crowd();
    } else if (jt_equal(mode, "turns")) {
        watch_collector("With calls of 0.2 and 0.6 ms", 1, take_turns, NULL);
    } else if (jt_equal(mode, "alternate")) {
        alternate();
    } else {
        die(mode, "no such mode");
    }
    /* Past PAPI's exit handler, which would write out every pair. */
    fflush(stdout);
    _exit(any_missed());
}
