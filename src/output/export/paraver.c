/*
 * Paraver's three files: events (.prv), their labels (.pcf) and the rows' names (.row).
 * Application 1 has a task for each group of counters, and a thread for each counter, so that one
 * view shows them all. Application 2 has the command's processes and threads. In a job, each
 * recording has tasks of its own in both.
 */
#include "output/export/formats.h"
#include "output/export/sorter.h"
#include "output/export/tracks.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/text.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>

enum {
    TYPE_REGION = 91000000,
    TYPE_POWER = 91000001,
    TYPE_REGION_POWER = 91000002,
    TYPE_FIRST_CHANNEL = 91001001,
    NOT_MEASURED = -1,
    ROWS_MOST = UINT16_MAX - 1, /* Paraver's own limit */
    EVENTS_PER_REPORT = 1 << 16,
};

enum application {
    COUNTERS = 1,
    THREADS,
};

struct paraver_row {
    enum application application;
    unsigned task, thread, node; /* each from 1 */
    unsigned type;
    const char *name;
    const char *task_name; /* in the first row of its task */
    bool ends_task;
};

struct paraver {
    struct jt_export *whole;
    struct jt_stage *stage;
    struct jt_sorter sorter; /* Paraver's cutter and filter need the records in order */
    uint64_t written;
    struct paraver_row *rows;
    size_t row_count;
    unsigned task_counts[THREADS + 1];
    const char **channels; /* their labels, by type */
    size_t channel_count;
    /* The recording at hand. Its rows are its counters', then its threads'. */
    const struct jt_tracks *tracks;
    size_t first_row;
};

/* ---- Rows ----------------------------------------------------------------------------------- */

static const char *titled(const struct paraver *out, const char *name)
{
    return jt_text_join(out->whole->arena, jt_or_empty(out->tracks->export->title), ": ",
                        jt_text(out->whole->arena, "%s", name));
}

/* A `task_name` begins a task. */
static void add_row(struct paraver *out, enum application application, unsigned type,
                    const char *name, const char *task_name)
{
    if (!JT_APPEND(out->whole->arena, out->rows, out->row_count, {.type = 0}))
        return;

    struct paraver_row *row = &out->rows[out->row_count - 1];

    out->task_counts[application] += task_name != NULL;
    *row = (struct paraver_row){.application = application,
                                .task = out->task_counts[application],
                                .thread = task_name ? 1 : row[-1].thread + 1,
                                .node = (unsigned)out->tracks->export->node + 1,
                                .type = type,
                                .name = titled(out, name),
                                .task_name = task_name ? titled(out, task_name) : NULL,
                                .ends_task = true};
    if (!task_name)
        row[-1].ends_task = false;
}

static unsigned type_of(struct paraver *out, const struct jt_counter_track *counter)
{
    struct jt_arena *arena = out->whole->arena;
    size_t i = 0;

    if (counter->group != JT_GROUP_CHANNELS)
        return counter->group == JT_GROUP_REGIONS ? TYPE_REGION_POWER : TYPE_POWER;

    const char *label = jt_text(arena, "%s (%s)", counter->name, counter->unit);

    while (i < out->channel_count && !jt_equal(out->channels[i], label))
        i++;
    if (i == out->channel_count)
        JT_APPEND(arena, out->channels, out->channel_count, label);
    return TYPE_FIRST_CHANNEL + (unsigned)i;
}

static int lay_out(struct paraver *out)
{
    const struct jt_tracks *tracks = out->tracks;
    const struct jt_export *export = tracks->export;
    struct jt_arena *arena = out->whole->arena;

    out->first_row = out->row_count;
    if (out->row_count + tracks->count + export->thread_count > ROWS_MOST)
        return jt_fail(-E2BIG,
                       "Paraver has room for %d threads and counters, and there are more: choose "
                       "fewer with --from and --to, or export fewer nodes",
                       ROWS_MOST);
    for (size_t i = 0; !arena->exhausted && i < tracks->count; i++) {
        const struct jt_counter_track *counter = &tracks->counters[i];
        bool first = i == 0 || counter[-1].group != counter->group;

        add_row(out, COUNTERS, type_of(out, counter), counter->name,
                first ? tracks->group_names[counter->group] : NULL);
    }
    for (size_t i = 0; !arena->exhausted && i < export->thread_count; i++) {
        const struct jt_export_thread *thread = &export->threads[i];
        bool first = i == 0 || thread[-1].pid != thread->pid;

        add_row(out, THREADS, TYPE_REGION, jt_text(arena, "thread %" PRId32, thread->tid),
                first ? jt_text(arena, "process %" PRId32, thread->pid) : NULL);
    }
    return arena->exhausted ? jt_fail_memory() : 0;
}

