/* A BMC by Redfish. */
#include "common/bmc_names.h"
#include "redfish/survey.h"

#include <math.h>

#define COUNTER_TRIAL_NS (200 * JT_MILLISECOND)

struct redfish_bmc {
    struct jt_redfish_client client;
    struct jt_gauges gauges;
};

static int bmc_configure(struct jt_remote *remote)
{
    struct redfish_bmc *bmc = remote->state;

    return jt_redfish_configure(&bmc->client, remote);
}

static struct jt_device_input *declare(struct jt_remote *remote, const struct jt_gauge *gauge)
{
    const struct jt_input_spec whole = {.label = gauge->link,
                                        .kind =
                                            gauge->joules > 0 ? JT_INPUT_JOULES : JT_INPUT_WATTS,
                                        .step = gauge->step,
                                        .rated_watts = gauge->rated_watts,
                                        .update_ns = gauge->update_ns,
                                        .window_ns = gauge->window_ns};

    return *gauge->name ? jt_bmc_sensor(remote, gauge->name, whole)
                        : jt_remote_input(remote, &whole);
}

static bool has_watts(const struct jt_gauges *gauges, const char *name)
{
    for (size_t i = 0; i < gauges->count; i++)
        if (gauges->all[i].joules == 0 && jt_equal(gauges->all[i].name, name))
            return true;
    return false;
}

/* A counter misses no peak, but one that is rarely updated is worse than samples of power. */
static void declare_counters(struct jt_remote *remote, struct redfish_bmc *bmc)
{
    struct timespec pause = jt_timespec(COUNTER_TRIAL_NS);

    for (size_t i = 0; i < bmc->gauges.count; i++) {
        struct jt_gauge *gauge = &bmc->gauges.all[i];
        json_auto_t *resource = NULL;

        if (gauge->joules == 0)
            continue;

        bool has_rival = has_watts(&bmc->gauges, gauge->name);

        if (has_rival) {
            nanosleep(&pause, NULL);
            pause = jt_timespec(0);
            jt_redfish_get(&bmc->client, gauge->link, &resource);
        }
        if (!has_rival || jt_redfish_reading(resource, gauge->place) > gauge->first)
            gauge->input = declare(remote, gauge);
    }
}

static int bmc_connect(struct jt_remote *remote)
{
    struct redfish_bmc *bmc = remote->state;

    return jt_redfish_open(&bmc->client);
}

static int bmc_survey(struct jt_remote *remote)
{
    struct redfish_bmc *bmc = remote->state;
    int status = jt_redfish_survey(&bmc->gauges, &bmc->client, remote->url.raw_path);

    if (status < 0)
        return status;
    if (bmc->gauges.all->may_be_whole && !jt_remote_is_listed(remote, bmc->gauges.all->name))
        *bmc->gauges.all->name = '\0';
    declare_counters(remote, bmc);
    /* A name that a counter has taken gives no input for watts. */
    for (size_t i = 0; i < bmc->gauges.count; i++)
        if (bmc->gauges.all[i].joules == 0)
            bmc->gauges.all[i].input = declare(remote, &bmc->gauges.all[i]);
    return 0;
}

static double value_of(const struct jt_gauge *gauge, json_t *resource)
{
    double value = jt_redfish_reading(resource, gauge->place);

    if (gauge->supplies && jt_redfish_supplies(resource, &value) < gauge->supplies)
        return NAN;
    if (value == 0 && (gauge->joules > 0 || !*gauge->name))
        return NAN;
    return gauge->joules > 0 ? value * gauge->joules : value;
}

static int bmc_sample(struct jt_remote *remote)
{
    struct redfish_bmc *bmc = remote->state;
    json_auto_t *resource = NULL;
    const char *fetched = "";
    int status = 0;

    for (size_t i = 0; i < bmc->gauges.count && status == 0; i++) {
        const struct jt_gauge *gauge = &bmc->gauges.all[i];

        if (!gauge->input)
            continue;
        if (!jt_equal(gauge->link, fetched)) {
            json_decref(resource);
            fetched = gauge->link;
            status = jt_redfish_get(&bmc->client, fetched, &resource);
        }
        if (status != JT_BUSY)
            jt_remote_report(gauge->input, value_of(gauge, resource));
        if (status == -ENOENT) /* a part that is powered off; the others may be well */
            status = 0;
    }
    return status;
}

static void bmc_disconnect(struct jt_remote *remote)
{
    struct redfish_bmc *bmc = remote->state;

    jt_redfish_close(&bmc->client);
}

JT_METER(redfish, "A BMC by Redfish", .transports = "https+http",
         .options = "password-file+ca+pin+verify", .example = "redfish://USER@HOST",
         .state_size = sizeof(struct redfish_bmc), .period_ns = JT_SECOND,
         .shortest_period_ns = 100 * JT_MILLISECOND, .timeout_ns = 10 * JT_SECOND, .is_node = true,
         .configure = bmc_configure, .connect = bmc_connect, .survey = bmc_survey,
         .sample = bmc_sample, .disconnect = bmc_disconnect);
