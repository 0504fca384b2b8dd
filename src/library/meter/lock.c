#include "library/meter/lock.h"

#include "library/base/error.h"

#include <errno.h>
#include <stdlib.h>

/* Raised in each forked child, where a meter's threads are gone and its lock may be held. */
static unsigned process_generation;

static void count_fork(void)
{
    process_generation++;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* A thread that was cancelled within a call would take the lock with it. Calls may nest. */
static _Thread_local struct {
    unsigned depth;
    int callers_state;
} cancellation;

static void lock_for_call(struct jtap_meter *meter)
{
    if (cancellation.depth++ == 0)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation.callers_state);
    pthread_mutex_lock(&meter->lock);
}

static void restore_cancellation(void)
{
    if (--cancellation.depth == 0)
        pthread_setcancelstate(cancellation.callers_state, NULL);
}

struct jtap_meter *jt_meter_new(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct jtap_meter *meter = calloc(1, sizeof *meter);

    if (!meter)
        return NULL;
    pthread_once(&once, watch_for_forks);
    pthread_mutex_init(&meter->lock, NULL);
    meter->generation = process_generation;
    meter->references = 1;
    lock_for_call(meter);
    return meter;
}

bool jt_meter_is_inherited(const struct jtap_meter *meter)
{
    return meter->generation != process_generation;
}

int jt_meter_enter(struct jtap_meter *meter)
{
    if (JT_UNLIKELY(!meter)) {
        errno = EINVAL;
        /* The failure that gave the caller this NULL says more than a new message could. */
        return *jtap_last_error() ? -EINVAL : jt_fail(-EINVAL, "the meter or span is NULL");
    }
    if (JT_UNLIKELY(jt_meter_is_inherited(meter)))
        return jt_fail(-ECHILD, "the meter was opened before fork(): open a new one in the child");
    lock_for_call(meter);
    if (JT_UNLIKELY(meter->closing)) {
        jt_meter_leave(meter);
        return jt_fail(-EBADF, "the meter is closed");
    }
    return 0;
}

void jt_meter_leave(struct jtap_meter *meter)
{
    pthread_mutex_unlock(&meter->lock);
    restore_cancellation();
}

void jt_meter_release(struct jtap_meter *meter)
{
    bool last = --meter->references == 0;

    pthread_mutex_unlock(&meter->lock);
    if (!last)
        return;
    for (size_t i = 0; i < meter->source_count; i++)
        jt_arena_free(&meter->sources[i]->arena);
    jt_arena_free(&meter->arena);
    pthread_mutex_destroy(&meter->lock);
    free(meter);
}

void jt_meter_disown(struct jtap_meter *meter, void (*last)(struct jtap_meter *meter))
{
    lock_for_call(meter);
    last(meter);
    jt_meter_release(meter);
    restore_cancellation();
}
