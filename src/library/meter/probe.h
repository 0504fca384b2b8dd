/* A source's life, and the probe that it is handed. Each of these calls into the source. */
#ifndef JT_METER_PROBE_H
#define JT_METER_PROBE_H

#include "library/meter/state.h"

struct jt_source *jt_source_new(struct jtap_meter *meter, const struct jtap_source *definition,
                                const char *url);
/* Negative if its interface is absent, or JTAP_DETECT_LATER. */
int jt_source_detect(struct jt_source *source);
/* Finds the channels and tries each that could stand for a domain. */
void jt_source_open(struct jt_source *source);
/* Finds the remaining channels, once. */
void jt_source_list(struct jt_source *source);
void jt_source_close(struct jt_source *source);

#endif
