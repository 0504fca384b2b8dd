#include "library/meter/probe.h"

#include "library/base/error.h"
#include "library/base/hash.h"
#include "library/meter/poll.h"
#include "library/model/parts.h"
#include "library/sources/common/built_in.h"

#include <errno.h>

#define SPEC_SIZE_1_0 JT_SIZE_THROUGH(struct jtap_channel_spec, traits)

_Static_assert(offsetof(struct jt_source, refusal) == offsetof(struct jt_built_in, refusal),
               "a source begins as a struct jt_built_in");

static struct jt_source *source_of(struct jtap_probe *probe)
{
    return (struct jt_source *)probe;
}

JTAP_PRINTF(4, 5)
static int explain(struct jtap_probe *probe, int status, const char *remedy, const char *format,
                   ...)
{
    struct jt_source *source = source_of(probe);
    va_list arguments;

    if (source->explained.reason)
        return status;
    va_start(arguments, format);
    source->explained.reason = jt_arena_vprint(&source->arena, format, arguments);
    va_end(arguments);
    source->explained.remedy = jt_arena_copy(&source->arena, remedy);
    source->explained.error = -status;
    return status;
}

static bool is_energy_or_power(enum jtap_kind kind)
{
    return kind == JTAP_KIND_ENERGY || kind == JTAP_KIND_POWER;
}

static const char *fault_in(const struct jtap_channel_spec *spec)
{
    char part[JT_PART_MAX];

    if (spec->kind > JTAP_KIND_GAUGE || spec->scope > JTAP_SCOPE_OFF_NODE ||
        spec->point > JTAP_POINT_AC)
        return "an unknown kind, scope or measuring point";
    if (spec->period_ns < 0 || spec->window_ns < 0 || spec->period_ns > 86400 * JT_SECOND ||
        spec->window_ns > 86400 * JT_SECOND)
        return "an update period or window that is negative or over a day";
    if (!(spec->model_below >= 0 && spec->model_below <= spec->model_error))
        return "a model_below that is not between 0 and its model_error";
    if (!(spec->rated_watts >= 0 && spec->rated_watts < 1e12))
        return "a rating that is no number of watts";
    if (!spec->domain)
        return NULL;
    if (!is_energy_or_power(spec->kind))
        return "a domain, but measures neither energy nor power";
    if (!jt_part_is_valid(spec->domain))
        return "a domain that is not in the tree";
    for (const char *set = spec->covers; set && (set = jt_parts_next(set, part));)
        if (!jt_part_is_valid(part))
            return "a covered part that is not in the tree";
    return NULL;
}

static struct jt_energy_state *new_energy_state(struct jt_source *source,
                                                const struct jt_channel *channel,
                                                const struct jtap_channel_spec *spec)
{
    struct jt_energy_state *energy = jt_arena_alloc(&source->arena, sizeof *energy);
    const char *covers = channel->info.covers ? channel->info.covers : "sensor";

    if (!energy)
        return NULL;
    energy->slot = -1;
    energy->sensor = (struct jt_sensor){
        .power = spec->kind == JTAP_KIND_POWER,
        .unit = channel->unit,
        .modulus = spec->modulus,
        .step = spec->step ? spec->step : 1,
        .period_ns = spec->period_ns,
        .window_ns = spec->kind == JTAP_KIND_POWER || spec->scope == JTAP_SCOPE_OFF_NODE
                         ? spec->window_ns
                         : 0,
        .min_watts = spec->min_watts,
        .max_watts = spec->max_watts > 0 ? spec->max_watts : jt_parts_max_watts(covers),
        .model_error = spec->model_error,
        .model_below = spec->model_below,
    };
    energy->sensor.may_repeat =
        energy->sensor.power && jt_equal(covers, "node") && spec->period_ns >= JT_SECOND / 2;
    jt_sensor_set_rating(&energy->sensor, spec->rated_watts);
    jt_sensor_set_pace(&energy->sensor, source->meter->settings.interval_ns);
    jt_accumulator_start(&energy->accumulator, jt_now(source->meter->clock));
    return energy;
}

