/* FNV-1a, for keys that nobody chooses in malice. */
#ifndef JT_BASE_HASH_H
#define JT_BASE_HASH_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define JT_HASH_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t jt_hash(uint64_t state, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        state = (state ^ ((const unsigned char *)bytes)[i]) * UINT64_C(0x100000001b3);
    return state;
}

/* NULL counts as "". */
static inline uint64_t jt_hash_texts(uint64_t state, const char *const *texts, size_t count)
{
    for (size_t i = 0; i < count; i++)
        state = texts[i] ? jt_hash(state, texts[i], strlen(texts[i]) + 1) : jt_hash(state, "", 1);
    return state;
}

#endif
