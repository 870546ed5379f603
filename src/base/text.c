/* Small text jobs. */
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>

bool tt_parse_int(const char *text, int64_t *value) {
  char *end = NULL;
  errno = 0;
  *value = strtoll(text, &end, 10);
  return end != text && !*end && !errno && !isspace((unsigned char)*text);
}

bool tt_parse_real(const char *text, double *value) {
  char *end = NULL;
  *value = strtod(text, &end);
  return end != text && !*end && isfinite(*value) && !text[strspn(text, "0123456789+-.eE")];
}

bool tt_parse_duration(const char *text, double *seconds) {
  static const char *const units[] = {"", "s", "us", "ms", "m", "min", "h"};
  static const double scales[] = {1, 1, 1e-6, 1e-3, 60, 60, 3600};
  char *end = NULL;
  const double amount = strtod(text, &end);
  const int32_t unit = tt_find_name(end + (*end == ' '), units, TT_COUNT(units));
  if (end == text || unit < 0 || !(amount >= 0 && amount * scales[unit] <= 1e9)) return false;
  *seconds = amount * scales[unit];
  return true;
}

enum { LONGEST_NAME = 63 };

/* Edits between two names, where a swap of neighbours is one and letter case is none. */
static size_t distance(const char *a, size_t a_size, const char *b, size_t b_size) {
  uint8_t cost[LONGEST_NAME + 1][LONGEST_NAME + 1];
  for (size_t i = 0; i <= a_size; i++) {
    for (size_t j = 0; j <= b_size; j++) {
      int32_t best = (int32_t)(i + j);
      if (i && j) {
        best = cost[i - 1][j - 1] + (tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]));
        best = TT_MIN(best, TT_MIN(cost[i - 1][j], cost[i][j - 1]) + 1);
        if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) best = TT_MIN(best, cost[i - 2][j - 2] + 1);
      }
      cost[i][j] = (uint8_t)best;
    }
  }
  return cost[a_size][b_size];
}

int32_t tt_nearest_name(const char *wrong, const char *const *names, size_t count) {
  const size_t size = strlen(wrong);
  size_t nearest = (size + 1) / 3 + 1;
  int32_t found = -1;
  for (size_t i = 0; i < count && size <= LONGEST_NAME; i++) {
    const size_t other = strlen(names[i]);
    const size_t edits = other <= LONGEST_NAME ? distance(wrong, size, names[i], other) : SIZE_MAX;
    if (edits < nearest) {
      nearest = edits;
      found = (int32_t)i;
    }
  }
  return found;
}

int32_t tt_find_name(const char *name, const char *const *names, size_t count) {
  for (size_t i = 0; i < count; i++)
    if (strcmp(name, names[i]) == 0) return (int32_t)i;
  return -1;
}

bool tt_starts_with(const char *text, const char *prefix) { return strncmp(text, prefix, strlen(prefix)) == 0; }

bool tt_ends_with(const char *text, const char *suffix) {
  const size_t size = strlen(text), tail = strlen(suffix);
  return size >= tail && strcmp(text + size - tail, suffix) == 0;
}

const char *tt_skip_bom(const char *text) { return tt_starts_with(text, "\xEF\xBB\xBF") ? text + 3 : text; }

/* The length of the valid UTF-8 sequence at `bytes`, or 0. */
static size_t sequence_size(const uint8_t *bytes, size_t left) {
  if (bytes[0] < 0x80) return 1;
  const size_t size = bytes[0] >= 0xF0 ? 4 : bytes[0] >= 0xE0 ? 3 : 2;
  if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || size > left) return 0;
  uint32_t point = bytes[0] & (0x7FU >> size);
  for (size_t i = 1; i < size; i++) {
    if ((bytes[i] & 0xC0U) != 0x80) return 0;
    point = point << 6U | (bytes[i] & 0x3FU);
  }
  const bool overlong = (size == 3 && point < 0x800) || (size == 4 && point < 0x10000);
  return overlong || point > 0x10FFFF || (point >= 0xD800 && point < 0xE000) ? 0 : size;
}

void tt_add_utf8(tt_buf *out, const char *text, size_t size) {
  size_t start = 0, at = 0;
  while (at < size) {
    const size_t step = sequence_size((const uint8_t *)text + at, size - at);
    at += step;
    if (step) continue;
    tt_buf_add(out, text + start, at - start);
    tt_buf_puts(out, "?");
    start = ++at;
  }
  tt_buf_add(out, text + start, size - start);
}

static int by_text(const void *a, const void *b) { return strcmp(*(const char *const *)a, *(const char *const *)b); }

void tt_sort_texts(const char **texts, size_t count) { qsort(texts, count, sizeof *texts, by_text); }
