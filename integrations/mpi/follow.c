#include "follow.h"

#include "pvars.h"

#include <fnmatch.h>
#include <stdlib.h>

static struct {
    char **patterns;
    size_t pattern_count;
    struct followed {
        struct jt_pvar *pvar;
        uint64_t first;
        bool opened;
    } * pvars;
    struct jt_channel_result *results;
    size_t count;
} asked;

static void read_patterns(struct jt_arena *arena)
{
    char *rest = jt_arena_copy(arena, secure_getenv(JT_CHANNELS_VARIABLE));

    asked.patterns = rest ? (char **)jt_arena_alloc(arena, strlen(rest) * sizeof(char *)) : NULL;
    for (char *pattern; asked.patterns && (pattern = strsep(&rest, ", "));)
        if (*pattern)
            asked.patterns[asked.pattern_count++] = pattern;
}

static bool is_asked(const char *name)
{
    for (size_t i = 0; i < asked.pattern_count; i++)
        if (fnmatch(asked.patterns[i], name, 0) == 0)
            return true;
    return false;
}

void jt_follow_begin(struct jt_arena *arena)
{
    read_patterns(arena);

    int count = asked.pattern_count ? jt_pvars_list() : 0;

    if (count <= 0)
        return;
    asked.pvars = jt_arena_alloc(arena, (size_t)count * sizeof *asked.pvars);
    asked.results = jt_arena_alloc(arena, (size_t)count * sizeof *asked.results);
    for (int i = 0; i < count && asked.pvars && asked.results; i++) {
        struct followed followed = {.pvar = jt_pvar_at(i)};

        if (!is_asked(followed.pvar->name))
            continue;
        followed.opened = jt_pvar_read(followed.pvar, &followed.first) == 0;
        asked.pvars[asked.count++] = followed;
    }
}

static double value_of(const struct followed *followed)
{
    struct jt_pvar *pvar = followed->pvar;
    uint64_t last;

    if (!followed->opened || jt_pvar_read(pvar, &last) < 0)
        return NAN;
    if (pvar->kind == JTAP_KIND_GAUGE)
        return (double)(int64_t)last / (double)pvar->counts_per_unit;
    /* It has wrapped or been reset, and nobody knows how often. */
    if (last < followed->first)
        return NAN;
    return (double)(last - followed->first) / (double)pvar->counts_per_unit;
}

void jt_follow_end(struct jt_summary *summary)
{
    for (size_t i = 0; i < asked.count; i++)
        asked.results[i] = (struct jt_channel_result){.info = {.name = asked.pvars[i].pvar->name,
                                                               .unit = "",
                                                               .kind = asked.pvars[i].pvar->kind},
                                                      .value = value_of(&asked.pvars[i])};
    summary->channels = asked.results;
    summary->channel_count = asked.count;
}

void jt_follow_check(struct jt_summary *job, struct jt_arena *arena)
{
    for (size_t i = 0; i < asked.pattern_count; i++) {
        bool found = false;

        for (size_t j = 0; j < job->channel_count && !found; j++)
            found = fnmatch(asked.patterns[i], job->channels[j].info.name, 0) == 0;
        if (!found)
            jt_summary_caution(job, arena, "channels",
                               "no rank has '%s'; " JT_CHANNELS_VARIABLE "='" JT_PVAR_PREFIX
                               "*' shows what this MPI has",
                               asked.patterns[i]);
    }
}
