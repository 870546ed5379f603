/* The headers of .npy files. */
#include "base/file.h"
#include "formats/npy.h"
#include "support/support.h"

static const struct {
  uint8_t version;
  const char *descr, *fortran, *shape;
  size_t bytes;
  const char *want; /* "type count offset", or a part of the error */
} cases[] = {
    {1, "'<f4'", "False", "(2, 3)", 24, "f32 6 128"},
    {2, "'<i8'", "False", "(3,)", 24, "i64 3 130"},
    {3, "'<f2'", "False", "()", 2, "f16 1 130"},
    {1, "'|b1'", "True", "(1, 5L)", 5, "u8 5 128"},
    {1, "'<u2'", "False", "(0, 7)", 0, "u16 0 128"},
    {1, "'<f4'", "False", "(2, 3)", 23, "a.npy: the file is cut off: it holds 5 of its 6 elements"},
    {1, "'>f4'", "False", "(1,)", 4, "big-endian"},
    {1, "'<f4'", "True", "(2, 3)", 24, "Fortran order"},
    {1, "'|O'", "False", "(1,)", 8, "Python objects"},
    {1, "[('x', '<f4')]", "False", "(1,)", 4, "structured"},
    {1, "'<c8'", "False", "(1,)", 8, "the type '<c8' is not"},
    {1, "'<f4'", "False", "(4294967296, 4294967296)", 0, "no valid 'shape'"},
    {1, "'<f4'", "False", "(-1,)", 0, "no valid 'shape'"},
    {4, "'<f4'", "False", "(1,)", 4, "version 4 is not known"},
};

START_TEST(headers_are_read_or_refused) {
  static const char zeros[32];
  tt_buf file = {0};
  tt_buf_puts(&file, "\x93NUMPY");
  tt_buf_add(&file, (uint8_t[]){cases[_i].version, 0, 118, 0, 0, 0}, cases[_i].version == 1 ? 4 : 6);
  tt_buf_printf(&file, "%-117s\n",
                tt_text("{'descr': %s, 'fortran_order': %s, 'shape': %s, }", cases[_i].descr, cases[_i].fortran,
                        cases[_i].shape));
  tt_buf_add(&file, zeros, cases[_i].bytes);
  tt_error err;
  ck_assert(tt_file_write("a.npy", file.data, file.size, false, &err));
  tt_buf_free(&file);
  tt_npy npy;
  const char *got = tt_npy_read_header("a.npy", &npy, &err)
                        ? tt_text("%s %ju %ju", npy.type, (uintmax_t)npy.count, (uintmax_t)npy.offset)
                        : err.message;
  ck_assert_contains(got, cases[_i].want);
}
END_TEST

START_TEST(numpy_s_own_file_is_read_only_when_whole) {
  const char *path = tt_text("%s/tests/fuzz/seeds/npy/matrix.npy", tt_source_dir());
  tt_npy npy;
  tt_error err;
  ck_assert(tt_npy_read_header(path, &npy, &err));
  ck_assert(strcmp(npy.type, "f32") == 0 && npy.count == 6 && npy.offset == 128);
  ck_assert_exit(tt_sh("head -c 60 '%s' > cut.npy; echo 1,2,3,4,5,6 > text.npy", path), 0);
  ck_assert(!tt_npy_read_header("cut.npy", &npy, &err));
  ck_assert_str_eq(err.message, "cut.npy: the file is cut off in its header");
  ck_assert(!tt_npy_read_header("text.npy", &npy, &err));
  ck_assert_str_eq(err.message, "text.npy: not a .npy file");
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_loop_test(tests, headers_are_read_or_refused, 0, TT_COUNT(cases));
  tcase_add_test(tests, numpy_s_own_file_is_read_only_when_whole);
}
