#include "node.h"

#include "library/base/sysroot.h"
#include "library/base/text.h"
#include "library/meter/observer.h"
#include "library/meter/ranks.h"
#include "library/session/adopt.h"
#include "library/session/session.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#define GPU_PATIENCE_NS (3 * JT_SECOND)
#define START_PATIENCE_NS (30 * JT_SECOND)

static struct {
    struct utsname machine;
    char boot_id[JT_BOOT_ID_SIZE];
    char segment_path[JT_SEGMENT_PATH_MAX]; /* empty if there is none */
    uint64_t segment_id;
    struct jt_gpu_relay *gpus;
    bool measures;

    /* The rest is for the rank that measures. */
    _Atomic enum jt_stage stage;
    _Atomic int offers;
    struct jtap_meter *meter;
    struct jt_session *session;
    struct jtap_span *span;
    char *failure;
    atomic_flag has_spoken;
} node = {.has_spoken = ATOMIC_FLAG_INIT};

static pthread_mutex_t span_lock = PTHREAD_MUTEX_INITIALIZER;

/* ---- The segment ---------------------------------------------------------------------------- */

static bool is_segment(const char *path)
{
    int fd = path ? jt_segment_open(path, 0) : -1;

    if (fd >= 0)
        jt_segment_close(fd);
    return fd >= 0;
}

/* A wrapper's, or that of a job that records itself. */
static const char *given_segment(void)
{
    const char *named = secure_getenv(JT_SEGMENT_VARIABLE);

    /* A launcher has copied it from another node. */
    if (named && !is_segment(named))
        unsetenv(JT_SEGMENT_VARIABLE);
    named = jt_markers_adopt(NULL);
    return is_segment(named) ? named : NULL;
}

/* For the markers, and for the meters and children of the program. */
static void use_segment(const char *path)
{
    struct stat file;

    snprintf(node.segment_path, sizeof node.segment_path, "%s", path);
    setenv(JT_SEGMENT_VARIABLE, path, false);
    path = jt_markers_adopt(path);
    if (path && stat(path, &file) == 0)
        node.segment_id = file.st_ino;
}

/* ---- Measuring ------------------------------------------------------------------------------ */

static bool read_span(struct jt_summary *summary, struct jt_arena *arena)
{
    pthread_mutex_lock(&span_lock);

    bool read = node.session && jtap_span_update(node.span) == 0 && jtap_span_total(node.span) &&
                jt_summary_set_figures(summary, jt_meter_tree(node.meter),
                                       jt_span_stretch(node.span), arena) == 0;

    pthread_mutex_unlock(&span_lock);
    return read;
}

static bool give_answer(enum jt_question question, struct jt_answer *answer)
{
    memcpy(answer->segment_path, node.segment_path, sizeof node.segment_path);
    answer->stage = node.stage;
    node.offers += question == JT_ASK_HAVING_OFFERED;
    if (question != JT_ASK_ENERGY)
        return true;
    if (answer->stage != JT_STAGE_MEASURING || atomic_flag_test_and_set(&node.has_spoken))
        return false;

    struct jt_arena arena = {0};
    struct jt_summary summary = {0};

    answer->joules = read_span(&summary, &arena) ? summary.total.energy.joules : (double)NAN;
    answer->seconds = summary.seconds;
    answer->flags = summary.total.energy.flags;
    jt_arena_free(&arena);
    return true;
}

static void nap(void)
{
    const struct timespec length = jt_timespec(2 * JT_MILLISECOND);

    nanosleep(&length, NULL);
}

/* Under a wrapper they have been. */
static bool gpus_are_offered(void)
{
    struct jt_mapping mapping;

    if (!jt_mapping_open(&mapping, node.segment_path))
        return false;

    bool offered = jt_gpus_offered(mapping.tables) > 0;

    jt_mapping_close(&mapping);
    return offered;
}

