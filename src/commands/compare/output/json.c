#include "output/json.h"
#include "analysis/words.h"
#include "commands/compare/output/compare.h"
#include "output/cost.h"
#include "output/limits.h"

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

static void write_gate(struct jt_json *json, const struct jt_comparison *comparison,
                       const struct jt_candidate *candidate)
{
    if (candidate->outcome == JT_NO_GATE) {
        jt_json_string(json, "gate", NULL);
        return;
    }
    jt_json_object(json, "gate", JT_JSON_LINE);
    jt_json_string(json, "outcome", jt_outcome_name(candidate->outcome));
    jt_json_number(json, "against",
                   candidate->old ? (double)(candidate->old - comparison->candidates)
                                  : (double)NAN);
    jt_json_number(json, "change", candidate->gate_change.value);
    jt_json_number(json, "plus_minus", jt_plus_minus(candidate->gate_change));
    jt_json_end_object(json);
}

void jt_comparison_json_result(struct jt_json *json, const char *key,
                               const struct jt_comparison *comparison,
                               const struct jt_candidate *candidate)
{
    jt_json_object(json, key, JT_JSON_BLOCK);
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
    jt_limits_json(json, &candidate->in_force);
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
        jt_json_bool(json, "regressed", candidate->outcome == JT_REGRESSION);
        jt_json_end_object(json);
    }
    write_gate(json, comparison, candidate);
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

void jt_comparison_json_warnings(struct jt_json *json, const struct jt_comparison *comparison)
{
    jt_json_array(json, "warnings", JT_JSON_BLOCK);
    for (size_t i = 0; i < comparison->warning_count; i++)
        jt_json_warning(json, comparison->warnings[i].kind, comparison->warnings[i].text);
    jt_json_end_array(json);
}

const char *jt_stop_name(enum jt_stop stop)
{
    static const char *const stops[] = {[JT_STOP_RUNS] = "runs",
                                        [JT_STOP_PRECISION] = "precision",
                                        [JT_STOP_DECIDED] = "decided",
                                        [JT_STOP_BUDGET] = "budget",
                                        [JT_STOP_INTERRUPTED] = "interrupted",
                                        [JT_STOP_FAILED] = "failed"};

    return stops[stop];
}

void jt_comparison_json(const struct jt_page *page, const struct jt_comparison *comparison)
{
    struct jt_json json = jt_json_document(page->stream);

    jt_json_string(&json, "host", comparison->setting.host);
    jt_json_number(&json, "rounds", (double)comparison->rounds);
    jt_json_string(&json, "stopped", jt_stop_name(comparison->stop));
    jt_json_string(&json, "subject", jt_comparison_subject(comparison));
    jt_json_string(&json, "region", comparison->region);
    jt_json_string(&json, "unit", comparison->unit);
    jt_json_string(&json, "outcome", jt_outcome_name(comparison->outcome));
    jt_json_number(&json, "fail_above", comparison->plan.fail_above);
    write_figure(&json, "idle", "watts", comparison->idle_watts);
    jt_json_array(&json, "results", JT_JSON_BLOCK);
    for (size_t i = 0; i < comparison->count; i++)
        jt_comparison_json_result(&json, NULL, comparison, &comparison->candidates[i]);
    jt_json_end_array(&json);
    write_verdicts(&json, comparison);
    jt_comparison_json_warnings(&json, comparison);
    jt_json_end_object(&json);
}
