/* This rank as a member of its node, whose keeper is a thread of the first rank to come. */
#ifndef JT_MPI_MEMBERSHIP_H
#define JT_MPI_MEMBERSHIP_H

#include "analysis/job/ranks.h"

/* Returns once the node is being measured. */
void jt_membership_begin(void);

/* These two fill in the label, and the node's result if this rank has the keeper. */
void jt_membership_so_far(struct jt_rank_label *label, struct jt_summary *node,
                          struct jt_arena *arena);
void jt_membership_end(struct jt_rank_label *label, struct jt_summary *node,
                       struct jt_arena *arena);

/* For a job that is cut short: the node's result so far, for the first of its ranks that asks. */
bool jt_membership_last_word(struct jt_summary *node, struct jt_arena *arena);

#endif
