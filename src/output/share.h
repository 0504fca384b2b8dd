/* A run's total, divided into a share, idle power and background work. */
#ifndef JT_OUTPUT_SHARE_H
#define JT_OUTPUT_SHARE_H

#include "library/result/summary.h"
#include "output/energy_rows.h"
#include "output/json.h"
#include "output/table.h"

/* The share, and with `all` idle power and background work. No rows if the share is not known. */
struct jt_energy_rows jt_share_rows(struct jt_arena *arena, const struct jt_summary *summary,
                                    bool all);

/* Adds all three as rows of a subject and a text. */
void jt_share_notes(struct jt_table *notes, const struct jt_summary *summary);

/* Such rows for what lessens the share's worth. */
void jt_share_caveats(struct jt_table *table, const struct jt_summary *summary);

/* Adds "share" to an open object. */
void jt_share_json(struct jt_json *json, const struct jt_summary *summary);

#endif
