/*
 * Sensor files of hwmon and IIO chips. A source finds them; from there on they are treated alike:
 * tried once, placed in the domain tree by the table of drivers, and read.
 */
#ifndef JT_SOURCES_COMMON_SENSORS_H
#define JT_SOURCES_COMMON_SENSORS_H

#include "library/sources/common/built_in.h"
#include "library/sources/common/gpus.h"

#include <jouletap/source.h>

enum {
    JT_MOST_TERMS = 6
};

struct jt_chip {
    const char *driver;       /* its `name` file: "ina3221" */
    const char *name;         /* safe and unique: "ina3221-i2c-1-40" */
    const char *device;       /* the kernel's name for its device, "1-0040", or "" */
    const char *folder;       /* where its files are, without the sysroot */
    const char *label;        /* the board's name for it, "VIN", or NULL */
    int64_t update_ns;        /* how often it says that it updates, or 0 */
    const struct jt_gpu *gpu; /* set when its sensors are placed */
};

/* Energy is in microjoules and power in microwatts. */
struct jt_chip_sensor {
    /* Set by the source. */
    struct jt_chip *chip;
    enum jtap_kind kind;
    const char *file_name;   /* "power1_input" */
    const char *stem;        /* "power1": one quantity, which may have several files */
    const char *label;       /* never NULL */
    int64_t average_ns;      /* the averaging interval that it states, or 0 */
    const char *rating_file; /* the name of the file with its part's rating, or NULL */
    struct jtap_file *file;
    struct jtap_file *times; /* optional: the value is the product of both files */
    double scale, offset;    /* optional: the value is (the file + offset) * scale */

    const struct jt_driver_rule *rule;
    unsigned number; /* the one that the rule matched, or the chip's rank */
    struct jtap_channel_spec spec;
    struct jt_chip_sensor *terms[JT_MOST_TERMS]; /* without a file, it is the sum of these */
    bool contested;                              /* another quantity has its domain */
    struct jt_chip_sensor *next;

    uint64_t batch; /* the call that `status` and `value` are from */
    int status;
    uint64_t value;   /* the latest good one */
    uint64_t refused; /* the latest power under the least that its part draws */
    uint64_t zero;    /* with JTAP_TRAIT_OWN_ZERO: the first count seen */
    bool seen;        /* the file has given a good value */
};

/* The start of the source's state. Zeroed is empty. */
struct jt_sensors {
    struct jt_chip_sensor *first, *last;
    uint64_t batch;
};

/* A sensor for the chip's file of that name, with no label yet. NULL if memory runs out. */
struct jt_chip_sensor *jt_sensors_new(struct jtap_probe *probe, struct jt_chip *chip,
                                      enum jtap_kind kind, const char *file_name);

/* A source's read(). */
void jt_sensors_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count);

/*
 * Whether `value` is a register's "all ones" passed off as a reading. Some of those could be true
 * (65.535 W), and are believed after a `previous` good value that is near.
 */
bool jt_is_error_value(uint64_t value, uint64_t previous);

/* ---- sensor_channels.c ---------------------------------------------------------------------- */

/* Adds a channel for each energy and power sensor so far. Explains one that cannot be read. */
void jt_sensors_add(struct jtap_probe *probe);
/* Adds a gauge's channel. One count is 1 / `per_unit` of `unit`. */
void jt_sensors_add_gauge(struct jtap_probe *probe, struct jt_chip_sensor *sensor, const char *unit,
                          uint64_t per_unit);

#endif
