/* What jouletap run costs a parallel job. */
#include "bench.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/wait.h>
#include <unistd.h>

/* Keeps the launcher's ports to a loopback of its own. */
#define ISOLATED JOULETAP_TOOLS "/../tests/jobs/isolated"

enum {
    MANY_RANKS = 64,
    WINDOW_SECONDS = 3,
    WAIT_ROUNDS = 41,
    CLOCK_ROUNDS = 9
};

/* ---- Ranks that wait ------------------------------------------------------------------------ */

struct usage {
    double reads;       /* of sensors, a second */
    double megabytes;   /* private, in the largest wrapper */
    double cpu_percent; /* of one core, in the wrappers and the keeper */
};

static const char *in_rig(struct rig *rig, const char *name)
{
    return sim_path(rig->machine, "%s/%s", sim_sysroot(rig->machine), name);
}

static void set_number(const char *variable, int number)
{
    char text[16];

    snprintf(text, sizeof text, "%d", number);
    setenv(variable, text, true);
}

/* Its command says that it runs, and ends with its input. */
static pid_t start_rank(const char *folder, int rank, int ranks, int input, int output)
{
    set_number("PMIX_NAMESPACE", getpid());
    set_number("OMPI_COMM_WORLD_RANK", rank);
    set_number("OMPI_COMM_WORLD_SIZE", ranks);
    set_number("OMPI_COMM_WORLD_LOCAL_SIZE", ranks);
    return spawn(COMMAND(JOULETAP_COMMAND, "run", "-o", folder, "sh", "-c", "echo; exec cat"),
                 (struct streams){.input = input, .output = output});
}

static double cpu_seconds_of(pid_t process)
{
    clockid_t clock;

    return clock_getcpuclockid(process, &clock) == 0 ? jt_seconds(jt_clock_read(clock)) : 0;
}

/* With their children: the keeper, and commands that do nothing. */
static double cpu_seconds(const pid_t *wrappers, int count)
{
    double seconds = 0;

    for (int i = 0; i < count; i++) {
        char children[256];
        uint64_t child;

        if (jt_path_text(children, sizeof children, "", "/proc/%d/task/%d/children", wrappers[i],
                         wrappers[i]) < 0)
            skip("this kernel does not list a process's children");
        seconds += cpu_seconds_of(wrappers[i]);
        for (const char *next = children; (next = jt_parse_u64(next, &child));)
            seconds += cpu_seconds_of((pid_t)child);
    }
    return seconds;
}

/* By any process. The kernel joins only equal events that follow one another, so keep up. */
static double count_reads(struct rig *rig, double seconds)
{
    int watcher = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    int64_t begin_ns = jt_now(NULL);
    double count = 0;

    for (size_t i = 0; i < rig->file_count; i++)
        if (inotify_add_watch(watcher, sim_path(rig->machine, "/proc/self/fd/%d", rig->files[i]),
                              IN_ACCESS) < 0)
            die("inotify", strerror(errno));
    while (jt_seconds(jt_now(NULL) - begin_ns) < seconds) {
        rig_wait(rig, 0.001);
        for (struct inotify_event event; read(watcher, &event, sizeof event) > 0;)
            count += (event.mask & IN_ACCESS) != 0;
    }
    close(watcher);
    return count;
}

static struct usage usage_of(struct rig *rig, int ranks)
{
    struct usage usage = {0};
    pid_t wrappers[MANY_RANKS];
    int input[2], output[2];
    char byte;

