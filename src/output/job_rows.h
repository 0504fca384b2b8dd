/* Which of a job's steps and nodes get a row, for the terminal and the HTML page alike. */
#ifndef JT_OUTPUT_JOB_ROWS_H
#define JT_OUTPUT_JOB_ROWS_H

#include "analysis/job/merge.h"
#include "output/energy_rows.h"
#include "output/page.h"

/* Such as "4 nodes (64 ranks)". */
const char *jt_job_size_words(struct jt_arena *arena, const struct jt_merge *job);

/* Such as "n03 is 4.1 % above the mean of 12.1 kJ, and n01 2.0 % below". Or "". */
const char *jt_imbalance_words(struct jt_arena *arena, const struct jt_merge *job);

/*
 * With more than `most`, the steps are the largest, and the nodes are the highest and the lowest. A
 * row with only a remark stands for the rest.
 */
struct jt_energy_rows jt_step_rows(struct jt_arena *arena, const struct jt_merge *job, size_t most,
                                   size_t longest_command);
struct jt_energy_rows jt_node_rows(struct jt_arena *arena, const struct jt_merge *job, size_t most);

/* Each row must have an energy. */
void jt_put_largest_first(struct jt_energy_rows *rows);

/* Prints both. Returns the flags that it showed. */
unsigned jt_job_tables(const struct jt_page *page, const struct jt_merge *job, bool all);

#endif
