#include "library/model/limit.h"

#include "library/base/error.h"
#include "library/base/order.h"
#include "library/base/parse.h"
#include "library/base/text.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>

static const struct {
    const char *name, *domain;
} kinds[JT_LIMIT_KINDS] = {
    [JT_LIMIT_CPU] = {"cpu", "cpu"},
    [JT_LIMIT_GPU] = {"gpu", "gpu"},
    [JT_LIMIT_NODE] = {"node", "node"},
    [JT_LIMIT_CPU_CLOCK] = {"cpu-clock", "cpu"},
    [JT_LIMIT_UNCORE_CLOCK] = {"uncore-clock", "cpu"},
    [JT_LIMIT_GPU_CLOCK] = {"gpu-clock", "gpu"},
};

static const struct {
    const char *name;
    double factor;
    bool of_clock;
} units[] = {{"W", 1, false},    {"kW", 1e3, false}, {"Hz", 1, true},
             {"kHz", 1e3, true}, {"MHz", 1e6, true}, {"GHz", 1e9, true}};

int jt_limit_compare(const void *first, const void *second)
{
    const struct jt_limit *a = first, *b = second;

    if (a->kind != b->kind)
        return JT_ORDER(a->kind, b->kind);
    return a->device != b->device ? JT_ORDER(a->device, b->device) : JT_ORDER(a->value, b->value);
}

const char *jt_limit_kind_name(enum jt_limit_kind kind)
{
    return kinds[kind].name;
}

enum jt_limit_kind jt_limit_kind_named(const char *name)
{
    enum jt_limit_kind kind = JT_LIMIT_CPU;

    while (kind < JT_LIMIT_KINDS && !jt_equal(name, kinds[kind].name))
        kind++;
    return kind;
}

int jt_limit_parse_amount(double *value, enum jt_limit_kind kind, const char *text)
{
    bool is_clock = jt_limit_is_clock(kind);
    const char *unit = jt_parse_double(text, value);

    for (size_t i = 0; unit && i < JT_COUNT(units); i++) {
        if (units[i].of_clock != is_clock || !jt_equal(unit + (*unit == ' '), units[i].name))
            continue;
        /* To the milliwatt or kilohertz, which its text keeps. */
        *value = is_clock ? round(*value * units[i].factor / 1e3) * 1e3
                          : round(*value * units[i].factor * 1e3) / 1e3;
        if (*value > 0 && *value <= JT_HIGHEST_LIMIT)
            return 0;
    }
    return jt_fail(-EINVAL, "'%.100s' is no limit for %s: give a positive number and %s", text,
                   kinds[kind].name, is_clock ? "MHz or GHz, as in 2.2GHz" : "W or kW, as in 250W");
}

int jt_limit_parse(struct jt_limit *limit, const char *text)
{
    size_t length = strcspn(text, "/=");
    const char *rest = text + length;
    uint64_t device = 0;
    char name[32];

    snprintf(name, sizeof name, "%.*s", (int)JT_MIN(length, sizeof name), text);
    *limit = (struct jt_limit){jt_limit_kind_named(name), JT_EACH_DEVICE, 0};
    if (limit->kind == JT_LIMIT_KINDS)
        return jt_fail(-EINVAL,
                       "no limit named '%s'; there are cpu, gpu, node, cpu-clock, uncore-clock "
                       "and gpu-clock",
                       name);
    if (*rest == '/' && limit->kind != JT_LIMIT_NODE) {
        rest = jt_parse_u64(rest + 1, &device);
        limit->device = (int)JT_MIN(device, JT_MOST_LIMITED_DEVICES);
    }
    if (!rest || *rest != '=' || limit->device == JT_MOST_LIMITED_DEVICES)
        return jt_fail(-EINVAL,
                       "'%.100s' is no limit: write it as gpu=250W, gpu/1=250W or cpu-clock=2.2GHz",
                       text);
    return jt_limit_parse_amount(&limit->value, limit->kind, rest + 1);
}

static const char *with_device(struct jt_arena *arena, const char *name, int device)
{
    return device == JT_EACH_DEVICE ? name : jt_text(arena, "%s/%d", name, device);
}

const char *jt_limit_name(struct jt_arena *arena, struct jt_limit limit)
{
    return with_device(arena, kinds[limit.kind].name, limit.device);
}

const char *jt_limit_domain(struct jt_arena *arena, struct jt_limit limit)
{
    return with_device(arena, kinds[limit.kind].domain, limit.device);
}

/* In whole numbers, since the locale would choose the decimal point. */
const char *jt_limit_amount(struct jt_arena *arena, enum jt_limit_kind kind, double value)
{
    if (!(value <= JT_HIGHEST_LIMIT))
        return "none";

    bool is_clock = jt_limit_is_clock(kind);
    long long count = llround(is_clock ? value / 1e3 : value * 1e3);
    bool giga = is_clock && count >= 1000000;
    long long per_unit = giga ? 1000000 : 1000, fraction = count % per_unit;
    int digits = giga ? 6 : 3;

    for (; digits > 0 && fraction % 10 == 0; digits--)
        fraction /= 10;
    return jt_text(arena, "%lld%s%.*lld%s", count / per_unit, digits ? "." : "", digits, fraction,
                   giga       ? "GHz"
                   : is_clock ? "MHz"
                              : "W");
}

const char *jt_limit_text(struct jt_arena *arena, struct jt_limit limit)
{
    return jt_text(arena, "%s=%s", jt_limit_name(arena, limit),
                   jt_limit_amount(arena, limit.kind, limit.value));
}
