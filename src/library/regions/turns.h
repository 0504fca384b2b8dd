/* Reads the threads' logs, and adds them up to when in a stretch each region had its turns. */
#ifndef JT_REGIONS_TURNS_H
#define JT_REGIONS_TURNS_H

#include "library/model/weights.h"
#include "library/shm/tables.h"

struct jt_turn_reader;

/* A slice is no shorter than `slice_ns`. NULL if memory runs out. */
struct jt_turn_reader *jt_turn_reader_new(int64_t slice_ns);

/* Sets the turns of a stretch whose threads are in the order of their slots. Call it for each. */
void jt_turns_read(struct jt_turn_reader *reader, const struct jt_tables *tables,
                   struct jt_marked_stretch *stretch);

/* Accepts NULL. */
void jt_turn_reader_free(struct jt_turn_reader *reader);

#endif
