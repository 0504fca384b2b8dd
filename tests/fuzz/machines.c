/*
 * Everything that a meter reads under the sysroot. The input picks a simulated machine and damages
 * some of its files, before the meter opens or while it runs. So every input is close to a machine
 * that works, and none needs a seed.
 */
#include "analysis/attribution/census.h"
#include "commands/common/collect.h"
#include "fuzz.h"
#include "library/shm/live.h"
#include "output/formats.h"
#include "sim/machine.h"

#include <fcntl.h>
#include <ftw.h>
#include <math.h>
#include <unistd.h>

enum {
    MOST_FILES = 1024,
    MOST_EDITS = 8,
    EDIT_HEADER = 7,
    STEPS = 3
};

extern const struct jtap_source jt_source_powercap, jt_source_hwmon, jt_source_iio,
    jt_source_battery, jt_source_cray, jt_source_occ, jt_source_micras, jt_source_amdgpu,
    jt_source_estimate, jt_source_procstat, jt_source_meminfo;

struct specimen {
    const char *name, *variable;
    struct sim_machine *machine;
    struct original {
        const char *path;
        void *bytes;
        size_t size;
    } * files;
    size_t file_count;
};

struct edit {
    const struct original *file;
    unsigned step; /* 0 is before the meter opens */
    bool ends_file;
    size_t offset, size;
    const uint8_t *bytes;
};

static struct specimen *growing; /* nftw() passes no context */

static int keep_original(const char *path, const struct stat *file, int type, struct FTW *walk)
{
    (void)walk;
    if (type != FTW_F)
        return 0;

    size_t size = (size_t)file->st_size;
    void *bytes = sim_alloc(growing->machine, size);
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    fuzz_require(growing->file_count < MOST_FILES && read(fd, bytes, size) == file->st_size);
    close(fd);
    growing->files[growing->file_count++] =
        (struct original){sim_path(growing->machine, "%s", path), bytes, size};
    return 0;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct original *)a)->path, ((const struct original *)b)->path);
}

static void free_machine(int status, void *machine)
{
    (void)status;
    sim_machine_free(machine);
}

static void prepare(struct specimen *specimen)
{
    growing = specimen;
    specimen->machine = sim_machine_new(1);
    specimen->files = sim_alloc(specimen->machine, MOST_FILES * sizeof *specimen->files);
    on_exit(free_machine, specimen->machine);
    sim_build(specimen->machine, specimen->name);
    sim_run(specimen->machine, 1);
    fuzz_require(nftw(sim_sysroot(specimen->machine), keep_original, 16, FTW_PHYS) == 0);
    qsort(specimen->files, specimen->file_count, sizeof *specimen->files, by_path);
}

/* Each has two bytes for the file, one for the manner, three for the offset and one for a size. */
static size_t take_edits(struct edit *edits, const struct specimen *specimen, const uint8_t *at,
                         const uint8_t *end)
{
    size_t count = 0;

    for (; count < MOST_EDITS && end - at >= EDIT_HEADER; at += EDIT_HEADER + edits[count++].size) {
        const struct original *file =
            &specimen->files[(size_t)(at[0] | at[1] << 8) % specimen->file_count];
        size_t offset = at[2] & 2 ? (size_t)(at[3] | at[4] << 8 | at[5] << 16) : 0;

        edits[count] =
            (struct edit){.file = file,
                          .step = at[2] / 4U % STEPS,
                          .ends_file = at[2] & 1,
                          .offset = offset % (file->size + 1),
                          .size = JT_MIN((size_t)at[6], (size_t)(end - at) - EDIT_HEADER),
                          .bytes = at + EDIT_HEADER};
    }
    return count;
}

static void apply(const struct edit *edits, size_t count, unsigned step, bool may_shorten)
{
    for (const struct edit *edit = edits; edit < edits + count; edit++) {
        if (edit->step != step)
            continue;

        int fd = open(edit->file->path, O_WRONLY | O_CLOEXEC);

        fuzz_require(pwrite(fd, edit->bytes, edit->size, (off_t)edit->offset) >= 0);
        if (edit->ends_file && may_shorten)
            fuzz_require(ftruncate(fd, (off_t)(edit->offset + edit->size)) == 0);
        close(fd);
    }
}

static void list(struct jtap_meter *meter, struct jt_arena *arena)
{
    struct jt_json json = jt_json_document(stdout);
    struct jt_inventory inventory = {0};

    fuzz_require(jt_collect_inventory(&inventory, meter, arena) == 0 &&
                 jt_collect_channels(&inventory, meter, NULL, 0, arena) == 0);
    jt_collect_values(&inventory, meter, true, arena);
    jt_inventory_json(&json, &inventory);
}

