/*
 * The file that a recording goes to. One that is already there is set aside under another name
 * until the new one is whole and its run has succeeded.
 */
#ifndef JT_FILES_RECORDING_H
#define JT_FILES_RECORDING_H

#include "library/files/claim.h"

struct jt_output {
    struct jt_claim claim; /* has its `name`, and `aside` for the earlier recording */
    int status;            /* of the first write that failed */
    bool displaced;        /* at the close, its name led to another run's file */

    /* Private. */
    const char *made_folder;
    bool earlier_may_grow;
};

/*
 * Creates the file that is `wanted`, and writes its preamble. If that names a folder, or is new and
 * does not end in ".jtap", the file gets a name of its own in there. After a failure nothing has
 * changed, and there is nothing to free.
 *
 * With JT_KEEP_BOTH nobody can be told of a failure, so a place that cannot be written gives way to
 * the folder "jouletap-recordings" in the working folder.
 */
int jt_output_open(struct jt_output *output, struct jt_claim wanted);

/* Does nothing once a write has failed, so that the file simply ends there. */
void jt_output_write(struct jt_output *output, const void *bytes, size_t size);

/* If all was written and the run `succeeded`, the earlier recording goes, unless it may be in use.
 */
void jt_output_close(struct jt_output *output, bool succeeded);

/* Instead of closing: puts everything back as it was. */
void jt_output_discard(struct jt_output *output);

void jt_output_free(struct jt_output *output);

#endif
