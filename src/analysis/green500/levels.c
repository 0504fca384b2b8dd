/* The methodology's quality levels, as far as readings can show them. See docs/green500.md. */
#include "analysis/green500/green500.h"

#define SHORTEST_CORE_SECONDS 60
#define FEWEST_READINGS 10
#define UNCOVERED_SECONDS 5
#define FEWEST_NODES 15

static struct jt_aspect aspect(int level, const char *finding, const char *next)
{
    return (struct jt_aspect){.level = level, .finding = finding, .next = next};
}

static bool is_estimate(const struct jt_green500 *green)
{
    return green->domain->energy.flags & JTAP_FLAG_ESTIMATED;
}

static struct jt_aspect judge_meter(const struct jt_green500 *green, struct jt_arena *arena)
{
    const struct jt_inner_mean *core = &green->core;
    const char *pace = jt_arena_print(arena, "power, read every %.3g s", core->usual_seconds);

    if (is_estimate(green))
        return aspect(JT_LEVEL_NONE, "this is an estimate, and no meter",
                      "lay a meter's log over the run with --with");
    if (core->counters == core->meters)
        return aspect(3, "energy is counted", NULL);
    if (core->usual_seconds <= 1.05)
        return aspect(2, pace, "level 3 needs a meter that counts energy");
    return aspect(JT_LEVEL_UNKNOWN, pace,
                  "level 2 if each reading is the mean of samples at 1 Hz or more; level 3 needs a "
                  "meter that counts energy");
}

/* Only a reading that straddles an end may be left out. */
static bool reaches_ends(const struct jt_inner_mean *mean)
{
    return mean->uncovered_seconds <= mean->longest_seconds + UNCOVERED_SECONDS;
}

static struct jt_aspect judge_timing(const struct jt_green500 *green, struct jt_arena *arena)
{
    const struct jt_inner_mean *core = &green->core, *run = &green->run;
    double seconds = green->hpl.seconds;
    const char *finding =
        jt_arena_print(arena, "%zu readings cover %.0f s of the core phase's %.0f s",
                       core->readings, core->seconds, seconds);

    if (seconds < SHORTEST_CORE_SECONDS)
        return aspect(JT_LEVEL_NONE, finding, "the core phase must last 60 s");
    if (green->hpl.slack_seconds > 0)
        return aspect(JT_LEVEL_NONE, "this HPL does not say when its core phase was",
                      "use HPL 2.1 or later");
    if (core->longest_seconds > seconds / FEWEST_READINGS ||
        core->uncovered_seconds > seconds / FEWEST_READINGS)
        return aspect(JT_LEVEL_NONE, finding, "readings must be at most a tenth of it apart");
    if (core->broken || !reaches_ends(core))
        return aspect(JT_LEVEL_NONE, finding, "readings must be evenly spaced, and none missing");
    if (!green->knows_run)
        return aspect(1, finding,
                      "level 2 needs the whole run: give its times with --from and --to");
    if (isnan(run->watts.value) || run->broken || !reaches_ends(run))
        return aspect(1, finding, "level 2 needs even readings over the whole run");
    if (core->readings < FEWEST_READINGS)
        return aspect(1, finding, "level 2 needs ten readings in the core phase");
    if (core->counters < core->meters ||
        JT_MAX(core->uncovered_seconds, run->uncovered_seconds) > UNCOVERED_SECONDS)
        return aspect(2, finding, "level 3 needs readings of energy within 5 s of each end");
    return aspect(3, finding, NULL);
}

