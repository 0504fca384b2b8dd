#include "commands/common/child.h"

#include "commands/common/command.h"
#include "library/base/error.h"
#include "library/base/parse.h"
#include "library/base/secret.h"
#include "library/base/sysroot.h"
#include "library/base/thread.h"
#include "output/destination.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * If the wrapper is stopped, the command's end is known to lie after it was last seen. A node may
 * have hundreds of wrappers, so those with no other reason to look do so rarely.
 */
#define LONGEST_UNSEEN_NS (10 * JT_SECOND)

static _Noreturn void become(char *const *command, int line)
{
    char word;

    /* The line closes instead if the wrapper gives up or dies. */
    if (recv(line, &word, sizeof word, 0) != sizeof word)
        _exit(JT_EXIT_WRAPPER_FAILED);
    jt_drop_secret_variables(environ);
    execvp(command[0], command);

    int error = errno;

    send(line, &error, sizeof error, MSG_NOSIGNAL);
    _exit(JT_EXIT_CANNOT_EXECUTE);
}

static int refuse(int status)
{
    return jt_fail(status, "cannot start a process: %s", jt_status_text(status));
}

int jt_child_hold(struct jt_child *child, char *const *command)
{
    struct sigaction inherited;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return refuse(-errno);
    /* While SIGCHLD is ignored, the kernel throws exit statuses away. */
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inherited);
    *child = (struct jt_child){.name = command[0], .pid = fork(), .line = ends[0]};
    if (child->pid == 0) {
        sigaction(SIGCHLD, &inherited, NULL);
        close(ends[0]);
        become(command, ends[1]);
    }

    int status = child->pid < 0 ? refuse(-errno) : 0;

    close(ends[1]);
    if (status < 0)
        close(ends[0]);
    return status;
}

void jt_child_cancel(struct jt_child *child)
{
    kill(child->pid, SIGKILL);
    jt_child_reap(child);
}

/* ---- Signals -------------------------------------------------------------------------------- */

static sigset_t only(int signal_number)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, signal_number);
    return set;
}

