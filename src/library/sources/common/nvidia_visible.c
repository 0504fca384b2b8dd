/* CUDA_VISIBLE_DEVICES, which NVML itself ignores. */
#include "library/sources/common/nvidia.h"

#include "library/base/util.h"
#include "library/sources/common/device_list.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    UUID_LENGTH = 40 /* with "GPU-" */
};

/* The GPUs that CUDA could use, in the order of the bus. */
struct choice {
    const struct jt_nvml *nvml;
    struct jt_nvidia_gpu **gpus;
    const char **uuids;
    size_t count;
};

static int find_by_handle(const struct choice *choice, struct jt_nvml_device *handle)
{
    char uuid[JT_NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1] = "";

    if (JT_NVML_CALL(choice->nvml, uuid, handle, uuid, sizeof uuid - 1))
        return -1;
    return jt_device_list_find(uuid, choice->uuids, choice->count);
}

static bool has_instance(const struct jt_nvml *nvml, struct jt_nvml_device *parent,
                         const char *prefix)
{
    unsigned slots = 0;

    if (!parent || JT_NVML_CALL(nvml, mig_slots, parent, &slots))
        return false;
    for (unsigned slot = 0; slot < slots; slot++) {
        struct jt_nvml_device *instance;
        char uuid[JT_NVML_DEVICE_UUID_V2_BUFFER_SIZE + 1] = "";

        if (!JT_NVML_CALL(nvml, mig_by_index, parent, slot, &instance) &&
            !JT_NVML_CALL(nvml, uuid, instance, uuid, sizeof uuid - 1) && jt_after(uuid, prefix))
            return true;
    }
    return false;
}

static int find_mig_parent(const struct choice *choice, char *entry)
{
    struct jt_nvml_device *instance, *parent;

    /* Older drivers write MIG-GPU-UUID/1/0. */
    if (jt_after(entry, "MIG-GPU-")) {
        entry[strcspn(entry, "/")] = '\0';
        return jt_device_list_find(entry + strlen("MIG-"), choice->uuids, choice->count);
    }
    for (size_t i = 0; i < choice->count; i++)
        if (has_instance(choice->nvml, choice->gpus[i]->handle, entry))
            return (int)i;
    /* This search may wake GPUs, so it comes last. */
    if (JT_NVML_CALL(choice->nvml, by_uuid, entry, &instance) ||
        JT_NVML_CALL(choice->nvml, mig_parent, instance, &parent))
        return -1;
    return find_by_handle(choice, parent);
}

/* CUDA numbers GPUs that differ by its own guess at their speed, which nothing else can learn. */
static bool order_is_known(const struct choice *choice)
{
    const char *order = secure_getenv("CUDA_DEVICE_ORDER");
    unsigned model = 0;

    if (order && jt_equal(order, "PCI_BUS_ID"))
        return true;
    for (size_t i = 0; i < choice->count; i++) {
        if (model && choice->gpus[i]->model && choice->gpus[i]->model != model)
            return false;
        model = model ? model : choice->gpus[i]->model;
    }
    return true;
}

/* A UUID that matches nothing may belong to a GPU that cannot be asked for its own. */
static bool show_unidentified(const struct choice *choice)
{
    bool any = false;

    for (size_t i = 0; i < choice->count; i++)
        if (!*choice->uuids[i]) {
            choice->gpus[i]->hidden = false;
            any = true;
        }
    return any;
}

/* CUDA allows a plus sign, and ignores what follows a number or a whole UUID. */
static int find_gpu(const struct choice *choice, const char *entry)
{
    const char *number = entry + (*entry == '+');
    size_t digits = strspn(number, "0123456789");
    char meant[JT_DEVICE_ENTRY_SIZE];

    snprintf(meant, sizeof meant, "%.*s", digits ? (int)digits : UUID_LENGTH,
             digits ? number : entry);
    return jt_device_list_find(meant, choice->uuids, choice->count);
}

/* Returns whether any GPU was named by its index. */
static bool show_listed(const struct choice *choice, struct jtap_probe *probe, const char *list)
{
    char entry[JT_DEVICE_ENTRY_SIZE];
    bool by_index = false;

    while (jt_device_list_next(&list, entry)) {
        bool mig = jt_after(entry, "MIG-"), by_id = mig || jt_after(entry, "GPU-");
        int found = mig ? find_mig_parent(choice, entry) : find_gpu(choice, entry);

        if (found >= 0) {
            choice->gpus[found]->hidden = false;
            choice->gpus[found]->shared |= mig;
            by_index |= !by_id;
        } else if (!by_id || !show_unidentified(choice)) {
            probe->explain(probe, -EINVAL, NULL,
                           "CUDA_VISIBLE_DEVICES ends at \"%s\", which names no single GPU", entry);
            break;
        }
    }
    return by_index;
}

static void show_all_as_shared(const struct choice *choice, struct jtap_probe *probe)
{
    bool any_hidden = false;

    for (size_t i = 0; i < choice->count; i++)
        any_hidden |= choice->gpus[i]->hidden;
    if (!any_hidden)
        return;
    for (size_t i = 0; i < choice->count; i++) {
        choice->gpus[i]->hidden = false;
        choice->gpus[i]->shared = true;
    }
    probe->explain(probe, -EINVAL, "export CUDA_DEVICE_ORDER=PCI_BUS_ID",
                   "the GPUs differ, so only CUDA knows which ones CUDA_VISIBLE_DEVICES means: "
                   "all are counted");
}

int jt_nvidia_choose(struct jt_nvidia *nvidia, struct jtap_probe *probe)
{
    static const struct jt_nvml no_functions;
    const char *list = jt_device_list(probe, "CUDA_VISIBLE_DEVICES");
    struct choice choice = {
        .nvml = nvidia->started ? &nvidia->nvml : &no_functions,
        .gpus = probe->alloc(probe, (nvidia->count + 1) * sizeof(struct jt_nvidia_gpu *)),
        .uuids = probe->alloc(probe, (nvidia->count + 1) * sizeof(char *)),
    };

    if (!choice.gpus || !choice.uuids)
        return -ENOMEM;
    for (size_t i = 0; i < nvidia->count; i++) {
        struct jt_nvidia_gpu *gpu = &nvidia->gpus[i];

        gpu->hidden = list || (gpu->fenced && !(probe->open_flags & JTAP_OPEN_ALL_GPUS));
        if (!gpu->fenced) {
            choice.gpus[choice.count] = gpu;
            choice.uuids[choice.count++] = gpu->uuid;
        }
    }
    if (list && show_listed(&choice, probe, list) && !order_is_known(&choice))
        show_all_as_shared(&choice, probe);
    return 0;
}
