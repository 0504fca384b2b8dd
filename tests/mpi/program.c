/*
 * program MODE [SECONDS] [PART...]: an MPI program for the tests. Each rank prints one line of
 * JSON, with what it has timed itself and the parts' true joules around MPI_Init() and
 * MPI_Finalize().
 */
#include <jouletap/jouletap.h>
#include <jouletap/mpi.h>

#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    ROUNDS = 5,
    BARRIERS = 7,
};

/* Absent unless the library is linked or preloaded. */
#pragma weak jtap_mpi_total

static FILE *out; /* MPICH unbuffers standard output, where the ranks' lines would mix */
static char **parts;
static int rank, ranks;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static void pause_for(double seconds)
{
    usleep((useconds_t)(seconds * 1e6));
}

static void print_truth(const char *key)
{
    double joules = 0;

    for (char **part = parts; *part; part++) {
        char path[4096], text[64];

        snprintf(path, sizeof path, "%s/truth/%s", getenv("JOULETAP_SYSROOT"), *part);

        FILE *file = fopen(path, "r");

        if (file && fgets(text, sizeof text, file))
            joules += strtod(text, NULL);
        if (file)
            fclose(file);
    }
    fprintf(out, "\"%s\": %.6f, \"%s_at\": %.6f, ", key, joules, key, now());
}

/* The first rank comes late to each reduction, so the others wait for it there. */
static void work(double seconds)
{
    double inside = 0;

    for (int round = 0; round < ROUNDS; round++) {
        int one = 1, sum = 0;

        jtap_region_begin("step");
        pause_for(seconds / ROUNDS * (rank == 0 ? 1 : 0.9));
        inside -= now();
        MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        inside += now();
        jtap_region_end("step");
        if (sum != ranks)
            abort();
    }
    fprintf(out, "\"inside\": %.6f, ", inside);
}

static void set_watts(const char *watts)
{
    char path[4096];

    snprintf(path, sizeof path, "%s/watts/cpu0", getenv("JOULETAP_SYSROOT"));

    FILE *file = fopen(path, "r+");

    if (!file || fputs(watts, file) < 0 || fclose(file))
        abort();
    pause_for(0.003); /* for the counter to catch up */
}

/* MPI calls this from inside MPI_Wait(), which so lasts as long on every rank. */
static int dawdle(void *inside, MPI_Status *status)
{
    (void)status;
    *(double *)inside -= now();
    pause_for(0.01);
    *(double *)inside += now();
    return MPI_SUCCESS;
}

static int forget(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    (void)complete;
    return forget(state);
}

/* Spends about a tenth of its time in MPI, and times that from within and from without. */
static void wait_a_tenth(void)
{
    double within = 0, without = 0;

    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request request;
        MPI_Status status;

        pause_for(0.09);
        MPI_Grequest_start(dawdle, forget, cancel, &within, &request);
        MPI_Grequest_complete(request);
        without -= now();
        MPI_Wait(&request, &status);
        without += now();
    }
    /* The first to finish would spin in MPI_Finalize, and rightly take from those that sleep. */
    pause_for(0.2);
    fprintf(out, "\"within\": %.6f, \"without\": %.6f, ", within, without);
}

static void print_total(void)
{
    print_truth("before_total");

    const struct jtap_energy *total = jtap_mpi_total();

    print_truth("after_total");
    fprintf(out, "\"total\": %.17g, \"bound\": %.17g, \"flags\": %u, ", total->joules,
            total->plus_minus, total->flags);
}

static void print_pvar(const char *key, struct jtap_meter *meter, const char *name)
{
    double value;

    if (jtap_meter_read(meter, name, &value))
        fprintf(out, "\"%s\": %.17g, ", key, value);
    else
        fprintf(out, "\"%s\": %d, ", key, -errno);
}

static struct jtap_meter *open_pvars(void)
{
    return jtap_meter_open(
        &(struct jtap_options){.size = sizeof(struct jtap_options), .sources = "mpit"});
}

/* Reads the channel that PVAR names, around some barriers. */
static struct jtap_meter *read_pvar(void)
{
    struct jtap_meter *meter = open_pvars();
    int level;

    print_pvar("first", meter, getenv("PVAR"));
    for (int i = 0; i < BARRIERS; i++)
        MPI_Barrier(MPI_COMM_WORLD);
    print_pvar("second", meter, getenv("PVAR"));
    MPI_Query_thread(&level);
    fprintf(out, "\"level_kept\": %d, ", level == MPI_THREAD_FUNNELED);
    return meter;
}

/* The longest call has thirteen arguments, and a fault in any of them shows. */
static void use_window(void)
{
    int *cell, term = 5, before = 0;
    MPI_Request request;
    MPI_Win window;

    MPI_Win_allocate(64, sizeof *cell, MPI_INFO_NULL, MPI_COMM_WORLD, &cell, &window);
    *cell = 10;
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, rank, 0, window);
    MPI_Rget_accumulate(&term, 1, MPI_INT, &before, 1, MPI_INT, rank, 0, 1, MPI_INT, MPI_SUM,
                        window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(rank, window);
    fprintf(out, "\"cell\": [%d, %d], ", before, *cell);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    static char line[1 << 14];
    const char *mode = argc > 2 ? argv[1] : "";
    struct jtap_meter *meter = NULL;
    char host[256] = "";
    int level;

    if (argc < 3)
        return 2;
    parts = argv + 3;
    out = fmemopen(line, sizeof line, "w");
    gethostname(host, sizeof host - 1);
    fprintf(out, "{\"host\": \"%s\", ", host);
    if (jtap_mpi_total)
        fprintf(out, "\"too_early\": %d, ", jtap_mpi_total() ? 0 : errno);
    print_truth("before_init");
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
    print_truth("after_init");
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    if (strstr(mode, "pulse"))
        set_watts("300");
    work(strtod(argv[2], NULL));
    if (strstr(mode, "pulse"))
        set_watts("0.01");
    if (strstr(mode, "tenth"))
        wait_a_tenth();
    if (strstr(mode, "total"))
        print_total();
    if (strstr(mode, "pvar"))
        meter = read_pvar();
    if (strstr(mode, "window"))
        use_window();
    if (strstr(mode, "abort") && rank == ranks - 1)
        MPI_Abort(MPI_COMM_WORLD, 3);
    print_truth("before_finalize");
    MPI_Finalize();
    print_truth("after_finalize");
    if (meter)
        print_pvar("too_late", meter, getenv("PVAR"));
    jtap_meter_close(meter);
    fprintf(out, "\"rank\": %d}\n", rank);
    fclose(out);
    return write(STDOUT_FILENO, line, strlen(line)) < 0;
}
