#include "library/sources/common/other_gpus.h"

#include "library/sources/common/built_in.h"

#include <stdio.h>

#define DEVICES "/sys/bus/pci/devices"

enum base_class {
    DISPLAY = 0x03,
    SYSTEM_PERIPHERAL = 0x08,
    ACCELERATOR = 0x12,
    UNASSIGNED = 0xff,
};

enum {
    AMAZON = 0x1d0f,
    AMD_PROCESSORS = 0x1022,
    AMD_GRAPHICS = 0x1002,
    GOOGLE = 0x1ae0,
    INTEL = 0x8086,
};

struct model {
    unsigned vendor, device; /* device 0 is any */
};

/* Display adapters that are a part of the board or of the hypervisor. */
static const struct model consoles[] = {
    /* BMCs. */
    {0x1a03, 0},            /* ASPEED */
    {0x102b, 0},            /* Matrox */
    {0x19e5, 0},            /* Huawei */
    {0x1bd4, 0},            /* Inspur */
    {0x126f, 0},            /* Silicon Motion */
    {0x18ca, 0},            /* XGI */
    {AMD_GRAPHICS, 0x4752}, /* Rage XL */
    {AMD_GRAPHICS, 0x5159}, /* Radeon 7000 */
    {AMD_GRAPHICS, 0x515e}, /* ES1000 */
    /* Hypervisors. */
    {0x1234, 0}, /* QEMU */
    {0x1013, 0}, /* Cirrus */
    {0x1af4, 0}, /* virtio */
    {0x1b36, 0}, /* QXL */
    {0x15ad, 0}, /* VMware */
    {0x80ee, 0}, /* VirtualBox */
    {0x1414, 0}, /* Hyper-V */
    {0x1ab8, 0}, /* Parallels */
    {0x5853, 0}, /* Xen */
    {0xfb5d, 0}, /* bhyve */
    {AMAZON, 0},
    {GOOGLE, 0},
    /* Chipsets. */
    {0x0014, 0}, /* Loongson */
    {0x1106, 0}, /* VIA */
    {0x1d17, 0}, /* Zhaoxin */
};

/* Accelerators whose class does not say so: Inferentia, Trainium and TPUs. */
static const struct model unclassed[] = {
    {AMAZON, 0x7064}, {AMAZON, 0x7164}, {AMAZON, 0x7264}, {AMAZON, 0x7364}, {GOOGLE, 0x0027},
    {GOOGLE, 0x005e}, {GOOGLE, 0x0062}, {GOOGLE, 0x0063}, {GOOGLE, 0x006f},
};

struct device {
    const char *root, *address;
    char folder[96];
    unsigned vendor;
};

static bool is_among(const struct device *device, const struct model *models, size_t count)
{
    for (const struct model *model = models; model < models + count; model++)
        if (model->vendor == device->vendor &&
            (!model->device || model->device == jt_pci_id(device->root, device->folder, "device")))
            return true;
    return false;
}

/* Of "0000:3b:00.0", all but the function. */
static int slot_length(const char *address)
{
    return (int)strcspn(address, ".") + 1;
}

/* Graphics and neural engines in the processor's package, whose sensor measures them. */
static bool is_in_cpu(const struct device *device)
{
    char neighbour[sizeof device->folder];

    if (device->vendor == INTEL)
        return jt_is_intel_integrated(device->address) || jt_equal(device->address, "0000:00:0b.0");
    if (device->vendor != AMD_GRAPHICS)
        return device->vendor == AMD_PROCESSORS;
    /* A Ryzen's share their slot with its security processor. Older APUs' have a fixed place. */
    snprintf(neighbour, sizeof neighbour, DEVICES "/%.*s2", slot_length(device->address),
             device->address);
    return jt_pci_id(device->root, neighbour, "vendor") == AMD_PROCESSORS ||
           jt_equal(device->address, "0000:00:01.0");
}

static bool is_accelerator(struct device *device)
{
    unsigned base_class = jt_pci_id(device->root, device->folder, "class") >> 16;
    bool by_class = base_class == DISPLAY || base_class == ACCELERATOR;

    if (!by_class && base_class != SYSTEM_PERIPHERAL && base_class != UNASSIGNED)
        return false;
    device->vendor = jt_pci_id(device->root, device->folder, "vendor");
    if (!by_class && !is_among(device, unclassed, JT_COUNT(unclassed)))
        return false;
    return !(base_class == DISPLAY && is_among(device, consoles, JT_COUNT(consoles))) &&
           !is_in_cpu(device) && !jt_pci_is_virtual_function(device->root, device->folder);
}

static bool share_a_slot(const char *address, const char *other)
{
    return strncmp(address, other, (size_t)slot_length(address)) == 0;
}

static struct jt_gpu describe(struct jtap_probe *probe, const struct device *device,
                              unsigned number)
{
    struct jt_gpu gpu = {
        .driver = "",
        .numa_node = -1,
        .runtime_status = probe->file(probe, "%s/power/runtime_status", device->folder),
    };

    snprintf(gpu.address, sizeof gpu.address, "%s", device->address);
    snprintf(gpu.folder, sizeof gpu.folder, "%s", device->folder);
    jt_gpu_number(&gpu, number);
    return gpu;
}

int jt_other_gpus_list(struct jtap_probe *probe, struct jt_gpu **gpus)
{
    JT_SCRATCH(scratch);
    struct jt_gpu *known;
    char **addresses;
    int known_count = jt_gpus_list(probe, &known);
    size_t found = 0;
    int count = jt_path_list(&addresses, &scratch, probe->sysroot, DEVICES);
    const char *previous = "";

    *gpus = NULL;
    for (int i = 0; i < count; i++) {
        struct device device = {.root = probe->sysroot, .address = addresses[i]};
        bool counted = share_a_slot(device.address, previous);

        for (int j = 0; j < known_count; j++)
            counted |= share_a_slot(device.address, known[j].address);
        snprintf(device.folder, sizeof device.folder, DEVICES "/%s", device.address);
        if (counted || !is_accelerator(&device))
            continue;
        JT_APPEND(jt_arena_of(probe), *gpus, found,
                  describe(probe, &device, (unsigned)known_count + (unsigned)found));
        previous = device.address;
    }
    return (int)found;
}
