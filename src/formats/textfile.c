/* Text files however they were saved: gzip, encodings and line ends. */
#include "formats/textfile.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/text.h"

static bool too_large(const char *path, size_t limit, tt_error *err) {
  return tt_fail(err, TT_BAD_INPUT, "%s: larger than the limit of %zu MiB", path, limit >> 20U);
}

static bool read_bytes(const char *path, size_t limit, tt_buf *out, tt_error *err) {
  struct stat info;
  if (stat(path, &info) == 0 && (size_t)info.st_size > limit) return too_large(path, limit, err);
  gzFile file = gzopen(path, "rbe");
  if (!file) return tt_fail(err, TT_BAD_INPUT, "%s: %s", path, strerror(errno));
  char chunk[65536];
  tt_buf_add(out, "", 0);
  for (int got = 0; out->size <= limit && (got = gzread(file, chunk, sizeof chunk)) > 0;)
    tt_buf_add(out, chunk, (size_t)got);
  const int cause = errno;
  int state = Z_OK;
  gzerror(file, &state);
  gzclose(file);
  if (state == Z_ERRNO) return tt_fail(err, TT_BAD_INPUT, "%s: %s", path, strerror(cause));
  if (state != Z_OK)
    return tt_fail(err, TT_BAD_INPUT, "%s: the gzip data is %s", path, state == Z_BUF_ERROR ? "cut off" : "corrupt");
  return out->size <= limit || too_large(path, limit, err);
}

static void add_code_point(tt_buf *out, uint32_t point) {
  const uint32_t tail = (uint32_t)((point >= 0x80) + (point >= 0x800) + (point >= 0x10000));
  static const uint8_t leads[] = {0, 0xC0, 0xE0, 0xF0};
  uint8_t bytes[4] = {(uint8_t)(leads[tail] | point >> 6 * tail)};
  for (uint32_t i = 1; i <= tail; i++) bytes[i] = (uint8_t)(0x80U | (point >> 6 * (tail - i) & 0x3FU));
  tt_buf_add(out, bytes, tail + 1);
}

/* `high` is the place, 0 or 1, of each unit's high byte. */
static void from_utf16(const uint8_t *bytes, size_t size, size_t high, tt_buf *out) {
  for (size_t at = 0; at + 1 < size; at += 2) {
    uint32_t point = (uint32_t)bytes[at + high] << 8U | bytes[at + 1 - high];
    if (point >> 10U == 0x36 && at + 3 < size && bytes[at + 2 + high] >> 2U == 0x37) {
      at += 2;
      point = 0x10000 + ((point & 0x3FFU) << 10U | (bytes[at + high] & 3U) << 8U | bytes[at + 1 - high]);
    }
    add_code_point(out, point >> 11U == 0x1B ? 0xFFFD : point);
  }
}

static void from_windows_1252(const uint8_t *bytes, size_t size, tt_buf *out) {
  static const uint16_t from_0x80[] = {0x20AC, 0xFFFD, 0x201A, 0x0192, 0x201E, 0x2026, 0x2020, 0x2021,
                                       0x02C6, 0x2030, 0x0160, 0x2039, 0x0152, 0xFFFD, 0x017D, 0xFFFD,
                                       0xFFFD, 0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                       0x02DC, 0x2122, 0x0161, 0x203A, 0x0153, 0xFFFD, 0x017E, 0x0178};
  for (size_t at = 0; at < size; at++)
    add_code_point(out, bytes[at] >> 5U == 4 ? from_0x80[bytes[at] - 0x80] : bytes[at]);
}

static bool is_utf8(const tt_buf *text) {
  size_t plain = 0;
  while (plain < text->size && (uint8_t)text->data[plain] < 0x80) plain++;
  tt_buf clean = {0};
  tt_add_utf8(&clean, text->data + plain, text->size - plain);
  const bool same = memcmp(tt_buf_text(&clean), text->data + plain, text->size - plain) == 0;
  tt_buf_free(&clean);
  return same;
}

static void decode(tt_buf *text) {
  const uint8_t *bytes = (const uint8_t *)text->data;
  /* Without a byte order mark, UTF-16 shows in the zero halves of its first two letters. */
  const bool long_enough = text->size >= 4;
  const bool little = tt_starts_with(text->data, "\xFF\xFE") || (long_enough && bytes[0] && !bytes[1] && !bytes[3]);
  const bool big = tt_starts_with(text->data, "\xFE\xFF") || (long_enough && !bytes[0] && bytes[1] && !bytes[2]);
  if (!little && !big && is_utf8(text)) return;
  tt_buf decoded = {0};
  tt_buf_add(&decoded, "", 0);
  const size_t mark = (size_t)(tt_skip_bom(text->data) - text->data);
  if (little || big)
    from_utf16(bytes, text->size, little, &decoded);
  else
    from_windows_1252(bytes + mark, text->size - mark, &decoded);
  tt_buf_free(text);
  *text = decoded;
}

static bool refuse_binary(const char *path, const tt_buf *text, tt_error *err) {
  const char *nul = memchr(text->data, '\0', text->size);
  if (!nul) return true;
  if (tt_starts_with(text->data, "PK\x03\x04") || tt_starts_with(text->data, "\xC3\x90\xC3\x8F\x11"))
    return tt_fail(err, TT_BAD_INPUT, "%s: this is a workbook or an archive; save the sheet as CSV", path);
  return tt_fail(err, TT_BAD_INPUT, "%s:%zu: a NUL byte; this is not text in UTF-8, UTF-16 or Windows-1252", path,
                 tt_line_of(text->data, nul));
}

static void plain_lines(char *text) {
  const char *from = tt_skip_bom(text);
  if (from == text && !strpbrk(text, "\r\x1A")) return;
  for (; *from && strcmp(from, "\x1A") != 0; from++) { /* DOS ends a file with Ctrl-Z */
    if (from[0] == '\r' && from[1] == '\n') continue;
    *text++ = (char)(*from == '\r' ? '\n' : *from);
  }
  *text = '\0';
}

char *tt_text_file_read(const char *path, size_t limit, tt_error *err) {
  tt_buf text = {0};
  const bool read = read_bytes(path, limit, &text, err);
  if (read) decode(&text);
  if (!read || !refuse_binary(path, &text, err)) {
    tt_buf_free(&text);
    return NULL;
  }
  plain_lines(text.data);
  return tt_buf_take(&text);
}

size_t tt_line_of(const char *text, const char *at) {
  size_t line = 1;
  for (; text < at; text++) line += *text == '\n';
  return line;
}
