/*
 * The plug-in that writes OTF2. As in Score-P's traces, each thread is a location, and counters
 * are asynchronous metrics of the node, on metric locations of the first process.
 */
#include "output/export/plugin.h"

#include "config.h"

#include <errno.h>
#include <math.h>
#include <otf2/otf2.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>

/* Events must be in order within a location, which these three kinds are only among themselves. */
enum {
    DOMAINS,
    REGIONS,
    CHANNELS,
    METRIC_LOCATIONS
};

enum {
    ROOT = 0, /* of the system tree: the node, or the job with its nodes after it */
    EMPTY_STRING = 0,
};

/* A recording's locations are its threads, of which there is at least one, and then its metrics. */
struct recording {
    const struct jt_tracks *tracks;
    size_t thread_count;
    uint64_t *event_counts; /* by location, from its first */
    OTF2_EvtWriter *metric_writers[METRIC_LOCATIONS];
    int64_t latest_ns[METRIC_LOCATIONS];
    OTF2_EvtWriter *thread_writer;
    size_t threads_begun;
};

struct archive {
    OTF2_Archive *otf2;
    char *why;
    jmp_buf escape; /* set by each call from the command */
    OTF2_GlobalDefWriter *definitions;
    OTF2_StringRef string_count;
    OTF2_LocationGroupRef process_count;
    size_t first_location, first_counter; /* of the recording at hand */
    struct recording now;
};

/* ---- Failures, flushing and memory ---------------------------------------------------------- */

_Noreturn static void fail(struct archive *archive, const char *why)
{
    snprintf(archive->why, JT_PLUGIN_WHY_MAX, "%s", why);
    longjmp(archive->escape, 1);
}

/*
 * Every failure passes through here, also those that libotf2 does not return. It never gets control
 * back, and the archive is abandoned: 3.0.2 crashes as it closes a file that it could not write.
 */
static OTF2_ErrorCode on_error(void *archive, const char *file, uint64_t line, const char *function,
                               OTF2_ErrorCode code, const char *format, va_list arguments)
{
    (void)file, (void)line, (void)function, (void)format, (void)arguments;
    if (code > OTF2_SUCCESS)
        fail(archive, OTF2_Error_GetDescription(code));
    return code;
}

static OTF2_FlushType on_flush(void *context, OTF2_FileType type, OTF2_LocationRef location,
                               void *caller, bool final)
{
    (void)context, (void)type, (void)location, (void)caller, (void) final;
    return OTF2_FLUSH;
}

/* One chunk for each buffer: refusing a second makes libotf2 flush, not gather 128 MB. */
static void *allocate(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                      uint64_t size)
{
    (void)context, (void)type, (void)location;
    return *chunk ? NULL : (*chunk = malloc((size_t)size));
}

static void free_all(void *context, OTF2_FileType type, OTF2_LocationRef location, void **chunk,
                     bool final)
{
    (void)context, (void)type, (void)location, (void) final;
    free(*chunk);
    *chunk = NULL;
}

/* ---- Events --------------------------------------------------------------------------------- */

static size_t metric_location(enum jt_counter_group group)
{
    return group == JT_GROUP_CHANNELS ? CHANNELS : group == JT_GROUP_REGIONS ? REGIONS : DOMAINS;
}

/* Counter N is member N of class 2N, whose instance is 2N + 1. */
static OTF2_MetricRef metric_instance(const struct archive *archive, size_t counter)
{
    return (OTF2_MetricRef)(2 * (archive->first_counter + counter) + 1);
}

static void write_metric(struct archive *archive, size_t counter, int64_t at_ns, double value)
{
    size_t location = metric_location(archive->now.tracks->counters[counter].group);
    OTF2_Type type = OTF2_TYPE_DOUBLE;

    archive->now.latest_ns[location] = JT_MAX(archive->now.latest_ns[location], at_ns);
    OTF2_EvtWriter_Metric(archive->now.metric_writers[location], NULL,
                          (OTF2_TimeStamp)archive->now.latest_ns[location],
                          metric_instance(archive, counter), 1, &type,
                          &(OTF2_MetricValue){.floating_point = value});
}

static int write_value(void *file, const struct jt_value *value)
{
    struct archive *archive = file;

    if (setjmp(archive->escape))
        return -EIO;
    if (archive->now.tracks->counters[value->counter].group != JT_GROUP_CHANNELS)
        write_metric(archive, value->counter, value->from_ns, value->value);
    else if (value->from_ns < archive->now.tracks->export->to_ns)
        write_metric(archive, value->counter, value->to_ns, value->value);
    return 0;
}

