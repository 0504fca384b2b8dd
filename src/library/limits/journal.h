/*
 * What a guardian found, from before its first write until all is restored. There is a file for
 * each control, which anybody may read:
 *
 *     gpu/1=250W
 *     BOOT-ID
 *     USER PROCESS GUARDIAN
 *     COUNT PLACE           for each knob that it turns
 */
#ifndef JT_LIMITS_JOURNAL_H
#define JT_LIMITS_JOURNAL_H

#include "library/model/limit.h"

#define JT_JOURNAL_FOLDER "/run/jouletap-limits"

struct jt_journal {
    struct jt_limit limit; /* that was set */
    unsigned user;
    int process, guardian;
    struct jt_journal_entry {
        const char *place;
        uint64_t found;
    } * entries;
    size_t entry_count;
};

/* By kind, then by device. Those of an earlier boot are passed over. Returns how many. */
size_t jt_journals_read(struct jt_journal **journals, struct jt_arena *arena, const char *root);

/* With the root. */
const char *jt_journal_path(struct jt_arena *arena, const char *root, struct jt_limit limit);

/* The file that a guardian keeps locked while it has the lease on the limit's device. */
const char *jt_journal_lock_path(struct jt_arena *arena, const char *root, struct jt_limit limit);

/* 1 if that is locked, 0 if not, and a negative errno value if this user cannot tell. */
int jt_journal_is_locked(struct jt_arena *arena, const char *root, struct jt_limit limit);

/* Whether its guardian has died. */
bool jt_journal_is_orphaned(struct jt_arena *arena, const char *root,
                            const struct jt_journal *journal);

#endif
