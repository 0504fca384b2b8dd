/* Divides each GPU's energy among its kernels and NVTX ranges, live and from a recording alike. */
#ifndef JT_RESULT_GPU_LEDGER_H
#define JT_RESULT_GPU_LEDGER_H

#include "library/model/kernels.h"
#include "library/result/summary.h"

struct jt_gpu_ledger;

/* For the time between these two. NULL if memory runs out. The tree must outlive it. */
struct jt_gpu_ledger *jt_gpu_ledger_new(const struct jt_tree *tree, int64_t from_ns, int64_t to_ns);

/* After each batch of readings, which must be ahead of the kernels. `relays` is by track. */
void jt_gpu_ledger_read(struct jt_gpu_ledger *ledger, const struct jt_relay *relays);

/* Its numbers are within their limits, but need not make sense. */
void jt_gpu_ledger_take(struct jt_gpu_ledger *ledger, const struct jt_gpu_record *record);

/* That of a kernel. It lasts as long as the ledger. */
const char *jt_gpu_ledger_name(const struct jt_gpu_ledger *ledger, uint32_t number);

/* Whether it has had neither a kernel nor a trouble. */
bool jt_gpu_ledger_is_empty(const struct jt_gpu_ledger *ledger);

enum jt_gpu_records {
    JT_OF_THE_RUN, /* so its result holds, if that is among them */
    JT_OF_A_PART,
    JT_SOME_MISSING,
};

/*
 * Gives the summary its `gpu_work` and caveats, in the arena. `stretch` has been evaluated over the
 * same time. Accepts a NULL ledger.
 */
int jt_gpu_ledger_close(struct jt_gpu_ledger *ledger, const struct jt_stretch *stretch,
                        enum jt_gpu_records records, struct jt_summary *summary,
                        struct jt_arena *arena);

/* Accepts NULL. */
void jt_gpu_ledger_free(struct jt_gpu_ledger *ledger);

#endif
