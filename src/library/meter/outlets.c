#include "library/meter/outlets.h"

#include "library/base/error.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

enum {
    MICRO = 1000000
};

struct sum {
    struct jt_channel **terms;
    const char *identity; /* equal on nodes that name the same outlets */
    size_t count;
    bool of_counters;
    uint32_t faults; /* of all terms, at the latest reading */
};

static bool same_before_options(const char *a, const char *b)
{
    size_t length = strcspn(a, "?");

    return length == strcspn(b, "?") && strncmp(a, b, length) == 0;
}

static bool same_outlet(const struct jt_channel *a, const struct jt_channel *b)
{
    const char *first = a->info.identity, *second = b->info.identity;

    if (!first || !second)
        return false;
    /* A program's identity is public and lacks its arguments, so those are compared here. */
    if (jt_after(first, "exec:") && jt_after(second, "exec:"))
        return same_before_options(a->source->probe.url, b->source->probe.url) &&
               jt_equal(strchrnul(first, '#'), strchrnul(second, '#'));
    return jt_equal(first, second);
}

/* The channel before this one that stands for the same outlet, or has its name; else NULL. */
static const struct jt_channel *earlier_like(const struct jtap_meter *meter,
                                             const struct jt_channel *channel)
{
    for (struct jt_source **source = meter->sources; *source != channel->source; source++) {
        for (size_t i = 0; (*source)->ready && (*source)->probe.url && i < (*source)->channel_count;
             i++) {
            const struct jt_channel *other = (*source)->channels[i];

            if (other->usable &&
                (jt_equal(other->info.domain, channel->info.domain) ||
                 (same_outlet(other, channel) && other->traits & JTAP_TRAIT_FEEDS_NODE)))
                return other;
        }
    }
    return NULL;
}

static int take(struct sum *sum, struct jtap_meter *meter, struct jt_channel *channel)
{
    if (!channel->source->probe.url || !channel->usable ||
        !jt_after(channel->info.domain, "outlet/"))
        return 0;

    const struct jt_channel *other = earlier_like(meter, channel);

    /* Or one would silently be the other's fallback. */
    if (other && other->info.identity && !same_outlet(other, channel))
        return jt_fail(-EINVAL, "two meters are both %s: add name=NAME to a URL's options",
                       channel->info.domain);
    if (!(channel->traits & JTAP_TRAIT_FEEDS_NODE) ||
        (other && other->traits & JTAP_TRAIT_FEEDS_NODE))
        return 0;
    if (!JT_APPEND(&meter->arena, sum->terms, sum->count, channel))
        return jt_fail_memory();
    sum->of_counters &= !channel->energy->sensor.power;
    return 0;
}

static const char *identity_of(const struct jt_channel *channel)
{
    return channel->info.identity ? channel->info.identity : channel->info.name;
}

static int compare_identities(const void *a, const void *b)
{
    return strcmp(identity_of(*(struct jt_channel *const *)a),
                  identity_of(*(struct jt_channel *const *)b));
}

static const char *joined_identity(struct sum *sum, struct jt_arena *arena)
{
    qsort(sum->terms, sum->count, sizeof(void *), compare_identities);

    const char *joined = identity_of(sum->terms[0]);

    for (size_t i = 1; joined && i < sum->count; i++)
        joined = jt_arena_print(arena, "%s+%s", joined, identity_of(sum->terms[i]));
    return joined;
}

/* 0 unless each outlet has one. */
static double rated_watts_of(const struct sum *sum)
{
    double watts = 0;

    for (size_t i = 0; i < sum->count; i++) {
        if (sum->terms[i]->energy->sensor.rated_watts == 0)
            return 0;
        watts += sum->terms[i]->energy->sensor.rated_watts;
    }
    return watts;
}

