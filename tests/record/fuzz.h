#ifndef TESTS_RECORD_FUZZ_H
#define TESTS_RECORD_FUZZ_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Mends the checksums of these bytes, walks them as a recording and prints the summary. Aborts if
 * the walk breaks a promise of its header. Returns whether they could be read.
 */
bool read_as_recording(const uint8_t *bytes, size_t size);

/* Reads them as a serialised result, and prints that, and its sum with itself. Likewise. */
bool read_as_result(const uint8_t *bytes, size_t size);

#endif
