/* Small text jobs. */
#include <string.h>

#include "base/pcg.h"
#include "base/text.h"
#include "support/support.h"

START_TEST(durations_have_units) {
  static const char *const good[] = {"2", "2s", "2 s", "2000ms", "2e6us"}, *const bad[] = {"",     "s",   "-1s", "2x",
                                                                                           "1,5s", "nan", "infs"};
  double seconds = 0;
  for (size_t i = 0; i < TT_COUNT(good); i++) ck_assert(tt_parse_duration(good[i], &seconds) && seconds == 2);
  for (size_t i = 0; i < TT_COUNT(bad); i++) ck_assert_msg(!tt_parse_duration(bad[i], &seconds), "%s", bad[i]);
  ck_assert(tt_parse_duration("1.5m", &seconds) && seconds == 90);
}
END_TEST

START_TEST(a_suggestion_is_near) {
  static const char *const names[] = {"grid", "block", "shared", "constraints"};
  ck_assert_int_eq(tt_nearest_name("gird", names, 4), 0);
  ck_assert_int_eq(tt_nearest_name("Blocks", names, 4), 1);
  ck_assert_int_eq(tt_nearest_name("constrains", names, 4), 3);
  ck_assert_int_eq(tt_nearest_name("threads", names, 4), -1);
}
END_TEST

START_TEST(typed_text_gets_its_type) {
  static const char *const cases[][2] = {{"4096", "4096"},     {"1e3", "1000"},    {"0.5", "0.5"}, {"true", "true"},
                                         {"0x10", "\"0x10\""}, {"nan", "\"nan\""}, {"", "\"\""}};
  for (size_t i = 0; i < TT_COUNT(cases); i++) {
    json_t *value = tt_json_typed(cases[i][0]);
    ck_assert_msg(json_equal(value, tt_parse(cases[i][1])), "%s", cases[i][0]);
    json_decref(value);
  }
}
END_TEST

START_TEST(any_bytes_become_utf8_and_valid_text_is_kept) {
  tt_pcg rng = tt_pcg_seed(3, 3);
  for (uint32_t trial = 0; trial < 3000; trial++) {
    char bytes[5] = "";
    for (size_t i = 0; i < 4; i++)
      bytes[i] = (char)(i && tt_pcg_below(&rng, 4) ? 0x80 + tt_pcg_below(&rng, 64) : 1 + tt_pcg_below(&rng, 255));
    json_t *ours = tt_json_string(bytes), *checked = json_string(json_string_value(ours)), *theirs = json_string(bytes);
    ck_assert(checked && (!theirs || json_equal(ours, theirs)));
    json_decref(ours), json_decref(checked), json_decref(theirs);
  }
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, durations_have_units);
  tcase_add_test(tests, a_suggestion_is_near);
  tcase_add_test(tests, typed_text_gets_its_type);
  tcase_add_test(tests, any_bytes_become_utf8_and_valid_text_is_kept);
}
