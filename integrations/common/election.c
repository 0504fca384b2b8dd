#include "common/election.h"

#include "library/base/hash.h"
#include "library/base/scope.h"
#include "library/node/meeting.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct jt_name_lock *held_name_locks;

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* The child's copies would keep the locks taken after the parent has gone. */
static void in_child(void)
{
    for (; held_name_locks; held_name_locks = held_name_locks->next) {
        close(held_name_locks->socket);
        held_name_locks->held = false;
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
    JT_SCRATCH(arena);
    struct jt_launch launch;
    pid_t group = jt_launch_detect(&launch, &arena) ? 0 : getpgrp();
    uint64_t key = jt_meeting_key(&launch, (const char *[]){"once", office}, 2);

    return jt_hash(key, &group, sizeof group);
}

int jt_name_lock_take(struct jt_name_lock *name_lock, const char *office)
{
    struct sockaddr_un address;
    if (name_lock->held)
        return 0;

    socklen_t size = jt_meeting_address(&address, key_of(office), 0);

    JT_HOLD(&lock);
    name_lock->socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (name_lock->socket < 0)
        return -errno;
    if (bind(name_lock->socket, (struct sockaddr *)&address, size) != 0) {
        int status = errno == EADDRINUSE ? 0 : -errno;

        close(name_lock->socket);
        return status;
    }
    name_lock->held = true;
    name_lock->next = held_name_locks;
    held_name_locks = name_lock;
    return 0;
}

void jt_name_lock_release(struct jt_name_lock *name_lock)
{
    struct jt_name_lock **link = &held_name_locks;

    if (!name_lock->held)
        return;
    JT_HOLD(&lock);
    while (*link != name_lock)
        link = &(*link)->next;
    *link = name_lock->next;
    close(name_lock->socket);
    name_lock->held = false;
}
