/* From a ledger's accounts, and what fits make of them, to the regions' results. */
#include "library/result/ledger_state.h"

#include "library/base/error.h"
#include "library/model/energy.h"
#include "library/result/troubles.h"

/* With a smaller fraction of the whole, or fewer calls, "coarse" says enough. */
#define NOTEWORTHY 0.01
#define FEW_CALLS 10

/* Links the charged accounts into a tree, and adds each to its parent. */
static void sum_up(struct jt_ledger *ledger)
{
    if (ledger->summed)
        return;
    ledger->summed = true;
    for (size_t region = ledger->account_count; region-- > 0;) {
        struct account *account = ledger->accounts[region];

        if (!account || !account->charged)
            continue;

        struct account *parent = account->parent;

        ledger->charged_count++;
        account->next_sibling = parent->first_child;
        parent->first_child = account;
        parent->charged = true;
        parent->result.thread_seconds += account->result.thread_seconds;
        for (size_t i = 0; i < ledger->tree->track_count; i++) {
            account->tracks[i].whole_joules += account->tracks[i].joules;
            parent->tracks[i].whole_joules += account->tracks[i].whole_joules;
            parent->tracks[i].children_plus_minus += account->tracks[i].plus_minus;
        }
    }
}

static bool is_coarse(const struct account *account, const struct jt_track *track)
{
    const struct jt_region_result *result = &account->result;
    double call_seconds = result->thread_seconds / (double)JT_MAX(result->calls, 1);

    return JT_MIN(call_seconds, result->seconds) < 10 * track->channels[0]->period_seconds;
}

/* What lies between regions is as coarse as they are. */
static bool has_coarse_child(const struct account *account, const struct jt_track *track)
{
    const struct account *child = account->first_child;

    while (child && !is_coarse(child, track))
        child = child->next_sibling;
    return child;
}

/* A model errs by the same fraction in every region, so that error does not pass between them. */
static double of_measuring(const struct jt_sensor *sensor, double plus_minus, double joules)
{
    return JT_MAX(plus_minus - sensor->model_error * joules, 0);
}

/* The root's own part is what lies outside regions. */
static struct jtap_energy share_by_time(const struct jt_ledger *ledger,
                                        const struct account *account,
                                        const struct jt_stretch *stretch, size_t track, bool own)
{
    const struct jtap_energy *all = &stretch->tracks[track];
    const struct jt_sensor *sensor =
        stretch->relays ? stretch->relays[track].best.sensor : &(struct jt_sensor){0};
    const struct balance *balance = &account->tracks[track];
    const struct jt_track *described = &ledger->tree->tracks[track];
    bool outside = account == ledger->root;
    bool coarse = outside ? has_coarse_child(account, described) : is_coarse(account, described);
    struct jtap_energy part = *all;

    part.seconds = account->result.seconds;
    part.peak_watts = NAN;
    if (!outside)
        part.flags &= ~(unsigned)PASSING_FLAGS | account->flags;
    part.flags |= coarse ? JTAP_FLAG_COARSE : 0;
    if (isnan(all->joules))
        return part;

    /* A span's edges are plain readings, so it can come out a little below its regions. */
    double charged = ledger->root->tracks[track].whole_joules;
    double scale = charged > all->joules ? all->joules / charged : 1;
    double joules = own ? balance->joules : balance->whole_joules;
    double bound =
        of_measuring(sensor, balance->plus_minus, balance->whole_joules) + (1 - scale) * joules;
    double all_bound = of_measuring(sensor, all->plus_minus, all->joules);
    double uncharged = JT_MAX(all->joules - charged, 0);

    if (ledger->lacks_charges)
        bound += uncharged;
    if (own && !outside)
        bound += of_measuring(sensor, balance->children_plus_minus,
                              balance->whole_joules - balance->joules);
    /* Until a counter was contradicted, regions were charged from it. */
    if (outside || account->at_limit || stretch->verdicts[track].by == JT_BY_POWER)
        bound += all_bound;
    part.joules = outside ? uncharged : scale * joules;
    bound = JT_MIN(bound, JT_MAX(part.joules, all->joules + all_bound - part.joules));
    part.plus_minus = bound + sensor->model_error * part.joules;
    part.skew = jt_skew_of(sensor, &part);
    part.watts = part.seconds > 0 ? part.joules / part.seconds : NAN;
    part.estimated_joules = all->joules > 0 ? all->estimated_joules / all->joules * part.joules : 0;
    if (!(part.flags & PASSING_FLAGS))
        part.coverage = 1;
    return part;
}