/* A rank is often shown only one of the job's GPUs. `ranks` is 0 if the launcher does not say. */
static void await_gpus(int ranks)
{
    int64_t deadline_ns = jt_now(NULL) + GPU_PATIENCE_NS;

    node.stage = JT_STAGE_WANTS_GPUS;
    node.gpus = jt_gpus_offer(&(struct jt_meter_config){.segment_path = node.segment_path});
    while (node.offers != ranks - 1 && jt_now(NULL) < deadline_ns)
        nap();
}

static void begin_measuring(const struct jt_launch *launch)
{
    static char *const no_command[] = {NULL};
    struct jt_meter_config config = {.segment_path = *node.segment_path ? node.segment_path : NULL,
                                     .ranks_gpus = gpus_are_offered()};

    node.meter = jt_meter_open(&config);
    if (node.meter && launch->job.launcher && !config.ranks_gpus &&
        jt_meter_hides_gpus(node.meter)) {
        jtap_meter_close(node.meter);
        await_gpus(launch->job.local_ranks);
        config.ranks_gpus = gpus_are_offered();
        node.meter = jt_meter_open(&config);
    }
    node.span = jtap_span_begin(node.meter);
    if (node.span)
        node.session = jt_session_begin(
            node.meter, &(struct jt_session_config){.command = no_command,
                                                    .segment_path = config.segment_path});
    if (!node.session)
        node.failure = strdup(jtap_last_error());
    node.stage = JT_STAGE_MEASURING;
}

/* ---- Joining and leaving -------------------------------------------------------------------- */

/* Waits, lest this rank's first markers come before anybody counts them. */
static void await_measuring(struct jt_answer *answer)
{
    int64_t deadline_ns = jt_now(NULL) + START_PATIENCE_NS;

    for (bool offered = false; answer->stage != JT_STAGE_MEASURING; nap()) {
        bool offering = answer->stage == JT_STAGE_WANTS_GPUS && !offered;

        if (offering)
            node.gpus =
                jt_gpus_offer(&(struct jt_meter_config){.segment_path = answer->segment_path});
        offered |= offering;
        if (!jt_post_ask(offering ? JT_ASK_HAVING_OFFERED : JT_ASK_STAGE, answer) ||
            jt_now(NULL) > deadline_ns)
            return;
    }
}

void jt_node_join(void)
{
    const char *given = given_segment();
    struct jt_answer answer = {0};
    struct jt_arena arena = {0};
    struct jt_launch launch;

    uname(&node.machine);
    jt_boot_id(node.boot_id, jt_or_empty(secure_getenv("JOULETAP_SYSROOT")));
    jt_launch_detect(&launch, &arena);
    /* If several measure one node, rank 0 keeps the first. */
    node.measures = jt_post_take(&launch) || !jt_post_ask(JT_ASK_STAGE, &answer);
    if (given)
        use_segment(given);
    else if (node.measures ? jt_segment_create(answer.segment_path) >= 0
                           : is_segment(answer.segment_path))
        use_segment(answer.segment_path);
    if (node.measures) {
        jt_post_open(give_answer);
        begin_measuring(&launch);
    } else {
        await_measuring(&answer);
    }
    jt_arena_free(&arena);
}

static void label(struct jt_parcel *parcel)
{
    parcel->host = node.machine.nodename;
    parcel->boot_id = node.boot_id;
    parcel->segment_id = node.segment_id;
    parcel->failure = node.session && !parcel->measures ? jtap_last_error() : node.failure;
}

void jt_node_so_far(struct jt_parcel *parcel, struct jt_arena *arena)
{
    parcel->measures = read_span(&parcel->summary, arena);
    label(parcel);
}

void jt_node_stop(struct jt_parcel *parcel)
{
    parcel->measures = node.session && jt_session_stop(node.session) == 0;
    if (parcel->measures)
        parcel->summary = *jt_session_summary(node.session);
    label(parcel);
}

bool jt_node_last_word(struct jt_answer *answer)
{
    return (node.measures ? give_answer : jt_post_ask)(JT_ASK_ENERGY, answer);
}

void jt_node_leave(void)
{
    jt_post_close();
    jt_gpu_relay_close(node.gpus);
    jt_session_free(node.session);
    jtap_span_free(node.span);
    jtap_meter_close(node.meter);
    free(node.failure);
}
