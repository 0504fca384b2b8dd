#include "library/node/meeting.h"

#include "config.h"
#include "library/base/hash.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#define SOCKET_TYPE (SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK)
/* For a name that is taken and does not answer: its holder may be about to listen. */
#define NAME_PATIENCE_NS JT_SECOND
#define RETRY_NS (2 * JT_MILLISECOND)

enum {
    NAMES_TRIED = 4
};

uint64_t jt_meeting_key(const struct jt_launch *launch, const char *const *purposes, size_t count)
{
    const char *texts[] = {JT_VERSION,       launch->job.launcher, launch->job.id,
                           launch->job.step, launch->daemon,       launch->node};

    return jt_hash_texts(jt_hash_texts(JT_HASH_START, texts, JT_COUNT(texts)), purposes, count);
}

socklen_t jt_meeting_address(struct sockaddr_un *address, uint64_t key, int number)
{
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};

    int length = snprintf(address->sun_path + 1, sizeof address->sun_path - 1,
                          "jouletap/%u/%016" PRIx64 "/%d", (unsigned)geteuid(), key, number);

    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + (size_t)length);
}

static bool is_this_user(int connection)
{
    struct ucred peer;

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
           peer.uid == geteuid();
}

/* As jt_meeting_enter(), at one name. -EAGAIN is worth another try. */
static int knock(uint64_t key, int number, int *listener)
{
    struct sockaddr_un name;
    socklen_t size = jt_meeting_address(&name, key, number);
    int fd = socket(AF_UNIX, SOCKET_TYPE, 0), status = -EAGAIN;

    if (fd < 0)
        return -EMFILE;
    if (connect(fd, (struct sockaddr *)&name, size) == 0) {
        if (is_this_user(fd))
            return fd;
        status = -EPERM;
    } else if (bind(fd, (struct sockaddr *)&name, size) == 0 && listen(fd, SOMAXCONN) == 0) {
        *listener = fd;
        return -ENOENT;
    }
    close(fd);
    return status;
}

int jt_meeting_enter(uint64_t key, int *listener)
{
    const struct timespec pause = jt_timespec(RETRY_NS);

    *listener = -1;
    for (int number = 0; number < NAMES_TRIED; number++) {
        int64_t deadline_ns = jt_now(NULL) + NAME_PATIENCE_NS;
        int found;

        while ((found = knock(key, number, listener)) == -EAGAIN && jt_now(NULL) < deadline_ns)
            nanosleep(&pause, NULL);
        if (found >= 0 || found == -ENOENT)
            return found;
    }
    return -ENOENT;
}

int jt_meeting_admit(int listener)
{
    int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);

    if (connection < 0 || is_this_user(connection))
        return connection;
    close(connection);
    return -1;
}

void jt_meeting_close(int fd)
{
    if (fd < 0)
        return;
    shutdown(fd, SHUT_RDWR);
    close(fd);
}

/* ---- Messages ------------------------------------------------------------------------------- */

union control {
    char bytes[CMSG_SPACE(sizeof((struct jt_message *)0)->fds)];
    struct cmsghdr header;
};

bool jt_message_send(int connection, const struct jt_message *message)
{
    size_t fds_size = sizeof(int) * (message->fds[0] < 0 ? 0 : message->fds[1] < 0 ? 1 : 2);
    union control control = {{0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){(void *)message, sizeof *message},
                            .msg_iovlen = 1,
                            .msg_control = fds_size ? &control : NULL,
                            .msg_controllen = fds_size ? CMSG_SPACE(fds_size) : 0};

    control.header.cmsg_len = CMSG_LEN(fds_size);
    control.header.cmsg_level = SOL_SOCKET;
    control.header.cmsg_type = SCM_RIGHTS;
    memcpy(control.bytes + CMSG_LEN(0), message->fds, fds_size);
    return sendmsg(connection, &packet, MSG_NOSIGNAL | MSG_DONTWAIT) == sizeof *message;
}

static int take_message(int connection, struct jt_message *message)
{
    union control control = {{0}};
    struct msghdr packet = {.msg_iov = &(struct iovec){message, sizeof *message},
                            .msg_iovlen = 1,
                            .msg_control = &control,
                            .msg_controllen = sizeof control};
    ssize_t size = recvmsg(connection, &packet, MSG_CMSG_CLOEXEC | MSG_DONTWAIT);

    message->fds[0] = message->fds[1] = -1;
    /* A reset says that ours went unread, and comes before what the other side still sent. */
    if (size < 0)
        return errno == EAGAIN || errno == EINTR || errno == ECONNRESET ? -EAGAIN : -EPIPE;
    if (packet.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
        memcpy(message->fds, control.bytes + CMSG_LEN(0),
               JT_MIN(control.header.cmsg_len - CMSG_LEN(0), sizeof message->fds));
    message->why[sizeof message->why - 1] = '\0';
    if (size == sizeof *message)
        return 0;
    jt_message_close_fds(message);
    return -EPIPE;
}

int jt_message_receive(int connection, struct jt_message *message, int64_t deadline_ns)
{
    int status;

    while ((status = take_message(connection, message)) == -EAGAIN) {
        int64_t left_ns = deadline_ns - jt_now(NULL);
        struct timespec left = jt_timespec(left_ns);

        if (left_ns <= 0)
            return -ETIMEDOUT;
        ppoll(&(struct pollfd){.fd = connection, .events = POLLIN}, 1, &left, NULL);
    }
    return status;
}

void jt_message_close_fds(struct jt_message *message)
{
    for (size_t i = 0; i < JT_COUNT(message->fds); i++) {
        if (message->fds[i] >= 0)
            close(message->fds[i]);
        message->fds[i] = -1;
    }
}
