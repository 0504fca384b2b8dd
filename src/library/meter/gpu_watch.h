/*
 * A meter chooses the job's GPUs by its own environment, and a command can choose others. This
 * watches, on a thread of its own, for work on those that the total leaves out.
 */
#ifndef JT_METER_GPU_WATCH_H
#define JT_METER_GPU_WATCH_H

#include "library/base/arena.h"
#include "library/meter/meter.h"

struct jt_gpu_watch;

/*
 * Follows this process, the meter's and the node's ranks, with all their descendants. `*handle` is
 * NULL if no GPU is left out.
 */
int jt_gpu_watch_start(struct jt_gpu_watch **handle, const struct jtap_meter *meter);

/* A warning if the total so far lacks a GPU, or else NULL. Accepts NULL. */
const char *jt_gpu_watch_warning(struct jt_gpu_watch *watch, struct jt_arena *arena);

/* Ends it, and leaves `*handle` NULL. Returns that warning. */
const char *jt_gpu_watch_finish(struct jt_gpu_watch **handle, struct jt_arena *arena);

/* As the meter opens: notes this process's variables, if they leave a GPU out of the total. */
void jt_gpu_choices_note(struct jtap_meter *meter);

/* Whether the process has since changed one, so that it may use such a GPU. Takes no thread. */
bool jt_gpu_choices_have_grown(const struct jtap_meter *meter);

#endif
