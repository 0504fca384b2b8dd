/* The ways to show a check of the sensors. */
#ifndef JT_DOCTOR_CHECK_REPORT_H
#define JT_DOCTOR_CHECK_REPORT_H

#include "commands/doctor/check.h"
#include "output/json.h"
#include "output/page.h"

void jt_check_text(const struct jt_page *page, const struct jt_check *check);

/* Adds "check" to an open object. */
void jt_check_json(struct jt_json *json, const struct jt_check *check);

#endif
