/* The stages of jt_import_log(), in order, and what they hand on. */
#ifndef JT_IMPORT_LOG_H
#define JT_IMPORT_LOG_H

#include "commands/import/formats.h"
#include "commands/import/import.h"

/* Within these, the accumulator's 64 bits hold a count. */
#define JT_LOG_MOST_JOULES 9e12
#define JT_LOG_MOST_WATTS 1e8

enum {
    JT_BLOCK_POINTS = 1024,
    JT_SCANNED_INTERVALS = 512,
};

struct jt_log_point {
    int64_t at_ns;
    double value; /* watts or joules; NaN if there is none */
};

struct jt_block {
    int64_t previous, own, next; /* places in the spool, from 1; 0 is none */
    size_t count;
    struct jt_log_point points[JT_BLOCK_POINTS];
};

struct jt_factor {
    struct jt_number_column number;
    struct jt_unit unit; /* of cells that have none */
    size_t unit_column;
    char seen[8]; /* the latest unit in a cell, and its scale */
    double seen_scale;
};

/* Watts or joules: one column, or the product of volts, amperes and perhaps a power factor. */
struct jt_measure {
    struct jt_factor factors[3];
    size_t factor_count;
    bool counts; /* joules */
    const struct jt_rule *rule;
    const char *title, *domain, *name; /* the domain is the rule's, and the name is for its '@' */
    struct jt_log_channel *channels[JT_DEVICES_MAX];
};

/* One device's column. */
struct jt_log_channel {
    struct jtap_channel_info info; /* first, so that a track leads back here */
    const struct jt_measure *measure;
    bool increments, holds, used;
    int64_t spacing_ns, turns; /* between its rows, if that is given; and how many have been */

    /* What the scan finds. Until it ends, "first" and "last" go by the file's order. */
    struct jt_log_point first, last;
    double step; /* the finest place that a reading was written to */
    double highest, highest_watts;
    double joules, sum; /* roughly what it tells; and its values added up */
    double dip_from;    /* a count that it has lost most of, until it next rises */
    int64_t count, changes, falls, repeats, dropout_line, interval_ns;
    int64_t intervals[JT_SCANNED_INTERVALS]; /* the first few that are not 0 */
    size_t interval_count;
    bool newest_first;

    struct jt_block block; /* that is being filled or played */
    int64_t first_place;
    size_t played;
    struct jt_log_point next;
    struct jt_sensor sensor;
    struct jt_accumulator accumulator;
};

enum jt_omission {
    JT_TIMELESS,
    JT_WORDY,
    JT_NEGATIVE,
    JT_SENTINEL,
    JT_PART,
    JT_OMISSIONS
};

struct jt_log {
    struct jt_import *import;
    const struct jt_log_hints *hints;
    struct jt_arena *arena;
    const struct jt_log_format *format;
    struct jt_sheet sheet;
    bool recognised; /* some title has met a rule */

    struct jt_measure **measures; /* of the latest header */
    struct jt_log_channel **channels;
    const char *devices[JT_DEVICES_MAX];
    size_t measure_count, channel_count, device_count, device_column;
    enum jt_stamp_kind time_kind;
    int64_t omitted[JT_OMISSIONS], first_omitted[JT_OMISSIONS]; /* how many, and from which line */
    double sum_of_parts; /* since the latest row that was read */
    int spool;           /* a scratch file, once it has */
    int64_t places;      /* for blocks */
};

/* columns.c: for jt_sheet_find(), sets the measures and the column of devices. */
int jt_log_interpret(void *context);

/* Without a header: finds the measures in the latest row, and returns whether it has any. */
int jt_log_find_readings(struct jt_log *log);

/* rows.c: scans and spools the readings, from the latest row on. */
int jt_log_read_rows(struct jt_log *log);

/* scan.c: looks at one reading; and after the last, sets the channels' `used` and `sensor`. */
int jt_log_observe(const struct jt_log *log, struct jt_log_channel *channel,
                   struct jt_log_point point);
int jt_log_scan(struct jt_log *log);

/* spool.c: keeps readings in constant memory. Then it gives them oldest first: 1 with `next`, or 0.
 */
int jt_spool_add(struct jt_log *log, struct jt_log_channel *channel, struct jt_log_point point);
int jt_spool_rewind(struct jt_log *log, struct jt_log_channel *channel);
int jt_spool_next(const struct jt_log *log, struct jt_log_channel *channel);

/* describe.c: gives a new channel its domain; finds one; and at last, builds the tree and the
 * inputs. */
int jt_log_add_channel(struct jt_log *log, struct jt_measure *measure, size_t device);
const struct jt_log_channel *jt_log_channel_for(const struct jt_log *log, const char *domain,
                                                bool counts);
int jt_log_describe(struct jt_log *log, struct jt_description *description);

/* play.c: writes the recording. */
int jt_log_play(struct jt_log *log, struct jt_description *description);

void jt_import_note(struct jt_import *import, const char *format, ...) JT_PRINTF(2, 3);

#endif
