/* What a Raspberry Pi 5's firmware answers to the command pmic_read_adc. */
#ifndef JT_SOURCES_COMMON_PMIC_H
#define JT_SOURCES_COMMON_PMIC_H

#include <stddef.h>

enum {
    JT_PMIC_MOST_RAILS = 24
};

struct jt_pmic_rail {
    char name[24]; /* "VDD_CORE" */
    double watts;
};

/*
 * Takes the rails that have a current, in the answer's order, and returns how many. -EBADMSG if a
 * line makes no sense, or a current has no voltage.
 */
int jt_pmic_parse(const char *answer, struct jt_pmic_rail rails[JT_PMIC_MOST_RAILS]);

#endif
