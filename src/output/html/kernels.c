/* The tables of kernels and NVTX ranges, and the streams' data for page/streams.js. */
#include "output/kernels.h"

#include "library/base/text.h"
#include "output/html/table.h"

#include <inttypes.h>

enum {
    SHOWN_ROWS = 40
};

#define LEAST_SHARE 0.1

/* The palette is that of the regions, so kernels go on where those end. */
static const char *colour_of(const struct jt_html *html, size_t row)
{
    return jt_html_region_colour(html, (int)(html->summary->regions.count + row));
}

static void add_cells(struct jt_html_table *table, const struct jt_gpu_rows *rows,
                      const struct jt_gpu_row *row)
{
    struct jt_html *html = table->html;
    struct jt_arena *arena = html->page.arena;
    struct jt_digits digits = jt_digits_of(arena, &row->energy, rows->units);

    jt_html_text_cell(table, JT_HTML_FIGURE, "Launches",
                      row->launches ? jt_number_plain(arena, (double)row->launches) : "");
    jt_html_text_cell(table, JT_HTML_FIGURE, "GPU time",
                      jt_number_seconds(arena, row->energy.seconds, 3));
    jt_html_energy_cells(table, "Energy", &row->energy, rows->units);
    jt_html_watts_cell(table, "Mean", digits.watts, row->energy.watts, rows->units);
    jt_html_percent_cell(table, "Of GPUs", &row->energy, rows->joules);
    jt_html_cell(table, JT_HTML_WORDS, "");
    jt_html_flags(html, digits.flags & ~html->summary->total.energy.flags);
}

static void write_table(struct jt_html *html, enum jt_gpu_view view, const char *id,
                        const char *subject)
{
    const struct jt_gpu_work *work = html->summary->gpu_work;
    struct jt_gpu_rows rows = jt_gpu_rows(html->page.arena, work, view, jt_html_most_rows(html));
    struct jt_html_table table;

    if (!rows.count)
        return;
    jt_html_print(html, "<section id=\"%s\">\n<h2>GPU energy by %s</h2>\n", id, subject);
    if (view == JT_BY_KERNEL)
        jt_html_print(html, "<p>%s.</p>\n", jt_gpu_work_words(html->page.arena, work));
    jt_html_table_begin(&table, html);
    for (size_t i = 0; i < rows.count; i++) {
        const struct jt_gpu_row *row = &rows.list[i];
        bool named = row->kind == JT_ROW_OF_PART;

        jt_html_row(&table, (struct jt_html_row){
                                .name = row->name,
                                .colour = named && view == JT_BY_KERNEL ? colour_of(html, i) : NULL,
                                .style = named ? "" : "faint",
                                .depth = row->depth,
                                .folded = row->rank >= SHOWN_ROWS,
                            });
        add_cells(&table, &rows, row);
    }
    jt_html_table_end(&table, "Name", "the smaller ones", rows.left_out);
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
static void write_names(struct jt_html *html, const struct jt_gpu_rows *rows, uint16_t *row_of)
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

static void write_stream(struct jt_html *html, size_t index, const uint16_t *row_of)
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

void jt_html_streams(struct jt_html *html)
{
    const struct jt_streams *streams = &html->history->streams;
    uint16_t *row_of = jt_arena_alloc(html->page.arena, JT_GPU_NAME_COUNT * sizeof *row_of);
    struct jt_gpu_rows rows = {0};
    FILE *stream = html->page.stream;

    if (streams->count && html->summary->gpu_work && row_of)
        rows = jt_gpu_rows(html->page.arena, html->summary->gpu_work, JT_BY_KERNEL,
                           jt_html_most_rows(html));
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
