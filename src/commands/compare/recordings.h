/* Measurements that `jouletap run` made: on the nodes of a job just now, or at any time before. */
#ifndef JT_COMPARE_RECORDINGS_H
#define JT_COMPARE_RECORDINGS_H

#include "commands/compare/measurement.h"

/* Whether this is a recording or a folder of them, rather than a command. */
bool jt_names_recordings(const char *operand);

/* Takes each candidate's measurements from the recording or folder that it names. */
int jt_comparison_read(struct jt_comparison *comparison);

/* Makes an empty folder for one run of a job. It is in the working folder, which nodes share. */
int jt_job_folder_make(const char **folder, struct jt_arena *arena);

/* Adds the job that has recorded there. Fails unless all its nodes have. */
int jt_job_folder_read(const char *folder, struct jt_measurement *sum,
                       struct jt_comparison *comparison, struct jt_candidate *candidate);

void jt_job_folder_remove(const char *folder, struct jt_arena *arena);

#endif
