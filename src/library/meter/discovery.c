#include "library/meter/discovery.h"

#include "config.h"
#include "library/base/error.h"
#include "library/base/suggest.h"
#include "library/meter/collector.h"
#include "library/meter/feeds.h"
#include "library/meter/modules.h"
#include "library/meter/outlets.h"
#include "library/meter/probe.h"
#include "library/meter/ranks_source.h"
#include "library/model/parts.h"
#include "library/shm/live.h"

#include <errno.h>
#include <stdio.h>

#define DECLARE(name) extern const struct jtap_source jt_source_##name;
#define ADDRESS(name) &jt_source_##name,

JT_BUILT_IN_SOURCES(DECLARE)
static const struct jtap_source *const built_in_sources[] = {JT_BUILT_IN_SOURCES(ADDRESS) NULL};

static bool is_estimate(const struct jt_source *source)
{
    return jt_equal(source->definition.name, "estimate");
}

static bool is_live(const struct jt_source *source)
{
    return jt_equal(source->definition.name, "live");
}

static bool is_named(const struct jt_source *source)
{
    const struct jt_settings *settings = &source->meter->settings;

    for (size_t i = 0; i < settings->name_count; i++)
        if (jt_equal(settings->names[i], source->definition.name))
            return true;
    return source->probe.url != NULL || source->definition.open == jt_ranks_source.open;
}

/* Keeps the list in order of priority, with the sources that only have activity at the end. */
static int add_source(struct jtap_meter *meter, const struct jtap_source *definition,
                      const char *url)
{
    struct jt_source *source = jt_source_new(meter, definition, url);
    size_t place = meter->source_count;

    if (!source || !JT_APPEND(&meter->arena, meter->sources, meter->source_count, source))
        return jt_fail_memory();

    struct jt_source **sources = meter->sources;
    for (; place > 0 && definition->open; place--) {
        const struct jtap_source *previous = &sources[place - 1]->definition;

        if (previous->open && previous->priority >= definition->priority)
            break;
        sources[place] = sources[place - 1];
    }
    sources[place] = source;
    return 0;
}

/* The project's own modules, and what each needs in order to be built. */
static const struct {
    const char *name, *need;
} known_modules[] = {
    {"comedi", "comedilib"}, {"energyprobe", NULL},
    {"exec", NULL},          {"ipmi", "FreeIPMI"},
    {"lmg", NULL},           {"powerinsight", NULL},
    {"powermon", NULL},      {"redfish", "libcurl and jansson"},
    {"snmp", "Net-SNMP"},    {"wattsup", NULL},
    {"yokogawa", NULL},
};

static int fail_as_unknown(struct jt_suggestion *suggestion)
{
    const char *name = suggestion->typed;

    for (size_t i = 0; i < JT_COUNT(known_modules); i++) {
        const char *need = known_modules[i].need;

        if (jt_equal(known_modules[i].name, name))
            return jt_fail(
                -ENOENT,
                "the module %s.so is not installed: add its package, or build jouletap with %s%s",
                name, JOULETAP_DLOPEN && need ? need : "JOULETAP_DLOPEN=ON",
                JOULETAP_DLOPEN && need ? " at hand" : "");
        jt_suggestion_offer(suggestion, known_modules[i].name);
    }
    if (suggestion->distance <= 1 + strlen(name) / 4)
        return jt_suggestion_fail(suggestion, "source");
    return jt_fail(-ENOENT, "no source or module named '%.200s'", name);
}

/* Adds the source that a name or a URL's scheme asks for, unless it is there already. */
static int add_asked(struct jtap_meter *meter, const struct jtap_source *const *built_in,
                     const char *name, const char *url)
{
    struct jt_suggestion suggestion = {.typed = name};
    const struct jtap_source *definition;

    for (; *built_in; built_in++) {
        if (jt_equal((*built_in)->name, name))
            return url ? add_source(meter, *built_in, url) : 0;
        jt_suggestion_offer(&suggestion, (*built_in)->name);
    }

    int status = jt_module_load(&definition, name, &meter->settings);

    if (status == -ENOENT)
        return fail_as_unknown(&suggestion);
    return status ? status : add_source(meter, definition, url);
}

static int gather_sources(struct jtap_meter *meter, const struct jtap_source *const *built_in)
{
    const struct jt_settings *settings = &meter->settings;
    int status = 0;

    for (size_t i = 0; built_in[i] && status == 0; i++)
        status = add_source(meter, built_in[i], NULL);
    if (settings->ranks_gpus && status == 0)
        status = add_source(meter, &jt_ranks_source, NULL);
    for (size_t i = 0; i < settings->name_count && status == 0; i++)
        status = add_asked(meter, built_in, settings->names[i], NULL);
    for (size_t i = 0; i < settings->url_count && status == 0; i++) {
        const char *url = settings->urls[i];
        char scheme[64];

        snprintf(scheme, sizeof scheme, "%.*s", (int)strcspn(url, "+:"), url);
        status = add_asked(meter, built_in, scheme, url);
    }
    return status;
}

