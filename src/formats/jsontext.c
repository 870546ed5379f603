/* Finds where JSON values end; Jansson parses them. */
#include "formats/jsontext.h"

#include <math.h>
#include <string.h>

#include "base/text.h"
#include "formats/textfile.h"

char tt_json_peek(tt_json_cursor *in) {
  for (;; in->at = strchrnul(in->at, '\n')) {
    in->at += strspn(in->at, " \t\n");
    if (*in->at != '#' && !tt_starts_with(in->at, "//") && !tt_starts_with(in->at, "```")) return *in->at;
  }
}

bool tt_json_accept(tt_json_cursor *in, char wanted) {
  if (tt_json_peek(in) != wanted) return false;
  in->at++;
  return true;
}

bool tt_json_fail(const tt_json_cursor *in, const char *cause, tt_error *err) {
  return tt_fail(err, TT_BAD_INPUT, "%s:%zu: %s", in->path, tt_line_of(in->text, in->at), cause);
}

/* Past the string that starts at `at`; NULL if it is not closed. */
static const char *string_end(const char *at) {
  for (at++; *at && *at != '"'; at++)
    if (at[0] == '\\' && at[1]) at++;
  return *at ? at + 1 : NULL;
}

/* Past the value that starts at `at`; NULL if the text ends first. */
static const char *value_end(const char *at, size_t *deepest) {
  *deepest = 0;
  if (*at == '"') return string_end(at);
  if (*at != '{' && *at != '[') return *at ? at + 1 + strcspn(at + 1, ",]} \t\n") : NULL;
  size_t depth = 0;
  while (at && (at = strpbrk(at, "\"{}[]")) != NULL) {
    if (*at == '"') {
      at = string_end(at);
      continue;
    }
    depth = *at == '{' || *at == '[' ? depth + 1 : depth - 1;
    *deepest = TT_MAX(*deepest, depth);
    at++;
    if (!depth) return at;
  }
  return NULL;
}

bool tt_json_skip(tt_json_cursor *in, tt_error *err) {
  size_t deepest = 0;
  tt_json_peek(in);
  const char *end = value_end(in->at, &deepest);
  if (deepest > TT_JSON_MAX_DEPTH) return tt_json_fail(in, "nested deeper than the limit of 64 levels", err);
  in->at = end ? end : in->at + strlen(in->at);
  return true;
}

bool tt_json_is_cut_off(tt_json_cursor *in) {
  size_t deepest = 0;
  tt_json_peek(in);
  return !value_end(in->at, &deepest);
}

static void add_without_nan(tt_buf *out, const char *at, const char *end) {
  static const char *const words[] = {"NaN", "Infinity", "-Infinity"};
  while (at < end) {
    const char *next = *at == '"' ? string_end(at) : at + 1;
    size_t word = 0;
    while (word < TT_COUNT(words) && !tt_starts_with(at, words[word])) word++;
    if (word < TT_COUNT(words)) {
      tt_buf_puts(out, "null");
      at += strlen(words[word]);
    } else {
      next = next && next < end ? next : end;
      tt_buf_add(out, at, (size_t)(next - at));
      at = next;
    }
  }
}

json_t *tt_json_next(tt_json_cursor *in, tt_error *err) {
  tt_json_peek(in);
  const char *start = in->at;
  if (!tt_json_skip(in, err)) return NULL;
  json_error_t fault;
  json_t *value = json_loadb(start, (size_t)(in->at - start), JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault);
  if (value) return value;
  tt_buf plain = {0};
  add_without_nan(&plain, start, in->at);
  value = json_loads(tt_buf_text(&plain), JSON_DECODE_ANY | JSON_REJECT_DUPLICATES, &fault);
  tt_buf_free(&plain);
  if (!value)
    tt_error_set(err, TT_BAD_INPUT, "%s:%zu: not valid JSON: %s", in->path,
                 tt_line_of(in->text, start) + (size_t)TT_MAX(fault.line, 1) - 1, fault.text);
  return value;
}

json_t *tt_json_scalar(json_t *value) {
  const double real = json_real_value(value);
  if (json_is_real(value) && real == floor(real) && fabs(real) < 0x1p63) return json_integer((json_int_t)real);
  return json_is_number(value) || json_is_string(value) || json_is_boolean(value) ? json_incref(value) : NULL;
}
