/*
 * The limits that a machine offers, and the files behind them. This folder only reads: all writing
 * is the guardian's, which is a program of its own.
 */
#ifndef JT_LIMITS_CONTROL_H
#define JT_LIMITS_CONTROL_H

#include "library/model/limit.h"

/* One number that a driver keeps: a cap, or a floor or burst limit that must not be above it. */
struct jt_knob {
    const char *place; /* a file, without the sysroot; for NVML, a PCI address */
    double unit;       /* the control's watts or hertz in one count */
    uint64_t at_rest;  /* with `shares_say`: what it reads while nobody has a request; or 0 */
    bool dormant;      /* what it reads is not in force, however low */
    bool is_switch;    /* it is none of those: 1 puts them in force */
};

/* One kind of limit on one device. Values are in watts or hertz. */
struct jt_control {
    struct jt_limit found; /* INFINITY while the cap is off */
    double narrowed;       /* the highest among its parts that are not at their default, or NaN */
    double usual;          /* the default, or NaN */
    double lowest;         /* 0 if the driver names none, as RAPL does */
    double highest;        /* never above what was found */
    double step;           /* values are rounded down to a multiple of it */
    const char *driver;    /* "powercap", "nvml" */
    const char *refusal;   /* why this user cannot set it now, or NULL */
    bool busy;             /* the reason is another's lease */
    bool blind;            /* it cannot be read back, so set it only when the user names it */
    bool shares_say;       /* a write is one request among several, and a read gives the lowest */
    bool others;           /* the device is not this job's */

    struct jt_knob *knobs; /* in the order for lowering */
    size_t knob_count;
};

#define JT_ALL_LIMIT_KINDS ((1U << JT_LIMIT_KINDS) - 1)

struct jt_control_search {
    struct jt_arena *arena;
    const char *root;
    unsigned kinds;    /* a bit for each that is wanted */
    bool gentle;       /* wakes no GPU, and leaves out what cannot be read */
    bool only_unusual; /* those at their default may be left out, which is quicker */
    bool without_nvml;

    struct jt_control *controls; /* by kind, then by device */
    size_t count;

    /* For the drivers, once asked for. */
    struct jt_cpu_place *sockets;
    struct jt_gpu *gpus;
    int socket_count, gpu_count;
    bool has_sockets, has_gpus;
};

/* If memory runs out, the arena says so. */
void jt_controls_find(struct jt_control_search *search);

/* The one for that kind and device, or NULL. */
struct jt_control *jt_control_for(struct jt_control *controls, size_t count, struct jt_limit limit);

/* Rounds the value down to the control's step, and fails with the reason if it cannot be set. */
int jt_control_admit(const struct jt_control *control, struct jt_limit *limit);

/* What the clock that has this cap runs at now, or 0. A CPU's takes 25 ms of work to tell. */
double jt_clock_under(struct jt_control_search *search, struct jt_limit limit);

/* The N of cpu/N for the hardware's id of a package. */
int jt_socket_number(struct jt_control_search *search, uint64_t package);

#endif
