#include "commands/common/limits/lease.h"

#include "commands/common/limits/connection.h"
#include "commands/common/limits/job_devices.h"
#include "library/base/error.h"
#include "library/base/text.h"
#include "library/limits/journal.h"
#include "library/meter/observer.h"
#include "output/destination.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

const struct jt_option jt_limit_option = {"--limit", NULL, "NAME=VALUE",
                                          "Such as gpu=250W or cpu-clock=2.2GHz; may be repeated"};

struct jt_lease {
    struct jt_arena arena;
    struct jtap_meter *meter;
    struct jt_guardian_line line; /* connected when it is first needed */
    struct jt_guardian_answer by_kind[JT_LIMIT_KINDS];
    bool holds; /* some limit may be in force */
};

int jt_call_limits(struct jt_call *call, struct jt_limit **limits, size_t *count)
{
    const char **texts = jt_call_options(call, &jt_limit_option, count);
    int status = 0;

    *limits = jt_arena_alloc(&call->arena, (*count + 1) * sizeof **limits);
    if (!texts || !*limits)
        return jt_fail_memory();
    for (size_t i = 0; status == 0 && i < *count; i++)
        status = jt_limit_parse(&(*limits)[i], texts[i]);
    return status < 0 ? jt_call_misused(call, status) : 0;
}

static int ask(struct jt_lease *lease, const char *request, struct jt_guardian_answer *answer)
{
    int status = lease->line.socket >= 0 ? 0
                                         : jt_guardian_connect(&lease->line, &lease->arena,
                                                               jt_meter_sysroot(lease->meter));

    return status < 0 ? status : jt_guardian_ask(&lease->line, request, answer);
}

static bool has_orphans(const char *root)
{
    struct jt_arena arena = {0};
    struct jt_journal *journals;
    size_t count = jt_journals_read(&journals, &arena, root);
    bool found = false;

    for (size_t i = 0; i < count; i++)
        found |= jt_journal_is_orphaned(&arena, root, &journals[i]);
    jt_arena_free(&arena);
    return found;
}

int jt_lease_open(struct jt_lease **opened, struct jtap_meter *meter)
{
    struct jt_lease *lease = *opened = calloc(1, sizeof *lease);
    struct jt_guardian_answer answer = {0};

    if (!lease) {
        jt_fail_memory();
        return -ENOMEM;
    }
    lease->meter = meter;
    lease->line.socket = -1;
    if (!has_orphans(jt_meter_sysroot(meter)))
        return 0;

    int status = ask(lease, JT_REQUEST_RECOVER, &answer);

    if (status == 0 && *answer.text)
        status = jt_fail(-EOWNERDEAD, "%s", answer.text);
    /* Only a limit for the same device has to wait for that. */
    if (status < 0)
        jt_report_failure();
    jt_guardian_hang_up(&lease->line);
    return 0;
}

static bool is_busy(const struct jt_guardian_answer *kind)
{
    for (size_t i = 0; i < kind->count; i++)
        if (kind->controls[i].busy && !kind->controls[i].others)
            return true;
    return false;
}

/* Kind by kind, so that a limit on the CPUs neither starts NVML nor wakes a GPU. */
static int learn(struct jt_lease *lease, enum jt_limit_kind which)
{
    struct jt_guardian_answer *kind = &lease->by_kind[which];
    int64_t until_ns = jt_now(NULL) + JT_LEASE_PATIENCE_NS;

    while (!kind->text) {
        int status = ask(lease, jt_limit_kind_name(which), kind);

        if (status < 0) {
            *kind = (struct jt_guardian_answer){0};
            return status;
        }
        jt_mark_others_devices(kind->controls, kind->count, lease->meter);
        if (is_busy(kind) && jt_now(NULL) < until_ns) {
            kind->text = NULL;
            nanosleep(&(struct timespec){.tv_nsec = 50 * JT_MILLISECOND}, NULL);
        }
    }
    return 0;
}

int jt_lease_controls(struct jt_lease *lease, const struct jt_control **controls, size_t *count)
{
    struct jt_control *all = NULL;
    int status = 0;

    *count = 0;
    for (enum jt_limit_kind kind = JT_LIMIT_CPU; status == 0 && kind < JT_LIMIT_KINDS; kind++) {
        status = learn(lease, kind);
        for (size_t i = 0; i < lease->by_kind[kind].count; i++)
            JT_APPEND(&lease->arena, all, *count, lease->by_kind[kind].controls[i]);
    }
    *controls = all;
    return lease->arena.exhausted ? jt_fail_memory() : status;
}

