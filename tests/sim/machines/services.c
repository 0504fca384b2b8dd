/*
 * cpu0 and cpu1 at 100 W, on counters that wrap at 256 J. Three of four CPUs are busy: two for
 * /system.slice/db.service, and one for a cgroup whose name is no proper text.
 */
#include "sim/machines/vm.h"

#include <stdio.h>

static long render_cpu_stat(void *busy_cpus, char *bytes, size_t capacity)
{
    return snprintf(bytes, capacity, "usage_usec %.0f\n", sim_part_joules(busy_cpus) * 1e6);
}

static void add_cgroup(struct sim_machine *machine, const char *path, struct sim_part *busy_cpus)
{
    sim_live_file(machine, sim_path(machine, "/sys/fs/cgroup%s/cpu.stat", path), render_cpu_stat,
                  busy_cpus);
}

SIM_MACHINE(services)
{
    struct sim_part *all = sim_add_host(machine, &(struct sim_host){.threads = 4});
    struct sim_part *database = sim_part_new(machine, "db_cpus", 2);

    sim_build(machine, "quick_wrap");
    sim_part_set_watts(all, 3);
    sim_write(machine, "/sys/fs/cgroup/cgroup.controllers", "cpu\n");
    add_cgroup(machine, "", all);
    add_cgroup(machine, "/system.slice", database);
    add_cgroup(machine, "/system.slice/db.service", database);
    add_cgroup(machine, "/odd \"\\\n\xff", sim_part_new(machine, "odd_cpus", 1));
}

#define BURSTABLE "/kubepods.slice/kubepods-burstable.slice"
#define WEB BURSTABLE "/kubepods-burstable-pod5e1f_77a0.slice"
#define TRAIN "/kubepods.slice/kubepods-pod9d04_11c2.slice"
#define ID(start) start "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcd"

/*
 * The same sensors, and eight busy CPUs. The pod shop/web-0 has three in its container "app" and
 * one in "proxy", and lab/train has one. Root's Slurm job 7 has two, and job 8 of user 54321 has
 * one.
 */
SIM_MACHINE(tenants)
{
    static const struct {
        const char *path;
        double busy_cpus;
    } cgroups[] = {
        {"", 8},
        {"/kubepods.slice", 5},
        {BURSTABLE, 4},
        {WEB, 4},
        {WEB "/cri-containerd-" ID("a1") ".scope", 3},
        {WEB "/cri-containerd-" ID("b2") ".scope", 1},
        {TRAIN, 1},
        {TRAIN "/cri-containerd-" ID("c3") ".scope", 1},
        {"/slurm", 3},
        {"/slurm/uid_0", 2},
        {"/slurm/uid_0/job_7", 2},
        {"/slurm/uid_54321", 1},
        {"/slurm/uid_54321/job_8", 1},
    };

    sim_part_set_watts(sim_add_host(machine, &(struct sim_host){.threads = 16}), 8);
    sim_build(machine, "quick_wrap");
    sim_write(machine, "/sys/fs/cgroup/cgroup.controllers", "cpu\n");
    for (size_t i = 0; i < JT_COUNT(cgroups); i++)
        add_cgroup(machine, cgroups[i].path,
                   sim_part_new(machine, sim_path(machine, "cgroup%zu", i), cgroups[i].busy_cpus));
    sim_symlink(machine, "/var/log/containers/web-0_shop_app-" ID("a1") ".log",
                "/var/log/pods/shop_web-0_5e1f-77a0/app/0.log");
    sim_symlink(machine, "/var/log/containers/web-0_shop_proxy-" ID("b2") ".log",
                "/var/log/pods/shop_web-0_5e1f-77a0/proxy/0.log");
    sim_symlink(machine, "/var/log/containers/train_lab_app-" ID("c3") ".log",
                "/var/log/pods/lab_train_9d04-11c2/app/2.log");
}
