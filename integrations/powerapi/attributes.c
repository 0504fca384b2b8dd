/* Energy and power as attributes, with their metadata and the lists of errors. */
#include "internal.h"
#include "library/base/grow.h"
#include "library/base/scope.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

struct pwr_status {
    struct pwr_owned owned;
    PWR_AttrAccessError *errors;
    size_t count, capacity, popped;
};

/* ---- Statuses ------------------------------------------------------------------------------- */

static void free_errors(struct pwr_owned *owned)
{
    free(((struct pwr_status *)owned)->errors);
}

int PWR_StatusCreate(PWR_Cntxt context, PWR_Status *status)
{
    if (!status || !(*status = jt_pwr_new(context, sizeof **status)))
        return PWR_RET_FAILURE;
    (*status)->owned.release = free_errors;
    return PWR_RET_SUCCESS;
}

int PWR_StatusDestroy(PWR_Status status)
{
    return jt_pwr_free(status);
}

int PWR_StatusClear(PWR_Status status)
{
    if (!status)
        return PWR_RET_FAILURE;
    status->count = status->popped = 0;
    return PWR_RET_SUCCESS;
}

int PWR_StatusPopError(PWR_Status status, PWR_AttrAccessError *error)
{
    if (!status || !error)
        return PWR_RET_FAILURE;
    if (status->popped == status->count)
        return PWR_RET_EMPTY;
    *error = status->errors[status->popped++];
    return PWR_RET_SUCCESS;
}

static void note_error(PWR_Status status, PWR_AttrAccessError error)
{
    if (status && jt_grow(&status->errors, &status->capacity, status->count + 1, sizeof error))
        status->errors[status->count++] = error;
}

/* ---- Values --------------------------------------------------------------------------------- */

static bool is_described(PWR_Obj object, PWR_AttrName attr)
{
    return object->domain->term_count && (attr == PWR_ATTR_ENERGY || attr == PWR_ATTR_POWER);
}

/* The API has no way to say that a value lacks a part. */
int PWR_ObjAttrIsValid(PWR_Obj object, PWR_AttrName attr)
{
    return object && is_described(object, attr) && !jt_readout_is_partial(object->domain)
               ? PWR_RET_SUCCESS
               : PWR_RET_FAILURE;
}

static double figure_of(PWR_Obj object, PWR_AttrName attr)
{
    const struct pwr_context *context = object->context;

    if (attr == PWR_ATTR_POWER)
        return jt_readout_watts(context->tree, object->domain, context->span);

    const struct jtap_energy *energy =
        jt_readout_energy(context->tree, object->domain, context->span);

    if (!energy)
        return NAN;

    /* Between a sensor's updates energy is carried forward, and the next one may show less. */
    object->joules = JT_MAX(object->joules, energy->joules);
    return object->joules;
}

/* All from one reading of the sensors. */
static int get_values(PWR_Cntxt context, const PWR_Obj *objects, size_t object_count, int count,
                      const PWR_AttrName attrs[], double *values, PWR_Time ts[], PWR_Status status)
{
    int result = PWR_RET_SUCCESS;

    if (count < 0 || !attrs || !values)
        return PWR_RET_FAILURE;
    PWR_StatusClear(status);
    JT_HOLD(&context->span_lock);

    bool updated = jtap_span_update(context->span) == 0;
    PWR_Time time = jt_pwr_time(jt_span_stretch(context->span)->end.at_ns);

    for (size_t i = 0; i < object_count * (size_t)count; i++) {
        PWR_Obj object = objects[i / (size_t)count];
        PWR_AttrName attr = attrs[i % (size_t)count];
        bool valid = PWR_ObjAttrIsValid(object, attr) == PWR_RET_SUCCESS;

        values[i] = valid && updated ? figure_of(object, attr) : NAN;
        if (ts)
            ts[i] = isnan(values[i]) ? PWR_TIME_UNKNOWN : time;
        if (!isnan(values[i]))
            continue;
        result = PWR_RET_FAILURE;
        note_error(status, (PWR_AttrAccessError){object, attr, (int)i,
                                                 valid ? result : PWR_RET_NOT_IMPLEMENTED});
    }
    return result;
}

int PWR_ObjAttrGetValues(PWR_Obj object, int count, const PWR_AttrName attrs[], void *values,
                         PWR_Time ts[], PWR_Status status)
{
    return object ? get_values(object->context, &object, 1, count, attrs, values, ts, status)
                  : PWR_RET_FAILURE;
}

