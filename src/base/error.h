/* Filling in a tt_error. A function that can fail returns false or NULL, and takes the error last. */
#ifndef TT_BASE_ERROR_H
#define TT_BASE_ERROR_H

#include <stdbool.h>

#include "tiletune/error.h"

#define TT_PRINTF(format_at, first) __attribute__((format(printf, format_at, first)))

void tt_error_set(tt_error *err, tt_code code, const char *format, ...) TT_PRINTF(3, 4);
/* Puts "<text>: " before the message. */
void tt_error_prefix(tt_error *err, const char *format, ...) TT_PRINTF(2, 3);

static inline bool tt_false(void) { return false; }

/* The same two, as expressions that are false: `return tt_fail(err, ...)`. */
#define tt_fail(...) (tt_error_set(__VA_ARGS__), tt_false())
#define tt_fail_in(...) (tt_error_prefix(__VA_ARGS__), tt_false())

#endif
