#include "library/model/apportion.h"

#include "library/base/arena.h"
#include "library/base/clock.h"
#include "library/model/divide.h"

#include <stdlib.h>

enum {
    /* Ten seconds' worth, for the slowest of meters. */
    WAITING_MAX = 1024
};

struct fraction {
    double own, whole;
};

struct waiting {
    int64_t from_ns, to_ns;
    bool at_edge;
    struct jt_portion *portions; /* of the regions that had a part in this step or the last */
    size_t portion_count;
    struct fraction *fractions; /* by view, and then by portion */
    struct jt_cut cuts[];       /* by track, at `to_ns` */
};

/* The shares among one audience. */
struct view {
    int audience;
    double *last_wholes; /* by region, in the last step that was charged */
};

struct track {
    size_t view;
    struct jt_energy_series series;
    uint64_t steps_cut;
    struct jt_cut begin; /* of the oldest waiting step */
};

/* The large arrays come last, and only their used parts are touched. */
struct jt_apportioner {
    struct jt_region_sink sink;
    struct jt_arena arena;
    struct track *tracks;
    size_t track_count;
    float *joules, *plus_minus;
    uint64_t steps_added, steps_charged;
    struct view views[JT_AUDIENCES_MAX + 1]; /* everybody's first */
    size_t view_count;
    bool had_part[JT_REGIONS_MAX + 1]; /* in the last step that was added */
    struct waiting *waiting[WAITING_MAX];
    struct jt_portion portions[JT_REGIONS_MAX + 1];
};

static bool add_view(struct jt_apportioner *apportioner, int audience)
{
    double *wholes = jt_arena_alloc(&apportioner->arena, (JT_REGIONS_MAX + 1) * sizeof *wholes);

    if (wholes)
        apportioner->views[apportioner->view_count++] = (struct view){audience, wholes};
    return wholes;
}

struct jt_apportioner *jt_apportioner_new(size_t track_count, const struct jt_region_sink *sink)
{
    struct jt_apportioner *apportioner = calloc(1, sizeof *apportioner);

    if (!apportioner)
        return NULL;
    apportioner->sink = *sink;
    apportioner->track_count = track_count;
    apportioner->tracks = jt_arena_alloc(&apportioner->arena, track_count * sizeof(struct track));
    apportioner->joules = jt_arena_alloc(&apportioner->arena, track_count * sizeof(float));
    apportioner->plus_minus = jt_arena_alloc(&apportioner->arena, track_count * sizeof(float));
    if (add_view(apportioner, JT_EVERYBODY) && !apportioner->arena.exhausted)
        return apportioner;
    jt_apportioner_free(apportioner);
    return NULL;
}

void jt_apportioner_set_audience(struct jt_apportioner *apportioner, size_t track, int audience)
{
    size_t view = 0;

    while (view < apportioner->view_count && apportioner->views[view].audience != audience)
        view++;
    if (view < apportioner->view_count || add_view(apportioner, audience))
        apportioner->tracks[track].view = view;
}

static struct waiting *step_at(const struct jt_apportioner *apportioner, uint64_t index)
{
    return apportioner->waiting[index % WAITING_MAX];
}

static void cut_next(struct jt_apportioner *apportioner, size_t index)
{
    struct track *track = &apportioner->tracks[index];
    struct waiting *step = step_at(apportioner, track->steps_cut++);

    step->cuts[index] = jt_series_cut(&track->series, step->to_ns, step->at_edge);
}

static void charge(struct jt_apportioner *apportioner, const struct waiting *step, size_t index,
                   bool last)
{
    const struct jt_portion *portion = &step->portions[index];
    struct jt_charge made = {.from_ns = step->from_ns,
                             .to_ns = step->to_ns,
                             .region = portion->region ? portion->region - 1 : JT_NO_REGION,
                             .calls = portion->use.calls,
                             .self_ns = portion->use.self_ns,
                             .open_ns = portion->open_ns,
                             .work = portion->use.work,
                             .joules = apportioner->joules,
                             .plus_minus = apportioner->plus_minus};

    for (size_t i = 0; i < apportioner->track_count; i++) {
        const struct track *track = &apportioner->tracks[i];
        const struct jt_cut *end = &step->cuts[i];
        struct fraction part = step->fractions[track->view * step->portion_count + index];
        double last_whole = apportioner->views[track->view].last_wholes[portion->region];
        struct jt_divided divided = {0};

        if (!track->series.sensor)
            continue;
        jt_divide(&divided, &track->begin, end,
                  (struct jt_weight){part.own, part.whole, last_whole});
        if (last)
            jt_divide(&divided, end, end, (struct jt_weight){.before = part.whole});
        apportioner->joules[i] = (float)divided.joules;
        apportioner->plus_minus[i] = (float)divided.plus_minus;
        made.flags |= divided.flags;
    }
    for (size_t view = 0; view < apportioner->view_count; view++)
        apportioner->views[view].last_wholes[portion->region] =
            step->fractions[view * step->portion_count + index].whole;
    apportioner->sink.charge(apportioner->sink.context, &made);
}

