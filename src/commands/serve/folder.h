/* What the service stands on: its folder, the lock that keeps it single, and its user. */
#ifndef JT_SERVE_FOLDER_H
#define JT_SERVE_FOLDER_H

#include <stdbool.h>
#include <sys/types.h>

struct jt_service_folder {
    int folder, lock;
};

/* Makes the folder if need be, takes the lock, and removes the tables of an earlier service. */
int jt_service_folder_claim(struct jt_service_folder *home, const char *sysroot);

/* Removes the tables and frees the lock. */
void jt_service_folder_leave(struct jt_service_folder *home);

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
