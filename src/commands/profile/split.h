/*
 * Shares a sensor's energy among stack samples. Pure: time is an argument.
 *
 * A sample stands for one period of a thread's time, centred on it. A tick lasts from one rise of
 * the energy to the next, and each sample gets its time within the tick over the longer of the tick
 * and all samples' time. The rest was used while the program was not running.
 */
#ifndef JT_PROFILE_SPLIT_H
#define JT_PROFILE_SPLIT_H

#include "library/base/arena.h"
#include "library/model/profile.h"

/* Set `period_ns`, `charge`, `context` and `from_ns`, when the energy was 0. Zero the rest. */
struct jt_split {
    int64_t period_ns;
    void (*charge)(void *context, uint32_t stack, const struct jt_cost *cost);
    void *context;

    int64_t from_ns; /* of the open tick */
    double joules;   /* until then */
    struct jt_waiting_sample *waiting;
    size_t count, capacity;
};

/* False if memory runs out. */
bool jt_split_add_sample(struct jt_split *split, uint32_t stack, int64_t at_ns);

/* The energy so far, or NaN. Add the samples up to half a period later first. */
void jt_split_add_reading(struct jt_split *split, int64_t at_ns, double joules);

void jt_split_free(struct jt_split *split);

#endif
