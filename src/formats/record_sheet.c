/* A recorded space in delimited text: a column for each parameter, a time and perhaps a status. */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "formats/recorder.h"
#include "formats/sheet.h"

static const size_t NONE = SIZE_MAX;

typedef struct {
  const char *path;
  const tt_sheet *sheet;
  size_t time, status, params[TT_SHEET_MAX_COLUMNS], param_count;
  double unit_ms;
} layout;

/* The milliseconds in the unit of a column named "time", "time_us" or "Time (ms)"; 0 for any other column. */
static double time_unit(const char *name) {
  if (strncasecmp(name, "time", 4) != 0) return 0;
  char unit[16] = "ms";
  if (name[4] && sscanf(name + 4, "%*[_([/]%15[^])]", unit) != 1) return 0;
  return tt_record_unit_ms(unit);
}

static bool is_bookkeeping(const char *name) {
  static const char *const names[] = {"times",          "compile_time",  "verification_time", "benchmark_time",
                                      "framework_time", "strategy_time", "timestamp",         "message"};
  for (size_t i = 0; i < TT_COUNT(names); i++)
    if (strcasecmp(name, names[i]) == 0) return true;
  return false;
}

static size_t count_distinct(const layout *table, size_t param_count) {
  json_t *seen = json_object();
  for (size_t row = 0; row < tt_sheet_rows(table->sheet); row++) {
    tt_buf key = {0};
    for (size_t i = 0; i < param_count; i++)
      tt_buf_printf(&key, "%s\n", tt_sheet_text(table->sheet, row, table->params[i]));
    json_object_set_new(seen, tt_buf_text(&key), json_null());
    tt_buf_free(&key);
  }
  const size_t count = json_object_size(seen);
  json_decref(seen);
  return count;
}

static bool find_columns(layout *table, tt_error *err) {
  size_t before_time = 0;
  for (size_t column = 0; column < tt_sheet_columns(table->sheet); column++) {
    const char *name = tt_sheet_name(table->sheet, column);
    if (table->time == NONE && time_unit(name) > 0) {
      table->time = column;
      table->unit_ms = time_unit(name);
      before_time = table->param_count;
    } else if (strcasecmp(name, "status") == 0 || strcmp(name, "__error__") == 0) {
      table->status = column;
    } else if (!is_bookkeeping(name)) {
      table->params[table->param_count++] = column;
    }
  }
  if (table->time == NONE)
    return tt_fail(err, TT_BAD_INPUT, "%s: the header, which starts with '%.80s', has no column named time_ms",
                   table->path, tt_sheet_name(table->sheet, 0));
  /* What follows the time is other measurements, unless it is needed to tell the rows apart. */
  if (before_time && before_time < table->param_count &&
      count_distinct(table, before_time) == tt_sheet_rows(table->sheet))
    table->param_count = before_time;
  for (size_t i = 0; i < table->param_count; i++)
    if (!tt_sheet_check_column(table->sheet, table->params[i], err)) return false;
  return true;
}

static bool read_outcome(const layout *table, size_t row, tt_status *status, double *time_ms, tt_error *err) {
  const char *word = table->status == NONE ? "" : tt_sheet_text(table->sheet, row, table->status);
  const char *time = tt_sheet_text(table->sheet, row, table->time);
  const size_t line = tt_sheet_line(table->sheet, row);
  *status = *time ? TT_STATUS_OK : TT_STATUS_LAUNCH_ERROR;
  if (*word && !tt_record_status(word, status))
    return tt_fail(err, TT_BAD_INPUT, "%s:%zu: '%.80s' is not a status, such as ok, compile_error or runtime_error",
                   table->path, line, word);
  /* Kernel Tuner puts the kind of failure in place of the time. */
  if (!tt_status_timed(*status) || tt_record_status(time, status)) return true;
  json_t *value = tt_sheet_value(table->sheet, row, table->time, err);
  if (!value) return false;
  const bool is_number = json_is_number(value);
  *time_ms = json_number_value(value) * table->unit_ms;
  json_decref(value);
  return is_number || tt_fail(err, TT_BAD_INPUT, "%s:%zu: the time, '%.80s', is not a number", table->path, line, time);
}

static bool add_row(tt_recorder *recorder, const layout *table, size_t row, json_t *config, tt_error *err) {
  const size_t line = tt_sheet_line(table->sheet, row);
  for (size_t i = 0; i < table->param_count; i++) {
    const char *name = tt_sheet_name(table->sheet, table->params[i]);
    json_t *value = tt_sheet_value(table->sheet, row, table->params[i], err);
    if (!value) return false;
    if (json_is_null(value)) return tt_fail(err, TT_BAD_INPUT, "%s:%zu: '%s' has no value", table->path, line, name);
    json_object_set_new(config, name, value);
  }
  tt_status status = TT_STATUS_OK;
  double time_ms = NAN;
  if (!read_outcome(table, row, &status, &time_ms, err)) return false;
  return tt_recorder_add(recorder, config, status, time_ms, NULL, err) || tt_fail_in(err, "%s:%zu", table->path, line);
}

bool tt_record_from_sheet(tt_recorder *recorder, const char *path, char *text, tt_error *err) {
  tt_sheet *sheet = tt_sheet_parse(path, text, err);
  layout table = {.path = path, .sheet = sheet, .time = NONE, .status = NONE};
  json_t *config = json_object();
  bool ok = sheet && find_columns(&table, err);
  for (size_t row = 0; ok && row < tt_sheet_rows(sheet); row++) ok = add_row(recorder, &table, row, config, err);
  recorder->record->format = "csv";
  json_decref(config);
  tt_sheet_free(sheet);
  return ok;
}
