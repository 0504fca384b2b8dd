#include "usage.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "output/number.h"

#include <math.h>
#include <stdio.h>

#define DIGITS 4

size_t jt_gauge_start(struct jt_usage_meter *gauge, struct jt_slurm_node node,
                      const struct jt_target *targets, size_t count)
{
    const char *sysroot = node.sysroot ? node.sysroot : "";
    size_t chosen = 0;

    *gauge = (struct jt_usage_meter){.meter = jt_node_open(node)};
    if (!gauge->meter)
        return count;
    while (chosen < count &&
           !(gauge->tracker = jt_tracker_start(gauge->meter, &targets[chosen], sysroot, NULL)))
        chosen++;
    gauge->span = jtap_span_begin(gauge->meter);
    return chosen;
}

static void fill_in(struct jt_usage *usage, struct jt_usage_meter *gauge,
                    const struct jtap_energy *total)
{
    struct jt_attribution share = {0};
    struct jt_arena arena = {0};

    if (gauge->tracker)
        share = jt_tracker_settle(gauge->tracker, total->joules);
    usage->joules = total->joules;
    usage->plus_minus = total->plus_minus;
    usage->skew = total->skew;
    usage->seconds = total->seconds;
    usage->watts = total->watts;
    usage->peak_watts = total->peak_watts;
    usage->share_joules = share.known ? share.joules : NAN;
    usage->nodes = 1;
    usage->flags = total->flags;
    usage->shared |= share.crowded;
    usage->includes_idle = share.includes_idle;
    snprintf(usage->basis, sizeof usage->basis, "%s",
             jt_basis_words(&arena, jtap_meter_basis(gauge->meter)));
    jt_arena_free(&arena);
}

const char *jt_gauge_finish(struct jt_usage_meter *gauge, struct jt_usage *usage)
{
    const struct jtap_energy *total =
        jtap_span_update(gauge->span) == 0 ? jtap_span_total(gauge->span) : NULL;
    const char *trouble = NULL;

    if (!total)
        trouble = "jouletap serve was not running, or had no sensor";
    else if (isnan(total->joules) || !jt_is_covered(total->coverage))
        trouble = "jouletap serve or a sensor failed for much of the time";
    else
        fill_in(usage, gauge, total);
    jt_tracker_free(gauge->tracker);
    jtap_span_free(gauge->span);
    jtap_meter_close(gauge->meter);
    *gauge = (struct jt_usage_meter){0};
    return trouble;
}

void jt_usage_add(struct jt_usage *sum, const struct jt_usage *usage)
{
    sum->joules += usage->joules;
    sum->plus_minus += usage->plus_minus;
    sum->skew += usage->skew;
    sum->seconds = JT_MAX(sum->seconds, usage->seconds);
    sum->watts = sum->joules / sum->seconds;
    sum->share_joules += usage->share_joules;
    sum->nodes += usage->nodes;
    sum->flags |= usage->flags;
    sum->shared |= usage->shared;
    sum->includes_idle |= usage->includes_idle;
    if (isnan(sum->peak_watts) || usage->peak_watts > sum->peak_watts) {
        sum->peak_watts = usage->peak_watts;
        memcpy(sum->node, usage->node, sizeof sum->node);
    }
    if (!jt_equal(sum->basis, usage->basis))
        snprintf(sum->basis, sizeof sum->basis, "mixed bases");
}

/* ---- Words, in ASCII: nothing tells what the reader's terminal can show ---------------------- */

const char *jt_usage_place(struct jt_arena *arena, const struct jt_usage *usage)
{
    if (usage->nodes < usage->nodes_expected)
        return jt_text(arena, "%u of %u nodes", usage->nodes, usage->nodes_expected);
    if (usage->nodes > 1)
        return jt_text(arena, "%u nodes", usage->nodes);
    return jt_text_printable(arena, usage->node, false);
}

/* The bound sets the last digit. */
static const char *quantity(struct jt_arena *arena, double value, double bound, const char *unit)
{
    struct jt_prefix prefix = jt_prefix_for(value);

    return jt_text(arena, "%s %s%s",
                   jt_number_within(arena, value / prefix.factor, bound / prefix.factor, DIGITS),
                   prefix.symbol, unit);
}

static const char *energy_words(struct jt_arena *arena, const struct jt_usage *usage)
{
    struct jt_amount joules = {usage->joules, usage->plus_minus, usage->skew};
    struct jt_prefix prefix = jt_prefix_for(usage->joules);

    if (isnan(usage->plus_minus))
        return quantity(arena, usage->joules, NAN, "J");
    return jt_text(
        arena, "%s %sJ",
        jt_number_amount(arena, jt_amount_times(joules, 1 / prefix.factor), DIGITS, "+/-"),
        prefix.symbol);
}

static const char *peak_words(struct jt_arena *arena, const struct jt_usage *usage)
{
    if (isnan(usage->peak_watts))
        return "";

    const char *watts = quantity(arena, usage->peak_watts, usage->peak_watts / 100, "W");

    if (usage->nodes_expected <= 1)
        return jt_text(arena, ", peak %s", watts);
    return jt_text(arena, ", peak %s on %s", watts, jt_text_printable(arena, usage->node, false));
}

const char *jt_usage_figures(struct jt_arena *arena, const struct jt_usage *usage)
{
    unsigned flags = usage->flags | (usage->nodes < usage->nodes_expected ? JTAP_FLAG_PARTIAL : 0U);
    const char *remarks = jt_text_join(arena, jt_text_printable(arena, usage->basis, false), "; ",
                                       jt_flag_names(arena, flags));

    return jt_text(arena, "%s in %s, mean %s%s%s", energy_words(arena, usage),
                   jt_number_seconds(arena, usage->seconds, 3),
                   quantity(arena, usage->watts, usage->watts / 100, "W"), peak_words(arena, usage),
                   *remarks ? jt_text(arena, " (%s)", remarks) : "");
}

const char *jt_usage_share(struct jt_arena *arena, const struct jt_usage *usage)
{
    if (!usage->shared)
        return NULL;
    if (isnan(usage->share_joules))
        return "unknown";

    struct jt_prefix prefix = jt_prefix_for(usage->joules);

    return jt_text(arena, "~%s %sJ (%.0f %%), modelled from CPU and GPU time%s",
                   jt_number_within(arena, usage->share_joules / prefix.factor,
                                    usage->joules / prefix.factor / 100, DIGITS),
                   prefix.symbol, usage->joules > 0 ? 100 * usage->share_joules / usage->joules : 0,
                   usage->includes_idle ? ", with idle power" : "");
}
