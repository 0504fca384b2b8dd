/*
 * ROCm numbers "agents": the GPUs, or partitions of GPUs, that the kernel's KFD topology shows to
 * this process. ROCR_VISIBLE_DEVICES picks from those, and HIP's variable from what is left.
 */
#include "library/sources/common/rocm_visible.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"
#include "library/sources/common/device_list.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define NODES "/sys/class/kfd/kfd/topology/nodes"

enum {
    MOST_AGENTS = 256
};

struct agents {
    const struct jt_gpu *gpus[MOST_AGENTS];
    const char *ids[MOST_AGENTS];
    size_t count;
};

static void add_agent(struct agents *agents, const struct jt_gpu *gpu, const char *id)
{
    if (agents->count < MOST_AGENTS) {
        agents->gpus[agents->count] = gpu;
        agents->ids[agents->count++] = id ? id : "";
    }
}

static const char *id_of(struct jt_arena *arena, uint64_t unique)
{
    return unique ? jt_arena_print(arena, "GPU-%016" PRIx64, unique) : NULL;
}

/* `key` has a newline before it and a space after. */
static uint64_t property(const char *text, const char *key)
{
    const char *line = strstr(text, key);
    uint64_t value = 0;

    jt_parse_u64(line ? line + strlen(key) : NULL, &value);
    return value;
}

/* The three bits of the PCI function hold the partition. */
static void find_slot(char slot[JT_PCI_SLOT_SIZE], const char *properties)
{
    unsigned location = (unsigned)property(properties, "\nlocation_id ");

    snprintf(slot, JT_PCI_SLOT_SIZE, "%04x:%02x:%02x.", (unsigned)property(properties, "\ndomain "),
             location >> 8, location >> 3 & 0x1f);
}

bool jt_rocm_slot_of(char slot[JT_PCI_SLOT_SIZE], const char *root, uint64_t gpu_id)
{
    char text[4096] = "\n";
    uint64_t id;

    for (unsigned node = 0; jt_path_exists(root, NODES "/%u", node); node++)
        if (jt_path_u64(&id, root, NODES "/%u/gpu_id", node) == 0 && id == gpu_id &&
            jt_path_text(text + 1, sizeof text - 1, root, NODES "/%u/properties", node) > 0) {
            find_slot(slot, text);
            return true;
        }
    return false;
}

/* Returns whether a cgroup denies this process any node. */
static bool find_in_topology(struct agents *agents, struct jt_arena *arena, const char *root,
                             const struct jt_gpu *gpus, size_t count)
{
    char **nodes, text[4096] = "\n", address[JT_PCI_SLOT_SIZE];
    int node_count = jt_path_list(&nodes, arena, root, NODES);
    bool fenced = false;

    for (int n = 0; n < node_count; n++) {
        int length =
            jt_path_text(text + 1, sizeof text - 1, root, NODES "/%s/properties", nodes[n]);

        fenced |= length == -EPERM || length == -EACCES;
        if (length <= 0 || property(text, "\nsimd_count ") == 0)
            continue;
        find_slot(address, text);
        for (size_t i = 0; i < count; i++)
            if (jt_after(gpus[i].address, address)) {
                add_agent(agents, &gpus[i], id_of(arena, property(text, "\nunique_id ")));
                break;
            }
    }
    return fenced;
}

static void find_on_bus(struct agents *agents, struct jt_arena *arena, const char *root,
                        const struct jt_gpu *gpus, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[32];
        uint64_t unique = 0;

        if (!jt_equal(gpus[i].driver, "amdgpu"))
            continue;
        jt_path_text(text, sizeof text, root, "%s/unique_id", gpus[i].folder);
        jt_parse_hex(text, &unique);
        add_agent(agents, &gpus[i], id_of(arena, unique));
    }
}

/* Keeps those that the variable names, in its order. Returns whether it is set. */
static bool filter(struct agents *agents, struct jtap_probe *probe, const char *variable)
{
    const char *list = jt_device_list(probe, variable);

    if (!list)
        return false;

    struct agents all = *agents;
    bool taken[MOST_AGENTS] = {false};
    char entry[JT_DEVICE_ENTRY_SIZE];

    agents->count = 0;
    while (jt_device_list_next(&list, entry)) {
        int found = jt_device_list_find(entry, all.ids, all.count);

        if (found < 0 || taken[found]) {
            probe->explain(probe, -EINVAL, NULL, "%s ends at \"%s\", which names no further GPU",
                           variable, entry);
            break;
        }
        taken[found] = true;
        add_agent(agents, all.gpus[found], all.ids[found]);
    }
    return true;
}

/* Unlike ROCR_VISIBLE_DEVICES, HIP's variables mean nothing when they are empty. */
static bool filter_as_hip(struct agents *agents, struct jtap_probe *probe, const char *variable)
{
    const char *list = jt_device_list(probe, variable);

    return list && *list && filter(agents, probe, variable);
}

static size_t agents_on(const struct agents *agents, const struct jt_gpu *gpu)
{
    size_t count = 0;

    for (size_t i = 0; i < agents->count; i++)
        count += agents->gpus[i] == gpu;
    return count;
}

void jt_rocm_visible(struct jtap_probe *probe, const struct jt_gpu *gpus, size_t count,
                     enum jt_gpu_access *access)
{
    if (probe->open_flags & JTAP_OPEN_ALL_GPUS)
        return;

    JT_SCRATCH(arena);
    struct agents all = {0};
    bool fenced = find_in_topology(&all, &arena, probe->sysroot, gpus, count), only_amd = true;

    if (all.count == 0 && !fenced)
        find_on_bus(&all, &arena, probe->sysroot, gpus, count);
    for (size_t i = 0; i < count; i++)
        only_amd &= jt_equal(gpus[i].driver, "amdgpu");

    struct agents ours = all;
    bool limited = filter(&ours, probe, "ROCR_VISIBLE_DEVICES");

    limited |= filter_as_hip(&ours, probe, "HIP_VISIBLE_DEVICES");
    /* Schedulers set CUDA's variable beside the others, with the numbers of the whole machine. */
    if (!limited && only_amd)
        limited = filter_as_hip(&ours, probe, "CUDA_VISIBLE_DEVICES");

    for (size_t i = 0; i < count && (limited || fenced); i++) {
        size_t used = agents_on(&ours, &gpus[i]);

        /* Where the list is full, further agents may be the job's. */
        if (jt_equal(gpus[i].driver, "amdgpu"))
            access[i] = all.count == MOST_AGENTS           ? JT_GPU_SOME
                        : used == 0                        ? JT_GPU_NONE
                        : used < agents_on(&all, &gpus[i]) ? JT_GPU_SOME
                                                           : JT_GPU_ALL;
    }
}
