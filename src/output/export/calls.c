#include "output/export/calls.h"

#include "library/base/error.h"

/* Far more than markers allow. Only damage leads there. */
#define DEPTH_MOST 1024U

struct open_call {
    int64_t begin_ns;
    uint32_t region;
};

struct stack {
    struct open_call *calls;
    unsigned depth;
    size_t room;
};

struct lane {
    int32_t pid, tid;
    size_t thread;
    int64_t latest_ns;
    struct stack open;
    struct stack inherited; /* the calls that were open when the window began */
    bool in_window;
    uint64_t call_count, calls_left;
};

struct jt_lanes {
    struct lane **list; /* in order of process and thread */
    size_t count;
};

static bool precedes(const struct lane *lane, const struct jt_trace_event *event)
{
    return lane->pid != event->pid ? lane->pid < event->pid : lane->tid < event->tid;
}

/* NULL for a thread that the scan did not see, or if memory runs out. */
static struct lane *lane_of(const struct jt_calls *calls, const struct jt_trace_event *event)
{
    struct jt_arena *arena = calls->pass.export->arena;
    struct jt_lanes *lanes = calls->pass.export->lanes;
    size_t low = 0;

    for (size_t high = lanes->count; low < high;) {
        size_t middle = (low + high) / 2;

        if (precedes(lanes->list[middle], event))
            low = middle + 1;
        else
            high = middle;
    }
    if (low < lanes->count && lanes->list[low]->pid == event->pid &&
        lanes->list[low]->tid == event->tid)
        return lanes->list[low];
    if (calls->sink.edge)
        return NULL;

    struct lane *lane = jt_arena_alloc(arena, sizeof *lane);
    if (!lane || !JT_APPEND(arena, lanes->list, lanes->count, lane))
        return NULL;
    memmove(lanes->list + low + 1, lanes->list + low, (lanes->count - 1 - low) * sizeof(void *));
    lane->pid = event->pid;
    lane->tid = event->tid;
    return lanes->list[low] = lane;
}

static int push(struct jt_arena *arena, struct stack *stack, struct open_call call)
{
    if (stack->depth == stack->room && !JT_APPEND(arena, stack->calls, stack->room, call))
        return jt_fail_memory();
    stack->calls[stack->depth++] = call;
    return 0;
}

/* An edge of the lane's innermost call. */
static int tell(const struct jt_calls *calls, const struct lane *lane, bool begins, bool cut)
{
    const struct open_call *call = &lane->open.calls[lane->open.depth - 1];
    int64_t from_ns = calls->pass.export->from_ns;
    struct jt_call_edge edge = {.at_ns = lane->latest_ns,
                                .begin_ns = JT_MAX(call->begin_ns, from_ns),
                                .thread = lane->thread,
                                .region = call->region,
                                .depth = lane->open.depth - 1,
                                .begins = begins,
                                .cut = cut || call->begin_ns < from_ns};

    return calls->sink.edge ? calls->sink.edge(calls->sink.context, &edge) : 0;
}

static int begin_call(const struct jt_calls *calls, struct lane *lane, struct open_call call)
{
    if (!calls->sink.edge)
        lane->call_count += lane->in_window;
    else if (lane->calls_left)
        lane->calls_left--;
    else
        return 0;

    int status = push(calls->pass.export->arena, &lane->open, call);

    return status < 0 ? status : tell(calls, lane, true, false);
}

static int end_calls(const struct jt_calls *calls, struct lane *lane, unsigned depth, bool cut)
{
    int status = 0;

    for (; status == 0 && lane->open.depth > depth; lane->open.depth--)
        status = tell(calls, lane, false, cut);
    return status;
}

static int enter_window(const struct jt_calls *calls, struct lane *lane)
{
    int status = 0;

    if (lane->in_window)
        return 0;
    lane->in_window = true;
    lane->call_count = lane->open.depth;
    for (unsigned i = 0; status == 0 && i < lane->open.depth; i++)
        status = push(calls->pass.export->arena, &lane->inherited, lane->open.calls[i]);
    return status;
}

/* Whether one is the other, or its ancestor. A parent's number is lower than its children's. */
static bool are_in_line(const struct jt_export *export, uint32_t a, uint32_t b)
{
    uint32_t elder = JT_MIN(a, b), region = JT_MAX(a, b);

    while (region != JT_NO_REGION && region > elder && export->regions[region].name)
        region = export->regions[region].parent;
    return region == elder;
}

