/*
 * A program that the build runs. It makes the manual pages and the shells' completion from the
 * commands' tables and the headers' comments, and ends at the first failure.
 */
#ifndef JT_MANUAL_MANUAL_H
#define JT_MANUAL_MANUAL_H

#include "commands/common/command.h"
#include "library/base/text.h"

struct jt_manual {
    const char *sources; /* the project's folder */
    const char *output;
    const char *date;
    struct jt_arena *arena;
    FILE *file; /* the one being written */
};

_Noreturn void jt_manual_fail(const char *subject, const char *problem);

/* The lines of one of the project's files, ending with NULL. */
char **jt_manual_read(struct jt_manual *manual, const char *path);

/* Finishes the file being written, and begins the one at `path`. */
void jt_manual_begin(struct jt_manual *manual, const char *path);

/* Adds a line to it. */
void jt_manual_line(struct jt_manual *manual, const char *format, ...) JT_PRINTF(2, 3);

/* Text as roff needs it. */
const char *jt_roff_literal(struct jt_manual *manual, const char *text);

/* The same, with `this` in bold and without the targets of [links](...). */
const char *jt_roff_prose(struct jt_manual *manual, const char *text);

/* Begins the page `name`, up to its line for whatis(1). */
void jt_roff_begin(struct jt_manual *manual, const char *name, int section, const char *names,
                   const char *summary);

void jt_manual_write_commands(struct jt_manual *manual);
void jt_manual_write_api(struct jt_manual *manual);
void jt_manual_write_completion(struct jt_manual *manual);

#endif
