/*
 * The tallies after each batch of readings, without loss, in a few bytes each.
 *
 * Writer and reader keep the same copy of every tally. One number per channel moves that copy as
 * an ordinary reading would, and whatever is then still wrong is amended field by field. A chunk
 * starts from zeroed copies, so its first tick spells out everything and it stands alone.
 */
#ifndef JT_RECORD_TICKS_H
#define JT_RECORD_TICKS_H

#include "library/record/layout.h"

struct jt_tick {
    int64_t at_ns;
    int64_t took_ns;
    int64_t asleep_ns;
};

struct jt_trail {
    struct jt_accumulator copy; /* only the recorded fields */
    /* Values are a counter's rises, or power samples. Many sensors' have a common factor. */
    uint64_t grain, grains; /* the latest value that was not 0 is their product */
    uint64_t sample;        /* the latest of power */
    /* For the writer. */
    uint64_t code;
    unsigned wrong_fields;
    bool in_use;
};

struct jt_ticks {
    const struct jt_description *description;
    struct jt_trail *trails; /* by input */
    unsigned char *read_set; /* a bit for each input that the latest tick read */
    int64_t *handovers;      /* by track: the time of the latest that this chunk has told of */
    struct jt_tick latest;
    int64_t gap_ns; /* between the latest two */
    bool amended;   /* reading: the latest tick changed more than ordinary readings do */
};

/* False if memory runs out. */
bool jt_ticks_init(struct jt_ticks *ticks, const struct jt_description *description,
                   struct jt_arena *arena);

/* For each new chunk. */
void jt_ticks_restart(struct jt_ticks *ticks);

/* Looks at the accumulators of the description's inputs. */
void jt_ticks_write(struct jt_ticks *ticks, struct jt_wire *wire, struct jt_tick tick,
                    const struct jt_relay *relays);

/* Brings `latest`, the copies and the relays' handovers up to the next tick. */
void jt_ticks_read(struct jt_ticks *ticks, struct jt_wire *wire, struct jt_relay *relays);

#endif
