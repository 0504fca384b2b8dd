/*
 * A rank's part in measuring its node. It finds the keeper or becomes its founder, and finds
 * another if that one goes first. Every wait has a limit.
 */
#ifndef JT_NODE_MEMBER_H
#define JT_NODE_MEMBER_H

#include "library/node/keeper.h"

struct jt_member;

/* Whether there may be other ranks, so that the node needs a keeper. */
static inline bool jt_launch_is_parallel(const struct jt_launch *launch)
{
    return launch->job.launcher && launch->job.ranks != 1;
}

struct jt_member_config {
    struct jt_node_config node; /* all that it points to outlives the member */
    const char *purpose;        /* ranks meet only if this and their output are the same */
    int segment;                /* it will be made to lead to the node's; or -1 */
    int attachment;             /* a file for the node's extension; or -1 */
    /* NULL unless the caller has no threads. If it fails, the keeper is a thread. */
    bool (*fork_keeper)(const struct jt_node_config *config, struct jt_keeper_place place);
};

/*
 * Returns once the node is being measured. Otherwise NULL, and errno is ETIMEDOUT if the keeper did
 * not answer. The output is taken as a folder, whatever its name.
 */
struct jt_member *jt_member_join(const struct jt_member_config *config);

void jt_member_flush(struct jt_member *member);

/* These two are for ranks that are in step. */
bool jt_member_hosts_keeper(const struct jt_member *member);
int jt_member_ask(struct jt_member *member, enum jt_word question, struct jt_summary *result,
                  struct jt_arena *arena);

/* `ending` is NULL if the command could not be started. The result waits until the rank leaves. */
void jt_member_end(struct jt_member *member, const struct jt_ending *ending);

/* After that. The node's last rank waits here until the result is out. Frees the member. */
int jt_member_leave(struct jt_member *member);

#endif