static void close_writer(struct archive *archive, OTF2_EvtWriter **writer, size_t location)
{
    if (*writer) {
        OTF2_EvtWriter_GetNumberOfEvents(*writer, &archive->now.event_counts[location]);
        OTF2_Archive_CloseEvtWriter(archive->otf2, *writer);
    }
    *writer = NULL;
}

/* Every location needs its file, even without events. */
static void begin_threads(struct archive *archive, size_t count)
{
    while (archive->now.threads_begun < count) {
        close_writer(archive, &archive->now.thread_writer, archive->now.threads_begun - 1);
        archive->now.thread_writer = OTF2_Archive_GetEvtWriter(
            archive->otf2, archive->first_location + archive->now.threads_begun++);
    }
}

static int write_edge(void *file, const struct jt_call_edge *edge)
{
    struct archive *archive = file;
    OTF2_TimeStamp at = (OTF2_TimeStamp)edge->at_ns;
    OTF2_RegionRef region = archive->now.tracks->export->regions[edge->region].id;

    if (setjmp(archive->escape))
        return -EIO;
    begin_threads(archive, edge->thread + 1);
    if (edge->begins)
        OTF2_EvtWriter_Enter(archive->now.thread_writer, NULL, at, region);
    else
        OTF2_EvtWriter_Leave(archive->now.thread_writer, NULL, at, region);
    return 0;
}

/* ---- Definitions ---------------------------------------------------------------------------- */

JT_PRINTF(2, 3)
static OTF2_StringRef define_string(struct archive *archive, const char *format, ...)
{
    char *text = NULL;
    va_list arguments;

    va_start(arguments, format);

    int length = vasprintf(&text, format, arguments);

    va_end(arguments);
    if (length < 0)
        fail(archive, "out of memory");
    OTF2_GlobalDefWriter_WriteString(archive->definitions, archive->string_count, text);
    free(text);
    return archive->string_count++;
}

static OTF2_SystemTreeNodeRef node_of(const struct jt_export *export)
{
    return export->title ? ROOT + 1 + (OTF2_SystemTreeNodeRef) export->node : ROOT;
}

