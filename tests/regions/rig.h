/* A run on the virtual clock, whose processes and threads are structures of the test's. */
#ifndef TESTS_REGIONS_RIG_H
#define TESTS_REGIONS_RIG_H

#include "support/check.h"

#include "library/regions/marker.h"
#include "library/result/ledger.h"
#include "library/session/marking.h"
#include "library/shm/segment.h"

enum {
    MOST_PROCESSES = 80,
    MOST_MARKERS = JT_THREADS_MAX + 8
};

struct rig {
    struct sim_machine *machine;
    struct sim_part *cpu;
    struct sim_sensor *sensor;
    double latest_wake_seconds; /* the collector answers the bell after a random part of this */
    uint32_t heard;

    char path[JT_SEGMENT_PATH_MAX];
    int segment;
    struct jtap_meter *meter;
    struct jtap_span *span;
    struct jt_ledger *ledger;
    struct jt_marking *marking;
    struct jt_marking_process *processes[MOST_PROCESSES];
    size_t process_count;
    struct jt_marker *markers[MOST_MARKERS];
    size_t marker_count;
    struct jt_marker *main; /* the first process's main thread */

    bool knows_cpu_time; /* if not, all threads are taken to run */
    struct jt_trace_event *events;
    size_t event_count;
    struct jt_regions regions;
    struct jtap_energy total;
};

/* Stands in for the kernel's, on the clock of the latest rig. */
jt_cpu_clock rig_cpu_time;

/* A machine with one part, "cpu" at 100 W. */
struct rig *rig_new(uint64_t seed);
void rig_add_counter(struct rig *rig, int64_t period_ns);
void rig_start(struct rig *rig, double interval_seconds, bool trace);
/* Checks that the regions' own joules and those outside add up to the total. */
void rig_finish(struct rig *rig);
void rig_free(struct rig *rig);

/* A new process's main thread, and another thread in the process of `peer`. */
struct jt_marker *rig_process(struct rig *rig);
struct jt_marker *rig_thread(struct rig *rig, const struct jt_marker *peer);
void rig_exit_thread(struct rig *rig, struct jt_marker *marker);
void rig_kill(struct rig *rig, const struct jt_marker *marker);

/* With `knows_cpu_time`: from now on the thread keeps so many CPUs busy. At first that is 0. */
void rig_busy(struct rig *rig, const struct jt_marker *marker, double cpus);
/* The same, and it waits for a CPU in the rest of its time. */
void rig_starved(struct rig *rig, const struct jt_marker *marker, double cpus);

void rig_begin(struct rig *rig, struct jt_marker *marker, const char *name);
void rig_end(struct rig *rig, struct jt_marker *marker, const char *name);
void rig_pass(struct rig *rig, double seconds);
/* One call on the main thread. */
void rig_call(struct rig *rig, const char *name, double seconds, double watts);

/* Fails the test if there is none. */
const struct jt_region_result *rig_region(const struct rig *rig, const char *path);
/* Separated by spaces, and warnings by line breaks. Valid until the next call. */
const char *rig_paths(const struct rig *rig);
const char *rig_warnings(const struct rig *rig);

#endif
