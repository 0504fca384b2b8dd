#include "library/record/reader.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/model/witness.h"
#include "library/record/plain.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A checksum that fits nonsense is no accident, so it is not passed over as damage is. */
static int refuse_content(const struct jt_reader *reader)
{
    if (reader->arena.exhausted || reader->chunk_arena.exhausted)
        return jt_fail_memory();
    return jt_fail(-EBADMSG, "%.400s is malformed: the chunk before byte %lld breaks the format",
                   reader->scanner.name, (long long)reader->scanner.offset);
}

static struct jt_wire wire_for(const struct jt_chunk *chunk, struct jt_arena *arena)
{
    return (struct jt_wire){.bytes = chunk->payload, .size = chunk->size, .arena = arena};
}

/* ---- Opening -------------------------------------------------------------------------------- */

static int refuse_path(const char *path, int status)
{
    return jt_fail(status, "cannot read %.400s: %s", path, jt_status_text(status));
}

static int open_file(struct jt_reader *reader, const char *path)
{
    struct jt_scanner *scanner = &reader->scanner;
    struct stat file;

    scanner->name = jt_arena_copy(&reader->arena, path);
    if (!scanner->name)
        return jt_fail_memory();
    scanner->fd = jt_open_for_reading(scanner->name);
    if (scanner->fd < 0)
        return refuse_path(scanner->name, scanner->fd);
    if (fstat(scanner->fd, &file) < 0)
        return refuse_path(scanner->name, -errno);
    if (!S_ISREG(file.st_mode))
        return jt_fail(-EINVAL, "cannot read %.400s: a recording must be a regular file",
                       scanner->name);
    reader->file_size = file.st_size;
    return jt_scanner_rewind(scanner);
}

/* Gives every input the copy that the ticks move. */
static void connect_inputs(struct jt_reader *reader)
{
    const struct jt_description *description = &reader->description;
    const struct jt_tree *tree = &description->tree;

    for (size_t i = 0; i < description->input_count; i++)
        ((struct jt_input *)description->inputs)[i].accumulator = &reader->ticks.trails[i].copy;
    for (size_t i = 0, input = 0; i < tree->track_count; input += tree->tracks[i++].channel_count)
        if (tree->tracks[i].needed)
            reader->relays[i].best = description->inputs[input];
}

static int read_description(struct jt_reader *reader, const struct jt_chunk *chunk)
{
    struct jt_arena *arena = &reader->arena;
    struct jt_wire wire = wire_for(chunk, arena);
    const struct jt_tree *tree = &reader->description.tree;

    jt_wire_description(&wire, &reader->description);
    if (wire.failed)
        return refuse_content(reader);

    jt_witness_find_parts(&reader->description.tree, arena);

    void *stretch_memory = jt_arena_alloc(arena, jt_stretch_size(tree));

    reader->relays = jt_arena_alloc(arena, tree->track_count * sizeof *reader->relays);
    reader->charge_floats = jt_arena_alloc(arena, 2 * tree->track_count * sizeof(float));
    if (!jt_ticks_init(&reader->ticks, &reader->description, arena))
        return jt_fail_memory();
    jt_stretch_init(&reader->whole, tree, stretch_memory);
    connect_inputs(reader);
    jt_wire_edge(&wire, &reader->whole.begin, tree);
    for (size_t i = 0; i < tree->track_count; i++)
        jt_wire_handover(&wire, &reader->description, i, &reader->relays[i]);
    jt_wire_job(&wire, &reader->description);
    jt_wire_require(&wire, reader->whole.begin.at_ns == reader->description.begin_ns);
    return wire.failed ? refuse_content(reader) : 0;
}

int jt_reader_open(struct jt_reader *reader, const char *path)
{
    struct jt_chunk chunk = {0};

    *reader = (struct jt_reader){.scanner.fd = -1};

    int status = open_file(reader, path);

    if (status == 0)
        status = jt_scanner_next(&reader->scanner, &chunk);
    if (status < 0)
        return status;
    if (status == 0 || chunk.type != JT_CHUNK_DESCRIPTION)
        return jt_fail(-EBADMSG, "%.400s cannot be read: its description of the sensors is %s",
                       reader->scanner.name, status ? "damaged" : "cut short or damaged");
    return read_description(reader, &chunk);
}

void jt_reader_close(struct jt_reader *reader)
{
    if (reader->scanner.fd >= 0)
        close(reader->scanner.fd);
    jt_scanner_free(&reader->scanner);
    free(reader->profile_bytes.bytes);
    jt_arena_free(&reader->chunk_arena);
    jt_arena_free(&reader->arena);
}

/* ---- Marks ---------------------------------------------------------------------------------- */

static bool is_named(const struct jt_reader *reader, uint32_t region)
{
    return region < reader->region_count && reader->regions[region].name;
}

/* Returns whether it told anything new. */
static bool read_name(struct jt_reader *reader, uint32_t *region)
{
    struct jt_region_name name = {0};

    jt_wire_name(&reader->wire, region, &name);
    if (!jt_wire_require(&reader->wire,
                         name.parent == JT_NO_REGION || is_named(reader, name.parent)))
        return false;
    for (; reader->region_count <= *region; reader->region_count++) {
        struct jt_region_name *regions =
            jt_arena_grow(&reader->arena, reader->regions, reader->region_count, sizeof *regions);

        if (!regions)
            return jt_wire_require(&reader->wire, false);
        reader->regions = regions;
    }

    struct jt_region_name *known = &reader->regions[*region];

    if (known->name && (known->unit || !name.unit))
        return false;
    if (!known->name)
        *known =
            (struct jt_region_name){jt_arena_copy(&reader->arena, name.name), name.parent, NULL};
    known->unit = jt_arena_copy(&reader->arena, name.unit);
    return jt_wire_require(&reader->wire, !reader->arena.exhausted);
}

