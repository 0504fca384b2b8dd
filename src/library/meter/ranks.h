/*
 * Where each rank sees only its own GPUs, the node's meter counts all that any rank sees. Ranks
 * offer theirs in the segment. The meter reads those that it can itself, and a rank passes on the
 * readings of one that a cgroup keeps from the others.
 */
#ifndef JT_METER_RANKS_H
#define JT_METER_RANKS_H

#include "library/meter/ranks_source.h"

struct jt_gpu_relay;

/*
 * Offers the GPUs that this process sees, in the segment of `config`. The result is to be kept for
 * as long as the rank runs, and is NULL if nothing could be offered.
 */
struct jt_gpu_relay *jt_gpus_offer(const struct jt_meter_config *config);

/* Passes on a last reading. Accepts NULL. */
void jt_gpu_relay_close(struct jt_gpu_relay *relay);

#endif
