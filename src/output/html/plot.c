/* Styles are plain attributes, which LaTeX's converters and drawing programs all take. */
#include "output/html/plot.h"

#include "library/base/text.h"
#include "output/html/sections.h"
#include "output/number.h"

/* In pixels. At a column's width of 85 mm, the letters are of 7 points. */
#define WIDTH 480.0
#define FRAME_HEIGHT 250.0
#define LETTER 14.0
#define LINE (1.25 * LETTER)
#define MARKER 6.0 /* from its middle */
#define GAP 4.0

enum {
    MOST_DOTS = 100, /* for each point */
    MOST_STEPS = 7,
    MOST_RINGS = 8, /* of places around a point in which its label is tried */
};

struct plot_scale {
    double low, high, from, to; /* the values, and the pixels at which they are */
    struct jt_plot_tick *ticks;
    size_t tick_count;
    const char *title;
};

/* A label's pointer may cross a mark. */
enum plot_thing {
    MARK,
    TEXT
};

struct plot_box {
    double left, top, right, bottom;
    enum plot_thing thing;
};

struct plotter {
    struct jt_html svg;
    struct jt_arena *arena;
    const struct jt_plot *plot;
    struct plot_scale x, y;
    struct plot_box *taken;
    size_t taken_count;
};

/* ---- Text and room for it ------------------------------------------------------------------- */

/* No less than in DejaVu Sans, the widest of the usual fonts. */
static double width_of(const char *text)
{
    double letters = 0;

    while (*text) {
        uint32_t c = jt_text_next(&text);

        if (c > '~' || strchr("mwMW@%", (int)c))
            letters += c > 0x2000 ? 1.3 : 1;
        else if (strchr(" !'(),-./:;I[\\]fijlrt|", (int)c))
            letters += 0.42;
        else
            letters += (c >= 'A' && c <= 'Z') || strchr("#&+<=>^~", (int)c) ? 0.84 : 0.64;
    }
    return letters * LETTER;
}

/* Keeps both ends, since long names often differ only in the last few letters. */
static const char *cut_to(struct jt_arena *arena, const char *text, double width)
{
    const char *whole = jt_text_printable(arena, text, true), *cut = "";
    const char *head = whole, *tail = whole + strlen(whole);

    if (width_of(whole) <= width)
        return whole;
    for (const char *longer = "…"; width_of(longer) <= width && !arena->exhausted;) {
        cut = longer;
        if ((size_t)(head - whole) < strlen(tail))
            jt_text_next(&head);
        else
            tail = jt_text_character_at(tail - 1);
        longer = jt_text(arena, "%.*s…%s", (int)(head - whole), whole, tail);
    }
    return cut;
}

static struct plot_box box_around(enum plot_thing thing, double x, double y, double width,
                                  double height)
{
    return (struct plot_box){x - width / 2, y - height / 2, x + width / 2, y + height / 2, thing};
}

static void take(struct plotter *plotter, struct plot_box box)
{
    JT_APPEND(plotter->arena, plotter->taken, plotter->taken_count, box);
}

/* Of all from `least` on. */
static bool is_free(const struct plotter *plotter, struct plot_box box, enum plot_thing least)
{
    for (size_t i = 0; i < plotter->taken_count; i++) {
        const struct plot_box *other = &plotter->taken[i];

        if (other->thing >= least && other->left < box.right && box.left < other->right &&
            other->top < box.bottom && box.top < other->bottom)
            return false;
    }
    return true;
}

static const char *px(const struct plotter *plotter, double pixels)
{
    return jt_text(plotter->arena, "%.1f", pixels);
}

/* `y` is the middle of its line. */
static void draw_text(struct plotter *plotter, const char *anchor, double x, double y,
                      const char *text)
{
    jt_html_print(&plotter->svg, "<text x=\"%s\" y=\"%s\" text-anchor=\"%s\">%s</text>\n",
                  px(plotter, x), px(plotter, y + 0.35 * LETTER), anchor, text);
}

