#include "rig.h"

#include "library/meter/observer.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Threads have made-up ids, from this on. */
#define FIRST_ID 5000000

static struct {
    struct sim_machine *machine;
    int count;
    struct rig_thread {
        int pid;
        double cpus, ran_ns;
        bool queues; /* whenever it does not run */
        double queued_ns;
        int64_t at_ns;
    } threads[4 * JT_THREADS_MAX];
} kernel;

static double ran_ns(const struct rig_thread *thread)
{
    return thread->ran_ns + thread->cpus * (double)(sim_now(kernel.machine) - thread->at_ns);
}

static double queued_ns(const struct rig_thread *thread)
{
    return thread->queued_ns +
           thread->queues * (1 - thread->cpus) * (double)(sim_now(kernel.machine) - thread->at_ns);
}

struct jt_cpu_spent rig_cpu_time(int pid, int tid)
{
    struct jt_cpu_spent times = {0};

    for (int i = 0; i < kernel.count; i++) {
        if (tid ? tid == FIRST_ID + i : pid == kernel.threads[i].pid)
            times.ran_ns += (int64_t)ran_ns(&kernel.threads[i]);
        if ((tid ? tid : pid) == FIRST_ID + i)
            times.queued_ns = (int64_t)queued_ns(&kernel.threads[i]);
    }
    return times;
}

void rig_busy(struct rig *rig, const struct jt_marker *marker, double cpus)
{
    struct rig_thread *thread = &kernel.threads[marker->slot->tid - FIRST_ID];

    *thread = (struct rig_thread){
        thread->pid, cpus, ran_ns(thread), false, queued_ns(thread), sim_now(rig->machine)};
}

void rig_starved(struct rig *rig, const struct jt_marker *marker, double cpus)
{
    rig_busy(rig, marker, cpus);
    kernel.threads[marker->slot->tid - FIRST_ID].queues = true;
}

struct rig *rig_new(uint64_t seed)
{
    struct sim_machine *machine = sim_machine_new(seed);
    struct rig *rig = sim_alloc(machine, sizeof *rig);

    rig->machine = kernel.machine = machine;
    kernel.count = 0;
    rig->cpu = sim_part_new(machine, "cpu", 100);
    return rig;
}

void rig_add_counter(struct rig *rig, int64_t period_ns)
{
    rig->sensor = sim_sensor_new(
        rig->machine,
        &(struct sim_sensor_spec){.parts = {rig->cpu}, .period_ns = period_ns, .unit = 61e-6});
    sim_channel(rig->machine, rig->sensor,
                &(struct jtap_channel_spec){.domain = "cpu/0", .min_watts = 1});
}

static void take_name(void *context, uint32_t region, const struct jt_region_name *name)
{
    jt_ledger_name(((struct rig *)context)->ledger, region, name);
}

static void take_charge(void *context, const struct jt_charge *charge)
{
    jt_ledger_charge(((struct rig *)context)->ledger, charge);
}

static void take_event(void *context, const struct jt_trace_event *event)
{
    struct rig *rig = context;

    if ((rig->event_count & (rig->event_count - 1)) == 0)
        rig->events = reallocarray(rig->events, 2 * rig->event_count + 1, sizeof *event);
    assert_non_null(rig->events);
    rig->events[rig->event_count++] = *event;
}

static void take_trouble(void *context, unsigned kind, uint64_t count, const char *example)
{
    jt_ledger_trouble(((struct rig *)context)->ledger, kind, count, example);
}

void rig_start(struct rig *rig, double interval_seconds, bool trace)
{
    const struct jt_marking_config config = {
        .segment_path = rig->path,
        .trace = trace,
        .sink = {rig, take_name, take_charge, take_event, take_trouble},
        .cpu_clock = rig->knows_cpu_time ? rig_cpu_time : NULL};

    rig->segment = jt_segment_create(rig->path);
    assert_true(rig->segment >= 0);
    rig->meter =
        open_meter(rig->machine, &(struct jtap_options){.interval_seconds = interval_seconds});
    rig->span = jtap_span_begin(rig->meter);
    rig->ledger = jt_ledger_new(jt_meter_tree(rig->meter));
    rig->marking = jt_marking_start(rig->meter, &config);
    assert_non_null(rig->marking);
    rig->main = rig_process(rig);
}

