#include "common/events.h"

#include "common/catalog.h"
#include "common/election.h"
#include "common/laps.h"
#include "common/readout.h"
#include "library/base/error.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

/* One event, as one thread has started it. */
struct started_event {
    bool started;
    double at_start, at_read; /* for activity */
    uint64_t round;           /* the last in which it was read or started */
    long long latest;
    struct jt_name_lock name_lock;
};

enum round {
    NO_ROUND,
    STARTING,
    READING,
};

struct event_reader {
    struct jt_laps laps; /* by event; those of activity have no domain */
    enum round doing;
    uint64_t round;
    struct started_event slots[]; /* by event */
};

/* Guards all of this. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct jt_catalog catalog;
static struct jtap_meter *meter;
static struct event_reader *latest_reader;
static size_t reader_count;
static pthread_key_t reader_key; /* for its destructor */

static _Thread_local struct {
    struct event_reader *reader;
    volatile sig_atomic_t inside;
} this_thread;

/* Profilers read events in signal handlers, where waiting for our own thread would never end. */
static bool enter(void)
{
    if (this_thread.inside)
        return false;
    this_thread.inside = true;
    pthread_mutex_lock(&lock);
    return true;
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
    this_thread.inside = false;
}

/* ---- The meter, and each thread's reader ---------------------------------------------------- */

static void free_reader(void *context)
{
    struct event_reader *reader = context;

    if (!enter())
        return;
    for (size_t i = 0; i < catalog.count; i++)
        jt_name_lock_release(&reader->slots[i].name_lock);
    if (latest_reader == reader)
        latest_reader = NULL;
    jt_laps_free(&reader->laps);
    free(reader->laps.each);
    free(reader);
    reader_count--;
    this_thread.reader = NULL;
    leave();
}

static void before_fork(void)
{
    pthread_mutex_lock(&lock);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&lock);
}

/* An inherited meter is of no use, and cannot be freed. */
static void in_child(void)
{
    meter = NULL;
    reader_count = 0;
    latest_reader = this_thread.reader = NULL;
    pthread_setspecific(reader_key, NULL);
    pthread_mutex_unlock(&lock);
}

static int open_meter(void)
{
    static bool prepared;

    if (!prepared) {
        if (pthread_key_create(&reader_key, free_reader))
            return jt_fail_memory();
        pthread_atfork(before_fork, in_parent, in_child);
        prepared = true;
    }
    if (!meter)
        meter = jtap_meter_open(NULL);
    return meter ? 0 : -errno;
}

const struct jt_tool_event *jt_events_list(size_t *count)
{
    *count = 0;
    if (!enter())
        return NULL;
    if (!catalog.events && open_meter() == 0)
        jt_catalog_fill(&catalog, meter);
    *count = catalog.count;

    const struct jt_tool_event *events = catalog.events;

    leave();
    return events;
}

void jt_events_explain_absence(const char *name)
{
    size_t count, length = strcspn(name, ".");
    const struct jt_tool_event *events = jt_events_list(&count);

    for (size_t i = 0; i < count; i++) {
        if (events[i].partial && strncmp(events[i].name, name, length + 1) == 0) {
            fprintf(stderr,
                    "jouletap: there is no %s. A part cannot be read, which 'jouletap doctor' "
                    "names; the rest has names such as %s\n",
                    name, events[i].name);
            return;
        }
    }
}

void jt_events_rest(void)
{
    if (!enter())
        return;
    if (reader_count == 0) {
        jtap_meter_close(meter);
        meter = NULL;
    }
    leave();
}

static struct event_reader *own_reader(void)
{
    if (this_thread.reader)
        return this_thread.reader;

    struct event_reader *reader =
        calloc(1, sizeof *reader + catalog.count * sizeof(struct started_event));
    struct jt_lap *laps = calloc(catalog.count, sizeof *laps);

    if (!reader || !laps) {
        free(reader);
        free(laps);
        return NULL;
    }
    reader->laps = (struct jt_laps){.meter = meter, .each = laps, .count = catalog.count};
    pthread_setspecific(reader_key, reader);
    reader_count++;
    return this_thread.reader = reader;
}

/* ---- Starting and reading ------------------------------------------------------------------- */

