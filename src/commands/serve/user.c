#include "commands/serve/user.h"

#include "library/base/error.h"
#include "library/base/parse.h"

#include <grp.h>
#include <pwd.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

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
