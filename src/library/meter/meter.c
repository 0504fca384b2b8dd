/* A meter's life, and what it tells about itself. */
#include "config.h"
#include "library/base/error.h"
#include "library/meter/gpu_watch.h"
#include "library/meter/internal.h"

#include <errno.h>
#include <stdlib.h>

/* Raised in each forked child, where a meter's threads are gone and its lock may be held. */
static unsigned process_generation;

static void count_fork(void)
{
    process_generation++;
}

static void watch_for_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* A thread that was cancelled within a call would take the lock with it. Calls may nest. */
static _Thread_local struct {
    unsigned depth;
    int callers_state;
} cancellation;

static void lock_for_call(struct jtap_meter *meter)
{
    if (cancellation.depth++ == 0)
        pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation.callers_state);
    pthread_mutex_lock(&meter->lock);
}

static void restore_cancellation(void)
{
    if (--cancellation.depth == 0)
        pthread_setcancelstate(cancellation.callers_state, NULL);
}

const char *jtap_version(void)
{
    return JT_VERSION;
}

bool jt_meter_is_inherited(const struct jtap_meter *meter)
{
    return meter->generation != process_generation;
}

int jt_meter_enter(struct jtap_meter *meter)
{
    if (JT_UNLIKELY(!meter)) {
        errno = EINVAL;
        /* The failure that gave the caller this NULL says more than a new message could. */
        return *jtap_last_error() ? -EINVAL : jt_fail(-EINVAL, "the meter or span is NULL");
    }
    if (JT_UNLIKELY(jt_meter_is_inherited(meter)))
        return jt_fail(-ECHILD, "the meter was opened before fork(): open a new one in the child");
    lock_for_call(meter);
    if (JT_UNLIKELY(meter->closing)) {
        jt_meter_leave(meter);
        return jt_fail(-EBADF, "the meter is closed");
    }
    return 0;
}

void jt_meter_leave(struct jtap_meter *meter)
{
    pthread_mutex_unlock(&meter->lock);
    restore_cancellation();
}

void jt_meter_release(struct jtap_meter *meter)
{
    bool last = --meter->references == 0;

    pthread_mutex_unlock(&meter->lock);
    if (!last)
        return;
    for (size_t i = 0; i < meter->source_count; i++)
        jt_arena_free(&meter->sources[i]->arena);
    jt_arena_free(&meter->arena);
    pthread_mutex_destroy(&meter->lock);
    free(meter);
}

struct jtap_meter *jt_meter_open(const struct jt_meter_config *config)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct jtap_meter *meter = calloc(1, sizeof *meter);

    if (!meter) {
        jt_fail_memory();
        return NULL;
    }
    pthread_once(&once, watch_for_forks);
    pthread_mutex_init(&meter->lock, NULL);
    meter->generation = process_generation;
    meter->references = 1;
    meter->clock = config->clock;
    meter->clock_offset_ns = jt_clock_offset(meter->clock);

    lock_for_call(meter);

    int status = jt_settings_resolve(&meter->settings, &meter->arena, config);

    if (status == 0)
        status = jt_discover(meter, config->sources);
    if (status == 0) {
        jt_gpu_choices_note(meter);
        jt_sharing_join(meter);
        status = jt_feeds_call_witnesses(meter);
    }
    jt_meter_leave(meter);
    if (status == 0)
        return meter;
    jtap_meter_close(meter);
    errno = -status;
    return NULL;
}

bool jt_meter_has_urls(const struct jtap_meter *meter)
{
    return meter->settings.url_count > 0;
}

/* A caller built against a newer header may pass more fields, as long as it left them zero. */
static int copy_options(struct jtap_options *to, const struct jtap_options *from)
{
    if (from->size < sizeof from->size)
        return jt_fail(-EINVAL, "set options.size to sizeof(struct jtap_options)");
    for (size_t i = sizeof *to; i < from->size; i++)
        if (((const char *)from)[i])
            return jt_fail(-E2BIG, "the options need a newer jouletap than " JT_VERSION);
    jt_copy_sized(to, sizeof *to, from, from->size);
    return 0;
}

struct jtap_meter *jtap_meter_open(const struct jtap_options *options)
{
    struct jt_meter_config config = {0};

    return options && copy_options(&config.options, options) ? NULL : jt_meter_open(&config);
}

void jtap_meter_close(struct jtap_meter *meter)
{
    /* An inherited meter may have been copied in mid-change, so it is left as it is. */
    if (!meter || jt_meter_is_inherited(meter))
        return;
    lock_for_call(meter);
    jt_collector_stop(meter);
    jt_sharing_leave(meter);
    jt_meter_release(meter);
    restore_cancellation();
}

const struct jtap_source_info *jtap_meter_source(struct jtap_meter *meter, size_t index)
{
    if (jt_meter_enter(meter))
        return NULL;

    struct jt_source *source = index < meter->source_count ? meter->sources[index] : NULL;

    if (source)
        jt_discover_rest(source);
    jt_meter_leave(meter);
    return source ? &source->info : NULL;
}

const struct jtap_domain_info *jtap_meter_domain(struct jtap_meter *meter, size_t index)
{
    if (jt_meter_enter(meter))
        return NULL;
    jt_meter_leave(meter);
    return index < meter->tree.domain_count ? &meter->tree.domains[index].info : NULL;
}

const struct jtap_domain_info *jtap_meter_basis(struct jtap_meter *meter)
{
    if (jt_meter_enter(meter))
        return NULL;
    jt_meter_leave(meter);
    return &meter->tree.total.info;
}
