/* Users' text stays text. */
#include "export/escape.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Steps over one character of valid UTF-8. */
static uint32_t next_point(const char **text) {
  uint32_t point = (uint8_t) * (*text)++;
  if (point < 0xC0) return point;
  point &= point >= 0xF0 ? 0x07U : point >= 0xE0 ? 0x0FU : 0x1FU;
  while (((uint8_t) * *text & 0xC0U) == 0x80) point = point << 6U | ((uint8_t) * (*text)++ & 0x3FU);
  return point;
}

static bool is_hidden(uint32_t point) {
  return point < 0x20 || (point >= 0x7F && point < 0xA0) || point == 0x200E || point == 0x200F ||
         (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069) || point == 0xFFFE ||
         point == 0xFFFF;
}

/* `text` as valid UTF-8, with the characters that act rather than show spelt out, except those in `keep`. */
static char *visible(const char *text, const char *keep) {
  tt_buf valid = {0}, out = {0};
  tt_add_utf8(&valid, text, strlen(text));
  for (const char *at = tt_buf_text(&valid); *at;) {
    const char *start = at;
    const uint32_t point = next_point(&at);
    if (!is_hidden(point) || strchr(keep, *start))
      tt_buf_add(&out, start, (size_t)(at - start));
    else if (point == '\n' || point == '\t')
      tt_buf_puts(&out, point == '\n' ? "\\n" : "\\t");
    else
      tt_buf_printf(&out, point < 0x80 ? "\\x%02x" : "\\u%04x", point);
  }
  tt_buf_free(&valid);
  return tt_buf_take(&out);
}

void tt_escape_terminal(tt_buf *out, const char *text) {
  char *line = visible(text, "");
  tt_buf_puts(out, line);
  free(line);
}

void tt_escape_markdown(tt_buf *out, const char *text) {
  char *line = visible(text, "");
  for (const char *at = line; *at; at++) {
    /* An underscore inside a word is no mark, and parameter names are full of them. */
    const bool inner = *at == '_' && at > line && isalnum((uint8_t)at[-1]) && isalnum((uint8_t)at[1]);
    if (!inner && strchr("\\`*_[]<>|&~#$", *at)) tt_buf_puts(out, "\\");
    tt_buf_add(out, at, 1);
  }
  free(line);
}

void tt_escape_csv(tt_buf *out, const char *text) {
  char *cell = visible(text, "\n");
  double number = 0;
  const char first = cell[strspn(cell, "' \n")];
  /* Spreadsheets in some locales split at semicolons. */
  const bool quoted = cell[strcspn(cell, ",;\"\n")] || cell[0] == ' ' || tt_ends_with(cell, " ");
  if (quoted) tt_buf_puts(out, "\"");
  if (first && strchr("=+-@", first) && !tt_parse_real(cell, &number)) tt_buf_puts(out, "'");
  for (const char *at = cell; *at; at++) tt_buf_add(out, *at == '"' ? "\"\"" : at, *at == '"' ? 2 : 1);
  if (quoted) tt_buf_puts(out, "\"");
  free(cell);
}

void tt_escape_html(tt_buf *out, const char *text) {
  char *shown = visible(text, "\n\t");
  for (const char *at = shown; *at; at++) {
    if (strchr("&<>\"'", *at))
      tt_buf_printf(out, "&#%d;", *at);
    else
      tt_buf_add(out, at, 1);
  }
  free(shown);
}

/* Three digits always, so that a digit after an escape is not taken into it. */
static void add_literal(tt_buf *out, const char *text, const char *unsafe, bool octal) {
  tt_buf_puts(out, "\"");
  for (const uint8_t *at = (const uint8_t *)text; *at; at++) {
    if (*at == '"' || *at == '\\')
      tt_buf_printf(out, "\\%c", *at);
    else if (*at < 0x20 || *at > 0x7E || strchr(unsafe, *at))
      tt_buf_printf(out, octal ? "\\%03o" : "\\%03u", *at);
    else
      tt_buf_add(out, at, 1);
  }
  tt_buf_puts(out, "\"");
}

/* '?' could start a trigraph, and '*' open or close a comment. */
void tt_escape_c(tt_buf *out, const char *text) { add_literal(out, text, "?*", true); }

void tt_escape_lua(tt_buf *out, const char *text) { add_literal(out, text, "", false); }

void tt_escape_word(tt_buf *out, const char *text) {
  const size_t start = out->size;
  for (const char *at = text; *at; at++) {
    if (!isalnum((uint8_t)*at)) continue;
    if (out->size > start && !isalnum((uint8_t)at[-1])) tt_buf_puts(out, "_");
    tt_buf_add(out, at, 1);
  }
}

/* wcwidth needs a UTF-8 locale, and the locale must change nothing. */
size_t tt_text_width(const char *text) {
  static const uint32_t wide[][2] = {{0x1100, 0x115F}, {0x2E80, 0xA4CF},   {0xAC00, 0xD7A3},  {0xF900, 0xFAFF},
                                     {0xFF00, 0xFF60}, {0x1F300, 0x1FAFF}, {0x20000, 0x3FFFD}};
  size_t width = 0;
  while (*text) {
    const uint32_t point = next_point(&text);
    width += !(point >= 0x300 && point < 0x370) && !(point >= 0x200B && point <= 0x200D);
    for (size_t i = 0; point >= wide[0][0] && i < TT_COUNT(wide); i++)
      width += point >= wide[i][0] && point <= wide[i][1];
  }
  return width;
}
