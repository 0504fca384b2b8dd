/* For a command that is `run` and more. */
#ifndef JT_RUN_RUN_H
#define JT_RUN_RUN_H

#include "commands/common/command.h"
#include "library/result/summary.h"

extern const struct jt_option jt_output_option;

/* Each call but `stop` returns 0 or a failure. */
struct jt_run_extension {
    void *context;
    const char *output; /* to record to, if the user asked for no recording; or NULL */
    /* The command's process is there, and has not called exec() yet. */
    int (*start)(void *context, struct jtap_meter *meter, int pid);
    /* The command has just ended. */
    void (*stop)(void *context);
    /* Before the summary is recorded and shown. */
    int (*add)(void *context, struct jt_summary *summary);
    /* After that. `recording` is NULL if there is none. */
    int (*finish)(void *context, const struct jt_summary *summary, const char *recording);
    /* Whatever happened, before the meter closes. */
    void (*release)(void *context);
};

/* As a command's `main`. Under a launcher, each rank is then measured by itself. */
int jt_run_extended(struct jt_call *call, const struct jt_run_extension *extension);

#endif
