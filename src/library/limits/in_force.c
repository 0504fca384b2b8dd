#include "library/limits/in_force.h"

#include "library/base/file.h"
#include "library/limits/control.h"
#include "library/limits/journal.h"
#include "library/meter/observer.h"
#include "library/meter/source_health.h"
#include "library/model/parts.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

static bool is_hidden(struct jtap_meter *meter, struct jt_arena *scratch, struct jt_limit limit)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    const char *domain = jt_limit_domain(scratch, limit);

    for (size_t i = 0; i < tree->track_count; i++)
        if (tree->tracks[i].hidden && jt_parts_contain(tree->tracks[i].channels[0]->covers, domain))
            return true;
    return false;
}

static struct jt_limit_in_force *entry_for(const struct jt_limits *limits, struct jt_limit limit)
{
    for (size_t i = 0; i < limits->count; i++)
        if (jt_limit_is_of(limits->list[i].limit, limit))
            return &limits->list[i];
    return NULL;
}

/* At the `end`, or with a lease, it also lists those at their default or off. */
static struct jt_limits look(struct jtap_meter *meter, struct jt_arena *scratch, bool end)
{
    const char *root = jt_meter_sysroot(meter);
    struct jt_limits limits = {0};
    struct jt_journal *journals;

    jt_take_shortage();

    size_t journal_count = jt_journals_read(&journals, scratch, root);
    struct jt_control_search search = {.arena = scratch,
                                       .root = root,
                                       .kinds = JT_ALL_LIMIT_KINDS,
                                       .gentle = true,
                                       .only_unusual = !end && journal_count == 0,
                                       .without_nvml = !jt_meter_source_answers(meter, "nvml")};

    jt_controls_find(&search);
    for (size_t i = 0; i < search.count; i++) {
        const struct jt_control *control = &search.controls[i];
        struct jt_limit_in_force entry = {.limit = control->found,
                                          .usual = control->usual,
                                          .partial = control->narrowed < control->found.value};

        if (entry.partial)
            entry.limit.value = control->narrowed;
        JT_APPEND(scratch, limits.list, limits.count, entry);
    }
    /* Only the journal knows of what cannot be read. */
    for (size_t i = 0; i < journal_count; i++) {
        struct jt_limit_in_force *entry = entry_for(&limits, journals[i].limit);

        if (!entry &&
            !JT_APPEND(scratch, limits.list, limits.count, {journals[i].limit, .usual = NAN}))
            break;
        entry = entry ? entry : &limits.list[limits.count - 1];
        entry->leased = true;
        /* Not for each block that the command itself measures, since it takes time. */
        if (end && journals[i].process == getpid())
            entry->clock = jt_clock_under(&search, entry->limit);
    }
    limits.known = !jt_take_shortage() && !scratch->exhausted;
    return limits;
}

struct jt_limits jt_limits_read(struct jtap_meter *meter, struct jt_arena *arena)
{
    struct jt_arena scratch = {0};
    struct jt_limits seen = look(meter, &scratch, false), limits = {.known = seen.known};

    for (size_t i = 0; limits.known && i < JT_MIN(seen.count, (size_t)JT_MOST_LIMITS); i++) {
        const struct jt_limit_in_force *entry = &seen.list[i];

        if (isfinite(entry->limit.value) && (entry->leased || entry->limit.value != entry->usual) &&
            !is_hidden(meter, &scratch, entry->limit))
            limits.known = JT_APPEND(arena, limits.list, limits.count, *entry);
    }
    jt_arena_free(&scratch);
    if (limits.count > 1)
        qsort(limits.list, limits.count, sizeof *limits.list, jt_limit_compare);
    return limits.known ? limits : (struct jt_limits){0};
}

bool jt_limits_note_changes(struct jt_limits *limits, struct jtap_meter *meter)
{
    struct jt_arena scratch = {0};
    struct jt_limits now = limits->count ? look(meter, &scratch, true) : (struct jt_limits){0};
    bool any = false;

    for (size_t i = 0; now.known && i < limits->count; i++) {
        struct jt_limit_in_force *entry = &limits->list[i];
        const struct jt_limit_in_force *later = entry_for(&now, entry->limit);

        /* A GPU may merely have gone to sleep. */
        entry->changed = later ? later->limit.value != entry->limit.value : entry->leased;
        entry->clock = later ? later->clock : 0;
        any |= entry->changed || entry->clock > 0;
    }
    jt_arena_free(&scratch);
    return any;
}

bool jt_limits_conclude(struct jt_limits *limits, struct jtap_meter *meter, struct jt_arena *arena)
{
    struct jt_arena scratch = {0};
    bool any = jt_limits_note_changes(limits, meter);
    struct jt_limits now = limits->known ? jt_limits_read(meter, &scratch) : (struct jt_limits){0};
    size_t first = limits->count;

    for (size_t i = 0; i < now.count && limits->count < JT_MOST_LIMITS; i++) {
        struct jt_limit_in_force late = now.list[i];

        late.partial = true;
        if (!first || !bsearch(&late, limits->list, first, sizeof late, jt_limit_compare))
            any |= JT_APPEND(arena, limits->list, limits->count, late);
    }
    jt_arena_free(&scratch);
    if (limits->count > first)
        qsort(limits->list, limits->count, sizeof *limits->list, jt_limit_compare);
    return any;
}
