/* Fits the estimate's curve to a sensor, and tries it on other loads. */
#ifndef JT_CALIBRATE_CALIBRATION_H
#define JT_CALIBRATE_CALIBRATION_H

#include "commands/common/load.h"
#include "library/sources/common/model_file.h"

#include <stdio.h>

enum {
    JT_TRIALS = 22
};

struct jt_trial {
    struct jt_load_shape load;
    bool held_out; /* of the fit */
    double utilisation;
    double watts, plus_minus; /* as measured */
    double modelled_watts;
};

struct jt_calibration {
    struct jt_trial trials[JT_TRIALS];
    double trial_seconds;
    struct jt_model model;
    bool without_gpus; /* they were measured, and taken off the total */
    /* Of the loads that were held out, as fractions of the model's watts. */
    double mean_error, worst_error;
};

/* What a calibration needs of the world, real or simulated. */
struct jt_calibration_host {
    void *context;
    /* Ends the load before. A part of 0 is idleness. */
    int (*set_load)(void *context, struct jt_load_shape load);
    void (*wait)(void *context, double seconds);
    /* Optional. Before each trial. */
    void (*progress)(void *context, const struct jt_calibration *calibration, size_t trial);
};

/* A `trial_seconds` of 0 suits the sensor. Failures leave a line for jtap_last_error(). */
int jt_calibrate(struct jt_calibration *calibration, struct jtap_meter *meter, const char *sysroot,
                 double trial_seconds, const struct jt_calibration_host *host);

/* How long it takes, once it has begun. */
double jt_calibration_seconds(const struct jt_calibration *calibration);

/* From the measured trials, sets the model's watts and bound, and the errors. Pure. */
void jt_calibration_fit(struct jt_calibration *calibration);

/* As a fraction of the model's watts; positive where the model is too high. */
static inline double jt_calibration_error(const struct jt_trial *trial)
{
    return 1 - trial->watts / trial->modelled_watts;
}

void jt_model_write(FILE *stream, const struct jt_model *model);

#endif
