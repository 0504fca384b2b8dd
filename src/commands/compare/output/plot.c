/* Energy against time. Places are percentages, so the plot fits any width and its text one size. */
#include "commands/compare/output/compare.h"
#include "library/base/text.h"
#include "output/html/sections.h"
#include "output/number.h"

enum {
    COLOURS = 6,
    MOST_DOTS = 100, /* for each candidate */
    MOST_TICKS = 7
};

/* What a label needs, in per cent of the plot. */
#define LABEL_HEIGHT 4.5
#define LETTER_WIDTH 1.0

struct axis {
    double low, high, step;
    bool upward;
    struct jt_prefix prefix;
};

struct label {
    double left, right, y;
};

struct plot {
    const struct jt_html *html;
    struct axis x, y;
    struct label labels[JT_MOST_CANDIDATES];
    size_t label_count;
};

const char *jt_candidate_colour(struct jt_arena *arena, const struct jt_candidate *candidate)
{
    return jt_text(arena, "family-%zu", candidate->family % COLOURS);
}

/* A single run has no interval. */
static double low_end(struct jt_interval mean)
{
    return isnan(jt_plus_minus(mean)) ? mean.value : jt_amount_low(jt_interval_amount(mean));
}

static double high_end(struct jt_interval mean)
{
    return isnan(jt_plus_minus(mean)) ? mean.value : jt_amount_high(jt_interval_amount(mean));
}

static void cover(struct axis *axis, struct jt_interval mean, struct jt_samples samples)
{
    axis->low = JT_MIN(low_end(mean), axis->low);
    axis->high = JT_MAX(high_end(mean), axis->high);
    for (size_t i = 0; i < samples.count; i++) {
        axis->low = JT_MIN(samples.values[i], axis->low);
        axis->high = JT_MAX(samples.values[i], axis->high);
    }
}

/* Adds a margin, and chooses a step of 1, 2 or 5 times a power of ten. */
static void settle(struct axis *axis)
{
    static const double factors[] = {2, 2.5, 2};
    double margin = JT_MAX(0.1 * (axis->high - axis->low), 0.01 * axis->high + 1e-9);

    axis->low = JT_MAX(axis->low - margin, 0);
    axis->high += margin;
    axis->step = 1e-12;
    for (size_t i = 0; axis->step * MOST_TICKS < axis->high - axis->low; i++)
        axis->step *= factors[i % JT_COUNT(factors)];
}

static double percent(const struct axis *axis, double value)
{
    double part = JT_MAX((value - axis->low) / (axis->high - axis->low), 0);

    return 100 * (axis->upward ? 1 - part : part);
}

static const char *at(const struct plot *plot, double per_cent)
{
    return jt_text(plot->html->page.arena, "%.2f%%", per_cent);
}

static void draw_line(const struct plot *plot, const char *style, double x1, double y1, double x2,
                      double y2)
{
    jt_html_print(plot->html, "<line class=\"%s\" x1=\"%s\" y1=\"%s\" x2=\"%s\" y2=\"%s\"/>\n",
                  style, at(plot, x1), at(plot, y1), at(plot, x2), at(plot, y2));
}

static void draw_text(const struct plot *plot, const char *style, double x, double y,
                      const char *text)
{
    jt_html_print(plot->html, "<text class=\"%s\" x=\"%s\" y=\"%s\">%s</text>\n", style,
                  at(plot, x), at(plot, y), text);
}

static void draw_axis(const struct plot *plot, const struct axis *axis, const char *unit)
{
    struct jt_arena *arena = plot->html->page.arena;

    for (int64_t i = (int64_t)(axis->low / axis->step) + (axis->low > 0);
         (double)i * axis->step <= axis->high; i++) {
        double value = (double)i * axis->step, place = percent(axis, value);
        const char *text =
            jt_text(arena, "%s %s%s", jt_number_plain(arena, value / axis->prefix.factor),
                    axis->prefix.symbol, unit);

        if (axis->upward) {
            draw_line(plot, "grid", 0, place, 100, place);
            draw_text(plot, "tick left", 0, place, text);
        } else {
            draw_line(plot, "grid", place, 0, place, 100);
            draw_text(plot, "tick below", place, 100, text);
        }
    }
}

static bool is_taken(const struct plot *plot, struct label wanted)
{
    for (const struct label *label = plot->labels; label < plot->labels + plot->label_count;
         label++)
        if (fabs(label->y - wanted.y) < LABEL_HEIGHT && label->left < wanted.right &&
            wanted.left < label->right)
            return true;
    return false;
}

