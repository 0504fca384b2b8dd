/* Reads a recording from front to back, a chunk at a time. It trusts nothing in the file. */
#ifndef JT_RECORD_READER_H
#define JT_RECORD_READER_H

#include "library/model/limit.h"
#include "library/record/chunk.h"
#include "library/record/kernels.h"
#include "library/record/profile.h"
#include "library/record/ticks.h"
#include "library/record/weights.h"

enum jt_record_kind {
    JT_RECORD_END,
    JT_RECORD_TICK, /* in the reader's `ticks` and `relays` */
    JT_RECORD_LEVEL,
    JT_RECORD_NAME, /* the region is new, or has got a unit */
    JT_RECORD_CHARGE,
    JT_RECORD_EVENT,
    JT_RECORD_TROUBLE,
    JT_RECORD_WEIGHTS,
    JT_RECORD_GPU,
    JT_RECORD_FITTED,
};

/* Its text and arrays last until the next one is read. */
union jt_record {
    struct jt_recorded_level level;
    uint32_t region;
    struct jt_charge charge;
    struct jt_trace_event event;
    struct jt_trouble_count trouble;
    struct jt_weights weights;
    struct jt_gpu_record gpu;
    struct jt_fitted fitted;
};

/* Must not move while it is open. */
struct jt_reader {
    struct jt_description description; /* its inputs' accumulators follow the ticks */
    struct jt_relay *relays;
    struct jt_ticks ticks;
    struct jt_stretch whole; /* its end and peaks are known once `closed` */
    struct jt_closing closing;
    bool closed;
    const struct jt_profile *profile; /* or NULL */
    struct jt_limits limits;          /* as they were last told */
    size_t lost_stretches;
    struct jt_region_name *regions; /* by number; `name` is NULL where none is known */
    uint32_t region_count;
    int64_t file_size;
    bool wants_weights; /* set by the caller, or they are skipped */

    /* Private. */
    struct jt_arena arena, chunk_arena;
    struct jt_scanner scanner;
    struct jt_wire wire, profile_bytes;
    uint32_t type, sequence;
    int64_t previous_ns;
    struct jt_trace_event previous_event;
    struct jt_kernel previous_kernel;
    float *charge_floats;
};

/* Failures leave a line for jtap_last_error(). Close the reader whatever the result. */
int jt_reader_open(struct jt_reader *reader, const char *path);

/* Returns the kind of the next record, or a negative errno value. */
int jt_reader_next(struct jt_reader *reader, union jt_record *record);

/* Instead of that: goes to the end without decoding, which gives the closing if there is one. */
int jt_reader_skim(struct jt_reader *reader);

void jt_reader_close(struct jt_reader *reader);

#endif
