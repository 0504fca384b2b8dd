#include "library/session/tracing.h"

#include "library/base/error.h"
#include "library/meter/dating.h"
#include "library/meter/observer.h"
#include "library/result/gpu_ledger.h"
#include "library/shm/kernels.h"

#include <stdlib.h>

/* Kernels are reported late, so a GPU is taken to be at work for so long after its latest. */
#define STILL_AT_WORK_NS (10 * JT_SECOND)

struct jt_tracing {
    struct jtap_meter *meter;
    struct jt_writer *writer;
    struct jt_gpu_ledger *ledger;
    struct jt_launches *launches;
    struct jt_observer observer;
    bool asked;
};

bool jt_tracing_is_wanted(const struct jt_session_config *config)
{
    return config->traces_kernels || jt_kernels_are_wanted(config->segment_path);
}

static void take(void *context, const struct jt_gpu_record *record)
{
    struct jt_tracing *tracing = context;

    jt_gpu_ledger_take(tracing->ledger, record);
    if (tracing->writer)
        jt_writer_add_gpu_record(tracing->writer, record);
}

static void tell(struct jt_tracing *tracing, enum jt_gpu_trouble kind, const char *reason)
{
    take(tracing, &(struct jt_gpu_record){JT_GPU_TROUBLE, .trouble = {kind, 1, reason}});
}

static void observe(void *context, const struct jt_batch *batch)
{
    struct jt_tracing *tracing = context;

    jt_meter_hurry(tracing->meter);
    jt_gpu_ledger_read(tracing->ledger, batch->relays);
    for (size_t i = 0; i < batch->tree->track_count; i++) {
        int64_t latest_ns = jt_launches_latest_ns(tracing->launches, i);

        if (latest_ns)
            jt_meter_date_updates(tracing->meter, i, latest_ns + STILL_AT_WORK_NS);
    }
}

static void read_first(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    (void)now_ns;
    jt_gpu_ledger_read(((struct jt_tracing *)context)->ledger, relays);
}

struct jt_tracing *jt_tracing_start(struct jtap_meter *meter,
                                    const struct jt_session_config *config, int64_t begin_ns,
                                    struct jt_writer *writer)
{
    const struct jt_tree *tree = jt_meter_tree(meter);
    struct jt_tracing *tracing = malloc(sizeof *tracing);
    struct jt_gpu_ledger *ledger = tracing ? jt_gpu_ledger_new(tree, begin_ns, INT64_MAX) : NULL;

    if (!ledger) {
        free(tracing);
        jt_fail_memory();
        return NULL;
    }
    *tracing = (struct jt_tracing){meter, writer, ledger, .asked = config->traces_kernels,
                                   .observer = {.observe = observe, .context = tracing}};
    if (!config->why_not_traced && config->segment_path)
        tracing->launches = jt_launches_open(config->segment_path, tree,
                                             &(struct jt_gpu_sink){tracing, take}, begin_ns);
    if (tracing->launches) {
        jt_meter_look(meter, read_first, tracing);
        jt_meter_observe(meter, &tracing->observer);
    } else {
        tell(tracing, JT_GPU_NOT_TRACED,
             config->why_not_traced ? config->why_not_traced
                                    : "the run has no shared memory; see 'ulimit -f' and '-v'");
    }
    return tracing;
}

struct jt_launches *jt_tracing_launches(const struct jt_tracing *tracing)
{
    return tracing ? tracing->launches : NULL;
}

void jt_tracing_stop(struct jt_tracing *tracing)
{
    if (tracing)
        jt_meter_unobserve(tracing->meter, &tracing->observer);
}

int jt_tracing_finish(struct jt_tracing *tracing, const struct jt_stretch *stretch,
                      struct jt_summary *summary, struct jt_arena *arena)
{
    if (!tracing)
        return 0;
    if (tracing->asked && jt_gpu_ledger_is_empty(tracing->ledger))
        tell(tracing, JT_GPU_NONE_SEEN, "");

    int status = jt_gpu_ledger_close(tracing->ledger, stretch, JT_OF_THE_RUN, summary, arena);

    if (summary->gpu_work && tracing->writer)
        jt_writer_add_gpu_record(
            tracing->writer, &(struct jt_gpu_record){JT_GPU_RESULT, .result = *summary->gpu_work});
    return status;
}

void jt_tracing_free(struct jt_tracing *tracing)
{
    if (!tracing)
        return;
    jt_tracing_stop(tracing);
    jt_launches_close(tracing->launches);
    jt_gpu_ledger_free(tracing->ledger);
    free(tracing);
}
