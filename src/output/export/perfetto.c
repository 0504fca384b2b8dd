/* Perfetto's protobuf trace: track descriptors, then track events. */
#include "output/export/formats.h"
#include "output/export/tracks.h"

#include "analysis/numbering.h"
#include "library/base/error.h"
#include "library/base/text.h"

#include <math.h>

/* Numbers from protos/perfetto/trace/ in Perfetto's source. */
enum {
    TRACE_PACKET = 1,

    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE_ID = 10,
    PACKET_TRACK_EVENT = 11,
    PACKET_TRACK_DESCRIPTOR = 60,

    TRACK_UUID = 1,
    TRACK_NAME = 2,
    TRACK_PROCESS = 3,
    TRACK_THREAD = 4,
    TRACK_PARENT_UUID = 5,
    TRACK_COUNTER = 8,
    TRACK_CHILD_ORDERING = 11,
    TRACK_SIBLING_ORDER_RANK = 12,
    TRACK_DESCRIPTION = 14,
    ORDERING_EXPLICIT = 3,

    COUNTER_UNIT_NAME = 6,
    COUNTER_Y_AXIS_SHARE_KEY = 7,
    PROCESS_PID = 1,
    PROCESS_NAME = 6,
    THREAD_PID = 1,
    THREAD_TID = 2,

    EVENT_ANNOTATIONS = 4,
    EVENT_TYPE = 9,
    EVENT_TRACK_UUID = 11,
    EVENT_NAME = 23,
    EVENT_DOUBLE_VALUE = 44,
    TYPE_SLICE_BEGIN = 1,
    TYPE_SLICE_END = 2,
    TYPE_COUNTER = 4,

    ANNOTATION_STRING_VALUE = 6,
    ANNOTATION_NAME = 10,

    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
};

/* A track's uuid is its recording's number, its kind and its index. */
enum track_kind {
    COUNTER_TRACK = 1,
    GAP_TRACK,
    THREAD_TRACK,
    PROCESS_TRACK,
    GROUP_TRACK,
    ROOT_TRACK,
    RUN_TRACK,
    STREAM_TRACK,
    TRACK_KINDS
};

enum {
    TEXT_MOST_BYTES = 4000,
    /* A packet has three long texts at most, or the run's annotations. */
    NOTES_MOST = 32,
    PACKET_MOST_BYTES = (NOTES_MOST + 8) * (TEXT_MOST_BYTES + 64),
};

struct counter_state {
    double value;
    bool has_value, in_gap, has_gap_track;
};

struct perfetto {
    const struct jt_tracks *tracks; /* of the recording at hand */
    uint64_t recording;             /* its number in a job, from 1 */
    struct jt_stage *stage;
    struct counter_state *states;
    unsigned char *packet, *end;
};

/* ---- Protobuf ------------------------------------------------------------------------------- */

static void put_varint(struct perfetto *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out->end++ = (unsigned char)(value | 0x80);
    *out->end++ = (unsigned char)value;
}

static void put_number(struct perfetto *out, unsigned field, uint64_t value)
{
    put_varint(out, field << 3 | WIRE_VARINT);
    put_varint(out, value);
}

static void put_double(struct perfetto *out, unsigned field, double value)
{
    uint64_t bits;

    memcpy(&bits, &value, sizeof bits);
    put_varint(out, field << 3 | WIRE_FIXED64);
    for (size_t i = 0; i < sizeof bits; i++, bits >>= 8)
        *out->end++ = (unsigned char)bits;
}

static void put_text(struct perfetto *out, unsigned field, const char *text)
{
    size_t length = strnlen(text, TEXT_MOST_BYTES);

    while ((text[length] & 0xc0) == 0x80) /* not in the middle of a character */
        length--;
    put_varint(out, field << 3 | WIRE_BYTES);
    put_varint(out, length);
    out->end = mempcpy(out->end, text, length);
}

/* Leaves one byte for the length, which is enough for most. Returns where the content begins. */
static unsigned char *begin_message(struct perfetto *out, unsigned field)
{
    put_varint(out, field << 3 | WIRE_BYTES);
    return ++out->end;
}

static void end_message(struct perfetto *out, unsigned char *content)
{
    size_t length = (size_t)(out->end - content), more = 0;

    for (size_t rest = length >> 7; rest; rest >>= 7)
        more++;
    if (more)
        memmove(content + more, content, length);
    out->end = content - 1;
    put_varint(out, length);
    out->end += length;
}

/* ---- Packets -------------------------------------------------------------------------------- */

