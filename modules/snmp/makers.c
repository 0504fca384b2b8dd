/*
 * From PowerNet-MIB, EATON-EPDU-MIB, Raritan's PDU2-MIB and PDU-MIB, SCHLEIFENBAUER-DATABUS-MIB,
 * Sentry4-MIB and Sentry3-MIB. Their energy counters go in steps of 1 Wh to 1 kWh, which is too
 * coarse to use.
 */
#include "snmp/makers.h"

#include "library/base/util.h"

#define APC "1.3.6.1.4.1.318.1.1"
#define EATON "1.3.6.1.4.1.534.6.6.7"
#define RARITAN_PX2 "1.3.6.1.4.1.13742.6"
#define RARITAN_PX "1.3.6.1.4.1.13742.4.1"
#define SCHLEIFENBAUER "1.3.6.1.4.1.31034.12.1.1.2"
#define SENTRY4 "1.3.6.1.4.1.1718.4.1"
#define SENTRY3 "1.3.6.1.4.1.1718.3.2"

/* Raritan has all of an outlet's sensors in one column, and Eaton an input's phases and total. */
#define ACTIVE_POWER ".5"
#define ALL_PHASES ".4"

/* For a rating in amperes: the highest voltage of a single-phase outlet. */
#define MOST_VOLTS 277.0

static const struct jt_maker makers[] = {
    {{{.values = APC ".26.4.3.1.5.*", .rows = JT_DEVICES, .scale = 10},
      {.values = APC ".12.1.16.*", .rows = JT_PHASES, .scale = 1},
      {.values = APC ".26.6.3.1.7.*", .rows = JT_PHASES, .scale = 10}},
     {.values = APC ".26.9.4.3.1.7.*",
      .scale = 1,
      .labels = APC ".26.9.4.3.1.3.*",
      .ratings = APC ".26.9.4.2.1.6.*",
      .rating_scale = 1}},

    {{{.values = EATON ".3.5.1.4.*.*",
       .rows = JT_DEVICES,
       .scale = 1,
       .ratings = EATON ".3.5.1.9.*.*",
       .rating_scale = 1},
      {.values = EATON ".3.4.1.4.*.*" ALL_PHASES, .rows = JT_DEVICES, .scale = 1}},
     {.values = EATON ".6.5.1.3.*.*",
      .scale = 1,
      .labels = EATON ".6.1.1.3.*.*",
      .ratings = EATON ".6.4.1.2.*.*",
      .rating_scale = MOST_VOLTS / 1000}},

    {{{.values = RARITAN_PX2 ".5.2.3.1.4.*.*" ACTIVE_POWER,
       .rows = JT_DEVICES,
       .scale = 1,
       .digits = RARITAN_PX2 ".3.3.4.1.7.*.*" ACTIVE_POWER,
       .available = RARITAN_PX2 ".5.2.3.1.2.*.*" ACTIVE_POWER}},
     {.values = RARITAN_PX2 ".5.4.3.1.4.*.*" ACTIVE_POWER,
      .scale = 1,
      .digits = RARITAN_PX2 ".3.5.4.1.7.*.*" ACTIVE_POWER,
      .available = RARITAN_PX2 ".5.4.3.1.2.*.*" ACTIVE_POWER,
      .labels = RARITAN_PX2 ".3.5.3.1.3.*.*",
      .ratings = RARITAN_PX2 ".3.5.3.1.7.*.*",
      .rating_scale = MOST_VOLTS}},

    {{{.values = RARITAN_PX ".20.2.1.9.*", .rows = JT_PHASES, .scale = 1}},
     {.values = RARITAN_PX ".2.2.1.7.*", .scale = 1, .labels = RARITAN_PX ".2.2.1.2.*"}},

    {{{.values = SCHLEIFENBAUER ".6.1.1.10.*.*", .rows = JT_DEVICES, .scale = 1}},
     {.values = SCHLEIFENBAUER ".7.2.1.11.*.*",
      .scale = 1,
      .labels = SCHLEIFENBAUER ".7.1.1.2.*.*"}},

    {{{.values = SENTRY4 ".3.3.1.3.*.*", .rows = JT_DEVICES, .scale = 1}},
     {.values = SENTRY4 ".8.3.1.7.*.*.*",
      .scale = 1,
      .labels = SENTRY4 ".8.2.1.3.*.*.*",
      .ratings = SENTRY4 ".8.2.1.8.*.*.*",
      .rating_scale = 1}},

    {{{.values = SENTRY3 ".2.1.12.*.*", .rows = JT_DEVICES, .scale = 1}},
     {.values = SENTRY3 ".3.1.14.*.*.*",
      .scale = 1,
      .labels = SENTRY3 ".3.1.3.*.*.*",
      .ratings = SENTRY3 ".3.1.12.*.*.*",
      .rating_scale = MOST_VOLTS}},
};

const struct jt_maker *jt_maker(size_t index)
{
    return index < JT_COUNT(makers) ? &makers[index] : NULL;
}

static bool holds(const struct jt_mib_column *column, const struct jt_oid *name)
{
    struct jt_oid root;

    if (!column->values || !jt_oid_parse(&root, column->values))
        return false;
    root = jt_oid_root(&root);
    return netsnmp_oid_is_subtree(root.arcs, root.length, name->arcs, name->length) == 0;
}

const struct jt_mib_column *jt_column_around(const struct jt_oid *name)
{
    for (const struct jt_maker *maker = makers; maker < makers + JT_COUNT(makers); maker++) {
        for (size_t i = 0; i < JT_COUNT(maker->totals); i++)
            if (holds(&maker->totals[i], name))
                return &maker->totals[i];
        if (holds(&maker->outlets, name))
            return &maker->outlets;
    }
    return NULL;
}
