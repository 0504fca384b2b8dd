#include "commands/serve/metrics/follower.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/model/parts.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static const struct jt_metric table_up = {"jouletap_table_up",
                                          "1 while the service publishes new readings."};
static const struct jt_metric source_up = {
    "jouletap_source_up", "For each source that this machine has: 1 while it works."};
static const struct jt_metric source_info = {"jouletap_source_info", "The state of each source."};

/* ---- Opening a table ------------------------------------------------------------------------ */

static struct jtap_channel_info channel_of(const struct jt_live_entry *entry)
{
    return (struct jtap_channel_info){
        .name = entry->channel,
        .domain = entry->domain,
        .covers = entry->covers,
        .period_seconds = jt_seconds(entry->period_ns),
        .kind = entry->flags & JT_LIVE_INTEGRATED ? JTAP_KIND_POWER : JTAP_KIND_ENERGY,
        .scope = (enum jtap_scope)entry->scope,
        .point = (enum jtap_point)entry->point,
        .flags = (entry->model_error > 0 ? JTAP_FLAG_ESTIMATED : 0U) |
                 (entry->flags & JT_LIVE_SHARED ? JTAP_FLAG_SHARED : 0U),
    };
}

static int build_tree(struct jt_followed *followed)
{
    const struct jt_live_description *description = &followed->table.description;
    size_t entries = description->entry_count;
    struct jt_arena *arena = &followed->arena;
    struct jt_part *parts =
        jt_arena_alloc(arena, (description->part_count + entries) * sizeof *parts);
    struct jt_tree_input input = {.offers = jt_arena_alloc(arena, entries * sizeof *input.offers),
                                  .parts = parts};

    followed->channels = jt_arena_alloc(arena, entries * sizeof *followed->channels);
    followed->increments = jt_arena_alloc(arena, entries * sizeof *followed->increments);
    followed->counted = jt_arena_alloc(arena, jt_live_snapshot_size(entries));
    followed->fetched = jt_arena_alloc(arena, jt_live_snapshot_size(entries));
    if (arena->exhausted)
        return -ENOMEM;
    for (size_t i = 0; i < description->part_count; i++)
        parts[input.part_count++] = (struct jt_part){
            .name = description->parts[i].name, .why_unreadable = description->parts[i].reason};
    for (size_t i = 0; i < description->source_count; i++)
        input.incomplete |= description->sources[i].error == ETIMEDOUT;
    for (size_t i = 0; i < entries; i++) {
        const struct jt_live_entry *entry = &description->entries[i];

        followed->channels[i] = channel_of(entry);
        if (!(entry->flags & JT_LIVE_ABSENT))
            input.offers[input.offer_count++].channel = &followed->channels[i];
        else if (jt_parts_are_summable(entry->domain))
            parts[input.part_count++].name = entry->domain;
    }
    input.served_total = description->total;

    int status = jt_tree_build(&followed->tree, arena, &input);

    return status ? status
                  : jt_wholes_init(&followed->wholes, &followed->tree, followed->channels,
                                   description->entries, arena);
}

static void close_table(struct jt_followed *followed)
{
    if (!followed)
        return;
    jt_live_close(&followed->table);
    jt_arena_free(&followed->arena);
    free(followed);
}

static bool is_same(const struct jt_followed *a, const struct jt_followed *b)
{
    return a && a->table.description.epoch == b->table.description.epoch &&
           a->table.description.generation == b->table.description.generation;
}

/* NULL unless there is another table than `old`. */
static struct jt_followed *open_table(const char *sysroot, const struct jt_followed *old)
{
    struct jt_followed *followed = calloc(1, sizeof *followed);
    int folder = jt_live_open_folder(sysroot);
    bool opened = followed && folder >= 0 &&
                  jt_live_open(&followed->table, sysroot, folder, JT_LIVE_PUBLIC) == 0 &&
                  !is_same(old, followed) && build_tree(followed) == 0;

    if (folder >= 0)
        close(folder);
    if (opened)
        return followed;
    close_table(followed);
    return NULL;
}

/* Within an epoch, what the old table's tallies reached has been counted. */
static void carry_over(struct jt_followed *to, const struct jt_followed *from)
{
    const struct jt_live_description *new = &to->table.description, *old = &from->table.description;

    for (size_t i = 0; new->epoch == old->epoch &&i < new->entry_count; i++)
        for (size_t j = 0; j < old->entry_count; j++)
            if (jt_equal(new->entries[i].domain, old->entries[j].domain))
                to->counted->tallies[i] = from->counted->tallies[j];
}

static bool move_on(struct jt_follower *follower)
{
    struct jt_followed *next = open_table(follower->sysroot, follower->current);

    if (!next)
        return false;
    if (jt_counters_follow(&follower->counters, &next->tree)) {
        close_table(next);
        return false;
    }
    if (follower->current)
        carry_over(next, follower->current);
    close_table(follower->current);
    follower->current = next;
    follower->tables++;
    return true;
}

