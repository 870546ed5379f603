/* Lists of problems, from CSV, JSON Lines or a JSON array. */
#include "formats/problems.h"

#include <string.h>

#include "formats/jsontext.h"
#include "formats/sheet.h"
#include "formats/textfile.h"

enum { MAX_BYTES = 64 << 20, MAX_PROBLEMS = 1000000 };

static bool has_room(const char *path, size_t count, tt_error *err) {
  return count <= MAX_PROBLEMS || tt_fail(err, TT_BAD_INPUT, "%s: past the limit of %d problems", path, MAX_PROBLEMS);
}

static bool add_row(const tt_sheet *sheet, size_t row, json_t *problems, tt_error *err) {
  json_t *problem = json_object();
  json_array_append_new(problems, problem);
  for (size_t column = 0; column < tt_sheet_columns(sheet); column++) {
    json_t *value = tt_sheet_value(sheet, row, column, err);
    if (!value) return false;
    if (!json_is_null(value)) json_object_set_new(problem, tt_sheet_name(sheet, column), value);
  }
  return true;
}

static bool from_sheet(const char *path, char *text, json_t *problems, tt_error *err) {
  tt_sheet *sheet = tt_sheet_parse(path, text, err);
  bool ok = sheet && has_room(path, tt_sheet_rows(sheet), err);
  for (size_t column = 0; ok && column < tt_sheet_columns(sheet); column++)
    ok = tt_sheet_check_column(sheet, column, err);
  for (size_t row = 0; ok && row < tt_sheet_rows(sheet); row++) ok = add_row(sheet, row, problems, err);
  tt_sheet_free(sheet);
  return ok;
}

/* A number that was saved as a string, exactly as we would write it, is that number. "007" stays a string. */
static json_t *typed(json_t *value) {
  if (!json_is_string(value)) return tt_json_scalar(value);
  json_t *number = tt_json_typed(json_string_value(value));
  tt_buf text = {0};
  tt_json_add_scalar(&text, number);
  const bool same = json_is_number(number) && strcmp(tt_buf_text(&text), json_string_value(value)) == 0;
  tt_buf_free(&text);
  if (same) return number;
  json_decref(number);
  return json_incref(value);
}

static bool add_object(const tt_json_cursor *start, json_t *object, json_t *problems, tt_error *err) {
  if (!json_is_object(object)) return tt_json_fail(start, "a problem must be an object, such as {\"n\": 1024}", err);
  json_t *problem = json_object(), *value = NULL;
  json_array_append_new(problems, problem);
  const char *key = NULL;
  json_object_foreach (object, key, value) {
    if (json_is_null(value)) continue;
    json_t *scalar = typed(value);
    if (!scalar)
      return tt_fail(err, TT_BAD_INPUT, "%s:%zu: '%s' must be a number, a boolean or a string", start->path,
                     tt_line_of(start->text, start->at), key);
    json_object_set_new(problem, key, scalar);
  }
  return has_room(start->path, json_array_size(problems), err);
}

static bool from_json(tt_json_cursor *in, json_t *problems, tt_error *err) {
  const bool array = tt_json_accept(in, '[');
  while (tt_json_peek(in) != (array ? ']' : '\0')) {
    const tt_json_cursor start = *in;
    json_t *object = tt_json_next(in, err);
    const bool ok = object && add_object(&start, object, problems, err);
    json_decref(object);
    if (!ok) return false;
    tt_json_accept(in, ',');
  }
  if (array && tt_json_accept(in, ']') && tt_json_peek(in)) return tt_json_fail(in, "text after the array's end", err);
  return json_array_size(problems) || tt_json_fail(in, "the list has no problems", err);
}

json_t *tt_problems_read(const char *path, tt_error *err) {
  char *text = tt_text_file_read(path, MAX_BYTES, err);
  if (!text) return NULL;
  tt_json_cursor in = {path, text, text};
  json_t *problems = json_array();
  const bool is_json = tt_json_peek(&in) == '{' || tt_json_peek(&in) == '[';
  const bool ok = is_json ? from_json(&in, problems, err) : from_sheet(path, text, problems, err);
  free(text);
  if (ok) return problems;
  json_decref(problems);
  return NULL;
}
