/* Tables for people: aligned text, Markdown or HTML, with a legend and provenance under each. */
#include <math.h>
#include <string.h>

#include "export/table.h"
#include "export/values.h"

enum { MOST_COMMANDS = 3, MOST_WARNINGS = 5 };

void tt_write_heading(const char *text, tt_grid_style style, tt_buf *out) {
  if (style == TT_GRID_MARKDOWN) tt_buf_puts(out, "### ");
  if (style == TT_GRID_HTML) tt_buf_puts(out, "<h2>");
  tt_grid_escape(style, text, out);
  tt_buf_puts(out, style == TT_GRID_HTML ? "</h2>\n" : "\n\n");
}

void tt_write_notes(const json_t *lines, tt_grid_style style, tt_buf *out) {
  const bool html = style == TT_GRID_HTML;
  if (!json_array_size(lines)) return;
  tt_buf_puts(out, html ? "<ul class=\"notes\">\n" : "\n");
  for (size_t i = 0; i < json_array_size(lines); i++) {
    tt_buf_puts(out, html ? "<li>" : style == TT_GRID_MARKDOWN ? "- " : "");
    tt_grid_escape(style, tt_name_at(lines, i), out);
    tt_buf_puts(out, html ? "</li>\n" : "\n");
  }
  if (html) tt_buf_puts(out, "</ul>\n");
}

static void add_line(json_t *lines, char *line) {
  json_array_append_new(lines, tt_json_string(line));
  free(line);
}

/* The versions, the method and the script's arguments: what must be equal for two times to be comparable. */
static char *setup_of(const json_t *row) {
  static const char *const parts[][2] = {
      {"tiletune", "tiletune"}, {"driver", "driver"}, {"nvrtc", "NVRTC"}, {"cublas", "cuBLAS"}, {"arch", "for"}};
  tt_buf text = {0};
  for (size_t i = 0; i < TT_COUNT(parts); i++) {
    const json_t *value = json_object_get(json_object_get(row, "provenance"), parts[i][0]);
    if (!value) continue;
    tt_buf_printf(&text, "%s%s ", text.size ? ", " : "", parts[i][1]);
    tt_json_add_scalar(&text, value);
  }
  char *method = tt_row_method(row);
  if (method[0]) tt_buf_printf(&text, "%s%s", text.size ? "; " : "", method);
  free(method);
  json_t *names = tt_names_of(tt_value_at(row, "provenance.set"));
  for (size_t i = 0; i < json_array_size(names); i++) {
    if (json_object_get(json_object_get(row, "problem"), tt_name_at(names, i))) continue;
    tt_buf_printf(&text, "%s--set %s=", text.size ? "; " : "", tt_name_at(names, i));
    tt_json_add_scalar(&text, json_object_get(tt_value_at(row, "provenance.set"), tt_name_at(names, i)));
  }
  json_decref(names);
  return tt_buf_take(&text);
}

/* A line for each of the first few keys of `set`. */
static void list_some(json_t *lines, const char *label, json_t *set, size_t most) {
  const char *text = NULL;
  const json_t *value = NULL;
  size_t count = 0;
  json_object_foreach (set, text, value)
    if (count++ < most) add_line(lines, tt_format("%s: %s", label, text));
  if (count > most) add_line(lines, tt_format("%s: %zu more, which --format json lists", label, count - most));
}

void tt_note_provenance(const json_t *rows, json_t *setups, json_t *lines) {
  json_t *commands = json_object(), *warnings = json_object(), *number = NULL;
  const char *first = NULL, *last = NULL, *setup = NULL;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i), *own = json_object_get(row, "warnings");
    const char *date = json_string_value(tt_value_at(row, "provenance.date"));
    if (date && (!first || strcmp(date, first) < 0)) first = date;
    if (date && (!last || strcmp(date, last) > 0)) last = date;
    json_object_set_new(commands, json_string_value(tt_value_at(row, "provenance.command")), json_true());
    for (size_t w = 0; w < json_array_size(own); w++) json_object_set_new(warnings, tt_name_at(own, w), json_true());
    char *text = setup_of(row);
    if (!json_object_get(setups, text)) tt_json_set_int(setups, text, (int64_t)json_object_size(setups) + 1);
    free(text);
  }
  list_some(lines, "warning", warnings, MOST_WARNINGS);
  json_object_foreach (setups, setup, number) {
    if (json_object_size(setups) > 1)
      add_line(lines, tt_format("setup %d: %s", (int)json_integer_value(number), setup));
    else if (setup[0])
      add_line(lines, tt_format("setup: %s", setup));
  }
  if (first && last)
    add_line(lines, strncmp(first, last, 10) != 0 ? tt_format("measured: %.10s to %.10s", first, last)
                                                  : tt_format("measured: %.10s", first));
  list_some(lines, "command", commands, MOST_COMMANDS);
  json_decref(commands);
  json_decref(warnings);
}

