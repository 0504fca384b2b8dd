#include "library/model/parts.h"

#include "library/base/util.h"

/* In listing order. Limits are for one numbered part, and several times today's largest. */
static const struct kind_of_part {
    const char *name;
    double max_watts;
} families[] = {
    {"node", 40000},    {"cpu", 1500},      {"mem", 1000},       {"gpu", 3000},
    {"module", 6000},   {"other", 0},       {"platform", 10000}, {"battery", 1000},
    {"outlet", 200000}, {"sensor", 200000}, {"estimate", 40000},
};

/* For a channel such as "cpu" that covers every part of its family. */
enum {
    MOST_IN_A_FAMILY = 8
};

/* Whether the path of `length` bytes at `outer` is `inner` or one of its ancestors. */
static bool path_contains(const char *outer, size_t length, const char *inner)
{
    return strncmp(outer, inner, length) == 0 &&
           (inner[length] == '\0' || inner[length] == '/' || inner[length] == ',');
}

/* The start of the part after the one at `set`, or NULL. */
static const char *following(const char *set)
{
    const char *comma = strchr(set, ',');

    return comma ? comma + 1 : NULL;
}

/* Whether the first part of `inner` lies in some part of `outer`. */
static bool contain_first(const char *outer, const char *inner)
{
    for (; outer; outer = following(outer))
        if (path_contains(outer, strcspn(outer, ","), inner))
            return true;
    return false;
}

static size_t family_of(const char *part)
{
    size_t index = 0;

    while (index < JT_COUNT(families) && !contain_first(families[index].name, part))
        index++;
    return index;
}

/* What follows "PREFIX123" at `text`, or `text` itself if that whole component is not there. */
static const char *skip_numbered(const char *text, const char *prefix)
{
    const char *digits = jt_after(text, prefix);
    const char *end = digits ? digits + strspn(digits, "0123456789") : NULL;

    return end != digits && (*end == '\0' || *end == '/' || *end == ',') ? end : text;
}

const char *jt_parts_next(const char *set, char part[JT_PART_MAX])
{
    if (*set == '\0')
        return NULL;

    size_t length = strcspn(set, ","), kept = JT_MIN(length, (size_t)JT_PART_MAX - 1);

    memcpy(part, set, kept);
    part[kept] = '\0';
    return set + length + (set[length] == ',');
}

bool jt_parts_contain(const char *outer, const char *inner)
{
    for (; inner; inner = following(inner))
        if (!contain_first(outer, inner))
            return false;
    return true;
}

bool jt_parts_overlap(const char *a, const char *b)
{
    for (const char *part = a; part; part = following(part))
        if (contain_first(b, part))
            return true;
    for (const char *part = b; part; part = following(part))
        if (contain_first(a, part))
            return true;
    return false;
}

bool jt_parts_are_summable(const char *set)
{
    for (; set; set = following(set)) {
        const char *end = skip_numbered(skip_numbered(set + strcspn(set, "/,"), "/"), "/die");

        if (!contain_first(JT_COMPONENTS, set) || *end == '/')
            return false;
    }
    return true;
}

bool jt_part_without_die(const char *part, char whole[JT_PART_MAX])
{
    const char *die = skip_numbered(part + strcspn(part, "/"), "/");
    const char *rest = skip_numbered(die, "/die");
    size_t kept = (size_t)(die - part);

    if (rest == die || !contain_first(JT_COMPONENTS, part))
        return false;
    memcpy(whole, part, kept);
    memcpy(whole + kept, rest, strlen(rest) + 1);
    return true;
}

bool jt_part_is_valid(const char *part)
{
    size_t family = family_of(part), length = strlen(part);

    return family < JT_COUNT(families) && families[family].max_watts > 0 && length < JT_PART_MAX &&
           part[length - 1] != '/' && !strchr(part, ',') && !strstr(part, "//");
}

int jt_part_compare(const char *a, const char *b)
{
    size_t a_family = family_of(a), b_family = family_of(b), same = 0;

    if (a_family != b_family)
        return a_family < b_family ? -1 : 1;
    while (a[same] && a[same] == b[same])
        same++;
    /* Keeps "sensor/a/x" next to "sensor/a", ahead of "sensor/a-b". */
    if (a[same] && b[same] && (a[same] == '/' || b[same] == '/'))
        return a[same] == '/' ? -1 : 1;
    return strverscmp(a, b);
}

double jt_parts_max_watts(const char *set)
{
    double watts = 0;

    for (; set; set = following(set)) {
        size_t family = JT_MIN(family_of(set), JT_COUNT(families) - 1);
        bool whole_family = contain_first(JT_COMPONENTS, set) && set[strcspn(set, "/,")] != '/';

        watts += families[family].max_watts * (whole_family ? MOST_IN_A_FAMILY : 1);
    }
    return watts;
}
