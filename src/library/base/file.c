#include "library/base/file.h"

#include "library/base/parse.h"
#include "library/base/util.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    LARGEST_TEXT = 64 << 20
};

static _Thread_local int shortage;

int jt_file_failure(void)
{
    if (errno == EMFILE || errno == ENFILE || errno == ENOMEM)
        shortage = -errno;
    return -errno;
}

int jt_take_shortage(void)
{
    int status = shortage;

    shortage = 0;
    return status;
}

int jt_open_for_reading(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    return fd < 0 ? jt_file_failure() : fd;
}

/* A program may close descriptors that it does not know, and reuse the number for its own file. */
static bool is_as_we_opened_it(int fd)
{
    return (fcntl(fd, F_GETFL) & (O_ACCMODE | O_NONBLOCK)) == (O_RDONLY | O_NONBLOCK);
}

void jt_file_close(struct jtap_file *file)
{
    if (file->fd >= 0 && is_as_we_opened_it(file->fd))
        close(file->fd);
    file->fd = -1;
}

/* After a failure, so that the next read opens it anew: unless the right to do so has been lost. */
static void close_for_retry(struct jtap_file *file)
{
    int fd = file->fd >= 0 && file->path ? jt_open_for_reading(file->path) : -ENOENT;

    if (fd >= 0)
        close(fd);
    if (fd != -EACCES && fd != -EPERM)
        jt_file_close(file);
}

long jt_file_read_bytes(struct jtap_file *file, void *buffer, size_t size, int64_t offset)
{
    if (file->fd < 0 && (file->fd = jt_open_for_reading(file->path)) < 0)
        return file->fd;

    long length = jt_pread(file->fd, buffer, size, offset);

    if (length < 0)
        close_for_retry(file);
    return length;
}

int jt_file_take_number(struct jtap_file *file, char *text, long length, uint64_t *value)
{
    if (length <= 0) {
        close_for_retry(file);
        return length < 0 ? (int)length : -ENODATA;
    }
    text[length] = '\0';

    const char *end = jt_parse_u64(text, value);

    if (!end)
        end = jt_parse_i64(text, (int64_t *)value);
    /* "12abc" and "1.5" are not the numbers 12 and 1. */
    return end && (*end == '\n' || *end == '\0' || *end == ' ') ? 0 : -EBADMSG;
}

int jt_file_read_all(struct jtap_file *file, struct jt_text_buffer *buffer)
{
    buffer->length = 0;
    for (;;) {
        if (buffer->length + 1 >= buffer->capacity) {
            size_t capacity = JT_MAX(2 * buffer->capacity, (size_t)4096);

            if (capacity > LARGEST_TEXT)
                return -EFBIG;

            char *grown = realloc(buffer->text, capacity);

            if (!grown)
                return jt_file_failure();
            buffer->text = grown;
            buffer->capacity = capacity;
        }

        long length =
            jt_file_read_bytes(file, buffer->text + buffer->length,
                               buffer->capacity - buffer->length - 1, (int64_t)buffer->length);

        if (length <= 0) {
            buffer->text[buffer->length] = '\0';
            return (int)length;
        }
        buffer->length += (size_t)length;
    }
}

bool jt_is_over_size_limit(size_t size)
{
    struct rlimit limit;

    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
}

int jt_write_all(int fd, const void *start, size_t size)
{
    for (const char *bytes = start; size > 0;) {
        ssize_t written = write(fd, bytes, size);

        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EAGAIN) { /* a command left the stream that it shares non-blocking */
            poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            return -errno;
        }
    }
    return 0;
}