static void draw_line(struct plotter *plotter, const char *attributes, double x1, double y1,
                      double x2, double y2)
{
    fprintf(plotter->svg.page.stream, "<path d=\"M%.1f %.1fL%.1f %.1f\" %s/>\n", x1, y1, x2, y2,
            attributes);
}

/* Takes the room of a slanting line. Without `taking`, it tells whether that is clear of text. */
static bool trace(struct plotter *plotter, bool taking, double x, double y, double to_x,
                  double to_y)
{
    int steps = (int)(hypot(to_x - x, to_y - y) / GAP);

    for (int i = 1; i < steps; i++) {
        struct plot_box box =
            box_around(MARK, x + (to_x - x) * i / steps, y + (to_y - y) * i / steps, 2, 2);

        if (taking)
            take(plotter, box);
        else if (!is_free(plotter, box, TEXT))
            return false;
    }
    return true;
}

static void draw_link(struct plotter *plotter, const char *attributes, double x, double y,
                      double to_x, double to_y)
{
    trace(plotter, true, x, y, to_x, to_y);
    draw_line(plotter, attributes, x, y, to_x, to_y);
}

/* ---- Axes ----------------------------------------------------------------------------------- */

static bool is_shown(const struct jt_plot_point *point)
{
    return isfinite(point->x.value) && isfinite(point->y.value);
}

/* A single run has no interval. */
static struct jt_amount known(struct jt_amount amount)
{
    return isfinite(amount.plus_minus) ? amount : (struct jt_amount){amount.value, 0, 0};
}

static void cover(struct plot_scale *scale, struct jt_amount mean, const double *dots, size_t count)
{
    scale->low = fmin(jt_amount_low(known(mean)), scale->low);
    scale->high = fmax(jt_amount_high(known(mean)), scale->high);
    for (size_t i = 0; dots && i < count; i++) {
        scale->low = fmin(dots[i], scale->low);
        scale->high = fmax(dots[i], scale->high);
    }
}

/* At steps of 1, 2 or 5 times a power of ten. */
static void add_round_ticks(struct plot_scale *scale, struct jt_arena *arena, double unit)
{
    double least = (scale->high - scale->low) / MOST_STEPS, step = pow(10, floor(log10(least)));

    step *= least <= step ? 1 : least <= 2 * step ? 2 : least <= 5 * step ? 5 : 10;
    for (int i = 0; i <= MOST_STEPS; i++) {
        double value = (ceil(scale->low / step) + i) * step;

        if (value <= scale->high)
            JT_APPEND(arena, scale->ticks, scale->tick_count,
                      {value, jt_number_plain(arena, value / unit)});
    }
}

static void settle(struct plot_scale *scale, const struct jt_plot_axis *axis,
                   struct jt_arena *arena)
{
    if (!(scale->low <= scale->high))
        scale->low = scale->high = 1;

    double margin = fmax(0.08 * (scale->high - scale->low), 0.005 * fabs(scale->high));
    struct jt_prefix prefix = {"", 1};

    margin = margin > 0 ? margin : 1;
    scale->low = scale->low < 0 || axis->ticks ? scale->low - margin : fmax(scale->low - margin, 0);
    scale->high += margin;
    if (axis->unit)
        prefix = jt_prefix_in(axis->unit, scale->high, true);
    scale->title = axis->unit ? jt_text(arena, "%s (%s%s)", axis->title, prefix.symbol, axis->unit)
                              : axis->title;
    for (size_t i = 0; axis->ticks && i < axis->tick_count; i++)
        JT_APPEND(arena, scale->ticks, scale->tick_count,
                  {axis->ticks[i].value, cut_to(arena, axis->ticks[i].text, WIDTH / 4)});
    if (!axis->ticks)
        add_round_ticks(scale, arena, prefix.factor);
}

static double place_on(const struct plot_scale *scale, double value)
{
    return scale->from +
           (scale->to - scale->from) * (value - scale->low) / (scale->high - scale->low);
}

