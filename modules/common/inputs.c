/* The things that a meter measures: their latest values, and the channels that they become. */
#include "common/internal.h"
#include "library/base/scope.h"
#include "library/model/parts.h"

#include <math.h>
#include <stdio.h>

/* Instruments say "over range" with 9.9E37, and no real reading comes near this. */
#define LARGEST_WATTS 1e12
#define LARGEST_JOULES 1e16
#define LARGEST_DEBT_COUNTS 1e4 /* 10 mJ */

static uint64_t counts_per_unit(enum jt_input_kind kind)
{
    return kind == JT_INPUT_JOULES ? 1000 : 1000000;
}

/* ---- For drivers ---------------------------------------------------------------------------- */

const struct jt_meter_unit *jt_meter_unit_named(const char *name, size_t length)
{
    static const struct jt_meter_unit units[] = {
        {"", JT_INPUT_WATTS, 1},         {"W", JT_INPUT_WATTS, 1},  {"mW", JT_INPUT_WATTS, 1e-3},
        {"kW", JT_INPUT_WATTS, 1e3},     {"J", JT_INPUT_JOULES, 1}, {"Wh", JT_INPUT_JOULES, 3600},
        {"kWh", JT_INPUT_JOULES, 3.6e6},
    };

    for (size_t i = 0; i < JT_COUNT(units); i++)
        if (jt_after(name, units[i].name) == name + length)
            return &units[i];
    return NULL;
}

static struct jt_device_input *add_input(struct jt_device *device, const struct jt_input_spec *spec,
                                         const char *name)
{
    struct jt_device_input *input = jt_arena_alloc(&device->arena, sizeof *input);

    device->overflowed |= device->input_count == JT_MOST_INPUTS;
    if (!input || device->overflowed)
        return NULL;
    *input = (struct jt_device_input){.device = device, .spec = *spec};
    input->spec.name = jt_arena_copy(&device->arena, name);
    input->spec.label = jt_arena_copy(&device->arena, spec->label);
    input->spec.domain = jt_arena_copy(&device->arena, spec->domain);
    input->spec.object = jt_arena_copy(&device->arena, spec->object);
    if (device->arena.exhausted)
        return NULL;
    return device->inputs[device->input_count++] = input;
}

static struct jt_device_input *input_named(const struct jt_device *device, const char *name)
{
    for (size_t i = 0; i < device->input_count; i++)
        if (jt_equal(device->inputs[i]->spec.name, name))
            return device->inputs[i];
    return NULL;
}

bool jt_remote_is_listed(struct jt_remote *remote, const char *name)
{
    const struct jt_device *device = jt_device_of(remote);

    return jt_list_has(device->outlets, name) || jt_list_has(device->feeds, name);
}

struct jt_device_input *jt_remote_input(struct jt_remote *remote, const struct jt_input_spec *spec)
{
    struct jt_device *device = jt_device_of(remote);
    const char *name = spec->name ? spec->name : "";

    if (device->outlets && !jt_remote_is_listed(remote, name))
        return NULL;
    pthread_mutex_lock(&device->lock);

    struct jt_device_input *input = input_named(device, name);

    if (!input && !device->settled)
        input = add_input(device, spec, name);
    pthread_mutex_unlock(&device->lock);
    return input && input->spec.kind == spec->kind ? input : NULL;
}

int jt_remote_numbered(struct jt_remote *remote, struct jt_numbered *numbered, unsigned first,
                       unsigned last, struct jt_input_spec spec)
{
    const struct jt_device *device = jt_device_of(remote);
    uint64_t listed = 0;
    char name[16];

    spec.name = name;
    numbered->count = 0;
    for (unsigned number = first; number <= last && numbered->count < JT_MOST_NUMBERED; number++) {
        snprintf(name, sizeof name, "%u", number);
        listed += jt_list_has(device->outlets, name);
        numbered->numbers[numbered->count] = number;
        numbered->inputs[numbered->count] = jt_remote_input(remote, &spec);
        numbered->count += numbered->inputs[numbered->count] != NULL;
    }
    if (listed == jt_list_count(device->outlets))
        return 0;
    return jt_fail(-EINVAL, "'%.60s' must list at most %u outlets from %u to %u, each once",
                   device->outlets, JT_MIN(last - first + 1, (unsigned)JT_MOST_NUMBERED), first,
                   last);
}

