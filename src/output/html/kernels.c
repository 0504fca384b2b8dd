/* The tables of kernels and NVTX ranges, and the streams' data for page/streams.js. */
#include "output/kernels.h"

#include "library/base/text.h"
#include "output/html/sections.h"

#include <inttypes.h>

enum {
    MOST_ROWS = 100
};

#define LEAST_SHARE 0.1

/* The palette is that of the regions, so kernels go on where those end. */
static const char *colour_of(const struct jt_html *html, size_t row)
{
    return jt_html_region_colour(html, (int)(html->summary->regions.count + row));
}

static void write_row(struct jt_html *html, const struct jt_gpu_rows *rows, size_t index,
                      bool coloured)
{
    struct jt_arena *arena = html->page.arena;
    const struct jt_gpu_row *row = &rows->list[index];
    struct jt_digits digits = jt_digits_of(arena, &row->energy, rows->units);
    double percent = 100 * row->energy.joules / rows->joules;
    bool named = row->kind == JT_ROW_OF_PART;

    jt_html_print(html, "<tr class=\"%s\" title=\"%s\">", named ? "" : "faint", row->name);
    jt_html_row_head(html, row->depth, named && coloured ? colour_of(html, index) : NULL,
                     jt_html_short_name(html, row->name));
    jt_html_print(html, "<td class=\"wide\">%s</td><td>%s</td>",
                  row->launches ? jt_number_plain(arena, (double)row->launches) : "",
                  jt_number_seconds(arena, row->energy.seconds, 3));
    jt_html_joules(html, &row->energy, rows->units, "");
    jt_html_print(html, "<td class=\"wide\">%s</td><td>%s</td><td class=\"remark\">",
                  jt_or_empty(digits.watts),
                  isfinite(percent) ? jt_text(arena, "%.1f %%", percent) : "");
    jt_html_flags(html, digits.flags & ~html->summary->total.energy.flags);
    jt_html_print(html, "</td></tr>\n");
}

static void write_table(struct jt_html *html, enum jt_gpu_view view, const char *id,
                        const char *subject)
{
    const struct jt_gpu_work *work = html->summary->gpu_work;
    struct jt_gpu_rows rows = jt_gpu_rows(html->page.arena, work, view, MOST_ROWS);

    if (!rows.count)
        return;
    jt_html_print(html, "<section id=\"%s\">\n<h2>GPU energy by %s</h2>\n", id, subject);
    if (view == JT_BY_KERNEL)
        jt_html_print(html, "<p>%s.</p>\n", jt_gpu_work_words(html->page.arena, work));
    jt_html_print(html,
                  "<div class=\"scroll\"><table>\n<thead><tr><th>Name</th>"
                  "<th class=\"wide\">Launches</th><th>GPU time</th><th>Energy (%sJ)</th><th></th>"
                  "<th class=\"wide\">Mean (W)</th><th>Share</th><th></th></tr></thead>\n<tbody>\n",
                  rows.units.energy.symbol);
    for (size_t i = 0; i < rows.count; i++)
        write_row(html, &rows, i, view == JT_BY_KERNEL);
    jt_html_print(html, "</tbody></table></div>\n");
    if (rows.left_out)
        jt_html_print(html, "<p class=\"note\">%s; <code>--json</code> gives them all.</p>\n",
                      jt_text(html->page.arena, "%zu smaller ones are left out", rows.left_out));
    jt_html_print(html, "</section>");
}

void jt_html_kernels(struct jt_html *html)
{
    if (!html->summary->gpu_work)
        return;
    write_table(html, JT_BY_KERNEL, "kernels", "kernel");
    write_table(html, JT_BY_RANGE, "ranges", "NVTX range");
}

/* ---- Streams -------------------------------------------------------------------------------- */