static void lay_out(struct plotter *plotter)
{
    const struct jt_plot *plot = plotter->plot;
    struct plot_scale *x = &plotter->x, *y = &plotter->y;
    double widest = 0;

    *x = *y = (struct plot_scale){.low = INFINITY, .high = -INFINITY};
    for (const struct jt_plot_point *at = plot->points; at < plot->points + plot->count; at++) {
        if (is_shown(at)) {
            cover(x, at->x, at->dot_x, at->dot_count);
            cover(y, at->y, at->dot_y, at->dot_count);
        }
    }
    if (plot->limit_label)
        cover(x, (struct jt_amount){plot->x_limit, 0, 0}, NULL, 0);
    settle(x, &plot->x, plotter->arena);
    settle(y, &plot->y, plotter->arena);
    for (size_t i = 0; i < y->tick_count; i++)
        widest = fmax(widest, width_of(y->ticks[i].text));
    x->from = LINE + widest + 4 * GAP;
    x->to = WIDTH - LINE;
    y->to = LINE;
    y->from = y->to + FRAME_HEIGHT;
}

#define GRID "stroke=\"currentColor\" stroke-opacity=\"0.12\""
#define THIN "stroke=\"currentColor\" stroke-width=\"0.8\""

static void draw_axes(struct plotter *plotter)
{
    const struct plot_scale *x = &plotter->x, *y = &plotter->y;
    double below = y->from + GAP + LINE / 2 + 2;

    for (size_t i = 0; i < y->tick_count; i++) {
        double place = place_on(y, y->ticks[i].value);

        draw_line(plotter, GRID, x->from, place, x->to, place);
        draw_line(plotter, THIN, x->from - GAP, place, x->from, place);
        draw_text(plotter, "end", x->from - 2 * GAP, place, y->ticks[i].text);
    }
    for (size_t i = 0; i < x->tick_count; i++) {
        double place = place_on(x, x->ticks[i].value), width = width_of(x->ticks[i].text) + GAP;
        double middle = jt_clamp(place, width / 2, WIDTH - width / 2);

        draw_line(plotter, THIN, place, y->from, place, y->from + GAP);
        if (is_free(plotter, box_around(TEXT, middle, below, width, LINE), TEXT)) {
            take(plotter, box_around(TEXT, middle, below, width, LINE));
            draw_text(plotter, "middle", middle, below, x->ticks[i].text);
        }
    }
    draw_line(plotter, THIN, x->from, y->from, x->to, y->from);
    draw_line(plotter, THIN, x->from, y->from, x->from, y->to);
    draw_text(plotter, "middle", (x->from + x->to) / 2, below + LINE + GAP,
              cut_to(plotter->arena, x->title, x->to - x->from));
    jt_html_print(&plotter->svg, "<g transform=\"rotate(-90)\">");
    draw_text(plotter, "middle", -(y->from + y->to) / 2 - LINE, GAP + LINE / 2,
              cut_to(plotter->arena, y->title, FRAME_HEIGHT + 4 * LINE));
    jt_html_print(&plotter->svg, "</g>\n");
}

/* ---- Points --------------------------------------------------------------------------------- */

/* Okabe and Ito's colours. */
static const char *colour_name(size_t colour)
{
    static const char *const colours[JT_PLOT_COLOURS] = {"#0072b2", "#e69f00", "#009e73",
                                                         "#cc79a7", "#d55e00", "#56b4e9"};

    return colours[colour % JT_COUNT(colours)];
}

static void begin_colour(struct plotter *plotter, size_t colour)
{
    const char *name = colour_name(colour);

    jt_html_print(&plotter->svg, "<g fill=\"%s\" stroke=\"%s\" stroke-width=\"1.5\">", name, name);
}

