/* profiled_program MODE: what cli/test_profile.py and the benchmark profile. */
#include "spin.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define APART __attribute__((noinline)) static
#define A_WHILE 0.06
/* Even of a volatile array, clang keeps only the bytes that are used. */
#define KEEP_WHOLE(array) __asm__ volatile("" : : "r"(array) : "memory")

static void set_sockets(const char *part, int watts)
{
    for (int socket = 0; socket < 2; socket++) {
        char path[4096];

        snprintf(path, sizeof path, "%s/watts/%s%d", getenv("JOULETAP_SYSROOT"), part, socket);

        FILE *file = fopen(path, "w");

        if (!file || fprintf(file, "%d\n", watts / 2) < 0 || fclose(file))
            exit(1);
    }
}

APART void cool(void)
{
    set_sockets("cores", 20); /* which lie within the packages */
    set_sockets("cpu", 50);
    SPIN(0.5); /* the cool line */
}

APART void hot(void)
{
    set_sockets("cpu", 150);
    SPIN(0.5); /* the hot line */
}

APART void method(int) __asm__("_ZN6solver4Grid5relaxEi");
APART void method(int times)
{
    SPIN(A_WHILE * times);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    SPIN(A_WHILE);
}

APART void *in_thread(void *unused)
{
    inlined();
    in_library(A_WHILE);
    return unused;
}

APART void in_child(void)
{
    SPIN(A_WHILE);
}

APART void descend(int levels)
{
    volatile char room[1024];

    room[0] = 0;
    KEEP_WHOLE(room);
    if (levels > 0)
        descend(levels - 1 + room[0]);
    else
        SPIN(A_WHILE);
}

APART void family(const char *program)
{
    pthread_t thread;

    pthread_create(&thread, NULL, in_thread, NULL);
    pthread_join(thread, NULL);
    if (fork() == 0) {
        in_child();
        execl(program, program, "method", NULL);
        _exit(1);
    }
    wait(NULL);
    descend(3);
    descend(40);
}

/* Until its input ends. First it may put one file in another's place. */
APART void use_library(const char *from, const char *to)
{
    if (from && rename(from, to) < 0)
        exit(1);
    do
        in_library(A_WHILE);
    while (poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) == 0);
}

/* The profiler cannot empty its buffers meanwhile. */
APART void overflow(void)
{
    kill(getppid(), SIGSTOP);
    SPIN(0.3);
    kill(getppid(), SIGCONT);
    SPIN(A_WHILE);
}

/* The milliseconds that it takes to get 500 without interruption, under 10 frames and 10 KiB. */
APART double interrupted_time(int levels)
{
    volatile char room[1024];

    room[0] = 0;
    KEEP_WHOLE(room);
    if (levels > 0)
        return interrupted_time(levels - 1) + room[0];

    double begin = seconds_by(CLOCK_MONOTONIC), latest = begin;

    for (double useful = 0; useful < 0.5;) {
        double now = seconds_by(CLOCK_MONOTONIC);

        useful += now - latest < 1e-6 ? now - latest : 0;
        latest = now;
    }
    return 1000 * (latest - begin);
}

/* As container engines do. */
static int forbid_perf_events(void)
{
    struct sock_filter filter[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                 &(struct sock_fprog){sizeof filter / sizeof *filter, filter});
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";

    if (strcmp(mode, "phases") == 0) {
        cool();
        hot();
    } else if (strcmp(mode, "cool") == 0) {
        cool();
    } else if (strcmp(mode, "hot") == 0) {
        hot();
    } else if (strcmp(mode, "family") == 0) {
        family(argv[0]);
    } else if (strcmp(mode, "method") == 0) {
        method(argc - 1);
    } else if (strcmp(mode, "library") == 0) {
        use_library(argv[2], argv[argc - 1]);
    } else if (strcmp(mode, "overflow") == 0) {
        overflow();
    } else if (strcmp(mode, "interruptions") == 0) {
        printf("%f\n", interrupted_time(10));
    } else if (strcmp(mode, "spin") == 0) {
        SPIN(strtod(argv[2], NULL));
    } else {
        return strcmp(mode, "forbid") != 0 || forbid_perf_events() || execv(argv[2], argv + 2);
    }
    return 0;
}
