/* Judges what a cycle has shown. */
#ifndef JT_DOCTOR_VERDICT_H
#define JT_DOCTOR_VERDICT_H

#include "commands/doctor/check.h"

/* From the domain's channel and energy, and its readings in the two phases. */
enum jt_response jt_judge_response(const struct jt_domain_check *domain,
                                   const struct jt_plateau *idle, const struct jt_plateau *loaded);

enum jt_agreement jt_judge_agreement(const struct jt_domain_check *domain,
                                     const struct jt_second_opinion *other);

#endif
