#include "analysis/timeline.h"

#include <math.h>

/* A zeroed one is empty. The strands of one time lie side by side. */
struct jt_bin {
    double amount;
    double peak; /* per nanosecond */
    int64_t measured_ns;
};

bool jt_timeline_init(struct jt_timeline *timeline, struct jt_arena *arena,
                      const struct jt_strand *strands, size_t strand_count, size_t most_bins)
{
    size_t capacity = JT_MAX(most_bins / 2, 1) * 2;

    *timeline = (struct jt_timeline){
        .axis = {.capacity = capacity},
        .strands = jt_arena_keep(arena, strands, strand_count * sizeof *strands),
        .strand_count = strand_count,
        .bins = jt_arena_alloc(arena, capacity * strand_count * sizeof(struct jt_bin)),
    };
    return timeline->strands && timeline->bins;
}

static struct jt_bin joined(struct jt_bin a, struct jt_bin b)
{
    return (struct jt_bin){a.amount + b.amount, JT_MAX(a.peak, b.peak),
                           a.measured_ns + b.measured_ns};
}

static void join_pairs(struct jt_timeline *timeline)
{
    size_t width = timeline->strand_count, half = timeline->axis.capacity / 2;
    struct jt_bin *bins = timeline->bins;

    for (size_t bin = 0; bin < half; bin++)
        for (size_t i = 0; i < width; i++)
            bins[bin * width + i] =
                joined(bins[2 * bin * width + i], bins[(2 * bin + 1) * width + i]);
    memset(bins + half * width, 0, half * width * sizeof *bins);
}

static void add_to_bin(const struct jt_timeline *timeline, size_t index, const double *amounts,
                       int64_t step_ns, int64_t overlap_ns)
{
    struct jt_bin *bin = timeline->bins + index * timeline->strand_count;
    double part = overlap_ns == step_ns ? 1 : (double)overlap_ns / (double)step_ns;

    for (size_t i = 0; i < timeline->strand_count; i++, bin++) {
        double amount = amounts[timeline->strands[i].index];
        double longest_ns = (double)step_ns + (double)timeline->strands[i].blur_ns;

        if (JT_UNLIKELY(!isfinite(amount)))
            continue;
        bin->amount += part * amount;
        bin->measured_ns += overlap_ns;
        /* Compared so that only a new peak costs a division. */
        if (JT_UNLIKELY(amount > bin->peak * longest_ns))
            bin->peak = amount / longest_ns;
    }
}

void jt_timeline_add(struct jt_timeline *timeline, int64_t from_ns, int64_t to_ns,
                     const double *amounts)
{
    struct jt_axis *axis = &timeline->axis;
    struct jt_extent step;

    if (!jt_axis_place(axis, from_ns, to_ns, &step) || step.from_ns < axis->length_ns)
        return;
    while (jt_axis_outgrown(axis, step))
        join_pairs(timeline);
    timeline->longest_step_ns = JT_MAX(timeline->longest_step_ns, step.to_ns - step.from_ns);

    size_t last = jt_axis_bin(axis, step.to_ns - 1);

    for (size_t bin = jt_axis_bin(axis, step.from_ns); bin <= last; bin++)
        add_to_bin(timeline, bin, amounts, to_ns - from_ns, jt_axis_overlap(axis, bin, step));
}

struct jt_rate jt_timeline_rate(const struct jt_timeline *timeline, size_t strand, size_t first,
                                size_t end)
{
    const struct jt_axis *axis = &timeline->axis;
    struct jt_bin sum = {0};
    int64_t length_ns = 0;

    for (size_t bin = first; bin < end; bin++) {
        sum = joined(sum, timeline->bins[bin * timeline->strand_count + strand]);
        length_ns += jt_axis_overlap(axis, bin, (struct jt_extent){0, axis->length_ns});
    }
    if (sum.measured_ns == 0)
        return (struct jt_rate){NAN, NAN, 0};

    double mean = sum.amount / (double)sum.measured_ns;

    return (struct jt_rate){1e9 * mean, 1e9 * JT_MAX(sum.peak, mean),
                            (double)sum.measured_ns / (double)length_ns};
}
