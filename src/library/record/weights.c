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
}
