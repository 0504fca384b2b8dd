/* The service's folder, and the lock that keeps it single. */
#ifndef JT_SERVE_FOLDER_H
#define JT_SERVE_FOLDER_H

struct jt_service_folder {
    int folder, lock;
};

/* Makes the folder if need be, takes the lock, and removes the tables of an earlier service. */
int jt_service_folder_claim(struct jt_service_folder *home, const char *sysroot);

/* Removes the tables and frees the lock. */
void jt_service_folder_leave(struct jt_service_folder *home);

#endif
