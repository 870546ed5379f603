/* Finals sorted into tables. */
#include "export/table.h"

#include <math.h>

#include "export/values.h"

/* No measurement is this large or this small, and ratios of those that are left cannot overflow. */
static bool is_absurd(const json_t *value) {
  const double size = fabs(json_number_value(value));
  return size > 1e30 || (size > 0 && size < 1e-30);
}

static void copy_keys(json_t *to, const json_t *from, const char *const *keys, size_t count) {
  for (size_t i = 0; i < count; i++) {
    json_t *value = json_object_get(from, keys[i]);
    if (value && !is_absurd(value)) json_object_set(to, keys[i], value);
  }
}

static json_t *baseline_cell(const json_t *result, double best_ms) {
  static const char *const keys[] = {"status", "time_ms", "p20_ms",     "p80_ms",          "tflops",
                                     "gbps",   "untimed", "peak_bytes", "workspace_bytes", "message"};
  json_t *cell = json_object();
  copy_keys(cell, result, keys, TT_COUNT(keys));
  const double time_ms = tt_json_real(cell, "time_ms", 0);
  if (tt_result_timed(result) && time_ms > 0 && best_ms > 0) tt_json_set_real(cell, "gain", time_ms / best_ms);
  return cell;
}

static json_t *make_row(const json_t *final) {
  static const char *const of_best[] = {"config",       "name",       "time_ms",    "p20_ms",         "p80_ms",
                                        "ci_low_ms",    "ci_high_ms", "samples",    "enqueue_ms",     "score",
                                        "tflops",       "gbps",       "metrics",    "registers",      "spill_bytes",
                                        "shared_bytes", "via",        "peak_bytes", "workspace_bytes"};
  static const char *const of_final[] = {"settled", "provisional", "objective", "method", "provenance"};
  json_t *row = json_pack("{s:O}", "problem", json_object_get(final, "problem"));
  const json_t *best = json_object_get(final, "best"), *top = json_object_get(final, "top");
  if (!json_is_object(json_object_get(best, "config"))) best = NULL;
  if (best) {
    copy_keys(row, best, of_best, TT_COUNT(of_best));
    tt_json_set_flag(row, "untimed", tt_json_flag(best, "untimed"));
    tt_json_set_flag(row, "verified", tt_json_flag(best, "verified"));
    int64_t ties = 0;
    for (size_t i = 1; i < json_array_size(top); i++) ties += tt_json_flag(json_array_get(top, i), "tied");
    tt_json_set_int(row, "ties", ties);
  }
  const json_t *results = json_object_get(final, "baselines");
  json_t *baselines = tt_json_object_at(row, "baselines"), *warnings = tt_json_array_at(row, "warnings");
  for (size_t i = 0; i < json_array_size(results); i++) {
    const json_t *result = json_array_get(results, i);
    json_object_set_new(baselines, tt_json_text(result, "baseline", ""),
                        baseline_cell(result, tt_json_real(row, "time_ms", 0)));
  }
  json_array_extend(warnings, json_object_get(final, "warnings"));
  copy_keys(row, final, of_final, TT_COUNT(of_final));
  return row;
}

/* A table with no rows yet. Its canonical text is the same for all the finals that belong in it. */
static json_t *table_for(const json_t *final) {
  json_t *kind = json_object(), *sizes = json_object(), *value = NULL;
  const char *key = NULL;
  json_object_foreach (json_object_get(final, "problem"), key, value)
    json_object_set(json_is_number(value) ? sizes : kind, key, value);
  json_t *table = json_pack("{s:s, s:s, s:o, s:o}", "job", tt_json_text(final, "job", ""), "gpu",
                            tt_json_text(final, "gpu", ""), "kind", kind, "keys", tt_names_of(sizes));
  json_decref(sizes);
  return table;
}

double tt_row_gain(const json_t *row, const char *baseline) {
  const double gain = tt_json_real(json_object_get(json_object_get(row, "baselines"), baseline), "gain", 0);
  return gain > 0 ? gain : NAN;
}

static void finish(json_t *table) {
  json_t *rows = json_object_get(table, "rows"), *names = tt_names_in(rows, "baselines");
  tt_records_sort(rows, "problem", json_object_get(table, "keys"));
  json_t *means = tt_json_object_at(table, "mean_gains");
  for (size_t b = 0; b < json_array_size(names); b++) {
    double sum = 0;
    int64_t count = 0;
    for (size_t i = 0; i < json_array_size(rows); i++) {
      const double gain = tt_row_gain(json_array_get(rows, i), tt_name_at(names, b));
      if (isnan(gain)) continue;
      sum += log(gain);
      count++;
    }
    json_t *mean = tt_json_object_at(means, tt_name_at(names, b));
    if (count) tt_json_set_real(mean, "gain", exp(sum / (double)count));
    tt_json_set_int(mean, "problems", count);
  }
  json_decref(names);
}

json_t *tt_tables_make(const json_t *finals) {
  json_t *by_name = json_object(), *tables = json_array();
  for (size_t i = 0; i < json_array_size(finals); i++) {
    json_t *table = table_for(json_array_get(finals, i));
    char *name = tt_json_canonical(table);
    if (!json_object_get(by_name, name)) {
      json_object_set(by_name, name, table);
      json_array_append(tables, table);
    }
    json_array_append_new(tt_json_array_at(json_object_get(by_name, name), "rows"),
                          make_row(json_array_get(finals, i)));
    free(name);
    json_decref(table);
  }
  for (size_t i = 0; i < json_array_size(tables); i++) finish(json_array_get(tables, i));
  json_t *order = json_pack("[s, s, s, s]", "job", "gpu", "kind", "keys");
  tt_records_sort(tables, NULL, order);
  json_decref(order);
  json_decref(by_name);
  return tables;
}

char *tt_table_title(const json_t *table) {
  char *kind = tt_json_pairs(json_object_get(table, "kind"));
  const char *gpu = tt_json_text(table, "gpu", "");
  char *title =
      tt_format("%s%s%s%s%s", tt_json_text(table, "job", ""), gpu[0] ? " on " : "", gpu, kind[0] ? ", " : "", kind);
  free(kind);
  return title;
}

char *tt_row_method(const json_t *row) {
  const json_t *method = json_object_get(row, "method");
  if (!method) return tt_strdup("");
  tt_buf text = {0};
  tt_buf_printf(&text, "flush=%s mode=%s", tt_json_text(method, "flush", "?"), tt_json_text(method, "mode", "?"));
  if (tt_json_real(method, "rest", 0) > 0) tt_buf_printf(&text, " rest=%g", tt_json_real(method, "rest", 0));
  return text.data;
}

tt_rate tt_rate_of(const json_t *rows, const char *path) {
  for (size_t i = 0; i < json_array_size(rows); i++)
    if (json_object_get(tt_value_at(json_array_get(rows, i), path), "tflops")) return (tt_rate){"tflops", "TFLOP/s"};
  return (tt_rate){"gbps", "GB/s"};
}