static int apply(const struct jt_calls *calls, struct lane *lane,
                 const struct jt_trace_event *event)
{
    const struct open_call *open = lane->open.calls;
    unsigned depth = lane->open.depth;
    int status;

    lane->latest_ns = JT_MAX(lane->latest_ns, event->at_ns);
    if (!event->begins) {
        while (depth > 0 && open[depth - 1].region != event->region)
            depth--;
        if (depth == 0)
            return 0;
        status = end_calls(calls, lane, depth, true);
        return status < 0 ? status : end_calls(calls, lane, depth - 1, false);
    }

    /* A call is of a descendant of the one around it or, in a recursion, of an ancestor. */
    while (depth > 0 && !are_in_line(calls->pass.export, event->region, open[depth - 1].region))
        depth--;
    status = end_calls(calls, lane, JT_MIN(depth, DEPTH_MOST - 1), true);
    return status < 0 ? status
                      : begin_call(calls, lane, (struct open_call){lane->latest_ns, event->region});
}

static int finish(const struct jt_calls *calls)
{
    const struct jt_export *export = calls->pass.export;
    int status = 0;

    for (size_t i = 0; status == 0 && i < export->lanes->count; i++) {
        struct lane *lane = export->lanes->list[i];

        lane->latest_ns = export->to_ns;
        status = enter_window(calls, lane);
        if (status == 0)
            status = end_calls(calls, lane, 0, true);
    }
    return status;
}

int jt_calls_advance(struct jt_calls *calls)
{
    struct jt_item item;
    int status = jt_pass_next(&calls->pass, &item);

    if (status <= 0)
        return status < 0 ? status : finish(calls);

    bool early = item.trace.at_ns < calls->pass.export->from_ns;
    struct lane *lane = lane_of(calls, &item.trace);

    calls->at_ns = item.trace.at_ns;
    if (!lane || (early && lane->in_window))
        return 1;
    status = early ? 0 : enter_window(calls, lane);
    if (status == 0)
        status = apply(calls, lane, &item.trace);
    return status < 0 ? status : 1;
}

int jt_calls_open(struct jt_calls *calls, const struct jt_export *export, const char *task,
                  struct jt_call_sink sink)
{
    *calls = (struct jt_calls){.sink = sink};

    int status = jt_pass_open(&calls->pass, export, task, JT_TRACE);

    for (size_t i = 0; i < export->lanes->count; i++) {
        struct lane *lane = export->lanes->list[i];

        lane->latest_ns = export->from_ns;
        lane->calls_left = lane->call_count;
        for (unsigned j = 0; status == 0 && j < lane->inherited.depth; j++)
            status = begin_call(calls, lane, lane->inherited.calls[j]);
    }
    return status;
}

void jt_calls_close(struct jt_calls *calls)
{
    jt_pass_close(&calls->pass);
}

static int walk_all(const struct jt_export *export, const char *task, struct jt_call_sink sink)
{
    struct jt_calls calls;
    int status = jt_calls_open(&calls, export, task, sink);

    while (status >= 0 && (status = jt_calls_advance(&calls)) > 0)
        continue;
    jt_calls_close(&calls);
    return status;
}

int jt_calls_write(const struct jt_export *export, struct jt_call_sink sink)
{
    return export->thread_count ? walk_all(export, "writing calls", sink) : 0;
}

int jt_calls_scan(struct jt_export *export)
{
    struct jt_lanes *lanes = export->lanes = jt_arena_alloc(export->arena, sizeof *lanes);
    int status =
        lanes ? walk_all(export, "reading calls", (struct jt_call_sink){0}) : jt_fail_memory();

    if (status < 0 || !lanes)
        return status;
    export->threads = jt_arena_alloc(export->arena, lanes->count * sizeof *export->threads);
    for (size_t i = 0; export->threads && i < lanes->count; i++) {
        struct lane *lane = lanes->list[i];

        if (!lane->call_count)
            continue;
        lane->thread = export->thread_count++;
        export->threads[lane->thread] =
            (struct jt_export_thread){lane->pid, lane->tid, 2 * lane->call_count};
    }
    return 0;
}
