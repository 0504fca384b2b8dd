#include "commands/compare/candidates.h"

#include "library/base/error.h"
#include "library/base/text.h"

#include <errno.h>

struct scan {
    const char *name, *placeholder;
    const char *values[JT_MOST_CANDIDATES];
    size_t count;
};

static int refuse_crowd(void)
{
    return jt_fail(-EINVAL, "compare takes at most %d commands, each value of a scan counted",
                   JT_MOST_CANDIDATES);
}

static bool mentions(struct jt_words words, const char *placeholder)
{
    for (size_t i = 0; i < words.count; i++)
        if (strstr(words.items[i], placeholder))
            return true;
    return false;
}

static int parse_scan(struct scan *scan, struct jt_arena *arena, const struct jt_lineup *lineup,
                      const char *text)
{
    char *rest = jt_arena_copy(arena, text);

    if (!rest)
        return jt_fail_memory();
    scan->name = strsep(&rest, " ");
    scan->placeholder = jt_text(arena, "{%s}", scan->name);
    if (!mentions(lineup->commands, scan->placeholder) &&
        !mentions(lineup->prepares, scan->placeholder) &&
        !mentions(lineup->limits, scan->placeholder))
        return jt_fail(-EINVAL,
                       "--scan %.50s changes nothing: no command, --prepare or --limit has %.52s",
                       scan->name, scan->placeholder);
    do {
        const char *value = strsep(&rest, ",");

        if (!value || !*value)
            return jt_fail(-EINVAL, "--scan '%.100s' has an empty value", text);
        if (scan->count == JT_MOST_CANDIDATES)
            return refuse_crowd();
        scan->values[scan->count++] = value;
    } while (rest);
    return 0;
}

/* `text` with each {name} replaced. A value is never searched for further names. */
static const char *fill(struct jt_arena *arena, const struct jt_candidate *candidate,
                        const char *text)
{
    const char *filled = "";

    for (const char *brace; (brace = strchr(text, '{'));) {
        const char *value = "{", *rest = brace + 1;

        for (size_t i = 0; i < candidate->parameter_count; i++) {
            const char *end = jt_after(brace + 1, candidate->parameters[i].name);

            if (end && *end == '}') {
                value = candidate->parameters[i].value;
                rest = end + 1;
            }
        }
        filled = jt_text(arena, "%s%.*s%s", filled, (int)(brace - text), text, value);
        text = rest;
    }
    return jt_text(arena, "%s%s", filled, text);
}

static const char *own(struct jt_arena *arena, const struct jt_candidate *candidate,
                       struct jt_words words)
{
    if (words.count == 0)
        return NULL;
    return fill(arena, candidate, words.items[words.count > 1 ? candidate->family : 0]);
}

/* A to Z, then AA. */
static const char *letters(struct jt_arena *arena, size_t index)
{
    int last = 'A' + (int)(index % 26);

    return index < 26 ? jt_text(arena, "%c", last)
                      : jt_text(arena, "%c%c", 'A' + (int)(index / 26) - 1, last);
}

static void complete(struct jt_candidate *candidate, struct jt_arena *arena,
                     const struct jt_lineup *lineup)
{
    const char *name = lineup->names.count ? lineup->names.items[candidate->family] : NULL;
    const char *values = "";

    for (size_t i = 0; i < candidate->parameter_count; i++)
        values = jt_text_join(
            arena, values, " ",
            jt_text(arena, "%s=%s", candidate->parameters[i].name, candidate->parameters[i].value));
    candidate->command = own(arena, candidate, lineup->commands);
    candidate->prepare = own(arena, candidate, lineup->prepares);
    candidate->cleanup = own(arena, candidate, lineup->cleanups);
    candidate->key = jt_text_printable(
        arena, jt_text_join(arena, name ? name : candidate->command, " ", values), true);
    if (!name)
        name = *values && lineup->commands.count == 1 ? "" : letters(arena, candidate->family);
    candidate->label = jt_text_join(arena, name, " ", values);
}

/* The value "default" stands for no limit. */
static int add_limits(struct jt_candidate *candidate, struct jt_arena *arena, struct jt_words texts)
{
    struct jt_limit *limits = jt_arena_alloc(arena, (texts.count + 1) * sizeof *limits);

    if (!limits)
        return jt_fail_memory();
    candidate->limits = limits;
    for (size_t i = 0; i < texts.count; i++) {
        const char *text = fill(arena, candidate, texts.items[i]);

        if (!strstr(text, "=default") &&
            jt_limit_parse(&limits[candidate->limit_count++], text) < 0)
            return -EINVAL;
    }
    return 0;
}

static int check_counts(const struct jt_lineup *lineup)
{
    size_t count = lineup->commands.count;

    if (count == 0)
        return jt_fail(-EINVAL, "compare needs commands: jouletap compare 'COMMAND' 'COMMAND'...");
    if (count > JT_MOST_CANDIDATES)
        return refuse_crowd();
    for (size_t i = 0; i < count; i++)
        if (!*lineup->commands.items[i])
            return jt_fail(-EINVAL, "command %zu is empty", i + 1);
    if (lineup->names.count != 0 && lineup->names.count != count)
        return jt_fail(-EINVAL, "give --name once for each command, or not at all");
    if ((lineup->prepares.count > 1 && lineup->prepares.count != count) ||
        (lineup->cleanups.count > 1 && lineup->cleanups.count != count))
        return jt_fail(-EINVAL, "give --prepare and --cleanup once, or once for each command");
    return 0;
}

int jt_comparison_line_up(struct jt_comparison *comparison, const struct jt_lineup *lineup)
{
    struct jt_arena *arena = comparison->arena;
    size_t scan_count = lineup->scans.count, count = lineup->commands.count;
    struct scan *scans = jt_arena_alloc(arena, (scan_count + 1) * sizeof *scans);
    int status = check_counts(lineup);

    if (!scans)
        return jt_fail_memory();
    for (size_t i = 0; i < scan_count && status == 0; i++) {
        status = parse_scan(&scans[i], arena, lineup, lineup->scans.items[i]);
        for (size_t j = 0; j < i && status == 0; j++)
            if (jt_equal(scans[j].name, scans[i].name))
                status = jt_fail(-EINVAL, "--scan %.50s is given twice", scans[i].name);
        count *= scans[i].count;
        if (status == 0 && count > JT_MOST_CANDIDATES)
            status = refuse_crowd();
    }
    if (status < 0)
        return status;

    struct jt_candidate *candidates = jt_arena_alloc(arena, count * sizeof *candidates);
    struct jt_parameter *parameters =
        jt_arena_alloc(arena, (count * scan_count + 1) * sizeof *parameters);

    if (!candidates || !parameters)
        return jt_fail_memory();
    for (size_t i = 0; i < count && status == 0; i++) {
        struct jt_candidate *candidate = &candidates[i];

        /* The digits of `i`, the last scan's changing fastest, and the command's slowest. */
        *candidate = (struct jt_candidate){
            .parameters = parameters + i * scan_count, .parameter_count = scan_count, .family = i};
        for (size_t j = scan_count; j-- > 0; candidate->family /= scans[j].count)
            candidate->parameters[j] = (struct jt_parameter){
                scans[j].name, scans[j].values[candidate->family % scans[j].count], scans[j].count};
        complete(candidate, arena, lineup);
        status = add_limits(candidate, arena, lineup->limits);
    }
    comparison->candidates = candidates;
    comparison->count = count;
    return arena->exhausted ? jt_fail_memory() : status;
}
