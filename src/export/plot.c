/* Drawing in SVG. */
#include "export/plot.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "export/escape.h"
#include "export/grid.h"

enum { MOST_TICKS = 48, MARGIN = 20, LEGEND_Y = 63 };

void tt_axis_cover(tt_axis *axis, double value) {
  if (!(fabs(value) < TT_PLOT_LARGEST)) return;
  axis->low = axis->covered ? fmin(axis->low, value) : value;
  axis->high = axis->covered ? fmax(axis->high, value) : value;
  axis->covered = true;
}

void tt_axis_fit(tt_axis *axis, double log_over, double from, double to) {
  axis->from = from;
  axis->to = to;
  axis->log = axis->low > 1 / TT_PLOT_LARGEST && axis->high > axis->low * log_over;
  if (axis->log) {
    const double margin = pow(axis->high / axis->low, 0.05);
    axis->low /= margin;
    axis->high *= margin;
    return;
  }
  /* At least 2% either way, so that noise is not blown up to fill the plot. */
  const double margin = fmax(0.05 * (axis->high - axis->low), axis->high != 0 ? 0.02 * fabs(axis->high) : 0.05);
  axis->low = axis->low >= 0 ? fmax(0, axis->low - margin) : axis->low - margin;
  axis->high += margin;
}

double tt_axis_at(const tt_axis *axis, double value) {
  const double share =
      axis->log ? log(value / axis->low) / log(axis->high / axis->low) : (value - axis->low) / (axis->high - axis->low);
  return axis->from + (axis->to - axis->from) * fmin(fmax(share, 0), 1);
}

char *tt_unit_text(tt_unit unit, double value) {
  static const char *const byte_units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  if (unit == TT_UNIT_GAIN) return tt_format("%.3g×", value);
  if (value == 0) return tt_strdup("0");
  if (unit == TT_UNIT_MS)
    return value < 1 ? tt_format("%.4g µs", value * 1e3)
                     : tt_format("%.4g %s", value < 1e3 ? value : value / 1e3, value < 1e3 ? "ms" : "s");
  if (unit != TT_UNIT_BYTES) return tt_format("%.*g", fabs(value) >= 1e4 && fabs(value) < 1e10 ? 10 : 4, value);
  size_t scale = 0;
  for (; value >= 1024 && scale + 1 < TT_COUNT(byte_units); scale++) value /= 1024;
  return tt_format("%.4g %s", value, byte_units[scale]);
}

static size_t linear_ticks(const tt_axis *axis, double wanted, double *ticks) {
  const double scale = axis->unit == TT_UNIT_BYTES ? pow(1024, floor(log2(fmax(axis->high, 1)) / 10)) : 1;
  const double rough = (axis->high - axis->low) / scale / wanted, decade = pow(10, floor(log10(rough)));
  double step = scale * decade * (rough > 5 * decade ? 10 : rough > 2 * decade ? 5 : rough > decade ? 2 : 1);
  if (axis->unit == TT_UNIT_SIZE && axis->high >= 2) step = fmax(step, 1);
  const double first = ceil(axis->low / step);
  size_t count = 0;
  for (; count < MOST_TICKS && (first + (double)count) * step <= axis->high; count++)
    ticks[count] = (first + (double)count) * step;
  return count;
}

/* Powers of two for sizes; otherwise the densest round numbers that leave room for their labels. */
static size_t log_ticks(const tt_axis *axis, double wanted, double *ticks) {
  static const double ladders[][7] = {{1, 1.5, 2, 3, 5, 7}, {1, 2, 5}, {1, 3}, {1}};
  const double base = axis->unit == TT_UNIT_SIZE || axis->unit == TT_UNIT_BYTES ? 2 : 10;
  const double span = log(axis->high / axis->low) / log(base), each = base == 2 ? 1 : wanted / span;
  const double *ladder = ladders[each >= 5 ? 0 : each >= 2.5 ? 1 : each >= 1.7 ? 2 : 3];
  const int32_t stride = (int32_t)ceil(span / (wanted + 1));
  size_t count = 0;
  for (int32_t power = (int32_t)floor(log(axis->low) / log(base)); pow(base, power) <= axis->high; power += stride) {
    for (const double *rung = ladder; *rung > 0 && count < MOST_TICKS; rung++) {
      const double tick = *rung * pow(base, power);
      if (tick >= axis->low && tick <= axis->high) ticks[count++] = tick;
    }
  }
  return count;
}

