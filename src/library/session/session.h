/* One run, from its first reading to its summary and its recording: for command and library alike.
 */
#ifndef JT_SESSION_SESSION_H
#define JT_SESSION_SESSION_H

#include "library/files/claim.h"
#include "library/meter/meter.h"
#include "library/result/summary.h"
#include "library/session/launcher.h"

#include <sys/resource.h>

#define JT_OUTPUT_VARIABLE "JOULETAP_OUTPUT"

struct jt_session_config {
    char *const *command; /* ends with NULL, and outlives the session */
    const char *output;   /* the file or folder to record to, or NULL */
    enum jt_if_refused if_refused;
    const char *const *patterns; /* further channels to follow */
    size_t pattern_count;
    const char *segment_path; /* where the markers are, or NULL */
    bool trace;
    bool queues_gpu_work;       /* as in a recording's description */
    bool traces_kernels;        /* it does so unasked inside a run that does */
    const char *why_not_traced; /* if that is known to be in vain; or NULL */
    const char *instead;        /* as in a recording's description */
    struct jt_launch launch;    /* zeroed outside a launcher; its text outlives the session */
};

/* How the command ended. */
struct jt_ending {
    int exit_status; /* 128 + `signal` if that is not 0 */
    int signal;
    struct rusage usage;
    bool no_command;       /* something else was followed, and its activity is not known */
    int ranks, lost_ranks; /* as in a recording's closing */
    struct jt_lifetime lifetime;
    struct jt_synchronised synchronised;
};

/* What became of the recording. Its text lasts until the session is freed. */
struct jt_recorded {
    const char *name;
    const char *earlier; /* where the recording that it would have replaced is kept, or NULL */
};

struct jt_session;

/* Begins to measure. The meter's process is the command. NULL on failure. */
struct jt_session *jt_session_begin(struct jtap_meter *meter,
                                    const struct jt_session_config *config);

/* Has all that is measured so far written soon, without waiting. On a virtual clock: now. */
void jt_session_flush(struct jt_session *session);

/* Sets the time, the total and the domains of another summary. Not during a pause. */
int jt_session_so_far(struct jt_session *session, struct jt_summary *summary,
                      struct jt_arena *arena);

/* After that: the regions over the same time. They last until the next such call. */
int jt_session_regions_so_far(struct jt_session *session, struct jt_regions *regions);

/* As jt_session_so_far(), but from the end of the last lap. */
int jt_session_lap(struct jt_session *session, struct jt_summary *summary, struct jt_arena *arena);

/*
 * Marks now as the end, in case the next call is the stop. If it is jt_session_resume(), measuring
 * goes on as if there had been no pause.
 */
int jt_session_pause(struct jt_session *session);
void jt_session_resume(struct jt_session *session);

/* Before the stop: when the command ran, and `instead` if it has turned out to need one. */
void jt_session_note_command(struct jt_session *session, const struct jt_lifetime *lifetime,
                             const char *instead);

/* Ends measuring. Call it before the command is reaped, while its channels can be read. */
int jt_session_stop(struct jt_session *session);

/* As its recording names it. */
const struct jt_job *jt_session_job(const struct jt_session *session);

/* For adding to, between the stop and the conclusion. */
struct jt_summary *jt_session_summary(struct jt_session *session);

/* After a stop that succeeded. The summary belongs to the session and the meter. */
const struct jt_summary *jt_session_conclude(struct jt_session *session,
                                             const struct jt_ending *ending);

/* Waits for the concluded recording, if there is one. Fails unless it is whole. */
int jt_session_await_recording(struct jt_session *session, struct jt_recorded *recorded);

/* Before the meter is closed. A recording that was never stopped is taken back. Accepts NULL. */
void jt_session_free(struct jt_session *session);

/* For tests, which may add what markers would. NULL if it does not record. */
struct jt_writer *jt_session_writer(struct jt_session *session);

/* Has this process record itself until it exits, if JOULETAP_OUTPUT asks and no run is under way.
 */
void jt_session_start_from_environment(void);

#endif
