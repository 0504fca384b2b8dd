/* All that is known of each launcher and batch system. Lists of names have a blank after each. */
#ifndef JT_SESSION_LAUNCHERS_H
#define JT_SESSION_LAUNCHERS_H

#include "library/session/launcher.h"

/*
 * The settings that choose hosts, by what their values are. "-name" is an option, with one dash or
 * two. Any other is a variable, or a parameter of Open MPI's without its prefix.
 */
struct jt_host_settings {
    const char *lists;    /* "n1:4,n2" */
    const char *files;    /* with a host at the start of each line */
    const char *counts;   /* of nodes */
    const char *mappings; /* which may name a file of ranks */
    const char *others;   /* that may lead anywhere */
};

/* Where work goes if no setting says. */
enum jt_reach {
    JT_REACH_THIS_NODE,
    JT_REACH_ALLOCATION, /* the batch job's nodes, or this one outside a job */
    JT_REACH_SLURM,      /* the Slurm job's nodes, or any outside a job */
    JT_REACH_ANY_NODE,
};

/* The variables that a launcher gives its ranks. All but `rank` may be NULL. */
struct jt_rank_variables {
    const char *rank, *ranks, *local_ranks, *nodes, *step, *daemon;
    const char *required; /* as other launchers set `rank` too */
};

struct jt_launcher {
    const char *name; /* NULL after the last */
    struct jt_rank_variables variables;
    /* Finds out the rest. Returns whether this process is a rank after all. May be NULL. */
    bool (*complete)(struct jt_launch *launch, struct jt_arena *arena);

    const char *programs; /* "flux/run" is a program with its subcommand */
    struct jt_host_settings hosts;
    const char *pairs;   /* options that take a name and a value */
    const char *valued;  /* options whose value may pass for a program */
    const char *daemons; /* that it starts on other nodes, through ssh or the like */
    enum jt_reach reach;
    bool runs_python; /* its program is a script, unless it is given --no-python */
};

struct jt_batch_system {
    const char *id;       /* the variable with the job's; NULL after the last */
    const char *required; /* a variable, if other programs set `id` too */
    struct jt_host_settings hosts;
    const char *programs; /* that submit a job */
};

extern const struct jt_launcher jt_launchers[];
extern const struct jt_batch_system jt_batch_systems[];

/* "" if the variable is NULL or not set. */
const char *jt_variable_text(const char *variable);
/* -1 unless it is a whole number that fits. */
int jt_variable_number(const char *variable);

#endif
