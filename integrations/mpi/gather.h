/*
 * Collective calls on MPI_COMM_WORLD that give up after a while, as some rank may lack this
 * library. Unlike a message, such a call cannot be taken for one of the program's own.
 */
#ifndef JT_MPI_GATHER_H
#define JT_MPI_GATHER_H

#include "library/record/wire.h"

#define JT_FOR_EVER INT64_MAX

/*
 * Each returns 0, -ETIMEDOUT, -EIO or -ENOMEM. After -ETIMEDOUT the call is still under way: its
 * memory must be left alone, and no other call made.
 */
int jt_barrier(int64_t patience_ns);
int jt_broadcast(void *bytes, size_t size, int64_t patience_ns);

/* Rank 0 gets one wire for each rank, to read once it has set their arenas. The others get NULL. */
int jt_gather(const struct jt_wire *own, struct jt_wire **all, struct jt_arena *arena,
              int64_t patience_ns);

#endif
