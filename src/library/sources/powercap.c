/* RAPL through /sys/class/powercap: a folder for each zone, with a counter of microjoules. */
#include "library/base/file.h"
#include "library/base/parse.h"
#include "library/base/path.h"
#include "library/sources/common/rapl.h"
#include "library/sources/common/rapl_models.h"
#include "library/sources/common/rapl_rating.h"

#include <errno.h>
#include <limits.h>

#define POWERCAP JT_POWERCAP

#define DEVICES "/sys/devices/virtual/powercap"

/* A mount on the masked folder itself would be masked too. */
static const char mask_remedy[] = "docker run -v " DEVICES "/intel-rapl:" POWERCAP ":ro IMAGE";

static const char access_remedy[] =
    "sudo chgrp \"$(id -gn)\" " POWERCAP "/intel-rapl*/energy_uj && "
    "sudo chmod g+r " POWERCAP "/intel-rapl*/energy_uj";

/* A file that holds a number. */
struct value {
    struct jtap_file *file;
    uint64_t factor; /* from that number to the channel's counts */
};

struct zones {
    struct jt_rapl_counter *counters; /* each is named after its folder */
    const char **folders;             /* theirs, under POWERCAP */
    size_t count;
};

__attribute__((always_inline)) static inline int read_value(struct jtap_probe *probe, void *handle,
                                                            uint64_t *counts)
{
    const struct value *value = handle;
    int status = jt_file_read_number(value->file, counts);

    (void)probe;
    if (JT_UNLIKELY(status < 0))
        return status;
    /* Nothing here is negative. */
    return *counts > INT64_MAX || __builtin_mul_overflow(*counts, value->factor, counts) ? -ERANGE
                                                                                         : 0;
}

JT_HOT static void powercap_read(struct jtap_probe *probe, struct jtap_reading *readings,
                                 size_t count)
{
    for (size_t i = 0; i < count; i++)
        readings[i].status = read_value(probe, readings[i].handle, &readings[i].value);
}

static struct value *new_value(struct jtap_probe *probe, const char *folder, const char *file)
{
    struct value value = {probe->file(probe, POWERCAP "/%s/%s", folder, file), 1};

    return value.file ? JT_KEPT(probe, value) : NULL;
}

/*
 * The driver shows a 32-bit counter times a whole number of nanojoules, so the true range is one
 * hardware count above the advertised one, and no whole number of microjoules. It is a whole number
 * of 8 nJ, the coarsest unit in which a wrap loses nothing.
 */
static void set_range(struct jtap_channel_spec *spec, struct value *value, uint64_t max_uj)
{
    uint64_t unit_nj =
        max_uj < UINT64_MAX / 2000 ? (max_uj * 1000 + UINT32_MAX / 2) / UINT32_MAX : 0;

    if (unit_nj > 0 && unit_nj * UINT32_MAX / 1000 == max_uj) {
        value->factor = 1000 / 8;
        spec->modulus = (unit_nj << 32) / 8;
        spec->step = (unit_nj + 999) / 1000 * value->factor;
    } else if (max_uj > 0) {
        spec->modulus = max_uj + 1;
    }
    spec->scale_den = 1000000 * value->factor;
}

/* "package-1", "package-1-die-0", "psys" or "psys-1". */
static enum jt_rapl_zone parse_top_name(const char *name, unsigned *package, unsigned *die)
{
    uint64_t package_id = 0, die_id = 0;
    bool psys = jt_after(name, "psys") != NULL;
    const char *rest = jt_equal(name, "psys")
                           ? ""
                           : jt_parse_u64(jt_after(name, psys ? "psys-" : "package-"), &package_id);

    if (rest && *rest)
        rest = jt_parse_u64(jt_after(rest, "-die-"), &die_id);
    if (!rest || *rest || package_id > UINT_MAX || die_id > UINT_MAX)
        return JT_RAPL_OTHER;
    *package = (unsigned)package_id;
    *die = (unsigned)die_id;
    return psys ? JT_RAPL_PSYS : JT_RAPL_PACKAGE;
}

/* The numbers in folder names only say which zone is whose child. Parents are listed first. */
static void identify(const struct zones *zones, struct jt_rapl_counter *counter)
{
    counter->zone = parse_top_name(counter->spec.label, &counter->package, &counter->die);
    for (size_t i = 0; i < zones->count; i++) {
        const struct jt_rapl_counter *parent = &zones->counters[i];
        const char *rest = jt_after(counter->spec.name, parent->spec.name);

        if (!rest || *rest != ':')
            continue;
        counter->zone = parent->zone == JT_RAPL_PACKAGE ? jt_rapl_subzone_named(counter->spec.label)
                                                        : JT_RAPL_OTHER;
        counter->package = parent->package;
        counter->die = parent->die;
    }
}

