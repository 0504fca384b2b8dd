/* Markers' cost and accuracy, in the program of markers/, under the real command. */
#include "bench.h"

#include "sim/machines/nvidia.h"

#include <math.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define MEASURED(...) COMMAND(JOULETAP_COMMAND, "run", MARKERS_PROGRAM, __VA_ARGS__)

enum {
    RUNS = 5,
    CANNOT_MOUNT = 77
};

/* Runs a program that prints rows of its own. */
static bool misses(const char *const *command)
{
    int status = perform(command, STDOUT_FILENO);

    if (status != 0 && status != 1)
        die(command[0], "it failed");
    return status;
}

void bench_markers(void)
{
    const char *exponent = getenv("BENCH_LONG") ? "9" : "8";

    rig_new(SIX_ZONES);

    bool missed = misses(MEASURED("measured"));

    missed |= misses(MEASURED("task-clock"));
    missed |= misses(COMMAND(MARKERS_PROGRAM, "unmeasured"));
    missed |= misses(MEASURED("memory", exponent));
    missed |= misses(MEASURED("crowd"));
    missed |= misses(MEASURED("turns"));
    exit(missed);
}

void bench_mpi(void)
{
    if (!*MPI_PROGRAM)
        skip("the library for MPICH was not built");
    rig_new(SIX_ZONES);
    setenv("UCX_TLS", "self", true); /* one rank needs no network */
    exit(misses(COMMAND(MPI_PROGRAM)));
}

static void run_python(struct rig *rig, const char *part, char *text, size_t size)
{
    int output = memfd_create("output", MFD_CLOEXEC);
    siginfo_t ended = {0};

    setenv("PYTHONPATH", PYTHON_PACKAGES, true);
    memset(text, 0, size);

    pid_t child = spawn(COMMAND(PYTHON_COMMAND, "-B", PYTHON_PROGRAM, part),
                        (struct streams){.output = output, .errors = STDERR_FILENO});

    /* Counters that stand still would leave no figures to work out. */
    while (waitid(P_PID, (id_t)child, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 && !ended.si_pid)
        rig_wait(rig, 0.01);
    if (finish(child, NULL) != 0 || pread(output, text, size - 1, 0) <= 0)
        die(PYTHON_PROGRAM, "it failed");
    close(output);
}

void bench_python(void)
{
    static const char *const readings[] = {"`m.total` in mid-run", "`m.domains`, eight of them",
                                           "`m.regions`, three of them",
                                           "`m.to_dict()` of all that", "A lap and its total"};
    char text[512], *next;

    if (!*PYTHON_COMMAND)
        skip("the Python package was not built");

    struct rig *rig = rig_new(SIX_ZONES);

    run_python(rig, "loops", text, sizeof text);

    double block_ns = strtod(text, &next), decorator_ns = strtod(next, &next);
    double nothing_ns = strtod(next, &next);

    ROW("`with region(NAME)`", "ns", block_ns, .floor = {nothing_ns, "nullcontext"},
        .target = AT_MOST(1000, UNITS));
    ROW("What the decorator adds", "ns", decorator_ns, .target = AT_MOST(1000, UNITS));
    for (size_t i = 0; i < JT_COUNT(readings); i++)
        ROW(readings[i], "µs", strtod(next, &next), .target = AT_MOST(100, UNITS));
#ifdef DEAR_NVML_FOLDER
    sim_nvidia_card(rig->machine, 0, SIM_H100, 300);
    setenv("LD_LIBRARY_PATH", DEAR_NVML_FOLDER, true);
    run_python(rig, "steps", text, sizeof text);

    double with_gpu_us = strtod(text, &next), without_us = strtod(next, NULL);

    ROW("`m.total` once a second, with a GPU", "µs", with_gpu_us,
        .floor = {without_us, "without it"}, .target = AT_MOST(100, UNITS));
#endif
}

/* The region's joules in the first socket. */
static double joules_in(const char *json, const char *region)
{
    const char *const key = "\"name\": \"cpu/0\", \"joules\":";
    const char *entry = strstr(json, region), *found = entry ? strstr(entry, key) : NULL;

    if (!found)
        die(region, "not in the result");
    return strtod(found + strlen(key), NULL);
}

struct outcome {
    double joules, truth;
};

static int by_error(const void *left, const void *right)
{
    const struct outcome *a = left, *b = right;
    double x = fabs(a->joules / a->truth - 1), y = fabs(b->joules / b->truth - 1);

    return (x > y) - (x < y);
}

static void alternate(struct outcome *low, struct outcome *high)
{
    char text[1 << 16], *next;
    int status = output_of(COMMAND(SIMULATE_COMMAND, SIX_ZONES, "--", JOULETAP_COMMAND, "run",
                                   "--json", "-", MARKERS_PROGRAM, "alternate"),
                           text, sizeof text);

    if (status == CANNOT_MOUNT)
        skip("the simulated machine cannot be mounted");
    if (status)
        die("jouletap run", "it failed");
    *low = (struct outcome){joules_in(text, "\"name\": \"low\""), strtod(text, &next)};
    *high = (struct outcome){joules_in(text, "\"name\": \"high\""), strtod(next, NULL)};
}

static void print_outcomes(const char *what, struct outcome *outcomes)
{
    const struct outcome *median = &outcomes[RUNS / 2], *worst = &outcomes[RUNS - 1];

    qsort(outcomes, RUNS, sizeof *outcomes, by_error);
    ROW(what, "J", median->joules, .floor = {median->truth, "the truth"},
        .target = median->joules < median->truth ? AT_LEAST(0.97, FLOOR) : AT_MOST(1.03, FLOOR));
    ROW("In the worst run", "J", worst->joules, .floor = {worst->truth, "the truth"});
}

void bench_edges(void)
{
    struct outcome low[RUNS], high[RUNS];

    for (int run = 0; run < RUNS; run++)
        alternate(&low[run], &high[run]);
    print_outcomes("Regions of 10 ms at 100 W", low);
    print_outcomes("Regions of 30 ms at 300 W, between them", high);
}
