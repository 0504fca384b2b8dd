/* What Slurm's daemons, which are root, may read: the public live table, and no estimate in it. */
#ifndef JT_SLURM_NODE_H
#define JT_SLURM_NODE_H

#include "library/meter/meter.h"

/* Zeroed for this machine. Only tests and benchmarks have another. */
struct jt_slurm_node {
    const char *sysroot;
    struct jt_virtual_clock *clock;
};

/* Takes no setting from the environment. NULL if the service is down or measures nothing. */
struct jtap_meter *jt_node_open(struct jt_slurm_node node);

#endif
