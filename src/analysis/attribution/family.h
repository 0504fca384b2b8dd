/* The CPU time of a process and all its descendants, those that have ended included. */
#ifndef JT_ATTRIBUTION_FAMILY_H
#define JT_ATTRIBUTION_FAMILY_H

#include "analysis/attribution/process.h"

struct jt_descendant {
    int pid;
    uint64_t start; /* 0 until it has been read */
    int64_t own_ns, children_ns;
    bool inherited; /* when it ends, its time shows again where it is waited for */
    bool stranger;  /* a child that this process had before: listed only to be left out */
    bool gone;      /* but still listed, until jt_family_forget_gone() */
};

/* Zeroed to start. */
struct jt_family {
    int root;
    bool adopted; /* the root is our child, and its orphans come to us */
    bool root_ended;
    struct jt_descendant *members; /* parents first */
    size_t count, capacity;
    int64_t reaped_ns; /* of orphans, since the previous reading */
    int64_t owed_ns;   /* counted while a member lived, and not yet seen again */
    struct jt_text_buffer text;
};

/* Follows any process, from now on. */
int jt_family_watch(struct jt_family *family, int pid, const struct jt_cpus *cpus);

/* Follows a child that has not begun its work. Orphans then need jt_family_reap() on SIGCHLD. */
int jt_family_adopt(struct jt_family *family, int pid);

/* Waits for those of our children that have ended, but for the root. */
void jt_family_reap(struct jt_family *family);

/* Adds the CPU time since the previous reading. */
void jt_family_read(struct jt_family *family, const struct jt_cpus *cpus, struct jt_use *use);

void jt_family_forget_gone(struct jt_family *family);

bool jt_family_has(const struct jt_family *family, int pid);

void jt_family_free(struct jt_family *family);

#endif
