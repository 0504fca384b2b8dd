/* What the fake vendor libraries share: they answer from the simulated machine's files. */
#ifndef TESTS_GPU_FAKE_H
#define TESTS_GPU_FAKE_H

#include "library/base/util.h"

#define FAKE_API __attribute__((visibility("default"))) unsigned

enum {
    FAKE_TEXT_SIZE = 96,
    FAKE_MOST_GPUS = 16,
};

/* These are false if the file under JOULETAP_SYSROOT is missing or empty. */
bool fake_text(char text[FAKE_TEXT_SIZE], const char *format, ...) JT_PRINTF(2, 3);
bool fake_number(unsigned long long *value, const char *format, ...) JT_PRINTF(2, 3);

/* Replaces such a file in one step. False if it cannot, or if there is no sysroot. */
bool fake_store(unsigned value, const char *format, ...) JT_PRINTF(2, 3);

/* Domain, bus and device from the file `address` in `folder`. False if there is no such GPU. */
bool fake_address(unsigned numbers[3], const char *folder, unsigned index);

/* Aborts if that GPU is suspended: a real library would have woken it. */
void fake_touch(const char *folder, unsigned index);

#endif