static int add_node(struct jtap_probe *probe)
{
    const struct sum *sum = probe->state;
    struct jtap_channel_spec node = {
        .size = sizeof node,
        .name = "node",
        .label = "the outlets that feed this node",
        .identity = sum->identity,
        .domain = "node",
        .scale_den = MICRO,
        .kind = sum->of_counters ? JTAP_KIND_ENERGY : JTAP_KIND_POWER,
        .scope = JTAP_SCOPE_OFF_NODE,
        .point = sum->terms[0]->info.point,
        .traits = JTAP_TRAIT_INTERMITTENT | JTAP_TRAIT_OWN_ZERO,
        .rated_watts = rated_watts_of(sum),
    };

    for (size_t i = 0; i < sum->count; i++) {
        const struct jt_sensor *term = &sum->terms[i]->energy->sensor;
        int64_t unread_ns = JT_MAX(term->period_ns / 2, term->sampling_ns);

        node.period_ns = JT_MAX(node.period_ns, term->period_ns);
        node.window_ns = JT_MAX(node.window_ns, term->window_ns + unread_ns);
        if (term->power != sum->of_counters)
            node.step += (uint64_t)((double)term->step * term->unit * MICRO);
        if (sum->terms[i]->info.point != node.point)
            node.point = JTAP_POINT_UNKNOWN;
    }
    return probe->add_channel(probe, &node);
}

/* A quick source is read under the meter's lock, so the terms stand still. */
static void read_node(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    struct sum *sum = probe->state;
    int64_t now_ns = probe->now_ns(probe);
    uint32_t faults = 0;
    double total = 0;

    (void)count;
    for (size_t i = 0; i < sum->count; i++) {
        const struct jt_energy_state *term = sum->terms[i]->energy;
        const struct jt_tally *tally = &term->accumulator.tally;

        if (tally->health != JT_LIVE || now_ns - tally->until_ns > term->sensor.patience_ns) {
            readings->status = -ENOTCONN;
            return;
        }
        faults += tally->gaps + tally->resets + tally->implausibles;
        total += sum->of_counters ? jt_tally_joules(&term->sensor, &(struct jt_tally){0}, tally)
                                  : tally->latest_watts;
    }
    readings->value = (uint64_t)round(total * MICRO);
    readings->interrupted = faults != sum->faults;
    sum->faults = faults;
}

const struct jtap_source jt_outlets_source = {.size = sizeof jt_outlets_source,
                                              .abi = JTAP_SOURCE_ABI,
                                              .name = "outlets",
                                              .summary = "The sum of this node's outlets",
                                              .open = add_node,
                                              .read = read_node};

static bool has_domain(const struct jtap_meter *meter, const char *name)
{
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];

        for (size_t j = 0; source->ready && j < source->channel_count; j++)
            if (source->channels[j]->info.domain &&
                jt_equal(source->channels[j]->info.domain, name))
                return true;
    }
    return false;
}

/*
 * The outlets that were named are the node. A BMC or a board's own sensor is then shown beside it,
 * but the service's reading of the same outlets stays their fallback. Where only the service was
 * given outlets, `identity` is NULL, and what it has set aside is set aside here too.
 */
static void set_other_nodes_aside(struct jtap_meter *meter, const char *identity)
{
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];

        for (size_t j = 0; source->ready && j < source->channel_count; j++) {
            struct jtap_channel_info *info = &source->channels[j]->info;
            const char *aside =
                info->domain && jt_equal(info->domain, "node")
                    ? jt_arena_print(&meter->arena, "sensor/%s.node", source->definition.name)
                    : NULL;

            if (aside && (identity ? !jt_equal(identity_of(source->channels[j]), identity)
                                   : !source->probe.url && has_domain(meter, aside)))
                info->domain = info->covers = aside;
        }
    }
}

int jt_outlets_gather(struct jtap_meter *meter, void **state)
{
    struct sum sum = {.of_counters = true};
    int status = 0;

    *state = NULL;
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];

        for (size_t j = 0; source->ready && j < source->channel_count && status == 0; j++)
            status = take(&sum, meter, source->channels[j]);
    }
    if (status)
        return status;
    sum.identity = sum.count ? joined_identity(&sum, &meter->arena) : NULL;
    set_other_nodes_aside(meter, sum.identity);
    if (meter->arena.exhausted)
        return jt_fail_memory();
    if (sum.count == 1)
        sum.terms[0]->info.domain = sum.terms[0]->info.covers = "node";
    if (sum.count <= 1)
        return 0;
    *state = jt_arena_keep(&meter->arena, &sum, sizeof sum);
    return *state ? 0 : jt_fail_memory();
}