/* The shapes tell series apart in grey, and where the colours repeat. */
static void draw_marker(struct plotter *plotter, const char *role, size_t colour, double x,
                        double y)
{
    static const char *const shapes[] = {"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0 -8 0", "m-3.5 -3.5h7v7h-7",
                                         "m0 -4.5l4.5 8h-9", "m0 -5l5 5l-5 5l-5 -5",
                                         "m0 4.5l4.5 -8h-9"};

    jt_html_print(&plotter->svg, "<path class=\"%s\" d=\"M%s %s%sz\"/>\n", role, px(plotter, x),
                  px(plotter, y), shapes[colour % JT_COUNT(shapes)]);
}

static void draw_bar(struct plotter *plotter, double left, double top, double right, double bottom)
{
    if (left == right && top == bottom)
        return;

    double across = left == right ? 3 : 0, along = 3 - across;

    draw_line(plotter, "class=\"interval\"", left, top, right, bottom);
    draw_line(plotter, "", left - across, top - along, left + across, top + along);
    draw_line(plotter, "", right - across, bottom - along, right + across, bottom + along);
    take(plotter, (struct plot_box){left - 1, top - 1, right + 1, bottom + 1, MARK});
}

static void draw_point(struct plotter *plotter, const struct jt_plot_point *point)
{
    const struct plot_scale *across = &plotter->x, *up = &plotter->y;
    double x = place_on(across, point->x.value), y = place_on(up, point->y.value);
    double size = 2 * MARKER + (point->chosen ? 2 * GAP : 0);

    begin_colour(plotter, point->colour);
    if (point->tooltip)
        jt_html_print(&plotter->svg, "<title>%s</title>\n", point->tooltip);
    if (point->joined && point > plotter->plot->points && is_shown(point - 1))
        draw_link(plotter, "stroke-opacity=\"0.6\"", place_on(across, point[-1].x.value),
                  place_on(up, point[-1].y.value), x, y);
    for (size_t i = 0; i < point->dot_count; i += (point->dot_count + MOST_DOTS - 1) / MOST_DOTS)
        jt_html_print(&plotter->svg,
                      "<circle class=\"dot\" cx=\"%s\" cy=\"%s\" r=\"2\" stroke=\"none\" "
                      "fill-opacity=\"0.35\"/>\n",
                      px(plotter, point->dot_x ? place_on(across, point->dot_x[i]) : x),
                      px(plotter, place_on(up, point->dot_y[i])));
    draw_bar(plotter, place_on(across, jt_amount_low(known(point->x))), y,
             place_on(across, jt_amount_high(known(point->x))), y);
    draw_bar(plotter, x, place_on(up, jt_amount_high(known(point->y))), x,
             place_on(up, jt_amount_low(known(point->y))));
    draw_marker(plotter, "mean", point->colour, x, y);
    if (point->chosen)
        jt_html_print(&plotter->svg, "<circle cx=\"%s\" cy=\"%s\" r=\"9\" fill=\"none\"/>\n",
                      px(plotter, x), px(plotter, y));
    jt_html_print(&plotter->svg, "</g>\n");
    take(plotter, box_around(MARK, x, y, size, size));
}

/* In the nearest free place inside the frame, with a line to it if that is not next to (x, y). */
static void draw_label(struct plotter *plotter, const char *label, double x, double y)
{
    static const signed char ways[][2] = {{1, -1}, {-1, -1}, {1, 1},  {-1, 1},
                                          {1, 0},  {-1, 0},  {0, -1}, {0, 1}};
    const char *text = cut_to(plotter->arena, label, WIDTH / 2);
    double width = width_of(text);

    for (int ring = 0; ring < MOST_RINGS; ring++) {
        for (size_t i = 0; i < JT_COUNT(ways); i++) {
            double across = ways[i][0], down = ways[i][1];
            double reach = MARKER + (across != 0 && down != 0 ? 0.5 : GAP + 0.5) + ring * LINE;
            double near_x = x + across * reach, near_y = y + down * reach;
            struct plot_box box = box_around(TEXT, near_x + across * width / 2,
                                             near_y + down * LINE / 2, width, LINE);

            if (box.left < plotter->x.from + GAP || box.right > WIDTH || box.top < 0 ||
                box.bottom > plotter->y.from || !is_free(plotter, box, MARK))
                continue;
            if (ring > 0 && !trace(plotter, false, x, y, near_x, near_y))
                continue;
            if (ring > 0)
                draw_link(plotter, THIN " stroke-opacity=\"0.5\"", x, y, near_x, near_y);
            take(plotter, box);
            draw_text(plotter,
                      across > 0   ? "start"
                      : across < 0 ? "end"
                                   : "middle",
                      near_x, (box.top + box.bottom) / 2, text);
            return;
        }
    }
}

