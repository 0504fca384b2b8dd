#include "analysis/attribution/cgroup.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <dirent.h>
#include <stdio.h>
#include <sys/stat.h>

size_t jt_hierarchies_find(struct jt_hierarchy found[JT_MOST_HIERARCHIES], struct jt_arena *arena,
                           const char *sysroot)
{
    static const struct jt_hierarchy usual[] = {
        {"", false},         {"/cpuacct", true}, {"/cpu,cpuacct", true}, {"/cpuacct,cpu", true},
        {"/unified", false},
    };
    size_t count = 0;

    for (size_t i = 0; i < JT_COUNT(usual) && count < JT_MOST_HIERARCHIES; i++) {
        const char *mount = jt_arena_print(arena, "%s/sys/fs/cgroup%s", sysroot, usual[i].mount);

        if (mount && (count == 0 || found[0].v1 != usual[i].v1) &&
            jt_path_exists(mount, usual[i].v1 ? "/cpuacct.usage" : "/cgroup.controllers"))
            found[count++] = (struct jt_hierarchy){mount, usual[i].v1};
    }
    return count;
}

static bool read_text(char *text, size_t size, const struct jt_cgroup *cgroup, const char *file)
{
    return jt_path_text(text, size, cgroup->hierarchy->mount, "%s/%s", cgroup->path, file) > 0;
}

static bool read_v1(const struct jt_cgroup *cgroup, const struct jt_cpus *cpus, struct jt_use *use)
{
    char text[32768];
    const char *rest = text;
    uint64_t ns;

    if (!read_text(text, sizeof text, cgroup,
                   cpus->socket_count > 1 ? "cpuacct.usage_percpu" : "cpuacct.usage"))
        return false;
    for (uint64_t cpu = 0; (rest = jt_parse_u64(rest, &ns)); cpu++)
        jt_use_add_cpu(use, jt_cpus_socket(cpus, cpu), (double)ns * 1e-9);
    return true;
}

static bool read_v2(const struct jt_cgroup *cgroup, struct jt_use *use)
{
    char text[64];
    uint64_t us;

    if (!read_text(text, sizeof text, cgroup, "cpu.stat") ||
        !jt_parse_u64(jt_after(text, "usage_usec"), &us))
        return false;
    use->anywhere = (double)us * 1e-6;
    return true;
}

/* v2 does not count by CPU, but a cpuset may keep the cgroup to one socket. */
static int socket_of(const struct jt_cgroup *cgroup, const struct jt_cpus *cpus)
{
    char list[4096];

    if (cpus->socket_count == 1 || !read_text(list, sizeof list, cgroup, "cpuset.cpus.effective"))
        return JT_ANYWHERE;
    return jt_cpus_socket_of_list(cpus, list, 1);
}

bool jt_cgroup_read(struct jt_cgroup *cgroup, const struct jt_cpus *cpus, struct jt_use *use)
{
    char folder[PATH_MAX];
    struct stat status;
    struct jt_use now = {0};

    snprintf(folder, sizeof folder, "%s%s", cgroup->hierarchy->mount, cgroup->path);
    if (stat(folder, &status) < 0 || (cgroup->inode && cgroup->inode != status.st_ino))
        return false;
    cgroup->inode = status.st_ino;
    /* Before Linux 5.8 the root of v2 has no such file. */
    if (!(cgroup->hierarchy->v1 ? read_v1(cgroup, cpus, &now) : read_v2(cgroup, &now)))
        return jt_equal(cgroup->path, "/");
    /* v1's counters can be set back to 0. */
    if (now.anywhere > cgroup->so_far.anywhere)
        jt_use_add_cpu(use, cgroup->hierarchy->v1 ? JT_ANYWHERE : socket_of(cgroup, cpus),
                       now.anywhere - cgroup->so_far.anywhere);
    for (size_t i = 0; i < JT_MOST_SOCKETS; i++)
        use->sockets[i] += JT_MAX(now.sockets[i] - cgroup->so_far.sockets[i], 0);
    cgroup->so_far = now;
    return true;
}

static bool is_empty_v1(void *context, const char *path)
{
    const struct jt_hierarchy *hierarchy = context;
    char text[16];

    return jt_path_text(text, sizeof text, hierarchy->mount, "%s/cgroup.procs", path) == 0 &&
           jt_cgroup_visit_children(hierarchy, path, is_empty_v1, context);
}

bool jt_cgroup_is_empty(const struct jt_cgroup *cgroup)
{
    struct jt_hierarchy hierarchy = *cgroup->hierarchy;
    char text[64];

    if (hierarchy.v1)
        return is_empty_v1(&hierarchy, cgroup->path);
    return read_text(text, sizeof text, cgroup, "cgroup.events") && jt_after(text, "populated 0");
}

bool jt_cgroup_of_process(char path[PATH_MAX], const struct jt_hierarchy *hierarchy, int pid)
{
    char text[4 * PATH_MAX], *rest = text;

    if (jt_path_text(text, sizeof text, "", "/proc/%d/cgroup", pid) <= 0)
        return false;
    /* Each line is ID:CONTROLLERS:PATH, and no name holds a line break. */
    for (char *line; (line = strsep(&rest, "\n"));) {
        strsep(&line, ":");

        const char *controllers = strsep(&line, ":");

        if (line && (hierarchy->v1 ? strstr(controllers, "cpuacct") != NULL : !*controllers))
            return snprintf(path, PATH_MAX, "%s", line) < PATH_MAX;
    }
    return false;
}

bool jt_cgroup_contains(const char *ancestor, const char *path)
{
    const char *rest = jt_after(path, ancestor);

    return rest && (!*rest || *rest == '/' || jt_equal(ancestor, "/"));
}

bool jt_cgroup_has(const struct jt_cgroup *cgroup, int pid)
{
    char path[PATH_MAX];

    return cgroup->path && jt_cgroup_of_process(path, cgroup->hierarchy, pid) &&
           jt_cgroup_contains(cgroup->path, path);
}

bool jt_cgroup_visit_children(const struct jt_hierarchy *hierarchy, const char *path,
                              bool (*visit)(void *context, const char *path), void *context)
{
    char child[PATH_MAX];
    bool going = true;

    snprintf(child, sizeof child, "%s%s", hierarchy->mount, path);

    DIR *folder = opendir(child);

    if (!folder)
        return true;
    for (const struct dirent *entry; going && (entry = readdir(folder));) {
        const char *name = entry->d_name;

        if ((entry->d_type == DT_DIR || entry->d_type == DT_UNKNOWN) && !jt_equal(name, ".") &&
            !jt_equal(name, "..") &&
            snprintf(child, sizeof child, "%s/%s", path[1] ? path : "", name) < PATH_MAX)
            going = visit(context, child);
    }
    closedir(folder);
    return going;
}
