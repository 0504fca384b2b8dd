/* One measurement of a candidate, or of the idle machine. For rounds.c. */
#ifndef JT_COMPARE_MEASURER_H
#define JT_COMPARE_MEASURER_H

#include "analysis/attribution/sampler.h"
#include "commands/compare/rounds.h"

/* Set the first four, and zero the rest. */
struct jt_measurer {
    struct jt_comparison *comparison;
    struct jtap_meter *meter; /* NULL if all candidates are jobs */
    const char *sysroot;
    const struct jt_compare_host *host;

    struct jt_cpus cpus;
    struct jt_sampler sampler;    /* for a share */
    int tries_left;               /* of a measurement that is stopped */
    const char *first_conditions; /* of candidates that set none, which must all be alike */
};

/* Close it even if this fails. */
int jt_measurer_open(struct jt_measurer *measurer);
void jt_measurer_close(struct jt_measurer *measurer);

int jt_measurer_warm_up(struct jt_measurer *measurer, struct jt_candidate *candidate);

/* -ERESTART asks for another try. */
int jt_measurer_measure(struct jt_measurer *measurer, struct jt_candidate *candidate);

int jt_measurer_measure_idle(struct jt_measurer *measurer);

/* In seconds, by the meter's clock. */
double jt_measurer_now(const struct jt_measurer *measurer);

#endif
