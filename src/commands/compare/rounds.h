/* Measures the candidates in rounds: each once a round, in shuffled order. */
#ifndef JT_COMPARE_ROUNDS_H
#define JT_COMPARE_ROUNDS_H

#include "commands/compare/comparison.h"
#include "library/record/recording.h"
#include "library/result/summary.h"

/* What runs come to besides their energy. Starts zeroed. */
struct jt_runs {
    double cpu_seconds;
    const char *instead; /* if one may have left this node: a command that measures all its nodes */
    bool stopped;        /* this process was, as by Ctrl-Z */
};

/* Something to run. */
struct jt_line {
    const char *text;             /* for the shell */
    char *const *words;           /* or NULL; else `text` is only its name */
    const char *const *variables; /* "NAME=VALUE" to add, ending with NULL; or NULL */
};

/* The world, real or simulated. -EINTR means that the user has had enough. */
struct jt_compare_host {
    void *context;
    /*
     * Runs a line of shell to its end, and adds to `runs`. Returns 0 if it
     * succeeded, or 1 with a line in jtap_last_error() that says how it did not.
     */
    int (*run)(void *context, const struct jt_line *line, struct jt_runs *runs);
    int (*sleep)(void *context, double seconds);
    /* May be NULL. Never called while a measurement is open. */
    void (*progress)(void *context, const char *activity, size_t round, double done);
    /* Has just these limits in force. Needed only if a candidate has any. */
    int (*limit)(void *context, const struct jt_limit *limits, size_t count);
};

/* Chooses what to judge, and describes the setting. */
int jt_comparison_set_up(struct jt_comparison *comparison, struct jtap_meter *meter,
                         const char *sysroot, bool total_was_chosen);

/* The same from a recording, if it is the first. Fails if a later one does not compare with that.
 */
int jt_comparison_adopt(struct jt_comparison *comparison, const struct jt_candidate *candidate,
                        const struct jt_domain_result *domain, const struct jt_description *run);

/* Fails with -EREMOTE if this process is a rank, or as below for a launcher in a command. */
int jt_comparison_check_launchers(struct jt_comparison *comparison);

/* For a candidate that may reach other nodes. Fails with -EREMOTE, unless that is wanted. */
int jt_comparison_note_launcher(struct jt_comparison *comparison, struct jt_candidate *candidate,
                                const char *instead);

/*
 * Unless it returns -EREMOTE, the samples so far can be judged. An interruption is no failure. Jobs
 * need no meter.
 */
int jt_comparison_measure(struct jt_comparison *comparison, struct jtap_meter *meter,
                          const char *sysroot, const struct jt_compare_host *host);

#endif
