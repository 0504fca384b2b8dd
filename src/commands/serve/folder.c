#include "commands/serve/folder.h"

#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/shm/live.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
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

int jt_user_find(struct jt_user *user, const char *name)
{
    *user = (struct jt_user){0};
    if (geteuid() != 0)
        return name ? jt_fail(-EPERM, "only root can serve as another user") : 0;

    const struct passwd *found = getpwnam(name ? name : "jouletap");

    if (!found && !name)
        found = getpwnam("nobody");
    if (!found)
        return jt_fail(-ENOENT, "no user named '%.100s'", name ? name : "jouletap");
    if (found->pw_uid == 0)
        return jt_fail(-EINVAL, "the user '%.100s' is root, and would keep every privilege",
                       found->pw_name);
    *user = (struct jt_user){true, found->pw_uid, found->pw_gid};
    return 0;
}

int jt_user_become(const struct jt_user *user, pid_t parent)
{
    if (user->changes && (setgroups(0, NULL) || setresgid(user->gid, user->gid, user->gid) ||
                          setresuid(user->uid, user->uid, user->uid)))
        return jt_fail(-errno, "cannot give up root's privileges: %s", jt_status_text(-errno));
    /* Or the user's other processes could take the open sensors from this one. */
    if (user->changes)
        prctl(PR_SET_DUMPABLE, 0);
    /* Only now, since a change of user clears it. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return getppid() == parent ? 0 : jt_fail(-ESRCH, "the service's parent has ended");
}

int jt_group_find(unsigned *group, const char *name)
{
    const struct group *found = getgrnam(name);
    uint64_t number = 0;
    const char *end = jt_parse_u64(name, &number);

    if (!found && !(end && !*end && number < UINT32_MAX))
        return jt_fail(-ENOENT, "no group named '%.100s'", name);
    *group = found ? found->gr_gid : (unsigned)number;
    return 0;
}
