#include "allocation.h"

#include "settings.h"

#include "library/model/energy.h"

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
    for (char *name; (name = slurm_hostlist_shift(hosts)); free(name))
        JT_APPEND(&allocation->arena, allocation->nodes, allocation->count,
                  {.name = jt_arena_copy(&allocation->arena, name)});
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
        allocation->trouble = JT_NO_MEMORY;
    else if (!jt_slurm_accounts_by_jouletap())
        allocation->trouble = "that needs AcctGatherEnergyType=acct_gather_energy/jouletap";
    for (size_t i = 0; i < allocation->count && !allocation->trouble; i++)
        if (!ask(allocation->nodes[i].name, deadline_ns, &allocation->nodes[i].first))
            allocation->trouble = NO_ANSWER;
}

/* Returns false if memory runs out. */
static bool add_node(struct jt_usage *usage, struct jt_mileage_at first, struct jt_mileage_at last)
{
    struct jt_mileage measured = {last.measured.joules - first.measured.joules,
                                  last.measured.seconds - first.measured.seconds};
    struct jt_summary node = {.host = "", .seconds = jt_seconds(last.at_ns - first.at_ns)};
    struct jtap_energy *energy = &node.total.energy;

    /* Slurm passes on neither the basis nor a bound. */
    node.total.info = (struct jtap_domain_info){.name = "", .method = JTAP_METHOD_COUNTER};
    *energy = jt_energy_unknown(node.seconds, JTAP_METHOD_COUNTER);
    energy->joules = jt_mileage_joules(measured, node.seconds);
    /* Less than the table's period may be no more than the time that an answer took. */
    if (node.seconds - measured.seconds > 0.1)
        energy->flags |= JTAP_FLAG_GAP;
    return isnan(energy->joules) || jt_usage_add(usage, &node);
}

const char *jt_allocation_finish(struct jt_allocation *allocation, struct jt_usage *usage)
{
    int64_t deadline_ns = jt_now(NULL) + PATIENCE_NS;
    const char *trouble = allocation->trouble;

    *usage = (struct jt_usage){.nodes_expected = (uint32_t)allocation->count};
    for (size_t i = 0; allocation->count > 1 && i < allocation->count && !trouble; i++) {
        struct jt_mileage_at last;

        if (!ask(allocation->nodes[i].name, deadline_ns, &last))
            trouble = NO_ANSWER;
        else if (!add_node(usage, allocation->nodes[i].first, last))
            trouble = JT_NO_MEMORY;
    }
    jt_arena_free(&allocation->arena);
    *allocation = (struct jt_allocation){0};
    if (trouble || usage->nodes == 0)
        return trouble ? trouble : "no node was measured";
    return jt_usage_close(usage) ? NULL : JT_NO_MEMORY;
}
