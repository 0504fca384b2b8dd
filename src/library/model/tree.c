#include "library/model/tree.h"

#include "library/base/error.h"
#include "library/base/suggest.h"
#include "library/model/cover.h"
#include "library/model/parts.h"

#include <errno.h>
#include <stdlib.h>

/* A slower node sensor blurs short runs more than leaving out fans and disks does. */
#define SLOWEST_PREFERRED_NODE_SECONDS 0.2001

static const char *const families[] = {"cpu", "mem", "gpu"};

/* Running out of memory is noted by the arena, and checked once at the end. */
struct builder {
    struct jt_tree *tree;
    struct jt_arena *arena;
    const struct jt_tree_input *input;
    struct jt_layout layout;
    size_t *scratch; /* room for the terms of any one sum */
};

bool jt_channel_measures_host(const struct jtap_channel_info *channel)
{
    return channel->domain &&
           (jt_equal(channel->domain, "node") ||
            (jt_parts_are_summable(channel->covers) && jt_parts_overlap(channel->covers, "cpu")));
}

/* By domain, and within one the best first. */
static int compare_offers(const void *left, const void *right)
{
    const struct jt_offer *a = left, *b = right;
    int by_domain = jt_part_compare(a->channel->domain, b->channel->domain);

    if (by_domain)
        return by_domain;
    /* Any sensor of our own, even a power sample, is fresher and needs no service to stay alive. */
    if (a->relayed != b->relayed)
        return a->relayed ? 1 : -1;
    if (a->channel->kind != b->channel->kind)
        return a->channel->kind == JTAP_KIND_ENERGY ? -1 : 1;
    if (a->channel->period_seconds != b->channel->period_seconds)
        return a->channel->period_seconds < b->channel->period_seconds ? -1 : 1;
    if (a->priority != b->priority)
        return a->priority > b->priority ? -1 : 1;
    return a->order < b->order ? -1 : 1;
}

static bool can_replace(const struct jtap_channel_info *best, const struct jtap_channel_info *other)
{
    return other->point == best->point && jt_parts_contain(best->covers, other->covers) &&
           jt_parts_contain(other->covers, best->covers);
}

static void mark_if_hidden(struct jt_track *track, const struct jt_tree_input *input)
{
    char name[JT_PART_MAX];
    bool any = false, all = true;

    for (const char *set = jt_track_covers(track); (set = jt_parts_next(set, name));) {
        bool hidden = false;

        for (size_t i = 0; i < input->part_count; i++) {
            const struct jt_part *part = &input->parts[i];

            if (!part->hidden)
                continue;
            hidden |= jt_parts_contain(part->name, name);
            any |= jt_parts_overlap(part->name, name) || jt_equal(name, "node");
            track->hidden |= jt_parts_contain(part->name, jt_track_domain(track));
        }
        all &= hidden;
    }
    track->hidden |= all;
    if (any && !track->hidden)
        track->flags |= JTAP_FLAG_SHARED;
}

static void make_tracks(struct builder *builder)
{
    struct jt_tree *tree = builder->tree;
    struct jt_offer *offers = builder->input->offers;
    size_t count = builder->input->offer_count;
    const struct jtap_channel_info **channels =
        jt_arena_alloc(builder->arena, count * sizeof(void *));
    struct jt_track *track = NULL;

    tree->tracks = jt_arena_alloc(builder->arena, count * sizeof *tree->tracks);
    if (!count || builder->arena->exhausted)
        return;
    for (size_t i = 0; i < count; i++)
        offers[i].order = i;
    qsort(offers, count, sizeof *offers, compare_offers);
    for (size_t i = 0; i < count; i++) {
        const struct jtap_channel_info *channel = offers[i].channel;

        if (!track || !jt_equal(jt_track_domain(track), channel->domain)) {
            track = &tree->tracks[tree->track_count++];
            *track = (struct jt_track){.channels = &channels[i], .flags = channel->flags};
        } else if (!can_replace(track->channels[0], channel)) {
            continue;
        }
        track->channels[track->channel_count++] = channel;
    }
    for (size_t i = 0; i < tree->track_count; i++)
        mark_if_hidden(&tree->tracks[i], builder->input);
}