static size_t ticks_of(const tt_axis *axis, double pixels_each, double *ticks) {
  const double wanted = fmax(3, fabs(axis->to - axis->from) / pixels_each);
  const size_t count = axis->log ? log_ticks(axis, wanted, ticks) : 0;
  return count >= 3 ? count : linear_ticks(axis, wanted, ticks);
}

void tt_plot_x_grid(tt_plot *plot) {
  double ticks[MOST_TICKS];
  for (size_t i = 0, count = ticks_of(&plot->x, 70, ticks); i < count; i++) {
    const double x = tt_axis_at(&plot->x, ticks[i]);
    char *label = tt_unit_text(plot->x.unit, ticks[i]);
    tt_plot_line(plot, x, plot->y.from, x, plot->y.to, TT_FAINT, 1);
    tt_plot_text(plot, x, plot->y.from + 14, (tt_font){.anchor = TT_ANCHOR_MIDDLE}, "%s", label);
    free(label);
  }
}

void tt_plot_y_grid(tt_plot *plot, bool labelled) {
  double ticks[MOST_TICKS];
  for (size_t i = 0, count = ticks_of(&plot->y, 34, ticks); i < count; i++) {
    const double y = tt_axis_at(&plot->y, ticks[i]);
    char *label = tt_unit_text(plot->y.unit, ticks[i]);
    tt_plot_line(plot, plot->x.from, y, plot->x.to, y, TT_FAINT, 1);
    if (labelled) tt_plot_text(plot, plot->x.from - 7, y, (tt_font){.anchor = TT_ANCHOR_END}, "%s", label);
    free(label);
  }
  tt_plot_line(plot, plot->x.from, plot->y.from, plot->x.to, plot->y.from, "#94a3b8", 1);
}

void tt_plot_frame(tt_plot *plot, double x_log_over, double y_log_over, const char *x_title, const char *y_title) {
  tt_axis_fit(&plot->x, x_log_over, 86, plot->width - MARGIN - 8);
  tt_axis_fit(&plot->y, y_log_over, TT_PLOT_HEIGHT - 52, TT_PLOT_TOP);
  tt_plot_x_grid(plot);
  tt_plot_y_grid(plot, true);
  tt_plot_text(plot, (plot->x.from + plot->x.to) / 2, TT_PLOT_HEIGHT - 18,
               (tt_font){.anchor = TT_ANCHOR_MIDDLE, .size = 12, .room = plot->x.to - plot->x.from}, "%s", x_title);
  tt_plot_text(plot, MARGIN + 2, (plot->y.from + plot->y.to) / 2,
               (tt_font){.anchor = TT_ANCHOR_UPRIGHT, .size = 12, .room = plot->y.from - plot->y.to}, "%s", y_title);
}

void tt_plot_begin(tt_plot *plot, double width, double height, const char *title, const char *subtitle) {
  *plot = (tt_plot){.width = width, .legend_x = MARGIN};
  tt_buf_printf(&plot->svg,
                "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%.0f\" height=\"%.0f\" viewBox=\"0 0 %.0f %.0f\" "
                "font-family=\"Inter, system-ui, 'Segoe UI', Helvetica, Arial, sans-serif\" font-size=\"11\" "
                "role=\"img\" aria-label=\"",
                width, height, width, height);
  tt_escape_html(&plot->svg, title);
  tt_buf_puts(&plot->svg, "\">\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n");
  const double room = width - 2 * MARGIN;
  tt_plot_text(plot, MARGIN, 23, (tt_font){.color = TT_INK, .size = 14, .bold = true, .room = room}, "%s", title);
  tt_plot_text(plot, MARGIN, 42, (tt_font){.size = 11.5, .room = room}, "%s", subtitle);
}

void tt_plot_end(tt_plot *plot, const char *name, json_t *figures) {
  tt_buf_puts(&plot->svg, "</svg>\n");
  json_array_append_new(
      figures, json_pack("{s:s, s:b, s:s}", "name", name, "wide", plot->width > TT_PLOT_HALF, "svg", plot->svg.data));
  tt_buf_free(&plot->svg);
  tt_buf_free(&plot->path);
}

const char *tt_plot_color(size_t index) {
  static const char *const colors[] = {"#d96b0b", "#0d8f7f", "#a23bb8", "#8a6d1d", "#d6336c", "#475569"};
  return colors[index % TT_COUNT(colors)];
}

