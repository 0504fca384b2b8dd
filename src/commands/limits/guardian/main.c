/*
 * jouletap-guardian [SYSROOT], with its caller's socket as standard input. jouletap starts it, or
 * for users without root, systemd does. It is never set-user-ID.
 */
#include "commands/limits/guardian/guardian.h"

#include "commands/common/inherited.h"
#include "library/base/error.h"

#include <jouletap/jouletap.h>

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

/* A caller that does not listen must not hold up the restore. */
static bool say(struct jt_guardian_answer answer)
{
    struct jt_wire wire = {0};

    jt_wire_guardian_answer(&wire, &answer);

    bool said =
        !wire.failed && send(STDIN_FILENO, wire.bytes, wire.at, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;

    free(wire.bytes);
    return said;
}

/*
 * Batch systems send a job's signals to all its processes. Only SIGTERM ends this one, since
 * SIGKILL will follow that.
 */
static int watch_signals(void)
{
    sigset_t signals;

    sigfillset(&signals);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    return signalfd(-1, &signals, SFD_CLOEXEC);
}

/* Out of reach of whoever kills the caller's process group, session or children. */
static bool detach(void)
{
    pid_t child = fork();

    if (child > 0)
        _exit(EXIT_SUCCESS);
    jt_drop_inherited_files((int[]){STDIN_FILENO}, 1);
    return child == 0 && setsid() > 0;
}

static void attend(struct jt_guardian *guardian, int signals)
{
    struct pollfd watched[] = {{STDIN_FILENO, POLLIN, 0}, {signals, POLLIN, 0}};

    for (bool heard = true; heard;) {
        struct jt_arena arena = {0};
        char request[JT_LONGEST_REQUEST + 1];

        if (TEMP_FAILURE_RETRY(poll(watched, JT_COUNT(watched), -1)) < 0 || watched[1].revents)
            return;

        ssize_t size = recv(STDIN_FILENO, request, sizeof request, MSG_DONTWAIT);

        if (size <= 0)
            return;

        struct jt_guardian_answer answer =
            jt_guardian_serve(guardian, request, (size_t)size, &arena);

        /* For the site's log. */
        if (answer.status == 0 && memchr(request, '=', (size_t)size))
            fprintf(stderr, "set %.*s for process %d of user %u\n", (int)size, request,
                    guardian->caller.pid, guardian->caller.uid);
        heard = say(answer);
        jt_arena_free(&arena);
    }
}

/* What systemd runs after the helper, in case that was killed. */
static int recover_only(struct jt_guardian *guardian)
{
    struct jt_arena arena = {0};
    struct jt_guardian_answer answer =
        jt_guardian_serve(guardian, JT_REQUEST_RECOVER, strlen(JT_REQUEST_RECOVER), &arena);

    if (*answer.text)
        fprintf(stderr, "%s\n", answer.text);
    jt_arena_free(&arena);
    return answer.status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    bool recovers = argc > 1 && jt_equal(argv[1], "--restore");
    struct jt_guardian guardian = {.root = argc > 1 + recovers ? argv[1 + recovers] : ""};
    struct jt_policy policy;
    socklen_t size = sizeof guardian.caller;
    int status = 0;

    umask(022);
    if (getauxval(AT_SECURE) ||
        (!recovers && getsockopt(STDIN_FILENO, SOL_SOCKET, SO_PEERCRED, &guardian.caller, &size))) {
        fputs("This program is for jouletap to start: see 'jouletap limits --help'.\n", stderr);
        return 2;
    }
    if (recovers)
        return recover_only(&guardian);
    if (guardian.caller.pid == getppid() && !detach())
        return EXIT_FAILURE;

    int signals = watch_signals();

    if (guardian.caller.uid != 0 && guardian.caller.uid != geteuid()) {
        guardian.policy = &policy;
        status = jt_policy_for_caller(&policy, guardian.root, STDIN_FILENO);
    }
    if (say((struct jt_guardian_answer){status, .text = status ? jtap_last_error() : ""}) &&
        !status)
        attend(&guardian, signals);
    if (jt_guardian_end(&guardian) == 0)
        return EXIT_SUCCESS;
    fprintf(stderr, "%s\n", jtap_last_error());
    return EXIT_FAILURE;
}
