/* Preloaded, it makes every file system one without locks, as Lustre is when mounted `noflock`. */
#undef _FILE_OFFSET_BITS /* which would give fcntl() the other's name */

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

__attribute__((visibility("default"))) int fcntl64(int fd, int cmd, ...)
{
    va_list arguments;

    va_start(arguments, cmd);

    void *argument = va_arg(arguments, void *);

    va_end(arguments);
    if (cmd != F_OFD_SETLK && cmd != F_OFD_GETLK)
        return (int)syscall(SYS_fcntl, fd, cmd, argument);
    errno = ENOSYS;
    return -1;
}
