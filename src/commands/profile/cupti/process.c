#include "process.h"

#include "library/base/util.h"
#include "library/model/weights.h"
#include "library/shm/segment.h"

#include <pthread.h>
#include <unistd.h>

static struct jt_traced_process process;

static _Thread_local struct {
    struct jt_ids ids;
    uint64_t pid_space; /* 0 if markers took another's for it */
    struct last_seen {
        uint32_t slot, region;
    } own, main;
} self;

static void forget_thread(void)
{
    self.ids = (struct jt_ids){0};
}

/* The descriptor stays open: closing it would cost a meter in this process its roles. */
static void attach(void)
{
    char found[JT_SEGMENT_PATH_MAX];
    const char *path = jt_segment_of_run(found);

    if (path && jt_mapping_open(&process.mapping, path) &&
        pthread_atfork(NULL, NULL, forget_thread) == 0)
        process.kernels = jt_kernel_tables_map(&process.mapping);
}

const struct jt_traced_process *jt_traced_process(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, attach);
    return process.kernels && process.kernels->wanted ? &process : NULL;
}

struct jt_ids jt_calling_thread(void)
{
    if (!self.ids.pid) {
        self.ids = jt_own_ids();
        self.pid_space = self.ids.pid == getpid() ? jt_pid_space(0) : 0;
    }
    return self.ids;
}

static bool is_of_thread(const struct jt_slot *slot, int tid)
{
    return JT_PEEK(slot->tid) == tid && JT_PEEK(slot->pid) == self.ids.pid &&
           JT_PEEK(slot->owner) && JT_PEEK(slot->role) != JT_SCRIPT_THREAD &&
           (!self.pid_space || JT_PEEK(slot->pid_space) == self.pid_space);
}

/*
 * From the tables, so that it does not matter which copy of the library the program marks with: the
 * innermost region is the one whose stopwatch runs. 0 if there is none.
 */
static uint32_t region_of_thread(struct last_seen *seen, int tid)
{
    const struct jt_tables *tables = process.mapping.tables;
    uint32_t slots = JT_PEEK(tables->slot_limit);

    for (uint32_t slot = 0; !is_of_thread(&tables->slots[seen->slot], tid); seen->slot = slot++)
        if (slot >= JT_MIN(slots, JT_SLOT_COUNT))
            return 0;

    const struct jt_count *counts = tables->counts[seen->slot].of;
    uint32_t regions = JT_PEEK(tables->slots[seen->slot].region_limit);

    for (uint32_t region = 0; !(JT_PEEK(counts[seen->region].time) & 1); seen->region = region++)
        if (region >= JT_MIN(regions, JT_REGION_COUNT))
            return 0;
    return seen->region;
}

uint16_t jt_launching_region(void)
{
    struct jt_ids ids = jt_calling_thread();
    uint32_t region = region_of_thread(&self.own, ids.tid);

    if (!region && ids.tid != ids.pid)
        region = region_of_thread(&self.main, ids.pid);
    if (!region)
        region = JT_PEEK(process.mapping.tables->script_region);
    return (uint16_t)(region % JT_REGION_COUNT);
}
