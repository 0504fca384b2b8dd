/*
 * The layout of POWER9's occ_inband_sensors: one block for each on-chip controller, with a header,
 * a table of sensors, and two buffers of records that the controller fills in turn.
 * Failures are negative errno values.
 */
#ifndef JT_SOURCES_COMMON_OCC_EXPORT_H
#define JT_SOURCES_COMMON_OCC_EXPORT_H

#include <jouletap/source.h>

#include <stdbool.h>

enum {
    JT_OCC_MOST_CHIPS = 8,
    JT_OCC_RECORD_SIZE = 48,
    /* Holds all of a chip's power records, and is less than sysfs gives in one read. */
    JT_OCC_WINDOW_SIZE = 2048,

    JT_OCC_TYPE_TEMPERATURE = 0x08,
    JT_OCC_TYPE_POWER = 0x80,
};

struct jt_occ_chip {
    struct jtap_probe *probe;
    struct jtap_file *file;
    unsigned sensor_count;
    int64_t table, buffers[2]; /* offsets in the file */
};

/* mantissa * 10^exponent */
struct jt_occ_number {
    uint32_t mantissa;
    int exponent;
};

struct jt_occ_sensor {
    char name[17]; /* any bytes */
    unsigned id, type;
    bool accumulates; /* its record is a full one, the only sort that this decodes */
    struct jt_occ_number hertz, scale;
    uint32_t offset; /* of its record, in either buffer */
};

struct jt_occ_record {
    unsigned id;
    uint64_t timestamp, sample, accumulator;
};

/*
 * Reads the header of block `index`. A block that is absent or blank is -ENODATA, and one that
 * cannot be used -EBADMSG; for both, `fault` says why.
 */
int jt_occ_chip_open(struct jt_occ_chip *chip, struct jtap_probe *probe, struct jtap_file *file,
                     unsigned index, const char **fault);

typedef int jt_occ_visitor(void *context, const struct jt_occ_sensor *sensor);

/* Stops at the first failure, the visitor's included. A file that ends early is -ENODATA. */
int jt_occ_each_sensor(const struct jt_occ_chip *chip, jt_occ_visitor *visit, void *context);

/*
 * Copies `size` bytes, at most a window, from the newest complete buffer. A full record must start
 * at `offset`. -EAGAIN means that neither buffer is complete.
 */
int jt_occ_read_records(const struct jt_occ_chip *chip, uint32_t offset, uint8_t *bytes,
                        size_t size);

struct jt_occ_record jt_occ_decode_record(const uint8_t *bytes);

#endif
