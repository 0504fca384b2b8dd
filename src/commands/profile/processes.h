/* The living processes of a profiled command, and the code that each has mapped. */
#ifndef JT_PROFILE_PROCESSES_H
#define JT_PROFILE_PROCESSES_H

#include "analysis/numbering.h"
#include "commands/profile/events.h"

struct jt_profiled_process {
    struct jt_address_space space;
    uint32_t threads;
    const char *name;
};

/* Set `code`, and zero the rest. Names and modules last until it is freed. */
struct jt_processes {
    const struct jt_code_plugin *code;
    struct jt_arena arena;
    void *living;
    struct jt_numbering numbering;
    struct jt_named_module *modules;
};

/* Takes in the event, and returns its process unless that has gone or memory has run out. */
struct jt_profiled_process *jt_processes_follow(struct jt_processes *processes,
                                                const struct jt_perf_event *event);

void jt_processes_free(struct jt_processes *processes);

#endif
