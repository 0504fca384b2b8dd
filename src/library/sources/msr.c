/* RAPL from the CPU's registers, through msr-safe or the kernel's msr device. */
#include "library/base/file.h"
#include "library/sources/common/rapl.h"
#include "library/sources/common/rapl_models.h"
#include "library/sources/common/rapl_rating.h"
#include "library/sources/common/topology.h"

#include <endian.h>
#include <errno.h>

#define INTEL_UNITS 0x606
#define INTEL_PACKAGE_LIMITS 0x610
#define INTEL_PACKAGE_INFO 0x614
#define AMD_UNITS 0xC0010299
#define AMD_PACKAGE_ENERGY 0xC001029B

static const struct {
    const char *suffix;
    enum jt_rapl_zone zone;
    uint32_t address;
} intel_counters[] = {
    {"", JT_RAPL_PACKAGE, 0x611},       {":core", JT_RAPL_CORES, 0x639},
    {":uncore", JT_RAPL_UNCORE, 0x641}, {":dram", JT_RAPL_DRAM, 0x619},
    {":psys", JT_RAPL_PSYS, 0x64D},
};

static const struct {
    const char *suffix;
    uint32_t address;
    unsigned shift;
} intel_limits[] = {
    {":long_term_limit", INTEL_PACKAGE_LIMITS, 0},
    {":short_term_limit", INTEL_PACKAGE_LIMITS, 32},
    {":tdp", INTEL_PACKAGE_INFO, 0},
    {":core:long_term_limit", 0x638, 0},
    {":uncore:long_term_limit", 0x640, 0},
    {":dram:long_term_limit", 0x618, 0},
    {":dram:tdp", 0x61C, 0},
};

enum {
    WATTS_MASK = 0x7FFF,
    LIMIT_ENABLED = 0x8000,
};

/* Some bits of a register. */
struct register_bits {
    struct jtap_file *device;
    uint32_t address;
    unsigned shift;
    uint64_t mask;
};

/* A package, or a die of one, and the CPU through which it is read. */
struct package {
    struct jt_cpu_place place;
    const char *name;
    struct jtap_file *device; /* NULL if it cannot be read */
    uint64_t units;
};

struct machine {
    struct jt_cpuinfo cpu;
    enum jt_rapl_model model;
    struct package *packages;
    size_t package_count;
    struct jt_rapl_counter *counters;
    size_t count;
};

static int read_field(struct jtap_probe *probe, void *handle, uint64_t *value)
{
    const struct register_bits *field = handle;
    uint64_t bits;
    long length = probe->read_bytes(field->device, &bits, sizeof bits, field->address);

    if (length != (long)sizeof bits)
        return length < 0 ? (int)length : -EIO;
    *value = le64toh(bits) >> field->shift & field->mask;
    return 0;
}

static void msr_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        readings[i].status = read_field(probe, readings[i].handle, &readings[i].value);
}

/* The device says EIO for a register that the CPU lacks. */
static const char *explain_failure(struct jtap_probe *probe, int status,
                                   const struct register_bits *field)
{
    const char *path = field->device->path, *hint = "";

    if (jt_is_denial(status))
        hint = jt_equal(strrchr(path, '/'), "/msr")
                   ? ": it takes root or CAP_SYS_RAWIO, unlike msr-safe"
                   : ": it takes access to the file, and the register in /dev/cpu/msr_allowlist";
    else if (status == -EIO)
        hint = ": the CPU or hypervisor does not offer it";

    const char *why = JT_WORDS(probe, "cannot read register 0x%X from %s: %s%s", field->address,
                               path, jt_status_text(status), hint);

    probe->explain(probe, status == -EIO ? -ENODEV : status, NULL, "%s", why);
    return why;
}

/* ---- Units ---------------------------------------------------------------------------------- */

/* 2^-exponent, except on the Atoms that count 2^exponent parts in `atom_parts`. */
static void set_scale(struct jtap_channel_spec *spec, enum jt_rapl_model model, uint64_t exponent,
                      uint64_t atom_parts)
{
    bool atom = model == JT_RAPL_MULTIPLYING_ATOM;

    spec->scale_num = atom ? UINT64_C(1) << exponent : 1;
    spec->scale_den = atom ? atom_parts : UINT64_C(1) << exponent;
}

static uint64_t energy_exponent(enum jt_rapl_model model, enum jt_rapl_zone zone, uint64_t units)
{
    if (zone == JT_RAPL_DRAM && model == JT_RAPL_FIXED_DRAM_UNIT)
        return 16;
    if (zone == JT_RAPL_PSYS && model == JT_RAPL_FIXED_PSYS_UNIT)
        return 0;
    return units >> 8 & 0x1F;
}

