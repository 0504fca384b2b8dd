#include "common/laps.h"

#include "common/readout.h"
#include "library/base/util.h"
#include "library/meter/meter.h"

#include <errno.h>
#include <math.h>
#include <sys/resource.h>

/*
 * A restart belongs to the reading before it if the pause is as short as a tool's own code between
 * the two, or is both under a hundredth of the lap and too short for any sensor to show.
 */
#define TOOLS_OWN_PAUSE_NS (5 * JT_MICROSECOND)
#define LONGEST_UNSEEN_PAUSE_NS JT_MILLISECOND
/* A restart renews an older span, so that a long past does not hide a gap in the present lap. */
#define OLDEST_SPAN_NS JT_SECOND

/* Each lap that is restarted straight after its reading adds one to the habit. */
enum {
    HABIT_FIRM = 8,
    HABIT_MOST = 32,
    HABIT_LOST_BY_PAUSE = 4,
};

/*
 * How long a reading stands: a thousandth of the quickest sensor's period, which is nothing beside
 * that sensor's own staleness. It spares a tool that reads in a tight loop most of the work.
 */
static int64_t reuse_ns(const struct jt_tree *tree)
{
    int64_t period_ns = 100 * JT_MILLISECOND;

    for (size_t i = 0; i < tree->domain_count; i++)
        if (tree->domains[i].term_count)
            period_ns = JT_MIN(period_ns, jt_readout_period_ns(tree, &tree->domains[i]));
    return period_ns / 1000;
}

static struct jt_thread_effort effort_so_far(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return (struct jt_thread_effort){jt_clock_read(CLOCK_THREAD_CPUTIME_ID), usage.ru_nvcsw};
}

/* ---- Reading -------------------------------------------------------------------------------- */

void jt_laps_begin_reading(struct jt_laps *laps)
{
    laps->round++;
    laps->looked = false;
    laps->read_ns = laps->now_ns = jt_now(NULL);
}

void jt_laps_note_work(struct jt_laps *laps)
{
    if (laps->read_ns)
        laps->read_ns = jt_now(NULL);
}

static bool update_span(struct jt_laps *laps)
{
    if (jtap_span_update(laps->span) != 0 || !jtap_span_total(laps->span))
        return false;
    laps->update++;
    /* The time that sensors take to answer is inside the lap, at both its ends. */
    if (laps->read_ns)
        laps->now_ns = jt_span_stretch(laps->span)->end.at_ns;
    if (laps->habit >= HABIT_FIRM)
        laps->effort = effort_so_far();
    jt_laps_note_work(laps);
    return true;
}

bool jt_laps_look(struct jt_laps *laps)
{
    if (!laps->looked && laps->span)
        laps->looked = laps->now_ns - jt_span_stretch(laps->span)->end.at_ns < laps->reuse_ns ||
                       update_span(laps);
    return laps->looked;
}

/* Carried from the span's end to `at_ns`, or a reused reading would give its time to one lap. */
static double joules_at(struct jt_laps *laps, struct jt_lap *lap, int64_t at_ns)
{
    const struct jt_tree *tree = jt_meter_tree(laps->meter);
    int64_t later_ns = at_ns - jt_span_stretch(laps->span)->end.at_ns;

    if (lap->update != laps->update) {
        const struct jtap_energy *energy = jt_readout_energy(tree, lap->domain, laps->span);

        lap->in_span = energy ? energy->joules : NAN;
        lap->watts = NAN; /* until it is needed */
        lap->update = laps->update;
        jt_laps_note_work(laps);
    }
    if (later_ns != 0 && isnan(lap->watts))
        lap->watts = jt_readout_watts(tree, lap->domain, laps->span);
    return lap->before_span + lap->in_span +
           (isnan(lap->watts) ? 0 : lap->watts * jt_seconds(later_ns));
}

