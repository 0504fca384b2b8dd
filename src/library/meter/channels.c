#include "library/meter/channels.h"

#include "library/base/error.h"
#include "library/base/suggest.h"
#include "library/meter/collector.h"
#include "library/meter/discovery.h"
#include "library/meter/lane.h"
#include "library/meter/lock.h"
#include "library/meter/papi_names.h"
#include "library/meter/poll.h"

#include <errno.h>
#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

struct channel_search {
    const char *pattern;
    bool glob;
    jt_channel_visitor *visit;
    void *context;
    struct jt_channel *latest; /* the latest that matched */
    struct jt_suggestion suggestion;
    char nearest[JT_PAPI_NAME_SIZE]; /* keeps a suggested PAPI name */
};

static size_t channel_count(struct jt_source *source)
{
    jt_discover_rest(source);
    return source->known_count;
}

static void try_name(struct jt_channel *channel, const char *name, void *context)
{
    struct channel_search *search = context;

    if (channel == search->latest ||
        !(jt_equal(search->pattern, name) || (search->glob && !fnmatch(search->pattern, name, 0))))
        return;
    search->latest = channel;
    search->visit(channel, search->context);
}

/* How much of the source's or component's name the pattern spells out. */
static size_t literal_length(const struct channel_search *search)
{
    return strcspn(search->pattern, search->glob ? ":*?[\\" : ":");
}

/* Spares the other sources the work of listing their channels. */
static bool could_have(const struct jt_source *source, const struct channel_search *search)
{
    return strncmp(source->definition.name, search->pattern, literal_length(search)) == 0;
}

static int fail_as_off(const struct channel_search *search, const struct jt_source *source)
{
    return jt_fail(-ENOENT, "no channel named '%.200s': the source %s is not on: %s",
                   search->pattern, source->definition.name, source->info.reason);
}

static int fail_to_match(struct jtap_meter *meter, struct channel_search *search)
{
    for (size_t i = 0; i < meter->source_count; i++) {
        struct jt_source *source = meter->sources[i];
        const char *rest = jt_after(search->pattern, source->definition.name);
        size_t count = channel_count(source);

        if (count == 0 && rest && *rest == ':' && source->info.reason)
            return fail_as_off(search, source);
        for (size_t j = 0; j < count; j++)
            jt_suggestion_offer(&search->suggestion, source->channels[j]->info.name);
    }
    return jt_suggestion_fail(&search->suggestion, "channel");
}

static void suggest_papi_name(struct jt_channel *channel, const char *name, void *context)
{
    struct channel_search *search = context;

    (void)channel;
    jt_suggestion_offer(&search->suggestion, name);
    if (search->suggestion.nearest == name) {
        snprintf(search->nearest, sizeof search->nearest, "%s", name);
        search->suggestion.nearest = search->nearest;
    }
}

static int match_papi_name(struct jtap_meter *meter, struct channel_search *search)
{
    jt_papi_names(meter, search->pattern, literal_length(search), try_name, search);
    if (search->latest)
        return 0;

    /* Within its own component, unless that is what was mistyped. */
    const char *usual = jt_papi_source(search->pattern);

    jt_papi_names(meter, search->pattern, usual ? literal_length(search) : 0, suggest_papi_name,
                  search);
    for (size_t i = 0; usual && !search->suggestion.nearest && i < meter->source_count; i++)
        if (jt_equal(meter->sources[i]->definition.name, usual) && meter->sources[i]->info.reason)
            return fail_as_off(search, meter->sources[i]);
    return jt_suggestion_fail(&search->suggestion, "channel");
}

int jt_channels_match(struct jtap_meter *meter, const char *pattern, bool glob,
                      jt_channel_visitor *visit, void *context)
{
    struct channel_search search = {pattern, glob, visit, context,
                                    .suggestion = {.typed = pattern}};

    if (strstr(pattern, JT_PAPI_SEPARATOR))
        return match_papi_name(meter, &search);
    for (size_t i = 0; i < meter->source_count; i++) {
        struct jt_source *source = meter->sources[i];
        size_t count = could_have(source, &search) ? channel_count(source) : 0;

        for (size_t j = 0; j < count; j++)
            try_name(source->channels[j], source->channels[j]->info.name, &search);
    }
    return search.latest ? 0 : fail_to_match(meter, &search);
}

void jt_channels_read(struct jtap_meter *meter, struct jt_channel *const *channels, size_t count,
                      int *statuses)
{
    int64_t asked_ns = jt_now(meter->clock);

    /* Source by source, since waiting for a slow one lets other threads make requests too. */
    for (size_t i = 0; i < meter->source_count; i++) {
        struct jt_source *source = meter->sources[i];
        bool wanted = false;

        for (size_t j = 0; j < count; j++)
            if (channels[j]->source == source)
                wanted = channels[j]->requested = true;
        if (!wanted)
            continue;
        jt_collector_ask(source);

        bool answered = jt_collector_await(source, asked_ns + source->definition.timeout_ns);

        for (size_t j = 0; j < count; j++)
            if (channels[j]->source == source)
                statuses[j] = answered ? channels[j]->status : -ETIMEDOUT;
    }
}

const struct jtap_channel_info *jtap_meter_channel(struct jtap_meter *meter, size_t index)
{
    const struct jtap_channel_info *found = NULL;

    if (jt_meter_enter(meter))
        return NULL;
    for (size_t i = 0; i < meter->source_count && !found; i++) {
        size_t count = channel_count(meter->sources[i]);

        if (index < count)
            found = &meter->sources[i]->channels[index]->info;
        else
            index -= count;
    }
    jt_meter_leave(meter);
    return found;
}

int jt_meter_read_together(struct jtap_meter *meter,
                           const struct jtap_channel_info *const *channels, size_t count,
                           double *values)
{
    JT_SCRATCH(arena);
    struct jt_channel **own = jt_arena_alloc(&arena, count * sizeof(void *));
    int *statuses = jt_arena_alloc(&arena, count * sizeof *statuses);
    if (!own || !statuses)
        return jt_fail_memory();

    int status = jt_meter_enter(meter);

    if (status)
        return status;
    for (size_t i = 0; i < count; i++)
        own[i] = jt_channel_of(channels[i]);
    jt_channels_read(meter, own, count, statuses);
    for (size_t i = 0; i < count; i++)
        values[i] = statuses[i] ? NAN : jt_channel_value(own[i]);
    jt_meter_leave(meter);
    return 0;
}

/* Of several channels with one name, the one that is in use, else the first. */
static void keep_best(struct jt_channel *channel, void *context)
{
    struct jt_channel **best = context;

    if (!*best || (channel->polled && !(*best)->polled))
        *best = channel;
}

const struct jtap_channel_info *jtap_meter_read(struct jtap_meter *meter, const char *name,
                                                double *value)
{
    struct jt_channel *channel = NULL;

    if (value)
        *value = NAN;
    if (jt_meter_enter(meter))
        return NULL;

    int status = jt_channels_match(meter, name ? name : "", false, keep_best, &channel);

    /* From now on no wrap may pass unseen. */
    if (channel && channel->info.kind == JTAP_KIND_ENERGY)
        status = jt_schedule_channel(channel);
    if (channel && status == 0) {
        jt_channels_read(meter, &channel, 1, &status);
        if (status)
            jt_fail_reading(status, channel->info.name);
        else if (value)
            *value = jt_channel_value(channel);
    }
    jt_meter_leave(meter);
    return channel && status == 0 ? &channel->info : NULL;
}
