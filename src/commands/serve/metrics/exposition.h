/* Prometheus's text format, version 0.0.4. */
#ifndef JT_SERVE_METRICS_EXPOSITION_H
#define JT_SERVE_METRICS_EXPOSITION_H

#include <stdio.h>

#define JT_EXPOSITION_TYPE "text/plain; version=0.0.4; charset=utf-8"

struct jt_metric {
    const char *name; /* a counter's ends in "_total"; any other is a gauge */
    const char *help;
};

struct jt_exposition {
    FILE *stream;
    const struct jt_metric *latest;
};

/*
 * One sample, to three decimals; nothing if the value is not finite. A metric's samples must come
 * together. `labels` has names and values in turn, then NULL. A value may hold any bytes: controls
 * and stray bytes become the text \xNN. A label whose value is NULL is left out.
 */
void jt_expose(struct jt_exposition *exposition, const struct jt_metric *metric, double value,
               const char *const *labels);

#define JT_LABELS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum {
    JT_LONGEST_LABEL_CHARACTER = 4 * 4
};

/* Steps past one character, and writes what a query will see of it. Returns that length. */
size_t jt_label_character(const char **text, char *label);

#endif
