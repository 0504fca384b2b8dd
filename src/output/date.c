#include "output/date.h"

#include "library/base/clock.h"

static const char *written(struct jt_arena *arena, int64_t unix_ns, char between, const char *rest)
{
    time_t seconds = (time_t)(unix_ns / JT_SECOND);
    struct tm utc;

    if (unix_ns <= 0 || !gmtime_r(&seconds, &utc) || !rest)
        return NULL;
    return jt_arena_print(arena, "%04d-%02d-%02d%c%02d:%02d:%02d%s", utc.tm_year + 1900,
                          utc.tm_mon + 1, utc.tm_mday, between, utc.tm_hour, utc.tm_min, utc.tm_sec,
                          rest);
}

const char *jt_date_words(struct jt_arena *arena, int64_t unix_ns)
{
    return written(arena, unix_ns, ' ', " UTC");
}

const char *jt_date_iso(struct jt_arena *arena, int64_t unix_ns)
{
    return written(arena, unix_ns, 'T',
                   jt_arena_print(arena, ".%09ldZ", (long)(unix_ns % JT_SECOND)));
}
