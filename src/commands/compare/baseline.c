#include "commands/compare/baseline.h"

#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/text.h"

#include <errno.h>
#include <stdlib.h>

#define MAGIC "jouletap baseline "

enum {
    FORMAT = 1
};

static const struct baseline_field {
    const char *key;
    size_t offset;
    const char *subject;
    bool voids_gate; /* hosts of one kind differ in name, as a CI service's do */
} fields[] = {
    {"version", offsetof(struct jt_setting, version), "version of jouletap", false},
    {"host", offsetof(struct jt_setting, host), "machine", false},
    {"cpu", offsetof(struct jt_setting, cpu), "kind of machine", true},
    {"basis", offsetof(struct jt_setting, basis), "basis", true},
    {"covers", offsetof(struct jt_setting, covers), "set of parts", true},
    {"point", offsetof(struct jt_setting, point), "measuring point", true},
};

static const char *value_of(const struct jt_setting *setting, const struct baseline_field *field)
{
    return *(const char *const *)((const char *)setting + field->offset);
}

static void set_value(struct jt_setting *setting, const struct baseline_field *field,
                      const char *value)
{
    *(const char **)((char *)setting + field->offset) = value;
}

void jt_baseline_write(FILE *stream, const struct jt_comparison *comparison)
{
    fprintf(stream, MAGIC "%d\n", FORMAT);
    for (size_t i = 0; i < JT_COUNT(fields); i++)
        fprintf(stream, "%s %s\n", fields[i].key, value_of(&comparison->setting, &fields[i]));
    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];
        const struct jt_samples *joules = &candidate->joules_seen;

        fprintf(stream, "\ncommand %s\n", candidate->key);
        if (*jt_or_empty(candidate->conditions))
            fprintf(stream, "conditions %s\n", candidate->conditions);
        for (size_t j = 0; j < joules->count; j++)
            fprintf(stream, "sample %.9g %.9g %.9g\n", joules->values[j], joules->bounds[j],
                    candidate->seconds_seen.values[j]);
    }
    fputs("\nend\n", stream);
}

/* ---- Reading: each step returns whether the line made sense --------------------------------- */

static bool take_command(struct jt_baseline *baseline, struct jt_arena *arena, const char *key)
{
    return JT_APPEND(arena, baseline->entries, baseline->count, {.key = key, .conditions = ""});
}

static bool take_sample(struct jt_samples *samples, struct jt_arena *arena, const char *text)
{
    double joules = 0, bound = 0, seconds = 0;
    const char *rest =
        jt_parse_double(jt_parse_double(jt_parse_double(text, &joules), &bound), &seconds);

    if (!rest || (*rest && *rest != ' ') || joules < 0 || bound < 0)
        return false;
    return jt_samples_append(samples, arena, joules, bound) == 0;
}

/* Keys that a later release may add are passed over. */
static bool take_line(struct jt_baseline *baseline, struct jt_arena *arena, char *line)
{
    struct jt_baseline_entry *entry =
        baseline->count ? &baseline->entries[baseline->count - 1] : NULL;
    const char *key = strsep(&line, " "), *value = jt_or_empty(line);

    if (jt_equal(key, "sample"))
        return entry && take_sample(&entry->joules, arena, value);
    value = jt_text(arena, "%s", value);
    if (jt_equal(key, "command"))
        return take_command(baseline, arena, value);
    if (jt_equal(key, "conditions") && entry)
        entry->conditions = value;
    for (size_t i = 0; i < JT_COUNT(fields); i++)
        if (jt_equal(key, fields[i].key))
            set_value(&baseline->setting, &fields[i], value);
    return true;
}

static int check_format(FILE *file, const char *path)
{
    char line[64] = "";
    uint64_t format = 0;

    if (!fgets(line, sizeof line, file) && ferror(file))
        return jt_fail(-errno, "cannot read the baseline %.400s: %s", path, jt_status_text(-errno));
    if (!jt_parse_u64(jt_after(line, MAGIC), &format) || format == 0)
        return jt_fail(-EBADMSG, "%.400s is not a baseline; --save-baseline writes one", path);
    if (format > FORMAT)
        return jt_fail(-ENOTSUP,
                       "the baseline %.400s is from a later version of jouletap: its format is "
                       "%llu, and this one reads up to %d",
                       path, (unsigned long long)format, FORMAT);
    return 0;
}

static int read_lines(struct jt_baseline *baseline, struct jt_arena *arena, FILE *file)
{
    char *line = NULL;
    size_t capacity = 0, number = 1;
    bool sound = true, ended = false;

    while (sound && !ended && getline(&line, &capacity, file) > 0) {
        number++;
        line[strcspn(line, "\r\n")] = '\0';
        ended = jt_equal(line, "end");
        sound = take_line(baseline, arena, line);
    }
    free(line);
    if (arena->exhausted)
        return jt_fail_memory();
    if (!sound)
        return jt_fail(-EBADMSG, "the baseline %.400s is damaged at line %zu", baseline->path,
                       number);
    return ended ? 0 : jt_fail(-EBADMSG, "the baseline %.400s is cut short", baseline->path);
}

int jt_baseline_read(struct jt_baseline *baseline, struct jt_arena *arena, const char *path)
{
    FILE *file = fopen(path, "re");

    if (!file)
        return jt_fail(-errno, "cannot read the baseline %.400s: %s", path, jt_status_text(-errno));
    *baseline = (struct jt_baseline){.path = path};
    for (size_t i = 0; i < JT_COUNT(fields); i++)
        set_value(&baseline->setting, &fields[i], "unknown");

    int status = check_format(file, path);

    if (status == 0)
        status = read_lines(baseline, arena, file);
    fclose(file);
    return status;
}

/* ---- Using ---------------------------------------------------------------------------------- */

const struct jt_baseline_entry *jt_baseline_find(const struct jt_baseline *baseline,
                                                 const struct jt_candidate *candidate)
{
    for (size_t i = 0; baseline && i < baseline->count; i++)
        if (jt_equal(baseline->entries[i].key, candidate->key))
            return &baseline->entries[i];
    return NULL;
}

const char *jt_setting_differences(struct jt_arena *arena, const struct jt_setting *then,
                                   const struct jt_setting *now, bool all)
{
    const char *list = "";

    for (size_t i = 0; i < JT_COUNT(fields); i++) {
        const char *old = value_of(then, &fields[i]), *new = value_of(now, &fields[i]);

        if ((all || fields[i].voids_gate) && !jt_equal(old, new))
            list = jt_text_join(
                arena, list, " and ",
                jt_text(arena, "another %s (%.100s, not %.100s)", fields[i].subject, old, new));
    }
    return list;
}

int jt_baseline_check_gate(const struct jt_comparison *comparison)
{
    const struct jt_baseline *baseline = comparison->baseline;
    const char *foreign = comparison->basis.name
                              ? jt_setting_differences(comparison->arena, &baseline->setting,
                                                       &comparison->setting, false)
                              : "";

    if (*foreign)
        return jt_fail(-EINVAL, "--fail-above cannot judge by %.200s, which is from %s",
                       baseline->path, foreign);
    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];
        const struct jt_baseline_entry *entry = jt_baseline_find(baseline, candidate);

        if (!entry || !(jt_mean(entry->joules).value > 0) || entry->joules.count < 2)
            return jt_fail(-ENOENT,
                           "--fail-above cannot judge '%.200s': the baseline %.200s has %s",
                           candidate->key, baseline->path,
                           entry ? "too little of it" : "no such command or --name");
    }
    return 0;
}
