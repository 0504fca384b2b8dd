/* Plays the search on a known curve of one control, with noise, and scores it by that curve. */
#ifndef TESTS_TUNE_REPLAY_H
#define TESTS_TUNE_REPLAY_H

#include "commands/tune/search.h"
#include "support/check.h"

struct sweep {
    char name[96];
    size_t count;
    struct sweep_point {
        double limit, seconds, watts;
        size_t runs;             /* of which those are the means */
    } points[JT_MOST_RUNGS + 1]; /* the default first, then ever lower limits */
};

struct replay {
    double noise; /* the standard deviation of each run's time, and apart from that of its power */
    double drift; /* how far both rise with each run */
    double max_slowdown;
    enum jt_quantity goal;
    size_t budget; /* runs */
    size_t seeds;  /* for each curve; SEEDS=N sets another number */
};

/* Parts of all the searches, but for the medians, which count the default as a setting. */
struct score {
    double near_best, false_saving, too_slow, missed_interval, saved;
    double worst_miss;
    size_t median_settings, median_runs, most_runs;
};

/* Also prints the score. */
struct score replay_all(const char *title, const struct replay *replay, const struct sweep *sweeps,
                        size_t count);

#endif
