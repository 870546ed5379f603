/* Number formats. */
#include <math.h>
#include <string.h>

#include "base/pcg.h"
#include "plan/types.h"
#include "support/support.h"

START_TEST(known_values_have_their_bits) {
  ck_assert_uint_eq(tt_float_bits(TT_F16, 1), 0x3c00);
  ck_assert_uint_eq(tt_float_bits(TT_F16, -0.0), 0x8000);
  ck_assert_uint_eq(tt_float_bits(TT_F16, 0.1), 0x2e66);
  ck_assert_uint_eq(tt_float_bits(TT_F16, 65519), 0x7bff);
  ck_assert_uint_eq(tt_float_bits(TT_F16, 65520), 0x7c00);
  ck_assert_uint_eq(tt_float_bits(TT_F16, 1e300), 0x7c00);
  ck_assert_uint_eq(tt_float_bits(TT_F16, 0x1p-24), 1);
  ck_assert_uint_eq(tt_float_bits(TT_F16, 2049), 0x6800); /* a tie goes to even */
  ck_assert_uint_eq(tt_float_bits(TT_BF16, 3.14159), 0x4049);
  ck_assert_double_eq(tt_bits_value(TT_I16, 0xffff), -1);
}
END_TEST

START_TEST(every_16_bit_value_comes_back) {
  const tt_type type = _i ? TT_BF16 : TT_F16;
  uint32_t wrong = 0;
  for (uint64_t bits = 0; bits <= 0xffff; bits++) {
    const double value = tt_bits_value(type, bits);
    wrong +=
        isnan(value) ? !isnan(tt_bits_value(type, tt_float_bits(type, value))) : tt_float_bits(type, value) != bits;
  }
  ck_assert_uint_eq(wrong, 0);
}
END_TEST

START_TEST(floats_round_as_the_processor_does) {
  tt_pcg rng = tt_pcg_seed(1, 1);
  uint32_t wrong = 0;
  for (uint32_t i = 0; i < 100000; i++) {
    const double value = ldexp(tt_pcg_unit(&rng) - 0.5, (int)tt_pcg_below(&rng, 280) - 152);
    const float narrow = (float)value;
    uint32_t bits = 0;
    memcpy(&bits, &narrow, sizeof bits);
    wrong += tt_float_bits(TT_F32, value) != bits;
  }
  ck_assert_uint_eq(wrong, 0);
}
END_TEST

void tt_suite(TCase *tests) {
  tcase_add_test(tests, known_values_have_their_bits);
  tcase_add_loop_test(tests, every_16_bit_value_comes_back, 0, 2);
  tcase_add_test(tests, floats_round_as_the_processor_does);
}
