#include "inbox.h"

#include "library/base/parse.h"
#include "library/base/thread.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

/* Long enough for a lost SYN, which is sent again after a second. */
#define PATIENCE_SECONDS 2
#define VERSION 1
#define MOST_CALLERS 64

/* From a machine of the other byte order, the key is wrong. */
struct letter {
    uint64_t key, version;
    struct jt_usage usage;
};

static struct addrinfo *resolve(const char *address, unsigned port)
{
    const struct addrinfo hints = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                   .ai_socktype = SOCK_STREAM};
    struct addrinfo *found;
    char service[16];

    snprintf(service, sizeof service, "%u", port);
    return getaddrinfo(address, service, &hints, &found) == 0 ? found : NULL;
}

/* ---- In srun -------------------------------------------------------------------------------- */

static bool file(struct jt_inbox *inbox, struct jt_usage *usage)
{
    usage->node[sizeof usage->node - 1] = usage->basis[sizeof usage->basis - 1] = '\0';
    if (!isfinite(usage->joules))
        return false;
    for (struct jt_usage *sum = inbox->steps; sum < inbox->steps + inbox->step_count; sum++) {
        if (sum->job == usage->job && sum->step == usage->step) {
            jt_usage_add(sum, usage);
            return true;
        }
    }
    if (inbox->step_count == JT_MOST_STEPS)
        return false;
    inbox->steps[inbox->step_count++] = *usage;
    return true;
}

/* Ends the call, whatever it has brought. */
static void take_letter(struct jt_inbox *inbox, struct pollfd *caller)
{
    struct letter letter;

    if (recv(caller->fd, &letter, sizeof letter, MSG_DONTWAIT) == sizeof letter &&
        letter.key == inbox->key && letter.version == VERSION && file(inbox, &letter.usage))
        send(caller->fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    close(caller->fd);
    caller->fd = -1;
}

/* The connection is readable only once a whole letter has come, or the caller has hung up. */
static bool admit(int listener, struct pollfd *caller)
{
    caller->fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (caller->fd < 0)
        return errno == ECONNABORTED || errno == EAGAIN;
    setsockopt(caller->fd, SOL_SOCKET, SO_RCVLOWAT, &(int){sizeof(struct letter)}, sizeof(int));
    return true;
}

/* Anybody can connect, so no caller is waited for. When there are too many, they go in turn. */
static void *receive(void *context)
{
    struct jt_inbox *inbox = context;
    struct pollfd polls[MOST_CALLERS + 1], *door = &polls[MOST_CALLERS];

    for (size_t i = 0; i < JT_COUNT(polls); i++)
        polls[i] = (struct pollfd){.fd = -1, .events = POLLIN};
    door->fd = inbox->listener;
    for (size_t dismissed = 0; TEMP_FAILURE_RETRY(poll(polls, JT_COUNT(polls), -1)) > 0;) {
        for (struct pollfd *caller = polls; caller < door; caller++)
            if (caller->revents)
                take_letter(inbox, caller);
        if (!door->revents)
            continue;

        struct pollfd *place = polls;

        while (place < door && place->fd >= 0)
            place++;
        if (place == door)
            take_letter(inbox, place = &polls[dismissed++ % MOST_CALLERS]);
        if (!admit(door->fd, place))
            break;
    }
    for (struct pollfd *caller = polls; caller < door; caller++)
        if (caller->fd >= 0)
            take_letter(inbox, caller);
    return NULL;
}

static int listen_at(const char *address, unsigned port)
{
    struct addrinfo *place = resolve(address, port);
    int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    int listener = place ? socket(place->ai_family, type, 0) : -1;

    if (listener >= 0) {
        setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
        setsockopt(listener, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
        if (bind(listener, place->ai_addr, place->ai_addrlen) || listen(listener, SOMAXCONN)) {
            close(listener);
            listener = -1;
        }
    }
    if (place)
        freeaddrinfo(place);
    return listener;
}

static bool write_ticket(struct jt_inbox *inbox)
{
    struct sockaddr_storage own;
    socklen_t size = sizeof own;
    char port[16];

    if (getrandom(&inbox->key, sizeof inbox->key, GRND_NONBLOCK) != sizeof inbox->key ||
        getsockname(inbox->listener, (struct sockaddr *)&own, &size) ||
        getnameinfo((struct sockaddr *)&own, size, NULL, 0, port, sizeof port, NI_NUMERICSERV))
        return false;
    snprintf(inbox->ticket, sizeof inbox->ticket, "%s %" PRIx64, port, inbox->key);
    return true;
}

bool jt_inbox_open(struct jt_inbox *inbox, const char *address, unsigned first_port,
                   unsigned last_port)
{
    inbox->listener = -1;
    inbox->step_count = 0;
    for (unsigned port = first_port; port <= last_port && inbox->listener < 0; port++) {
        inbox->listener = listen_at(address ? address : "::", port);
        if (inbox->listener < 0 && !address)
            inbox->listener = listen_at("0.0.0.0", port);
    }
    if (inbox->listener < 0)
        return false;
    if (write_ticket(inbox) && jt_thread_start(&inbox->thread, receive, inbox) == 0)
        return true;
    close(inbox->listener);
    return false;
}

void jt_inbox_close(struct jt_inbox *inbox)
{
    shutdown(inbox->listener, SHUT_RDWR); /* makes the thread's accept() fail */
    pthread_join(inbox->thread, NULL);
    close(inbox->listener);
}

/* ---- In slurmstepd -------------------------------------------------------------------------- */

static void limit_waiting(int connection)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};

    setsockopt(connection, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
}

/* Unlike the effective user, this one can be changed for a single thread. */
static int socket_of(uid_t user, int family)
{
    uid_t before = (uid_t)setfsuid(user);
    int connection = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    setfsuid(before);
    return connection;
}

bool jt_inbox_send(const char *address, const char *ticket, uid_t user,
                   const struct jt_usage *usage)
{
    struct letter letter = {.version = VERSION, .usage = *usage};
    uint64_t port;
    char receipt;

    if (!jt_parse_hex(jt_parse_u64(ticket, &port), &letter.key) || port > UINT16_MAX)
        return false;

    struct addrinfo *place = resolve(address, (unsigned)port);

    if (!place)
        return false;

    int connection = socket_of(user, place->ai_family);
    bool taken = false;

    if (connection >= 0) {
        limit_waiting(connection);
        taken = connect(connection, place->ai_addr, place->ai_addrlen) == 0 &&
                send(connection, &letter, sizeof letter, MSG_NOSIGNAL) == sizeof letter &&
                recv(connection, &receipt, 1, 0) == 1;
        close(connection);
    }
    freeaddrinfo(place);
    return taken;
}
