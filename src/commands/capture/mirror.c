#include "commands/capture/mirror.h"

#include "library/base/text.h"

#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

struct jt_mirrored_file *jt_mirror_root(struct jt_mirror *mirror)
{
    mirror->root.name = mirror->root.path = mirror->nothing.name = mirror->nothing.path = "";
    mirror->root.type = JT_NODE_FOLDER;
    return &mirror->root;
}

static const char *full_path(struct jt_mirror *mirror, const struct jt_mirrored_file *node)
{
    return jt_text(mirror->arena, "%s%s", mirror->sysroot, node->path);
}

static enum jt_node_type type_at(const char *path)
{
    struct stat status;

    if (lstat(path, &status) < 0)
        return JT_NODE_ABSENT;
    if (S_ISDIR(status.st_mode))
        return JT_NODE_FOLDER;
    if (S_ISLNK(status.st_mode))
        return JT_NODE_LINK;
    return S_ISREG(status.st_mode) ? JT_NODE_FILE : JT_NODE_SPECIAL;
}

static struct jt_mirrored_file *child_of(struct jt_mirror *mirror, struct jt_mirrored_file *folder,
                                         const char *name)
{
    if (!*name || jt_equal(name, ".") || folder == &mirror->nothing)
        return folder;
    if (jt_equal(name, ".."))
        return folder->parent ? folder->parent : folder;

    struct jt_mirrored_file **place = &folder->first_child;

    for (; *place; place = &(*place)->next)
        if (jt_equal((*place)->name, name))
            return *place;

    struct jt_mirrored_file *child = jt_arena_alloc(mirror->arena, sizeof *child);
    const char *path = jt_arena_print(mirror->arena, "%s/%s", folder->path, name);

    if (!child || !path)
        return &mirror->nothing;
    *child =
        (struct jt_mirrored_file){.name = strrchr(path, '/') + 1, .path = path, .parent = folder};
    child->type = type_at(full_path(mirror, child));
    return *place = child;
}

struct jt_mirrored_file *jt_mirror_find(struct jt_mirror *mirror, struct jt_mirrored_file *folder,
                                        const char *path)
{
    char *rest = jt_arena_copy(mirror->arena, path);
    struct jt_mirrored_file *node = rest ? folder : &mirror->nothing;

    for (const char *name; (name = strsep(&rest, "/"));)
        node = child_of(mirror, jt_mirror_follow(mirror, node), name);
    return node;
}

static void read_link(struct jt_mirror *mirror, struct jt_mirrored_file *link)
{
    char *text = jt_arena_alloc(mirror->arena, PATH_MAX);

    link->followed = true; /* so a loop comes back to a link without a target, and ends */
    if (!text || readlink(full_path(mirror, link), text, PATH_MAX - 1) <= 0)
        return;

    const char *inside = jt_after(text, mirror->sysroot);
    struct jt_mirrored_file *target =
        *text == '/'
            ? jt_mirror_find(mirror, &mirror->root, inside && *inside == '/' ? inside : text)
            : jt_mirror_find(mirror, link->parent, text);

    if (jt_mirror_follow(mirror, target) != &mirror->nothing)
        link->target = target;
}

struct jt_mirrored_file *jt_mirror_follow(struct jt_mirror *mirror, struct jt_mirrored_file *node)
{
    while (node->type == JT_NODE_LINK) {
        if (!node->followed)
            read_link(mirror, node);
        node = node->target ? node->target : &mirror->nothing;
    }
    return node;
}

void jt_node_keep(struct jt_mirrored_file *node)
{
    for (; node && !node->kept; node = node->parent) {
        node->kept = true;
        if (!node->saved)
            jt_node_keep(node->target);
    }
}

/* The path from `folder` down to `node`, or NULL if it is not below. */
static const char *path_below(const struct jt_mirrored_file *folder,
                              const struct jt_mirrored_file *node)
{
    const char *rest = jt_after(node->path, folder->path);

    return rest && *rest == '/' ? rest + 1 : NULL;
}

char *jt_node_link_text(struct jt_arena *arena, const struct jt_mirrored_file *link)
{
    const struct jt_mirrored_file *folder = link->parent;
    const char *up = "";

    /* It ends in the target's name, as the kernel's links do: sources read that name. */
    for (; folder->parent && !path_below(folder, link->target); folder = folder->parent)
        up = jt_text(arena, "%s../", up);

    const char *down = path_below(folder, link->target);

    return jt_arena_print(arena, "%s%s", up, down ? down : ".");
}
