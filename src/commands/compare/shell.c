/*
 * Unlike the one command that `run` wraps, these are started by the thousand beside a running
 * meter, and kept off the terminal: hence posix_spawn(), and one pipe for them all.
 */
#include "commands/compare/shell.h"

#include "commands/common/bar.h"
#include "commands/common/launch/watch.h"
#include "commands/common/launch/words.h"
#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/secret.h"
#include "output/page.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PIPE_BYTES = 1 << 16
};

/* One read takes all that a pipe of the usual size holds. */
static void drain(struct jt_shell *shell)
{
    struct jt_tail *tail = &shell->tail;
    char bytes[PIPE_BYTES];
    ssize_t got = read(shell->output[0], bytes, sizeof bytes);

    if (got <= 0)
        return;

    size_t fresh = JT_MIN((size_t)got, sizeof tail->bytes);
    size_t kept = JT_MIN(tail->length, sizeof tail->bytes - fresh);

    tail->cut |= tail->length + (size_t)got > sizeof tail->bytes;
    memmove(tail->bytes, tail->bytes + tail->length - kept, kept);
    memcpy(tail->bytes + kept, bytes + (size_t)got - fresh, fresh);
    tail->length = kept + fresh;
}

/* Waits for output or a signal. Returns whether that asks to stop, having told `child`, if any. */
static bool attend(struct jt_shell *shell, pid_t child, int timeout_ms)
{
    struct pollfd awaited[] = {{shell->output[0], POLLIN, 0}, {shell->signals, POLLIN, 0}};
    struct signalfd_siginfo info;

    poll(awaited, JT_COUNT(awaited), timeout_ms);
    if (awaited[0].revents)
        drain(shell);
    if (!awaited[1].revents || read(shell->signals, &info, sizeof info) != sizeof info ||
        info.ssi_signo == SIGCHLD)
        return false;
    if (info.ssi_signo == SIGCONT) {
        shell->continued = true;
        return false;
    }
    /* The terminal's Ctrl-C has reached the child already. Asking twice ends it for sure. */
    if (child && shell->signal)
        kill(child, SIGKILL);
    else if (child && !(info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL))
        kill(child, (int)info.ssi_signo);
    shell->signal = (int)info.ssi_signo;
    return true;
}

static bool is_among(const char *variable, const char *const *variables)
{
    size_t length = strcspn(variable, "=") + 1;

    while (variables && *variables && strncmp(variable, *variables, length) != 0)
        variables++;
    return variables && *variables;
}

/* A copy without secrets, since a meter may yet need its password. */
static char **environment_with(struct jt_arena *arena, const char *const *variables)
{
    char **copy = jt_arena_grow(arena, NULL, 0, sizeof *copy);
    size_t count = 0;

    if (!copy)
        return NULL;
    *copy = NULL;
    for (char **entry = environ; *entry; entry++)
        if (!is_among(*entry, variables))
            jt_words_add(&copy, &count, arena, *entry);
    for (; variables && *variables; variables++)
        jt_words_add(&copy, &count, arena, (char *)*variables);
    jt_drop_secret_variables(copy);
    return arena->exhausted ? NULL : copy;
}

static int spawn(struct jt_shell *shell, const struct jt_line *line, pid_t *child)
{
    const char *for_shell[] = {"sh", "-c", line->text, NULL};
    char *const *words = line->words ? line->words : (char *const *)for_shell;
    const char *program = line->words ? *words : "/bin/sh";
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    struct jt_arena scratch = {0};
    char **environment =
        line->variables ? environment_with(&scratch, line->variables) : shell->environment;

    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawnattr_setsigmask(&attributes, &shell->inherited_mask);
    posix_spawn_file_actions_init(&actions);

    int error = environment ? posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null",
                                                               O_RDONLY, 0)
                            : ENOMEM;

    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO && !error; fd++)
        error = posix_spawn_file_actions_adddup2(&actions, shell->output[1], fd);
    if (!error)
        error = posix_spawnp(child, program, &actions, &attributes, words, environment);
    jt_arena_free(&scratch);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error ? jt_fail(-error, "cannot start %.200s: %s", program, jt_status_text(-error)) : 0;
}

static double seconds_of(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec * 1e-6;
}

static int milliseconds_until(int64_t due_ns)
{
    return due_ns == INT64_MAX ? -1 : (int)(JT_MAX(due_ns - jt_now(NULL), 0) / JT_MILLISECOND) + 1;
}

