/* Grids, numbers and escaping. */
#include <math.h>
#include <string.h>

#include "base/pcg.h"
#include "export/escape.h"
#include "export/grid.h"
#include "export/values.h"
#include "support/support.h"

static const char *taken(tt_buf *buf) {
  const char *text = tt_text("%s", tt_buf_text(buf));
  tt_buf_free(buf);
  return text;
}

static const char *written(tt_grid_style style) {
  tt_grid grid = {.indent = "  "};
  tt_grid_column(&grid, "name", TT_ALIGN_LEFT);
  tt_grid_column(&grid, "empty", TT_ALIGN_LEFT);
  tt_grid_column(&grid, "time", TT_ALIGN_RIGHT);
  tt_grid_text(&grid, "é|日本");
  tt_grid_number(&grid, NAN, 3);
  tt_grid_time(&grid, 0.25);
  tt_grid_text(&grid, "<b>");
  tt_buf out = {0};
  tt_grid_write(&grid, style, &out);
  tt_grid_free(&grid);
  return taken(&out);
}

START_TEST(a_grid_has_four_forms) {
  ck_assert_str_eq(written(TT_GRID_TEXT), "  name        time\n"
                                          "  é|日本  250.0 us\n"
                                          "  <b>\n");
  ck_assert_str_eq(written(TT_GRID_MARKDOWN), "| name    |     time |\n"
                                              "|---------|---------:|\n"
                                              "| é\\|日本 | 250.0 us |\n"
                                              "| \\<b\\>   |          |\n");
  ck_assert_str_eq(written(TT_GRID_CSV), "name,empty,time\né|日本,,250.0 us\n<b>,,\n");
  ck_assert_contains(written(TT_GRID_HTML), "<tr><td>&#60;b&#62;</td><td class=\"n\"></td></tr>");
}
END_TEST

START_TEST(numbers_keep_their_digits) {
  const struct {
    double ms;
    const char *text;
  } times[] = {{0.0094123, "9.412 us"}, {0.99999, "1.000 ms"}, {9.99996, "10.00 ms"},
               {9.996, "9.996 ms"},     {1234.56, "1235 ms"},  {12345, "12.35 s"}};
  tt_buf out = {0};
  for (size_t i = 0; i < TT_COUNT(times); i++) {
    tt_add_time(&out, times[i].ms);
    ck_assert_str_eq(taken(&out), times[i].text);
  }
  tt_add_bytes(&out, 512);
  tt_add_bytes(&out, 1.5 * 1024 * 1024);
  ck_assert_str_eq(taken(&out), "512 B1.50 MiB");
}
END_TEST

static const struct {
  void (*escape)(tt_buf *, const char *);
  const char *text, *want;
} escapes[] = {
    {tt_escape_terminal, "a\x1b[2J\r\n\x7f\xc2\x9b\xe2\x80\xa8\xff\xc3\xa9",
     "a\\x1b[2J\\x0d\\n\\x7f\\u009b\\u2028?\xc3\xa9"},
    {tt_escape_markdown, "tile_m _x_ [a](b) `c` <i>", "tile_m \\_x\\_ \\[a\\](b) \\`c\\` \\<i\\>"},
    {tt_escape_csv, "=SUM(A1)", "'=SUM(A1)"},
    {tt_escape_csv, "@x", "'@x"},
    {tt_escape_csv, "-2+3", "'-2+3"},
    {tt_escape_csv, " +a", "\"' +a\""},
    {tt_escape_csv, "\t=a", "\\t=a"},
    {tt_escape_csv, "-2.5e-3", "-2.5e-3"},
    {tt_escape_csv, "a;\"b\"\nc", "\"a;\"\"b\"\"\nc\""},
    {tt_escape_html, "<a href='x'>&\"\x01", "&#60;a href=&#39;x&#39;&#62;&#38;&#34;\\x01"},
    {tt_escape_c, "*/ ?\?/\"\n1", "\"\\052/ \\077\\077/\\\"\\0121\""},
    {tt_escape_lua, "\\\"\n1", "\"\\\\\\\"\\0101\""},
    {tt_escape_word, "../my kernel-2.cu/", "my_kernel_2_cu"},
};

START_TEST(text_stays_text) {
  tt_buf out = {0};
  escapes[_i].escape(&out, escapes[_i].text);
  ck_assert_str_eq(taken(&out), escapes[_i].want);
}
END_TEST

START_TEST(any_bytes_come_out_printable) {
  tt_pcg rng = tt_pcg_seed(5, 0);
  for (int round = 0; round < 3000; round++) {
    char text[9] = "";
    for (size_t i = 0; i + 1 < sizeof text; i++) text[i] = (char)(1 + tt_pcg_below(&rng, 255));
    tt_buf out = {0};
    escapes[tt_pcg_below(&rng, TT_COUNT(escapes))].escape(&out, text);
    json_t *valid = json_string(tt_buf_text(&out));
    ck_assert(valid && !strpbrk(tt_buf_text(&out), "\x1b\r\a\b\x7f"));
    json_decref(valid);
    tt_buf_free(&out);
  }
}
END_TEST

START_TEST(sizes_read_as_people_say_them) {
  const json_t *object = tt_parse("{\"k\": 3, \"n\": 2, \"m\": 1, \"cols\": 5, \"rows\": 4, \"tile_k\": 7, "
                                  "\"tile_n\": 6, \"block\": 0}");
  json_t *names = tt_names_of(object);
  tt_buf out = {0};
  tt_add_pairs(&out, object, names);
  ck_assert_str_eq(taken(&out), "block=0 m=1 n=2 k=3 rows=4 cols=5 tile_n=6 tile_k=7");
  json_decref(names);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, a_grid_has_four_forms);
  tcase_add_test(tests, numbers_keep_their_digits);
  tcase_add_loop_test(tests, text_stays_text, 0, TT_COUNT(escapes));
  tcase_add_test(tests, any_bytes_come_out_printable);
  tcase_add_test(tests, sizes_read_as_people_say_them);
}
