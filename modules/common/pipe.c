/* A program's standard output. It is started without a shell, and ends with the connection. */
#include "common/internal.h"
#include "common/password.h"
#include "library/base/secret.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* Words are split before %20 is decoded, so that one can hold a space. */
static int split_words(struct jt_link *link)
{
    struct jt_arena *arena = &link->remote->arena;
    char *rest = jt_arena_copy(arena, link->remote->url.raw_path);
    char **words = rest ? jt_arena_alloc(arena, (strlen(rest) + 1) * sizeof *words) : NULL;

    if (!words)
        return jt_fail_memory();
    link->child_arguments = words;
    for (char *word; (word = strsep(&rest, " "));)
        if (*word && jt_url_decode(*words++ = word))
            return -EINVAL;
    return *link->child_arguments ? 0 : jt_fail(-EINVAL, "no program is named");
}

static int configure_program(struct jt_link *link)
{
    int status = split_words(link);

    if (status || (status = jt_remote_password_file(link->remote, &link->child_input)))
        return status;

    const char *program = link->child_arguments[0];

    /* Its name is public, and this may be a variable or a whole command line instead. */
    if (strpbrk(program, "= \t") && access(program, X_OK))
        return jt_fail(-EINVAL, "no such program: plain spaces separate its arguments, and only "
                                "'env' sets variables");
    /* Programs repeat their arguments when they fail, and others read the service's log. */
    link->mutes_child =
        jt_device_of(link->remote)->serving && (link->child_arguments[1] || link->child_input);
    return 0;
}

/* libc's setgroups() would try to signal threads that the child does not have. */
static bool change_user(const struct jt_link *link)
{
    return !link->child_user || geteuid() != 0 ||
           !(syscall(SYS_setgroups, 0, NULL) || setgid(link->child_group) ||
             setuid(link->child_user));
}

static bool redirect(const struct jt_link *link, int output)
{
    const char *text = link->child_input ? link->child_input : "";

    if (dup2(output, STDOUT_FILENO) < 0 ||
        (link->mutes_child && dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDERR_FILENO) < 0))
        return false;
    close(STDIN_FILENO);
    if (!*text)
        return open("/dev/null", O_RDONLY) == STDIN_FILENO;
    return memfd_create("password", 0) == STDIN_FILENO &&
           pwrite(STDIN_FILENO, text, strlen(text), 0) == (ssize_t)strlen(text);
}

/* Only calls that are safe after fork() in a program with threads. */
_Noreturn static void become_program(const struct jt_link *link, int output, int report)
{
    sigset_t none;

    sigemptyset(&none);
    jt_drop_secret_variables(environ);
    (void)signal(SIGPIPE, SIG_DFL);
    /* A session of its own, so that Ctrl-C ends the command but not yet the measuring. */
    if (setsid() >= 0 && redirect(link, output) && change_user(link)) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        pthread_sigmask(SIG_SETMASK, &none, NULL);
        execvp(link->child_arguments[0], link->child_arguments);
    }
    _exit(write(report, &errno, sizeof errno) < 0 ? 126 : 127);
}

static int start_program(struct jt_link *link, int64_t deadline_ns)
{
    int output[2], report[2] = {-1, -1}, error = 0;

    (void)deadline_ns;
    if (pipe2(output, O_CLOEXEC))
        return jt_fail(-errno, "cannot make a pipe: %s", jt_status_text(-errno));
    link->fd = output[0];
    link->child = pipe2(report, O_CLOEXEC) ? -1 : fork();
    if (link->child == 0)
        become_program(link, output[1], report[1]);
    if (link->child < 0 || fcntl(link->fd, F_SETFL, O_NONBLOCK))
        error = errno;
    close(output[1]);
    if (report[0] >= 0) {
        close(report[1]);
        while (read(report[0], &error, sizeof error) < 0 && errno == EINTR)
            continue;
        close(report[0]);
    }
    if (error)
        return jt_fail(-error, "cannot run '%.200s': %s", link->child_arguments[0],
                       jt_status_text(-error));
    return 0;
}

/* False if somebody else has reaped it, after which its id may be another's. */
static bool peek(const struct jt_link *link, siginfo_t *ending)
{
    *ending = (siginfo_t){0};
    return link->child > 0 &&
           waitid(P_PID, (id_t)link->child, ending, WEXITED | WNOHANG | WNOWAIT) == 0;
}

static long read_output(struct jt_link *link, void *bytes, size_t size, int64_t deadline_ns)
{
    long length = jt_link_read_fd(link, bytes, size, deadline_ns);
    siginfo_t ending;

    if (length != -EPIPE)
        return length;
    while (peek(link, &ending) && !ending.si_pid) {
        if (jt_now(NULL) >= deadline_ns || jt_remote_is_closing(link->remote))
            return jt_fail(-EPIPE, "the program closed its output");
        nanosleep(&(struct timespec){.tv_nsec = 2 * JT_MILLISECOND}, NULL);
    }
    if (ending.si_status)
        return jt_fail(-EPIPE, "the program %s %d",
                       ending.si_code == CLD_EXITED ? "exited with status" : "was ended by signal",
                       ending.si_status);
    if (link->start == link->end)
        return JT_FINISHED;
    /* It ended well, so its last line is whole without a newline. */
    *(char *)bytes = '\n';
    return 1;
}

static void end_program(struct jt_link *link)
{
    siginfo_t ending;

    close(link->fd);
    if (peek(link, &ending) && (kill(-link->child, SIGKILL) == 0 || ending.si_pid))
        while (waitpid(link->child, NULL, 0) < 0 && errno == EINTR)
            continue;
    link->child = 0;
}

const struct jt_transport jt_pipe = {"pipe",        JT_BY_PROGRAM,       configure_program,
                                     start_program, .read = read_output, .close = end_program};
