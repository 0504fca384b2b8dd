/* Pods, containers, jobs and users, in the layouts of the kubelet, its runtimes and Slurm. */
#include "analysis/attribution/census.h"
#include "attribution/host.h"
#include "library/base/text.h"

#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ID(start) start "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcd"
#define APP ID("a1")
#define SANDBOX ID("b2")
#define UID "6f0c2b1e-8a7d-4c55-9e31-0d2f4b6a8c10"
#define SLICE "kubepods-burstable-pod6f0c2b1e_8a7d_4c55_9e31_0d2f4b6a8c10.slice"
#define IN_SYSTEMD "/kubepods.slice/kubepods-burstable.slice/" SLICE
#define IN_CGROUPFS "/kubepods/besteffort/pod" UID
#define STATIC_UID "3c9a1f0e5b7d42c8a6e1f09b2d4c7e85"

static void add_link(struct sim_machine *machine, const char *pod_namespace, const char *pod,
                     const char *uid, const char *container, const char *id)
{
    const char *name = sim_path(machine, "%s_%s_%s-%s", pod, pod_namespace, container, id);

    sim_symlink(
        machine, sim_path(machine, "/var/log/containers/%.251s.log", name),
        sim_path(machine, "/var/log/pods/%s_%s_%s/%s/0.log", pod_namespace, pod, uid, container));
}

static const char *pod_of(struct sim_machine *machine, const char *path)
{
    JT_SCRATCH(arena);
    struct jt_kubelet kubelet = {0};
    struct jt_owner owner = {0};

    jt_kubelet_read(&kubelet, sim_sysroot(machine));
    jt_owner_find(&owner, &kubelet, path);
    jt_arena_free(&kubelet.arena);
    return sim_path(machine, "%s", jt_owner_pod_text(&arena, &owner, "none"));
}

static void both_drivers_and_both_runtimes_give_names(void **state)
{
    static const char *const cases[][2] = {
        {IN_SYSTEMD "/cri-containerd-" APP ".scope", "shop/web-0/app"},
        {IN_SYSTEMD "/crio-" APP ".scope", "shop/web-0/app"},
        {IN_SYSTEMD "/crio-" APP ".scope/container", "shop/web-0/app"},
        {IN_SYSTEMD "/crio-conmon-" APP ".scope", "shop/web-0"},
        {IN_SYSTEMD "/cri-containerd-" SANDBOX ".scope", "shop/web-0"},
        {IN_SYSTEMD, "shop/web-0"},
        {IN_CGROUPFS "/" APP, "shop/web-0/app"},
        {IN_CGROUPFS "/crio-" APP, "shop/web-0/app"},
        {IN_CGROUPFS "/" SANDBOX, "shop/web-0"},
        {"/kubepods/pod" UID, "shop/web-0"},
        /* The kubelet's driver is systemd, and containerd's is not. */
        {"/system.slice/containerd.service/" SLICE ":cri-containerd:" APP, "shop/web-0/app"},
        {"/system.slice/containerd.service/" SLICE ":cri-containerd:" SANDBOX, "shop/web-0"},
        {"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-pod" STATIC_UID ".slice",
         "kube-system/etcd-n1"},
        {"/kubepods/pod" UID "0", "none"},
        {"/kubepods.slice/kubepods-burstable.slice", "none"},
        {"/system.slice/docker-" SANDBOX ".scope", "none"},
    };

    add_link(*state, "shop", "web-0", UID, "init", ID("d4"));
    add_link(*state, "shop", "web-0", UID, "app", APP);
    add_link(*state, "kube-system", "etcd-n1", STATIC_UID, "etcd", ID("c3"));
    for (size_t i = 0; i < JT_COUNT(cases); i++)
        assert_string_equal(pod_of(*state, cases[i][0]), cases[i][1]);
}

static void links_that_are_cut_or_foreign_name_no_wrong_container(void **state)
{
    char pod[246] = "";

    sim_write(*state, "/var/log/containers/file.log", "no link");
    sim_symlink(*state, "/var/log/containers/old-" APP ".log", "/var/log/pods/" UID "/app_0.log");
    sim_symlink(*state, "/var/log/containers/.log", "a_b_");
    sim_symlink(*state, "/var/log/containers/x.log", "/a_b_//");
    assert_string_equal(pod_of(*state, IN_CGROUPFS "/" APP), "none");

    add_link(*state, "ns", memset(pod, 'p', 220), UID, "app", APP);
    assert_string_equal(pod_of(*state, IN_CGROUPFS "/" APP), sim_path(*state, "ns/%s/app", pod));
    add_link(*state, "ns", memset(pod, 'q', 245), STATIC_UID, "app", SANDBOX);
    assert_string_equal(pod_of(*state, "/kubepods/pod" STATIC_UID "/" SANDBOX),
                        sim_path(*state, "ns/%s", pod));
}

