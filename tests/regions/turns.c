/*
 * taking_turns SECONDS COOL_MS HOT_MS: is in the regions "cool" and "hot" by turns, for lengths
 * that vary by a tenth. Prints the seconds between the markers of "hot".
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

/* A marker can cost the thread its CPU, so the time is taken inside them. */
static double take_turn(const char *region, double milliseconds)
{
    double seconds = milliseconds / 1000 * (0.83 + 0.34 * drand48()), spent = 0;

    jtap_region_begin(region);
    for (double begin = now(); spent < seconds;)
        spent = now() - begin;
    jtap_region_end(region);
    return spent;
}

int main(int argc, char **argv)
{
    double hot_seconds = 0;

    if (argc != 4)
        return 2;
    for (double end = now() + strtod(argv[1], NULL); now() < end;) {
        take_turn("cool", strtod(argv[2], NULL));
        hot_seconds += take_turn("hot", strtod(argv[3], NULL));
    }
    printf("%f\n", hot_seconds);
    return 0;
}
