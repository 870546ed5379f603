/* A growing run of bytes that is also a C string. A zeroed tt_buf is empty. */
#ifndef TT_BASE_BUF_H
#define TT_BASE_BUF_H

#include "base/mem.h"

typedef struct {
  char *data; /* NULL until something is added; then NUL-terminated */
  size_t size, capacity;
} tt_buf;

void tt_buf_add(tt_buf *buf, const void *bytes, size_t size);
void tt_buf_puts(tt_buf *buf, const char *text);
void tt_buf_printf(tt_buf *buf, const char *format, ...) TT_PRINTF(2, 3);
const char *tt_buf_text(const tt_buf *buf) TT_NEVER_NULL;
/* Hands the text to the caller, and leaves the buffer empty. */
char *tt_buf_take(tt_buf *buf) TT_NEVER_NULL;
void tt_buf_free(tt_buf *buf);

#endif
