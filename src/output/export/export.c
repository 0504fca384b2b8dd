#include "output/export/export.h"

#include "analysis/words.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "output/export/calls.h"
#include "output/job_rows.h"
#include "output/limits.h"
#include "output/notes.h"

#include <errno.h>
#include <math.h>

enum {
    COMMAND_MOST_BYTES = 4000,
    ITEMS_PER_REPORT = 1024,
    DISBELIEVED = JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE | JTAP_FLAG_CONTRADICTED,
    STANDING_FLAGS = JTAP_FLAG_ESTIMATED | JTAP_FLAG_PARTIAL | JTAP_FLAG_SHARED | DISBELIEVED,
};

const char *jt_role_name(enum jt_role role)
{
    return role == JT_ROLE_TOTAL ? "total" : role == JT_ROLE_PART ? "part" : "detail";
}

const char *jt_export_text(const struct jt_export *export, const char *text)
{
    return text ? jt_text_printable(export->arena, text, true) : NULL;
}

double jt_export_joules(const struct jt_export_domain *domain, const double *joules)
{
    return isnan(domain->result->energy.joules) ? (double)NAN : joules[domain->index];
}

double jt_export_share(const struct jt_export *export, const struct jt_export_domain *domain,
                       const struct jt_share *share)
{
    const double *factors = export->regions[share->region].fit_factors;

    return jt_export_joules(domain, share->joules) * (factors ? factors[domain->index] : 1);
}

/* ---- Passes --------------------------------------------------------------------------------- */

int jt_pass_open(struct jt_pass *pass, const struct jt_export *export, const char *task,
                 unsigned wanted)
{
    struct jt_walk_options options = export->window;

    options.wanted = wanted;
    if (wanted == JT_TRACE) {
        options.from_ns = 0;
        options.to_ns = options.to_ns ? export->to_ns : 0;
    }
    *pass = (struct jt_pass){export, jt_walk_open(export->recording, &options), task, 0};
    return pass->walk ? 0 : -errno;
}

static int next_reporting(struct jt_pass *pass, struct jt_item *item)
{
    const struct jt_export *export = pass->export;
    int status = 0;

    if (pass->task && pass->items++ % ITEMS_PER_REPORT == 0)
        status = export->progress(export->context, pass->task, jt_walk_progress(pass->walk));
    return status < 0 ? status : jt_walk_next(pass->walk, item);
}

static bool is_region(const struct jt_export *export, uint32_t region)
{
    return region < export->region_limit && export->regions[region].name;
}

static bool was_scanned(const struct jt_export *export, const struct jt_item *item)
{
    switch (item->kind) {
    case JT_STEP:
        return item->step.to_ns <= export->to_ns && item->step.from_ns < item->step.to_ns;
    case JT_LEVEL:
        return item->level.from_ns <= export->to_ns;
    case JT_SHARE:
        return item->share.from_ns <= export->to_ns && is_region(export, item->share.region);
    case JT_KERNEL:
        return item->kernel.run.from_ns <= export->to_ns;
    case JT_TRACE:
        return item->trace.at_ns <= export->to_ns && is_region(export, item->trace.region);
    }
    return false;
}

int jt_pass_next(struct jt_pass *pass, struct jt_item *item)
{
    int status;

    do
        status = next_reporting(pass, item);
    while (status > 0 && !was_scanned(pass->export, item));
    return status;
}

void jt_pass_close(struct jt_pass *pass)
{
    jt_walk_close(pass->walk);
}

/* ---- The first walk ------------------------------------------------------------------------- */

static int summarise(struct jt_export *export)
{
    struct jt_pass pass;
    struct jt_item item;
    bool begun = false;
    int status = jt_pass_open(&pass, export, "reading", JT_STEP);

    export->from_ns = export->to_ns = export->window.begin_ns;
    export->scan = pass.walk;
    if (status < 0)
        return status;
    while ((status = next_reporting(&pass, &item)) > 0) {
        if (!begun)
            export->from_ns = item.step.from_ns;
        export->to_ns = item.step.to_ns;
        begun = true;
    }
    if (status < 0)
        return status;
    export->description = jt_walk_description(pass.walk);
    export->begin_unix_ns = export->description->begin_unix_ns;
    export->summary = jt_walk_summary(pass.walk);
    return export->summary ? 0 : -errno;
}

/* The index of the domain that stands for just this track, or one past the domains. */
static size_t domain_of_track(const struct jt_tree *tree, size_t track)
{
    size_t i = 0;

    while (i < tree->domain_count &&
           !(tree->domains[i].info.channel && tree->domains[i].terms[0] == track))
        i++;
    return i;
}

