/* The formats of the activity files in /proc. */
#ifndef JT_SOURCES_COMMON_PROCFS_H
#define JT_SOURCES_COMMON_PROCFS_H

#include "library/sources/common/fields.h"

jt_scanner jt_scan_stat;
jt_scanner jt_scan_meminfo;
jt_scanner jt_scan_net_dev;

/* In /proc/PID and /proc/PID/task/TID. */
jt_scanner jt_scan_task_stat;
jt_scanner jt_scan_task_io;
jt_scanner jt_scan_process_status;
jt_scanner jt_scan_process_schedstat;
jt_scanner jt_scan_thread_schedstat; /* of the calling thread */

#endif
