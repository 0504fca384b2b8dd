/* Chooses the tracks that make up a sum, so that each joule is counted once. */
#ifndef JT_MODEL_COVER_H
#define JT_MODEL_COVER_H

#include "library/model/tree.h"

/* The machine cut into the smallest summable parts that any source mentions. */
struct jt_layout {
    const struct jt_track *tracks;
    size_t track_count;
    struct jt_part *atoms;
    size_t atom_count;
};

/* Sets the atoms from the tracks and the declared parts. */
void jt_layout_find_atoms(struct jt_layout *layout, struct jt_arena *arena,
                          const struct jt_part *parts, size_t part_count);

/*
 * Appends disjoint tracks that lie within the set `target` to the sum's terms, which have room for
 * every track. Makes the sum partial if a part is left over.
 */
void jt_cover(struct jt_domain *sum, const struct jt_layout *layout, const char *target,
              bool with_hidden);

/* Whether one of the sum's terms contains `part`. */
bool jt_cover_has(const struct jt_domain *sum, const struct jt_layout *layout, const char *part);

static inline const char *jt_track_covers(const struct jt_track *track)
{
    return track->channels[0]->covers;
}

static inline const char *jt_track_domain(const struct jt_track *track)
{
    return track->channels[0]->domain;
}

#endif
