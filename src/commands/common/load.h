/* Keeps busy the CPUs that this process may run on. */
#ifndef JT_COMMON_LOAD_H
#define JT_COMMON_LOAD_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum jt_work {
    JT_WORK_ARITHMETIC,
    JT_WORK_MEMORY,
    JT_WORK_BRANCHES,
    JT_WORK_MIXED, /* those in turn */
    JT_WORK_VECTORS,
};

struct jt_load_shape {
    double part; /* of the CPUs' time, up to 1 */
    enum jt_work work;
    bool spread; /* every CPU works in bursts, instead of as few as possible all the time */
};

/* Zeroed is stopped. */
struct jt_test_load {
    struct jt_load_shape shape;
    pthread_t *threads;
    uint64_t *memory;
    unsigned cpus;
    unsigned count; /* of threads; stays when it is stopped */
    atomic_uint started;
    atomic_bool running;
};

/* Goes on with fewer threads than it wanted, unless not one can be started. */
int jt_load_start(struct jt_test_load *load, struct jt_load_shape shape);
void jt_load_stop(struct jt_test_load *load);

#endif
