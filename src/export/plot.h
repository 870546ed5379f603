/* Drawing in SVG: axes, marks and text. A plot stands alone, with no style sheet, script or outside font. */
#ifndef TT_EXPORT_PLOT_H
#define TT_EXPORT_PLOT_H

#include "base/json.h"

#define TT_INK "#1e293b"
#define TT_MUTED "#64748b"
#define TT_FAINT "#e8ecf2"
#define TT_OURS "#2457d6"
#define TT_ALARM "#d92d20"

/* Values past this would overflow an axis's arithmetic. */
#define TT_PLOT_LARGEST 1e100

/* Pixels: a plot that fills the page, one of two side by side, and the top margin under the title and legend. */
enum { TT_PLOT_WIDE = 1160, TT_PLOT_HALF = 572, TT_PLOT_HEIGHT = 360, TT_PLOT_TOP = 82 };

typedef enum { TT_UNIT_NUMBER, TT_UNIT_SIZE, TT_UNIT_MS, TT_UNIT_BYTES, TT_UNIT_GAIN } tt_unit;

/* Set the unit, cover the data, then fit it to its pixels. */
typedef struct {
  tt_unit unit;
  bool log, covered;
  double low, high, from, to;
} tt_axis;

void tt_axis_cover(tt_axis *axis, double value); /* ignores NaN */
/* The axis turns logarithmic if its data is positive and spans more than the ratio `log_over`. */
void tt_axis_fit(tt_axis *axis, double log_over, double from, double to);
double tt_axis_at(const tt_axis *axis, double value); /* never off the axis */
/* A value as a label, for the caller to free. */
char *tt_unit_text(tt_unit unit, double value) TT_NEVER_NULL;

typedef struct {
  tt_buf svg, path;
  double width, legend_x;
  tt_axis x, y;
} tt_plot;

void tt_plot_begin(tt_plot *plot, double width, double height, const char *title, const char *subtitle);
/* Appends {"name", "wide", "svg"} to the array `figures`, and releases the plot. */
void tt_plot_end(tt_plot *plot, const char *name, json_t *figures);

/* The usual frame of a plot of TT_PLOT_HEIGHT: fits both axes, and draws them. */
void tt_plot_frame(tt_plot *plot, double x_log_over, double y_log_over, const char *x_title, const char *y_title);
void tt_plot_x_grid(tt_plot *plot);
void tt_plot_y_grid(tt_plot *plot, bool labelled);
void tt_plot_legend(tt_plot *plot, const char *color, const char *name);
/* The colour of the index-th baseline. */
const char *tt_plot_color(size_t index);

typedef enum { TT_ANCHOR_START, TT_ANCHOR_MIDDLE, TT_ANCHOR_END, TT_ANCHOR_UPRIGHT } tt_anchor;
typedef struct {
  tt_anchor anchor;
  const char *color; /* NULL is TT_MUTED */
  double size;       /* 0 is 11 */
  double room;       /* longer text is cut short; 0 is no limit */
  bool bold;
} tt_font;

/* The rest take pixels. Text is centred on `y`. A `tip` shows on hovering, and may be NULL. */
void tt_plot_text(tt_plot *plot, double x, double y, tt_font font, const char *format, ...) TT_PRINTF(5, 6);
double tt_plot_text_width(const char *text, double size); /* an estimate */
void tt_plot_line(tt_plot *plot, double x1, double y1, double x2, double y2, const char *color, double width);
void tt_plot_box(tt_plot *plot, double x, double y, double width, double height, const char *color, const char *tip);
void tt_plot_dot(tt_plot *plot, double x, double y, double radius, const char *color, const char *tip);

/* Gather points, then draw them as one element. */
typedef enum { TT_DRAW_LINE, TT_DRAW_DASHES, TT_DRAW_BAND, TT_DRAW_CLOUD } tt_draw;
void tt_plot_point(tt_plot *plot, double x, double y);
void tt_plot_speck(tt_plot *plot, double x, double y); /* a lone point, for TT_DRAW_CLOUD */
void tt_plot_draw(tt_plot *plot, tt_draw how, const char *color);

#endif
