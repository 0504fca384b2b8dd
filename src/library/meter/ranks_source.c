#include "library/meter/ranks_source.h"

#include "library/meter/state.h"
#include "library/model/parts.h"

static bool has_hidden_part(const struct jtap_meter *meter, bool unreadable)
{
    for (size_t i = 0; i < meter->source_count; i++) {
        const struct jt_source *source = meter->sources[i];

        for (size_t j = 0; source->ready && j < source->part_count; j++)
            if (source->parts[j].hidden && (!unreadable || source->parts[j].why_unreadable))
                return true;
    }
    return false;
}

bool jt_meter_misses_hidden_gpus(const struct jtap_meter *meter)
{
    return has_hidden_part(meter, true);
}

bool jt_meter_hides_gpus(const struct jtap_meter *meter)
{
    return has_hidden_part(meter, false);
}

size_t jt_gpus_offered(const struct jt_tables *tables)
{
    size_t count = 0;

    for (size_t i = 0; i < JT_OFFERED_GPUS_MAX && atomic_load(&tables->gpus[i].key); i++)
        count += atomic_load(&tables->gpus[i].domain.written) != 0;
    return count;
}

static int add_offered(struct jtap_probe *probe, struct jt_offered_gpu *gpu)
{
    char domain[JT_LABEL_MAX + 1], covers[sizeof domain], identity[sizeof domain];
    char part[JT_PART_MAX];

    if (!jt_label_read(&gpu->domain, domain) || !jt_part_is_valid(domain))
        return 0;
    jt_label_read(&gpu->covers, covers);
    jt_label_read(&gpu->identity, identity);
    probe->add_part(probe, domain, 0, NULL);
    for (const char *set = covers; (set = jt_parts_next(set, part));)
        probe->add_part(probe, part, 0, NULL);

    const struct jtap_channel_spec spec = {
        .size = sizeof spec,
        .name = *identity ? identity : domain,
        .label = "Passed on by a rank that can read it",
        .identity = *identity ? identity : NULL,
        .handle = gpu,
        .domain = domain,
        .covers = covers,
        .scale_den = 1000000,
        .period_ns = JT_MIN(atomic_load(&gpu->period_ns), 60 * JT_SECOND),
        .kind = JTAP_KIND_ENERGY,
        .scope = JTAP_SCOPE_NODE,
        .point = JTAP_POINT_DC,
        .traits = JTAP_TRAIT_OWN_ZERO | (JT_PEEK(gpu->shared) ? JTAP_TRAIT_SHARED : 0U)};

    return spec.period_ns > 0 && probe->add_channel(probe, &spec) == -ENOMEM ? -ENOMEM : 0;
}

static int ranks_open(struct jtap_probe *probe)
{
    const char *path = ((struct jt_source *)probe)->meter->settings.segment_path;
    struct jt_mapping *mapping = probe->alloc(probe, sizeof *mapping);
    int status = 0;

    if (!mapping || !path || !jt_mapping_open(mapping, path))
        return probe->explain(probe, -ENOENT, NULL, "the ranks share no memory");
    probe->state = mapping;
    for (size_t i = 0; i < JT_OFFERED_GPUS_MAX && status == 0; i++)
        status = add_offered(probe, &mapping->tables->gpus[i]);
    return status;
}

static void ranks_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    (void)probe;
    for (size_t i = 0; i < count; i++) {
        struct jt_offered_gpu *gpu = readings[i].handle;

        readings[i].value = atomic_load(&gpu->microjoules);
        readings[i].status = atomic_load(&gpu->unreadable) ? -EIO : 0;
    }
}

static void ranks_close(struct jtap_probe *probe)
{
    if (probe->state)
        jt_mapping_close(probe->state);
}

const struct jtap_source jt_ranks_source = {.size = sizeof jt_ranks_source,
                                            .abi = JTAP_SOURCE_ABI,
                                            .name = "ranks",
                                            .summary = "GPUs that the job's ranks see",
                                            .open = ranks_open,
                                            .read = ranks_read,
                                            .close = ranks_close};

/* NULL unless the meter takes offers. */
static const struct jt_source *ranks_source_of(const struct jtap_meter *meter)
{
    for (size_t i = 0; i < meter->source_count; i++)
        if (meter->sources[i]->definition.open == ranks_open && meter->sources[i]->probe.state)
            return meter->sources[i];
    return NULL;
}

static const struct jt_tables *tables_of(const struct jt_source *source)
{
    return ((const struct jt_mapping *)source->probe.state)->tables;
}

void jt_ranks_visit(const struct jtap_meter *meter, void (*visit)(void *context, int pid),
                    void *context)
{
    const struct jt_source *source = ranks_source_of(meter);
    const struct jt_tables *tables = source ? tables_of(source) : NULL;

    for (size_t i = 0; tables && i < JT_THREADS_MAX; i++)
        if (i < atomic_load(&tables->viewer_count) && atomic_load(&tables->viewers[i].ticket))
            visit(context, JT_PEEK(tables->viewers[i].pid));
}

void jt_ranks_reveal(const struct jtap_meter *meter, struct jt_part *parts, size_t count)
{
    const struct jt_source *source = ranks_source_of(meter);

    if (!source)
        return;

    /* An offer that found no room may be of any GPU. */
    bool full = jt_gpus_offered(tables_of(source)) == JT_OFFERED_GPUS_MAX;

    for (struct jt_part *part = parts; part < parts + count; part++)
        for (size_t i = 0; i < source->part_count; i++)
            part->hidden &= !full && !jt_equal(part->name, source->parts[i].name);
}
