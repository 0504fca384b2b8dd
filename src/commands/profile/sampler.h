/* Samples and unwinds a command's stacks on a thread of its own, and puts them in a queue. */
#ifndef JT_PROFILE_SAMPLER_H
#define JT_PROFILE_SAMPLER_H

#include <stdint.h>

struct jt_stack_sampler;

/*
 * `pid` must not have called exec() yet. `queue` stays the caller's. `ranks` is how many samplers
 * share the node, or 0. NULL on failure.
 */
struct jt_stack_sampler *jt_stack_sampler_open(int pid, uint32_t hertz, int queue, int ranks);

/* Starts its thread. */
int jt_stack_sampler_start(struct jt_stack_sampler *sampler);

/* Once the command has ended. It reads the programs' symbols, which may take a while. */
int jt_stack_sampler_finish(struct jt_stack_sampler *sampler);

/* Accepts NULL. */
void jt_stack_sampler_free(struct jt_stack_sampler *sampler);

#endif
