/* A simulated machine with a service on its clock. */
#ifndef TESTS_SERVE_NODE_H
#define TESTS_SERVE_NODE_H

#include "commands/serve/served_meter.h"
#include "support/check.h"

extern const struct jtap_source jt_source_live;

struct node {
    struct sim_machine *machine;
    struct jt_served_meter served;
    struct jt_serving_plan plan; /* may be changed before the service starts */
    bool serving;
};

#define node_test(test) cmocka_unit_test_setup_teardown(test, node_set_up, node_tear_down)

int node_set_up(void **state);
int node_tear_down(void **state);

/* A new run of the service, which has published for a second when this returns. */
void start_service(struct node *node);
/* The next meter of the same run. */
void reopen_sensors(struct node *node);
/* It publishes no more, and leaves its table as it is. */
void kill_service(struct node *node);

/* A meter with no source but the table. */
struct jtap_meter *open_reader(struct node *node);

/* "run/jouletap/live" or the like, with the sysroot. */
const char *node_path(struct node *node, const char *path);

/* The public table's tally for a domain. */
struct jt_tally published(struct node *node, const char *domain);

/* A span, and the true joules of a part since it began. */
struct trial {
    struct jtap_span *span;
    struct sim_part *part;
    double joules_before;
};

struct trial begin_trial(struct node *node, struct jtap_meter *meter, const char *part);
/* Asserts that the domain named after the part is within its bound of the truth. */
struct jtap_energy end_trial(struct trial *trial, const char *domain);

#endif
