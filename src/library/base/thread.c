#include "library/base/thread.h"

#include "library/base/error.h"

#include <signal.h>
#include <sys/resource.h>

int jt_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    sigset_t all, callers;

    /* The thread inherits the mask. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &callers);

    int status = -pthread_create(thread, NULL, run, argument);

    pthread_sigmask(SIG_SETMASK, &callers, NULL);
    return status ? jt_fail(status, "cannot start a thread: %s", jt_status_text(status)) : 0;
}

long jt_thread_sleeps(void)
{
    struct rusage usage = {0};

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}
