/* Short forms of Jansson calls. */
#include "base/json.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

const char *tt_json_text(const json_t *object, const char *key, const char *fallback) {
  const char *text = json_string_value(json_object_get(object, key));
  return text ? text : fallback;
}

double tt_json_real(const json_t *object, const char *key, double fallback) {
  const json_t *value = json_object_get(object, key);
  return json_is_number(value) ? json_number_value(value) : fallback;
}

int64_t tt_json_int(const json_t *object, const char *key, int64_t fallback) {
  const json_t *value = json_object_get(object, key);
  return json_is_integer(value) ? json_integer_value(value) : fallback;
}

bool tt_json_flag(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_true(value);
}

json_t *tt_json_string(const char *text) {
  tt_buf clean = {0};
  tt_add_utf8(&clean, text, strlen(text));
  json_t *string = json_string_nocheck(tt_buf_text(&clean));
  tt_buf_free(&clean);
  return string;
}

void tt_json_set_text(json_t *object, const char *key, const char *text) {
  if (text) json_object_set_new(object, key, tt_json_string(text));
}

void tt_json_set_real(json_t *object, const char *key, double value) {
  if (isfinite(value)) json_object_set_new(object, key, json_real(value));
}

void tt_json_set_int(json_t *object, const char *key, int64_t value) {
  json_object_set_new(object, key, json_integer(value));
}

void tt_json_set_flag(json_t *object, const char *key, bool value) {
  json_object_set_new(object, key, json_boolean(value));
}

json_t *tt_json_array_at(json_t *object, const char *key) {
  if (!json_object_get(object, key)) json_object_set_new(object, key, json_array());
  return json_object_get(object, key);
}

json_t *tt_json_object_at(json_t *object, const char *key) {
  if (!json_object_get(object, key)) json_object_set_new(object, key, json_object());
  return json_object_get(object, key);
}

void tt_json_add_warning(json_t *object, const char *format, ...) {
  char text[1024];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  json_t *warnings = tt_json_array_at(object, "warnings"), *warning = tt_json_string(text);
  bool known = false;
  for (size_t i = 0; i < json_array_size(warnings); i++) known |= json_equal(json_array_get(warnings, i), warning);
  if (!known) json_array_append(warnings, warning);
  json_decref(warning);
}

void tt_json_take_warnings(json_t *object, const json_t *from) {
  const json_t *warnings = json_object_get(from, "warnings");
  for (size_t i = 0; i < json_array_size(warnings); i++)
    tt_json_add_warning(object, "%s", json_string_value(json_array_get(warnings, i)));
}

char *tt_json_canonical(const json_t *value) {
  char *text = value ? json_dumps(value, JSON_COMPACT | JSON_SORT_KEYS | JSON_ENCODE_ANY) : NULL;
  return text ? text : tt_strdup("null");
}

void tt_key_add_json(tt_key *key, const json_t *value) {
  char *text = tt_json_canonical(value);
  tt_key_add_text(key, text);
  free(text);
}

void tt_json_add_scalar(tt_buf *out, const json_t *value) {
  if (json_is_string(value)) {
    tt_buf_puts(out, json_string_value(value));
  } else if (json_is_real(value)) {
    char text[32];
    for (int digits = 15; digits <= 17; digits++) {
      snprintf(text, sizeof text, "%.*g", digits, json_real_value(value));
      if (strtod(text, NULL) == json_real_value(value)) break;
    }
    tt_buf_puts(out, text);
  } else {
    char *text = tt_json_canonical(value);
    tt_buf_puts(out, text);
    free(text);
  }
}

char *tt_json_pairs(const json_t *object) {
  const char **keys = tt_alloc(json_object_size(object), sizeof *keys);
  size_t count = 0;
  const char *key = NULL;
  const json_t *value = NULL;
  json_object_foreach ((json_t *)object, key, value) keys[count++] = key;
  tt_sort_texts(keys, count);
  tt_buf out = {0};
  for (size_t i = 0; i < count; i++) {
    tt_buf_printf(&out, "%s%s=", i ? " " : "", keys[i]);
    tt_json_add_scalar(&out, json_object_get(object, keys[i]));
  }
  free(keys);
  return tt_buf_take(&out);
}

json_t *tt_json_typed(const char *text) {
  int64_t whole = 0;
  double real = 0;
  if (tt_parse_int(text, &whole)) return json_integer(whole);
  if (tt_parse_real(text, &real))
    return real == floor(real) && fabs(real) < 0x1p63 ? json_integer((json_int_t)real) : json_real(real);
  if (strcmp(text, "true") == 0 || strcmp(text, "false") == 0) return json_boolean(text[0] == 't');
  return tt_json_string(text);
}

bool tt_json_set_pair(json_t *object, const char *text) {
  const char *equals = strchr(text, '=');
  return equals && equals != text &&
         json_object_setn_new(object, text, (size_t)(equals - text), tt_json_typed(equals + 1)) == 0;
}
