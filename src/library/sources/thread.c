/* The work of whichever thread reads the channel. */
#include "library/sources/common/procfs.h"

static int thread_list(struct jtap_probe *probe)
{
    static const struct jt_field_file files[] = {
        {"stat", jt_scan_task_stat},
        {"io", jt_scan_task_io},
        {"schedstat", jt_scan_thread_schedstat},
    };

    return jt_fields_list(probe, JTAP_SCOPE_THREAD, "", "/proc/thread-self", files,
                          JT_COUNT(files));
}

JTAP_SOURCE(thread, .summary = "the calling thread's CPU time and I/O", .list = thread_list,
            .read = jt_fields_read, .close = jt_fields_close);
