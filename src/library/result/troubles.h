/* What went wrong with markers, in words. */
#ifndef JT_RESULT_TROUBLES_H
#define JT_RESULT_TROUBLES_H

#include "library/base/arena.h"
#include "library/model/charge.h"

/* NULL if memory runs out. */
const char *jt_trouble_words(struct jt_arena *arena, enum jt_trouble kind, uint64_t count,
                             const char *example);

#endif
