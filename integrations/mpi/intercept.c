#include "intercept.h"

#include "job.h"
#include "library/base/util.h"
#include "loaded.h"

#include <jouletap/jouletap.h>

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

_Thread_local unsigned jt_mpi_depth;

__attribute__((cold, noinline)) static jt_function *find_next(struct jt_mpi_call *call)
{
    void *found = jt_mpi_hidden_definition(call->symbol);
    jt_function *next;

    if (!found) {
        /* Without this library, the program would not have linked. */
        fprintf(stderr, "jouletap: the program calls %s, which its MPI lacks\n", call->symbol);
        abort();
    }
    memcpy((void *)&next, (void *)&found, sizeof next);
    atomic_store_explicit(&call->next, next, memory_order_relaxed);
    return next;
}

jt_function *jt_mpi_enter(struct jt_mpi_call *call)
{
    jt_function *next = atomic_load_explicit(&call->next, memory_order_relaxed);

    if (JT_UNLIKELY(!next))
        next = find_next(call);
    if (jt_mpi_depth++ > 0)
        return next;
    if (call->kind == JT_CALL_REGION)
        jtap_region_begin(call->region);
    else if (call->kind == JT_CALL_INIT)
        jt_job_before_init();
    else if (call->kind == JT_CALL_FINALIZE)
        jt_job_before_finalize();
    else if (call->kind == JT_CALL_ABORT)
        jt_job_before_abort();
    return next;
}

int jt_mpi_leave(const struct jt_mpi_call *call, int result)
{
    if (jt_mpi_depth == 1 && call->kind == JT_CALL_REGION)
        jtap_region_end(call->region);
    else if (jt_mpi_depth == 1 && call->kind == JT_CALL_INIT)
        jt_job_after_init();
    jt_mpi_depth--;
    return result;
}
