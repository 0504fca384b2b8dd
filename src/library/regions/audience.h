/* Which processes see which of a job's GPUs, as its ranks have said in the tables. */
#ifndef JT_REGIONS_AUDIENCE_H
#define JT_REGIONS_AUDIENCE_H

#include "library/shm/tables.h"

/* That of the GPU with this domain, or JT_EVERYBODY if no rank has offered one. */
int jt_audience_of(const struct jt_tables *tables, const char *domain);

/*
 * The viewer that this process descends from, or else itself. The process must look, since it may
 * have gone before a collector can.
 */
int jt_own_rank_pid(const struct jt_tables *tables);

/* A bit for each that the rank is not in. One that is no viewer is in all. */
uint64_t jt_audiences_missed(const struct jt_tables *tables, int rank_pid);

/* Adds the ranks that are running to the count of each of their audiences. */
void jt_audiences_count(const struct jt_mapping *mapping, uint32_t ranks[JT_AUDIENCES_MAX]);

#endif
