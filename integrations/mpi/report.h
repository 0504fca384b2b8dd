/* All that this library prints. Each text reaches standard error in one piece. */
#ifndef JT_MPI_REPORT_H
#define JT_MPI_REPORT_H

#include "library/result/summary.h"

void jt_say(const char *format, ...) JT_PRINTF(1, 2);

/* As far as the launcher tells, without MPI. */
bool jt_is_first_rank(void);

/* The table, and the JSON file if one is asked for. */
void jt_report_job(const struct jt_summary *job, struct jt_arena *arena);

/* One line, for when there is no job's total. */
void jt_report_node(const char *why, const struct jtap_energy *node);

#endif
