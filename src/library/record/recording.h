/*
 * What a recording holds, as plain data. docs/recording-format.md gives the bytes.
 * Times here are nanoseconds of the writer's CLOCK_MONOTONIC.
 */
#ifndef JT_RECORD_RECORDING_H
#define JT_RECORD_RECORDING_H

#include "library/model/attribution.h"
#include "library/model/charge.h"
#include "library/model/figures.h"
#include "library/model/lifetime.h"
#include "library/model/results.h"
#include "library/record/job.h"

/* A number over time other than a domain's energy: activity, or a channel named with -e. */
struct jt_series {
    struct jtap_channel_info info;
    bool activity; /* recorded unasked */
};

static inline bool jt_series_has_input(const struct jt_series *series)
{
    return series->info.kind == JTAP_KIND_ENERGY || series->info.kind == JTAP_KIND_POWER;
}

/* Gauges that every recording has where the machine gives them. */
#define JT_SERIES_CPU_BUSY "activity:cpu_busy"       /* the machine's CPUs, in % */
#define JT_SERIES_MEMORY_USED "activity:memory_used" /* the machine's, in B */

/* All that is known when measuring begins. Text may hold any bytes but NUL. */
struct jt_description {
    const char *writer; /* "jouletap 1.0.0" */
    const char *host;
    const char *boot_id;  /* "" if it is not known */
    char *const *command; /* ends with NULL */
    int64_t begin_ns;
    int64_t begin_unix_ns; /* the same moment by the wall clock */
    int64_t interval_ns;   /* between readings, as asked for */
    int pid;               /* of the command */
    int cpus;              /* online */
    struct jt_job job;
    const char *instead;  /* if the command may launch work elsewhere: one that measures it all */
    bool queues_gpu_work; /* so a region may end before its work does */
    bool traces_kernels;

    struct jt_tree tree;
    const char *model; /* how the estimate was made, or NULL */
    const struct jtap_source_info *sources;
    size_t source_count;
    const struct jt_series *series;
    size_t series_count;
    /* Each channel of each track, then each energy or power series, in order. */
    const struct jt_input *inputs;
    size_t input_count;
};

/* What is known only when the run has ended, beside the last edge and the peaks. */
struct jt_closing {
    int exit_status, signal;
    struct jt_activity activity;
    struct jt_channel_result *channels; /* one for each series that is not activity */
    size_t channel_count;
    struct jt_attribution attribution;
    int ranks;           /* that took part on this node; 0 outside a launcher */
    int lost_ranks;      /* those of them that were killed before they could tell how they ended */
    const char *instead; /* as in the description, for a launcher that was found on the way */
    struct jt_excess excess;
    const char *missed_gpus; /* a warning, if the command turned to GPUs that the total lacks */
    const char **notes;      /* what `import` assumed or left out */
    size_t note_count;
    struct jt_synchronised synchronised;
};

/* Region numbers are below this. */
#define JT_RECORDED_REGIONS_MAX 65536

#endif
