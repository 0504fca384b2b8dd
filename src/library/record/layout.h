/* How each thing is laid out within a chunk. Every function both writes and reads: see wire.h. */
#ifndef JT_RECORD_LAYOUT_H
#define JT_RECORD_LAYOUT_H

#include "library/record/recording.h"
#include "library/record/wire.h"

/* ---- layout.c ------------------------------------------------------------------------------- */

/* Reading leaves the inputs without accumulators. */
void jt_wire_description(struct jt_wire *wire, struct jt_description *description);

/* The end of the description's chunk, whose fields a file need not have. */
void jt_wire_job(struct jt_wire *wire, struct jt_description *description);

void jt_wire_edge(struct jt_wire *wire, struct jt_edge *edge, const struct jt_tree *tree);

/* Reading sets the relay's fallback to one of the description's inputs. */
void jt_wire_handover(struct jt_wire *wire, const struct jt_description *description, size_t track,
                      struct jt_relay *relay);

/* Also the stretch's end and peaks, and all handovers. */
void jt_wire_closing(struct jt_wire *wire, const struct jt_description *description,
                     struct jt_closing *closing, struct jt_stretch *stretch,
                     struct jt_relay *relays);

/* The index of a track's best channel among the inputs; for `track_count`, of the first series. */
size_t jt_first_input(const struct jt_tree *tree, size_t track);

/* The records of a chunk of marks. Each starts with its tag. */
enum jt_mark_tag {
    JT_TAG_NAME = 1,
    JT_TAG_CHARGE,
    JT_TAG_EVENT,
    JT_TAG_TROUBLE,
    JT_TAG_FITTED,
};

struct jt_recorded_level {
    int64_t at_ns;
    size_t series;
    double value;
};

struct jt_trouble_count {
    unsigned kind;
    uint64_t count;
    const char *example;
};

void jt_wire_name(struct jt_wire *wire, uint32_t *region, struct jt_region_name *name);
void jt_wire_trouble(struct jt_wire *wire, struct jt_trouble_count *trouble);

/*
 * Each of these is stored as a change from the chunk's previous one, and keeps `previous` up to
 * date. That starts zeroed. To read a charge, give it arrays.
 */
void jt_wire_level(struct jt_wire *wire, struct jt_recorded_level *level, int64_t *previous_ns);
void jt_wire_charge(struct jt_wire *wire, struct jt_charge *charge, int64_t *previous_ns,
                    size_t track_count);
void jt_wire_event(struct jt_wire *wire, struct jt_trace_event *event,
                   struct jt_trace_event *previous);

/* ---- tally.c -------------------------------------------------------------------------------- */

/* A bit for each recorded field in which the two differ. */
unsigned jt_differing_fields(const struct jt_accumulator *a, const struct jt_accumulator *b);

/* The bits, then those fields. Writing takes `fields`; reading leaves the other fields alone. */
void jt_wire_fields(struct jt_wire *wire, struct jt_accumulator *accumulator, unsigned fields,
                    int64_t near_ns);

void jt_wire_tally(struct jt_wire *wire, struct jt_tally *tally, int64_t near_ns);

#endif
