#include "commands/calibrate/report.h"

#include "analysis/words.h"
#include "library/base/text.h"
#include "output/json.h"
#include "output/number.h"
#include "output/table.h"

#include <math.h>

static const char *work_name(struct jt_load_shape load)
{
    static const char *const names[] = {[JT_WORK_ARITHMETIC] = "arithmetic",
                                        [JT_WORK_MEMORY] = "memory",
                                        [JT_WORK_BRANCHES] = "branches",
                                        [JT_WORK_VECTORS] = "vectors",
                                        [JT_WORK_MIXED] = "mixed"};

    return load.part > 0 ? names[load.work] : "idle";
}

const char *jt_load_words(struct jt_arena *arena, struct jt_load_shape load)
{
    return jt_text(arena, "%s%s", work_name(load), load.spread ? ", in bursts" : "");
}

static void print_curve(const struct jt_page *page, const struct jt_load_curve *curve)
{
    struct jt_table table = {.page = page, .layout = "  <  >  >  >  >  >  >  >  >  >  >  >"};

    jt_table_row(&table);
    jt_table_cell(&table, JT_FAINT, "load %%");
    for (size_t i = 0; i < JT_CURVE_POINTS; i++)
        jt_table_cell(&table, JT_FAINT, "%zu", 100 * i / (JT_CURVE_POINTS - 1));
    jt_table_row(&table);
    jt_table_cell(&table, JT_FAINT, "watts");
    for (size_t i = 0; i < JT_CURVE_POINTS; i++)
        jt_table_cell(&table, JT_PLAIN, "%s", jt_number_within(page->arena, curve->watts[i], 0, 3));
    jt_table_print(&table);
}

static void print_trials(const struct jt_page *page, const struct jt_calibration *calibration)
{
    static const char *const headings[] = {"work", "load", "measured", "", "model", "error"};
    struct jt_table table = {.page = page, .layout = "  <   >   > <   >   >"};
    struct jt_arena *arena = page->arena;

    jt_table_row(&table);
    for (size_t i = 0; i < JT_COUNT(headings); i++)
        jt_table_cell(&table, JT_FAINT, "%s", headings[i]);
    for (size_t i = 0; i < JT_TRIALS; i++) {
        const struct jt_trial *trial = &calibration->trials[i];

        if (!trial->held_out)
            continue;
        jt_table_row(&table);
        jt_table_cell(&table, JT_PLAIN, "%s", jt_load_words(arena, trial->load));
        jt_table_cell(&table, JT_PLAIN, "%.0f %%", 100 * trial->utilisation);
        jt_table_cell(&table, JT_PLAIN, "%s",
                      jt_number_within(arena, trial->watts, trial->plus_minus, 4));
        jt_table_cell(&table, JT_PLAIN, "%s %s W", page->unicode ? "±" : "+/-",
                      jt_number_bound(arena, trial->watts, trial->plus_minus, 4));
        jt_table_cell(&table, JT_PLAIN, "~%s W",
                      jt_number_within(arena, trial->modelled_watts, 0, 3));
        jt_table_cell(&table, JT_PLAIN, "%+.1f %%",
                      round(1000 * jt_calibration_error(trial)) / 10 + 0);
    }
    jt_table_print(&table);
}

void jt_calibration_text(const struct jt_page *page, const struct jt_calibration *calibration)
{
    const struct jt_model *model = &calibration->model;

    jt_print(page, JT_BOLD, "The curve of %s, fitted to %s%s\n", model->host, model->basis,
             calibration->without_gpus ? " without the GPUs" : "");
    print_curve(page, &model->curve);
    jt_print_heading(page, "On loads that it was not fitted to");
    print_trials(page, calibration);
    jt_print(page, JT_PLAIN, "\n");
    jt_print(page, JT_PLAIN, "It missed those by %.1f %% on average and %.1f %% at worst.\n",
             100 * calibration->mean_error, 100 * calibration->worst_error);
    jt_print(page, JT_PLAIN, "With the error of measuring, its estimates get a bound of %.1f %%.\n",
             100 * model->curve.bound);
}

static void write_trial(struct jt_json *json, const struct jt_trial *trial)
{
    jt_json_object(json, NULL, JT_JSON_LINE);
    jt_json_string(json, "workload", work_name(trial->load));
    jt_json_bool(json, "bursts", trial->load.spread);
    jt_json_bool(json, "held_out", trial->held_out);
    jt_json_number(json, "utilisation", trial->utilisation);
    jt_json_number(json, "watts", trial->watts);
    jt_json_number(json, "plus_minus", trial->plus_minus);
    jt_json_number(json, "modelled_watts", trial->modelled_watts);
    jt_json_end_object(json);
}

void jt_calibration_json(FILE *stream, const struct jt_calibration *calibration)
{
    const struct jt_model *model = &calibration->model;
    struct jt_json json = jt_json_document(stream);

    jt_json_string(&json, "host", model->host);
    jt_json_string(&json, "basis", model->basis);
    jt_json_string(&json, "point", jt_point_name(model->curve.point));
    jt_json_bool(&json, "without_gpus", calibration->without_gpus);
    jt_json_array(&json, "curve_watts", JT_JSON_LINE);
    for (size_t i = 0; i < JT_CURVE_POINTS; i++)
        jt_json_number(&json, NULL, model->curve.watts[i]);
    jt_json_end_array(&json);
    jt_json_number(&json, "mean_error", calibration->mean_error);
    jt_json_number(&json, "worst_error", calibration->worst_error);
    jt_json_number(&json, "bound", model->curve.bound);
    jt_json_array(&json, "loads", JT_JSON_BLOCK);
    for (size_t i = 0; i < JT_TRIALS; i++)
        write_trial(&json, &calibration->trials[i]);
    jt_json_end_array(&json);
    jt_json_end_object(&json);
}
