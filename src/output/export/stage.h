/*
 * An export is written in a hidden folder beside its place, and moved there once it is whole. So a
 * failure leaves nothing behind, and older files as they were.
 */
#ifndef JT_EXPORT_STAGE_H
#define JT_EXPORT_STAGE_H

#include "library/files/claim.h"

#include <stdio.h>

/* Set the first three, and zero the rest. */
struct jt_stage {
    struct jt_arena *arena;
    const char *out; /* as the user gave it */
    enum jt_if_refused if_refused;

    const char *place;  /* the folder where the export goes */
    const char *stem;   /* what its names begin with */
    const char *hidden; /* NULL while there is none */
    bool made_place;
    struct jt_staged *entries;
    size_t count;
    const char *subfolder; /* where the one folder among its files goes, or NULL */
    FILE *stream;          /* at most one is open */
    bool direct;           /* it leads to a pipe or device, not to the hidden folder */
};

/* Each of these three starts the stage. */

/* For one file. If `may_stream`, it may be "-", a pipe or a device. Its suffix is "". */
int jt_stage_file(struct jt_stage *stage, const struct jt_file_kind *kind, bool may_stream);

/* For files named as `out` is, less this `extension`, with suffixes of their own. */
int jt_stage_siblings(struct jt_stage *stage, const char *extension);

/* For files in the folder `out`, which is made if need be. Their names begin with `stem`. */
int jt_stage_folder(struct jt_stage *stage, const char *stem);

/* Adds a file, unless its claim is refused. */
int jt_stage_claim(struct jt_stage *stage, const char *suffix, const struct jt_file_kind *kind);

/*
 * Adds a folder, with the suffix "". Even by force, it replaces only one whose files all have a
 * number and one of these endings, ended by NULL, for their name.
 */
int jt_stage_claim_subfolder(struct jt_stage *stage, const char *const *endings);

/* Where to write a claimed file. Anything unclaimed in the hidden folder is thrown away. */
const char *jt_stage_path(const struct jt_stage *stage, const char *suffix);

/* A file without a name beside the export, for reading and writing. Returns its descriptor. */
int jt_stage_scratch(const struct jt_stage *stage);

/* Closes `stream`, and opens it on a claimed file. */
int jt_stage_open(struct jt_stage *stage, const char *suffix);

/* Fails with "cannot write to OUT: why". */
int jt_stage_fail(const struct jt_stage *stage, int status, const char *why);

/* Whether writing to `stream` has failed. Call it before anything else can change errno. */
int jt_stage_check(const struct jt_stage *stage);

/* Moves everything into place if `status` is 0, cleans up in any case, and returns the outcome. */
int jt_stage_end(struct jt_stage *stage, int status);

#endif
