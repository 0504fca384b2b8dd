#include "commands/serve/metrics/counters.h"

#include "analysis/words.h"
#include "library/base/error.h"
#include "library/model/cover.h"

#include <stdlib.h>

static const struct jt_metric domain_energy = {
    "jouletap_energy_joules_total", "Energy of a domain. Domains overlap: do not sum them."};
static const struct jt_metric host_energy = {
    "jouletap_host_energy_joules_total",
    "The host's total, in disjoint parts that are safe to sum."};
static const struct jt_metric host_partial = {
    "jouletap_host_partial", "1 while the host's total lacks a part that cannot be read."};
static const struct jt_metric domain_up = {"jouletap_domain_up",
                                           "1 while every sensor of the domain is believed."};
static const struct jt_metric unmeasured = {
    "jouletap_unmeasured_seconds_total", "Time whose energy is missing from the domain's counter."};
static const struct jt_metric domain_info = {"jouletap_domain_info",
                                             "What the domain is measured with."};

struct jt_counter {
    struct jt_counter *next;
    double joules;
    double held_joules; /* of a remainder: not yet certain, or negative */
    double lost_seconds;
    bool up;
    bool spoilt; /* `held_joules` includes time that some term has lost */
    char key[];
};

/* ---- Following a tree ----------------------------------------------------------------------- */

/* A part of the total counts only while it is one, so no change of basis counts anything twice. */
static struct jt_counter *counter_for(struct jt_counters *counters, const char *domain,
                                      const char *basis)
{
    size_t size = strlen(domain) + strlen(basis) + sizeof " ";
    struct jt_counter *made = calloc(1, sizeof *made + size);

    if (!made)
        return NULL;
    snprintf(made->key, size, "%s %s", domain, basis);
    for (struct jt_counter *known = counters->all; known; known = known->next) {
        if (jt_equal(known->key, made->key)) {
            free(made);
            known->up = false;
            return known;
        }
    }
    made->next = counters->all;
    return counters->all = made;
}

static const struct jt_track *part_of_total(const struct jt_tree *tree, size_t term)
{
    return &tree->tracks[tree->total.terms[term]];
}

/* The terms of a remainder do not add up to it. */
static size_t part_count(const struct jt_tree *tree)
{
    return tree->total.remainder ? 0 : tree->total.term_count;
}

int jt_counters_follow(struct jt_counters *counters, const struct jt_tree *tree)
{
    size_t count = tree ? tree->domain_count + part_count(tree) : 0;

    free(counters->domains);
    counters->tree = NULL;
    counters->domains = calloc(count + 1, sizeof(void *));
    if (!counters->domains)
        return jt_fail_memory();
    for (size_t i = 0; i < count; i++) {
        counters->domains[i] =
            i < tree->domain_count
                ? counter_for(counters, tree->domains[i].info.name, "")
                : counter_for(counters,
                              jt_track_domain(part_of_total(tree, i - tree->domain_count)),
                              tree->total.info.name);
        if (!counters->domains[i])
            return jt_fail_memory();
    }
    counters->tree = tree;
    return 0;
}

void jt_counters_free(struct jt_counters *counters)
{
    for (struct jt_counter *next; counters->all; counters->all = next) {
        next = counters->all->next;
        free(counters->all);
    }
    free(counters->domains);
    *counters = (struct jt_counters){0};
}

/* ---- Counting ------------------------------------------------------------------------------- */

/*
 * A remainder falls whenever its parts update before the whole does. The counter waits for it to
 * rise again, and takes nothing from a time when a part's energy would have passed for its own.
 */
static void add_remainder(struct jt_counter *counter, double joules, bool lost)
{
    counter->held_joules += joules;
    counter->spoilt |= lost;
    if (!counter->up || (counter->held_joules < 0 && !counter->spoilt))
        return;
    if (!counter->spoilt)
        counter->joules += counter->held_joules;
    counter->held_joules = 0;
    counter->spoilt = false;
}

static void add(struct jt_counter *counter, const struct jt_domain *domain,
                const struct jt_increment *increments)
{
    double joules = 0, lost_seconds = 0;

    counter->up = domain->term_count > 0;
    for (size_t i = 0; i < domain->term_count; i++) {
        const struct jt_increment *term = &increments[domain->terms[i]];

        joules += domain->remainder && i > 0 ? -term->joules : term->joules;
        lost_seconds = JT_MAX(lost_seconds, term->lost_seconds);
        counter->up &= term->live;
    }
    counter->lost_seconds += lost_seconds;
    if (domain->remainder)
        add_remainder(counter, joules, lost_seconds > 0);
    else
        counter->joules += joules;
}

void jt_counters_add(struct jt_counters *counters, const struct jt_increment *increments)
{
    const struct jt_tree *tree = counters->tree;

    if (!tree)
        return;
    for (size_t i = 0; i < tree->domain_count; i++)
        add(counters->domains[i], &tree->domains[i], increments);
    for (size_t i = 0; i < part_count(tree); i++)
        add(counters->domains[tree->domain_count + i],
            &(struct jt_domain){.terms = &tree->total.terms[i], .term_count = 1}, increments);
}

/* ---- Exposing ------------------------------------------------------------------------------- */

static const char *estimated(unsigned flags)
{
    return flags & JTAP_FLAG_ESTIMATED ? "true" : "false";
}

static void expose_total(const struct jt_counters *counters, struct jt_exposition *exposition)
{
    const struct jt_tree *tree = counters->tree;
    const char *basis = tree->total.info.name;
    bool partial = part_count(tree) == 0 || tree->total.flags & JTAP_FLAG_PARTIAL;

    for (size_t i = 0; i < part_count(tree); i++) {
        const struct jt_counter *counter = counters->domains[tree->domain_count + i];
        const struct jt_track *track = part_of_total(tree, i);

        partial |= !counter->up;
        if (counter->up)
            jt_expose(exposition, &host_energy, counter->joules,
                      JT_LABELS("basis", basis, "domain", jt_track_domain(track), "estimated",
                                estimated(track->flags)));
    }
    jt_expose(exposition, &host_partial, partial, JT_LABELS("basis", basis));
}

void jt_counters_expose(const struct jt_counters *counters, struct jt_exposition *exposition)
{
    const struct jt_tree *tree = counters->tree;

    if (!tree)
        return;

    const struct jt_domain *domains = tree->domains;

    for (size_t i = 0; i < tree->domain_count; i++)
        if (counters->domains[i]->up)
            jt_expose(exposition, &domain_energy, counters->domains[i]->joules,
                      JT_LABELS("domain", domains[i].info.name, "estimated",
                                estimated(domains[i].flags)));
    expose_total(counters, exposition);
    for (size_t i = 0; i < tree->domain_count; i++)
        jt_expose(exposition, &domain_up, counters->domains[i]->up,
                  JT_LABELS("domain", domains[i].info.name));
    for (size_t i = 0; i < tree->domain_count; i++)
        if (domains[i].info.channel)
            jt_expose(exposition, &unmeasured, counters->domains[i]->lost_seconds,
                      JT_LABELS("domain", domains[i].info.name));
    for (size_t i = 0; i < tree->domain_count; i++) {
        const struct jtap_domain_info *info = &domains[i].info;

        jt_expose(exposition, &domain_info, 1,
                  JT_LABELS("domain", info->name, "channel", info->channel, "covers", info->covers,
                            "method", jt_method_name(info->method), "point",
                            jt_point_name(info->point)));
    }
}