static int add_zone(struct jtap_probe *probe, struct zones *zones, const char *folder)
{
    struct jt_rapl_counter *counter = &zones->counters[zones->count];
    struct value *energy = new_value(probe, folder, "energy_uj");
    char name[64];
    uint64_t max_uj = 0;

    if (!energy)
        return -ENOMEM;
    /* It may be a socket's, without which the sum of the others would be wrong. */
    if (jt_path_text(name, sizeof name, probe->sysroot, POWERCAP "/%s/name", folder) == -EIO)
        return -EIO;
    jt_path_u64(&max_uj, probe->sysroot, POWERCAP "/%s/max_energy_range_uj", folder);
    zones->folders[zones->count] = folder;
    counter->spec.name = jt_file_name(folder);
    counter->spec.label = JT_WORDS(probe, "%s", name);
    counter->spec.handle = energy;
    set_range(&counter->spec, energy, max_uj);
    identify(zones, counter);
    zones->count++;
    return 0;
}

static int add_zones(struct jtap_probe *probe, struct zones *zones, char **folders, size_t count)
{
    /* The MMIO driver shows the same counters again. Coming later, they rank lower. */
    static const char *const drivers[] = {"intel-rapl:", "intel-rapl-mmio:"};
    int status = 0;

    zones->counters = probe->alloc(probe, count * sizeof *zones->counters);
    zones->folders = probe->alloc(probe, count * sizeof *zones->folders);
    if (!zones->counters || !zones->folders)
        return -ENOMEM;
    for (size_t driver = 0; driver < JT_COUNT(drivers); driver++)
        for (size_t i = 0; i < count && status == 0; i++)
            if (jt_after(folders[i], drivers[driver]))
                status = add_zone(probe, zones, folders[i]);
    return status;
}

/* Where the driver's own folder is mounted in place of the class, zones lie in their parents. */
static int add_subfolders(const char *root, struct jt_arena *arena, char ***folders, int count)
{
    char **all = NULL;
    size_t total = 0;

    for (int i = 0; i < count; i++) {
        char *parent = (*folders)[i], **inner;
        int inner_count = jt_path_list(&inner, arena, root, POWERCAP "/%s", parent);

        JT_APPEND(arena, all, total, parent);
        for (int j = 0; j < inner_count; j++)
            if (jt_after(inner[j], "intel-rapl:"))
                JT_APPEND(arena, all, total, jt_arena_print(arena, "%s/%s", parent, inner[j]));
    }
    *folders = all;
    return arena->exhausted ? -ENOMEM : (int)total;
}

static int list_folders(const char *root, struct jt_arena *arena, char ***folders)
{
    int count = jt_path_list(folders, arena, root, POWERCAP);

    /* Only the driver's folder has this file. */
    for (int i = 0; i < count; i++)
        if (jt_equal((*folders)[i], "enabled"))
            return add_subfolders(root, arena, folders, count);
    return count;
}

/* Docker and Podman put an empty folder over the devices, so the links in the class dangle. */
static bool is_masked(const char *root, const struct zones *zones)
{
    return !*zones->counters[0].spec.label &&
           !jt_path_exists(root, POWERCAP "/%s/.", zones->folders[0]);
}

static int find_zones(struct jtap_probe *probe, struct zones *zones)
{
    char **folders;
    int count = list_folders(probe->sysroot, jt_arena_of(probe), &folders);
    int status = count > 0 ? add_zones(probe, zones, folders, (size_t)count) : count;

    if (status == -ENOENT)
        return probe->explain(probe, status, NULL,
                              "%s" POWERCAP " does not exist, as is usual in virtual machines, "
                              "containers and WSL",
                              probe->sysroot);
    if (status < 0)
        return probe->explain(probe, status, NULL, "%s" POWERCAP ": %s", probe->sysroot,
                              jt_status_text(status));
    if (zones->count == 0)
        return probe->explain(probe, -ENODEV, "sudo modprobe intel_rapl_msr",
                              "%s" POWERCAP " has no RAPL zones: the driver is not loaded, or the "
                              "CPU or hypervisor offers none",
                              probe->sysroot);
    if (is_masked(probe->sysroot, zones))
        return probe->explain(probe, -EACCES, mask_remedy,
                              "%s" DEVICES " is masked, as Docker and Podman do by default; start "
                              "the container with the zones mounted on " POWERCAP,
                              probe->sysroot);
    return 0;
}

/* On AMD the driver reads "core" on one CPU, and so sees one core. */
static void mark_single_cores(struct jtap_probe *probe, struct zones *zones)
{
    bool amd = false;

    /* It shows no limits there, and the kernel is slow to write /proc/cpuinfo. */
    if (zones->counters[0].spec.rated_watts > 0)
        return;
    for (size_t i = 0; i < zones->count; i++) {
        if (zones->counters[i].zone != JT_RAPL_CORES)
            continue;
        amd = amd || jt_rapl_model_under(probe->sysroot) == JT_RAPL_AMD;
        if (!amd)
            return;
        zones->counters[i].zone = JT_RAPL_ONE_CORE;
    }
}

