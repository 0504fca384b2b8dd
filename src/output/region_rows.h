/* Which regions get a row, and their wording, for the terminal and the HTML page alike. */
#ifndef JT_OUTPUT_REGION_ROWS_H
#define JT_OUTPUT_REGION_ROWS_H

#include "library/base/arena.h"
#include "library/result/regions.h"

/* Whether the region is among the `most` largest. Its ancestors then are too. */
bool jt_region_is_kept(const struct jt_regions *regions, size_t index, size_t most);

/* Such as "12.3 mJ/token", of `energy`. "" if the region has no work, or that is not known. */
const char *jt_per_unit_words(struct jt_arena *arena, const struct jt_region_result *region,
                              const struct jtap_energy *energy, bool unicode);

/* The same without its interval, for a row that gives that already. */
const char *jt_per_unit_figure(struct jt_arena *arena, const struct jt_region_result *region,
                               const struct jtap_energy *energy, bool unicode);

#endif
