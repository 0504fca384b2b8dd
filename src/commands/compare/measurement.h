/* What is judged of a run: its total, one domain, its share or one region. */
#ifndef JT_COMPARE_MEASUREMENT_H
#define JT_COMPARE_MEASUREMENT_H

#include "commands/compare/comparison.h"
#include "library/result/summary.h"

/* The sum over some runs. Starts zeroed. */
struct jt_measurement {
    double joules, seconds;
    double bound;    /* without a model's error, which is common to all commands */
    double modelled; /* joules */
    double count;    /* of runs, or of units of work */
    unsigned flags;
};

void jt_measurement_add(struct jt_measurement *sum, const struct jt_comparison *comparison,
                        const struct jtap_energy *energy, double count);

/* Cuts a total down to a share of it, on a machine with so many CPUs. */
void jt_energy_take_share(struct jtap_energy *energy, const struct jt_comparison *comparison,
                          const struct jt_attribution *share, double cpus);

/* Adds what the plan asks for of one run, whose total or one of whose domains is the basis. */
int jt_measurement_add_run(struct jt_measurement *sum, struct jt_comparison *comparison,
                           const struct jt_candidate *candidate, const struct jt_summary *summary);

/* The total, if that has the name, or else that domain. NULL if there is none. */
const struct jt_domain_result *jt_summary_domain(const struct jt_summary *summary,
                                                 const char *name);

/* As one more measurement of the candidate. */
int jt_measurement_keep(const struct jt_measurement *sum, struct jt_comparison *comparison,
                        struct jt_candidate *candidate);

#endif
