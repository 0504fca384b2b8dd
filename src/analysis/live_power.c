#include "analysis/live_power.h"

#define DISTINCT_NS (20 * JT_MILLISECOND)

enum {
    BINS = 2048
};

static void take_steps(struct jt_live_power *live)
{
    for (struct jt_step step; jt_power_take(&live->power, &step);) {
        double joules = jt_domain_joules(&live->power.tree->total, step.joules);

        jt_timeline_add(&live->timeline, step.from_ns - live->start_ns, step.to_ns - live->start_ns,
                        &joules);
    }
}

static void observe(void *context, const struct jt_batch *batch)
{
    struct jt_live_power *live = context;

    jt_power_read(&live->power, batch->relays);
    if (batch->after_ns > live->power.to_ns)
        jt_power_add_step(&live->power, batch->after_ns);
    take_steps(live);
    if (batch->after_ns - live->counted_ns >= DISTINCT_NS) {
        live->counted_ns = batch->after_ns;
        live->readings++;
    }
}

static void look_first(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct jt_live_power *live = context;

    observe(live, &(struct jt_batch){.after_ns = now_ns, .relays = relays});
}

void jt_live_power_start(struct jt_live_power *live, struct jtap_meter *meter,
                         struct jt_arena *arena)
{
    const struct jt_tree *tree = jt_meter_tree(meter);

    *live = (struct jt_live_power){.start_ns = jt_now(jt_meter_clock(meter)),
                                   .start_unix_ns = jt_clock_read(CLOCK_REALTIME),
                                   .blur_ns = jt_power_blur_ns(tree, jt_meter_interval_ns(meter))};
    if (!jt_power_init(&live->power, tree, live->start_ns, arena) ||
        !jt_timeline_init(&live->timeline, arena, &(struct jt_strand){0}, 1, BINS))
        return;
    live->meter = meter;
    live->observer = (struct jt_observer){.observe = observe, .context = live};
    jt_meter_look(meter, look_first, live);
    jt_meter_observe(meter, &live->observer);
}

void jt_live_power_stop(struct jt_live_power *live)
{
    if (!live->meter)
        return;
    jt_meter_unobserve(live->meter, &live->observer);
    live->meter = NULL;
    jt_power_finish(&live->power);
    take_steps(live);
    jt_power_free(&live->power);
}

struct billing {
    const struct jt_live_power *live;
    const struct jt_rates *rates;
    const struct jt_summary *run;
    struct jt_arena *arena;
    const struct jt_bill *bill;
};

/* Readings begin before the run, and go on after it while a slow sensor's update is awaited. */
static void make_bill(void *context, const struct jt_relay *relays, int64_t now_ns)
{
    struct billing *billing = context;
    const struct jt_live_power *live = billing->live;
    int64_t from_ns = JT_MAX(billing->run->begin_ns - live->start_ns, 0);
    int64_t to_ns = from_ns + (int64_t)(billing->run->seconds * 1e9);
    int64_t known_ns = live->timeline.axis.length_ns;
    int64_t unknown_ns = live->meter ? JT_MAX(to_ns - known_ns, 0) : 0;
    struct jt_consumption usage = {
        live->start_unix_ns, {from_ns, to_ns}, &live->timeline, live->blur_ns + unknown_ns, false};

    (void)relays, (void)now_ns;
    billing->bill = jt_bill_for(billing->arena, billing->rates, &billing->run->total.energy,
                                known_ns ? usage : jt_usage_until_now(billing->run->seconds));
}

const struct jt_bill *jt_live_bill(struct jt_live_power *live, const struct jt_rates *rates,
                                   const struct jt_summary *run, struct jt_arena *arena)
{
    struct billing billing = {live, rates, run, arena, NULL};

    if (live->meter)
        jt_meter_look(live->meter, make_bill, &billing);
    else
        make_bill(&billing, NULL, 0);
    return billing.bill;
}
