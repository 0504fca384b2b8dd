/* Files that hold one number, as sysfs shows a sensor's value. */
#include "support/check.h"

#include "library/base/file.h"

#include <stdlib.h>

static int read_number(struct sim_machine *machine, const char *text, uint64_t *value)
{
    struct jtap_file file = {.path = sim_path(machine, "%s/value", sim_sysroot(machine)), .fd = -1};

    sim_write(machine, "/value", "%s\n", text);

    int status = jt_file_read_number(&file, value);

    jt_file_close(&file);
    return status;
}

static void numbers_of_every_length_are_what_libc_reads(void **state)
{
    for (size_t trial = 0; trial < 400; trial++) {
        char text[20] = "";
        uint64_t value;

        for (size_t i = 0; i <= trial % 19; i++)
            text[i] = (char)('0' + (int)sim_random(*state, 0, 10));
        assert_int_equal(read_number(*state, text, &value), 0);
        assert_int_equal(value, strtoull(text, NULL, 10));
    }
}

static void no_other_byte_passes_for_a_digit(void **state)
{
    for (size_t place = 1; place < 16; place++) {
        for (const char *byte = "/:?@.\xb0\xff"; *byte; byte++) {
            char text[] = "9999999999999999";
            uint64_t value;

            text[place] = *byte;
            assert_int_equal(read_number(*state, text, &value), -EBADMSG);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(numbers_of_every_length_are_what_libc_reads),
        machine_test(no_other_byte_passes_for_a_digit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
