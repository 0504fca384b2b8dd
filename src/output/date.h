/* Moments by the wall clock, in UTC. Each is NULL for 0, which stands for no date. */
#ifndef JT_OUTPUT_DATE_H
#define JT_OUTPUT_DATE_H

#include "library/base/arena.h"

#include <stdint.h>

/* "2024-09-27 09:18:11 UTC", which --from and --to take. */
const char *jt_date_words(struct jt_arena *arena, int64_t unix_ns);

/* "2024-09-27T09:18:11.000000000Z". */
const char *jt_date_iso(struct jt_arena *arena, int64_t unix_ns);

#endif
