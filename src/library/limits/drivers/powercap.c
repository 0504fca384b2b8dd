/* Intel's RAPL. AMD's zones have no constraints. */
#include "library/limits/driver.h"
#include "library/sources/common/pattern.h"
#include "library/sources/common/rapl_rating.h"

#define STEP_WATTS 0.125
/* The driver checks no range, and drops the bits of a value that its register has no room for. */
#define MOST_WATTS 4095

struct package_zone {
    const char *folder;
    unsigned package;
    bool is_twin;
};

/* The file with that ending for the constraint of that name, or "". */
static const char *constraint(struct jt_control_search *search, const char *folder,
                              const char *wanted, const char *ending)
{
    char name[32];

    for (int i = 0;
         jt_path_text(name, sizeof name, search->root, "%s/constraint_%d_name", folder, i) > 0; i++)
        if (jt_equal(name, wanted))
            return jt_text(search->arena, "constraint_%d_%s", i, ending);
    return "";
}

/* A zone that the firmware has locked looks the same as one that is off. */
static double cap_of(struct jt_control_search *search, const char *folder, const char *file,
                     double unit)
{
    double cap = jt_search_read(search, folder, file, unit);

    return cap >= 0 && jt_search_read(search, folder, "enabled", 1) == 0 ? (double)INFINITY : cap;
}

/* Dies that have zones of their own get equal parts. Of a zone and its MMIO twin, the lower wins.
 */
static void add_zone(struct jt_control_search *search, const struct package_zone *zone,
                     const struct package_zone *all, size_t count)
{
    const char *folder = zone->folder;
    const char *file = constraint(search, folder, "long_term", "power_limit_uw");
    double dies = 0, twin_cap = INFINITY;

    for (const struct package_zone *other = all; *file && other < all + count; other++) {
        if (other->package == zone->package && other->is_twin)
            twin_cap =
                cap_of(search, other->folder,
                       constraint(search, other->folder, "long_term", "power_limit_uw"), 1e-6);
        dies += other->package == zone->package && !other->is_twin;
    }

    double unit = dies * 1e-6, cap = *file ? cap_of(search, folder, file, unit) : (double)NAN;

    if (isnan(cap))
        return;

    double tdp = jt_search_read(search, folder,
                                constraint(search, folder, "long_term", "max_power_uw"), unit);

    /* Turning a zone on turns on its short term too. */
    bool off = isinf(cap);

    cap = fmin(cap, twin_cap > 0 ? twin_cap : cap);
    if (search->only_unusual && dies == 1 && (cap == tdp || isinf(cap)))
        return;

    struct jt_control *control = jt_search_add(
        search,
        (struct jt_control){.found = {JT_LIMIT_CPU, jt_socket_number(search, zone->package), cap},
                            .usual = tdp,
                            .highest = tdp > 0 ? tdp : MOST_WATTS,
                            .step = dies * STEP_WATTS,
                            .driver = "powercap"});
    /* Or the package could run above the cap for the length of the long window. */
    const char *burst = constraint(search, folder, "short_term", "power_limit_uw");

    jt_search_add_knob(search, control, folder,
                       (struct jt_knob){file, .unit = unit, .dormant = off});
    if (*burst)
        jt_search_add_knob(search, control, folder,
                           (struct jt_knob){burst, .unit = unit, .dormant = off});
    if (jt_path_exists(search->root, "%s/enabled", folder))
        jt_search_add_knob(search, control, folder, (struct jt_knob){"enabled", .is_switch = true});
}

void jt_find_powercap_controls(struct jt_control_search *search)
{
    struct package_zone *zones = NULL;
    size_t count = 0;
    char **entries, name[32];
    int entry_count = jt_path_list(&entries, search->arena, search->root, JT_POWERCAP);

    for (int i = 0; i < entry_count; i++) {
        struct package_zone zone = {.is_twin = jt_match(entries[i], "intel-rapl-mmio:%", NULL)};

        if (!zone.is_twin && !jt_match(entries[i], "intel-rapl:%", NULL))
            continue;
        zone.folder = jt_text(search->arena, JT_POWERCAP "/%s", entries[i]);
        if (jt_path_text(name, sizeof name, search->root, "%s/name", zone.folder) > 0 &&
            jt_match(name, "package-#*", &zone.package))
            JT_APPEND(search->arena, zones, count, zone);
    }
    for (size_t i = 0; i < count; i++)
        if (!zones[i].is_twin)
            add_zone(search, &zones[i], zones, count);
}
