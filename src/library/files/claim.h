/*
 * The one way to a file that a user names for output. A claim is refused if the file is in use, is
 * not of the kind being written, or has been written by another program since the claim was first
 * checked. An empty file, a pipe and a character device are always free.
 *
 * Failures are negative errno values with a line in jtap_last_error(). A refusal is -EEXIST.
 */
#ifndef JT_FILES_CLAIM_H
#define JT_FILES_CLAIM_H

#include "library/base/arena.h"
#include "library/files/kinds.h"

#include <sys/stat.h>

enum jt_if_refused {
    JT_FAIL,
    JT_KEEP_BOTH, /* writes NAME-2.SUFFIX, or the next free number */
    JT_FORCE,
};

struct jt_claim {
    const char *name;  /* as the user would write it; it changes if both are kept */
    const char *aside; /* where the earlier file is, or NULL */
    const struct jt_file_kind *kind;
    enum jt_if_refused if_refused;
    int fd;           /* negative while the file is not held; may be a standard stream's */
    bool is_stream;   /* output can only be appended: a pipe, a device or a standard stream */
    bool is_locked;   /* false where the file system has no locks */
    bool was_in_use;  /* and is taken by force */
    const char *path; /* absolute and without links; NULL for a stream or a file without a name */
    struct stat file; /* as it was found */

    /* Private. */
    struct jt_arena arena;
    bool checked, created, written;
};

/* Touches nothing, and does not copy `name`. "-" is standard output, and needs no kind. */
struct jt_claim jt_claim_for(const char *name, const struct jt_file_kind *kind,
                             enum jt_if_refused if_refused);

/* Opens the file, or creates it empty, and marks it as in use until it is closed. */
int jt_claim_take(struct jt_claim *claim);

/* The same for the first of NAME.SUFFIX, NAME-2.SUFFIX and so on that does not exist. */
int jt_claim_take_new(struct jt_claim *claim);

/*
 * For output that comes later: finds what would stop it, and leaves the file as it is. A stream is
 * kept open, or its reader would see the end.
 */
int jt_claim_check(struct jt_claim *claim);

/* ---- Each of these needs a claim that is taken, and leaves the message to its caller --------- */

/* Makes these bytes the content. The file stays the same one, with its owner and its links. */
int jt_claim_rewrite(struct jt_claim *claim, const void *bytes, size_t size);

/* Leaves an empty file to append to. What was there is set aside as NAME.old. */
int jt_claim_start_afresh(struct jt_claim *claim);
int jt_claim_append(struct jt_claim *claim, const void *bytes, size_t size);

/* Puts the file `fresh` in its place. If that must be `undoable`, the earlier one is set aside. */
int jt_claim_move_in(struct jt_claim *claim, const char *fresh, bool undoable);

/* Whether its name has come to lead to another file. */
bool jt_claim_is_displaced(const struct jt_claim *claim);

/* Keeps what was written. With `drop_earlier`, that is then the only one. */
int jt_claim_close(struct jt_claim *claim, bool drop_earlier);

/* ---- For any claim, a zeroed one too -------------------------------------------------------- */

/* Unless it is closed: closes it, and takes back all but a rewrite of an earlier file. */
void jt_claim_undo(struct jt_claim *claim);

/* Undoes it, too. */
void jt_claim_free(struct jt_claim *claim);

/* "cannot write to NAME: why". If `why` is NULL, `status` says it. */
int jt_cannot_write(const char *name, int status, const char *why);

#endif
