/* Filling in a tt_error. */
#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Formats through a copy, so that the old message may be one of the arguments. */
void tt_error_set(tt_error *err, tt_code code, const char *format, ...) {
  if (!err) return;
  char text[sizeof err->message] = "";
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  err->code = code;
  memcpy(err->message, text, sizeof text);
}

void tt_error_prefix(tt_error *err, const char *format, ...) {
  if (!err) return;
  char prefix[sizeof err->message];
  va_list args;
  va_start(args, format);
  vsnprintf(prefix, sizeof prefix, format, args);
  va_end(args);
  tt_error_set(err, err->code, "%s: %s", prefix, err->message);
}
