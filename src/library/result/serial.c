#include "library/result/serial.h"

#include "library/model/charge.h"
#include "library/record/plain.h"
#include "library/record/profile.h"
#include "library/result/sum.h"

#include <limits.h>

enum {
    LAYOUT = 5, /* raise it with any change here, so that releases never misread each other */
    MOST_ITEMS = 65536,
};

/* Far beyond any run. Sums of such figures stay finite, and their seconds fit an integer. */
#define MOST_JOULES 1e30
#define MOST_SECONDS 1e12

/* NaN, which is unknown, passes both of these. */
static void require_joules(struct jt_wire *wire, double joules)
{
    jt_wire_require(wire, !(fabs(joules) > MOST_JOULES));
}

static void wire_seconds(struct jt_wire *wire, double *seconds)
{
    jt_wire_double(wire, seconds);
    jt_wire_require(wire, !(fabs(*seconds) > MOST_SECONDS));
}

static void wire_energy(struct jt_wire *wire, struct jtap_energy *energy)
{
    jt_wire_energy(wire, energy);
    jt_wire_double(wire, &energy->skew);
    require_joules(wire, energy->joules);
    jt_wire_require(wire, !(fabs(energy->seconds) > MOST_SECONDS));
}

static void wire_domain(struct jt_wire *wire, struct jt_domain_result *domain)
{
    jt_wire_domain_info(wire, &domain->info);
    wire_energy(wire, &domain->energy);
    jt_wire_optional_text(wire, &domain->energy.channel);
}

static void wire_channel(struct jt_wire *wire, struct jt_channel_result *channel)
{
    jt_wire_channel_info(wire, &channel->info);
    jt_wire_channel_figures(wire, channel);
    jt_wire_double(wire, &channel->energy.skew);
}

static void wire_part(struct jt_wire *wire, struct jt_region_energy *part)
{
    double *own[] = {&part->self_joules, &part->self_plus_minus, &part->self_skew};

    wire_energy(wire, &part->energy);
    jt_wire_doubles(wire, own, JT_COUNT(own));
    require_joules(wire, part->self_joules);
}

static void wire_region(struct jt_wire *wire, struct jt_region_result *region, size_t domain_count)
{
    size_t part_count = domain_count;

    jt_wire_text(wire, &region->name);
    jt_wire_text(wire, &region->path);
    jt_wire_optional_text(wire, &region->unit);
    JT_WIRE_FIELD(wire, region->number, UINT32_MAX);
    JT_WIRE_FIELD(wire, region->depth, JT_DEPTH_MAX);
    jt_wire_u64(wire, &region->calls);
    wire_seconds(wire, &region->seconds);
    wire_seconds(wire, &region->thread_seconds);
    jt_wire_double(wire, &region->work);
    wire_part(wire, &region->total);
    JT_WIRE_ARRAY(wire, region->domains, part_count, domain_count);
    jt_wire_require(wire, part_count == domain_count);
    for (size_t i = 0; i < part_count; i++)
        wire_part(wire, &region->domains[i]);
}

static void wire_regions(struct jt_wire *wire, struct jt_regions *regions, size_t domain_count)
{
    JT_WIRE_ARRAY(wire, regions->list, regions->count, MOST_ITEMS);
    for (size_t i = 0; i < regions->count; i++) {
        wire_region(wire, &regions->list[i], domain_count);
        jt_wire_require(wire, regions->list[i].depth <= (i ? regions->list[i - 1].depth + 1 : 0));
    }
    if (regions->count > 0)
        wire_region(wire, &regions->outside, domain_count);
    JT_WIRE_ARRAY(wire, regions->warnings, regions->warning_count, MOST_ITEMS);
    for (size_t i = 0; i < regions->warning_count; i++)
        jt_wire_text(wire, &regions->warnings[i]);
}

static void wire_profile(struct jt_wire *wire, const struct jt_profile **profile)
{
    if (!jt_wire_number(wire, *profile != NULL, true))
        return;
    if (jt_wire_reads(wire))
        *profile = jt_arena_alloc(wire->arena, sizeof **profile);
    if (jt_wire_require(wire, *profile))
        jt_wire_profile(wire, (struct jt_profile *)*profile);
}

