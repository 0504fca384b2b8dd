/* What ran on the GPUs, as plain data: the same for a live run, a recording and its readers. */
#ifndef JT_MODEL_KERNELS_H
#define JT_MODEL_KERNELS_H

#include "library/model/fit.h"

/* A kernel has a name in each: its own, and that of the NVTX range in which it was launched. */
enum jt_gpu_view {
    JT_BY_KERNEL,
    JT_BY_RANGE,
    JT_GPU_VIEWS
};

/* Names are numbered in each view. The limits are those that docs/kernels.md states. */
enum {
    JT_GPU_ROOT,     /* the parent of all that have no other */
    JT_GPU_NAMELESS, /* kernels beyond the limit, and those outside ranges */
    JT_GPU_FIRST_NAME,
    JT_GPU_NAME_COUNT = JT_GPU_FIRST_NAME + 4000,
    JT_GPU_NAME_MAX = 511,
    JT_GPU_DEPTH_MAX = 64,
    JT_MOST_RUNNING = 256, /* at once, which is twice what any GPU can */
};

struct jt_gpu_name {
    enum jt_gpu_view view;
    uint32_t number;
    uint32_t parent; /* a lower number */
    const char *text;
};

struct jt_kernel {
    int64_t from_ns, to_ns;
    int32_t pid;
    uint32_t stream;
    uint16_t track;
    uint16_t region; /* that launched it, numbered as in weights.h */
    uint16_t names[JT_GPU_VIEWS];
};

/* Recordings hold these numbers. */
enum jt_gpu_trouble {
    JT_GPU_NOT_TRACED, /* a process, for the reason that is given */
    JT_GPU_CUT_SHORT,  /* a process did not report its last kernels */
    JT_GPU_LOST,
    JT_GPU_UNKNOWN_LAUNCH,
    JT_GPU_UNMEASURED,
    JT_GPU_TOO_MANY_NAMES,
    JT_GPU_NONE_SEEN,
    JT_GPU_TROUBLES
};

struct jt_gpu_trouble_count {
    enum jt_gpu_trouble kind;
    uint64_t count; /* of the whole run so far */
    const char *reason;
};

struct jt_gpu_part {
    const char *name; /* its own; NULL for JT_GPU_ROOT and JT_GPU_NAMELESS */
    uint32_t parent;  /* a lower number */
    /* Parts that are only known together have the lowest of their numbers here; others have 0. */
    uint32_t group;
    /* With its descendants': how many kernels ran, and their times added up. */
    uint64_t launches;
    double seconds;
    struct jt_fit_figure own, whole; /* NaN if the GPUs' energy is not known */
    double group_share;              /* these add up to the bound on a group's own joules */
};

/* As for a sum of regions, a figure that is still sharp is not worth a remark. */
static inline bool jt_gpu_is_unseparated(const struct jt_fit_figure *figure)
{
    return figure->separation > JT_FITTED && figure->plus_minus > figure->joules / 2;
}

/* The root's own figure is of the time in which no kernel ran, and its whole is everything. */
struct jt_gpu_parts {
    struct jt_gpu_part *list;
    size_t count;
};

/* The GPUs' energy by kernel and by range. */
struct jt_gpu_work {
    size_t gpu_count; /* that ran kernels; in a job, once for each recording */
    double idle_seconds;
    unsigned flags;
    struct jt_gpu_parts views[JT_GPU_VIEWS];
};

/* A name comes before its first use, kernels in the order in which they began, and the result last.
 */
struct jt_gpu_record {
    enum jt_gpu_tag {
        JT_GPU_NAME = 1,
        JT_GPU_KERNEL,
        JT_GPU_TROUBLE,
        JT_GPU_RESULT,
    } tag;
    union {
        struct jt_gpu_name name;
        struct jt_kernel kernel;
        struct jt_gpu_trouble_count trouble;
        struct jt_gpu_work result;
    };
};

/* The kernels that one GPU is running at `at_ns`. */
struct jt_running {
    int64_t at_ns;
    size_t count;
    struct jt_kernel kernels[JT_MOST_RUNNING];
};

typedef void jt_kernel_visitor(void *context, const struct jt_kernel *kernel, int64_t from_ns,
                               int64_t to_ns, double weight);

/* Moves on to `to_ns`, and visits the time on the way. Kernels that run together split it evenly.
 */
void jt_running_advance(struct jt_running *running, int64_t to_ns, jt_kernel_visitor *visit,
                        void *context);

/* From `at_ns` on, so advance to its beginning first. */
void jt_running_add(struct jt_running *running, const struct jt_kernel *kernel);

#endif
