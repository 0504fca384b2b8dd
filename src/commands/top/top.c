#include "commands/top/top.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "output/plugin.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

/* A signal that comes just before a wait is noticed after this long. */
#define LONGEST_WAIT_NS (500 * JT_MILLISECOND)

static volatile sig_atomic_t asked_to_end;

static void ask_to_end(int signal_number)
{
    asked_to_end = signal_number;
}

static void catch_signals(void)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction before;

    for (size_t i = 0; i < JT_COUNT(numbers); i++)
        if (sigaction(numbers[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &(struct sigaction){.sa_handler = ask_to_end}, NULL);
}

static bool goes_on(const struct jt_top *top)
{
    return !asked_to_end && (top->most_steps == 0 || top->steps < top->most_steps);
}

static int64_t time_to_wait(int64_t due_ns)
{
    int64_t left_ns = due_ns - jt_now(NULL);

    return JT_MIN(JT_MAX(left_ns, 0), LONGEST_WAIT_NS);
}

static int step(struct jt_top *top, int64_t *due_ns)
{
    int64_t now_ns = jt_now(NULL);

    /* After a stop, the steps that were missed are not made up. */
    *due_ns = (now_ns - *due_ns < top->interval_ns / 2 ? *due_ns : now_ns) + top->interval_ns;
    top->result = jt_census_step(top->census);
    if (!top->result)
        return -errno;
    if (top->history)
        jt_top_history_add(top->history, top->meter, top->result->domains);
    top->steps++;
    return 0;
}

int jt_top_run_batch(struct jt_top *top)
{
    int64_t due_ns = jt_now(NULL) + top->interval_ns;

    catch_signals();
    while (goes_on(top)) {
        struct timespec wait = jt_timespec(time_to_wait(due_ns));

        if (nanosleep(&wait, NULL) < 0 || jt_now(NULL) < due_ns)
            continue;

        int status = step(top, &due_ns);

        if (status < 0)
            return status;
        jt_top_json(stdout, top);
        if ((fflush(stdout) == EOF || ferror(stdout)) && !asked_to_end)
            return jt_fail(-errno, "cannot write to standard output: %s", jt_status_text(-errno));
    }
    return 0;
}

static int interact(struct jt_top *top, const struct jt_terminal *terminal, bool unicode)
{
    int64_t due_ns = jt_now(NULL) + top->interval_ns;
    int status = 0;

    while (status == 0 && goes_on(top)) {
        jt_top_draw(top, terminal, unicode);

        int key = terminal->await_key(
            (int)((time_to_wait(due_ns) + JT_MILLISECOND - 1) / JT_MILLISECOND));

        if (key == 'q' || key == JT_KEY_HUNG_UP)
            break;
        top->hides_processes ^= key == 'p';
        top->hides_cgroups ^= key == 'c';
        if (jt_now(NULL) >= due_ns)
            status = step(top, &due_ns);
    }
    return status;
}

int jt_top_run_screen(struct jt_top *top, struct jt_arena *arena)
{
    const struct jt_terminal *terminal =
        jt_plugin_load(arena, "top-ncurses", "top without --batch", "ncursesw");
    const char *type = getenv("TERM");
    struct jt_page page = jt_page_for(STDOUT_FILENO, stdout, arena);

    if (!terminal)
        return -ENOENT;
    top->history = jt_arena_alloc(arena, sizeof *top->history);
    if (!top->history || !jt_top_history_init(top->history, top->meter, arena))
        return jt_fail_memory();
    catch_signals();

    int status;

    if (terminal->open(page.colour)) {
        status = interact(top, terminal, page.unicode);
        terminal->close();
    } else {
        status = jt_fail(-ENOTTY, "cannot draw on a terminal of TERM='%.100s'; try --batch",
                         type ? type : "");
    }
    jt_top_history_free(top->history);
    return status;
}
