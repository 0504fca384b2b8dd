#include "output/profile.h"

#include "library/result/separation.h"

#include <math.h>

static double known(const struct jt_profile *profile, double value)
{
    return isnan(profile->joules) ? (double)NAN : value;
}

static void write_cost(struct jt_json *json, const struct jt_profile *profile,
                       const struct jt_cost *cost, double plus_minus)
{
    jt_json_number(json, "joules", known(profile, cost->joules));
    jt_json_number(json, "plus_minus", known(profile, plus_minus));
    jt_json_number(json, "watts", known(profile, jt_cost_watts(cost)));
    jt_json_number(json, "cpu_seconds", cost->cpu_seconds);
    jt_json_number(json, "samples", (double)cost->samples);
}

static void write_ranking(struct jt_json *json, const struct jt_profile *profile,
                          const struct jt_ranking *ranking)
{
    jt_json_object(json, "profile", JT_JSON_LINE);
    jt_json_string(json, "domain", profile->domain);
    jt_json_number(json, "joules", profile->joules);
    jt_json_number(json, "unsampled_joules", jt_unsampled(profile, ranking).joules);
    jt_json_number(json, "unsampled_plus_minus", known(profile, profile->unsampled_plus_minus));
    jt_json_number(json, "hertz", profile->hertz);
    jt_json_number(json, "samples", (double)ranking->sampled.samples);
    jt_json_number(json, "lost_samples", (double)profile->lost_samples);
    jt_json_bool(json, "kernel_sampled", !profile->user_only);
    jt_json_flags(json, profile->flags);
    jt_json_end_object(json);

    jt_json_array(json, "functions", JT_JSON_BLOCK);
    for (size_t i = 0; i < ranking->function_count; i++) {
        const struct jt_function_cost *one = &ranking->functions[i];

        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_string(json, "name", one->function->name);
        jt_json_string(json, "module", *one->function->module ? one->function->module : NULL);
        write_cost(json, profile, &one->self, one->function->self_plus_minus);
        jt_json_string(json, "divided_by", jt_division_method(one->function->flags));
        jt_json_number(json, "inclusive_joules", known(profile, one->inclusive.joules));
        jt_json_number(json, "inclusive_plus_minus",
                       known(profile, one->function->inclusive_plus_minus));
        jt_json_end_object(json);
    }
    jt_json_end_array(json);

    jt_json_array(json, "lines", JT_JSON_BLOCK);
    for (size_t i = 0; i < profile->line_count; i++) {
        const struct jt_line_cost *line = &ranking->lines[i];

        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_string(json, "file", line->file);
        jt_json_number(json, "line", line->line);
        jt_json_string(json, "function", profile->functions[line->function].name);
        write_cost(json, profile, &line->self, line->plus_minus);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
}

void jt_profile_json(struct jt_json *json, const struct jt_profile *profile)
{
    JT_SCRATCH(arena);
    struct jt_ranking ranking;

    if (profile && jt_profile_rank(&ranking, profile, &arena))
        write_ranking(json, profile, &ranking);
    else if (profile)
        jt_json_string(json, "profile", NULL);
}
