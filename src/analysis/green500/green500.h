/*
 * An HPL run's power and efficiency by the EE HPC WG's methodology, which the Green500 list uses.
 * Failures are negative errno values with a line in jtap_last_error().
 */
#ifndef JT_GREEN500_GREEN500_H
#define JT_GREEN500_GREEN500_H

#include "analysis/overlay/overlay.h"

/* The one test of an HPL log. */
struct jt_hpl {
    double gflops, seconds;
    struct jt_extent core; /* by the wall clock */
    double slack_seconds;  /* 0, unless the log does not say when that was: how far off it may be */
};

int jt_hpl_read(struct jt_hpl *hpl, const char *path);

/* From the readings that lie wholly within some time. The rest is of the worst of the meters. */
struct jt_inner_mean {
    struct jt_amount watts;   /* NaN if some meter has no such readings */
    double seconds;           /* that they cover */
    double uncovered_seconds; /* at either end */
    double longest_seconds;   /* between two of them */
    double usual_seconds;     /* between two of power */
    size_t readings;
    size_t meters, counters; /* the latter integrate energy */
    bool broken;             /* time was lost, or power came at uneven intervals */
};

/*
 * Adds the sensors behind a recording's total, which is placed by `options` as for a walk. Of one
 * that others read too it adds its part at `moment_ns`, when the parts add up to one.
 */
int jt_inner_mean_add(struct jt_inner_mean *mean, const char *path,
                      const struct jt_walk_options *options, int64_t moment_ns);

enum {
    JT_LEVEL_UNKNOWN = -1, /* the data cannot show it */
    JT_LEVEL_NONE,
    JT_ASPECT_COUNT = 7,
};

struct jt_aspect {
    const char *name;
    int level;
    const char *finding;
    const char *next; /* what a higher level needs; NULL at level 3 */
};

struct jt_green500 {
    /* Set by the caller. The logs of the summary, if it has any, are the meters. */
    const char *hpl_path;
    const char *recording; /* of a summary that is no job's */
    double fraction;       /* of the machine that is measured; NaN if that was not said */

    /* Results. */
    struct jt_hpl hpl;
    const struct jt_domain_result *domain; /* that the meters add up to */
    bool knows_run;                        /* a log alone does not say when the job ran */
    bool lacks_part;                       /* some of the job is known not to be measured */
    struct jt_inner_mean core, run;
    struct jt_amount watts, run_watts; /* of the whole machine */
    struct jt_amount gflops_per_watt;  /* NaN if an unknown part of the machine is missing */
    struct jt_aspect aspects[JT_ASPECT_COUNT];
    int level; /* the lowest that is known */
};

int jt_green500_find(struct jt_green500 *green, const struct jt_summary *summary,
                     struct jt_arena *arena);

/* Its last step: sets the aspects and the level. */
void jt_green500_judge(struct jt_green500 *green, const struct jt_summary *summary,
                       struct jt_arena *arena);

#endif
