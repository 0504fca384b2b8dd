#include "post.h"

#include "library/base/thread.h"
#include "library/node/meeting.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#define PATIENCE_MS 10000

static struct {
    uint64_t key;
    int listener;
    jt_answerer *answerer; /* set while the thread runs */
    pthread_t thread;
} post = {.listener = -1};

static bool receive(int connection, void *bytes, size_t size)
{
    struct pollfd ready = {.fd = connection, .events = POLLIN};

    return TEMP_FAILURE_RETRY(poll(&ready, 1, PATIENCE_MS)) > 0 &&
           recv(connection, bytes, size, 0) == (ssize_t)size;
}

bool jt_post_take(const struct jt_launch *launch)
{
    if (!launch->job.launcher || !*launch->job.step)
        return true;
    post.key = jt_meeting_key(launch, (const char *[]){"mpi"}, 1);

    int connection = jt_meeting_enter(post.key, &post.listener);

    jt_meeting_close(connection);
    return connection < 0;
}

static void answer_one(int connection)
{
    struct jt_answer answer = {0};
    enum jt_question question;

    if (receive(connection, &question, sizeof question) && post.answerer(question, &answer))
        send(connection, &answer, sizeof answer, MSG_NOSIGNAL);
    close(connection);
}

static void *answer_all(void *unused)
{
    struct pollfd door = {.fd = post.listener, .events = POLLIN};

    while (poll(&door, 1, -1) > 0 && door.revents == POLLIN) {
        int connection = jt_meeting_admit(post.listener);

        if (connection >= 0)
            answer_one(connection);
        else if (errno == EMFILE || errno == ENFILE)
            break;
    }
    return unused;
}

void jt_post_open(jt_answerer *answerer)
{
    post.answerer = answerer;
    if (post.listener < 0 || jt_thread_start(&post.thread, answer_all, NULL) != 0)
        post.answerer = NULL;
}

bool jt_post_ask(enum jt_question question, struct jt_answer *answer)
{
    int listener, connection = jt_meeting_enter(post.key, &listener);
    bool answered = connection >= 0 &&
                    send(connection, &question, sizeof question, MSG_NOSIGNAL) == sizeof question &&
                    receive(connection, answer, sizeof *answer);

    jt_meeting_close(connection);
    jt_meeting_close(listener);
    answer->segment_path[sizeof answer->segment_path - 1] = '\0';
    return answered;
}

void jt_post_close(void)
{
    if (post.answerer) {
        shutdown(post.listener, SHUT_RDWR); /* ends its poll() */
        pthread_join(post.thread, NULL);
    }
    jt_meeting_close(post.listener);
}
