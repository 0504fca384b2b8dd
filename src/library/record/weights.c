#include "library/record/weights.h"

#include "library/record/recording.h"

static void wire_active_region(struct jt_wire *wire, struct jt_active_region *active)
{
    bool has_work = active->use.work != 0;

    JT_WIRE_FIELD(wire, active->region, JT_RECORDED_REGIONS_MAX);
    JT_WIRE_FIELD(wire, active->use.calls, INT64_MAX);
    jt_wire_time(wire, &active->use.self_ns);
    jt_wire_time(wire, &active->open_ns);
    JT_WIRE_FIELD(wire, has_work, 1);
    if (has_work)
        jt_wire_double(wire, &active->use.work);
}

/* One that goes on in the same view and region says neither again. */
static void wire_turns(struct jt_wire *wire, struct jt_turns *turns, size_t further_views)
{
    JT_WIRE_ARRAY(wire, turns->list, turns->count, UINT32_MAX);
    if (turns->count)
        JT_WIRE_FIELD(wire, turns->slices, JT_SLICES_MAX);

    struct jt_region_turn last = {0};

    for (size_t i = 0; i < turns->count; i++) {
        struct jt_region_turn turn = turns->list[i];
        bool anew = turn.view != last.view || turn.region != last.region;
        uint64_t head =
            jt_wire_number(wire, 2 * (turn.from - (anew ? 0 : last.to)) + anew, 2 * JT_SLICES_MAX);

        if (head & 1) {
            last.view = (uint32_t)jt_wire_number(wire, turn.view, further_views);
            last.region = (uint32_t)jt_wire_number(wire, turn.region, JT_RECORDED_REGIONS_MAX);
            last.to = 0;
        }
        last.from = last.to + (uint32_t)(head / 2);
        last.to = last.from + (uint32_t)jt_wire_number(wire, turn.to - turn.from, JT_SLICES_MAX);
        last.level = (uint32_t)jt_wire_number(wire, turn.level, UINT32_MAX);
        if (jt_wire_require(wire, last.from < last.to && last.to <= turns->slices) &&
            jt_wire_reads(wire))
            turns->list[i] = last;
    }
}

void jt_wire_weights(struct jt_wire *wire, struct jt_weights *weights, int64_t *previous_ns,
                     size_t track_count)
{
    jt_wire_time_near(wire, &weights->from_ns, *previous_ns);
    jt_wire_time_near(wire, &weights->to_ns, weights->from_ns);
    jt_wire_require(wire, weights->from_ns <= weights->to_ns);
    *previous_ns = weights->to_ns;
    JT_WIRE_FIELD(wire, weights->at_edge, 1);
    JT_WIRE_ARRAY(wire, weights->regions, weights->region_count, JT_RECORDED_REGIONS_MAX + 1);
    for (size_t i = 0; i < weights->region_count; i++)
        wire_active_region(wire, &weights->regions[i]);
    JT_WIRE_ARRAY(wire, weights->view_tracks, weights->further_views, track_count);
    for (size_t i = 0; i < weights->further_views; i++)
        JT_WIRE_FIELD(wire, weights->view_tracks[i], track_count - 1);

    size_t wanted = weights->region_count * (1 + weights->further_views), count = wanted;

    JT_WIRE_ARRAY(wire, weights->weights, count, wanted);
    for (size_t i = 0; jt_wire_require(wire, count == wanted) && i < count; i++) {
        struct jt_region_weight *weight = &weights->weights[i];

        jt_wire_float(wire, &weight->own);
        jt_wire_float(wire, &weight->whole);
        jt_wire_require(wire, weight->own >= 0 && weight->own <= 1 && weight->whole >= 0 &&
                                  weight->whole <= 1);
    }
    wire_turns(wire, &weights->turns, weights->further_views);
}

static void wire_figure(struct jt_wire *wire, struct jt_fit_figure *figure)
{
    jt_wire_double(wire, &figure->joules);
    jt_wire_double(wire, &figure->plus_minus);
    JT_WIRE_FIELD(wire, figure->separation, JT_UNSTEADY_POWER);
}

void jt_wire_fitted(struct jt_wire *wire, struct jt_fitted *fitted, size_t track_count)
{
    uint32_t region = (uint32_t)jt_wire_number(wire, fitted->region + 1, JT_RECORDED_REGIONS_MAX);

    if (jt_wire_reads(wire))
        fitted->region = region - 1;
    JT_WIRE_FIELD(wire, fitted->track, UINT32_MAX);
    jt_wire_require(wire, fitted->track < track_count);
    wire_figure(wire, &fitted->part.own);
    wire_figure(wire, &fitted->part.whole);
}
