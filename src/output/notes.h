/* The sentences around a summary's figures, for the terminal and the HTML page alike. */
#ifndef JT_OUTPUT_NOTES_H
#define JT_OUTPUT_NOTES_H

#include "library/result/summary.h"
#include "output/table.h"

/* The command, cut short after `most` bytes; for a job of unlike steps, such as "Job 4711". */
const char *jt_subject_words(struct jt_arena *arena, const struct jt_summary *summary, size_t most);

/* What the total is of. */
const char *jt_scope_words(const struct jt_summary *summary);

/* Such as "ran for 8.003 s". */
const char *jt_duration_words(struct jt_arena *arena, const struct jt_summary *summary);

/* Such as "exited with status 1". NULL if the command ended well. */
const char *jt_ending_words(struct jt_arena *arena, const struct jt_summary *summary);

/* Add rows of a subject and a text: the limits in force; those, and what the command did. */
void jt_limit_notes(struct jt_table *table, const struct jt_summary *summary);
void jt_activity_notes(struct jt_table *table, const struct jt_summary *summary);

/* The same, for the `flags` that were shown and for all else that lessens the result. */
void jt_caveat_notes(struct jt_table *table, const struct jt_summary *summary, unsigned flags);

/* Those again, in one row each. */
void jt_caveat_lines(struct jt_table *table, const struct jt_summary *summary, unsigned flags);

/* Adds rows of a name, a value, a unit and a remark, for the named channels that give no energy. */
void jt_channel_notes(struct jt_table *table, const struct jt_summary *summary);

#endif
