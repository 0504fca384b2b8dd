#include "common/password.h"

#include "library/base/secret.h"

#include <stdlib.h>

enum {
    LARGEST_FILE = 1024
};

int jt_remote_password_file(struct jt_remote *remote, char **text)
{
    const char *path = jt_url_option(&remote->url, "password-file");

    *text = path ? jt_arena_alloc(&remote->arena, LARGEST_FILE + 1) : NULL;
    if (!*text)
        return path ? jt_fail_memory() : 0;
    return jt_secret_read(*text, LARGEST_FILE + 1, path, "password-file");
}

static const char *take_line(char **rest)
{
    char *line = strsep(rest, "\n");

    if (line)
        line[strcspn(line, "\r")] = '\0';
    return line;
}

int jt_remote_passwords(struct jt_remote *remote, const char *first_variable, const char **first,
                        const char *second_variable, const char **second)
{
    const char *lines[2];
    char *text;
    int status = jt_remote_password_file(remote, &text);

    if (status < 0)
        return status;
    if (text) {
        lines[0] = take_line(&text);
        lines[1] = take_line(&text);
        if (!*lines[0])
            return jt_fail(-EINVAL, "the first line of the password-file is empty");
    } else {
        lines[0] = jt_arena_copy(&remote->arena, secure_getenv(first_variable));
        lines[1] = second ? jt_arena_copy(&remote->arena, secure_getenv(second_variable)) : NULL;
        if (remote->arena.exhausted)
            return jt_fail_memory();
        if (!lines[0] || !*lines[0])
            return jt_fail(-EINVAL, "set %s, or add password-file=FILE to the URL", first_variable);
    }
    *first = lines[0];
    if (second)
        *second = lines[1] ? lines[1] : "";
    return 0;
}
