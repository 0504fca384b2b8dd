#include "output/energy_rows.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "library/model/parts.h"
#include "library/result/sum.h"
#include "output/number.h"
#include "output/tree.h"

#include <math.h>

enum {
    MOST_SIBLINGS = 5, /* more than these are cut down to... */
    SIBLINGS_KEPT = 3,
};

void jt_energy_rows_add(struct jt_energy_rows *rows, struct jt_energy_row row)
{
    JT_APPEND(rows->arena, rows->rows, rows->count, row);
}

static const struct jt_domain_result *skip_subtree(const struct jt_domain_result *domain,
                                                   const struct jt_domain_result *end)
{
    const struct jt_domain_result *next = domain + 1;

    while (next < end && jt_tree_is_under(next->info.name, domain->info.name))
        next++;
    return next;
}

/* The length of "cpu/0/" in "cpu/0/cores". */
static size_t folder_length(const char *name)
{
    const char *slash = strrchr(name, '/');

    return slash ? (size_t)(slash - name) + 1 : 0;
}

static bool are_siblings(const char *a, const char *b)
{
    size_t length = folder_length(a);

    return length > 0 && length == folder_length(b) && strncmp(a, b, length) == 0;
}

static bool is_never_summed(const char *name)
{
    return jt_equal(name, "platform") || jt_after(name, "battery/") || jt_after(name, "outlet/") ||
           jt_after(name, "sensor/");
}

static bool is_readable(const struct jt_domain_result *domain)
{
    return domain->info.method != JTAP_METHOD_NONE;
}

static double size_of(const struct jt_domain_result *domain)
{
    return isnan(domain->energy.joules) ? -1 : domain->energy.joules;
}

static bool is_dwarfed(const struct jt_domain_result *domain)
{
    return jt_is_dwarfed(jt_amount_of(&domain->energy));
}

/* Whether the domain is a lesser one among many siblings, with nothing to say about the total. */
static bool is_minor(const struct jt_summary *summary, const struct jt_domain_result *domain)
{
    const unsigned trouble = JTAP_FLAG_GAP | JTAP_FLAG_RESET | JTAP_FLAG_STUCK |
                             JTAP_FLAG_IMPLAUSIBLE | JTAP_FLAG_PARTIAL;
    size_t siblings = 0, larger = 0;

    if ((domain->energy.flags & trouble) && !is_never_summed(domain->info.name))
        return false;
    for (size_t i = 0; i < summary->domain_count; i++) {
        const struct jt_domain_result *other = &summary->domains[i];

        if (!is_readable(other) || !are_siblings(other->info.name, domain->info.name))
            continue;
        siblings++;
        larger +=
            size_of(other) == size_of(domain) ? other < domain : size_of(other) > size_of(domain);
    }
    return siblings > MOST_SIBLINGS && (larger >= SIBLINGS_KEPT || is_dwarfed(domain));
}

/* Whether an earlier domain has the same sensor, as the two halves of an MI250X do. */
static bool is_twin(const struct jt_summary *summary, const struct jt_domain_result *domain)
{
    for (const struct jt_domain_result *other = summary->domains; other < domain; other++)
        if (strchr(jt_or_empty(other->info.covers), ',') && domain->info.covers &&
            jt_equal(other->info.covers, domain->info.covers) &&
            are_siblings(other->info.name, domain->info.name) &&
            other->energy.joules == domain->energy.joules)
            return true;
    return false;
}

/* Whether the row would only repeat the next one, an earlier one, or the total. */
static bool is_repetition(const struct jt_summary *summary, const struct jt_domain_result *domain)
{
    const struct jt_domain_result *end = summary->domains + summary->domain_count;
    const struct jt_domain_result *after = skip_subtree(domain, end), *child = domain + 1;

    if (is_twin(summary, domain))
        return true;
    if (child == after)
        return jt_equal(domain->info.name, summary->total.info.name) &&
               domain->energy.joules == summary->total.energy.joules;
    return domain->info.method == JTAP_METHOD_SUM && skip_subtree(child, end) == after &&
           child->energy.joules == domain->energy.joules;
}

static bool is_apart(const struct jt_summary *summary, const char *name)
{
    return (is_never_summed(name) || jt_equal(name, "node")) &&
           !jt_equal(name, summary->total.info.name) &&
           !(jt_summary_is_log(summary) &&
             jt_parts_contain(jt_or_empty(summary->total.info.covers), name));
}

static const char *remark_on(struct jt_arena *arena, const struct jt_summary *summary,
                             const struct jt_domain_result *domain)
{
    const char *name = domain->info.name;

    if (jt_equal(name, summary->total.info.name))
        return "";
    if (is_apart(summary, name))
        return jt_equal(summary->total.info.name, JT_MIXED_BASIS) ? "" : "not in the total";
    if (jt_equal(name, "other"))
        return JT_OTHER_WORDS;
    if (domain->info.method != JTAP_METHOD_SUM && strchr(jt_or_empty(domain->info.covers), ','))
        return jt_text(arena, "one sensor for %s", jt_text_list(arena, domain->info.covers, " + "));
    return "";
}