/* JT_RECORD_END here means that there is nothing to pass on. */
static enum jt_record_kind read_mark(struct jt_reader *reader, union jt_record *record)
{
    struct jt_wire *wire = &reader->wire;
    size_t track_count = reader->description.tree.track_count;

    *record = (union jt_record){0};
    switch (jt_wire_get(wire)) {
    case JT_TAG_NAME:
        return read_name(reader, &record->region) ? JT_RECORD_NAME : JT_RECORD_END;
    case JT_TAG_CHARGE:
        record->charge = (struct jt_charge){.joules = reader->charge_floats,
                                            .plus_minus = reader->charge_floats + track_count};
        jt_wire_charge(wire, &record->charge, &reader->previous_ns, track_count);
        jt_wire_require(wire, record->charge.region == JT_NO_REGION ||
                                  is_named(reader, record->charge.region));
        return JT_RECORD_CHARGE;
    case JT_TAG_EVENT:
        jt_wire_event(wire, &record->event, &reader->previous_event);
        jt_wire_require(wire, is_named(reader, record->event.region));
        return JT_RECORD_EVENT;
    case JT_TAG_TROUBLE:
        jt_wire_trouble(wire, &record->trouble);
        return JT_RECORD_TROUBLE;
    case JT_TAG_FITTED:
        record->fitted = (struct jt_fitted){0};
        jt_wire_fitted(wire, &record->fitted, track_count);
        return JT_RECORD_FITTED;
    default:
        jt_wire_require(wire, false);
        return JT_RECORD_END;
    }
}

/* ---- Chunks --------------------------------------------------------------------------------- */

static void read_closing(struct jt_reader *reader)
{
    struct jt_wire *wire = &reader->wire;

    wire->arena = &reader->arena;
    jt_wire_closing(wire, &reader->description, &reader->closing, &reader->whole, reader->relays);
    jt_wire_require(wire, reader->whole.end.at_ns >= reader->whole.begin.at_ns);
    wire->at = wire->size;
    reader->closed = true;
}

static void read_limits(struct jt_reader *reader)
{
    reader->wire.arena = &reader->arena;
    jt_wire_limits(&reader->wire, &reader->limits);
    reader->wire.at = reader->wire.size;
}

/* Returns 1 if there was another, 0 at the end, or a failure. */
static int next_chunk(struct jt_reader *reader)
{
    struct jt_chunk chunk;
    int status = reader->closed ? 0 : jt_scanner_next(&reader->scanner, &chunk);

    if (status <= 0)
        return status;
    /* The description's copy, or anything else that came before. */
    if (chunk.sequence <= reader->sequence)
        return 1;
    reader->lost_stretches += chunk.sequence != reader->sequence + 1;
    reader->sequence = chunk.sequence;
    reader->type = chunk.type;
    reader->previous_ns = 0;
    reader->previous_event = (struct jt_trace_event){0};
    reader->previous_kernel = (struct jt_kernel){0};
    jt_arena_free(&reader->chunk_arena);
    reader->wire = wire_for(&chunk, &reader->chunk_arena);
    if (chunk.type == JT_CHUNK_TICKS && chunk.size > 0)
        jt_ticks_restart(&reader->ticks);
    if (chunk.type == JT_CHUNK_LIMITS)
        read_limits(reader);
    if (chunk.type == JT_CHUNK_CLOSING)
        read_closing(reader);
    return 1;
}

static enum jt_record_kind read_record(struct jt_reader *reader, union jt_record *record)
{
    struct jt_wire *wire = &reader->wire;

    switch (reader->type) {
    case JT_CHUNK_TICKS:
        jt_ticks_read(&reader->ticks, wire, reader->relays);
        return JT_RECORD_TICK;
    case JT_CHUNK_LEVELS:
        record->level = (struct jt_recorded_level){0};
        jt_wire_level(wire, &record->level, &reader->previous_ns);
        jt_wire_require(wire, record->level.series < reader->description.series_count);
        return JT_RECORD_LEVEL;
    case JT_CHUNK_MARKS:
        return read_mark(reader, record);
    case JT_CHUNK_WEIGHTS:
        if (!reader->wants_weights)
            break;
        jt_arena_free(&reader->chunk_arena);
        record->weights = (struct jt_weights){0};
        jt_wire_weights(wire, &record->weights, &reader->previous_ns,
                        reader->description.tree.track_count);
        return JT_RECORD_WEIGHTS;
    case JT_CHUNK_KERNELS:
        record->gpu = (struct jt_gpu_record){0};
        jt_wire_gpu_record(wire, &record->gpu, &reader->previous_kernel,
                           reader->description.tree.track_count);
        return JT_RECORD_GPU;
    case JT_CHUNK_PROFILE:
        reader->profile = jt_profile_take_piece(&reader->profile_bytes, wire, &reader->arena);
        return JT_RECORD_END;
    default:
        break;
    }
    wire->at = wire->size;
    return JT_RECORD_END;
}

int jt_reader_next(struct jt_reader *reader, union jt_record *record)
{
    for (;;) {
        enum jt_record_kind kind = JT_RECORD_END;
        int status = 1;

        if (reader->wire.at < reader->wire.size)
            kind = read_record(reader, record);
        else
            status = next_chunk(reader);
        if (JT_UNLIKELY(reader->wire.failed))
            return refuse_content(reader);
        if (status <= 0)
            return status;
        if (kind != JT_RECORD_END)
            return (int)kind;
    }
}

int jt_reader_skim(struct jt_reader *reader)
{
    int status;

    while ((status = next_chunk(reader)) > 0)
        if (reader->wire.failed)
            return refuse_content(reader);
    return status;
}
