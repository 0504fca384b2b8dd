/* The work of one background reading, without the timer: the virtual clock lets us call it. */
#include "bench.h"

enum {
    ROUNDS = 100001
};

static const double INTERVAL_SECONDS = 0.1;

struct ticker {
    struct rig *rig;
    struct jtap_meter *meter;
};

static double time_tick(void *context)
{
    struct ticker *ticker = context;

    sim_stall(ticker->rig->machine, INTERVAL_SECONDS);

    int64_t start = jt_now(NULL);

    jt_meter_tick(ticker->meter);
    return microseconds_since(start);
}

static double time_preads(void *context)
{
    struct ticker *ticker = context;

    sim_stall(ticker->rig->machine, INTERVAL_SECONDS);

    int64_t start = jt_now(NULL);

    rig_read_files(ticker->rig);
    return microseconds_since(start);
}

static size_t count_domains_with_a_channel(struct jtap_meter *meter)
{
    const struct jtap_domain_info *domain;
    size_t count = 0;

    for (size_t i = 0; (domain = jtap_meter_domain(meter, i)); i++)
        count += domain->channel != NULL;
    return count;
}

static void compare_ticks(const char *machine, const char *title)
{
    struct ticker ticker = {.rig = rig_new(machine)};
    struct rig *rig = ticker.rig;
    double us[2];

    ticker.meter =
        sim_meter(rig->machine, &(struct jtap_options){.interval_seconds = INTERVAL_SECONDS});

    struct jtap_span *span = jtap_span_begin(ticker.meter);

    if (!span)
        die(machine, jtap_last_error());
    rig_find_files(rig, time_tick, &ticker);
    interleave((sampler *const[]){time_tick, time_preads}, 2, &ticker, ROUNDS, us);
    require_measured(span);
    jtap_span_free(span);
    ROW(sim_path(rig->machine, "Files read, on %s", title), "", (double)rig->file_count,
        .floor = {(double)count_domains_with_a_channel(ticker.meter), "domains"},
        .target = AT_MOST(1, FLOOR));
    ROW(sim_path(rig->machine, "A background reading, on %s", title), "µs", us[0],
        .floor = {us[1], "their preads"}, .target = AT_MOST(1.1, FLOOR));
}

void bench_tick(void)
{
    compare_ticks(SIX_ZONES, "six zones");
    compare_ticks("power9", "POWER9");
}
