/* A search for the limits under which a command uses least: its measuring, and its outputs. */
#ifndef JT_TUNE_TUNING_H
#define JT_TUNE_TUNING_H

#include "commands/compare/rounds.h"
#include "commands/tune/dials.h"
#include "output/page.h"

/* Must not move. */
struct jt_tuning {
    struct jt_arena *arena;
    double budget_seconds; /* INFINITY for none */
    struct jtap_meter *meter;
    const struct jt_compare_host *host;
    const char *limits_now; /* in words, or "" */
    struct jt_dials dials;
    struct jt_search search;
    struct jt_comparison comparison; /* of the latest round; at the end, of the default alone */
    struct jt_candidate usual;       /* the command without limits */
    struct jt_candidate tried[JT_MOST_TRIALS]; /* beside the search's trials */
    enum jt_stop stop;
    double seconds;
};

/* ---- tuning.c ---- */

/* For `words`, with the defaults of all options. */
void jt_tuning_init(struct jt_tuning *tuning, struct jt_arena *arena, char *const *words);

/* Chooses the controls, and sets each once. Fails if none is left, before the command has run. */
int jt_tuning_set_up(struct jt_tuning *tuning, struct jtap_meter *meter,
                     const struct jt_compare_host *host, const struct jt_control *controls,
                     size_t count, unsigned named);

/* As with jt_comparison_measure(), what was measured until a failure can be judged. */
int jt_tuning_measure(struct jt_tuning *tuning);

/* Works out the default's figures and the warnings, which are then in `comparison`. */
int jt_tuning_judge(struct jt_tuning *tuning);

/* ---- output.c ---- */

void jt_tuning_text(const struct jt_page *page, const struct jt_tuning *tuning);
void jt_tuning_json(const struct jt_page *page, const struct jt_tuning *tuning);
void jt_tuning_svg(const struct jt_page *page, const struct jt_tuning *tuning);

#endif
