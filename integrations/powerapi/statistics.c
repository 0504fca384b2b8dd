/* Statistics over a window. Energy and mean power come from laps; the rest from the ticks. */
#include "internal.h"
#include "library/base/scope.h"

#include "common/laps.h"

#include <errno.h>
#include <math.h>

/* Of a series of values, each of which has a tag: its time or its index. */
struct moments {
    double count, mean, squares, min, max;
    int64_t min_tag, max_tag;
};

struct member {
    PWR_Obj object;
    double joules; /* in the window */
    struct moments watts;
};

struct pwr_statistic {
    struct pwr_owned owned; /* it has a `tick` while it runs */
    PWR_AttrStat statistic;
    struct jt_laps laps; /* by member */
    int64_t begin_ns;    /* of the window, for the ticks */
    size_t count;
    struct member members[];
};

/* Welford's method. */
static void take(struct moments *moments, double value, int64_t tag)
{
    double step = value - moments->mean;

    if (moments->count == 0 || value < moments->min) {
        moments->min = value;
        moments->min_tag = tag;
    }
    if (moments->count == 0 || value > moments->max) {
        moments->max = value;
        moments->max_tag = tag;
    }
    moments->mean += step / ++moments->count;
    moments->squares += step * (value - moments->mean);
}

/* NaN if there is no such figure. `tag` is left alone unless it is one of the values. */
static double conclude(const struct moments *moments, PWR_AttrStat statistic, int64_t *tag)
{
    if (moments->count == 0)
        return NAN;
    switch (statistic) {
    case PWR_ATTR_STAT_MIN:
        *tag = moments->min_tag;
        return moments->min;
    case PWR_ATTR_STAT_MAX:
        *tag = moments->max_tag;
        return moments->max;
    case PWR_ATTR_STAT_AVG:
        return moments->mean;
    case PWR_ATTR_STAT_SUM:
        return moments->mean * moments->count;
    case PWR_ATTR_STAT_STDEV:
        return sqrt(moments->squares / moments->count);
    case PWR_ATTR_STAT_CV:
        return sqrt(moments->squares / moments->count) / moments->mean;
    default:
        return NAN;
    }
}

static void sample_power(struct pwr_owned *owned, const struct jt_relay *relays, int64_t now_ns)
{
    PWR_Stat stat = (PWR_Stat)owned;

    for (struct member *member = stat->members; member < stat->members + stat->count; member++) {
        int64_t from_ns = 0;
        double watts = jt_domain_recent_watts(member->object->domain, relays, &from_ns);

        if (watts >= 0 && from_ns >= stat->begin_ns)
            take(&member->watts, watts, now_ns);
    }
}

/* ---- A statistic's life --------------------------------------------------------------------- */

static void free_laps(struct pwr_owned *owned)
{
    jt_laps_free(&((PWR_Stat)owned)->laps);
}

static int create(PWR_Cntxt context, const PWR_Obj *objects, size_t count, PWR_AttrName attr,
                  PWR_AttrStat statistic, PWR_Stat *stat)
{
    if (!stat || statistic < 0 || statistic >= PWR_NUM_ATTR_STATS)
        return PWR_RET_FAILURE;
    if (attr != (statistic == PWR_ATTR_STAT_SUM ? PWR_ATTR_ENERGY : PWR_ATTR_POWER))
        return PWR_RET_NOT_IMPLEMENTED;
    for (size_t i = 0; i < count; i++)
        if (jt_readout_is_partial(objects[i]->domain))
            return PWR_RET_NOT_IMPLEMENTED;
    *stat = jt_pwr_new(context,
                       sizeof **stat + count * (sizeof(struct member) + sizeof(struct jt_lap)));
    if (!*stat)
        return PWR_RET_FAILURE;
    (*stat)->owned.release = free_laps;
    (*stat)->statistic = statistic;
    (*stat)->count = count;
    (*stat)->laps = (struct jt_laps){
        .meter = context->meter, .each = (void *)((*stat)->members + count), .count = count};
    for (size_t i = 0; i < count; i++) {
        (*stat)->members[i].object = objects[i];
        (*stat)->laps.each[i].domain = objects[i]->domain;
    }
    return PWR_RET_SUCCESS;
}

int PWR_ObjCreateStat(PWR_Obj object, PWR_AttrName attr, PWR_AttrStat statistic, PWR_Stat *stat)
{
    return object ? create(object->context, &object, 1, attr, statistic, stat) : PWR_RET_FAILURE;
}

int PWR_GrpCreateStat(PWR_Grp group, PWR_AttrName attr, PWR_AttrStat statistic, PWR_Stat *stat)
{
    return group ? create(group->owned.context, group->members, group->count, attr, statistic, stat)
                 : PWR_RET_FAILURE;
}

int PWR_StatDestroy(PWR_Stat stat)
{
    return jt_pwr_free(stat);
}

