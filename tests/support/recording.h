/* Makes recordings on the virtual clock, through the same session as `jouletap run`. */
#ifndef TESTS_SUPPORT_RECORDING_H
#define TESTS_SUPPORT_RECORDING_H

#include "library/record/writer.h"
#include "library/session/session.h"
#include "support/check.h"

struct recording {
    struct sim_machine *machine;
    struct jt_session *session;
    struct jt_writer *writer; /* for adding regions, charges and events by hand */
    const char *path;         /* in the machine's sysroot */
};

/* Of the command "./solver --fast". `channels` are as for -e and end with NULL; or NULL for none.
 */
struct recording recording_begin(struct sim_machine *machine, struct jtap_meter *meter,
                                 const char *const *channels);

/* Like sim_run(), with levels and a flush every half second. */
void recording_run(struct recording *recording, double seconds);

/* Closes the file, and returns the live result, which lasts until recording_free(). */
const struct jt_summary *recording_end(struct recording *recording);

void recording_free(struct recording *recording);

#endif
