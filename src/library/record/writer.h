/*
 * Turns what is measured into the bytes of a recording. What is added goes to a bounded buffer, and
 * never waits for a file. Any thread may add; one at a time may take.
 */
#ifndef JT_RECORD_WRITER_H
#define JT_RECORD_WRITER_H

#include "library/model/limit.h"
#include "library/record/kernels.h"
#include "library/record/profile.h"
#include "library/record/ticks.h"
#include "library/record/weights.h"

struct jt_writer;

/* The description must outlive it. NULL if memory runs out. */
struct jt_writer *jt_writer_new(const struct jt_description *description,
                                const struct jt_edge *begin, const struct jt_relay *relays);

/* Looks at the accumulators of the description's inputs, so the meter must be locked. */
void jt_writer_add_tick(struct jt_writer *writer, struct jt_tick tick,
                        const struct jt_relay *relays);

/* A gauge's value, or how far a counter has risen since measuring began. */
void jt_writer_add_level(struct jt_writer *writer, size_t series, int64_t at_ns, double value);

/* One moment by CLOCK_MONOTONIC and by the wall clock. */
void jt_writer_add_gpu_record(struct jt_writer *writer, const struct jt_gpu_record *record);
void jt_writer_add_clocks(struct jt_writer *writer, int64_t at_ns, int64_t unix_ns);

/* Names a region before its first charge or event, and again if it gets a unit. Copies the text. */
void jt_writer_name_region(struct jt_writer *writer, uint32_t region,
                           const struct jt_region_name *name);
void jt_writer_add_weights(struct jt_writer *writer, const struct jt_weights *weights);
void jt_writer_add_charge(struct jt_writer *writer, const struct jt_charge *charge);
void jt_writer_add_event(struct jt_writer *writer, const struct jt_trace_event *event);
void jt_writer_add_fitted(struct jt_writer *writer, const struct jt_fitted *fitted);
void jt_writer_set_trouble(struct jt_writer *writer, unsigned kind, uint64_t count,
                           const char *example);

/* They replace any that were added before. */
void jt_writer_add_limits(struct jt_writer *writer, const struct jt_limits *limits);

/* Just before the closing. */
void jt_writer_add_profile(struct jt_writer *writer, const struct jt_profile *profile);

/* The last thing to add. Takes the stretch's end and peaks. */
void jt_writer_add_closing(struct jt_writer *writer, const struct jt_closing *closing,
                           const struct jt_stretch *stretch, const struct jt_relay *relays);

/*
 * All that was added since the last call, as bytes to append to the file. They last until the next
 * call. Returns 0 or -ENOMEM.
 */
int jt_writer_take(struct jt_writer *writer, const void **bytes, size_t *size);

/* How many chunks found the buffer full. */
size_t jt_writer_dropped(struct jt_writer *writer);

/* Accepts NULL. */
void jt_writer_free(struct jt_writer *writer);

#endif
