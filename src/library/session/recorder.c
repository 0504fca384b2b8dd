#include "library/session/recorder.h"

#include "library/base/error.h"
#include "library/base/event.h"
#include "library/base/scope.h"
#include "library/base/thread.h"
#include "library/files/recording.h"
#include "library/meter/observer.h"
#include "library/record/writer.h"
#include "library/session/description.h"
#include "library/session/tracing.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

/* Levels come every hundredth of the time so far, within these limits. */
#define SHORTEST_ROUND_NS (100 * JT_MILLISECOND)
#define LONGEST_UNWRITTEN_NS (500 * JT_MILLISECOND)
#define CLOCKS_EVERY_NS (60 * JT_SECOND)
#define START_PATIENCE_NS JT_SECOND
#define CLOSING_PATIENCE_SECONDS 30

enum phase {
    RUNNING,
    SUCCEEDED,
    FAILED,
    CANCELLED,
};

struct jt_recorder {
    struct jt_arena arena;
    struct jtap_meter *meter;
    const struct jt_limits *limits;
    struct jt_description description;
    struct jt_relay *relays;
    struct jt_writer *writer;
    struct jt_observer observer;
    int64_t first_asleep_ns;
    atomic_bool ticks_stopped;

    pthread_mutex_t levels_lock; /* never held during I/O */
    struct jt_watch *watch;
    struct jt_activity_watch activity;
    double *values; /* by series */
    bool levels_stopped;
    int64_t clocks_ns;

    /* The thread's, while it runs. */
    struct jt_output output;
    pthread_t thread;
    bool has_thread, abandoned, described;
    struct jt_event begun, wake, finished;
    atomic_int phase;
    atomic_bool urgent;
};

static int64_t now_of(const struct jt_recorder *recorder)
{
    return jt_now(jt_meter_clock(recorder->meter));
}

static void observe(void *context, const struct jt_batch *batch)
{
    const struct jt_tick tick = {batch->after_ns, batch->after_ns - batch->before_ns,
                                 batch->asleep_ns};

    jt_writer_add_tick(context, tick, batch->relays);
}

static void add_first_tick(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct jt_recorder *recorder = context;

    jt_writer_add_tick(recorder->writer, (struct jt_tick){now_ns, 0, recorder->first_asleep_ns},
                       relays);
}

/* ---- Levels --------------------------------------------------------------------------------- */

static void add_levels(struct jt_recorder *recorder, int64_t at_ns, bool last)
{
    const struct jt_description *description = &recorder->description;
    size_t watched = 0;

    while (watched < description->series_count && !description->series[watched].activity)
        watched++;
    if (recorder->watch)
        jt_watch_peek(recorder->watch, recorder->values);
    jt_activity_read(&recorder->activity, recorder->values + watched);
    /* An activity without a value has had too little time, which its next value makes up for. */
    for (size_t i = 0; i < description->series_count; i++)
        if (i < watched ? !jt_series_has_input(&description->series[i])
                        : !isnan(recorder->values[i]))
            jt_writer_add_level(recorder->writer, i, at_ns, recorder->values[i]);
    if (last || at_ns - recorder->clocks_ns >= CLOCKS_EVERY_NS) {
        jt_writer_add_clocks(recorder->writer, at_ns,
                             jt_unix_time_at(jt_meter_clock(recorder->meter), at_ns));
        recorder->clocks_ns = at_ns;
    }
}

/* Uses the meter only until the levels are stopped: after that it may be closed. */
static void sample(struct jt_recorder *recorder, bool with_reading)
{
    JT_HOLD(&recorder->levels_lock);
    if (!recorder->levels_stopped && with_reading)
        jtap_span_free(jtap_span_begin(recorder->meter));
    if (!recorder->levels_stopped && !recorder->ticks_stopped)
        add_levels(recorder, now_of(recorder), false);
}

/* ---- The thread ----------------------------------------------------------------------------- */

static void write_out(struct jt_recorder *recorder)
{
    const void *bytes;
    size_t size;
    int status = jt_writer_take(recorder->writer, &bytes, &size);

    jt_output_write(&recorder->output, bytes, size);
    if (recorder->output.status == 0)
        recorder->output.status = status;
    recorder->described |= recorder->output.status == 0;
}

static void finish_file(struct jt_recorder *recorder)
{
    if (recorder->phase != CANCELLED)
        write_out(recorder);
    /* A file whose description was never written could not be read. */
    if (recorder->phase == CANCELLED || !recorder->described) {
        jt_output_discard(&recorder->output);
        return;
    }
    jt_output_close(&recorder->output,
                    recorder->phase == SUCCEEDED && jt_writer_dropped(recorder->writer) == 0);
}