/* A register that the allowlist leaves out stays 0, and so tells nothing. */
static double rating_of(struct jtap_probe *probe, enum jt_rapl_model model,
                        const struct package *package)
{
    struct jtap_channel_spec unit;
    uint64_t info = 0, turbo = 0;

    read_field(probe, &(struct register_bits){package->device, INTEL_PACKAGE_INFO, 0, UINT64_MAX},
               &info);
    read_field(probe,
               &(struct register_bits){package->device, INTEL_PACKAGE_LIMITS, 32, UINT16_MAX},
               &turbo);
    set_scale(&unit, model, package->units & 0xF, 1000);

    double watts = (double)unit.scale_num / (double)unit.scale_den;

    return jt_rapl_rating((struct jt_rapl_limits){
        .tdp = watts * (double)(info & WATTS_MASK),
        .turbo_limit = turbo & LIMIT_ENABLED ? watts * (double)(turbo & WATTS_MASK) : 0,
        .highest_limit = watts * (double)(info >> 32 & WATTS_MASK),
    });
}

/* ---- Counters ------------------------------------------------------------------------------- */

/* Elsewhere, a register that reads 0 belongs to a zone that the CPU does not have. */
static bool always_present(enum jt_rapl_model model, enum jt_rapl_zone zone)
{
    bool server = model == JT_RAPL_SERVER || model == JT_RAPL_FIXED_DRAM_UNIT ||
                  model == JT_RAPL_FIXED_PSYS_UNIT;

    return zone == JT_RAPL_PACKAGE || (zone == JT_RAPL_DRAM && server);
}

static struct jt_rapl_counter *new_counter(struct machine *machine, const struct package *package,
                                           enum jt_rapl_zone zone)
{
    struct jt_rapl_counter *counter = &machine->counters[machine->count++];

    counter->zone = zone;
    counter->package = package->place.package;
    counter->die = package->place.die;
    return counter;
}

static const char *explain_unknown_unit(struct jtap_probe *probe, const struct jt_cpuinfo *cpu)
{
    const char *why =
        JT_WORDS(probe, "the DRAM counter's unit is not known for CPU family %u, model 0x%02X",
                 cpu->family, cpu->model);

    probe->explain(probe, -ENOTSUP, "sudo modprobe intel_rapl_msr", "%s", why);
    return why;
}

/* Returns 0 also for a counter that is absent, and the cause for one that is unreadable. */
static int find_counter(struct jtap_probe *probe, struct machine *machine,
                        const struct package *package, enum jt_rapl_zone zone, uint32_t address,
                        const char *suffix)
{
    struct register_bits field = {
        .device = package->device, .address = address, .mask = UINT32_MAX};
    uint64_t value = 0;
    int status = read_field(probe, &field, &value);
    bool unknown = machine->model == JT_RAPL_UNKNOWN_MODEL;

    if (status < 0) {
        if (zone == JT_RAPL_PACKAGE || (zone == JT_RAPL_DRAM && status != -EIO))
            new_counter(machine, package, zone)->unreadable =
                explain_failure(probe, status, &field);
        return zone == JT_RAPL_PACKAGE ? status : 0;
    }
    if ((value == 0 && !always_present(machine->model, zone)) || (zone == JT_RAPL_PSYS && unknown))
        return 0;

    struct jt_rapl_counter *counter = new_counter(machine, package, zone);

    if (zone == JT_RAPL_DRAM && unknown) {
        counter->unreadable = explain_unknown_unit(probe, &machine->cpu);
        return 0;
    }
    counter->spec.name = JT_WORDS(probe, "%s%s", package->name, suffix);
    counter->spec.label = JT_WORDS(probe, "register 0x%X", address);
    counter->spec.handle = JT_KEPT(probe, field);
    counter->spec.modulus = UINT64_C(1) << 32;
    if (zone == JT_RAPL_PACKAGE && machine->model != JT_RAPL_AMD)
        counter->spec.rated_watts = rating_of(probe, machine->model, package);
    set_scale(&counter->spec, machine->model, energy_exponent(machine->model, zone, package->units),
              1000000);
    return 0;
}

/* Takes the first device that gives the unit register. */
static int open_package(struct jtap_probe *probe, struct machine *machine, struct package *package)
{
    static const char *const devices[] = {"msr_safe", "msr"};
    struct register_bits blamed = {0};
    int failure = -ENOENT;

    for (size_t i = 0; i < JT_COUNT(devices); i++) {
        struct register_bits field = {
            .device = probe->file(probe, "/dev/cpu/%u/%s", package->place.cpu, devices[i]),
            .address = machine->model == JT_RAPL_AMD ? AMD_UNITS : INTEL_UNITS,
            .mask = UINT32_MAX,
        };

        if (!field.device)
            return -ENOMEM;

        int status = read_field(probe, &field, &package->units);

        /* Hypervisors answer 0 rather than fault. */
        if (status == 0 && package->units == 0)
            status = -EIO;
        if (status == 0) {
            package->device = field.device;
            return 0;
        }
        if (failure == -ENOENT) {
            failure = status;
            blamed = field;
        }
    }
    new_counter(machine, package, JT_RAPL_PACKAGE)->unreadable =
        explain_failure(probe, failure, &blamed);
    return failure;
}

