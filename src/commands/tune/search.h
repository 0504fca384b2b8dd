/*
 * Chooses which settings to measure next, and which one wins. Pure: it knows a control only as a
 * ladder of ever lower limits, and a setting as one rung of each ladder.
 *
 * Every round measures the default too, and a setting is judged only against the default of its
 * own rounds, so drift cancels.
 */
#ifndef JT_TUNE_SEARCH_H
#define JT_TUNE_SEARCH_H

#include "commands/compare/statistics.h"

enum {
    JT_MOST_LADDERS = 6,
    JT_MOST_RUNGS = 16,
    JT_MOST_TRIALS = 64,
    JT_MOST_MEASUREMENTS = 400,  /* whatever the budget */
    JT_FEWEST_CONFIRMATIONS = 5, /* rounds */
};

#define JT_LEAST_SAVING 0.01    /* a smaller one is not looked for */
#define JT_HIDDEN_SAVING 0.04   /* a sensor whose bound is wider cannot show that there is none */
#define JT_SLOWDOWN_SLACK 0.005 /* how far a winner's interval may reach beyond what is allowed */

enum jt_quantity {
    JT_ENERGY,
    JT_TIME,
    JT_ENERGY_DELAY,
    JT_QUANTITIES,
};

struct jt_ladder {
    size_t rungs;   /* counted from 1; rung 0 is the default */
    unsigned parts; /* of the machine, as bits. Ladders that share one are never combined */
};

struct jt_rungs {
    uint8_t of[JT_MOST_LADDERS];
};

/* One measurement, for one run. */
struct jt_measured {
    double joules, bound, seconds;
};

enum jt_standing {
    JT_TRIED,
    JT_NOMINATED,
    JT_CONFIRMED,
    JT_TOO_SLOW,
    JT_NO_SAVING,
    JT_UNDECIDED,
};

/* A setting that has been tried. */
struct jt_search_trial {
    struct jt_rungs rungs;
    struct jt_samples own[JT_QUANTITIES], beside[JT_QUANTITIES]; /* the default's, round by round */
    enum jt_standing standing;
    size_t nominated_at; /* earlier rounds chose it, so only later ones may confirm it */
    struct jt_interval changes[JT_QUANTITIES]; /* in those later rounds, once it is nominated */
};

/* Set the members before the gap, and zero the rest. */
struct jt_search {
    struct jt_arena *arena;
    enum jt_quantity goal;
    double max_slowdown;
    double model_error; /* of what is estimated, as a part of the default's whole energy */
    struct jt_ladder ladders[JT_MOST_LADDERS];
    size_t ladder_count;

    struct jt_samples defaults[JT_QUANTITIES];
    struct jt_search_trial trials[JT_MOST_TRIALS];
    size_t trial_count;
    size_t measurements;
    double slowdown_in_reach; /* less than is allowed, if time is too short to confirm that */
    size_t nominations;
    struct jt_search_trial *nominee; /* which is being confirmed */
    size_t nominee_rounds;           /* that it may take */
    bool hurried;                    /* something was left out for lack of time or precision */
};

/* The settings to measure together with the default. */
struct jt_round {
    struct jt_search_trial *trials[JT_MOST_LADDERS];
    size_t count;
};

/* ---- search.c ---- */

/* Given the number of measurements that there is time for. An empty round ends the search. */
struct jt_round jt_search_next(struct jt_search *search, size_t left);

/* `outcomes` has the default's, then one for each trial of the round, which may be empty. */
int jt_search_note(struct jt_search *search, const struct jt_round *round,
                   const struct jt_measured *outcomes);

/* Ends the search after a round that was not completed. */
void jt_search_abandon(struct jt_search *search);

/* The best setting that is confirmed so far, or NULL. */
const struct jt_search_trial *jt_search_winner(const struct jt_search *search);

/* From the default to the trial, as a part, over all its rounds. */
double jt_trial_change(const struct jt_search_trial *trial, enum jt_quantity quantity);

/* The same with an interval: the confirmation's, or else a rough one from the default's noise. */
struct jt_interval jt_trial_figure(const struct jt_search *search,
                                   const struct jt_search_trial *trial, enum jt_quantity quantity);

/* ---- explore.c ---- */

/* Adds new settings that may beat those tried. There is time to measure `spare` of them. */
void jt_search_explore(struct jt_search *search, struct jt_round *round, size_t spare);

/* ---- confirm.c ---- */

/* What no number of rounds takes off the error of a change in energy, if a part is estimated. */
static inline double jt_model_bound(const struct jt_search *search, double energy, double time)
{
    return search->model_error * fabs(time - energy);
}

/* Judges the nominee by its fresh rounds. It stays nominated while more of them may tell more. */
void jt_search_confirm(const struct jt_search *search, struct jt_search_trial *nominee, bool last);

#endif
