/* The total's power over a run, as one line of text. */
#ifndef JT_OUTPUT_SPARKLINE_H
#define JT_OUTPUT_SPARKLINE_H

#include "analysis/timeline.h"

/* With fewer there is nothing to draw. */
#define JT_SPARKLINE_READINGS 6

/*
 * The first strand as block characters, at most `width` of them, with a space where nothing was
 * measured. A full block is `highest`, and the scale starts at 0.
 */
const char *jt_sparkline(struct jt_arena *arena, const struct jt_timeline *timeline, size_t width,
                         double *highest);

#endif
