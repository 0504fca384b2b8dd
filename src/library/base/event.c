#include "library/base/event.h"

#include "library/base/clock.h"
#include "library/base/util.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

JT_HOT uint32_t jt_event_peek(struct jt_event *event)
{
    return atomic_load(&event->count);
}

static void await(struct jt_event *event, int operation, uint32_t seen, int64_t deadline_ns)
{
    /* SYS_futex takes two longs, whatever the width of this libc's time_t. */
    const long deadline[2] = {(long)(deadline_ns / JT_SECOND), (long)(deadline_ns % JT_SECOND)};

    syscall(SYS_futex, &event->count, operation, seen, deadline_ns == INT64_MAX ? NULL : deadline,
            NULL, FUTEX_BITSET_MATCH_ANY);
}

static void wake(struct jt_event *event, int operation)
{
    atomic_fetch_add(&event->count, 1);
    syscall(SYS_futex, &event->count, operation, INT_MAX, NULL, NULL, 0);
}

JT_HOT void jt_event_wait(struct jt_event *event, uint32_t seen, int64_t deadline_ns)
{
    await(event, FUTEX_WAIT_BITSET_PRIVATE, seen, deadline_ns);
}

void jt_event_signal(struct jt_event *event)
{
    wake(event, FUTEX_WAKE_PRIVATE);
}

JT_HOT void jt_event_wait_shared(struct jt_event *event, uint32_t seen, int64_t deadline_ns)
{
    await(event, FUTEX_WAIT_BITSET, seen, deadline_ns);
}

void jt_event_signal_shared(struct jt_event *event)
{
    wake(event, FUTEX_WAKE);
}