/* ---- Counting ------------------------------------------------------------------------------- */

static size_t entry_of(const struct jt_followed *followed, size_t track)
{
    return (size_t)(followed->tree.tracks[track].channels[0] - followed->channels);
}

static void count(struct jt_follower *follower, int64_t now_ns)
{
    struct jt_followed *followed = follower->current;
    struct jt_live_snapshot *from = followed->counted;
    /* If a publication is under way, the one before it is still good. */
    bool whole = jt_live_fetch(&followed->table, followed->fetched);
    struct jt_live_snapshot *to = whole ? followed->fetched : from;

    follower->fresh = !jt_live_is_stale(&followed->table, to->heartbeat_ns, now_ns);
    jt_wholes_judge(&followed->wholes, to);
    for (size_t i = 0; i < followed->tree.track_count; i++) {
        const struct jt_tally *before = &from->tallies[entry_of(followed, i)];
        const struct jt_tally *after = &to->tallies[entry_of(followed, i)];
        uint64_t counts = after->counts > before->counts ? after->counts - before->counts : 0;

        followed->increments[i] = (struct jt_increment){
            .joules = (double)counts / JT_LIVE_COUNTS_PER_JOULE,
            .lost_seconds = jt_seconds(JT_MAX(after->lost_ns - before->lost_ns, 0)),
            .live = follower->fresh && after->health == JT_LIVE,
        };
        if (followed->wholes.contradicted[i])
            followed->increments[i] = (struct jt_increment){
                .lost_seconds = jt_seconds(JT_MAX(after->until_ns - before->until_ns, 0))};
    }
    jt_counters_add(&follower->counters, followed->increments);
    if (whole) {
        followed->counted = to;
        followed->fetched = from;
    }
}

void jt_follower_update(struct jt_follower *follower, int64_t now_ns)
{
    if (follower->current)
        count(follower, now_ns);
    if ((!follower->current || !follower->fresh || jt_live_is_retired(&follower->current->table)) &&
        move_on(follower))
        count(follower, now_ns);
}

void jt_follower_free(struct jt_follower *follower)
{
    jt_counters_free(&follower->counters);
    close_table(follower->current);
    follower->current = NULL;
}

/* ---- Health --------------------------------------------------------------------------------- */

/* From the least to the most worth knowing. */
enum state {
    ABSENT,
    OFF,
    STANDBY,
    ON,
    DENIED,
    FAILING,
};

static const char *const state_names[] = {"absent", "off", "standby", "on", "denied", "failing"};

static enum state state_at_open(const struct jt_live_source *source)
{
    if (source->state == JTAP_SOURCE_STANDBY)
        return STANDBY;
    if (source->state == JTAP_SOURCE_ON)
        return ON;
    if (jt_is_denial(-source->error))
        return DENIED;
    if (source->error == ENOENT || source->error == ENODEV)
        return ABSENT;
    return source->error ? FAILING : OFF;
}

static bool has_failing_sensor(const struct jt_followed *followed, const char *source)
{
    const struct jt_live_description *description = &followed->table.description;

    for (size_t i = 0; i < description->entry_count; i++) {
        const struct jt_live_entry *entry = &description->entries[i];
        const char *rest = jt_after(entry->channel, source);
        /* An estimate is gone once something better is there. */
        bool gone = entry->flags & JT_LIVE_ABSENT, replaced = gone && entry->model_error > 0;

        if (rest && *rest == ':' && !replaced &&
            (gone || followed->counted->tallies[i].health != JT_LIVE))
            return true;
    }
    return false;
}

/* Meters of one kind share a name, and so a series. False for all but the first of them. */
static bool find_state(const struct jt_followed *followed, size_t index, enum state *state)
{
    const struct jt_live_description *description = &followed->table.description;
    const char *name = description->sources[index].name;

    *state = has_failing_sensor(followed, name) ? FAILING : ABSENT;
    for (size_t i = 0; i < description->source_count; i++) {
        if (!jt_equal(description->sources[i].name, name))
            continue;
        if (i < index)
            return false;
        *state = JT_MAX(*state, state_at_open(&description->sources[i]));
    }
    return true;
}

void jt_follower_expose(const struct jt_follower *follower, struct jt_exposition *exposition)
{
    jt_counters_expose(&follower->counters, exposition);
    jt_expose(exposition, &table_up, follower->fresh, NULL);
    if (!follower->fresh)
        return;

    const struct jt_live_description *description = &follower->current->table.description;
    enum state state;

    for (size_t i = 0; i < description->source_count; i++)
        if (find_state(follower->current, i, &state) && state > OFF)
            jt_expose(exposition, &source_up, state <= ON,
                      JT_LABELS("source", description->sources[i].name));
    for (size_t i = 0; i < description->source_count; i++)
        if (find_state(follower->current, i, &state))
            jt_expose(
                exposition, &source_info, 1,
                JT_LABELS("source", description->sources[i].name, "state", state_names[state]));
}
