#include "commands/doctor/check_report.h"

static const char *const response_names[] = {
    [JT_FOLLOWS] = "follows",       [JT_FLAT] = "flat",
    [JT_NOT_LOADED] = "not_loaded", [JT_TOO_SLOW] = "too_slow",
    [JT_STANDS_STILL] = "stuck",    [JT_NOT_PLAUSIBLE] = "implausible",
    [JT_UNREADABLE] = "unreadable", [JT_NOT_MEASURED] = "estimated",
};

static const char *const agreement_names[] = {
    [JT_AGREES] = "agrees",           [JT_DIFFERS] = "differs",     [JT_TOO_COARSE] = "too_coarse",
    [JT_OTHER_POINT] = "other_point", [JT_NO_FIGURE] = "no_figure",
};

static void write_energy(struct jt_json *json, const struct jtap_channel_info *channel,
                         const struct jtap_energy *energy)
{
    jt_json_string(json, "channel", channel->name);
    jt_json_amount(json, "joules", jt_amount_of(energy));
    jt_json_flags(json, energy->flags | channel->flags);
}

static void write_domain(struct jt_json *json, const struct jt_domain_check *domain)
{
    jt_json_object(json, NULL, JT_JSON_BLOCK);
    jt_json_string(json, "name", domain->domain);
    jt_json_string(json, "response", response_names[domain->response]);
    jt_json_number(json, "idle_watts", domain->idle.watts);
    jt_json_number(json, "loaded_watts", domain->loaded.watts);
    jt_json_number(json, "period_seconds", domain->period.seconds);
    jt_json_bool(json, "period_is_upper_bound", domain->period.at_most);
    jt_json_number(json, "expected_period_seconds", domain->channel->period_seconds);
    write_energy(json, domain->channel, &domain->energy);

    jt_json_array(json, "other_channels", JT_JSON_BLOCK);
    for (size_t i = 0; i < domain->other_count; i++) {
        const struct jt_second_opinion *other = &domain->others[i];

        jt_json_object(json, NULL, JT_JSON_LINE);
        write_energy(json, other->channel, &other->energy);
        jt_json_string(json, "agreement", agreement_names[other->agreement]);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
    jt_json_end_object(json);
}

void jt_check_json(struct jt_json *json, const struct jt_check *check)
{
    jt_json_object(json, "check", JT_JSON_BLOCK);
    jt_json_number(json, "loaded_cpus", check->loaded_cpus);
    jt_json_number(json, "cpus", check->online_cpus);
    jt_json_array(json, "domains", JT_JSON_BLOCK);
    for (size_t i = 0; i < check->domain_count; i++)
        write_domain(json, &check->domains[i]);
    jt_json_end_array(json);
    jt_json_end_object(json);
}
