#include "common/link.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>

static const struct jt_transport *const transports[] = {&jt_serial, &jt_usbtmc, &jt_tcp, &jt_vxi11,
                                                        &jt_pipe};

/* ---- Opening and closing -------------------------------------------------------------------- */

static bool is_device(const struct jt_link *link)
{
    return link->transport->address == JT_BY_DEVICE;
}

const char *jt_link_usual_transport(const struct jt_url *url, const struct jt_driver *driver)
{
    const char *offered = driver->transports;

    if (jt_list_has(offered, "pipe"))
        return "pipe";
    if (*url->host || !jt_list_has(offered, "serial"))
        return jt_list_has(offered, "vxi11") && !url->port && !driver->port ? "vxi11" : "tcp";
    return jt_list_has(offered, "usbtmc") && strstr(url->path, "usbtmc") ? "usbtmc" : "serial";
}

int jt_link_init(struct jt_link *link, struct jt_remote *remote, uid_t user, gid_t group)
{
    link->remote = remote;
    link->transport = &jt_serial;
    link->fd = -1;
    link->child_user = user;
    link->child_group = group;
    link->cancel_fd = eventfd(0, EFD_CLOEXEC);
    return link->cancel_fd < 0
               ? jt_fail(-errno, "cannot make a descriptor: %s", jt_status_text(-errno))
               : 0;
}

int jt_link_configure(struct jt_link *link, const struct jt_driver *driver)
{
    const struct jt_url *url = &link->remote->url;

    for (size_t i = 0; i < JT_COUNT(transports); i++)
        if (jt_equal(transports[i]->name, url->transport))
            link->transport = transports[i];
    link->baud = driver->baud;
    link->stop_bits = driver->stop_bits;

    /* The likeliest mistake is one slash too few, which makes "dev" the host. */
    if (link->transport->address == JT_BY_HOST
            ? !*url->host || (*url->path && !jt_equal(url->path, "/"))
            : *url->host || !*url->path || (is_device(link) && *url->path != '/'))
        return jt_fail(-EINVAL, "the URL should look like %s", driver->example);
    return link->transport->configure ? link->transport->configure(link) : 0;
}

int jt_link_open(struct jt_link *link)
{
    int status = link->transport->open(link, jt_now(NULL) + link->remote->timeout_ns);

    link->start = link->end = 0;
    link->broken = status < 0;
    return status;
}

void jt_link_close(struct jt_link *link)
{
    if (link->fd < 0 || (is_device(link) && !link->broken))
        return;
    if (link->transport->close)
        link->transport->close(link);
    else
        close(link->fd);
    link->fd = -1;
}

int jt_link_borrow(struct jt_link *link, int fd)
{
    if (fcntl(fd, F_SETFD, FD_CLOEXEC) || fcntl(fd, F_SETFL, O_NONBLOCK))
        return jt_fail(-errno, "cannot use its descriptor: %s", jt_status_text(-errno));
    link->fd = fd;
    link->start = link->end = 0;
    return 0;
}

void jt_link_cancel(struct jt_link *link)
{
    eventfd_write(link->cancel_fd, 1);
}

void jt_link_free(struct jt_link *link)
{
    link->broken = true;
    jt_link_close(link);
    if (link->cancel_fd >= 0)
        close(link->cancel_fd);
}

/* ---- Descriptors ---------------------------------------------------------------------------- */

int jt_milliseconds_until(int64_t deadline_ns)
{
    int64_t left_ns = deadline_ns - jt_now(NULL);

    return left_ns > 0 ? (int)(left_ns / JT_MILLISECOND) + 1 : 1;
}

static int fail_as_silent(void)
{
    return jt_fail(-ETIMEDOUT, "it did not answer in time");
}

int jt_link_await(struct jt_link *link, short events, int64_t deadline_ns)
{
    struct pollfd fds[] = {{.fd = link->cancel_fd, .events = POLLIN}, {link->fd, events, 0}};

    while (!fds[1].revents) {
        if (jt_now(NULL) >= deadline_ns)
            return fail_as_silent();
        if (poll(fds, JT_COUNT(fds), jt_milliseconds_until(deadline_ns)) > 0 && fds[0].revents)
            return jt_fail(-ECANCELED, "the meter is being closed");
    }
    return 0;
}

/* After a read or write that moved nothing. Returns 0 to try it again. */
static int recover(struct jt_link *link, int error, short events, int64_t deadline_ns)
{
    if (error == EINTR)
        return 0;
    if (error == EAGAIN)
        return jt_link_await(link, events, deadline_ns);
    if (error == ETIMEDOUT)
        return fail_as_silent();
    link->broken = true;
    return jt_fail(-EPIPE, "the connection was lost%s%s", error == EPIPE ? "" : ": ",
                   error == EPIPE ? "" : jt_status_text(-error));
}

/*
 * Trying comes before waiting, as a USBTMC instrument answers only when it is read. The thread
 * blocks SIGPIPE, with all other signals.
 */
