/* A remote meter's life: a thread that keeps it connected and sampled, whatever goes wrong. */
#include "common/internal.h"
#include "library/base/dither.h"
#include "library/base/scope.h"
#include "library/base/thread.h"

#include <stdio.h>
#include <stdlib.h>

#define FIRST_PAUSE_NS (250 * JT_MILLISECOND)
#define LONGEST_REFRESH_NS (500 * JT_MILLISECOND)
#define LONGEST_PAUSE_NS (60 * JT_SECOND)
/* A connection that ends sooner than this has not shown that the trouble is over. */
#define CALM_NS (10 * JT_SECOND)
/* For a meter that keeps answering. Less than the source's own timeout. */
#define LONGEST_OPENING_NS (100 * JT_SECOND)

enum {
    MOST_BUSY_ANSWERS = 3
};

void jt_device_free(struct jt_device *device)
{
    jt_link_free(&device->link);
    pthread_mutex_destroy(&device->lock);
    jt_arena_free(&device->arena);
    jt_arena_free(&device->remote.arena);
    free(device);
}

struct jt_device *jt_device_new(const struct jtap_probe *probe, const struct jt_driver *driver)
{
    struct jt_device *device = calloc(1, sizeof *device);

    if (!device) {
        jt_fail_memory();
        return NULL;
    }

    struct jt_remote *remote = &device->remote;
    int status = jt_link_init(&device->link, remote, probe->helper_user, probe->helper_group);

    device->driver = driver;
    device->rejected = probe->rejected;
    device->serving = probe->rejected != NULL;
    pthread_mutex_init(&device->lock, NULL);
    remote->link = &device->link;
    remote->sysroot = jt_arena_copy(&remote->arena, probe->sysroot);
    remote->state = jt_arena_alloc(&remote->arena, JT_MAX(driver->state_size, 1));
    if (status == 0)
        status =
            remote->arena.exhausted ? jt_fail_memory() : jt_device_configure(device, probe->url);
    if (status) {
        jt_device_free(device);
        return NULL;
    }
    device->period_ns = remote->period_ns;
    return device;
}

/* Locked. Returns the flag, which is set under the lock. */
static bool await(struct jt_device *device, const bool *flag, int64_t deadline_ns)
{
    while (!*flag && jt_now(NULL) < deadline_ns) {
        uint32_t seen = jt_event_peek(&device->changed);

        pthread_mutex_unlock(&device->lock);
        jt_event_wait(&device->changed, seen, deadline_ns);
        pthread_mutex_lock(&device->lock);
    }
    return *flag;
}

/* ---- The thread ----------------------------------------------------------------------------- */

/* Or until `flag` is set. False if the meter is being closed. */
static bool rest_until(struct jt_device *device, const bool *flag, int64_t deadline_ns)
{
    JT_HOLD(&device->lock);

    return !(await(device, flag, deadline_ns) && device->closing);
}

static void note_sample(struct jt_device *device)
{
    JT_HOLD(&device->lock);
    if (!device->sampled)
        jt_event_signal(&device->changed);
    device->sampled = true;
    device->woken = device->closing;
}

void jt_device_refresh(struct jt_device *device)
{
    if (device->driver->streams || !device->input_count || !device->inputs[0]->reported_ns)
        return;
    device->sampled = false;
    device->woken = true;
    jt_event_signal(&device->changed);
    await(device, &device->sampled, jt_now(NULL) + LONGEST_REFRESH_NS);
    device->woken = device->closing;
}

bool jt_remote_is_closing(struct jt_remote *remote)
{
    struct jt_device *device = jt_device_of(remote);

    return !rest_until(device, &device->closing, 0);
}

void jt_remote_note_answer(struct jt_remote *remote)
{
    struct jt_device *device = jt_device_of(remote);

    JT_HOLD(&device->lock);
    device->answered_ns = jt_now(NULL);
}

/* Lets open() go on, after the first attempt. */
static void settle(struct jt_device *device, int status)
{
    JT_HOLD(&device->lock);
    if (!device->settled && (status != JT_BUSY || device->busy_count > MOST_BUSY_ANSWERS)) {
        device->settled = true;
        device->status = status == JT_FINISHED ? 0 : JT_MIN(status, 0);
        snprintf(device->fault, sizeof device->fault, "%s", jtap_last_error());
        jt_event_signal(&device->changed);
    }
}

/* No meter is read more often than it can answer. */
static void note_period(struct jt_device *device, int64_t sample_took_ns)
{
    JT_HOLD(&device->lock);
    if (!device->settled)
        device->period_ns = JT_MAX(device->remote.period_ns, sample_took_ns);
}

static int reach(struct jt_device *device)
{
    if (device->rejected && *device->rejected)
        return jt_fail(JT_REJECTED, "the login was rejected; a reload of the service tries again");
    return device->driver->uses_link ? jt_link_open(&device->link) : 0;
}

/* Never at a fixed phase, or a load with the same period would always look alike. */
static int64_t next_sample_ns(const struct jt_device *device, int64_t last_ns)
{
    return last_ns + jt_dither_ns(device->remote.period_ns, last_ns);
}

