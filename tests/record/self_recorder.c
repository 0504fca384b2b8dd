/* Starts JOULETAP_OUTPUT's recording as a first marker does, then does what its argument says. */
#include "library/base/util.h"
#include "library/session/session.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    DESCRIPTORS = 32
};

static void wait_for_input_to_end(void)
{
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
}

static void *outlive_main(void *unused)
{
    wait_for_input_to_end();
    return unused;
}

/* As a daemon does. Each line waits in its stream's buffer until after the recording's end. */
static int write_to_reopened_descriptors(void)
{
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
        close(fd);
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++) {
        FILE *own = fopen("own", "a");

        if (!own || fputs("line\n", own) < 0)
            return 1;
    }
    /* Long enough for a few readings to fail. */
    return usleep(300000);
}

int main(int argc, char **argv)
{
    const char *task = argc > 1 ? argv[1] : "";

    jt_session_start_from_environment();
    if (jt_equal(task, "family")) {
        if (fork() == 0)
            exit(5);
        if (fork() == 0)
            execl(argv[0], argv[0], "child", NULL);
        while (wait(NULL) > 0)
            continue;
        return chdir("/") == 0 ? 3 : 1;
    }
    if (jt_equal(task, "exec")) {
        wait_for_input_to_end();
        execl(argv[0], argv[0], "heir", NULL);
    }
    if (jt_equal(task, "leave")) {
        pthread_t worker;

        if (pthread_create(&worker, NULL, outlive_main, NULL) || pthread_detach(worker))
            return 1;
        pthread_exit(NULL);
    }
    if (jt_equal(task, "reopen")) {
        wait_for_input_to_end();
        return write_to_reopened_descriptors();
    }
    if (jt_equal(task, "reuse")) {
        int own = open("own", O_WRONLY | O_CREAT, 0600);

        wait_for_input_to_end();
        for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++)
            dup2(own, fd);
    }
    return 0;
}
