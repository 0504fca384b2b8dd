#include "common/password.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LARGEST_FILE = 1024
};

/* Root may share a file with a group: that is how a service is given one. */
static bool is_private(const struct stat *file)
{
    if (file->st_uid == 0)
        return !(file->st_mode & (S_IWGRP | S_IRWXO));
    return file->st_uid == geteuid() && !(file->st_mode & (S_IRWXG | S_IRWXO));
}

/* The path is in no message: a password may have been typed in its place. */
static int refuse_unreadable(int status)
{
    return jt_fail(status, "cannot read the password-file: %s", jt_status_text(status));
}

static int read_private(int fd, char text[LARGEST_FILE + 1])
{
    struct stat file;
    size_t length = 0;

    if (fstat(fd, &file) < 0)
        return refuse_unreadable(-errno);
    if (!is_private(&file))
        return jt_fail(-EPERM, "the password-file is open to others: own it, and chmod 600 it");
    for (ssize_t count = 1; count != 0 && length <= LARGEST_FILE;) {
        count = read(fd, text + length, LARGEST_FILE + 1 - length);
        if (count < 0 && errno != EINTR)
            return refuse_unreadable(-errno);
        length += (size_t)JT_MAX(count, 0);
    }
    if (length > LARGEST_FILE || memchr(text, '\0', length))
        return jt_fail(-EINVAL, "the password-file is not a line or two of text");
    text[length] = '\0';
    return 0;
}

int jt_remote_password_file(struct jt_remote *remote, char **text)
{
    const char *path = jt_url_option(&remote->url, "password-file");

    *text = path ? jt_arena_alloc(&remote->arena, LARGEST_FILE + 1) : NULL;
    if (!*text)
        return path ? jt_fail_memory() : 0;

    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (fd < 0)
        return refuse_unreadable(-errno);

    int status = read_private(fd, *text);

    close(fd);
    return status;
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
