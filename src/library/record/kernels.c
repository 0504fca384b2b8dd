#include "library/record/kernels.h"

#include "library/model/results.h"

#include <math.h>

static void wire_name(struct jt_wire *wire, struct jt_gpu_name *name)
{
    JT_WIRE_FIELD(wire, name->view, JT_GPU_VIEWS - 1);
    JT_WIRE_FIELD(wire, name->number, JT_GPU_NAME_COUNT - 1);
    JT_WIRE_FIELD(wire, name->parent, JT_GPU_NAME_COUNT - 1);
    jt_wire_text(wire, &name->text);
    if (jt_wire_require(wire, name->number >= JT_GPU_FIRST_NAME && name->parent < name->number))
        jt_wire_require(wire, strlen(name->text) <= JT_GPU_NAME_MAX);
}

static void wire_kernel(struct jt_wire *wire, struct jt_kernel *kernel, struct jt_kernel *previous,
                        size_t track_count)
{
    bool moved = kernel->track != previous->track || kernel->pid != previous->pid ||
                 kernel->stream != previous->stream;

    if (jt_wire_reads(wire))
        *kernel = *previous;
    if (jt_wire_number(wire, moved, true)) {
        JT_WIRE_FIELD(wire, kernel->track, UINT16_MAX);
        JT_WIRE_FIELD(wire, kernel->pid, INT32_MAX);
        JT_WIRE_FIELD(wire, kernel->stream, UINT32_MAX);
    }
    jt_wire_time_near(wire, &kernel->from_ns, previous->to_ns);
    jt_wire_time_near(wire, &kernel->to_ns, kernel->from_ns);
    jt_wire_require(wire, kernel->track < track_count && kernel->from_ns <= kernel->to_ns);
    for (size_t view = 0; view < JT_GPU_VIEWS; view++) {
        JT_WIRE_FIELD(wire, kernel->names[view], JT_GPU_NAME_COUNT - 1);
        jt_wire_require(wire, kernel->names[view] != JT_GPU_ROOT);
    }
    *previous = *kernel;
}

static void wire_figure(struct jt_wire *wire, struct jt_fit_figure *figure)
{
    jt_wire_double(wire, &figure->joules);
    jt_wire_double(wire, &figure->plus_minus);
    JT_WIRE_FIELD(wire, figure->separation, JT_UNSTEADY_POWER);
    jt_wire_require(wire, isnan(figure->joules) ||
                              (fabs(figure->joules) < 1e30 && fabs(figure->plus_minus) < 1e30));
}

static void wire_seconds(struct jt_wire *wire, double *seconds)
{
    jt_wire_double(wire, seconds);
    jt_wire_require(wire, *seconds >= 0 && *seconds < 1e15);
}

static bool is_shallow(const struct jt_gpu_parts *parts, uint32_t number)
{
    for (int depth = 0; number != JT_GPU_ROOT; number = parts->list[number].parent)
        if (++depth > JT_GPU_DEPTH_MAX)
            return false;
    return true;
}

static void wire_parts(struct jt_wire *wire, struct jt_gpu_parts *parts)
{
    JT_WIRE_ARRAY(wire, parts->list, parts->count, JT_GPU_NAME_COUNT);
    jt_wire_require(wire, parts->count >= JT_GPU_FIRST_NAME);
    for (uint32_t i = 0; i < parts->count && !wire->failed; i++) {
        struct jt_gpu_part *part = &parts->list[i];

        if (i >= JT_GPU_FIRST_NAME) {
            jt_wire_text(wire, &part->name);
            JT_WIRE_FIELD(wire, part->parent, i - 1);
        }
        JT_WIRE_FIELD(wire, part->group, i);
        jt_wire_u64(wire, &part->launches);
        wire_seconds(wire, &part->seconds);
        wire_figure(wire, &part->own);
        wire_figure(wire, &part->whole);
        jt_wire_double(wire, &part->group_share);
        jt_wire_require(wire, is_shallow(parts, i));
    }
}

static void wire_result(struct jt_wire *wire, struct jt_gpu_work *work)
{
    JT_WIRE_FIELD(wire, work->gpu_count, UINT16_MAX);
    JT_WIRE_FIELD(wire, work->flags, JT_ALL_FLAGS);
    wire_seconds(wire, &work->idle_seconds);
    for (size_t view = 0; view < JT_GPU_VIEWS; view++)
        wire_parts(wire, &work->views[view]);
}

void jt_wire_gpu_record(struct jt_wire *wire, struct jt_gpu_record *record,
                        struct jt_kernel *previous, size_t track_count)
{
    JT_WIRE_FIELD(wire, record->tag, JT_GPU_RESULT);
    if (record->tag == JT_GPU_NAME) {
        wire_name(wire, &record->name);
    } else if (record->tag == JT_GPU_KERNEL) {
        wire_kernel(wire, &record->kernel, previous, track_count);
    } else if (record->tag == JT_GPU_RESULT) {
        wire_result(wire, &record->result);
    } else if (jt_wire_require(wire, record->tag == JT_GPU_TROUBLE)) {
        JT_WIRE_FIELD(wire, record->trouble.kind, JT_GPU_TROUBLES - 1);
        jt_wire_u64(wire, &record->trouble.count);
        jt_wire_text(wire, &record->trouble.reason);
    }
}