static void measure(const struct fuzz_input *input, struct specimen *specimens, size_t count,
                    const struct jtap_source *const *sources)
{
    struct specimen *specimen = &specimens[(input->size ? input->bytes[0] : 0) % count];

    if (!specimen->machine)
        prepare(specimen);

    struct jt_virtual_clock clock = {.awake_ns = sim_now(specimen->machine)};
    const struct jt_meter_config config = {
        .options = {.sysroot = sim_sysroot(specimen->machine), .sources = ""},
        .sources = sources,
        .clock = &clock};
    struct edit edits[MOST_EDITS];
    size_t edit_count = specimen->variable ? 0
                                           : take_edits(edits, specimen, input->bytes + 1,
                                                        input->bytes + input->size);

    if (specimen->variable)
        setenv(specimen->variable, input->text + (input->size > 0), true);
    apply(edits, edit_count, 0, true);

    struct jtap_meter *meter = jt_meter_open(&config);
    struct jtap_span *span = jtap_span_begin(meter);
    const struct jt_census_options cgroups = {config.options.sysroot, .most_cgroups = 8,
                                              .cgroup_depth = 3};
    struct jt_census *census =
        meter && jt_equal(specimen->name, "services") ? jt_census_open(meter, &cgroups) : NULL;

    for (unsigned step = 1; span && step < STEPS; step++) {
        /* A live table is mapped, and only its owner, root, could shorten it. */
        apply(edits, edit_count, step, *sources != &jt_public_live_source);
        clock.awake_ns += 100 * JT_MILLISECOND;
        jt_meter_tick(meter);
        fuzz_require(jtap_span_update(span) == 0 && !isinf(jtap_span_total(span)->joules));
        if (census)
            jt_census_step(census);
    }
    if (meter)
        list(meter, input->arena);
    jt_census_close(census);
    jtap_span_free(span);
    jtap_meter_close(meter);
    if (specimen->variable)
        unsetenv(specimen->variable);
    for (size_t i = 0; i < edit_count; i++)
        fuzz_write(edits[i].file->path, edits[i].file->bytes, edits[i].file->size);
}

/* Every source that reads nothing but files under the sysroot. */
static const struct jtap_source *const file_sources[] = {
    &jt_source_powercap, &jt_source_hwmon,    &jt_source_iio,     &jt_source_battery,
    &jt_source_cray,     &jt_source_occ,      &jt_source_micras,  &jt_source_amdgpu,
    &jt_source_estimate, &jt_source_procstat, &jt_source_meminfo, NULL};

FUZZ_TARGET(sysfs)
{
    static struct specimen specimens[] = {
        {.name = "psys_laptop"}, {.name = "laptop"},  {.name = "jetson"},  {.name = "grace"},
        {.name = "power9"},      {.name = "cray_xc"}, {.name = "cray_ex"}, {.name = "xeon_phi"},
        {.name = "mi250x"},      {.name = "mi300a"}};

    measure(input, specimens, JT_COUNT(specimens), file_sources);
}

/* cpuinfo, meminfo and stat, and cgroups. */
FUZZ_TARGET(host)
{
    static struct specimen specimens[] = {{.name = "vm"}, {.name = "services"}};

    measure(input, specimens, JT_COUNT(specimens), file_sources);
}

FUZZ_TARGET(occ)
{
    static struct specimen specimen = {.name = "power9_occ"};

    measure(input, &specimen, 1, (const struct jtap_source *[]){&jt_source_occ, NULL});
}

FUZZ_TARGET(visible_gpus)
{
    static struct specimen specimens[] = {{"mi250x", .variable = "ROCR_VISIBLE_DEVICES"},
                                          {"mi250x", .variable = "HIP_VISIBLE_DEVICES"},
                                          {"cray_ex", .variable = "CUDA_VISIBLE_DEVICES"}};

    measure(input, specimens, JT_COUNT(specimens), file_sources);
}

SIM_MACHINE(served)
{
    struct jt_live_entry entries[] = {
        {"node", "node", "a:b", .period_ns = JT_SECOND, .step = 1, .max_watts = 1000},
        {"cpu/0", "cpu/0", "a:c", .period_ns = JT_SECOND, .step = 1, .max_watts = 500}};
    const struct jt_live_description description = {
        .epoch = 1,
        .interval_ns = JT_SECOND,
        .entries = entries,
        .entry_count = JT_COUNT(entries),
        .parts = &(struct jt_live_part){"gpu/0", "asleep"},
        .part_count = 1,
        .sources = &(struct jt_live_source){"a", .state = JTAP_SOURCE_ON},
        .source_count = 1};
    struct jt_live_snapshot *first = sim_alloc(machine, jt_live_snapshot_size(JT_COUNT(entries)));
    struct jt_live table;

    first->heartbeat_ns = sim_now(machine) + JT_SECOND;
    for (size_t i = 0; i < JT_COUNT(entries); i++)
        first->tallies[i] = (struct jt_tally){.counts = 1000, .until_ns = first->heartbeat_ns};
    sim_symlink(machine, JT_LIVE_FOLDER "/here", ".");

    const struct jt_live_place place = {jt_live_open_folder(sim_sysroot(machine)),
                                        .name = JT_LIVE_PUBLIC};

    fuzz_require(jt_live_create(&table, &place, &description, first) == 0);
    jt_live_close(&table);
    /* Or only root could damage it. */
    fuzz_require(fchmodat(place.folder, place.name, 0644, 0) == 0);
    close(place.folder);
}

FUZZ_TARGET(live_table)
{
    static struct specimen specimen = {.name = "served"};

    measure(input, &specimen, 1, (const struct jtap_source *[]){&jt_public_live_source, NULL});
}
