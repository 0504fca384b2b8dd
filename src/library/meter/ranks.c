#include "library/meter/ranks.h"

#include "library/base/hash.h"
#include "library/meter/internal.h"
#include "library/model/parts.h"

#include <stdlib.h>
#include <unistd.h>

#define LONGEST_RELAY_SECONDS 0.1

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

/* ---- A rank's side -------------------------------------------------------------------------- */

struct jt_gpu_relay {
    struct jt_mapping mapping;
    struct jtap_meter *meter; /* NULL if the node's meter can read them itself */
    struct jt_observer observer;
    struct jt_offered_gpu *offers[]; /* by track, or NULL */
};

/* Finds or makes its entry. NULL if the table is full. */
static struct jt_offered_gpu *offer(struct jt_tables *tables, const char *domain,
                                    const char *covers, const char *identity)
{
    const char *texts[] = {domain, identity};
    uint64_t key = jt_hash_texts(JT_HASH_START, texts, JT_COUNT(texts)) | 1;

    for (struct jt_offered_gpu *gpu = tables->gpus; gpu < tables->gpus + JT_OFFERED_GPUS_MAX;
         gpu++) {
        uint64_t found = 0;

        if (atomic_compare_exchange_strong(&gpu->key, &found, key)) {
            jt_label_write(&gpu->covers, covers);
            jt_label_write(&gpu->identity, identity ? identity : "");
            jt_label_write(&gpu->domain, domain);
        }
        if (!found || found == key)
            return gpu;
    }
    return NULL;
}

/* Ranks that share a GPU have the same count for it, so the highest is the latest. */
static void pass_on(void *context, const struct jt_batch *batch)
{
    struct jt_gpu_relay *relay = context;

    for (size_t i = 0; i < batch->tree->track_count; i++) {
        struct jt_offered_gpu *gpu = relay->offers[i];

        if (!gpu)
            continue;

        const struct jt_input *input = &batch->relays[i].best;
        double joules = jt_accumulator_joules(input->accumulator, input->sensor);
        uint64_t count = joules > 0 && joules < 1e13 ? (uint64_t)(joules * 1e6) : 0;
        uint64_t known = atomic_load(&gpu->microjoules);

        while (known < count && !atomic_compare_exchange_weak(&gpu->microjoules, &known, count))
            continue;
        atomic_store(&gpu->unreadable, input->accumulator->tally.health != JT_LIVE);
    }
}

static void read_now(struct jt_gpu_relay *relay)
{
    struct jtap_span *span = jtap_span_begin(relay->meter);

    jt_span_finish(span);
    jtap_span_free(span);
}

static void make_offers(struct jt_gpu_relay *relay)
{
    const struct jt_tree *tree = &relay->meter->tree;

    for (size_t i = 0; i < tree->track_count; i++) {
        const struct jtap_channel_info *channel = tree->tracks[i].channels[0];

        if (tree->tracks[i].needed && !tree->tracks[i].hidden &&
            jt_parts_overlap(channel->covers, "gpu"))
            relay->offers[i] =
                offer(relay->mapping.tables, channel->domain, channel->covers, channel->identity);
    }
    /* One that its own rank cannot read is the job's all the same. */
    for (size_t i = 0; i < tree->domain_count; i++) {
        const struct jtap_domain_info *domain = &tree->domains[i].info;

        if (domain->method == JTAP_METHOD_NONE && jt_parts_contain("gpu", domain->name))
            offer(relay->mapping.tables, domain->name, domain->name, NULL);
    }
}

/* For as long as the mapping lasts. */
static void join_audiences(struct jt_gpu_relay *relay)
{
    struct jt_tables *tables = relay->mapping.tables;
    uint32_t index = atomic_fetch_add(&tables->viewer_count, 1);
    uint64_t sees = 0;

    if (index >= JT_THREADS_MAX)
        return;
    for (size_t i = 0; i < relay->meter->tree.track_count; i++)
        if (relay->offers[i] && relay->offers[i] - tables->gpus < JT_AUDIENCES_MAX)
            sees |= UINT64_C(1) << (relay->offers[i] - tables->gpus);
    JT_POKE(tables->viewers[index].pid, getpid());
    JT_POKE(tables->viewers[index].sees, sees);
    atomic_store(&tables->viewers[index].ticket, jt_ticket_take(&relay->mapping));
}

static void start_relaying(struct jt_gpu_relay *relay)
{
    const struct jt_tree *tree = &relay->meter->tree;

    relay->observer = (struct jt_observer){.observe = pass_on, .context = relay};
    jt_meter_observe(relay->meter, &relay->observer);
    read_now(relay);
    for (size_t i = 0; i < tree->track_count; i++) {
        const struct jt_channel *channel = relay->meter->feeds[i].best;

        if (!relay->offers[i])
            continue;
        JT_POKE(relay->offers[i]->shared, channel->traits & JTAP_TRAIT_SHARED);
        atomic_store(&relay->offers[i]->period_ns,
                     channel->period_ns + channel->energy->sensor.sampling_ns);
    }
}

struct jt_gpu_relay *jt_gpus_offer(const struct jt_meter_config *config)
{
    struct jt_meter_config own = {.options = {.size = sizeof own.options,
                                              .sources = "nvml,amdgpu,levelzero",
                                              .sysroot = config->options.sysroot},
                                  .segment_path = config->segment_path};

    if (config->options.interval_seconds < LONGEST_RELAY_SECONDS)
        own.options.interval_seconds = config->options.interval_seconds;

    struct jtap_meter *meter = jt_meter_open(&own);
    struct jt_gpu_relay *relay =
        meter ? calloc(1, sizeof *relay + meter->tree.track_count * sizeof(void *)) : NULL;

    if (!relay || !meter->settings.segment_path ||
        !jt_mapping_open(&relay->mapping, meter->settings.segment_path)) {
        free(relay);
        jtap_meter_close(meter);
        return NULL;
    }
    relay->meter = meter;
    make_offers(relay);
    join_audiences(relay);
    jt_mapping_let_go(&relay->mapping);
    /* If it cannot read the GPUs of others, they cannot read its own. */
    if (has_hidden_part(meter, true)) {
        start_relaying(relay);
    } else {
        relay->meter = NULL;
        jtap_meter_close(meter);
    }
    return relay;
}

void jt_gpu_relay_close(struct jt_gpu_relay *relay)
{
    if (!relay)
        return;
    if (relay->meter) {
        read_now(relay);
        jt_meter_unobserve(relay->meter, &relay->observer);
        jtap_meter_close(relay->meter);
    }
    jt_mapping_close(&relay->mapping);
    free(relay);
}

/* ---- The node's side ------------------------------------------------------------------------ */

static int add_offered(struct jtap_probe *probe, struct jt_offered_gpu *gpu)
{
    char domain[JT_NAME_MAX + 1], covers[sizeof domain], identity[sizeof domain];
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
