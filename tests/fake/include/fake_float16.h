// What cuda_fp16.h and cuda_bf16.h share: a 16-bit float with M mantissa bits, and a pair of them.
#pragma once
#include "fake_narrow.h"

template <int M> struct __fake_float16 {
  unsigned short __x;
  __fake_float16() = default;
  __fake_float16(double value) : __x(__fake_narrow(value, M)) {}
  operator float() const { return __fake_widen(__x, M); }
  __fake_float16 &operator+=(float other) { return *this = float(*this) + other; }
  __fake_float16 &operator*=(float other) { return *this = float(*this) * other; }
};

template <int M> struct alignas(4) __fake_float16x2 { __fake_float16<M> x, y; };

#define __FAKE_ARITHMETIC(name, op)                                                                                    \
  template <int M> __fake_float16<M> name(__fake_float16<M> a, __fake_float16<M> b) { return float(a) op float(b); }   \
  template <int M> __fake_float16x2<M> name##2(__fake_float16x2<M> a, __fake_float16x2<M> b) {                         \
    return {name(a.x, b.x), name(a.y, b.y)};                                                                           \
  }
__FAKE_ARITHMETIC(__hadd, +)
__FAKE_ARITHMETIC(__hsub, -)
__FAKE_ARITHMETIC(__hmul, *)
template <int M> float __low2float(__fake_float16x2<M> pair) { return pair.x; }
template <int M> float __high2float(__fake_float16x2<M> pair) { return pair.y; }

// CUDA's conversions between float and the type T, whose name in them is N.
#define __FAKE_CONVERSIONS(T, N)                                                                                       \
  inline float __##N##2float(T value) { return value; }                                                                \
  inline T __float2##N(float value) { return value; }                                                                  \
  inline T __float2##N##_rn(float value) { return value; }                                                             \
  inline T __double2##N(double value) { return value; }                                                                \
  inline T##2 __floats2##N##2_rn(float x, float y) { return {x, y}; }                                                  \
  inline T##2 __float22##N##2_rn(float2 pair) { return {pair.x, pair.y}; }                                             \
  inline float2 __##N##22float2(T##2 pair) { return {pair.x, pair.y}; }                                                \
  inline unsigned short __##N##_as_ushort(T value) { return value.__x; }                                               \
  inline T __ushort_as_##N(unsigned short bits) { return __fake_bits<T>(bits); }
