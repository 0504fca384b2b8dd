/* Energy against time, and against the scanned value. */
#include "output/html/plot.h"
#include "commands/compare/output/compare.h"
#include "library/base/order.h"
#include "library/base/parse.h"
#include "library/base/text.h"

#include <stdlib.h>

static const struct jt_parameter *last_scan(const struct jt_candidate *candidate)
{
    return &candidate->parameters[candidate->parameter_count - 1];
}

static size_t count_values(const struct jt_comparison *comparison)
{
    return comparison->candidates->parameter_count ? last_scan(comparison->candidates)->count : 1;
}

/* Candidates that differ only in the last scan's value are a series, and follow each other. */
size_t jt_candidate_series(const struct jt_comparison *comparison,
                           const struct jt_candidate *candidate)
{
    return (size_t)(candidate - comparison->candidates) / count_values(comparison);
}

static const char *title_of(const struct jt_comparison *comparison, const char *title)
{
    if (comparison->unit)
        return jt_text(comparison->arena, "%s per %.20s", title, comparison->unit);
    if (comparison->region)
        return jt_text(comparison->arena, "%s in %.20s", title, comparison->region);
    return title;
}

/* Of a label such as "B n=2 m=x", the last scan's part; or all of it, if there is no scan. */
static const char *last_part(const struct jt_candidate *candidate)
{
    if (candidate->parameter_count == 0)
        return candidate->label;

    size_t part = strlen(last_scan(candidate)->name) + 1 + strlen(last_scan(candidate)->value);

    return candidate->label + strlen(candidate->label) - JT_MIN(part, strlen(candidate->label));
}

/* The rest of it, or NULL. */
static const char *series_name(struct jt_arena *arena, const struct jt_candidate *candidate)
{
    int length = (int)(last_part(candidate) - candidate->label) - 1;

    return length > 0 ? jt_text(arena, "%.*s", length, candidate->label) : NULL;
}

static struct jt_plot against_time(const struct jt_comparison *comparison,
                                   struct jt_plot_point *points)
{
    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];

        points[i] = (struct jt_plot_point){
            .label = last_part(candidate),
            .tooltip = jt_text(comparison->arena, "%s: %s", candidate->label, candidate->command),
            .colour = jt_candidate_series(comparison, candidate),
            .series =
                i % count_values(comparison) ? NULL : series_name(comparison->arena, candidate),
            .joined = i % count_values(comparison) > 0,
            .x = jt_interval_amount(candidate->seconds),
            .y = jt_interval_amount(candidate->joules),
            .dot_x = candidate->seconds_seen.values,
            .dot_y = candidate->joules_seen.values,
            .dot_count = candidate->joules_seen.count};
    }
    return (struct jt_plot){
        .x = {.title = title_of(comparison, "Time"), .unit = "s"},
        .y = {.title =
                  title_of(comparison, comparison->model_error > 0 ? "Estimated energy" : "Energy"),
              .unit = "J"},
        .points = points,
        .count = comparison->count};
}

static int by_value(const void *a, const void *b)
{
    const struct jt_plot_point *first = a, *second = b;

    return JT_ORDER(first->x.value, second->x.value);
}

/* Numbers with one unit stand at their values, or evenly if they multiply. Words stand evenly. */
static void place_values(const struct jt_comparison *comparison, struct jt_plot_tick *ticks)
{
    size_t count = count_values(comparison);
    const char *unit = NULL;
    bool numbers = true, multiply = count > 3;

    for (size_t i = 0; i < count; i++) {
        ticks[i].text = last_scan(&comparison->candidates[i])->value;

        const char *rest = jt_parse_double(ticks[i].text, &ticks[i].value);

        unit = i ? unit : rest;
        numbers = numbers && rest && jt_equal(rest, unit) && !strpbrk(rest, "0123456789") &&
                  fabs(ticks[i].value) < 1e100;
        multiply &= ticks[i].value > 0 && (i == 0 || ticks[i].value >= 1.4 * ticks[i - 1].value);
    }
    for (size_t i = 0; i < count; i++)
        ticks[i].value = !numbers ? (double)i : multiply ? log(ticks[i].value) : ticks[i].value;
}

void jt_comparison_plot(const struct jt_page *page, const struct jt_comparison *comparison,
                        bool by_scan)
{
    struct jt_plot_point points[JT_MOST_CANDIDATES];
    struct jt_plot_tick ticks[JT_MOST_CANDIDATES] = {{0}};
    struct jt_plot plot = against_time(comparison, points);
    size_t count = count_values(comparison);

    if (by_scan) {
        place_values(comparison, ticks);
        plot.x = (struct jt_plot_axis){last_scan(comparison->candidates)->name, NULL, ticks, count};
    }
    for (size_t i = 0; by_scan && i < comparison->count; i++) {
        points[i].x = (struct jt_amount){ticks[i % count].value, 0, 0};
        points[i].dot_x = NULL;
        points[i].label = NULL;
        points[i].joined = true;
        if (i % count < count - 1)
            continue;

        struct jt_plot_point *series = &points[i + 1 - count];

        qsort(series, count, sizeof *series, by_value);
        series->joined = false;
    }
    jt_plot_svg(page, &plot);
}

void jt_comparison_svg(const struct jt_page *page, const struct jt_comparison *comparison)
{
    jt_comparison_plot(page, comparison, comparison->candidates->parameter_count > 0);
}