static int find_counters(struct jtap_probe *probe, struct machine *machine, struct package *package)
{
    int status = open_package(probe, machine, package);

    if (status == 0 && machine->model == JT_RAPL_AMD)
        return find_counter(probe, machine, package, JT_RAPL_PACKAGE, AMD_PACKAGE_ENERGY, "");
    for (size_t i = 0; i < JT_COUNT(intel_counters) && status == 0; i++)
        if (intel_counters[i].zone != JT_RAPL_PSYS || package == machine->packages)
            status = find_counter(probe, machine, package, intel_counters[i].zone,
                                  intel_counters[i].address, intel_counters[i].suffix);
    return status;
}

/* ---- Discovery ------------------------------------------------------------------------------ */

static int explain_absence(struct jtap_probe *probe)
{
    return probe->explain(probe, -ENOENT, "sudo modprobe msr",
                          "%s/dev/cpu has no msr or msr_safe device", probe->sysroot);
}

static int find_packages(struct jtap_probe *probe, struct machine *machine)
{
    JT_SCRATCH(arena);
    struct jt_cpu_set cpus = {0};
    struct jt_cpu_place *places;
    char **names;
    int status = jt_path_list(&names, &arena, probe->sysroot, "/dev/cpu");

    /* The folders also exist for the cpuid device alone. Numbers sort first. */
    if (status <= 0 || !(jt_path_exists(probe->sysroot, "/dev/cpu/%s/msr", names[0]) ||
                         jt_path_exists(probe->sysroot, "/dev/cpu/%s/msr_safe", names[0])))
        return explain_absence(probe);
    for (int i = 0; i < status; i++)
        jt_cpu_set_mark(&cpus, names[i], true);
    jt_cpuinfo_read(&machine->cpu, probe->sysroot);
    machine->model = jt_rapl_model_of(&machine->cpu);
    status = jt_pick_cpus(&places, &arena, probe->sysroot, &cpus,
                          machine->model == JT_RAPL_AMD ? JT_PICK_PACKAGES : 0);
    if (status <= 0)
        return status < 0 ? status : explain_absence(probe);

    size_t count = (size_t)status;
    bool several_dies = jt_several_dies(places, count);

    machine->packages = probe->alloc(probe, count * sizeof *machine->packages);
    machine->counters =
        probe->alloc(probe, count * JT_COUNT(intel_counters) * sizeof *machine->counters);
    if (!machine->packages || !machine->counters)
        return -ENOMEM;
    for (size_t i = 0; i < count; i++) {
        machine->packages[i].place = places[i];
        machine->packages[i].name =
            jt_rapl_package_name(probe, places[i].package, places[i].die, several_dies);
    }
    machine->package_count = count;
    return 0;
}

static int msr_open(struct jtap_probe *probe)
{
    struct machine *machine = probe->state = probe->alloc(probe, sizeof *machine);
    int status = machine ? find_packages(probe, machine) : -ENOMEM;
    bool any = false;

    if (status < 0)
        return status;
    for (size_t i = 0; i < machine->package_count; i++) {
        int result = find_counters(probe, machine, &machine->packages[i]);

        any = any || result == 0;
        if (status == 0)
            status = result;
    }
    if (!any)
        return status == -EIO ? -ENODEV : status;
    jt_rapl_add(probe, machine->counters, machine->count, read_field);
    return 0;
}

/* ---- Limits --------------------------------------------------------------------------------- */

static void add_limits(struct jtap_probe *probe, enum jt_rapl_model model,
                       const struct package *package)
{
    for (size_t i = 0; i < JT_COUNT(intel_limits); i++) {
        struct register_bits field = {package->device, intel_limits[i].address,
                                      intel_limits[i].shift, WATTS_MASK};
        uint64_t value = 0;

        if (read_field(probe, &field, &value) < 0 || value == 0)
            continue;

        struct jtap_channel_spec spec = {
            .name = JT_WORDS(probe, "%s%s", package->name, intel_limits[i].suffix),
            .unit = "W",
            .handle = JT_KEPT(probe, field),
            .kind = JTAP_KIND_GAUGE,
            .scope = JTAP_SCOPE_SOCKET,
        };

        set_scale(&spec, model, package->units & 0xF, 1000);
        jt_add_channel(probe, spec);
    }
}

static int msr_list(struct jtap_probe *probe)
{
    const struct machine *machine = probe->state;
    for (size_t i = 0; machine->model != JT_RAPL_AMD && i < machine->package_count; i++)
        if (machine->packages[i].device)
            add_limits(probe, machine->model, &machine->packages[i]);
    return 0;
}

JTAP_SOURCE(msr, .summary = "Intel and AMD RAPL through msr-safe or /dev/cpu/N/msr", .priority = 10,
            .open = msr_open, .list = msr_list, .read = msr_read);
