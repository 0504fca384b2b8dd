/* The clock of Intel's caches and memory controllers. */
#include "library/limits/driver.h"
#include "library/sources/common/pattern.h"

#define UNCORE "/sys/devices/system/cpu/intel_uncore_frequency"
#define KILOHERTZ 1e3

/* The driver checks neither the hardware's range, nor that the floor is under the cap. */
static void add_part(struct jt_control_search *search, const char *folder, int socket)
{
    double cap = jt_search_read(search, folder, "max_freq_khz", KILOHERTZ);
    struct jt_control *control = jt_search_add(
        search, (struct jt_control){
                    .found = {JT_LIMIT_UNCORE_CLOCK, socket, cap},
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
 * Gives the folder of the die or cluster that `names[i]` is, or NULL. Where there are clusters,
 * "uncoreNN", the package's own files are left alone: a write there overwrites all its clusters,
 * and bounds them until the driver is unloaded.
 */
static const char *part_at(struct jt_control_search *search, char **names, int count, int i,
                           int *socket)
{
    const char *folder = jt_text(search->arena, UNCORE "/%s", names[i]);
    bool has_clusters = jt_after(names[count - 1], "uncore");
    uint64_t package;
    unsigned ids[2];

    if (!has_clusters && jt_match(names[i], "package_#_die_#", ids))
        package = ids[0];
    else if (!jt_after(names[i], "uncore") ||
             jt_path_u64(&package, search->root, "%s/package_id", folder) < 0)
        return NULL;
    *socket = jt_socket_number(search, package);
    return folder;
}

void jt_find_uncore_controls(struct jt_control_search *search)
{
    char **names;
    int count = jt_path_list(&names, search->arena, search->root, UNCORE), socket;

    for (int i = 0; i < count; i++) {
        const char *folder = part_at(search, names, count, i, &socket);

        if (folder)
            add_part(search, folder, socket);
    }
}

double jt_read_uncore_clock(struct jt_control_search *search, int device)
{
    char **names;
    int count = jt_path_list(&names, search->arena, search->root, UNCORE), socket;
    double fastest = NAN;

    for (int i = 0; i < count; i++) {
        const char *folder = part_at(search, names, count, i, &socket);

        if (folder && socket == device)
            fastest = fmax(fastest, jt_search_read(search, folder, "current_freq_khz", KILOHERTZ));
    }
    return fastest;
}
