/* A report as one HTML page that needs nothing else. */
#ifndef JT_OUTPUT_HTML_HTML_H
#define JT_OUTPUT_HTML_HTML_H

#include "analysis/replay/history.h"

#include <stdio.h>

/* Both come from the same walk. With `all` its size has no bound. Fails only if memory runs out. */
int jt_summary_html(FILE *stream, const struct jt_summary *summary,
                    const struct jt_history *history, bool all);

#endif
