/*
 * How the ranks of one step find each other on a node: at an abstract socket, which leaves nothing
 * behind however they end. Any user can take such a name, so each side asks the kernel who the
 * other is, and a name that is another user's is passed over.
 */
#ifndef JT_NODE_MEETING_H
#define JT_NODE_MEETING_H

#include "library/session/session.h"
#include "library/shm/segment.h"

#include <sys/socket.h>
#include <sys/un.h>

enum jt_word {
    /* From a rank. */
    JT_SAY_HELLO = 1,   /* with its attachment, if it has one */
    JT_SAY_HELLO_AGAIN, /* likewise: it has outlived a keeper */
    JT_SAY_OFFERED,     /* its GPUs */
    JT_SAY_FLUSH,
    JT_SAY_ASK,          /* for the node's result so far */
    JT_SAY_ASK_IF_FIRST, /* likewise, unless another rank has asked in this way */
    JT_SAY_ENDED,
    JT_SAY_NEVER_BEGAN,
    JT_SAY_LEAVING, /* with files that stand for its standard output and error */
    /* From the keeper. */
    JT_SAY_OFFER,   /* with the segment */
    JT_SAY_WELCOME, /* likewise: the node is being measured */
    JT_SAY_RESULT,  /* with a file that has it serialised, if there is one */
    JT_SAY_STAY,    /* until the result is out */
    JT_SAY_GOODBYE,
};

struct jt_message {
    enum jt_word word;
    int rank;
    unsigned question; /* its number, which the result repeats */
    struct jt_ending ending;
    int status; /* with a goodbye: 0, or a failure that `why` explains */
    char why[512];
    int fds[2]; /* that go with it, from the first; -1 for none */
};

static inline struct jt_message jt_message(enum jt_word word)
{
    return (struct jt_message){.word = word, .fds = {-1, -1}};
}

/* The same for all ranks of a step on this node that have the same purposes, which may be NULL. */
uint64_t jt_meeting_key(const struct jt_launch *launch, const char *const *purposes, size_t count);

/* One of a key's names, among this user's. Returns its size. */
socklen_t jt_meeting_address(struct sockaddr_un *address, uint64_t key, int number);

/*
 * Returns a connection to whoever holds the meeting. If nobody does, it returns -ENOENT, and the
 * caller is to hold it at `*listener`; that is -1 if no name was to be had.
 */
int jt_meeting_enter(uint64_t key, int *listener);

/* The next connection from this user, or -1. Never waits. */
int jt_meeting_admit(int listener);

/* Closes a listener or connection, even if a forked child has a copy. Accepts -1. */
void jt_meeting_close(int fd);

/* Never waits. */
bool jt_message_send(int connection, const struct jt_message *message);

/* Returns 0, -ETIMEDOUT, or -EPIPE if the other side has gone. Its descriptors are the caller's. */
int jt_message_receive(int connection, struct jt_message *message, int64_t deadline_ns);

void jt_message_close_fds(struct jt_message *message);

#endif
