/* How much of the processors was used in one step. All figures are seconds. */
#ifndef JT_ATTRIBUTION_USE_H
#define JT_ATTRIBUTION_USE_H

#include <stdbool.h>
#include <stddef.h>

enum {
    JT_MOST_SOCKETS = 16,
    JT_MOST_GPUS = 32,
    JT_ANYWHERE = -1, /* in place of a socket */
};

/* By one consumer, or by several together. */
struct jt_use {
    double anywhere; /* CPU time on sockets unknown */
    double sockets[JT_MOST_SOCKETS];
    double gpus[JT_MOST_GPUS];
};

/* By the whole machine. */
struct jt_load {
    double seconds;
    double tick;                  /* the resolution of `busy` */
    size_t socket_count;          /* 0 if the CPU time is unknown */
    double cpus[JT_MOST_SOCKETS]; /* a count */
    double busy[JT_MOST_SOCKETS];
    double gpu_busy[JT_MOST_GPUS]; /* NaN where it is unknown, or by whom */
};

static inline void jt_use_add_cpu(struct jt_use *use, int socket, double seconds)
{
    *(socket == JT_ANYWHERE ? &use->anywhere : &use->sockets[socket]) += seconds;
}

static inline double jt_use_cpu(const struct jt_use *use)
{
    double seconds = use->anywhere;

    for (size_t i = 0; i < JT_MOST_SOCKETS; i++)
        seconds += use->sockets[i];
    return seconds;
}

static inline void jt_use_scale(struct jt_use *use, double factor)
{
    use->anywhere *= factor;
    for (size_t i = 0; i < JT_MOST_SOCKETS; i++)
        use->sockets[i] *= factor;
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        use->gpus[i] *= factor;
}

static inline void jt_use_add(struct jt_use *sum, const struct jt_use *use)
{
    sum->anywhere += use->anywhere;
    for (size_t i = 0; i < JT_MOST_SOCKETS; i++)
        sum->sockets[i] += use->sockets[i];
    for (size_t i = 0; i < JT_MOST_GPUS; i++)
        sum->gpus[i] += use->gpus[i];
}

#endif
