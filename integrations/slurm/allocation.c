#include "allocation.h"

#include "settings.h"

#include <math.h>
#include <stdlib.h>

/* For asking all nodes. Slurm drains a node whose step takes a minute to end. */
#define PATIENCE_NS (10 * JT_SECOND)
#define NO_ANSWER "a slurmd did not answer in time"

struct jt_mileage_at {
    struct jt_mileage measured;
    int64_t at_ns;
};

struct jt_allocated_node {
    char *name;
    struct jt_mileage_at first;
};

/* Slurm's own, from the library that every one of its programs has. */
void acct_gather_energy_destroy(acct_gather_energy_t *energy);
#pragma weak acct_gather_energy_destroy

static bool ask(char *node, int64_t deadline_ns, struct jt_mileage_at *count)
{
    acct_gather_energy_t *energy = NULL;
    uint16_t sensors = 0;

    if (jt_now(NULL) > deadline_ns || slurm_get_node_energy(node, 0, 0, &sensors, &energy) ||
        !energy || sensors != 1)
        return false;
    *count =
        (struct jt_mileage_at){.measured = {.joules = (double)energy->previous_consumed_energy,
                                            .seconds = (double)energy->base_consumed_energy / 1e3},
                               .at_ns = jt_now(NULL)};
    if (acct_gather_energy_destroy)
        acct_gather_energy_destroy(energy);
    return true;
}

static void list_nodes(struct jt_allocation *allocation, const char *list)
{
    /* A hostlist_t was a pointer until 23.02, and is pointed to since. */
    void *hosts = slurm_hostlist_create(list);

    if (!hosts)
        return;
    for (char *name; (name = slurm_hostlist_shift(hosts)); free(name)) {
        struct jt_allocated_node *nodes =
            jt_arena_grow(&allocation->arena, allocation->nodes, allocation->count, sizeof *nodes);

        if (nodes) {
            nodes[allocation->count++].name = jt_arena_copy(&allocation->arena, name);
            allocation->nodes = nodes;
        }
    }
    slurm_hostlist_destroy(hosts);
}

void jt_allocation_start(struct jt_allocation *allocation, const char *list)
{
    int64_t deadline_ns = jt_now(NULL) + PATIENCE_NS;

    *allocation = (struct jt_allocation){0};
    list_nodes(allocation, list);
    if (allocation->count <= 1)
        return;
    if (allocation->arena.exhausted)
        allocation->trouble = "out of memory";
    else if (!jt_slurm_accounts_by_jouletap())
        allocation->trouble = "that needs AcctGatherEnergyType=acct_gather_energy/jouletap";
    for (size_t i = 0; i < allocation->count && !allocation->trouble; i++)
        if (!ask(allocation->nodes[i].name, deadline_ns, &allocation->nodes[i].first))
            allocation->trouble = NO_ANSWER;
}

static void add_node(struct jt_usage *usage, struct jt_mileage_at first, struct jt_mileage_at last)
{
    struct jt_mileage measured = {last.measured.joules - first.measured.joules,
                                  last.measured.seconds - first.measured.seconds};
    double seconds = jt_seconds(last.at_ns - first.at_ns);
    double joules = jt_mileage_joules(measured, seconds);

    if (isnan(joules))
        return;
    usage->nodes++;
    usage->joules += joules;
    usage->seconds = JT_MAX(usage->seconds, seconds);
    usage->watts = usage->joules / usage->seconds;
    /* Less than the table's period may be no more than the time that an answer took. */
    if (seconds - measured.seconds > 0.1)
        usage->flags |= JTAP_FLAG_GAP;
}

const char *jt_allocation_finish(struct jt_allocation *allocation, struct jt_usage *usage)
{
    int64_t deadline_ns = jt_now(NULL) + PATIENCE_NS;
    const char *trouble = allocation->trouble;

    *usage = (struct jt_usage){.plus_minus = NAN,
                               .peak_watts = NAN,
                               .share_joules = NAN,
                               .nodes_expected = (uint32_t)allocation->count};
    for (size_t i = 0; allocation->count > 1 && i < allocation->count && !trouble; i++) {
        struct jt_mileage_at last;

        if (ask(allocation->nodes[i].name, deadline_ns, &last))
            add_node(usage, allocation->nodes[i].first, last);
        else
            trouble = NO_ANSWER;
    }
    jt_arena_free(&allocation->arena);
    *allocation = (struct jt_allocation){0};
    return trouble || usage->nodes ? trouble : "no node was measured";
}
