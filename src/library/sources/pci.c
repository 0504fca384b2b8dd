/* Names the GPUs and accelerators that no other source knows, so that sums say what they lack. */
#include "library/base/sysroot.h"
#include "library/sources/common/built_in.h"
#include "library/sources/common/other_gpus.h"

#include <errno.h>

static void name_unreadable(struct jtap_probe *probe, const struct jt_gpu *gpu)
{
    char driver[32] = "";
    const char *why =
        jt_path_link_name(driver, sizeof driver, probe->sysroot, "%s/driver", gpu->folder) < 0
            ? JT_WORDS(probe, "the GPU or accelerator at %s has no driver", gpu->address)
            : JT_WORDS(probe, "no source reads the GPU or accelerator at %s, whose driver is %s",
                       gpu->address, driver);

    probe->add_part(probe, gpu->part, 0, why);
    /* hwmon reads those cards of nouveau's that have a sensor. */
    if (!jt_equal(driver, "nouveau"))
        probe->explain(probe, -ENOTSUP, NULL, "%s", why);
}

static int pci_open(struct jtap_probe *probe)
{
    struct jt_gpu *gpus;
    int count = jt_other_gpus_list(probe, &gpus);

    for (int i = 0; i < count; i++)
        name_unreadable(probe, &gpus[i]);
    return probe->explain(probe, count > 0 ? -ENOTSUP : -ENOENT, NULL,
                          "no GPU or accelerator that other sources do not know");
}

JTAP_SOURCE(pci, .summary = "GPUs and accelerators that cannot be read", .open = pci_open);
