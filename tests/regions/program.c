/*
 * Does what its arguments say, through the public API: +NAME begins, -NAME ends, =UNIT adds 10 of
 * work, ?FILE waits for that file, and a number sleeps for so many milliseconds, or after a *
 * computes. The other words are in perform().
 */
#include <jouletap/jouletap.h>

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    THREADS = 4
};

static char *self;

static void *perform(void *argument);

/* The words after `fork`, `threads` and `beside` are the others', up to a full stop. */
static char **full_stop(char **word)
{
    while (*word && strcmp(*word, ".") != 0)
        word++;
    return *word ? word : word - 1;
}

static void in_child(char **words, bool awaited)
{
    pid_t child = fork();

    if (child == 0) {
        perform(words);
        _exit(0);
    }
    if (awaited)
        waitpid(child, NULL, 0);
}

static void in_threads(char **words)
{
    pthread_t threads[THREADS];

    for (int i = 0; i < THREADS; i++)
        if (pthread_create(&threads[i], NULL, perform, words))
            abort();
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void mark(void (*marker)(const char *), const char *name)
{
    errno = EDOM;
    marker(name);
    if (errno != EDOM)
        abort();
}

static void spin(void)
{
    for (int i = 0; i < 100000; i++) {
        jtap_region_begin("spin");
        jtap_region_end("spin");
    }
}

static void require_zero(int status)
{
    if (status)
        abort();
}

static long milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void compute(long length)
{
    for (long end = milliseconds() + length; milliseconds() < end;)
        continue;
}

static void *perform(void *argument)
{
    for (char **word = argument; *word && strcmp(*word, ".") != 0; word++) {
        if (**word == '+' || **word == '-') {
            mark(**word == '+' ? jtap_region_begin : jtap_region_end, *word + 1);
        } else if (**word == '=') {
            jtap_region_work(10, *word + 1);
        } else if (**word == '?') {
            while (access(*word + 1, F_OK) != 0)
                usleep(1000);
        } else if (strcmp(*word, "wait") == 0) {
            wait(NULL);
        } else if (strcmp(*word, "null") == 0) {
            mark(jtap_region_begin, NULL);
        } else if (strcmp(*word, "spin") == 0) {
            spin();
        } else if (strcmp(*word, "fork") == 0 || strcmp(*word, "detach") == 0) {
            in_child(word + 1, **word == 'f');
            word = full_stop(word);
        } else if (strcmp(*word, "threads") == 0) {
            in_threads(word + 1);
            word = full_stop(word);
        } else if (strcmp(*word, "beside") == 0) {
            pthread_t thread;

            require_zero(pthread_create(&thread, NULL, perform, word + 1));
            require_zero(pthread_detach(thread));
            word = full_stop(word);
        } else if (**word == '*') {
            compute(strtol(*word + 1, NULL, 10));
        } else if (strcmp(*word, "setuid") == 0) {
            require_zero(setuid(65534));
        } else if (strcmp(*word, "exec") == 0) {
            *word = self;
            execv(self, word);
        } else if (strcmp(*word, "crash") == 0) {
            raise(SIGKILL);
        } else {
            usleep(1000 * (useconds_t)strtoul(*word, NULL, 10));
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    self = argv[0];
    perform(argv + (argc > 0));
    return 0;
}
