/* page/data.js describes what is written here. It is dense, since it makes up most of the page. */
#include "analysis/job/heat.h"
#include "analysis/overlay/overlay.h"
#include "library/base/clock.h"
#include "library/base/text.h"
#include "output/html/sections.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_LANES = 20,
    RATE_TEXT_MAX = 64,
};

#define LEAST_SHARE 0.002

/* Without "<", which could end the script element or begin a comment in it. */
void jt_html_data_string(struct jt_html *html, const char *text)
{
    fputc('"', html->page.stream);
    for (text = jt_html_name(html, text); *text; text++) {
        if (*text == '<')
            fputs("\\u003c", html->page.stream);
        else
            fprintf(html->page.stream, strchr("\"\\", *text) ? "\\%c" : "%c", *text);
    }
    fputc('"', html->page.stream);
}

/* What goes before an element of an array. */
static const char *comma(bool *begun)
{
    const char *text = *begun ? "," : "";

    *begun = true;
    return text;
}

void jt_html_data_axis(FILE *stream, const struct jt_axis *axis)
{
    fprintf(stream, "\"axis\":{\"from\":%.9f,\"binSeconds\":%.9f,\"binCount\":%zu}",
            jt_seconds(axis->from_ns), jt_seconds(jt_axis_bin_ns(axis)), jt_axis_bins(axis));
}

/* ---- Series --------------------------------------------------------------------------------- */

static void format_rate(char text[RATE_TEXT_MAX], struct jt_rate rate)
{
    /* The least gap still counts, and so does the least measurement. */
    int missing = rate.coverage < 1 ? JT_MIN((int)(100 * (1 - rate.coverage)) + 1, 99) : 0;

    if (!isfinite(rate.mean) || !isfinite(rate.peak))
        snprintf(text, RATE_TEXT_MAX, "0,0,100");
    else
        snprintf(text, RATE_TEXT_MAX, "%.4g,%.4g,%d", rate.mean,
                 rate.peak > 1.001 * rate.mean ? rate.peak : 0, missing);
}

static void write_runs(FILE *stream, const struct jt_timeline *timeline, size_t strand)
{
    char run[RATE_TEXT_MAX] = "", next[RATE_TEXT_MAX];
    size_t bins = jt_axis_bins(&timeline->axis), first = 0;

    fputs("\"runs\":[", stream);
    for (size_t bin = 0; bin < bins; bin++) {
        format_rate(next, jt_timeline_rate(timeline, strand, bin, bin + 1));
        if (bin > 0 && !jt_equal(next, run)) {
            fprintf(stream, "%zu,%s,", bin - first, run);
            first = bin;
        }
        memcpy(run, next, sizeof run);
    }
    if (bins > 0)
        fprintf(stream, "%zu,%s", bins - first, run);
    fputc(']', stream);
}

struct chart_series {
    const char *name, *role, *colour, *unit;
    const struct jtap_energy *energy; /* of all the time; NULL for a level */
    const struct jt_timeline *timeline;
    size_t strand;
};

static void write_errors(FILE *stream, const struct chart_series *series)
{
    const struct jt_timeline *timeline = series->timeline;
    struct jt_amount whole = jt_amount_of(series->energy);

    if (!isfinite(whole.value + whole.plus_minus))
        return;
    fprintf(stream,
            "\"errors\":{\"seconds\":%.9f,\"below\":%.6g,\"above\":%.6g,\"modelled\":%.6g},",
            jt_seconds(timeline->longest_step_ns) +
                jt_seconds(timeline->strands[series->strand].lag_ns),
            whole.value - jt_amount_low(whole), jt_amount_high(whole) - whole.value,
            fmax(series->energy->estimated_joules, 0));
}

static void write_series(struct jt_html *html, const struct chart_series *series, bool *begun)
{
    FILE *stream = html->page.stream;
    bool estimated = series->energy && series->energy->flags & JTAP_FLAG_ESTIMATED;

    fprintf(stream,
            "%s\n{\"role\":\"%s\",\"colour\":\"%s\",\"estimated\":%s,\"name\":", comma(begun),
            series->role, jt_or_empty(series->colour), estimated ? "true" : "false");
    jt_html_data_string(html, series->name);
    fputs(",\"unit\":", stream);
    jt_html_data_string(html, series->unit);
    fputc(',', stream);
    if (series->energy)
        write_errors(stream, series);
    jt_html_data_axis(stream, &series->timeline->axis);
    fputc(',', stream);
    write_runs(stream, series->timeline, series->strand);
    fputc('}', stream);
}