static struct jt_domain *domain_named(const struct jt_tree *tree, const char *name)
{
    for (size_t i = 0; i < tree->domain_count; i++)
        if (jt_equal(tree->domains[i].info.name, name))
            return &tree->domains[i];
    return NULL;
}

static struct jt_domain new_sum(const struct builder *builder, const char *name)
{
    return (struct jt_domain){.info = {.name = name, .method = JTAP_METHOD_SUM},
                              .terms = builder->scratch};
}

static int compare_indexes(const void *a, const void *b)
{
    return *(const size_t *)a < *(const size_t *)b ? -1 : 1;
}

static const char *append_name(struct builder *builder, const char *list, const char *name)
{
    return list ? jt_arena_print(builder->arena, "%s,%s", list, name) : name;
}

/* Moves the terms out of the scratch space, and works out what follows from them. */
static void settle(struct builder *builder, struct jt_domain *domain)
{
    size_t size = domain->term_count * sizeof *domain->terms;
    size_t *terms = jt_arena_alloc(builder->arena, size);
    bool name_terms = !domain->info.covers;

    if (!terms)
        return;
    domain->terms = memcpy(terms, builder->scratch, size);
    qsort(terms, domain->term_count, sizeof *terms, compare_indexes);
    for (size_t i = 0; i < domain->term_count; i++) {
        struct jt_track *track = &builder->tree->tracks[terms[i]];
        enum jtap_point point = track->channels[0]->point;

        track->needed = true;
        if (!domain->remainder)
            domain->flags |= track->flags;
        domain->info.point = i == 0 || domain->info.point == point ? point : JTAP_POINT_UNKNOWN;
        if (name_terms)
            domain->info.covers = append_name(builder, domain->info.covers, jt_track_domain(track));
    }
    if (!domain->info.covers)
        domain->info.covers = "";
}

static void add_domain(struct builder *builder, struct jt_domain *domain)
{
    struct jt_tree *tree = builder->tree;

    settle(builder, domain);
    if (!builder->arena->exhausted)
        JT_APPEND(builder->arena, tree->domains, tree->domain_count, *domain);
}

static void add_measured(struct builder *builder, size_t index)
{
    const struct jtap_channel_info *channel = builder->tree->tracks[index].channels[0];
    struct jt_domain domain = new_sum(builder, channel->domain);

    domain.info.channel = channel->name;
    domain.info.covers = channel->covers;
    domain.info.method = channel->flags & JTAP_FLAG_ESTIMATED ? JTAP_METHOD_MODEL
                         : channel->kind == JTAP_KIND_POWER   ? JTAP_METHOD_INTEGRATED
                                                              : JTAP_METHOD_COUNTER;
    domain.terms[domain.term_count++] = index;
    add_domain(builder, &domain);
}

/* "cpu/0" from its dies, or "cpu/0/cores" from theirs. */
static void add_sum_of_dies(struct builder *builder, const char *name)
{
    struct jt_domain sum = new_sum(builder, jt_arena_copy(builder->arena, name));
    char whole[JT_PART_MAX];

    if (jt_parts_are_summable(name))
        jt_cover(&sum, &builder->layout, name, false);
    else
        for (size_t i = 0; i < builder->tree->track_count; i++)
            if (jt_part_without_die(jt_track_domain(&builder->tree->tracks[i]), whole) &&
                jt_equal(whole, name))
                sum.terms[sum.term_count++] = i;
    add_domain(builder, &sum);
}

