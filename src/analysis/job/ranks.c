#include "analysis/job/ranks.h"

#include "library/base/error.h"
#include "library/base/text.h"
#include "library/model/parts.h"
#include "library/result/serial.h"
#include "library/result/sum.h"

#include <stdlib.h>

enum {
    LABEL_LAYOUT = 5, /* ranks with different releases must not misread each other */
    MOST_NAMED_NODES = 5,
    MOST_GPUS = 1024,
};

struct sender {
    struct jt_rank_label label;
    size_t rank;
};

struct adder {
    struct jt_merge *job;
    const struct jt_wire *wires;
    struct jt_arena *arena;
    struct jt_summary notes; /* caveats, and every rank's channels */
    size_t unfollowed_ranks;
    bool lacks_gpus;
    double seconds;
};

void jt_wire_rank(struct jt_wire *wire, struct jt_rank_label *label, struct jt_summary *result)
{
    jt_wire_text(wire, &label->host);
    jt_wire_require(wire, jt_wire_number(wire, LABEL_LAYOUT, UINT64_MAX) == LABEL_LAYOUT);
    jt_wire_text(wire, &label->boot_id);
    jt_wire_optional_text(wire, &label->failure);
    jt_wire_u64(wire, &label->segment_id);
    JT_WIRE_FIELD(wire, label->measures, true);
    JT_WIRE_ARRAY(wire, label->gpus, label->gpu_count, MOST_GPUS);
    for (size_t i = 0; i < label->gpu_count; i++) {
        jt_wire_text(wire, &label->gpus[i].identity);
        jt_wire_text(wire, &label->gpus[i].domain);
    }
    if (result)
        jt_wire_summary(wire, result);
}

/* ---- Channels ------------------------------------------------------------------------------- */

static void keep_channels(struct adder *adder, const struct jt_summary *rank)
{
    struct jt_summary *notes = &adder->notes;

    for (size_t i = 0; i < rank->channel_count; i++) {
        struct jt_channel_result channel = rank->channels[i];

        channel.info.name = jt_arena_copy(adder->arena, channel.info.name);
        channel.info.unit = "";
        if (channel.info.name)
            JT_APPEND(adder->arena, notes->channels, notes->channel_count, channel);
    }
}

static int compare_channels(const void *a, const void *b)
{
    return strcmp(((const struct jt_channel_result *)a)->info.name,
                  ((const struct jt_channel_result *)b)->info.name);
}

/* A counter's sum, or a gauge's mean and range, over the ranks that could read it. */
static struct jt_channel_result merge_channel(const struct jt_channel_result *each, size_t count,
                                              size_t ranks, struct jt_arena *arena)
{
    struct jt_channel_result merged = {each->info, .value = NAN, .min = NAN, .mean = NAN,
                                       .max = NAN};
    size_t known = 0;
    double sum = 0;

    for (size_t i = 0; i < count; i++) {
        double value = each[i].value;

        if (isnan(value))
            continue;
        merged.min = known ? JT_MIN(merged.min, value) : value;
        merged.max = known ? JT_MAX(merged.max, value) : value;
        sum += value;
        merged.mean = sum / (double)++known;
        merged.value = merged.info.kind == JTAP_KIND_GAUGE ? merged.mean : sum;
    }
    merged.info.label = jt_arena_print(arena, "%zu of %zu ranks", known, ranks);
    return merged;
}

static void merge_channels(struct adder *adder, size_t ranks)
{
    struct jt_summary *summary = &adder->job->summary;
    struct jt_channel_result *all = adder->notes.channels;
    size_t count = adder->notes.channel_count;

    if (count > 0)
        qsort(all, count, sizeof *all, compare_channels);
    summary->channels = all;
    summary->channel_count = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_channels(&all[first], &all[end]) == 0)
            end++;
        all[summary->channel_count++] =
            merge_channel(&all[first], end - first, ranks, adder->arena);
    }
}

/* ---- Nodes ---------------------------------------------------------------------------------- */

/* Containers on one machine have host names of their own, and read the same sensors. */
static const char *machine_of(const struct sender *sender)
{
    const char *boot_id = sender->label.boot_id;

    return boot_id && *boot_id ? boot_id : sender->label.host;
}

static bool are_on_one_machine(const struct sender *a, const struct sender *b)
{
    return jt_equal(machine_of(a), machine_of(b));
}

static int compare_senders(const void *left, const void *right)
{
    const struct sender *a = left, *b = right;
    int order = strcmp(machine_of(a), machine_of(b));

    return order ? order : a->rank < b->rank ? -1 : 1;
}

