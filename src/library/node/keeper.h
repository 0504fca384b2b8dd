/*
 * The keeper measures a node for all the ranks of one step, from the first one's start to the last
 * one's end. It has the node's one meter and session; ranks only tell it when they come and go.
 */
#ifndef JT_NODE_KEEPER_H
#define JT_NODE_KEEPER_H

#include "library/node/meeting.h"

/* What a keeper measured: as a rule all that the step did on this node. */
struct jt_node_result {
    struct jt_session *session; /* concluded */
    const struct jt_summary *summary;
    bool whole;     /* no rank of this node is known to be missing from it, nor any time */
    bool cut;       /* its ranks also ran before it began, or after it ended */
    int first_rank; /* the lowest that took part */
    int newcomer;   /* the lowest that it was begun for, which tells it from the step's others */
};

/* Adds to each of a node's sessions. Its calls come in this order. */
struct jt_node_extension {
    void *context;
    /* It may change the session that is about to begin. */
    int (*begin)(void *context, struct jtap_meter *meter, struct jt_session_config *session);
    /* With each rank's attachment, which stays the caller's; or -1. */
    void (*admit)(void *context, int attachment);
    /* Before the summary is recorded. */
    int (*add)(void *context, struct jt_summary *summary);
    /* Whatever happened, before the meter closes. */
    void (*end)(void *context);
};

struct jt_node_config {
    struct jt_meter_config meter; /* with a segment_path that any process can open for itself */
    struct jt_session_config session;
    bool wrapped; /* each rank is a wrapper, and the last prints what `present` has printed */
    /*
     * The ranks begin and end together, as MPI's do. So there is one session, which ends when the
     * keeper's host does, and no keeper follows.
     */
    bool in_step;
    bool borrows_segment; /* from a run whose own keeper, if any, has counted the ranks and GPUs */
    /* These may be NULL: they refuse a meter, show a result, and follow each session. */
    int (*check)(void *context, struct jtap_meter *meter);
    int (*present)(void *context, const struct jt_node_result *result);
    void (*end)(void *context);
    void *context;
    const struct jt_node_extension *extension;
};

struct jt_keeper_place {
    int listener;     /* or -1 */
    int founder;      /* the connection of the rank that found no keeper */
    int segment;      /* the founder's, or -1 */
    bool own_process; /* if not, it is a thread of the founder, and cannot stay much longer */
};

/* Returns when the last rank has gone. Closes the listener and the connection. */
void jt_keep_node(const struct jt_node_config *config, const struct jt_keeper_place *place);

#endif
