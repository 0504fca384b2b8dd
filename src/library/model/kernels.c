#include "library/model/kernels.h"

#include "library/base/util.h"

void jt_running_advance(struct jt_running *running, int64_t to_ns, jt_kernel_visitor *visit,
                        void *context)
{
    while (running->at_ns < to_ns) {
        size_t count = running->count;
        int64_t until_ns = to_ns;

        for (size_t i = 0; i < count; i++)
            until_ns = JT_MIN(until_ns, running->kernels[i].to_ns);
        for (size_t i = count; i-- > 0;) {
            visit(context, &running->kernels[i], running->at_ns, until_ns, 1 / (double)count);
            if (running->kernels[i].to_ns == until_ns)
                running->kernels[i] = running->kernels[--running->count];
        }
        running->at_ns = until_ns;
    }
}

void jt_running_add(struct jt_running *running, const struct jt_kernel *kernel)
{
    if (kernel->to_ns > running->at_ns && running->count < JT_MOST_RUNNING)
        running->kernels[running->count++] = *kernel;
}