static struct jt_aspect judge_fraction(const struct jt_green500 *green,
                                       const struct jt_summary *summary, struct jt_arena *arena)
{
    double fraction = green->fraction, kilowatts = green->core.watts.value / 1000;
    double nodes = !summary->merge    ? NAN
                   : summary->overlay ? fraction * (double)summary->merge->node_count
                                      : (double)summary->merge->node_count;
    const char *finding = jt_arena_print(
        arena, "%.3g %% of the machine, with %.3g kW, is scaled up", 100 * fraction, kilowatts);
    int by_size = fraction >= 1.0 / 8 && kilowatts >= 10 ? 2 : fraction >= 0.1 && kilowatts >= 2;

    if (isnan(fraction))
        return aspect(JT_LEVEL_UNKNOWN,
                      green->lacks_part ? "a part of the job was not measured"
                                        : "the meters are taken to cover all of it",
                      "say what they cover with --fraction; 1 is level 3");
    if (fraction == 1 && green->lacks_part)
        return aspect(JT_LEVEL_NONE, "a part of the job was not measured",
                      "measure that too, or give the smaller --fraction that is left");
    if (fraction == 1)
        return aspect(3, "all of the machine", NULL);
    if (by_size && isnan(nodes))
        return aspect(
            JT_LEVEL_UNKNOWN, finding,
            jt_arena_print(arena, "level %d if that is 15 nodes, chosen at random", by_size));
    if (by_size == 2 && nodes >= FEWEST_NODES)
        return aspect(2, finding, "level 3 needs all of it");
    if (kilowatts >= 40 || (by_size && nodes >= FEWEST_NODES))
        return aspect(1, finding, "level 2 needs an eighth, 10 kW and 15 nodes");
    return aspect(JT_LEVEL_NONE, finding, "measure all, or 40 kW, or a tenth, 2 kW and 15 nodes");
}

static bool covers_whole_nodes(const struct jt_summary *summary)
{
    const char *basis = summary->overlay ? summary->overlay->logs->basis : summary->total.info.name;

    return jt_equal(basis, "node") || jt_after(basis, "outlet");
}

static struct jt_aspect judge_subsystems(const struct jt_green500 *green,
                                         const struct jt_summary *summary)
{
    if (is_estimate(green) || !covers_whole_nodes(summary))
        return aspect(JT_LEVEL_NONE,
                      "only parts of a node are covered, as by RAPL or a GPU's sensor",
                      "measure whole nodes, with their BMCs, PDUs or a meter");
    return aspect(JT_LEVEL_UNKNOWN, "the readings do not say what is plugged in",
                  "level 1 adds the interconnect, level 2 all else in use, each measured or at its "
                  "rating; level 3 measures all");
}

static struct jt_aspect judge_location(const struct jt_green500 *green)
{
    if (green->domain->info.point == JTAP_POINT_AC)
        return aspect(3, "before the power supplies", NULL);
    if (green->domain->info.point == JTAP_POINT_DC)
        return aspect(JT_LEVEL_NONE, "after the power supplies, so their loss is missing",
                      "measure before them, or add the loss");
    return aspect(JT_LEVEL_UNKNOWN, "the readings do not say where they were taken",
                  "level 3 if that is before the power supplies; otherwise add their loss");
}

void jt_green500_judge(struct jt_green500 *green, const struct jt_summary *summary,
                       struct jt_arena *arena)
{
    static const char *const names[JT_ASPECT_COUNT] = {
        "meter", "timing", "fraction", "subsystems", "location", "accuracy", "idle"};
    const struct jt_aspect aspects[JT_ASPECT_COUNT] = {
        judge_meter(green, arena),
        judge_timing(green, arena),
        judge_fraction(green, summary, arena),
        judge_subsystems(green, summary),
        judge_location(green),
        aspect(JT_LEVEL_UNKNOWN, "that is in the meters' data sheets",
               "levels 1, 2 and 3 need 5, 2 and 1 %"),
        aspect(JT_LEVEL_UNKNOWN, "that is a measurement of its own",
               "levels 2 and 3 also report the power of the machine when it is ready for work"),
    };

    green->level = 3;
    for (size_t i = 0; i < JT_ASPECT_COUNT; i++) {
        green->aspects[i] = aspects[i];
        green->aspects[i].name = names[i];
        if (aspects[i].level != JT_LEVEL_UNKNOWN)
            green->level = JT_MIN(green->level, aspects[i].level);
    }
}
