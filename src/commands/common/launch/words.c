#include "commands/common/launch/words.h"

#include "library/base/path.h"
#include "library/base/text.h"

#include <sys/stat.h>
#include <unistd.h>

#define BLANKS " \t"
#define COMMAND_ENDS ";&|()`\n"

bool jt_is_listed(const char *word, size_t length, const char *list)
{
    for (; list && *list; list = strchr(list, ' ') + 1)
        if (strcspn(list, " ") == length && strncmp(list, word, length) == 0)
            return true;
    return false;
}

bool jt_is_program(const char *word, const char *list)
{
    const char *name = jt_file_name(word);

    bool is_script = jt_text_ends_with(name, ".py") || jt_text_ends_with(name, ".sh");

    return jt_is_listed(name, strlen(name), list) ||
           (!is_script && jt_is_listed(name, strcspn(name, "."), list));
}

const char *jt_invocation_variable(const struct jt_invocation *invocation, const char *name)
{
    for (char *const *entry = invocation->environment; *entry; entry++) {
        const char *rest = jt_after(*entry, name);

        if (rest && *rest == '=')
            return rest + 1;
    }
    return NULL;
}

const char *jt_invocation_path(const struct jt_invocation *invocation, struct jt_arena *arena,
                               const char *path)
{
    return *path == '/' ? path : jt_text(arena, "%s/%s", invocation->folder, path);
}

static bool is_executable(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && S_ISREG(file.st_mode) && access(path, X_OK) == 0;
}

bool jt_invocation_can_run(const struct jt_invocation *invocation, struct jt_arena *arena,
                           const char *word)
{
    const char *folder = strchr(word, '/') ? NULL : jt_invocation_variable(invocation, "PATH");

    for (; folder && *folder; folder += *folder == ':') {
        int length = (int)strcspn(folder, ":");

        if (is_executable(jt_text(arena, "%.*s/%s", length, folder, word)))
            return true;
        folder += length;
    }
    return is_executable(jt_invocation_path(invocation, arena, word));
}

void jt_words_add(char ***words, size_t *count, struct jt_arena *arena, char *word)
{
    char **grown = *words ? *words : jt_arena_grow(arena, NULL, 0, sizeof *grown);

    grown = grown && word ? jt_arena_grow(arena, grown, *count + 1, sizeof *grown) : NULL;
    if (!grown)
        return;
    grown[(*count)++] = word;
    grown[*count] = NULL;
    *words = grown;
}

/* Copies a word without its quotes, if there is somewhere `to`. Returns what follows it. */
static const char *unquote(const char *from, char *to)
{
    for (char quote = 0; *from && (quote || !strchr(BLANKS COMMAND_ENDS, *from)); from++) {
        if (quote ? *from == quote : *from == '"' || *from == '\'') {
            quote = quote ? 0 : *from;
            continue;
        }
        from += *from == '\\' && quote != '\'' && from[1];
        if (to)
            *to++ = *from;
    }
    return from;
}

char **jt_next_shell_command(const char **line, struct jt_arena *arena)
{
    const char *at = *line;
    char **words = NULL;
    size_t count = 0;

    while (*at && !(words && strchr(COMMAND_ENDS, *at))) {
        if (strchr(BLANKS COMMAND_ENDS, *at)) {
            at++;
        } else if (jt_after(at, "\\\n")) {
            at += 2;
        } else if (*at == '#') {
            at += strcspn(at, "\n");
        } else {
            char *word = jt_arena_alloc(arena, (size_t)(unquote(at, NULL) - at) + 1);

            at = unquote(at, word);
            jt_words_add(&words, &count, arena, word);
        }
    }
    *line = at;
    return words;
}
