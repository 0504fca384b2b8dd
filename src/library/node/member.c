#include "library/node/member.h"

#include "library/base/error.h"
#include "library/base/file.h"
#include "library/base/scope.h"
#include "library/base/thread.h"
#include "library/meter/ranks.h"
#include "library/result/serial.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    WELCOME_PATIENCE_SECONDS = 30,
    ANSWER_PATIENCE_SECONDS = 5,
    RESULT_PATIENCE_SECONDS = 40, /* more than a recorder has for a stalled file */
    MOST_KEEPERS_TRIED = 16,
};

struct jt_member {
    struct jt_arena arena;
    struct jt_member_config config;
    uint64_t key;
    bool has_segment; /* the node's */
    bool has_offered;
    struct jt_gpu_relay *gpus;

    pthread_mutex_t lock; /* for changing the connection, or using it beside the vigil */
    int connection;
    unsigned questions;
    int alarm; /* ends the vigil */
    pthread_t vigil;
    bool has_vigil;

    struct jt_keeper_place place;
    pthread_t keeper;
    bool hosts_keeper;
};

static int64_t in_seconds(int seconds)
{
    return jt_now(NULL) + seconds * JT_SECOND;
}

/* ---- Founding a keeper ---------------------------------------------------------------------- */

static void *host_keeper(void *argument)
{
    const struct jt_member *member = argument;

    jt_keep_node(&member->config.node, &member->place);
    return NULL;
}

static void await_hosted_keeper(struct jt_member *member)
{
    if (member->hosts_keeper)
        pthread_join(member->keeper, NULL);
    member->hosts_keeper = false;
}

/* Returns the connection. */
static int found_keeper(struct jt_member *member, int listener)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, ends) < 0) {
        int status = -errno;

        jt_meeting_close(listener);
        return status;
    }
    member->place = (struct jt_keeper_place){listener, ends[1], member->config.segment, false};
    if (member->has_offered || !member->config.fork_keeper ||
        !member->config.fork_keeper(&member->config.node, member->place))
        member->hosts_keeper = jt_thread_start(&member->keeper, host_keeper, member) == 0;
    if (!member->hosts_keeper) {
        close(ends[1]);
        if (listener >= 0)
            close(listener);
    }
    return ends[0];
}

/* ---- Joining -------------------------------------------------------------------------------- */

/* -EPIPE if this keeper has gone, as it does when a rank comes just after the last has left. */
static int await_welcome(struct jt_member *member, int connection, int64_t deadline_ns)
{
    struct jt_message message;
    int status;

    while ((status = jt_message_receive(connection, &message, deadline_ns)) == 0) {
        if (message.fds[0] >= 0) {
            if (!member->has_segment)
                jt_segment_replace(member->config.segment, message.fds[0]);
            jt_segment_close(message.fds[0]);
        }
        member->has_segment = true;
        if (message.word == JT_SAY_WELCOME)
            return 0;
        if (message.word != JT_SAY_OFFER)
            return jt_fail(-ECANCELED, "%s", message.why);
        if (!member->has_offered)
            member->gpus = jt_gpus_offer(&member->config.node.meter);
        member->has_offered = true;
        message = jt_message(JT_SAY_OFFERED);
        jt_message_send(connection, &message);
    }
    return status;
}

static int find_keeper(struct jt_member *member, enum jt_word greeting)
{
    int64_t deadline_ns = in_seconds(WELCOME_PATIENCE_SECONDS);
    struct jt_message hello = jt_message(greeting);
    int status = -EPIPE;

    hello.rank = member->config.node.session.launch.rank;
    hello.fds[0] = member->config.attachment;
    for (int tries = 0; status == -EPIPE && tries < MOST_KEEPERS_TRIED; tries++) {
        int listener, connection = jt_meeting_enter(member->key, &listener);

        if (connection < 0 && (connection = found_keeper(member, listener)) < 0)
            break;
        jt_message_send(connection, &hello);
        status = await_welcome(member, connection, deadline_ns);
        if (status == 0)
            return connection;
        jt_meeting_close(connection);
        if (status != -ETIMEDOUT)
            await_hosted_keeper(member);
    }
    if (status == -ECANCELED)
        return status;
    return jt_fail(-ETIMEDOUT, "rank %d is not measured: the keeper of its node does not answer",
                   hello.rank);
}

