#include "output/green500.h"

#include "analysis/green500/green500.h"
#include "library/base/text.h"
#include "output/date.h"
#include "output/number.h"

enum {
    DIGITS = 6
};

static const char *amount_words(const struct jt_table *table, const struct jt_green500 *green,
                                struct jt_amount amount)
{
    return jt_text(
        table->page->arena, "%s%s", green->domain->energy.flags & JTAP_FLAG_ESTIMATED ? "~" : "",
        jt_number_amount(table->page->arena, amount, DIGITS, table->page->unicode ? "±" : "+/-"));
}

static const char *watts_words(const struct jt_table *table, const struct jt_green500 *green,
                               struct jt_amount watts)
{
    struct jt_prefix prefix = jt_prefix_for(watts.value);

    return jt_text(table->page->arena, "%s %sW",
                   amount_words(table, green, jt_amount_times(watts, 1 / prefix.factor)),
                   prefix.symbol);
}

static void add_aspect(struct jt_table *table, const struct jt_aspect *aspect)
{
    struct jt_arena *arena = table->page->arena;
    const char *level = aspect->level == JT_LEVEL_UNKNOWN ? "not known"
                        : aspect->level == JT_LEVEL_NONE
                            ? "no level"
                            : jt_text(arena, "level %d", aspect->level);

    jt_table_pair(table, aspect->level == JT_LEVEL_NONE ? JT_CAUTION : JT_FAINT, aspect->name,
                  jt_text(arena, "%s: %s", level, aspect->finding));
    if (aspect->next)
        jt_table_pair(table, JT_FAINT, "", aspect->next);
}

void jt_green500_notes(struct jt_table *table, const struct jt_green500 *green)
{
    if (!green)
        return;

    struct jt_arena *arena = table->page->arena;
    const struct jt_hpl *hpl = &green->hpl;

    jt_table_pair(table, JT_BOLD, "efficiency",
                  isnan(green->gflops_per_watt.value)
                      ? "unknown"
                      : jt_text(arena, "%s GFLOPS/W, by the power of %s",
                                amount_words(table, green, green->gflops_per_watt),
                                green->domain->info.name));
    jt_table_pair(table, JT_PLAIN, "performance",
                  jt_text(arena, "%s GFLOPS", jt_number_plain(arena, hpl->gflops)));
    jt_table_pair(table, JT_PLAIN, "core phase",
                  jt_text(arena, "%s for %s from %s%s", watts_words(table, green, green->watts),
                          jt_number_seconds(arena, hpl->seconds, 4),
                          jt_or_empty(jt_date_words(arena, hpl->core.from_ns)),
                          hpl->slack_seconds > 0
                              ? jt_text(arena, ", give or take %s",
                                        jt_number_seconds(arena, hpl->slack_seconds, 2))
                              : ""));
    if (!isnan(green->run_watts.value))
        jt_table_pair(table, JT_PLAIN, "whole run", watts_words(table, green, green->run_watts));
    jt_table_pair(
        table, green->level == JT_LEVEL_NONE ? JT_CAUTION : JT_BOLD, "Green500",
        green->level == JT_LEVEL_NONE
            ? "this does not qualify"
            : jt_text(arena, "level %d, if what is not known reaches that too", green->level));
    for (size_t i = 0; i < JT_ASPECT_COUNT; i++)
        add_aspect(table, &green->aspects[i]);
}

static void write_mean(struct jt_json *json, const char *key, struct jt_amount watts,
                       const struct jt_inner_mean *mean)
{
    bool known = !isnan(watts.value);

    jt_json_object(json, key, JT_JSON_LINE);
    jt_json_amount(json, "watts", watts);
    jt_json_number(json, "covered_seconds", known ? mean->seconds : NAN);
    jt_json_number(json, "readings", known ? (double)mean->readings : NAN);
    jt_json_end_object(json);
}

void jt_green500_json(struct jt_json *json, const struct jt_green500 *green)
{
    JT_SCRATCH(arena);

    if (!green)
        return;
    jt_json_object(json, "green500", JT_JSON_BLOCK);
    jt_json_amount(json, "gflops_per_watt", green->gflops_per_watt);
    jt_json_number(json, "gflops", green->hpl.gflops);
    jt_json_string(json, "domain", green->domain->info.name);
    jt_json_flags(json, (green->domain->energy.flags & JTAP_FLAG_ESTIMATED) |
                            (green->lacks_part ? (unsigned)JTAP_FLAG_PARTIAL : 0U));
    jt_json_string(json, "core_began", jt_date_iso(&arena, green->hpl.core.from_ns));
    jt_json_number(json, "core_seconds", green->hpl.seconds);
    write_mean(json, "core", green->watts, &green->core);
    write_mean(json, "run", green->run_watts, &green->run);
    jt_json_number(json, "level", green->level);
    jt_json_array(json, "aspects", JT_JSON_BLOCK);
    for (const struct jt_aspect *it = green->aspects; it < green->aspects + JT_ASPECT_COUNT; it++) {
        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_string(json, "name", it->name);
        jt_json_number(json, "level", it->level == JT_LEVEL_UNKNOWN ? (double)NAN : it->level);
        jt_json_string(json, "finding", it->finding);
        jt_json_string(json, "next", it->next);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
    jt_json_end_object(json);
}
