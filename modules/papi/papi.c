/*
 * One PAPI event as a channel: papi://EVENT?unit=W&domain=node.
 *
 * PAPI runs one event set per component and thread. Each URL has a thread of its own, as a slow
 * source does, so any events can be read side by side.
 */
#include "library/base/clock.h"
#include "library/base/parse.h"
#include "library/base/scope.h"
#include "library/base/util.h"

#include <jouletap/source.h>

#include <errno.h>
#include <math.h>
#include <papi.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#define SCHEME "papi://"
#define OWN_EVENTS "jouletap::"
/* Raw values are integers, so a floating-point event is kept in millionths. */
#define FLOAT_STEPS 1000000

struct papi_event {
    const char *name;
    const char *unit, *domain, *kind, *period; /* the URL's options, or NULL */
    PAPI_event_info_t info;
    int set;
    bool running, registered;
};

/* PAPI's start-up and its tables of names are not safe for threads. */
static pthread_mutex_t setting_up = PTHREAD_MUTEX_INITIALIZER;

static int parse_url(struct jtap_probe *probe, struct papi_event *event)
{
    const char *text = probe->url ? jt_after(probe->url, SCHEME) : NULL;

    if (!text || !*text || *text == '?')
        return probe->explain(probe, -EINVAL, "papi_native_avail",
                              "name an event, as in " SCHEME "PAPI_TOT_CYC");

    size_t size = strlen(text) + 1;
    char *rest = probe->alloc(probe, size);

    if (!rest)
        return -ENOMEM;
    memcpy(rest, text, size);
    event->name = strsep(&rest, "?");
    for (char *value; (value = strsep(&rest, "&"));) {
        const char *key = strsep(&value, "=");
        const char **option = jt_equal(key, "unit")     ? &event->unit
                              : jt_equal(key, "domain") ? &event->domain
                              : jt_equal(key, "kind")   ? &event->kind
                              : jt_equal(key, "period") ? &event->period
                                                        : NULL;

        if (!option || !value)
            return probe->explain(probe, -EINVAL, NULL,
                                  "'%s' is none of unit=, domain=, kind= and period=", key);
        *option = value;
    }
    return 0;
}

static int fail(struct jtap_probe *probe, const struct papi_event *event, const char *what,
                int error)
{
    const char *why = PAPI_strerror(error);
    int status = error == PAPI_EPERM ? -EACCES : error == PAPI_ENOEVNT ? -ENOENT : -EIO;

    return probe->explain(probe, status, error == PAPI_ENOEVNT ? "papi_native_avail" : NULL,
                          "PAPI cannot %s %s: %s", what, event->name, why ? why : "unknown error");
}

static unsigned long thread_id(void)
{
    return (unsigned long)pthread_self();
}

static int join_papi(struct papi_event *event)
{
    int result = PAPI_library_init(PAPI_VER_CURRENT);

    if (result != PAPI_VER_CURRENT)
        return result < 0 ? result : PAPI_EINVAL;
    result =
        PAPI_is_initialized() & PAPI_THREAD_LEVEL_INITED ? PAPI_OK : PAPI_thread_init(thread_id);
    if (result == PAPI_OK)
        result = PAPI_register_thread();
    event->registered = result == PAPI_OK;
    return result;
}

/* Where a component counts for a task, that must be the measured process and not this thread. */
static int follow_process(const struct papi_event *event, int pid)
{
    PAPI_option_t inherit = {.inherit = {.eventset = event->set, .inherit = PAPI_INHERIT_ALL}};
    int result = PAPI_set_opt(PAPI_INHERIT, &inherit);

    return result == PAPI_OK ? PAPI_attach(event->set, (unsigned long)pid) : result;
}

static int start(struct jtap_probe *probe, struct papi_event *event, struct jtap_channel_spec *spec)
{
    int code = 0, result = join_papi(event);

    if (result != PAPI_OK)
        return fail(probe, event, "start up for", result);
    if ((result = PAPI_event_name_to_code(event->name, &code)) != PAPI_OK ||
        (result = PAPI_get_event_info(code, &event->info)) != PAPI_OK)
        return fail(probe, event, "find", result);

    int component = PAPI_get_event_component(code);

    /* The first component is the CPU's. */
    spec->scope = component == 0 ? JTAP_SCOPE_PROCESS : JTAP_SCOPE_NODE;
    if ((result = PAPI_create_eventset(&event->set)) != PAPI_OK ||
        (result = PAPI_assign_eventset_component(event->set, component)) != PAPI_OK)
        return fail(probe, event, "count", result);
    result = component == 0 ? follow_process(event, probe->pid) : PAPI_OK;
    if (result == PAPI_ENOEVNT)
        return probe->explain(
            probe, -ENODEV, NULL,
            "PAPI cannot follow a process without hardware counters, which this machine lacks");
    if (result != PAPI_OK || (result = PAPI_add_event(event->set, code)) != PAPI_OK ||
        (result = PAPI_start(event->set)) != PAPI_OK)
        return fail(probe, event, "count", result);
    event->running = true;
    return 0;
}