static void set_connection(struct jt_member *member, int connection)
{
    JT_HOLD(&member->lock);
    jt_meeting_close(member->connection);
    member->connection = connection;
}

static void *keep_vigil(void *argument)
{
    struct jt_member *member = argument;
    int segment = member->config.segment;

    while (member->connection >= 0) {
        struct pollfd polls[] = {{.fd = member->alarm, .events = POLLIN},
                                 {.fd = member->connection, .events = POLLRDHUP}};

        if (poll(polls, JT_COUNT(polls), -1) < 0)
            continue;
        if (polls[0].revents || (segment >= 0 && !jt_segment_is_at(segment)))
            break;
        set_connection(member, -1);
        await_hosted_keeper(member);
        set_connection(member, find_keeper(member, JT_SAY_HELLO_AGAIN));
    }
    return NULL;
}

/* A keeper that hangs in this process is left behind, with all that it uses. */
static void release(struct jt_member *member, bool keeper_hangs)
{
    jt_meeting_close(member->connection);
    if (member->alarm >= 0)
        close(member->alarm);
    if (keeper_hangs && member->hosts_keeper) {
        pthread_detach(member->keeper);
        return;
    }
    await_hosted_keeper(member);
    jt_gpu_relay_close(member->gpus);
    pthread_mutex_destroy(&member->lock);
    jt_arena_free(&member->arena);
    free(member);
}

/* The path is absolute, as the program may have changed its folder when a later keeper starts. */
static bool settle_paths(struct jt_member *member)
{
    struct jt_node_config *node = &member->config.node;
    const char *output = node->session.output;
    const char *purposes[] = {output, member->config.purpose, node->meter.options.sysroot,
                              secure_getenv("JOULETAP_SYSROOT")};
    char here[PATH_MAX];

    member->key = jt_meeting_key(&node->session.launch, purposes, JT_COUNT(purposes));
    if (output && *output && !jt_equal(output, "-"))
        node->session.output = *output != '/' && getcwd(here, sizeof here)
                                   ? jt_arena_print(&member->arena, "%s/%s/", here, output)
                                   : jt_arena_print(&member->arena, "%s/", output);
    node->session.segment_path = node->meter.segment_path =
        jt_arena_print(&member->arena, "/proc/self/fd/%d", member->config.segment);
    return !member->arena.exhausted;
}

struct jt_member *jt_member_join(const struct jt_member_config *config)
{
    struct jt_member *member = calloc(1, sizeof *member);

    if (!member) {
        jt_fail_memory();
        return NULL;
    }
    member->config = *config;
    member->alarm = -1;
    pthread_mutex_init(&member->lock, NULL);
    member->connection =
        settle_paths(member) ? find_keeper(member, JT_SAY_HELLO) : jt_fail_memory();
    if (member->connection < 0) {
        int status = member->connection;

        release(member, status == -ETIMEDOUT);
        errno = -status;
        return NULL;
    }
    member->config.fork_keeper = NULL;
    member->alarm = config->node.in_step ? -1 : eventfd(0, EFD_CLOEXEC);
    member->has_vigil =
        member->alarm >= 0 && jt_thread_start(&member->vigil, keep_vigil, member) == 0;
    return member;
}

/* ---- Afterwards ----------------------------------------------------------------------------- */

void jt_member_flush(struct jt_member *member)
{
    struct jt_message message = jt_message(JT_SAY_FLUSH);

    JT_HOLD(&member->lock);
    if (member->connection >= 0)
        jt_message_send(member->connection, &message);
}

