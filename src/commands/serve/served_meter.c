#include "commands/serve/served_meter.h"

#include "library/base/clock.h"
#include "library/base/error.h"
#include "library/base/hash.h"
#include "library/base/sysroot.h"
#include "library/meter/observer.h"

#include <errno.h>

/* CVE-2020-8694: docs/serve.md says what these two hide, and what they cannot. */
#define PUBLIC_INTERVAL_NS (100 * JT_MILLISECOND)
#define PUBLIC_GRAIN (JT_LIVE_COUNTS_PER_JOULE / 10)

#define SURVEY_INTERVAL_NS (5 * JT_SECOND)
/* A failure after this long without one is a new one, and not the last one over again. */
#define CALM_NS (60 * JT_SECOND)

uint64_t jt_hardware_digest(const char *sysroot)
{
    static const char *const folders[] = {"class/powercap",         "class/hwmon",
                                          "bus/iio/devices",        "bus/pci/drivers/nvidia",
                                          "bus/pci/drivers/amdgpu", "bus/pci/drivers/i915",
                                          "bus/pci/drivers/xe"};
    JT_SCRATCH(arena);
    char online[1024] = "";

    jt_path_text(online, sizeof online, sysroot, "/sys/devices/system/cpu/online");

    uint64_t digest = jt_hash(JT_HASH_START, online, strlen(online) + 1);

    for (size_t i = 0; i < JT_COUNT(folders); i++) {
        char **names;
        int count = jt_path_list(&names, &arena, sysroot, "/sys/%s", folders[i]);

        for (int j = 0; j < count; j++)
            digest = jt_hash(digest, names[j], strlen(names[j]) + 1);
    }
    return digest;
}

/* How many sensors might come back if they were opened again, with privileges. */
static size_t count_ailing(const struct jt_publisher *publisher)
{
    const struct jt_live_description *description = &publisher->table.description;
    size_t count = 0;

    for (size_t i = 0; i < description->entry_count; i++) {
        const struct jt_live_entry *entry = &description->entries[i];

        if (publisher->snapshot->tallies[i].health != JT_SILENT)
            continue;
        /* A meter reconnects by itself, unless it is in /dev. A battery is silent while it charges.
         */
        count += !jt_after(entry->domain, "battery") && entry->model_error == 0 &&
                 (entry->scope != JTAP_SCOPE_OFF_NODE || entry->flags & JT_LIVE_ABSENT ||
                  entry->identity[0] == '/');
    }
    return count;
}

static size_t count_timed_out(const struct jt_live_description *description)
{
    size_t count = 0;

    for (size_t i = 0; i < description->source_count; i++)
        count += description->sources[i].error == ETIMEDOUT ||
                 description->sources[i].error == EHOSTDOWN;
    return count;
}

/* A new meter costs every domain a short gap, so a sensor that stays dead is tried ever less. */
static bool retry_is_due(struct jt_served_meter *served, int64_t now_ns)
{
    size_t count = count_ailing(&served->public) + served->timed_out_count;
    unsigned *retries = &served->plan.retries;

    if (count > served->ailing_count) {
        if (served->worsened_ns && now_ns - served->worsened_ns >= CALM_NS)
            *retries = 0;
        served->worsened_ns = now_ns;
    }
    if (!served->worsened_ns)
        served->worsened_ns = now_ns;
    served->ailing_count = count;
    if (count == 0 || *retries >= JT_MOST_RETRIES ||
        now_ns - served->worsened_ns < JT_SECOND << *retries)
        return false;
    ++*retries;
    return true;
}

static bool hardware_has_changed(struct jt_served_meter *served, int64_t now_ns)
{
    if (now_ns < served->next_survey_ns)
        return false;
    served->next_survey_ns = now_ns + SURVEY_INTERVAL_NS;

    uint64_t seen = served->event_count;

    if (jt_file_read_number(&served->events, &served->event_count) == 0 &&
        served->event_count == seen)
        return false;
    if (jt_hardware_digest(served->plan.sysroot) == served->hardware)
        return false;
    served->plan.retries = 0;
    return true;
}

JT_HOT static void tick(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct jt_served_meter *served = context;

    jt_publisher_tick(&served->public, relays, now_ns);
    if (served->plan.fast)
        jt_publisher_tick(&served->fast, relays, now_ns);
    if (served->ended || !(hardware_has_changed(served, now_ns) || retry_is_due(served, now_ns)))
        return;
    served->ended = true;
    if (served->plan.end)
        served->plan.end();
}

int jt_served_meter_open(struct jt_served_meter *served, const struct jt_serving_plan *plan,
                         struct jtap_meter *meter, uint64_t hardware)
{
    struct jt_publication publication = {
        .place = {.folder = plan->folder, .name = JT_LIVE_PUBLIC},
        .sysroot = plan->sysroot,
        .total = plan->total,
        .epoch = plan->epoch,
        .interval_ns = JT_MAX(plan->interval_ns, PUBLIC_INTERVAL_NS),
        .grain = PUBLIC_GRAIN,
    };

    *served = (struct jt_served_meter){
        .plan = *plan, .meter = meter, .hardware = hardware, .events.fd = -1};

    int status = jt_publisher_open(&served->public, &publication, meter);

    publication.place = (struct jt_live_place){plan->folder, JT_LIVE_FAST, true, plan->fast_group};
    publication.interval_ns = plan->interval_ns;
    publication.grain = 1;
    if (status == 0 && plan->fast)
        status = jt_publisher_open(&served->fast, &publication, meter);
    served->timed_out_count = count_timed_out(&served->public.table.description);
    served->events.path =
        jt_arena_print(&served->public.arena, "%s/sys/kernel/uevent_seqnum", plan->sysroot);
    if (status == 0 && !served->events.path)
        status = jt_fail_memory();
    if (status == 0)
        status = jt_meter_on_tick(meter, tick, served);
    if (status)
        jt_served_meter_close(served);
    return status;
}

void jt_served_meter_close(struct jt_served_meter *served)
{
    jt_meter_on_tick(served->meter, NULL, NULL);
    jt_file_close(&served->events);
    jt_publisher_close(&served->public);
    jt_publisher_close(&served->fast);
}
