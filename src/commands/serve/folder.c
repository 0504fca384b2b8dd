#include "commands/serve/folder.h"

#include "library/base/error.h"
#include "library/shm/live.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_folder(const char *sysroot)
{
    char run[PATH_MAX], path[PATH_MAX];
    mode_t mask = umask(022);

    snprintf(run, sizeof run, "%s/run", sysroot);
    snprintf(path, sizeof path, "%s" JT_LIVE_FOLDER, sysroot);
    mkdir(run, 0755);

    int made = mkdir(path, 0755) && errno != EEXIST ? -errno : 0;
    int folder = made ? made : jt_live_open_folder(sysroot);

    umask(mask);
    if (folder == -EKEYREJECTED)
        return jt_fail(folder, "%s must be a folder of root's that nobody else can write to", path);
    if (folder < 0)
        return jt_fail(folder, "cannot make %s: %s%s", path, jt_status_text(folder),
                       folder == -EACCES ? "; the service must be started as root" : "");
    return folder;
}

/* A file of its own that only we can open: whoever can read a file can hold a lock on it. */
static int take_lock(int folder, const char *sysroot)
{
    struct flock lock = {.l_type = F_WRLCK};
    int fd = openat(folder, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

    if (fd < 0)
        return jt_fail(-errno, "cannot open %s" JT_LIVE_FOLDER "/lock: %s%s", sysroot,
                       jt_status_text(-errno),
                       errno == EACCES ? "; the service must be started as root" : "");
    if (fcntl(fd, F_SETLK, &lock) == 0)
        return fd;

    int status = -errno;
    bool held = fcntl(fd, F_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;

    close(fd);
    if (held)
        return jt_fail(-EBUSY, "serve is already running, as process %d", (int)lock.l_pid);
    return jt_fail(status, "cannot lock %s" JT_LIVE_FOLDER "/lock: %s", sysroot,
                   jt_status_text(status));
}

static void remove_tables(int folder)
{
    unlinkat(folder, JT_LIVE_PUBLIC, 0);
    unlinkat(folder, JT_LIVE_FAST, 0);
}

int jt_service_folder_claim(struct jt_service_folder *home, const char *sysroot)
{
    home->folder = open_folder(sysroot);
    if (home->folder < 0)
        return home->folder;
    home->lock = take_lock(home->folder, sysroot);
    if (home->lock < 0) {
        close(home->folder);
        return home->lock;
    }
    remove_tables(home->folder);
    return 0;
}

void jt_service_folder_leave(struct jt_service_folder *home)
{
    remove_tables(home->folder);
    close(home->lock);
    close(home->folder);
}
