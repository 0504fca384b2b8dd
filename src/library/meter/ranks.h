/*
 * Where each rank sees only its own GPUs, the node's meter counts all that any rank sees. Ranks
 * offer theirs in the segment. The meter reads those that it can itself, and a rank passes on the
 * readings of one that a cgroup keeps from the others.
 */
#ifndef JT_METER_RANKS_H
#define JT_METER_RANKS_H

#include "library/meter/meter.h"
#include "library/model/tree.h"
#include "library/shm/tables.h"

struct jt_gpu_relay;

/*
 * Offers the GPUs that this process sees, in the segment of `config`. The result is to be kept for
 * as long as the rank runs, and is NULL if nothing could be offered.
 */
struct jt_gpu_relay *jt_gpus_offer(const struct jt_meter_config *config);

/* Passes on a last reading. Accepts NULL. */
void jt_gpu_relay_close(struct jt_gpu_relay *relay);

/* How many different ones have been offered. */
size_t jt_gpus_offered(const struct jt_tables *tables);

/* Whether the machine has GPUs that are not this process's, and so may be another rank's. */
bool jt_meter_hides_gpus(const struct jtap_meter *meter);

/* Gives the process id of each rank that has offered its GPUs to this meter. */
void jt_ranks_visit(const struct jtap_meter *meter, void (*visit)(void *context, int pid),
                    void *context);

/* For discovery: the relayed channels, and the end of hiding for parts that a rank sees. */
extern const struct jtap_source jt_ranks_source;
void jt_ranks_reveal(const struct jtap_meter *meter, struct jt_part *parts, size_t count);

#endif
