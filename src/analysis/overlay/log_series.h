/* One track of an imported log, as a series on a run's clock. It reads only as far as it is cut. */
#ifndef JT_OVERLAY_LOG_SERIES_H
#define JT_OVERLAY_LOG_SERIES_H

#include "library/model/fits.h"
#include "library/model/series.h"
#include "library/record/reader.h"

/* Must not move while it is open. */
struct jt_log_series {
    struct jt_reader reader;
    const struct jt_input *input;
    struct jt_energy_series series; /* set its `gap_watts`, or gaps count as no energy */
    struct jt_tally tally;          /* the latest row that was believed */
    int64_t shift_ns;               /* from the run's times to the log's */
    int64_t blur_ns;                /* how far the shift may be off */
    int status;                     /* 1 while there is more to read */
};

/*
 * The log is taken to have begun at `begin_ns`. `channel` is the track's one that was believed over
 * all of it, or NULL. Close it whatever the result.
 */
int jt_log_series_open(struct jt_log_series *log, const char *path, size_t track,
                       const char *channel, int64_t begin_ns, int64_t blur_ns);

/* For moments in order. Time before the first row and after the last is a gap. */
struct jt_cut jt_log_cut(struct jt_log_series *log, int64_t at_ns);

/* In place of cuts: begins the track's fit for these times of the run, and gives it every row. */
void jt_log_series_fit(struct jt_log_series *log, struct jt_fits *fits, size_t track,
                       int64_t from_ns, int64_t to_ns);

void jt_log_series_close(struct jt_log_series *log);

#endif
