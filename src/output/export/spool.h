/* The calls of one thread after those of another, sorted by way of a scratch file. */
#ifndef JT_EXPORT_SPOOL_H
#define JT_EXPORT_SPOOL_H

#include "output/export/calls.h"
#include "output/export/stage.h"

/* The edges have only `thread`, `at_ns`, `region` and `begins`. */
int jt_calls_write_by_thread(const struct jt_export *export, struct jt_stage *stage,
                             struct jt_call_sink sink);

#endif
