/* The cycle: a close look at each quick sensor, then idling, then load. */
#include "commands/doctor/check.h"

#include "library/base/error.h"
#include "library/meter/meter.h"
#include "library/meter/observer.h"
#include "library/model/energy.h"
#include "library/model/parts.h"

#include <errno.h>
#include <math.h>

/* Each quick sensor is first read alone, so that no other's reads hide its updates. */
#define CLOSE_LOOK_NS (40 * JT_MILLISECOND)
#define CLOSE_PACE_NS (100 * JT_MICROSECOND)
#define QUICK_PERIOD_SECONDS 0.02

/* Then all are read in turn: often until their periods are known, and less after that. */
#define TIMING_PACE_NS (4 * JT_MILLISECOND)
#define EASY_PACE_NS (20 * JT_MILLISECOND)

enum phase {
    IDLE,
    LOADED,
    PHASES
};

struct subject {
    struct jt_domain_check *result;
    struct jt_cadence cadence;
    bool timed; /* by the close look */
    struct jt_plateau plateaus[PHASES];
    int64_t due_ns;
};

struct cycle {
    struct jtap_meter *meter;
    const struct jt_check_host *host;
    struct jt_arena *arena;
    struct subject *subjects;
    size_t count;
};

/* ---- What there is to check ----------------------------------------------------------------- */

static bool is_measured(const struct jtap_channel_info *channel)
{
    return channel->domain && !(channel->flags & JTAP_FLAG_ESTIMATED);
}

static const struct jtap_channel_info *channel_of(struct jtap_meter *meter,
                                                  const struct jtap_domain_info *domain)
{
    const struct jtap_channel_info *channel = NULL;

    for (size_t i = 0; domain->channel && (channel = jtap_meter_channel(meter, i)); i++)
        if (jt_equal(channel->name, domain->channel) && channel->domain &&
            jt_equal(channel->domain, domain->name))
            break;
    return channel;
}

static int find_subjects(struct cycle *cycle, struct jt_check *check)
{
    size_t most = jt_meter_tree(cycle->meter)->domain_count;
    check->domains = jt_arena_alloc(cycle->arena, (most + 1) * sizeof *check->domains);
    cycle->subjects = jt_arena_alloc(cycle->arena, (most + 1) * sizeof *cycle->subjects);
    if (!check->domains || !cycle->subjects)
        return jt_fail_memory();

    for (size_t i = 0; i < most; i++) {
        const struct jtap_domain_info *domain = jtap_meter_domain(cycle->meter, i);
        const struct jtap_channel_info *channel = channel_of(cycle->meter, domain);

        if (!channel)
            continue;

        struct jt_domain_check *result = &check->domains[check->domain_count++];
        const struct jt_plateau empty = {.counter = channel->kind == JTAP_KIND_ENERGY,
                                         .period_ns = (int64_t)(channel->period_seconds * 1e9)};

        *result = (struct jt_domain_check){.domain = domain->name,
                                           .channel = channel,
                                           .response = JT_NOT_MEASURED,
                                           .period = {.seconds = NAN},
                                           .idle = {NAN, NAN},
                                           .loaded = {NAN, NAN},
                                           .energy = jt_energy_unknown(0, domain->method)};
        if (is_measured(channel))
            cycle->subjects[cycle->count++] = (struct subject){result, .plateaus = {empty, empty}};
    }
    return 0;
}

/* Every channel that could stand for a domain, in use or not. */
static struct jt_watch *watch_all(struct cycle *cycle)
{
    const struct jtap_channel_info *channel;
    const char **names = NULL;
    size_t count = 0;

    for (size_t i = 0; (channel = jtap_meter_channel(cycle->meter, i)); i++) {
        if (is_measured(channel) && !JT_APPEND(cycle->arena, names, count, channel->name)) {
            jt_fail_memory();
            return NULL;
        }
    }
    return jt_watch_begin(cycle->meter, names, count);
}

/* ---- Reading -------------------------------------------------------------------------------- */

static int64_t now(const struct cycle *cycle)
{
    return cycle->host->now_ns(cycle->host->context);
}

static void report(const struct cycle *cycle, const char *phase, double done)
{
    if (cycle->host->progress)
        cycle->host->progress(cycle->host->context, phase, done);
}

/* The value is NaN if the reading fails. */
static struct jt_look look_at(const struct cycle *cycle, const struct subject *subject)
{
    struct jt_look look = {.before_ns = now(cycle)};

