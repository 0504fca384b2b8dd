/* A limit on a device's power or clock, as users write it and as results carry it. */
#ifndef JT_MODEL_LIMIT_H
#define JT_MODEL_LIMIT_H

#include "library/base/arena.h"

enum jt_limit_kind {
    JT_LIMIT_CPU,
    JT_LIMIT_GPU,
    JT_LIMIT_NODE,
    JT_LIMIT_CPU_CLOCK,
    JT_LIMIT_UNCORE_CLOCK,
    JT_LIMIT_GPU_CLOCK,
    JT_LIMIT_KINDS,
};

/* In place of a device: each of the job's. `node` never has another. */
#define JT_EACH_DEVICE (-1)

struct jt_limit {
    enum jt_limit_kind kind;
    int device;   /* the N of the domain cpu/N or gpu/N */
    double value; /* watts or hertz */
};

/* A limit that differs from the device's default, or that a lease holds. */
struct jt_limit_in_force {
    struct jt_limit limit;
    double usual; /* the default; NaN if it is not known */
    bool leased;  /* jouletap set it */
    bool partial; /* it began late, or held for only some CPUs, nodes or steps */
    bool changed; /* it was another by the end */
    double clock; /* what the capped clock ran at in the end; 0 if that was not read */
};

/* By kind, then by device. Zeroed, they are not known. */
struct jt_limits {
    bool known;
    struct jt_limit_in_force *list;
    size_t count;
};

enum {
    JT_MOST_LIMITS = 4096,
    JT_MOST_LIMITED_DEVICES = 1 << 16,
};

/* In watts or hertz: far beyond any device. */
#define JT_HIGHEST_LIMIT 1e12

static inline bool jt_limit_is_clock(enum jt_limit_kind kind)
{
    return kind >= JT_LIMIT_CPU_CLOCK;
}

static inline bool jt_limit_is_of(struct jt_limit limit, struct jt_limit other)
{
    return limit.kind == other.kind && limit.device == other.device;
}

/* For qsort(), on structures that begin with a limit: by kind, device and value. */
int jt_limit_compare(const void *first, const void *second);

/* "cpu-clock" */
const char *jt_limit_kind_name(enum jt_limit_kind kind);

/* The kind with that name, or JT_LIMIT_KINDS. */
enum jt_limit_kind jt_limit_kind_named(const char *name);

/* The domain of its device: "cpu/0" for cpu-clock/0. */
const char *jt_limit_domain(struct jt_arena *arena, struct jt_limit limit);

/* Reads all of "250W" or "2.2GHz", in a unit that suits the kind. */
int jt_limit_parse_amount(double *value, enum jt_limit_kind kind, const char *text);

/* Reads all of "gpu=250W", "gpu/1=0.25kW" or "cpu-clock=2.2GHz", or fails with the reason. */
int jt_limit_parse(struct jt_limit *limit, const char *text);

/* "gpu/1", "250W" and "gpu/1=250W", which parses again. */
const char *jt_limit_name(struct jt_arena *arena, struct jt_limit limit);
const char *jt_limit_amount(struct jt_arena *arena, enum jt_limit_kind kind, double value);
const char *jt_limit_text(struct jt_arena *arena, struct jt_limit limit);

#endif
