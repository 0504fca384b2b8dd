/* The ways to show a calibration. */
#ifndef JT_CALIBRATE_REPORT_H
#define JT_CALIBRATE_REPORT_H

#include "commands/calibrate/calibration.h"
#include "output/page.h"

/* Such as "memory, in bursts". */
const char *jt_load_words(struct jt_arena *arena, struct jt_load_shape load);

void jt_calibration_text(const struct jt_page *page, const struct jt_calibration *calibration);
void jt_calibration_json(FILE *stream, const struct jt_calibration *calibration);

#endif