static struct jtap_energy track_part(struct jt_ledger *ledger, const struct account *account,
                                     const struct jt_stretch *stretch, size_t track, bool own)
{
    struct jtap_energy part = share_by_time(ledger, account, stretch, track, own);
    const struct balance *balance = &account->tracks[track], *all = &ledger->root->tracks[track];
    const struct jt_fit_figure *figure =
        own || account == ledger->root ? &balance->own : &balance->whole;
    double scale = stretch->tracks[track].joules / all->whole.joules;

    /* A job may have a slightly different whole than the run that was fitted. */
    if (!balance->is_fitted || !all->is_fitted || !isfinite(scale))
        return part;
    part.joules = scale * figure->joules;
    part.plus_minus = figure->plus_minus + fabs(1 - scale) * figure->joules;
    part.watts = part.seconds > 0 ? part.joules / part.seconds : NAN;
    if (figure->separation == JT_FITTED)
        part.flags |= JTAP_FLAG_FITTED;
    if (figure->separation > JT_FITTED && part.flags & JTAP_FLAG_COARSE) {
        part.flags |= JTAP_FLAG_UNSEPARATED;
        if (part.joules > ledger->hindered_joules) {
            ledger->hindered_joules = part.joules;
            ledger->hindrance = figure->separation;
        }
    }
    return part;
}

/* A sum is told apart if its large terms are, and then it is no longer coarse. */
static unsigned flags_of_sum(const struct jtap_energy *energy, double whole_joules, uint64_t calls)
{
    unsigned flags = energy->flags;

    if (flags & JTAP_FLAG_UNSEPARATED && energy->plus_minus > energy->joules / 2)
        flags &= ~(unsigned)JTAP_FLAG_FITTED;
    if (energy->plus_minus <= energy->joules / 2 || energy->joules < NOTEWORTHY * whole_joules ||
        calls < FEW_CALLS)
        flags &= ~(unsigned)JTAP_FLAG_UNSEPARATED;
    return flags & JTAP_FLAG_FITTED ? flags & ~(unsigned)JTAP_FLAG_COARSE : flags;
}

/* No part is more than its whole. A measured bound has one size, which its lower side may need. */
static void confine(struct jtap_energy *part, const struct jtap_energy *whole)
{
    double below = part->joules - jt_amount_low(jt_amount_of(part));
    double above = jt_amount_high(jt_amount_of(whole)) - part->joules;

    if (!(above >= 0 && above < part->plus_minus))
        return;
    part->plus_minus = JT_MAX(above, below);
    if (part->flags & JTAP_FLAG_ESTIMATED)
        part->skew = above - below;
}

/* The total follows the domains. */
static struct jt_region_energy *part_at(const struct jt_tree *tree, struct jt_region_result *result,
                                        size_t domain)
{
    return domain < tree->domain_count ? &result->domains[domain] : &result->total;
}

/* `within` is the result of which this is a part, or NULL for the stretch. */
static void fill_domains(struct jt_ledger *ledger, const struct account *account,
                         const struct jt_stretch *stretch, bool own,
                         struct jt_region_result *result, struct jt_region_result *within)
{
    const struct jt_tree *tree = ledger->tree;

