#include "commands/compare/measurement.h"

#include "analysis/words.h"
#include "library/base/error.h"
#include "library/base/text.h"

enum {
    MOST_NAMED = 8
};

void jt_measurement_add(struct jt_measurement *sum, const struct jt_comparison *comparison,
                        const struct jtap_energy *energy, double count)
{
    sum->joules += energy->joules;
    sum->seconds += energy->seconds;
    sum->bound +=
        JT_MAX(energy->plus_minus - comparison->model_error * energy->estimated_joules, 0);
    sum->modelled += energy->estimated_joules;
    sum->count += count;
    sum->flags |= energy->flags;
}

int jt_measurement_keep(const struct jt_measurement *sum, struct jt_comparison *comparison,
                        struct jt_candidate *candidate)
{
    struct jt_arena *arena = comparison->arena;
    int status = jt_samples_append(&candidate->seconds_seen, arena, sum->seconds / sum->count, 0);

    candidate->flags |= sum->flags;
    candidate->model_joules += sum->modelled / sum->count;
    return status < 0 ? status
                      : jt_samples_append(&candidate->joules_seen, arena, sum->joules / sum->count,
                                          sum->bound / sum->count);
}

const struct jt_domain_result *jt_summary_domain(const struct jt_summary *summary, const char *name)
{
    if (jt_equal(summary->total.info.name, name))
        return &summary->total;
    for (size_t i = 0; i < summary->domain_count; i++)
        if (jt_equal(summary->domains[i].info.name, name))
            return &summary->domains[i];
    return NULL;
}

/* ---- Regions -------------------------------------------------------------------------------- */

static const char *paths_of(struct jt_arena *arena, const struct jt_regions *regions)
{
    const char *paths = "";

    for (size_t i = 0; i < JT_MIN(regions->count, MOST_NAMED); i++)
        paths = jt_text_join(arena, paths, ", ", jt_text(arena, "%.60s", regions->list[i].path));
    return jt_text(arena, "%s%s", paths, regions->count > MOST_NAMED ? " and more" : "");
}

/* By its path, or else by its own name; without a name, the one that counts its work. */
static const struct jt_region_result *find_region(const struct jt_comparison *comparison,
                                                  const struct jt_candidate *candidate,
                                                  const struct jt_regions *regions)
{
    const char *name = comparison->plan.region;
    const struct jt_region_result *found = NULL;
    size_t count = 0;

    for (size_t i = 0; i < regions->count; i++) {
        const struct jt_region_result *region = &regions->list[i];

        if (name && jt_equal(region->path, name))
            return region;
        if (name ? jt_equal(region->name, name) : region->unit != NULL) {
            found = region;
            count++;
        }
    }
    if (count == 1)
        return found;

    struct jt_arena *arena = comparison->arena;
    const char *wanted = name ? jt_text(arena, "called '%.100s'", name) : "with work";

    if (regions->count == 0)
        jt_fail(-ENOENT, "'%.100s' marked no region", candidate->command);
    else
        jt_fail(-ENOENT, "'%.100s' has %s %s; --region takes one of %s", candidate->command,
                count ? "several regions" : "no region", wanted, paths_of(arena, regions));
    return NULL;
}

static int check_work(struct jt_comparison *comparison, const struct jt_candidate *candidate,
                      const struct jt_region_result *region)
{
    if (!region->unit || !(region->work > 0))
        return jt_fail(-ENODATA,
                       "the region '%.100s' of '%.100s' counts no work; give that by "
                       "jtap_region_work() or 'jouletap mark work'",
                       region->path, candidate->command);
    if (!comparison->unit)
        comparison->unit = jt_text(comparison->arena, "%s", region->unit);
    if (jt_equal(comparison->unit, region->unit))
        return 0;
    return jt_fail(-EINVAL, "'%.100s' counts its work in '%.50s', and another run in '%.50s'",
                   candidate->command, region->unit, comparison->unit);
}

static int take_region(struct jt_comparison *comparison, const struct jt_candidate *candidate,
                       const struct jt_summary *summary, struct jtap_energy *energy, double *count)
{
    const struct jt_domain_result *domain = jt_summary_domain(summary, comparison->basis.name);
    const struct jt_region_result *region = find_region(comparison, candidate, &summary->regions);

    if (!region)
        return -ENOENT;
    if (!comparison->region)
        comparison->region = jt_text(comparison->arena, "%s", region->path);
    if (!comparison->plan.region && !jt_equal(comparison->region, region->path))
        return jt_fail(-EINVAL,
                       "'%.100s' counts its work in the region '%.100s', and another run in "
                       "'%.100s'",
                       candidate->command, region->path, comparison->region);
    for (size_t i = 0; i < summary->regions.warning_count; i++)
        jt_comparison_note(comparison, "regions", candidate, summary->regions.warnings[i]);
    *energy = domain == &summary->total ? region->total.energy
                                        : region->domains[domain - summary->domains].energy;
    energy->seconds = region->seconds;
    if (!comparison->plan.per_unit)
        return 0;
    *count = region->work;
    return check_work(comparison, candidate, region);
}

/* ---- A run ---------------------------------------------------------------------------------- */

void jt_energy_take_share(struct jtap_energy *energy, const struct jt_comparison *comparison,
                          const struct jt_attribution *share, double cpus)
{
    bool modelled = energy->estimated_joules > 0;
    double measured = (modelled ? share->gpu_joules : share->joules) + share->undivided_joules;
    double bound = energy->plus_minus - comparison->model_error * energy->estimated_joules;

    /* The model sees only CPU time. Its price moves with the neighbours' load, so one is fixed. */
    energy->estimated_joules = modelled ? share->cpu_seconds * comparison->model_watts / cpus : 0;
    energy->plus_minus = (measured > 0 ? bound * measured / energy->joules : 0) +
                         comparison->model_error * energy->estimated_joules;
    energy->joules = measured + energy->estimated_joules;
    if (measured == 0)
        energy->flags &= ~(unsigned)JTAP_FLAG_COARSE;
}

int jt_measurement_add_run(struct jt_measurement *sum, struct jt_comparison *comparison,
                           const struct jt_candidate *candidate, const struct jt_summary *summary)
{
    const struct jt_domain_result *domain = jt_summary_domain(summary, comparison->basis.name);
    const struct jt_attribution *share = &summary->attribution;
    struct jtap_energy energy = domain->energy;
    double count = 1;

    energy.seconds = summary->seconds;
    if (jt_plan_has_region(&comparison->plan)) {
        int status = take_region(comparison, candidate, summary, &energy, &count);

        if (status < 0)
            return status;
    } else if (comparison->plan.share) {
        if (!share->known || domain != &summary->total)
            return jt_fail(
                -ENODATA,
                "'%.100s' has no share: that takes one node with known CPU times, and its total",
                candidate->command);
        jt_energy_take_share(&energy, comparison, share, summary->activity.cpus);
    }
    /* What the run as a whole lacks, its parts may lack too. */
    energy.flags |= summary->total.energy.flags & (JTAP_FLAG_PARTIAL | JTAP_FLAG_TRUNCATED);
    if (isnan(energy.joules + energy.plus_minus))
        return jt_fail(-EIO, "there is no figure for '%.100s' (%s); try 'jouletap doctor --check'",
                       candidate->command,
                       jt_text_join(comparison->arena,
                                    jt_basis_words(comparison->arena, &domain->info), ": ",
                                    jt_flag_names(comparison->arena, energy.flags)));
    jt_measurement_add(sum, comparison, &energy, count);
    return 0;
}