/* Takes all the signals that have come. */
static bool catch_up(struct jt_shell *shell)
{
    bool interrupted = attend(shell, 0, 0);

    while (poll(&(struct pollfd){shell->signals, POLLIN, 0}, 1, 0) > 0)
        interrupted |= attend(shell, 0, 0);
    return interrupted;
}

static int run_line(void *context, const struct jt_line *line, struct jt_runs *runs)
{
    struct jt_shell *shell = context;
    struct rusage usage = {0};
    bool interrupted = false;
    pid_t child = 0;
    int ending = 0;

    if (catch_up(shell)) /* a Ctrl-C from before now would never reach the child */
        return -EINTR;
    shell->tail.length = 0;
    shell->tail.cut = false;

    int status = spawn(shell, line, &child);

    if (status < 0)
        return status;

    struct jt_launch_watch watch = jt_launch_watch_begin(shell->arena, child);

    while (wait4(child, &ending, WNOHANG, &usage) == 0)
        interrupted |= attend(shell, child, milliseconds_until(jt_launch_watch_look(&watch)));
    /* Ctrl-C may have ended the child before it was seen here. */
    if (catch_up(shell) || interrupted)
        return -EINTR;
    runs->instead = runs->instead ? runs->instead : watch.instead;
    runs->stopped |= shell->continued;
    shell->continued = false;
    runs->cpu_seconds += seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
    if (ending == 0)
        return 0;
    shell->failed = shell->tail;
    if (WIFSIGNALED(ending))
        jt_fail(-ECANCELED, "'%.200s' was ended by signal %d", line->text, WTERMSIG(ending));
    else
        jt_fail(-ECANCELED, "'%.200s' exited with status %d", line->text, WEXITSTATUS(ending));
    return 1;
}

static int sleep_for(void *context, double seconds)
{
    int64_t left_ns = (int64_t)(seconds * 1e9), deadline_ns = jt_now(NULL) + left_ns;

    for (; left_ns > 0; left_ns = deadline_ns - jt_now(NULL))
        if (attend(context, 0, (int)(left_ns / JT_MILLISECOND) + 1))
            return -EINTR;
    return 0;
}

static void show_progress(void *context, const char *activity, size_t round, double done)
{
    (void)context;
    if (round)
        jt_bar_draw(done, "round %zu: %s", round, activity);
    else
        jt_bar_draw(done, "warming up: %s", activity);
}

static int set_limits(void *shell, const struct jt_limit *limits, size_t count)
{
    return jt_lease_set(((struct jt_shell *)shell)->lease, limits, count);
}

void jt_shell_show_failed(const struct jt_shell *shell)
{
    const struct jt_tail *tail = &shell->failed;
    struct jt_page page = jt_page_for(STDERR_FILENO, stderr, shell->arena);
    char text[sizeof tail->bytes + 1] = "";

    for (size_t i = 0; i < tail->length; i++)
        text[i] = tail->bytes[i] == '\0' || tail->bytes[i] == '\t' ? ' ' : tail->bytes[i];
    if (*text)
        jt_print(&page, JT_FAINT, "%s:\n", tail->cut ? "The end of its output" : "Its output");
    for (char *rest = text; rest && *rest;)
        jt_print(&page, JT_PLAIN, "  %s\n", strsep(&rest, "\n"));
}

int jt_shell_open(struct jt_shell *shell, struct jt_arena *arena)
{
    static const int stops[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction action;
    sigset_t watched;

    *shell = (struct jt_shell){.host = {shell, run_line, sleep_for, show_progress, set_limits},
                               .arena = arena,
                               .environment = environment_with(arena, NULL),
                               .output = {-1, -1}};
    signal(SIGCHLD, SIG_DFL); /* while it is ignored, the kernel throws exit statuses away */
    sigemptyset(&watched);
    sigaddset(&watched, SIGCHLD);
    sigaddset(&watched, SIGCONT);
    for (size_t i = 0; i < JT_COUNT(stops); i++) /* but not against nohup's wish */
        if (sigaction(stops[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&watched, stops[i]);
    pthread_sigmask(SIG_BLOCK, &watched, &shell->inherited_mask);
    shell->signals = signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK);
    if (shell->signals < 0 || pipe2(shell->output, O_CLOEXEC) < 0)
        return jt_fail(-errno, "cannot prepare to run commands: %s", jt_status_text(-errno));
    return shell->environment ? 0 : jt_fail_memory();
}

void jt_shell_close(struct jt_shell *shell)
{
    const int fds[] = {shell->signals, shell->output[0], shell->output[1]};

    for (size_t i = 0; i < JT_COUNT(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
    jt_bar_clear();
}
