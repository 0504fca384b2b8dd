/* Reads what each recording of a folder is of, and when it ran. */
#include "analysis/job/merge_stages.h"

#include "library/base/error.h"
#include "library/base/sysroot.h"
#include "library/record/reader.h"

enum {
    MOST_UNREADABLE_SHOWN = 5
};

/* Neighbours mostly have the same text, which may be long. */
static const char *keep(struct jt_arena *arena, const char *text, const char *previous)
{
    text = text ? text : "";
    return previous && jt_equal(previous, text) ? previous : jt_arena_copy(arena, text);
}

static char *const *keep_command(struct jt_arena *arena, char *const *words, char *const *previous)
{
    size_t count = 0;
    bool same = previous;

    for (; words[count]; count++)
        same = same && previous[count] && jt_equal(previous[count], words[count]);
    if (same && !previous[count])
        return previous;

    char **kept = jt_arena_alloc(arena, (count + 1) * sizeof *kept);

    for (size_t i = 0; kept && i < count; i++)
        kept[i] = jt_arena_copy(arena, words[i]);
    return kept;
}

/* A step that is given one GPU may call it gpu/0, whichever it is. */
static struct jt_sensor_use use_of(struct jt_arena *arena, const struct jt_track *track)
{
    const struct jtap_channel_info *channel = track->channels[0];
    const char *domain = channel->domain ? channel->domain : channel->name;
    bool whole = jt_equal(domain, "node") || jt_equal(domain, "estimate");
    bool off_node = channel->scope == JTAP_SCOPE_OFF_NODE && channel->identity;
    const char *key = whole ? JT_WHOLE_NODE : jt_arena_copy(arena, domain);

    if (off_node)
        key = jt_arena_print(arena, "%s %s", whole ? "node" : "outlet", channel->identity);
    else if (channel->identity && jt_after(domain, "gpu/"))
        key = jt_arena_print(arena, "gpu %s%s", channel->identity, strchrnul(domain + 4, '/'));
    return (struct jt_sensor_use){key, off_node, track->hidden};
}

static void describe(struct jt_piece *piece, const struct jt_piece *previous,
                     const struct jt_reader *reader, struct jt_arena *arena)
{
    const struct jt_description *description = &reader->description;
    const struct jt_job *job = &description->job;
    const struct jt_tree *tree = &description->tree;

    piece->host = keep(arena, description->host, previous->host);
    piece->boot_id = keep(arena, description->boot_id, previous->boot_id);
    piece->machine =
        job->machine && *job->machine ? keep(arena, job->machine, previous->machine) : piece->host;
    piece->command = keep_command(arena, description->command, previous->command);
    piece->job = keep(arena, job->id, previous->job);
    piece->step_name = keep(arena, job->step, previous->step_name);
    piece->origin = keep(arena, job->origin, previous->origin);
    piece->step_hosts = keep(arena, job->node_list, previous->step_hosts);
    piece->step_ranks = (size_t)job->ranks;
    piece->step_nodes = (size_t)job->nodes;
    piece->local_ranks = (size_t)job->local_ranks;
    piece->ranks = (size_t)JT_MAX(reader->closed ? reader->closing.ranks : job->local_ranks, 1);
    piece->lost_ranks = (size_t)reader->closing.lost_ranks;
    piece->monotonic_ns = description->begin_ns;
    piece->takes_over = job->takes_over;
    piece->closed = reader->closed;
    piece->sensors = jt_arena_alloc(arena, tree->track_count * sizeof *piece->sensors);
    piece->track_count = tree->track_count;
    for (size_t i = 0; piece->sensors && i < tree->track_count; i++)
        if (tree->tracks[i].needed)
            piece->sensors[i] = use_of(arena, &tree->tracks[i]);
}

static int find_last_reading(const char *path, int64_t *at_ns)
{
    struct jt_reader reader;
    union jt_record record;
    int status = jt_reader_open(&reader, path);

    while (status >= 0 && (status = jt_reader_next(&reader, &record)) > 0)
        if (status == JT_RECORD_TICK)
            *at_ns = JT_MAX(*at_ns, reader.ticks.latest.at_ns);
    jt_reader_close(&reader);
    return status;
}

static int find_time(struct jt_reader *reader, struct jt_extent *time)
{
    const struct jt_description *description = &reader->description;
    int status = jt_reader_skim(reader);
    int64_t end_ns = reader->closed ? reader->whole.end.at_ns : -1;

    if (status == 0 && !reader->closed)
        status = find_last_reading(reader->scanner.name, &end_ns);
    if (status < 0)
        return status;
    if (end_ns < description->begin_ns)
        return jt_fail(-ENODATA, "%.400s is cut short before its first reading",
                       reader->scanner.name);
    /* So that no difference of two times overflows. */
    time->from_ns = JT_MAX(JT_MIN(description->begin_unix_ns, 3 * JT_TIME_LIMIT), 0);
    time->to_ns = time->from_ns + (end_ns - description->begin_ns);
    return 0;
}

static int add_piece(struct jt_merge *job, const char *path)
{
    static const struct jt_piece none;
    struct jt_piece *piece = &job->pieces[job->piece_count];
    struct jt_reader reader;
    int status = jt_reader_open(&reader, path);

    if (status == 0)
        status = find_time(&reader, &piece->time);
    if (status == 0) {
        piece->path = path;
        describe(piece, job->piece_count++ ? piece - 1 : &none, &reader, &job->arena);
    }
    jt_reader_close(&reader);
    return status;
}

int jt_merge_pass_over(struct jt_merge *job, int status)
{
    if (status == 0 || status == -ENOMEM)
        return status;
    if (++job->unreadable_count <= MOST_UNREADABLE_SHOWN)
        jt_summary_caution(&job->summary, &job->arena, "unreadable", "%s", jtap_last_error());
    else if (job->unreadable_count == MOST_UNREADABLE_SHOWN + 1)
        jt_summary_caution(&job->summary, &job->arena, "unreadable", "and more files");
    return 0;
}

static int add_file(struct jt_merge *job, const char *name)
{
    const char *slash = job->folder[strlen(job->folder) - 1] == '/' ? "" : "/";
    const char *path = jt_arena_print(&job->arena, "%s%s%s", job->folder, slash, name);

    return path ? jt_merge_pass_over(job, add_piece(job, path)) : jt_fail_memory();
}

int jt_merge_skim(struct jt_merge *job)
{
    char **names;
    int count = jt_path_list(&names, &job->arena, "", "%s", job->folder), status = 0;

    if (count < 0)
        return jt_fail_reading(count, job->folder);
    job->pieces = jt_arena_alloc(&job->arena, (size_t)count * sizeof *job->pieces);
    for (size_t i = 0; job->pieces && status == 0 && i < (size_t)count; i++) {
        status = jt_merge_tell_progress(job, "finding the nodes", i, (size_t)count);
        if (status == 0 && jt_has_recording_suffix(names[i]))
            status = add_file(job, names[i]);
    }
    if (status < 0 || job->arena.exhausted)
        return status < 0 ? status : jt_fail_memory();
    if (job->piece_count > 0)
        return 0;
    if (job->unreadable_count > 0)
        return jt_fail(-EBADMSG, "%s", job->summary.caveats[0].text);
    return jt_fail(-ENOENT, "the folder %.400s holds no recording (*" JT_RECORDING_SUFFIX ")",
                   job->folder);
}
