/* Walks the manifest, reads what it names, and writes the archive. */
#include "commands/capture/capture.h"

#include "commands/capture/manifest.h"
#include "commands/capture/mirror.h"
#include "commands/capture/reader.h"
#include "commands/capture/scrub.h"
#include "commands/capture/tar.h"
#include "library/base/error.h"
#include "library/base/memory_stream.h"
#include "library/base/sysroot.h"
#include "library/base/text.h"

#include <jouletap/jouletap.h>

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>

struct capture_walk {
    struct jt_capture *capture;
    struct jt_mirror mirror;
    struct jt_scrubber scrubber;
    const struct jt_capture_rule *rule;
    FILE *archive;
};

/* Whether `name` fits one of the globs, which end with the list or at a slash. */
static bool is_listed(const char *name, const char *globs)
{
    for (;; globs++) {
        char glob[NAME_MAX];
        int length = (int)strcspn(globs, "|/");

        snprintf(glob, sizeof glob, "%.*s", length, globs);
        if (fnmatch(glob, name, 0) == 0)
            return true;
        globs += length;
        if (*globs != '|')
            return false;
    }
}

/* The node's path in the archive. */
static const char *public_path(struct capture_walk *walk, const struct jt_mirrored_file *node)
{
    char *path = jt_arena_copy(walk->capture->arena, *node->path ? node->path + 1 : ".");

    if (!path)
        return "";
    jt_scrub_addresses(&walk->scrubber, path);
    return path;
}

static void note_unread(struct capture_walk *walk, const struct jt_mirrored_file *node,
                        const char *why)
{
    struct jt_capture *capture = walk->capture;

    JT_APPEND(capture->arena, capture->unread, capture->unread_count,
              {public_path(walk, node), why});
}

static void note_saved(struct capture_walk *walk)
{
    struct jt_capture *capture = walk->capture;
    size_t count = capture->group_count;
    bool is_new = count == 0 || !jt_equal(capture->groups[count - 1].name, walk->rule->group);

    if (is_new && !JT_APPEND(capture->arena, capture->groups, capture->group_count,
                             {.name = walk->rule->group}))
        return;
    capture->groups[capture->group_count - 1].files++;
    capture->files++;
}

/* ---- What must be left alone ---------------------------------------------------------------- */

/* For the few files that the kernel answers from memory. */
static bool says(const struct capture_walk *walk, const struct jt_mirrored_file *folder,
                 const char *file, const char *start)
{
    char text[32];

    jt_path_text(text, sizeof text, walk->mirror.sysroot, "%s/%s", folder->path, file);
    return jt_after(text, start) != NULL;
}

/* The battery of a mouse or a phone is named after its address or its serial number. */
static bool is_in_peripheral(const struct capture_walk *walk, const struct jt_mirrored_file *node)
{
    for (; node->parent; node = node->parent)
        if (jt_equal(node->parent->name, "power_supply") && says(walk, node, "scope", "Device"))
            return true;
    return false;
}

static bool is_in_sleeping_gpu(struct capture_walk *walk, struct jt_mirrored_file *folder)
{
    const struct jt_mirrored_file *node =
        jt_mirror_follow(&walk->mirror, jt_mirror_find(&walk->mirror, folder, "device"));

    if (!node->gpu)
        node = folder;
    while (node && !node->gpu)
        node = node->parent;
    return node && says(walk, node, "power/runtime_status", "suspend");
}

/* ---- Gathering ------------------------------------------------------------------------------ */

/* Returns NULL, or why the file was not read. */
static const char *read_file(struct capture_walk *walk, struct jt_mirrored_file *file)
{
    struct jt_capture *capture = walk->capture;
    const struct jt_mirrored_file *real = jt_mirror_follow(&walk->mirror, file);
    const char *path = jt_arena_print(capture->arena, "%s%s", capture->sysroot, real->path);

    if (real->type != JT_NODE_FILE || !path)
        return "not a regular file";
    if (file->parent->hung)
        return "not tried, as its device gives no answer";
    if (!is_listed(file->name, jt_files_that_wake_nothing) &&
        is_in_sleeping_gpu(walk, file->parent))
        return "the GPU is suspended, and was not woken";

    long size = jt_read_patiently(&file->bytes, capture->arena, path, capture->patience_ns);

    if (size >= 0) {
        file->size = (size_t)size;
        return NULL;
    }
    file->status = (int)size;
    file->parent->hung = size == -ETIMEDOUT;
    return file->parent->hung ? "no answer" : jt_status_text(file->status);
}

static void save_file(struct capture_walk *walk, struct jt_mirrored_file *file)
{
    /* "device" is a file in a GPU's folder, and a link to a folder elsewhere. */
    if (file->saved || jt_mirror_follow(&walk->mirror, file)->type == JT_NODE_FOLDER)
        return;
    file->saved = true;
    jt_node_keep(file);

    const char *why = read_file(walk, file);

    if (why) {
        note_unread(walk, file, why);
        return;
    }
    if (walk->rule->keys)
        file->size = jt_scrub_lines(file->bytes, walk->rule->keys);
    if (is_listed(file->name, jt_files_with_names))
        jt_scrub_addresses(&walk->scrubber, file->bytes);
    note_saved(walk);
}

