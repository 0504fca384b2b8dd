/* Where in a program the energy went, as plain data. */
#ifndef JT_MODEL_PROFILE_H
#define JT_MODEL_PROFILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define JT_NO_CALLER UINT32_MAX

enum {
    JT_PROFILE_DEPTH_MAX = 1024
};

struct jt_cost {
    uint64_t samples;
    double cpu_seconds; /* the samples over their rate */
    double joules;
    /* The domain's power while these samples ran, and for how long that is known. */
    double watt_seconds, seconds;
};

struct jt_function {
    const char *name;
    const char *module; /* the file that holds it; NULL for the process at the root of a stack */
    double self_plus_minus, inclusive_plus_minus; /* bounds are NaN in a profile of release 1.0 */
    unsigned flags;                               /* JTAP_FLAG_FITTED, JTAP_FLAG_UNSEPARATED */
};

/* A function, as reached through one chain of callers. */
struct jt_stack_cost {
    uint32_t caller; /* an earlier stack, or JT_NO_CALLER */
    uint32_t function;
    struct jt_cost self;
};

struct jt_line_cost {
    uint32_t function;
    const char *file;
    uint32_t line;
    struct jt_cost self;
    double plus_minus;
};

struct jt_profile {
    const char *domain; /* whose energy was shared among the samples */
    double joules;      /* all of that, also of the time when nothing was sampled; may be NaN */
    unsigned flags;
    uint32_t hertz; /* in a sum, the lowest */
    uint64_t lost_samples;
    bool user_only; /* time in the kernel could not be sampled */

    struct jt_function *functions;
    size_t function_count;
    struct jt_stack_cost *stacks;
    size_t stack_count;
    struct jt_line_cost *lines;
    size_t line_count;
    double unsampled_plus_minus;
};

static inline void jt_cost_add(struct jt_cost *sum, const struct jt_cost *cost)
{
    sum->samples += cost->samples;
    sum->cpu_seconds += cost->cpu_seconds;
    sum->joules += cost->joules;
    sum->watt_seconds += cost->watt_seconds;
    sum->seconds += cost->seconds;
}

/* NaN if it is not known. */
static inline double jt_cost_watts(const struct jt_cost *cost)
{
    return cost->watt_seconds / cost->seconds;
}

#endif
