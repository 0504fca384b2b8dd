/*
 * Something to measure: heat spreads through a square plate from its hot top edge, solved by
 * Jacobi sweeps on every CPU. Its markers do nothing unless it is measured:
 *
 *     jouletap run -- heat [SECONDS]
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* for sched_getaffinity() */
#endif

#include <jouletap/jouletap.h>

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum {
    SIDE = 1024,
    MOST_THREADS = 64
};

struct worker {
    pthread_t thread;
    int first_row, end_row;
};

/* Each sweep reads one plate and writes the other. */
static double plates[2][SIDE][SIDE];
static pthread_barrier_t barrier;
static double deadline;
/* Written by one thread, between two barriers. */
static long sweeps;
static bool done;

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

static int count_cpus(void)
{
    cpu_set_t cpus;

    if (sched_getaffinity(0, sizeof cpus, &cpus) != 0 || CPU_COUNT(&cpus) > MOST_THREADS)
        return MOST_THREADS;
    return CPU_COUNT(&cpus);
}

static void *solve(void *argument)
{
    const struct worker *worker = argument;

    /* All start together, or a late thread's first sweep would nest under the main one's wait. */
    jtap_region_begin("wait");
    pthread_barrier_wait(&barrier);
    jtap_region_end("wait");

    while (!done) {
        double(*old)[SIDE] = plates[sweeps % 2], (*new)[SIDE] = plates[(sweeps + 1) % 2];

        jtap_region_begin("sweep");
        for (int y = worker->first_row; y < worker->end_row; y++)
            for (int x = 1; x < SIDE - 1; x++)
                new[y][x] = (old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1]) / 4;
        jtap_region_work((worker->end_row - worker->first_row) * (SIDE - 2), "cell");
        jtap_region_end("sweep");

        jtap_region_begin("wait");
        pthread_barrier_wait(&barrier);
        if (worker->first_row == 1) {
            sweeps++;
            done = now() >= deadline;
        }
        pthread_barrier_wait(&barrier);
        jtap_region_end("wait");
    }
    return NULL;
}

int main(int argc, char **argv)
{
    char *rest = NULL;
    double seconds = argc > 1 ? strtod(argv[1], &rest) : 2;

    if (argc > 2 || !(seconds > 0) || (rest && *rest)) {
        fputs("usage: heat [SECONDS]\n", stderr);
        return 2;
    }
    jtap_region_begin("setup");
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            plates[0][y][x] = plates[1][y][x] = y == 0 ? 100 : 20;
    jtap_region_end("setup");

    struct worker workers[MOST_THREADS];
    int threads = count_cpus();

    jtap_region_begin("solve");
    deadline = now() + seconds;
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    for (int i = 0; i < threads; i++) {
        workers[i].first_row = 1 + (SIDE - 2) * i / threads;
        workers[i].end_row = 1 + (SIDE - 2) * (i + 1) / threads;
        if (i > 0 && pthread_create(&workers[i].thread, NULL, solve, &workers[i]) != 0) {
            fputs("heat: cannot start a thread\n", stderr);
            return 1;
        }
    }
    solve(&workers[0]);
    for (int i = 1; i < threads; i++)
        pthread_join(workers[i].thread, NULL);
    jtap_region_work((double)sweeps, "sweep");
    jtap_region_end("solve");
    printf("heat: %ld sweeps of %d x %d cells on %d threads; 10 cells from the edge it is %.1f C\n",
           sweeps, SIDE, SIDE, threads, plates[sweeps % 2][10][SIDE / 2]);
    return 0;
}
