/* Takes what identifies a machine out of text. */
#ifndef JT_CAPTURE_SCRUB_H
#define JT_CAPTURE_SCRUB_H

#include "library/base/arena.h"

/* The addresses met so far. Set `arena` and zero the rest. */
struct jt_scrubber {
    struct jt_arena *arena;
    const char **seen;
    size_t count;
};

/*
 * Overwrites each MAC address, UUID and 1-Wire serial number with a small number in the same
 * shape. Equal ones stay equal and different ones different, so links still lead where they did.
 */
void jt_scrub_addresses(struct jt_scrubber *scrubber, char *text);

/*
 * Keeps the empty lines, and those that are "KEY: ..." or "KEY NUMBER" for one of the `keys`,
 * which are separated by '|'. Returns the new length.
 */
size_t jt_scrub_lines(char *text, const char *keys);

#endif
