/* Puts results that were measured elsewhere into a store. */
#include "export/import.h"

#include <string.h>

#include "base/text.h"

char *tt_imported_gpu(const char *gpu) {
  static const char mark[] = " (imported)";
  return tt_format("%s%s", gpu, tt_ends_with(gpu, mark) ? "" : mark);
}

static json_t *result_of(const tt_record *record, size_t row, const char *file) {
  const tt_record_row *outcome = &record->rows[row];
  json_t *config = tt_record_config(record, row);
  tt_key key = {0};
  tt_key_add_text(&key, "imported");
  tt_key_add_json(&key, config);
  json_t *result =
      json_pack("{so ss ss s{ss so}}", "config", config, "key", key.hex, "status", tt_status_name(outcome->status),
                "imported", "format", record->format, "file", tt_json_string(file));
  tt_json_set_real(result, "time_ms", outcome->time_ms);
  if (outcome->sample_count) tt_json_set_int(result, "samples", (int64_t)outcome->sample_count);
  if (tt_status_timed(outcome->status))
    tt_json_set_flag(result, "verified", false);
  else
    tt_json_set_text(result, "message", "imported; the file gives no cause");
  return result;
}

static bool same_outcome(const json_t *a, const json_t *b) {
  return strcmp(tt_json_text(a, "status", ""), tt_json_text(b, "status", "")) == 0 &&
         tt_json_real(a, "time_ms", 0) == tt_json_real(b, "time_ms", 0);
}

bool tt_import_record(tt_store *store, const tt_task *task, const tt_record *record, const char *file, size_t *added,
                      tt_error *err) {
  *added = 0;
  if (!tt_store_begin(store, err)) return false;
  bool ok = true;
  for (size_t row = 0; ok && row < record->row_count; row++) {
    const tt_record_row *outcome = &record->rows[row];
    json_t *result = result_of(record, row, file), *known = NULL;
    ok = tt_store_find_result(store, task, tt_json_text(result, "key", ""), &known, err);
    if (ok && !same_outcome(result, known)) {
      const float *samples = outcome->sample_count ? &record->samples_ms[outcome->first_sample] : NULL;
      ok = tt_store_add_result(store, task, result, samples, outcome->sample_count, err);
      ++*added;
    }
    json_decref(known);
    json_decref(result);
  }
  return tt_store_end(store, ok, err);
}
