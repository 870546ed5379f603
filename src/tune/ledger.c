/* The ledger. */
#include "tune/ledger.h"

#include <math.h>
#include <string.h>

enum { MAX_CAUSES = 100, MAX_CONTEXTS = 1000 };

tt_status tt_result_status(const json_t *result) {
  tt_status status = TT_STATUS_SKIPPED;
  tt_status_parse(tt_json_text(result, "status", ""), &status);
  return status;
}

void tt_ledger_free(tt_ledger *ledger) {
  json_decref(ledger->top);
  json_decref(ledger->failures);
  json_decref(ledger->front);
  json_decref(ledger->contexts);
  *ledger = (tt_ledger){0};
}

/* Messages that differ only in their numbers have one cause. Past a limit, the rest of a status share one. */
static void add_failure(json_t *failures, const json_t *result) {
  const char *message = tt_json_text(result, "message", ""), *status = tt_json_text(result, "status", "");
  tt_buf cause = {0};
  tt_buf_puts(&cause, status);
  for (const char *at = message; *at && *at != '\n'; at++)
    if (!strchr("0123456789.-+", *at) && !(at[0] == 'e' && (at[1] == '-' || at[1] == '+'))) tt_buf_add(&cause, at, 1);
  const char *key =
      json_object_get(failures, cause.data) || json_object_size(failures) < MAX_CAUSES ? cause.data : status;
  if (!json_object_get(failures, key))
    json_object_set_new(failures, key,
                        json_pack("{s:s, s:s, s:O*}", "status", status, "message", message, "config",
                                  json_object_get(result, "config")));
  json_t *group = json_object_get(failures, key);
  tt_json_set_int(group, "count", tt_json_int(group, "count", 0) + 1);
  tt_buf_free(&cause);
}

/* Equal scores go by key, so that the order does not depend on when results came. */
static bool better(const json_t *a, const json_t *b) {
  const double x = tt_json_real(a, "score", INFINITY), y = tt_json_real(b, "score", INFINITY);
  return x != y ? x < y : strcmp(tt_json_text(a, "key", ""), tt_json_text(b, "key", "")) < 0;
}

static void add_to_top(json_t *top, json_t *result) {
  size_t at = json_array_size(top);
  while (at > 0 && better(result, json_array_get(top, at - 1))) at--;
  json_array_insert(top, at, result);
  if (json_array_size(top) > TT_LEDGER_TOP) json_array_remove(top, TT_LEDGER_TOP);
}

static bool covers(const json_t *a, const json_t *b) {
  return tt_json_real(a, "time_ms", 0) <= tt_json_real(b, "time_ms", 0) &&
         tt_json_int(a, "peak_bytes", 0) <= tt_json_int(b, "peak_bytes", 0);
}

static void add_to_front(json_t *front, const json_t *result) {
  static const char *const keys[] = {"config", "time_ms", "peak_bytes", "workspace_bytes"};
  size_t at = 0;
  for (size_t i = json_array_size(front); i-- > 0;) {
    const json_t *point = json_array_get(front, i);
    if (covers(point, result)) return;
    at += tt_json_int(point, "peak_bytes", 0) < tt_json_int(result, "peak_bytes", 0);
    if (covers(result, point)) json_array_remove(front, i);
  }
  json_t *point = json_object();
  for (size_t i = 0; i < TT_COUNT(keys); i++) json_object_set(point, keys[i], json_object_get(result, keys[i]));
  json_array_insert_new(front, at, point);
}

void tt_ledger_add(tt_ledger *ledger, json_t *result) {
  if (!ledger->top) *ledger = (tt_ledger){{0}, 0, json_array(), json_object(), json_array(), json_object()};
  const tt_status status = tt_result_status(result);
  const char *context = tt_json_text(result, "context", NULL);
  ledger->counts[status]++;
  if (context && json_object_size(ledger->contexts) < MAX_CONTEXTS) tt_json_set_flag(ledger->contexts, context, true);
  if (!tt_status_timed(status)) {
    add_failure(ledger->failures, result);
    return;
  }
  add_to_front(ledger->front, result);
  if (json_object_get(result, "over_limit"))
    ledger->over_limit++;
  else
    add_to_top(ledger->top, result);
}

double tt_ledger_best_ms(const tt_ledger *ledger) {
  return tt_json_real(json_array_get(ledger->top, 0), "time_ms", INFINITY);
}

uint64_t tt_ledger_failed(const tt_ledger *ledger) {
  uint64_t failed = 0;
  for (size_t status = TT_STATUS_COMPILE_ERROR; status < TT_STATUS_COUNT; status++) failed += ledger->counts[status];
  return failed;
}

void tt_ledger_report(const tt_ledger *ledger, json_t *outcome) {
  json_t *counts = json_object(), *failures = json_array(), *contexts = json_array(), *value = NULL;
  const char *key = NULL;
  for (tt_status status = 0; status < TT_STATUS_COUNT; status++) {
    tt_json_set_int(counts, tt_status_name(status), (int64_t)ledger->counts[status]);
    json_object_foreach (ledger->failures, key, value)
      if (tt_result_status(value) == status) json_array_append(failures, value);
  }
  json_object_foreach (ledger->contexts, key, value) json_array_append_new(contexts, json_string(key));
  json_object_set_new(outcome, "counts", counts);
  json_object_set_new(outcome, "failures", failures);
  json_object_set_new(outcome, "front", ledger->front ? json_copy(ledger->front) : json_array());
  json_object_set_new(outcome, "contexts", contexts);
  tt_json_set_int(outcome, "over_limit", (int64_t)ledger->over_limit);
}
