/*
 * Where a result goes. It is checked early, gathered in memory, and written in one piece at the
 * end: a failure before then leaves the file as it was, and the results of parallel runs do not
 * mix.
 */
#ifndef JT_OUTPUT_DESTINATION_H
#define JT_OUTPUT_DESTINATION_H

#include "library/files/claim.h"
#include "output/page.h"

/* Must not move while it is open. A zeroed one is closed. */
struct jt_destination {
    FILE *stream; /* print here; NULL while closed */
    int fd;       /* negative for a regular file, which is opened when it is written */
    struct jt_claim claim;
    char *bytes;
    size_t size;
    const struct jt_arena *arena; /* its page's */
};

/*
 * Fails unless the file that is `wanted` may be written. If that has changed by the time of the
 * commit, both are kept, and the commit fails with the name that the result has got.
 */
int jt_destination_claim(struct jt_destination *destination, struct jt_claim wanted);

/* For STDOUT_FILENO or STDERR_FILENO. */
int jt_destination_standard(struct jt_destination *destination, int fd);

struct jt_page jt_destination_page(struct jt_destination *destination, struct jt_arena *arena);

/* Writes what was printed, and closes. Does nothing if it is closed already. */
int jt_destination_commit(struct jt_destination *destination);

/* Closes without writing. */
void jt_destination_discard(struct jt_destination *destination);

/* Prints jtap_last_error() on standard error. */
void jt_report_failure(void);

#endif
