#include "commands/top/history.h"

#include "library/meter/observer.h"

#include <math.h>

static void end_step(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct jt_top_history *history = context;

    history->ends[history->count++ % JT_TOP_HISTORY] = now_ns;
    for (size_t i = 0; i < history->tree->track_count; i++) {
        struct jt_energy_series *series = &history->series[i];

        /* A step brings one point at most, so older ones are not needed again. */
        series->cursor = series->count - JT_MIN(series->count, JT_TOP_HISTORY + 1);
        if (history->tree->tracks[i].needed)
            jt_series_add_relay(series, &relays[i]);
    }
}

bool jt_top_history_init(struct jt_top_history *history, struct jtap_meter *meter,
                         struct jt_arena *arena)
{
    const struct jt_tree *tree = jt_meter_tree(meter);

    *history = (struct jt_top_history){
        .tree = tree,
        .cells = jt_arena_alloc(arena, (tree->domain_count + 1) * sizeof *history->cells),
        .series = jt_arena_alloc(arena, tree->track_count * sizeof *history->series),
        .so_far = jt_arena_alloc(arena, tree->track_count * sizeof *history->so_far),
        .joules = jt_arena_alloc(arena, tree->track_count * sizeof *history->joules),
    };
    if (arena->exhausted)
        return false;
    jt_meter_look(meter, end_step, history);
    return true;
}

/* Sets each track's joules since the last cut. */
static void cut_tracks(struct jt_top_history *history, int64_t at_ns)
{
    for (size_t i = 0; i < history->tree->track_count; i++) {
        struct jt_cut cut = {.at_ns = at_ns, .joules = NAN};

        if (history->series[i].count > 1)
            jt_series_estimate(&history->series[i], &cut);
        history->joules[i] = cut.joules - history->so_far[i];
        history->so_far[i] = cut.joules;
    }
}

static void cut_anew(struct jt_top_history *history)
{
    const struct jt_tree *tree = history->tree;
    uint64_t step = history->count - JT_MIN(history->count, JT_TOP_HISTORY);
    int64_t from_ns = history->ends[step % JT_TOP_HISTORY];

    for (size_t i = 0; i < tree->track_count; i++)
        if (history->series[i].count)
            jt_steady_dates(&history->series[i], JT_STEADY_POINTS, true, 0);
    cut_tracks(history, from_ns);
    while (++step < history->count) {
        int64_t to_ns = history->ends[step % JT_TOP_HISTORY];

        cut_tracks(history, to_ns);
        for (size_t i = 0; i <= tree->domain_count; i++) {
            struct jt_top_cell *cell = &history->cells[i][step % JT_TOP_HISTORY];
            double joules = jt_domain_joules(jt_domain_at(tree, i), history->joules);

            if (!cell->flagged && !isnan(joules))
                cell->watts = (float)(joules / jt_seconds(to_ns - from_ns));
        }
        from_ns = to_ns;
    }
}

void jt_top_history_add(struct jt_top_history *history, struct jtap_meter *meter,
                        const struct jtap_energy *domains)
{
    const unsigned harmless = JTAP_FLAG_COARSE | JTAP_FLAG_ESTIMATED;

    for (size_t i = 0; i <= history->tree->domain_count; i++)
        history->cells[i][history->count % JT_TOP_HISTORY] = (struct jt_top_cell){
            (float)domains[i].watts, isnan(domains[i].watts) || domains[i].flags & ~harmless};
    jt_meter_look(meter, end_step, history);
    cut_anew(history);
}

void jt_top_history_free(struct jt_top_history *history)
{
    for (size_t i = 0; i < history->tree->track_count; i++)
        jt_series_free(&history->series[i]);
}
