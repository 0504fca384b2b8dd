/*
 * An OMPT tool that makes each OpenMP parallel construct a region.
 *
 * Only the thread that meets the construct marks. That gives the region its process's whole share,
 * and the workers' own regions nest under it. The workers' implicit tasks would not do: LLVM's
 * runtime ends them only when the next construct begins.
 */
#include <jouletap/jouletap.h>

#include <dlfcn.h>
#include <inttypes.h>
#include <link.h>
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define UNKNOWN_PLACE "omp"

enum {
    BUCKETS = 509,
    LONGEST_NAME = 512,
};

/* Never freed, so that threads find them without a lock. */
struct construct {
    struct construct *next;
    const void *return_address;
    char name[LONGEST_NAME];
};

static struct construct *_Atomic constructs[BUCKETS];

/* The same in every process, wherever the code was loaded. A file's offset suits addr2line. */
static void name_construct(struct construct *construct)
{
    const char *call = (const char *)construct->return_address - 1;
    struct link_map *file;
    Dl_info found;

    if (!dladdr1(call, &found, (void **)&file, RTLD_DL_LINKMAP)) {
        snprintf(construct->name, LONGEST_NAME, UNKNOWN_PLACE);
        return;
    }

    const char *place = found.dli_sname ? found.dli_sname : basename(found.dli_fname);
    uintptr_t start = found.dli_sname ? (uintptr_t)found.dli_saddr : file->l_addr;

    snprintf(construct->name, LONGEST_NAME, "omp %.480s+%#" PRIxPTR, place,
             (uintptr_t)call - start);
}

/* Two threads that meet a new construct at once both add it, which does no harm. */
static const char *name_at(const void *return_address)
{
    struct construct *_Atomic *bucket = &constructs[(uintptr_t)return_address % BUCKETS];
    struct construct *construct = atomic_load(bucket);

    while (construct && construct->return_address != return_address)
        construct = construct->next;
    if (construct)
        return construct->name;
    if (!return_address || !(construct = calloc(1, sizeof *construct)))
        return UNKNOWN_PLACE;
    construct->return_address = return_address;
    name_construct(construct);
    while (!atomic_compare_exchange_weak(bucket, &construct->next, construct))
        continue;
    return construct->name;
}

static void begin_parallel(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                           unsigned threads, int flags, const void *return_address)
{
    (void)task, (void)frame, (void)threads, (void)flags;
    parallel->ptr = (void *)name_at(return_address);
    jtap_region_begin(parallel->ptr);
}

static void end_parallel(ompt_data_t *parallel, ompt_data_t *task, int flags,
                         const void *return_address)
{
    (void)task, (void)flags, (void)return_address;
    jtap_region_end(parallel->ptr);
}

/* Zero has the runtime drop the tool. */
static int initialize(ompt_function_lookup_t look_up, int device, ompt_data_t *tool)
{
    ompt_set_callback_t set = (ompt_set_callback_t)look_up("ompt_set_callback");

    (void)device, (void)tool;
    return set &&
           set(ompt_callback_parallel_begin, (ompt_callback_t)begin_parallel) == ompt_set_always &&
           set(ompt_callback_parallel_end, (ompt_callback_t)end_parallel) == ompt_set_always;
}

static void finalize(ompt_data_t *tool)
{
    (void)tool;
}

JTAP_API ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime);

ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};

    (void)version, (void)runtime;
    return &tool;
}