/* A kernel is known by its row in the table. The last row stands for those that have none. */
static void write_names(const struct jt_html *html, const struct jt_gpu_rows *rows,
                        uint16_t *row_of)
{
    const struct jt_streams *streams = &html->history->streams;

    for (size_t number = 0; number < JT_GPU_NAME_COUNT; number++)
        for (; row_of[number] + 1U < rows->count; row_of[number]++)
            if (streams->names[number] && rows->list[row_of[number]].kind == JT_ROW_OF_PART &&
                jt_equal(rows->list[row_of[number]].name, streams->names[number]))
                break;
    fputs("\"names\":[", html->page.stream);
    for (size_t i = 0; i + 1 < rows->count; i++) {
        fputc('[', html->page.stream);
        jt_html_data_string(html, rows->list[i].name);
        fprintf(html->page.stream, ",0,\"%s\"],", colour_of(html, i));
    }
    fputs("[\"other kernels\",0,\"region-rest\"]]", html->page.stream);
}

static void write_shares(FILE *stream, const struct jt_region_bins *shares, const uint16_t *row_of)
{
    for (size_t bin = 0; bin < jt_axis_bins(&shares->axis); bin++) {
        struct jt_time_share found[JT_SHARES_PER_BIN + 1];
        size_t count = jt_shares_of_bin(shares, bin, LEAST_SHARE, found);

        fputs(bin ? ",[" : "[", stream);
        for (size_t i = 0; i < count; i++)
            fprintf(stream, "%s%d,%.0f", i ? "," : "",
                    row_of[found[i].region < JT_GPU_NAME_COUNT ? found[i].region : JT_GPU_ROOT],
                    1000 * found[i].part);
        fputc(']', stream);
    }
}

static void write_stream(const struct jt_html *html, size_t index, const uint16_t *row_of)
{
    const struct jt_streams *streams = &html->history->streams;
    const struct jt_stream *one = &streams->list[index];
    const char *gpu = html->history->description->tree.tracks[one->track].channels[0]->domain;
    bool crowded = streams->kernel_count > JT_DRAWN_KERNELS_MAX, begun = false;
    FILE *stream = html->page.stream;

    fputs("{\"label\":", stream);
    jt_html_data_string(html, one->has_further ? "other streams"
                                               : jt_text(html->page.arena, "%s stream %" PRIu32,
                                                         jt_or_empty(gpu), one->id));
    fputc(',', stream);
    jt_html_data_axis(stream, &one->shares.axis);
    fputs(",\"shares\":[", stream);
    if (crowded)
        write_shares(stream, &one->shares, row_of);
    fputs("],\"slices\":[", stream);
    for (size_t i = 0; !crowded && i < streams->kernel_count; i++) {
        const struct jt_drawn_kernel *kernel = &streams->kernels[i];

        if (kernel->stream != index)
            continue;
        fprintf(stream, "%s%d,0,%" PRId64 ",%" PRId64, begun ? "," : "", row_of[kernel->name],
                kernel->from_ns, kernel->to_ns - kernel->from_ns);
        begun = true;
    }
    fputs("]}", stream);
}

void jt_html_streams(const struct jt_html *html)
{
    const struct jt_streams *streams = &html->history->streams;
    uint16_t *row_of = jt_arena_alloc(html->page.arena, JT_GPU_NAME_COUNT * sizeof *row_of);
    struct jt_gpu_rows rows = {0};
    FILE *stream = html->page.stream;

    if (streams->count && html->summary->gpu_work && row_of)
        rows = jt_gpu_rows(html->page.arena, html->summary->gpu_work, JT_BY_KERNEL, MOST_ROWS);
    if (!rows.count) {
        fputs("null", stream);
        return;
    }
    fprintf(stream, "{\"crowded\":%s,",
            streams->kernel_count > JT_DRAWN_KERNELS_MAX ? "true" : "false");
    write_names(html, &rows, row_of);
    fputs(",\"lanes\":[", stream);
    for (size_t i = 0; i < streams->count; i++) {
        fputs(i ? ",\n" : "\n", stream);
        write_stream(html, i, row_of);
    }
    fputs("]}", stream);
}
