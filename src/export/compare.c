/* Two GPUs, or two stores, side by side. */
#include "export/compare.h"

#include <math.h>
#include <string.h>

#include "export/sheet.h"
#include "export/table.h"
#include "export/values.h"

static const char *const side_keys[] = {"a", "b"}, *const side_names[] = {"A", "B"};

static bool has_one_gpu(const json_t *tables) {
  for (size_t i = 1; i < json_array_size(tables); i++)
    if (!json_equal(json_object_get(json_array_get(tables, i), "gpu"),
                    json_object_get(json_array_get(tables, 0), "gpu")))
      return false;
  return true;
}

/* The member of the object `set` that stands for `identity`, which starts as `identity` itself. */
static json_t *intern(json_t *set, json_t *identity) {
  char *name = tt_json_canonical(identity);
  if (!json_object_get(set, name)) json_object_set(set, name, identity);
  json_t *member = json_object_get(set, name);
  free(name);
  json_decref(identity);
  return member;
}

/* Turns the set of rows into a sorted list, and gives the number of problems that both sides won. */
static int64_t finish(json_t *comparison) {
  json_t *rows = tt_values_of(json_object_get(comparison, "rows"));
  tt_records_sort(rows, "problem", json_object_get(comparison, "keys"));
  double sum = 0;
  int64_t count = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i);
    const double speedup =
        json_number_value(tt_value_at(row, "a.time_ms")) / tt_json_real(json_object_get(row, "b"), "time_ms", NAN);
    if (!(speedup > 0 && isfinite(speedup))) continue;
    tt_json_set_real(row, "speedup", speedup);
    tt_json_set_flag(row, "same_config", json_equal(tt_value_at(row, "a.config"), tt_value_at(row, "b.config")));
    sum += log(speedup);
    count++;
  }
  if (count) tt_json_set_real(comparison, "mean_speedup", exp(sum / (double)count));
  tt_json_set_int(comparison, "problems", count);
  json_object_del(comparison, "gpu");
  json_object_set_new(comparison, "rows", rows);
  return count;
}

static void add_table(json_t *set, const json_t *table, const tt_side sides[2], size_t side, bool by_gpu) {
  json_t *comparison = intern(set, json_pack("{s:O, s:O, s:O, s:O*}", "job", json_object_get(table, "job"), "kind",
                                             json_object_get(table, "kind"), "keys", json_object_get(table, "keys"),
                                             "gpu", by_gpu ? json_object_get(table, "gpu") : NULL));
  for (size_t i = 0; i < 2; i++) {
    json_t *about = tt_json_object_at(comparison, side_keys[i]);
    tt_json_set_text(about, "store", sides[i].store);
    json_object_set(about, "gpu", json_object_get(by_gpu ? table : json_array_get(sides[i].tables, 0), "gpu"));
  }
  const json_t *rows = json_object_get(table, "rows");
  for (size_t i = 0; i < json_array_size(rows); i++) {
    json_t *row = json_array_get(rows, i), *identity = json_pack("{s:O}", "problem", json_object_get(row, "problem"));
    json_object_set(intern(tt_json_object_at(comparison, "rows"), identity), side_keys[side], row);
  }
}

json_t *tt_compare(const tt_side sides[2], tt_error *err) {
  const bool by_gpu = !has_one_gpu(sides[0].tables) || !has_one_gpu(sides[1].tables);
  json_t *set = json_object();
  for (size_t side = 0; side < 2; side++)
    for (size_t i = 0; i < json_array_size(sides[side].tables); i++)
      add_table(set, json_array_get(sides[side].tables, i), sides, side, by_gpu);
  json_t *comparisons = tt_values_of(set);
  json_decref(set);
  int64_t shared = 0;
  for (size_t i = 0; i < json_array_size(comparisons); i++) shared += finish(json_array_get(comparisons, i));
  if (shared) return comparisons;
  json_decref(comparisons);
  tt_error_set(err, TT_BAD_INPUT, "no problem of one job has a winner on both sides%s",
               by_gpu ? "; to compare different GPUs, give --gpu twice" : "");
  return NULL;
}

/* What the rows of one comparison share while they are written. */
typedef struct {
  const json_t *keys;
  json_t *winners[2], *params, *baselines, *legend;
  tt_rate rate;
  tt_grid grid;
} layout;

static void add_pair_of_columns(tt_grid *grid, const char *before, const char *title, tt_align align) {
  for (size_t side = 0; side < 2; side++) {
    char *text = tt_format("%s %s%s", side_names[side], before, title);
    tt_grid_column(grid, text, align);
    free(text);
  }
}

