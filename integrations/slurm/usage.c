#include "usage.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "library/model/energy.h"
#include "output/number.h"

#include <math.h>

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

const char *jt_gauge_finish(struct jt_usage_meter *gauge, const char *host, struct jt_usage *usage)
{
    const struct jtap_energy *total =
        jtap_span_update(gauge->span) == 0 ? jtap_span_total(gauge->span) : NULL;
    const char *trouble = NULL;

    if (!total) {
        trouble = "jouletap serve was not running, or had no sensor";
    } else if (isnan(total->joules) || !jt_is_covered(total->coverage, JT_WITH_NOTICE)) {
        trouble = "jouletap serve or a sensor failed for much of the time";
    } else {
        struct jt_summary node = {.host = host,
                                  .seconds = total->seconds,
                                  .total = {*jtap_meter_basis(gauge->meter), *total}};

        if (gauge->tracker)
            node.attribution = jt_tracker_settle(gauge->tracker, total->joules);
        node.attribution.crowded |= gauge->crowded;
        if (!jt_usage_add(usage, &node) || !jt_usage_close(usage))
            trouble = JT_NO_MEMORY;
    }
    jt_tracker_free(gauge->tracker);
    jtap_span_free(gauge->span);
    jtap_meter_close(gauge->meter);
    *gauge = (struct jt_usage_meter){0};
    return trouble;
}

/* Until the close, `result` holds what a sum leaves out: the time, the peak and the share. */
bool jt_usage_add(struct jt_usage *usage, const struct jt_summary *node)
{
    struct jt_summary *result = &usage->result;
    struct jt_attribution *share = &result->attribution;
    double *peak_watts = &result->total.energy.peak_watts;
    bool first = usage->nodes == 0;

    if (first && !(usage->sum = jt_sum_new()))
        return false;
    jt_sum_add(usage->sum, node);
    usage->nodes++;
    result->seconds = JT_MAX(result->seconds, node->seconds);
    if (first || isnan(*peak_watts) || node->total.energy.peak_watts > *peak_watts) {
        *peak_watts = node->total.energy.peak_watts;
        result->host = jt_text(&usage->arena, "%s", node->host);
    }
    share->known = node->attribution.known && (first || share->known);
    share->joules += node->attribution.joules;
    share->crowded |= node->attribution.crowded;
    share->includes_idle |= node->attribution.includes_idle;
    return true;
}

bool jt_usage_close(struct jt_usage *usage)
{
    struct jt_summary *result = &usage->result, kept = *result;
    unsigned flags = usage->nodes < usage->nodes_expected ? JTAP_FLAG_PARTIAL : 0;
    bool whole = usage->sum && jt_sum_close(usage->sum, kept.seconds, flags, result) == 0;

    result->host = kept.host;
    result->total.energy.peak_watts = kept.total.energy.peak_watts;
    result->attribution = kept.attribution;
    return whole;
}

void jt_usage_free(struct jt_usage *usage)
{
    jt_sum_free(usage->sum);
    jt_arena_free(&usage->arena);
    *usage = (struct jt_usage){0};
}

/* ---- Words, in ASCII: nothing tells what the reader's terminal can show ---------------------- */

const char *jt_usage_place(struct jt_arena *arena, const struct jt_usage *usage)
{
    if (usage->nodes < usage->nodes_expected)
        return jt_text(arena, "%u of %u nodes", usage->nodes, usage->nodes_expected);
    if (usage->nodes > 1)
        return jt_text(arena, "%u nodes", usage->nodes);
    return jt_text_printable(arena, usage->result.host, false);
}

/* The bound sets the last digit. */
static const char *quantity(struct jt_arena *arena, double value, double bound, const char *unit)
{
    struct jt_prefix prefix = jt_prefix_for(value);

    return jt_text(arena, "%s %s%s",
                   jt_number_within(arena, value / prefix.factor, bound / prefix.factor, DIGITS),
                   prefix.symbol, unit);
}

static const char *energy_words(struct jt_arena *arena, const struct jtap_energy *total)
{
    struct jt_prefix prefix = jt_prefix_for(total->joules);
    struct jt_amount joules = jt_amount_times(jt_amount_of(total), 1 / prefix.factor);

    if (isnan(total->plus_minus))
        return quantity(arena, total->joules, NAN, "J");
    return jt_text(arena, "%s %sJ", jt_number_amount(arena, joules, DIGITS, "+/-"), prefix.symbol);
}

static const char *peak_words(struct jt_arena *arena, const struct jt_usage *usage)
{
    double peak_watts = usage->result.total.energy.peak_watts;

    if (isnan(peak_watts))
        return "";

    const char *watts = quantity(arena, peak_watts, peak_watts / 100, "W");

    if (usage->nodes_expected <= 1)
        return jt_text(arena, ", peak %s", watts);
    return jt_text(arena, ", peak %s on %s", watts,
                   jt_text_printable(arena, usage->result.host, false));
}

const char *jt_usage_figures(struct jt_arena *arena, const struct jt_usage *usage)
{
    const struct jtap_energy *total = &usage->result.total.energy;
    const char *basis = jt_basis_words(arena, &usage->result.total.info);
    const char *remarks = jt_text_join(arena, jt_text_printable(arena, basis, false), "; ",
                                       jt_flag_names(arena, total->flags));

    return jt_text(arena, "%s in %s, mean %s%s%s", energy_words(arena, total),
                   jt_number_seconds(arena, total->seconds, 3),
                   quantity(arena, total->watts, total->watts / 100, "W"), peak_words(arena, usage),
                   *remarks ? jt_text(arena, " (%s)", remarks) : "");
}

const char *jt_usage_share(struct jt_arena *arena, const struct jt_usage *usage)
{
    const struct jt_attribution *share = &usage->result.attribution;
    double joules = usage->result.total.energy.joules;
    struct jt_prefix prefix = jt_prefix_for(joules);

    if (!share->crowded)
        return NULL;
    if (!share->known)
        return "unknown";
    return jt_text(arena, "~%s %sJ (%.0f %%), modelled from CPU and GPU time%s",
                   jt_number_within(arena, share->joules / prefix.factor,
                                    joules / prefix.factor / 100, DIGITS),
                   prefix.symbol, joules > 0 ? 100 * share->joules / joules : 0,
                   share->includes_idle ? ", with idle power" : "");
}
