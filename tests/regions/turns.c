/*
 * taking_turns SECONDS COOL_MS HOT_MS: calls two functions in turn, each a region of its name, for
 * lengths that vary by a tenth. Prints the seconds that it spent in each.
 */
#include <jouletap/jouletap.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double now(void)
{
    struct timespec time;

    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A macro, so that a profile finds the time in the function itself. */
#define TURN(name)                                                               \
    __attribute__((noinline)) static double name(double seconds)                 \
    {                                                                            \
        double begin = now(), end = begin + seconds * (0.83 + 0.34 * drand48()); \
                                                                                 \
        jtap_region_begin(#name);                                                \
        while (now() < end)                                                      \
            for (volatile int turn = 0; turn < 4000; turn = turn + 1)            \
                continue;                                                        \
        jtap_region_end(#name);                                                  \
        return now() - begin;                                                    \
    }

TURN(cool)
TURN(hot)

int main(int argc, char **argv)
{
    double seconds[2] = {0};

    if (argc != 4)
        return 2;
    while (seconds[0] + seconds[1] < strtod(argv[1], NULL)) {
        seconds[0] += cool(strtod(argv[2], NULL) / 1000);
        seconds[1] += hot(strtod(argv[3], NULL) / 1000);
    }
    printf("%f %f\n", seconds[0], seconds[1]);
    return 0;
}