int PWR_ObjAttrGetValue(PWR_Obj object, PWR_AttrName attr, void *value, PWR_Time *ts)
{
    int result = PWR_ObjAttrGetValues(object, 1, &attr, value, ts, NULL);

    return object && PWR_ObjAttrIsValid(object, attr) != PWR_RET_SUCCESS ? PWR_RET_NOT_IMPLEMENTED
                                                                         : result;
}

int PWR_GrpAttrGetValues(PWR_Grp group, int count, const PWR_AttrName attrs[], void *values,
                         PWR_Time ts[], PWR_Status status)
{
    return group ? get_values(group->owned.context, group->members, group->count, count, attrs,
                              values, ts, status)
                 : PWR_RET_FAILURE;
}

int PWR_GrpAttrGetValue(PWR_Grp group, PWR_AttrName attr, void *values, PWR_Time ts[],
                        PWR_Status status)
{
    return PWR_GrpAttrGetValues(group, 1, &attr, values, ts, status);
}

/* ---- Metadata ------------------------------------------------------------------------------- */

static int give_integer(void *value, uint64_t integer)
{
    *(uint64_t *)value = integer;
    return PWR_RET_SUCCESS;
}

static int give_real(void *value, double real)
{
    if (!isfinite(real))
        return PWR_RET_NO_META;
    *(double *)value = real;
    return PWR_RET_SUCCESS;
}

/* The caller has asked for the length, and made room. */
static int give_text(void *value, const char *text, bool only_its_length)
{
    size_t size = strlen(text) + 1;

    if (only_its_length)
        return give_integer(value, size);
    memcpy(value, text, size);
    return PWR_RET_SUCCESS;
}

/* The bound on the energy so far, or NaN. */
static double error_percent(PWR_Obj object)
{
    struct pwr_context *context = object->context;
    JT_HOLD(&context->span_lock);
    const struct jtap_energy *energy =
        jtap_span_update(context->span) == 0
            ? jt_readout_energy(context->tree, object->domain, context->span)
            : NULL;

    return energy && energy->joules > 0 ? 100 * energy->plus_minus / energy->joules : NAN;
}

int PWR_ObjAttrGetMeta(PWR_Obj object, PWR_AttrName attr, PWR_MetaName meta, void *value)
{
    if (!object || !value)
        return PWR_RET_FAILURE;
    if (!is_described(object, attr))
        return PWR_RET_NO_ATTRIB;

    const struct jt_tree *tree = object->context->tree;
    const struct jt_domain *domain = object->domain;
    int64_t period_ns = jt_readout_period_ns(tree, domain);
    bool is_energy = attr == PWR_ATTR_ENERGY;
    char text[PWR_MAX_STRING_LEN];

    switch (meta) {
    case PWR_MD_NUM:
    case PWR_MD_VALUE_LEN:
        return give_integer(value, 0);
    case PWR_MD_MIN:
        return give_real(value, 0);
    case PWR_MD_ACCURACY:
        return give_real(value, is_energy ? error_percent(object) : NAN);
    case PWR_MD_UPDATE_RATE:
    case PWR_MD_SAMPLE_RATE:
        return give_real(value, period_ns ? 1 / jt_seconds(period_ns) : NAN);
    case PWR_MD_TIME_WINDOW:
        return is_energy ? PWR_RET_NO_META
                         : give_integer(value, (uint64_t)jt_readout_window_ns(tree, domain));
    case PWR_MD_TS_ACCURACY:
        return give_integer(value, (uint64_t)period_ns);
    case PWR_MD_MEASURE_METHOD:
        return give_integer(value, jt_readout_is_estimated(tree, domain));
    case PWR_MD_MAX_LEN:
        return give_integer(value, sizeof text);
    case PWR_MD_NAME:
    case PWR_MD_NAME_LEN:
        return give_text(value, is_energy ? "Energy" : "Power", meta == PWR_MD_NAME_LEN);
    case PWR_MD_DESC:
    case PWR_MD_DESC_LEN:
        snprintf(text, sizeof text, "%s%s of %s%s",
                 jt_readout_is_estimated(tree, domain) ? "ESTIMATED, NOT MEASURED: " : "",
                 is_energy ? "joules" : "watts", domain->info.covers ? domain->info.covers : "",
                 jt_readout_is_partial(domain) ? " (partial: some parts cannot be read)" : "");
        return give_text(value, text, meta == PWR_MD_DESC_LEN);
    case PWR_MD_VENDOR_INFO:
    case PWR_MD_VENDOR_INFO_LEN:
        snprintf(text, sizeof text, "jouletap %s, from %s", jtap_version(),
                 domain->info.channel ? domain->info.channel : "several channels");
        return give_text(value, text, meta == PWR_MD_VENDOR_INFO_LEN);
    default:
        return PWR_RET_NO_META;
    }
}
