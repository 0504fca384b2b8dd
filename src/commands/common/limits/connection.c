#include "commands/common/limits/connection.h"

#include "library/base/error.h"
#include "library/base/text.h"
#include "output/plugin.h"

#include <jouletap/jouletap.h>

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

/* Without persistence mode, starting NVML takes a second or more for each GPU. */
#define PATIENCE_SECONDS 60

void jt_guardian_hang_up(struct jt_guardian_line *line)
{
    if (line->socket >= 0)
        close(line->socket);
    line->socket = -1;
}

static int lose(struct jt_guardian_line *line, int status, const char *how)
{
    jt_guardian_hang_up(line);
    return jt_fail(status, "the guardian of the limits %s", how);
}

static int hear(struct jt_guardian_line *line, struct jt_guardian_answer *answer)
{
    struct jt_wire wire = {.bytes = malloc(JT_LONGEST_ANSWER), .arena = line->arena};

    *answer = (struct jt_guardian_answer){0};
    if (!wire.bytes)
        return lose(line, -ENOMEM, "cannot be heard: out of memory");

    ssize_t size = TEMP_FAILURE_RETRY(recv(line->socket, wire.bytes, JT_LONGEST_ANSWER, 0));
    bool late = size < 0 && errno == EAGAIN;

    wire.size = (size_t)JT_MAX(size, 0);
    jt_wire_guardian_answer(&wire, answer);
    free(wire.bytes);
    if (size <= 0)
        return late ? lose(line, -ETIMEDOUT, "does not answer") : lose(line, -EPIPE, "has gone");
    if (wire.failed)
        return lose(line, -EPROTO, "is not understood: is it of another release?");
    return answer->status < 0 ? jt_fail(answer->status, "%s", answer->text) : 0;
}

int jt_guardian_ask(struct jt_guardian_line *line, const char *request,
                    struct jt_guardian_answer *answer)
{
    *answer = (struct jt_guardian_answer){0};
    if (send(line->socket, request, strlen(request), MSG_NOSIGNAL) < 0)
        return lose(line, -EPIPE, "has gone");

    int status = hear(line, answer);

    /* A guardian of our own knows nothing of the helper's reason. */
    for (size_t i = 0; line->turned_away && i < answer->count; i++)
        answer->controls[i].refusal = line->turned_away;
    return status;
}

static int greet(struct jt_guardian_line *line)
{
    const struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    struct jt_guardian_answer greeting;

    setsockopt(line->socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    return hear(line, &greeting);
}

static bool reach_helper(struct jt_guardian_line *line, const char *root)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length = snprintf(address.sun_path, sizeof address.sun_path, "%s" JT_GUARDIAN_SOCKET, root);

    line->socket = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if ((size_t)length < sizeof address.sun_path &&
        connect(line->socket, (struct sockaddr *)&address, sizeof address) == 0) {
        if (greet(line) == 0)
            return true;
        line->turned_away = jt_text(line->arena, "%s", jtap_last_error());
    }
    jt_guardian_hang_up(line);
    return false;
}

/* Returns an errno value. The process that is started leaves a child in its place, and ends. */
static int spawn(const char *program, const char *root, int far_end)
{
    char *const words[] = {(char *)program, *root ? (char *)root : NULL, NULL};
    posix_spawn_file_actions_t files;
    pid_t pid = 0;
    int error = posix_spawn_file_actions_init(&files);

    if (error)
        return error;
    error = posix_spawn_file_actions_adddup2(&files, far_end, STDIN_FILENO);
    if (!error)
        error = posix_spawn(&pid, program, &files, NULL, words, environ);
    posix_spawn_file_actions_destroy(&files);
    if (!error)
        TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    return error;
}

int jt_guardian_connect(struct jt_guardian_line *line, struct jt_arena *arena, const char *root)
{
    *line = (struct jt_guardian_line){.socket = -1, .arena = arena};
    /* Even for root: the helper outlives a job's cgroup, and a container. */
    if (reach_helper(line, root))
        return 0;
    if (jt_owns_journals(root))
        line->turned_away = NULL;

    const char *program = jt_installed_file(arena, JT_GUARDIAN_PROGRAM);
    int ends[2];

    if (!program)
        return jt_fail(-ENOENT, "limits need the program " JT_GUARDIAN_PROGRAM
                                ", which is not installed with this jouletap");

    int error = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0 ? errno : 0;

    if (!error) {
        line->socket = ends[0];
        error = spawn(program, root, ends[1]);
        close(ends[1]);
    }
    if (!error)
        return greet(line);
    jt_guardian_hang_up(line);
    return jt_fail(-error, "cannot start %s: %s", program, jt_status_text(-error));
}
