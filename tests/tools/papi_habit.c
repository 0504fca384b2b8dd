/*
 * papi_habit reset|accum|stop LAP_MICROSECONDS PAUSE_MICROSECONDS LAPS_TO_A_PAUSE EVENT
 *
 * Knows nothing of jouletap. For a second and a half it adds up laps, as tools do: by PAPI_read()
 * and PAPI_reset() (TAU's way), by PAPI_accum(), or by PAPI_stop() and PAPI_start(). It prints the
 * sum, and the least and the most seconds that the laps can have lasted. Only pauses are left out
 * of those.
 */
#include <papi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double read_clock(clockid_t clock)
{
    struct timespec time;

    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void work(clockid_t clock, double seconds)
{
    for (double until = read_clock(clock) + seconds; read_clock(clock) < until;)
        continue;
}

static void check(int result)
{
    if (result != PAPI_OK) {
        fprintf(stderr, "PAPI: %s\n", PAPI_strerror(result));
        exit(1);
    }
}

int main(int argc, char **argv)
{
    if (argc != 6 || PAPI_library_init(PAPI_VER_CURRENT) != PAPI_VER_CURRENT)
        return 2;

    int set = PAPI_NULL, accumulates = !strcmp(argv[1], "accum"), stops = !strcmp(argv[1], "stop");
    double lap = strtod(argv[2], NULL) / 1e6;
    long laps_to_a_pause = strtol(argv[4], NULL, 10);
    long long sum = 0, value = 0;

    check(PAPI_create_eventset(&set));
    check(PAPI_add_named_event(set, argv[5]));

    double before = now();

    check(PAPI_start(set));

    double after = now(), ending = after, least_left_out = 0, most_left_out = 0;

    for (long laps = 1; ending - after < 1.5; laps++) {
        double pause = laps % laps_to_a_pause ? 0 : strtod(argv[3], NULL) / 1e6;

        work(CLOCK_MONOTONIC, lap);
        ending = now();
        check(accumulates ? PAPI_accum(set, &sum)
              : stops     ? PAPI_stop(set, &value)
                          : PAPI_read(set, &value));
        if (pause > 0) {
            least_left_out -= now();
            work(CLOCK_THREAD_CPUTIME_ID, pause); /* waiting for a CPU gets none of it done */
            least_left_out += now();
        }
        if (!accumulates)
            check(stops ? PAPI_start(set) : PAPI_reset(set));
        /* Being preempted while the counters are stopped is a pause too. */
        if (pause > 0 || (stops && now() - ending > 1e-3))
            most_left_out += now() - ending;
        sum += value;
    }
    printf("%lld %f %f\n", sum, ending - after - most_left_out, now() - before - least_left_out);
    return 0;
}
