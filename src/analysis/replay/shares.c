#include "analysis/replay/shares.h"

#include "library/model/charge.h"

/*
 * The Space-Saving method: a newcomer takes the slot with the lowest claim, and inherits that
 * claim, so that the next newcomer does not oust it before it can show its size.
 */
struct bin_slot {
    uint32_t region;
    double ns;    /* since it took the slot, so never too much */
    double claim; /* 0 in a free slot */
};

struct jt_share_bin {
    struct bin_slot slots[JT_SHARES_PER_BIN];
    double all_ns;
};

bool jt_shares_init(struct jt_region_bins *shares, struct jt_arena *arena, size_t most_bins)
{
    size_t capacity = JT_MAX(most_bins / 2, 1) * 2;

    *shares = (struct jt_region_bins){{.capacity = capacity},
                                      jt_arena_alloc(arena, capacity * sizeof *shares->bins)};
    return shares->bins;
}

static void offer(struct jt_share_bin *bin, struct bin_slot offered)
{
    struct bin_slot *lowest = bin->slots;

    for (struct bin_slot *slot = bin->slots; slot < bin->slots + JT_SHARES_PER_BIN; slot++) {
        if (slot->region == offered.region) {
            slot->ns += offered.ns;
            slot->claim += offered.claim;
            return;
        }
        if (slot->claim < lowest->claim)
            lowest = slot;
    }
    offered.claim += lowest->claim;
    *lowest = offered;
}

static void join_pairs(struct jt_region_bins *shares)
{
    size_t half = shares->axis.capacity / 2;

    for (size_t bin = 0; bin < half; bin++) {
        struct jt_share_bin joined = shares->bins[2 * bin];
        const struct jt_share_bin *second = &shares->bins[2 * bin + 1];

        for (size_t i = 0; i < JT_SHARES_PER_BIN; i++)
            if (second->slots[i].claim > 0)
                offer(&joined, second->slots[i]);
        joined.all_ns += second->all_ns;
        shares->bins[bin] = joined;
    }
    memset(shares->bins + half, 0, half * sizeof *shares->bins);
}

void jt_shares_add(struct jt_region_bins *shares, int64_t from_ns, int64_t to_ns, uint32_t region,
                   int64_t self_ns)
{
    struct jt_axis *axis = &shares->axis;
    struct jt_extent extent;

    if (self_ns <= 0 || !jt_axis_place(axis, from_ns, to_ns, &extent))
        return;
    while (jt_axis_outgrown(axis, extent))
        join_pairs(shares);

    size_t last = jt_axis_bin(axis, extent.to_ns - 1);
    double density = (double)self_ns / (double)(to_ns - from_ns);

    for (size_t bin = jt_axis_bin(axis, extent.from_ns); bin <= last; bin++) {
        double ns = density * (double)jt_axis_overlap(axis, bin, extent);

        offer(&shares->bins[bin], (struct bin_slot){region, ns, ns});
        shares->bins[bin].all_ns += ns;
    }
}

size_t jt_shares_of_bin(const struct jt_region_bins *shares, size_t bin, double least,
                        struct jt_time_share result[JT_SHARES_PER_BIN + 1])
{
    const struct jt_axis *axis = &shares->axis;
    const struct jt_share_bin *found = &shares->bins[bin];
    double bin_ns = (double)jt_axis_overlap(axis, bin, (struct jt_extent){0, axis->length_ns});
    double whole_ns = JT_MAX(found->all_ns, bin_ns), rest = found->all_ns / whole_ns;
    size_t count = 0;

    for (size_t i = 0; i < JT_SHARES_PER_BIN; i++) {
        double part = found->slots[i].ns / whole_ns;

        if (part > 0 && part >= least) {
            result[count++] = (struct jt_time_share){found->slots[i].region, part};
            rest -= part;
        }
    }
    if (rest >= least)
        result[count++] = (struct jt_time_share){JT_NO_REGION, rest};
    return count;
}