static void add_cgroup(struct sim_machine *machine, const char *path)
{
    sim_write(machine, "/sys/fs/cgroup/cgroup.controllers", "cpu\n");
    for (const char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        sim_write(machine,
                  sim_path(machine, "/sys/fs/cgroup%.*s/cpu.stat", (int)(end - path), path),
                  "usage_usec 0\n");
    }
}

static struct jt_census *open_census(struct sim_machine *machine, bool users)
{
    const struct jt_census_options options = {sim_sysroot(machine), .most_cgroups = 50,
                                              .cgroup_depth = 3, .users = users};

    return jt_census_open(open_meter(machine, NULL), &options);
}

static struct jt_owner owner_of(struct jt_census *census, const char *path)
{
    const struct jt_consumers *cgroups = &jt_census_step(census)->cgroups;

    for (size_t i = 0; i < cgroups->count; i++)
        if (jt_equal(cgroups->list[i].name, path))
            return *cgroups->list[i].owner;
    fail_msg("%s is not listed", path);
    return (struct jt_owner){0};
}

static void a_name_comes_after_its_cgroup_and_outlasts_its_link(void **state)
{
    static const char path[] = IN_SYSTEMD "/crio-" APP ".scope";
    const char *links = sim_path(*state, "%s/var/log/containers", sim_sysroot(*state));

    host_new(*state, true);
    add_cgroup(*state, path);
    add_link(*state, "other", "pod", STATIC_UID, "app", SANDBOX);
    assert_int_equal(utimensat(AT_FDCWD, links, (struct timespec[]){{1, 0}, {1, 0}}, 0), 0);

    struct jt_census *census = open_census(*state, false);

    assert_string_equal(owner_of(census, path).pod, "");
    add_link(*state, "shop", "web-0", UID, "app", APP);
    assert_string_equal(owner_of(census, path).container, "app");
    assert_int_equal(unlink(sim_path(*state, "%s/web-0_shop_app-" APP ".log", links)), 0);
    assert_string_equal(owner_of(census, path).container, "app");
    assert_string_equal(owner_of(census, IN_SYSTEMD).pod, "web-0");
    jt_census_close(census);
}

static void jobs_have_their_users_only_on_request(void **state)
{
    static const char v1[] = "/slurm/uid_0/job_7", v2[] = "/system.slice/slurmstepd.scope/job_8";
    static const char sluid[] = "/system.slice/slurmstepd.scope/s5K1KKYAYG5D00";
    static const char login[] = "/user.slice/user-54321.slice/session-3.scope";
    uid_t user = getuid() ? getuid() : 65534;
    int ready[2];
    char byte;

    assert_int_equal(pipe(ready), 0);

    pid_t task = fork();

    if (task == 0) {
        if (setuid(user) == 0 && write(ready[1], "", 1) == 1)
            sleep(60);
        _exit(0);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    host_new(*state, true);
    for (const char *const *path = (const char *const[]){v1, v2, sluid, login, "/a/job_9", NULL};
         *path; path++)
        add_cgroup(*state, *path);
    sim_write(*state, sim_path(*state, "/sys/fs/cgroup%s/step_0/slurm/cgroup.procs", v2), "1\n");
    sim_write(*state, sim_path(*state, "/sys/fs/cgroup%s/step_0/user/task_0/cgroup.procs", v2),
              "%d\n", task);

    struct jt_census *plain = open_census(*state, false), *asked = open_census(*state, true);

    kill(task, SIGKILL);
    waitpid(task, NULL, 0);
    assert_string_equal(owner_of(plain, v1).slurm_job, "7");
    assert_string_equal(owner_of(plain, v2).slurm_job, "8");
    assert_string_equal(owner_of(plain, sluid).slurm_job, "s5K1KKYAYG5D00");
    assert_string_equal(owner_of(plain, "/a/job_9").slurm_job, "");
    assert_string_equal(owner_of(plain, v1).user, "");
    assert_string_equal(owner_of(plain, login).user, "");
    assert_string_equal(owner_of(asked, v1).user, "root");
    assert_string_equal(owner_of(asked, login).user, "54321");
    assert_string_equal(owner_of(asked, sluid).user, "");

    const struct passwd *entry = getpwuid(user);

    assert_string_equal(owner_of(asked, v2).user,
                        entry ? entry->pw_name : sim_path(*state, "%u", user));
    jt_census_close(plain);
    jt_census_close(asked);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(both_drivers_and_both_runtimes_give_names),
        machine_test(links_that_are_cut_or_foreign_name_no_wrong_container),
        machine_test(a_name_comes_after_its_cgroup_and_outlasts_its_link),
        machine_test(jobs_have_their_users_only_on_request),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