/* False unless the unit is one of energy or power. */
static bool take_energy_unit(struct jtap_channel_spec *spec, const char *unit)
{
    static const struct {
        const char *prefix;
        uint64_t parts;
    } prefixes[] = {{"", 1}, {"m", 1000}, {"u", 1000000}, {"n", 1000000000}};

    for (size_t i = 0; i < JT_COUNT(prefixes); i++) {
        const char *base = jt_after(unit, prefixes[i].prefix);

        if (base && (jt_equal(base, "J") || jt_equal(base, "W"))) {
            spec->kind = *base == 'J' ? JTAP_KIND_ENERGY : JTAP_KIND_POWER;
            spec->scale_den *= prefixes[i].parts;
            return true;
        }
    }
    return false;
}

static int describe(struct jtap_probe *probe, const struct papi_event *event,
                    struct jtap_channel_spec *spec)
{
    const PAPI_event_info_t *info = &event->info;
    bool is_float = info->data_type == PAPI_DATATYPE_FP64;
    bool is_level = is_float || info->timescope == PAPI_TIMESCOPE_POINT ||
                    info->value_type == PAPI_VALUETYPE_ABSOLUTE;
    double seconds = 0;

    if (event->kind && !jt_equal(event->kind, "counter") && !jt_equal(event->kind, "gauge"))
        return probe->explain(probe, -EINVAL, NULL, "kind= is counter or gauge, not '%s'",
                              event->kind);
    if (event->kind)
        is_level = jt_equal(event->kind, "gauge");
    spec->label = info->long_descr;
    spec->unit = event->unit ? event->unit : info->units;
    spec->domain = event->domain;
    spec->scale_den = is_float ? FLOAT_STEPS : 1;
    spec->kind = is_level ? JTAP_KIND_GAUGE : JTAP_KIND_COUNTER;
    /* PAPI does not say how often a sensor updates, so the bound assumes a slow one. */
    if (take_energy_unit(spec, spec->unit))
        seconds = 1;
    if ((event->period && !jt_parse_time(event->period, true, &seconds)) || seconds < 0 ||
        seconds > 3600)
        return probe->explain(probe, -EINVAL, NULL, "period= is from 0 to 3600 seconds, not '%s'",
                              event->period);
    spec->period_ns = (int64_t)(seconds * (double)JT_SECOND);
    return 0;
}

static int papi_open(struct jtap_probe *probe)
{
    struct papi_event *event = probe->state = probe->alloc(probe, sizeof *event);
    struct jtap_channel_spec spec = {.size = sizeof spec, .traits = JTAP_TRAIT_OWN_ZERO};
    char name[PAPI_HUGE_STR_LEN];

    if (!event)
        return -ENOMEM;
    event->set = PAPI_NULL;

    int status = parse_url(probe, event);

    if (status || !event->name)
        return status;
    if (strstr(event->name, OWN_EVENTS))
        return probe->explain(probe, -ELOOP, NULL,
                              "%s is jouletap's own event, and would be counted twice",
                              event->name);
    pthread_mutex_lock(&setting_up);
    status = start(probe, event, &spec);
    pthread_mutex_unlock(&setting_up);
    if (status || (status = describe(probe, event, &spec)))
        return status;

    /* A name with ":::" would be taken for PAPI's name of one of jouletap's own channels. */
    const char *split = strstr(event->name, ":::");

    snprintf(name, sizeof name, "%.*s%s%s", split ? (int)(split - event->name) : 0, event->name,
             split ? "." : "", split ? split + 3 : event->name);
    spec.name = name;
    return probe->add_channel(probe, &spec);
}

static void papi_read(struct jtap_probe *probe, struct jtap_reading *readings, size_t count)
{
    const struct papi_event *event = probe->state;
    union {
        long long integer;
        double real;
    } value = {0};
    int status = PAPI_read(event->set, &value.integer) == PAPI_OK ? 0 : -EIO;

    if (event->info.data_type == PAPI_DATATYPE_FP64) {
        double steps = value.real * FLOAT_STEPS;

        if (fabs(steps) < 0x1p63)
            value.integer = (long long)steps;
        else
            status = -ERANGE;
    }
    /* libsde accepts any name, and gives this for as long as no library provides it. */
    if (value.integer == -1 && jt_after(event->name, "sde:::"))
        status = -ENODATA;
    for (size_t i = 0; i < count; i++) {
        readings[i].value = (uint64_t)value.integer;
        readings[i].status = status;
    }
}

/* PAPI itself stays up: the program may be using it too. */
static void papi_close(struct jtap_probe *probe)
{
    struct papi_event *event = probe->state;
    long long last;

    if (!event)
        return;
    JT_HOLD(&setting_up);
    if (event->running)
        PAPI_stop(event->set, &last);
    if (event->set != PAPI_NULL) {
        PAPI_cleanup_eventset(event->set);
        PAPI_destroy_eventset(&event->set);
    }
    if (event->registered)
        PAPI_unregister_thread();
}

JTAP_SOURCE(papi, .summary = "an event read through PAPI", .timeout_ns = 10 * JT_SECOND,
            .open = papi_open, .read = papi_read, .close = papi_close);
