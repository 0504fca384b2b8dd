/*
 * The collector's side of shm/kernels.h. It puts the kernels of all processes in order, and holds
 * them until their stretch is divided.
 */
#ifndef JT_REGIONS_LAUNCHES_H
#define JT_REGIONS_LAUNCHES_H

#include "library/model/kernels.h"
#include "library/model/tree.h"
#include "library/model/weights.h"

struct jt_launches;

struct jt_gpu_sink {
    void *context;
    void (*take)(void *context, const struct jt_gpu_record *record);
};

/* Has the run's processes trace their kernels. NULL if the segment cannot be used. */
struct jt_launches *jt_launches_open(const char *segment_path, const struct jt_tree *tree,
                                     const struct jt_gpu_sink *sink, int64_t now_ns);

/* Takes in what has been reported. The `last` time, it waits a moment for those that still run. */
void jt_launches_collect(struct jt_launches *launches, int64_t now_ns, bool last);

/* When the latest of the track's kernels so far ended, or 0. */
int64_t jt_launches_latest_ns(const struct jt_launches *launches, size_t track);

/* Whether the kernels that began before `until_ns` are in, or are overdue. */
bool jt_launches_are_known(const struct jt_launches *launches, int64_t until_ns);

/*
 * For each stretch in order: gives the sink its kernels, and replaces the views of the GPUs that
 * have run any so far. Takes over `weights`, and returns them or others.
 */
struct jt_weights *jt_launches_reweigh(struct jt_launches *launches, struct jt_weights *weights,
                                       const uint32_t *parents, uint32_t region_count);

/* Accepts NULL. */
void jt_launches_close(struct jt_launches *launches);

#endif
