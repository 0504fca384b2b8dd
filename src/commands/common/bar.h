/* The progress bar, on standard error if that is a terminal. */
#ifndef JT_COMMON_BAR_H
#define JT_COMMON_BAR_H

#include "library/base/util.h"

/* `done` is from 0 to 1. Draws only if something has changed, since a busy terminal draws power
 * too. */
void jt_bar_draw(double done, const char *format, ...) JT_PRINTF(2, 3);

/* Takes it away, if it is shown. */
void jt_bar_clear(void);

#endif
