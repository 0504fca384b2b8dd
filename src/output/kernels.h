/* The GPUs' energy by kernel and by NVTX range, as rows, text and JSON. */
#ifndef JT_OUTPUT_KERNELS_H
#define JT_OUTPUT_KERNELS_H

#include "library/model/kernels.h"
#include "output/digits.h"
#include "output/json.h"

struct jt_gpu_row {
    enum {
        JT_ROW_OF_PART,
        JT_ROW_OF_GROUP, /* its kernels follow, one deeper */
        JT_ROW_OF_REST,
    } kind;
    const char *name;
    const struct jt_gpu_part *part; /* NULL for a group, and for the time without kernels */
    unsigned depth;
    size_t rank; /* by energy, among all rows; 0 for the time without kernels */
    uint64_t launches;
    struct jtap_energy energy; /* its seconds are GPU time */
};

struct jt_gpu_rows {
    struct jt_gpu_row *list;
    size_t count, left_out;
    double joules; /* of which all are parts */
    struct jt_units units;
};

/* A tree, with the dearest first among siblings, of the `most` dearest. Empty if there are none. */
struct jt_gpu_rows jt_gpu_rows(struct jt_arena *arena, const struct jt_gpu_work *work,
                               enum jt_gpu_view view, size_t most);

/* What was shared out, as a sentence. */
const char *jt_gpu_work_words(struct jt_arena *arena, const struct jt_gpu_work *work);

/* Returns the flags that it showed. This and the next accept NULL. */
unsigned jt_gpu_work_text(const struct jt_page *page, const struct jt_gpu_work *work, bool all);

/* Adds "gpu_work", "kernels", "kernel_groups" and "ranges" to an open object. */
void jt_gpu_work_json(struct jt_json *json, const struct jt_gpu_work *work);

#endif
