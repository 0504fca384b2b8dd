/* Explore, repeat what is close, confirm the leader; and again if that fails. */
#include "commands/tune/search.h"

#include "library/base/error.h"

enum {
    MOST_REPEATS = 12,       /* of a setting, to tell it from a rival */
    MOST_CONFIRMATIONS = 60, /* rounds */
    AMPLE = 60,              /* measurements: enough to go on after a failed confirmation */
};

#define USUAL_NOISE 0.015 /* of a difference, until the default has shown its own */
#define DOUBT 2.0         /* standard errors */

double jt_trial_change(const struct jt_search_trial *trial, enum jt_quantity quantity)
{
    double own = 0, beside = 0;

    for (size_t i = 0; i < trial->own[quantity].count; i++) {
        own += trial->own[quantity].values[i];
        beside += trial->beside[quantity].values[i];
    }
    return own / beside - 1;
}

/* Of a change that one round shows. Steps from round to round leave out slow drift. */
static double noise(const struct jt_search *search, enum jt_quantity quantity)
{
    const struct jt_samples *seen = &search->defaults[quantity];
    double sum = USUAL_NOISE * USUAL_NOISE;

    for (size_t i = 1; i < seen->count; i++)
        sum += pow(seen->values[i] / seen->values[i - 1] - 1, 2);
    return sqrt(sum / (double)JT_MAX(seen->count, 1));
}

static size_t rounds_of(const struct jt_search_trial *trial)
{
    return trial->own[JT_TIME].count;
}

/* How far its change may be from the truth. */
static double doubt(const struct jt_search *search, const struct jt_search_trial *trial,
                    enum jt_quantity quantity)
{
    return DOUBT * noise(search, quantity) / sqrt((double)rounds_of(trial));
}

struct jt_interval jt_trial_figure(const struct jt_search *search,
                                   const struct jt_search_trial *trial, enum jt_quantity quantity)
{
    if (trial->standing == JT_CONFIRMED)
        return trial->changes[quantity];

    struct jt_interval figure =
        jt_paired_change(trial->own[quantity], trial->beside[quantity], JT_RISK);

    figure.scatter = doubt(search, trial, quantity) * (1 + figure.value);
    figure.bound += jt_model_bound(search, figure.value, jt_trial_change(trial, JT_TIME));
    return figure;
}

static size_t confirmations_in(size_t left)
{
    return JT_MIN(left / (left >= AMPLE ? 4 : 2), MOST_CONFIRMATIONS);
}

/* The greatest slowdown that there is time to confirm as allowed. */
static double slowdown_in_reach(const struct jt_search *search, size_t left)
{
    size_t rounds = JT_MAX(confirmations_in(left), 1);
    double width = DOUBT * noise(search, JT_TIME) / sqrt((double)rounds);

    return search->max_slowdown - jt_clamp(width - JT_SLOWDOWN_SLACK, 0, search->max_slowdown / 2);
}

/* With ample time, a setting has the benefit of the doubt. */
static bool may_be_allowed(const struct jt_search *search, const struct jt_search_trial *trial,
                           size_t left)
{
    double slowdown = jt_trial_change(trial, JT_TIME);

    if (trial->standing > JT_NOMINATED)
        return trial->standing == JT_CONFIRMED;
    if (left >= AMPLE)
        slowdown -= doubt(search, trial, JT_TIME);
    return slowdown <= slowdown_in_reach(search, left);
}

/* The allowed setting with the lowest cost, or NULL. */
static struct jt_search_trial *leader_of(struct jt_search *search, size_t left)
{
    struct jt_search_trial *leader = NULL;
    double lowest = INFINITY;

    for (struct jt_search_trial *trial = search->trials;
         trial < search->trials + search->trial_count; trial++) {
        /* It takes a real gain to go through another confirmation. */
        double cost = jt_trial_change(trial, search->goal) -
                      (trial->standing == JT_CONFIRMED ? JT_LEAST_SAVING : 0);

        if (may_be_allowed(search, trial, left) && cost < lowest) {
            leader = trial;
            lowest = cost;
        }
    }
    return leader;
}

/* Adds the settings that may yet beat the leader or the default, and a leader that has rivals. */
static void add_rivals(struct jt_search *search, struct jt_round *round, size_t most, size_t left)
{
    struct jt_search_trial *leader = leader_of(search, left);

    if (!leader)
        return;

    double lead = jt_trial_change(leader, search->goal);
    double lead_doubt = doubt(search, leader, search->goal);
    bool contested = lead + lead_doubt > 0 && lead - lead_doubt < -JT_LEAST_SAVING;

    for (size_t i = 0; i < search->trial_count; i++) {
        struct jt_search_trial *rival = &search->trials[i];

        if (rival == leader || !may_be_allowed(search, rival, left))
            continue;

        double change = jt_trial_change(rival, search->goal);
        double own_doubt = doubt(search, rival, search->goal);

        if (JT_MAX(change - own_doubt, change - lead - hypot(own_doubt, lead_doubt)) >
            -JT_LEAST_SAVING)
            continue;
        contested = true;
        if (rounds_of(rival) < MOST_REPEATS && round->count + 1 < most)
            round->trials[round->count++] = rival;
    }
    if (contested && rounds_of(leader) < MOST_REPEATS)
        round->trials[round->count++] = leader;
}