int jt_remote_each(struct jt_remote *remote, const struct jt_numbered *numbered, const char *key,
                   double usual, double *values)
{
    int count = jt_url_numbers(&remote->url, key, 1e-9, 1e6, values, JT_MOST_NUMBERED);

    if (count < 0)
        return count;
    if (count == 0 && isnan(usual))
        return jt_fail(-EINVAL, "the option '%s' is needed", key);
    if (count > 1 && (size_t)count != numbered->count)
        return jt_fail(-EINVAL, "'%s' has %d values for %zu outlet%s", key, count, numbered->count,
                       numbered->count == 1 ? "" : "s");
    for (size_t i = (size_t)count; i < numbered->count; i++)
        values[i] = count ? values[0] : usual;
    return 0;
}

/*
 * Noise around zero may be negative. A counter cannot fall, so that is owed to later frames. False
 * if it is more than noise: a shunt that is wired backwards must not read as 0 W.
 */
static bool carry_on(struct jt_device_input *input, double counts)
{
    input->carry = JT_MAX(input->carry + counts, -LARGEST_DEBT_COUNTS);
    return input->carry > -LARGEST_DEBT_COUNTS;
}

static uint64_t whole_counts(struct jt_device_input *input)
{
    uint64_t whole = input->carry > 0 ? (uint64_t)input->carry : 0;

    input->carry -= (double)whole;
    return whole;
}

void jt_remote_report(struct jt_device_input *input, double value)
{
    if (!input)
        return;

    enum jt_input_kind kind = input->spec.kind;
    double counts = value * (double)counts_per_unit(kind);
    bool known = kind == JT_INPUT_JOULES ? value >= 0 && value < LARGEST_JOULES
                                         : fabs(value) < LARGEST_WATTS;

    if (known && kind == JT_INPUT_FRAMES)
        known = carry_on(input, counts);
    JT_HOLD(&input->device->lock);
    input->reported_ns = known ? jt_now(NULL) : 0;
    /* The device's own counter has gone on counting. */
    input->interrupted |= input->lost && kind != JT_INPUT_JOULES;
    input->lost = !known;
    if (known && kind == JT_INPUT_FRAMES)
        input->raw += whole_counts(input);
    else if (known)
        input->raw = counts < 0 ? (uint64_t)(int64_t)counts : (uint64_t)round(counts);
}

static size_t count_inputs(struct jt_device *device)
{
    JT_HOLD(&device->lock);
    return device->input_count;
}

void jt_remote_lose(struct jt_remote *remote)
{
    struct jt_device *device = jt_device_of(remote);

    for (size_t i = 0, count = count_inputs(device); i < count; i++)
        device->inputs[i]->lost = true;
}

void jt_device_forget(struct jt_device *device)
{
    for (size_t i = 0, count = count_inputs(device); i < count; i++)
        jt_remote_report(device->inputs[i], NAN);
}

/* ---- For the meter -------------------------------------------------------------------------- */

void jt_remote_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    struct jt_device *device = probe->state;

    JT_HOLD(&device->lock);
    if (probe->wants_fresh)
        jt_device_refresh(device);

    int64_t now_ns = jt_now(NULL);

    for (size_t i = 0; i < count; i++) {
        struct jt_device_input *input = readings[i].handle;

        if (!input || !input->reported_ns) {
            readings[i].status = -ENOTCONN;
            continue;
        }
        readings[i].value = input->raw;
        readings[i].age_ns = JT_MAX(now_ns - input->reported_ns, 1);
        readings[i].interrupted = input->interrupted;
        input->interrupted = false;
    }
}