/* Lets the signal do to this process what it would have done unblocked. */
static void suffer(int signal_number)
{
    sigset_t set = only(signal_number);

    raise(signal_number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    pthread_sigmask(SIG_BLOCK, &set, NULL);
}

void jt_die_by(int signal_number)
{
    /* Our core would replace the command's. A limit of 0 does not stop one that is piped. */
    prctl(PR_SET_DUMPABLE, 0);
    signal(signal_number, SIG_DFL);
    suffer(signal_number);
}

static bool is_job_control_stop(int signal_number)
{
    return signal_number == SIGTSTP || signal_number == SIGTTIN || signal_number == SIGTTOU;
}

/* Whether the terminal sent this to our whole process group. */
static bool is_from_terminal(const siginfo_t *info)
{
    int number = info->si_signo;

    if (info->si_code != SI_KERNEL)
        return false;
    if (number == SIGHUP) /* a hang-up goes to the session's leader alone */
        return getsid(0) != getpid();
    return number == SIGINT || number == SIGQUIT || number == SIGWINCH ||
           is_job_control_stop(number);
}

/* Whether the command has left our process group, as timeout(1) does. */
static bool leads_group(pid_t child)
{
    return getpgid(child) == child;
}

static void forward(pid_t child, const siginfo_t *info)
{
    if (is_from_terminal(info)) {
        if (leads_group(child))
            killpg(child, info->si_signo);
    } else if (info->si_code == SI_QUEUE) {
        sigqueue(child, info->si_signo, info->si_value);
    } else if (info->si_code != SI_USER || info->si_pid != child) { /* not its own "kill 0" */
        kill(child, info->si_signo);
    }
}

/* The child's state, left in place: si_code is CLD_STOPPED, another for an end, or 0. */
static siginfo_t peek(pid_t child)
{
    siginfo_t state = {0};

    if (waitid(P_PID, (id_t)child, &state, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) < 0)
        state.si_code = CLD_EXITED;
    return state;
}

/* A shell continues the whole group, and then there is nothing left to do. */
static void resume(pid_t child)
{
    if (peek(child).si_code == CLD_STOPPED)
        kill(leads_group(child) ? -child : child, SIGCONT);
}

/* The shell waits for us, so it learns that its job has stopped only when we stop. */
static void stop_alongside(pid_t child, int signal_number)
{
    sigset_t continued = only(SIGCONT);

    suffer(signal_number);
    if (sigtimedwait(&continued, NULL, &(struct timespec){0}) == SIGCONT)
        resume(child);
}

/* ---- Waiting -------------------------------------------------------------------------------- */

/* All the time that this thread has had to wait for a CPU; 0 if the kernel does not tell. */
static int64_t queued_ns(void)
{
    char text[96];
    int64_t running_ns, waiting_ns = 0;

    if (jt_path_text(text, sizeof text, "", "/proc/self/schedstat") > 0)
        jt_parse_i64(jt_parse_i64(text, &running_ns), &waiting_ns);
    return waiting_ns;
}

/* When the command was last seen running. The kernel does not keep the time of a process's end. */
struct sighting {
    int64_t at_ns, queued_ns;
    int64_t slept_ns; /* since then, while its end would have woken us */
};

static struct sighting sight_now(void)
{
    return (struct sighting){.queued_ns = queued_ns(), .at_ns = jt_now(NULL)};
}

/* Returns whether one came. A debugger or a freezer interrupts the wait, as a stop does. */
static bool await_signal(const sigset_t *signals, siginfo_t *info, int64_t due_ns,
                         struct sighting *seen)
{
    long sleeps = jt_thread_sleeps();
    int64_t from_ns = jt_now(NULL);
    struct timespec left = jt_timespec(JT_MAX(JT_MIN(due_ns - from_ns, LONGEST_UNSEEN_NS), 0));
    int number = sigtimedwait(signals, info, &left);
    bool interrupted = number < 0 && errno == EINTR;
    int64_t slept_ns = jt_now(NULL) - from_ns;

    seen->slept_ns = interrupted || jt_thread_sleeps() > sleeps + 1 ? 0 : slept_ns;
    return number > 0;
}

/* The command may have ended before our wait for a CPU. If that wait went unread, at any time. */
static int64_t last_known_running_ns(struct sighting seen, struct sighting now)
{
    int64_t waited_ns = now.queued_ns - seen.queued_ns;

    return seen.at_ns + (waited_ns < 0 ? 0 : JT_MAX(seen.slept_ns - waited_ns, 0));
}

/* Returns when the command ended. */
static struct jt_moment attend(pid_t child, struct sighting seen, const sigset_t *signals,
                               const struct jt_child_hooks *hooks)
{
    for (bool asked_to_stop = false;;) {
        struct sighting now = sight_now();
        siginfo_t state = peek(child), info;

        if (state.si_code != 0 && state.si_code != CLD_STOPPED)
            return (struct jt_moment){last_known_running_ns(seen, now), jt_now(NULL)};
        seen = now;
        /* Whoever sent SIGSTOP to the command alone will continue it alone, and leave us stopped.
         */
        if (state.si_code == CLD_STOPPED && (asked_to_stop || state.si_status != SIGSTOP)) {
            stop_alongside(child, state.si_status);
            asked_to_stop = false;
            if (peek(child).si_code == 0)
                continue;
        }
        if (!await_signal(signals, &info, hooks->look ? hooks->look(hooks->context) : INT64_MAX,
                          &seen))
            continue;
        if (info.si_signo == SIGCHLD) {
            if (hooks->reap)
                hooks->reap(hooks->context);
        } else if (info.si_signo == SIGCONT) {
            resume(child);
            asked_to_stop = false;
        } else {
            forward(child, &info);
            hooks->flush(hooks->context);
            asked_to_stop |= is_job_control_stop(info.si_signo);
        }
    }
}

int jt_child_run(struct jt_child *child, const struct jt_child_hooks *hooks)
{
    sigset_t signals;
    int error = 0;

    /* A fault of our own is fatal even while its signal is blocked. */
    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    long sleeps = jt_thread_sleeps();
    struct sighting start = sight_now();

    if (send(child->line, "", 1, MSG_NOSIGNAL) < 0 && errno != EPIPE) {
        refuse(-errno);
        jt_report_failure();
        kill(child->pid, SIGKILL);
        return JT_EXIT_WRAPPER_FAILED;
    }
    child->lifetime.began =
        (struct jt_moment){start.at_ns, jt_thread_sleeps() > sleeps ? jt_now(NULL) : start.at_ns};
    child->lifetime.ended = attend(child->pid, start, &signals, hooks);
    if (recv(child->line, &error, sizeof error, MSG_DONTWAIT) != sizeof error)
        return 0;
    jt_fail(-error, "cannot run '%.400s': %s", child->name, jt_status_text(-error));
    jt_report_failure();
    return error == ENOENT ? JT_EXIT_NOT_FOUND : JT_EXIT_CANNOT_EXECUTE;
}

struct jt_ending jt_child_reap(struct jt_child *child)
{
    struct jt_ending end = {.lifetime = child->lifetime};
    int status = 0;

    close(child->line);
    while (wait4(child->pid, &status, 0, &end.usage) < 0 && errno == EINTR)
        continue;
    end.signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    end.exit_status = end.signal ? 128 + end.signal : WEXITSTATUS(status);
    return end;
}