/* ---- Events --------------------------------------------------------------------------------- */

static int hold(struct paraver *out, size_t row, int64_t at_ns, int64_t value)
{
    return jt_sorter_add(
        &out->sorter, (struct jt_sorted_event){at_ns, value, (uint32_t)(out->first_row + row), 0});
}

/* Events hold integers. */
static int64_t thousandths(double value)
{
    if (!(value > -9e15 && value < 9e15))
        return NOT_MEASURED;

    int64_t rounded = llround(value * 1000);

    return rounded == NOT_MEASURED ? 0 : rounded;
}

static int take_value(void *context, const struct jt_value *value)
{
    struct paraver *out = context;
    bool is_gauge = out->tracks->counters[value->counter].is_gauge;

    return hold(out, value->counter, is_gauge ? value->to_ns : value->from_ns,
                thousandths(value->value));
}

/* As in Extrae's traces, 0 ends the innermost call. */
static int take_edge(void *context, const struct jt_call_edge *edge)
{
    struct paraver *out = context;

    return hold(out, out->tracks->count + edge->thread, edge->at_ns,
                edge->begins ? (int64_t)out->tracks->export->regions[edge->region].id + 1 : 0);
}

static int take_recording(void *context, const struct jt_export *export)
{
    struct paraver *out = context;
    struct jt_tracks tracks;
    int status = jt_tracks_init(&tracks, export);

    out->tracks = &tracks;
    if (status == 0)
        status = lay_out(out);
    if (status == 0)
        status = jt_tracks_write(&tracks, &(struct jt_track_sink){out, take_value, take_edge});
    out->tracks = NULL;
    return status;
}

/* ---- .prv ----------------------------------------------------------------------------------- */

static size_t count_nodes(const struct jt_export *export)
{
    return export->job ? export->job->node_count : 1;
}

/* Such as ":2(1:1,4:1)": two tasks on node 1, of one thread and of four. */
static void put_application(const struct paraver *out, enum application application)
{
    unsigned tasks = out->task_counts[application];

    if (tasks > 0)
        fprintf(out->stage->stream, ":%u(", tasks);
    for (const struct paraver_row *row = out->rows; row < out->rows + out->row_count; row++)
        if (row->application == application && row->ends_task)
            fprintf(out->stage->stream, "%u:%u%c", row->thread, row->node,
                    row->task == tasks ? ')' : ',');
}

static void put_header(const struct paraver *out)
{
    const struct jt_export *export = out->whole;
    FILE *stream = out->stage->stream;
    time_t began = (time_t)(export->begin_unix_ns / JT_SECOND);
    struct tm utc = {0};

    gmtime_r(&began, &utc);
    fprintf(stream, "#Paraver (%02d/%02d/%04d at %02d:%02d):%" PRId64 "_ns:%zu(1", utc.tm_mday,
            utc.tm_mon + 1, utc.tm_year + 1900, utc.tm_hour, utc.tm_min, export->to_ns,
            count_nodes(export));
    for (size_t i = 1; i < count_nodes(export); i++)
        fputs(",1", stream);
    fprintf(stream, "):%d", export->has_calls ? THREADS : COUNTERS);
    put_application(out, COUNTERS);
    put_application(out, THREADS);
    fputc('\n', stream);
}

static int put_record(void *context, const struct jt_sorted_event *event)
{
    struct paraver *out = context;
    const struct paraver_row *row = &out->rows[event->row];
    const int64_t fields[] = {row->application, row->task, row->thread,
                              event->at_ns,     row->type, event->value};
    char line[(JT_COUNT(fields) + 1) * JT_DECIMAL_MAX];
    char *end = stpcpy(line, "2:0"); /* an event, on no particular CPU */

    for (size_t i = 0; i < JT_COUNT(fields); i++) {
        *end++ = ':';
        end = jt_put_decimal(end, fields[i], 0);
    }
    *end++ = '\n';
    fwrite_unlocked(line, 1, (size_t)(end - line), out->stage->stream);

    int status = jt_stage_check(out->stage);

    if (status < 0 || ++out->written % EVENTS_PER_REPORT != 0)
        return status;
    return out->whole->progress(out->whole->context, "sorting",
                                (double)out->written / (double)out->sorter.spilled_count);
}

static int write_events(struct paraver *out)
{
    put_header(out);
    return jt_sorter_drain(&out->sorter, put_record, out);
}

/* ---- .pcf and .row -------------------------------------------------------------------------- */

