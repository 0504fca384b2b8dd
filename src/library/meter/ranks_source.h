/* The node's side of ranks.h: the GPUs that ranks have offered, as a source. */
#ifndef JT_METER_RANKS_SOURCE_H
#define JT_METER_RANKS_SOURCE_H

#include "library/meter/meter.h"
#include "library/model/tree.h"
#include "library/shm/tables.h"

/* How many different ones have been offered. */
size_t jt_gpus_offered(const struct jt_tables *tables);

/* Whether the machine has GPUs that are not this process's, and so may be another rank's. */
bool jt_meter_hides_gpus(const struct jtap_meter *meter);

/* Whether it cannot even read one of those. */
bool jt_meter_misses_hidden_gpus(const struct jtap_meter *meter);

/* Gives the process id of each rank that has offered its GPUs to this meter. */
void jt_ranks_visit(const struct jtap_meter *meter, void (*visit)(void *context, int pid),
                    void *context);

/* For discovery: the relayed channels, and the end of hiding for parts that a rank sees. */
extern const struct jtap_source jt_ranks_source;
void jt_ranks_reveal(const struct jtap_meter *meter, struct jt_part *parts, size_t count);

#endif
