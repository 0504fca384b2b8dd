#ifndef JT_RECORD_JOB_H
#define JT_RECORD_JOB_H

#include <stdbool.h>

/* The job that a run is a part of. Text is "" or NULL and counts are 0 where they are unknown. */
struct jt_job {
    const char *launcher;  /* as in session/launchers.c; NULL unless the run is a rank's */
    const char *id;        /* the batch system's, which successive steps have in common */
    const char *step;      /* the same on every node of one launch */
    const char *node_list; /* of the step, as Slurm writes it: "n[01-04],login" */
    int ranks, nodes;      /* of the step */
    int local_ranks;       /* that the launcher starts on this node */
    const char *origin;    /* the same for all that one launch or process records on this node */
    bool takes_over;       /* from an earlier recording of that origin, while ranks were running */
    const char *machine;   /* the boot id beside the sensors: containers have it in common */
};

#endif
