/* The machine's memory use. */
#include "library/sources/common/procfs.h"

static int meminfo_list(struct jtap_probe *probe)
{
    static const struct jt_field_file file = {"meminfo", jt_scan_meminfo};

    return jt_fields_list(probe, JTAP_SCOPE_NODE, probe->sysroot, "/proc", &file, 1);
}

JTAP_SOURCE(meminfo, .summary = "memory use from /proc/meminfo", .list = meminfo_list,
            .read = jt_fields_read, .close = jt_fields_close);
