/* From the commands as they were given, and the scans, to the candidates. */
#ifndef JT_COMPARE_CANDIDATES_H
#define JT_COMPARE_CANDIDATES_H

#include "commands/compare/comparison.h"

struct jt_words {
    const char *const *items;
    size_t count;
};

/* There is no name or one for each command; and no hook, one for all or one for each. */
struct jt_lineup {
    struct jt_words commands, names, prepares, cleanups;
    struct jt_words limits; /* for all */
    struct jt_words scans;  /* "threads 1,2,4" */
};

/* Each command with each combination of values. Fails with -EINVAL for the user's mistakes. */
int jt_comparison_line_up(struct jt_comparison *comparison, const struct jt_lineup *lineup);

#endif
