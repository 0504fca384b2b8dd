/* Rearranges the six zones' files for the benchmarks that need more than the simulator gives. */
#include "bench.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <unistd.h>

#define CLASS "/sys/class/powercap"
#define DEVICES "devices/virtual/powercap"

/* Parents come first. */
static const char *const zones[] = {"intel-rapl:0", "intel-rapl:0:0", "intel-rapl:0:1",
                                    "intel-rapl:1", "intel-rapl:1:0", "intel-rapl:1:1"};

void zones_link_counters(struct rig *rig, const char *counter)
{
    for (size_t i = 0; i < JT_COUNT(zones); i++) {
        const char *energy =
            sim_path(rig->machine, "%s" CLASS "/%s/energy_uj", sim_sysroot(rig->machine), zones[i]);

        if (unlink(energy) != 0 || symlink(counter, energy) != 0)
            die(energy, strerror(errno));
        rig->files[rig->file_count++] = open(energy, O_RDONLY | O_CLOEXEC);
    }
}

static void add_limit(struct sim_machine *machine, const char *zone, int index, const char *name)
{
    const char *stem = sim_path(machine, CLASS "/%s/constraint_%d", zone, index);
    int microwatts = index ? 180000000 : 150000000; /* a Xeon's turbo limit is 1.2 times its TDP */

    sim_write(machine, sim_path(machine, "%s_name", stem), "%s\n", name);
    sim_write(machine, sim_path(machine, "%s_power_limit_uw", stem), "%d\n", microwatts);
    sim_write(machine, sim_path(machine, "%s_max_power_uw", stem), "%d\n", microwatts);
    sim_write(machine, sim_path(machine, "%s_time_window_us", stem), "999424\n");
}

/* Moves a folder of the class among the devices, and leaves a link. */
static void move_to_devices(struct sim_machine *machine, const char *name, const char *parent)
{
    const char *link = sim_path(machine, "%s" CLASS "/%s", sim_sysroot(machine), name);
    const char *device = sim_path(machine, DEVICES "%s/%s", parent, name);

    if (rename(link, sim_path(machine, "%s/sys/%s", sim_sysroot(machine), device)) != 0 ||
        symlink(sim_path(machine, "../../%s", device), link) != 0)
        die(link, strerror(errno));
}

/* libpowercap walks the kernel's nested folders, and opens the limits too. */
static void nest_as_the_kernel_does(struct sim_machine *machine)
{
    const char *package = NULL;

    sim_write(machine, "/sys/" DEVICES "/uevent", "\n");
    move_to_devices(machine, "intel-rapl", "");
    for (size_t i = 0; i < JT_COUNT(zones); i++) {
        sim_write(machine, sim_path(machine, CLASS "/%s/enabled", zones[i]), "1\n");
        add_limit(machine, zones[i], 0, "long_term");
        if (package && jt_after(zones[i], package)) {
            move_to_devices(machine, zones[i], sim_path(machine, "/intel-rapl/%s", package));
        } else {
            package = zones[i];
            add_limit(machine, package, 1, "short_term");
            move_to_devices(machine, package, "/intel-rapl");
        }
    }
}

static bool map_own_id(const char *file, unsigned id)
{
    int fd = open(file, O_WRONLY | O_CLOEXEC);
    bool written = dprintf(fd, "%u %u 1", id, id) > 0;

    close(fd);
    return written;
}

bool zones_mount_as_sys(struct rig *rig)
{
    uid_t user = geteuid();

    nest_as_the_kernel_does(rig->machine);
    if (unshare(CLONE_NEWNS) != 0 &&
        (unshare(CLONE_NEWUSER | CLONE_NEWNS) != 0 || !map_own_id("/proc/self/uid_map", user)))
        return false;
    return mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount(sim_path(rig->machine, "%s/sys", sim_sysroot(rig->machine)), "/sys", NULL, MS_BIND,
                 NULL) == 0;
}
