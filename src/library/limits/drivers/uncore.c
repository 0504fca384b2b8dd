/* The clock of Intel's caches and memory controllers. */
#include "library/limits/driver.h"
#include "library/sources/common/pattern.h"

#define UNCORE "/sys/devices/system/cpu/intel_uncore_frequency"
#define KILOHERTZ 1e3

/* The driver checks neither the hardware's range, nor that the floor is under the cap. */
static void add_part(struct jt_control_search *search, const char *folder, uint64_t package)
{
    double cap = jt_search_read(search, folder, "max_freq_khz", KILOHERTZ);
    struct jt_control *control = jt_search_add(
        search, (struct jt_control){
                    .found = {JT_LIMIT_UNCORE_CLOCK, jt_socket_number(search, package), cap},
                    .usual = jt_search_read(search, folder, "initial_max_freq_khz", KILOHERTZ),
                    .lowest = jt_search_read(search, folder, "initial_min_freq_khz", KILOHERTZ),
                    .step = 100e6,
                    .driver = "uncore"});

    jt_search_add_knob(search, control, folder,
                       (struct jt_knob){"min_freq_khz", .unit = KILOHERTZ});
    jt_search_add_knob(search, control, folder,
                       (struct jt_knob){"max_freq_khz", .unit = KILOHERTZ});
}

/*
 * Where there are clusters, "uncoreNN", the package's own files are left alone: a write there
 * overwrites all its clusters, and bounds them until the driver is unloaded.
 */
void jt_find_uncore_controls(struct jt_control_search *search)
{
    char **names;
    int count = jt_path_list(&names, search->arena, search->root, UNCORE);
    bool has_clusters = count > 0 && jt_after(names[count - 1], "uncore");

    for (int i = 0; i < count; i++) {
        const char *folder = jt_text(search->arena, UNCORE "/%s", names[i]);
        uint64_t package;
        unsigned ids[2];

        if (has_clusters && jt_after(names[i], "uncore") &&
            jt_path_u64(&package, search->root, "%s/package_id", folder) == 0)
            add_part(search, folder, package);
        else if (!has_clusters && jt_match(names[i], "package_#_die_#", ids))
            add_part(search, folder, ids[0]);
    }
}
