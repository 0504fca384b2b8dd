/*
 * How a live machine learns what a program's regions draw, without a system call at each marker.
 * `simulate` names the regions in a shared file, and preloads a library that logs their calls
 * there.
 */
#ifndef SIM_DRAWS_H
#define SIM_DRAWS_H

#include <stdatomic.h>
#include <stdint.h>

#define SIM_DRAWS_VARIABLE "SIM_DRAWS"

enum {
    SIM_MOST_DRAWS = 16,
    SIM_DRAWING_THREADS = 64,
    SIM_DRAW_LOG_LENGTH = 1 << 16,
};

struct sim_draws {
    char regions[SIM_MOST_DRAWS][32];
    _Atomic uint32_t thread_count;
    struct sim_draw_log {
        _Atomic uint64_t written;
        struct sim_call_edge {
            int64_t at_ns;
            int32_t region, step; /* 1 for a begin, -1 for an end */
        } edges[SIM_DRAW_LOG_LENGTH];
    } logs[SIM_DRAWING_THREADS];
};

#endif