    if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC | O_NONBLOCK))
        die("pipe", strerror(errno));
    for (int rank = 0; rank < ranks; rank++)
        wrappers[rank] = start_rank(in_rig(rig, "job"), rank, ranks, input[0], output[1]);
    for (int running = 0; running < ranks;) {
        running += read(output[0], &byte, 1) > 0;
        rig_wait(rig, 0.001);
        if (waitpid(-1, NULL, WNOHANG) != 0)
            die("jouletap run", "it failed");
    }
    rig_wait(rig, 0.5);

    double before = cpu_seconds(wrappers, ranks);

    usage.reads = count_reads(rig, WINDOW_SECONDS) / WINDOW_SECONDS;
    usage.cpu_percent = 100 * (cpu_seconds(wrappers, ranks) - before) / WINDOW_SECONDS;
    for (int rank = 0; rank < ranks; rank++) {
        double megabytes = status_megabytes(wrappers[rank], "RssAnon:");

        usage.megabytes = JT_MAX(usage.megabytes, megabytes);
    }
    close(input[1]);
    for (int rank = 0; rank < ranks; rank++)
        if (finish(wrappers[rank], NULL) != 0)
            die("jouletap run", "it failed");
    close(input[0]);
    close(output[0]);
    close(output[1]);
    return usage;
}

void bench_ranks(void)
{
    struct rig *rig = rig_with_files();
    struct usage one = usage_of(rig, 1), many = usage_of(rig, MANY_RANKS);

    /* One tick more or less in the window is 3 %. */
    ROW("Sensor reads under 64 ranks", "Hz", many.reads, .floor = {one.reads, "under 1 rank"},
        .target = AT_MOST(1.05, FLOOR));
    ROW("A wrapper's private memory", "MB", many.megabytes, .target = AT_MOST(1, UNITS));
    ROW("CPU of them all", "%", many.cpu_percent, .target = AT_MOST(0.5, UNITS));
}

/* ---- Ranks that compute --------------------------------------------------------------------- */

struct loop {
    struct rig *rig;
    bool by_waits; /* which leave out this machine's own changes of speed */
};

static double loop_milliseconds(const struct loop *loop, bool wrapped)
{
    struct rig *rig = loop->rig;
    const char *result = in_rig(rig, "milliseconds");
    const char *wrapper =
        wrapped ? sim_path(rig->machine, "'%s' run -o %s --", JOULETAP_COMMAND, in_rig(rig, "job"))
                : "";
    /* Without -n, a rank for each core. */
    const char *line = sim_path(rig->machine,
                                "'%s' --allow-run-as-root --bind-to core --mca btl self,vader "
                                "--mca oob_tcp_if_include lo %s '%s' %s",
                                OPEN_MPIRUN, wrapper, ALLREDUCE, result);
    const char *isolated = ISOLATED;
    char text[64];
    double milliseconds, queued;

    rig_advance(rig);
    if (!cost_of(COMMAND(isolated, "sh", "-c", line), NULL) ||
        jt_path_text(text, sizeof text, "", "%s", result) < 0 ||
        !jt_parse_double(jt_parse_double(text, &milliseconds), &queued))
        die(line, "it failed");
    return loop->by_waits ? 1000 * (milliseconds + queued) / milliseconds : milliseconds;
}

static double wrapped_loop(void *loop)
{
    return loop_milliseconds(loop, true);
}

static double bare_loop(void *loop)
{
    return loop_milliseconds(loop, false);
}

void bench_allreduce(void)
{
    sampler *const samplers[] = {wrapped_loop, bare_loop, bare_loop};
    double ms[3];
    char waits[96];

    if (jt_path_text(waits, sizeof waits, "", "/proc/self/schedstat") < 0 ||
        jt_equal(waits, "0 0 0"))
        skip("this kernel does not count waits for a CPU");
    if (access(ALLREDUCE, X_OK) != 0 || geteuid() != 0)
        skip("needs Open MPI, and root for a network of its own");

    struct rig *rig = rig_new(SIX_ZONES);

    interleave(samplers, 2, &(struct loop){rig, true}, WAIT_ROUNDS, ms);
    ROW("A second's work and the waits for a CPU", "ms", ms[0], .floor = {ms[1], "alone"},
        .target = AT_MOST(1.005, FLOOR));
    interleave(samplers, 3, &(struct loop){rig, false}, CLOCK_ROUNDS, ms);
    ROW("The loop by the clock, under `run`", "ms", ms[0], .floor = {ms[1], "alone"});
    ROW("The clock's noise: alone again", "ms", ms[2], .floor = {ms[1], "alone"});
}
