/* The header of a NumPy .npy file: a magic string, a version, a length, and a Python dictionary. */
#include "formats/npy.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

enum { MAX_HEADER = 65535 };

static char *read_dictionary(FILE *file, uint64_t *end, tt_error *err) {
  uint8_t start[12] = {0};
  const size_t got = fread(start, 1, 10, file);
  const bool wide = start[6] >= 2; /* the length has four bytes, not two */
  const size_t size = wide && fread(start + 10, 1, 2, file) != 2
                          ? 0
                          : start[8] | (size_t)start[9] << 8U | (size_t)start[10] << 16U | (size_t)start[11] << 24U;
  if (memcmp(start, "PK\x03\x04", 4) == 0) {
    tt_error_set(err, TT_BAD_INPUT, "this is an .npz archive; save the one array with numpy.save");
  } else if (got < 10 || memcmp(start, "\x93NUMPY", 6) != 0) {
    tt_error_set(err, TT_BAD_INPUT, "not a .npy file");
  } else if (start[6] < 1 || start[6] > 3) {
    tt_error_set(err, TT_BAD_INPUT, ".npy version %d is not known; versions 1 to 3 are", start[6]);
  } else if (size > MAX_HEADER) {
    tt_error_set(err, TT_BAD_INPUT, "the header is larger than the limit of %d bytes", MAX_HEADER);
  } else {
    char *text = tt_alloc(size + 1, 1);
    *end = size + (wide ? 12 : 10);
    if (size && fread(text, size, 1, file) == 1) return text;
    free(text);
    tt_error_set(err, TT_BAD_INPUT, "the file is cut off in its header");
  }
  return NULL;
}

/* The text of a key's value, or "". */
static const char *value_of(const char *dictionary, const char *key) {
  const char *at = strstr(dictionary, key);
  if (!at) return "";
  at += strlen(key);
  return at + strspn(at + (*at != '\0'), ": ") + (*at != '\0');
}

static bool read_type(const char *descr, tt_npy *npy, uint64_t *size, tt_error *err) {
  static const char *const codes[] = {"f8", "f4", "f2", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "b1"};
  static const char *const names[] = {"f64", "f32", "f16", "i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "u8"};
  if (*descr == '[') return tt_fail(err, TT_BAD_INPUT, "a structured array; save each field as an array of its own");
  char order = 0, code[16] = "";
  if (sscanf(descr, "%*1['\"]%c%15[^'\"]", &order, code) != 2 || !strchr("<>|=", order))
    return tt_fail(err, TT_BAD_INPUT, "the header has no valid 'descr'");
  if (code[0] == 'O') return tt_fail(err, TT_BAD_INPUT, "an array of Python objects; save an array of numbers");
  const int32_t type = tt_find_name(code, codes, TT_COUNT(codes));
  if (type < 0)
    return tt_fail(err, TT_BAD_INPUT, "the type '%c%s' is not a float, an integer or a boolean%s", order, code,
                   code[0] == 'c' ? "; save a.view(a.real.dtype) for interleaved parts" : "");
  *size = (uint64_t)(code[1] - '0');
  if (order == '>' && *size > 1) return tt_fail(err, TT_BAD_INPUT, "big-endian data; save a.astype('<%s')", code);
  snprintf(npy->type, sizeof npy->type, "%s", names[type]);
  return true;
}

/* `long_sides` counts the dimensions over 1: with fewer than two, C and Fortran order are the same. */
static bool read_shape(const char *at, uint64_t *count, uint32_t *long_sides) {
  if (*at++ != '(') return false;
  *count = 1;
  while (*(at += strspn(at, " ,L")) != ')') {
    if (!isdigit((unsigned char)*at)) return false;
    char *end = NULL;
    const uint64_t side = strtoull(at, &end, 10);
    if (side == UINT64_MAX || __builtin_mul_overflow(*count, side, count)) return false;
    *long_sides += side > 1;
    at = end;
  }
  return true;
}

static bool read_fields(const char *dictionary, uint64_t file_size, tt_npy *npy, tt_error *err) {
  uint64_t size = 1;
  uint32_t long_sides = 0;
  if (!read_type(value_of(dictionary, "descr"), npy, &size, err)) return false;
  if (!read_shape(value_of(dictionary, "shape"), &npy->count, &long_sides))
    return tt_fail(err, TT_BAD_INPUT, "the header has no valid 'shape'");
  const char *fortran = value_of(dictionary, "fortran_order");
  if (!tt_starts_with(fortran, "True") && !tt_starts_with(fortran, "False"))
    return tt_fail(err, TT_BAD_INPUT, "the header has no valid 'fortran_order'");
  if (*fortran == 'T' && long_sides > 1)
    return tt_fail(err, TT_BAD_INPUT,
                   "the array is in Fortran order; save numpy.ascontiguousarray(a) for rows first, "
                   "or a.T for columns first");
  const uint64_t held = file_size > npy->offset ? (file_size - npy->offset) / size : 0;
  return held >= npy->count || tt_fail(err, TT_BAD_INPUT, "the file is cut off: it holds %ju of its %ju elements",
                                       (uintmax_t)held, (uintmax_t)npy->count);
}

bool tt_npy_read_header(const char *path, tt_npy *npy, tt_error *err) {
  FILE *file = fopen(path, "rbe");
  if (!file) return tt_fail(err, TT_BAD_INPUT, "%s: %s", path, strerror(errno));
  struct stat info = {0};
  fstat(fileno(file), &info);
  char *dictionary = read_dictionary(file, &npy->offset, err);
  fclose(file);
  const bool ok = dictionary && read_fields(dictionary, (uint64_t)info.st_size, npy, err);
  free(dictionary);
  return ok || tt_fail_in(err, "%s", path);
}