static void leave_out(struct jt_source *source, enum jtap_source_state state, const char *reason)
{
    source->info.state = state;
    source->info.reason = reason;
    source->described = true;
}

static int open_or_start(struct jt_source *source)
{
    if (jt_source_is_slow(source) && !source->meter->clock)
        return jt_collector_open_slow(source);
    jt_source_open(source);
    source->ready = true;
    return 0;
}

static int begin_opening(struct jt_source *source)
{
    int found = jt_source_detect(source);

    if (found == -EINVAL && is_named(source))
        return jt_fail(found, "%s: %s", source->definition.name, source->explained.reason);
    source->ready = found < 0;
    source->deferred = found == JTAP_DETECT_LATER;
    return source->ready || source->deferred ? 0 : open_or_start(source);
}

static bool host_is_measured(const struct jtap_meter *meter)
{
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];

        for (size_t j = 0; source->ready && j < source->channel_count; j++)
            if (source->channels[j]->usable && jt_channel_measures_host(&source->channels[j]->info))
                return true;
    }
    return false;
}

static bool relays_a_gpu(const struct jt_source *source)
{
    for (size_t i = 0; is_live(source) && i < source->channel_count; i++)
        if (jt_parts_overlap(source->channels[i]->info.covers, "gpu"))
            return true;
    return false;
}

/* The live table has all GPUs. Only their own sources know which are this job's, named or not. */
static int find_hidden_gpus(struct jtap_meter *meter)
{
    int status = 0;

    for (size_t i = 0; i < meter->source_count && status == 0; i++) {
        struct jt_source *source = meter->sources[i];
        const char *name = source->definition.name;

        if (!source->described ||
            !(jt_equal(name, "nvml") || jt_equal(name, "amdgpu") || jt_equal(name, "levelzero")))
            continue;
        status = begin_opening(source);
        jt_collector_await_open(source);
        if (source->ready)
            source->channel_count = 0;
    }
    return status;
}

static int add_up_outlets(struct jtap_meter *meter)
{
    void *sum;
    int status = jt_outlets_gather(meter, &sum);

    if (status == 0 && sum)
        status = add_source(meter, &jt_outlets_source, NULL);
    for (size_t i = 0; i < meter->source_count && status == 0 && sum; i++) {
        if (meter->sources[i]->definition.open == jt_outlets_source.open) {
            meter->sources[i]->probe.state = sum;
            status = begin_opening(meter->sources[i]);
        }
    }
    return status;
}

/* Slow sources open side by side. The estimate comes last, as it may not be needed. */
static int open_sources(struct jtap_meter *meter)
{
    const struct jt_settings *settings = &meter->settings;
    struct jt_source *estimate = NULL;
    int status = 0;

    for (size_t i = 0; i < meter->source_count && status == 0; i++) {
        struct jt_source *source = meter->sources[i];

        if (settings->name_count && source->definition.open && !is_named(source))
            leave_out(source, JTAP_SOURCE_OFF, JT_NOT_NAMED);
        else if (settings->serving && is_live(source))
            leave_out(source, JTAP_SOURCE_OFF, "this is the service");
        else if (is_estimate(source))
            estimate = source;
        else
            status = begin_opening(source);
    }
    for (size_t i = 0; i < meter->source_count; i++)
        jt_collector_await_open(meter->sources[i]);
    if (status == 0)
        status = add_up_outlets(meter);
    for (size_t i = 0; i < meter->source_count && status == 0; i++)
        if (!(settings->flags & JTAP_OPEN_ALL_GPUS) && relays_a_gpu(meter->sources[i]))
            status = find_hidden_gpus(meter);

    if (!estimate || status)
        return status;
    if (settings->flags & JTAP_OPEN_MEASURED_ONLY)
        leave_out(estimate, JTAP_SOURCE_OFF, "only measurements were asked for");
    else if (!is_named(estimate) && !(settings->total && jt_equal(settings->total, "estimate")) &&
             host_is_measured(meter))
        leave_out(estimate, JTAP_SOURCE_STANDBY, "not needed: a sensor can be read");
    else
        status = begin_opening(estimate);
    return status;
}

/* It gives way to a meter that the user named. The service itself can wait for it to appear. */
static const char *served_total(const struct jtap_meter *meter)
{
    if (meter->settings.serving)
        return meter->settings.total;
    for (size_t i = 0; i < meter->source_count && !meter->settings.has_own_urls; i++) {
        const struct jt_source *source = meter->sources[i];

        if (source->ready && source->channel_count &&
            source->definition.read == jt_public_live_source.read)
            return jt_live_source_total(&source->probe);
    }
    return NULL;
}

