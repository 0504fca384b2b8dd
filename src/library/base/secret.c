#include "library/base/secret.h"

#include "library/base/error.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

bool jt_is_secret_variable(const char *entry)
{
    static const char *const names[] = {JT_IPMI_PASSWORD, JT_REDFISH_PASSWORD, JT_SNMP_COMMUNITY,
                                        JT_SNMP_PASSWORD, JT_SNMP_PRIVACY_PASSWORD};

    for (size_t i = 0; i < JT_COUNT(names); i++) {
        const char *rest = jt_after(entry, names[i]);

        if (rest && *rest == '=')
            return true;
    }
    return false;
}

void jt_drop_secret_variables(char **environment)
{
    char **kept = environment;

    if (!environment)
        return;
    for (; *environment; environment++)
        if (!jt_is_secret_variable(*environment))
            *kept++ = *environment;
    *kept = NULL;
}

/* People do not escape a password, so it may hold the very characters that end a host. */
static bool has_password(const char *authority, size_t length)
{
    size_t colon = strcspn(authority, ":/?[,\n");

    if (colon >= length || authority[colon] != ':')
        return false;

    const char *rest = authority + colon + 1;
    size_t digits = strspn(rest, "0123456789");
    bool is_port = digits > 0 && strchr("/?,\n", rest[digits]);

    return !is_port && memchr(rest, '@', length - colon - 1);
}

static bool has_secret_option(const char *url, size_t length)
{
    static const char *const names[] = {"password=", "passwd=", "pass=", "community=", "token="};

    for (size_t at = 0; at < length; at++)
        for (size_t i = 0; i < JT_COUNT(names) && strchr("?&-_", url[at]); i++)
            if (jt_after(url + at + 1, names[i]))
                return true;
    return false;
}

int jt_refuse_secret_urls(const char *text)
{
    for (const char *url = strstr(text, "://"), *next; url; url = next) {
        url += strlen("://");
        next = strstr(url, "://");

        size_t length = next ? (size_t)(next - url) : strlen(url);

        if (has_password(url, length) || has_secret_option(url, length))
            return jt_fail(-EINVAL, "a meter's URL must not hold a password or community, as "
                                    "anyone can see it: use ?password-file=FILE");
    }
    return 0;
}

/* Root may share a file with a group: that is how a service is given one. */
static bool is_private(const struct stat *file)
{
    if (file->st_uid == 0)
        return !(file->st_mode & (S_IWGRP | S_IRWXO));
    return file->st_uid == geteuid() && !(file->st_mode & (S_IRWXG | S_IRWXO));
}

static int refuse_unreadable(int status, const char *what)
{
    return jt_fail(status, "cannot read the %s: %s", what, jt_status_text(status));
}

static int read_private(char *text, size_t size, int fd, const char *what)
{
    struct stat file;
    size_t length = 0;

    if (fstat(fd, &file) < 0)
        return refuse_unreadable(-errno, what);
    if (!is_private(&file))
        return jt_fail(-EPERM, "the %s is open to others: own it, and chmod 600 it", what);
    for (ssize_t count = 1; count != 0 && length < size;) {
        count = read(fd, text + length, size - length);
        if (count < 0 && errno != EINTR)
            return refuse_unreadable(-errno, what);
        length += (size_t)JT_MAX(count, 0);
    }
    if (length == size || memchr(text, '\0', length))
        return jt_fail(-EINVAL, "the %s is not text of at most %zu bytes", what, size - 1);
    text[length] = '\0';
    return 0;
}

int jt_secret_read(char *text, size_t size, const char *path, const char *what)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (fd < 0)
        return refuse_unreadable(-errno, what);

    int status = read_private(text, size, fd, what);

    close(fd);
    return status;
}