/* A node's total is split into its components and the remainder, where there is one. */
static void choose_parts(const struct jt_tree *tree, enum jt_role *roles)
{
    const struct jt_domain *whole = &tree->total;

    for (size_t i = 0; i < tree->domain_count; i++) {
        const struct jt_domain *domain = &tree->domains[i];

        roles[i] = JT_ROLE_DETAIL;
        if (domain->remainder && tree->total.term_count == 1 &&
            domain->terms[0] == tree->total.terms[0]) {
            whole = domain;
            roles[i] = JT_ROLE_PART;
        }
    }
    for (size_t i = whole->remainder; i < whole->term_count; i++)
        roles[domain_of_track(tree, whole->terms[i])] = JT_ROLE_PART;
    roles[tree->domain_count] = JT_ROLE_TOTAL;
}

static void add_domain(struct jt_export *export, size_t index, enum jt_role role)
{
    const struct jt_summary *summary = export->summary;
    const struct jt_domain_result *result =
        role == JT_ROLE_TOTAL ? &summary->total : &summary->domains[index];

    export->domains[export->domain_count++] = (struct jt_export_domain){
        .name = role == JT_ROLE_TOTAL ? "total" : jt_export_text(export, result->info.name),
        .index = index,
        .result = result,
        .role = role,
        .flags = export->flags | (result->energy.flags & STANDING_FLAGS),
        .is_sum = jt_domain_at(&export->description->tree, index)->term_count > 1,
    };
}

static void list_domains(struct jt_export *export)
{
    const struct jt_tree *tree = &export->description->tree;
    size_t count = tree->domain_count + 1;
    enum jt_role *roles = jt_arena_alloc(export->arena, count * sizeof *roles);

    export->domains = jt_arena_alloc(export->arena, count * sizeof *export->domains);
    if (!roles || !export->domains)
        return;
    if (tree->total.remainder) { /* --total other */
        for (size_t i = 0; i < tree->domain_count; i++)
            roles[i] = tree->domains[i].remainder ? JT_ROLE_PART : JT_ROLE_DETAIL;
    } else {
        choose_parts(tree, roles);
    }
    for (enum jt_role role = JT_ROLE_TOTAL; role <= JT_ROLE_DETAIL; role++)
        for (size_t i = 0; i < count; i++)
            if (roles[i] == role)
                add_domain(export, i, role);
}

static void list_series(struct jt_export *export)
{
    size_t count = export->description->series_count;

    export->series = jt_arena_alloc(export->arena, count * sizeof *export->series);
    for (size_t i = 0; export->series && i < count; i++) {
        const struct jtap_channel_info *info = &export->description->series[i].info;
        const char *unit = jt_kind_gives_energy(info->kind) ? "W" : jt_or_empty(info->unit);

        if (info->kind == JTAP_KIND_COUNTER)
            unit = jt_text(export->arena, "%s/s", *unit ? unit : "1");
        export->series[i] = (struct jt_export_series){jt_export_text(export, info->name),
                                                      jt_export_text(export, unit), info->flags,
                                                      info->kind == JTAP_KIND_GAUGE};
    }
}

static void list_regions(struct jt_export *export)
{
    const struct jt_regions *regions = &export->summary->regions;

    export->region_limit = jt_walk_region_limit(export->scan);
    export->regions = jt_arena_alloc(export->arena, export->region_limit * sizeof *export->regions);
    for (size_t i = 0; export->regions && i < regions->count; i++) {
        const struct jt_region_result *region = &regions->list[i];
        const struct jt_region_name *name = jt_walk_region(export->scan, region->number);

        if (name)
            export->regions[region->number] = (struct jt_export_region){
                jt_export_text(export, region->name), jt_export_text(export, region->path),
                name->parent, region->number, region->fit_factors};
    }
}

static void add_note(struct jt_export *export, const char *note)
{
    JT_APPEND(export->arena, export->notes, export->note_count, jt_export_text(export, note));
}

static void list_notes(struct jt_export *export)
{
    const struct jt_summary *summary = export->summary;
    struct jt_arena *arena = export->arena;
    unsigned flags = summary->total.energy.flags;

    for (size_t i = 0; i < summary->domain_count; i++)
        flags |= summary->domains[i].energy.flags;
    for (unsigned flag = 1; jtap_flag_name(flag); flag <<= 1)
        if (flags & flag)
            add_note(export, jt_text(arena, "%s: %s", jtap_flag_name(flag), jt_flag_meaning(flag)));
    for (size_t i = 0; i < summary->caveat_count; i++)
        add_note(export,
                 jt_text(arena, "%s: %s", summary->caveats[i].subject, summary->caveats[i].text));
    if (summary->limits.count)
        add_note(export, jt_text(arena, "in force: %s", jt_limits_words(arena, &summary->limits)));
    if (summary->model)
        add_note(export, jt_text(arena, "model: %s", summary->model));
    if (summary->excerpt.lost_stretches && !export->job)
        add_note(export, jt_text(arena, "damaged: stretches of the recording that are lost: %zu",
                                 summary->excerpt.lost_stretches));
    for (size_t i = 0; i < summary->regions.warning_count; i++)
        add_note(export, jt_text(arena, "markers: %s", summary->regions.warnings[i]));
}

/* ---- A job ---------------------------------------------------------------------------------- */

