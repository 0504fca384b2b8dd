/* Small things that every layer uses. */
#ifndef JT_BASE_UTIL_H
#define JT_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define JT_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define JT_SIZE_THROUGH(type, member) (offsetof(type, member) + sizeof((type){0}.member))
#define JT_PRINTF(string, first) __attribute__((format(printf, string, first)))
#define JT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
/* Run at each tick. The linker puts these together: after a sleep, every page of code is dear. */
#define JT_HOT __attribute__((hot))
#define JT_ALWAYS_INLINE inline __attribute__((always_inline))

/* After a sleep the caches are cold, and misses are quicker side by side than one by one. */
static JT_ALWAYS_INLINE void jt_prefetch(const void *start, size_t size)
{
    for (size_t at = 0; at < size; at += 64)
        __builtin_prefetch((const char *)start + at);
}

#define JT_MIN(a, b) ((a) < (b) ? (a) : (b))
#define JT_MAX(a, b) ((a) > (b) ? (a) : (b))

static inline double jt_clamp(double value, double low, double high)
{
    value = JT_MAX(value, low);
    return JT_MIN(value, high);
}

static inline bool jt_equal(const char *a, const char *b)
{
    return strcmp(a, b) == 0;
}

/* What follows `prefix` in `text`, or NULL if it does not start so. */
static inline const char *jt_after(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);

    return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

/* Copies a structure that grows from release to release. What the other side lacks is zero. */
static inline void jt_copy_sized(void *to, size_t to_size, const void *from, size_t from_size)
{
    memset(to, 0, to_size);
    memcpy(to, from, JT_MIN(from_size, to_size));
}

#endif
