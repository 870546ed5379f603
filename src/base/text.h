/* Small text jobs. The command never calls setlocale, so numbers read and print the same everywhere. */
#ifndef TT_BASE_TEXT_H
#define TT_BASE_TEXT_H

#include <stdint.h>

#include "base/buf.h"

/* The whole text must be the number: decimal, finite and in range. */
bool tt_parse_int(const char *text, int64_t *value);
bool tt_parse_real(const char *text, double *value);
/* "250us", "10ms", "2s", "1.5m", "2h"; a bare number is seconds. */
bool tt_parse_duration(const char *text, double *seconds);

/* The index of the name that `wrong` is likely a misspelling of, or -1. */
int32_t tt_nearest_name(const char *wrong, const char *const *names, size_t count);
/* The index of `name`, or -1. */
int32_t tt_find_name(const char *name, const char *const *names, size_t count);

bool tt_starts_with(const char *text, const char *prefix);
bool tt_ends_with(const char *text, const char *suffix);
/* Past a UTF-8 byte order mark. */
const char *tt_skip_bom(const char *text);
/* Appends `text`, with '?' for each byte that is not part of valid UTF-8. */
void tt_add_utf8(tt_buf *out, const char *text, size_t size);

/* By their bytes. */
void tt_sort_texts(const char **texts, size_t count);

#endif
