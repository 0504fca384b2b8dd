/* The table in the amdgpu driver's gpu_metrics file. */
#ifndef JT_SOURCES_COMMON_GPU_METRICS_H
#define JT_SOURCES_COMMON_GPU_METRICS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    JT_GPU_METRICS_LARGEST = 4096
};

struct jt_gpu_metrics {
    unsigned format, revision;
    bool has_energy, has_power;
    uint64_t energy; /* in 2^-16 J */
    uint64_t watts;
};

/*
 * Fails with -EBADMSG if the table is cut short, and with -EPROTONOSUPPORT if its revision is not
 * one that is known to hold a discrete GPU's energy.
 */
int jt_gpu_metrics_parse(struct jt_gpu_metrics *metrics, const unsigned char *bytes, size_t length);

#endif
