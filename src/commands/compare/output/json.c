#include "output/json.h"
#include "analysis/words.h"
#include "commands/compare/output/compare.h"
#include "output/cost.h"

static void write_figure(struct jt_json *json, const char *key, const char *unit,
                         struct jt_interval figure)
{
    jt_json_object(json, key, JT_JSON_LINE);
    jt_json_amount(json, unit, jt_interval_amount(figure));
    jt_json_end_object(json);
}

static void write_change(struct jt_json *json, struct jt_interval change)
{
    jt_json_number(json, "change", change.value);
    jt_json_number(json, "plus_minus", jt_plus_minus(change));
    jt_json_bool(json, "different", jt_excludes_zero(change));
}

static void write_total(struct jt_json *json, const struct jt_comparison *comparison,
                        const struct jt_candidate *candidate)
{
    jt_json_object(json, "total", JT_JSON_LINE);
    jt_json_amount(json, "joules", jt_interval_amount(candidate->joules));
    jt_json_number(json, "watts", candidate->watts.value);
    jt_json_string(json, "basis", comparison->basis.name);
    jt_json_list(json, "covers", comparison->basis.covers);
    jt_json_string(json, "point", jt_point_name(comparison->basis.point));
    jt_json_flags(json, candidate->flags);
    jt_json_end_object(json);
}

static void write_measurements(struct jt_json *json, const struct jt_candidate *candidate)
{
    jt_json_array(json, "measurements", JT_JSON_BLOCK);
    for (size_t i = 0; i < candidate->joules_seen.count; i++) {
        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_number(json, "joules", candidate->joules_seen.values[i]);
        jt_json_number(json, "plus_minus", candidate->joules_seen.bounds[i]);
        jt_json_number(json, "seconds", candidate->seconds_seen.values[i]);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
}

static void write_result(struct jt_json *json, const struct jt_comparison *comparison,
                         const struct jt_candidate *candidate)
{
    jt_json_object(json, NULL, JT_JSON_BLOCK);
    jt_json_string(json, "command", candidate->command);
    jt_json_string(json, "name", candidate->label);
    jt_json_object(json, "parameters", JT_JSON_LINE);
    for (size_t i = 0; i < candidate->parameter_count; i++)
        jt_json_string(json, candidate->parameters[i].name, candidate->parameters[i].value);
    jt_json_end_object(json);
    jt_json_number(json, "runs", (double)candidate->joules_seen.count);
    jt_json_number(json, "repeat", candidate->repeat ? (double)candidate->repeat : (double)NAN);
    jt_json_number(json, "failures", (double)candidate->failures);
    write_total(json, comparison, candidate);
    jt_bill_json(json, candidate->cost);
    write_figure(json, "above_idle", "joules", candidate->above_idle);
    write_figure(json, "time", "seconds", candidate->seconds);
    write_figure(json, "power", "watts", candidate->watts);
    write_figure(json, "energy_delay", "joule_seconds", candidate->energy_delay);
    if (isnan(candidate->baseline_change.value)) {
        jt_json_string(json, "baseline", NULL);
    } else {
        jt_json_object(json, "baseline", JT_JSON_LINE);
        write_change(json, candidate->baseline_change);
        jt_json_bool(json, "regressed", candidate->regressed);
        jt_json_end_object(json);
    }
    write_measurements(json, candidate);
    jt_json_end_object(json);
}

static void write_verdicts(struct jt_json *json, const struct jt_comparison *comparison)
{
    jt_json_array(json, "verdicts", JT_JSON_BLOCK);
    for (size_t i = 0; comparison->best && i < comparison->count; i++) {
        if (&comparison->candidates[i] == comparison->best)
            continue;
        jt_json_object(json, NULL, JT_JSON_LINE);
        jt_json_number(json, "result", (double)(comparison->best - comparison->candidates));
        jt_json_number(json, "against", (double)i);
        write_change(json, comparison->candidates[i].best_change);
        jt_json_end_object(json);
    }
    jt_json_end_array(json);
}

void jt_comparison_json(const struct jt_page *page, const struct jt_comparison *comparison)
{
    static const char *const stops[] = {[JT_STOP_RUNS] = "runs",
                                        [JT_STOP_PRECISION] = "precision",
                                        [JT_STOP_BUDGET] = "budget",
                                        [JT_STOP_INTERRUPTED] = "interrupted",
                                        [JT_STOP_FAILED] = "failed"};
    struct jt_json json = jt_json_document(page->stream);

    jt_json_string(&json, "host", comparison->setting.host);
    jt_json_number(&json, "rounds", (double)comparison->rounds);
    jt_json_string(&json, "stopped", stops[comparison->stop]);
    write_figure(&json, "idle", "watts", comparison->idle_watts);
    jt_json_array(&json, "results", JT_JSON_BLOCK);
    for (size_t i = 0; i < comparison->count; i++)
        write_result(&json, comparison, &comparison->candidates[i]);
    jt_json_end_array(&json);
    write_verdicts(&json, comparison);
    jt_json_array(&json, "warnings", JT_JSON_BLOCK);
    for (size_t i = 0; i < comparison->warning_count; i++)
        jt_json_warning(&json, comparison->warnings[i].kind, comparison->warnings[i].text);
    jt_json_end_array(&json);
    jt_json_end_object(&json);
}