static void *keep_writing(void *argument)
{
    struct jt_recorder *recorder = argument;
    int64_t begin_ns = recorder->description.begin_ns, written_ns = begin_ns;
    int64_t due_ns = begin_ns + SHORTEST_ROUND_NS;

    write_out(recorder);
    jt_event_signal(&recorder->begun);
    for (uint32_t seen; seen = jt_event_peek(&recorder->wake), recorder->phase == RUNNING;) {
        int64_t now_ns = jt_now(NULL);
        bool urgent = atomic_exchange(&recorder->urgent, false);

        if (!urgent && now_ns < due_ns) {
            jt_event_wait(&recorder->wake, seen, due_ns);
            continue;
        }
        due_ns = now_ns +
                 JT_MAX(SHORTEST_ROUND_NS, JT_MIN((now_ns - begin_ns) / 100, LONGEST_UNWRITTEN_NS));
        sample(recorder, urgent);
        if (urgent || due_ns - written_ns > LONGEST_UNWRITTEN_NS) {
            write_out(recorder);
            written_ns = now_ns;
        }
    }
    finish_file(recorder);
    jt_event_signal(&recorder->finished);
    return NULL;
}

static void set_phase(struct jt_recorder *recorder, enum phase phase)
{
    recorder->phase = (int)phase;
    if (recorder->has_thread)
        jt_event_signal(&recorder->wake);
    else
        finish_file(recorder);
}

static bool happens_by(struct jt_event *event, int64_t deadline_ns)
{
    while (jt_event_peek(event) == 0 && jt_now(NULL) < deadline_ns)
        jt_event_wait(event, 0, deadline_ns);
    return jt_event_peek(event) != 0;
}

/* A thread that hangs in the file is left behind, with all that it uses. */
static void join(struct jt_recorder *recorder)
{
    if (!recorder->has_thread)
        return;
    recorder->has_thread = false;
    recorder->abandoned =
        !happens_by(&recorder->finished, jt_now(NULL) + CLOSING_PATIENCE_SECONDS * JT_SECOND);
    if (recorder->abandoned)
        pthread_detach(recorder->thread);
    else
        pthread_join(recorder->thread, NULL);
}

/* ---- Its life ------------------------------------------------------------------------------- */

struct jt_recorder *jt_recorder_new(struct jtap_meter *meter,
                                    const struct jt_session_config *config)
{
    struct jt_recorder *recorder = calloc(1, sizeof *recorder);
    const struct jt_claim wanted = jt_claim_for(config->output, &jt_run_kind, config->if_refused);
    int status = recorder ? jt_output_open(&recorder->output, wanted) : jt_fail_memory();

    if (!recorder || status < 0) {
        free(recorder);
        errno = -status;
        return NULL;
    }
    recorder->meter = meter;
    pthread_mutex_init(&recorder->levels_lock, NULL);
    jt_activity_begin(&recorder->activity, meter);
    return recorder;
}

int jt_recorder_prepare(struct jt_recorder *recorder, const struct jt_summary *summary,
                        const struct jt_session_config *config, struct jt_watch *watch)
{
    struct jt_description *description = &recorder->description;
    struct jt_arena *arena = &recorder->arena;
    int status =
        jt_describe_run(description, recorder->meter, summary, watch, &recorder->activity, arena);

    if (status < 0)
        return status;
    description->job = config->launch.job;
    description->instead = config->instead;
    description->traces_kernels = jt_tracing_is_wanted(config);
    description->queues_gpu_work = config->queues_gpu_work || description->traces_kernels;
    recorder->watch = watch;
    recorder->limits = &summary->limits;
    recorder->relays =
        jt_arena_alloc(arena, description->tree.track_count * sizeof(struct jt_relay));
    recorder->values = jt_arena_alloc(arena, description->series_count * sizeof(double));
    return arena->exhausted ? jt_fail_memory() : 0;
}

int jt_recorder_start(struct jt_recorder *recorder, const struct jt_edge *begin, int64_t unix_ns)
{
    recorder->description.begin_ns = recorder->clocks_ns = begin->at_ns;
    recorder->description.begin_unix_ns = unix_ns;
    jt_meter_copy_relays(recorder->meter, recorder->relays);
    recorder->writer = jt_writer_new(&recorder->description, begin, recorder->relays);
    if (!recorder->writer)
        return jt_fail_memory();
    if (recorder->limits->known)
        jt_writer_add_limits(recorder->writer, recorder->limits);
    recorder->observer = (struct jt_observer){.observe = observe, .context = recorder->writer};
    jt_meter_observe(recorder->meter, &recorder->observer);
    if (jt_meter_clock(recorder->meter))
        return 0;
    /* A file without one cannot be read, and this process may be gone before the next. */
    recorder->first_asleep_ns = begin->asleep_ns;
    jt_meter_look(recorder->meter, add_first_tick, recorder);

    int status = jt_thread_start(&recorder->thread, keep_writing, recorder);

    recorder->has_thread = status == 0;
    return status;
}

