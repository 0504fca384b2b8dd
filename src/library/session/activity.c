#include "library/session/activity.h"

#include <math.h>

enum {
    IDLE_STATES = 3
};

/* The first ones are not this machine's work. Guests are part of `user` and `nice`. */
static const char *const cpu_states[] = {
    "procstat:cpu.idle", "procstat:cpu.iowait", "procstat:cpu.steal", "procstat:cpu.user",
    "procstat:cpu.nice", "procstat:cpu.system", "procstat:cpu.irq",   "procstat:cpu.softirq"};
static const char *const memory_sizes[] = {"meminfo:MemTotal", "meminfo:MemAvailable"};

void jt_activity_begin(struct jt_activity_watch *activity, struct jtap_meter *meter)
{
    *activity = (struct jt_activity_watch){
        .cpu = jt_watch_begin_idle(meter, cpu_states, JT_COUNT(cpu_states)),
        .memory = jt_watch_begin_idle(meter, memory_sizes, JT_COUNT(memory_sizes)),
    };
}

static struct jt_series gauge(const char *name, const char *label, const char *unit)
{
    return (struct jt_series){{.name = name, .label = label, .unit = unit, .kind = JTAP_KIND_GAUGE},
                              .activity = true};
}

size_t jt_activity_series(const struct jt_activity_watch *activity, struct jt_series *series)
{
    size_t count = 0;

    if (activity->cpu)
        series[count++] = gauge(JT_SERIES_CPU_BUSY, "CPU utilisation of the machine", "%");
    if (activity->memory)
        series[count++] = gauge(JT_SERIES_MEMORY_USED, "Memory in use on the machine", "B");
    return count;
}

static double busy_percent(struct jt_activity_watch *activity)
{
    double seconds[JT_COUNT(cpu_states)], idle = 0, all = 0;

    jt_watch_peek(activity->cpu, seconds);
    for (size_t i = 0; i < JT_COUNT(seconds); i++) {
        idle += i < IDLE_STATES ? seconds[i] : 0;
        all += seconds[i];
    }
    if (!(all > activity->all_seconds))
        return NAN;

    double busy = 1 - (idle - activity->idle_seconds) / (all - activity->all_seconds);

    activity->idle_seconds = idle;
    activity->all_seconds = all;
    return 100 * JT_MAX(0, JT_MIN(busy, 1));
}

void jt_activity_read(struct jt_activity_watch *activity, double *values)
{
    double sizes[JT_COUNT(memory_sizes)];

    if (activity->cpu)
        *values++ = busy_percent(activity);
    if (activity->memory) {
        jt_watch_peek(activity->memory, sizes);
        *values = sizes[0] - sizes[1];
    }
}

void jt_activity_free(struct jt_activity_watch *activity)
{
    jt_watch_free(activity->cpu);
    jt_watch_free(activity->memory);
}
