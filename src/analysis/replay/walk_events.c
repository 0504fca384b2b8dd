/* The items that are given as they were recorded: traced calls and kernels. */
#include "analysis/replay/walk_state.h"

bool jt_walk_give_event(const struct jt_walk *walk, const struct jt_trace_event *event,
                        struct jt_item *item)
{
    item->kind = JT_TRACE;
    item->trace = *event;
    item->trace.at_ns -= walk->origin_ns;
    return wants(walk, JT_TRACE) && event->at_ns >= walk->from_ns && event->at_ns <= walk->to_ns;
}

bool jt_walk_take_gpu_record(struct jt_walk *walk, const struct jt_gpu_record *record,
                             struct jt_item *item)
{
    struct jt_kernel *run = &item->kernel.run;

    jt_gpu_ledger_take(walk->gpu_ledger, record);
    if (record->tag != JT_GPU_KERNEL || !wants(walk, JT_KERNEL))
        return false;
    item->kind = JT_KERNEL;
    item->kernel = (struct jt_named_kernel){
        record->kernel, jt_gpu_ledger_name(walk->gpu_ledger, record->kernel.names[JT_BY_KERNEL])};
    run->from_ns = JT_MAX(run->from_ns, walk->from_ns) - walk->origin_ns;
    run->to_ns = JT_MIN(run->to_ns, walk->to_ns) - walk->origin_ns;
    return run->from_ns <= run->to_ns;
}