static int build_tree(struct jtap_meter *meter)
{
    struct jt_tree_input input = {.total = meter->settings.serving ? NULL : meter->settings.total,
                                  .served_total = served_total(meter)};
    size_t most_offers = 0, most_parts = 0;

    for (size_t i = 0; i < meter->source_count; i++) {
        if (meter->sources[i]->ready) {
            most_offers += meter->sources[i]->channel_count;
            most_parts += meter->sources[i]->part_count;
        }
    }

    struct jt_part *parts = jt_arena_alloc(&meter->arena, most_parts * sizeof *parts);

    input.parts = parts;
    input.offers = jt_arena_alloc(&meter->arena, most_offers * sizeof *input.offers);
    if (!parts || !input.offers)
        return jt_fail_memory();
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];

        input.incomplete |= source->abandoned;
        if (!source->ready)
            continue;
        if (source->arena.exhausted)
            return jt_fail_memory();
        /* Sensors may have been overlooked, and no sum would know. */
        if (source->shortage)
            return jt_fail(source->shortage, "cannot look for the sensors of %s: %s",
                           source->definition.name, jt_status_text(source->shortage));
        input.incomplete |= is_live(source) && source->explained.error == ETIMEDOUT;
        for (size_t j = 0; j < source->part_count; j++)
            parts[input.part_count++] = source->parts[j];
        for (size_t j = 0; j < source->channel_count; j++)
            if (source->channels[j]->usable)
                input.offers[input.offer_count++] =
                    (struct jt_offer){.channel = &source->channels[j]->info,
                                      .priority = source->definition.priority,
                                      .relayed = is_live(source)};
    }
    jt_ranks_reveal(meter, parts, input.part_count);

    int status = jt_tree_build(&meter->tree, &meter->arena, &input);

    if (status == 0)
        jt_witness_find_parts(&meter->tree, &meter->arena);
    return status;
}

static const struct jtap_source_info *first_denial(const struct jtap_meter *meter)
{
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];
        const struct jtap_source_info *why = &source->explained;

        if (source->ready && why->reason && jt_is_denial(-why->error))
            return why;
    }
    return NULL;
}

/* With the reason why nothing is measured, if some source has a better one than being absent. */
static int fail_for_lack_of_sensors(const struct jtap_meter *meter)
{
    const struct jtap_source_info *why = first_denial(meter);

    if (why)
        return jt_fail(-ENODEV, "no energy sensor can be read: %s%s%s", why->reason,
                       why->remedy ? "; to allow it: " : "", why->remedy ? why->remedy : "");
    return jt_fail(-ENODEV, "no energy sensor can be read on this machine");
}

int jt_discover(struct jtap_meter *meter, const struct jtap_source *const *built_in)
{
    int status = gather_sources(meter, built_in ? built_in : built_in_sources);

    if (status == 0)
        status = open_sources(meter);
    if (status == 0)
        status = build_tree(meter);
    if (status == 0)
        status = jt_feeds_start(meter);
    if (status == 0 && meter->settings.flags & JTAP_OPEN_MEASURED_ONLY &&
        meter->quick_count + meter->slow_count == 0)
        status = fail_for_lack_of_sensors(meter);
    return status;
}

static void describe(struct jt_source *source)
{
    bool usable = false, used = false, offered = false;

    source->described = true;
    source->known_count = source->channel_count;
    for (size_t i = 0; i < source->channel_count; i++) {
        const struct jt_channel *channel = source->channels[i];

        offered |= channel->info.domain != NULL;
        usable |= channel->usable;
        used |= channel->usable && channel->energy->feed;
    }

    struct jtap_source_info *info = &source->info;

    info->reason = source->explained.reason;
    info->remedy = source->explained.remedy;
    info->error = source->explained.error;
    if (is_live(source) && info->error == ENOENT && first_denial(source->meter)) {
        info->reason = "jouletap serve is not running; it gives every user the denied sensors";
        info->remedy = "sudo systemctl enable --now jouletap";
    }
    if (used || (!offered && source->channel_count))
        info->state = JTAP_SOURCE_ON;
    else
        info->state = usable ? JTAP_SOURCE_STANDBY : JTAP_SOURCE_OFF;
    if (info->reason || info->state == JTAP_SOURCE_ON)
        return;
    info->reason = usable ? "not needed: its parts have a better source, or are not this job's"
                          : "it found no channels";
    info->error = usable ? 0 : ENOENT;
}

void jt_discover_rest(struct jt_source *source)
{
    if (source->deferred) {
        source->deferred = false;
        source->info.error = -open_or_start(source);
        if (source->info.error)
            leave_out(source, JTAP_SOURCE_OFF, "its thread could not be started");
    }
    if (source->described)
        return;
    jt_collector_await_open(source);

    bool answered = source->ready && jt_collector_list(source);

    /* Waiting let go of the lock. */
    if (source->described)
        return;
    if (answered) {
        describe(source);
        return;
    }
    source->info.error = ETIMEDOUT;
    leave_out(source, JTAP_SOURCE_OFF,
              jt_arena_print(&source->meter->arena, "it did not answer within %lld ms",
                             (long long)(source->definition.timeout_ns / JT_MILLISECOND)));
}