    for (size_t i = 0; i < tree->track_count; i++)
        if (tree->tracks[i].needed)
            ledger->scratch[i] = track_part(ledger, account, stretch, i, own);
    for (size_t i = tree->track_count; i-- > 0;) {
        if (stretch->verdicts[i].by != JT_BY_PARTS)
            continue;
        ledger->scratch[i] =
            jt_domain_energy(&tree->tracks[i].parts, ledger->scratch, result->seconds);
        ledger->scratch[i].flags |= JTAP_FLAG_CONTRADICTED;
    }
    for (size_t i = 0; i <= tree->domain_count; i++) {
        struct jt_region_energy *part = part_at(tree, result, i);
        struct jtap_energy energy =
            jt_domain_energy(jt_domain_at(tree, i), ledger->scratch, result->seconds);

        energy.flags = flags_of_sum(&energy, stretch->domains[i].joules, result->calls);
        if (stretch->end.asleep_ns != stretch->begin.asleep_ns)
            energy.flags |= JTAP_FLAG_GAP;
        energy.flags |= stretch->domains[i].flags & JTAP_FLAG_TRUNCATED;
        confine(&energy, within ? &part_at(tree, within, i)->energy : &stretch->domains[i]);
        if (own) {
            part->self_joules = energy.joules;
            part->self_plus_minus = energy.plus_minus;
            part->self_skew = energy.skew;
        } else {
            part->energy = energy;
        }
    }
}

static const double *fit_factors(struct jt_ledger *ledger, const struct account *account,
                                 struct jt_region_result *result)
{
    const struct jt_tree *tree = ledger->tree;
    double *factors = jt_arena_alloc(&ledger->arena, (tree->domain_count + 1 + tree->track_count) *
                                                         sizeof *factors);

    if (!factors)
        return NULL;

    double *charged = factors + tree->domain_count + 1;

    for (size_t i = 0; i < tree->track_count; i++)
        charged[i] = account->tracks[i].joules;
    for (size_t i = 0; i <= tree->domain_count; i++) {
        const struct jt_region_energy *part = part_at(tree, result, i);
        double factor = part->self_joules / jt_domain_joules(jt_domain_at(tree, i), charged);

        factors[i] =
            factor >= 0 && isfinite(factor) && !(part->energy.flags & JTAP_FLAG_CONTRADICTED)
                ? factor
                : 1;
    }
    return factors;
}

static struct jt_region_result result_of(struct jt_ledger *ledger, const struct account *account,
                                         const struct jt_stretch *stretch,
                                         struct jt_region_result *parent)
{
    struct jt_region_result result = account->result;

    result.domains =
        jt_arena_alloc(&ledger->arena, ledger->tree->domain_count * sizeof *result.domains);
    if (!ledger->arena.exhausted) {
        fill_domains(ledger, account, stretch, false, &result, parent);
        fill_domains(ledger, account, stretch, true, &result, &result);
        if (ledger->has_fitted)
            result.fit_factors = fit_factors(ledger, account, &result);
    }
    return result;
}

/* Each account comes before its descendants. */
static struct account *following(const struct account *account)
{
    if (account->first_child)
        return account->first_child;
    while (account && !account->next_sibling)
        account = account->parent;
    return account ? account->next_sibling : NULL;
}

static void list_regions(struct jt_ledger *ledger, const struct jt_stretch *stretch,
                         struct jt_regions *regions)
{
    struct account *root = ledger->root;
    double seconds = stretch->domains[ledger->tree->domain_count].seconds;

    sum_up(ledger);

    size_t count = ledger->charged_count;

    regions->list = count ? jt_arena_alloc(&ledger->arena, count * sizeof *regions->list) : NULL;
    if (!regions->list)
        return;
    for (struct account *account = root; (account = following(account));) {
        account->listed = &regions->list[regions->count++];
        *account->listed = result_of(ledger, account, stretch, account->parent->listed);
    }
    seconds = JT_MAX(seconds - root->result.seconds, 0);
    root->result = (struct jt_region_result){.name = "outside regions",
                                             .path = "outside regions",
                                             .number = JT_NO_REGION,
                                             .seconds = seconds,
                                             .thread_seconds = seconds};
    regions->outside = result_of(ledger, root, stretch, NULL);
    regions->hindrance = ledger->hindrance;
}

