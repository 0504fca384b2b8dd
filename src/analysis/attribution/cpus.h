/* The machine's CPU time by socket, from /proc/stat. */
#ifndef JT_ATTRIBUTION_CPUS_H
#define JT_ATTRIBUTION_CPUS_H

#include "analysis/attribution/use.h"
#include "library/base/arena.h"
#include "library/base/file.h"

struct jt_cpus {
    struct jtap_file stat;
    struct jt_text_buffer text;
    size_t socket_count;    /* 1 if they are not told apart */
    signed char *socket_of; /* by CPU, if they are */
    double *ticks;          /* busy so far: by CPU if they are, else one sum */
};

/* A file that cannot be read is no failure: the load is then unknown. */
int jt_cpus_open(struct jt_cpus *cpus, struct jt_arena *arena, const char *sysroot, bool by_socket);

/* Fills in the CPUs' part of `load`, for the time since the previous call. */
void jt_cpus_read(struct jt_cpus *cpus, struct jt_load *load);

/* A socket, or JT_ANYWHERE. */
int jt_cpus_socket(const struct jt_cpus *cpus, uint64_t cpu);

/* The socket that holds all of a list such as "0-3,8", of `fewest` or more, or JT_ANYWHERE. */
int jt_cpus_socket_of_list(const struct jt_cpus *cpus, const char *list, size_t fewest);

void jt_cpus_close(struct jt_cpus *cpus);

#endif
