/* Reads and turns one knob. Failures have a line for jtap_last_error(). */
#ifndef JT_GUARDIAN_KNOBS_H
#define JT_GUARDIAN_KNOBS_H

#include "library/limits/control.h"

/* One that is blind reads 0, and writing that resets it. */
int jt_knob_read(const char *root, const struct jt_control *control, const struct jt_knob *knob,
                 uint64_t *count);
int jt_knob_write(const char *root, const struct jt_control *control, const struct jt_knob *knob,
                  uint64_t count);

#endif