static uint64_t uuid(const struct perfetto *out, enum track_kind kind, size_t index)
{
    return (out->recording << 40) + (uint64_t)index * TRACK_KINDS + kind;
}

static void begin_packet(struct perfetto *out)
{
    out->end = out->packet;
    begin_message(out, TRACE_PACKET);
    put_number(out, PACKET_SEQUENCE_ID, 1);
}

/* `content` is that of the packet's one message. */
static int end_packet(struct perfetto *out, unsigned char *content)
{
    end_message(out, content);
    end_message(out, out->packet + 2);
    fwrite_unlocked(out->packet, 1, (size_t)(out->end - out->packet), out->stage->stream);
    return jt_stage_check(out->stage);
}

static unsigned char *begin_track(struct perfetto *out, uint64_t track)
{
    begin_packet(out);

    unsigned char *content = begin_message(out, PACKET_TRACK_DESCRIPTOR);

    put_number(out, TRACK_UUID, track);
    return content;
}

static unsigned char *begin_child_track(struct perfetto *out, uint64_t track, const char *name,
                                        uint64_t parent, size_t rank)
{
    unsigned char *content = begin_track(out, track);

    put_text(out, TRACK_NAME, name);
    if (parent)
        put_number(out, TRACK_PARENT_UUID, parent);
    put_number(out, TRACK_SIBLING_ORDER_RANK, rank);
    return content;
}

static unsigned char *begin_event(struct perfetto *out, uint64_t track, unsigned type,
                                  int64_t at_ns)
{
    begin_packet(out);
    put_number(out, PACKET_TIMESTAMP, (uint64_t)at_ns);

    unsigned char *content = begin_message(out, PACKET_TRACK_EVENT);

    put_number(out, EVENT_TYPE, type);
    put_number(out, EVENT_TRACK_UUID, track);
    return content;
}

/* Without a name, it is the slice's end. */
static int put_slice_edge(struct perfetto *out, uint64_t track, int64_t at_ns, const char *name)
{
    unsigned char *event = begin_event(out, track, name ? TYPE_SLICE_BEGIN : TYPE_SLICE_END, at_ns);

    if (name)
        put_text(out, EVENT_NAME, name);
    return end_packet(out, event);
}

static void annotate(struct perfetto *out, const char *name, const char *value)
{
    unsigned char *annotation = begin_message(out, EVENT_ANNOTATIONS);

    put_text(out, ANNOTATION_NAME, name);
    put_text(out, ANNOTATION_STRING_VALUE, value);
    end_message(out, annotation);
}

/* ---- Tracks: a failure to write them is found at the next check ----------------------------- */

static void describe_group(struct perfetto *out, uint64_t track, const char *name, uint64_t parent,
                           size_t rank)
{
    unsigned char *content = begin_child_track(out, track, name, parent, rank);

    put_number(out, TRACK_CHILD_ORDERING, ORDERING_EXPLICIT);
    end_packet(out, content);
}

static void describe_counter(struct perfetto *out, size_t index)
{
    const struct jt_counter_track *counter = &out->tracks->counters[index];
    uint64_t group = uuid(out, GROUP_TRACK, counter->group);

    if (index == 0 || counter[-1].group != counter->group)
        describe_group(out, group, out->tracks->group_names[counter->group],
                       uuid(out, ROOT_TRACK, 0), 1 + (size_t)counter->group);

    unsigned char *track =
        begin_child_track(out, uuid(out, COUNTER_TRACK, index), counter->name, group, 2 * index);

    put_text(out, TRACK_DESCRIPTION, counter->about);

    unsigned char *details = begin_message(out, TRACK_COUNTER);

    put_text(out, COUNTER_UNIT_NAME, counter->unit);
    if (counter->group != JT_GROUP_CHANNELS)
        put_text(out, COUNTER_Y_AXIS_SHARE_KEY, "power");
    end_message(out, details);
    end_packet(out, track);
}

/* Perfetto would take equal ids on different nodes for one thread, so a job's are plain tracks. */
static void describe_job_thread(struct perfetto *out, size_t index)
{
    const struct jt_export *export = out->tracks->export;
    const struct jt_export_thread *thread = &export->threads[index];
    const char *name = jt_text(export->arena, "process %d, thread %d", thread->pid, thread->tid);

    end_packet(out, begin_child_track(out, uuid(out, THREAD_TRACK, index), name,
                                      uuid(out, ROOT_TRACK, 0), 1 + JT_GROUPS + index));
}