    jtap_meter_read(cycle->meter, subject->result->channel->name, &look.value);
    look.after_ns = now(cycle);
    return look;
}

static void look_closely(const struct cycle *cycle, struct subject *subject)
{
    struct jt_cadence *cadence = &subject->cadence;
    int64_t end_ns = now(cycle) + CLOSE_LOOK_NS;

    while (now(cycle) < end_ns && cadence->interval_count < JT_ENOUGH_INTERVALS) {
        struct jt_look look = look_at(cycle, subject);

        if (isnan(look.value))
            break;
        jt_cadence_add(cadence, &look);
        cycle->host->wait_until(cycle->host->context, look.before_ns + CLOSE_PACE_NS);
    }
    /* Few changes with no sharp interval: we were kept from running, and had better try again. */
    subject->timed = cadence->interval_count >= 2 || cadence->changes > JT_ENOUGH_INTERVALS;
    if (!subject->timed)
        *cadence = (struct jt_cadence){0};
}

static int64_t pause_after(const struct subject *subject, const struct jt_look *look)
{
    bool timed = subject->timed || subject->cadence.interval_count == JT_ENOUGH_INTERVALS;
    int64_t pause_ns = subject->plateaus->period_ns / 50;

    pause_ns = JT_MAX(pause_ns, timed ? EASY_PACE_NS : TIMING_PACE_NS);
    /* A sensor that is slow to read must leave time for the others. */
    return JT_MAX(pause_ns, 3 * (look->after_ns - look->before_ns));
}

static void take_turn(const struct cycle *cycle, struct subject *subject, enum phase phase,
                      int64_t settled_ns)
{
    struct jt_plateau *plateau = &subject->plateaus[phase];
    struct jt_look look = look_at(cycle, subject);

    subject->due_ns = look.after_ns + pause_after(subject, &look);
    if (isnan(look.value))
        return;
    if (!subject->timed)
        jt_cadence_add(&subject->cadence, &look);
    /* A power sample lags behind the load. What a counter adds between updates does not. */
    if (plateau->counter || look.after_ns >= settled_ns)
        jt_plateau_add(plateau, &look);
}

static void run_phase(const struct cycle *cycle, enum phase phase)
{
    int64_t begin_ns = now(cycle), end_ns = begin_ns + JT_CHECK_PHASE_NS;

    for (int64_t now_ns = begin_ns; now_ns < end_ns; now_ns = now(cycle)) {
        int64_t next_ns = end_ns;

        report(cycle, phase == IDLE ? "idle" : "load",
               (double)(phase * JT_CHECK_PHASE_NS + now_ns - begin_ns) /
                   (PHASES * JT_CHECK_PHASE_NS));
        for (size_t i = 0; i < cycle->count; i++) {
            if (cycle->subjects[i].due_ns <= now_ns)
                take_turn(cycle, &cycle->subjects[i], phase, begin_ns + JT_CHECK_PHASE_NS / 2);
            next_ns = JT_MIN(next_ns, cycle->subjects[i].due_ns);
        }
        cycle->host->wait_until(cycle->host->context, next_ns);
    }
}

/* ---- Results -------------------------------------------------------------------------------- */

/* A smaller rise may be the machine's own noise. */
#define LEAST_RISE 0.05
/* Of the larger figure: wider bounds than this, added, are no test. */
#define WIDEST_BOUNDS 0.5

/* Not a GPU's, the memory's or the uncore's, nor a rail's or an outlet's that may feed anything. */
static bool measures_cores(const struct jtap_channel_info *channel)
{
    char part[JT_PART_MAX];

    if (jt_parts_overlap(channel->domain, "node,platform,battery"))
        return true;
    for (const char *rest = channel->covers; rest && (rest = jt_parts_next(rest, part));)
        if (jt_parts_contain("cpu", part) &&
            (jt_parts_are_summable(part) || strstr(part, "/cores")))
            return true;
    return false;
}

