/* A meter's life, and what it tells about itself. */
#include "config.h"
#include "library/base/error.h"
#include "library/meter/collector.h"
#include "library/meter/discovery.h"
#include "library/meter/feeds.h"
#include "library/meter/gpu_watch.h"
#include "library/meter/lock.h"
#include "library/meter/settings.h"
#include "library/meter/sharing.h"

#include <errno.h>

const char *jtap_version(void)
{
    return JT_VERSION;
}

struct jtap_meter *jt_meter_open(const struct jt_meter_config *config)
{
    struct jtap_meter *meter = jt_meter_new();

    if (!meter) {
        jt_fail_memory();
        return NULL;
    }
    meter->collector.run = jt_collector_run;
    meter->clock = config->clock;
    meter->clock_offset_ns = jt_clock_offset(meter->clock);

    int status = jt_settings_resolve(&meter->settings, &meter->arena, config);

    if (status == 0)
        status = jt_discover(meter, config->sources);
    if (status == 0) {
        jt_gpu_choices_note(meter);
        jt_sharing_join(meter);
        status = jt_feeds_call_witnesses(meter);
    }
    jt_meter_leave(meter);
    if (status == 0)
        return meter;
    jtap_meter_close(meter);
    errno = -status;
    return NULL;
}

bool jt_meter_has_urls(const struct jtap_meter *meter)
{
    return meter->settings.url_count > 0;
}

/* A caller built against a newer header may pass more fields, as long as it left them zero. */
static int copy_options(struct jtap_options *to, const struct jtap_options *from)
{
    if (from->size < sizeof from->size)
        return jt_fail(-EINVAL, "set options.size to sizeof(struct jtap_options)");
    for (size_t i = sizeof *to; i < from->size; i++)
        if (((const char *)from)[i])
            return jt_fail(-E2BIG, "the options need a newer jouletap than " JT_VERSION);
    jt_copy_sized(to, sizeof *to, from, from->size);
    return 0;
}

struct jtap_meter *jtap_meter_open(const struct jtap_options *options)
{
    struct jt_meter_config config = {0};

    return options && copy_options(&config.options, options) ? NULL : jt_meter_open(&config);
}

static void stop(struct jtap_meter *meter)
{
    jt_collector_stop(meter);
    jt_sharing_leave(meter);
}

void jtap_meter_close(struct jtap_meter *meter)
{
    /* An inherited meter may have been copied in mid-change, so it is left as it is. */
    if (meter && !jt_meter_is_inherited(meter))
        jt_meter_disown(meter, stop);
}

const struct jtap_source_info *jtap_meter_source(struct jtap_meter *meter, size_t index)
{
    if (jt_meter_enter(meter))
        return NULL;

    struct jt_source *source = index < meter->source_count ? meter->sources[index] : NULL;

    if (source)
        jt_discover_rest(source);
    jt_meter_leave(meter);
    return source ? &source->info : NULL;
}

const struct jtap_domain_info *jtap_meter_domain(struct jtap_meter *meter, size_t index)
{
    if (jt_meter_enter(meter))
        return NULL;
    jt_meter_leave(meter);
    return index < meter->tree.domain_count ? &meter->tree.domains[index].info : NULL;
}

const struct jtap_domain_info *jtap_meter_basis(struct jtap_meter *meter)
{
    if (jt_meter_enter(meter))
        return NULL;
    jt_meter_leave(meter);
    return &meter->tree.total.info;
}
