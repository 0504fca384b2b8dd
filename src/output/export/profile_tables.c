/* The tables of a profile. A job's has all its nodes and steps, merged by function. */
#include "output/export/tables.h"

#include "library/base/error.h"
#include "output/profile.h"

#define FOREIGN_TEXT(text) JT_TEXT((text) && *(text) ? jt_export_text(rows->export, text) : NULL)
#define JOULES(value) JT_NUMBER(isnan(profile->joules) ? (double)NAN : (value))
#define COST(cost)                                                                        \
    FOREIGN_TEXT(profile->domain), JOULES((cost).joules), JOULES(jt_cost_watts(&(cost))), \
        JT_NUMBER((cost).cpu_seconds), JT_NUMBER((cost).samples), JT_FLAGS(rows, profile->flags)
// clang-format off
#define COST_COLUMNS                                                                               \
    {"domain", JT_COLUMN_TEXT}, {"self_energy_j", JT_COLUMN_REAL}, {"power_w", JT_COLUMN_REAL},    \
    {"cpu_time_s", JT_COLUMN_REAL}, {"samples", JT_COLUMN_INTEGER}, {"flags", JT_COLUMN_TEXT}
// clang-format on

static int add_function(struct jt_rows *rows, const struct jt_function_cost *one)
{
    const struct jt_profile *profile = rows->export->summary->profile;

    return JT_ROW(rows, FOREIGN_TEXT(one->function->name), FOREIGN_TEXT(one->function->module),
                  COST(one->self), JOULES(one->inclusive.joules),
                  JOULES(one->function->self_plus_minus),
                  JOULES(one->function->inclusive_plus_minus));
}

static int fill_functions(struct jt_rows *rows)
{
    const struct jt_profile *profile = rows->export->summary->profile;
    struct jt_ranking ranking;
    int status = 0;

    if (!profile || !jt_profile_rank(&ranking, profile, rows->export->arena))
        return profile ? jt_fail_memory() : 0;

    const struct jt_cost unsampled = jt_unsampled(profile, &ranking);
    const struct jt_function_cost rest = {&(struct jt_function){"while nothing was sampled", NULL,
                                                                profile->unsampled_plus_minus,
                                                                profile->unsampled_plus_minus, 0},
                                          .self = unsampled, .inclusive = unsampled};

    for (size_t i = 0; status == 0 && i < ranking.function_count; i++)
        status = add_function(rows, &ranking.functions[i]);
    return status == 0 ? add_function(rows, &rest) : status;
}

const struct jt_export_table jt_functions_table = {
    "functions",
    "Each function of a profile. self_energy_j adds up to the domain's; energy_j has its calls.",
    JT_COLUMNS({"function", JT_COLUMN_TEXT}, {"module", JT_COLUMN_TEXT}, COST_COLUMNS,
               {"energy_j", JT_COLUMN_REAL}, {"self_plus_minus_j", JT_COLUMN_REAL},
               {"plus_minus_j", JT_COLUMN_REAL}),
    fill_functions,
    .of_whole = true,
};

static int fill_lines(struct jt_rows *rows)
{
    const struct jt_profile *profile = rows->export->summary->profile;
    int status = 0;

    for (size_t i = 0; profile && status == 0 && i < profile->line_count; i++) {
        const struct jt_line_cost *line = &profile->lines[i];

        status = JT_ROW(rows, FOREIGN_TEXT(line->file), JT_NUMBER(line->line),
                        FOREIGN_TEXT(profile->functions[line->function].name), COST(line->self),
                        JOULES(line->plus_minus));
    }
    return status;
}

const struct jt_export_table jt_lines_table = {
    "lines",
    "Each source line of a profile that has samples.",
    JT_COLUMNS({"file", JT_COLUMN_TEXT}, {"line", JT_COLUMN_INTEGER}, {"function", JT_COLUMN_TEXT},
               COST_COLUMNS, {"self_plus_minus_j", JT_COLUMN_REAL}),
    fill_lines,
    .of_whole = true,
};