/* A domain whose joules are not believed is not drawn either. */
static void write_domains(struct jt_html *html, const struct jt_timeline *timeline,
                          const char *role, bool *begun)
{
    const struct jt_summary *summary = html->summary;

    for (size_t i = 0; i < timeline->strand_count; i++) {
        size_t index = timeline->strands[i].index;
        bool total = index == (summary->overlay ? summary->overlay->own_domain_count
                                                : summary->domain_count);
        const struct jt_domain_result *domain = total ? &summary->total : &summary->domains[index];
        struct chart_series series = {
            .name = total ? "total" : domain->info.name,
            .role = total ? "total" : role,
            .colour = total ? "total" : jt_html_stack_colour(html, domain->info.name),
            .unit = "W",
            .energy = &domain->energy,
            .timeline = timeline,
            .strand = i,
        };

        if (!isnan(domain->energy.joules))
            write_series(html, &series, begun);
    }
}

static void write_log(struct jt_html *html, bool *begun)
{
    const struct jt_overlay *overlay = html->summary->overlay;
    const struct jt_domain_result *domain = &html->summary->domains[overlay->domain];
    struct chart_series series = {.name = domain->info.name,
                                  .role = "log",
                                  .unit = "W",
                                  .energy = &domain->energy,
                                  .timeline = &overlay->curve};

    write_series(html, &series, begun);
}

static void write_level(struct jt_html *html, size_t index, bool *begun)
{
    const struct jtap_channel_info *channel = &html->history->description->series[index].info;
    const struct jt_timeline *timeline = &html->history->levels[index];
    struct chart_series series = {.name = channel->name,
                                  .role = "level",
                                  .unit = jt_or_empty(channel->unit),
                                  .timeline = timeline};

    if (jt_equal(channel->name, JT_SERIES_CPU_BUSY))
        series.name = "CPUs busy";
    if (jt_equal(channel->name, JT_SERIES_MEMORY_USED))
        series.name = "memory in use";
    if (channel->kind == JTAP_KIND_ENERGY)
        series.unit = "W";
    if (channel->kind == JTAP_KIND_COUNTER)
        series.unit = jt_text(html->page.arena, "%s/s", series.unit);
    if (jt_timeline_rate(timeline, 0, 0, jt_axis_bins(&timeline->axis)).coverage > 0)
        write_series(html, &series, begun);
}

/* ---- Regions -------------------------------------------------------------------------------- */

static const struct jt_region_result *result_of(const struct jt_html *html, uint32_t region)
{
    return region < html->region_limit ? html->regions[region].result : NULL;
}

static int row_of(const struct jt_html *html, uint32_t region)
{
    return result_of(html, region) ? html->regions[region].row : JT_HTML_NO_ROW;
}

static void write_names(struct jt_html *html)
{
    const struct jt_regions *all = &html->summary->regions;
    bool begun = false;

    fputs("\"names\":[", html->page.stream);
    for (const struct jt_region_result *region = all->list; region < all->list + all->count;
         region++) {
        int row = row_of(html, region->number);

        if (row == JT_HTML_NO_ROW)
            continue;
        fprintf(html->page.stream, "%s[", comma(&begun));
        jt_html_data_string(html, region->name);
        fprintf(html->page.stream, ",%u,\"%s\"]", region->depth, jt_html_region_colour(html, row));
    }
    fputs("],\n", html->page.stream);
}

static void write_shares(const struct jt_html *html)
{
    const struct jt_region_bins *shares = &html->history->shares;
    FILE *stream = html->page.stream;

    jt_html_data_axis(stream, &shares->axis);
    fputs(",\"shares\":[", stream);
    for (size_t bin = 0; bin < jt_axis_bins(&shares->axis); bin++) {
        struct jt_time_share found[JT_SHARES_PER_BIN + 1];
        size_t count = jt_shares_of_bin(shares, bin, LEAST_SHARE, found);

        fputs(bin ? ",[" : "[", stream);
        for (size_t i = 0; i < count; i++)
            fprintf(stream, "%s%d,%.0f", i ? "," : "", row_of(html, found[i].region),
                    1000 * found[i].part);
        fputc(']', stream);
    }
    fputs("],\n", stream);
}

/* A thread has a lane for each depth at which it has calls. */
struct lanes {
    unsigned first, count;
    unsigned least_depth, most_depth;
};

/* Returns how many there are in all. */
static unsigned lay_out(const struct jt_html *html, struct lanes *threads)
{
    const struct jt_slices *slices = &html->history->slices;
    unsigned count = 0;

    for (const struct jt_slice *slice = slices->list; slice < slices->list + slices->count;
         slice++) {
        const struct jt_region_result *region = result_of(html, slice->region);
        struct lanes *lanes = &threads[slice->thread];

        if (!region)
            continue;
        lanes->least_depth =
            lanes->count ? JT_MIN(lanes->least_depth, region->depth) : region->depth;
        lanes->most_depth = JT_MAX(lanes->most_depth, region->depth);
        lanes->count = lanes->most_depth - lanes->least_depth + 1;
    }
    for (size_t i = 0; i < slices->thread_count; i++) {
        threads[i].first = count;
        count += threads[i].count;
    }
    return count;
}

