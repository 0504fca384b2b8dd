/* What the benchmarks share. docs/performance.md explains their method. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "library/meter/meter.h"
#include "sim/machine.h"

#include <sys/types.h>

/* ---- The benchmarks: each runs in a process of its own -------------------------------------- */

void bench_read(void);
void bench_sysfs(void);
void bench_open(void);
void bench_tick(void);
void bench_collector(void);
void bench_slow(void);
void bench_pace(void);
void bench_gpu(void);
void bench_meter(void);
void bench_run(void);
void bench_limits(void);
void bench_memory(void);
void bench_attribution(void);
void bench_live(void);
void bench_papi(void);
void bench_serve(void);
void bench_slurm(void);
void bench_export(void);
void bench_import(void);
void bench_scrape(void);
void bench_record(void);
void bench_report(void);
void bench_merge(void);
void bench_markers(void);
void bench_python(void);
void bench_profile(void);
void bench_edges(void);
void bench_ranks(void);
void bench_allreduce(void);
void bench_mpi(void);

/* ---- The table ------------------------------------------------------------------------------ */

/* Tells the programs that print rows whose they are. */
#define BENCHMARK_VARIABLE "BENCH_NAME"

/* What a target's limit is a multiple of. */
enum yardstick {
    UNITS,
    FLOOR,
    PEER
};

struct target {
    int sign; /* of the limit less a figure that meets it; 0 where the row only informs */
    double limit;
    enum yardstick yardstick;
};

#define AT_MOST(limit, yardstick) ((struct target){1, limit, yardstick})
#define AT_LEAST(limit, yardstick) ((struct target){-1, limit, yardstick})
#define NO_TARGET ((struct target){0, 0, UNITS})

struct reference {
    double value;
    const char *name; /* NULL if there is none */
};

struct row {
    const char *what, *unit;
    double ours;
    struct reference floor; /* the bare system calls, the truth, or the same at a smaller size */
    struct reference peer;  /* another tool that does the job */
    struct target target;
};

#define ROW(what_, unit_, ours_, ...) \
    print_row(&(struct row){.what = (what_), .unit = (unit_), .ours = (ours_), __VA_ARGS__})

void print_heading(void);
void print_row(const struct row *row);
/* A row that has only words. */
void print_remark(const char *format, ...) JT_PRINTF(1, 2);
/* Whether a row of this process missed its target. */
bool any_missed(void);

/* These end the benchmark: this machine cannot run it, or it went wrong. */
_Noreturn void skip(const char *why);
_Noreturn void die(const char *what, const char *why);

/* ---- Statistics ----------------------------------------------------------------------------- */

/* Takes one sample. */
typedef double sampler(void *context);

/* Sorts the values. */
double quantile(double *values, size_t count, double fraction);

/*
 * `samples` has `count` rows of `rounds`. The machine's speed changes more than a ratio does, so
 * each median but the first row's is found from its ratios to that row, round by round.
 */
void paired_medians(double *samples, size_t count, size_t rounds, double *medians);

/* The samplers take turns, in an order that rotates, so that all meet the same noise. */
void interleave(sampler *const *samplers, size_t count, void *context, size_t rounds,
                double *medians);

double microseconds_since(int64_t start_ns);

/* A field of /proc/PID/status. */
double status_megabytes(pid_t process, const char *field);

/* ---- The rig: a simulated machine in plain files, kept in step with real time --------------- */

enum {
    MOST_FILES = 256
};

struct rig {
    struct sim_machine *machine;
    int64_t offset_ns; /* real time less the machine's */
    /* The files that the meter reads, opened a second time. */
    int files[MOST_FILES];
    size_t file_count;
};

/* Builds the named machine and makes it the sysroot. It is removed when the process exits. */
struct rig *rig_new(const char *machine);
/* Brings the counters up to the present. */
void rig_advance(struct rig *rig);
/* Sleeps, advancing the counters every millisecond. */
void rig_wait(struct rig *rig, double seconds);

/* A meter on the real clock, with all built-in sources and `extra`, which may be NULL. */
struct jtap_meter *rig_meter(struct rig *rig, double interval_seconds,
                             const struct jtap_source *extra);
/* Dies unless the span's total is measured, believed and more than nothing. */
void require_measured(struct jtap_span *span);

/* Fills in `files` with those of the sysroot that are read during `action`. */
void rig_find_files(struct rig *rig, sampler *action, void *context);
/* The floor: one pread() of each of them, and nothing else. */
void rig_read_files(const struct rig *rig);
/* A new rig of six zones, with the `files` that a meter reads in the background. */
struct rig *rig_with_files(void);
/* Starts `jouletap serve` on it, at about 10 Hz. */
pid_t rig_serve(struct rig *rig);

/* ---- Background readers --------------------------------------------------------------------- */

/* A tick's cost depends most on whether its CPU was idle, so that is not left to chance. */
enum cpu_role {
    RIG_CPU,
    READERS_CPU
};

/* For the calling thread, and what it starts from now on. */
void keep_to_cpu(enum cpu_role role);

struct effort {
    double cpu_us, ticks;
};

/* What a reader has used so far. */
typedef struct effort effort_of(void *reader);

double cpu_microseconds(pid_t process);

/*
 * The interval for a reader at about this rate. A round one would keep step with the kernel's own
 * tick, at a phase that is chance and can change a whole run's figure by a quarter.
 */
double off_beat_seconds(double hertz);

/* Prints the reader's CPU time a tick beside a bare loop's: medians of windows of this length. */
void compare_with_bare_loop(struct rig *rig, double hertz, double window_seconds, effort_of *effort,
                            void *reader, struct target target);

/* ---- Six RAPL zones ------------------------------------------------------------------------- */

/* Two sockets, each with a package, a core and a DRAM zone. */
#define SIX_ZONES "two_sockets"

/* For libpowercap, whose path is fixed. Only this process, which has no threads yet, sees it. */
bool zones_mount_as_sys(struct rig *rig);
/* Makes every zone's counter a link to this file, and fills in the rig's `files`. */
void zones_link_counters(struct rig *rig, const char *counter);

/* ---- Commands ------------------------------------------------------------------------------- */

#define COMMAND(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Descriptors for a command. Those left 0 are /dev/null. */
struct streams {
    int input, output, errors;
};

struct cost {
    double seconds; /* of CPU time */
    double megabytes;
};

/* The command ends with this process at the latest. */
pid_t spawn(const char *const *command, struct streams streams);
/* Returns the exit status, or -1 after a signal. `cost` may be NULL. */
int finish(pid_t child, struct cost *cost);
void terminate(pid_t child);

/* These run a command to its end, and return the same. */
int perform(const char *const *command, int output);
int output_of(const char *const *command, char *text, size_t size);

/* False if the command fails. */
bool cost_of(const char *const *command, struct cost *cost);

#endif
