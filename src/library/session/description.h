#ifndef JT_SESSION_DESCRIPTION_H
#define JT_SESSION_DESCRIPTION_H

#include "library/result/summary.h"
#include "library/session/activity.h"

/*
 * Describes a run that begins about now, except for `begin_ns` and `begin_unix_ns`. The series are
 * the watch's channels, if there is a watch, then the activity's.
 */
int jt_describe_run(struct jt_description *description, struct jtap_meter *meter,
                    const struct jt_summary *summary, const struct jt_watch *watch,
                    const struct jt_activity_watch *activity, struct jt_arena *arena);

#endif
