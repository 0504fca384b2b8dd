/*
 * Stack samples as weights. Pure: time is an argument.
 *
 * A sample stands for one period of a thread's time, centred on it. Its weight in a stretch is its
 * time there over the longer of the stretch and all samples' time. The rest was used while the
 * program was not running.
 */
#ifndef JT_PROFILE_SAMPLES_H
#define JT_PROFILE_SAMPLES_H

#include "analysis/profile_builder.h"
#include "library/model/divide.h"
#include "library/model/fit.h"

struct jt_kept_weight {
    uint32_t stack;
    bool follows_sleep;
    float weight;
};

/* One of the sensors whose sum is divided. */
struct jt_profiled_term {
    struct jt_fit *fit; /* its actors are the stacks, plus one; or NULL */
    double joules;
};

/* Set `period_ns`, `charge` and `context`, and the terms if there are fits. Zero the rest. */
struct jt_stack_samples {
    int64_t period_ns;
    void (*charge)(void *context, uint32_t stack, const struct jt_cost *cost);
    void *context;
    struct jt_profiled_term *terms;
    size_t term_count;

    struct jt_cut begin; /* of the open stretch */
    int64_t latest_ns;   /* of the samples */
    uint64_t cuts;
    double joules; /* of all stretches */
    struct jt_waiting_sample *waiting;
    size_t count, capacity;

    /* Bounds are by function, and names come last. A long run keeps only some of its stretches. */
    struct jt_kept_stretch *kept;
    size_t kept_count, kept_capacity;
    struct jt_kept_weight *weights;
    size_t weight_count, weight_capacity;
    unsigned halvings;
};

/* False if memory runs out. */
bool jt_samples_add(struct jt_stack_samples *samples, uint32_t stack, int64_t at_ns);

/* Ends a stretch, or begins the first. Add the samples up to half a period later first. */
void jt_samples_divide(struct jt_stack_samples *samples, struct jt_cut end);

/*
 * Gives bounds to a profile that has its costs. `places` is by the stacks that were added, and
 * `whole` is the figure of which the costs are parts. False if memory runs out.
 */
bool jt_samples_bound(const struct jt_stack_samples *samples, const struct jt_profile_place *places,
                      const struct jtap_energy *whole, struct jt_profile *profile);

/*
 * For the same profile, once it has bounds: tells apart what functions the fits can. They took
 * turns, so their shares are by time. False if memory runs out.
 */
bool jt_samples_fit(const struct jt_stack_samples *samples, const struct jt_profile_place *places,
                    size_t place_count, const struct jtap_energy *whole,
                    struct jt_profile *profile);

void jt_samples_free(struct jt_stack_samples *samples);

#endif