static void put_power_type(const struct paraver *out, int type, const char *label)
{
    bool estimated = out->whole->summary->total.energy.flags & JTAP_FLAG_ESTIMATED;

    fprintf(out->stage->stream, "\nEVENT_TYPE\n0 %d %s (mW)%s\nVALUES\n%d not measured\n", type,
            label, estimated ? ", estimated where the row says so" : "", NOT_MEASURED);
}

static int write_labels(struct paraver *out)
{
    const struct jt_export *export = out->whole;
    FILE *stream = out->stage->stream;

    fprintf(stream, "# %s\n# %s\n", export->command, jt_result_words(export));
    for (size_t i = 0; i < export->note_count; i++)
        fprintf(stream, "# %s\n", export->notes[i]);
    fputs("\nDEFAULT_OPTIONS\nLEVEL THREAD\nUNITS NANOSEC\n"
          "\nDEFAULT_SEMANTIC\nTHREAD_FUNC Last Evt Val\n",
          stream);
    put_power_type(out, TYPE_POWER, "Power");
    if (export->summary->regions.count)
        put_power_type(out, TYPE_REGION_POWER, "Region's own power");
    for (size_t i = 0; i < out->channel_count; i++)
        fprintf(stream, "\nEVENT_TYPE\n0 %zu %s\nVALUES\n%d not measured\nPRECISION 3\n",
                TYPE_FIRST_CHANNEL + i, out->channels[i], NOT_MEASURED);
    if (export->has_calls)
        fprintf(stream, "\nEVENT_TYPE\n0 %d Region\nVALUES\n0 End\n", TYPE_REGION);
    for (uint32_t i = 0; export->has_calls && i < export->region_limit; i++)
        if (export->regions[i].name)
            fprintf(stream, "%" PRIu32 " %s\n", i + 1, export->regions[i].path);
    return 0;
}

static void put_names(const struct paraver *out, bool of_tasks)
{
    for (enum application application = COUNTERS; application <= THREADS; application++)
        for (const struct paraver_row *row = out->rows; row < out->rows + out->row_count; row++)
            if (row->application == application && (!of_tasks || row->task_name))
                fprintf(out->stage->stream, "%s\n", of_tasks ? row->task_name : row->name);
}

static int write_rows(struct paraver *out)
{
    const struct jt_export *export = out->whole;
    FILE *stream = out->stage->stream;

    fprintf(stream, "LEVEL NODE SIZE %zu\n", count_nodes(export));
    for (size_t i = 0; i < count_nodes(export); i++)
        fprintf(stream, "%s\n", export->job ? export->hosts[i] : export->host);
    fprintf(stream, "\nLEVEL APPL SIZE %d\nEnergy: %s\n", export->has_calls ? THREADS : COUNTERS,
            jt_result_words(export));
    if (export->has_calls)
        fprintf(stream, "%s\n", export->command);
    fprintf(stream, "\nLEVEL TASK SIZE %u\n",
            out->task_counts[COUNTERS] + out->task_counts[THREADS]);
    put_names(out, true);
    fprintf(stream, "\nLEVEL THREAD SIZE %zu\n", out->row_count);
    put_names(out, false);
    return 0;
}

#define EXPORTED "a trace that jouletap exported"

/* 91000001 is TYPE_POWER. */
static const struct {
    struct jt_file_kind kind;
    int (*write)(struct paraver *out);
} files[] = {
    {{"part of " EXPORTED, ".pcf", "# ", .contains = "\n0 91000001 Power (mW)"}, write_labels},
    {{"part of " EXPORTED, ".row", "LEVEL NODE SIZE ", .contains = "\nEnergy: "}, write_rows},
    {{EXPORTED, ".prv", "#Paraver (", .contains = ":91000001:"}, write_events},
};

static int prepare_paraver(const struct jt_export *export, struct jt_stage *stage)
{
    int status = jt_stage_siblings(stage, ".prv");

    (void)export;
    for (size_t i = 0; status == 0 && i < JT_COUNT(files); i++)
        status = jt_stage_claim(stage, files[i].kind.suffix, &files[i].kind);
    return status;
}

static int write_paraver(struct jt_export *export, struct jt_stage *stage)
{
    struct paraver out = {.whole = export, .stage = stage, .sorter.stage = stage};
    int status = jt_export_each(export, take_recording, &out);

    for (size_t i = 0; status == 0 && i < JT_COUNT(files); i++)
        if ((status = jt_stage_open(stage, files[i].kind.suffix)) == 0)
            status = files[i].write(&out);
    jt_sorter_free(&out.sorter);
    return status;
}

const struct jt_export_format jt_paraver_format = {
    .name = "paraver",
    .extensions = {".prv"},
    .draws_calls = true,
    .prepare = prepare_paraver,
    .write = write_paraver,
};