/* Between a sensor's updates energy is carried forward, and the next one may show less. */
static bool advance(struct jt_laps *laps, struct jt_lap *lap)
{
    double joules = jt_laps_look(laps) ? joules_at(laps, lap, laps->now_ns) : NAN;

    if (joules > lap->reading)
        lap->reading = joules;
    return !isnan(joules);
}

double jt_lap_read(struct jt_laps *laps, struct jt_lap *lap)
{
    if (!advance(laps, lap))
        return NAN;
    lap->round = laps->round;
    return lap->reading - lap->zero;
}

/* ---- Restarting ----------------------------------------------------------------------------- */

/*
 * Whether the thread has waited for a CPU since the lap's end, and neither worked nor slept. A wait
 * within the reading counts too: it leaves the caches cold, which makes a pause of what follows.
 */
static bool was_held_up(const struct jt_laps *laps, int64_t now_ns)
{
    struct jt_thread_effort effort = effort_so_far();
    int64_t since_ns = now_ns - laps->now_ns;

    return effort.sleeps == laps->effort.sleeps &&
           effort.cpu_ns - laps->effort.cpu_ns < JT_MIN(since_ns / 8, LONGEST_UNSEEN_PAUSE_NS);
}

/*
 * On a shared CPU, a thread that always restarts straight after reading is still preempted between
 * the two now and then. That is no pause that it meant to leave out.
 */
void jt_laps_begin_restarting(struct jt_laps *laps)
{
    int64_t now_ns = jt_now(NULL);
    int64_t pause_ns = laps->read_ns ? now_ns - laps->read_ns : INT64_MAX;
    int64_t lap_ns = laps->now_ns - laps->begin_ns;
    bool straight = pause_ns <= TOOLS_OWN_PAUSE_NS + JT_MIN(lap_ns / 100, LONGEST_UNSEEN_PAUSE_NS);

    laps->continues =
        straight || (laps->read_ns && laps->habit >= HABIT_FIRM && was_held_up(laps, now_ns));
    laps->habit = straight ? JT_MIN(laps->habit + 1, HABIT_MOST)
                           : JT_MAX(laps->habit - HABIT_LOST_BY_PAUSE, 0);
    laps->begin_ns = laps->continues ? laps->now_ns : now_ns;
    laps->now_ns = now_ns;
    laps->read_ns = 0;
    laps->looked = false;
    laps->round++;
}

static int renew_span(struct jt_laps *laps)
{
    bool has_past = jt_laps_look(laps);

    for (struct jt_lap *lap = laps->each; lap < laps->each + laps->count; lap++) {
        double joules = lap->domain && has_past
                            ? joules_at(laps, lap, jt_span_stretch(laps->span)->end.at_ns)
                            : NAN;

        lap->before_span = isnan(joules) ? lap->reading : joules;
    }
    if (!laps->span)
        laps->span = jtap_span_begin(laps->meter);
    else if (has_past)
        jt_span_move_on(laps->span);
    laps->reuse_ns = reuse_ns(jt_meter_tree(laps->meter));
    laps->looked = laps->span && update_span(laps);
    return laps->looked ? 0 : -errno;
}

int jt_lap_restart(struct jt_laps *laps, struct jt_lap *lap)
{
    bool continues = laps->continues && lap->round + 1 == laps->round;
    bool is_old =
        !laps->span || laps->now_ns - jt_span_stretch(laps->span)->begin.at_ns > OLDEST_SPAN_NS;

    /* A span that has had a gap would go on refusing. */
    if (is_old || !(continues || advance(laps, lap))) {
        int status = renew_span(laps);

        if (status < 0)
            return status;
        if (!jt_readout_is_current(jt_meter_tree(laps->meter), lap->domain,
                                   jt_span_stretch(laps->span)))
            return -ENODATA;
        if (!continues)
            advance(laps, lap);
    }
    lap->zero = lap->reading;
    return 0;
}

void jt_laps_free(struct jt_laps *laps)
{
    jtap_span_free(laps->span);
    laps->span = NULL;
}
