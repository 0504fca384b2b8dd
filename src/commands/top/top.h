/* The machine's power and who uses it, as it happens. */
#ifndef JT_TOP_TOP_H
#define JT_TOP_TOP_H

#include "analysis/attribution/census.h"
#include "commands/top/terminal.h"
#include "library/model/tree.h"

enum {
    JT_TOP_HISTORY = 512
};

struct jt_top {
    const struct jt_tree *tree;
    struct jt_census *census;
    int64_t interval_ns;
    uint64_t most_steps; /* 0 for no end */

    uint64_t steps;
    const struct jt_census_result *result; /* NULL before the first step */
    /* The screen's. Watts by domain and then the total, at each step modulo the length. */
    float (*history)[JT_TOP_HISTORY];
    bool hides_processes, hides_cgroups;
};

/* These return on Ctrl-C, SIGTERM or SIGHUP too. */
int jt_top_run_batch(struct jt_top *top);
int jt_top_run_screen(struct jt_top *top, struct jt_arena *arena);

/* The latest step, on one line. */
void jt_top_json(FILE *stream, const struct jt_top *top);

void jt_top_draw(const struct jt_top *top, const struct jt_terminal *terminal, bool unicode);

#endif