/* Notes the counters that cannot be opened, and fails if that is all of them. */
static int open_counters(struct jtap_probe *probe, struct zones *zones)
{
    size_t readable = 0;
    int first_failure = 0;

    for (size_t i = 0; i < zones->count; i++) {
        struct jt_rapl_counter *counter = &zones->counters[i];
        const struct value *energy = counter->spec.handle;
        int status = energy->file->fd = jt_open_for_reading(energy->file->path);

        if (status >= 0) {
            readable++;
            continue;
        }
        counter->unreadable =
            JT_WORDS(probe, "cannot read %s: %s", energy->file->path, jt_status_text(status));
        probe->explain(probe, status, status == -EACCES ? access_remedy : NULL, "%s",
                       counter->unreadable);
        if (first_failure == 0)
            first_failure = status;
    }
    return readable > 0 ? 0 : first_failure;
}

static void explain_missing_facts(struct jtap_probe *probe, const struct jtap_channel_spec *spec,
                                  const char *folder)
{
    if (!*spec->label)
        probe->explain(probe, -ENODATA, NULL,
                       "%s" POWERCAP "/%s/name gives no name, so the zone is left out of sums",
                       probe->sysroot, folder);
    if (spec->modulus == 0)
        probe->explain(probe, -ENODATA, NULL,
                       "%s" POWERCAP "/%s/max_energy_range_uj gives no range, so a wrap will look "
                       "like a reset",
                       probe->sysroot, folder);
}

/* Not from the MMIO zones, whose limits a laptop's firmware changes as it goes. */
static void find_rating(struct jtap_probe *probe, struct jt_rapl_counter *counter)
{
    if (counter->zone == JT_RAPL_PACKAGE && jt_after(counter->spec.name, "intel-rapl:"))
        counter->spec.rated_watts = jt_rapl_zone_rating(probe->sysroot, counter->spec.name);
}

static int powercap_open(struct jtap_probe *probe)
{
    struct zones *zones = probe->state = probe->alloc(probe, sizeof *zones);
    int status = zones ? find_zones(probe, zones) : -ENOMEM;

    if (status == 0)
        status = open_counters(probe, zones);
    if (status < 0)
        return status;
    for (size_t i = 0; i < zones->count; i++) {
        explain_missing_facts(probe, &zones->counters[i].spec, zones->folders[i]);
        find_rating(probe, &zones->counters[i]);
    }
    mark_single_cores(probe, zones);
    jt_rapl_add(probe, zones->counters, zones->count, read_value);
    return 0;
}

/* ---- Limits --------------------------------------------------------------------------------- */

struct constraint {
    const char *folder;
    unsigned index;
    char name[32]; /* "long_term" */
};

static void add_gauge(struct jtap_probe *probe, const struct constraint *constraint,
                      const char *suffix, const char *name, const char *unit)
{
    const char *file = JT_WORDS(probe, "constraint_%u_%s", constraint->index, suffix);
    uint64_t now;

    /* The driver makes every file for every constraint; the meaningless ones fail or say 0. */
    if (jt_path_u64(&now, probe->sysroot, POWERCAP "/%s/%s", constraint->folder, file) < 0 ||
        (now == 0 && !jt_equal(suffix, "power_limit_uw")))
        return;

    struct jtap_channel_spec spec = {
        .name = JT_WORDS(probe, "%s:%s", jt_file_name(constraint->folder), name),
        .label = file,
        .unit = unit,
        .handle = new_value(probe, constraint->folder, file),
        .scale_den = 1000000,
        .kind = JTAP_KIND_GAUGE,
        .scope = JTAP_SCOPE_SOCKET,
    };

    jt_add_channel(probe, spec);
}

static void add_constraint(struct jtap_probe *probe, const struct constraint *constraint)
{
    const char *name = constraint->name;
    const char *highest = jt_equal(name, "long_term") ? "tdp" : JT_WORDS(probe, "%s_max", name);
    add_gauge(probe, constraint, "power_limit_uw", JT_WORDS(probe, "%s_limit", name), "W");
    add_gauge(probe, constraint, "time_window_us", JT_WORDS(probe, "%s_window", name), "s");
    add_gauge(probe, constraint, "max_power_uw", highest, "W");
}

static int powercap_list(struct jtap_probe *probe)
{
    const struct zones *zones = probe->state;
    for (size_t i = 0; i < zones->count; i++) {
        struct constraint constraint = {.folder = zones->folders[i]};

        for (; jt_path_text(constraint.name, sizeof constraint.name, probe->sysroot,
                            POWERCAP "/%s/constraint_%u_name", constraint.folder,
                            constraint.index) > 0;
             constraint.index++)
            add_constraint(probe, &constraint);
    }
    return 0;
}

JTAP_SOURCE(powercap, .summary = "Intel and AMD RAPL through " POWERCAP, .priority = 30,
            .open = powercap_open, .list = powercap_list, .read = powercap_read);