static struct jt_energy_row row_of(struct jt_arena *arena, const struct jt_summary *summary,
                                   const struct jt_domain_result *domain)
{
    const char *name = domain->info.name;
    bool left_over = jt_equal(name, "other") && !jt_equal(summary->total.info.name, "node");

    return (struct jt_energy_row){.name = name,
                                  .energy = &domain->energy,
                                  .remark = remark_on(arena, summary, domain),
                                  .apart = is_apart(summary, name) || left_over};
}

/* Whether the domain has a flag that `shown` lacks, other than for being read seldom. */
static bool adds_doubt(const struct jt_domain_result *domain, const struct jt_domain_result *shown)
{
    return domain->energy.flags & ~(shown->energy.flags | JTAP_FLAG_COARSE);
}

/* Whether the short table can do without the row. `top` is its highest ancestor, or NULL. */
static bool is_detail(const struct jt_summary *summary, const struct jt_domain_result *domain,
                      const struct jt_domain_result *top)
{
    const char *name = domain->info.name;

    if (top)
        return !adds_doubt(domain, top);
    if (domain->energy.joules == summary->total.energy.joules && !is_apart(summary, name))
        return !adds_doubt(domain, &summary->total);
    /* A meter or a log that the user named is always answered for. */
    return is_dwarfed(domain) && !adds_doubt(domain, &summary->total) && !summary->overlay &&
           !jt_after(name, "outlet/") && !jt_equal(name, "node");
}

/* Siblings that got no row of their own. */
struct fold {
    const char *name; /* of one of them */
    size_t count;
};

static void close_folds(struct jt_energy_rows *rows, struct fold *folds, size_t *open,
                        const char *next)
{
    for (; *open > 0; --*open) {
        const struct fold *fold = &folds[*open - 1];
        int length = (int)folder_length(fold->name);

        if (strncmp(next, fold->name, (size_t)length) == 0)
            return;
        jt_energy_rows_add(
            rows,
            (struct jt_energy_row){.name = fold->name,
                                   .remark = jt_text(rows->arena, "%zu more under %.*s (see --all)",
                                                     fold->count, length, fold->name)});
    }
}

static void add_domains(struct jt_energy_rows *rows, const struct jt_summary *summary,
                        enum jt_row_choice choice)
{
    struct jt_arena *arena = rows->arena;
    struct fold *folds = jt_arena_alloc(arena, summary->domain_count * sizeof *folds);
    const struct jt_domain_result *top = NULL;
    size_t open = 0;

    for (size_t i = 0; folds && i < summary->domain_count; i++) {
        const struct jt_domain_result *domain = &summary->domains[i];
        const char *name = domain->info.name;

        close_folds(rows, folds, &open, name);
        if (!is_readable(domain) || (choice != JT_ROWS_ALL && is_repetition(summary, domain)))
            continue;

        bool nested = top && jt_tree_is_under(name, top->info.name);

        if (!nested)
            top = domain;
        if (choice != JT_ROWS_TOP || nested || !is_minor(summary, domain)) {
            if (choice != JT_ROWS_TOP || !is_detail(summary, domain, nested ? top : NULL))
                jt_energy_rows_add(rows, row_of(arena, summary, domain));
            continue;
        }
        if (open == 0 || !are_siblings(folds[open - 1].name, name))
            folds[open++] = (struct fold){.name = name};
        folds[open - 1].count++;
        while (i + 1 < summary->domain_count &&
               jt_tree_is_under(summary->domains[i + 1].info.name, name))
            i++;
    }
    close_folds(rows, folds, &open, "");
}

struct jt_energy_rows jt_domain_rows(struct jt_arena *arena, const struct jt_summary *summary,
                                     enum jt_row_choice choice)
{
    const struct jt_domain_result *total = &summary->total;
    const char *basis = jt_basis_words(arena, &total->info);
    struct jt_energy_rows rows = {.arena = arena};

    jt_energy_rows_add(&rows,
                       (struct jt_energy_row){.name = "total",
                                              .energy = &total->energy,
                                              .remark = jt_equal(basis, "estimate") ? "" : basis,
                                              .headline = true});
    add_domains(&rows, summary, choice);
    return rows;
}

struct jt_energy_rows jt_channel_rows(struct jt_arena *arena, const struct jt_summary *summary)
{
    struct jt_energy_rows rows = {.arena = arena};

    for (size_t i = 0; i < summary->channel_count; i++) {
        const struct jt_channel_result *channel = &summary->channels[i];

        if (jt_kind_gives_energy(channel->info.kind))
            jt_energy_rows_add(&rows,
                               (struct jt_energy_row){.name = channel->info.name,
                                                      .energy = &channel->energy,
                                                      .remark = jt_or_empty(channel->info.label)});
    }
    return rows;
}
