/* One subject's part of a run's total, by the model in docs/attribution.md. */
#ifndef JT_MODEL_ATTRIBUTION_H
#define JT_MODEL_ATTRIBUTION_H

#include <stdbool.h>

/* Where the idle power comes from. Later ones count for more. */
enum jt_idle_origin {
    JT_IDLE_UNKNOWN,
    JT_IDLE_OBSERVED,
    JT_IDLE_MODEL,
    JT_IDLE_GIVEN,
};

/* Zeroed if there is none. `joules`, `idle_joules` and `others_joules` add up to the total. */
struct jt_attribution {
    bool known;
    const char *subject; /* such as "process 12 (make)"; NULL for the command */
    double joules;
    double gpu_joules;  /* the part of `joules` from sensors that cover a GPU */
    double idle_joules; /* 0 if its origin is unknown */
    double others_joules;
    double undivided_joules; /* the part of `others_joules` from GPUs whose users are unknown */
    double cpu_seconds, others_cpu_seconds;
    enum jt_idle_origin idle_origin;
    bool includes_idle; /* some part's idle power is unknown, and is in the other two figures */
    bool crowded;       /* other work used much of the machine */
};

/* NULL for unknown. */
static inline const char *jt_idle_origin_name(enum jt_idle_origin origin)
{
    static const char *const names[] = {0, "observed", "model", "given"};

    return names[origin];
}

#endif