static long transfer(struct jt_link *link, short event, void *bytes, size_t size,
                     int64_t deadline_ns)
{
    long result = 0;

    while (result == 0) {
        result = event == POLLIN ? read(link->fd, bytes, size) : write(link->fd, bytes, size);
        if (result <= 0)
            result = recover(link, result ? errno : EPIPE, event, deadline_ns);
    }
    return result;
}

long jt_link_read_fd(struct jt_link *link, void *bytes, size_t size, int64_t deadline_ns)
{
    return transfer(link, POLLIN, bytes, size, deadline_ns);
}

static long write_fd(struct jt_link *link, const void *bytes, size_t size, int64_t deadline_ns)
{
    return transfer(link, POLLOUT, (void *)bytes, size, deadline_ns);
}

/* ---- Writing -------------------------------------------------------------------------------- */

int jt_link_write(struct jt_link *link, const void *bytes, size_t size)
{
    int64_t deadline_ns = jt_now(NULL) + link->remote->timeout_ns;

    for (size_t done = 0; done < size;) {
        long length = (link->transport->write ? link->transport->write : write_fd)(
            link, (const char *)bytes + done, size - done, deadline_ns);

        if (length < 0)
            return (int)length;
        done += (size_t)length;
    }
    return 0;
}

int jt_link_print(struct jt_link *link, const char *format, ...)
{
    char text[JT_LONGEST_LINE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return jt_link_write(link, text, strlen(text));
}

/* ---- Framing -------------------------------------------------------------------------------- */

static size_t unread(const struct jt_link *link)
{
    return link->end - link->start;
}

static int64_t reading_deadline(const struct jt_link *link)
{
    return jt_now(NULL) + link->remote->timeout_ns + link->remote->period_ns;
}

/* Adds at least one byte. The deadline holds for a meter that never stops talking, too. */
static int fill(struct jt_link *link, int64_t deadline_ns)
{
    memmove(link->buffer, link->buffer + link->start, unread(link));
    link->end -= link->start;
    link->start = 0;
    if (jt_now(NULL) >= deadline_ns)
        return jt_fail(-EPROTO, "it does not send what this kind of meter should");

    long length = (link->transport->read ? link->transport->read : jt_link_read_fd)(
        link, link->buffer + link->end, sizeof link->buffer - link->end, deadline_ns);

    if (length < 0)
        return (int)length;
    link->end += (size_t)length;
    return 0;
}

int jt_link_line(struct jt_link *link, char end, char **line)
{
    int64_t deadline_ns = reading_deadline(link);
    char *last;

    while (!(last = memchr(link->buffer + link->start, end,
                           JT_MIN(unread(link), (size_t)JT_LONGEST_LINE)))) {
        int status = unread(link) < JT_LONGEST_LINE
                         ? fill(link, deadline_ns)
                         : jt_fail(-EMSGSIZE, "it sent a line of over %d bytes", JT_LONGEST_LINE);

        if (status)
            return status;
    }
    *line = (char *)link->buffer + link->start;
    *last = '\0';
    link->start += (size_t)(last - *line) + 1;
    if (*line + strlen(*line) != last)
        return jt_fail(-EPROTO, "it sent a zero byte in its text");
    if (last > *line && last[-1] == '\r')
        last[-1] = '\0';
    return 0;
}

int jt_link_skip_past(struct jt_link *link, const char *text)
{
    int64_t deadline_ns = reading_deadline(link);
    size_t length = strlen(text);
    const unsigned char *found;

    while (!(found = memmem(link->buffer + link->start, unread(link), text, length))) {
        link->start = link->end - JT_MIN(unread(link), length - 1);

        int status = fill(link, deadline_ns);

        if (status)
            return status;
    }
    link->start = (size_t)(found - link->buffer) + length;
    return 0;
}

static int gather(struct jt_link *link, size_t size)
{
    int64_t deadline_ns = reading_deadline(link);
    int status = 0;

    while (status == 0 && unread(link) < size)
        status = fill(link, deadline_ns);
    return status;
}

int jt_link_bytes(struct jt_link *link, size_t size, const unsigned char **bytes)
{
    int status = gather(link, size);

    *bytes = link->buffer + link->start;
    link->start += status ? 0 : size;
    return status;
}

int jt_link_records(struct jt_link *link, size_t size, const unsigned char **records)
{
    int status = gather(link, size);
    struct pollfd more = {.fd = link->fd, .events = POLLIN};

    /* A terminal gives 4 kB a read. What is left behind would be dated too late. */
    while (status == 0 && unread(link) < sizeof link->buffer / 2 && poll(&more, 1, 0) > 0 &&
           more.revents == POLLIN && fill(link, reading_deadline(link)) == 0)
        continue;
    if (status)
        return status;

    size_t count = unread(link) / size;

    *records = link->buffer + link->start;
    link->start += count * size;
    return (int)count;
}

int jt_link_garbled(const char *reply)
{
    char plain[48];

    snprintf(plain, sizeof plain, "%s", reply);
    for (char *c = plain; *c; c++)
        if (*c < ' ' || *c > '~')
            *c = '?';
    return jt_fail(-EPROTO, "cannot make sense of '%s'", plain);
}