void tt_plot_legend(tt_plot *plot, const char *color, const char *name) {
  const double room = plot->width - MARGIN - plot->legend_x;
  if (room < 50) return;
  tt_plot_dot(plot, plot->legend_x + 4, LEGEND_Y, 4, color, NULL);
  tt_plot_text(plot, plot->legend_x + 13, LEGEND_Y, (tt_font){.color = TT_INK, .room = room}, "%s", name);
  plot->legend_x += tt_plot_text_width(name, 11) + 26;
}

double tt_plot_text_width(const char *text, double size) { return 0.56 * size * (double)tt_text_width(text); }

/* Cuts at the start of a character. */
static void add_within(tt_buf *out, const char *text, double size, double room) {
  size_t length = strlen(text);
  const bool cut = room > 0 && tt_plot_text_width(text, size) > room;
  if (cut) length = TT_MIN(length, (size_t)fmax(1, room / tt_plot_text_width("x", size) - 1));
  while (length && ((uint8_t)text[length] & 0xC0U) == 0x80) length--;
  char *kept = tt_memdup(text, length);
  tt_escape_html(out, kept);
  if (cut) tt_buf_puts(out, "…");
  free(kept);
}

void tt_plot_text(tt_plot *plot, double x, double y, tt_font font, const char *format, ...) {
  char *text = NULL;
  va_list args;
  va_start(args, format);
  const int length = vasprintf(&text, format, args);
  va_end(args);
  if (length < 0) return;
  tt_buf *out = &plot->svg;
  const double size = font.size > 0 ? font.size : 11;
  tt_buf_printf(out, "<text x=\"%.1f\" y=\"%.1f\" fill=\"%s\"", x, y + 0.35 * size, font.color ? font.color : TT_MUTED);
  if (font.anchor) tt_buf_printf(out, " text-anchor=\"%s\"", font.anchor == TT_ANCHOR_END ? "end" : "middle");
  if (font.anchor == TT_ANCHOR_UPRIGHT) tt_buf_printf(out, " transform=\"rotate(-90 %.1f %.1f)\"", x, y);
  if (font.size > 0) tt_buf_printf(out, " font-size=\"%g\"", size);
  tt_buf_puts(out, font.bold ? " font-weight=\"600\">" : ">");
  add_within(out, text, size, font.room);
  tt_buf_puts(out, "</text>\n");
  free(text);
}

void tt_plot_line(tt_plot *plot, double x1, double y1, double x2, double y2, const char *color, double width) {
  tt_buf_printf(&plot->svg, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"%s\" stroke-width=\"%g\"/>\n", x1, y1, x2, y2,
                color, width);
}

static void close_with_tip(tt_plot *plot, const char *tag, const char *tip) {
  if (!tip) {
    tt_buf_puts(&plot->svg, "/>\n");
    return;
  }
  tt_buf_puts(&plot->svg, "><title>");
  tt_escape_html(&plot->svg, tip);
  tt_buf_printf(&plot->svg, "</title></%s>\n", tag);
}

void tt_plot_box(tt_plot *plot, double x, double y, double width, double height, const char *color, const char *tip) {
  tt_buf_printf(&plot->svg, "<rect x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%.1f\" rx=\"2\" fill=\"%s\"", x, y,
                fmax(width, 1), fmax(height, 1), color);
  close_with_tip(plot, "rect", tip);
}

void tt_plot_dot(tt_plot *plot, double x, double y, double radius, const char *color, const char *tip) {
  tt_buf_printf(&plot->svg, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%g\" fill=\"%s\" stroke=\"#fff\"", x, y, radius,
                color);
  close_with_tip(plot, "circle", tip);
}

void tt_plot_point(tt_plot *plot, double x, double y) {
  tt_buf_printf(&plot->path, "%c%.1f %.1f", plot->path.size ? 'L' : 'M', x, y);
}

void tt_plot_speck(tt_plot *plot, double x, double y) { tt_buf_printf(&plot->path, "M%.0f %.0fh.1", x, y); }

void tt_plot_draw(tt_plot *plot, tt_draw how, const char *color) {
  static const char *const styles[] = {
      "fill=\"none\" stroke-width=\"2\" stroke-linejoin=\"round\" stroke",
      "fill=\"none\" stroke-width=\"1.5\" stroke-dasharray=\"5 4\" stroke", "opacity=\".18\" fill",
      "fill=\"none\" stroke-width=\"4.5\" stroke-linecap=\"round\" opacity=\".55\" stroke"};
  if (plot->path.size) tt_buf_printf(&plot->svg, "<path d=\"%s\" %s=\"%s\"/>\n", plot->path.data, styles[how], color);
  tt_buf_free(&plot->path);
}