static bool applies(struct jt_limit limit, const struct jt_control *control)
{
    return limit.kind == control->found.kind &&
           (limit.device == JT_EACH_DEVICE ? !control->others
                                           : limit.device == control->found.device);
}

static int refuse_device(struct jt_lease *lease, struct jt_limit limit)
{
    const struct jt_guardian_answer *kind = &lease->by_kind[limit.kind];
    const char *text = jt_limit_text(&lease->arena, limit);

    if (kind->count > 0 && limit.device == JT_EACH_DEVICE)
        return jt_fail(-ENODEV,
                       "cannot set %s: no such device is known to be this job's; name one, as %s",
                       text, jt_limit_name(&lease->arena, kind->controls->found));
    return jt_fail(-ENODEV,
                   "cannot set %s: this machine has no such limit; 'jouletap limits' shows those "
                   "that it has",
                   text);
}

/* The last that names the device, or else the last for each. */
static const struct jt_limit *choose(const struct jt_limit *limits, size_t count,
                                     const struct jt_control *control)
{
    const struct jt_limit *chosen = NULL;

    for (const struct jt_limit *limit = limits; limit < limits + count; limit++)
        if (applies(*limit, control) &&
            (!chosen || chosen->device == JT_EACH_DEVICE || limit->device != JT_EACH_DEVICE))
            chosen = limit;
    return chosen;
}

/* Checks what `limits[index]` comes to on each of its devices, or with `sets`, sets that. */
static int visit(struct jt_lease *lease, const struct jt_limit *limits, size_t count, size_t index,
                 bool sets)
{
    const struct jt_guardian_answer *kind = &lease->by_kind[limits[index].kind];
    int status = learn(lease, limits[index].kind);
    bool applied = false;

    for (size_t i = 0; status == 0 && i < kind->count; i++) {
        const struct jt_control *control = &kind->controls[i];
        struct jt_limit own = {control->found.kind, control->found.device, limits[index].value};
        struct jt_guardian_answer answer;

        applied |= applies(limits[index], control);
        if (choose(limits, count, control) != &limits[index])
            continue;
        status = jt_control_admit(control, &own);
        lease->holds |= sets;
        if (status == 0 && sets)
            status = jt_guardian_ask(&lease->line, jt_limit_text(&lease->arena, own), &answer);
    }
    return status < 0 || applied ? status : refuse_device(lease, limits[index]);
}

int jt_lease_check(struct jt_lease *lease, const struct jt_limit *limits, size_t count)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < count; i++)
        status = visit(lease, limits, count, i, false);
    return status;
}

/* If the guardian has died, another does it from the journal. */
static int restore(struct jt_lease *lease)
{
    struct jt_guardian_answer answer;
    int status = lease->holds ? jt_guardian_ask(&lease->line, JT_REQUEST_RELEASE, &answer) : 0;

    if (status == -EPIPE)
        status = ask(lease, JT_REQUEST_RECOVER, &answer);
    lease->holds = status < 0;
    return status;
}

int jt_lease_set(struct jt_lease *lease, const struct jt_limit *limits, size_t count)
{
    int status = restore(lease);

    if (status == 0)
        status = jt_lease_check(lease, limits, count);
    for (size_t i = 0; status == 0 && i < count; i++)
        status = visit(lease, limits, count, i, true);
    if (status == 0)
        return 0;

    const char *why = jt_text(&lease->arena, "%s", jtap_last_error());

    restore(lease); /* jt_lease_release() tries again, and tells if it cannot */
    return jt_fail(status, "%s", why);
}

int jt_lease_release(struct jt_lease *lease)
{
    if (!lease)
        return 0;

    int status = restore(lease);

    jt_guardian_hang_up(&lease->line);
    jt_arena_free(&lease->arena);
    free(lease);
    return status;
}

void jt_lease_abandon(struct jt_lease *lease)
{
    char why[512];
    int error = errno;

    snprintf(why, sizeof why, "%s", jtap_last_error());
    if (jt_lease_release(lease) < 0)
        jt_report_failure();
    jt_fail(-error, "%s", why);
}

int jt_call_lease(struct jt_call *call, struct jtap_meter *meter, struct jt_lease **lease)
{
    struct jt_limit *limits;
    size_t count;
    int status = jt_call_limits(call, &limits, &count);

    if (status == 0)
        status = jt_lease_open(lease, meter);
    return status < 0 ? status : jt_lease_set(*lease, limits, count);
}