static void define_node(struct archive *archive, size_t node, const char *host)
{
    OTF2_SystemTreeNodeRef self = (OTF2_SystemTreeNodeRef)node;
    OTF2_StringRef name = define_string(archive, "%s", host);

    OTF2_GlobalDefWriter_WriteSystemTreeNode(archive->definitions, self, name,
                                             define_string(archive, "node"),
                                             self == ROOT ? OTF2_UNDEFINED_SYSTEM_TREE_NODE : ROOT);
    OTF2_GlobalDefWriter_WriteSystemTreeNodeDomain(archive->definitions, self,
                                                   OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
}

static void define_system(struct archive *archive, const struct jt_export *export)
{
    if (export->job) {
        OTF2_StringRef name = define_string(archive, "%s", export->host);

        OTF2_GlobalDefWriter_WriteSystemTreeNode(archive->definitions, ROOT, name,
                                                 define_string(archive, "job"),
                                                 OTF2_UNDEFINED_SYSTEM_TREE_NODE);
        for (size_t i = 0; i < export->job->node_count; i++)
            define_node(archive, ROOT + 1 + i, export->hosts[i]);
    } else {
        define_node(archive, ROOT, export->host);
    }
    for (size_t i = 0; i < export->note_count; i++) {
        OTF2_AttributeValue note = {.stringRef = define_string(archive, "%s", export->notes[i])};

        OTF2_GlobalDefWriter_WriteSystemTreeNodeProperty(archive->definitions, ROOT,
                                                         define_string(archive, "note %zu", i + 1),
                                                         OTF2_TYPE_STRING, note);
    }
}

static void define_locations(struct archive *archive)
{
    static const char *const names[] = {"Power", "Regions' own power", "Activity and channels"};
    const struct jt_export *export = archive->now.tracks->export;
    int pid = export->description->pid;
    struct jt_export_thread main_thread = {pid, pid, 0};
    const struct jt_export_thread *threads = export->thread_count ? export->threads : &main_thread;
    OTF2_LocationGroupRef first_process = archive->process_count;
    const char *of = export->title ? " on " : "", *title = export->title ? export->title : "";

    for (size_t i = 0; i < JT_MAX(export->thread_count, 1); i++) {
        if (i == 0 || threads[i].pid != threads[i - 1].pid)
            OTF2_GlobalDefWriter_WriteLocationGroup(
                archive->definitions, archive->process_count++,
                define_string(archive, "process %d%s%s", threads[i].pid, of, title),
                OTF2_LOCATION_GROUP_TYPE_PROCESS, node_of(export), OTF2_UNDEFINED_LOCATION_GROUP);
        OTF2_GlobalDefWriter_WriteLocation(
            archive->definitions, archive->first_location + i,
            define_string(archive, "thread %d", threads[i].tid), OTF2_LOCATION_TYPE_CPU_THREAD,
            archive->now.event_counts[i], archive->process_count - 1);
    }
    for (size_t i = 0, location = archive->now.thread_count; i < METRIC_LOCATIONS; i++, location++)
        OTF2_GlobalDefWriter_WriteLocation(archive->definitions, archive->first_location + location,
                                           define_string(archive, "%s", names[i]),
                                           OTF2_LOCATION_TYPE_METRIC,
                                           archive->now.event_counts[location], first_process);
}

/* Numbers must have no holes, though regions outside the window leave some. */
static void define_regions(struct archive *archive, const struct jt_export *export)
{
    for (uint32_t i = 0; i < export->region_limit; i++) {
        const struct jt_export_region *region = &export->regions[i];
        OTF2_StringRef name = define_string(archive, "%s", region->name ? region->name : "unused");
        OTF2_StringRef path = region->name ? define_string(archive, "%s", region->path) : name;

        OTF2_GlobalDefWriter_WriteRegion(archive->definitions, i, name, path, EMPTY_STRING,
                                         OTF2_REGION_ROLE_CODE, OTF2_PARADIGM_USER,
                                         OTF2_REGION_FLAG_NONE, OTF2_UNDEFINED_STRING, 0, 0);
    }
}

static void define_metric(struct archive *archive, size_t index)
{
    const struct jt_counter_track *counter = &archive->now.tracks->counters[index];
    size_t location = metric_location(counter->group);
    OTF2_MetricMemberRef member = (OTF2_MetricMemberRef)(archive->first_counter + index);
    OTF2_MetricRef instance = metric_instance(archive, index);
    OTF2_MetricMode mode = counter->is_gauge      ? OTF2_METRIC_ABSOLUTE_POINT
                           : location == CHANNELS ? OTF2_METRIC_ABSOLUTE_LAST
                                                  : OTF2_METRIC_ABSOLUTE_NEXT;
    OTF2_StringRef name =
        define_string(archive, "%s%s", location == REGIONS ? "region " : "", counter->name);
    OTF2_StringRef about = define_string(
        archive, "%s: %s", archive->now.tracks->group_names[counter->group], counter->about);

    OTF2_GlobalDefWriter_WriteMetricMember(
        archive->definitions, member, name, about, OTF2_METRIC_TYPE_OTHER, mode, OTF2_TYPE_DOUBLE,
        OTF2_BASE_DECIMAL, 0, define_string(archive, "%s", counter->unit));
    OTF2_GlobalDefWriter_WriteMetricClass(archive->definitions, instance - 1, 1, &member,
                                          OTF2_METRIC_ASYNCHRONOUS, OTF2_RECORDER_KIND_ABSTRACT);
    OTF2_GlobalDefWriter_WriteMetricInstance(
        archive->definitions, instance, instance - 1,
        archive->first_location + archive->now.thread_count + location, OTF2_SCOPE_SYSTEM_TREE_NODE,
        node_of(archive->now.tracks->export));
}

static void define_whole(struct archive *archive, const struct jt_export *export)
{
    archive->definitions = OTF2_Archive_GetGlobalDefWriter(archive->otf2);
    OTF2_GlobalDefWriter_WriteClockProperties(
        archive->definitions, 1000000000, (uint64_t) export->from_ns,
        (uint64_t)(export->to_ns - export->from_ns),
        (uint64_t) export->begin_unix_ns + (uint64_t) export->from_ns);
    define_string(archive, "%s", "");
    define_system(archive, export);
    define_regions(archive, export);
}

/* ---- The archive ---------------------------------------------------------------------------- */

static void configure(OTF2_Archive *otf2, const struct jt_export *export, const char *result)
{
    static const OTF2_FlushCallbacks flushing = {on_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {allocate, free_all};

    OTF2_Archive_SetFlushCallbacks(otf2, &flushing, NULL);
    OTF2_Archive_SetMemoryCallbacks(otf2, &memory, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(otf2);
    OTF2_Archive_SetCreator(otf2, "jouletap " JT_VERSION);
    OTF2_Archive_SetMachineName(otf2, export->host);
    OTF2_Archive_SetDescription(otf2, result);
    OTF2_Archive_SetProperty(otf2, "JOULETAP::COMMAND", export->command, true);
    OTF2_Archive_OpenEvtFiles(otf2);
}

static int open_archive(void **file, const char *folder, const char *name,
                        const struct jt_export *export, const char *result, char *why)
{
    /* libotf2 has one handler of errors for the whole process, so there is one archive too. */
    static struct archive archive;

    archive = (struct archive){0};
    archive.why = why;
    if (setjmp(archive.escape))
        return -EIO;
    OTF2_Error_RegisterCallback(on_error, &archive);
    archive.otf2 =
        OTF2_Archive_Open(folder, name, OTF2_FILEMODE_WRITE, OTF2_CHUNK_SIZE_MIN,
                          OTF2_CHUNK_SIZE_MIN, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    configure(archive.otf2, export, result);
    define_whole(&archive, export);
    *file = &archive;
    return 0;
}

static void begin_events(struct archive *archive, const struct jt_tracks *tracks)
{
    struct recording *now = &archive->now;

    *now = (struct recording){.tracks = tracks,
                              .thread_count = JT_MAX(tracks->export->thread_count, 1)};
    now->event_counts = calloc(now->thread_count + METRIC_LOCATIONS, sizeof(uint64_t));
    if (!now->event_counts)
        fail(archive, "out of memory");
    for (size_t i = 0; i < METRIC_LOCATIONS; i++)
        now->metric_writers[i] = OTF2_Archive_GetEvtWriter(
            archive->otf2, archive->first_location + now->thread_count + i);

    /* A rate holds since the previous event, so its first one needs another before it. */
    for (size_t i = 0; i < tracks->count; i++)
        if (tracks->counters[i].group == JT_GROUP_CHANNELS && !tracks->counters[i].is_gauge)
            write_metric(archive, i, tracks->export->from_ns, NAN);
}

static int begin_recording(void *file, const struct jt_tracks *tracks)
{
    if (setjmp(((struct archive *)file)->escape))
        return -EIO;
    begin_events(file, tracks);
    return 0;
}

static void end_events(struct archive *archive)
{
    struct recording *now = &archive->now;

    begin_threads(archive, now->thread_count);
    close_writer(archive, &now->thread_writer, now->thread_count - 1);
    for (size_t i = 0; i < METRIC_LOCATIONS; i++)
        close_writer(archive, &now->metric_writers[i], now->thread_count + i);
    define_locations(archive);
    for (size_t i = 0; i < now->tracks->count; i++)
        define_metric(archive, i);
    archive->first_location += now->thread_count + METRIC_LOCATIONS;
    archive->first_counter += now->tracks->count;
    free(now->event_counts);
}

static int end_recording(void *file)
{
    if (setjmp(((struct archive *)file)->escape))
        return -EIO;
    end_events(file);
    return 0;
}

static void finish(struct archive *archive)
{
    OTF2_Archive_CloseEvtFiles(archive->otf2);
    /* Readers expect each location's own definitions, although there are none. */
    OTF2_Archive_OpenDefFiles(archive->otf2);
    for (size_t i = 0; i < archive->first_location; i++)
        OTF2_Archive_CloseDefWriter(archive->otf2, OTF2_Archive_GetDefWriter(archive->otf2, i));
    OTF2_Archive_CloseDefFiles(archive->otf2);
    OTF2_Archive_Close(archive->otf2);
}

static int close_archive(void *file)
{
    if (setjmp(((struct archive *)file)->escape))
        return -EIO;
    finish(file);
    return 0;
}

JTAP_API extern const struct jt_trace_plugin jt_plugin;

const struct jt_trace_plugin jt_plugin = {
    JT_VERSION, open_archive,  begin_recording, write_value,
    write_edge, end_recording, close_archive,
};
