/* For a command that is `run` and more. */
#ifndef JT_RUN_RUN_H
#define JT_RUN_RUN_H

#include "commands/common/command.h"
#include "library/node/keeper.h"

enum {
    JT_RUN_FILES = 2
};

extern const struct jt_option jt_output_option;

/* A file that is written from the result, if its option is given. */
struct jt_run_file {
    const struct jt_option *option;
    const struct jt_file_kind *kind;
    /* `recording` is NULL if there is none. */
    int (*write)(FILE *stream, const struct jt_summary *summary, const char *recording);
};

/* Each call returns 0 or a failure, and gets the context of `node`. */
struct jt_run_extension {
    /* Once on each node: under a launcher in the keeper, and otherwise in this process. */
    struct jt_node_extension node;
    struct jt_run_file files[JT_RUN_FILES];

    /* The rest is beside each command. */
    const char *purpose; /* ranks are measured together only if it is the same */
    /*
     * Its process is there, and has not called exec() yet. No thread may be started. `attachment`
     * takes a file for the keeper, and is NULL if there is no keeper.
     */
    int (*open)(void *context, int pid, int local_ranks, int *attachment);
    int (*start)(void *context);
    /* Its end has been measured, and the node's `add` waits for this. */
    int (*finish)(void *context);
};

/* As a command's `main`. */
int jt_run_extended(struct jt_call *call, const struct jt_run_extension *extension);

#endif
