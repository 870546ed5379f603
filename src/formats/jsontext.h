/* JSON text read a value at a time, so that a large file is never one tree and a cut-off file yields its whole part. */
#ifndef TT_FORMATS_JSONTEXT_H
#define TT_FORMATS_JSONTEXT_H

#include "base/json.h"

enum { TT_JSON_MAX_DEPTH = 64 };

typedef struct {
  const char *path, *text, *at;
} tt_json_cursor;

/* Skips white space, lines of comment and Markdown's fences, and gives the next character: '\0' at the end. */
char tt_json_peek(tt_json_cursor *in);
/* Steps over the next character if it is `wanted`. */
bool tt_json_accept(tt_json_cursor *in, char wanted);
/* Steps over a value without parsing it; one that the text ends in leaves the cursor at the end. */
bool tt_json_skip(tt_json_cursor *in, tt_error *err);
/* Whether the text ends inside the next value. */
bool tt_json_is_cut_off(tt_json_cursor *in);
/* Parses a value. The NaN and Infinity that Python writes become null. */
json_t *tt_json_next(tt_json_cursor *in, tt_error *err);
/* Sets "path:line: cause" for the cursor's place, and gives false. */
bool tt_json_fail(const tt_json_cursor *in, const char *cause, tt_error *err);

/* A value as parameters and problem keys hold it: a whole float becomes an integer. NULL if it is no scalar. */
json_t *tt_json_scalar(json_t *value);

#endif
