/* bench [NAME]... runs the named benchmarks, or all, and fails if one misses its target. */
#include "bench.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct benchmark {
    const char *name;
    void (*run)(void);
    const char *title;
} benchmarks[] = {
    {"read", bench_read, "jtap_span_update() on six RAPL zones in plain files"},
    {"sysfs", bench_sysfs, "the same, where each zone's counter is a real sysfs file"},
    {"open", bench_open, "jtap_meter_open() on six zones, against libpowercap's start-up"},
    {"tick", bench_tick, "one background reading, against a pread of each file in use"},
    {"collector", bench_collector, "the background thread on six zones"},
    {"slow", bench_slow, "RAPL's ticks at 100 Hz beside a bad source, against beside a good one"},
    {"pace", bench_pace, "a sensor that updates at 10 Hz, under a meter at 1000 Hz"},
    {"gpu", bench_gpu, "a GPU without regions, whose counter takes 3 ms to read"},
    {"meter", bench_meter, "a meter that sends 10,000 frames a second, of three channels"},
    {"run", bench_run, "jouletap run -- true, against perf stat true"},
    {"limits", bench_limits, "reading the limits in force, and restoring them after SIGKILL"},
    {"live", bench_live, "reading six zones from the live table, against 6 preads"},
    {"papi", bench_papi, "PAPI_read() through the live table, against 6 preads"},
    {"serve", bench_serve, "jouletap serve at 10 Hz on six zones"},
    {"slurm", bench_slurm, "what srun --energy adds to a step, against 10 ms"},
    {"memory", bench_memory, "jouletap run at 1000 Hz on six zones"},
    {"attribution", bench_attribution, "a step of top, where one process in fifty has run"},
    {"export", bench_export, "jouletap export of 2 million samples, or BENCH_MILLIONS"},
    {"import", bench_import, "jouletap import of a million rows"},
    {"scrape", bench_scrape, "serve --listen on six zones, against node_exporter's rapl collector"},
    {"record", bench_record, "recording six zones at 1000 Hz"},
    {"report", bench_report, "jouletap report on 100 million samples"},
    {"merge", bench_merge, "jouletap report on a job of 10,000 nodes, each a minute at 10 Hz"},
    {"markers", bench_markers, "a region's begin and end, through the shared library"},
    {"python", bench_python, "a region in Python, inside measure()"},
    {"mpi", bench_mpi, "an MPI call as a region, against the bare call"},
    {"profile", bench_profile, "a program's run time under jouletap profile"},
    {"edges", bench_edges, "two alternating regions on a live 1 ms counter"},
    {"ranks", bench_ranks, "jouletap run -o around each of 64 ranks on one node"},
    {"allreduce", bench_allreduce,
     "a loop of computing and reducing, with a rank pinned to each core"},
};

static const struct benchmark *named(const char *name)
{
    for (size_t i = 0; i < JT_COUNT(benchmarks); i++)
        if (jt_equal(benchmarks[i].name, name))
            return &benchmarks[i];
    fprintf(stderr, "bench: no benchmark named '%s'. There are:\n", name);
    for (size_t i = 0; i < JT_COUNT(benchmarks); i++)
        fprintf(stderr, "  %-10s %s\n", benchmarks[i].name, benchmarks[i].title);
    exit(2);
}

/* In a child, since benchmarks change mounts and leave threads hanging. */
static bool passes(const struct benchmark *benchmark)
{
    int status;

    setenv(BENCHMARK_VARIABLE, benchmark->name, true);

    pid_t child = fork();

    if (child == 0) {
        benchmark->run();
        exit(any_missed());
    }
    if (child < 0 || waitpid(child, &status, 0) < 0)
        die(benchmark->name, "cannot run a child process");
    if (WIFSIGNALED(status))
        print_remark("**Failed**: %s", strsignal(WTERMSIG(status)));
    return status == 0;
}

/* So that nobody takes a busy machine's figures for an idle one's. */
static void print_load(void)
{
    double load = 0;

    setenv(BENCHMARK_VARIABLE, "load", true);
    if (getloadavg(&load, 1) == 1)
        ROW("The machine's load average at the start", "", load, .target = NO_TARGET);
}

int main(int argc, char **argv)
{
    size_t count = argc > 1 ? (size_t)argc - 1 : JT_COUNT(benchmarks);
    bool passed = true;

    for (int i = 1; i < argc; i++)
        named(argv[i]);
    setvbuf(stdout, NULL, _IOLBF, 0);
    print_heading();
    if (argc == 1)
        print_load();
    for (size_t i = 0; i < count; i++)
        passed &= passes(argc > 1 ? named(argv[i + 1]) : &benchmarks[i]);
    return !passed;
}
