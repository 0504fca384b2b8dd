/* A folder that is used again holds several jobs. */
#ifndef JT_COMMON_EARLIER_JOBS_H
#define JT_COMMON_EARLIER_JOBS_H

#include "analysis/job/merge.h"
#include "output/page.h"

/* For `run`: a line, if `output` is a folder that had another job's results before this one's. */
void jt_tell_of_earlier_jobs(const struct jt_page *page, const char *output,
                             const struct jt_job *own, const char *host);

/* For `report`: adds the totals of those that were left out to the summed job's caveats. */
void jt_list_earlier_jobs(struct jt_merge *job, bool all);

#endif
