/*
 * Records a meter. Readings are encoded as they are made, into memory. A thread of its own does the
 * file's I/O, so that a stalled or full disk delays no reading, and takes the levels.
 */
#ifndef JT_SESSION_RECORDER_H
#define JT_SESSION_RECORDER_H

#include "library/record/recording.h"
#include "library/session/session.h"

struct jt_recorder;

/* Opens the output. NULL on failure. */
struct jt_recorder *jt_recorder_new(struct jtap_meter *meter,
                                    const struct jt_session_config *config);

/* Does what takes time. `summary` gives the command, host, model and sources. `watch` may be NULL.
 */
int jt_recorder_prepare(struct jt_recorder *recorder, const struct jt_summary *summary,
                        const struct jt_session_config *config, struct jt_watch *watch);

int jt_recorder_start(struct jt_recorder *recorder, const struct jt_edge *begin, int64_t unix_ns);

/* Gives the first chunks a moment to reach the file, which is unreadable without them. */
void jt_recorder_await_start(struct jt_recorder *recorder);

struct jt_writer *jt_recorder_writer(struct jt_recorder *recorder);

/* These are as the session's functions describe, in this order. */
void jt_recorder_flush(struct jt_recorder *recorder);
void jt_recorder_stop_ticks(struct jt_recorder *recorder);
void jt_recorder_resume_ticks(struct jt_recorder *recorder);
void jt_recorder_stop_levels(struct jt_recorder *recorder, int64_t end_ns);
void jt_recorder_conclude(struct jt_recorder *recorder, const struct jt_summary *summary,
                          const struct jt_ending *ending, const struct jt_stretch *stretch);
int jt_recorder_await(struct jt_recorder *recorder, struct jt_recorded *recorded);
void jt_recorder_free(struct jt_recorder *recorder);

#endif
