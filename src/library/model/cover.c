#include "library/model/cover.h"

#include "library/model/parts.h"

static void add_atom(struct jt_layout *layout, struct jt_arena *arena, const char *name)
{
    if (!jt_parts_are_summable(name))
        return;

    struct jt_part *atom = NULL;

    for (size_t i = 0; i < layout->atom_count; i++) {
        if (jt_parts_contain(name, layout->atoms[i].name))
            return;
        if (jt_parts_contain(layout->atoms[i].name, name))
            atom = &layout->atoms[i]; /* not the smallest after all */
    }

    const char *copy = jt_arena_copy(arena, name);

    if (copy && atom)
        atom->name = copy;
    else if (copy)
        JT_APPEND(arena, layout->atoms, layout->atom_count, {.name = copy});
}

void jt_layout_find_atoms(struct jt_layout *layout, struct jt_arena *arena,
                          const struct jt_part *parts, size_t part_count)
{
    char name[JT_PART_MAX];

    for (size_t i = 0; i < layout->track_count; i++)
        for (const char *set = jt_track_covers(&layout->tracks[i]);
             (set = jt_parts_next(set, name));)
            add_atom(layout, arena, name);
    for (size_t i = 0; i < part_count; i++)
        add_atom(layout, arena, parts[i].name);

    for (size_t i = 0; i < layout->atom_count; i++) {
        struct jt_part *atom = &layout->atoms[i];

        for (size_t j = 0; j < part_count; j++) {
            if (!jt_parts_contain(parts[j].name, atom->name))
                continue;
            atom->hidden |= parts[j].hidden;
            if (!atom->why_unreadable)
                atom->why_unreadable = parts[j].why_unreadable;
        }
    }
}

bool jt_cover_has(const struct jt_domain *sum, const struct jt_layout *layout, const char *part)
{
    for (size_t i = 0; i < sum->term_count; i++)
        if (jt_parts_contain(jt_track_covers(&layout->tracks[sum->terms[i]]), part))
            return true;
    return false;
}

static bool overlaps_a_term(const struct jt_domain *sum, const struct jt_layout *layout,
                            const char *covers)
{
    for (size_t i = 0; i < sum->term_count; i++)
        if (jt_parts_overlap(jt_track_covers(&layout->tracks[sum->terms[i]]), covers))
            return true;
    return false;
}

/* How much a sum wants a track; 0 if not at all. The criteria are in order of weight. */
static uint64_t merit(const struct jt_track *track, const struct jt_layout *layout,
                      bool with_hidden)
{
    const char *covers = jt_track_covers(track);
    uint64_t wanted = 0, unwanted = 0;

    for (size_t i = 0; i < layout->atom_count; i++)
        if (jt_parts_contain(covers, layout->atoms[i].name))
            ++*(layout->atoms[i].hidden && !with_hidden ? &unwanted : &wanted);
    if (!wanted || (track->hidden && !with_hidden))
        return 0;

    /* A sensor across families goes first: nothing else could fill in what it would block. */
    uint64_t families = (uint64_t)jt_parts_overlap(covers, "cpu") +
                        jt_parts_overlap(covers, "mem") + jt_parts_overlap(covers, "gpu");
    uint64_t only_ours = unwanted == 0;
    uint64_t unshared = !(track->channels[0]->flags & JTAP_FLAG_SHARED);

    return only_ours << 40 | families << 32 | wanted << 1 | unshared;
}

void jt_cover(struct jt_domain *sum, const struct jt_layout *layout, const char *target,
              bool with_hidden)
{
    for (;;) {
        uint64_t best_merit = 0;
        size_t best = 0;

        /* Tracks are in listing order, so on a tie a parent goes before its only child. */
        for (size_t i = 0; i < layout->track_count; i++) {
            const char *covers = jt_track_covers(&layout->tracks[i]);

            if (!jt_parts_contain(target, covers) || !jt_parts_are_summable(covers) ||
                overlaps_a_term(sum, layout, covers))
                continue;

            uint64_t its_merit = merit(&layout->tracks[i], layout, with_hidden);

            if (its_merit > best_merit) {
                best_merit = its_merit;
                best = i;
            }
        }
        if (!best_merit)
            break;
        sum->terms[sum->term_count++] = best;
    }

    for (size_t i = 0; i < layout->atom_count; i++) {
        const struct jt_part *atom = &layout->atoms[i];

        if ((with_hidden || !atom->hidden) && jt_parts_contain(target, atom->name) &&
            !jt_cover_has(sum, layout, atom->name))
            sum->flags |= JTAP_FLAG_PARTIAL;
    }
}
