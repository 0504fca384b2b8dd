/*
 * A folder of recordings, as one job. Its times are nanoseconds since the first of them began.
 * Memory grows with the number of recordings, but not with their length.
 * Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_JOB_MERGE_H
#define JT_JOB_MERGE_H

#include "analysis/replay/walk.h"

/* The value of `wanted` for every job in the folder. */
#define JT_ALL_JOBS "all"
/* And for the recordings that name no job. */
#define JT_NO_JOB_ID "none"

/* A batch job, or one launch outside a batch system. */
struct jt_submission {
    const char *id;
    struct jt_extent time; /* by the wall clock */
};

/* Among some nodes, those whose totals are whole. */
struct jt_balance {
    size_t count;
    double mean_joules, least_joules, most_joules;
    const char *least_host, *most_host;
};

/* How much time some stretches cover between them. */
struct jt_cover {
    int64_t length_ns, until_ns;
};

struct jt_node {
    const char *host;
    size_t ranks; /* in its largest step */
    struct jt_domain_result total;
    bool is_counted; /* it ran in the window */

    /* Private. */
    int64_t ahead_ns; /* how far its wall clock is ahead of the others' */
    bool aligned;
    double cpus;
    bool seen;
    struct jt_cover cover;
};

/* One launch. */
struct jt_job_step {
    const char *job, *name; /* "" if the launcher has none */
    const char *label;      /* for people: its ids, or else its number */
    char *const *command;
    struct jt_piece *pieces;
    size_t piece_count;
    size_t node_count, missing_count;
    size_t ranks;
    int exit_status; /* the first that is not 0 */
    bool truncated, partial;
    struct jt_extent time; /* what lay in the window */
    bool is_counted;       /* some of it did */
    struct jt_domain_result total;
    struct jt_balance balance;
    struct jt_cover cover;
};

/* One recording. */
struct jt_piece {
    const char *path, *host, *boot_id, *job, *step_name, *origin;
    const char *machine; /* as in its job, or else its host */
    char *const *command;
    struct jt_node *node;
    struct jt_job_step *step;
    size_t ranks, lost_ranks;
    /* By the launcher's word; 0 or "" if that is not known. */
    size_t local_ranks, step_ranks, step_nodes;
    const char *step_hosts;

    int64_t monotonic_ns;     /* when it began, by its own clock */
    int64_t moved_ns;         /* to make up for its wall clock */
    struct jt_extent time;    /* all of it */
    struct jt_extent counted; /* what lay in the window */
    bool is_counted;          /* some of it did */
    bool closed;
    bool takes_over;   /* as in its job */
    int64_t missed_ns; /* between that earlier recording and this one */

    struct jt_sensor_use *sensors; /* by track */
    size_t track_count;
    const struct jt_fraction **fractions; /* as for a walk */
};

struct jt_merge {
    /* Set by the caller. */
    const char *folder;
    const char *wanted;            /* a job's id; NULL for the latest and those beside it */
    struct jt_walk_options window; /* only its times */
    /* Called before each recording is read, if it is set. A failure ends the work. */
    int (*progress)(void *context, const char *task, double done);
    void *context;

    /* Set by jt_merge_open(). */
    struct jt_arena arena;
    int64_t begin_unix_ns;
    struct jt_extent time;   /* as far as it lies in the window */
    struct jt_piece *pieces; /* those of a step are together, by host */
    size_t piece_count;
    struct jt_job_step *steps; /* in order of time */
    size_t step_count;
    struct jt_node *nodes; /* by host */
    size_t node_count;
    const char **missing; /* hosts that some step has no recording of, where they can be named */
    size_t missing_count;
    size_t unreadable_count;
    const struct jt_submission *earlier; /* left out unasked; the latest first */
    size_t earlier_count;
    struct jt_summary summary; /* so far, only the caveats */

    /* Set by jt_merge_sum(), which also completes the summary. */
    const struct jt_job_step *largest; /* by its joules; its imbalance stands for the job's */
    struct jt_sum *sum;
};

/* Whether the path is to be opened as a job. */
bool jt_is_folder(const char *path);

/* Finds out what the folder holds. Close the job whatever the result. */
int jt_merge_open(struct jt_merge *job);

/* Whether it is one recording, with nothing missing or left out: a plain run. */
bool jt_merge_is_one_run(const struct jt_merge *job);

/*
 * The options that walk the piece as a part of the job: with the job's times and window, and with
 * only its share of a sensor that others read too. False if it lies outside the window.
 */
bool jt_merge_walk_options(const struct jt_merge *job, const struct jt_piece *piece,
                           struct jt_walk_options *options);

struct jt_heat;

/* Reads every recording, and adds them up. `heat` may be NULL. */
int jt_merge_sum(struct jt_merge *job, struct jt_heat *heat);

void jt_merge_close(struct jt_merge *job);

void jt_balance_add(struct jt_balance *balance, const char *host, const struct jtap_energy *energy);

/* The most over the mean, less 1. NaN for fewer than two nodes. */
static inline double jt_imbalance(const struct jt_balance *balance)
{
    return balance->count > 1 ? balance->most_joules / balance->mean_joules - 1 : NAN;
}

#endif
