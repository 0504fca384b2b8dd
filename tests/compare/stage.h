/* A simulated machine on which comparisons are played. */
#ifndef TESTS_COMPARE_STAGE_H
#define TESTS_COMPARE_STAGE_H

#include "commands/compare/candidates.h"
#include "commands/compare/rounds.h"
#include "support/check.h"

#define IDLE_WATTS 40.0

/* A command is "WATTS SECONDS". The hook "cap N" sets the power cap, and "fail" fails. */
struct stage {
    struct sim_machine *machine;
    struct sim_part *cpu;
    struct sim_sensor *sensor;
    struct sim_part *busy_cpus; /* or NULL */
    struct jtap_meter *meter;
    double noise; /* the standard deviation of a run's length, as a part */
    double drift; /* how far power rises in a minute, as a part */
    /* Called before each line is run. What it returns, unless 0, is returned in place of that. */
    int (*meddle)(struct stage *stage);
    /* If set, this plays each line's two numbers, and a rest as 0 and its length. */
    void (*play)(struct stage *stage, double first, double second);
    double cpu_seconds; /* which `play` adds to */
    double stretch;     /* of the next run alone, if not 0 */
    size_t lines;
    char log[4096]; /* the first character of each line */
    int64_t began_ns;

    struct jt_arena arena;
    struct jt_lineup lineup;
    struct jt_comparison comparison;
};

/* With a counter on `cpu` that updates so often. */
void stage_open(struct stage *stage, uint64_t seed, int64_t period_ns);
/* With the named machine, whose part `part` follows the load. */
void stage_open_machine(struct stage *stage, const char *name, const char *part);
void stage_close(struct stage *stage);

/* Forgets the comparison, but keeps the machine. */
void stage_clear(struct stage *stage, uint64_t seed);

#define WORDS(...)                                         \
    ((struct jt_words){(const char *const[]){__VA_ARGS__}, \
                       JT_COUNT(((const char *[]){__VA_ARGS__}))})

/* Measures and judges. Returns how the measuring went. */
int stage_play(struct stage *stage, struct jt_words commands);

/* The text of the first warning of that kind, or NULL. */
const char *stage_warning(const struct stage *stage, const char *kind);

/* Each runs a group of tests, and returns how many failed. */
int run_trials(void);
int run_rounds(void);
int run_baselines(void);
int run_gates(void);

#endif
