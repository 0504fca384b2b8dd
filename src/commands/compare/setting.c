/* What a comparison stands on. */
#include "analysis/words.h"
#include "commands/compare/rounds.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/meter/observer.h"
#include "library/sources/common/cpuinfo.h"
#include "library/sources/common/load_curve.h"

#include <errno.h>
#include <sys/utsname.h>

#define MEASURED_PRECISION 0.02
#define ESTIMATED_PRECISION 0.10

/* The first domain that is measured and gives a figure now. A lone rail may feed anything. */
static const struct jtap_domain_info *measured_domain(struct jtap_meter *meter, bool take_rails)
{
    struct jtap_span *span = jtap_span_begin(meter);
    const struct jtap_domain_info *domain;

    jtap_span_update(span);
    for (size_t i = 0; (domain = jtap_meter_domain(meter, i)); i++) {
        const struct jtap_energy *energy = jtap_span_domain(span, domain->name);

        if (energy && !isnan(energy->joules) && !(energy->flags & JTAP_FLAG_ESTIMATED) &&
            (take_rails || !jt_after(domain->name, "sensor/")))
            break;
    }
    jtap_span_free(span);
    return domain;
}

static void take_model(struct jt_comparison *comparison, const struct jt_sensor *sensor)
{
    if (sensor && sensor->model_error > comparison->model_error) {
        comparison->model_error = sensor->model_error;
        comparison->model_below = sensor->model_below;
        comparison->model_watts = sensor->max_watts / JT_CURVE_HEADROOM - sensor->min_watts;
    }
}

static void take_model_of_total(struct jt_comparison *comparison, const struct jt_tree *tree)
{
    for (size_t i = 0; i < tree->total.term_count; i++) {
        const struct jt_track *track = &tree->tracks[tree->total.terms[i]];

        if (track->channel_count > 0)
            take_model(comparison, jt_channel_input(track->channels[0]).sensor);
    }
}

const char *jt_comparison_subject(const struct jt_comparison *comparison)
{
    if (jt_plan_has_region(&comparison->plan))
        return "region";
    if (comparison->plan.share)
        return "share";
    for (size_t i = 0; i < comparison->count; i++)
        if (comparison->candidates[i].origin != JT_FROM_METER)
            return comparison->candidates[i].origin == JT_FROM_JOB ? "job" : "recording";
    return "machine";
}

/* Under the one key, so that no release holds a part to a whole. */
static const char *basis_with_part(const struct jt_comparison *comparison)
{
    const struct jt_plan *plan = &comparison->plan;

    return jt_text(comparison->arena, "%s%s%s%s%s%s%s", comparison->basis.name,
                   plan->share ? ", share" : "", plan->idle ? " above " : "",
                   jt_or_empty(plan->idle), plan->region ? ", region " : "",
                   jt_or_empty(plan->region), plan->per_unit ? ", per unit" : "");
}

/* Once the basis is known. Values are printable, as a baseline keeps them. */
static int describe(struct jt_comparison *comparison, const char *host, const char *cpu)
{
    struct jt_arena *arena = comparison->arena;
    const struct jtap_domain_info *basis = &comparison->basis;
    struct jt_plan *plan = &comparison->plan;
    double usual = comparison->model_error > 0 ? ESTIMATED_PRECISION : MEASURED_PRECISION;

    /* A gate cannot pass unless the bounds leave room under its limit. */
    if (plan->precision == 0)
        plan->precision =
            jt_comparison_gates_commands(comparison) ? fmin(usual, plan->fail_above) : usual;
    comparison->setting = (struct jt_setting){
        .version = jtap_version(),
        .host = jt_text_printable(arena, jt_or_empty(host), true),
        .cpu = jt_text_printable(arena, cpu, true),
        .basis = jt_text_printable(arena, basis_with_part(comparison), true),
        .covers = jt_text_printable(arena, basis->covers ? basis->covers : "unknown", true),
        .point = jt_point_name(basis->point) ? jt_point_name(basis->point) : "unknown",
    };
    return arena->exhausted ? jt_fail_memory() : 0;
}

static const char *processors_of(struct jt_arena *arena, const char *sysroot, const char *machine)
{
    struct jt_processor *processors;
    int count = jt_cpuinfo_processors(&processors, arena, sysroot);
    struct jt_cpuinfo cpu = {0};

    jt_cpuinfo_read(&cpu, sysroot);

    const char *model = *cpu.name ? cpu.name : jt_text(arena, "%s part %#x", machine, cpu.part);

    return count > 0 ? jt_text(arena, "%d x %s", count, model) : "unknown";
}

int jt_comparison_set_up(struct jt_comparison *comparison, struct jtap_meter *meter,
                         const char *sysroot, bool total_was_chosen)
{
    const struct jtap_domain_info *total = jtap_meter_basis(meter), *measured = NULL;
    struct utsname system = {0};
    bool none = jt_equal(total->name, "none");

    if ((none && !comparison->plan.share) ||
        (jt_domain_is_estimate(total) && !total_was_chosen && !comparison->plan.share))
        measured = measured_domain(meter, none);
    if (none && !measured)
        return jt_fail(-ENODEV, "there is no energy to compare, since %s; see 'jouletap doctor'",
                       jt_basis_words(comparison->arena, total));
    comparison->basis = measured ? *measured : *total;
    comparison->left_out_estimate = measured && !none;
    comparison->plan.spare_share &= !measured; /* a share is of the total */
    if (!measured)
        take_model_of_total(comparison, jt_meter_tree(meter));
    uname(&system);
    return describe(comparison, system.nodename,
                    processors_of(comparison->arena, sysroot, system.machine));
}

int jt_comparison_adopt(struct jt_comparison *comparison, const struct jt_candidate *candidate,
                        const struct jt_domain_result *domain, const struct jt_description *run)
{
    struct jt_arena *arena = comparison->arena;
    const struct jtap_domain_info *own = &domain->info, *basis = &comparison->basis;
    struct jt_comparison model = {0};

    for (size_t i = 0; domain->energy.flags & JTAP_FLAG_ESTIMATED && i < run->input_count; i++)
        take_model(&model, run->inputs[i].sensor);
    if (!basis->name) {
        comparison->basis =
            (struct jtap_domain_info){.name = jt_text(arena, "%s", own->name),
                                      .covers = jt_text(arena, "%s", jt_or_empty(own->covers)),
                                      .method = own->method,
                                      .point = own->point};
        comparison->model_error = model.model_error;
        comparison->model_below = model.model_below;
        comparison->model_watts = model.model_watts;
        return describe(comparison, run->host, "unknown");
    }
    if (!jt_equal(own->name, basis->name))
        return jt_fail(-EINVAL,
                       "'%.200s' has the basis '%.60s', and another run '%.60s', which do not "
                       "compare; --total takes a domain that all have",
                       candidate->command, own->name, basis->name);
    /* A difference leaves out the model's error only because that is common to both. */
    if (fabs(model.model_error - comparison->model_error) > 1e-6)
        return jt_fail(-EINVAL, "'%.200s' and another run were estimated by different models",
                       candidate->command);
    if (!jt_equal(jt_or_empty(own->covers), jt_or_empty(basis->covers)) ||
        own->point != basis->point)
        jt_comparison_note(comparison, "basis", candidate,
                           jt_text(arena, "it is measured as %s, and another run as %s",
                                   jt_basis_words(arena, own), jt_basis_words(arena, basis)));
    return 0;
}
