/* cmocka, and the assertions that tests of energy need. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "sim/machine.h"

#define assert_near(actual, expected, tolerance)                                               \
    do {                                                                                       \
        double actual_ = (actual), expected_ = (expected), tolerance_ = (tolerance);           \
        if (!(fabs(actual_ - expected_) <= tolerance_))                                        \
            fail_msg("%s is %.9g, not %.9g +- %.3g", #actual, actual_, expected_, tolerance_); \
    } while (0)

/*
 * The truth lies inside the figure's own bound, and within `cap` joules of it. The bound alone
 * would let any figure pass if it grew.
 */
#define assert_bounds_within(energy, truth, cap)                  \
    do {                                                          \
        assert_near((energy)->joules + (energy)->skew / 2, truth, \
                    (energy)->plus_minus - (energy)->skew / 2);   \
        assert_near((energy)->joules, truth, cap);                \
    } while (0)

#define assert_bounds(energy, truth) assert_bounds_within(energy, truth, 0.05 * (truth))

#define assert_contains(text, part)                                           \
    do {                                                                      \
        const char *text_ = (text), *part_ = (part);                          \
        if (!text_ || !strstr(text_, part_))                                  \
            fail_msg("\"%s\" lacks \"%s\"", text_ ? text_ : "(null)", part_); \
    } while (0)

/* A test that gets a new simulated machine in *state. */
#define machine_test(test) cmocka_unit_test_setup_teardown(test, machine_set_up, machine_tear_down)

int machine_set_up(void **state);
int machine_tear_down(void **state);

/* These fail the test rather than return NULL. */
struct jtap_meter *open_meter(struct sim_machine *machine, const struct jtap_options *options);
const struct jtap_source_info *source_named(struct jtap_meter *meter, const char *name);
const struct jtap_energy *energy_of(struct jtap_span *span, const char *domain);
double value_of(struct jtap_meter *meter, const char *channel);

/* A span over the next `seconds`, which the caller frees. */
struct jtap_span *measure_for(struct sim_machine *machine, struct jtap_meter *meter,
                              double seconds);

/* All domains' names in order, separated by spaces. Valid until the next call. */
const char *domain_names(struct jtap_meter *meter);

/* The path of a file of the shared data, valid until the next call. Skips the test without it. */
const char *shared_data(const char *name);

/* Unpacks a .ttar archive of the shared data into the sysroot, dropping `prefix` from its paths. */
void unpack_ttar(struct sim_machine *machine, const char *name, const char *prefix);

#endif