/* Above the mean, towards the middle, or else under it. In a crowd only the tooltip is left. */
static void draw_label(struct plot *plot, const char *text, double x, double y)
{
    double width = LETTER_WIDTH * (double)jt_text_width(text, strlen(text));
    bool before = x > 60;
    struct label label = {before ? x - width : x, before ? x : x + width, y};

    if (is_taken(plot, label))
        label.y += 1.5 * LABEL_HEIGHT;
    if (is_taken(plot, label))
        return;
    plot->labels[plot->label_count++] = label;
    draw_text(plot, before ? "label before" : "label after", x, label.y, text);
}

static void draw_candidate(struct plot *plot, const struct jt_candidate *candidate,
                           const struct jt_candidate *previous)
{
    struct jt_arena *arena = plot->html->page.arena;
    struct jt_interval seconds = candidate->seconds, joules = candidate->joules;
    double x = percent(&plot->x, seconds.value), y = percent(&plot->y, joules.value);
    size_t count = candidate->joules_seen.count;

    jt_html_print(plot->html, "<g class=\"%s\"><title>%s: %s</title>\n",
                  jt_candidate_colour(arena, candidate), candidate->label, candidate->command);
    if (previous && previous->joules_seen.count > 0)
        draw_line(plot, "scan", percent(&plot->x, previous->seconds.value),
                  percent(&plot->y, previous->joules.value), x, y);
    for (size_t i = 0; i < count; i += (count + MOST_DOTS - 1) / MOST_DOTS)
        jt_html_print(plot->html, "<circle class=\"dot\" cx=\"%s\" cy=\"%s\" r=\"2.5\"/>\n",
                      at(plot, percent(&plot->x, candidate->seconds_seen.values[i])),
                      at(plot, percent(&plot->y, candidate->joules_seen.values[i])));
    draw_line(plot, "interval", percent(&plot->x, low_end(seconds)), y,
              percent(&plot->x, high_end(seconds)), y);
    draw_line(plot, "interval", x, percent(&plot->y, low_end(joules)), x,
              percent(&plot->y, high_end(joules)));
    jt_html_print(plot->html, "<circle class=\"mean\" cx=\"%s\" cy=\"%s\" r=\"5\"/>\n", at(plot, x),
                  at(plot, y));
    draw_label(plot, jt_html_short_name(plot->html, candidate->label), x, y);
    jt_html_print(plot->html, "</g>\n");
}

/* The one before it in the last scan, all else being the same; or NULL. */
static const struct jt_candidate *previous_of(const struct jt_comparison *comparison, size_t index)
{
    const struct jt_candidate *candidate = &comparison->candidates[index];

    if (index == 0 || candidate[-1].family != candidate->family)
        return NULL;
    for (size_t i = 0; i + 1 < candidate->parameter_count; i++)
        if (!jt_equal(candidate[-1].parameters[i].value, candidate->parameters[i].value))
            return NULL;
    return candidate - 1;
}

void jt_comparison_plot(const struct jt_html *html, const struct jt_comparison *comparison)
{
    struct plot plot = {
        .html = html, .x = {.low = INFINITY}, .y = {.low = INFINITY, .upward = true}};

    for (size_t i = 0; i < comparison->count; i++) {
        const struct jt_candidate *candidate = &comparison->candidates[i];

        cover(&plot.x, candidate->seconds, candidate->seconds_seen);
        cover(&plot.y, candidate->joules, candidate->joules_seen);
    }
    settle(&plot.x);
    settle(&plot.y);
    plot.x.prefix = plot.x.high < 1 ? (struct jt_prefix){"m", 1e-3} : (struct jt_prefix){"", 1};
    plot.y.prefix = jt_prefix_for(plot.y.high);
    jt_html_print(html,
                  "<section>\n<h2>%s against time</h2>\n<div id=\"plot\"><svg role=\"img\" "
                  "aria-label=\"Energy against time. The table below has the figures.\">\n",
                  comparison->model_error > 0 ? "Estimated energy" : "Energy");
    draw_axis(&plot, &plot.x, "s");
    draw_axis(&plot, &plot.y, "J");
    draw_line(&plot, "axis", 0, 100, 100, 100);
    draw_line(&plot, "axis", 0, 0, 0, 100);
    for (size_t i = 0; i < comparison->count; i++)
        if (comparison->candidates[i].joules_seen.count > 0)
            draw_candidate(&plot, &comparison->candidates[i], previous_of(comparison, i));
    jt_html_print(html, "</svg></div>\n<p class=\"note\">Lower is thriftier, and further left is "
                        "faster. A small dot is one round; a large one is the mean, with its "
                        "intervals. The axes need not start at zero.</p>\n</section>\n");
}
