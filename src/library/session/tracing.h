/* Follows the GPU kernels of a run: into its result, its recording and its regions' weights. */
#ifndef JT_SESSION_TRACING_H
#define JT_SESSION_TRACING_H

#include "library/record/writer.h"
#include "library/regions/launches.h"
#include "library/session/session.h"

struct jt_tracing;

/* Whether the session asks for that, or is inside a run that does. */
bool jt_tracing_is_wanted(const struct jt_session_config *config);

/* Once the span has begun, and before marking does. `writer` may be NULL. NULL on failure. */
struct jt_tracing *jt_tracing_start(struct jtap_meter *meter,
                                    const struct jt_session_config *config, int64_t begin_ns,
                                    struct jt_writer *writer);

/* For marking, which drives it. NULL if kernels cannot be followed. This and the rest accept NULL.
 */
struct jt_launches *jt_tracing_launches(const struct jt_tracing *tracing);

/* Takes no more readings. Call it before marking finishes, which is without the meter's lock. */
void jt_tracing_stop(struct jt_tracing *tracing);

/* Once marking has finished, and the summary has the figures of `stretch`. */
int jt_tracing_finish(struct jt_tracing *tracing, const struct jt_stretch *stretch,
                      struct jt_summary *summary, struct jt_arena *arena);

/* After marking, and before the meter is closed. */
void jt_tracing_free(struct jt_tracing *tracing);

#endif