static int fail_for_silence(const struct jt_tool_event *event)
{
    return jt_fail(-ENODATA,
                   "%s has no value: its sensor or jouletap serve is not answering, it missed "
                   "over 1 %% of the time, or the program has turned to other GPUs",
                   event->name);
}

/* A tool goes through its events one by one. They share a round until one of them comes again. */
static void join_round(struct event_reader *reader, struct started_event *slot, enum round doing)
{
    if (reader->doing != doing || slot->round == reader->round) {
        reader->doing = doing;
        reader->round++;
        (doing == READING ? jt_laps_begin_reading : jt_laps_begin_restarting)(&reader->laps);
    }
    slot->round = reader->round;
}

static int start_domain(struct event_reader *reader, size_t index)
{
    const struct jt_tool_event *event = &catalog.events[index];
    struct jt_lap *lap = &reader->laps.each[index];

    if (!lap->domain)
        lap->domain = jt_catalog_domain(event, jt_meter_tree(meter));

    int status = lap->domain ? jt_lap_restart(&reader->laps, lap) : -ENODATA;

    if (status < 0)
        return status == -ENODATA ? fail_for_silence(event) : status;
    status = event->once ? jt_name_lock_take(&reader->slots[index].name_lock, event->name) : 0;
    return status ? jt_fail(status, "cannot elect a reader for %s: %s", event->name,
                            jt_status_text(status))
                  : 0;
}

static int start(size_t index)
{
    const struct jt_tool_event *event = &catalog.events[index];
    int status = open_meter();
    struct event_reader *reader = status ? NULL : own_reader();

    if (!reader)
        return status ? status : jt_fail_memory();

    struct started_event *slot = &reader->slots[index];
    uint64_t last_round = slot->round;

    latest_reader = reader;
    join_round(reader, slot, STARTING);
    if (event->kind == JT_EVENT_ENERGY || event->kind == JT_EVENT_POWER)
        status = start_domain(reader, index);
    else if (slot->started && last_round + 1 == slot->round && reader->laps.continues)
        slot->at_start = slot->at_read;
    else if (jtap_meter_read(meter, event->subject, &slot->at_start))
        slot->at_read = slot->at_start;
    else
        status = -errno;
    slot->started = status == 0;
    slot->latest = 0;
    if (status)
        reader->doing = NO_ROUND;
    return status;
}

static double read_domain(struct jt_laps *laps, struct jt_lap *lap, enum jt_event_kind kind)
{
    if (kind == JT_EVENT_ENERGY)
        return jt_lap_read(laps, lap);
    return jt_laps_look(laps) ? jt_readout_watts(jt_meter_tree(meter), lap->domain, laps->span)
                              : NAN;
}

static int read_event(size_t index, long long *value)
{
    const struct jt_tool_event *event = &catalog.events[index];
    struct event_reader *reader =
        this_thread.reader || event->per_thread ? this_thread.reader : latest_reader;
    struct started_event *slot = reader ? &reader->slots[index] : NULL;
    double figure = 0;

    *value = slot ? slot->latest : 0;
    if (!slot || !slot->started)
        return jt_fail(-EINVAL, "%s was not started by this thread", event->name);
    join_round(reader, slot, READING);
    if (!reader->laps.each[index].domain) {
        if (!jtap_meter_read(meter, event->subject, &figure))
            return -errno;
        slot->at_read = figure;
        figure -= event->kind == JT_EVENT_COUNT ? slot->at_start : 0;
        figure *= event->exponent ? 1e9 : 1;
        jt_laps_note_work(&reader->laps);
    } else if (!event->once || slot->name_lock.held) {
        figure = 1e6 * read_domain(&reader->laps, &reader->laps.each[index], event->kind);
    }
    if (isnan(figure))
        return fail_for_silence(event);

    /* Limits, such as a process's rsslim, can be "unlimited". */
    *value = figure < 0x1p63 ? llround(figure) : INT64_MAX;
    slot->latest = *value;
    return 0;
}

int jt_event_start(size_t index)
{
    if (!enter())
        return -EBUSY;

    int status = start(index);

    leave();
    return status;
}

int jt_event_read(size_t index, long long *value)
{
    *value = 0;
    if (!enter())
        return -EBUSY;

    int status = read_event(index, value);

    leave();
    return status;
}
