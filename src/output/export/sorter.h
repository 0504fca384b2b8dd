/* Sorts any number of events by time, by way of a scratch file. Equal times keep their order. */
#ifndef JT_EXPORT_SORTER_H
#define JT_EXPORT_SORTER_H

#include "output/export/stage.h"

struct jt_sorted_event {
    int64_t at_ns, value;
    uint32_t row;
    uint32_t order; /* private */
};

/* Set `stage`, and zero the rest. */
struct jt_sorter {
    struct jt_stage *stage;
    struct jt_sorted_event *held;
    size_t held_count;
    FILE *scratch;
    uint64_t spilled_count;
};

/* Returns 0 or a failure, which ends the work. */
typedef int jt_event_sink(void *context, const struct jt_sorted_event *event);

int jt_sorter_add(struct jt_sorter *sorter, struct jt_sorted_event event);

/* Gives all events, earliest first. Call it once. */
int jt_sorter_drain(struct jt_sorter *sorter, jt_event_sink *sink, void *context);

void jt_sorter_free(struct jt_sorter *sorter);

#endif
