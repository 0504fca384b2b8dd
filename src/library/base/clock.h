/* Time, real or virtual. All times are nanoseconds. */
#ifndef JT_BASE_CLOCK_H
#define JT_BASE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define JT_MICROSECOND INT64_C(1000)
#define JT_MILLISECOND INT64_C(1000000)
#define JT_SECOND INT64_C(1000000000)

/* A clock that a test moves by hand. */
struct jt_virtual_clock {
    int64_t awake_ns;
    int64_t asleep_ns;
};

static inline int64_t jt_clock_read(clockid_t id)
{
    struct timespec time;

    clock_gettime(id, &time);
    return time.tv_sec * JT_SECOND + time.tv_nsec;
}

/* Stands still during suspend. A NULL `clock` is the real one. */
static inline int64_t jt_now(const struct jt_virtual_clock *clock)
{
    return clock ? clock->awake_ns : jt_clock_read(CLOCK_MONOTONIC);
}

/* Runs on during suspend. */
static inline int64_t jt_now_with_suspend(const struct jt_virtual_clock *clock)
{
    return clock ? clock->awake_ns + clock->asleep_ns : jt_clock_read(CLOCK_BOOTTIME);
}

/*
 * How far the second clock is ahead of the first. The error is under a microsecond or so, and
 * such that subtracting it from the second never gives a time earlier than the first.
 */
static inline int64_t jt_clock_offset(const struct jt_virtual_clock *clock)
{
    int64_t offset_ns = INT64_MIN;

    /* Being preempted between the two reads can only lower the result. */
    for (int tries = 0; tries < 3; tries++) {
        int64_t with_suspend_ns = jt_now_with_suspend(clock);
        int64_t found_ns = with_suspend_ns - jt_now(clock);

        if (found_ns > offset_ns)
            offset_ns = found_ns;
    }
    return offset_ns;
}

/* What the wall clock said at that time. */
static inline int64_t jt_unix_time_at(const struct jt_virtual_clock *clock, int64_t at_ns)
{
    int64_t unix_ns = jt_clock_read(CLOCK_REALTIME) - (jt_now(clock) - at_ns);

    return unix_ns > 0 ? unix_ns : 0;
}

static inline double jt_seconds(int64_t ns)
{
    return (double)ns * 1e-9;
}

static inline struct timespec jt_timespec(int64_t ns)
{
    return (struct timespec){.tv_sec = (time_t)(ns / JT_SECOND), .tv_nsec = (long)(ns % JT_SECOND)};
}

#endif
