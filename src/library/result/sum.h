/*
 * Adds up the summaries of nodes, whether they come from recordings or over a network. Pure.
 *
 *     struct jt_sum *sum = jt_sum_new();
 *
 *     for (each node)
 *         jt_sum_add(sum, &its_summary);
 *     jt_sum_close(sum, seconds, some_are_missing ? JTAP_FLAG_PARTIAL : 0, &job_summary);
 *     jt_sum_free(sum);
 *
 * Domains are matched by name and regions by path. A term that is unknown makes its sum partial.
 */
#ifndef JT_RESULT_SUM_H
#define JT_RESULT_SUM_H

#include "library/result/summary.h"

/* The basis of a total whose terms stand on different ones. */
#define JT_MIXED_BASIS "mixed"

struct jt_sum;

/* NULL if memory runs out. */
struct jt_sum *jt_sum_new(void);

/* Copies what it needs. Only the total must be set; `command` and `host` are not looked at. */
void jt_sum_add(struct jt_sum *sum, const struct jt_summary *term);

/* Terms ran side by side, so a region took as long as in its slowest. Those after this ran later.
 */
void jt_sum_next_step(struct jt_sum *sum);

/*
 * Fills in all of `result` but its command and host, with memory that belongs to the sum. Every
 * figure gets `flags`. Unlike bases give a caveat. Call it once.
 */
int jt_sum_close(struct jt_sum *sum, double seconds, unsigned flags, struct jt_summary *result);

/* Accepts NULL. */
void jt_sum_free(struct jt_sum *sum);

/* ---- Totals alone --------------------------------------------------------------------------- */

/* `total` starts zeroed. */
void jt_total_add(struct jt_domain_result *total, const struct jt_domain_result *term,
                  struct jt_arena *arena);

/* The same for a region's part, which starts as its first term. */
void jt_region_energy_add(struct jt_region_energy *part, const struct jt_region_energy *term);

/* Gives a sum its time, and so its power. */
void jt_total_close(struct jt_domain_result *total, double seconds, unsigned flags);

#endif
