/* A profile's bytes. It may be larger than a chunk, so it is stored in pieces. */
#ifndef JT_RECORD_PROFILE_H
#define JT_RECORD_PROFILE_H

#include "library/base/arena.h"
#include "library/model/profile.h"
#include "library/record/wire.h"

enum {
    JT_PROFILE_PIECE_BYTES = 1 << 20
};

void jt_wire_profile(struct jt_wire *wire, struct jt_profile *profile);

/* Writes the piece of `whole` that starts at `offset`. */
void jt_profile_put_piece(struct jt_wire *piece, const struct jt_wire *whole, size_t offset);

/*
 * Adds the rest of `piece` to `gathered`, which starts zeroed. With the last piece it returns the
 * profile, in `arena`, unless one was lost. Nonsense makes `piece` fail.
 */
const struct jt_profile *jt_profile_take_piece(struct jt_wire *gathered, struct jt_wire *piece,
                                               struct jt_arena *arena);

#endif