static void nominate(struct jt_search *search, size_t left)
{
    struct jt_search_trial *leader = leader_of(search, left);

    search->hurried |= leader != leader_of(search, SIZE_MAX);
    if (!leader || leader->standing == JT_CONFIRMED)
        return;

    struct jt_interval cost = jt_trial_figure(search, leader, search->goal);

    /* No number of rounds would show a saving that is within the sensor's bound. */
    if (-cost.value < JT_MAX(JT_LEAST_SAVING, cost.bound)) {
        search->hurried |= cost.bound > JT_HIDDEN_SAVING;
        return;
    }
    if (confirmations_in(left) < JT_FEWEST_CONFIRMATIONS) {
        search->hurried = true;
        return;
    }
    leader->standing = JT_NOMINATED;
    leader->nominated_at = rounds_of(leader);
    search->nominee = leader;
    search->nominee_rounds = confirmations_in(left);
    search->nominations++;
}

/* Returns whether it needs another round. */
static bool follow_nominee(struct jt_search *search, size_t left)
{
    struct jt_search_trial *nominee = search->nominee;
    size_t rounds = rounds_of(nominee) - nominee->nominated_at;

    jt_search_confirm(search, nominee, left < 2 || rounds >= search->nominee_rounds);
    /* Giving up cannot confirm anything falsely, so all its rounds may count for that. */
    if (nominee->standing == JT_NOMINATED &&
        jt_trial_change(nominee, JT_TIME) - 1.25 * doubt(search, nominee, JT_TIME) >
            search->max_slowdown)
        nominee->standing = JT_TOO_SLOW;
    if (nominee->standing == JT_NOMINATED)
        return true;
    search->hurried |= nominee->standing == JT_UNDECIDED;
    search->nominee = NULL;
    return false;
}

struct jt_round jt_search_next(struct jt_search *search, size_t left)
{
    struct jt_round round = {0};

    if (search->nominee && follow_nominee(search, left))
        return (struct jt_round){{search->nominee}, 1};

    /* Half of the time is kept for confirming, and after that half of what is left. */
    size_t half = ((search->nominations ? 0 : search->measurements) + left) / 2;
    size_t kept = JT_MAX(JT_MIN(half, AMPLE), 2 * (size_t)JT_FEWEST_CONFIRMATIONS);
    size_t spare = left > kept + 1 ? left - kept - 1 : 0; /* a round has the default too */
    size_t most = JT_MAX(JT_MIN(spare, JT_COUNT(round.trials)), 1), tried = search->trial_count;

    search->slowdown_in_reach = slowdown_in_reach(search, left);
    jt_search_explore(search, &round, spare);
    if (round.count == 0)
        add_rivals(search, &round, most, left);
    if (round.count > 0 && spare > 0)
        return round;
    search->hurried |= round.count > 0;
    search->trial_count = tried;
    nominate(search, left);
    return (struct jt_round){{search->nominee}, search->nominee != NULL};
}

static int append(struct jt_arena *arena, struct jt_samples *samples, struct jt_measured outcome)
{
    double seconds = outcome.seconds;

    if (jt_samples_append(&samples[JT_ENERGY], arena, outcome.joules, outcome.bound) ||
        jt_samples_append(&samples[JT_TIME], arena, seconds, 0) ||
        jt_samples_append(&samples[JT_ENERGY_DELAY], arena, outcome.joules * seconds,
                          outcome.bound * seconds))
        return jt_fail_memory();
    return 0;
}

int jt_search_note(struct jt_search *search, const struct jt_round *round,
                   const struct jt_measured *outcomes)
{
    int status = append(search->arena, search->defaults, outcomes[0]);

    for (size_t i = 0; i < round->count && status == 0; i++) {
        status = append(search->arena, round->trials[i]->beside, outcomes[0]);
        if (status == 0)
            status = append(search->arena, round->trials[i]->own, outcomes[i + 1]);
    }
    search->measurements += round->count + 1;
    return status;
}

void jt_search_abandon(struct jt_search *search)
{
    while (search->trial_count > 0 && rounds_of(&search->trials[search->trial_count - 1]) == 0)
        search->trial_count--;
    if (search->nominee)
        jt_search_confirm(search, search->nominee, true);
    search->nominee = NULL;
}

const struct jt_search_trial *jt_search_winner(const struct jt_search *search)
{
    const struct jt_search_trial *winner = NULL;

    for (const struct jt_search_trial *trial = search->trials;
         trial < search->trials + search->trial_count; trial++)
        if (trial->standing == JT_CONFIRMED &&
            (!winner ||
             jt_trial_change(trial, search->goal) < jt_trial_change(winner, search->goal)))
            winner = trial;
    return winner;
}
