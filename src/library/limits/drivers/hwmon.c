/* The caps that hwmon chips have, in microwatts: of AMD's sockets, and AMD's and Intel's GPUs. */
#include "library/limits/driver.h"
#include "library/sources/common/hwmon_name.h"

#define MICROWATT 1e-6

/* Sockets are numbered as their sensors are: by the chips' names, then by their folders. */
void jt_find_hsmp_controls(struct jt_control_search *search)
{
    struct hsmp_chip {
        const char *folder, *name;
    } *chips = NULL;
    size_t count = 0;
    char **entries, driver[32];
    int entry_count = jt_path_list(&entries, search->arena, search->root, "/sys/class/hwmon");

    for (int i = 0; i < entry_count; i++) {
        const char *folder = jt_text(search->arena, "/sys/class/hwmon/%s", entries[i]);

        jt_path_text(driver, sizeof driver, search->root, "%s/name", folder);
        if (jt_equal(driver, "amd_hsmp_hwmon"))
            JT_APPEND(
                search->arena, chips, count,
                {folder, jt_or_empty(jt_hwmon_name(search->arena, search->root, folder, driver))});
    }
    for (size_t i = 0; i < count; i++) {
        const char *folder = chips[i].folder;
        struct jt_control part = {
            .found = {JT_LIMIT_CPU, 0, jt_search_read(search, folder, "power1_cap", MICROWATT)},
            .usual = jt_search_read(search, folder, "power1_cap_max", MICROWATT),
            .step = 1,
            .driver = "hsmp"};

        for (size_t j = 0; j < count; j++)
            part.found.device += strverscmp(chips[j].name, chips[i].name) < (j < i ? 1 : 0);
        jt_search_add_knob(search, jt_search_add(search, part), folder,
                           (struct jt_knob){"power1_cap", .unit = MICROWATT});
    }
}

/* The second die of an MI250 has no cap of its own. */
static void add_amd(struct jt_control_search *search, int number, const char *chip)
{
    struct jt_control part = {
        .found = {JT_LIMIT_GPU, number, jt_search_read(search, chip, "power1_cap", MICROWATT)},
        .usual = jt_search_read(search, chip, "power1_cap_default", MICROWATT),
        .lowest = jt_search_read(search, chip, "power1_cap_min", MICROWATT),
        .step = 1,
        .driver = "amdgpu"};

    jt_search_add_knob(search, jt_search_add(search, part), chip,
                       (struct jt_knob){"power1_cap", .unit = MICROWATT});
}

/*
 * The sustained limit of the card, or else of its package; 0 is off. Never `powerN_cap`, which in
 * xe is the burst limit.
 */
static void add_intel(struct jt_control_search *search, int number, const char *chip)
{
    bool has_card = jt_path_exists(search->root, "%s/power1_max", chip);
    const char *file = has_card ? "power1_max" : "power2_max";
    double cap = jt_search_read(search, chip, file, MICROWATT);
    double rating =
        jt_search_read(search, chip, has_card ? "power1_rated_max" : "power2_rated_max", MICROWATT);
    struct jt_control part = {.found = {JT_LIMIT_GPU, number, cap == 0 ? (double)INFINITY : cap},
                              .usual = rating,
                              .highest = rating > 0 ? rating : 4095, /* all its register holds */
                              .step = 0.125,
                              .driver = search->gpus[number].driver};

    jt_search_add_knob(search, jt_search_add(search, part), chip,
                       (struct jt_knob){file, .unit = MICROWATT, .dormant = cap == 0});
}

void jt_find_hwmon_gpu_controls(struct jt_control_search *search)
{
    const struct jt_gpu *gpu;

    for (int number = 0; (gpu = jt_search_gpu(search, number)); number++) {
        /* A Ryzen's graphics have no cap apart from the CPU's. */
        bool amd = gpu->form != JT_GPU_APU && jt_search_reaches(search, gpu, "amdgpu");
        bool intel = jt_search_reaches(search, gpu, "i915") || jt_search_reaches(search, gpu, "xe");
        char **chips;
        int count = amd || intel
                        ? jt_path_list(&chips, search->arena, search->root, "%s/hwmon", gpu->folder)
                        : 0;

        /* i915 also has a chip for each tile, without a cap. */
        for (int i = 0; i < count; i++)
            (amd ? add_amd : add_intel)(
                search, number, jt_text(search->arena, "%s/hwmon/%s", gpu->folder, chips[i]));
    }
}
