#include "library/meter/ranks.h"

#include "library/base/hash.h"
#include "library/meter/state.h"
#include "library/model/parts.h"

#include <stdlib.h>
#include <unistd.h>

#define LONGEST_RELAY_SECONDS 0.1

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

    double asked = config->options.interval_seconds;

    /* Always given, since the node's meter could not wake a counter that rests here. */
    own.options.interval_seconds =
        asked > 0 ? JT_MIN(asked, LONGEST_RELAY_SECONDS) : LONGEST_RELAY_SECONDS;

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
    if (jt_meter_misses_hidden_gpus(meter)) {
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
