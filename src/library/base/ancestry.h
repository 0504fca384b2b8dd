/* A process's ancestors and children, as /proc shows them. */
#ifndef JT_BASE_ANCESTRY_H
#define JT_BASE_ANCESTRY_H

#include "library/base/arena.h"
#include "library/base/file.h"

enum {
    JT_MOST_ANCESTORS = 64 /* ends a walk even if ids are reused under it */
};

/* 0 if it has none, or has gone. */
int jt_parent_process(int pid);

/* Its "cmdline" or "environ", ending with NULL; or NULL if it has none. `pid` 0 is the caller. */
char **jt_process_words(struct jt_arena *arena, int pid, const char *file);

/* Whether or not it is this user's. */
bool jt_process_exists(int pid);

/* The same for processes that know each other by the same ids, or 0. `pid` 0 is the caller. */
uint64_t jt_pid_space(int pid);

struct jt_ids {
    int pid, tid;
};

/* This thread's in /proc, which can be that of an outer PID namespace. Else its usual ones. */
struct jt_ids jt_own_ids(void);

/* `thread` is the parent's that began it. */
typedef void jt_child_visitor(void *context, int child, int thread);

/* Those of its first thread, or of `all_threads`. `visit` must not use `text`, which is scratch. */
void jt_visit_children(int pid, bool all_threads, struct jt_text_buffer *text,
                       jt_child_visitor *visit, void *context);

#endif