void tt_add_marks(const json_t *row, tt_buf *cell, json_t *legend) {
  const bool won = json_object_get(row, "config");
  const struct {
    bool applies;
    const char *word, *meaning;
  } marks[] = {
      {!won, "failed", "no configuration passed within the job's limits"},
      {tt_json_flag(row, "provisional"), "provisional", "the best result so far, which no final has confirmed"},
      {won && tt_json_flag(row, "untimed"), "untimed", "some of the winner's work is outside the timed region"},
      {won && !tt_json_flag(row, "verified"), "unverified", "the outputs were not compared with a reference"},
      {tt_json_int(row, "ties", 0) > 0, "tied", "another configuration could not be told from the winner"},
      {won && json_is_false(json_object_get(row, "settled")), "unsettled", "the final ran out of time"},
      {json_array_size(json_object_get(row, "warnings")) > 0, "warning", NULL}};
  for (size_t i = 0; i < TT_COUNT(marks); i++) {
    if (!marks[i].applies) continue;
    tt_buf_printf(cell, "%s%s", cell->size ? " " : "", marks[i].word);
    tt_json_set_text(legend, marks[i].word, marks[i].meaning);
  }
}

/* What the rows of one table share while they are written. */
typedef struct {
  const json_t *keys;
  json_t *params, *metrics, *baselines, *setups, *legend;
  tt_rate rate;
  bool workspace, enqueue;
  tt_grid grid;
} layout;

static void add_columns(layout *l) {
  tt_grid *grid = &l->grid;
  for (size_t i = 0; i < json_array_size(l->keys); i++) tt_grid_column(grid, tt_name_at(l->keys, i), TT_ALIGN_RIGHT);
  const char *const numbers[] = {"time", "spread", l->rate.unit, "host", "workspace"};
  for (size_t i = 0; i < TT_COUNT(numbers); i++) tt_grid_column(grid, numbers[i], TT_ALIGN_RIGHT);
  for (size_t i = 0; i < json_array_size(l->metrics); i++)
    tt_grid_column(grid, tt_name_at(l->metrics, i), TT_ALIGN_RIGHT);
  for (size_t i = 0; i < json_array_size(l->baselines); i++) {
    char *title = tt_format("vs %s", tt_name_at(l->baselines, i));
    tt_grid_column(grid, title, TT_ALIGN_RIGHT);
    free(title);
  }
  const char *const words[] = {"via", "notes", "setup", "configuration"};
  for (size_t i = 0; i < TT_COUNT(words); i++) tt_grid_column(grid, words[i], TT_ALIGN_LEFT);
}

static void add_gain(layout *l, const json_t *row, const char *name) {
  const json_t *baseline = json_object_get(json_object_get(row, "baselines"), name);
  const double gain = tt_row_gain(row, name);
  if (isnan(gain)) {
    tt_grid_text(&l->grid, tt_result_timed(baseline) ? NULL : tt_json_text(baseline, "status", NULL));
  } else if (tt_json_flag(baseline, "untimed")) {
    tt_grid_printf(&l->grid, "(u) %.2fx", gain);
    tt_json_set_text(l->legend, "(u)", "some of the baseline's work is outside the timed region");
  } else {
    tt_grid_gain(&l->grid, gain);
  }
}

