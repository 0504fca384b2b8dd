/* The work of one process, with all its threads. Readable until the process is reaped. */
#include "library/sources/common/procfs.h"

#include <stdio.h>
#include <unistd.h>

static int process_list(struct jtap_probe *probe)
{
    static const struct jt_field_file files[] = {
        {"stat", jt_scan_task_stat},
        {"io", jt_scan_task_io},
        {"schedstat", jt_scan_process_schedstat},
        {"status", jt_scan_process_status},
    };
    /* "self" is right even where /proc belongs to another PID namespace. */
    char folder[32] = "/proc/self";

    if (probe->pid != 0 && probe->pid != getpid())
        snprintf(folder, sizeof folder, "/proc/%d", probe->pid);
    return jt_fields_list(probe, JTAP_SCOPE_PROCESS, "", folder, files, JT_COUNT(files));
}

JTAP_SOURCE(process, .summary = "a process's CPU time, I/O and memory", .list = process_list,
            .read = jt_fields_read, .close = jt_fields_close);
