#include "commands/serve/station.h"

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
    struct jt_arena arena = {0};
    char online[1024] = "";

    jt_path_text(online, sizeof online, sysroot, "/sys/devices/system/cpu/online");

    uint64_t digest = jt_hash(JT_HASH_START, online, strlen(online) + 1);

    for (size_t i = 0; i < JT_COUNT(folders); i++) {
        char **names;
        int count = jt_path_list(&names, &arena, sysroot, "/sys/%s", folders[i]);

        for (int j = 0; j < count; j++)
            digest = jt_hash(digest, names[j], strlen(names[j]) + 1);
    }
    jt_arena_free(&arena);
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
static bool retry_is_due(struct jt_station *station, int64_t now_ns)
{
    size_t count = count_ailing(&station->public) + station->timed_out_count;
    unsigned *retries = &station->plan.retries;

    if (count > station->ailing_count) {
        if (station->worsened_ns && now_ns - station->worsened_ns >= CALM_NS)
            *retries = 0;
        station->worsened_ns = now_ns;
    }
    if (!station->worsened_ns)
        station->worsened_ns = now_ns;
    station->ailing_count = count;
    if (count == 0 || *retries >= JT_MOST_RETRIES ||
        now_ns - station->worsened_ns < JT_SECOND << *retries)
        return false;
    ++*retries;
    return true;
}

static bool hardware_has_changed(struct jt_station *station, int64_t now_ns)
{
    if (now_ns < station->next_survey_ns)
        return false;
    station->next_survey_ns = now_ns + SURVEY_INTERVAL_NS;

    uint64_t seen = station->event_count;

    if (jt_file_read_number(&station->events, &station->event_count) == 0 &&
        station->event_count == seen)
        return false;
    if (jt_hardware_digest(station->plan.sysroot) == station->hardware)
        return false;
    station->plan.retries = 0;
    return true;
}

static void tick(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct jt_station *station = context;

    jt_publisher_tick(&station->public, relays, now_ns);
    if (station->plan.fast)
        jt_publisher_tick(&station->fast, relays, now_ns);
    if (station->ended || !(hardware_has_changed(station, now_ns) || retry_is_due(station, now_ns)))
        return;
    station->ended = true;
    if (station->plan.end)
        station->plan.end();
}

int jt_station_open(struct jt_station *station, const struct jt_station_plan *plan,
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

    *station =
        (struct jt_station){.plan = *plan, .meter = meter, .hardware = hardware, .events.fd = -1};

    int status = jt_publisher_open(&station->public, &publication, meter);

    publication.place = (struct jt_live_place){plan->folder, JT_LIVE_FAST, true, plan->fast_group};
    publication.interval_ns = plan->interval_ns;
    publication.grain = 1;
    if (status == 0 && plan->fast)
        status = jt_publisher_open(&station->fast, &publication, meter);
    station->timed_out_count = count_timed_out(&station->public.table.description);
    station->events.path =
        jt_arena_print(&station->public.arena, "%s/sys/kernel/uevent_seqnum", plan->sysroot);
    if (status == 0 && !station->events.path)
        status = jt_fail_memory();
    if (status == 0)
        status = jt_meter_on_tick(meter, tick, station);
    if (status)
        jt_station_close(station);
    return status;
}

void jt_station_close(struct jt_station *station)
{
    jt_meter_on_tick(station->meter, NULL, NULL);
    jt_file_close(&station->events);
    jt_publisher_close(&station->public);
    jt_publisher_close(&station->fast);
}