static void add_columns(layout *l) {
  tt_grid *grid = &l->grid;
  for (size_t i = 0; i < json_array_size(l->keys); i++) tt_grid_column(grid, tt_name_at(l->keys, i), TT_ALIGN_RIGHT);
  add_pair_of_columns(grid, "", "time", TT_ALIGN_RIGHT);
  tt_grid_column(grid, "speedup", TT_ALIGN_RIGHT);
  add_pair_of_columns(grid, "", l->rate.unit, TT_ALIGN_RIGHT);
  add_pair_of_columns(grid, "", "via", TT_ALIGN_LEFT);
  add_pair_of_columns(grid, "", "notes", TT_ALIGN_LEFT);
  tt_grid_column(grid, "configuration, A -> B", TT_ALIGN_LEFT);
}

static void add_changes(const layout *l, const json_t *a, const json_t *b, tt_buf *cell) {
  if (!a || !b) return;
  for (size_t i = 0; i < json_array_size(l->params); i++) {
    const char *name = tt_name_at(l->params, i);
    const json_t *values[] = {json_object_get(a, name), json_object_get(b, name)};
    if (tt_value_order(values[0], values[1]) == 0) continue;
    tt_buf_printf(cell, "%s%s ", cell->size ? ", " : "", name);
    for (size_t side = 0; side < 2; side++) {
      if (values[side]) tt_json_add_scalar(cell, values[side]);
      tt_buf_printf(cell, "%s%s", values[side] ? "" : "none", side ? "" : " -> ");
    }
  }
  if (!cell->size) tt_buf_puts(cell, "same");
}

static void add_row(layout *l, const json_t *row) {
  tt_grid *grid = &l->grid;
  const json_t *sides[] = {json_object_get(row, "a"), json_object_get(row, "b")};
  tt_buf cell = {0};
  for (size_t i = 0; i < json_array_size(l->keys); i++)
    tt_grid_value(grid, json_object_get(json_object_get(row, "problem"), tt_name_at(l->keys, i)));
  for (size_t i = 0; i < 2; i++) tt_grid_time(grid, tt_json_real(sides[i], "time_ms", NAN));
  tt_grid_gain(grid, tt_json_real(row, "speedup", NAN));
  for (size_t i = 0; i < 2; i++) tt_grid_number(grid, tt_json_real(sides[i], l->rate.key, NAN), 4);
  for (size_t i = 0; i < 2; i++) tt_grid_text(grid, tt_json_text(sides[i], "via", NULL));
  for (size_t i = 0; i < 2; i++) {
    if (sides[i]) tt_add_marks(sides[i], &cell, l->legend);
    if (!sides[i]) tt_buf_puts(&cell, "not tuned");
    tt_grid_take(grid, &cell);
  }
  add_changes(l, json_object_get(sides[0], "config"), json_object_get(sides[1], "config"), &cell);
  tt_grid_take(grid, &cell);

  char *methods[] = {tt_row_method(sides[0]), tt_row_method(sides[1])};
  if (sides[0] && sides[1] && strcmp(methods[0], methods[1]) != 0)
    tt_json_set_text(l->legend, "caution", "the sides were timed by different methods, which alone can move a time");
  free(methods[0]);
  free(methods[1]);
}

static void add_mean(layout *l, const json_t *comparison, size_t rows) {
  const size_t count = (size_t)tt_json_int(comparison, "problems", 0), keys = json_array_size(l->keys);
  const double mean = tt_json_real(comparison, "mean_speedup", NAN);
  if (rows < 2 || !count) return;
  for (size_t i = 0; i < keys + 2; i++) tt_grid_text(&l->grid, i == keys + 1 ? "geomean" : NULL);
  if (count < rows)
    tt_grid_printf(&l->grid, "(%zu of %zu) %.2fx", count, rows, mean);
  else
    tt_grid_gain(&l->grid, mean);
  tt_grid_end_row(&l->grid);
}

/* Each side's mean gain is over the same problems, so that the two can be compared. */
static void note_gains(const json_t *rows, const char *baseline, json_t *lines) {
  double sums[2] = {0}, count = 0;
  for (size_t i = 0; i < json_array_size(rows); i++) {
    const double a = tt_row_gain(json_object_get(json_array_get(rows, i), "a"), baseline);
    const double b = tt_row_gain(json_object_get(json_array_get(rows, i), "b"), baseline);
    if (isnan(a) || isnan(b)) continue;
    sums[0] += log(a);
    sums[1] += log(b);
    count++;
  }
  if (count > 0)
    json_array_append_new(lines, json_sprintf("gain over %s: A %.2fx, B %.2fx (geomean of %.0f)", baseline,
                                              exp(sums[0] / count), exp(sums[1] / count), count));
}

