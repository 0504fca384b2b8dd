#include "library/result/troubles.h"

#include "library/base/text.h"

#include <inttypes.h>

_Static_assert(JT_REGIONS_MAX == 2000 && JT_DEPTH_MAX == 64 && JT_THREADS_MAX == 1024,
               "the sentences state these limits");

static const char *const sentences[JT_TROUBLE_KINDS] = {
    [JT_TROUBLE_NO_NAME] = "a marker with a NULL or empty name was ignored",
    [JT_TROUBLE_NOT_OPEN] = "a region was ended that was not open",
    [JT_TROUBLE_LEFT_OPEN] = "a region had no end, and ended with its parent, thread or process",
    [JT_TROUBLE_LONG_NAME] = "a name was too long, and was cut",
    [JT_TROUBLE_TOO_MANY_REGIONS] = "a region beyond the limit of 2000 was counted as its parent",
    [JT_TROUBLE_TOO_DEEP] = "a region deeper than the limit of 64 was counted as its parent",
    [JT_TROUBLE_TOO_MANY_THREADS] = "a thread beyond the limit of 1024 at once was not followed",
    [JT_TROUBLE_BAD_WORK] = "work was ignored that had no open region, unit or usable amount",
    [JT_TROUBLE_MIXED_UNITS] = "work was ignored whose unit was not the region's first",
    [JT_TROUBLE_DROPPED_EVENTS] = "the trace dropped an event; the figures are not affected",
    [JT_TROUBLE_OVERWRITTEN] = "the program overwrote a count; the regions' figures may be wrong",
    [JT_TROUBLE_UNFOLLOWED] = "markers could not be followed; see 'ulimit -f', '-v' and '-n'",
};

const char *jt_trouble_words(struct jt_arena *arena, enum jt_trouble kind, uint64_t count,
                             const char *example)
{
    const char *sentence = sentences[kind];
    int length = (int)jt_text_length_within(example, 60);

    if (count == 1)
        return *example ? jt_arena_print(arena, "%s: '%.*s'", sentence, length, example) : sentence;
    if (!*example)
        return jt_arena_print(arena, "%s (%" PRIu64 " times)", sentence, count);
    return jt_arena_print(arena, "%s (%" PRIu64 " times, first '%.*s')", sentence, count, length,
                          example);
}
