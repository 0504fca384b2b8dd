/*
 * Finds the sensors that several recordings read at once: on a machine with steps, jobs or
 * containers side by side, or off the nodes. Each gets an equal part, so that nodes, steps and
 * regions all add up.
 */
#include "analysis/job/merge_stages.h"

#include <stdlib.h>

#define NO_TRACK SIZE_MAX

struct claim {
    const char *machine; /* "" for a meter that is off the nodes */
    const char *key;
    struct jt_piece *piece;
    size_t track;
    bool repeated; /* the recording has another of this key, such as an estimate */
    bool hidden, off_node;
};

struct change_of_readers {
    int64_t at_ns;
    int users, onlookers;
};

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    int order = strcmp(a->machine, b->machine);

    return order ? order : strcmp(a->key, b->key);
}

static int compare_changes(const void *a, const void *b)
{
    return JT_ORDER(((const struct change_of_readers *)a)->at_ns,
                    ((const struct change_of_readers *)b)->at_ns);
}

/* Every recording claims its whole node, sensor or not: that overlaps whatever it does measure. */
static size_t list_claims(struct jt_piece *piece, struct claim *claims)
{
    size_t count = 0;
    bool whole = false;

    for (size_t i = 0; i < piece->track_count; i++) {
        const struct jt_sensor_use *use = &piece->sensors[i];

        if (!use->key)
            continue;

        bool is_whole = jt_equal(use->key, JT_WHOLE_NODE);

        claims[count++] = (struct claim){use->off_node ? "" : piece->machine,
                                         use->key,
                                         piece,
                                         i,
                                         whole && is_whole,
                                         use->hidden,
                                         use->off_node};
        whole |= is_whole;
    }
    if (!whole)
        claims[count++] =
            (struct claim){piece->machine, JT_WHOLE_NODE, piece, NO_TRACK, false, false, false};
    return count;
}

/* Onlookers read a GPU only to keep it out of `other`, so it is theirs only while nobody uses it.
 */
static const struct jt_fraction *make_fraction(struct jt_arena *arena,
                                               const struct change_of_readers *changes,
                                               size_t count, bool for_onlookers)
{
    struct jt_fraction *fraction = jt_arena_alloc(arena, sizeof *fraction);
    struct jt_turn *turns = jt_arena_alloc(arena, count * sizeof *turns);
    int users = 0, onlookers = 0;

    if (!fraction || !turns)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        users += changes[i].users;
        onlookers += changes[i].onlookers;
        turns[i].from_ns = changes[i].at_ns;
        turns[i].part =
            for_onlookers && users > 0 ? 0 : 1.0 / JT_MAX(for_onlookers ? onlookers : users, 1);
        if (i > 0)
            turns[i].earned_ns =
                turns[i - 1].earned_ns +
                turns[i - 1].part * (double)(turns[i].from_ns - turns[i - 1].from_ns);
    }
    *fraction = (struct jt_fraction){turns, count};
    return fraction;
}

/* Returns whether the claim gets less than all. */
static bool grant(struct jt_merge *job, const struct claim *claim,
                  const struct jt_fraction *fraction)
{
    struct jt_piece *piece = claim->piece;

    if (!fraction || jt_fraction_mean(fraction, piece->time.from_ns, piece->time.to_ns, NULL) == 1)
        return false;
    if (claim->track == NO_TRACK)
        return true;
    if (!piece->fractions)
        piece->fractions =
            jt_arena_alloc(&job->arena, piece->track_count * sizeof(struct jt_fraction *));
    if (piece->fractions)
        piece->fractions[claim->track] = fraction;
    return true;
}

/* Adds the hosts that had to share to `sharing`. */
static void divide(struct jt_merge *job, const struct claim *claims, size_t count,
                   struct change_of_readers *changes, struct jt_hosts *sharing)
{
    const struct jt_fraction *fractions[2] = {NULL, NULL};

    for (size_t i = 0; i < count; i++) {
        int user = !claims[i].repeated && !claims[i].hidden;
        int onlooker = !claims[i].repeated && claims[i].hidden;

        changes[2 * i] = (struct change_of_readers){claims[i].piece->time.from_ns, user, onlooker};
        changes[2 * i + 1] =
            (struct change_of_readers){claims[i].piece->time.to_ns, -user, -onlooker};
    }
    qsort(changes, 2 * count, sizeof *changes, compare_changes);
    for (size_t i = 0; i < count; i++) {
        const struct jt_fraction **fraction = &fractions[claims[i].hidden];

        if (!*fraction)
            *fraction = make_fraction(&job->arena, changes, 2 * count, claims[i].hidden);
        if (grant(job, &claims[i], *fraction))
            jt_hosts_add(sharing, &job->arena, claims[i].piece->host);
    }
}

void jt_merge_find_fractions(struct jt_merge *job)
{
    JT_SCRATCH(scratch);
    struct jt_arena *arena = &job->arena;
    struct jt_hosts on_node = {0}, off_node = {0};
    size_t room = 0, count = 0;

    for (size_t i = 0; i < job->piece_count; i++)
        room += job->pieces[i].track_count + 1;

    struct claim *claims = jt_arena_alloc(&scratch, room * sizeof *claims);
    struct change_of_readers *changes = jt_arena_alloc(&scratch, 2 * room * sizeof *changes);

    for (size_t i = 0; claims && changes && i < job->piece_count; i++)
        count += list_claims(&job->pieces[i], claims + count);
    if (count > 0)
        qsort(claims, count, sizeof *claims, compare_claims);
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_claims(&claims[first], &claims[end]) == 0)
            end++;
        if (end - first > 1)
            divide(job, claims + first, end - first, changes,
                   claims[first].off_node ? &off_node : &on_node);
    }
    if (on_node.count > 0)
        jt_summary_caution(&job->summary, arena, "overlap",
                           "%s: steps or containers ran side by side, and get equal parts of what "
                           "they both measured",
                           jt_hosts_words(&on_node, arena));
    jt_hosts_sort(&off_node);
    if (off_node.count > 1)
        jt_summary_caution(&job->summary, arena, "shared",
                           "%s: a meter that several nodes read counts once, in equal parts",
                           jt_hosts_words(&off_node, arena));
    arena->exhausted |= scratch.exhausted;
}