static void describe_thread(struct perfetto *out, size_t index)
{
    const struct jt_export *export = out->tracks->export;
    const struct jt_export_thread *thread = &export->threads[index];
    unsigned char *track, *details;

    if (index == 0 || thread[-1].pid != thread->pid) {
        track = begin_track(out, uuid(out, PROCESS_TRACK, index));
        details = begin_message(out, TRACK_PROCESS);
        put_number(out, PROCESS_PID, (uint64_t)thread->pid);
        if (thread->pid == export->description->pid)
            put_text(out, PROCESS_NAME, export->command);
        end_message(out, details);
        end_packet(out, track);
    }
    track = begin_track(out, uuid(out, THREAD_TRACK, index));
    details = begin_message(out, TRACK_THREAD);
    put_number(out, THREAD_PID, (uint64_t)thread->pid);
    put_number(out, THREAD_TID, (uint64_t)thread->tid);
    end_message(out, details);
    end_packet(out, track);
}

/* One slice over the whole window, which shows the result and its caveats. */
static int describe_run(struct perfetto *out, const struct jt_export *export)
{
    uint64_t root = uuid(out, ROOT_TRACK, 0), track = uuid(out, RUN_TRACK, 0);
    uint64_t job = uuid(&(struct perfetto){0}, ROOT_TRACK, 0);

    if (export->title)
        describe_group(out, root, export->title, job, out->recording);
    else
        describe_group(out, root, jt_text(export->arena, "Energy of %s", export->host), 0, 0);
    end_packet(out, begin_child_track(out, track, export->job ? "Job" : "Run", root, 0));

    unsigned char *event = begin_event(out, track, TYPE_SLICE_BEGIN, export->from_ns);

    put_text(out, EVENT_NAME, jt_result_words(export));
    annotate(out, "command", export->command);
    for (size_t i = 0; i < export->note_count && i < NOTES_MOST; i++)
        annotate(out, jt_text(export->arena, "note %zu", i + 1), export->notes[i]);
    end_packet(out, event);
    return put_slice_edge(out, track, export->to_ns, NULL);
}

/* ---- Events --------------------------------------------------------------------------------- */

/* A counter cannot be unknown: it keeps its value, and a slice under it says not to believe that.
 */
static int mark_gap(struct perfetto *out, size_t index, int64_t at_ns, bool in_gap)
{
    const struct jt_counter_track *counter = &out->tracks->counters[index];
    struct counter_state *state = &out->states[index];
    uint64_t track = uuid(out, GAP_TRACK, index);

    if (state->in_gap == in_gap)
        return 0;
    if (!state->has_gap_track) {
        const char *name = jt_text(out->tracks->export->arena, "%s: gaps", counter->name);

        end_packet(out, begin_child_track(out, track, name, uuid(out, GROUP_TRACK, counter->group),
                                          2 * index + 1));
    }
    state->has_gap_track = true;
    state->in_gap = in_gap;
    return put_slice_edge(out, track, at_ns, in_gap ? "not measured" : NULL);
}

static int put_value(void *context, const struct jt_value *value)
{
    struct perfetto *out = context;
    struct counter_state *state = &out->states[value->counter];
    bool closing = value->from_ns == out->tracks->export->to_ns, known = !isnan(value->value);
    int64_t at_ns = out->tracks->counters[value->counter].is_gauge ? value->to_ns : value->from_ns;
    int status = mark_gap(out, value->counter, at_ns, !known && !closing);

    if (status < 0 || !known || (state->has_value && state->value == value->value && !closing))
        return status;
    state->value = value->value;
    state->has_value = true;

    unsigned char *event =
        begin_event(out, uuid(out, COUNTER_TRACK, value->counter), TYPE_COUNTER, at_ns);

    put_double(out, EVENT_DOUBLE_VALUE, value->value);
    return end_packet(out, event);
}

static int put_edge(void *context, const struct jt_call_edge *edge)
{
    struct perfetto *out = context;

    return put_slice_edge(out, uuid(out, THREAD_TRACK, edge->thread), edge->at_ns,
                          edge->begins ? out->tracks->export->regions[edge->region].name : NULL);
}

/* ---- Kernels -------------------------------------------------------------------------------- */

struct stream_tracks {
    struct jt_numbering numbering;
    int64_t *free_ns; /* by number: when its latest kernel ended */
};

