/* The machine's power and who uses it, as it happens. */
#ifndef JT_TOP_TOP_H
#define JT_TOP_TOP_H

#include "analysis/attribution/census.h"
#include "commands/top/history.h"
#include "commands/top/terminal.h"

struct jt_top {
    struct jtap_meter *meter;
    const struct jt_tree *tree;
    struct jt_census *census;
    int64_t interval_ns;
    uint64_t most_steps; /* 0 for no end */

    uint64_t steps;
    const struct jt_census_result *result; /* NULL before the first step */
    struct jt_top_history *history;        /* the screen's */
    bool hides_processes, hides_cgroups;
};

/* These return on Ctrl-C, SIGTERM or SIGHUP too. */
int jt_top_run_batch(struct jt_top *top);
int jt_top_run_screen(struct jt_top *top, struct jt_arena *arena);

/* The latest step, on one line. */
void jt_top_json(FILE *stream, const struct jt_top *top);

void jt_top_draw(const struct jt_top *top, const struct jt_terminal *terminal, bool unicode);

#endif
