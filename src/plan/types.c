/* Element types. */
#include "plan/types.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

static const char *const names[TT_TYPE_COUNT] = {"f64", "f32", "f16", "bf16", "i8",  "i16",
                                                 "i32", "i64", "u8",  "u16",  "u32", "u64"};
static const uint8_t sizes[TT_TYPE_COUNT] = {8, 4, 2, 2, 1, 2, 4, 8, 1, 2, 4, 8};

const char *tt_type_name(tt_type type) { return names[type]; }
uint32_t tt_type_size(tt_type type) { return sizes[type]; }

bool tt_type_parse(const char *name, tt_type *type) {
  const int32_t index = tt_find_name(name, names, TT_TYPE_COUNT);
  if (index >= 0) *type = (tt_type)index;
  return index >= 0;
}

/* An IEEE format narrower than double. */
typedef struct {
  uint32_t width, fraction;
  int32_t bias;
} format;

static format format_of(tt_type type) {
  return type == TT_F32 ? (format){32, 23, 127} : type == TT_F16 ? (format){16, 10, 15} : (format){16, 7, 127};
}

uint64_t tt_float_bits(tt_type type, double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  if (type == TT_F64) return bits;
  const format f = format_of(type);
  const uint64_t sign = bits >> 63U << (f.width - 1), infinity = (uint64_t)(2 * f.bias + 1) << f.fraction;
  if (isnan(value)) return infinity | UINT64_C(1) << (f.fraction - 1);
  if (isinf(value)) return sign | infinity;
  const int32_t exponent = value == 0 ? 1 - f.bias : TT_MAX(ilogb(value), 1 - f.bias);
  /* The leading bit of `steps` carries into the exponent, which is right for subnormals and for rounding up too. */
  const uint64_t steps = (uint64_t)nearbyint(ldexp(fabs(value), (int32_t)f.fraction - exponent));
  const uint64_t magnitude = ((uint64_t)(exponent + f.bias - 1) << f.fraction) + steps;
  return sign | TT_MIN(magnitude, infinity);
}

static double float_value(format f, uint64_t bits) {
  const uint64_t one = UINT64_C(1) << f.fraction, fraction = bits & (one - 1);
  const int32_t exponent = (int32_t)(bits >> f.fraction & (uint64_t)(2 * f.bias + 1));
  double magnitude = fraction ? NAN : INFINITY;
  if (exponent <= 2 * f.bias)
    magnitude =
        ldexp((double)(exponent ? one + fraction : fraction), TT_MAX(exponent, 1) - f.bias - (int32_t)f.fraction);
  return bits >> (f.width - 1) & 1U ? -magnitude : magnitude;
}

double tt_bits_value(tt_type type, uint64_t bits) {
  double value = 0;
  switch (type) {
  case TT_F64: memcpy(&value, &bits, sizeof value); return value;
  case TT_F32:
  case TT_F16:
  case TT_BF16: return float_value(format_of(type), bits);
  case TT_I8: return (int8_t)bits;
  case TT_I16: return (int16_t)bits;
  case TT_I32: return (int32_t)bits;
  case TT_I64: return (double)(int64_t)bits;
  default: return (double)bits;
  }
}
