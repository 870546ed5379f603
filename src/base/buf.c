/* A growing run of bytes. */
#include "base/buf.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void tt_buf_add(tt_buf *buf, const void *bytes, size_t size) {
  buf->data = tt_grow(buf->data, &buf->capacity, buf->size + size + 1, 1);
  if (size) memcpy(buf->data + buf->size, bytes, size);
  buf->size += size;
  buf->data[buf->size] = '\0';
}

void tt_buf_puts(tt_buf *buf, const char *text) { tt_buf_add(buf, text, strlen(text)); }

void tt_buf_printf(tt_buf *buf, const char *format, ...) {
  va_list args;
  va_start(args, format);
  const int length = vsnprintf(NULL, 0, format, args);
  va_end(args);
  if (length < 0) return;
  buf->data = tt_grow(buf->data, &buf->capacity, buf->size + (size_t)length + 1, 1);
  va_start(args, format);
  vsnprintf(buf->data + buf->size, (size_t)length + 1, format, args);
  va_end(args);
  buf->size += (size_t)length;
}

const char *tt_buf_text(const tt_buf *buf) { return buf->data ? buf->data : ""; }

char *tt_buf_take(tt_buf *buf) {
  char *text = buf->data ? buf->data : tt_strdup("");
  *buf = (tt_buf){0};
  return text;
}

void tt_buf_free(tt_buf *buf) {
  free(buf->data);
  *buf = (tt_buf){0};
}
