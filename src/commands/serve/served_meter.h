/* One meter's turn at serving the node: its tables, and when to make way for a new meter. */
#ifndef JT_SERVE_SERVED_METER_H
#define JT_SERVE_SERVED_METER_H

#include "commands/serve/publisher.h"
#include "library/base/file.h"

enum {
    JT_MOST_RETRIES = 12 /* the wait doubles each time, from a second to half an hour */
};

struct jt_serving_plan {
    const char *sysroot;
    const char *total; /* the domain that readers are to use as their total, or NULL */
    int folder;
    uint64_t epoch;      /* higher than that of any table that an earlier service left */
    int64_t interval_ns; /* the meter's, or 0 for its default */
    bool fast;
    unsigned fast_group;
    unsigned retries; /* how many meters in a row have ended for a sensor that failed */
    /* Called once, with the meter locked, when the sensors should be opened anew. May be NULL. */
    void (*end)(void);
};

struct jt_served_meter {
    struct jt_serving_plan plan; /* `retries` is kept up, for the next meter */
    struct jtap_meter *meter;
    struct jt_publisher public, fast;
    uint64_t hardware;
    struct jtap_file events; /* the kernel's count of changes to any device */
    uint64_t event_count;
    int64_t next_survey_ns;
    size_t timed_out_count; /* sources that hung when they were opened */
    size_t ailing_count;    /* those, and the sensors that fail */
    int64_t worsened_ns;    /* when that last rose */
    bool ended;
};

/* Changes when the kernel's list of sensors or CPUs does. Take it before the meter opens. */
uint64_t jt_hardware_digest(const char *sysroot);

/* Publishes the meter's tallies on each of its ticks, until it is closed. */
int jt_served_meter_open(struct jt_served_meter *served, const struct jt_serving_plan *plan,
                         struct jtap_meter *meter, uint64_t hardware);

/* Before the meter is. */
void jt_served_meter_close(struct jt_served_meter *served);

#endif
