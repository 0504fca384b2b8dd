#include "replay.h"

#include "library/base/order.h"
#include "library/base/parse.h"

#include <stdlib.h>

#define NEAR 0.02

static double cost_of(const struct replay *replay, const struct sweep_point *point)
{
    return point->watts * pow(point->seconds, replay->goal == JT_ENERGY_DELAY ? 2 : 1);
}

static struct jt_measured run_once(struct sim_machine *dice, const struct replay *replay,
                                   const struct sweep_point *point, size_t run)
{
    double drift = 1 + replay->drift * (double)run;
    double seconds = point->seconds * drift * (1 + replay->noise * sim_normal(dice));
    double watts = point->watts * drift * (1 + replay->noise * sim_normal(dice));

    return (struct jt_measured){watts * seconds, 0, seconds};
}

static void play(struct jt_search *search, struct sim_machine *dice, const struct replay *replay,
                 const struct sweep *sweep)
{
    struct jt_round round = {0};

    do {
        struct jt_measured outcomes[JT_MOST_LADDERS + 1];
        size_t turn = (size_t)sim_random(dice, 0, (double)round.count + 1);

        for (size_t i = 0; i <= round.count; i++)
            outcomes[i] =
                run_once(dice, replay, &sweep->points[i ? round.trials[i - 1]->rungs.of[0] : 0],
                         search->measurements + (i + turn) % (round.count + 1));
        assert_int_equal(jt_search_note(search, &round, outcomes), 0);
        assert_true(search->measurements <= replay->budget);
        round = jt_search_next(search, replay->budget - search->measurements);
    } while (round.count > 0);
}

static void add_to_score(struct score *score, const struct replay *replay,
                         const struct sweep *sweep, const struct jt_search_trial *winner)
{
    const struct sweep_point *usual = sweep->points;
    const struct sweep_point *chosen = usual + (winner ? winner->rungs.of[0] : 0);
    double longest = usual->seconds * (1 + replay->max_slowdown), best = INFINITY;

    for (const struct sweep_point *point = usual; point < usual + sweep->count; point++)
        if (point->seconds <= longest)
            best = fmin(best, cost_of(replay, point));

    double miss = cost_of(replay, chosen) / best - 1;
    double change = cost_of(replay, chosen) / cost_of(replay, usual) - 1;

    /* A setting that is too slow is never near the best, whatever it saves. */
    score->near_best += miss <= NEAR && chosen->seconds <= longest;
    score->too_slow += chosen->seconds > longest;
    score->false_saving += winner && change >= 0;
    score->missed_interval += winner && fabs(winner->changes[replay->goal].value - change) >
                                            jt_plus_minus(winner->changes[replay->goal]);
    score->saved += winner != NULL;
    score->worst_miss = fmax(score->worst_miss, miss);
}

static int by_size(const void *a, const void *b)
{
    return JT_ORDER(*(const size_t *)a, *(const size_t *)b);
}

struct score replay_all(const char *title, const struct replay *replay, const struct sweep *sweeps,
                        size_t count)
{
    struct sim_machine *dice = sim_machine_new(1);
    struct score score = {0};
    uint64_t seeds = replay->seeds;

    jt_parse_u64(getenv("SEEDS"), &seeds);
    seeds = JT_MAX(seeds, replay->seeds); /* fewer could not show a rate of 5 % */

    size_t searches = count * seeds;
    size_t *settings = sim_alloc(dice, searches * sizeof *settings);
    size_t *runs = sim_alloc(dice, searches * sizeof *runs);

    for (size_t i = 0; i < searches; i++) {
        const struct sweep *sweep = &sweeps[i % count];
        struct jt_arena arena = {0};
        struct jt_search search = {.arena = &arena,
                                   .goal = replay->goal,
                                   .max_slowdown = replay->max_slowdown,
                                   .ladders = {{sweep->count - 1, 1}},
                                   .ladder_count = 1};

        play(&search, dice, replay, sweep);
        add_to_score(&score, replay, sweep, jt_search_winner(&search));
        settings[i] = search.trial_count + 1;
        runs[i] = search.measurements;
        jt_arena_free(&arena);
    }
    qsort(settings, searches, sizeof *settings, by_size);
    qsort(runs, searches, sizeof *runs, by_size);
    score.near_best /= (double)searches;
    score.too_slow /= (double)searches;
    score.false_saving /= (double)searches;
    score.missed_interval /= (double)searches;
    score.saved /= (double)searches;
    score.median_settings = settings[searches / 2];
    score.median_runs = runs[searches / 2];
    score.most_runs = runs[searches - 1];
    sim_machine_free(dice);
    print_message("%s, %zu curves: near the best %.1f %% (worst miss %.0f %%), a saving %.1f %%, "
                  "a false one %.2f %%, too slow %.2f %%, interval missed %.1f %%; median %zu "
                  "settings and %zu runs, %zu at most\n",
                  title, count, 100 * score.near_best, 100 * score.worst_miss, 100 * score.saved,
                  100 * score.false_saving, 100 * score.too_slow, 100 * score.missed_interval,
                  score.median_settings, score.median_runs, score.most_runs);
    return score;
}
