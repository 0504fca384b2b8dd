/* The CPUs' clocks. A socket's are capped together, since a faster sibling would defeat a cap. */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/limits/driver.h"

#include <sched.h>

#define CPUS "/sys/devices/system/cpu"
#define THERMAL "/sys/class/thermal"
#define KILOHERTZ 1e3
/* Two of the scheduler's slowest ticks, at which the kernel measures a CPU's clock. */
#define SAMPLING_NS (25 * JT_MILLISECOND)

static int socket_of(struct jt_control_search *search, unsigned cpu)
{
    uint64_t package = 0;

    jt_path_u64(&package, search->root, CPUS "/cpu%u/topology/physical_package_id", cpu);
    return jt_socket_number(search, package);
}

/* A driver with a table rests at its highest step, which stands for the whole turbo range. */
static double default_of(const struct jt_control_search *search, const char *policy)
{
    uint64_t highest = 0, step;
    char steps[4096];

    jt_path_text(steps, sizeof steps, search->root, "%s/scaling_available_frequencies", policy);
    for (const char *rest = steps; (rest = jt_parse_u64(rest, &step));)
        highest = JT_MAX(highest, step);
    if (highest == 0 || (double)highest * KILOHERTZ > JT_HIGHEST_LIMIT)
        return jt_search_read(search, policy, "cpuinfo_max_freq", KILOHERTZ);
    return (double)highest * KILOHERTZ;
}

/* With the boost steps of some tables, the highest clock is a default too. */
static double usual_beside(const struct jt_control_search *search, const char *policy, double cap)
{
    return cap == jt_search_read(search, policy, "cpuinfo_max_freq", KILOHERTZ)
               ? cap
               : default_of(search, policy);
}

/* One file for each policy, as long as they are alike. */
static bool all_are_usual(const struct jt_control_search *search, char **policies, int count)
{
    double usual = NAN;

    for (int i = 0; i < count; i++) {
        double cap = jt_search_read(search, policies[i], "scaling_max_freq", KILOHERTZ);

        if (cap > 0 && cap != usual && cap != (usual = usual_beside(search, policies[i], cap)))
            return false;
    }
    return true;
}

static bool is_cooling(struct jt_control_search *search)
{
    char **names, type[32];
    int count = jt_path_list(&names, search->arena, search->root, THERMAL);

    for (int i = 0; i < count; i++) {
        const char *device = jt_text(search->arena, THERMAL "/%s", names[i]);

        jt_path_text(type, sizeof type, search->root, "%s/type", device);
        if ((jt_equal(type, "Processor") || strstr(type, "cpufreq")) &&
            jt_search_read(search, device, "cur_state", 1) > 0)
            return true;
    }
    return false;
}

/* The files of a policy whose CPUs are offline cannot be read. */
static void add_policy(struct jt_control_search *search, const char *policy, bool cooling)
{
    double cap = jt_search_read(search, policy, "scaling_max_freq", KILOHERTZ);
    double usual = usual_beside(search, policy, cap);
    uint64_t cpu;

    if (jt_path_u64(&cpu, search->root, "%s/affected_cpus", policy) < 0)
        return;

    struct jt_control *control = jt_search_add(
        search,
        (struct jt_control){.found = {JT_LIMIT_CPU_CLOCK, socket_of(search, (unsigned)cpu), cap},
                            .usual = usual,
                            .lowest = jt_search_read(search, policy, "cpuinfo_min_freq", KILOHERTZ),
                            .step = KILOHERTZ,
                            .driver = "cpufreq",
                            .shares_say = true});

    jt_search_add_knob(search, control, policy,
                       (struct jt_knob){"scaling_min_freq", .unit = KILOHERTZ});
    jt_search_add_knob(search, control, policy,
                       (struct jt_knob){"scaling_max_freq", .unit = KILOHERTZ,
                                        .at_rest = usual > 0 ? (uint64_t)(usual / KILOHERTZ) : 0});
    if (!control || search->gentle)
        return;
    /* A read then gives their request, which a restore would turn into a lasting one of ours. */
    if (cap < usual && (cooling || jt_search_read(search, policy, "bios_limit", KILOHERTZ) == cap))
        control->refusal = "the kernel or the firmware holds the clock down now, as for heat, so "
                           "what to restore is not known";
}

void jt_find_cpufreq_controls(struct jt_control_search *search)
{
    char **names;
    int listed = jt_path_list(&names, search->arena, search->root, CPUS "/cpufreq"), count = 0;

    for (int i = 0; i < listed; i++)
        if (jt_after(names[i], "policy"))
            names[count++] = (char *)jt_text(search->arena, CPUS "/cpufreq/%s", names[i]);
    if (search->only_unusual && all_are_usual(search, names, count))
        return;

    bool cooling = !search->gentle && is_cooling(search);

    for (int i = 0; i < count; i++)
        add_policy(search, names[i], cooling);
}

/* Only of our own CPU, kept busy: an idle one reads as what was asked for, or as its base clock. */
double jt_read_cpufreq_clock(struct jt_control_search *search, int device)
{
    unsigned cpu = (unsigned)sched_getcpu();
    const char *policy = jt_text(search->arena, CPUS "/cpu%u/cpufreq", cpu);

    if (!jt_path_exists(search->root, "%s/scaling_cur_freq", policy) ||
        socket_of(search, cpu) != device)
        return NAN;
    for (int64_t until_ns = jt_now(NULL) + SAMPLING_NS; jt_now(NULL) < until_ns;)
        continue;
    return jt_search_read(search, policy, "scaling_cur_freq", KILOHERTZ);
}
