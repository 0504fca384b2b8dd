#include "library/sources/common/gpus.h"

#include "library/base/parse.h"
#include "library/sources/common/built_in.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    PCI_ID_MI250X = 0x7408,
    PCI_ID_MI250 = 0x740c,
    PCI_ID_MI300A = 0x74a0,
};

static const struct {
    const char *name;
    const char *vendor;
} drivers[] = {{"nvidia", "0x10de"}, {"amdgpu", "0x1002"}, {"i915", "0x8086"}, {"xe", "0x8086"}};

struct gpu_search {
    const char *root;
    struct jt_arena *arena;
    struct jt_gpu *gpus;
    size_t count;
};

unsigned jt_pci_id(const char *root, const char *folder, const char *file)
{
    char text[16];
    uint64_t id = 0;

    jt_path_text(text, sizeof text, root, "%s/%s", folder, file);
    jt_parse_hex(text, &id);
    return (unsigned)id;
}

bool jt_pci_is_virtual_function(const char *root, const char *folder)
{
    return jt_path_exists(root, "%s/physfn", folder);
}

bool jt_is_intel_integrated(const char *address)
{
    return jt_after(address, "0000:00:02.");
}

static bool is_pci_address(const char *name)
{
    uint64_t number;
    const char *rest = jt_parse_hex(name, &number);

    return rest && *rest == ':';
}

static void add(struct gpu_search *search, const char *driver, const char *address,
                const char *folder)
{
    bool integrated =
        (jt_equal(driver, "i915") || jt_equal(driver, "xe")) && jt_is_intel_integrated(address);

    if (integrated || !folder || jt_pci_is_virtual_function(search->root, folder))
        return;

    struct jt_gpu gpu = {.driver = driver};

    snprintf(gpu.address, sizeof gpu.address, "%s", address);
    snprintf(gpu.folder, sizeof gpu.folder, "%s", folder);
    JT_APPEND(search->arena, search->gpus, search->count, gpu);
}

static void search_drivers(struct gpu_search *search)
{
    for (size_t d = 0; d < JT_COUNT(drivers); d++) {
        const char *driver = drivers[d].name;
        char **names;
        int count =
            jt_path_list(&names, search->arena, search->root, "/sys/bus/pci/drivers/%s", driver);

        for (int i = 0; i < count; i++)
            if (is_pci_address(names[i]))
                add(search, driver, names[i],
                    jt_arena_print(search->arena, "/sys/bus/pci/drivers/%s/%s", driver, names[i]));
    }
}

/* By its link, or in a copied tree that has lost its links, by what else the folder holds. */
static const char *driver_of(const char *root, const char *folder)
{
    char text[32];
    bool linked = jt_path_link_name(text, sizeof text, root, "%s/driver", folder) == 0;

    if (!linked && jt_path_text(text, sizeof text, root, "%s/vendor", folder) < 0)
        return jt_path_exists(root, "%s/gpu_metrics", folder) ? "amdgpu" : NULL;
    for (size_t d = 0; d < JT_COUNT(drivers); d++)
        if (jt_equal(text, linked ? drivers[d].name : drivers[d].vendor))
            return drivers[d].name;
    return NULL;
}

static void search_cards(struct gpu_search *search)
{
    char **names;
    int count = jt_path_list(&names, search->arena, search->root, "/sys/class/drm");

    for (int i = 0; i < count; i++) {
        uint64_t number;
        const char *rest = jt_parse_u64(jt_after(names[i], "card"), &number);

        if (!rest || *rest) /* "card0-DP-1" is a connector */
            continue;

        const char *folder = jt_arena_print(search->arena, "/sys/class/drm/%s/device", names[i]);
        const char *driver = folder ? driver_of(search->root, folder) : NULL;
        char address[32];

        if (!driver)
            continue;
        jt_path_link_name(address, sizeof address, search->root, "%s", folder);
        add(search, driver, is_pci_address(address) ? address : names[i], folder);
    }
}

/* Hexadecimal of fixed width, except that a domain may be longer than its usual four digits. */
static int compare_addresses(const void *first, const void *second)
{
    const char *a = ((const struct jt_gpu *)first)->address;
    const char *b = ((const struct jt_gpu *)second)->address;

    return strlen(a) != strlen(b) ? (int)strlen(a) - (int)strlen(b) : strcmp(a, b);
}

/* The driver shows a northbridge voltage for APUs alone. */
static bool is_apu(struct gpu_search *search, const struct jt_gpu *gpu)
{
    char **names;
    char label[16];

    return jt_path_list(&names, search->arena, search->root, "%s/hwmon", gpu->folder) > 0 &&
           jt_path_text(label, sizeof label, search->root, "%s/hwmon/%s/in1_label", gpu->folder,
                        names[0]) > 0 &&
           jt_equal(label, "vddnb");
}

static enum jt_gpu_form amd_form_of(struct gpu_search *search, size_t index)
{
    const struct jt_gpu *gpu = &search->gpus[index];

