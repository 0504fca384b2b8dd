/* The stages of jt_merge_open(), in order. Those without a result exhaust the arena instead. */
#ifndef JT_JOB_MERGE_STAGES_H
#define JT_JOB_MERGE_STAGES_H

#include "analysis/job/merge.h"
#include "library/base/order.h"
#include "library/base/util.h"

/* What tells whether two recordings read the same thing. */
struct jt_sensor_use {
    const char *key; /* NULL if the track is not read */
    bool off_node;
    bool hidden;
};

/* Tracks that cover the whole of a node have this key. */
#define JT_WHOLE_NODE "node"

/* skim.c: sets `pieces`, with times by the wall clock of each. */
int jt_merge_skim(struct jt_merge *job);

/* schedule.c: sets `nodes` and `steps`, for the wanted jobs alone, and puts them on one clock. */
int jt_merge_schedule(struct jt_merge *job);

/* submissions.c, for that: the first drops unwanted pieces, which leaves `steps` out of date. */
int jt_merge_choose_jobs(struct jt_merge *job);
void jt_merge_tell_of_unknown_jobs(struct jt_merge *job);

/* attendance.c: finds what each step lacks. */
void jt_merge_check_attendance(struct jt_merge *job);

/* overlaps.c: sets the pieces' fractions. */
void jt_merge_find_fractions(struct jt_merge *job);

/* ---- What they share ---- */

/* A file that cannot be read costs only itself: notes the failure, and returns 0 if it can. */
int jt_merge_pass_over(struct jt_merge *job, int status);

static inline bool jt_merge_window_touches(const struct jt_merge *job, struct jt_extent time)
{
    return (!job->window.from_ns || job->window.from_ns < time.to_ns) &&
           (!job->window.to_ns || time.from_ns < job->window.to_ns);
}

static inline int jt_merge_tell_progress(const struct jt_merge *job, const char *task, size_t done,
                                         size_t count)
{
    return job->progress ? job->progress(job->context, task, (double)done / (double)count) : 0;
}

/* A list of hosts that is being gathered. Starts zeroed. */
struct jt_hosts {
    const char **names;
    size_t count;
};

void jt_hosts_add(struct jt_hosts *hosts, struct jt_arena *arena, const char *name);

/* Sorts them, and drops repetitions. */
void jt_hosts_sort(struct jt_hosts *hosts);

/* Sorts them, and gives a short text such as "n[01-04,07], login1 and 12 more". */
const char *jt_hosts_words(struct jt_hosts *hosts, struct jt_arena *arena);

/* Adds those of a list such as "r[1-2]n[01-04,07],login1". False if it is no such list. */
bool jt_hosts_expand(struct jt_hosts *hosts, struct jt_arena *arena, const char *list);

#endif
