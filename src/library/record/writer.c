#include "library/record/writer.h"

#include "library/record/chunk.h"
#include "library/record/plain.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    EXAMPLE_BYTES = 256,
    FULL_CHUNK_BYTES = 64 << 10,
    MOST_WAITING_BYTES = 16 << 20, /* ten minutes of six channels at 1 kHz */
};

/* Chunks end together, in this order, so that no charge comes before its ticks or weights. */
enum stream {
    TICKS,
    LEVELS,
    WEIGHTS,
    MARKS,
    KERNELS,
    CLOCKS,
    STREAM_COUNT
};

static const uint32_t stream_types[STREAM_COUNT] = {JT_CHUNK_TICKS,   JT_CHUNK_LEVELS,
                                                    JT_CHUNK_WEIGHTS, JT_CHUNK_MARKS,
                                                    JT_CHUNK_KERNELS, JT_CHUNK_CLOCKS};

struct region {
    struct jt_region_name name;
    uint64_t told_in; /* the round whose chunk last named it */
};

struct jt_writer {
    const struct jt_description *description;
    pthread_mutex_t lock;
    struct jt_arena arena;

    struct jt_wire streams[STREAM_COUNT]; /* the payloads of the open chunks */
    uint64_t round;                       /* how many times they have been begun */
    struct jt_ticks ticks;
    int64_t level_ns, weights_ns, charge_ns;
    struct jt_trace_event event;
    struct jt_kernel kernel;

    struct region *regions;
    size_t region_count;
    struct jt_trouble_count troubles[JT_TROUBLE_KINDS];
    char examples[JT_TROUBLE_KINDS][EXAMPLE_BYTES];
    bool new_trouble;

    uint32_t sequence;
    size_t dropped;
    struct jt_wire waiting;
    struct jt_wire taken; /* the taker's, without the lock */
};

/* ---- Chunks --------------------------------------------------------------------------------- */

static void queue(struct jt_writer *writer, uint32_t type, const struct jt_wire *payload)
{
    writer->waiting.failed |= payload->failed;
    jt_chunk_append(&writer->waiting,
                    &(struct jt_chunk){type, writer->sequence, payload->bytes, payload->at});
}

static void tell_trouble(struct jt_writer *writer, unsigned kind)
{
    jt_wire_put(&writer->streams[MARKS], JT_TAG_TROUBLE);
    jt_wire_trouble(&writer->streams[MARKS], &writer->troubles[kind]);
}

static void end_chunks(struct jt_writer *writer)
{
    /* Again in each chunk of marks, so that a warning outlives damage. */
    for (unsigned kind = 0; kind < JT_TROUBLE_KINDS; kind++)
        if (writer->troubles[kind].count && (writer->streams[MARKS].at || writer->new_trouble))
            tell_trouble(writer, kind);
    writer->new_trouble = false;

    for (size_t i = 0; i < STREAM_COUNT; i++) {
        struct jt_wire *stream = &writer->streams[i];

        writer->waiting.failed |= stream->failed; /* perhaps before its first byte */
        if (stream->at == 0)
            continue;
        /* A dropped chunk uses up its number, which tells the reader. */
        writer->sequence++;
        if (writer->waiting.at + stream->at <= MOST_WAITING_BYTES)
            queue(writer, stream_types[i], stream);
        else
            writer->dropped++;
        stream->at = 0;
    }
    writer->round++;
    jt_ticks_restart(&writer->ticks);
    writer->level_ns = writer->weights_ns = writer->charge_ns = 0;
    writer->event = (struct jt_trace_event){0};
    writer->kernel = (struct jt_kernel){0};
}

static struct jt_wire *enter(struct jt_writer *writer, enum stream stream)
{
    pthread_mutex_lock(&writer->lock);
    if (JT_UNLIKELY(writer->streams[stream].at >= FULL_CHUNK_BYTES))
        end_chunks(writer);
    return &writer->streams[stream];
}

static void leave(struct jt_writer *writer)
{
    pthread_mutex_unlock(&writer->lock);
}

int jt_writer_take(struct jt_writer *writer, const void **bytes, size_t *size)
{
    struct jt_wire emptied = writer->taken;

    emptied.at = 0;
    pthread_mutex_lock(&writer->lock);
    end_chunks(writer);

    bool failed = writer->waiting.failed || writer->arena.exhausted;

    writer->taken = writer->waiting;
    writer->waiting = emptied;
    leave(writer);

    *bytes = writer->taken.bytes;
    *size = failed ? 0 : writer->taken.at;
    jt_chunks_seal(writer->taken.bytes, *size);
    return failed ? -ENOMEM : 0;
}