/* Slices on one track must nest, so a kernel that overlaps its stream's last gets a further one. */
static int put_kernel(struct perfetto *out, struct stream_tracks *streams,
                      const struct jt_named_kernel *kernel)
{
    const struct jt_export *export = out->tracks->export;
    const struct jt_kernel *run = &kernel->run;
    struct jt_key key = {(uint64_t)run->pid << 32 | run->stream, (uint64_t)run->track << 32};
    uint64_t group = uuid(out, GROUP_TRACK, JT_GROUPS);
    uint32_t number;
    JT_SCRATCH(scratch);

    for (int tries = 0; tries < JT_MOST_RUNNING; tries++, key.low++) {
        if (jt_number_is_new(&streams->numbering, export->arena, key, &streams->free_ns,
                             sizeof *streams->free_ns, &number)) {
            const char *gpu = export->description->tree.tracks[run->track].channels[0]->domain;
            const char *name = jt_text(&scratch, "%s stream %u, process %d", jt_or_empty(gpu),
                                       run->stream, run->pid);

            if (number == 0)
                describe_group(out, group, "GPU streams", uuid(out, ROOT_TRACK, 0), 1 + JT_GROUPS);
            end_packet(out, begin_child_track(out, uuid(out, STREAM_TRACK, number),
                                              jt_text_printable(&scratch, name, true), group,
                                              (size_t)run->track << 16 | (run->stream & 0xffff)));
            streams->free_ns[number] = run->from_ns;
        }
        if (number == JT_NO_NUMBER || streams->free_ns[number] <= run->from_ns)
            break;
    }

    const char *name = jt_text_printable(&scratch, kernel->name, true);

    if (number == JT_NO_NUMBER || scratch.exhausted)
        return jt_fail_memory();
    streams->free_ns[number] = run->to_ns;
    put_slice_edge(out, uuid(out, STREAM_TRACK, number), run->from_ns, name);
    return put_slice_edge(out, uuid(out, STREAM_TRACK, number), run->to_ns, NULL);
}

static int put_kernels(struct perfetto *out, const struct jt_export *export)
{
    struct stream_tracks streams = {0};
    struct jt_pass pass;
    struct jt_item item;
    int status = jt_pass_open(&pass, export, "writing kernels", JT_KERNEL);

    while (status == 0 && (status = jt_pass_next(&pass, &item)) > 0)
        status = put_kernel(out, &streams, &item.kernel);
    jt_pass_close(&pass);
    jt_numbering_free(&streams.numbering);
    return status;
}

/* ---- The trace ------------------------------------------------------------------------------ */

/* The first packet describes the root track. */
static int begins_with_our_track(const struct jt_file_head *head)
{
    return memmem(head->bytes, JT_MIN(head->size, 32), "Energy of ", 10) &&
           memmem(head->bytes, JT_MIN(head->size, 8), "\x50\x01\xe2\x03", 4);
}

static const struct jt_file_kind trace_kind = {"a trace that jouletap exported", ".pftrace", "\n",
                                               .matches = begins_with_our_track};

static int prepare_perfetto(const struct jt_export *export, struct jt_stage *stage)
{
    (void)export;
    return jt_stage_file(stage, &trace_kind, true);
}

static int write_recording(void *context, const struct jt_export *export)
{
    struct perfetto out = *(struct perfetto *)context;
    struct jt_tracks tracks;
    int status = jt_tracks_init(&tracks, export);

    if (status < 0)
        return status;
    ((struct perfetto *)context)->recording++;
    out.tracks = &tracks;
    out.states = jt_arena_alloc(export->arena, tracks.count * sizeof *out.states);
    if (!out.states)
        return jt_fail_memory();
    status = describe_run(&out, export);
    for (size_t i = 0; i < tracks.count; i++)
        describe_counter(&out, i);
    for (size_t i = 0; i < export->thread_count; i++)
        (export->title ? describe_job_thread : describe_thread)(&out, i);
    if (status == 0)
        status = jt_tracks_write(&tracks, &(struct jt_track_sink){&out, put_value, put_edge});
    return status == 0 && export->summary->gpu_work ? put_kernels(&out, export) : status;
}

static int write_perfetto(struct jt_export *export, struct jt_stage *stage)
{
    struct perfetto out = {.stage = stage,
                           .packet = jt_arena_alloc(export->arena, PACKET_MOST_BYTES)};
    int status = out.packet ? jt_stage_open(stage, "") : jt_fail_memory();

    if (out.packet && status == 0 && export->job) {
        status = describe_run(&out, export);
        out.recording++;
    }
    return status < 0 ? status : jt_export_each(export, write_recording, &out);
}

const struct jt_export_format jt_perfetto_format = {
    .name = "perfetto",
    .extensions = {".pftrace", ".perfetto-trace", ".perfetto"},
    .draws_calls = true,
    .prepare = prepare_perfetto,
    .write = write_perfetto,
};