static void wire_figures(struct jt_wire *wire, struct jt_summary *summary)
{
    wire_seconds(wire, &summary->seconds);
    jt_wire_require(wire, summary->seconds >= 0);
    JT_WIRE_FIELD(wire, summary->began_unix_ns, INT64_MAX);
    jt_wire_optional_text(wire, &summary->model);
    wire_domain(wire, &summary->total);
    JT_WIRE_ARRAY(wire, summary->domains, summary->domain_count, MOST_ITEMS);
    for (size_t i = 0; i < summary->domain_count; i++)
        wire_domain(wire, &summary->domains[i]);
    wire_regions(wire, &summary->regions, summary->domain_count);
    wire_profile(wire, &summary->profile);
    jt_wire_activity(wire, &summary->activity);
    jt_wire_attribution(wire, &summary->attribution);
}

static void wire_circumstances(struct jt_wire *wire, struct jt_summary *summary)
{
    unsigned status = (unsigned)(summary->exit_status - JT_STILL_RUNNING);

    jt_wire_command(wire, &summary->command);
    jt_wire_optional_text(wire, &summary->host);
    JT_WIRE_FIELD(wire, status, UCHAR_MAX - JT_STILL_RUNNING);
    JT_WIRE_FIELD(wire, summary->signal, JT_MOST_SIGNAL);
    JT_WIRE_FIELD(wire, summary->ranks, INT_MAX);
    jt_wire_time(wire, &summary->excess.least_ns);
    jt_wire_time(wire, &summary->excess.most_ns);
    jt_wire_optional_text(wire, &summary->instead);
    jt_wire_optional_text(wire, &summary->missed_gpus);
    JT_WIRE_FIELD(wire, summary->excerpt.truncated, true);
    JT_WIRE_FIELD(wire, summary->excerpt.windowed, true);
    JT_WIRE_FIELD(wire, summary->excerpt.lost_stretches, UINT32_MAX);
    wire_seconds(wire, &summary->excerpt.from_seconds);
    if (jt_wire_reads(wire)) {
        summary->exit_status = (int)status + JT_STILL_RUNNING;
        summary->host = summary->host ? summary->host : "";
    }
}

/* Read one by one, so that more can be added. */
static void wire_caveats(struct jt_wire *wire, struct jt_summary *summary)
{
    uint64_t count = jt_wire_number(wire, summary->caveat_count, MOST_ITEMS);

    for (size_t i = 0; i < count && !wire->failed; i++) {
        struct jt_caveat caveat = jt_wire_reads(wire) ? (struct jt_caveat){0} : summary->caveats[i];

        jt_wire_text(wire, &caveat.subject);
        jt_wire_text(wire, &caveat.text);
        if (jt_wire_reads(wire))
            jt_summary_caution(summary, wire->arena, caveat.subject, "%s", caveat.text);
    }
    jt_wire_require(wire, summary->caveat_count == count);
}

void jt_wire_summary(struct jt_wire *wire, struct jt_summary *summary)
{
    if (jt_wire_reads(wire)) {
        *summary = (struct jt_summary){.activity = jt_activity_unknown(NAN)};
        jt_total_close(&summary->total, 0, 0);
    }
    jt_wire_require(wire, jt_wire_number(wire, LAYOUT, UINT64_MAX) == LAYOUT);
    wire_circumstances(wire, summary);
    if (jt_wire_number(wire, summary->total.info.name != NULL, true))
        wire_figures(wire, summary);
    JT_WIRE_ARRAY(wire, summary->channels, summary->channel_count, MOST_ITEMS);
    for (size_t i = 0; i < summary->channel_count; i++)
        wire_channel(wire, &summary->channels[i]);
    JT_WIRE_ARRAY(wire, summary->sources, summary->source_count, MOST_ITEMS);
    for (size_t i = 0; i < summary->source_count; i++)
        jt_wire_source_info(wire, &summary->sources[i]);
    wire_caveats(wire, summary);
    if (jt_wire_number(wire, summary->limits.known, true))
        jt_wire_limits(wire, &summary->limits);
}
