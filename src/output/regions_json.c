#include "library/result/separation.h"
#include "output/formats.h"

static void write_part(struct jt_json *json, const struct jt_region_result *region,
                       const struct jt_region_energy *part)
{
    jt_json_amount(json, "joules", jt_amount_of(&part->energy));
    jt_json_number(json, "self_joules", part->self_joules);
    jt_json_number(json, "self_plus_minus", part->self_plus_minus);
    jt_json_number(json, "self_low", jt_amount_low(jt_own_amount(part)));
    jt_json_number(json, "self_high", jt_amount_high(jt_own_amount(part)));
    jt_json_number(json, "watts", part->energy.watts);
    jt_json_number(json, "estimated_joules", part->energy.estimated_joules);
    if (region->unit) {
        struct jt_amount per_unit = jt_amount_times(jt_amount_of(&part->energy), 1 / region->work);

        jt_json_number(json, "joules_per_unit", per_unit.value);
        jt_json_number(json, "per_unit_plus_minus", per_unit.plus_minus);
        jt_json_number(json, "per_unit_low", jt_amount_low(per_unit));
        jt_json_number(json, "per_unit_high", jt_amount_high(per_unit));
    }
    jt_json_string(json, "divided_by", jt_division_method(part->energy.flags));
    jt_json_flags(json, part->energy.flags);
}

static void write_region(struct jt_json *json, const char *key, const struct jt_summary *summary,
                         const struct jt_region_result *region)
{
    jt_json_object(json, key, JT_JSON_LINE);
    if (region != &summary->regions.outside) {
        jt_json_string(json, "name", region->path);
        jt_json_number(json, "depth", region->depth);
        jt_json_number(json, "calls", (double)region->calls);
        jt_json_number(json, "thread_seconds", region->thread_seconds);
    }
    jt_json_number(json, "seconds", region->seconds);
    if (region->unit) {
        jt_json_number(json, "work", region->work);
        jt_json_string(json, "unit", region->unit);
    }
    write_part(json, region, &region->total);
    jt_json_string(json, "basis", summary->total.info.name);
    jt_json_array(json, "domains", JT_JSON_LINE);
    for (size_t i = 0; i < summary->domain_count; i++) {
        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_string(json, "name", summary->domains[i].info.name);
        write_part(json, region, &region->domains[i]);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
    jt_json_end_object(json);
}

void jt_regions_json(struct jt_json *json, const struct jt_summary *summary)
{
    const struct jt_regions *regions = &summary->regions;

    jt_json_array(json, "regions", JT_JSON_BLOCK);
    for (size_t i = 0; i < regions->count; i++)
        write_region(json, NULL, summary, &regions->list[i]);
    jt_json_end_array(json);
    if (regions->count)
        write_region(json, "outside_regions", summary, &regions->outside);
    else
        jt_json_string(json, "outside_regions", NULL);
    jt_json_array(json, "warnings", JT_JSON_BLOCK);
    for (size_t i = 0; i < summary->caveat_count; i++)
        jt_json_warning(json, summary->caveats[i].subject, summary->caveats[i].text);
    for (size_t i = 0; i < regions->warning_count; i++)
        jt_json_warning(json, "markers", regions->warnings[i]);
    jt_json_end_array(json);
}
