#include "library/sources/common/perf_event.h"

#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int jt_perf_open(uint32_t type, uint64_t config, unsigned cpu, bool pinned)
{
    /* RAPL refuses a sample period and every exclude_ bit. */
    struct perf_event_attr attr = {
        .size = sizeof attr, .type = type, .config = config, .pinned = pinned};
    long fd = syscall(SYS_perf_event_open, &attr, -1L, (long)cpu, -1L, PERF_FLAG_FD_CLOEXEC);

    return fd < 0 ? -errno : (int)fd;
}

/* A pinned event that has lost its counter gives no bytes. */
int jt_perf_read(int fd, uint64_t *count)
{
    ssize_t length = read(fd, count, sizeof *count);

    if (length != (ssize_t)sizeof *count)
        return length < 0 ? -errno : -ENODATA;
    return 0;
}