/* From the domain's channel and energy, and its readings in the two phases. */
static enum jt_response judge_response(const struct jt_domain_check *domain,
                                       const struct jt_plateau *idle,
                                       const struct jt_plateau *loaded)
{
    const struct jtap_channel_info *channel = domain->channel;
    bool in_time = 2 * channel->period_seconds < jt_seconds(JT_CHECK_PHASE_NS);

    if (domain->energy.flags & JTAP_FLAG_STUCK)
        return JT_STANDS_STILL;
    if (domain->energy.flags & JTAP_FLAG_IMPLAUSIBLE)
        return JT_NOT_PLAUSIBLE;
    if (idle->looks == 0 || loaded->looks == 0)
        return JT_UNREADABLE;

    double rise = domain->loaded.watts - domain->idle.watts;
    double doubt = domain->loaded.plus_minus + domain->idle.plus_minus;

    if (rise > doubt + LEAST_RISE * domain->idle.watts)
        return JT_FOLLOWS;
    if (!measures_cores(channel))
        return JT_NOT_LOADED;
    if (in_time && loaded->counter && loaded->changes == 0)
        return JT_STANDS_STILL;
    return in_time && !isnan(rise) ? JT_FLAT : JT_TOO_SLOW;
}

static enum jt_agreement judge_agreement(const struct jt_domain_check *domain,
                                         const struct jt_second_opinion *other)
{
    const struct jtap_energy *a = &domain->energy, *b = &other->energy;
    enum jtap_point point = domain->channel->point, other_point = other->channel->point;
    double bounds = a->plus_minus + b->plus_minus;

    if (isnan(a->joules) || isnan(b->joules))
        return JT_NO_FIGURE;
    if (point != other_point && point != JTAP_POINT_UNKNOWN && other_point != JTAP_POINT_UNKNOWN)
        return JT_OTHER_POINT;
    if (fabs(a->joules - b->joules) > bounds)
        return JT_DIFFERS;
    return bounds > WIDEST_BOUNDS * JT_MAX(a->joules, b->joules) ? JT_TOO_COARSE : JT_AGREES;
}

static bool has_same_parts(const struct jtap_channel_info *a, const struct jtap_channel_info *b)
{
    return b->domain && jt_equal(a->domain, b->domain) && jt_equal(a->covers, b->covers);
}

static void add_opinion(struct jt_domain_check *result, const struct jt_watched *watched,
                        struct jt_arena *arena)
{
    struct jt_second_opinion other = {.channel = watched->channel, .energy = watched->energy};

    other.agreement = judge_agreement(result, &other);
    JT_APPEND(arena, result->others, result->other_count, other);
}

static void conclude(const struct subject *subject, const struct jt_watched *watched, size_t count,
                     struct jt_arena *arena)
{
    struct jt_domain_check *result = subject->result;

    for (size_t i = 0; i < count; i++)
        if (watched[i].channel == result->channel)
            result->energy = watched[i].energy;
    for (size_t i = 0; i < count; i++)
        if (watched[i].channel != result->channel &&
            has_same_parts(result->channel, watched[i].channel))
            add_opinion(result, &watched[i], arena);

    result->period = jt_cadence_period(&subject->cadence);
    if (!(result->energy.flags & (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE))) {
        result->idle = jt_plateau_level(&subject->plateaus[IDLE]);
        result->loaded = jt_plateau_level(&subject->plateaus[LOADED]);
    }
    result->response = judge_response(result, &subject->plateaus[IDLE], &subject->plateaus[LOADED]);
}

static int run_cycle(struct cycle *cycle, struct jt_watch *watch)
{
    const struct jt_check_host *host = cycle->host;
    const struct jt_watched *watched;

    run_phase(cycle, IDLE);

    int status = host->set_load(host->context, true);

    if (status < 0)
        return status;
    run_phase(cycle, LOADED);

    size_t count = jt_watch_finish(watch, &watched);

    for (size_t i = 0; i < cycle->count; i++)
        conclude(&cycle->subjects[i], watched, count, cycle->arena);
    status = host->set_load(host->context, false);
    return cycle->arena->exhausted ? jt_fail_memory() : status;
}

int jt_check_run(struct jt_check *check, struct jtap_meter *meter, const struct jt_check_host *host,
                 struct jt_arena *arena)
{
    struct cycle cycle = {.meter = meter, .host = host, .arena = arena};

    *check = (struct jt_check){0};

    int status = find_subjects(&cycle, check);

    if (status < 0 || cycle.count == 0)
        return status;
    report(&cycle, "timing", 0);
    for (size_t i = 0; i < cycle.count; i++)
        if (cycle.subjects[i].result->channel->period_seconds <= QUICK_PERIOD_SECONDS)
            look_closely(&cycle, &cycle.subjects[i]);

    struct jt_watch *watch = watch_all(&cycle);

    status = watch ? run_cycle(&cycle, watch) : -errno;
    jt_watch_free(watch);
    check->cycled = status == 0;
    return status;
}
