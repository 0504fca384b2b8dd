/* The inside of the simulated machine, shared by the files of this folder. */
#ifndef SIM_INTERNAL_H
#define SIM_INTERNAL_H

#include "library/base/arena.h"
#include "sim/machine.h"

enum {
    SIM_LARGEST_FILE = 2 << 20,
    SIM_MOST_METERS = 64
};

struct sim_part {
    struct sim_machine *machine;
    const char *name;
    struct sim_step {
        int64_t from_ns;
        double watts;
        long double joules_before;
    } * steps;
    size_t step_count;
    struct sim_disturbed {
        struct sim_disturbance by;
        int64_t from_ns, neighbour_until_ns;
        bool has_neighbour;
    } disturbed;
    struct sim_part *next;
};

struct sim_sensor {
    struct sim_machine *machine;
    struct sim_sensor_spec spec;
    int64_t phase_ns;
    /* The counter showed `base_raw` when its parts had used `base_joules`. */
    uint64_t base_raw;
    long double base_joules;
    int status;
    bool frozen;
    uint64_t frozen_raw;
    struct sim_distorted {
        struct sim_distortion by;
        int64_t at_ns; /* its latest update; 0 if it is not distorted */
        long double joules, watts;
    } distorted;
};

struct sim_file {
    const char *path;
    sim_render *render;
    void *context;
    int fd;
    long length;
};

struct sim_offer {
    struct jtap_channel_spec spec;
    bool slow;
};

struct sim_declared {
    const char *part;
    unsigned flags;
    const char *why_unreadable;
};

struct sim_machine {
    struct jt_arena arena;
    struct jt_virtual_clock clock;
    bool live; /* on the real clock, with its changing files served by FUSE */
    uint64_t random_state;
    const char *sysroot; /* made on first use */
    struct sim_part *parts;
    struct sim_file *files;
    size_t file_count;
    struct sim_offer *offers;
    size_t offer_count;
    struct sim_declared *declared;
    size_t declared_count;
    struct jtap_meter *meters[SIM_MOST_METERS];
    size_t meter_count;
};

/* Where in the sysroot the changing files are mounted, named by their indexes. */
#define SIM_LIVE_FOLDER "/.live"

_Noreturn void sim_die(const char *format, ...) JT_PRINTF(1, 2);

/* Makes room for one more item, or dies. */
void *sim_grow(struct sim_machine *machine, void *items, size_t count, size_t item_size);

/* For a change that is learnt of late. None goes before the last. */
void sim_part_set_watts_at(struct sim_part *part, double watts, int64_t at_ns);

/* For `simulate`: takes a rule REGION:PART=WATTS; and catches up with the program's calls. */
void sim_draws_add(struct sim_machine *machine, const char *text);
void sim_draws_follow(struct sim_machine *machine);

/* On the virtual clock, brings the changing files up to date. */
void sim_refresh_files(struct sim_machine *machine);
void sim_remove_files(struct sim_machine *machine);

#endif
