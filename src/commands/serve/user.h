/* The user that the service becomes, and the group that may read its fast table. */
#ifndef JT_SERVE_USER_H
#define JT_SERVE_USER_H

#include <stdbool.h>
#include <sys/types.h>

struct jt_user {
    bool changes; /* false if the service is not root, and has nothing to give up */
    uid_t uid;
    gid_t gid;
};

/* A NULL `name` is "jouletap", or failing that "nobody". */
int jt_user_find(struct jt_user *user, const char *name);

/* For good, in all threads. From then on the process ends with `parent`. */
int jt_user_become(const struct jt_user *user, pid_t parent);

/* By name or number. */
int jt_group_find(unsigned *group, const char *name);

#endif
