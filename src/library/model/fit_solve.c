/* From a fit's powers to the parts' figures: which to believe, and how they still add up. */
#include "library/model/fit_solver.h"

#include <math.h>

/* Fractions of a figure: a share that needs no fit, and the widest bound that tells parts apart. */
#define SHARP 0.05
#define APART 0.5
/* Of what the fit changes: for a response of a shape that it does not try. */
#define MODEL_ERROR 0.05
#define LEAST_BOUND 0.02
#define CONTRADICTION 3.5 /* standard errors */

/* ---- What the fit says of some parts -------------------------------------------------------- */

static double joules_of(const struct solver *solver, const double *watts, column_set columns)
{
    double joules = 0;

    for (size_t j = 0; j < solver->equations.columns; j++)
        joules += columns >> j & 1 ? solver->seconds[j] * watts[j] : 0;
    return joules;
}

static double error_of(const struct solver *solver, const struct jt_powers *powers,
                       column_set columns)
{
    double variances[2] = {0};

    for (size_t j = 0; j < solver->equations.columns; j++)
        for (size_t i = 0; columns >> j & 1 && i < 2; i++)
            variances[i] +=
                solver->seconds[j] * joules_of(solver, powers->covariance[i][j], columns);
    return sqrt(JT_MAX(JT_MAX(variances[0], variances[1]), 0));
}

static double reach_of(const struct solver *solver, const struct jt_rival *rival,
                       column_set columns, double joules)
{
    double most = 0;

    for (; rival; rival = rival->next)
        most = fmax(most,
                    rival->reach * fabs(joules_of(solver, rival->powers.watts, columns) - joules) +
                        rival->errors * error_of(solver, &rival->powers, columns));
    return most;
}

static struct jt_fit_figure fitted(const struct solver *solver, struct parts parts)
{
    if (!parts.columns)
        return (struct jt_fit_figure){parts.joules, parts.plus_minus, JT_TOO_FEW_UPDATES};

    const struct jt_solution *solution = &solver->solution;
    double joules = joules_of(solver, solution->rivals->powers.watts, parts.columns);
    double by_time = joules_of(solver, solution->rivals->powers.by_time, parts.columns);
    double reach = reach_of(solver, solution->rivals, parts.columns, joules);
    double more =
        MODEL_ERROR * fabs(joules - by_time) + LEAST_BOUND * fabs(joules) + parts.plus_minus;

    for (size_t j = 0; j < solver->equations.columns; j++)
        more += parts.columns >> j & 1 ? solver->unseen[j] : 0;

    struct jt_fit_figure figure = {
        JT_MAX(joules, 0) + parts.joules,
        more + fmax(reach, reach_of(solver, solution->wary, parts.columns, joules)), JT_FITTED};

    if (!(reach + more <= APART * (JT_MAX(joules, by_time) + parts.joules)))
        figure.separation = solution->hindrance;
    if (solver->equations.may_alias && fabs(joules - by_time) < reach)
        figure = (struct jt_fit_figure){0, INFINITY, JT_SAME_POWER};
    if (solution->slow &&
        fabs(joules_of(solver, solution->slow->watts, parts.columns) - joules) >
            figure.plus_minus / 2 + CONTRADICTION * error_of(solver, solution->slow, parts.columns))
        figure = (struct jt_fit_figure){0, INFINITY, JT_UNSTEADY_POWER};
    return figure;
}

static bool is_sharp(const struct jt_fit_figure *share)
{
    return !(share->plus_minus > SHARP * share->joules);
}

/* The better of the two, or the share with the reason why. */
static struct jt_fit_figure choose(struct jt_fit_figure share, struct jt_fit_figure fit)
{
    if (fit.separation == JT_FITTED && fit.plus_minus < share.plus_minus / 2 && !is_sharp(&share))
        return fit;
    share.separation = share.plus_minus > APART * share.joules && fit.separation != JT_FITTED
                           ? fit.separation
                           : JT_READ_APART;
    return share;
}

/* ---- Groups --------------------------------------------------------------------------------- */

static double width_of(const struct solver *solver, column_set columns)
{
    return fitted(solver, (struct parts){.columns = columns}).plus_minus;
}

/* Joins the two sets whose errors cancel most. False if none do by half. */
static bool join_best(const struct solver *solver, column_set *sets)
{
    const struct jt_powers *best = &solver->solution.rivals->powers;
    size_t n = solver->equations.columns, first = 0, second = 0;
    double least = 0.9;

    for (size_t j = 0; j < n; j++) {
        for (size_t k = 0; sets[j] && k < j; k++) {
            double ratio =
                sets[k] ? error_of(solver, best, sets[j] | sets[k]) /
                              (error_of(solver, best, sets[j]) + error_of(solver, best, sets[k]))
                        : 1;

            if (ratio < least) {
                least = ratio;
                first = k;
                second = j;
            }
        }
    }
    if (first == second)
        return false;
    sets[first] |= sets[second];
    sets[second] = 0;
    return true;
}

