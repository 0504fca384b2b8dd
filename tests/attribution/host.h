/* A simulated host of two sockets whose power follows its load, so that true shares are known. */
#ifndef TESTS_ATTRIBUTION_HOST_H
#define TESTS_ATTRIBUTION_HOST_H

#include "analysis/attribution/model.h"
#include "analysis/attribution/sampler.h"
#include "support/check.h"

/* Each socket has two CPUs. A busy CPU adds to its socket, its memory and the board. */
#define SOCKET_IDLE_WATTS 30.0
#define MEMORY_IDLE_WATTS 5.0
#define BOARD_IDLE_WATTS 40.0
#define PARTS_IDLE_WATTS (2 * (SOCKET_IDLE_WATTS + MEMORY_IDLE_WATTS))
#define MEMORY_WATTS_A_CPU 2.0
#define BOARD_WATTS_A_CPU 3.0
#define SOCKET_WATTS_A_CPU(socket) ((socket) ? 50.0 : 20.0)
#define PARTS_WATTS_A_CPU(socket) (SOCKET_WATTS_A_CPU(socket) + MEMORY_WATTS_A_CPU)

struct host {
    struct sim_machine *machine;
    double busy[2]; /* seconds so far */
};

/* With RAPL, unless `sensors` is false. */
struct host host_new(struct sim_machine *machine, bool sensors);

/* Runs for a time with so many CPUs busy on each socket. */
void host_run(struct host *host, double seconds, double first, double second);
/* The same, but /proc/stat changes only at the end. */
void host_run_once(struct host *host, double seconds, double first, double second);

/* Follows one consumer, whose use the test states. */
struct subject {
    struct jt_sampler sampler;
    struct jt_account account;
    struct jtap_span *span;
};

void subject_open(struct subject *subject, struct host *host, const char *idle);
void subject_step(struct subject *subject, struct jt_use use);

/* Asserts that the parts add up to the total, to the last bit. */
struct jt_attribution subject_close(struct subject *subject);

#endif