static int add_whole_channel(struct jtap_probe *probe, const struct jtap_channel_spec *spec)
{
    struct jt_source *source = source_of(probe);
    struct jt_arena *arena = &source->arena;
    const char *fault = fault_in(spec);

    if (fault)
        return explain(probe, -EINVAL, NULL, "the channel '%s' has %s", spec->name, fault);

    struct jt_channel *channel = jt_arena_alloc(arena, sizeof *channel);
    double unit = (double)JT_MAX(spec->scale_num, 1) / (double)JT_MAX(spec->scale_den, 1);
    const char *domain = jt_arena_copy(arena, spec->domain);

    if (!channel)
        return -ENOMEM;
    *channel = (struct jt_channel){
        .info = {.name = jt_arena_print(arena, "%s:%s", source->definition.name, spec->name),
                 .label = jt_arena_copy(arena, spec->label),
                 .unit = spec->kind == JTAP_KIND_ENERGY  ? "J"
                         : spec->kind == JTAP_KIND_POWER ? "W"
                         : spec->unit                    ? jt_arena_copy(arena, spec->unit)
                                                         : "",
                 .domain = domain,
                 .covers = domain && spec->covers && *spec->covers
                               ? jt_arena_copy(arena, spec->covers)
                               : domain,
                 .identity = jt_arena_copy(arena, spec->identity),
                 .period_seconds = (double)spec->period_ns / 1e9,
                 .wraps_at = (double)spec->modulus * unit,
                 .kind = spec->kind,
                 .scope = spec->scope,
                 .point = spec->point,
                 .flags = (spec->model_error > 0 ? JTAP_FLAG_ESTIMATED : 0U) |
                          (spec->traits & JTAP_TRAIT_SHARED ? JTAP_FLAG_SHARED : 0U)},
        .source = source,
        .handle = spec->handle,
        .unit = unit,
        .modulus = spec->modulus,
        .period_ns = spec->period_ns,
        .traits = spec->traits,
        .status = -EAGAIN,
    };
    if (is_energy_or_power(spec->kind))
        channel->energy = new_energy_state(source, channel, spec);
    return !arena->exhausted && JT_APPEND(arena, source->channels, source->channel_count, channel)
               ? 0
               : -ENOMEM;
}

static int add_channel(struct jtap_probe *probe, const struct jtap_channel_spec *given)
{
    struct jtap_channel_spec spec;

    if (given->size < SPEC_SIZE_1_0 || !given->name)
        return explain(probe, -EINVAL, NULL, "a channel was described without its size or name");
    jt_copy_sized(&spec, sizeof spec, given, given->size);
    return add_whole_channel(probe, &spec);
}

static int add_part(struct jtap_probe *probe, const char *part, unsigned flags,
                    const char *why_unreadable)
{
    struct jt_source *source = source_of(probe);

    if (!part || !jt_part_is_valid(part))
        return explain(probe, -EINVAL, NULL, "'%s' is not a part of the tree", part ? part : "");

    struct jt_part added = {.name = jt_arena_copy(&source->arena, part),
                            .why_unreadable = jt_arena_copy(&source->arena, why_unreadable),
                            .hidden = flags & JTAP_PART_HIDDEN &&
                                      !(probe->open_flags & JTAP_OPEN_ALL_GPUS)};

    if (source->arena.exhausted)
        return -ENOMEM;
    return JT_APPEND(&source->arena, source->parts, source->part_count, added) ? 0 : -ENOMEM;
}

static void *alloc(struct jtap_probe *probe, size_t size)
{
    return jt_arena_alloc(&source_of(probe)->arena, size);
}

JTAP_PRINTF(2, 3)
static struct jtap_file *keep_file(struct jtap_probe *probe, const char *format, ...)
{
    struct jt_source *source = source_of(probe);
    struct jtap_file *file = jt_arena_alloc(&source->arena, sizeof *file);
    va_list arguments;

    va_start(arguments, format);

    const char *path = jt_arena_vprint(&source->arena, format, arguments);

    va_end(arguments);
    if (path && *probe->sysroot)
        path = jt_arena_print(&source->arena, "%s%s", probe->sysroot, path);
    if (!file || !path)
        return NULL;
    *file = (struct jtap_file){.path = path, .fd = -1, .next = source->files};
    source->files = file;
    return file;
}

static int64_t now_ns(struct jtap_probe *probe)
{
    return jt_now(source_of(probe)->meter->clock);
}

