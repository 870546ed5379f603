/* Tells a T1 tuning description from other files, and parses it. */
#include "formats/t1.h"

#include <string.h>

#include "formats/jsontext.h"

enum { MAX_BYTES = 4 << 20 };

bool tt_t1_is(const char *text) {
  tt_json_cursor in = {"", text, text};
  if (!tt_json_accept(&in, '{')) return false;
  while (tt_json_peek(&in) == '"') {
    if (strncmp(in.at, "\"ConfigurationSpace\"", 20) == 0 || strncmp(in.at, "\"KernelSpecification\"", 21) == 0)
      return true;
    if (!tt_json_skip(&in, NULL) || !tt_json_accept(&in, ':') || !tt_json_skip(&in, NULL)) break;
    tt_json_accept(&in, ',');
  }
  return false;
}

json_t *tt_t1_parse(const char *path, const char *text, tt_error *err) {
  if (strlen(text) > MAX_BYTES) {
    tt_error_set(err, TT_BAD_INPUT, "%s: larger than the limit of %d MiB for a T1 description", path, MAX_BYTES >> 20);
    return NULL;
  }
  tt_json_cursor in = {path, text, text};
  json_t *document = tt_json_next(&in, err);
  if (!document || !tt_json_peek(&in)) return document;
  json_decref(document);
  tt_json_fail(&in, "text after the end of the JSON object", err);
  return NULL;
}