static int compare_nodes(const void *a, const void *b)
{
    return strcmp(((const struct jt_node *)a)->host, ((const struct jt_node *)b)->host);
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void note_missing(struct adder *adder, const char *host, const char *why)
{
    struct jt_merge *job = adder->job;

    job->missing[job->missing_count++] = host;
    if (job->missing_count <= MOST_NAMED_NODES)
        jt_summary_caution(&adder->notes, adder->arena, "missing", "%s is not in the total: %s",
                           *host ? host : "a node", why);
}

static void add_summary(struct adder *adder, struct jt_node *node, struct jt_summary *summary)
{
    jt_sum_add(adder->job->sum, summary);
    jt_total_add(&node->total, &summary->total, adder->arena);
    jt_total_close(&node->total, summary->seconds, 0);
    jt_balance_add(&adder->job->steps->balance, node->host, &node->total.energy);
    adder->seconds = JT_MAX(adder->seconds, summary->seconds);
    if (isnan(summary->total.energy.joules))
        note_missing(adder, node->host, "it has no sensor that can be read and believed");
}

/* A container may have been given GPUs of its own, under the same numbers as another's. */
static void note_other_container(struct adder *adder, struct jt_node *node)
{
    if (node->total.energy.flags & JTAP_FLAG_PARTIAL)
        return;
    node->total.energy.flags |= JTAP_FLAG_PARTIAL;
    adder->lacks_gpus = true;
    jt_summary_caution(
        &adder->notes, adder->arena, "missing",
        "GPUs that only other containers on the machine of %s see are not in the total",
        node->host);
}

static bool is_named_earlier(const struct sender *first, const struct sender *sender,
                             const struct jt_rank_gpu *gpu)
{
    for (; first < sender; first++)
        for (size_t i = 0; first->label.measures && i < first->label.gpu_count; i++)
            if (jt_equal(first->label.gpus[i].identity, gpu->identity))
                return true;
    return false;
}

/* The job's sum joins domains of one name, so they only need appending. */
static void add_gpu(struct jt_summary *node, const struct jt_summary *other, const char *name,
                    struct jt_arena *arena)
{
    const struct jt_domain_result *gpu = other->domains, *end = gpu + other->domain_count;

    while (gpu < end && !jt_equal(gpu->info.name, name))
        gpu++;

    struct jt_domain_result *domains =
        gpu < end ? jt_arena_alloc(arena, (node->domain_count + 2) * sizeof *domains) : NULL;

    if (!domains)
        return;
    for (size_t i = 0; i < node->domain_count; i++)
        domains[i] = node->domains[i];
    node->domains = domains;
    node->regions = (struct jt_regions){0}; /* they have no part in it */
    domains += node->domain_count;
    node->domain_count += 2;
    domains[0] = domains[1] = *gpu;
    domains[1].info.name = "gpu";
    if (!jt_parts_contain(jt_or_empty(other->total.info.covers), name))
        return;

    struct jt_domain_result term = *gpu;

    term.info.name = node->total.info.name;
    jt_total_add(&node->total, &term, arena);
}

/* Takes the ranks of one machine. */
static void add_node(struct adder *adder, const struct sender *senders, size_t count)
{
    const char *why = "what its ranks sent cannot be read";
    const struct jt_rank_label *counted = NULL;
    struct jt_summary whole = {0};
    bool lacks_gpus = false;
    JT_SCRATCH(scratch);
    struct jt_node *node = &adder->job->nodes[adder->job->node_count++];

    *node = (struct jt_node){.host = senders->label.host, .ranks = count};
    for (const struct sender *sender = senders; sender < senders + count; sender++) {
        struct jt_wire wire = adder->wires[sender->rank];
        struct jt_rank_label label = {0};
        struct jt_summary result;

        wire.arena = &scratch;
        jt_wire_rank(&wire, &label, &result);
        if (!wire.failed)
            keep_channels(adder, &result);
        if (!wire.failed && label.measures && !counted) {
            counted = &sender->label;
            whole = result;
        } else if (!wire.failed && label.measures && label.gpu_count > 0) {
            for (size_t i = 0; i < label.gpu_count; i++)
                if (!is_named_earlier(senders, sender, &label.gpus[i]))
                    add_gpu(&whole, &result, label.gpus[i].domain, &scratch);
        } else if (!wire.failed && label.measures && !jt_equal(label.host, counted->host)) {
            lacks_gpus |= strstr(jt_or_empty(result.total.info.covers), "gpu") != NULL;
        }
        if (sender->label.failure)
            why = sender->label.failure;
    }
    node->is_counted = counted;
    if (counted)
        add_summary(adder, node, &whole);
    else
        note_missing(adder, node->host, why);
    if (lacks_gpus)
        note_other_container(adder, node);
    adder->arena->exhausted |= scratch.exhausted;
    for (size_t i = 0; counted && i < count; i++)
        adder->unfollowed_ranks +=
            !counted->segment_id || senders[i].label.segment_id != counted->segment_id;
}

static struct sender *sort_by_machine(const struct jt_wire *wires, size_t ranks,
                                      struct jt_arena *arena)
{
    struct sender *senders = jt_arena_alloc(arena, ranks * sizeof *senders);

    for (size_t rank = 0; senders && rank < ranks; rank++) {
        struct jt_wire wire = wires[rank];

        wire.arena = arena;
        jt_wire_rank(&wire, &senders[rank].label, NULL);
        if (wire.failed)
            senders[rank].label.gpu_count = 0;
        if (!senders[rank].label.host)
            senders[rank].label.host = "";
        senders[rank].rank = rank;
    }
    if (senders)
        qsort(senders, ranks, sizeof *senders, compare_senders);
    return senders;
}

static void add_caveats(struct adder *adder)
{
    const struct jt_summary *notes = &adder->notes;
    struct jt_summary *summary = &adder->job->summary;

    for (size_t i = 0; i < notes->caveat_count; i++)
        jt_summary_caution(summary, adder->arena, notes->caveats[i].subject, "%s",
                           notes->caveats[i].text);
    if (adder->job->missing_count > MOST_NAMED_NODES)
        jt_summary_caution(summary, adder->arena, "missing", "nor are %zu more nodes",
                           adder->job->missing_count - MOST_NAMED_NODES);
    /* Nodes do not send their meters' identities, so one that they share would count for each. */
    if (strchr(jt_or_empty(secure_getenv("JOULETAP_SOURCES")), ':'))
        jt_summary_caution(
            summary, adder->arena, "omitted",
            "the meters that JOULETAP_SOURCES names by URL were not read. For those, "
            "use 'jouletap run -o FOLDER' in each rank, or 'jouletap serve'");
    if (adder->unfollowed_ranks > 0)
        jt_summary_caution(summary, adder->arena, "regions",
                           "they leave out %zu of the ranks; the total is not affected",
                           adder->unfollowed_ranks);
}

/* The job is one step, which has not ended yet. */
static void describe_step(struct jt_merge *job, size_t ranks)
{
    static char *command[2];
    struct jt_job_step *step = job->steps;

    command[0] = program_invocation_name;
    job->summary.command = step->command = command;
    job->summary.exit_status = step->exit_status = JT_STILL_RUNNING;
    job->summary.activity = jt_activity_unknown(NAN);
    job->summary.merge = job;
    job->largest = step;
    job->step_count = 1;
    step->job = step->name = step->label = "";
    step->ranks = ranks;
    step->node_count = job->node_count - job->missing_count;
    step->missing_count = job->missing_count;
    step->is_counted = true;
    step->total = job->summary.total;
}

int jt_add_ranks(struct jt_merge *job, const struct jt_wire *wires, size_t ranks)
{
    struct jt_arena *arena = &job->arena;
    struct adder adder = {.job = job, .wires = wires, .arena = arena};
    const struct sender *senders = sort_by_machine(wires, ranks, arena);
    size_t hosts = 1;

    for (size_t i = 1; senders && i < ranks; i++)
        hosts += !are_on_one_machine(&senders[i - 1], &senders[i]);
    job->sum = jt_sum_new();
    job->steps = jt_arena_alloc(arena, sizeof *job->steps);
    job->nodes = jt_arena_alloc(arena, hosts * sizeof *job->nodes);
    job->missing = (const char **)jt_arena_alloc(arena, hosts * sizeof *job->missing);
    if (!senders || !job->sum || arena->exhausted)
        return jt_fail_memory();
    for (size_t first = 0, end = 0; first < ranks; first = end) {
        while (end < ranks && are_on_one_machine(&senders[first], &senders[end]))
            end++;
        add_node(&adder, &senders[first], end - first);
    }
    qsort(job->nodes, job->node_count, sizeof *job->nodes, compare_nodes);
    qsort((void *)job->missing, job->missing_count, sizeof *job->missing, compare_hosts);
    if (jt_sum_close(job->sum, adder.seconds,
                     job->missing_count || adder.lacks_gpus ? JTAP_FLAG_PARTIAL : 0,
                     &job->summary) < 0)
        return -errno;
    describe_step(job, ranks);
    merge_channels(&adder, ranks);
    add_caveats(&adder);
    return arena->exhausted ? jt_fail_memory() : 0;
}
