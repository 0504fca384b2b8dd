/* One exposition at a time, to look samples up in. */
#ifndef TESTS_METRICS_PAGE_H
#define TESTS_METRICS_PAGE_H

#include "commands/serve/metrics/exposition.h"

/* Replaces the page by what is written here. */
struct jt_exposition *new_page(void);

const char *page_text(void);

/* The one sample whose line starts so, or NaN if there is none. Two fail the test. */
double sample(const char *start);

/* Of all samples whose lines start so. */
double sum_of_samples(const char *start, size_t *count);

#endif
