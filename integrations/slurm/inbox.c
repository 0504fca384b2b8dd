#include "inbox.h"

#include "library/base/parse.h"
#include "library/base/thread.h"
#include "library/result/serial.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/fsuid.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

/* Long enough for a lost SYN, which is sent again after a second. */
#define PATIENCE_SECONDS 2
#define MOST_CALLERS 64

/* Letters are padded to one size, so that the kernel can tell when one is whole. */
#define LETTER_BYTES 2048

/* Nothing is read that comes without the key. */
static void wire_letter(struct jt_wire *wire, uint64_t key, struct jt_usage *usage)
{
    if (!jt_wire_require(wire, jt_wire_number(wire, key, UINT64_MAX) == key))
        return;
    JT_WIRE_FIELD(wire, usage->job, UINT32_MAX);
    JT_WIRE_FIELD(wire, usage->step, UINT32_MAX);
    JT_WIRE_FIELD(wire, usage->nodes_expected, UINT32_MAX);
    jt_wire_summary(wire, &usage->result);
}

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

static bool file(struct jt_inbox *inbox, const struct jt_usage *node)
{
    struct jt_usage *step = inbox->steps, *end = step + inbox->step_count;

    while (step < end && (step->job != node->job || step->step != node->step))
        step++;
    if (step == inbox->steps + JT_MOST_STEPS)
        return false;
    if (step == end)
        *step = (struct jt_usage){node->job, node->step, .nodes_expected = node->nodes_expected};
    if (!jt_usage_add(step, &node->result))
        return false;
    inbox->step_count += step == end;
    return true;
}

/* Ends the call, whatever it has brought. */
static void take_letter(struct jt_inbox *inbox, struct pollfd *caller)
{
    unsigned char letter[LETTER_BYTES];
    struct jt_usage node = {0};
    struct jt_wire wire = {.bytes = letter, .size = sizeof letter, .arena = &node.arena};

    jt_wire_require(&wire, recv(caller->fd, letter, sizeof letter, MSG_DONTWAIT) == sizeof letter);
    wire_letter(&wire, inbox->key, &node);
    if (!wire.failed && !isnan(node.result.total.energy.joules) && file(inbox, &node))
        send(caller->fd, "", 1, MSG_NOSIGNAL | MSG_DONTWAIT);
    jt_usage_free(&node);
    close(caller->fd);
    caller->fd = -1;
}

/* The connection is readable only once a whole letter has come, or the caller has hung up. */
static bool admit(int listener, struct pollfd *caller)
{
    caller->fd = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
    if (caller->fd < 0)
        return errno == ECONNABORTED || errno == EAGAIN;
    setsockopt(caller->fd, SOL_SOCKET, SO_RCVLOWAT, &(int){LETTER_BYTES}, sizeof(int));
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

static bool write_letter(unsigned char *letter, uint64_t key, const struct jt_usage *usage)
{
    struct jt_wire wire = {0};

    wire_letter(&wire, key, (struct jt_usage *)usage);

    bool fits = !wire.failed && wire.at <= LETTER_BYTES;

    if (fits)
        memcpy(letter, wire.bytes, wire.at);
    free(wire.bytes);
    return fits;
}

bool jt_inbox_send(const char *address, const char *ticket, uid_t user,
                   const struct jt_usage *usage)
{
    unsigned char letter[LETTER_BYTES] = {0};
    uint64_t port, key;
    char receipt;

    if (!jt_parse_hex(jt_parse_u64(ticket, &port), &key) || port > UINT16_MAX ||
        !write_letter(letter, key, usage))
        return false;

    struct addrinfo *place = resolve(address, (unsigned)port);

    if (!place)
        return false;

    int connection = socket_of(user, place->ai_family);
    bool taken = false;

    if (connection >= 0) {
        limit_waiting(connection);
        taken = connect(connection, place->ai_addr, place->ai_addrlen) == 0 &&
                send(connection, letter, sizeof letter, MSG_NOSIGNAL) == sizeof letter &&
                recv(connection, &receipt, 1, 0) == 1;
        close(connection);
    }
    freeaddrinfo(place);
    return taken;
}