static void draw_labels(struct plotter *plotter, bool chosen)
{
    const struct jt_plot *plot = plotter->plot;

    for (const struct jt_plot_point *at = plot->points; at < plot->points + plot->count; at++) {
        if (!at->label || at->chosen != chosen || !is_shown(at))
            continue;
        jt_html_print(&plotter->svg, "<g fill=\"%s\">", colour_name(at->colour));
        draw_label(plotter, at->label, place_on(&plotter->x, at->x.value),
                   place_on(&plotter->y, at->y.value));
        jt_html_print(&plotter->svg, "</g>\n");
    }
}

/* In rows under the axis. Returns where it ends. */
static double lay_legend(struct plotter *plotter, bool draw)
{
    const struct jt_plot *plot = plotter->plot;
    double left = plotter->x.from, x = INFINITY, bottom = plotter->y.from + 2 * LINE + 3 * GAP;

    for (const struct jt_plot_point *at = plot->points; at < plot->points + plot->count; at++) {
        if (!at->series)
            continue;

        const char *text = cut_to(plotter->arena, at->series, WIDTH - left - LINE);
        double width = LINE + width_of(text);

        if (x + width > WIDTH) {
            x = left;
            bottom += LINE + 1;
        }
        if (draw) {
            begin_colour(plotter, at->colour);
            draw_marker(plotter, "key", at->colour, x + MARKER, bottom - LINE / 2);
            jt_html_print(&plotter->svg, "</g>");
            draw_text(plotter, "start", x + LINE, bottom - LINE / 2, text);
        }
        x += width + LINE;
    }
    return bottom + GAP;
}

void jt_plot_svg(const struct jt_page *page, const struct jt_plot *plot)
{
    struct plotter plotter = {.svg.page = *page, .arena = page->arena, .plot = plot};

    lay_out(&plotter);

    const char *width = px(&plotter, WIDTH), *height = px(&plotter, lay_legend(&plotter, false));
    double limit = place_on(&plotter.x, plot->x_limit);

    jt_html_print(&plotter.svg,
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"jouletap-plot\" role=\"img\" "
                  "width=\"%s\" height=\"%s\" viewBox=\"0 0 %s %s\" fill=\"currentColor\" "
                  "font-family=\"Helvetica, Arial, sans-serif\" font-size=\"%s\">\n"
                  "<desc>%s against %s</desc>\n"
                  "<rect class=\"paper\" width=\"%s\" height=\"%s\" fill=\"#fff\"/>\n",
                  width, height, width, height, px(&plotter, LETTER), plotter.y.title,
                  plotter.x.title, width, height);
    draw_axes(&plotter);
    lay_legend(&plotter, true);
    for (size_t i = 0; i < plot->count; i++)
        if (is_shown(&plot->points[i]))
            draw_point(&plotter, &plot->points[i]);
    if (plot->limit_label) {
        draw_line(&plotter, THIN " stroke-dasharray=\"4 4\"", limit, plotter.y.from, limit,
                  plotter.y.to);
        take(&plotter, (struct plot_box){limit - 1, plotter.y.to, limit + 1, plotter.y.from, MARK});
        draw_label(&plotter, plot->limit_label, limit, plotter.y.to);
    }
    draw_labels(&plotter, true);
    draw_labels(&plotter, false);
    jt_html_print(&plotter.svg, "</svg>\n");
}
