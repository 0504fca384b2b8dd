/* Reading the files in HPE Cray's pm_counters, which a blade's controller rewrites at each scan. */
#ifndef JT_SOURCES_COMMON_PM_COUNTERS_H
#define JT_SOURCES_COMMON_PM_COUNTERS_H

#include <jouletap/source.h>

#include <stdbool.h>

struct jt_pm_node {
    struct jtap_file *freshness, *startup; /* NULL if absent */
    int64_t period_ns;
    uint64_t scan; /* the latest freshness, and when it was first seen */
    int64_t scan_ns;
    bool clock_is_off; /* the controller has dated a value in this machine's future */
};

/* Set `file` and `unit`, and zero the rest. */
struct jt_pm_counter {
    struct jtap_file *file;
    char unit;         /* the letter that follows its number, or 0 for any */
    uint64_t stamp_us; /* of the latest line; 0 if it had none */

    /* For joules: the reading before. */
    uint64_t last_value, last_startup;
    int64_t last_ns;
};

/* Fills in readings whose handles are counters, from one scan, with their ages and restarts. */
void jt_pm_read(struct jtap_probe *probe, struct jt_pm_node *node, struct jtap_reading *readings,
                size_t count);

#endif
