/*
 * For authors of sources. A source finds channels and returns their raw readings. Wraps, resets,
 * integration, bounds and sums are the meter's job, never a source's.
 *
 * The same file works built in or as a module. A module imports no jouletap symbol: all that it
 * needs is in struct jtap_probe. Calls into one opened source never overlap.
 * Functions that can fail return a negative errno value.
 */
#ifndef JOULETAP_SOURCE_H
#define JOULETAP_SOURCE_H

#include <jouletap/jouletap.h>

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Changes only when old modules cannot work. Structures grow at the end without changing it. */
#define JTAP_SOURCE_ABI 1

#if defined(__GNUC__)
#define JTAP_PRINTF(string, first) __attribute__((format(printf, string, first)))
#else
#define JTAP_PRINTF(string, first)
#endif

/* The meter copies this and its strings. Only `size`, `name` and `kind` must be set. */
struct jtap_channel_spec {
    size_t size;
    const char *name; /* unique in the source; the meter puts "SOURCE:" before it */
    const char *label;
    const char *unit; /* energy is always "J" and power "W" */
    const char *identity;
    void *handle; /* comes back in each reading */

    /* Energy and power channels: the place in the tree. NULL keeps a channel out of it. */
    const char *domain; /* "cpu/0", "module/0", "sensor/fan" */
    const char *covers; /* if not just the domain: "cpu/0,mem/0,gpu/0" */

    /* One raw count is scale_num / scale_den units; 0 stands for 1. */
    uint64_t scale_num;
    uint64_t scale_den;
    uint64_t modulus; /* the raw value at which a counter wraps to 0; 0 if it does not */
    uint64_t step;    /* the smallest change of the raw value, if more than 1 */

    int64_t period_ns; /* how often the value is updated */
    /* How long a power sample is averaged over. For an off-node counter, how late it may come. */
    int64_t window_ns;

    /* The least that the part draws; 0 if it can power off. Tells a stuck sensor from idle. */
    double min_watts;
    /* More than it could ever draw; 0 takes a generous default for the domain. */
    double max_watts;
    /* For a model: its 90 % interval as a fraction of its value. Marks the channel estimated. */
    double model_error;

    enum jtap_kind kind;
    enum jtap_scope scope;
    enum jtap_point point;
    unsigned traits; /* bits of enum jtap_trait */

    /*
     * The most that this very part is rated for or may be limited to; 0 if that is not known. It
     * may draw more for a while, but a reading far beyond it is not believed.
     */
    double rated_watts;

    /*
     * For a model whose interval reaches less far down than `model_error` reaches up: how far, as
     * a fraction of its value. 0 for the same on both sides.
     */
    double model_below;
};

enum jtap_trait {
    /* Others may use the same hardware: a MIG parent, the second die of a card. */
    JTAP_TRAIT_SHARED = 1 << 0,
    /* The count starts when the source opens, so it means nothing to another process. */
    JTAP_TRAIT_OWN_ZERO = 1 << 1,
    /* Having no value for a while is normal (a charging battery), even from the start. */
    JTAP_TRAIT_INTERMITTENT = 1 << 2,
    /* This outlet supplies the machine: all that do, of any URL, add up to `node`. */
    JTAP_TRAIT_FEEDS_NODE = 1 << 3,
    /* A counter that is only the sum of the device's power samples, which so cannot check it. */
    JTAP_TRAIT_SUMS_SAMPLES = 1 << 4,
};

/* The meter sets `handle` and zeroes the rest. These come in arrays, so the size is fixed. */
struct jtap_reading {
    void *handle;
    uint64_t value;       /* raw; power samples and gauges are signed, in two's complement */
    int64_t age_ns;       /* if the device dates its values: how old this one is, at least 1 */
    int status;           /* a negative errno value if there is no value this time */
    bool restarted;       /* the device says that its counter began again since the last reading */
    bool interrupted;     /* some of the time since the last reading was not measured */
    uint64_t reserved[2]; /* for later releases: leave it 0 */
};

enum jtap_part_flag {
    JTAP_PART_HIDDEN = 1 << 0, /* not this job's: left out of sums */
};

/* A sensor file: opened on first use, opened again after a failure, closed with the meter. */
struct jtap_file;

