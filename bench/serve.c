/* The service as a site runs it, and reading its table. */
#include "bench.h"

#include "inbox.h"
#include "library/base/sysroot.h"
#include "library/shm/live.h"

#include <linux/seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    ZONES = 6,
    READS_PER_SAMPLE = 100,
    READ_ROUNDS = 1001,
};

struct served {
    struct rig *rig;
    pid_t parent, collector;
    struct jt_live table;
    struct jt_live_snapshot *snapshot;
    struct jtap_span *span;
};

pid_t rig_serve(struct rig *rig)
{
    sim_write(rig->machine, "/sys/kernel/uevent_seqnum", "4321\n");

    const char *interval = sim_path(rig->machine, "%gs", off_beat_seconds(10));
    pid_t service =
        spawn(COMMAND(JOULETAP_COMMAND, "serve", "--interval", interval), (struct streams){0});

    rig_wait(rig, 1);
    return service;
}

static void start_service(struct served *served)
{
    struct rig *rig = rig_with_files();
    const char *sysroot = sim_sysroot(rig->machine);

    *served = (struct served){.rig = rig, .parent = rig_serve(rig)};

    int folder = jt_live_open_folder(sysroot);

    if (jt_live_open(&served->table, sysroot, folder, JT_LIVE_PUBLIC) != 0 ||
        served->table.description.entry_count != ZONES)
        die("jouletap serve", "it does not publish six zones");
    close(folder);
    served->snapshot = sim_alloc(rig->machine, jt_live_snapshot_size(ZONES));
}

static void stop_service(struct served *served)
{
    if (jt_live_is_retired(&served->table))
        die("jouletap serve", "it opened the sensors anew");
    jt_live_close(&served->table);
    terminate(served->parent);
}

/* ---- Reading -------------------------------------------------------------------------------- */

/* A fetch that meets a publication is repeated, as a reader's next one would. */
static void fetch(struct served *served)
{
    while (!jt_live_fetch(&served->table, served->snapshot))
        continue;
}

static void fetch_and_date(struct served *served)
{
    fetch(served);
    if (jt_live_is_stale(&served->table, served->snapshot->heartbeat_ns, jt_now(NULL)))
        die("the table", "it is stale");
}

static void update(struct served *served)
{
    if (jtap_span_update(served->span) != 0)
        die("jtap_span_update", jtap_last_error());
}

static void preads(struct served *served)
{
    rig_read_files(served->rig);
}

#define SAMPLER(read)                                                  \
    static double time_##read(void *served)                            \
    {                                                                  \
        int64_t start = jt_now(NULL);                                  \
                                                                       \
        for (int i = 0; i < READS_PER_SAMPLE; i++)                     \
            read(served);                                              \
                                                                       \
        double ns = (double)(jt_now(NULL) - start) / READS_PER_SAMPLE; \
                                                                       \
        rig_advance(((struct served *)served)->rig);                   \
        return ns;                                                     \
    }

SAMPLER(fetch_and_date)
SAMPLER(update)
SAMPLER(preads)

/* The kernel kills the child for any system call but read, write and exit. */
static void require_no_system_call(struct served *served)
{
    int status;
    pid_t child = fork();

    if (child == 0) {
        if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT) != 0)
            _exit(1); /* already under a filter, as in a container */
        for (int i = 0; i < READS_PER_SAMPLE; i++)
            fetch(served);
        syscall(SYS_exit, 0);
    }
    if (waitpid(child, &status, 0) != child || WIFSIGNALED(status))
        die("reading the table", "it made a system call");
    if (status != 0)
        print_remark("Not checked for system calls: strict seccomp is unavailable");
}

void bench_live(void)
{
    struct served served;
    double ns[3];

    start_service(&served);
    require_no_system_call(&served);

    struct jtap_meter *meter = jtap_meter_open(
        &(struct jtap_options){.size = sizeof(struct jtap_options), .sources = "live"});

    served.span = jtap_span_begin(meter);
    interleave((sampler *const[]){time_fetch_and_date, time_update, time_preads}, 3, &served,
               READ_ROUNDS, ns);
    require_measured(served.span);
    ROW("All domains from the live table", "ns", ns[0], .peer = {ns[2], "6 preads"},
        .target = AT_MOST(0.02, PEER));
    ROW("A span's update through it", "ns", ns[1], .peer = {ns[2], "6 preads"});
    jtap_span_free(served.span);
    jtap_meter_close(meter);
    stop_service(&served);
}

/* ---- The service ---------------------------------------------------------------------------- */

static struct effort service_effort(void *context)
{
    struct served *served = context;

    return (struct effort){cpu_microseconds(served->parent) + cpu_microseconds(served->collector),
                           jt_live_sequence(&served->table) / 2.0};
}

void bench_serve(void)
{
    struct served served;
    uint64_t child = 0;

    keep_to_cpu(READERS_CPU);
    start_service(&served);
    if (jt_path_u64(&child, "", "/proc/%d/task/%d/children", served.parent, served.parent) < 0)
        skip("this kernel does not list a process's children");
    served.collector = (pid_t)child;
    /* Each window takes in one of the service's looks for new hardware. */
    compare_with_bare_loop(served.rig, 10, 5, service_effort, &served, AT_MOST(1.2, FLOOR));
    ROW("Most resident, in both processes", "MB",
        status_megabytes(served.parent, "VmHWM:") + status_megabytes(served.collector, "VmHWM:"),
        .target = AT_MOST(6, UNITS));
    stop_service(&served);
}

/* ---- Slurm ---------------------------------------------------------------------------------- */

/* All that the SPANK plug-in does for a step, in srun and on a node. */
static double time_step(void *context)
{
    static struct jt_inbox inbox;
    struct served *served = context;
    const struct jt_slurm_node node = {.sysroot = sim_sysroot(served->rig->machine)};
    const struct jt_target tasks = {.kind = JT_TARGET_PROCESS, .pid = getpid(), .name = "0"};
    struct jt_usage effort = {0};
    struct jt_usage_meter gauge;

    rig_wait(served->rig, 0.005);

    int64_t start_ns = jt_now(NULL);

    if (!jt_inbox_open(&inbox, "127.0.0.1", 0, 0) || jt_gauge_start(&gauge, node, &tasks, 1) != 0)
        die("the step's start", jtap_last_error());
    if (jt_gauge_finish(&gauge, "n1", &effort) ||
        !jt_inbox_send("127.0.0.1", inbox.ticket, getuid(), &effort))
        die("the step's end", "srun got no figure");
    jt_inbox_close(&inbox);
    jt_usage_close(inbox.steps);
    jt_usage_free(inbox.steps);
    jt_usage_free(&effort);
    return microseconds_since(start_ns) / 1000;
}

void bench_slurm(void)
{
    struct served served;
    double ms;

    start_service(&served);
    sim_write(served.rig->machine, "/proc/stat", "cpu  1 0 1 8 0 0 0 0\ncpu0 1 0 1 8 0 0 0 0\n");
    interleave((sampler *const[]){time_step}, 1, &served, 201, &ms);
    ROW("What `srun --energy` adds to a step", "ms", ms, .target = AT_MOST(10, UNITS));
    stop_service(&served);
}
