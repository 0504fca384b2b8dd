/*
 * A simulated machine that knows its true joules.
 *
 * Parts draw power. Sensors watch parts, and update at a random phase, so staleness shows. Files
 * present sensors as a sysroot, for the real sources to read. On the virtual clock a test moves
 * time with sim_run(); live, the `simulate` program serves the same files through FUSE.
 * Any failure here aborts: it is the test that is broken.
 */
#ifndef SIM_MACHINE_H
#define SIM_MACHINE_H

#include "library/base/clock.h"
#include "library/base/util.h"
#include "library/meter/meter.h"

#include <jouletap/source.h>

struct sim_machine;
struct sim_part;
struct sim_sensor;

/* On the virtual clock, with an empty sysroot. */
struct sim_machine *sim_machine_new(uint64_t seed);
/* Also closes its meters and removes its sysroot. */
void sim_machine_free(struct sim_machine *machine);
const char *sim_sysroot(struct sim_machine *machine);
int64_t sim_now(const struct sim_machine *machine);
/* Uniform in [low, high), from the machine's seed. */
double sim_random(struct sim_machine *machine, double low, double high);
/* Nearly normal, with the mean 0 and the variance 1. */
double sim_normal(struct sim_machine *machine);
/* Zeroed, and freed with the machine. */
void *sim_alloc(struct sim_machine *machine, size_t size);

/* ---- Parts ---------------------------------------------------------------------------------- */

struct sim_part *sim_part_new(struct sim_machine *machine, const char *name, double watts);
struct sim_part *sim_part(struct sim_machine *machine, const char *name);
/* From now on. */
void sim_part_set_watts(struct sim_part *part, double watts);
/* The truth, since the machine was made. */
double sim_part_joules(const struct sim_part *part);

/* What else decides a part's true power than the watts that it was set to. */
struct sim_disturbance {
    double drift_watts;       /* it draws so many more each second, as when it warms up */
    double neighbour_watts;   /* another program's load, which comes and goes at random */
    double neighbour_seconds; /* for which that stays or stays away, on average */
    double cap_watts;         /* it never draws more; 0 for no cap */
};

/* From the next time that its watts are set. Drift and the neighbour are applied at such times. */
void sim_part_disturb(struct sim_part *part, const struct sim_disturbance *disturbance);

/* ---- Sensors -------------------------------------------------------------------------------- */

enum {
    SIM_MOST_PARTS = 32
};

struct sim_sensor_spec {
    struct sim_part *parts[SIM_MOST_PARTS]; /* it sees their sum */
    int64_t period_ns;
    double unit;       /* joules or watts per count */
    bool power;        /* a power sample, not an energy counter */
    int64_t window_ns; /* power: averaged over this; 0 is instantaneous */
    uint64_t modulus;  /* counter: wraps here; 0 for never */
    uint64_t start;    /* counter: its value when it is made */
};

struct sim_sensor *sim_sensor_new(struct sim_machine *machine, const struct sim_sensor_spec *spec);
/* The value as of its latest update, or the status given to sim_sensor_fail(). */
int sim_sensor_read(struct sim_sensor *sensor, uint64_t *raw);
/* When that update was. */
int64_t sim_sensor_updated_ns(const struct sim_sensor *sensor);
/* Reads fail with this negative errno value, until it is called with 0. Counting goes on. */
void sim_sensor_fail(struct sim_sensor *sensor, int status);
/* The counter carries on from `raw`: 0 is a reset. */
void sim_sensor_set(struct sim_sensor *sensor, uint64_t raw);
/* While frozen the value stands still, and that energy is never counted. */
void sim_sensor_freeze(struct sim_sensor *sensor, bool frozen);

/* How a real counter departs from the truth. With none of these it is exact at each update. */
struct sim_distortion {
    double noise;      /* each update's rise scatters by this fraction */
    int64_t lag_ns;    /* it shows what was so long ago */
    int64_t window_ns; /* it counts the mean power over this time */
    int64_t fading_ns; /* it counts a power that follows the true one with this time constant */
};

/* For a counter, from now on. */
void sim_sensor_distort(struct sim_sensor *sensor, const struct sim_distortion *distortion);

/* ---- Files: paths are under the sysroot, and folders are made as needed --------------------- */

/* A path that lives as long as the machine. */
const char *sim_path(struct sim_machine *machine, const char *format, ...) JT_PRINTF(2, 3);
/* Writes in place, so that open descriptors see the change. */
void sim_write(struct sim_machine *machine, const char *path, const char *format, ...)
    JT_PRINTF(3, 4);
void sim_write_bytes(struct sim_machine *machine, const char *path, const void *bytes, size_t size,
                     int64_t offset);
void sim_symlink(struct sim_machine *machine, const char *path, const char *target);

/*
 * Returns a file's present content and its length, or a negative errno value. Live, a reader gets
 * that error; on the virtual clock it finds the file empty.
 */
typedef long sim_render(void *context, char *bytes, size_t capacity);

/* A file that follows the simulation. */
void sim_live_file(struct sim_machine *machine, const char *path, sim_render *render,
                   void *context);
/* One that holds the sensor's raw value times `factor`, rounded down, in decimal. */
void sim_sensor_file(struct sim_machine *machine, const char *path, struct sim_sensor *sensor,
                     long double factor);

/* ---- Channels of the source "sim", which needs no files ------------------------------------- */

/* Kind, scale, modulus and window are the sensor's; period and name default to its and the domain.
 */
void sim_channel(struct sim_machine *machine, struct sim_sensor *sensor,
                 const struct jtap_channel_spec *spec);
/* The same in the source "slow", which has a timeout and so is read in the background only. */
void sim_slow_channel(struct sim_machine *machine, struct sim_sensor *sensor,
                      const struct jtap_channel_spec *spec);
void sim_declare_part(struct sim_machine *machine, const char *part, unsigned flags,
                      const char *why_unreadable);

/* ---- Running on the virtual clock ----------------------------------------------------------- */

/*
 * A meter on this machine's clock and sysroot, closed with the machine; NULL if it fails to open.
 * It has the built-in sources, or only "sim" and "slow" if those have channels.
 * `options` may be NULL, and needs no `size`.
 */
struct jtap_meter *sim_meter(struct sim_machine *machine, const struct jtap_options *options);
/* The same, with the meter's internal settings. */
struct jtap_meter *sim_meter_with(struct sim_machine *machine, const struct jt_meter_config *given);
/* Moves time on, doing the meters' background readings. */
void sim_run(struct sim_machine *machine, double seconds);
/* Moves time on without them, as for a stopped process. */
void sim_stall(struct sim_machine *machine, double seconds);
/* The machine sleeps, drawing nothing. */
void sim_suspend(struct sim_machine *machine, double seconds);

/* ---- Named machines, in machines/: the same for unit tests and for `simulate NAME` ---------- */

typedef void sim_builder(struct sim_machine *machine);

void sim_register(const char *name, sim_builder *build);
/* Adds the named machine's parts, sensors and files. */
void sim_build(struct sim_machine *machine, const char *name);

/* SIM_MACHINE(laptop) { ... uses `machine` ... } */
#define SIM_MACHINE(name)                                          \
    static sim_builder build_##name;                               \
    __attribute__((constructor)) static void register_##name(void) \
    {                                                              \
        sim_register(#name, build_##name);                         \
    }                                                              \
    static void build_##name(struct sim_machine *machine)

#endif
