#include "library/base/sysroot.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/order.h"
#include "library/base/parse.h"
#include "library/base/path.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

JT_PRINTF(3, 0)
static void join(char path[PATH_MAX], const char *root, const char *format, va_list arguments)
{
    size_t used = strlen(root);

    if (used < PATH_MAX) {
        memcpy(path, root, used + 1);
        used += (size_t)vsnprintf(path + used, PATH_MAX - used, format, arguments);
    }
    if (used >= PATH_MAX)
        path[0] = '\0'; /* names no file, where a shortened path could name the wrong one */
}

/* Declares `path` from the enclosing function's `root`, `format` and arguments. */
#define JOINED_PATH(path)                \
    char path[PATH_MAX];                 \
    va_list arguments;                   \
    va_start(arguments, format);         \
    join(path, root, format, arguments); \
    va_end(arguments)

static int read_text(const char *path, char *text, size_t size)
{
    int fd = jt_open_for_reading(path);

    text[0] = '\0';
    if (fd < 0)
        return fd;

    ssize_t length = read(fd, text, size - 1);
    int status = length < 0 ? jt_file_failure() : 0;

    close(fd);
    if (length < 0)
        return status;
    if (length > 0 && text[length - 1] == '\n')
        length--;
    text[length] = '\0';
    return (int)length;
}

int jt_resolve_folder(const char **absolute, struct jt_arena *arena, const char *folder)
{
    char path[PATH_MAX];
    struct stat facts;

    if (!realpath(folder, path) || stat(path, &facts) < 0)
        return -errno;
    *absolute = jt_arena_copy(arena, path);
    return !S_ISDIR(facts.st_mode) ? -ENOTDIR : *absolute ? 0 : -ENOMEM;
}

/* Absolute, since files are opened again later, when the program may have changed folder. */
int jt_choose_sysroot(const char **root, struct jt_arena *arena, const char *given)
{
    *root = "";
    if (!given)
        given = secure_getenv("JOULETAP_SYSROOT");

    int status = given && *given ? jt_resolve_folder(root, arena, given) : 0;

    if (status < 0)
        return jt_fail(status, "cannot use '%.400s' as the sysroot: %s", given,
                       jt_status_text(status));
    if (jt_equal(*root, "/"))
        *root = "";
    return 0;
}

int jt_path_open(const char *root, const char *format, ...)
{
    JOINED_PATH(path);
    return jt_open_for_reading(path);
}

bool jt_path_exists(const char *root, const char *format, ...)
{
    JOINED_PATH(path);
    if (access(path, F_OK) == 0)
        return true;
    jt_file_failure();
    return false;
}

int jt_path_text(char *text, size_t size, const char *root, const char *format, ...)
{
    JOINED_PATH(path);
    return read_text(path, text, size);
}

int jt_path_whole(char **text, struct jt_arena *arena, const char *root, const char *format, ...)
{
    JOINED_PATH(path);
    struct jtap_file file = {.path = path, .fd = -1};
    struct jt_text_buffer buffer = {0};
    int status = jt_file_read_all(&file, &buffer);

    *text = status < 0 ? NULL : jt_arena_keep(arena, buffer.text, buffer.length + 1);
    jt_file_close(&file);
    free(buffer.text);
    return status < 0 ? status : *text ? (int)buffer.length : -ENOMEM;
}

int jt_path_u64(uint64_t *value, const char *root, const char *format, ...)
{
    JOINED_PATH(path);

    char text[64];
    int length = read_text(path, text, sizeof text);

    if (length <= 0)
        return length < 0 ? length : -ENODATA;
    return jt_parse_u64(text, value) ? 0 : -EBADMSG;
}

int jt_path_link_name(char *name, size_t size, const char *root, const char *format, ...)
{
    JOINED_PATH(path);

    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof target - 1);

    name[0] = '\0';
    if (length < 0)
        return jt_file_failure();
    target[length] = '\0';
    return (size_t)snprintf(name, size, "%s", jt_file_name(target)) < size ? 0 : -ENAMETOOLONG;
}

/* opendir() would allocate 32 kB and make one more system call for each folder. */
static int read_names(char ***names, struct jt_arena *arena, int folder)
{
    alignas(struct dirent64) char entries[4096];
    size_t count = 0;
    long size;

    while ((size = syscall(SYS_getdents64, (long)folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < size;) {
            const char *name = entries + at + offsetof(struct dirent64, d_name);
            unsigned short length;

            memcpy(&length, entries + at + offsetof(struct dirent64, d_reclen), sizeof length);
            at += length;
            if (name[0] == '.')
                continue;
            if (!JT_APPEND(arena, *names, count, jt_arena_copy(arena, name)) ||
                !(*names)[count - 1])
                return jt_file_failure();
        }
    }
    return size < 0 ? jt_file_failure() : (int)count;
}

int jt_path_list(char ***names, struct jt_arena *arena, const char *root, const char *format, ...)
{
    JOINED_PATH(path);

    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    *names = NULL;
    if (folder < 0)
        return jt_file_failure();

    int count = read_names(names, arena, folder);

    close(folder);
    if (count > 1 && *names)
        qsort(*names, (size_t)count, sizeof **names, jt_order_names);
    return count;
}

void jt_boot_id(char id[JT_BOOT_ID_SIZE], const char *root)
{
    if (jt_path_text(id, JT_BOOT_ID_SIZE, root, "/proc/sys/kernel/random/boot_id") < 0)
        id[0] = '\0';
}
