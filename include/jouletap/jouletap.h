/*
 * jouletap: how many joules did this take, where did they go, and how sure is that?
 *
 *     struct jtap_meter *meter = jtap_meter_open(NULL);
 *     struct jtap_span *span = jtap_span_begin(meter);
 *     work();
 *     jtap_span_update(span);
 *     printf("%g J\n", jtap_span_total(span)->joules);
 *     jtap_span_free(span);
 *     jtap_meter_close(meter);
 *
 * Errors     A call that fails returns NULL or a negative errno value, sets errno, and leaves one
 *            line for jtap_last_error(). A NULL meter or span is such a failure, never a crash,
 *            and keeps the line that explains why it is NULL.
 * Ownership  Structures and strings that the library returns belong to the meter or span that they
 *            came from and live as long as it does. They may grow at the end in later releases.
 * Threads    Any number of threads may share a meter. One span is used by one thread at a time.
 * fork()     In the child, an inherited meter and its spans fail with ECHILD: open a new one.
 */
#ifndef JOULETAP_JOULETAP_H
#define JOULETAP_JOULETAP_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

#define JTAP_VERSION_MAJOR 1
#define JTAP_VERSION_MINOR 0
#define JTAP_VERSION_PATCH 0

#if defined(__GNUC__)
#define JTAP_API __attribute__((visibility("default")))
#else
#define JTAP_API
#endif

/* The version of the library that is running, such as "1.0.0". */
JTAP_API const char *jtap_version(void);

/* Why this thread's latest failed call failed. Valid until its next failure. */
JTAP_API const char *jtap_last_error(void);

/* ---- Regions: where the joules went --------------------------------------------------------- */

/*
 * Markers need no set-up, and do nothing unless the program runs under `jouletap run` or with
 * JOULETAP_OUTPUT=FILE.jtap. Any thread or child process may call them, but no signal handler.
 * Regions nest, and end on the thread that began them. The name is copied. Markers never fail or
 * change errno: a mistake, such as a NULL name or an end with no begin, is a warning in the result.
 */
JTAP_API void jtap_region_begin(const char *name);
JTAP_API void jtap_region_end(const char *name);

/* Adds to the work of this thread's innermost region, which has one `unit`, such as "token". */
JTAP_API void jtap_region_work(double amount, const char *unit);

/* ---- Meters: the sensors of a machine, read in the background ------------------------------- */

struct jtap_meter;

enum jtap_open_flag {
    /* Leave the estimate out, and fail with ENODEV if nothing is then left. */
    JTAP_OPEN_MEASURED_ONLY = 1 << 0,
    /* Also contact the meters whose URLs are in JOULETAP_SOURCES and /etc/jouletap/sources. */
    JTAP_OPEN_CONFIGURED_URLS = 1 << 1,
    /* Also count the GPUs that CUDA_VISIBLE_DEVICES and its kin hide from this process. */
    JTAP_OPEN_ALL_GPUS = 1 << 2,
};

/* Set `size` to sizeof(struct jtap_options). Any other field may be zero for its default. */
struct jtap_options {
    size_t size;
    /* Comma-separated. Names limit discovery, URLs add meters. Default: JOULETAP_SOURCES. */
    const char *sources;
    /* A folder that stands in for "/". Default: JOULETAP_SYSROOT. */
    const char *sysroot;
    /* The domain to use as the total. Default: the best basis that the machine offers. */
    const char *total;
    /* Time between background readings, 0.001 to 3600. Default: 0.1. Shortened to catch wraps. */
    double interval_seconds;
    /* Bits of enum jtap_open_flag. */
    unsigned long flags;
};

/* Finds the machine's sensors and starts reading them in the background. `options` may be NULL. */
JTAP_API struct jtap_meter *jtap_meter_open(const struct jtap_options *options);

/* Stops reading. Spans that are still open keep their last result. Accepts NULL. */
JTAP_API void jtap_meter_close(struct jtap_meter *meter);

/* ---- Sources: the interfaces that were tried ------------------------------------------------ */

enum jtap_source_state {
    JTAP_SOURCE_OFF,
    JTAP_SOURCE_STANDBY, /* a better source measures the same parts */
    JTAP_SOURCE_ON,
};

struct jtap_source_info {
    const char *name;    /* "powercap" */
    const char *summary; /* what the interface is */
    const char *reason;  /* why it is not on, or what it could not read; else NULL */
    const char *remedy;  /* a shell command that would help, or NULL */
    enum jtap_source_state state;
    int error; /* the errno value behind `reason`, or 0 */
};

/* The source at `index`, or NULL past the last. */
JTAP_API const struct jtap_source_info *jtap_meter_source(struct jtap_meter *meter, size_t index);

/* ---- Channels: single numbers from a source ------------------------------------------------- */

enum jtap_kind {
    JTAP_KIND_ENERGY,  /* a counter of joules */
    JTAP_KIND_POWER,   /* a sample of watts */
    JTAP_KIND_COUNTER, /* any other running count */
    JTAP_KIND_GAUGE,   /* any other level, limits included */
};

enum jtap_scope {
    JTAP_SCOPE_NODE,
    JTAP_SCOPE_SOCKET,
    JTAP_SCOPE_PROCESS,
    JTAP_SCOPE_THREAD, /* the thread that reads it */
    JTAP_SCOPE_OFF_NODE,
};

/* Which side of the power supply is measured. */
enum jtap_point {
    JTAP_POINT_UNKNOWN,
    JTAP_POINT_DC,
    JTAP_POINT_AC,
};

