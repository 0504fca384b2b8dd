#include "commands/common/progress.h"

#include "commands/common/bar.h"
#include "library/base/clock.h"
#include "library/base/error.h"

#include <errno.h>
#include <signal.h>

#define QUIET_NS (500 * JT_MILLISECOND)
#define REDRAW_NS (100 * JT_MILLISECOND)

static volatile sig_atomic_t interruption;

static void on_signal(int number)
{
    interruption = number;
}

struct jt_progress jt_progress_begin(const char *prefix)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGTERM};
    struct sigaction defer = {.sa_handler = on_signal}, old;

    for (size_t i = 0; i < JT_COUNT(numbers); i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN)
            sigaction(numbers[i], &defer, NULL);
    (void)signal(SIGXFSZ, SIG_IGN);
    return (struct jt_progress){
        .prefix = prefix, .wanted = true, .next_ns = jt_now(NULL) + QUIET_NS};
}

int jt_progress_show(void *context, const char *task, double done)
{
    struct jt_progress *progress = context;

    if (interruption)
        return jt_fail(-EINTR, "interrupted");
    if (progress->wanted && jt_now(NULL) >= progress->next_ns) {
        jt_bar_draw(done, "%s%s, %d %%", progress->prefix, task, (int)(100 * done));
        progress->next_ns = jt_now(NULL) + REDRAW_NS;
    }
    return 0;
}

void jt_progress_end(void)
{
    jt_bar_clear();
    if (interruption && signal(interruption, SIG_DFL) != SIG_ERR)
        (void)raise(interruption);
}