bool jt_member_hosts_keeper(const struct jt_member *member)
{
    return member->hosts_keeper;
}

/* Passes over the results of questions that were given up. */
static int await_answer(struct jt_member *member, struct jt_message *answer, int seconds)
{
    int64_t deadline_ns = in_seconds(seconds);
    int status;

    while ((status = jt_message_receive(member->connection, answer, deadline_ns)) == 0 &&
           answer->word == JT_SAY_RESULT && answer->question != member->questions)
        jt_message_close_fds(answer);
    return status;
}

int jt_member_ask(struct jt_member *member, enum jt_word question, struct jt_summary *result,
                  struct jt_arena *arena)
{
    struct jt_message message = jt_message(question);

    pthread_mutex_lock(&member->lock);
    message.question = member->questions;
    jt_message_send(member->connection, &message);
    await_answer(member, &message, ANSWER_PATIENCE_SECONDS);
    member->questions++;
    pthread_mutex_unlock(&member->lock);

    off_t size = lseek(message.fds[0], 0, SEEK_END);
    struct jt_wire wire = {jt_arena_alloc(arena, (size_t)JT_MAX(size, 0)), .arena = arena};

    if (size > 0 && wire.bytes && jt_pread(message.fds[0], wire.bytes, (size_t)size, 0) == size)
        wire.size = (size_t)size;
    jt_message_close_fds(&message);
    jt_wire_summary(&wire, result);
    return wire.failed ? jt_fail(-ENODATA, "its keeper gives no result") : 0;
}

static void copy_out(int file, int stream)
{
    char bytes[4096];
    long size;

    for (int64_t at = 0; (size = jt_pread(file, bytes, sizeof bytes, at)) > 0; at += size)
        if (jt_write_all(stream, bytes, (size_t)size) < 0)
            return;
}

void jt_member_end(struct jt_member *member, const struct jt_ending *ending)
{
    struct jt_message message = jt_message(ending ? JT_SAY_ENDED : JT_SAY_NEVER_BEGAN);

    if (member->has_vigil) {
        eventfd_write(member->alarm, 1);
        pthread_join(member->vigil, NULL);
    }
    jt_gpu_relay_close(member->gpus);
    member->gpus = NULL;
    if (ending)
        message.ending = *ending;
    if (member->connection >= 0)
        jt_message_send(member->connection, &message);
}

static int take_leave(struct jt_member *member)
{
    struct jt_message farewell = jt_message(JT_SAY_LEAVING), answer;
    int connection = member->connection, status = -EPIPE;

    /* Not the streams themselves: a launcher would wait for a stopped keeper to close them. */
    for (size_t i = 0; member->config.node.wrapped && i < JT_COUNT(farewell.fds); i++)
        farewell.fds[i] = memfd_create("jouletap-output", MFD_CLOEXEC);
    if (connection >= 0) {
        jt_message_send(connection, &farewell);
        status = await_answer(member, &answer, ANSWER_PATIENCE_SECONDS);
    }
    if (status == 0 && answer.word == JT_SAY_STAY)
        status = await_answer(member, &answer, RESULT_PATIENCE_SECONDS);
    copy_out(farewell.fds[0], STDOUT_FILENO);
    copy_out(farewell.fds[1], STDERR_FILENO);
    jt_message_close_fds(&farewell);
    if (status == 0)
        return answer.status < 0 ? jt_fail(-ECANCELED, "%s", answer.why) : 0;
    return jt_fail(status, "the end of rank %d is not measured: the keeper of its node %s",
                   member->config.node.session.launch.rank,
                   status == -EPIPE ? "has gone" : "does not answer");
}

int jt_member_leave(struct jt_member *member)
{
    int status = take_leave(member);

    release(member, status == -ETIMEDOUT || member->connection < 0);
    return status;
}