/* ---- Fits ----------------------------------------------------------------------------------- */

static struct jt_fit_figure sound_figure(struct jt_fit_figure figure)
{
    return (struct jt_fit_figure){sound(figure.joules), sound(figure.plus_minus),
                                  figure.separation};
}

void jt_ledger_take_fitted(struct jt_ledger *ledger, const struct jt_fitted *fitted)
{
    struct account *account = account_of(ledger, fitted->region);

    if (!account || fitted->track >= ledger->tree->track_count)
        return;
    account->tracks[fitted->track].own = sound_figure(fitted->part.own);
    account->tracks[fitted->track].whole = sound_figure(fitted->part.whole);
    account->tracks[fitted->track].is_fitted = true;
    ledger->has_fitted |= fitted->part.whole.separation == JT_FITTED;
}

/* As the weights have them, with the root first. Returns whether any is coarse. */
static bool list_shares(const struct jt_ledger *ledger, const struct jt_stretch *stretch,
                        size_t track, struct jt_fit_part *parts)
{
    unsigned flags = 0;

    memset(parts, 0, (ledger->account_count + 1) * sizeof *parts);
    for (const struct account *account = ledger->root; account; account = following(account)) {
        bool root = account == ledger->root;
        struct jtap_energy own = share_by_time(ledger, account, stretch, track, true);
        struct jtap_energy whole =
            root ? stretch->tracks[track] : share_by_time(ledger, account, stretch, track, false);

        parts[root ? 0 : account->result.number + 1] = (struct jt_fit_part){
            .parent =
                root || account->parent == ledger->root ? 0 : account->parent->result.number + 1,
            .own = {.joules = own.joules, .plus_minus = own.plus_minus},
            .whole = {.joules = whole.joules, .plus_minus = whole.plus_minus}};
        flags |= own.flags;
    }
    return flags & JTAP_FLAG_COARSE;
}

void jt_ledger_fit(struct jt_ledger *ledger, const struct jt_fits *fits,
                   const struct jt_stretch *stretch, jt_fitted_sink *tell, void *context)
{
    size_t count = ledger->account_count + 1;
    struct jt_fit_part *parts = jt_arena_alloc(&ledger->arena, count * sizeof *parts);

    sum_up(ledger);
    for (uint32_t track = 0; parts && track < ledger->tree->track_count; track++) {
        const struct jt_fit *fit = jt_fits_of(fits, track);

        ledger->root->tracks[track].is_fitted = false; /* which voids any that it was given */
        if (!fit || !(stretch->tracks[track].joules > 0) ||
            stretch->tracks[track].flags & JTAP_FLAG_CONTRADICTED ||
            !list_shares(ledger, stretch, track, parts))
            continue;
        jt_fit_solve(fit,
                     &(struct jt_fit_question){stretch->end.at_ns, parts, .part_count = count});
        for (const struct account *account = ledger->root; account; account = following(account)) {
            uint32_t region = account == ledger->root ? JT_NO_REGION : account->result.number;
            const struct jt_fitted fitted = {region, track, parts[region + 1]};

            jt_ledger_take_fitted(ledger, &fitted);
            if (tell)
                tell(context, &fitted);
        }
    }
}

int jt_ledger_close(struct jt_ledger *ledger, const struct jt_stretch *stretch,
                    struct jt_regions *regions)
{
    *regions = (struct jt_regions){
        .warnings = jt_arena_alloc(&ledger->arena, JT_TROUBLE_KINDS * sizeof *regions->warnings)};
    list_regions(ledger, stretch, regions);
    for (unsigned kind = 0; regions->warnings && kind < JT_TROUBLE_KINDS; kind++)
        if (ledger->troubles[kind].count)
            regions->warnings[regions->warning_count++] =
                jt_trouble_words(&ledger->arena, (enum jt_trouble)kind,
                                 ledger->troubles[kind].count, ledger->troubles[kind].example);
    if (!ledger->arena.exhausted)
        return 0;
    *regions = (struct jt_regions){0};
    return jt_fail_memory();
}