/* Takes samples until a fault, or until the meter is closed. */
static int converse(struct jt_device *device)
{
    const struct jt_driver *driver = device->driver;
    struct jt_remote *remote = &device->remote;
    int status = reach(device);
    bool reached = status == 0;
    int64_t due_ns = jt_now(NULL);

    if (reached && driver->connect)
        status = driver->connect(remote);
    if (status == 0 && driver->survey && !device->surveyed)
        device->surveyed = (status = driver->survey(remote)) == 0;
    note_period(device, 0);
    while (status >= 0 && rest_until(device, &device->woken, due_ns)) {
        int64_t now_ns = jt_now(NULL);

        status = driver->sample(remote);
        note_sample(device);
        if (status < 0)
            break;
        device->busy_count = 0;
        if (!driver->streams) {
            due_ns = next_sample_ns(
                device, now_ns - due_ns > remote->period_ns ? now_ns : JT_MIN(due_ns, now_ns));
            note_period(device, jt_now(NULL) - now_ns);
        }
        settle(device, status);
    }
    if (reached && status == JT_REJECTED && device->rejected)
        *device->rejected = 1;
    device->busy_count += status == JT_BUSY;
    /* After one busy answer the next sample is merely late, which its date shows. */
    if (status != JT_FINISHED && (status != JT_BUSY || device->busy_count > 1))
        jt_device_forget(device);
    settle(device, status);
    if (reached && driver->disconnect)
        driver->disconnect(remote);
    jt_link_close(&device->link);
    return status;
}

static void *keep_connected(void *argument)
{
    struct jt_device *device = argument;
    int64_t pause_ns = FIRST_PAUSE_NS, next_ns = 0;

    /* A wish for a fresh sample must not cut the pause short, nor repeat a rejected login. */
    while (rest_until(device, &device->closing, next_ns)) {
        int64_t began_ns = jt_now(NULL);
        int status = converse(device);
        int64_t ended_ns = jt_now(NULL);

        if (status == JT_FINISHED || ended_ns - began_ns > CALM_NS + device->remote.timeout_ns)
            pause_ns = FIRST_PAUSE_NS;
        next_ns = status == JT_REJECTED   ? INT64_MAX
                  : status == JT_FINISHED ? next_sample_ns(device, began_ns)
                                          : ended_ns + pause_ns;
        pause_ns = JT_MIN(2 * pause_ns, LONGEST_PAUSE_NS);
    }
    pthread_mutex_lock(&device->lock);

    bool abandoned = device->abandoned;

    device->finished = true;
    jt_event_signal(&device->changed);
    pthread_mutex_unlock(&device->lock);
    if (abandoned)
        jt_device_free(device);
    return NULL;
}

/* ---- The source ----------------------------------------------------------------------------- */

int jt_remote_detect(struct jtap_probe *probe, const struct jt_driver *driver)
{
    probe->state = jt_device_new(probe, driver);
    return probe->state ? 0 : probe->explain(probe, -EINVAL, NULL, "%s", jtap_last_error());
}

/* Only for EHOSTDOWN does `serve` open the meter anew, to find the channels that it lacks. */
static void explain_fault(struct jt_device *device, struct jtap_probe *probe)
{
    int status = device->input_count || device->status == JT_REJECTED ? -ENOTCONN : -EHOSTDOWN;
    bool denied = device->status == -EACCES && device->driver->uses_link &&
                  jt_equal(device->remote.url.transport, "serial");

    probe->explain(probe, status, denied ? "sudo usermod -aG dialout $USER" : NULL, "%s: %s",
                   device->name, device->fault);
}

static bool may_come_up(int status)
{
    return status && status != JT_REJECTED && status != -ENODATA && status != -EPERM;
}

/* Locked. The timeout is for silence: a BMC may need dozens of slow requests at first. */
static bool await_first_attempt(struct jt_device *device)
{
    int64_t began_ns = jt_now(NULL), deadline_ns;

    do {
        deadline_ns = JT_MIN(JT_MAX(began_ns, device->answered_ns) + device->remote.timeout_ns,
                             began_ns + LONGEST_OPENING_NS);
    } while (jt_now(NULL) < deadline_ns && !await(device, &device->settled, deadline_ns));
    return device->settled;
}

int jt_remote_open(struct jtap_probe *probe)
{
    struct jt_device *device = probe->state;
    int64_t began_ns = jt_now(NULL);
    int status = jt_thread_start(&device->thread, keep_connected, device);

    if (status)
        return probe->explain(probe, -EHOSTDOWN, NULL, "%s: cannot start a thread: %s",
                              device->name, jt_status_text(status));
    device->started = true;
    pthread_mutex_lock(&device->lock);
    if (!await_first_attempt(device)) {
        device->settled = true;
        device->status = -ETIMEDOUT;
        for (size_t i = 0; i < device->input_count; i++)
            if (device->inputs[i]->reported_ns)
                device->status = 0;
        snprintf(
            device->fault, sizeof device->fault, "no reading came within %lld ms",
            (long long)((JT_MAX(device->answered_ns - began_ns, 0) + device->remote.timeout_ns) /
                        JT_MILLISECOND));
    }
    if (device->status)
        explain_fault(device, probe);
    if (!device->input_count && may_come_up(device->status))
        jt_device_presume_inputs(device);
    pthread_mutex_unlock(&device->lock);
    if (!device->status && !device->input_count)
        probe->explain(probe, -EHOSTDOWN, NULL, "%s: it has no reading%s%.60s", device->name,
                       device->outlets ? " for outlets=" : "",
                       device->outlets ? device->outlets : "");
    status = jt_device_add_channels(device, probe);
    return status == 0 && !device->input_count && !device->feeds ? -EHOSTDOWN : status;
}

void jt_remote_close(struct jtap_probe *probe)
{
    struct jt_device *device = probe->state;
    pthread_t thread = device->thread;

    if (!device->started) {
        jt_device_free(device);
        return;
    }
    pthread_mutex_lock(&device->lock);
    device->closing = device->woken = true;
    jt_event_signal(&device->changed);
    jt_link_cancel(&device->link);

    bool finished = await(device, &device->finished, jt_now(NULL) + device->remote.timeout_ns);

    device->abandoned = !finished;
    pthread_mutex_unlock(&device->lock);
    if (finished) {
        pthread_join(thread, NULL);
        jt_device_free(device);
    } else {
        pthread_detach(thread);
    }
}
