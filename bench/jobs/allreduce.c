/*
 * Computes and reduces in step. To the file that is named it then writes the loop's milliseconds,
 * and for how many of them the ranks together were kept from their CPUs.
 */
#include <mpi.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ITERATIONS = 4000,
    STEPS = 50000
};

static double milliseconds_queued(void)
{
    char text[96];
    FILE *file = fopen("/proc/thread-self/schedstat", "r");
    const char *second = file && fgets(text, sizeof text, file) ? strchr(text, ' ') : NULL;

    if (!second || fclose(file))
        exit(MPI_Abort(MPI_COMM_WORLD, 1));
    return strtod(second, NULL) / 1e6;
}

int main(int argc, char **argv)
{
    double value = 1;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Barrier(MPI_COMM_WORLD);

    double queued = -milliseconds_queued(), begin = MPI_Wtime();

    for (int i = 0; i < ITERATIONS; i++) {
        for (int step = 0; step < STEPS; step++)
            value = value * 0.999 + 1;
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }

    double milliseconds = 1e3 * (MPI_Wtime() - begin);

    queued += milliseconds_queued();
    MPI_Allreduce(MPI_IN_PLACE, &queued, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);

    FILE *file = rank == 0 && argc > 1 ? fopen(argv[1], "w") : NULL;

    if (file && (fprintf(file, "%f %f\n", milliseconds, queued) < 0 || fclose(file)))
        MPI_Abort(MPI_COMM_WORLD, 1);
    return MPI_Finalize();
}
