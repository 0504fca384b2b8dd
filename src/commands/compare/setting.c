/* What a comparison stands on. */
#include "analysis/words.h"
#include "commands/compare/rounds.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/meter/observer.h"
#include "library/sources/common/cpuinfo.h"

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

static void take_model_error(struct jt_comparison *comparison, struct jtap_meter *meter)
{
    const struct jt_tree *tree = jt_meter_tree(meter);

    for (size_t i = 0; i < tree->total.term_count; i++) {
        const struct jt_track *track = &tree->tracks[tree->total.terms[i]];
        const struct jt_sensor *sensor =
            track->channel_count > 0 ? jt_channel_input(track->channels[0]).sensor : NULL;

        if (sensor && sensor->model_error > comparison->model_error) {
            comparison->model_error = sensor->model_error;
            comparison->model_below = sensor->model_below;
        }
    }
}

/* Values are printable, as a baseline keeps them. */
static void describe(struct jt_comparison *comparison, const char *sysroot)
{
    struct jt_arena *arena = comparison->arena;
    const struct jtap_domain_info *basis = &comparison->basis;
    struct jt_processor *processors;
    int count = jt_cpuinfo_processors(&processors, arena, sysroot);
    struct jt_cpuinfo cpu = {0};
    struct utsname system = {0};

    uname(&system);
    jt_cpuinfo_read(&cpu, sysroot);

    const char *model =
        *cpu.name ? cpu.name : jt_text(arena, "%s part %#x", system.machine, cpu.part);

    comparison->setting = (struct jt_setting){
        .version = jtap_version(),
        .host = jt_text_printable(arena, system.nodename, true),
        .cpu = count > 0 ? jt_text_printable(arena, jt_text(arena, "%d x %s", count, model), true)
                         : "unknown",
        .basis = jt_text_printable(arena, basis->name, true),
        .covers = jt_text_printable(arena, basis->covers ? basis->covers : "unknown", true),
        .point = jt_point_name(basis->point) ? jt_point_name(basis->point) : "unknown",
    };
}

int jt_comparison_set_up(struct jt_comparison *comparison, struct jtap_meter *meter,
                         const char *sysroot, bool total_was_chosen)
{
    const struct jtap_domain_info *total = jtap_meter_basis(meter), *measured = NULL;
    bool none = jt_equal(total->name, "none");

    if (none || (jt_domain_is_estimate(total) && !total_was_chosen))
        measured = measured_domain(meter, none);
    if (none && !measured)
        return jt_fail(-ENODEV, "there is no energy to compare, since %s; see 'jouletap doctor'",
                       jt_basis_words(comparison->arena, total));
    comparison->basis = measured ? *measured : *total;
    comparison->left_out_estimate = measured && !none;
    if (!measured)
        take_model_error(comparison, meter);
    if (comparison->plan.precision == 0)
        comparison->plan.precision =
            comparison->model_error > 0 ? ESTIMATED_PRECISION : MEASURED_PRECISION;
    describe(comparison, sysroot);
    return comparison->arena->exhausted ? jt_fail_memory() : 0;
}
