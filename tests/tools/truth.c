#include "truth.h"

#include "library/base/parse.h"
#include "library/base/sysroot.h"

#include <stdlib.h>

#define TWO_UPDATES_JOULES 0.25

double true_joules(void)
{
    char text[64];
    double joules = NAN;

    assert_true(jt_path_text(text, sizeof text, getenv("JOULETAP_SYSROOT"), "/truth/cpu0") > 0);
    assert_non_null(jt_parse_double(text, &joules));
    return joules;
}

void assert_used_between(double joules, struct moment begin, struct moment end)
{
    double least = end.before - begin.after, most = end.after - begin.before;

    /* A first read that was held up is carried back by that time, wherever in it the value lay. */
    most += begin.after - begin.before;
    assert_near(joules, (least + most) / 2, (most - least) / 2 + TWO_UPDATES_JOULES);
}

void nap(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 50 * JT_MILLISECOND}, NULL);
}