static int list_folder(struct capture_walk *walk, struct jt_mirrored_file *folder, char ***names)
{
    int count =
        jt_path_list(names, walk->capture->arena, walk->mirror.sysroot, "%s/", folder->path);

    if (count < 0 && folder->status == 0) {
        folder->status = count;
        note_unread(walk, folder, jt_status_text(count));
    }
    return count;
}

static void save_files(struct capture_walk *walk, struct jt_mirrored_file *folder)
{
    char **names;
    int count = walk->rule->files ? list_folder(walk, folder, &names) : 0;

    folder->gpu |= walk->rule->gpu;
    for (int i = 0; i < count; i++)
        if (is_listed(names[i], walk->rule->files))
            save_file(walk, jt_mirror_find(&walk->mirror, folder, names[i]));
}

static void visit(struct capture_walk *walk, struct jt_mirrored_file *node, const char *levels);

/* Goes on to each entry that the first of the levels names. */
static void descend(struct capture_walk *walk, struct jt_mirrored_file *folder, const char *levels)
{
    struct jt_mirror *mirror = &walk->mirror;
    const char *rest = strchrnul(levels, '/');
    const char *level = jt_text(mirror->arena, "%.*s", (int)(rest - levels), levels);
    char **names;

    if (*level == '!') {
        if (jt_mirror_find(mirror, folder, level + 1)->type == JT_NODE_ABSENT)
            visit(walk, folder, rest);
    } else if (!strpbrk(level, "*?[|")) {
        visit(walk, jt_mirror_find(mirror, folder, level), rest);
    } else {
        for (int i = 0, count = list_folder(walk, folder, &names); i < count; i++)
            if (is_listed(names[i], level))
                visit(walk, jt_mirror_find(mirror, folder, names[i]), rest);
    }
}

static void visit(struct capture_walk *walk, struct jt_mirrored_file *node, const char *levels)
{
    struct jt_mirrored_file *folder = jt_mirror_follow(&walk->mirror, node);
    /* A link that leads nowhere still has a target, whose name sources may read. */
    bool dangles = node->target && folder->type == JT_NODE_ABSENT;

    if ((folder->type != JT_NODE_FOLDER && !dangles) || is_in_peripheral(walk, folder) ||
        is_in_peripheral(walk, node))
        return;
    jt_node_keep(node);
    if (dangles)
        return;
    if (*levels)
        descend(walk, folder, levels + 1);
    else
        save_files(walk, folder);
}

/* ---- Writing -------------------------------------------------------------------------------- */

static void write_node(struct capture_walk *walk, const struct jt_mirrored_file *node)
{
    struct jt_tar_entry entry = {
        .type = JT_TAR_FOLDER, .path = public_path(walk, node), .mode = 0755};

    if (node->saved) {
        entry.type = JT_TAR_FILE;
        entry.bytes = node->bytes;
        entry.size = node->size;
        /* So that the copy is refused too. */
        entry.mode = jt_is_denial(node->status) ? 0 : 0644;
    } else if (node->type == JT_NODE_LINK) {
        char *target = jt_node_link_text(walk->capture->arena, node);

        if (!target)
            return;
        jt_scrub_addresses(&walk->scrubber, target);
        entry.type = JT_TAR_LINK;
        entry.target = target;
    }
    jt_tar_add(walk->archive, &entry);
}

static void write_below(struct capture_walk *walk, const struct jt_mirrored_file *folder)
{
    for (const struct jt_mirrored_file *node = folder->first_child; node; node = node->next) {
        if (!node->kept || node->type == JT_NODE_ABSENT)
            continue;
        write_node(walk, node);
        write_below(walk, node);
    }
}

/* An empty file does not say why it is empty. */
static void write_notes(struct capture_walk *walk)
{
    const struct jt_capture *capture = walk->capture;
    struct jt_tar_entry entry = {.type = JT_TAR_FILE, .path = "capture.txt", .mode = 0644};
    char *text = NULL;
    FILE *notes = jt_memory_stream(&text, &entry.size);

    if (notes) {
        fprintf(notes, "Saved by jouletap %s. Try: jouletap --sysroot . list\n", jtap_version());
        for (size_t i = 0; i < capture->unread_count; i++)
            fprintf(notes, "not read: %s: %s\n", capture->unread[i].path, capture->unread[i].why);
    }
    if (notes && fclose(notes) == 0) {
        entry.bytes = text;
        jt_tar_add(walk->archive, &entry);
    } else {
        capture->arena->exhausted = true;
    }
    free(text);
}

int jt_capture(struct jt_capture *capture, FILE *archive)
{
    struct capture_walk walk = {
        .capture = capture,
        .mirror = {.arena = capture->arena, .sysroot = capture->sysroot},
        .scrubber = {.arena = capture->arena},
        .archive = archive,
    };
    struct jt_mirrored_file *root = jt_mirror_root(&walk.mirror);

    for (walk.rule = jt_capture_rules; walk.rule->group; walk.rule++)
        visit(&walk, root, walk.rule->folders);
    write_notes(&walk);
    write_below(&walk, root);
    jt_tar_end(archive);
    return capture->arena->exhausted ? jt_fail_memory() : 0;
}
