/* The machine's CPU time and scheduler counts. */
#include "library/sources/common/procfs.h"

static int procstat_list(struct jtap_probe *probe)
{
    static const struct jt_field_file file = {"stat", jt_scan_stat};

    return jt_fields_list(probe, JTAP_SCOPE_NODE, probe->sysroot, "/proc", &file, 1);
}

JTAP_SOURCE(procstat, .summary = "CPU time from /proc/stat", .list = procstat_list,
            .read = jt_fields_read, .close = jt_fields_close);
