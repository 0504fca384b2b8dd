/* What the tests of recordings share. */
#ifndef TESTS_RECORD_MACHINES_H
#define TESTS_RECORD_MACHINES_H

#include "analysis/replay/walk.h"
#include "support/recording.h"

/* One of each kind of sensor. */
struct node {
    struct sim_machine *machine;
    struct jtap_meter *meter;
    struct sim_part *cpu, *memory, *gpu;
    struct sim_sensor *cpu_counter;               /* of 1 ms, which wraps often */
    struct sim_sensor *cpu_spare;                 /* its fallback, "sim:spare" */
    struct sim_sensor *memory_samples;            /* of power, every 10 ms */
    struct sim_sensor *gpu_counter, *gpu_samples; /* of 100 ms, from a slow source */
};

struct node node_new(struct sim_machine *machine, double interval_seconds);

/* Loads that change, and all the faults that a sensor can have, at random. */
void run_eventfully(struct node *node, struct recording *recording, double seconds);

/* Each tenth of a second, "outer" (0) gets 1 J a track and a begin; its "inner" 2 J and an end. */
void run_with_regions(struct recording *recording, int tenths);

/* These fail the test rather than return NULL. */
struct jt_walk *open_walk(const char *path, struct jt_walk_options options);
const struct jt_summary *summary_of(struct jt_walk *walk);
size_t domain_index(const struct jt_walk *walk, const char *name);

/* The caller frees these. */
char *json_of(const struct jt_summary *summary);
unsigned char *load_file(const char *path, size_t *size);

#endif
