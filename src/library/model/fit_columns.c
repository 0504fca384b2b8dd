/* Which parts get a power of their own, and what the equations therefore cannot see of them. */
#include "library/model/fit_solver.h"

#include <math.h>

#define MOST_BORROWED 10.0 /* times the time that it was fitted from */

static uint32_t part_of(const struct solver *solver, size_t actor)
{
    const struct jt_fit_question *question = solver->question;
    size_t part = question->part_of ? question->part_of[actor] : actor;

    return part < question->part_count ? (uint32_t)part : 0;
}

/* Its turns fall between samples, so its power shows as that of the parts around it. */
static bool is_unresolved(const struct solver *solver, const struct entry *entry)
{
    const struct jt_fit_question *question = solver->question;

    return question->noise_ns && entry > solver->entries &&
           question->noise_ns[entry - solver->entries] >= (double)question->sampling_ns;
}

/* By falling time, so that a column which adds nothing to those before it is a small one. */
static void choose_columns(struct solver *solver)
{
    const struct jt_fit *fit = solver->fit;
    struct entry *entries = solver->entries;
    size_t count = solver->question->part_count;
    uint32_t n = 0;

    entries->seconds = jt_seconds(solver->question->to_ns - fit->options.from_ns);
    for (size_t actor = 1; actor < fit->actor_count; actor++) {
        entries[part_of(solver, actor)].seconds += fit->actors[actor].seconds;
        entries->seconds -= fit->actors[actor].seconds;
    }
    entries->seconds = JT_MAX(entries->seconds, 1e-12);
    for (; n + 1 < JT_FIT_COLUMNS; n++) {
        struct entry *busiest = NULL;
        bool last_chance = n + 2 == JT_FIT_COLUMNS && !entries->has_column;

        for (struct entry *entry = entries; entry < entries + (last_chance ? 1 : count); entry++)
            if (!entry->has_column && !is_unresolved(solver, entry) &&
                entry->seconds > (busiest ? busiest->seconds : 0))
                busiest = entry;
        if (!busiest)
            break;
        busiest->has_column = true;
        busiest->column = n;
        solver->owners[n] = (uint32_t)(busiest - entries);
    }
    solver->equations.columns = n;
    solver->equations.rest = entries->column;
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        if (!entry->has_column)
            entry->column = n;
        solver->seconds[entry->column] += entry->seconds;
        if (is_unresolved(solver, entry))
            solver->unresolved += entry->seconds;
        else if (solver->question->noise_ns && entry->has_column)
            solver->equations.noise[entry->column] =
                solver->question->noise_ns[entry - entries] * 1e-9;
    }
    solver->equations.columns += solver->seconds[n] > 0;
}

void jt_fit_set_up(struct solver *solver)
{
    const struct jt_fit *fit = solver->fit;
    struct jt_equations *equations = &solver->equations;
    uint8_t *columns = jt_arena_alloc(&solver->arena, fit->actor_count);

    *equations =
        (struct jt_equations){.power = fit->sensor.power,
                              /* A log's clock may be too far off for any lag. */
                              .may_alias = solver->question->may_alias || !fit->tally.blur_ns,
                              .sampling = jt_seconds(solver->question->sampling_ns),
                              .max_watts = fit->sensor.max_watts,
                              .unkept = 1 - ldexp(1, -(int)fit->halvings)};
    choose_columns(solver);
    for (size_t actor = 0; columns && actor < fit->actor_count; actor++)
        columns[actor] = (uint8_t)solver->entries[part_of(solver, actor)].column;
    jt_fit_date(fit, equations, &solver->arena);
    jt_fit_find_edges(fit, columns, equations, &solver->arena);
    equations->widest = JT_MAX(6 * equations->period, jt_seconds(fit->sensor.window_ns));
    jt_equations_weigh(equations);
}

/* What a part's long calls show need not hold for its very brief ones, which no update resolves. */
static double blended_seconds(const struct solver *solver, size_t column)
{
    double seconds = 0;

    for (size_t i = 1; i < solver->fit->actor_count; i++) {
        const struct jt_actor *actor = &solver->fit->actors[i];

        if (solver->entries[part_of(solver, i)].column == column)
            seconds += JT_MIN(actor->blended, MOST_BORROWED * actor->distinct);
    }
    return seconds;
}

/*
 * The parts without a column are fitted as one, though their powers may differ as the others' do.
 * The columns that run beside them take up that difference. Returns its joules for each turn.
 */
static double spill_per_turn(const struct solver *solver)
{
    const struct jt_powers *best = &solver->solution.rivals->powers;
    double seconds = 0, joules = 0, squares = 0, turns = 0;

    if (solver->equations.columns < JT_FIT_COLUMNS)
        return 0;
    for (size_t j = 0; j + 1 < JT_FIT_COLUMNS; j++) {
        seconds += solver->seconds[j];
        joules += solver->seconds[j] * best->watts[j];
        squares += solver->seconds[j] * jt_square(best->watts[j]);
        turns += solver->equations.turns[j];
    }
    return (solver->seconds[JT_FIT_COLUMNS - 1] - solver->unresolved) *
           sqrt(JT_MAX(squares / seconds - jt_square(joules / seconds), 0)) / JT_MAX(turns, 1);
}

/* In time that no reading covers, a part may have drawn anything up to twice the most seen. */
void jt_fit_allow_for_unseen(struct solver *solver)
{
    const struct jt_fit *fit = solver->fit;
    const struct jt_powers *best = &solver->solution.rivals->powers;
    double lost = jt_seconds(solver->question->to_ns - fit->options.from_ns - fit->measured_ns);
    double watts = 0, spill = spill_per_turn(solver);

    for (size_t i = 0; i < solver->equations.row_count; i++)
        if (solver->equations.rows[i].spread < solver->equations.rows[i].seconds / 4)
            watts = JT_MAX(watts, solver->equations.rows[i].watts);
    watts = watts > 0 ? JT_MIN(2 * watts, fit->sensor.max_watts) : fit->sensor.max_watts;
    for (size_t j = 0; j < solver->equations.columns; j++) {
        double seconds = solver->seconds[j];
        bool sampled = fit->halvings || fit->sensor.power;
        /* A column that few of the kept blocks have cannot stand for its time in the others. */
        bool scarce = ldexp(best->seconds[j], (int)fit->halvings + 1) < seconds;
        double unseen = sampled && !scarce ? JT_MIN(lost, seconds) : seconds - best->seconds[j];

        unseen = JT_MAX(unseen, 0) + blended_seconds(solver, j);
        solver->unseen[j] = unseen * JT_MAX(watts - best->watts[j], best->watts[j]) +
                            spill * solver->equations.turns[j] +
                            solver->unresolved * JT_MAX(best->watts[j], best->by_time[j]);
    }
}
