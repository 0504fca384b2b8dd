#include "common/election.h"

#include "library/base/hash.h"
#include "library/node/meeting.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct jt_seat *held_seats;

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The child's copies would keep the seats taken after the parent has gone. */
static void in_child(void)
{
    for (; held_seats; held_seats = held_seats->next) {
        close(held_seats->socket);
        held_seats->held = false;
    }
    pthread_mutex_unlock(&lock);
}

/* Before its users' handlers, so that this lock is taken after theirs. */
__attribute__((constructor(101))) static void watch_for_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}

/* A launcher's step on this node. Without one, what a shell calls a job: the process group. */
static uint64_t key_of(const char *office)
{
    struct jt_arena arena = {0};
    struct jt_launch launch;
    pid_t group = jt_launch_detect(&launch, &arena) ? 0 : getpgrp();
    uint64_t key = jt_meeting_key(&launch, (const char *[]){"once", office}, 2);

    jt_arena_free(&arena);
    return jt_hash(key, &group, sizeof group);
}

int jt_seat_take(struct jt_seat *seat, const char *office)
{
    struct sockaddr_un address;
    int status = 0;

    if (seat->held)
        return 0;

    socklen_t size = jt_meeting_address(&address, key_of(office), 0);

    pthread_mutex_lock(&lock);
    seat->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (seat->socket < 0) {
        status = -errno;
    } else if (bind(seat->socket, (struct sockaddr *)&address, size) != 0) {
        status = errno == EADDRINUSE ? 0 : -errno;
        close(seat->socket);
    } else {
        seat->held = true;
        seat->next = held_seats;
        held_seats = seat;
    }
    pthread_mutex_unlock(&lock);
    return status;
}

void jt_seat_leave(struct jt_seat *seat)
{
    struct jt_seat **link = &held_seats;

    if (!seat->held)
        return;
    pthread_mutex_lock(&lock);
    while (*link != seat)
        link = &(*link)->next;
    *link = seat->next;
    close(seat->socket);
    seat->held = false;
    pthread_mutex_unlock(&lock);
}