static void charge_oldest(struct jt_apportioner *apportioner, bool last)
{
    struct waiting *step = step_at(apportioner, apportioner->steps_charged);

    for (size_t i = 0; i < apportioner->track_count; i++) {
        if (apportioner->tracks[i].steps_cut == apportioner->steps_charged)
            cut_next(apportioner, i);
        if (apportioner->steps_charged == 0)
            apportioner->tracks[i].begin = step->cuts[i];
    }
    for (size_t i = 0; i < step->portion_count; i++)
        charge(apportioner, step, i, last);
    for (size_t i = 0; i < apportioner->track_count; i++)
        apportioner->tracks[i].begin = step->cuts[i];
    apportioner->steps_charged++;
    free(step);
}

/* Keeps, at the front, the portions that need a charge. Returns how many. */
static size_t sift_portions(struct jt_apportioner *apportioner, uint32_t region_count)
{
    size_t count = 0;

    for (uint32_t region = 0; region < region_count; region++) {
        const struct jt_portion *portion = &apportioner->portions[region];
        bool *had_part = &apportioner->had_part[region];
        bool wanted = *had_part || portion->open_ns || portion->use.calls || portion->use.work > 0;

        *had_part = portion->whole > 0;
        if (wanted || *had_part)
            apportioner->portions[count++] = *portion;
    }
    return count;
}

static void find_fractions(struct jt_apportioner *apportioner, const struct jt_marked_step *step,
                           struct waiting *added)
{
    struct fraction *next = added->fractions;

    for (size_t view = 0; view < apportioner->view_count; view++) {
        if (view > 0)
            jt_share_out(step, apportioner->views[view].audience, apportioner->portions);
        for (size_t i = 0; i < added->portion_count; i++) {
            const struct jt_portion *portion =
                view > 0 ? &apportioner->portions[added->portions[i].region] : &added->portions[i];

            *next++ = (struct fraction){portion->own, portion->whole};
        }
    }
}

void jt_apportioner_add_step(struct jt_apportioner *apportioner, const struct jt_marked_step *step)
{
    jt_share_out(step, JT_EVERYBODY, apportioner->portions);

    size_t count = sift_portions(apportioner, step->region_count);
    struct waiting *added = malloc(sizeof *added + apportioner->track_count * sizeof *added->cuts +
                                   count * sizeof *added->portions +
                                   count * apportioner->view_count * sizeof *added->fractions);

    if (!added) { /* its energy goes to the next step, and its calls are lost */
        apportioner->sink.trouble(apportioner->sink.context, JT_TROUBLE_UNFOLLOWED, 1, "");
        return;
    }
    added->from_ns = step->from_ns;
    added->to_ns = step->to_ns;
    added->at_edge = step->at_edge;
    added->portions = (struct jt_portion *)(added->cuts + apportioner->track_count);
    added->portion_count = count;
    memcpy(added->portions, apportioner->portions, count * sizeof *added->portions);
    added->fractions = (struct fraction *)(added->portions + count);
    find_fractions(apportioner, step, added);
    if (apportioner->steps_added - apportioner->steps_charged == WAITING_MAX)
        charge_oldest(apportioner, false);
    apportioner->waiting[apportioner->steps_added++ % WAITING_MAX] = added;
}

void jt_apportioner_add_reading(struct jt_apportioner *apportioner, size_t track,
                                const struct jt_sensor *sensor, const struct jt_tally *tally,
                                int64_t now_ns)
{
    struct track *read = &apportioner->tracks[track];

    jt_series_add(&read->series, sensor, tally);
    while (read->steps_cut < apportioner->steps_added &&
           jt_series_is_ready(&read->series, step_at(apportioner, read->steps_cut)->to_ns, now_ns))
        cut_next(apportioner, track);
}

void jt_apportioner_settle(struct jt_apportioner *apportioner, bool all)
{
    uint64_t ready = apportioner->steps_added;

    for (size_t i = 0; !all && i < apportioner->track_count; i++)
        if (apportioner->tracks[i].series.sensor)
            ready = JT_MIN(ready, apportioner->tracks[i].steps_cut);
    while (apportioner->steps_charged < ready)
        charge_oldest(apportioner, all && apportioner->steps_charged + 1 == ready);
}

void jt_apportioner_free(struct jt_apportioner *apportioner)
{
    if (!apportioner)
        return;
    while (apportioner->steps_charged < apportioner->steps_added)
        free(step_at(apportioner, apportioner->steps_charged++));
    for (size_t i = 0; apportioner->tracks && i < apportioner->track_count; i++)
        jt_series_free(&apportioner->tracks[i].series);
    jt_arena_free(&apportioner->arena);
    free(apportioner);
}
