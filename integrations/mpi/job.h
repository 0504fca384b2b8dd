/* A rank's part in measuring the job. */
#ifndef JT_MPI_JOB_H
#define JT_MPI_JOB_H

void jt_job_before_init(void);
void jt_job_after_init(void);
void jt_job_before_finalize(void);
void jt_job_before_abort(void);

#endif