/* Within a group, the parts divide its joules as they did their shares. */
static void form_group(const struct solver *solver, struct jt_fit_part *settled, column_set columns,
                       struct jt_fit_figure sum)
{
    double shares = 0;
    uint32_t group = 0;

    for (size_t j = 0; columns >> j; j++) {
        if (columns >> j & 1) {
            shares += settled[solver->owners[j]].own.joules;
            group = group ? group : solver->owners[j];
        }
    }
    for (size_t j = 0; shares > 0 && columns >> j; j++) {
        struct jt_fit_part *part = &settled[solver->owners[j]];

        if (!(columns >> j & 1))
            continue;
        part->group = group;
        part->own.joules *= sum.joules / shares;
        if (!solver->entries[solver->owners[j]].has_children)
            part->whole.joules = part->own.joules;
    }
}

static void find_groups(const struct solver *solver, struct jt_fit_part *settled)
{
    column_set sets[JT_FIT_COLUMNS] = {0};

    for (size_t j = 0; j < solver->equations.columns; j++)
        if (solver->owners[j] && settled[solver->owners[j]].own.separation == JT_SAME_MIX)
            sets[j] = 1U << j;
    while (join_best(solver, sets)) {
        for (size_t j = 0; j < solver->equations.columns; j++) {
            if (!(sets[j] & (sets[j] - 1)))
                continue;

            struct jt_fit_figure sum = fitted(solver, (struct parts){.columns = sets[j]});

            if (sum.separation == JT_FITTED) {
                form_group(solver, settled, sets[j], sum);
                sets[j] = 0;
            }
        }
    }
}

/* ---- Adding up ------------------------------------------------------------------------------ */

/* How readily a figure yields: by its variance, or by its size if it is a mere share. */
static double give_of(const struct jt_fit_figure *figure)
{
    double bound = JT_MIN(figure->plus_minus, figure->joules);

    if (!(figure->joules > 0))
        return 0;
    return bound * bound / figure->joules * (figure->separation == JT_READ_APART ? 1e-3 : 1) +
           1e-12 * figure->joules;
}

/* Moves a figure by its part of what it and its siblings lack of their parent's whole. */
static void yield(struct jt_fit_figure *figure, const struct entry *parent, double whole)
{
    if (parent->give > 0)
        figure->joules += (whole - parent->sum) * give_of(figure) / parent->give;
    figure->joules = JT_MAX(figure->joules, 0);
}

static void add_up(const struct solver *solver, struct jt_fit_part *parts)
{
    struct entry *entries = solver->entries;
    size_t count = solver->question->part_count;

    for (size_t i = 0; i < count; i++) {
        entries[i].sum += parts[i].own.joules;
        entries[i].give += give_of(&parts[i].own);
        entries[parts[i].parent].sum += i ? parts[i].whole.joules : 0;
        entries[parts[i].parent].give += i ? give_of(&parts[i].whole) : 0;
    }
    for (size_t i = 0; i < count; i++) {
        double whole = parts[i].whole.joules, sum;

        yield(&parts[i].own, &entries[i], whole);
        sum = parts[i].own.joules;
        for (size_t child = i + 1; entries[i].has_children && child < count; child++) {
            if (parts[child].parent == i) {
                yield(&parts[child].whole, &entries[i], whole);
                sum += parts[child].whole.joules;
            }
        }
        /* None goes below zero, so the others may have to yield more. */
        parts[i].own.joules = sum > 0 ? parts[i].own.joules * whole / sum : whole;
        for (size_t child = i + 1; entries[i].has_children && sum > 0 && child < count; child++)
            parts[child].whole.joules *= parts[child].parent == i ? whole / sum : 1;
    }
}

/* The truth is within both bounds, wherever the figure has come to lie. */
static void bound(struct jt_fit_figure *settled, struct jt_fit_figure share,
                  struct jt_fit_figure fit)
{
    settled->plus_minus = share.plus_minus + fabs(settled->joules - share.joules);
    if (fit.separation == JT_FITTED || fit.plus_minus < share.plus_minus / 4)
        settled->plus_minus =
            JT_MIN(settled->plus_minus, fit.plus_minus + fabs(settled->joules - fit.joules));
}