void rig_finish(struct rig *rig)
{
    assert_int_equal(jt_span_finish(rig->span), 0);
    rig->total = *jtap_span_total(rig->span);
    jt_marking_finish(rig->marking, sim_now(rig->machine));
    jt_ledger_fit(rig->ledger, jt_marking_fits(rig->marking), jt_span_stretch(rig->span), NULL,
                  NULL);
    assert_int_equal(jt_ledger_close(rig->ledger, jt_span_stretch(rig->span), &rig->regions), 0);

    double joules = rig->regions.outside.total.energy.joules;

    for (size_t i = 0; i < rig->regions.count; i++)
        joules += rig->regions.list[i].total.self_joules;
    if (rig->regions.count && !isnan(rig->total.joules))
        assert_near(joules, rig->total.joules, 1e-9 * rig->total.joules);
}

void rig_free(struct rig *rig)
{
    jt_marking_free(rig->marking);
    for (size_t i = 0; i < rig->marker_count; i++)
        free(rig->markers[i]);
    for (size_t i = 0; i < rig->process_count; i++)
        if (rig->processes[i])
            jt_marking_process_close(rig->processes[i]);
    free(rig->events);
    jt_ledger_free(rig->ledger);
    jtap_span_free(rig->span);
    close(rig->segment);
    sim_machine_free(rig->machine);
}

static struct jt_marker *keep(struct rig *rig, struct jt_marker *marker,
                              const struct jt_marker *peer)
{
    if (marker && rig->knows_cpu_time) {
        marker->slot->tid = FIRST_ID + kernel.count;
        marker->slot->pid = peer ? peer->slot->pid : marker->slot->tid;
        kernel.threads[kernel.count++] = (struct rig_thread){.pid = marker->slot->pid};
    }
    assert_true(rig->marker_count < MOST_MARKERS);
    return rig->markers[rig->marker_count++] = marker;
}

struct jt_marker *rig_process(struct rig *rig)
{
    struct jt_marking_process *process = jt_marking_process_open(rig->path, NULL);

    assert_non_null(process);
    assert_true(rig->process_count < MOST_PROCESSES);
    rig->processes[rig->process_count++] = process;
    return keep(rig, jt_marker_new(process, true), NULL);
}

struct jt_marker *rig_thread(struct rig *rig, const struct jt_marker *peer)
{
    return keep(rig, jt_marker_new(peer->process, false), peer);
}

void rig_exit_thread(struct rig *rig, struct jt_marker *marker)
{
    for (size_t i = 0; i < rig->marker_count; i++)
        if (rig->markers[i] == marker)
            rig->markers[i] = rig->markers[--rig->marker_count];
    jt_marker_retire(marker, sim_now(rig->machine));
}

void rig_kill(struct rig *rig, const struct jt_marker *marker)
{
    for (size_t i = 0; i < rig->process_count; i++)
        if (rig->processes[i] == marker->process)
            rig->processes[i] = NULL;
    jt_marking_process_close(marker->process);
}

void rig_begin(struct rig *rig, struct jt_marker *marker, const char *name)
{
    jt_marker_begin(marker, name, sim_now(rig->machine));
}

void rig_end(struct rig *rig, struct jt_marker *marker, const char *name)
{
    jt_marker_end(marker, name, sim_now(rig->machine));
}

void rig_pass(struct rig *rig, double seconds)
{
    uint32_t count = jt_event_peek(&rig->main->tables->bell);
    double asleep = count == rig->heard ? 0 : sim_random(rig->machine, 0, rig->latest_wake_seconds);

    sim_stall(rig->machine, JT_MIN(asleep, seconds));
    if (asleep >= seconds)
        return;
    rig->heard = count;
    sim_run(rig->machine, seconds - asleep);
}

void rig_call(struct rig *rig, const char *name, double seconds, double watts)
{
    rig_begin(rig, rig->main, name);
    sim_part_set_watts(rig->cpu, watts);
    rig_pass(rig, seconds);
    rig_end(rig, rig->main, name);
}

const struct jt_region_result *rig_region(const struct rig *rig, const char *path)
{
    for (size_t i = 0; i < rig->regions.count; i++)
        if (jt_equal(rig->regions.list[i].path, path))
            return &rig->regions.list[i];
    fail_msg("no region '%s' in: %s", path, rig_paths(rig));
    return NULL;
}

static char text[4096];

static void append(const char *separator, const char *item)
{
    size_t length = strlen(text);

    snprintf(text + length, sizeof text - length, "%s%s", length ? separator : "", item);
}

const char *rig_paths(const struct rig *rig)
{
    *text = '\0';
    for (size_t i = 0; i < rig->regions.count; i++)
        append(" ", rig->regions.list[i].path);
    return text;
}

const char *rig_warnings(const struct rig *rig)
{
    *text = '\0';
    for (size_t i = 0; i < rig->regions.warning_count; i++)
        append("\n", rig->regions.warnings[i]);
    return text;
}