struct jt_source *jt_source_new(struct jtap_meter *meter, const struct jtap_source *definition,
                                const char *url)
{
    struct jt_source *source = jt_arena_alloc(&meter->arena, sizeof *source);

    if (!source)
        return NULL;
    source->probe = (struct jtap_probe){
        .size = sizeof source->probe,
        .sysroot = meter->settings.sysroot,
        .url = url,
        .open_flags = meter->settings.flags,
        .pid = meter->settings.pid,
        .add_channel = add_channel,
        .add_part = add_part,
        .explain = explain,
        .alloc = alloc,
        .file = keep_file,
        .read_bytes = jt_file_read_bytes,
        .read_number = jt_file_read_number,
        .now_ns = now_ns,
        .helper_user = meter->settings.helper_user,
        .helper_group = meter->settings.helper_group,
    };
    if (url && meter->settings.rejections)
        source->probe.rejected = meter->settings.rejections +
                                 jt_hash(JT_HASH_START, url, strlen(url)) % JT_REJECTION_FLAGS;
    jt_copy_sized(&source->definition, sizeof source->definition, definition, definition->size);
    source->meter = meter;
    source->info.name = definition->name;
    source->info.summary = definition->summary ? definition->summary : "";
    return source;
}

static void fail(struct jt_source *source, int status)
{
    explain(&source->probe, status, NULL, "%s", jt_status_text(status));
    source->failed = true;
    source->channel_count = 0;
    jt_source_close(source);
}

/* Makes room for a batch of all the channels, or forgets those added since `known`. */
static int size_batch(struct jt_source *source, size_t known)
{
    if (source->channel_count == known)
        return 0;

    struct jt_channel **batch = alloc(&source->probe, source->channel_count * sizeof(void *));
    struct jtap_reading *readings = alloc(&source->probe, source->channel_count * sizeof *readings);

    if (!batch || !readings) {
        source->channel_count = known;
        return -ENOMEM;
    }
    source->batch = batch;
    source->readings = readings;
    return 0;
}

/* Of an open() or list() that returned `status`. */
static int outcome(const struct jt_source *source, int status)
{
    return source->arena.exhausted ? -ENOMEM : source->refusal ? source->refusal : status;
}

static void note_shortage(struct jt_source *source, int status)
{
    int shortage = jt_take_shortage();

    if (shortage || status == -ENOMEM)
        source->shortage = shortage ? shortage : status;
}

int jt_source_detect(struct jt_source *source)
{
    jt_take_shortage();

    int status = source->definition.detect ? source->definition.detect(&source->probe) : 0;

    note_shortage(source, status);
    if (status < 0)
        fail(source, status);
    return status;
}

/* Lets sums know what they lack, and the user why. */
static void report_unreadable(struct jt_source *source, const struct jt_channel *channel)
{
    const struct jtap_file *file = source->definition.read ? NULL : channel->handle;
    const char *why =
        jt_arena_print(&source->arena, "cannot read %s: %s", file ? file->path : channel->info.name,
                       jt_status_text(channel->status));
    char part[JT_PART_MAX];

    if (why)
        explain(&source->probe, channel->status, NULL, "%s", why);
    for (const char *set = channel->info.covers; (set = jt_parts_next(set, part));)
        add_part(&source->probe, part, 0, why);
}

void jt_source_open(struct jt_source *source)
{
    source->needs_close = true;
    jt_take_shortage();

    int status =
        source->definition.open ? outcome(source, source->definition.open(&source->probe)) : 0;

    if (status >= 0)
        status = size_batch(source, 0);
    if (status >= 0)
        jt_poll_first(source);
    note_shortage(source, status);
    if (status < 0) {
        fail(source, status);
        return;
    }
    for (size_t i = 0; i < source->channel_count; i++) {
        struct jt_channel *channel = source->channels[i];

        if (!channel->info.domain)
            continue;
        channel->usable = channel->status == 0 || channel->traits & JTAP_TRAIT_INTERMITTENT;
        if (!channel->usable)
            report_unreadable(source, channel);
    }
}

void jt_source_list(struct jt_source *source)
{
    size_t known = source->channel_count;

    if (source->failed || !source->definition.list)
        return;

    int status = outcome(source, source->definition.list(&source->probe));
    int room = size_batch(source, known);

    if (status < 0 || room < 0)
        explain(&source->probe, room ? room : status, NULL, "%s",
                jt_status_text(room ? room : status));
}

void jt_source_close(struct jt_source *source)
{
    if (source->needs_close && source->definition.close)
        source->definition.close(&source->probe);
    source->needs_close = false;
    for (struct jtap_file *file = source->files; file; file = file->next)
        jt_file_close(file);
}
