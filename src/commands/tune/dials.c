#include "commands/tune/dials.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "library/model/parts.h"

#define PEAK_OVER_MEAN 2.0 /* a cap above this times the mean draw would seldom bite */
#define FLOOR 0.2          /* of the highest rung */

/* What each kind slows, as bits that are shifted for each device. */
enum {
    CORES = 1,
    UNCORE = 2,
    GPU = 4,
    PART_BITS = 3,
    DEVICES_TOLD_APART = 10
};

static const unsigned parts_of[JT_LIMIT_KINDS] = {
    [JT_LIMIT_CPU] = CORES | UNCORE,  [JT_LIMIT_CPU_CLOCK] = CORES,
    [JT_LIMIT_UNCORE_CLOCK] = UNCORE, [JT_LIMIT_GPU] = GPU,
    [JT_LIMIT_GPU_CLOCK] = GPU,       [JT_LIMIT_NODE] = ~0U};

/* Firmware often leaves a CPU's cap far above anything that it draws. */
static double top_of(const struct jt_control *control)
{
    return control->found.kind == JT_LIMIT_CPU ? fmin(control->highest, control->usual)
                                               : control->highest;
}

static double round_step(double least)
{
    static const double factors[] = {2, 2.5, 2};
    double step = 1;

    for (size_t i = 0; step < least; i++)
        step *= factors[i % JT_COUNT(factors)];
    return step;
}

/* Round values below `top`, and last the lowest that the driver takes, if that is near. */
static void set_rungs(struct jt_dial *dial, double top)
{
    const struct jt_control *control = dial->controls[0];
    double bottom = ceil(fmax(control->lowest, FLOOR * top));
    double step = round_step(fmax((top - bottom) / (JT_MOST_RUNGS - 1), control->step));
    size_t rungs = 0;

    for (int64_t i = (int64_t)ceil(top / step) - 1; (double)i * step >= bottom; i--)
        dial->values[++rungs] = (double)i * step;
    if (bottom < top_of(control) &&
        (rungs == 0 || (control->lowest >= FLOOR * top && dial->values[rungs] > bottom)))
        dial->values[++rungs] = bottom;
    dial->ladder.rungs = rungs;
}

static void leave_out(struct jt_dials *dials, const char *name, const char *why)
{
    const char *text = jt_text(dials->arena, "%s: %s", name, why);

    if (!strstr(dials->left_out, text))
        dials->left_out = jt_text_join(dials->arena, dials->left_out, "; ", text);
}

/* Why the total would not show what the control does, or NULL. A chosen meter is believed. */
static const char *why_unseen(struct jt_arena *arena, const struct jt_control *control,
                              const struct jtap_domain_info *basis)
{
    const char *domain = jt_limit_domain(arena, control->found);
    bool estimated = jt_domain_is_estimate(basis), is_gpu = parts_of[control->found.kind] == GPU;

    if (estimated && !is_gpu)
        return "the host's energy is only estimated, and the estimate does not see limits";
    if ((estimated || jt_parts_overlap(JT_COMPONENTS, basis->covers)) &&
        control->found.kind != JT_LIMIT_NODE && !jt_parts_overlap(basis->covers, domain))
        return "its energy is not in the total";
    return NULL;
}

static void add_control(struct jt_dials *dials, const struct jt_control *control)
{
    struct jt_dial *dial = dials->of;
    struct jt_limit found = control->found;

    while (dial < dials->of + dials->count && (dial->controls[0]->found.kind != found.kind ||
                                               top_of(dial->controls[0]) != top_of(control) ||
                                               dial->controls[0]->lowest != control->lowest))
        dial++;
    if (dial == dials->of + JT_MOST_LADDERS) {
        leave_out(dials, jt_limit_name(dials->arena, found), "too many controls differ");
        return;
    }
    if (!JT_APPEND(dials->arena, dial->controls, dial->count, control))
        return;
    dials->count += dial->count == 1;
    dial->name = jt_text_join(dials->arena, jt_or_empty(dial->name), " ",
                              jt_limit_name(dials->arena, found));
    dial->ladder.parts |= parts_of[found.kind]
                          << PART_BITS * (JT_MAX(found.device, 0) % DEVICES_TOLD_APART);
}

void jt_dials_choose(struct jt_dials *dials, const struct jt_control *controls, size_t count,
                     unsigned named, const struct jtap_domain_info *basis)
{
    size_t devices[JT_LIMIT_KINDS] = {0};

    dials->left_out = "";
    for (size_t index = 0; index < count; index++) {
        const struct jt_control *control = &controls[index];
        enum jt_limit_kind kind = control->found.kind;

        if (control->others || (named ? !(named & 1U << kind) : control->blind))
            continue;

        const char *why =
            control->refusal ? control->refusal : why_unseen(dials->arena, control, basis);

        devices[kind]++;
        if (why)
            leave_out(dials, jt_limit_kind_name(kind), why);
        else
            add_control(dials, control);
    }
    for (enum jt_limit_kind kind = 0; kind < JT_LIMIT_KINDS; kind++)
        if (named & 1U << kind && devices[kind] == 0)
            leave_out(dials, jt_limit_kind_name(kind), "no device of this job has it");
    for (size_t i = dials->count; i-- > 0;) {
        struct jt_dial *dial = &dials->of[i];
        enum jt_limit_kind kind = dial->controls[0]->found.kind;

        dial->is_each = dial->count == devices[kind];
        if (dial->is_each)
            dial->name = jt_limit_kind_name(kind);
        set_rungs(dial, top_of(dial->controls[0]));
        if (dial->ladder.rungs == 0)
            jt_dials_drop(dials, i, "it is at its lowest already");
    }
}

void jt_dials_drop(struct jt_dials *dials, size_t index, const char *why)
{
    struct jt_dial *dial = &dials->of[index];

    leave_out(dials, dial->name, why);
    memmove(dial, dial + 1, (--dials->count - index) * sizeof *dial);
}

void jt_dials_narrow(struct jt_dials *dials, struct jtap_span *span)
{
    for (struct jt_dial *dial = dials->of; dial < dials->of + dials->count; dial++) {
        double watts = 0;

        for (size_t i = 0; i < dial->count; i++) {
            const struct jtap_energy *drawn =
                jtap_span_domain(span, jt_limit_domain(dials->arena, dial->controls[i]->found));

            watts = fmax(watts, drawn && drawn->watts > 0 ? drawn->watts : (double)INFINITY);
        }
        if (!jt_limit_is_clock(dial->controls[0]->found.kind))
            set_rungs(dial, fmin(top_of(dial->controls[0]), PEAK_OVER_MEAN * watts));
    }
}

struct jt_limit *jt_dials_limits(const struct jt_dials *dials, struct jt_rungs rungs, size_t *count)
{
    struct jt_limit *limits = NULL;

    *count = 0;
    for (size_t i = 0; i < dials->count; i++) {
        const struct jt_dial *dial = &dials->of[i];

        for (size_t k = 0; rungs.of[i] && k < (dial->is_each ? 1 : dial->count); k++) {
            struct jt_limit found = dial->controls[k]->found;

            JT_APPEND(dials->arena, limits, *count,
                      {found.kind, dial->is_each ? JT_EACH_DEVICE : found.device,
                       dial->values[rungs.of[i]]});
        }
    }
    return limits;
}