void jt_device_presume_inputs(struct jt_device *device)
{
    bool all_feed = device->feeds && jt_equal(device->feeds, "all");
    const char *lists[] = {device->outlets, all_feed ? NULL : device->feeds};
    const struct jt_input_spec watts = {0};
    char name[JT_PART_MAX];

    for (size_t i = 0; i < JT_COUNT(lists); i++)
        for (size_t j = 0; j < JT_MOST_INPUTS && jt_list_item(lists[i], j, name, sizeof name); j++)
            if (!input_named(device, name))
                add_input(device, &watts, name);
    if (device->input_count == 0)
        add_input(device, &watts, "");
}

static bool feeds_node(const struct jt_device *device, const char *name)
{
    if (!device->feeds || !jt_equal(device->feeds, "all"))
        return jt_list_has(device->feeds, name);
    return !*name || !input_named(device, "");
}

/* A device's own names may hold anything. */
static void make_plain(char *name)
{
    for (; *name; name++)
        if (*name == ',' || *name <= ' ' || *name > '~' ||
            (*name == '/' && (name[1] == '/' || !name[1])))
            *name = '_';
}

static int add_channel(struct jt_device *device, struct jtap_probe *probe,
                       struct jt_device_input *input, const struct jt_input_spec *spec, bool feeds)
{
    char domain[JT_PART_MAX], identity[1024];
    const char *slash = *spec->name ? "/" : "";
    const char *object = spec->object ? spec->object : spec->name;
    double step = spec->step * (double)counts_per_unit(spec->kind);
    double modulus = spec->wraps_at * (double)counts_per_unit(spec->kind);
    int64_t period_ns = JT_MAX(device->period_ns, spec->update_ns);

    snprintf(domain, sizeof domain, "outlet/%.56s%s%s", device->name, slash, spec->name);
    snprintf(identity, sizeof identity, "%s%s%s", device->identity, *object ? "#" : "", object);
    make_plain(domain);

    struct jtap_channel_spec channel = {
        .size = sizeof channel,
        .name = jt_after(domain, "outlet/"),
        .label = spec->label,
        .identity = identity,
        .handle = input,
        .domain = !device->is_node ? domain
                  : spec->domain   ? spec->domain
                  : *slash         ? domain
                                   : "node",
        .scale_den = counts_per_unit(spec->kind),
        .step = step >= 1 && step < 1e18 ? (uint64_t)round(step) : 0,
        .modulus = modulus < 1e18 ? (uint64_t)round(modulus) : 0,
        .period_ns = period_ns,
        /* A meter that does not tell may be a whole update behind. */
        .window_ns = JT_MAX(period_ns, spec->window_ns),
        .rated_watts = spec->rated_watts,
        .kind = spec->kind == JT_INPUT_WATTS ? JTAP_KIND_POWER : JTAP_KIND_ENERGY,
        .scope = JTAP_SCOPE_OFF_NODE,
        .point = spec->point,
        /* Two processes hold values of different ages, so they cannot take turns at reading. */
        .traits =
            JTAP_TRAIT_INTERMITTENT | JTAP_TRAIT_OWN_ZERO | (feeds ? JTAP_TRAIT_FEEDS_NODE : 0U),
    };

    return probe->add_channel(probe, &channel);
}

int jt_device_add_channels(struct jt_device *device, struct jtap_probe *probe)
{
    uint64_t feed_count = 0;
    int status = 0;

    for (size_t i = 0; i < device->input_count && status == 0; i++) {
        struct jt_device_input *input = device->inputs[i];
        bool feeds = feeds_node(device, input->spec.name);

        feed_count += feeds;
        status = add_channel(device, probe, input, &input->spec, feeds);
    }

    bool cut_short = device->overflowed && feed_count == JT_MOST_INPUTS;

    if (status || (!cut_short && feed_count >= jt_list_count(device->feeds)))
        return status;
    if (cut_short)
        probe->explain(probe, -EHOSTDOWN, NULL, "%s: node=all takes at most %d outlets",
                       device->name, JT_MOST_INPUTS);
    /* The node must not pass for what its other outlets draw. */
    probe->explain(probe, -EHOSTDOWN, NULL, "%s: it lacks an outlet of node=%.60s", device->name,
                   device->feeds);
    return add_channel(device, probe, NULL, &(struct jt_input_spec){.name = "missing"}, true);
}
