/*
 * A stream of bytes to a meter, over a serial port, USBTMC, TCP, VXI-11 or a child's pipe.
 *
 * Each call waits for at most the meter's timeout, plus its period when it reads, and no longer
 * once the meter is being closed. Failures have a message.
 */
#ifndef JT_COMMON_LINK_H
#define JT_COMMON_LINK_H

#include "common/remote.h"

#include <sys/types.h>

enum {
    JT_LONGEST_LINE = 1024,
    JT_LINK_BUFFER = 65536
};

/* ---- For drivers ---------------------------------------------------------------------------- */

int jt_link_write(struct jt_link *link, const void *bytes, size_t size);
int jt_link_print(struct jt_link *link, const char *format, ...) JT_PRINTF(2, 3);

/* The text up to `end`, without that or a CR before it. Like all that is read, it lasts until the
 * next read. */
int jt_link_line(struct jt_link *link, char end, char **line);

/* Discards all up to the end of this text. */
int jt_link_skip_past(struct jt_link *link, const char *text);

/* The next `size` bytes. */
int jt_link_bytes(struct jt_link *link, size_t size, const unsigned char **bytes);

/* All the whole records of this size that have come. Returns how many, which is at least one. */
int jt_link_records(struct jt_link *link, size_t size, const unsigned char **records);

/* For a driver without `uses_link`: reads as above from a descriptor that its library opened, until
 * it sets `fd` to -1. */
int jt_link_borrow(struct jt_link *link, int fd);

/* Fails for a reply that makes no sense, and quotes it. */
int jt_link_garbled(const char *reply);

/* ---- For the meter's thread, and for transports --------------------------------------------- */

struct jt_link {
    struct jt_remote *remote;
    const struct jt_transport *transport;
    int fd;        /* negative while closed */
    int cancel_fd; /* readable once the meter is being closed */
    bool broken;   /* the transport failed, not just what came over it */
    unsigned baud, stop_bits;
    uid_t child_user; /* 0 leaves it as ours */
    gid_t child_group;
    char **child_arguments;
    char *child_input; /* or NULL */
    bool mutes_child;
    pid_t child;
    size_t start, end; /* of what is unread */
    unsigned char buffer[JT_LINK_BUFFER];
};

/* Only `name` and `open` must be set, if `fd` is a non-blocking descriptor. */
struct jt_transport {
    const char *name;
    enum {
        JT_BY_DEVICE,
        JT_BY_HOST,
        JT_BY_PROGRAM
    } address;
    int (*configure)(struct jt_link *link);
    int (*open)(struct jt_link *link, int64_t deadline_ns);
    /* Each returns how many bytes it moved: at least one. */
    long (*read)(struct jt_link *link, void *bytes, size_t size, int64_t deadline_ns);
    long (*write)(struct jt_link *link, const void *bytes, size_t size, int64_t deadline_ns);
    void (*close)(struct jt_link *link);
};

extern const struct jt_transport jt_serial, jt_usbtmc, jt_tcp, jt_vxi11, jt_pipe;

/* Of the driver's transports, the one that the URL's form suggests. */
const char *jt_link_usual_transport(const struct jt_url *url, const struct jt_driver *driver);

int jt_link_init(struct jt_link *link, struct jt_remote *remote, uid_t user, gid_t group);
int jt_link_configure(struct jt_link *link, const struct jt_driver *driver);
int jt_link_open(struct jt_link *link);
/* A device that still works is kept open: `serve` has lost the right to open it again. */
void jt_link_close(struct jt_link *link);
/* From any thread. */
void jt_link_cancel(struct jt_link *link);
void jt_link_free(struct jt_link *link);

/* Waits until the descriptor has these poll() events. */
int jt_link_await(struct jt_link *link, short events, int64_t deadline_ns);
/* The usual read. At the end of the stream it fails with -EPIPE. */
long jt_link_read_fd(struct jt_link *link, void *bytes, size_t size, int64_t deadline_ns);

/* At least 1. */
int jt_milliseconds_until(int64_t deadline_ns);

#endif
