/*
 * Commands and their options. A command is a file that defines a struct jt_command, and a line in
 * commands.c. Failures are negative errno values with a line in jtap_last_error(), as in the
 * library.
 */
#ifndef JT_COMMON_COMMAND_H
#define JT_COMMON_COMMAND_H

#include "library/base/arena.h"
#include "output/page.h"

enum {
    JT_EXIT_FAILED = 1,
    JT_EXIT_USAGE = 2,
    /* As env(1) has them. */
    JT_EXIT_WRAPPER_FAILED = 125,
    JT_EXIT_CANNOT_EXECUTE = 126,
    JT_EXIT_NOT_FOUND = 127,
};

struct jt_option {
    const char *name;  /* "--json" */
    const char *alias; /* "-e", or NULL */
    const char *value; /* "FILE"; NULL if it takes none; two words come back joined by a space */
    const char *help;
};

struct jt_example {
    const char *line;
    const char *purpose;
};

struct jt_call;

struct jt_command {
    const char *name;
    const char *summary;
    const char *operands;                   /* "[PATTERN...]"; NULL if it takes none */
    const struct jt_option *const *options; /* ends with NULL */
    const struct jt_example *examples;      /* ends with an empty one */
    /* The operands are a command: options end where it starts, and any failure of ours is 125. */
    bool wraps;
    /* Returns the exit status, or a failure for main() to report. */
    int (*main)(struct jt_call *call);
};

/* One use of a command. */
struct jt_call {
    const struct jt_command *command;
    struct jt_arena arena; /* lasts until the command ends */
    struct jt_given_option *given;
    size_t given_count;
    char **operands; /* ends with NULL */
    size_t operand_count;
    bool misused; /* the failure is a mistake in the arguments */
};

extern const struct jt_command jt_run_command, jt_mark_command, jt_list_command, jt_doctor_command;

extern const struct jt_command *const jt_commands[]; /* ends with NULL */

/* Every command takes these two without listing them. */
extern const struct jt_option jt_help_option, jt_version_option;

/*
 * Fills in `call` from the arguments, which end with NULL, as `commands` does. Options may come
 * before the command's name. `call->command` is set even on failure, unless none was named.
 */
int jt_call_parse(struct jt_call *call, const struct jt_command *const *commands, char **arguments);

/* The option's last value, "" if it takes none, or NULL if it was not given. */
const char *jt_call_option(const struct jt_call *call, const struct jt_option *option);

/* All its values, in order. NULL only when memory runs out. */
const char **jt_call_options(struct jt_call *call, const struct jt_option *option, size_t *count);

/* Marks the failure `status` as a mistake in the arguments, and returns it. */
int jt_call_misused(struct jt_call *call, int status);

#define JT_MOTTO "How many joules did this take, where did they go, and how sure is that?"

/* What follows the command's name in its usage. */
const char *jt_help_arguments(struct jt_arena *arena, const struct jt_command *command);

void jt_help_overview(const struct jt_page *page, const struct jt_command *const *commands);
void jt_help_command(const struct jt_page *page, const struct jt_command *command);

#endif