    if (gpu->model == PCI_ID_MI250X || gpu->model == PCI_ID_MI250)
        return index > 0 && gpu[-1].form == JT_GPU_FIRST_DIE ? JT_GPU_SECOND_DIE : JT_GPU_FIRST_DIE;
    if (gpu->model == PCI_ID_MI300A)
        return JT_GPU_MODULE;
    return is_apu(search, gpu) ? JT_GPU_APU : JT_GPU_CARD;
}

void jt_gpu_number(struct jt_gpu *gpu, unsigned number)
{
    snprintf(gpu->part, sizeof gpu->part, "gpu/%u", number);
    memcpy(gpu->domain, gpu->part, sizeof gpu->part);
    memcpy(gpu->covers, gpu->part, sizeof gpu->part);
}

static void place(struct jt_gpu *gpu, unsigned index, unsigned *modules)
{
    jt_gpu_number(gpu, index);

    if (gpu->form == JT_GPU_SECOND_DIE) {
        snprintf(gpu->covers, sizeof gpu->covers, "gpu/%u,gpu/%u", index - 1, index);
        memcpy(gpu[-1].covers, gpu->covers, sizeof gpu->covers);
        gpu->traits = JTAP_TRAIT_SHARED;
    } else if (gpu->form == JT_GPU_APU || gpu->form == JT_GPU_MODULE) {
        unsigned socket = (*modules)++;

        snprintf(gpu->domain, sizeof gpu->domain, "module/%u", socket);
        /* Its graphics are in the package, so RAPL's cpu/N is the same thing, and goes first. */
        if (gpu->form == JT_GPU_APU)
            snprintf(gpu->covers, sizeof gpu->covers, "cpu/%u", socket);
        else
            snprintf(gpu->covers, sizeof gpu->covers, "cpu/%u,mem/%u,gpu/%u", socket, socket,
                     index);
    }
}

static struct jtap_file *runtime_status_of(struct jtap_probe *probe, const struct jt_gpu *gpu)
{
    char control[8];

    /* "on" forbids suspending, which spares a server one more file in every reading. */
    jt_path_text(control, sizeof control, probe->sysroot, "%s/power/control", gpu->folder);
    if (jt_equal(control, "on") ||
        !jt_path_exists(probe->sysroot, "%s/power/runtime_status", gpu->folder))
        return NULL;
    return probe->file(probe, "%s/power/runtime_status", gpu->folder);
}

static void describe(struct gpu_search *search)
{
    unsigned modules = 0;

    qsort(search->gpus, search->count, sizeof *search->gpus, compare_addresses);
    for (size_t i = 0; i < search->count; i++) {
        struct jt_gpu *gpu = &search->gpus[i];
        uint64_t node;

        gpu->model = jt_pci_id(search->root, gpu->folder, "device");
        gpu->numa_node =
            jt_path_u64(&node, search->root, "%s/numa_node", gpu->folder) < 0 || node > INT_MAX
                ? -1
                : (int)node;
        if (jt_equal(gpu->driver, "amdgpu"))
            gpu->form = amd_form_of(search, i);
        place(gpu, (unsigned)i, &modules);
    }
}

/* A copy of /sys may hold the cards and not the drivers. */
static bool may_be_partial(const char *root)
{
    return *root && jt_path_exists(root, "/sys/class/drm");
}

int jt_gpus_find(struct jt_gpu **gpus, struct jt_arena *arena, const char *root)
{
    struct gpu_search search = {.root = root, .arena = arena};

    search_drivers(&search);
    if (search.count == 0 && may_be_partial(root))
        search_cards(&search);
    if (search.count > 0)
        describe(&search);
    *gpus = search.gpus;
    return arena->exhausted ? -ENOMEM : (int)search.count;
}

int jt_gpus_list(struct jtap_probe *probe, struct jt_gpu **gpus)
{
    int count = jt_gpus_find(gpus, jt_arena_of(probe), probe->sysroot);

    for (int i = 0; i < count; i++)
        (*gpus)[i].runtime_status = runtime_status_of(probe, &(*gpus)[i]);
    return JT_MAX(count, 0);
}

bool jt_gpus_include(struct jtap_probe *probe, const char *driver)
{
    struct jt_gpu *gpus;

    if (!jt_path_exists(probe->sysroot, "/sys/bus/pci/drivers/%s", driver) &&
        !may_be_partial(probe->sysroot))
        return false;
    for (int i = jt_gpus_list(probe, &gpus) - 1; i >= 0; i--)
        if (jt_equal(gpus[i].driver, driver))
            return true;
    return false;
}

bool jt_gpu_asleep(struct jtap_probe *probe, const struct jt_gpu *gpu)
{
    char status[16] = "";

    /* "suspended" or "suspending" */
    return gpu->runtime_status &&
           probe->read_bytes(gpu->runtime_status, status, sizeof status - 1, 0) > 0 &&
           jt_after(status, "suspend");
}
