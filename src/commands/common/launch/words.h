/* A command's words, and the names that they are held against. */
#ifndef JT_COMMON_LAUNCH_WORDS_H
#define JT_COMMON_LAUNCH_WORDS_H

#include "library/base/arena.h"

/* A command, and what it is started with. The arrays end with NULL. */
struct jt_invocation {
    char *const *words;
    char *const *environment; /* the first of a name counts */
    const char *folder;       /* that it works in */
};

/* Whether the first `length` bytes of `word` are in a list that has a blank after each, or NULL. */
bool jt_is_listed(const char *word, size_t length, const char *list);

/* "/usr/bin/mpirun.openmpi" and "python3.12" are among "mpirun python3 "; "mpirun.py" is not. */
bool jt_is_program(const char *word, const char *list);

/* NULL if it is not set. */
const char *jt_invocation_variable(const struct jt_invocation *invocation, const char *name);

const char *jt_invocation_path(const struct jt_invocation *invocation, struct jt_arena *arena,
                               const char *path);

bool jt_invocation_can_run(const struct jt_invocation *invocation, struct jt_arena *arena,
                           const char *word);

/* Appends to an array that ends with NULL, and starts as NULL. */
void jt_words_add(char ***words, size_t *count, struct jt_arena *arena, char *word);

/*
 * The words of the next simple command in a line of shell, without their quotes and with nothing
 * expanded. Steps past it. NULL at the end.
 */
char **jt_next_shell_command(const char **line, struct jt_arena *arena);

#endif
