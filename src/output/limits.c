#include "output/limits.h"

#include "library/base/text.h"

static bool follows(const struct jt_limit_in_force *a, const struct jt_limit_in_force *b)
{
    return b->limit.kind == a->limit.kind && b->limit.device == a->limit.device + 1 &&
           b->limit.value == a->limit.value && b->partial == a->partial && b->changed == a->changed;
}

const char *jt_limits_words(struct jt_arena *arena, const struct jt_limits *limits)
{
    const char *words = "";

    for (size_t i = 0; i < limits->count; i++) {
        const struct jt_limit_in_force *first = &limits->list[i];

        while (i + 1 < limits->count && follows(&limits->list[i], &limits->list[i + 1]))
            i++;

        int last = limits->list[i].limit.device;

        words = jt_text(arena, "%s%s%s%s=%s%s", words, *words ? ", " : "",
                        jt_limit_name(arena, first->limit),
                        last == first->limit.device ? "" : jt_text(arena, "-%d", last),
                        jt_limit_amount(arena, first->limit.kind, first->limit.value),
                        first->changed   ? " (changed)"
                        : first->partial ? " (in part)"
                                         : "");
    }
    return words;
}

void jt_limit_json(struct jt_json *json, struct jt_limit limit)
{
    char name[32];

    snprintf(name, sizeof name, limit.device == JT_EACH_DEVICE ? "%s" : "%s/%d",
             jt_limit_kind_name(limit.kind), limit.device);
    jt_json_string(json, "name", name);
    jt_json_number(json, "value", limit.value);
    jt_json_string(json, "unit", jt_limit_is_clock(limit.kind) ? "Hz" : "W");
}

void jt_limits_json(struct jt_json *json, const struct jt_limits *limits)
{
    if (!limits->known) {
        jt_json_string(json, "limits", NULL);
        return;
    }
    jt_json_array(json, "limits", JT_JSON_BLOCK);
    for (size_t i = 0; i < limits->count; i++) {
        const struct jt_limit_in_force *entry = &limits->list[i];

        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_limit_json(json, entry->limit);
        jt_json_number(json, "default", entry->usual);
        jt_json_bool(json, "leased", entry->leased);
        jt_json_bool(json, "partial", entry->partial);
        jt_json_bool(json, "changed", entry->changed);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
}
