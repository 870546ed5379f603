/* Numbers as people and spreadsheets write them. */
#include "formats/numeral.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

enum { LONGEST_NUMERAL = 127 };

/* The size of the thousands separator at `text`, or 0. */
static size_t separator_size(const char *text, uint32_t mark) {
  static const char *const others[] = {" ", "'", "\xC2\xA0", "\xE2\x80\xAF", "\xE2\x80\x89", "\xE2\x80\x99"};
  if (*text == (mark == TT_MARK_POINT ? ',' : '.')) return 1;
  for (size_t i = 0; i < TT_COUNT(others); i++)
    if (*text == *others[i] && tt_starts_with(text, others[i])) return strlen(others[i]);
  return 0;
}

static size_t copy_digits(const char **from, char **to) {
  size_t count = 0;
  for (; isdigit((unsigned char)**from); count++) *(*to)++ = *(*from)++;
  return count;
}

/* Rewrites `text` as C would write the number, which never makes it longer. */
static bool to_plain(const char *text, uint32_t mark, char plain[LONGEST_NUMERAL + 1]) {
  if (strnlen(text, LONGEST_NUMERAL + 1) > LONGEST_NUMERAL) return false;
  char *to = plain;
  const size_t minus = *text == '-' ? 1 : tt_starts_with(text, "\xE2\x88\x92") ? 3 : 0;
  if (minus) *to++ = '-';
  text += minus ? minus : *text == '+';
  const bool leading_zero = *text == '0';
  const size_t lead = copy_digits(&text, &to);
  bool grouped = false;
  for (size_t size = 0; (size = separator_size(text, mark)) != 0; grouped = true) {
    text += size;
    if (lead < 1 || lead > 3 || leading_zero || copy_digits(&text, &to) != 3) return false;
  }
  if (*text == (mark == TT_MARK_POINT ? '.' : ',')) {
    text++;
    *to++ = '.';
    copy_digits(&text, &to);
  }
  if (*text && (grouped || tolower((unsigned char)*text) != 'e')) return false;
  memcpy(to, text, strlen(text) + 1);
  double value = 0;
  return tt_parse_real(plain, &value);
}

uint32_t tt_numeral_marks(const char *text) {
  char plain[LONGEST_NUMERAL + 1];
  const size_t digits = strspn(text, "0123456789");
  if (digits && digits <= LONGEST_NUMERAL && !text[digits]) return TT_MARK_EITHER;
  return (to_plain(text, TT_MARK_POINT, plain) ? TT_MARK_POINT : 0U) |
         (to_plain(text, TT_MARK_COMMA, plain) ? TT_MARK_COMMA : 0U);
}

json_t *tt_numeral_value(const char *text, uint32_t mark) {
  char plain[LONGEST_NUMERAL + 1];
  return to_plain(text, mark, plain) ? tt_json_typed(plain) : NULL;
}
