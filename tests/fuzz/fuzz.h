/*
 * Targets for libFuzzer, all in one program, which tests/rigs/fuzz.sh builds and runs. A target is
 * a FUZZ_TARGET(NAME) in any file here. Its seeds, and inputs that once broke it, are corpus/NAME/.
 */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "library/base/arena.h"

#include <jouletap/jouletap.h>

#include <stdint.h>
#include <stdlib.h>

struct fuzz_input {
    const uint8_t *bytes;
    size_t size;
    char *text;             /* a copy with a NUL after it, which may be overwritten */
    struct jt_arena *arena; /* freed after each input */
};

typedef void fuzz_target(const struct fuzz_input *input);

void fuzz_register(const char *name, fuzz_target *target);

/* FUZZ_TARGET(hosts) { ... uses `input` ... } */
#define FUZZ_TARGET(name)                                               \
    static fuzz_target target_##name;                                   \
    __attribute__((constructor)) static void register_fuzz_##name(void) \
    {                                                                   \
        fuzz_register(#name, target_##name);                            \
    }                                                                   \
    static void target_##name(const struct fuzz_input *input)

static inline void fuzz_require(bool promise)
{
    if (!promise)
        abort();
}

/* Makes these bytes the content of a private file. */
void fuzz_write(const char *path, const void *bytes, size_t size);

/* The name of a file that holds the input, in the current folder, which is for scratch files. */
const char *fuzz_file(const struct fuzz_input *input);

/* The input's lines, and then NULL. */
char **fuzz_lines(const struct fuzz_input *input);

#endif
