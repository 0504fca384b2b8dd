#include "parcel.h"

#include "library/model/charge.h"

#include <limits.h>

/* Ranks that have different releases of this library must not misread each other. */
#define LAYOUT 3
#define MOST_ITEMS 65536

static void wire_energy(struct jt_wire *wire, struct jtap_energy *energy)
{
    double *numbers[] = {&energy->joules,           &energy->plus_minus, &energy->watts,
                         &energy->seconds,          &energy->peak_watts, &energy->coverage,
                         &energy->estimated_joules, &energy->skew};

    jt_wire_doubles(wire, numbers, JT_COUNT(numbers));
    JT_WIRE_FIELD(wire, energy->method, JTAP_METHOD_MODEL);
    JT_WIRE_FIELD(wire, energy->flags, UINT_MAX);
}

static void wire_domain(struct jt_wire *wire, struct jt_domain_result *domain)
{
    jt_wire_text(wire, &domain->info.name);
    jt_wire_optional_text(wire, &domain->info.channel);
    jt_wire_optional_text(wire, &domain->info.covers);
    jt_wire_optional_text(wire, &domain->info.reason);
    JT_WIRE_FIELD(wire, domain->info.method, JTAP_METHOD_MODEL);
    JT_WIRE_FIELD(wire, domain->info.point, JTAP_POINT_AC);
    wire_energy(wire, &domain->energy);
}

static void wire_part(struct jt_wire *wire, struct jt_region_energy *part)
{
    wire_energy(wire, &part->energy);
    jt_wire_double(wire, &part->self_joules);
    jt_wire_double(wire, &part->self_plus_minus);
    jt_wire_double(wire, &part->self_skew);
}

static void wire_region(struct jt_wire *wire, struct jt_region_result *region, size_t domain_count)
{
    size_t part_count = domain_count;

    jt_wire_optional_text(wire, &region->name);
    jt_wire_optional_text(wire, &region->path);
    jt_wire_optional_text(wire, &region->unit);
    JT_WIRE_FIELD(wire, region->depth, JT_DEPTH_MAX);
    jt_wire_u64(wire, &region->calls);
    jt_wire_double(wire, &region->seconds);
    jt_wire_double(wire, &region->thread_seconds);
    jt_wire_double(wire, &region->work);
    wire_part(wire, &region->total);
    jt_wire_array(wire, (void *)&region->domains, &part_count, sizeof *region->domains, MOST_ITEMS);
    jt_wire_require(wire, part_count == domain_count);
    for (size_t i = 0; i < part_count; i++)
        wire_part(wire, &region->domains[i]);
}

static void wire_regions(struct jt_wire *wire, struct jt_regions *regions, size_t domain_count)
{
    jt_wire_array(wire, (void *)&regions->list, &regions->count, sizeof *regions->list, MOST_ITEMS);
    for (size_t i = 0; i < regions->count; i++)
        wire_region(wire, &regions->list[i], domain_count);
    if (regions->count > 0)
        wire_region(wire, &regions->outside, domain_count);
    jt_wire_array(wire, (void *)&regions->warnings, &regions->warning_count,
                  sizeof *regions->warnings, MOST_ITEMS);
    for (size_t i = 0; i < regions->warning_count; i++)
        jt_wire_text(wire, &regions->warnings[i]);
}

static void wire_node(struct jt_wire *wire, struct jt_summary *node)
{
    jt_wire_double(wire, &node->seconds);
    jt_wire_optional_text(wire, &node->model);
    wire_domain(wire, &node->total);
    jt_wire_array(wire, (void *)&node->domains, &node->domain_count, sizeof *node->domains,
                  MOST_ITEMS);
    for (size_t i = 0; i < node->domain_count; i++)
        wire_domain(wire, &node->domains[i]);
    wire_regions(wire, &node->regions, node->domain_count);
}

static void wire_channel(struct jt_wire *wire, struct jt_channel_result *channel)
{
    jt_wire_text(wire, &channel->info.name);
    JT_WIRE_FIELD(wire, channel->info.kind, JTAP_KIND_GAUGE);
    jt_wire_double(wire, &channel->value);
}

void jt_wire_parcel_label(struct jt_wire *wire, struct jt_parcel *parcel)
{
    jt_wire_text(wire, &parcel->host);
    jt_wire_require(wire, jt_wire_number(wire, LAYOUT, UINT64_MAX) == LAYOUT);
    jt_wire_text(wire, &parcel->boot_id);
    jt_wire_optional_text(wire, &parcel->failure);
    jt_wire_u64(wire, &parcel->segment_id);
    JT_WIRE_FIELD(wire, parcel->measures, true);
}

void jt_wire_parcel(struct jt_wire *wire, struct jt_parcel *parcel)
{
    struct jt_summary *summary = &parcel->summary;

    jt_wire_parcel_label(wire, parcel);
    if (parcel->measures)
        wire_node(wire, summary);
    jt_wire_array(wire, (void *)&summary->channels, &summary->channel_count,
                  sizeof *summary->channels, MOST_ITEMS);
    for (size_t i = 0; i < summary->channel_count; i++)
        wire_channel(wire, &summary->channels[i]);
}
