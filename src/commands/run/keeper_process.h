/* A node's keeper as a process of its own, which only the command may start and end. */
#ifndef JT_RUN_KEEPER_PROCESS_H
#define JT_RUN_KEEPER_PROCESS_H

#include "library/node/keeper.h"

/* It outlives its founder, also when that is killed with its process group, but no other rank. */
bool jt_fork_keeper(const struct jt_node_config *config, struct jt_keeper_place place);

#endif