int PWR_StatStart(PWR_Stat stat)
{
    if (!stat)
        return PWR_RET_FAILURE;
    jt_laps_begin_restarting(&stat->laps);
    for (size_t i = 0; i < stat->count; i++) {
        int status = jt_lap_restart(&stat->laps, &stat->laps.each[i]);

        /* A member that is silent fails alone, when it is read. */
        if (status < 0 && status != -ENODATA)
            return PWR_RET_FAILURE;
    }
    JT_HOLD(&stat->owned.context->owned_lock);
    stat->begin_ns = stat->laps.begin_ns;
    stat->owned.tick = sample_power;
    for (size_t i = 0; i < stat->count; i++)
        stat->members[i].watts = (struct moments){0};
    return PWR_RET_SUCCESS;
}

int PWR_StatClear(PWR_Stat stat)
{
    return PWR_StatStart(stat);
}

/* Moves the window's end to now, unless it was stopped. */
static bool has_window(PWR_Stat stat)
{
    if (!stat || !stat->owned.tick)
        return stat && stat->begin_ns;
    jt_laps_begin_reading(&stat->laps);
    for (size_t i = 0; i < stat->count; i++)
        stat->members[i].joules = jt_lap_read(&stat->laps, &stat->laps.each[i]);
    return true;
}

int PWR_StatStop(PWR_Stat stat)
{
    if (!has_window(stat))
        return PWR_RET_FAILURE;
    JT_HOLD(&stat->owned.context->owned_lock);
    stat->owned.tick = NULL;
    return PWR_RET_SUCCESS;
}

/* ---- Its figures ---------------------------------------------------------------------------- */

static int figure_of(PWR_Stat stat, size_t index, double *value, PWR_TimePeriod *period)
{
    struct pwr_context *context = stat->owned.context;
    const struct member *member = &stat->members[index];
    int64_t end_ns = stat->laps.now_ns, instant_ns = 0;
    bool known = !isnan(member->joules);

    if (!known || stat->statistic == PWR_ATTR_STAT_SUM) {
        *value = member->joules;
    } else if (stat->statistic == PWR_ATTR_STAT_AVG) {
        *value = member->joules / jt_seconds(end_ns - stat->begin_ns);
    } else {
        pthread_mutex_lock(&context->owned_lock);
        *value = conclude(&member->watts, stat->statistic, &instant_ns);
        pthread_mutex_unlock(&context->owned_lock);
    }
    if (period)
        *period = (PWR_TimePeriod){jt_pwr_time(stat->begin_ns), jt_pwr_time(end_ns),
                                   instant_ns ? jt_pwr_time(instant_ns) : PWR_TIME_UNKNOWN};
    return !known ? PWR_RET_FAILURE : isnan(*value) ? PWR_RET_EMPTY : PWR_RET_SUCCESS;
}

int PWR_StatGetValues(PWR_Stat stat, double values[], PWR_TimePeriod periods[])
{
    int result = PWR_RET_SUCCESS;

    if (!values || !has_window(stat))
        return PWR_RET_FAILURE;
    for (size_t i = 0; i < stat->count; i++) {
        int outcome = figure_of(stat, i, &values[i], periods ? &periods[i] : NULL);

        result = result == PWR_RET_SUCCESS ? outcome : result;
    }
    return result;
}

int PWR_StatGetValue(PWR_Stat stat, double *value, PWR_TimePeriod *period)
{
    return stat && stat->count == 1 ? PWR_StatGetValues(stat, value, period) : PWR_RET_FAILURE;
}

static bool counts_twice(PWR_Stat stat)
{
    for (size_t i = 0; i < stat->count; i++)
        for (size_t j = 0; j < i; j++)
            if (jt_readout_overlap(stat->owned.context->tree, stat->members[i].object->domain,
                                   stat->members[j].object->domain))
                return true;
    return false;
}

int PWR_StatGetReduce(PWR_Stat stat, PWR_AttrStat reduction, int *index, double *result,
                      PWR_Time *instant)
{
    struct moments moments = {0};
    PWR_TimePeriod period = {0};
    int64_t chosen = -1;

    if (!result || !has_window(stat))
        return PWR_RET_FAILURE;
    *result = NAN;
    if (reduction < 0 || reduction >= PWR_NUM_ATTR_STATS ||
        (reduction == PWR_ATTR_STAT_SUM && counts_twice(stat)))
        return PWR_RET_INVALID;
    for (size_t i = 0; i < stat->count; i++) {
        double value;
        int outcome = figure_of(stat, i, &value, NULL);

        if (outcome != PWR_RET_SUCCESS)
            return outcome;
        take(&moments, value, (int64_t)i);
    }
    *result = conclude(&moments, reduction, &chosen);
    if (chosen >= 0)
        figure_of(stat, (size_t)chosen, result, &period);
    if (index)
        *index = (int)chosen;
    if (instant)
        *instant = period.instant;
    return isnan(*result) ? PWR_RET_EMPTY : PWR_RET_SUCCESS;
}