void jt_recorder_await_start(struct jt_recorder *recorder)
{
    if (recorder->has_thread)
        happens_by(&recorder->begun, jt_now(NULL) + START_PATIENCE_NS);
}

struct jt_writer *jt_recorder_writer(struct jt_recorder *recorder)
{
    return recorder->writer;
}

void jt_recorder_flush(struct jt_recorder *recorder)
{
    if (recorder->has_thread) {
        recorder->urgent = true;
        jt_event_signal(&recorder->wake);
    } else {
        sample(recorder, false);
        write_out(recorder);
    }
}

void jt_recorder_stop_ticks(struct jt_recorder *recorder)
{
    jt_meter_unobserve(recorder->meter, &recorder->observer);
    recorder->ticks_stopped = true;
}

void jt_recorder_resume_ticks(struct jt_recorder *recorder)
{
    jt_meter_observe(recorder->meter, &recorder->observer);
    recorder->ticks_stopped = false;
}

void jt_recorder_stop_levels(struct jt_recorder *recorder, int64_t end_ns)
{
    JT_HOLD(&recorder->levels_lock);
    add_levels(recorder, end_ns, true);
    recorder->levels_stopped = true;
}

void jt_recorder_conclude(struct jt_recorder *recorder, const struct jt_summary *summary,
                          const struct jt_ending *ending, const struct jt_stretch *stretch)
{
    const struct jt_closing closing = {.exit_status = summary->exit_status,
                                       .signal = summary->signal,
                                       .activity = summary->activity,
                                       .channels = summary->channels,
                                       .channel_count = summary->channel_count,
                                       .attribution = summary->attribution,
                                       .missed_gpus = summary->missed_gpus,
                                       .ranks = ending->ranks,
                                       .lost_ranks = ending->lost_ranks,
                                       .instead =
                                           recorder->description.instead ? NULL : summary->instead,
                                       .excess = summary->excess,
                                       .synchronised = ending->synchronised};

    jt_meter_copy_relays(recorder->meter, recorder->relays);
    if (summary->profile)
        jt_writer_add_profile(recorder->writer, summary->profile);
    jt_writer_add_closing(recorder->writer, &closing, stretch, recorder->relays);
    set_phase(recorder, summary->exit_status == 0 ? SUCCEEDED : FAILED);
}

int jt_recorder_await(struct jt_recorder *recorder, struct jt_recorded *recorded)
{
    const struct jt_output *output = &recorder->output;

    join(recorder);
    recorded->name = output->claim.name;
    if (recorder->abandoned)
        return jt_fail(-ETIMEDOUT,
                       "the recording %.400s ends early: writing it took over %d s more",
                       output->claim.name, CLOSING_PATIENCE_SECONDS);
    recorded->earlier = output->claim.aside;
    if (output->status < 0)
        return jt_fail(output->status, "the recording %.400s ends early: %s", output->claim.name,
                       jt_status_text(output->status));
    if (output->displaced)
        return jt_fail(-ESTALE,
                       "%.400s has been replaced meanwhile. If another run did that, it has kept "
                       "this recording under a name that ends in '.old'",
                       output->claim.name);
    if (jt_writer_dropped(recorder->writer) > 0)
        return jt_fail(-ENOBUFS, "the recording %.400s has gaps: the file could not keep up",
                       output->claim.name);
    return 0;
}

void jt_recorder_free(struct jt_recorder *recorder)
{
    if (!recorder)
        return;
    jt_meter_unobserve(recorder->meter, &recorder->observer);
    pthread_mutex_lock(&recorder->levels_lock);
    recorder->levels_stopped = true;
    pthread_mutex_unlock(&recorder->levels_lock);
    if (recorder->phase == RUNNING)
        set_phase(recorder, recorder->ticks_stopped ? FAILED : CANCELLED);
    join(recorder);
    jt_activity_free(&recorder->activity);
    if (recorder->abandoned)
        return;
    jt_writer_free(recorder->writer);
    jt_output_free(&recorder->output);
    jt_arena_free(&recorder->arena);
    pthread_mutex_destroy(&recorder->levels_lock);
    free(recorder);
}