size_t jt_writer_dropped(struct jt_writer *writer)
{
    pthread_mutex_lock(&writer->lock);

    size_t dropped = writer->dropped;

    leave(writer);
    return dropped;
}

/* ---- The first and last chunks -------------------------------------------------------------- */

struct jt_writer *jt_writer_new(const struct jt_description *description,
                                const struct jt_edge *begin, const struct jt_relay *relays)
{
    struct jt_writer *writer = calloc(1, sizeof *writer);
    struct jt_wire payload = {0};

    if (!writer)
        return NULL;
    pthread_mutex_init(&writer->lock, NULL);
    writer->description = description;
    writer->round = 1;
    if (!jt_ticks_init(&writer->ticks, description, &writer->arena)) {
        jt_writer_free(writer);
        return NULL;
    }
    jt_wire_description(&payload, (struct jt_description *)description);
    jt_wire_edge(&payload, (struct jt_edge *)begin, &description->tree);
    for (size_t i = 0; i < description->tree.track_count; i++)
        jt_wire_handover(&payload, description, i, (struct jt_relay *)&relays[i]);
    jt_wire_job(&payload, (struct jt_description *)description);
    /* Twice, as nothing else can be read without it. */
    queue(writer, JT_CHUNK_DESCRIPTION, &payload);
    queue(writer, JT_CHUNK_DESCRIPTION, &payload);
    free(payload.bytes);
    return writer;
}

static void add_whole_chunk(struct jt_writer *writer, uint32_t type, struct jt_wire *payload)
{
    pthread_mutex_lock(&writer->lock);
    end_chunks(writer);
    writer->sequence++;
    queue(writer, type, payload);
    leave(writer);
    free(payload->bytes);
}

void jt_writer_add_limits(struct jt_writer *writer, const struct jt_limits *limits)
{
    struct jt_wire payload = {0};

    jt_wire_limits(&payload, (struct jt_limits *)limits);
    add_whole_chunk(writer, JT_CHUNK_LIMITS, &payload);
}

void jt_writer_add_profile(struct jt_writer *writer, const struct jt_profile *profile)
{
    struct jt_wire whole = {0}, piece = {0};

    jt_wire_profile(&whole, (struct jt_profile *)profile);
    pthread_mutex_lock(&writer->lock);
    end_chunks(writer);
    writer->waiting.failed |= whole.failed;
    for (size_t offset = 0; offset < whole.at; offset += JT_PROFILE_PIECE_BYTES) {
        jt_profile_put_piece(&piece, &whole, offset);
        writer->sequence++;
        queue(writer, JT_CHUNK_PROFILE, &piece);
    }
    leave(writer);
    free(whole.bytes);
    free(piece.bytes);
}

void jt_writer_add_closing(struct jt_writer *writer, const struct jt_closing *closing,
                           const struct jt_stretch *stretch, const struct jt_relay *relays)
{
    struct jt_wire payload = {0};

    jt_wire_closing(&payload, writer->description, (struct jt_closing *)closing,
                    (struct jt_stretch *)stretch, (struct jt_relay *)relays);
    add_whole_chunk(writer, JT_CHUNK_CLOSING, &payload);
}

void jt_writer_free(struct jt_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < STREAM_COUNT; i++)
        free(writer->streams[i].bytes);
    free(writer->waiting.bytes);
    free(writer->taken.bytes);
    jt_arena_free(&writer->arena);
    pthread_mutex_destroy(&writer->lock);
    free(writer);
}

/* ---- Readings ------------------------------------------------------------------------------- */

void jt_writer_add_tick(struct jt_writer *writer, struct jt_tick tick,
                        const struct jt_relay *relays)
{
    jt_ticks_write(&writer->ticks, enter(writer, TICKS), tick, relays);
    leave(writer);
}

void jt_writer_add_level(struct jt_writer *writer, size_t series, int64_t at_ns, double value)
{
    struct jt_wire *wire = enter(writer, LEVELS);

    jt_wire_level(wire, &(struct jt_recorded_level){at_ns, series, value}, &writer->level_ns);
    leave(writer);
}

void jt_writer_add_clocks(struct jt_writer *writer, int64_t at_ns, int64_t unix_ns)
{
    struct jt_wire *wire = enter(writer, CLOCKS);

    jt_wire_put(wire, (uint64_t)at_ns);
    jt_wire_put(wire, (uint64_t)unix_ns);
    leave(writer);
}