static void add_row(layout *l, const json_t *row) {
  tt_grid *grid = &l->grid;
  for (size_t i = 0; i < json_array_size(l->keys); i++)
    tt_grid_value(grid, json_object_get(json_object_get(row, "problem"), tt_name_at(l->keys, i)));
  const double time_ms = tt_json_real(row, "time_ms", NAN);
  const double spread = (tt_json_real(row, "p80_ms", NAN) - tt_json_real(row, "p20_ms", NAN)) / time_ms;
  tt_buf cell = {0};
  tt_grid_time(grid, time_ms);
  if (isfinite(spread)) tt_buf_printf(&cell, "%.1f%%", 100 * spread);
  tt_grid_take(grid, &cell);
  tt_grid_number(grid, tt_json_real(row, l->rate.key, NAN), 4);
  tt_grid_time(grid, l->enqueue ? tt_json_real(row, "enqueue_ms", NAN) : NAN);
  tt_grid_bytes(grid, l->workspace ? tt_json_real(row, "workspace_bytes", NAN) : NAN);
  for (size_t i = 0; i < json_array_size(l->metrics); i++)
    tt_grid_number(grid, tt_json_real(json_object_get(row, "metrics"), tt_name_at(l->metrics, i), NAN), 4);
  for (size_t i = 0; i < json_array_size(l->baselines); i++) add_gain(l, row, tt_name_at(l->baselines, i));
  tt_grid_text(grid, tt_json_text(row, "via", NULL));
  tt_add_marks(row, &cell, l->legend);
  tt_grid_take(grid, &cell);
  char *setup = setup_of(row);
  tt_grid_value(grid, json_object_size(l->setups) > 1 ? json_object_get(l->setups, setup) : NULL);
  free(setup);
  tt_add_pairs(&cell, json_object_get(row, "config"), l->params);
  tt_grid_take(grid, &cell);
}

static void add_means(layout *l, const json_t *table, size_t rows) {
  const size_t before = json_array_size(l->keys) + 5 + json_array_size(l->metrics);
  for (size_t i = 0; i < before; i++) tt_grid_text(&l->grid, i == json_array_size(l->keys) ? "geomean" : NULL);
  for (size_t i = 0; i < json_array_size(l->baselines); i++) {
    const json_t *mean = json_object_get(json_object_get(table, "mean_gains"), tt_name_at(l->baselines, i));
    const size_t count = (size_t)tt_json_int(mean, "problems", 0);
    if (count && count < rows)
      tt_grid_printf(&l->grid, "(%zu of %zu) %.2fx", count, rows, tt_json_real(mean, "gain", NAN));
    else
      tt_grid_gain(&l->grid, tt_json_real(mean, "gain", NAN));
  }
  tt_grid_end_row(&l->grid);
}

/* Decides which of the optional columns say something. */
static void survey(layout *l, const json_t *rows) {
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const json_t *row = json_array_get(rows, i), *objective = json_object_get(row, "objective");
    l->workspace |= tt_json_real(row, "workspace_bytes", 0) > 0;
    l->enqueue |= tt_json_real(row, "enqueue_ms", 0) > 0.05; /* more than a few launches' worth */
    const char *name = tt_json_text(objective, "name", "time_ms");
    if (strcmp(name, "time_ms") == 0) continue;
    char *text = tt_format("the %s %s", tt_json_flag(objective, "maximize") ? "highest" : "lowest", name);
    tt_json_set_text(l->legend, "objective", text);
    free(text);
  }
}

void tt_table_write_body(const json_t *table, tt_grid_style style, tt_buf *out) {
  const json_t *rows = json_object_get(table, "rows");
  layout l = {.keys = json_object_get(table, "keys"),
              .params = tt_names_in(rows, "config"),
              .metrics = tt_names_in(rows, "metrics"),
              .baselines = tt_names_in(rows, "baselines"),
              .setups = json_object(),
              .legend = json_object(),
              .rate = tt_rate_of(rows, NULL)};
  json_t *lines = json_array(), *provenance = json_array(), *meaning = NULL;
  tt_note_provenance(rows, l.setups, provenance);
  survey(&l, rows);
  add_columns(&l);
  for (size_t i = 0; i < json_array_size(rows); i++) add_row(&l, json_array_get(rows, i));
  if (json_array_size(rows) > 1 && json_array_size(l.baselines)) add_means(&l, table, json_array_size(rows));
  tt_grid_write(&l.grid, style, out);

  const char *word = NULL;
  json_object_foreach (l.legend, word, meaning) add_line(lines, tt_format("%s: %s", word, json_string_value(meaning)));
  json_array_extend(lines, provenance);
  tt_write_notes(lines, style, out);
  tt_grid_free(&l.grid);
  json_t *const owned[] = {l.params, l.metrics, l.baselines, l.setups, l.legend, lines, provenance};
  for (size_t i = 0; i < TT_COUNT(owned); i++) json_decref(owned[i]);
}

void tt_tables_write(const json_t *tables, tt_grid_style style, tt_buf *out) {
  for (size_t i = 0; i < json_array_size(tables); i++) {
    char *title = tt_table_title(json_array_get(tables, i));
    if (i) tt_buf_puts(out, "\n");
    tt_write_heading(title, style, out);
    tt_table_write_body(json_array_get(tables, i), style, out);
    free(title);
  }
}