static void gather_parts(struct solver *solver)
{
    const struct jt_fit_part *parts = solver->question->parts;

    for (size_t i = solver->question->part_count; i-- > 0;) {
        struct entry *entry = &solver->entries[i], *parent = &solver->entries[parts[i].parent];

        if (entry->has_column && solver->equations.turns[entry->column] >= JT_FIT_FEWEST_TURNS)
            entry->own.columns = 1U << entry->column;
        else if (entry->seconds > 0)
            entry->own = (struct parts){
                0, parts[i].own.joules,
                JT_MIN(parts[i].own.plus_minus, entry->seconds * solver->equations.max_watts)};
        entry->whole.columns |= entry->own.columns;
        entry->whole.joules += entry->own.joules;
        entry->whole.plus_minus += entry->own.plus_minus;
        if (i == 0)
            break;
        parent->has_children = true;
        parent->whole.columns |= entry->whole.columns;
        parent->whole.joules += entry->whole.joules;
        parent->whole.plus_minus += entry->whole.plus_minus;
    }
}

static void bound_groups(const struct solver *solver, struct jt_fit_part *settled)
{
    for (size_t j = 0; j < solver->equations.columns; j++) {
        struct jt_fit_part *part = &settled[solver->owners[j]];
        struct parts members = {0};
        double joules = 0;

        for (size_t k = 0; part->group && k < solver->equations.columns; k++) {
            if (settled[solver->owners[k]].group == part->group) {
                members.columns |= 1U << k;
                joules += settled[solver->owners[k]].own.joules;
            }
        }
        if (part->group)
            part->group_plus_minus =
                width_of(solver, members.columns) + fabs(joules - fitted(solver, members).joules);
    }
}

static bool settle(struct solver *solver)
{
    struct jt_fit_part *parts = solver->question->parts;
    size_t count = solver->question->part_count;
    struct jt_fit_part *fits = jt_arena_alloc(&solver->arena, 2 * count * sizeof *fits);
    bool any = false;

    if (solver->arena.exhausted)
        return false;

    struct jt_fit_part *settled = fits + count;

    jt_fit_allow_for_unseen(solver);
    gather_parts(solver);
    for (size_t i = 0; i < count; i++) {
        fits[i].own = fitted(solver, solver->entries[i].own);
        fits[i].whole = fitted(solver, solver->entries[i].whole);
        settled[i] = (struct jt_fit_part){.parent = parts[i].parent,
                                          .own = choose(parts[i].own, fits[i].own),
                                          .whole = choose(parts[i].whole, fits[i].whole)};
    }
    settled->whole = parts->whole;
    find_groups(solver, settled);
    for (size_t i = 0; i < count; i++)
        any |= settled[i].group || settled[i].own.separation == JT_FITTED ||
               settled[i].whole.separation == JT_FITTED;
    if (any) {
        add_up(solver, settled);
        bound_groups(solver, settled);
    }
    for (size_t i = 0; i < count; i++) {
        if (any) {
            bound(&settled[i].own, parts[i].own, fits[i].own);
            if (i > 0)
                bound(&settled[i].whole, parts[i].whole, fits[i].whole);
        }
        parts[i] = settled[i];
    }
    return true;
}

/* ---- Solving -------------------------------------------------------------------------------- */

static bool is_worth_fitting(const struct jt_fit_question *question)
{
    for (size_t i = 1; i < question->part_count; i++)
        if (!is_sharp(&question->parts[i].whole) &&
            question->parts[i].whole.plus_minus > SHARP / 10 * question->parts->whole.joules)
            return true;
    return false;
}

void jt_fit_solve(const struct jt_fit *fit, const struct jt_fit_question *question)
{
    struct solver solver = {fit, question, .solution.hindrance = JT_TOO_FEW_UPDATES};

    if (!fit->exhausted && fit->activity_count && is_worth_fitting(question) &&
        (solver.entries =
             jt_arena_alloc(&solver.arena, question->part_count * sizeof *solver.entries))) {
        jt_fit_set_up(&solver);
        if (solver.equations.terms > solver.equations.columns) /* some column has turns enough */
            solver.solution = jt_fit_search(&solver.equations, &solver.arena);
    }
    if (!solver.solution.rivals || !settle(&solver)) {
        const struct jt_fit_figure none = {
            .separation = solver.arena.exhausted ? JT_TOO_FEW_UPDATES : solver.solution.hindrance};

        for (size_t i = 0; i < question->part_count; i++) {
            question->parts[i].own = choose(question->parts[i].own, none);
            question->parts[i].whole = choose(question->parts[i].whole, none);
        }
    }
    jt_arena_free(&solver.arena);
}