static void add_sums(struct builder *builder)
{
    const struct jt_tree *tree = builder->tree;
    char whole[JT_PART_MAX];

    for (size_t i = 0; i < tree->track_count; i++)
        if (!tree->tracks[i].hidden &&
            jt_part_without_die(jt_track_domain(&tree->tracks[i]), whole) &&
            !domain_named(tree, whole))
            add_sum_of_dies(builder, whole);

    for (size_t i = 0; i < JT_COUNT(families); i++) {
        struct jt_domain sum = new_sum(builder, families[i]);

        if (domain_named(tree, families[i]))
            continue;
        jt_cover(&sum, &builder->layout, families[i], false);
        if (sum.term_count)
            add_domain(builder, &sum);
    }
}

static void add_other(struct builder *builder, size_t node)
{
    struct jt_domain other = new_sum(builder, "other");

    jt_cover(&other, &builder->layout, JT_COMPONENTS, true);
    if (!other.term_count)
        return;
    /* It would take in the energy of somebody else's GPU. */
    for (size_t i = 0; i < builder->layout.atom_count; i++)
        if (builder->layout.atoms[i].hidden &&
            !jt_cover_has(&other, &builder->layout, builder->layout.atoms[i].name))
            return;
    other.terms[other.term_count++] = node; /* sorts first */
    other.remainder = true;
    other.info.covers = "other";
    add_domain(builder, &other);
}

/* Names the parts within `target` that no channel covers. */
static void add_unreadable(struct builder *builder, const char *target)
{
    for (size_t i = 0; i < builder->layout.atom_count; i++) {
        const struct jt_part *atom = &builder->layout.atoms[i];
        struct jt_domain domain = new_sum(builder, atom->name);
        bool covered = false;

        for (size_t j = 0; j < builder->tree->track_count; j++)
            covered |= jt_parts_contain(jt_track_covers(&builder->tree->tracks[j]), atom->name);
        if (covered || atom->hidden || !jt_parts_contain(target, atom->name))
            continue;
        domain.info.method = JTAP_METHOD_NONE;
        domain.info.covers = atom->name;
        domain.info.reason = atom->why_unreadable ? atom->why_unreadable : "no source can read it";
        domain.flags = JTAP_FLAG_PARTIAL;
        add_domain(builder, &domain);
    }
}

/* The total's terms by name, with "cpu" for "cpu/0,cpu/1" where that is all of the domain. */
static const char *describe_terms(struct builder *builder, const struct jt_domain *total)
{
    const struct jt_tree *tree = builder->tree;
    bool *unnamed = jt_arena_alloc(builder->arena, tree->track_count * sizeof *unnamed);
    const char *list = NULL;

    if (!unnamed)
        return NULL;
    for (size_t i = 0; i < total->term_count; i++)
        unnamed[total->terms[i]] = true;
    for (size_t i = 0; i < tree->domain_count; i++) {
        const struct jt_domain *domain = &tree->domains[i];
        bool fits = domain->term_count && !domain->remainder;

        for (size_t j = 0; j < domain->term_count; j++)
            fits &= unnamed[domain->terms[j]];
        if (!fits)
            continue;
        for (size_t j = 0; j < domain->term_count; j++)
            unnamed[domain->terms[j]] = false;
        list = append_name(builder, list, domain->info.name);
    }
    return list;
}

static void use_as_total(struct jt_tree *tree, const struct jt_domain *domain)
{
    tree->total = *domain;
    tree->total.info.covers = domain->info.name;
}