/*
 * What the meter offers a source. Valid until the source is closed. Before using a member that
 * came after 1.0, check that `size` reaches it.
 */
struct jtap_probe {
    size_t size;
    void *state;              /* the source's own */
    const char *sysroot;      /* goes before /sys, /dev, /run and /etc paths; "" by default */
    const char *url;          /* the URL that named this source, or NULL */
    unsigned long open_flags; /* bits of enum jtap_open_flag */
    int pid;                  /* the process that process-scope channels describe */

    /* These three are for open() and list() only. */
    int (*add_channel)(struct jtap_probe *probe, const struct jtap_channel_spec *spec);
    /* Says that a part such as "gpu/1" exists. If no channel covers it, sums are partial. */
    int (*add_part)(struct jtap_probe *probe, const char *part, unsigned flags,
                    const char *why_unreadable);
    /*
     * Says why the source is off, or what it lost, in one line that names the file or device.
     * `remedy` is a shell command or NULL. The first explanation is kept. Returns `status`.
     */
    int (*explain)(struct jtap_probe *probe, int status, const char *remedy, const char *format,
                   ...) JTAP_PRINTF(4, 5);

    /* Zeroed memory that is freed with the meter. */
    void *(*alloc)(struct jtap_probe *probe, size_t size);
    /* The file at this path under the sysroot. NULL only when memory runs out. */
    struct jtap_file *(*file)(struct jtap_probe *probe, const char *format, ...)JTAP_PRINTF(2, 3);
    /* Returns the number of bytes read. */
    long (*read_bytes)(struct jtap_file *file, void *buffer, size_t size, int64_t offset);
    /* Reads a file that starts with a decimal integer, which may be negative. */
    int (*read_number)(struct jtap_file *file, uint64_t *value);
    /* The meter's clock: CLOCK_MONOTONIC, or virtual time in tests. */
    int64_t (*now_ns)(struct jtap_probe *probe);

    /* If not 0: whom a program that the source starts must run as, in place of root. */
    unsigned helper_user, helper_group;
    /*
     * NULL, or this URL's flag, which lasts as long as a service that opens its sources again and
     * again. Set it to 1 if the password is rejected, and send none while it is not 0.
     */
    unsigned char *rejected;
    /* In read(): a command has ended. A source that keeps its device's last answer asks anew. */
    bool wants_fresh;
};

/* From detect(): there is no energy or power to read, so open only when somebody asks for more. */
#define JTAP_DETECT_LATER 1

struct jtap_source {
    size_t size;
    unsigned abi;
    int priority; /* among equally fine channels for one domain, the higher wins */
    const char *name;
    const char *summary;

    /*
     * Non-zero if a call can take long or hang. The source then gets a thread of its own, and
     * nobody waits longer than this for it.
     */
    int64_t timeout_ns;
    /*
     * Optional, and quick: explains that the interface is absent before a thread is spent on it.
     * With -EINVAL it refuses its URL, or the lack of one, and the meter does not open.
     */
    int (*detect)(struct jtap_probe *probe);

    /* Adds the energy and power channels. If it fails, they are dropped and close() is called. */
    int (*open)(struct jtap_probe *probe);
    /* Optional: adds the other channels, once somebody asks. Enough by itself, without open(). */
    int (*list)(struct jtap_probe *probe);
    /* Fills in the readings. If NULL, each handle is a struct jtap_file that holds a number. */
    void (*read)(struct jtap_probe *probe, struct jtap_reading *readings, size_t count);
    /* Optional: releases what the probe did not provide. */
    void (*close)(struct jtap_probe *probe);
};

/*
 * Defines a source: JTAP_SOURCE(acme, .summary = "ACME's power board", .open = acme_open);
 * As a module it is installed as acme.so.
 */
#ifdef JTAP_BUILT_IN
#define JTAP_SOURCE_SYMBOL(id) const struct jtap_source jt_source_##id
#else
#define JTAP_SOURCE_SYMBOL(id) JTAP_API const struct jtap_source jtap_module
#endif
#define JTAP_SOURCE(id, ...)   \
    JTAP_SOURCE_SYMBOL(id) = { \
        .size = sizeof(struct jtap_source), .abi = JTAP_SOURCE_ABI, .name = #id, __VA_ARGS__}

#ifdef __cplusplus
}
#endif

#endif
