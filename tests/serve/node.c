#include "node.h"

#include "commands/serve/folder.h"
#include "library/meter/observer.h"

#include <stdlib.h>
#include <unistd.h>

static struct jt_service_folder home;

int node_set_up(void **state)
{
    static struct node node;

    node = (struct node){.machine = sim_machine_new(7)};
    *state = &node;

    int status = jt_service_folder_claim(&home, sim_sysroot(node.machine));

    node.plan = (struct jt_serving_plan){.sysroot = sim_sysroot(node.machine),
                                         .folder = home.folder,
                                         .interval_ns = 100 * JT_MILLISECOND,
                                         .fast_group = getegid()};
    return status;
}

int node_tear_down(void **state)
{
    struct node *node = *state;

    if (node->serving)
        jt_served_meter_close(&node->served);
    jt_service_folder_leave(&home);
    sim_machine_free(node->machine);
    return 0;
}

void reopen_sensors(struct node *node)
{
    const struct jt_meter_config config = {
        .options = {.flags = JTAP_OPEN_ALL_GPUS,
                    .total = node->plan.total,
                    .interval_seconds = jt_seconds(node->plan.interval_ns)},
        .serving = true};

    if (node->serving) {
        node->plan.retries = node->served.plan.retries;
        jt_served_meter_close(&node->served);
    }

    uint64_t hardware = jt_hardware_digest(node->plan.sysroot);
    struct jtap_meter *meter = sim_meter_with(node->machine, &config);

    assert_non_null(meter);
    assert_int_equal(jt_served_meter_open(&node->served, &node->plan, meter, hardware), 0);
    node->serving = true;
}

void start_service(struct node *node)
{
    node->plan.epoch += 1000;
    reopen_sensors(node);
    sim_run(node->machine, 1);
}

void kill_service(struct node *node)
{
    jt_meter_on_tick(node->served.meter, NULL, NULL);
}

struct jtap_meter *open_reader(struct node *node)
{
    static const struct jtap_source *const sources[] = {&jt_source_live, NULL};
    struct jtap_meter *meter = sim_meter_with(
        node->machine, &(struct jt_meter_config){.options.sources = "", .sources = sources});

    assert_non_null(meter);
    return meter;
}

const char *node_path(struct node *node, const char *path)
{
    return sim_path(node->machine, "%s/%s", node->plan.sysroot, path);
}

struct jt_tally published(struct node *node, const char *domain)
{
    struct jt_live table;
    struct jt_tally tally = {.until_ns = -1};

    assert_int_equal(jt_live_open(&table, node->plan.sysroot, node->plan.folder, JT_LIVE_PUBLIC),
                     0);

    struct jt_live_snapshot *snapshot =
        malloc(jt_live_snapshot_size(table.description.entry_count));

    assert_true(snapshot && jt_live_fetch(&table, snapshot));
    for (size_t i = 0; snapshot && i < table.description.entry_count; i++)
        if (jt_equal(table.description.entries[i].domain, domain))
            tally = snapshot->tallies[i];
    free(snapshot);
    jt_live_close(&table);
    assert_true(tally.until_ns >= 0);
    return tally;
}

struct trial begin_trial(struct node *node, struct jtap_meter *meter, const char *part)
{
    struct trial trial = {jtap_span_begin(meter), sim_part(node->machine, part), 0};

    trial.joules_before = sim_part_joules(trial.part);
    return trial;
}

struct jtap_energy end_trial(struct trial *trial, const char *domain)
{
    assert_int_equal(jtap_span_update(trial->span), 0);

    struct jtap_energy energy = *energy_of(trial->span, domain);

    jtap_span_free(trial->span);

    double truth = sim_part_joules(trial->part) - trial->joules_before;

    /* The service's interval of 100 ms can hide a change of 100 W. */
    assert_bounds_within(&energy, truth, 0.05 * truth + 10);
    return energy;
}
