/* Which processes see which of a job's GPUs, as its ranks have said in the tables. */
#ifndef JT_REGIONS_AUDIENCE_H
#define JT_REGIONS_AUDIENCE_H

#include "library/shm/tables.h"

/* That of the GPU with this domain, or JT_EVERYBODY if no rank has offered one. */
int jt_audience_of(const struct jt_tables *tables, const char *domain);

/* A bit for each that the process is not in. It is in all, unless it descends from a viewer. */
uint64_t jt_audiences_missed(const struct jt_mapping *mapping, int pid);

/* Adds the ranks that are running to the count of each of their audiences. */
void jt_audiences_count(const struct jt_mapping *mapping, uint32_t ranks[JT_AUDIENCES_MAX]);

#endif
