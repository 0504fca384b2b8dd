/* The part of a sysroot that has been looked at, as a tree in memory. No link leads out of it. */
#ifndef JT_CAPTURE_MIRROR_H
#define JT_CAPTURE_MIRROR_H

#include "library/base/arena.h"

enum jt_node_type {
    JT_NODE_ABSENT,
    JT_NODE_FOLDER,
    JT_NODE_LINK,
    JT_NODE_FILE,
    JT_NODE_SPECIAL, /* a device, a socket or a pipe */
};

struct jt_mirrored_file {
    const char *name;
    const char *path; /* under the sysroot, through no link; "" for the root */
    struct jt_mirrored_file *parent, *first_child, *next;
    struct jt_mirrored_file *target; /* of a link, once it is followed; NULL if it loops */
    enum jt_node_type type;
    bool followed;
    bool kept;

    /* The capture's own. */
    char *bytes;
    size_t size;
    int status;
    bool saved; /* goes in as a file, even if it is a link to one */
    bool gpu;
    bool hung; /* a file in this folder gave no answer */
};

/* Set `arena` and `sysroot`, and zero the rest. */
struct jt_mirror {
    struct jt_arena *arena;
    const char *sysroot;
    struct jt_mirrored_file root;
    struct jt_mirrored_file nothing; /* stands in when memory runs out */
};

/* These never return NULL: what is not there is a node of type JT_NODE_ABSENT. */
struct jt_mirrored_file *jt_mirror_root(struct jt_mirror *mirror);
/* What `path` names, from `folder`. If that is a link, the link itself. */
struct jt_mirrored_file *jt_mirror_find(struct jt_mirror *mirror, struct jt_mirrored_file *folder,
                                        const char *path);
/* Where a link ends. Any other node is returned as it is. */
struct jt_mirrored_file *jt_mirror_follow(struct jt_mirror *mirror, struct jt_mirrored_file *node);

/* Marks the node for the archive, with the folders above it and whatever it leads to. */
void jt_node_keep(struct jt_mirrored_file *node);

/* The shortest relative path from a followed link to its target. NULL if memory runs out. */
char *jt_node_link_text(struct jt_arena *arena, const struct jt_mirrored_file *link);

#endif