static json_t *notes_of(const layout *l, const json_t *rows) {
  json_t *lines = json_pack("[s]", "speedup: A's time over B's"), *meaning = NULL;
  for (size_t i = 0; i < json_array_size(l->baselines); i++) note_gains(rows, tt_name_at(l->baselines, i), lines);
  const char *word = NULL;
  json_object_foreach (l->legend, word, meaning)
    json_array_append_new(lines, json_sprintf("%s: %s", word, json_string_value(meaning)));
  for (size_t side = 0; side < 2; side++) {
    json_t *setups = json_object(), *own = json_array();
    tt_note_provenance(l->winners[side], setups, own);
    for (size_t i = 0; i < json_array_size(own); i++)
      json_array_append_new(lines, json_sprintf("%s %s", side_names[side], tt_name_at(own, i)));
    json_decref(setups);
    json_decref(own);
  }
  return lines;
}

static void write_title(const json_t *comparison, tt_grid_style style, tt_buf *out) {
  char *subject = tt_table_title(comparison);
  tt_buf title = {0};
  tt_buf_puts(&title, subject);
  for (size_t side = 0; side < 2; side++) {
    const json_t *about = json_object_get(comparison, side_keys[side]);
    tt_buf_printf(&title, "%s %s is %s", side ? "," : ":", side_names[side], tt_json_text(about, "gpu", ""));
    if (json_object_get(about, "store")) tt_buf_printf(&title, " in %s", tt_json_text(about, "store", ""));
  }
  tt_write_heading(title.data, style, out);
  tt_buf_free(&title);
  free(subject);
}

static void write_one(const json_t *comparison, tt_grid_style style, tt_buf *out) {
  const json_t *rows = json_object_get(comparison, "rows");
  layout l = {.keys = json_object_get(comparison, "keys"), .legend = json_object()};
  json_t *all = json_array();
  for (size_t side = 0; side < 2; side++) {
    l.winners[side] = json_array();
    for (size_t i = 0; i < json_array_size(rows); i++)
      json_array_append(l.winners[side], json_object_get(json_array_get(rows, i), side_keys[side]));
    json_array_extend(all, l.winners[side]);
  }
  l.params = tt_names_in(all, "config");
  l.baselines = tt_names_in(all, "baselines");
  l.rate = tt_rate_of(all, NULL);
  add_columns(&l);
  for (size_t i = 0; i < json_array_size(rows); i++) add_row(&l, json_array_get(rows, i));
  add_mean(&l, comparison, json_array_size(rows));
  json_t *lines = notes_of(&l, rows);
  write_title(comparison, style, out);
  tt_grid_write(&l.grid, style, out);
  tt_write_notes(lines, style, out);
  tt_grid_free(&l.grid);
  json_t *const owned[] = {l.winners[0], l.winners[1], l.params, l.baselines, l.legend, all, lines};
  for (size_t i = 0; i < TT_COUNT(owned); i++) json_decref(owned[i]);
}

static void write_csv(const json_t *comparisons, tt_buf *out) {
  /* clang-format off */
  static const char *const paths[] = {
      "job", "problem.*", "a.gpu", "b.gpu", "a.time_ms", "b.time_ms", "speedup", "same_config", "a.tflops", "b.tflops",
      "a.gbps", "b.gbps", "a.baselines.*.gain", "b.baselines.*.gain", "a.via", "b.via", "a.untimed", "b.untimed",
      "a.verified", "b.verified", "a.config.*", "b.config.*", NULL};
  /* clang-format on */
  json_t *records = json_array();
  for (size_t c = 0; c < json_array_size(comparisons); c++) {
    const json_t *comparison = json_array_get(comparisons, c), *rows = json_object_get(comparison, "rows");
    for (size_t i = 0; i < json_array_size(rows); i++) {
      json_t *record = json_deep_copy(json_array_get(rows, i));
      json_object_set(record, "job", json_object_get(comparison, "job"));
      for (size_t side = 0; side < 2; side++)
        json_object_update(tt_json_object_at(record, side_keys[side]), json_object_get(comparison, side_keys[side]));
      json_array_append_new(records, record);
    }
  }
  tt_sheet_write(records, paths, out);
  json_decref(records);
}

void tt_comparisons_write(const json_t *comparisons, tt_grid_style style, tt_buf *out) {
  if (style == TT_GRID_CSV) write_csv(comparisons, out);
  for (size_t i = 0; style != TT_GRID_CSV && i < json_array_size(comparisons); i++) {
    if (i) tt_buf_puts(out, "\n");
    write_one(json_array_get(comparisons, i), style, out);
  }
}