static void write_slices(const struct jt_html *html, const struct lanes *threads,
                         struct jt_extent window)
{
    const struct jt_slices *slices = &html->history->slices;
    FILE *stream = html->page.stream;
    bool begun = false;

    fputs("\"lanes\":[", stream);
    for (size_t i = 0; i < slices->thread_count; i++) {
        const char *label = slices->thread_count > 1
                                ? jt_text(html->page.arena, "%" PRId32, slices->threads[i].tid)
                                : "Regions";

        for (unsigned lane = 0; lane < threads[i].count; lane++)
            fprintf(stream, "%s\"%s\"", comma(&begun), lane == 0 ? label : "");
    }
    fputs("],\"slices\":[", stream);
    begun = false;
    for (const struct jt_slice *slice = slices->list; slice < slices->list + slices->count;
         slice++) {
        const struct jt_region_result *region = result_of(html, slice->region);
        const struct lanes *lanes = &threads[slice->thread];
        int64_t from_ns = JT_MAX(slice->from_ns, window.from_ns),
                to_ns = JT_MIN(slice->to_ns, window.to_ns);

        if (region && from_ns <= to_ns)
            fprintf(stream, "%s%d,%u,%" PRId64 ",%" PRId64, comma(&begun),
                    row_of(html, slice->region), lanes->first + region->depth - lanes->least_depth,
                    from_ns, to_ns - from_ns);
    }
    fputc(']', stream);
}

static void write_regions(struct jt_html *html, struct jt_extent window)
{
    struct lanes threads[JT_SLICE_THREADS_MAX] = {0};
    bool crowded = html->history->slices.overflowed || lay_out(html, threads) > MOST_LANES;

    fprintf(html->page.stream, "{\"crowded\":%s,", crowded ? "true" : "false");
    write_names(html);
    write_shares(html);
    if (crowded)
        fputs("\"lanes\":[],\"slices\":[]", html->page.stream);
    else
        write_slices(html, threads, window);
    fputc('}', html->page.stream);
}

/* ---- Nodes ---------------------------------------------------------------------------------- */

static void write_heat_row(struct jt_html *html, const struct jt_heat *heat, size_t row)
{
    FILE *stream = html->page.stream;
    size_t bins = jt_axis_bins(&heat->axis), first = row * heat->nodes_per_row;
    size_t last = JT_MIN(first + heat->nodes_per_row, heat->job->node_count) - 1;

    fputs("{\"first\":", stream);
    jt_html_data_string(html, heat->job->nodes[first].host);
    fputs(",\"last\":", stream);
    jt_html_data_string(html, heat->job->nodes[last].host);
    fputs(",\"watts\":[", stream);
    for (size_t bin = 0; bin < bins; bin++) {
        const struct jt_heat_cell *cell = &heat->cells[row * bins + bin];
        double watts = 1e9 * cell->joules / cell->measured_ns;

        fputs(bin ? "," : "", stream);
        if (isfinite(watts))
            fprintf(stream, "%.4g", watts);
        else
            fputs("null", stream);
    }
    fputs("]}", stream);
}

static void write_heat(struct jt_html *html, const struct jt_heat *heat)
{
    FILE *stream = html->page.stream;
    bool begun = false;

    fprintf(stream, "{\"nodesPerRow\":%zu,", heat->nodes_per_row);
    jt_html_data_axis(stream, &heat->axis);
    fputs(",\"rows\":[", stream);
    for (size_t row = 0; row < heat->row_count; row++) {
        fprintf(stream, "%s\n", comma(&begun));
        write_heat_row(html, heat, row);
    }
    fputs("]}", stream);
}

void jt_html_chart_data(struct jt_html *html)
{
    const struct jt_history *history = html->history;
    const struct jt_axis *axis = &history->stack.axis;
    struct jt_extent window = {axis->from_ns, axis->from_ns + axis->length_ns};
    FILE *stream = html->page.stream;
    bool begun = false;

    fprintf(stream, "{\"from\":%.9f,\"to\":%.9f,", jt_seconds(window.from_ns),
            jt_seconds(window.to_ns));
    jt_html_data_axis(stream, axis);
    fputs(",\"series\":[", stream);
    write_domains(html, &history->stack, "stack", &begun);
    write_domains(html, &history->lines, "line", &begun);
    if (html->summary->overlay)
        write_log(html, &begun);
    for (size_t i = 0; i < history->level_count; i++)
        write_level(html, i, &begun);
    fputs("],\n\"regions\":", stream);
    if (html->summary->regions.count > 0 && !history->heat)
        write_regions(html, window);
    else
        fputs("null", stream);
    fputs(",\"streams\":", stream);
    jt_html_streams(html);
    fputs(",\"heat\":", stream);
    if (history->heat)
        write_heat(html, history->heat);
    else
        fputs("null", stream);
    fputc('}', stream);
}