static int sum_up_job(struct jt_export *export)
{
    struct jt_merge *job = export->job;
    int status = jt_merge_sum(job, NULL);

    if (status < 0)
        return status;

    const struct jt_regions *regions = &job->summary.regions;

    export->summary = &job->summary;
    export->begin_unix_ns = job->begin_unix_ns;
    export->from_ns = job->time.from_ns;
    export->to_ns = job->time.to_ns;
    export->hosts = jt_arena_alloc(export->arena, job->node_count * sizeof *export->hosts);
    for (size_t i = 0; export->hosts && i < job->node_count; i++)
        export->hosts[i] = jt_export_text(export, job->nodes[i].host);
    export->region_limit = (uint32_t)regions->count;
    export->regions = jt_arena_alloc(export->arena, regions->count * sizeof *export->regions);
    for (uint32_t i = 0; export->regions && i < export->region_limit; i++)
        export->regions[i] = (struct jt_export_region){
            jt_export_text(export, regions->list[i].name),
            jt_export_text(export, regions->list[i].path), JT_NO_REGION, i, NULL};
    return 0;
}

/* Both lists are mostly in the same order. Fails if a region is new since the job was summed. */
static int take_job_ids(struct jt_export *part, const struct jt_regions *all)
{
    const struct jt_regions *own = &part->summary->regions;

    for (size_t i = 0, at = 0; i < own->count; i++) {
        const struct jt_region_result *region = &own->list[i];
        size_t tries = all->count;

        while (tries > 0 && !(all->list[at].depth == region->depth &&
                              jt_equal(all->list[at].path, region->path))) {
            at = (at + 1) % all->count;
            tries--;
        }
        if (tries == 0)
            return jt_fail(-ESTALE, "%.400s changed while it was being read: try again",
                           part->recording);
        part->regions[region->number].id = (uint32_t)at;
    }
    return 0;
}

struct turn {
    const struct jt_export *whole;
    size_t done;
};

static int tell_job_progress(void *context, const char *task, double done)
{
    const struct turn *turn = context;

    (void)task;
    return turn->whole->progress(turn->whole->context, "writing",
                                 ((double)turn->done + done) /
                                     (double)turn->whole->job->piece_count);
}

static int act_on_piece(struct jt_export *whole, const struct jt_piece *piece, struct turn *turn,
                        jt_export_action *action, void *context)
{
    const struct jt_merge *job = whole->job;
    JT_SCRATCH(arena);
    struct jt_export part = {.recording = piece->path,
                             .window = whole->window,
                             .table = whole->table,
                             .arena = &arena,
                             .progress = tell_job_progress,
                             .context = turn,
                             .node = (size_t)(piece->node - job->nodes)};

    jt_merge_walk_options(job, piece, &part.window);

    int status = jt_export_open(&part);

    if (status == 0)
        status = take_job_ids(&part, &job->summary.regions);
    if (status == 0) {
        part.begin_unix_ns = job->begin_unix_ns;
        part.step = jt_export_text(&part, piece->step->label);
        part.title =
            job->step_count > 1 ? jt_text(&arena, "%s, step %s", part.host, part.step) : part.host;
        whole->has_calls |= part.has_calls;
        status = arena.exhausted ? jt_fail_memory() : action(context, &part);
    }
    jt_export_close(&part);
    return status;
}

int jt_export_each(struct jt_export *export, jt_export_action *action, void *context)
{
    const struct jt_merge *job = export->job;
    struct turn turn = {export, 0};
    int status = 0;

    if (!job)
        return action(context, export);
    for (const struct jt_job_step *step = job->steps; step < job->steps + job->step_count; step++)
        for (size_t i = 0; status == 0 && i < step->piece_count; i++, turn.done++)
            if (step->pieces[i].is_counted)
                status = act_on_piece(export, &step->pieces[i], &turn, action, context);
    return status;
}

/* ---- Either --------------------------------------------------------------------------------- */

static int skim_recording(struct jt_export *export)
{
    list_domains(export);
    list_series(export);
    list_regions(export);

    int status =
        !export->arena->exhausted && export->summary->regions.count ? jt_calls_scan(export) : 0;

    export->has_calls = export->thread_count > 0;
    return status;
}

int jt_export_open(struct jt_export *export)
{
    struct jt_arena *arena = export->arena;
    int status = export->job ? sum_up_job(export) : summarise(export);

    if (status < 0)
        return status;
    export->flags = export->summary->total.energy.flags & JTAP_FLAG_TRUNCATED;
    export->command =
        jt_export_text(export, jt_subject_words(arena, export->summary, COMMAND_MOST_BYTES));
    export->host = jt_export_text(export, export->job ? jt_job_size_words(arena, export->job)
                                                      : export->description->host);
    list_notes(export);
    if (!export->job)
        status = skim_recording(export);
    return arena->exhausted ? jt_fail_memory() : status;
}

void jt_export_close(struct jt_export *export)
{
    jt_walk_close(export->scan);
}
