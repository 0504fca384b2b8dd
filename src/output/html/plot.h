/* A plot of means with their intervals, as SVG that stands alone or inside a page. */
#ifndef JT_OUTPUT_HTML_PLOT_H
#define JT_OUTPUT_HTML_PLOT_H

#include "library/model/amount.h"
#include "output/page.h"

enum {
    JT_PLOT_COLOURS = 6
};

/* One whose `x` or `y` is NaN is left out. */
struct jt_plot_point {
    const char *label, *tooltip; /* either may be NULL */
    size_t colour;               /* any number, which also gives the marker's shape */
    const char *series;          /* for the legend, on one point of each colour; or NULL */
    bool joined;                 /* to the point before it */
    bool chosen;                 /* ringed, and the first to get its label */
    struct jt_amount x, y;
    const double *dot_x, *dot_y; /* single measurements; without `dot_x` they are at `x` */
    size_t dot_count;
};

struct jt_plot_tick {
    double value;
    const char *text;
};

struct jt_plot_axis {
    const char *title;
    const char *unit;                 /* which gets a prefix that suits the figures; or NULL */
    const struct jt_plot_tick *ticks; /* in place of round numbers; or NULL */
    size_t tick_count;
};

struct jt_plot {
    struct jt_plot_axis x, y;
    const struct jt_plot_point *points;
    size_t count;
    double x_limit; /* a dashed rule, if it has a label */
    const char *limit_label;
};

/* No text is printed over other text, a marker or a line: a label that finds no room is left
 * out. */
void jt_plot_svg(const struct jt_page *page, const struct jt_plot *plot);

#endif
