/* The Raspberry Pi source, with this file's ioctl() in place of the firmware's mailbox. */
#include "support/check.h"
#include "support/rapl_checks.h"

#include <errno.h>
#include <stdio.h>
#include <sys/ioctl.h>

/* As the firmware lays out its answer. The rails draw 0.38 + 0.165 + 1.8 W. */
#define CURRENTS                            \
    " 3V7_WL_SW_A current(0)=0.10000000A\n" \
    "   3V3_SYS_A current(1)=0.05000000A\n" \
    "  VDD_CORE_A current(7)=2.00000000A\n"
#define VOLTAGES                          \
    " 3V7_WL_SW_V volt(8)=3.80000000V\n"  \
    "   3V3_SYS_V volt(9)=3.30000000V\n"  \
    "  VDD_CORE_V volt(15)=0.90000000V\n" \
    "     EXT5V_V volt(24)=5.06788000V\n" \
    "      BATT_V volt(25)=0.00000000V"

static const char *answer;

/* The words are as in vcgencmd.c of raspberrypi/utils. */
int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);

    uint32_t *words = va_arg(arguments, uint32_t *);

    va_end(arguments);
    if (fd < 0 || request != _IOWR(100, 0, char *)) {
        errno = ENOTTY;
        return -1;
    }
    assert_int_equal(words[0], 7 * sizeof *words + words[3]);
    assert_true(words[1] == 0 && words[2] == 0x00030080 && words[words[0] / 4 - 1] == 0);
    assert_string_equal((char *)(words + 6), "pmic_read_adc");
    snprintf((char *)(words + 6), words[3], "%s", answer);
    return 0;
}

static struct jtap_meter *open_pi(struct sim_machine *machine, const char *first_answer)
{
    answer = first_answer;
    sim_write(machine, "/dev/vcio", "\n");
    return open_meter(machine, NULL);
}

static void the_rails_add_up_to_the_node(void **state)
{
    struct jtap_meter *meter = open_pi(*state, CURRENTS VOLTAGES);

    assert_string_equal(domain_names(meter), "node");
    assert_watts(*state, meter, "total=2.345");
    assert_near(value_of(meter, "rpi:VDD_CORE"), 1.8, 1e-9);
}

static void an_answer_that_lacks_a_rail_is_no_smaller_sum(void **state)
{
    static const char *const damaged[] = {
        " 3V7_WL_SW_A current(0)=0.10000000A\n" VOLTAGES,
        CURRENTS " 3V7_WL_SW_V volt(8)=3.80000000V\n",
        CURRENTS " 3V7_WL_SW_V volt(8)=3.8",
        "",
    };
    struct jtap_meter *meter = open_pi(*state, CURRENTS VOLTAGES);
    double watts;

    for (size_t i = 0; i < JT_COUNT(damaged); i++) {
        answer = damaged[i];
        assert_null(jtap_meter_read(meter, "rpi:rails", &watts));
    }
    answer = CURRENTS VOLTAGES;
    assert_near(value_of(meter, "rpi:rails"), 2.345, 1e-9);
}

static void an_older_model_says_why_it_is_off(void **state)
{
    struct jtap_meter *meter = open_pi(*state, "error=1 error_msg=\"Command not registered\"");

    assert_string_equal(domain_names(meter), "");
    assert_contains(source_named(meter, "rpi")->reason, "only a Raspberry Pi 5");
}

static void a_denied_mailbox_names_its_group(void **state)
{
    sim_write(*state, "/dev/vcio", "\n");
    forbid(*state, "/dev/vcio");
    assert_contains(source_named(open_unprivileged(*state, NULL), "rpi")->remedy, "video");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(the_rails_add_up_to_the_node),
        machine_test(an_answer_that_lacks_a_rail_is_no_smaller_sum),
        machine_test(an_older_model_says_why_it_is_off),
        machine_test(a_denied_mailbox_names_its_group),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
