#include "machines.h"

#include "library/base/file.h"
#include "output/formats.h"

#include <errno.h>
#include <stdlib.h>

static struct sim_sensor *sensor_of(struct sim_machine *machine, struct sim_part *part,
                                    struct sim_sensor_spec spec)
{
    spec.parts[0] = part;
    return sim_sensor_new(machine, &spec);
}

struct node node_new(struct sim_machine *machine, double interval_seconds)
{
    struct node node = {.machine = machine,
                        .cpu = sim_part_new(machine, "cpu", 100),
                        .memory = sim_part_new(machine, "memory", 10),
                        .gpu = sim_part_new(machine, "gpu", 200)};

    node.cpu_counter = sensor_of(
        machine, node.cpu,
        (struct sim_sensor_spec){.period_ns = JT_MILLISECOND, .unit = 1e-6, .modulus = 1U << 30});
    node.cpu_spare = sensor_of(
        machine, node.cpu, (struct sim_sensor_spec){.period_ns = 5 * JT_MILLISECOND, .unit = 1e-3});
    node.memory_samples = sensor_of(
        machine, node.memory,
        (struct sim_sensor_spec){.period_ns = 10 * JT_MILLISECOND, .unit = 1e-6, .power = true});
    node.gpu_counter =
        sensor_of(machine, node.gpu,
                  (struct sim_sensor_spec){.period_ns = 100 * JT_MILLISECOND, .unit = 1e-3});
    sim_channel(machine, node.cpu_counter,
                &(struct jtap_channel_spec){.domain = "cpu/0", .min_watts = 1});
    sim_channel(machine, node.cpu_spare,
                &(struct jtap_channel_spec){.name = "spare", .domain = "cpu/0"});
    sim_channel(machine, node.memory_samples, &(struct jtap_channel_spec){.domain = "mem/0"});
    sim_slow_channel(machine, node.gpu_counter, &(struct jtap_channel_spec){.domain = "gpu/0"});
    node.gpu_samples = sensor_of(
        machine, node.gpu,
        (struct sim_sensor_spec){.period_ns = 100 * JT_MILLISECOND, .unit = 1e-3, .power = true});
    sim_slow_channel(machine, node.gpu_samples,
                     &(struct jtap_channel_spec){.name = "witness", .domain = "gpu/0"});
    sim_channel(
        machine,
        sensor_of(machine, node.gpu,
                  (struct sim_sensor_spec){.period_ns = 200 * JT_MILLISECOND, .unit = 1e-3}),
        &(struct jtap_channel_spec){.name = "last resort", .domain = "gpu/0"});
    node.meter = open_meter(machine, &(struct jtap_options){.interval_seconds = interval_seconds});
    return node;
}

static void disturb(struct node *node)
{
    struct sim_machine *machine = node->machine;
    struct sim_sensor *sensors[] = {node->cpu_counter, node->memory_samples, node->gpu_counter,
                                    node->gpu_samples};
    struct sim_sensor *sensor = sensors[(size_t)sim_random(machine, 0, 4)];
    int event = (int)sim_random(machine, 0, 30);

    sim_part_set_watts(node->cpu, sim_random(machine, 20, 300));
    sim_part_set_watts(node->memory, sim_random(machine, 5, 30));
    sim_part_set_watts(node->gpu, sim_random(machine, 50, 400));
    sim_sensor_fail(sensor, event < 3 ? -EIO : 0);
    sim_sensor_freeze(sensor, event == 3);
    if (event == 4 && sensor != node->memory_samples && sensor != node->gpu_samples)
        sim_sensor_set(sensor, 0);
    if (event == 5)
        sim_suspend(machine, 30);
    if (event == 6)
        sim_stall(machine, 0.4);
    if (event == 7)
        jtap_span_free(jtap_span_begin(node->meter));
}

void run_eventfully(struct node *node, struct recording *recording, double seconds)
{
    int64_t end_ns = sim_now(node->machine) + (int64_t)(seconds * 1e9);

    while (sim_now(node->machine) < end_ns) {
        disturb(node);
        recording_run(recording, sim_random(node->machine, 0.01, 0.3));
    }
}

static void mark_regions(struct recording *recording, int64_t from_ns, int64_t to_ns)
{
    static const float joules[2][3] = {{1, 1, 1}, {2, 2, 2}}, bounds[3] = {0.25F, 0.25F, 0.25F};

    for (uint32_t i = 0; i < 2; i++) {
        jt_writer_add_charge(recording->writer,
                             &(struct jt_charge){.from_ns = from_ns,
                                                 .to_ns = to_ns,
                                                 .region = i,
                                                 .calls = 4,
                                                 .self_ns = (to_ns - from_ns) / 2,
                                                 .open_ns = to_ns - from_ns,
                                                 .work = i,
                                                 .joules = joules[i],
                                                 .plus_minus = bounds});
        jt_writer_add_event(recording->writer,
                            &(struct jt_trace_event){to_ns, i, 70, 70 + (int32_t)i, i == 0});
    }
}

void run_with_regions(struct recording *recording, int tenths)
{
    jt_writer_name_region(recording->writer, 0,
                          &(struct jt_region_name){"outer", JT_NO_REGION, NULL});
    jt_writer_name_region(recording->writer, 1, &(struct jt_region_name){"inner", 0, "item"});
    for (int i = 0; i < tenths; i++) {
        int64_t from_ns = sim_now(recording->machine);

        recording_run(recording, 0.1);
        mark_regions(recording, from_ns, sim_now(recording->machine));
    }
}

struct jt_walk *open_walk(const char *path, struct jt_walk_options options)
{
    struct jt_walk *walk = jt_walk_open(path, &options);

    if (!walk)
        fail_msg("%s", jtap_last_error());
    return walk;
}

const struct jt_summary *summary_of(struct jt_walk *walk)
{
    const struct jt_summary *summary = jt_walk_summary(walk);

    if (!summary)
        fail_msg("%s", jtap_last_error());
    return summary;
}

size_t domain_index(const struct jt_walk *walk, const char *name)
{
    const struct jt_tree *tree = &jt_walk_description(walk)->tree;
    const struct jt_domain *domain = jt_tree_find(tree, name);

    assert_non_null(domain);
    return (size_t)(domain - tree->domains);
}

char *json_of(const struct jt_summary *summary)
{
    char *text = NULL;
    size_t size;
    FILE *stream = open_memstream(&text, &size);

    jt_summary_json(stream, summary);
    fclose(stream);
    return text;
}

unsigned char *load_file(const char *path, size_t *size)
{
    struct jtap_file file = {.path = path, .fd = -1};
    struct jt_text_buffer buffer = {0};

    assert_true(jt_file_read_all(&file, &buffer) >= 0);
    jt_file_close(&file);
    *size = buffer.length;
    return (unsigned char *)buffer.text;
}
