#include "commands/doctor/check_report.h"
#include "analysis/words.h"
#include "library/base/text.h"
#include "output/number.h"
#include "output/table.h"

#include <math.h>

static const struct finding {
    const char *name; /* in JSON */
    enum jt_style style;
    const char *words;
} responses[] = {
    [JT_FOLLOWS] = {"follows", JT_GOOD, "follows the load"},
    [JT_FLAT] = {"flat", JT_BAD, "does not follow the load"},
    [JT_NOT_LOADED] = {"not_loaded", JT_PLAIN, "no rise, but only CPUs were loaded"},
    [JT_TOO_SLOW] = {"too_slow", JT_CAUTION, "too slow for so short a check"},
    [JT_STANDS_STILL] = {"stuck", JT_BAD, "stuck"},
    [JT_NOT_PLAUSIBLE] = {"implausible", JT_BAD, "gives impossible values"},
    [JT_UNREADABLE] = {"unreadable", JT_CAUTION, "gives no readings"},
    [JT_NOT_MEASURED] = {"estimated", JT_CAUTION, "estimated, not measured: nothing to check"},
};

static const struct finding agreements[] = {
    [JT_AGREES] = {"agrees", JT_GOOD, "agrees"},
    [JT_DIFFERS] = {"differs", JT_BAD, "differs by"},
    [JT_TOO_COARSE] = {"too_coarse", JT_PLAIN, "too coarse to compare"},
    [JT_OTHER_POINT] = {"other_point", JT_PLAIN, "not compared: AC and DC"},
    [JT_NO_FIGURE] = {"no_figure", JT_CAUTION, "not compared"},
};

static const char *period_words(struct jt_arena *arena, double seconds)
{
    if (seconds >= 0.995)
        return jt_text(arena, "%s s", jt_number_within(arena, seconds, 0, 2));
    return jt_text(arena, "%s ms", jt_number_within(arena, seconds * 1e3, 0, 2));
}

static void add_level(struct jt_table *table, struct jt_mean_power level)
{
    if (isnan(level.watts))
        jt_table_cell(table, JT_FAINT, "-");
    else
        jt_table_cell(table, JT_PLAIN, "%s W",
                      jt_number_within(table->page->arena, level.watts, level.plus_minus, 3));
}

static void add_response(struct jt_table *table, const struct jt_domain_check *domain)
{
    struct jt_arena *arena = table->page->arena;
    struct jt_period period = domain->period;

    jt_table_row(table);
    jt_table_cell(table, JT_PLAIN, "%s", domain->domain);
    if (isnan(period.seconds))
        jt_table_cell(table, JT_FAINT, "-");
    else
        jt_table_cell(table, JT_PLAIN, "%s%s", period.at_most ? "<= " : "",
                      period_words(arena, period.seconds));
    add_level(table, domain->idle);
    add_level(table, domain->loaded);
    jt_table_cell(table, responses[domain->response].style, "%s",
                  responses[domain->response].words);
}

static bool any_has(const struct jt_check *check, enum jt_response response)
{
    for (size_t i = 0; i < check->domain_count; i++)
        if (check->domains[i].response == response)
            return true;
    return false;
}

static void print_advice(const struct jt_page *page, const struct jt_check *check)
{
    if (any_has(check, JT_FLAT) && check->loaded_cpus < check->online_cpus)
        jt_print(page, JT_PLAIN, "  Only %u of %u CPUs could be loaded, which may explain it.\n",
                 check->loaded_cpus, check->online_cpus);
    else if (any_has(check, JT_FLAT))
        jt_print(page, JT_PLAIN, "  If the machine was busy already, try again when it is idle.\n");

    /* A power sample may just have kept its value. */
    for (size_t i = 0; i < check->domain_count; i++) {
        const struct jt_domain_check *domain = &check->domains[i];
        double expected = domain->channel->period_seconds;

        if (domain->channel->kind == JTAP_KIND_ENERGY && !domain->period.at_most && expected > 0 &&
            domain->period.seconds > 2 * expected)
            jt_print(page, JT_CAUTION,
                     "  %s was expected to update every %s: short runs get wide bounds.\n",
                     domain->channel->name, period_words(page->arena, expected));
    }
}

static const char *figure(struct jt_arena *arena, const struct jtap_energy *energy, bool unicode)
{
    if (isnan(energy->joules))
        return energy->flags & (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE)
                   ? jt_flag_names(arena, energy->flags & (JTAP_FLAG_STUCK | JTAP_FLAG_IMPLAUSIBLE))
                   : "unreadable";
    return jt_text(arena, "%s J",
                   jt_number_amount(arena, jt_amount_of(energy), 5, unicode ? "\u00b1" : "+-"));
}

static void add_agreement(struct jt_table *table, const struct jt_domain_check *domain,
                          const struct jt_second_opinion *other)
{
    double a = domain->energy.joules, b = other->energy.joules;
    const struct finding *finding = &agreements[other->agreement];

    if (other->agreement == JT_DIFFERS)
        jt_table_cell(table, finding->style, "%s %s %%", finding->words,
                      jt_number_within(table->page->arena, 100 * fabs(a - b) / JT_MAX(a, b), 0, 2));
    else
        jt_table_cell(table, finding->style, "%s", finding->words);
}

static void add_opinions(struct jt_table *table, const struct jt_domain_check *domain)
{
    const struct jt_page *page = table->page;

    jt_table_row(table);
    jt_table_cell(table, JT_PLAIN, "%s", domain->domain);
    jt_table_cell(table, JT_PLAIN, "%s", domain->channel->name);
    jt_table_cell(table, JT_PLAIN, "%s", figure(page->arena, &domain->energy, page->unicode));
    jt_table_cell(table, JT_FAINT, "in use");
    for (size_t i = 0; i < domain->other_count; i++) {
        const struct jt_second_opinion *other = &domain->others[i];

        jt_table_row(table);
        jt_table_skip(table, 1);
        jt_table_cell(table, JT_PLAIN, "%s", other->channel->name);
        jt_table_cell(table, JT_PLAIN, "%s", figure(page->arena, &other->energy, page->unicode));
        add_agreement(table, domain, other);
    }
}

void jt_check_text(const struct jt_page *page, const struct jt_check *check)
{
    static const char *const titles[] = {"domain", "updates", "idle", "loaded"};
    struct jt_table table = {.page = page, .layout = "  <  >  >  >  <"};
    struct jt_table opinions = {.page = page, .layout = "  <  <  >  <"};

    jt_print_heading(page, "Check");
    if (!check->cycled) {
        jt_print(page, JT_CAUTION, "  There is no sensor to check%s.\n",
                 any_has(check, JT_NOT_MEASURED) ? ": the estimate is not a measurement" : "");
        return;
    }
    jt_table_row(&table);
    for (size_t i = 0; i < JT_COUNT(titles); i++)
        jt_table_cell(&table, JT_FAINT, "%s", titles[i]);
    for (size_t i = 0; i < check->domain_count; i++) {
        add_response(&table, &check->domains[i]);
        if (check->domains[i].other_count > 0)
            add_opinions(&opinions, &check->domains[i]);
    }
    jt_table_print(&table);
    print_advice(page, check);

    jt_print_heading(page, "Second opinions");
    if (opinions.row_count == 0)
        jt_print(page, JT_PLAIN, "  None: no part has two sensors.\n");
    jt_table_print(&opinions);
}

/* ---- JSON ----------------------------------------------------------------------------------- */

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
    jt_json_string(json, "response", responses[domain->response].name);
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
        jt_json_string(json, "agreement", agreements[other->agreement].name);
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