struct jtap_channel_info {
    const char *name;      /* "powercap:intel-rapl:0" */
    const char *label;     /* the device's own description, in any bytes, or NULL */
    const char *unit;      /* "J", "W", "s", "B", ...; "" for a plain count */
    const char *domain;    /* the domain that it can stand for, or NULL */
    const char *covers;    /* the parts that it measures, comma-separated, or NULL */
    const char *identity;  /* the physical device, such as a UUID, or NULL */
    double period_seconds; /* how often the value changes; 0 if it is always current */
    double wraps_at;       /* the hardware counter's range, in `unit`; 0 if it has none */
    enum jtap_kind kind;
    enum jtap_scope scope;
    enum jtap_point point;
    unsigned flags; /* JTAP_FLAG_ESTIMATED, JTAP_FLAG_SHARED */
};

/* The channel at `index`, or NULL past the last. */
JTAP_API const struct jtap_channel_info *jtap_meter_channel(struct jtap_meter *meter, size_t index);

/*
 * Reads the channel called `name` into `value`, and returns its description, which has the unit.
 * An energy channel starts at the hardware's count and from then on neither wraps nor falls. It
 * leaves out time that could not be measured: only a span says so.
 */
JTAP_API const struct jtap_channel_info *jtap_meter_read(struct jtap_meter *meter, const char *name,
                                                         double *value);

/* ---- Domains: portable names for the parts of a machine ------------------------------------- */

enum jtap_method {
    JTAP_METHOD_NONE, /* present, but nothing can read it */
    JTAP_METHOD_COUNTER,
    JTAP_METHOD_INTEGRATED,
    JTAP_METHOD_SUM,
    JTAP_METHOD_MODEL,
};

struct jtap_domain_info {
    const char *name;    /* "cpu/0" */
    const char *channel; /* its best channel; NULL for a sum */
    const char *covers;  /* the parts that go into it, comma-separated */
    const char *reason;  /* why nothing can read it, or NULL */
    enum jtap_method method;
    enum jtap_point point;
};

/* The domain at `index`, or NULL past the last. A parent comes before its children. */
JTAP_API const struct jtap_domain_info *jtap_meter_domain(struct jtap_meter *meter, size_t index);

/*
 * What the total stands on, fixed when the meter opens. Its name is "node", "components",
 * "estimate", the domain chosen in the options, or "none" where nothing can be totalled.
 */
JTAP_API const struct jtap_domain_info *jtap_meter_basis(struct jtap_meter *meter);

/* ---- Spans: energy over a stretch of time --------------------------------------------------- */

struct jtap_span;

enum jtap_flag {
    JTAP_FLAG_COARSE = 1 << 0,          /* shorter than ten of the sensor's update periods */
    JTAP_FLAG_GAP = 1 << 1,             /* part of the span was not measured */
    JTAP_FLAG_RESET = 1 << 2,           /* the counter restarted */
    JTAP_FLAG_STUCK = 1 << 3,           /* the sensor never moves, and is not believed */
    JTAP_FLAG_IMPLAUSIBLE = 1 << 4,     /* no such part could draw this; not believed */
    JTAP_FLAG_PARTIAL = 1 << 5,         /* a part of this sum could not be read */
    JTAP_FLAG_ESTIMATED = 1 << 6,       /* modelled, not measured */
    JTAP_FLAG_SHARED = 1 << 7,          /* others may have used this hardware too */
    JTAP_FLAG_TRUNCATED = 1 << 8,       /* the recording ends early */
    JTAP_FLAG_CONTRADICTED = 1 << 9,    /* another sensor says that the best one is wrong */
    JTAP_FLAG_UNSYNCHRONISED = 1 << 10, /* a region that did not wait for queued GPU work */
    JTAP_FLAG_FITTED = 1 << 11,         /* a region's power was fitted from many updates */
    JTAP_FLAG_UNSEPARATED = 1 << 12,    /* a region has only its share by time */
};

/* The name of one flag, such as "coarse", or NULL if `flag` is not one. */
JTAP_API const char *jtap_flag_name(unsigned flag);

/* A figure that is not known is NaN, never 0. */
struct jtap_energy {
    double joules;
    double plus_minus;       /* bound on the error of measuring, or of a model; see `skew` */
    double watts;            /* joules / seconds */
    double peak_watts;       /* highest mean over ten update periods, and at least 50 ms */
    double seconds;          /* time awake: suspend is left out */
    double coverage;         /* the part of the span that was measured, 0 to 1 */
    double estimated_joules; /* the part of `joules` that is modelled */
    const char *channel;     /* the channel in use at the end; NULL for a sum */
    enum jtap_method method;
    unsigned flags; /* bits of enum jtap_flag */
    /*
     * An estimate's interval reaches less far down than up, by this many joules: it runs from
     * joules - plus_minus + skew, which is never negative, to joules + plus_minus. 0 if measured.
     */
    double skew;
};

/* Starts a span now. Spans may overlap freely and last any time. */
JTAP_API struct jtap_span *jtap_span_begin(struct jtap_meter *meter);

/* Reads the sensors and moves the span's end to now. Call it once at the end, or for each lap. */
JTAP_API int jtap_span_update(struct jtap_span *span);

/* The total up to the latest update; fails with EINVAL before the first. */
JTAP_API const struct jtap_energy *jtap_span_total(struct jtap_span *span);

/* The same for one domain; fails with ENOENT if the machine has none of that name. */
JTAP_API const struct jtap_energy *jtap_span_domain(struct jtap_span *span, const char *name);

/* Ends the span, and frees its results. Accepts NULL. */
JTAP_API void jtap_span_free(struct jtap_span *span);

#ifdef __cplusplus
}
#endif

#endif