void jt_writer_add_gpu_record(struct jt_writer *writer, const struct jt_gpu_record *record)
{
    struct jt_wire *wire = enter(writer, KERNELS);

    jt_wire_gpu_record(wire, (struct jt_gpu_record *)record, &writer->kernel,
                       writer->description->tree.track_count);
    leave(writer);
}

/* ---- Marks ---------------------------------------------------------------------------------- */

static bool is_named(const struct jt_writer *writer, uint32_t region)
{
    return region < writer->region_count && writer->regions[region].name.name;
}

/* Each chunk names the regions that it uses, parents first, so that it stands alone. */
static void tell_name(struct jt_writer *writer, uint32_t number)
{
    if (number == JT_NO_REGION || writer->regions[number].told_in == writer->round)
        return;

    struct region *region = &writer->regions[number];

    region->told_in = writer->round;
    tell_name(writer, region->name.parent);
    jt_wire_put(&writer->streams[MARKS], JT_TAG_NAME);
    jt_wire_name(&writer->streams[MARKS], &number, &region->name);
}

static bool make_room(struct jt_writer *writer, uint32_t region)
{
    while (writer->region_count <= region) {
        struct region *regions =
            jt_arena_grow(&writer->arena, writer->regions, writer->region_count, sizeof *regions);

        if (!regions)
            return false;
        writer->regions = regions;
        writer->region_count++;
    }
    return true;
}

void jt_writer_name_region(struct jt_writer *writer, uint32_t region,
                           const struct jt_region_name *name)
{
    enter(writer, MARKS);
    if (region < JT_RECORDED_REGIONS_MAX && make_room(writer, region) &&
        (name->parent == JT_NO_REGION ||
         (name->parent < region && is_named(writer, name->parent)))) {
        writer->regions[region] =
            (struct region){.name = {jt_arena_copy(&writer->arena, name->name), name->parent,
                                     jt_arena_copy(&writer->arena, name->unit)}};
        tell_name(writer, region);
    }
    leave(writer);
}

void jt_writer_add_weights(struct jt_writer *writer, const struct jt_weights *weights)
{
    struct jt_wire *wire = enter(writer, WEIGHTS);

    jt_wire_weights(wire, (struct jt_weights *)weights, &writer->weights_ns,
                    writer->description->tree.track_count);
    leave(writer);
}

void jt_writer_add_charge(struct jt_writer *writer, const struct jt_charge *charge)
{
    struct jt_wire *wire = enter(writer, MARKS);
    struct jt_charge copy = *charge;

    if (copy.region == JT_NO_REGION || is_named(writer, copy.region)) {
        tell_name(writer, copy.region);
        jt_wire_put(wire, JT_TAG_CHARGE);
        jt_wire_charge(wire, &copy, &writer->charge_ns, writer->description->tree.track_count);
    }
    leave(writer);
}

void jt_writer_add_fitted(struct jt_writer *writer, const struct jt_fitted *fitted)
{
    struct jt_wire *wire = enter(writer, MARKS);

    if (fitted->region == JT_NO_REGION || is_named(writer, fitted->region)) {
        tell_name(writer, fitted->region);
        jt_wire_put(wire, JT_TAG_FITTED);
        jt_wire_fitted(wire, (struct jt_fitted *)fitted, writer->description->tree.track_count);
    }
    leave(writer);
}

void jt_writer_add_event(struct jt_writer *writer, const struct jt_trace_event *event)
{
    struct jt_wire *wire = enter(writer, MARKS);
    struct jt_trace_event copy = *event;

    if (is_named(writer, copy.region) && copy.at_ns >= 0 && copy.at_ns < JT_TIME_LIMIT) {
        tell_name(writer, copy.region);
        jt_wire_put(wire, JT_TAG_EVENT);
        jt_wire_event(wire, &copy, &writer->event);
    }
    leave(writer);
}

void jt_writer_set_trouble(struct jt_writer *writer, unsigned kind, uint64_t count,
                           const char *example)
{
    if (kind >= JT_TROUBLE_KINDS)
        return;
    enter(writer, MARKS);
    snprintf(writer->examples[kind], sizeof writer->examples[kind], "%s", example);
    writer->troubles[kind] = (struct jt_trouble_count){kind, count, writer->examples[kind]};
    writer->new_trouble = true;
    leave(writer);
}
