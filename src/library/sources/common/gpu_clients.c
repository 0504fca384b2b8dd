#include "library/sources/common/gpu_clients.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/sources/common/rocm_visible.h"

#define KFD_QUEUES "/sys/class/kfd/kfd/proc/%d/queues"

enum {
    MOST_CONTEXTS = 1024 /* on one GPU */
};

static void note_use(struct jt_gpu_clients *clients, struct jt_watched_gpu *watched, size_t process)
{
    if (clients->uses)
        clients->uses[process] |= watched->bits;
    else
        watched->used = true;
}

/* ---- NVIDIA --------------------------------------------------------------------------------- */

static bool is_asleep(const char *root, const struct jt_gpu *gpu)
{
    char status[16];

    return jt_path_text(status, sizeof status, root, "%s/power/runtime_status", gpu->folder) > 0 &&
           jt_after(status, "suspend");
}

static void find_listed(struct jt_gpu_clients *clients, struct jt_watched_gpu *watched,
                        unsigned (*list)(struct jt_nvml_device *, unsigned *,
                                         struct jt_nvml_context *),
                        const int *pids, size_t pid_count)
{
    struct jt_nvml_context contexts[MOST_CONTEXTS];
    unsigned count = MOST_CONTEXTS;

    if (!list || list(watched->handle, &count, contexts))
        return;
    for (unsigned i = 0; i < JT_MIN(count, (unsigned)MOST_CONTEXTS); i++)
        for (size_t j = 0; j < pid_count; j++)
            if (contexts[i].pid == (unsigned)pids[j])
                note_use(clients, watched, j);
}

static bool start_nvml(struct jt_gpu_clients *clients)
{
    char why[256];

    if (!clients->nvml_tried)
        clients->nvml_started =
            jt_vendor_library_load(&jt_nvml_library, &clients->nvml, why, sizeof why) == 0 &&
            clients->nvml.init() == JT_NVML_SUCCESS;
    clients->nvml_tried = true;
    return clients->nvml_started;
}

static void ask_nvml(struct jt_gpu_clients *clients, struct jt_watched_gpu *watched,
                     const int *pids, size_t count)
{
    const struct jt_nvml *nvml = &clients->nvml;

    if (watched->used || watched->unreachable || is_asleep(clients->sysroot, watched->gpu) ||
        !start_nvml(clients))
        return;
    if (!watched->handle)
        watched->unreachable =
            JT_NVML_CALL(nvml, by_address, watched->gpu->address, &watched->handle);
    if (watched->unreachable)
        return;
    find_listed(clients, watched, nvml->compute_contexts, pids, count);
    find_listed(clients, watched, nvml->graphics_contexts, pids, count);
}

/* ---- The kernel's own drivers --------------------------------------------------------------- */

static void mark_used(struct jt_gpu_clients *clients, const char *address_start, size_t process)
{
    for (size_t i = 0; i < clients->count; i++)
        if (jt_after(clients->gpus[i].gpu->address, address_start))
            note_use(clients, &clients->gpus[i], process);
}

/* ROCm opens every GPU, but makes queues only on those that it uses. */
static void look_at_queues(struct jt_gpu_clients *clients, struct jt_arena *arena, int pid,
                           size_t process)
{
    char **queues, slot[JT_PCI_SLOT_SIZE];
    uint64_t id;

    for (int left = jt_path_list(&queues, arena, clients->sysroot, KFD_QUEUES, pid); left > 0;
         left--)
        if (jt_path_u64(&id, clients->sysroot, KFD_QUEUES "/%s/gpuid", pid, queues[left - 1]) ==
                0 &&
            jt_rocm_slot_of(slot, clients->sysroot, id))
            mark_used(clients, slot, process);
}

/* The keys are those of Linux's Documentation/gpu/drm-usage-stats.rst. */
static void take_usage(struct jt_gpu_clients *clients, char *lines, size_t process)
{
    const char *address = NULL;
    bool busy = false;

    for (char *value; (value = strsep(&lines, "\n"));) {
        const char *key = strsep(&value, ":");
        uint64_t amount = 0;

        if (value && jt_equal(key, "drm-pdev"))
            address = value + strspn(value, " \t");
        if (jt_after(key, "drm-cycles-") ||
            (jt_after(key, "drm-engine-") && !jt_after(key, "drm-engine-capacity-")))
            busy |= jt_parse_u64(value, &amount) && amount > 0;
    }
    if (busy && address && *address)
        mark_used(clients, address, process);
}

static void look_at_files(struct jt_gpu_clients *clients, struct jt_arena *arena, int pid,
                          size_t process)
{
    const char *root = clients->sysroot;
    char **fds, name[32], usage[4096];

    for (int left = jt_path_list(&fds, arena, root, "/proc/%d/fd", pid); left > 0; left--)
        if (jt_path_link_name(name, sizeof name, root, "/proc/%d/fd/%s", pid, fds[left - 1]) == 0 &&
            (jt_after(name, "renderD") || jt_after(name, "card")) &&
            jt_path_text(usage, sizeof usage, root, "/proc/%d/fdinfo/%s", pid, fds[left - 1]) > 0)
            take_usage(clients, usage, process);
}

/* ---- All ------------------------------------------------------------------------------------ */

void jt_gpu_clients_find(struct jt_gpu_clients *clients, const int *pids, size_t count)
{
    JT_SCRATCH(arena);
    bool others = false;

    for (struct jt_watched_gpu *it = clients->gpus; it < clients->gpus + clients->count; it++) {
        if (jt_equal(it->gpu->driver, "nvidia"))
            ask_nvml(clients, it, pids, count);
        else
            others |= !it->used;
    }
    for (size_t i = 0; others && i < count; i++) {
        look_at_queues(clients, &arena, pids[i], i);
        look_at_files(clients, &arena, pids[i], i);
    }
}

void jt_gpu_clients_close(struct jt_gpu_clients *clients)
{
    if (clients->nvml_started && clients->nvml.shutdown)
        clients->nvml.shutdown();
}
