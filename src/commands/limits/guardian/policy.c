#include "commands/limits/guardian/policy.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/text.h"

#include <jouletap/jouletap.h>

#include <grp.h>
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>

/* Linux 4.13. */
#ifndef SO_PEERGROUPS
#define SO_PEERGROUPS 59
#endif

static int parse_line(struct jt_policy *policy, char *line)
{
    const char *words[4];
    char *rest = NULL;
    size_t count = 0;

    line[strcspn(line, "#")] = '\0';
    while (count < JT_COUNT(words) &&
           (words[count] = strtok_r(count ? NULL : line, " \t\r", &rest)))
        count++;
    if (count == 0)
        return 0;
    if (count == 2 && jt_equal(words[0], "group") && strlen(words[1]) < sizeof policy->group) {
        if (*policy->group)
            return jt_fail(-EINVAL, "there can be only one group");
        snprintf(policy->group, sizeof policy->group, "%s", words[1]);
        return 0;
    }

    enum jt_limit_kind kind = jt_limit_kind_named(words[0]);

    if (count != 3 || kind == JT_LIMIT_KINDS)
        return jt_fail(-EINVAL, "write 'group NAME', or a limit and its range, as 'gpu 200W 700W'");

    struct jt_allowance *range = &policy->kinds[kind];

    if (range->highest > 0)
        return jt_fail(-EINVAL, "%s has a range already", words[0]);
    if (jt_limit_parse_amount(&range->lowest, kind, words[1]) < 0 ||
        jt_limit_parse_amount(&range->highest, kind, words[2]) < 0)
        return -EINVAL;
    return range->lowest <= range->highest ? 0 : jt_fail(-EINVAL, "the lower end comes first");
}

int jt_policy_parse(struct jt_policy *policy, char *text)
{
    int number = 1;

    *policy = (struct jt_policy){0};
    for (char *line; (line = strsep(&text, "\n")); number++)
        if (parse_line(policy, line) < 0)
            return jt_fail(-EINVAL, JT_POLICY_FILE ", line %d: %s", number, jtap_last_error());
    return *policy->group ? 0 : jt_fail(-EACCES, JT_POLICY_FILE " names no group");
}

static int read_policy(struct jt_policy *policy, const char *root)
{
    char path[PATH_MAX];
    struct jtap_file file = {.path = path, .fd = -1};
    struct jt_text_buffer buffer = {0};
    struct stat facts;

    snprintf(path, sizeof path, "%s" JT_POLICY_FILE, root);

    int status = jt_file_read_all(&file, &buffer);

    if (status == -ENOENT)
        status =
            jt_fail(-EACCES, "the helper is off until an administrator writes " JT_POLICY_FILE);
    else if (status < 0)
        status = jt_fail_reading(status, JT_POLICY_FILE);
    else if (fstat(file.fd, &facts) < 0 || facts.st_uid != geteuid() ||
             facts.st_mode & (S_IWGRP | S_IWOTH))
        status = jt_fail(-EACCES, JT_POLICY_FILE " is ignored, since not only root can write it");
    else if (strlen(buffer.text) != buffer.length)
        status = jt_fail(-EINVAL, JT_POLICY_FILE " is not plain text");
    else
        status = jt_policy_parse(policy, buffer.text);
    jt_file_close(&file);
    free(buffer.text);
    return status;
}

/* By the groups that the process had when it connected, as the kernel tells them. */
static bool is_member(int socket, gid_t group)
{
    static gid_t groups[NGROUPS_MAX];
    struct ucred caller;
    socklen_t size = sizeof caller;

    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &caller, &size) == 0 && caller.gid == group)
        return true;
    size = sizeof groups;
    if (getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups, &size) < 0)
        return false;
    for (size_t i = 0; i < size / sizeof *groups; i++)
        if (groups[i] == group)
            return true;
    return false;
}

int jt_policy_for_caller(struct jt_policy *policy, const char *root, int socket)
{
    int status = read_policy(policy, root);
    const struct group *group = status == 0 ? getgrnam(policy->group) : NULL;

    if (status < 0)
        return status;
    if (!group)
        return jt_fail(-EACCES, JT_POLICY_FILE " names the group %s, which does not exist",
                       policy->group);
    return is_member(socket, group->gr_gid)
               ? 0
               : jt_fail(-EACCES, "only root and the group %s may set limits here", policy->group);
}

void jt_policy_apply(const struct jt_policy *policy, struct jt_control *control)
{
    const struct jt_allowance *range = &policy->kinds[control->found.kind];

    if (range->highest == 0) {
        control->refusal = JT_POLICY_FILE " does not allow this limit";
        return;
    }
    control->lowest = fmax(control->lowest, ceil(range->lowest / control->step) * control->step);
    control->highest = fmin(control->highest, range->highest);
    if (control->lowest > control->highest)
        control->refusal = JT_POLICY_FILE " allows no value that it can take";
}
