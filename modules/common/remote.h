/*
 * What all meters outside the machine share: the URL and its common options (docs/meters.md), the
 * place in the tree, identity, a thread, timeouts, and connecting again after a fault.
 *
 * A driver is only the protocol. Its functions fail by jt_fail(), with a message that need not name
 * the meter. Calls never overlap, and all but configure() are on the meter's own thread.
 */
#ifndef JT_COMMON_REMOTE_H
#define JT_COMMON_REMOTE_H

#include "common/url.h"
#include "library/base/clock.h"
#include "library/base/error.h"

#include <jouletap/source.h>

#include <errno.h>

/* What a driver sees of its meter. */
struct jt_remote {
    void *state;           /* the driver's own, zeroed once; it outlives connections */
    struct jt_arena arena; /* lasts as long; for configure(), as it is never emptied */
    struct jt_url url;     /* the transport and the port have their defaults */
    const char *sysroot;
    int64_t timeout_ns; /* for any one exchange */
    int64_t period_ns;  /* the mean time between samples; configure() or connect() may correct it */
    struct jt_link *link; /* open, for a driver that has `uses_link` */
};

struct jt_driver {
    const char *transports; /* "https+http": the first is the default */
    const char *options;    /* the driver's own, likewise; any other is refused */
    const char *example;    /* a URL, shown to those who name the source without one */
    const char *outlets;    /* the default of `outlets=`; NULL for all */
    unsigned port;
    size_t state_size;
    int64_t period_ns;          /* the default of `period=` */
    int64_t shortest_period_ns; /* 0 if the period is fixed */
    int64_t timeout_ns;         /* the default of `timeout=`; 0 for 3 s */
    bool is_node;               /* a BMC: its input "" is `node` unless the URL says otherwise */
    bool streams;               /* sample() waits for the meter, and is called without a pause */

    /* For a stream of bytes: see link.h. */
    bool uses_link;
    unsigned baud, stop_bits;

    /*
     * Optional. Checks the URL and reads private files, while `serve` is still root; touches no
     * meter. A failure stops the program. Inputs that are declared here have their place even if
     * the meter is down at first.
     */
    int (*configure)(struct jt_remote *remote);
    /*
     * Optional. After a failure of this, of survey() or of sample(), it is called again with
     * back-off, unless the failure was JT_REJECTED. If the first attempt leaves no inputs, watts
     * are presumed from those that the URL names, or from the whole; but not after -ENODATA (it has
     * no reading) or -EPERM (it is not trusted).
     */
    int (*connect)(struct jt_remote *remote);
    /*
     * Optional. Finds and declares the inputs. It follows connect() until it has succeeded once, so
     * a meter that comes back is read as before.
     */
    int (*survey)(struct jt_remote *remote);
    /* Reports each input that has a value. One that goes unreported has a gap. */
    int (*sample)(struct jt_remote *remote);
    /* Optional. Follows every connect(), even one that failed. */
    void (*disconnect)(struct jt_remote *remote);
};

/* A wrong password: trying again could lock the account. */
#define JT_REJECTED (-EKEYREJECTED)
/* From sample(): this connection is used up, and the next period takes another, with no gap. */
#define JT_FINISHED (-ESHUTDOWN)
/* It asks to be tried again. The start waits for a few such tries. */
#define JT_BUSY (-EAGAIN)

enum jt_input_kind {
    JT_INPUT_WATTS,  /* samples of power */
    JT_INPUT_JOULES, /* the device's own energy counter */
    JT_INPUT_FRAMES, /* a quick stream: each report is the joules since the one before */
};

struct jt_meter_unit {
    const char *name;
    enum jt_input_kind kind;
    double scale; /* to watts or joules */
};

#define JT_UNIT_NAMES "W, mW, kW, J, Wh or kWh"

/* The unit that the first `length` bytes name, or NULL. No name at all is watts. */
const struct jt_meter_unit *jt_meter_unit_named(const char *name, size_t length);

/* One thing that a meter measures. Strings are copied. */
struct jt_input_spec {
    const char *name; /* "3" gives outlet/METER/3; NULL or "" is the whole, outlet/METER */
    const char *label;
    const char *domain; /* for a BMC's lesser sensors: used instead while the meter is the node */
    const char *object; /* its address on the meter, if the name alone does not tell it apart */
    enum jt_input_kind kind;
    enum jtap_point point;
    double step; /* the resolution, in watts or joules; 0 if it is fine */

    /* Each is 0 unless the meter tells it. */
    double rated_watts;
    double wraps_at;   /* joules */
    int64_t update_ns; /* between the meter's own updates */
    int64_t window_ns; /* what a value is the mean of */
};

/*
 * Declares an input, or finds the one of that name and kind. Returns NULL, which can be reported to
 * in vain, if `outlets=` leaves it out or it is too late for new ones: after the first sample().
 */
struct jt_device_input *jt_remote_input(struct jt_remote *remote, const struct jt_input_spec *spec);

/* Whether `outlets=` or `node=` has this very name in its list. */
bool jt_remote_is_listed(struct jt_remote *remote, const char *name);

/*
 * A BMC's own unique number, before the first sample(). Nodes that find the same one at the same
 * address read one machine, not each their own. One with no digit but 0 or F says nothing.
 */
void jt_remote_identify(struct jt_remote *remote, const char *serial);

enum {
    JT_MOST_NUMBERED = 16
};

/* The inputs in use, of a meter that numbers them. */
struct jt_numbered {
    size_t count;
    unsigned numbers[JT_MOST_NUMBERED]; /* rising */
    struct jt_device_input *inputs[JT_MOST_NUMBERED];
};

/* Declares those from `first` to `last` that the URL asks for. Fails if it asks for others. */
int jt_remote_numbered(struct jt_remote *remote, struct jt_numbered *numbered, unsigned first,
                       unsigned last, struct jt_input_spec spec);

/* An option with a positive number for each of them, or one for all. A NaN `usual` requires it. */
int jt_remote_each(struct jt_remote *remote, const struct jt_numbered *numbered, const char *key,
                   double usual, double *values);

/* In the unit of the input's kind. NaN says that there is no value now. */
void jt_remote_report(struct jt_device_input *input, double value);

/* Some of the stream was lost: a gap for every input, though the connection is good. */
void jt_remote_lose(struct jt_remote *remote);

/* The meter has answered one of many requests, so the start waits for another timeout. */
void jt_remote_note_answer(struct jt_remote *remote);

/* Whether the meter is being closed, for a driver that makes many exchanges in one call. */
bool jt_remote_is_closing(struct jt_remote *remote);

/* ---- The source that a driver becomes ------------------------------------------------------- */

int jt_remote_detect(struct jtap_probe *probe, const struct jt_driver *driver);
int jt_remote_open(struct jtap_probe *probe);
void jt_remote_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count);
void jt_remote_close(struct jtap_probe *probe);

#define JT_LONGEST_TIMEOUT_NS (60 * JT_SECOND)

/* JT_METER(acme, "ACME's wall meter", .transports = "tcp", .sample = acme_sample); */
#define JT_METER(id, text, ...)                                                        \
    const struct jt_driver jt_driver_##id = {__VA_ARGS__};                             \
    static int detect_##id(struct jtap_probe *probe)                                   \
    {                                                                                  \
        return jt_remote_detect(probe, &jt_driver_##id);                               \
    }                                                                                  \
    JTAP_SOURCE(id, .summary = (text), .timeout_ns = 2 * JT_LONGEST_TIMEOUT_NS,        \
                .detect = detect_##id, .open = jt_remote_open, .read = jt_remote_read, \
                .close = jt_remote_close)

#endif
