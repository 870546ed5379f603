/* Writes results in the T4 format. */
#include "export/t4.h"

#include "base/status.h"
#include "export/select.h"

/* T4 has fewer kinds of failure than we do; each result also keeps its own "status". */
static const char *invalidity_of(tt_status status) {
  switch (status) {
  case TT_STATUS_OK:
  case TT_STATUS_PRUNED: return "correct";
  case TT_STATUS_SKIPPED: return "constraints";
  case TT_STATUS_COMPILE_ERROR: return "compile";
  case TT_STATUS_TIMEOUT: return "timeout";
  case TT_STATUS_WRONG: return "correctness";
  default: return "runtime";
  }
}

static void add_measurement(json_t *list, const char *name, json_t *value, const char *unit) {
  if (json_is_number(value))
    json_array_append_new(list, json_pack("{ss sO ss}", "name", name, "value", value, "unit", unit));
}

static json_t *measurements_of(const json_t *result) {
  static const char *const fields[][3] = {
      {"time_ms", "time", "ms"},           {"tflops", "tflops", "TFLOP/s"},      {"gbps", "gbps", "GB/s"},
      {"energy_j", "energy", "J"},         {"peak_bytes", "peak_bytes", "B"},    {"registers", "registers", ""},
      {"spill_bytes", "spill_bytes", "B"}, {"shared_bytes", "shared_bytes", "B"}};
  json_t *list = json_array(), *value = NULL;
  for (size_t i = 0; i < TT_COUNT(fields); i++)
    add_measurement(list, fields[i][1], json_object_get(result, fields[i][0]), fields[i][2]);
  const char *name = NULL;
  json_object_foreach (json_object_get(result, "metrics"), name, value) add_measurement(list, name, value, "");
  return list;
}

static bool add_runtimes(tt_store *store, const tt_task *task, const json_t *result, json_t *runtimes, tt_error *err) {
  float *samples = NULL;
  size_t count = 0;
  if (!tt_store_find_samples(store, task, tt_json_text(result, "key", ""), &samples, &count, err)) return false;
  for (size_t i = 0; i < count; i++) json_array_append_new(runtimes, json_real(samples[i]));
  free(samples);
  return true;
}

static bool add_result(tt_store *store, const tt_task *task, const json_t *result, json_t *results, tt_error *err) {
  static const char *const kept[] = {"status", "message", "verified", "imported"};
  tt_status status = TT_STATUS_CRASHED;
  tt_status_parse(tt_json_text(result, "status", ""), &status);
  json_t *entry = json_pack("{sO ss si so s[s]}", "configuration", json_object_get(result, "config"), "invalidity",
                            invalidity_of(status), "correctness", (int)tt_status_timed(status), "measurements",
                            measurements_of(result), "objectives", "time");
  json_array_append_new(results, entry);
  for (size_t i = 0; i < TT_COUNT(kept); i++) json_object_set(entry, kept[i], json_object_get(result, kept[i]));
  return add_runtimes(store, task, result, tt_json_array_at(tt_json_object_at(entry, "times"), "runtimes"), err);
}

json_t *tt_t4_export(tt_store *store, const tt_task *task, tt_error *err) {
  json_t *stored = tt_select_results(store, task, err);
  if (!stored) return NULL;
  json_t *document = json_pack("{ss s{ss ss ss ss so}}", "schema_version", "1.0.0", "metadata", "timeunit",
                               "milliseconds", "tiletune", TT_VERSION, "job", task->job, "gpu", task->gpu, "problem",
                               task->problem ? json_deep_copy(task->problem) : json_object());
  bool ok =
      json_array_size(stored) || tt_fail(err, TT_NOT_FOUND, "%s: this problem has no results", tt_store_path(store));
  for (size_t i = 0; ok && i < json_array_size(stored); i++)
    ok = add_result(store, task, json_array_get(stored, i), tt_json_array_at(document, "results"), err);
  json_decref(stored);
  if (ok) return document;
  json_decref(document);
  return NULL;
}