static void choose_total(struct builder *builder, bool cpu_measured)
{
    struct jt_tree *tree = builder->tree;
    const struct jt_domain *node = domain_named(tree, "node");
    const struct jt_domain *estimate = domain_named(tree, "estimate");
    struct jt_domain total = new_sum(builder, "components");

    if (node) {
        const struct jt_track *track = &tree->tracks[node->terms[0]];
        bool quick = track->channels[0]->period_seconds <= SLOWEST_PREFERRED_NODE_SECONDS;

        if (!cpu_measured || (quick && !(track->flags & JTAP_FLAG_SHARED))) {
            use_as_total(tree, node);
            return;
        }
    }
    if (estimate && !cpu_measured) {
        total.info.name = "estimate";
        total.info.method = JTAP_METHOD_MODEL;
        jt_cover(&total, &builder->layout, "gpu", false);
        total.terms[total.term_count++] = estimate->terms[0];
    } else {
        jt_cover(&total, &builder->layout, JT_COMPONENTS, false);
        if (!cpu_measured)
            total.flags |= JTAP_FLAG_PARTIAL;
    }
    if (builder->input->incomplete)
        total.flags |= JTAP_FLAG_PARTIAL;
    if (!total.term_count)
        total.info = (struct jtap_domain_info){
            .name = "none", .reason = "no source measures the CPU, a GPU or the whole node"};
    total.info.covers = describe_terms(builder, &total);
    settle(builder, &total);
    tree->total = total;
}

static void use_served_total(struct builder *builder, const char *name)
{
    const struct jt_domain *served = domain_named(builder->tree, name);
    struct jt_domain *total = &builder->tree->total;

    if (served) {
        use_as_total(builder->tree, served);
        return;
    }
    *total = new_sum(builder, "none");
    total->info = (struct jtap_domain_info){
        .name = "none",
        .covers = "",
        .reason = jt_arena_print(builder->arena, "the service's total, %s, is missing", name)};
    total->flags = JTAP_FLAG_PARTIAL;
}

static int compare_domains(const void *a, const void *b)
{
    return jt_part_compare(((const struct jt_domain *)a)->info.name,
                           ((const struct jt_domain *)b)->info.name);
}

int jt_tree_build(struct jt_tree *tree, struct jt_arena *arena, const struct jt_tree_input *input)
{
    struct builder builder = {.tree = tree, .arena = arena, .input = input};
    bool cpu_measured = false;

    *tree = (struct jt_tree){0};
    make_tracks(&builder);
    builder.scratch = jt_arena_alloc(arena, tree->track_count * sizeof *builder.scratch);
    builder.layout = (struct jt_layout){.tracks = tree->tracks, .track_count = tree->track_count};
    jt_layout_find_atoms(&builder.layout, arena, input->parts, input->part_count);
    if (arena->exhausted)
        return jt_fail_memory();

    for (size_t i = 0; i < tree->track_count; i++) {
        const struct jt_track *track = &tree->tracks[i];

        if (!track->hidden)
            add_measured(&builder, i);
        if (jt_equal(jt_track_domain(track), "node"))
            add_other(&builder, i);
        else
            cpu_measured |= jt_channel_measures_host(track->channels[0]);
    }
    add_sums(&builder);
    /* Without any CPU sensor, the node or the estimate stands for processors and memory. */
    add_unreadable(&builder, cpu_measured ? JT_COMPONENTS : "gpu");
    if (arena->exhausted)
        return jt_fail_memory();
    if (tree->domain_count)
        qsort(tree->domains, tree->domain_count, sizeof *tree->domains, compare_domains);

    if (!input->total) {
        if (input->served_total && *input->served_total)
            use_served_total(&builder, input->served_total);
        else
            choose_total(&builder, cpu_measured);
        return arena->exhausted ? jt_fail_memory() : 0;
    }

    const struct jt_domain *chosen = jt_tree_find(tree, input->total);

    if (!chosen)
        return -ENOENT;
    use_as_total(tree, chosen);
    return 0;
}

const struct jt_domain *jt_tree_find(const struct jt_tree *tree, const char *name)
{
    const struct jt_domain *domain = domain_named(tree, name);
    struct jt_suggestion suggestion = {.typed = name};

    if (domain)
        return domain;
    for (size_t i = 0; i < tree->domain_count; i++)
        jt_suggestion_offer(&suggestion, tree->domains[i].info.name);
    jt_suggestion_fail(&suggestion, "domain");
    return NULL;
}
