/* The keeper's connections to the node's ranks, and how far each rank has got. */
#ifndef JT_NODE_GUESTS_H
#define JT_NODE_GUESTS_H

#include "library/node/meeting.h"

/* A guest goes through these in order, and may skip to the last. */
enum jt_stage {
    JT_CONNECTED,
    JT_OFFERING, /* only if its GPUs are wanted */
    JT_READY,
    JT_RUNNING,
    JT_ENDED,   /* it may still add to its attachment */
    JT_STAYING, /* its process waits for the result to be out */
    JT_GONE,
};

struct jt_node_guest {
    enum jt_stage stage;
    int connection, attachment;
    int rank;
    bool counted; /* in the present session */
};

/* Set `listener`, and zero the rest. */
struct jt_guests {
    int listener;               /* or -1 */
    struct jt_node_guest *list; /* the founder first */
    size_t count, capacity, at[JT_GONE + 1];
    struct pollfd *polls; /* the listener's, then one for each that has not gone */
    size_t poll_capacity;
    int64_t came_ns;           /* the latest */
    _Atomic uint32_t *running; /* is kept at their number, unless it is NULL */
};

/* Closes the connection if memory runs out. */
void jt_guests_add(struct jt_guests *guests, int connection);

void jt_guest_move(struct jt_guests *guests, struct jt_node_guest *guest, enum jt_stage stage);
void jt_guest_tell(struct jt_guests *guests, struct jt_node_guest *guest,
                   const struct jt_message *message, enum jt_stage stage);

/* Waits for a message or a newcomer. */
void jt_guests_await(struct jt_guests *guests, int64_t longest_ns);

/* After that: calls `hear` for each that has spoken or gone, and lets a newcomer in. */
void jt_guests_attend(struct jt_guests *guests,
                      void (*hear)(void *context, struct jt_node_guest *guest), void *context);

/* Closes no descriptor. */
void jt_guests_free(struct jt_guests *guests);

#endif
